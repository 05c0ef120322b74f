"""How the graph blends the travel of its clips."""

from math import pi

import numpy as np
import pytest

from support.graphs import blend, clip, link
from support.matrices import assert_close
from support.travel import (
    ALL,
    CUTS,
    GAITS,
    HERO,
    IDLE,
    NODES,
    SWERVE,
    WALK,
    looped,
    matrix_of,
    path,
    travelled,
)


def over(base, top, **settings):
    return {"type": "over", "base": link(base), "over": link(top), **settings}


def mask(source, weights, **settings):
    return {"type": "mask", "pose": link(source), "mask": weights, **settings}


def layers(**layer):
    return {"type": "layers", "base": link("walk"), "inputs": [{"pose": link("strafe"), **layer}]}


PLANE = [
    {"pose": link(name), "x": x, "y": y} for name, x, y in (("idle", 0, 0), ("walk", 1, 0), ("strafe", 0, 1))
]


@pytest.mark.parametrize(
    ("nodes", "strafing", "walking"),
    [
        ({"mix": blend(0.25, {"walk": 0, "strafe": 1}, phase_sync="unsynced")}, 0.25, 0.75),
        ({"mix": blend(0.5, {"walk": 0, "strafe": 1})}, 0.5 * 2 / 3, 0.5 * 4 / 3),
        ({"mix": blend(1.5, {"idle": 0, "walk": 1}, clamp=False)}, 0, 1.5),
        (
            {"mix": {"type": "blend_2d", "x": 0.25, "y": 0.25, "inputs": PLANE, "phase_sync": "unsynced"}},
            0.2,
            0.2,
        ),
        ({"mix": over("walk", "strafe")}, 1, 0),
        ({"mix": over("walk", "strafe", weight=0.25)}, 0.25, 0.75),
        ({"mix": over("walk", "strafe", weight=1.5)}, 1.5, -0.5),
        ({"mix": over("walk", "wave")}, 0, 1),
        ({"plain": clip("wave"), "mix": over("walk", "plain")}, 0, 1),
        ({"plain": clip("idle"), "mix": over("walk", "plain", weight=0.25)}, 0, 0.75),
        ({"mix": over("wave", "walk", weight=0.5)}, 0, 0.5),
        ({"mix": mask("walk", {"root": 0.5})}, 0, 0.5),
        ({"mix": mask("walk", {"root": 1}, invert=True)}, 0, 0),
        ({"top": mask("strafe", {"spine": 1}), "mix": over("walk", "top")}, 0, 1),
        ({"top": mask("strafe", {"root": 0.5}), "mix": over("walk", "top", weight=0.5)}, 0.25, 0.75),
        (
            {"top": blend(0.5, {"wave": 0, "strafe": 1}, phase_sync="unsynced"), "mix": over("walk", "top")},
            0.5,
            0.5,
        ),
        ({"top": over("wave", "strafe", weight=0.5), "mix": over("walk", "top")}, 0.5, 0.5),
        ({"mix": {"type": "add", "base": link("walk"), "additive": link("strafe")}}, 0, 1),
        ({"mix": {"type": "subtract", "a": link("walk"), "b": link("strafe")}}, 0, 1),
        ({"mix": layers(weight=0.25)}, 0.25, 0.75),
        ({"mix": layers(mask={"spine": 1})}, 0, 1),
        ({"mix": layers(mask={"root": 0.75}, invert=True)}, 0.25, 0.75),
        ({"mix": layers(blend_mode="add")}, 0, 1),
        ({"mix": {"type": "speed", "pose": link("walk"), "speed": -2}}, 0, -2),
        (
            {"once": {"type": "cached_pose", "pose": link("walk")}, "mix": over("once", "once", weight=0.3)},
            0,
            1,
        ),
    ],
)
def test_travel_is_blended_as_the_root_bone_is(nodes, strafing, walking):
    played = HERO.play(NODES | nodes, GAITS)
    for frame in (1, 12.5, 23):
        assert_close(played.plan(frame).root_delta, np.array([3 * strafing, -walking, 0, 0]) * frame / 10)


