"""Controls against the constraints that they stand for, and bones that are renamed under them."""

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix

import animgraph
from animgraph.animgraph_addon.editor.describe import describe
from support.blender.rigs import RIG_MATRIX, add_empty, add_pair, constrain, control, random_clip
from support.blender.scenes import (
    add_action,
    add_face,
    add_ramp,
    add_rig,
    attach,
    bone,
    go,
    keys,
    matrices,
    messages,
    reopen,
)
from support.graphs import clip, link

COPY = {"type": "copy_bone_with_offset", "bone_to_copy": "target", "bone_to_modify": "owner"}
LOOK = {"type": "look_at", "bone_to_modify": "owner", "look_at_space": "bone", "look_at_bone": "target"}
AXES = ("x", "y", "z", "negative_x", "negative_y", "negative_z")


def twins(node, stretched=("owner", "target")):
    """One rig with the control, and one without, for a constraint."""
    ours, theirs = add_pair("Ours"), add_pair("Theirs")
    action = random_clip(ours, stretched)
    control(ours, action, node)
    control(theirs, action)
    return ours, theirs


def assert_alike(ours, theirs):
    for frame in range(1, 5):
        assert matrices(ours, frame) == pytest.approx(matrices(theirs), abs=1e-4)
        assert not messages(ours)


@pytest.mark.parametrize(("alpha", "stretched"), [(1.0, ("owner", "target")), (0.3, ("owner", "target"))])
def test_copy_bone_equals_copy_transforms(alpha, stretched):
    ours, theirs = twins(COPY | {"alpha": alpha}, stretched)
    ours.matrix_world = theirs.matrix_world = RIG_MATRIX
    constrain(theirs, "COPY_TRANSFORMS", influence=alpha)
    assert_alike(ours, theirs)


def test_copy_bone_with_an_offset_equals_child_of():
    offset = {"offset_location": [0.2, 0.5, -1], "offset_rotation": [0.3, 1, -2], "offset_scale": [1, 2, 0.5]}
    ours, theirs = twins(COPY | offset, stretched=())
    location, angles, scale = offset.values()
    bpy.ops.object.mode_set(mode="EDIT")
    theirs.data.edit_bones["owner"].parent = None
    bpy.ops.object.mode_set(mode="OBJECT")
    origin = bpy.data.objects.new("Origin", None)
    constrain(theirs, "COPY_TRANSFORMS", target=origin)
    child = constrain(theirs, "CHILD_OF")
    child.inverse_matrix = Matrix.LocRotScale(location, Euler(angles), scale)
    child.set_inverse_pending = False
    order = [theirs.pose.bones.find(each.name) for each in ours.pose.bones]
    for frame in range(1, 5):
        assert matrices(ours, frame) == pytest.approx(matrices(theirs)[order], abs=1e-4)


@pytest.mark.parametrize(("axis", "alpha"), [*((axis, 1.0) for axis in AXES), ("y", 0.4)])
def test_look_at_equals_damped_track(axis, alpha):
    ours, theirs = twins(
        LOOK | {"look_at_axis": axis, "alpha": alpha} | ({"target_behind": "track"} if alpha < 1 else {})
    )
    ours.matrix_world = theirs.matrix_world = RIG_MATRIX
    constrain(theirs, "DAMPED_TRACK", track_axis=f"TRACK_{axis.upper()}", influence=alpha)
    assert_alike(ours, theirs)


@pytest.mark.parametrize(("axis", "up"), [("y", "z"), ("negative_z", "y"), ("x", "z"), ("z", "x")])
def test_look_at_with_an_up_axis_equals_track_to(axis, up):
    ours, theirs = twins(LOOK | {"look_at_axis": axis, "use_look_up_axis": True, "look_up_axis": up})
    constrain(theirs, "TRACK_TO", track_axis=f"TRACK_{axis.upper()}", up_axis=f"UP_{up.upper()}")
    assert_alike(ours, theirs)


def test_a_control_sees_a_constraint_that_is_added_later_and_one_that_depends_on_the_world():
    rig = add_pair()
    control(rig, random_clip(rig), COPY | {"bone_to_copy": "owner", "bone_to_modify": "target"})
    go(2)
    constrain(rig, "COPY_LOCATION", subtarget="other", use_x=False)
    rig.matrix_world = RIG_MATRIX
    shown = matrices(rig, 3)
    assert shown[rig.pose.bones.find("target")] == pytest.approx(shown[2], abs=1e-4)


def test_a_control_on_a_bone_that_a_constraint_holds_says_so():
    rig = add_pair()
    constrain(rig, "COPY_ROTATION", subtarget="base", name="Hold")
    control(rig, random_clip(rig), LOOK)
    go(2)
    assert ["'Hold'" in message for message in messages(rig)] == [True]


