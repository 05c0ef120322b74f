"""What all controls share, and the two that set one bone."""

from math import exp, nan, pi

import numpy as np
import pytest
from numpy.linalg import inv

from animgraph.runtime import Bone, Control, Target, Transform, Vec, evaluate, evaluate_batch, fields
from animgraph.runtime.nodes import NODE_TYPES
from support.controls import Body, Stage, composed, euler, limb, point, posed, tree
from support.flow import messages, near
from support.graphs import clip, keyed_clip, link, player
from support.matrices import assert_close, between, from_quaternion, held, transform

TREE = tree()
DOT = Body([Bone("bone"), Bone("other")], {}, {"grip": 0.4, "absent": None})
WORLD = composed((3, -1, 2), (0.2, 0.1, 1), (2, 2, 2))
SPACES = ("world", "component", "parent_bone", "bone")


def modify(bone, **settings):
    return {"type": "modify_bone", "bone_to_modify": bone, **settings}


def copy(source, bone, **settings):
    return {"type": "copy_bone_with_offset", "bone_to_copy": source, "bone_to_modify": bone, **settings}


def gauge(**settings):
    """A control that moves DOT's bone along X by its alpha."""
    return modify("bone", **{"translation_mode": "add", "translation": [1, 0, 0], **settings})


def alphas(frames, keys=None, rate=10.0, **settings):
    played = DOT.play(gauge(**settings), keys=keys, rate=rate)
    return [DOT.at(played, frame)["bone"][0, 3] for frame in frames]


MAP = {"map_range": True, "in_min": 2, "in_max": 6, "out_min": 1, "out_max": 0.2}
CURVE = {"alpha_input_type": "curve", "alpha_curve_name": "grip"}
SWITCH = {"alpha_input_type": "bool", "bool_enabled": link("on")}


@pytest.mark.parametrize(
    ("settings", "alpha"),
    [
        ({}, 1),
        ({"alpha": 0.3}, 0.3),
        ({"alpha": 0}, 0),
        ({"alpha": 0.3, "alpha_scale": 2, "alpha_bias": 0.1}, 0.7),
        ({"alpha": 0.3, "alpha_scale": -1, "alpha_bias": 1}, 0.7),
        ({"alpha_scale": 3}, 1),
        ({"alpha_bias": -3}, 0),
        ({"alpha": link("three"), **MAP}, 0.8),
        ({"alpha": link("three"), **MAP, "alpha_scale": 0.5, "alpha_bias": 0.1}, 0.5),
        ({"alpha": 0.3, **MAP, "map_range": False}, 0.3),
        ({"alpha": 0.3, "map_range": True}, 0.3),
        ({"clamp_result": True, "clamp_max": 0.6}, 0.6),
        ({"alpha": 0, "clamp_result": True, "clamp_min": 0.2}, 0.2),
        ({"clamp_max": 0.6}, 1),
        ({"alpha_input_type": "bool", "alpha": 0.3}, 1),
        ({"alpha_input_type": "bool", "bool_enabled": False}, 0),
        ({"bool_enabled": False}, 1),
        (CURVE, 0.4),
        ({**CURVE, "alpha": 0, "alpha_scale": 2, "alpha_bias": 0.1}, 0.9),
        ({**CURVE, "alpha_curve_name": "absent"}, 0),
    ],
)
def test_alpha_is_mapped_then_scaled_then_clamped(settings, alpha):
    assert alphas([0, 3], {"three": {0: 3}}, **settings) == near([alpha] * 2)


def test_a_range_of_no_width_leaves_alpha_finite():
    assert 0 <= alphas([0], map_range=True, in_min=1, in_max=1)[0] <= 1


@pytest.mark.parametrize(
    ("option", "ease"),
    [("linear", lambda x: x), ("cubic_v2", lambda x: np.where(x < 0.5, 4 * x**3, 1 - 4 * (1 - x) ** 3))],
)
def test_a_switch_ramps_alpha_over_its_blend_times(option, ease):
    keys = {"on": {0: False, 2: True, 7: False}}
    found = alphas(
        [*range(10), 2.5], keys, **SWITCH, blend_in_time=0.4, blend_out_time=0.2, blend_option=option
    )
    assert found == near(ease(np.array([0, 0, 0.25, 0.5, 0.75, 1, 1, 0.5, 0, 0, 0.375])))


def test_a_switch_starts_settled_and_turns_back_from_where_it_is():
    keys = {"on": {0: True, 1: False, 3: True}}
    assert alphas(range(5), keys, **SWITCH, blend_in_time=0.4, blend_out_time=0.4) == near(
        [1, 0.75, 0.5, 0.75, 1]
    )
    assert alphas(range(4), keys, **SWITCH) == near([1, 0, 0, 1])


