"""A Look At turns smoothly wherever its target goes. The head is at the origin, and faces -Y."""

from itertools import pairwise

import numpy as np
import pytest

from animgraph.runtime import Bone, evaluate, evaluate_batch
from support.controls import Body, angle, point, posed
from support.graphs import link
from support.matrices import rotation_vector, transform

NAMES = "chest", "neck", "head"
BONES = [
    Bone(name, parent, transform((0, 0, z)))
    for name, parent, z in zip(NAMES, (None, *NAMES), (-0.4, -0.15, 0), strict=False)
]
BODY = Body(BONES, {"head": posed()})
KINDS = {
    "unlimited": {},
    "limited": {"look_at_clamp": 1.3, "look_at_axis": "negative_y"},
    "half": {"alpha": 0.5, "look_at_axis": "negative_y"},
    "chain": {"chain_length": 3, "look_at_axis": "negative_y"},
    "upright": {"use_look_up_axis": True},
    "lagging": {"look_at_clamp": 1.3, "chain_length": 3, "interpolation_time": 0.5},
}


def around(degrees, tilt=0.0, height=0.0, distance=2.0):
    """From the front to the left and on behind. A tilt of 90 leads overhead instead."""
    turn, tilt = np.radians((degrees, tilt))
    side = np.sin(turn) * distance
    return float(side * np.cos(tilt)), float(-np.cos(turn) * distance), float(side * np.sin(tilt) + height)


def watching(spots, **settings):
    look = {"type": "look_at", "bone_to_modify": "head", "look_at_axis": "forward", **settings}
    look["look_at_location"] = link("spot")
    return BODY.play(look, keys={"spot": dict(enumerate(spots))}, rate=24, up_axis="Z")


def turns(played, count):
    """The most degrees that each bone turns in a frame, and the head's last matrix."""
    frames = [BODY.at(played, frame) for frame in range(count)]
    steps = [
        np.linalg.norm(rotation_vector(after[name][:3, :3] @ before[name][:3, :3].T))
        for before, after in pairwise(frames)
        for name in NAMES
    ]
    return np.degrees(max(steps)), frames[-1]["head"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "way",
    [
        {"height": 0.1},
        {"tilt": 90},
        *(pytest.param({"tilt": t}, marks=pytest.mark.slow) for t in (0, 45, 80)),
    ],
    ids=str,
)
def test_no_bone_turns_five_times_as_fast_as_a_target_that_goes_round_the_back(kind, way):
    spots = [around(degrees, **way) for degrees in range(60, 301, 5)]
    most, head = turns(watching(spots, **KINDS[kind]), len(spots))
    assert most < 25 and angle(-head[:3, 1], (0, -1, 0)) > 0.4


@pytest.mark.parametrize("settings", [{}, {"chain_length": 3}, {"look_at_clamp": 3}], ids=str)
def test_it_aims_true_well_past_the_side_and_faces_ahead_with_the_target_straight_behind(settings):
    played = watching(spots := [around(119), around(180)], **settings)
    head = BODY.at(played, 0)["head"]
    assert angle(-head[:3, 1], spots[0] - point(head)) < 1e-7
    assert BODY.at(played, 1)["head"] == pytest.approx(BODY.before["head"], abs=1e-7)


@pytest.mark.parametrize(
    ("settings", "miss"),
    [
        ({"look_at_axis": "negative_y"}, 0),
        ({"target_behind": "track"}, 0),
        ({"look_at_axis": "negative_y", "target_behind": "release"}, np.pi),
    ],
)
def test_a_turret_goes_on_aiming_behind(settings, miss):
    head = BODY.at(watching([around(180)], **settings))["head"]
    assert angle(-head[:3, 1], around(180)) == pytest.approx(miss, abs=1e-7)


def test_a_chain_does_not_snap_as_a_near_target_crosses_its_limit():
    spots = [around(degrees, tilt=90, distance=0.5) for degrees in range(30, 60)]
    assert turns(watching(spots, chain_length=3, look_at_clamp=0.6), len(spots))[0] < 2


@pytest.mark.parametrize("side", [45, 90, 120, 150, 165])
@pytest.mark.parametrize("times", [1, 3])
def test_with_a_lag_it_turns_through_the_front_when_its_target_jumps_across(side, times):
    spots = [around(side * (-1) ** min((frame + 4) // 5, times)) for frame in range(30)]
    most, head = turns(watching(spots, **KINDS["lagging"]), len(spots))
    settled = BODY.at(watching(spots[-1:], **KINDS["lagging"]))["head"]
    assert most < 15 and head == pytest.approx(settled, abs=0.01)


def test_frames_in_and_out_of_jumps_are_the_same_in_a_batch_and_in_any_order():
    spots = [around(100 * (-1) ** (frame > 9) * (-1) ** (frame > 19) + frame) for frame in range(40)]
    first, second = (watching(spots, **KINDS["lagging"]) for _ in range(2))
    expected = [evaluate(first.plan(frame)).data for frame in range(40)]
    assert np.array_equal(evaluate_batch([second.plan(f) for f in range(39, -1, -1)]).data[::-1], expected)
