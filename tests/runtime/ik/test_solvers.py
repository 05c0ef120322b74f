"""Two-Bone IK and FABRIK, judged by where the skeleton puts the bones."""

from dataclasses import replace
from math import cos, pi, sin, sqrt

import numpy as np
import pytest
from numpy.linalg import inv, norm

from animgraph.runtime import Bone, evaluate_batch
from support.controls import Body, across, angle, arc, euler, joints, limb, posed, spans, unit
from support.graphs import link
from support.matrices import assert_close, between, from_quaternion, rotation, transform

ARM, LEG = (0.5, 0.4), (0.4, 0.35, 0.25)
WAY, SIDE = unit((1, 2, -2)), np.array((0.3, -1, 0.4))
SCALES = [
    {},
    {"base": (8, 8, 8)},
    {"base": (0.01, 0.01, 0.01)},
    {"base": (-1, 1, 1)},
    {"base": (1, 1.6, 0.7)},
    {"base": (-1.5, 1, 0.8)},
    {"s0": (1.3, 1.3, 1.3)},
    {"s0": (-1, 1, 1)},
    {"s0": (1, -1, 1)},
    {"s0": (1, 1.5, 1)},
    {"s0": (0.7, 1.2, 1.5), "s1": (1.2, 0.8, -1)},
    {"base": (1, 1.4, 0.8), "s0": (1.3, 0.9, 1), "s1": (1, 1.2, 1)},
]
STRONG_SCALES = [{"s0": scale} for scale in ((1, 3, 1), (1, 0.5, 1), (3, 1, 0.3))]
#: Under these, a limb reaches further bent than straight.
CRUSHING_SCALES = [{"s0": (1, 0.2, 1)}, {"s0": (1, 1, 4)}]


def ik(**settings):
    return {"type": "two_bone_ik", "ik_bone": "end", **settings}


def fabrik(**settings):
    return {"type": "fabrik", "tip_bone": "end", "root_bone": "s0", **settings}


def reach(body, node, targets, poles=None):
    """The matrices for each target. Targets and poles are relative to the root of the limb."""
    root = joints(body.before)[0]
    keys, node = {"target": targets}, node | {"effector_location": link("target")}
    if node["type"] == "two_bone_ik":
        node["segments"] = len(spans(body.before))
    if poles is not None:
        keys["pole"] = poles
        node |= {"joint_target_space": "armature", "joint_target_location": link("pole")}
    keys = {name: {i: tuple((root + p).tolist()) for i, p in enumerate(each)} for name, each in keys.items()}
    played = body.play(node, keys=keys)
    poses = evaluate_batch([played.plan(frame) for frame in range(len(targets))])
    assert not played.problems
    return [dict(zip(body.names, matrices, strict=True)) for matrices in body.skeleton.matrices(poses)]


def limb_points(matrices):
    return joints(matrices) - joints(matrices)[0]


def formula(lengths, target, pole):
    (l1, l2), n = lengths, unit(target)
    d = min(max(norm(target), abs(l1 - l2)), l1 + l2)
    x = (l1**2 - l2**2 + d**2) / (2 * d)
    return np.array([(0, 0, 0), x * n + sqrt(max(0, l1**2 - x**2)) * across(pole, n), d * n])


def reachable(body, count, seed=1):
    """Where the end gets to when the limb is bent at its joints and turned at its root."""
    rng, bones = np.random.default_rng(seed), body.skeleton
    for _ in range(count):
        pose = type(body.incoming)(body.incoming.data.copy(), body.layout)
        pose.rotation[1] = unit(rng.normal(size=4))
        for bone in range(2, bones.index["end"]):
            half = rng.uniform(0.05, 1.3)
            pose.rotation[bone] = (cos(half), sin(half), 0, 0)
        yield limb_points(body.matrices(pose))[-1]


def largest_jump(frames):
    """Of any bone's position or axis, from one frame to the next."""
    return np.abs(np.diff([list(matrices.values()) for matrices in frames], axis=0)).max()


