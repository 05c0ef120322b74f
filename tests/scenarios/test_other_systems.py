"""What Windows and macOS do differently, and leaving Blender's own modules alone."""

import sys

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.files import characters
from animgraph.animgraph_addon.ui import shortcuts
from support.blender.figures import write_bvh
from support.blender.takes import add_hero
from support.processes import python


@pytest.mark.slow
@pytest.mark.parametrize("more", [[], ["--jobs", "2", "--split"]])
def test_any_name_is_printed_in_any_code_page(tmp_path, more):
    animgraph.add_take(add_hero("é勇者"), "Go", 1, 2)
    characters.save_file(tmp_path / "a.blend")
    words = ["export", tmp_path / "a.blend", "-o", tmp_path / "a.glb", *more]
    script = "from animgraph.animgraph_addon.console import main; main()"
    done = python(script, *words, env={"PYTHONIOENCODING": "cp1252"}, encoding="cp1252")
    assert "Take 'Go' of 'é\\u52c7\\u8005'" in done.stdout


@pytest.mark.slow
def test_a_copy_that_windows_will_not_remove_stops_no_import(tmp_path):
    good = write_bvh(tmp_path / "good.bvh", frames=3)
    (tmp_path / "bad.bvh").write_text(good.read_text().replace("JOINT Neck", "JOINT"))
    script = """
        import os, sys, warnings, animgraph

        def refuse(event, arguments):
            if event == "os.remove" and os.fsdecode(arguments[0]).endswith(".bvh"):
                raise PermissionError(13, "The file is being used by another process")

        animgraph.register()
        sys.addaudithook(refuse)
        warnings.simplefilter("ignore")
        assert [action.name for action in animgraph.import_clips(sys.argv[1:])] == ["good"]
    """
    python(script, tmp_path / "bad.bvh", good, env={"TMPDIR": str(tmp_path)})


@pytest.mark.parametrize(("system", "count"), [("darwin", 3), ("linux", 0)])
def test_macos_gets_cmd_where_blenders_own_keymap_would(monkeypatch, system, count):
    from bl_keymap_utils.platform_helpers import keyconfig_data_oskey_from_ctrl_for_macos as for_macos

    shortcuts.unregister()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        shortcuts.register()
    items = bpy.context.window_manager.keyconfigs.addon.keymaps["Node Editor"].keymap_items
    found = [(item.idname, item.type) for item in items if item.oskey and not item.any]
    shortcuts.unregister()
    shortcuts.register()
    plain = [
        (f"animgraph.{name}", {"type": key} | dict.fromkeys(held.split(), True), None)
        for name, key, held, _ in shortcuts.SHORTCUTS
    ]
    ((_, _, theirs),) = for_macos([("", {}, {"items": plain})])
    wanted = [(name, event["type"]) for name, event, _ in theirs["items"] if event.get("oskey")]
    assert len(found) == count and found == wanted[:count]


@pytest.mark.slow
def test_blender_exits_after_an_export_and_no_module_is_patched_for_that(tmp_path):
    animgraph.add_take(add_hero(), "Go", 1, 2)
    characters.save_file(tmp_path / "a.blend")
    script = """
        import atexit, sys, bpy

        def names():
            watched = ("animgraph", "bpy", "addon_utils", "io_", "bl_", "mathutils")
            modules = (each for name, each in list(sys.modules.items()) if name.startswith(watched))
            return {(id(module), name) for module in modules for name in getattr(module, "__dict__", ())}

        atexit.register(lambda: print("added", names() - before))
        import animgraph

        animgraph.register()
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        animgraph.export_takes(bpy.data.objects["Rig"], sys.argv[2])
        before = names()
    """
    assert "added set()" in python(script, tmp_path / "a.blend", tmp_path / "a.glb", timeout=60).stdout


@pytest.mark.slow
def test_blender_exits_after_a_python_driver_and_another_add_ons_callback(tmp_path):
    """Either leaves a reference to `bpy`, with which Blender 4 would crash or hang at exit."""
    (tmp_path / "other.py").write_text(
        "import bpy\n"
        "class Settings(bpy.types.PropertyGroup):\n"
        "    size: bpy.props.IntProperty(update=lambda self, context: None)\n"
        "bpy.utils.register_class(Settings)\n"
    )
    script = """
        import sys, bpy, animgraph

        animgraph.register()
        sys.path.append(sys.argv[1])
        import other

        bpy.context.preferences.filepaths.use_scripts_auto_execute = True
        bpy.ops.wm.read_homefile()
        bpy.data.objects["Cube"].driver_add("location", 0).driver.expression = "len(str(frame))"
        bpy.context.scene.frame_set(12)
        print("x is", bpy.data.objects["Cube"].location.x)
    """
    assert "x is 4.0" in python(script, tmp_path, timeout=60).stdout
