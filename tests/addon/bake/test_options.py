import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.data.paths import split_bone
from support.blender.scenes import (
    add_action,
    add_rig,
    add_runner,
    attach,
    bone,
    curve,
    difference,
    go,
    matrices,
    reopen,
)
from support.blender.takes import add_hero
from support.graphs import clip


def keyed_bones(action):
    return {found[0] for each in versions.all_fcurves(action) if (found := split_bone(each.data_path))}


@pytest.mark.parametrize(
    ("rate", "frames"), [(48, np.arange(1, 8.1, 0.5)), (8, [1, 4, 7, 8]), (24, range(1, 9))]
)
def test_a_sample_rate_keeps_the_last_frame_and_all_events(rate, frames):
    rig = add_runner()
    bpy.data.actions["Ramp"].pose_markers.new("Step").frame = 2
    assert bpy.ops.animgraph.bake(frame_end=8, rate=rate) == {"FINISHED"}
    action = rig.animation_data.action
    found = np.array([key.co for key in curve(action, bone("hip")).keyframe_points])
    assert found == pytest.approx(np.array([(frame, frame - 1) for frame in frames]))
    assert [marker.frame for marker in action.pose_markers] == [3]


def test_only_the_chosen_bones_get_keys_and_the_others_go_back_to_their_pose():
    rig = add_hero()
    rig.data.collections.new("Leg").assign(rig.data.bones["foot"])
    rig.data.bones["tail"].use_deform = False
    assert keyed_bones(*animgraph.bake(rig, 1, 5, bones="deform")) == {"hip", "knee", "foot"}
    assert keyed_bones(*animgraph.bake(rig, 1, 5, bones=["Leg", "hip"])) == {"hip", "foot"}
    go(4)
    assert rig.pose.bones["knee"].rotation_euler.x == 0
    bpy.ops.animgraph.bake(frame_end=5, bones="COLLECTION", bone_collection="Leg", final=True)
    assert keyed_bones(rig.animation_data.action) == {"hip", "knee", "foot"}


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_reduced_keys_stay_within_the_stated_error_in_the_world(mode):
    rig = add_rig(bones=("hip",), modes=[mode])
    rig.scale, rig["gear"] = (10, 10, 10), 0
    waves = {
        (bone("hip", "rotation_quaternion"), i): {0: i == 0, 40: 0.5 - i / 3, 80: i / 4} for i in range(4)
    }
    action = add_action("Wave", rig, waves | {bone("hip"): {0: 0, 30: 1, 80: 0}}, "BEZIER")
    add_action("", rig, {'["gear"]': {0: 1, 7: 2, 9: 5, 30: 1}}, "CONSTANT", action)
    attach(rig, {"clip": clip("Wave")})

    def played():
        rows = [(matrices(rig, frame), rig["gear"]) for frame in np.arange(1, 80.5, 1)]
        return np.array([row[0] for row in rows]), [row[1] for row in rows]

    live, gears = played()
    (baked,) = animgraph.bake(rig, 1, 80, max_distance=0.05, max_angle=math.radians(0.5))
    poses, baked_gears = played()
    angle, distance = difference(poses, live)
    assert 0.1 < angle <= 0.5 and 0.01 < distance * 10 <= 0.05 and baked_gears == gears
    assert max(len(each.keyframe_points) for each in versions.all_fcurves(baked)) <= 80 / 2
    assert [len(curve(baked, path).keyframe_points) for path in (bone("hip", "scale"), '["gear"]')] == [2, 5]


def test_final_transforms_play_without_the_constraints_which_come_back_with_the_graph(tmp_path):
    rig = add_hero()
    copying = rig.pose.bones["foot"].constraints.new("COPY_ROTATION")
    copying.target, copying.subtarget, copying.mix_mode = rig, "knee", "ADD"
    copying.owner_space = copying.target_space = "LOCAL"
    rig.pose.bones["tail"].constraints.new("LIMIT_SCALE").mute = True
    rig.pose.bones["tail"].driver_add("location", 0).driver.expression = "frame / 10"
    live = np.array([matrices(rig, frame) for frame in range(1, 9)])

    def check(rig, mutes):
        angle, distance = difference(np.array([matrices(rig, frame) for frame in range(1, 9)]), live)
        assert angle < 0.01 and distance < 1e-4
        assert [each.mute for posed in rig.pose.bones for each in posed.constraints] == mutes
        assert rig.animation_data.drivers[0].mute == mutes[0]

    for _ in range(2):
        animgraph.bake(rig, 1, 8, final=True)
        check(rig, [True, True])
    animgraph.add_take(rig, "Beside", 1, 2)
    animgraph.bake_takes(rig)
    check(rig, [True, True])
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    rig.animgraph.enabled = True
    check(rig, [False, True])
    animgraph.bake(rig, 1, 8, final=True)
    bpy.ops.animgraph.clear_bake()
    assert not rig.pose.bones["foot"].constraints[0].mute