@pytest.mark.parametrize("rate", [10, 60])
def test_interpolated_alpha_rises_and_falls_at_its_own_speeds(rate):
    keys, step = {"x": {0: 0, 1: 1, rate + 1: 0}}, rate // 10
    settings = {"alpha": link("x"), "interp_result": True}
    found = alphas([0, step, rate + step], keys, rate, **settings, interp_speed_decreasing=2)
    assert found == near([0, 1 - exp(-1), (1 - exp(-10)) * exp(-0.2)])
    assert alphas([1], keys, rate, **settings, interp_speed_increasing=0) == near([1])


def test_alpha_follows_a_keyed_curve():
    rise = keyed_clip("rise", {("grip",): [0, 1]}, [0, 10])
    played = DOT.play(gauge(**CURVE), source=clip("rise"), clips=[rise])
    assert [DOT.at(played, frame)["bone"][0, 3] for frame in (7, 0, 2.5)] == near([0.7, 0, 0.25])


@pytest.mark.parametrize("frames", [(0, 1, 1.5, 3, 5), (40, 3, 1.5, 0, 5, 1)])
def test_the_alpha_of_a_curve_is_eased_as_that_of_a_number_is(frames):
    pulse = {"type": "modify_curve", "curve": "grip", "value": link("x")}
    eased = gauge(**CURVE, interp_result=True, interp_speed_decreasing=2)
    played = DOT.play(pulse, eased, keys={"x": {0: 0, 1: 1, 4: 0}})
    expected = [(1 - exp(-min(frame, 3))) * exp(-0.2 * max(frame - 3, 0)) for frame in frames]
    assert [DOT.at(played, frame)["bone"][0, 3] for frame in frames] == near(expected)
    assert f"alpha {1 - exp(-2):.1%}" in played.dump(2)


def test_partial_alpha_mixes_local_transforms_and_children_follow():
    body = limb()
    node = {"type": "two_bone_ik", "ik_bone": "end", "effector_location": [0.3, 0.2, 1.2]}
    whole, part = (body.play(node | {"alpha": alpha}).pose(0) for alpha in (1, 0.3))
    for old, new, mixed in zip(body.incoming.rotation, whole.rotation, part.rotation, strict=True):
        assert_close(from_quaternion(mixed), between(from_quaternion(old), from_quaternion(new), 0.3))
    assert_close(part.location, body.incoming.location)
    assert_close(part.scale, 1)


@pytest.mark.parametrize(("alpha", "bone_weight"), [(1, 1), (0.25, 1), (0, 0)])
def test_a_control_covers_only_the_bones_that_it_writes(alpha, bone_weight):
    """As a layer, a skeletal control that acts on nothing takes over its bone and leaves the others."""
    under = held("under", {"bone": posed((0, 2, 0)), "other": posed((0, 3, 0))})
    nodes = {"under": clip("under"), "none": clip("pose"), "control": gauge(alpha=alpha, pose=link("none"))}
    nodes["over"] = {"type": "over", "base": link("under"), "over": link("control")}
    played = player(nodes, [under, DOT.clip], layout=DOT.layout)
    assert played.pose(0).location == near([[alpha, 2 * (1 - bone_weight), 0], [0, 3, 0]])


@pytest.mark.parametrize(
    ("limit", "level", "alpha"), [(-1, 9, 1), (1, 1, 1), (1, 2, 0), (0, 0, 1), (0, 1, 0)]
)
def test_a_control_is_skipped_above_its_detail_limit(limit, level, alpha):
    assert DOT.after(gauge(lod_threshold=limit), detail_level=level)["bone"][0, 3] == near(alpha)


class Probing(Control):
    """Move a bone, and then do as told."""

    type = "tests.probing"
    mode = fields.Text("What it does")

    def is_valid(self):
        return self.mode != "invalid"

    def solve(self, pose):
        pose["a"] = pose["a"] @ Transform.of((1, 0, 0))
        pose["d"] = Transform.of(({"nan": nan, "infinite": np.inf}.get(self.mode, 0), 0, 0))


@pytest.mark.parametrize(("mode", "is_told"), [("invalid", False), ("nan", True), ("infinite", True)])
def test_a_control_that_is_invalid_or_not_finite_passes_its_whole_pose_on(mode, is_told, monkeypatch):
    monkeypatch.setitem(NODE_TYPES, Probing.type, Probing)
    played = TREE.play({"type": Probing.type, "mode": mode})
    assert np.array_equal(played.pose(0).data, TREE.incoming.data)
    assert ("finite" in messages(played)) == is_told