@pytest.mark.parametrize("lengths", [ARM, (0.3, 0.6), (0.5, 0.5)])
@pytest.mark.parametrize("bend", [0.6, -2, 0, pi])
def test_the_joint_is_where_the_law_of_cosines_and_the_pole_put_it(lengths, bend):
    rng, body = np.random.default_rng(0), limb(lengths, bend)
    targets = [unit(rng.normal(size=3)) * rng.uniform(0.31, 0.89) for _ in range(8)] + [WAY * 5]
    poles = rng.normal(size=(9, 3))
    for found, target, pole in zip(reach(body, ik(), targets, poles), targets, poles, strict=True):
        assert limb_points(found) == pytest.approx(formula(lengths, target, pole), abs=1e-6)
        assert_close(joints(found)[0], joints(body.before)[0])
        assert_close(found["base"], body.before["base"])


@pytest.mark.parametrize("scales", [*SCALES, *STRONG_SCALES], ids=str)
@pytest.mark.parametrize("lengths", [ARM, LEG])
@pytest.mark.parametrize("has_pole", [False, True])
def test_reachable_targets_are_reached_under_any_scale(lengths, scales, has_pole):
    body = limb(lengths, **scales)
    targets = list(reachable(body, 10, seed=5 if has_pole else 1))
    poles = np.random.default_rng(2).normal(size=(10, 3)) if has_pole else None
    for i, found in enumerate(reach(body, ik(), targets, poles)):
        points = limb_points(found)
        assert norm(points[-1] - targets[i]) < 1e-4 * spans(body.before).sum()
        if has_pole and lengths == ARM:
            way = unit(targets[i])
            assert angle(across(points[1], way), across(poles[i], way)) < 1e-3


@pytest.mark.parametrize(
    "flags", [{}, {"inherit_rotation": False}, {"inherit_scale": "NONE"}, {"local_location": False}], ids=str
)
def test_a_limb_reaches_however_its_bones_inherit_and_wherever_they_are_moved(flags):
    bones = [replace(bone, **flags) for bone in limb(connected=False).skeleton.bones]
    moved = {name: posed((0.05, 0.02, -0.04), (0.5, 0.1, 0), (1.1,) * 3) for name in ("s0", "s1", "end")}
    body = Body(bones, moved)
    for found, distance in zip(reach(body, ik(), [WAY * 0.5, WAY * 0.8]), (0.5, 0.8), strict=True):
        assert limb_points(found)[-1] == pytest.approx(WAY * distance, abs=1e-4)
        assert_close(joints(found)[0], joints(body.before)[0])


@pytest.mark.parametrize("lengths", [ARM, LEG])
@pytest.mark.parametrize("node", [ik(), fabrik()], ids=["ik", "fabrik"])
@pytest.mark.parametrize("scales", [{}, SCALES[-1]], ids=str)
def test_a_limb_that_is_at_its_target_stays_as_it_is(lengths, node, scales):
    body = limb(lengths, **scales)
    (found,) = reach(body, node, limb_points(body.before)[-1:])
    assert largest_jump([body.before, found]) < 1e-6


@pytest.mark.parametrize("lengths", [ARM, LEG])
@pytest.mark.parametrize("bend", [0.6, 0])
@pytest.mark.parametrize("distance", [0.6, 2])
@pytest.mark.parametrize("orbiting", ["pole", "target", "both"])
def test_no_bone_flips_as_target_and_pole_orbit(lengths, bend, distance, orbiting):
    """The target passes right behind the limb, where the shortest arc to it would flip."""
    body = limb(lengths, bend)
    start = unit(limb_points(body.before)[-1])
    side, turns = across(SIDE, start), np.linspace(0, 2 * pi, 21)
    axes = {"pole": (0 * side, start), "target": (side, side), "both": (side, side)}[orbiting]
    targets = [rotation(axes[0] * turn) @ start * distance for turn in turns]
    poles = [rotation(axes[1] * t) @ (np.cross(side, start) if orbiting == "both" else side) for t in turns]
    assert largest_jump(reach(body, ik(), targets, poles)) < 1.5 * turns[1]


