import numpy as np
import pytest

from animgraph.runtime.maths import rotations
from support.graphs import axis_rotation

MODES = ("QUATERNION", "AXIS_ANGLE", *rotations.EULER_ORDERS)


def random_rotations(count):
    q = np.random.default_rng(1).normal(size=(count, 4))
    return q / np.linalg.norm(q, axis=-1, keepdims=True)


def test_a_product_applies_its_right_side_first():
    both = rotations.multiply(axis_rotation(2, 90), axis_rotation(0, 90))
    assert rotations.to_matrix(both) @ [0, 1, 0] == pytest.approx([0, 0, 1])


@pytest.mark.parametrize("order", rotations.EULER_ORDERS)
def test_an_euler_order_names_the_first_rotation_first(order):
    degrees, expected = [20.0, -50.0, 110.0], rotations.IDENTITY
    for axis in ("XYZ".index(letter) for letter in order):
        expected = rotations.multiply(axis_rotation(axis, degrees[axis]), expected)
    assert rotations.from_channels(np.radians(degrees), order) == pytest.approx(expected)


@pytest.mark.parametrize("mode", MODES)
def test_channels_reproduce_the_rotation(mode):
    q = random_rotations(500)
    back = rotations.from_channels(rotations.to_channels(q, mode), mode)
    assert rotations.angle_between(q, back).max() < 1e-12


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("axis", range(3))
def test_two_whole_turns_have_no_flip_even_through_gimbal_lock(mode, axis):
    lean = axis_rotation((axis + 1) % 3, 25)
    q = np.array([[rotations.multiply(axis_rotation(axis, degrees), lean)] for degrees in range(0, 721, 10)])
    signs = np.random.default_rng(2).choice([-1, 1], (len(q), 1, 1))
    channels = rotations.to_continuous_channels(q * signs, mode)
    halfway = rotations.from_channels((channels[1:] + channels[:-1]) / 2, mode)
    assert rotations.angle_between(rotations.from_channels(channels, mode), q).max() < 1e-6
    assert np.degrees(rotations.angle_between(halfway, q[:-1])).max() < 6.1


def test_an_unturned_bone_takes_the_axis_that_it_is_about_to_turn_round():
    channels = rotations.to_continuous_channels(
        np.array([[axis_rotation(0, 0)], [axis_rotation(0, 10)]]), "AXIS_ANGLE"
    )
    assert channels[:, 0] == pytest.approx(np.array([[0, 1, 0, 0], [np.radians(10), 1, 0, 0]]))


@pytest.mark.parametrize("mode", ["QUATERNION", "AXIS_ANGLE"])
def test_channels_of_zero_length_are_no_rotation(mode):
    assert rotations.from_channels(
        np.array([0.0 if mode == "QUATERNION" else 1.0, 0, 0, 0]), mode
    ).tolist() == [1, 0, 0, 0]


def test_slerp_extrapolates_along_the_short_arc():
    assert rotations.slerp(axis_rotation(0, 10), -axis_rotation(0, 30), np.array([2.0])) == pytest.approx(
        axis_rotation(0, 50)
    )
