import itertools

import numpy as np
import pytest

from animgraph.runtime import Layout, Pose
from animgraph.runtime.animation.blending import blend, extrapolate, resolve
from animgraph.runtime.maths import rotations
from support.graphs import axis_rotation

LAYOUT = Layout(("bone",), curves=("smile", "switch"), discrete=frozenset({"switch"}))


def pose(x=0.0, degrees=0.0, bone_weight=1.0, curves=(0, 0), axis=0, sign=1, layout=LAYOUT):
    made = Pose(layout.empty.data.copy(), layout)
    made.location[0, 0], made.rotation[0], made.bone_weights[:] = (
        x,
        sign * axis_rotation(axis, degrees),
        bone_weight,
    )
    made.curves[:], made.curve_weights[:] = curves, bone_weight
    return made


def test_a_blend_is_the_weighted_mean():
    mixed = blend(np.array([0.25, 0.75]), pose(0, 0), pose(4, 90))
    expected = 0.25 * axis_rotation(0, 0) + 0.75 * axis_rotation(0, 90)
    assert mixed.location[0] == pytest.approx([3, 0, 0])
    assert mixed.rotation[0] == pytest.approx(expected / np.linalg.norm(expected))


def test_negating_a_quaternion_changes_nothing():
    mixed = blend(np.array([0.5, 0.5]), pose(degrees=10), pose(degrees=50, sign=-1))
    assert mixed.rotation[0] == pytest.approx(axis_rotation(0, 30))


def test_the_order_of_three_inputs_does_not_matter():
    inputs = [(0.5, pose(1, 170)), (0.3, pose(2, -120, sign=-1)), (0.2, pose(3, 20, axis=1))]
    expected = 0.5 * axis_rotation(0, 170) - 0.3 * axis_rotation(0, -120) + 0.2 * axis_rotation(1, 20)
    for order in itertools.permutations(inputs):
        weights, poses = zip(*order, strict=True)
        mixed = blend(np.array(weights), *poses)
        assert rotations.angle_between(mixed.rotation[0], expected / np.linalg.norm(expected)) < 1e-12


def test_a_bone_that_one_input_lacks_keeps_its_value_and_loses_weight():
    mixed = blend(np.array([0.25, 0.75]), pose(4, 80), LAYOUT.empty)
    assert (mixed.location[0, 0], mixed.bone_weights[0]) == pytest.approx((4, 0.25))
    assert resolve(mixed).location[0, 0] == pytest.approx(1)
    assert resolve(mixed).rotation[0] == pytest.approx(axis_rotation(0, 20))


def test_empty_poses_blend_to_the_empty_pose():
    assert (blend(np.array([0.5, 0.5]), LAYOUT.empty, LAYOUT.empty).data == LAYOUT.empty.data).all()


def test_what_is_not_covered_resolves_to_the_unkeyed_pose():
    layout = Layout(("bone",), unkeyed=((8, 0, 0, 1, 0, 0, 0, 1, 1, 1),))
    assert resolve(pose(4, bone_weight=0.25, curves=(), layout=layout)).location[0, 0] == pytest.approx(7)


@pytest.mark.parametrize(("weight", "switch"), [(0.4, 1), (0.5, 1), (0.6, 3)])
def test_integers_switch_where_numbers_blend(weight, switch):
    mixed = blend(np.array([1 - weight, weight]), pose(curves=(0, 1)), pose(curves=(1, 3)))
    assert mixed.curves == pytest.approx([weight, switch])


@pytest.mark.parametrize(("bone_weight", "expected"), [(0, [8, 5]), (0.25, [7, 5]), (0.75, [5, 2])])
def test_a_curve_gives_way_to_the_rigs_own_value(bone_weight, expected):
    assert pose(bone_weight=bone_weight, curves=(4, 2)).curves_over(np.array([8.0, 5.0])) == pytest.approx(
        expected
    )


def test_extrapolation_carries_on_turning_at_the_same_rate():
    beyond = extrapolate(np.array([-1.0, 2.0]), pose(1, 10), pose(2, 60))
    assert beyond.location[0, 0] == pytest.approx(3)
    assert beyond.rotation[0] == pytest.approx(axis_rotation(0, 110))
