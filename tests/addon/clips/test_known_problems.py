"""Problems with clips that users have met in tools like this one."""

import numpy as np
import pytest
from mathutils import Euler

import animgraph
from support.blender.motion import largest_step, spin
from support.blender.scenes import (
    add_action,
    add_ramp,
    add_rig,
    attach,
    bone,
    matrices,
    play,
)
from support.graphs import clip


@pytest.mark.parametrize("mode", ["ZXY", "QUATERNION"])
def test_a_clip_keyed_in_both_euler_and_quaternion_plays_as_in_blender(mode):
    rig, angles = add_rig(modes=[mode]), (0.4, -0.9, 1.3)
    curves = {(bone("hip", "rotation_euler"), i): {0: 0, 10: v} for i, v in enumerate(angles)}
    other = Euler(angles[::-1]).to_quaternion()
    curves |= {(bone("hip", "rotation_quaternion"), i): {0: i == 0, 10: v} for i, v in enumerate(other)}
    play(rig, add_action("Both", rig, curves))
    expected = matrices(rig, 7)
    attach(rig, {"clip": clip("Both")})
    assert matrices(rig, 8) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("is_repeated", [True, False])
def test_a_loop_keeps_its_speed_over_the_seam(is_repeated):
    rig = add_rig()
    spin(rig, "Spin", 45 * np.arange(8 + is_repeated))
    attach(rig, {"clip": clip("Spin", close_loop=not is_repeated)})
    poses = [matrices(rig, half / 2) for half in range(2, 40)]
    assert [largest_step(poses[at : at + 2]) for at in range(37)] == pytest.approx([22.5] * 37, abs=1e-3)


def test_markers_at_both_ends_fire_once_a_loop_also_three_loops_in_a_step():
    rig = add_rig()
    action = add_ramp("Ramp", rig, 10)
    for name, frame in (("start", 0), ("middle", 5), ("end", 10)):
        action.pose_markers.new(name).frame = frame
    attach(rig, {"ramp": clip("Ramp", speed=32)})
    assert [event.name for event in animgraph.events(rig, 1, 2)] == ["start", *["middle", "end", "start"] * 3]
