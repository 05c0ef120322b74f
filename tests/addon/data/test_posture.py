"""A Posture against Blender's own evaluation of the same bones."""

import itertools

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.runtime import Transform
from support.blender.rigs import RIG_MATRIX, add_pair, constrain, control, random_clip, rows
from support.blender.scenes import add_action, add_rig, bone, go, matrices, play

SCALE_MODES = ("FULL", "FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE", "NONE_LEGACY")
LIMITS = {"use_limit_x": True, "min_x": -0.2, "max_x": 0.3, "use_limit_z": True, "min_z": 1.0, "max_z": 2.5}
FOLLOWED = [
    ("COPY_TRANSFORMS", {}),
    ("COPY_TRANSFORMS", {"head_tail": 0.6}),
    ("COPY_LOCATION", {}),
    ("COPY_LOCATION", {"use_y": False, "invert_x": True, "head_tail": 1.0}),
    ("COPY_LOCATION", {"use_offset": True, "use_z": False}),
    ("COPY_ROTATION", {}),
    ("COPY_ROTATION", {"use_y": False, "invert_z": True}),
    ("COPY_ROTATION", {"use_x": False, "euler_order": "ZXY"}),
    ("COPY_SCALE", {}),
    ("COPY_SCALE", {"use_x": False, "power": 0.5, "use_offset": True}),
    ("COPY_SCALE", {"use_make_uniform": True, "use_offset": True, "use_add": True}),
    ("DAMPED_TRACK", {"track_axis": "TRACK_NEGATIVE_X", "head_tail": 0.5}),
    ("STRETCH_TO", {"rest_length": 1.5}),
    ("STRETCH_TO", {"rest_length": 1.5, "keep_axis": "PLANE_X", "volume": "VOLUME_X", "bulge": 0.5}),
    ("STRETCH_TO", {"rest_length": 1.5, "keep_axis": "PLANE_Z", "volume": "NO_VOLUME"}),
    ("LIMIT_ROTATION", LIMITS),
    ("LIMIT_ROTATION", LIMITS | {"use_legacy_behavior": True}),
    ("LIMIT_DISTANCE", {"distance": 1.0}),
    ("LIMIT_DISTANCE", {"distance": 4.0, "limit_mode": "LIMITDIST_OUTSIDE"}),
    ("LIMIT_DISTANCE", {"distance": 2.0, "limit_mode": "LIMITDIST_ONSURFACE"}),
]


def assert_as_in_blender(rig, action, note=""):
    play(rig, action)
    for frame in range(4):
        shown, pose = matrices(rig, frame), animgraph.sample_clip(rig, action, frame / 24)
        assert rows(pose) == pytest.approx(shown, abs=1e-4), note
        assert not pose.doubts, note


@pytest.mark.slow
@pytest.mark.parametrize("scale", SCALE_MODES)
def test_bones_are_where_blender_has_them_and_can_be_put_there_however_they_inherit(scale):
    rig = add_rig(bones="abcd")
    for rotation, local, connected, mirrored in itertools.product((True, False), repeat=4):
        bpy.ops.object.mode_set(mode="EDIT")
        for each in (rig.data.edit_bones[name] for name in "acd"):
            each.inherit_scale, each.use_inherit_rotation, each.use_local_location = scale, rotation, local
        rig.data.edit_bones["c"].use_connect = connected
        bpy.ops.object.mode_set(mode="OBJECT")
        action = random_clip(rig, stretched="abcd", mirrored="a" * mirrored)
        assert_as_in_blender(rig, action, (rotation, local, connected, mirrored))
        pose, shown = animgraph.sample_clip(rig, action, 0), matrices(rig, 2)
        for name, matrix in zip("abcd", shown, strict=True):
            pose[name] = Transform.from_rows(matrix)
        assert rows(pose) == pytest.approx(shown, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "settings"), FOLLOWED)
def test_a_constraint_is_followed_in_every_space_and_at_any_influence(kind, settings):
    rig = add_pair()
    rig.matrix_world = RIG_MATRIX
    action, made = random_clip(rig, stretched=("owner", "target")), constrain(rig, kind, **settings)
    spaces = [(space, space) for space in ("WORLD", "POSE", "LOCAL", "CUSTOM")]
    spaces += [("WORLD", "POSE"), ("LOCAL", "WORLD")]
    made.space_object, made.space_subtarget = rig, "base"
    for pair in spaces[:1] if kind in ("DAMPED_TRACK", "STRETCH_TO") else spaces:
        made.owner_space = pair[0]
        made.target_space = pair[1] if hasattr(made, "target") else "WORLD"
        for made.influence in (1.0, 0.4):
            assert_as_in_blender(rig, action, (pair, made.influence))


