import logging

import bpy
import pytest

import animgraph
from support.processes import made_by_rigify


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
    return made_by_rigify(
        tmp_path_factory.mktemp("rigify") / "rigify.blend",
        "bpy.ops.object.armature_basic_human_metarig_add()",
        "bpy.ops.pose.rigify_generate()",
        "bpy.ops.object.mode_set(mode='OBJECT')",
        "bpy.data.batch_remove([*bpy.data.texts, *(obj for obj in bpy.data.objects if obj.name != 'rig')])",
    )
