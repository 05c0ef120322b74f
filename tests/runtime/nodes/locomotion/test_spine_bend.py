"""Spine Bend, by how far the joints are from the path."""

import numpy as np
import pytest

from support.controls import composed
from support.warping import ANIMAL, LOOSE_ANIMAL, RATE, bend, circling, facing, follow, joints, level, walker

BEND, MIDDLE = {"type": "spine_bend"}, ("tail3", "hips", "neck", "head")


def keyed(rig, *nodes, body=ANIMAL):
    return walker(*nodes, body=body, rig=rig, root_motion="in_place")


@pytest.mark.parametrize(("body", "ahead"), [(ANIMAL, 0), (ANIMAL, 0.6), (LOOSE_ANIMAL, 0)])
def test_an_animal_that_is_keyed_round_a_circle_lies_on_it(body, ahead):
    rig = circling(2.5, 2, ahead)
    at, stiff = (joints(keyed(rig, *nodes, body=body), [54]) for nodes in ([BEND], []))
    assert [abs(level(at[name][0])) for name in MIDDLE] == pytest.approx([2.5] * 4, abs=0.03)
    assert [abs(level(at[name][0])) for name in ("foot.L", "hand.L")] == pytest.approx([2.4] * 2, abs=0.02)
    assert abs(level(stiff["head"][0])) > 2.75
    assert all(at[name][0, 2] == pytest.approx(stiff[name][0, 2], abs=1e-3) for name in ("foot.L", "hand.R"))


@pytest.mark.slow
def test_on_a_curve_the_head_leads_into_the_bend_and_the_tail_follows():
    curve = bend(2.5)
    dense = np.concatenate((np.linspace(2j, curve[1], 300), curve))
    at = joints(walker(follow(), BEND, body=ANIMAL, curve=curve), range(0, 170, 2))
    assert max(np.abs(level(at[name])[:, None] - dense).min(axis=1).max() for name in MIDDLE) < 0.12
    assert facing(at, "upper_arm")[28] > 3 and abs(at["tail3"][28, 0]) < 0.1


def test_it_bends_no_further_than_its_limit_and_its_parts_can_be_left_straight():
    at = joints(keyed(circling(0.8, 2), BEND | {"max_bend": 0.5, "tail": 0, "neck": 0}), [48])
    tail, neck = (level(at[a] - at[b])[0] for a, b in (("tail2", "tail3"), ("head", "neck")))
    assert np.angle(neck / tail) == pytest.approx(0.5, abs=0.01)


def test_an_animal_that_halts_in_a_bend_keeps_its_shape():
    played = keyed(lambda frame: circling(2.5, 2)(min(frame, 24)), BEND)
    assert played.pose(48).data == pytest.approx(played.pose(24).data)


def test_turning_on_the_spot_and_going_straight_bend_nothing():
    for rig in (
        lambda frame: composed(angles=(0, 0, frame / 20)),
        lambda frame: composed((0, -frame / RATE, 0)),
    ):
        assert keyed(rig, BEND).pose(12).data.tobytes() == keyed(rig).pose(12).data.tobytes()


def test_a_rig_with_nothing_to_bend_is_told():
    assert "neither four legs nor a tail" in walker(BEND).problems[0].message