@pytest.mark.parametrize(("kind", "settings"), [each for each in FOLLOWED if "use_x" not in each[1]][::2])
def test_a_constraint_is_followed_between_sheared_bones(kind, settings):
    rig = add_pair()
    made = constrain(rig, kind, **{key: value for key, value in settings.items() if key != "use_y"})
    action = random_clip(rig, stretched=rig.pose.bones.keys())
    for made.influence in (1.0, 0.4):
        assert_as_in_blender(rig, action, made.influence)


def test_child_of_and_armature_are_followed_on_a_rig_that_is_moved():
    rig = add_pair()
    rig.matrix_world = RIG_MATRIX
    action = random_clip(rig, stretched=("owner", "target"))
    child = constrain(rig, "CHILD_OF")
    bpy.context.view_layer.update()
    rig.location.x += 1
    for child.influence in (1.0, 0.4, 0.0):
        assert_as_in_blender(rig, action)
    skin = constrain(rig, "ARMATURE")
    for name, weight in (("target", 0.7), ("base", 0.6)):
        link = skin.targets.new()
        link.target, link.subtarget, link.weight = rig, name, weight
    for skin.influence in (1.0, 0.4):
        assert_as_in_blender(rig, action)


@pytest.mark.parametrize("how", ["keyed", "driven", "driven by a clip", "driven by a driver"])
def test_an_influence_that_changes_is_followed_on_any_frame(how):
    rig = add_pair()
    rig["switch"] = 0.0
    made, action = constrain(rig, "COPY_TRANSFORMS"), random_clip(rig)
    if how == "driven by a clip":
        add_action("", rig, {'["switch"]': {0: 0, 3: 1}}, action=action)
    control(rig, action, {"type": "look_at", "bone_to_modify": "tip"})
    if how != "keyed":
        driver = made.driver_add("influence").driver
        target = driver.variables.new().targets[0]
        target.id, target.data_path, driver.expression = rig, '["switch"]', "1 - var"
    if how == "driven by a driver":
        rig.driver_add('["switch"]').driver.expression = "frame / 4"
        animgraph.record_inputs(rig)
    for frame, value in ((1, 0.0), (4, 1.0)):
        made.influence = rig["switch"] = value
        if how == "keyed":
            made.keyframe_insert("influence", frame=frame)
        elif how == "driven":
            rig.keyframe_insert('["switch"]', frame=frame)
    poses = {frame: animgraph.evaluate(rig, frame) for frame in (3, 1, 2)}
    for frame, pose in poses.items():
        assert rows(pose) == pytest.approx(matrices(rig, frame), abs=1e-4)
        assert not pose.doubts


UNKNOWN = {
    "another kind": lambda rig: constrain(rig, "PIVOT"),
    "another object's own space": lambda rig: constrain(
        rig, "COPY_LOCATION", target=add_rig("Other"), subtarget="hip", target_space="LOCAL"
    ),
    "a driven setting": lambda rig: constrain(rig, "LIMIT_DISTANCE").driver_add("distance"),
    "a keyed switch": lambda rig: constrain(rig, "COPY_SCALE").keyframe_insert("use_x"),
    "a free driver": lambda rig: constrain(rig, "COPY_SCALE").driver_add("influence"),
    "a driven channel": lambda rig: rig.driver_add(bone("owner", "scale"), 0),
}


@pytest.mark.parametrize("case", UNKNOWN)
def test_what_only_blender_can_evaluate_is_doubted_for_the_bones_that_depend_on_it(case):
    rig = add_pair()
    UNKNOWN[case](rig)
    go(1)
    pose = animgraph.sample_clip(rig, random_clip(rig), 0)
    assert np.isfinite(pose["target"]).all()
    assert not pose.doubts
    assert np.isfinite(pose["tip"]).all()
    assert ["'owner'" in doubt for doubt in pose.doubts] == [True]
