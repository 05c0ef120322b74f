"""The tutorial and a render, in a real window."""

import os
import shlex
import shutil

import bpy
import pytest

import animgraph
from support.blender.shots import add_shot
from support.processes import ROOT, SHARED, run

pytestmark = pytest.mark.slow


def play(command):
    window = SHARED / "tools/blender-window"
    if shutil.which("blender") and os.environ.get("DISPLAY"):
        shell = ["bash", "-c"]
    elif window.exists() and os.geteuid() == 0:
        shell = ["bash", window]
    else:
        pytest.skip("needs `blender` on the PATH and a display, or root and ../shared/tools/blender-window")
    done = run(*shell, command, cwd=ROOT, timeout=1500, env={"BLENDER_WINDOW_SECONDS": "1200"})
    assert "come to its end" in done.stdout


@pytest.mark.skipif(bpy.app.version[:2] != (4, 5), reason="it runs the Blender program, so once is enough")
def test_the_five_minute_path():
    play("python3 -B scripts/tour.py")


@pytest.mark.skipif(bpy.app.version[:2] != (4, 2), reason="any Blender program opens the oldest one's file")
def test_an_animation_renders_from_the_window_and_undo_works_during_playback(tmp_path):
    animgraph.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    add_shot(int(os.environ.get("ANIMGRAPH_FRAMES", 12)))
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "shot.blend")))
    play(f"PYTHONPATH=scripts python3 -B tests/support/blender/window_render.py {shlex.quote(path)}")


@pytest.mark.skipif(bpy.app.version[:2] != (4, 5), reason="it runs the Blender program, so once is enough")
def test_dragging_swings_the_hair_and_leaves_nothing_behind():
    play("PYTHONPATH=scripts python3 -B tests/support/blender/window_swing.py")


@pytest.mark.skipif(bpy.app.version[:2] != (4, 2), reason="it runs the Blender program, so once is enough")
def test_a_jump_and_a_dragged_slider_show_a_provisional_pose_that_settles():
    play("PYTHONPATH=scripts python3 -B tests/support/blender/window_catch_up.py 3000")


@pytest.mark.skipif(bpy.app.version[:2] != (4, 5), reason="it runs the Blender program, so once is enough")
def test_a_simulation_that_a_rig_follows_is_run_between_events_and_gives_way_to_them():
    play("PYTHONPATH=scripts python3 -B tests/support/blender/window_simulation.py")
