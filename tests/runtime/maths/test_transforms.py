"""The plain-number transforms that controls work with, against numpy."""

import numpy as np
import pytest

from animgraph.runtime import Quat, Transform, Vec
from support.controls import angle, arc, composed, euler, point, unit
from support.matrices import assert_close, between, from_quaternion, quaternion, rotation

ROTATION_VECTORS = [
    (0, 0, 0),
    (0.3, -1.1, 0.5),
    (np.pi, 0, 0),
    (0, np.pi, 0),
    (0, 0, np.pi),
    (2, 2, 1),
    (0, -3, 0.5),
]
SCALES = [(1, 1, 1), (2, 0.5, 3), (-1, 1, 1), (1, -2, 1), (-1, -1, -1), (1e-4, 1e-4, 1e-4), (100, 100, 100)]


def matrix(q):
    return from_quaternion(np.array(q))


def test_products_points_and_inverses_are_those_of_matrices():
    a = composed((1, 2, 3), (0.3, 1, -2), (1, 2, -3)) @ composed(angles=(1, 0, 1))
    b = composed((0, -1, 2), (2, 0, 1), (0.5, 0.5, 2))
    x, y = Transform.from_rows(a), Transform.from_rows(b)
    assert_close((x @ y).rows, a @ b)
    assert_close(x.inverted().rows, np.linalg.inv(a))
    assert_close(x.point((1, 2, 3)), point(a, (1, 2, 3)))
    assert_close(x.direction((1, 2, 3)), a[:3, :3] @ (1, 2, 3))


@pytest.mark.parametrize("vector", ROTATION_VECTORS)
def test_quaternions_rotate_as_their_matrices_do(vector):
    q, other = Quat(*quaternion(vector)), Quat(*quaternion((0.2, 0.4, -0.3)))
    assert_close(q.turn(Vec(1, 2, 3)), rotation(vector) @ (1, 2, 3))
    assert_close(matrix(q @ other.inverted()), rotation(vector) @ matrix(other).T)
    assert_close(matrix(Quat.from_euler(vector)), euler(vector))


@pytest.mark.parametrize("scale", [*SCALES, (0, 1, 1), (1, 0, 1), (1, 1, 0), (0, 0, 2), (0, 2, 0), (0, 0, 0)])
def test_parts_put_together_again_give_the_same_transform(scale):
    for vector in ROTATION_VECTORS:
        whole = composed((1, 2, 3), vector, scale)
        parts = Transform.from_rows(whole).parts()
        assert_close(np.linalg.norm(parts.rotation), 1)
        assert_close(Transform.of(*parts).rows, whole)


@pytest.mark.parametrize("gap", [0, 1e-9, 1e-7, 1e-5, 1e-3, 1])
@pytest.mark.parametrize("size", [1, 1e-4, -1, -1e4])
def test_the_shortest_arc_arrives_also_from_nearly_opposite(gap, size):
    start = np.array((1.0, 2, -2))
    end = rotation(unit((2, 0, 1)) * gap) @ start * size
    q = Quat.between(Vec(*start), Vec(*end))
    assert angle(matrix(q) @ start, end) < 1e-6
    if gap == 1:
        assert_close(matrix(q), arc(start, end))


@pytest.mark.parametrize("sign", [1, -1])
def test_rotations_mix_evenly_the_short_way_round(sign):
    a, b = (0.3, 0.2, 1), (-1, 0.5, 0)
    mixed = Quat(*quaternion(a)).mixed(Quat(*sign * quaternion(b)), 0.3)
    assert_close(matrix(mixed), between(rotation(a), rotation(b), 0.3))
