"""Limbs of three and more segments, against the lengths and the angles of their joints."""

import numpy as np
import pytest

from animgraph.runtime import Vec
from animgraph.runtime.ik.folding import folded

HINGE, USUAL = Vec(1.0, 0.0, 0.0), {3: (1.0, -1.0, 0.6), 4: (0.8, -1.0, 0.7, -0.3)}


def limb(leans, lengths=(0.3, 0.35, 0.25, 0.1)):
    """It hangs down, and each segment is turned about X by its lean."""
    segments = [
        (0, size * np.sin(lean), -size * np.cos(lean)) for lean, size in zip(leans, lengths, strict=False)
    ]
    return [Vec(*point) for point in np.cumsum([(0.0, 0.0, 0.0), *segments], axis=0).tolist()]


def bends(joints):
    a, b = np.diff(joints, axis=0)[:-1], np.diff(joints, axis=0)[1:]
    return np.arctan2(np.cross(a, b)[:, 0], (a * b).sum(axis=1))


def lengths(joints):
    return np.linalg.norm(np.diff(joints, axis=0), axis=1)


@pytest.mark.parametrize("count", [3, 4])
def test_all_joints_share_a_change_of_length_and_keep_their_sides(count):
    draws = np.random.default_rng(count)
    for _ in range(10):
        joints = limb(np.multiply(USUAL[count], draws.uniform(0.1, 0.8, count)))
        way, sides, angles = Vec(0.0, draws.uniform(-0.5, 0.5), -1.0).unit(), np.sign(bends(joints)), []
        for part in np.linspace(0.995, 0.45, 20):
            goal = way * float(part * lengths(joints).sum())
            found = folded(joints, goal, HINGE, USUAL[count])
            assert found[-1] == pytest.approx(goal, abs=1e-4)
            assert lengths(found) == pytest.approx(lengths(joints))
            angles.append(bends(found) * sides)
        assert np.min(angles) > 0 and np.diff(angles, axis=0).min() > 0


def test_a_limb_that_is_at_its_goal_stays_as_it_is():
    joints = limb((0.5, -0.4, -0.6))
    assert np.array(folded(joints, joints[-1], HINGE, USUAL[3])) == pytest.approx(np.array(joints), abs=1e-9)


def test_a_limb_that_passes_through_straight_does_not_flip_when_it_is_shortened():
    limbs = (limb(np.multiply(USUAL[3], amount)) for amount in np.linspace(-0.1, 0.1, 11))
    angles = np.array([bends(folded(each, Vec(0.0, 0.0, -0.8), HINGE, USUAL[3])) for each in limbs])
    assert np.ptp(angles, axis=0).max() < 0.01 and (angles * (-1, 1) > 0.5).all()


def test_a_goal_that_is_too_far_or_too_near_leaves_the_limb_straight_or_folded():
    joints = limb((0.5, -0.4, 0.3))
    assert folded(joints, Vec(0.0, 0.0, -2.0), HINGE, USUAL[3])[-1] == pytest.approx((0, 0, -0.9))
    angles = bends(folded(joints, Vec(0.0, 0.0, -0.01), HINGE, USUAL[3])) * (-1, 1)
    assert (angles > 2).all() and (angles < 3).all()
