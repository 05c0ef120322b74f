"""Look At: the axis that is aimed, the roll, the limit, a chain, and trailing behind."""

import numpy as np
import pytest

from animgraph.runtime import Bone
from support.controls import Body, Stage, across, angle, arc, point, posed, tree, unit
from support.flow import messages, on
from support.graphs import link
from support.matrices import assert_close, rotation_vector, transform

TREE, TARGET = tree(), np.array((2.0, -1, 3))
AXES = dict(
    zip(("x", "y", "z", "negative_x", "negative_y", "negative_z"), [*np.eye(3), *-np.eye(3)], strict=True)
)
#: A chain would release the targets that are behind it.
TRACK = {"target_behind": "track"}


def look(bone="c", target=TARGET, **settings):
    return {"type": "look_at", "bone_to_modify": bone, "look_at_location": list(target), **settings}


def miss(matrix, target=TARGET, axis="y"):
    return angle(matrix[:3, :3] @ AXES[axis], target - point(matrix))


@pytest.mark.parametrize("axis", [None, *AXES])
def test_an_axis_is_aimed_by_the_shortest_arc(axis):
    old, new = TREE.before["c"], TREE.after(look(**{"look_at_axis": axis} if axis else {}))["c"]
    assert_close(new[:3, :3], arc(old[:3, :3] @ AXES[axis or "y"], TARGET - point(old)) @ old[:3, :3])
    assert_close(point(new), point(old))


def test_forward_is_the_side_that_faces_as_the_character_does_at_rest():
    rest = TREE.skeleton.rest[2, :3, :3]
    new = TREE.after(look(look_at_axis="forward"), up_axis="Z")["c"]
    assert angle(new[:3, :3] @ rest.T @ (0, -1, 0), TARGET - point(new)) < 1e-9


@pytest.mark.parametrize("bone", "ac")
@pytest.mark.parametrize("scale", [(-1, 1, 1), (1, -1, 1), (1, 2, 0.5), (0.01,) * 3])
@pytest.mark.parametrize("settings", [{}, {"use_look_up_axis": True}, {"chain_length": 3, **TRACK}], ids=str)
def test_it_aims_true_under_any_scale_and_leaves_the_scale(bone, scale, settings):
    body = tree({bone: posed(turn=(0.2, 0.3, 0.1), scale=scale)})
    played = body.play(look(look_at_axis="x", **settings))
    assert miss(body.at(played)["c"], axis="x") < 1e-7
    assert_close(played.pose(0).scale, body.incoming.scale)


@pytest.mark.parametrize("settings", [{}, {"use_look_up_axis": True}, {"chain_length": 2, **TRACK}], ids=str)
def test_targets_behind_overhead_and_on_the_head_are_no_trouble(settings):
    old = TREE.before["c"]
    for target in (point(old, (0, -2, 0)), point(old) + np.array((0, 0, 2))):
        assert miss(TREE.after(look(target=target, **settings))["c"], target) < 1e-6
    assert_close(TREE.after(look(target=point(old), **settings))["c"], old)


@pytest.mark.parametrize("limit", [0.2, 3])
@pytest.mark.parametrize("count", [1, 3])
def test_the_clamp_limits_the_whole_turn(limit, count):
    old, new = TREE.before["c"], TREE.after(look(look_at_clamp=limit, chain_length=count))["c"]
    if limit == 3:
        assert miss(new) < 1e-7
    else:
        assert angle(old[:3, 1], new[:3, 1]) == pytest.approx(limit, abs=1e-7)
        assert miss(new) < miss(old)
    if count == 1:
        share = min(1, limit / miss(old))
        assert_close(new[:3, :3], arc(old[:3, 1], TARGET - point(old), share) @ old[:3, :3])


@pytest.mark.parametrize(("axis", "up_axis"), [("y", "z"), ("negative_z", "y"), ("x", "negative_y")])
@pytest.mark.parametrize("up", [None, [1, 2, 0]])
def test_the_up_axis_fixes_the_roll(axis, up_axis, up):
    settings = {"look_at_axis": axis, "look_up_axis": up_axis} | ({"up_direction": up} if up else {})
    new = TREE.after(look(use_look_up_axis=True, **settings))["c"]
    assert miss(new, axis=axis) < 1e-9
    assert_close(new[:3, :3] @ AXES[up_axis], across(np.array(up or (0, 0, 1)), unit(TARGET - point(new))))


def test_an_up_axis_along_the_aim_is_pointed_out():
    assert "axis" in messages(TREE.play(look(use_look_up_axis=True, look_up_axis="negative_y"))).lower()


def test_a_chain_shares_the_turn_evenly():
    target = TARGET * 1e7
    old, new = TREE.before, TREE.after(look(target=target, chain_length=3, **TRACK))
    whole = rotation_vector(arc(old["c"][:3, 1], target))
    for share, bone in enumerate("abc", 1):
        turn = rotation_vector(new[bone][:3, :3] @ old[bone][:3, :3].T)
        assert turn == pytest.approx(whole * share / 3, abs=1e-6)
    assert_close(TREE.after(look(chain_length=2))["a"], old["a"])


EYE = Body([Bone("eye")], {"eye": posed()})


def trailing(rate=10, space="armature", size=0.25, **keys):
    """How far the gaze has come by a frame, from 0 to 1, after the target has jumped on frame 1."""
    spots = {0: (0.0, 1.0, 0.0), 1: (size, 1.0, 0.0)}
    node = look("eye", look_at_space=space, interpolation_time=0.5, look_at_object="ball")
    node["look_at_location"] = [0, 0, 0] if space == "object" else link("spot")
    scene = Stage(ball=lambda frame: transform(spots[min(frame, 1)]))
    declared = dict.fromkeys(keys, "trigger")
    played = EYE.play(node, keys={"spot": spots, **keys}, declared=declared, rate=rate, scene=scene)
    return lambda frame: np.divide(*EYE.at(played, frame)["eye"][:2, 1]) / size


@pytest.mark.parametrize("space", ["armature", "world", "object"])
@pytest.mark.parametrize("size", [0.25, 1.0])
def test_it_trails_behind_a_target_that_jumps_alike_at_any_frame_rate(space, size):
    slow, fast = trailing(10, space, size), trailing(60, space, size)
    shares = [round(slow(frame), 14) for frame in range(6)]
    assert shares[0] == 0 < shares[1] < 0.7
    assert (np.diff(shares) > 0).all()
    assert 0.94 < shares[5] <= 1
    assert_close([fast(frame * 6) for frame in (5, 2, 0, 1)], [shares[frame] for frame in (5, 2, 0, 1)])


@pytest.mark.parametrize("frame", [1, 2])
@pytest.mark.parametrize("size", [0.25, 1.0])
def test_it_does_not_trail_behind_a_teleport(frame, size):
    assert_close(trailing(size=size, teleport=on(frame))(frame), 1)