class Reaching(Control):
    """Put a bone on a target, and move it on by a pin and by the frame."""

    type = "tests.reaching"
    goal = Target("Where the bone goes")
    strength = fields.Number("A move along Y", pin=True)

    def sample(self):
        return {"frame": self.context.frame}

    def solve(self, pose):
        pose["d"] = pose["d"].at(self.goal(pose).location + Vec(0, self.strength, self.samples["frame"]))


def test_an_add_ons_solve_sees_the_pins_samples_and_targets_of_its_own_frame(monkeypatch):
    monkeypatch.setitem(NODE_TYPES, Reaching.type, Reaching)
    node = {"type": Reaching.type, "strength": link("y"), "goal_space": "object", "goal_object": "ball"}
    scene = Stage(ball=lambda frame: transform((10 * frame, 0, 0)))
    played = TREE.play(node, keys={"y": {0: 1.0, 2: 5.0}}, scene=scene)
    plans = [played.plan(frame) for frame in (1, 2, 3)]
    found = [TREE.matrices(evaluate(plan))["d"][:3, 3] for plan in reversed(plans)]
    assert_close(found, [(30, 5, 3), (20, 5, 2), (10, 1, 1)])


def test_dynamics_between_frames_scales_its_alpha_curve_by_the_pin_of_that_time():
    body = Body(TREE.skeleton.bones, {"a": posed()}, {"swing": 1.0})
    node = {"type": "bone_dynamics", "root_bone": "a", "gravity": [50, 0, 0], "alpha_scale": link("scale")}
    node |= {"alpha_input_type": "curve", "alpha_curve_name": "swing"}
    played = body.play(node, keys={"scale": {0: 1.0, 6: 0.0}})
    plan, expected = played.plan(3.5), played.pose(3.5).data
    assert not np.allclose(expected, played.pose(8).data)
    assert np.array_equal(evaluate(plan).data, expected)


def test_a_target_that_is_not_finite_is_skipped_on_that_frame_alone():
    scene = Stage(ball=lambda frame: transform((nan if frame == 1 else 1, 2, 3)))
    node = {"type": "look_at", "bone_to_modify": "b", "look_at_space": "object", "look_at_object": "ball"}
    for settings in ({}, {"interpolation_time": 0.3}):
        played = TREE.play(node | settings, scene=scene)
        assert np.isfinite(played.pose(1).data).all()
        assert_close(TREE.at(played, 3)["b"], TREE.at(played, 0)["b"])


IK = {"type": "two_bone_ik", "ik_bone": "c"}


@pytest.mark.parametrize(
    ("node", "told"),
    [
        (copy("gone", "b"), [("bone to copy", "gone")]),
        (copy("a", "lost"), [("bone to modify", "lost")]),
        (copy("gone", "lost"), [("bone to copy", "gone"), ("bone to modify", "lost")]),
        (modify("gone"), [("bone to modify", "gone")]),
        (IK | {"ik_bone": "gone"}, [("ik bone", "gone")]),
        (IK | {"effector_space": "bone", "effector_bone": "gone"}, [("effector", "gone")]),
        (IK | {"joint_target_space": "bone", "joint_target_bone": "gone"}, [("joint target", "gone")]),
        (IK | {"effector_space": "object", "effector_object": "gone"}, [("effector", "gone")]),
        (IK | {"ik_bone": "b"}, [("", "b")]),
        (
            {"type": "fabrik", "tip_bone": "gone", "root_bone": "lost"},
            [("tip bone", "gone"), ("root bone", "lost")],
        ),
        ({"type": "fabrik", "tip_bone": "c", "root_bone": "d"}, [("root bone", "d")]),
        (modify("a", alpha_input_type="curve", alpha_curve_name="gone"), [("curve", "gone")]),
    ],
)
def test_each_message_names_its_own_property_and_bone(node, told):
    played = TREE.play(node, scene=Stage())
    assert np.array_equal(played.pose(0).data, TREE.incoming.data)
    assert {problem.node for problem in played.problems} == {"n0"}
    found = [problem.message.lower() for problem in played.problems]
    assert len(found) == len(told)
    for label, name in told:
        assert any(label in message and f"'{name}'" in message for message in found)


def test_a_bone_that_an_unused_target_names_is_not_missed():
    TREE.after(IK | {"effector_bone": "gone", "joint_target_bone": "lost", "alpha_curve_name": "none"})


