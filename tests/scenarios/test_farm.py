"""A shot can be split over processes, each of which starts on any frame."""

import bpy
import numpy as np
import pytest

import animgraph
from support.blender.rigs import key
from support.blender.scenes import add_action, add_face, add_ramp, attach, go, matrices, messages
from support.blender.shots import add_shot
from support.graphs import clip, link
from support.processes import python

#: As `blender -b FILE -s FIRST -e LAST -a` does.
TASK = """
    import sys, bpy, animgraph
    animgraph.register()
    bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = map(int, sys.argv[2:])
    scene.render.filepath = sys.argv[1] + "."
    bpy.ops.render.render(animation=True)
"""


def pixels(path):
    return np.array(bpy.data.images.load(str(path)).pixels[:])


@pytest.mark.slow
def test_a_task_in_mid_shot_renders_what_one_run_does(tmp_path):
    """Also with Time Stretching and Persistent Data."""
    render = bpy.context.scene.render
    render.frame_map_new, render.filepath = 170, str(tmp_path / "whole")
    render.use_persistent_data = True
    rigs = add_shot(9)
    go(2)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.render.render(animation=True)
    python(TASK, tmp_path / "shot.blend", 7, 9)
    whole = [pixels(tmp_path / f"whole{frame:04}.png") for frame in (7, 8, 9)]
    assert np.array_equal(whole, [pixels(tmp_path / f"shot.blend.{frame:04}.png") for frame in (7, 8, 9)])
    assert not np.array_equal(whole[0], whole[1]) and not any(map(messages, rigs))


def test_a_render_tells_the_log_of_a_broken_graph(capfd):
    add_shot(2)
    bpy.ops.render.render()
    assert "AnimGraph:" not in capfd.readouterr().out
    bpy.data.actions.remove(bpy.data.actions["Rig Shake"])
    bpy.ops.render.render()
    assert "AnimGraph: rig 'Rig'. Node 'clip': Action 'Rig Shake' is missing" in capfd.readouterr().out


@pytest.mark.slow
def test_the_sub_frames_of_motion_blur_leave_no_trace_on_a_batch():
    rigs = add_shot(12)
    played = {frame: [matrices(rig, frame) for rig in rigs] for frame in (*range(1, 10), 9.75, 10, 10.25, 11)}
    for frame in (1, 10.25, 9.75, 10, 11):
        assert np.array_equal([matrices(rig, frame) for rig in rigs], played[frame])


@pytest.mark.slow
def test_keyed_and_driven_shape_keys_do_not_freeze_in_the_render(tmp_path):
    """Beside one that a rig writes late, with the viewport on another frame."""
    rig, scene = add_shot(30)[-1], bpy.context.scene
    face = add_face(rig, shapes=("Smile", "Blink", "Frown"))
    for corner, shape in enumerate(face.key_blocks[1:]):
        shape.data[corner].co.x -= 1
    add_action(
        "", face, {'key_blocks["Smile"].value': {0: 0, 40: 1}}, action=add_ramp("Grin", rig, 40, rate=0)
    )
    attach(rig, {"clip": clip("Grin", speed=link("speed"))}, {"speed": "number"})
    glitches = {}
    bpy.app.driver_namespace["glitch"] = lambda frame: glitches.get(frame, 0)
    bpy.context.preferences.filepaths.use_scripts_auto_execute = True
    rig.driver_add('["speed"]').driver.expression = "frame / 30 + glitch(frame)"
    key(face.key_blocks["Blink"], value={1: 0, 30: 1})
    face.key_blocks["Frown"].driver_add("value").driver.expression = "frame / 30"
    scene.frame_start, scene.render.use_motion_blur = 30, False
    # The recorded inputs are wrong on this frame alone, so the pose is written again after the evaluation.
    animgraph.record_inputs(rig)
    glitches[30] = 1
    for name, viewport in (("live", 1), ("shown", 30)):
        go(viewport)
        scene.render.filepath = str(tmp_path / name)
        bpy.ops.render.render(animation=True)
    assert [shape.value > 0.3 for shape in face.key_blocks[1:]] == [True] * 3
    assert np.array_equal(pixels(tmp_path / "live0030.png"), pixels(tmp_path / "shown0030.png"))