@pytest.mark.parametrize("lengths", [ARM, LEG])
@pytest.mark.parametrize("bend", [0.6, 0])
def test_without_a_pole_no_bone_flips_as_the_target_circles(lengths, bend):
    body = limb(lengths, bend)
    start = unit(limb_points(body.before)[-1])
    first, turns = rotation(across(SIDE, start) * 1.4) @ start * 0.6, np.linspace(0, 2 * pi, 31)
    assert (
        largest_jump(reach(body, ik(), [rotation(start * turn) @ first for turn in turns])) < 2.5 * turns[1]
    )


@pytest.mark.parametrize("lengths", [ARM, LEG, (0.2, 0.6, 0.2), (0.6, 0.2, 0.2), (0.2, 0.2, 0.6)])
def test_a_limb_folds_smoothly_and_reaches_all_the_way_in(lengths):
    distances = np.linspace(0.8, 0.22, 59)
    frames = reach(limb(lengths), ik(), [WAY * d for d in distances], [SIDE] * 59)
    assert [norm(limb_points(found)[-1]) for found in frames] == pytest.approx(distances, abs=1e-4)
    assert largest_jump(frames) < 0.25


@pytest.mark.parametrize("lengths", [ARM, LEG])
def test_joints_keep_their_hinge_axes(lengths):
    for found in reach(limb(lengths), ik(), [WAY * 0.5, -WAY * 0.7], [SIDE, -SIDE]):
        hinges = [found[f"s{i}"][:3, 0] for i in range(len(lengths))]
        assert_close(hinges, [hinges[0]] * len(lengths))


@pytest.mark.parametrize(("turn", "side"), [((-pi / 2, 0, 0), -1), ((0, 0, pi / 2), 1)], ids=["leg", "arm"])
def test_a_straight_leg_bends_forwards_and_a_straight_arm_backwards(turn, side):
    rests = [transform((0, 0, 1), turn) @ transform((0, y, 0)) for y in (0, 0.5, 0.9)]
    bones = map(Bone, ("base", "s0", "s1", "end"), (None, "base", "s0", "s1"), (np.identity(4), *rests))
    body = Body(bones, {"base": posed()})
    (found,) = reach(body, ik(), [limb_points(body.before)[-1] * 0.7])
    assert_close(limb_points(found), formula(ARM, limb_points(body.before)[-1] * 0.7, np.array((0, side, 0))))


@pytest.mark.parametrize("along", [2, 0, -1])
def test_a_pole_in_line_with_the_target_leaves_the_present_bend(along):
    body = limb()
    _, joint, end = limb_points(body.before)
    (found,) = reach(body, ik(), [end * 0.7], [end * along])
    assert limb_points(found) == pytest.approx(formula(ARM, end * 0.7, joint), abs=1e-6)


@pytest.mark.parametrize("lengths", [ARM, LEG])
@pytest.mark.parametrize("node", [ik(), fabrik(precision=1e-5, max_iterations=200)], ids=["ik", "fabrik"])
@pytest.mark.parametrize("share", [0.7, -0.7])
def test_a_straight_limb_bends_for_a_target_on_its_own_line(lengths, node, share):
    body = limb(lengths, 0)
    target = limb_points(body.before)[-1] * share
    assert norm(limb_points(reach(body, node, [target])[0])[-1] - target) < 1e-4


@pytest.mark.parametrize("node", [ik(), fabrik()], ids=["ik", "fabrik"])
@pytest.mark.parametrize("lengths", [ARM, LEG, (0, 0.4), (0.5, 0), (0, 0), (0.4, 0, 0.3), (0, 0.3, 0.3)])
def test_a_limb_straightens_towards_a_target_out_of_reach(node, lengths):
    found, near, _ = reach(limb(lengths), node, [WAY * 3, WAY * 0.2, WAY * 0])
    assert limb_points(found) == pytest.approx(np.outer(np.cumsum((0, *lengths)), WAY), abs=1e-6)
    assert_close(spans(near), lengths)


@pytest.mark.parametrize(("lengths", "least"), [((0.6, 0.2), 0.4), ((0.2, 0.6), 0.4), ((0.7, 0.1, 0.2), 0.4)])
def test_a_limb_folds_up_towards_a_target_that_is_too_near(lengths, least):
    (found,) = reach(limb(lengths), ik(), [WAY * 0.1], [SIDE])
    assert limb_points(found)[-1] == pytest.approx(WAY * least, abs=1e-4)