def test_the_dump_gives_each_control_its_alpha_and_bones_above_its_input():
    lines = TREE.play(modify("c", alpha=0), copy("d", "b", alpha=0.4567)).dump(2).splitlines()
    assert [line.split(" (")[0] for line in lines] == ["out", "  n1", "    n0", "      source"]
    assert lines[1].endswith("45.7%, d, b")
    assert " 0.0%" in lines[2]
    assert "40.0%" in DOT.play(gauge(**CURVE)).dump(0)


def test_a_plan_gives_the_same_bits_later_and_in_a_batch():
    def make():
        ball = {"effector_space": "object", "effector_object": "ball"}
        look = {"type": "look_at", "bone_to_modify": "d", "look_at_space": "world", "interpolation_time": 0.3}
        return TREE.play(
            IK | ball | {"alpha": link("x"), "interp_result": True},
            look | {"look_at_location": link("v")},
            modify("a", translation_mode="add", translation=link("v"), translation_space="world"),
            keys={"x": {f: f / 9 for f in range(9)}, "v": {f: (f, 1, 2) for f in range(9)}},
            scene=Stage(rig=lambda f: transform((f / 9, 0, 0)), ball=lambda f: transform((1, f / 5, 2))),
        )

    frames, first, second = [0, 1, 2.5, 3, 7, 4], make(), make()
    expected = [first.pose(frame).data for frame in frames]
    plans = [second.plan(frame) for frame in frames]
    second.pose(30)
    assert np.array_equal([evaluate(plan).data for plan in plans[::-1]], expected[::-1])
    assert np.array_equal(evaluate_batch(plans).data, expected)


def aim_error(matrices, target):
    head, axis = matrices["d"][:3, 3], matrices["d"][:3, 1]
    return np.linalg.norm(head + axis * np.linalg.norm(target - head) - target)


BALL, OFFSET = composed((1, 2, 3), (0.4, 0, 1), (1, 2, 1)), (0.3, -0.2, 0.5)
LOOK = {"type": "look_at", "bone_to_modify": "d", "look_at_location": list(OFFSET)}


@pytest.mark.parametrize(
    ("target", "space"),
    [
        ({}, np.identity(4)),
        ({"look_at_space": "world"}, inv(WORLD)),
        ({"look_at_space": "bone", "look_at_bone": "c"}, TREE.before["c"]),
        ({"look_at_space": "object", "look_at_object": "ball"}, inv(WORLD) @ BALL),
        (
            {"look_at_space": "object", "look_at_object": "ball", "look_at_bone": "tip"},
            inv(WORLD) @ BALL @ BALL,
        ),
    ],
)
def test_a_target_is_an_offset_in_its_space(target, space):
    found = TREE.after(LOOK | target, scene=Stage(rig=WORLD, ball=BALL, ball_tip=BALL @ BALL))
    assert aim_error(found, point(space, OFFSET)) < 1e-9


def test_a_moving_object_is_joined_linearly_between_frames():
    node = LOOK | {"look_at_space": "object", "look_at_object": "ball"}
    played = TREE.play(node, scene=Stage(ball=lambda frame: transform((frame, 0, 0))))
    assert aim_error(TREE.at(played, 2.25), np.add((2.25, 0, 0), OFFSET)) < 1e-9


@pytest.mark.parametrize("mode", ["in_place", "root_bone", "object"])
def test_a_point_in_the_world_stays_put_under_root_motion(mode):
    body = Body([Bone("root"), Bone("d", "root", transform((0, 0, 1)))], {})
    channels = {("root", "location", 0): [0, 2], ("root", "location", 1): [0, 1]}
    played = body.play(
        modify("d", translation_mode="replace", translation_space="world", translation=list(OFFSET)),
        source=clip("walk", root_horizontal=True, root_source="root"),
        clips=[keyed_clip("walk", channels, [0, 10])],
        output={"root_motion": mode},
        scene=Stage(rig=WORLD),
    )
    for frame in (0, 4, 13.5):
        carried = transform(np.array((0.2, 0.1, 0)) * frame * (mode == "object"))
        assert point(WORLD @ carried @ body.at(played, frame)["d"]) == near(OFFSET)


def test_the_offset_acts_in_the_frame_of_the_copied_bone():
    body = Body([Bone("a"), Bone("b")], {"a": posed((1, 0, 0), (0, 0, pi / 2))})
    assert_close(point(body.after(copy("a", "b", offset_location=[0, 2, 0]))["b"]), (-1, 0, 0))


