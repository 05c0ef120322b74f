"""A loop ends as it begins, also where the rig's own keys and constraints move it."""

import math

import bpy
import numpy as np
import pytest

import animgraph
from support.blender.rigs import add_empty, key
from support.blender.scenes import add_action, add_face, add_rig, attach, bone, curve, matrices
from support.blender.takes import play_baked
from support.graphs import clip


def walker(modes=None):
    """Its hip travels 2 units in a lap of 20 frames."""
    rig = add_rig(modes=modes)
    add_action("Walk", rig, {bone("hip"): {0: 0, 20: 2}})
    attach(rig, {"walk": clip("Walk", root_horizontal=True, root_vertical=True)})
    rig.animgraph.root_motion = "ROOT_BONE"
    animgraph.add_take(rig, "Lap", 1, 21, loop=True)
    return rig


def stride(rig):
    return 2 * np.array(rig.data.bones["hip"].x_axis)


def ends(rig, take):
    """Where the bones are as the baked loop begins, and as it ends without the walk's travel."""
    for each in (each for posed in rig.pose.bones for each in posed.constraints):
        each.mute = True
    play_baked(rig, take.action)
    first, last = matrices(rig, 1), matrices(rig, 21)
    last[:, :3, 3] -= stride(rig)
    return first, last


@pytest.mark.parametrize("final", [False, True])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_hand_keys_that_end_elsewhere_are_closed(mode, final):
    rig = walker(("QUATERNION", mode, "QUATERNION"))
    angles = {1: 0, 11: 1, 21: 0.4}
    if mode == "XYZ":
        key(rig.pose.bones["knee"], rotation_euler={at: (x, 0, 0) for at, x in angles.items()})
    else:
        halves = {at: (math.cos(x / 2), math.sin(x / 2), 0, 0) for at, x in angles.items()}
        key(rig.pose.bones["knee"], rotation_quaternion=halves)
    (take,) = animgraph.bake_takes(rig, final=final)
    first, last = ends(rig, take)
    assert last == pytest.approx(first, abs=1e-5) and not take.warnings
    assert take.seam.closed.angle == pytest.approx(0.4, abs=1e-5)
    bpy.context.scene.frame_set(11)
    assert rig.pose.bones["knee"].matrix_basis.to_euler().x == pytest.approx(0.8, abs=0.03)


def test_a_whole_turn_and_travel_by_hand_are_no_gaps_but_a_shape_key_is_closed():
    rig = add_rig(modes=("QUATERNION", "XYZ", "QUATERNION"))
    shapes = add_face(rig)
    add_action("Idle", rig, {bone("foot"): {0: 0, 20: 0}})
    nodes = {"idle": clip("Idle")}
    attach(rig, nodes | {"blink": {"type": "modify_curve", "pose": {"link": "idle"}, "curve": "Blink"}})
    key(rig.pose.bones["knee"], rotation_euler={1: (0, 0, 0), 21: (math.tau, 0, 0)})
    key(rig.pose.bones["hip"], location={1: (0, 0, 0), 21: (3, 0, 0)})
    key(shapes.key_blocks["Smile"], value={1: 0, 21: 0.5})
    animgraph.add_take(rig, "Lap", 1, 21, loop=True)
    (take,) = animgraph.bake_takes(rig)
    assert curve(take.action, bone("knee", "rotation_euler")).evaluate(21) == pytest.approx(math.tau)
    assert curve(take.action, bone("hip")).evaluate(21) == pytest.approx(3)
    baked = [action for action in bpy.data.actions if action.name.startswith(take.action.name)]
    assert curve(baked[-1], 'key_blocks["Smile"].value').evaluate(21) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("rise", [1, 0], ids=["rises", "travels along"])
def test_a_constraint_with_a_moving_target_is_closed(rise):
    rig = walker()
    aim = rig.pose.bones["knee"].constraints.new("DAMPED_TRACK")
    aim.target = add_empty(location=(0, 40, 0))
    key(aim.target, location={1: (0, 9, 0), 21: np.add(stride(rig), (0, 9, rise))})
    (take,) = animgraph.bake_takes(rig, final=True)
    first, last = ends(rig, take)
    assert last == pytest.approx(first, abs=1e-5) and max(take.seam.remaining) < 1e-5


def test_travel_that_a_constraint_hands_to_another_bone_stays():
    rig = walker()
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    base, skin = (rig.data.edit_bones.new(name) for name in ("base", "skin"))
    base.tail, skin.tail, skin.parent = (0, 1, 0), (0, 1, 0), base
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones["base"].constraints.new("COPY_TRANSFORMS").target = add_empty()
    follow = rig.pose.bones["skin"].constraints.new("COPY_TRANSFORMS")
    follow.target, follow.subtarget = rig, "hip"
    (take,) = animgraph.bake_takes(rig, final=True)
    assert curve(take.action, bone("skin")).evaluate(21) == pytest.approx(stride(rig)[0], abs=1e-5)