@pytest.mark.parametrize("connected", [True, False])
@pytest.mark.parametrize("lengths", [ARM, LEG])
@pytest.mark.parametrize(("start", "most"), [(1, 1.2), (0.8, 1.5)])
def test_stretching_lengthens_each_segment_and_not_the_end(connected, lengths, start, most):
    body, ratios = limb(lengths, connected=connected), np.array([0.7, 0.9, 1.1, 1.4, 3])
    limits = {"start_stretch_ratio": start, "max_stretch_scale": most} if start != 1 else {}
    frames = reach(
        body, ik(allow_stretching=True, **limits), np.outer(ratios * sum(lengths), WAY), [SIDE] * 5
    )
    for found, ratio in zip(frames, ratios, strict=True):
        factor = 1 + (most - 1) * np.clip((ratio - start) / (most - start), 0, 1)
        assert spans(found) == pytest.approx(np.multiply(lengths, factor), abs=1e-6)
        assert limb_points(found)[-1] == pytest.approx(WAY * min(ratio, factor) * sum(lengths), abs=1e-6)
        assert found["end"][:3, :3].T @ found["end"][:3, :3] == pytest.approx(np.identity(3), abs=1e-6)


def test_stretch_limits_that_meet_leave_the_pose_sound():
    (found,) = reach(limb(), ik(allow_stretching=True, start_stretch_ratio=1.2), [WAY * 3])
    assert_close(spans(found), np.multiply(ARM, 1.2))


def test_softness_lets_the_end_fall_behind_smoothly_near_full_reach():
    distances = np.linspace(0.6, 1.5, 91)
    soft, hard = (reach(limb(), ik(softness=s), np.outer(distances, WAY), [SIDE] * 91) for s in (0.2, 0))
    reached = np.array([limb_points(found)[-1] @ WAY for found in soft])
    assert_close(reached[:13], distances[:13])
    assert (np.diff(reached) >= -1e-12).all()
    assert (np.diff(reached, 2) < 1e-9).all()
    assert reached[30] < 0.89 < reached[-1] <= 0.9 + 1e-9
    assert largest_jump(soft) < largest_jump(hard) / 3


@pytest.mark.parametrize("node", [ik(), fabrik()], ids=["ik", "fabrik"])
def test_the_end_turns_with_its_parent_or_not_at_all_or_as_the_effector(node):
    body, angles = limb(), [0.3, -0.5, 1]
    modes = [{}, {"end_rotation": "keep"}, {"end_rotation": "effector"}]
    local, keep, effector = (
        reach(body, node | m | {"effector_rotation": angles}, [WAY * 0.6])[0] for m in modes
    )
    assert_close(inv(local["s1"]) @ local["end"], inv(body.before["s1"]) @ body.before["end"])
    assert_close(keep["end"][:3, :3], body.before["end"][:3, :3])
    assert_close(effector["end"][:3, :3], euler(angles))
    on_bone = {"effector_space": "bone", "effector_bone": "base", "effector_rotation": angles}
    found = body.after(node | modes[2] | on_bone)
    assert_close(found["end"][:3, :3], body.before["base"][:3, :3] @ euler(angles))


def passes(points, target, count, precision):
    points, lengths = points.copy(), norm(np.diff(points, axis=0), axis=1)
    for _ in range(count):
        if norm(points[-1] - target) <= precision:
            break
        points[-1] = target
        for i in reversed(range(len(lengths))):
            points[i] = points[i + 1] + lengths[i] * unit(points[i] - points[i + 1])
        points[0] = 0
        for i, length in enumerate(lengths):
            points[i + 1] = points[i] + length * unit(points[i + 1] - points[i])
    return points