@pytest.mark.parametrize(("source", "bone"), ["db", "cb", "bb", "ab", "cd"])
@pytest.mark.parametrize("scale", [(1, 1, 1), (2, 0.5, 3), (1, -1, 1)])
def test_any_bone_is_copied_from_the_incoming_pose(source, bone, scale):
    offset = {"offset_location": [1, 2, 3], "offset_rotation": [0.3, -0.5, 1], "offset_scale": list(scale)}
    found, before = TREE.after(copy(source, bone, **offset)), TREE.before
    assert_close(found[bone], before[source] @ composed(*offset.values()))
    assert_close(inv(found["b"]) @ found["c"], inv(before["b"]) @ before["c"])
    assert_close(TREE.after(copy(source, bone))[bone], before[source])


VALUES = {"scale": (2, 0.5, 3), "rotation": (0.3, -0.5, 1), "translation": (1, 2, 3)}
SCALED = tree(
    {"a": posed((0.1, 0, 0), (0.2, 0.4, 0), (1.5,) * 3), "b": posed((0, 0.2, 0), (1, 0, 0.3), (0.5,) * 3)}
)


def modified(matrix, part, mode, space):
    frame = {"world": inv(WORLD), "component": np.identity(4), "parent_bone": SCALED.before["a"]}.get(
        space, matrix
    )
    local, value = inv(frame) @ matrix, np.array(VALUES[part])
    scale = np.linalg.norm(local[:3, :3], axis=0)
    if part == "scale":
        local[:3, :3] *= value if mode == "add" else value / scale
    elif part == "rotation":
        local[:3, :3] = euler(value) @ (local[:3, :3] if mode == "add" else np.diag(scale))
    else:
        local[:3, 3] = value + local[:3, 3] * (mode == "add")
    return frame @ local


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("mode", ["replace", "add"])
@pytest.mark.parametrize("part", VALUES)
def test_a_part_is_modified_in_its_space(part, mode, space):
    values = {key: list(value) for key, value in VALUES.items()}
    node = modify("b", **values, **{f"{part}_mode": mode, f"{part}_space": space})
    found = SCALED.after(node, scene=Stage(rig=WORLD))
    assert_close(found["b"], modified(SCALED.before["b"], part, mode, space))


@pytest.mark.parametrize(
    "spaces", [("component",) * 3, ("bone", "world", "bone"), ("world", "parent_bone", "bone")]
)
def test_scale_comes_before_rotation_and_that_before_translation(spaces):
    node, expected = modify("b"), SCALED.before["b"]
    for part, space in zip(VALUES, spaces, strict=True):
        node |= {part: list(VALUES[part]), f"{part}_mode": "add", f"{part}_space": space}
        expected = modified(expected, part, "add", space)
    assert_close(SCALED.after(node, scene=Stage(rig=WORLD))["b"], expected)


@pytest.mark.parametrize("scale", [(1, -1, 1), (-1, -1, 1), (2, 0.5, 1), (0, 0, 0)])
@pytest.mark.parametrize("space", SPACES)
def test_moving_a_bone_leaves_its_other_channels_however_it_is_scaled(scale, space):
    body = tree({"a": posed(scale=(1, 2, 0.5)), "b": posed(turn=(0.3, 0.5, 0.2), scale=scale)})
    node = modify("b", translation_mode="add", translation=[1, 2, 3], translation_space=space, alpha=0.5)
    pose = body.play(node, scene=Stage(rig=WORLD)).pose(0)
    assert_close(pose.scale, body.incoming.scale)
    assert_close(abs((pose.rotation * body.incoming.rotation).sum(axis=1)), 1)


@pytest.mark.parametrize("space", SPACES)
def test_turning_a_bone_in_any_space_keeps_its_uneven_scale(space):
    body = tree({"b": posed(turn=(0.3, 0.5, 0.2), scale=(2, 0.5, 1))})
    node = modify("b", rotation_mode="add", rotation=[0.3, -0.5, 1], rotation_space=space)
    assert_close(body.play(node, scene=Stage(rig=WORLD)).pose(0).scale, body.incoming.scale)


@pytest.mark.parametrize("scale", [[0, 0, 0], [1, 0, 1], [0, 0, 1]])
def test_a_bone_that_shrinks_to_nothing_does_not_turn(scale):
    pose = TREE.play(modify("b", scale_mode="replace", scale=scale, alpha=0.5)).pose(0)
    assert_close(pose.scale[1], np.add(scale, 1) / 2)
    assert_close(from_quaternion(pose.rotation[1]), from_quaternion(TREE.incoming.rotation[1]))


def test_a_bone_of_no_size_can_be_given_one():
    body = tree({"b": posed(turn=(0.3, 0.5, 0.2), scale=(0, 0, 0))})
    found = body.after(modify("b", scale_mode="replace"))
    assert_close(found["b"], tree({"b": posed(turn=(0.3, 0.5, 0.2))}).before["b"])