@pytest.mark.parametrize("softness", [0, 0.2])
@pytest.mark.parametrize(
    "scales",
    [
        {"thigh": (1, 0.5, 1)},
        {"thigh": (1, 3, 1)},
        {"shin": (1, 1, 3)},
        {"thigh": (2, 1, 0.7), "shin": (1, 0.5, 1)},
    ],
    ids=str,
)
def test_three_unevenly_scaled_segments_follow_their_target_without_a_jump(scales, softness):
    rig, ball = add_rig(bones=("thigh", "shin", "hock", "foot")), add_empty()
    curves = {(bone(name, "rotation_quaternion"), 1): {0: 0.2, 9: 0.2} for name in ("shin", "hock")}
    curves |= {
        (bone(name, "scale"), i): {0: size[i], 9: size[i]} for name, size in scales.items() for i in range(3)
    }
    node = {"type": "two_bone_ik", "ik_bone": "foot", "segments": 3, "softness": softness}
    control(
        rig, add_action("Bent", rig, curves), node | {"effector_space": "object", "effector_object": "Ball"}
    )
    way, length = np.array((0.6, 0, 0.8)), 3 * scales.get("thigh", (1, 1, 1))[1]

    def shown(distance):
        ball.location = way * distance
        return matrices(rig, 1)

    for distance in (0.4 * length, 0.55 * length):
        assert shown(distance)[3, :3, 3] == pytest.approx(way * distance, abs=1e-4)
    # A jump stays as large however closely it is looked at.
    distances = np.linspace(0.2, 1.3, 12) * length
    for _ in range(8):
        steps = np.abs(np.diff([shown(distance) for distance in distances], axis=0)).max(axis=(1, 2, 3))
        distances = np.linspace(*distances[steps.argmax() :][:2], 4)
    assert steps.max() < 0.03 * length
    assert not messages(rig)


def masked_look(rig):
    add_ramp("Ramp", rig)
    nodes = {
        "clip": clip("Ramp"),
        "mask": {"type": "mask", "pose": link("clip"), "mask": {"hip": 1, "knee": 0.5}},
        "look": {"type": "look_at", "pose": link("mask"), "bone_to_modify": "knee"},
    }
    nodes["look"]["look_at_location"] = [3, 1, 0]
    return attach(rig, nodes)


def named(tree):
    nodes = describe(tree).nodes
    return nodes["look"].settings["bone_to_modify"], list(nodes["mask"].settings["mask"])[1]


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_nodes_and_masks_follow_a_renamed_bone(mode):
    rig = add_rig()
    tree, before = masked_look(rig), matrices(rig, 5)
    bpy.ops.object.mode_set(mode=mode)
    (rig.data.edit_bones if mode == "EDIT" else rig.data.bones)["knee"].name = "shin"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert np.array_equal(matrices(rig, 5), before)
    assert named(tree) == ("shin", "shin")
    assert not messages(rig)


def test_a_shared_graph_keeps_the_old_name_and_serves_both_until_all_its_rigs_agree():
    rig, other = add_rig(), add_rig("Other")
    animgraph.attach(other, tree := masked_look(rig))
    before = matrices(rig, 5)
    for renamed, name in ((rig, "knee"), (other, "shin")):
        renamed.data.bones["knee"].name = "shin"
        assert np.array_equal(matrices(rig, 5), before) and np.array_equal(matrices(other), before)
        assert named(tree) == (name, name)
        assert not messages(rig) + messages(other)


@pytest.mark.parametrize("made_for", ["nothing", "the rig", "a copy"])
@pytest.mark.parametrize("is_live", [True, False])
def test_a_clip_goes_on_moving_a_renamed_bone_and_is_not_changed(tmp_path, made_for, is_live):
    rig = add_rig()
    rig.pose.bones["hip"]["grip"] = 0.0
    masked_look(rig)
    ramp = add_action("", rig, {'pose.bones["hip"]["grip"]': {0: 0, 10: 1}}, action=bpy.data.actions["Ramp"])
    ramp.animgraph.skeleton = {"the rig": rig.data, "a copy": rig.data.copy()}.get(made_for)
    before, source, grip = matrices(rig, 5), keys(ramp), rig.pose.bones["hip"]["grip"]
    for old, new in (("hip", "pelvis"), ("pelvis", "waist"), ("waist", "hip")):
        go(1)
        rig.animgraph.enabled = is_live
        rig.data.bones[old].name = new
        rig.animgraph.enabled = True
        for _ in range(2):
            assert np.array_equal(matrices(rig, 5), before) and not messages(rig)
            assert rig.pose.bones[new]["grip"] == grip > 0
            reopen(tmp_path)
            rig = bpy.data.objects["Rig"]
    assert keys(bpy.data.actions["Ramp"]) == source


def test_undo_takes_a_rename_back_in_the_graph_too():
    before = matrices(rig := add_rig(), masked_look(rig) and 5)
    bpy.ops.ed.undo_push(message="Start")
    rig.data.bones["knee"].name = "shin"
    bpy.ops.ed.undo_push(message="Rename")
    go(5)
    for step, name in ((bpy.ops.ed.undo, "knee"), (bpy.ops.ed.redo, "shin")):
        step()
        rig = bpy.data.objects["Rig"]
        assert np.array_equal(matrices(rig, 5), before)
        assert named(rig.animgraph.graph) == (name, name)


def test_a_shape_key_that_is_keyed_on_one_side_only_is_mirrored():
    rig = add_rig(bones=("hip", "arm.L", "arm.R"))
    face = add_face(rig, shapes=("wink.L", "wink.R"))
    wink = add_action("Wink", face, {'key_blocks["wink.L"].value': {0: 0.8, 9: 0.8}})
    control(rig, wink, {"type": "mirror"})
    go(3)
    assert [shape.value for shape in face.key_blocks[1:]] == pytest.approx([0, 0.8])