@pytest.mark.parametrize("settings", [{}, {"max_iterations": 1}, {"max_iterations": 5, "precision": 0}])
@pytest.mark.parametrize("chain", [{}, {"root_bone": "", "bone_count": 5}])
def test_fabrik_walks_the_chain_until_it_is_near_enough(settings, chain):
    body = limb((0.3, 0.2, 0.25, 0.2), 0.4)
    targets, old = [WAY * 0.9, WAY * 0.5, SIDE * 0.3], limb_points(body.before)
    limits = settings.get("max_iterations", 10), settings.get("precision", 0.01)
    for found, target in zip(reach(body, fabrik(**settings, **chain), targets), targets, strict=True):
        new = passes(old, target, *limits)
        assert_close(limb_points(found), new)
        assert_close(found["base"], body.before["base"])
        for i in range(4):
            turn = arc(old[i + 1] - old[i], new[i + 1] - new[i])
            assert_close(found[f"s{i}"][:3, :3], turn @ body.before[f"s{i}"][:3, :3])


def test_fabrik_caps_its_alpha_and_mixes_local_rotations():
    body = limb(LEG)
    whole, capped, half = (
        body.play(fabrik(effector_location=[0.3, 0.2, 1.2], alpha=alpha)).pose(0) for alpha in (1, 5, 0.5)
    )
    assert_close(capped.data, whole.data)
    for old, new, mixed in zip(body.incoming.rotation, whole.rotation, half.rotation, strict=True):
        assert_close(from_quaternion(mixed), between(from_quaternion(old), from_quaternion(new), 0.5))


def test_fabrik_takes_three_bones_by_default():
    body = limb(LEG)
    (found,) = reach(body, {"type": "fabrik", "tip_bone": "end"}, [WAY * 9])
    assert_close(found["s0"], body.before["s0"])
    assert angle(found["s1"][:3, 1], found["s2"][:3, 1]) < 1e-6


@pytest.mark.parametrize("scales", SCALES, ids=str)
def test_fabrik_comes_within_its_precision_under_scale(scales):
    body = limb(LEG, **scales)
    targets, precision = list(reachable(body, 6)), 1e-4 * spans(body.before).sum()
    frames = reach(body, fabrik(precision=precision, max_iterations=100), targets)
    assert norm([limb_points(found)[-1] for found in frames] - np.array(targets), axis=1).max() <= precision


@pytest.mark.parametrize(
    "scales",
    [*STRONG_SCALES, *CRUSHING_SCALES, {"s0": (1, 1.03, 1)}, {"s0": (1, 3, 1), "s1": (2, 0.4, 1)}],
    ids=str,
)
@pytest.mark.parametrize("node", [ik(), fabrik()], ids=["ik", "fabrik"])
@pytest.mark.parametrize("lengths", [ARM, LEG])
def test_targets_are_reached_when_lengths_change_as_bones_turn(node, lengths, scales):
    body = limb(lengths, **scales)
    targets = list(reachable(body, 20))
    ends = [limb_points(found)[-1] for found in reach(body, node, targets)]
    assert norm(ends - np.array(targets), axis=1).max() < 1e-4 * spans(body.before).sum()


@pytest.mark.slow
@pytest.mark.parametrize("scale", [(1, 1, 1), (1, 1.03, 1), (1, 3, 1)])
@pytest.mark.parametrize("share", [0.7, 2])
def test_fabrik_is_continuous_as_the_target_circles(scale, share):
    body = limb(LEG, s0=scale)
    end = limb_points(body.before)[-1]
    first = rotation(across(SIDE, unit(end))) @ end * share
    circle = [rotation(unit(end) * turn) @ first for turn in np.linspace(0, 2 * pi, 241)]
    frames = reach(body, fabrik(), circle)
    assert largest_jump(frames) < largest_jump(frames[::3]) / 2


@pytest.mark.parametrize("scales", STRONG_SCALES[:2], ids=str)
def test_a_soft_limb_does_not_snap_under_a_strong_scale(scales):
    body = limb(**scales)
    targets = np.outer(np.linspace(0.6, 2, 141), limb_points(body.before)[-1])
    assert largest_jump(reach(body, ik(softness=0.2), targets)) < 0.1


def test_three_segments_reach_though_they_are_at_their_shortest_when_nearly_straight():
    body = limb(LEG, 0.1, s0=(1.94, 0.96, 1.79), s1=(1.38, 0.72, 1.53))
    targets = list(reachable(body, 12))
    ends = [limb_points(found)[-1] for found in reach(body, ik(), targets)]
    assert norm(ends - np.array(targets), axis=1).max() < 1e-4