@pytest.mark.parametrize(("bone", "y"), [("hips", 0), ("spine", -1)])
def test_a_mask_judges_travel_that_is_taken_from_the_hips_by_the_hips(bone, y):
    clips = [
        HERO.action(name, lambda t, v=v: matrix_of(y=v * t), bones=("hips",))
        for name, v in (("walk", -1), ("idle", 0))
    ]
    played = HERO.play(NODES | {"top": mask("idle", {bone: 1}), "mix": over("walk", "top")}, clips)
    assert_close(played.plan(10).root_delta, [0, y, 0, 0])


def test_an_input_that_joins_a_blend_in_step_does_not_leap():
    nodes = NODES | {"mix": blend(link("go"), {"idle": 0, "walk": 1})}
    played = HERO.play(nodes, GAITS, {"go": "number"}, lambda frame: (float(frame > 7),))
    assert_close([played.plan(frame).root_delta.y for frame in (7, 8, 9)], [0, -0.1, -0.2])


def test_a_swap_of_sets_does_not_leap():
    sets = {"Walk": {"move": "walk"}, "Strafe": {"move": "strafe"}}
    played = HERO.play(
        {"move": clip("", slot="move", **ALL)}, GAITS, None, lambda f: (2 * (f > 17),), sets=sets
    )
    assert_close(played.plan(20).root_delta, [0.9, -1.7, 0, 0])


def select(**settings):
    inputs = [{"pose": link("walk")}, {"pose": link("strafe")}]
    return {"type": "select", "selection": link("which"), "inputs": inputs, **settings}


def test_a_fade_shifts_travel_with_the_weights_of_the_pose():
    nodes = NODES | {"mix": select(default_transition_duration=0.4)}
    played = HERO.play(nodes, GAITS, {"which": "integer"}, lambda frame: (int(frame > 5),))
    steps = np.diff([played.plan(frame).root_delta for frame in range(4, 11)], axis=0)
    fractions = np.array([0, 0.25, 0.5, 0.75, 1, 1])
    assert_close(steps[:, :2], np.stack((0.3 * fractions, -0.1 * (1 - fractions)), axis=1))


@pytest.mark.parametrize("kind", ["cross_fade", "inertial_blend", "dead_blend"])
def test_a_transition_between_equal_gaits_keeps_the_pace(kind):
    nodes = {"walk": NODES["walk"], "strafe": NODES["walk"]}
    nodes["mix"] = select(default_transition_duration=0.4, default_transition_type=kind)
    played = HERO.play(nodes, GAITS, {"which": "integer"}, lambda frame: (int(frame in (5, 6) or frame > 8),))
    assert_close([played.plan(frame).root_delta.y for frame in range(20)], -np.arange(20) / 10)


@pytest.mark.parametrize("rate", [2, 24, 30, 60])
def test_travel_is_the_same_at_any_frame_rate(rate):
    played = HERO.play({"go": clip("go", **ALL)}, [SWERVE], rate=rate)
    assert_close(travelled(played, 3.5 * rate), looped(path, 3.5))


TURN = HERO.action("turn", lambda t: matrix_of(y=-t, yaw=t / 0.7 * pi / 2), 7)


@pytest.mark.parametrize("rate", [3, 10, 24, 29.97, 60])
@pytest.mark.parametrize("mode", ["loop", "once_and_hold", "once_and_reset"])
def test_four_turns_through_a_one_shot_face_forward_again(rate, mode):
    shot = {"type": "one_shot", "base": link("idle"), "one_shot": link("turn"), "trigger": link("go"), **CUTS}
    nodes, gap = NODES | {"turn": clip("turn", play_mode=mode, **ALL), "shot": shot}, round(2 * rate)
    played = HERO.play(nodes, [IDLE, TURN], {"go": "trigger"}, lambda frame: (frame % gap == 1,), rate=rate)
    assert_close(played.plan(4 * gap).root_delta, [0, 0, 0, 2 * pi])


@pytest.mark.parametrize("rate", [2, 10, 24, 60])
def test_a_sequence_travels_the_whole_of_each_clip_in_order(rate):
    inputs = [{"pose": link("turn")}, {"pose": link("walk")}]
    order = {"type": "sequence", "inputs": inputs, "default_transition_duration": 0}
    played = HERO.play(NODES | {"turn": clip("turn", **ALL), "order": order}, [WALK, TURN], rate=rate)
    turn, walk = matrix_of(y=-0.7, yaw=pi / 2), matrix_of(y=-1)
    assert_close(travelled(played, 3 * rate), turn @ walk @ turn @ matrix_of(y=-0.6))
