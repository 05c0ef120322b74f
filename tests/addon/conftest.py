import logging

import bpy
import pytest

import animgraph
from support.processes import python


@pytest.fixture(autouse=True)
def empty_file(capfd, caplog):
    """Blender prints an exception in a handler or a callback and carries on, so look for those too."""
    animgraph.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    yield
    output = "".join(capfd.readouterr())
    assert "Traceback" not in output, output
    errors = [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR and "animgraph" in r.name]
    assert not errors, errors[0].exc_text


@pytest.fixture(scope="session")
def rigify_file(tmp_path_factory):
    """Made in a process of its own, as Rigify stays in Blender once it has been enabled."""
    path = tmp_path_factory.mktemp("rigify") / "rigify.blend"
    script = """
        import os, sys, bpy, addon_utils
        bpy.ops.wm.read_homefile(use_empty=True)
        addon_utils.enable("rigify", default_set=True)
        bpy.ops.object.armature_basic_human_metarig_add()
        bpy.ops.pose.rigify_generate()
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.data.batch_remove([*bpy.data.texts, *(obj for obj in bpy.data.objects if obj.name != "rig")])
        bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1])
        os._exit(0)
    """
    python(script, path)
    return path
