"""Transforms by plain matrix arithmetic, which shares nothing with the runtime's quaternions."""

import numpy as np

from support.graphs import keyed_clip


def rotation(vector):
    """The 3x3 matrix that rotates about a vector, by its length in radians."""
    angle = np.linalg.norm(vector)
    x, y, z = np.divide(vector, angle or 1.0)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.identity(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def rotation_vector(matrix):
    """The inverse of `rotation`, for less than half a turn."""
    skew = (matrix - matrix.T)[[2, 0, 1], [1, 2, 0]] / 2
    sine = np.linalg.norm(skew)
    return skew / (sine or 1.0) * np.arctan2(sine, (np.trace(matrix[:3, :3]) - 1) / 2)


def power(matrix, exponent):
    return rotation(rotation_vector(matrix) * exponent)


def between(a, b, factor):
    return a @ power(a.T @ b, factor)


def quaternion(vector):
    angle = np.linalg.norm(vector)
    return np.array([np.cos(angle / 2), *np.divide(vector, angle or 1.0) * np.sin(angle / 2)])


def from_quaternion(q):
    sine = np.linalg.norm(q[1:])
    return rotation(q[1:] / (sine or 1.0) * 2 * np.arctan2(sine, q[0]))


def transform(location=(0, 0, 0), vector=(0, 0, 0)):
    """The 4x4 matrix that rotates and then moves."""
    matrix = np.identity(4)
    matrix[:3, :3], matrix[:3, 3] = rotation(vector), location
    return matrix


def held(name, bones, curves=None, markers=(), sign=1):
    """A second of one pose. `bones` gives a location, a rotation vector and a scale for each."""
    channels = {(curve,): [value] * 2 for curve, value in (curves or {}).items()}
    for bone, (location, vector, scale) in bones.items():
        parts = {"location": location, "rotation_quaternion": sign * quaternion(vector), "scale": scale}
        channels |= {(bone, key, i): [x] * 2 for key, part in parts.items() for i, x in enumerate(part)}
    return keyed_clip(name, channels, [0, 10], markers)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)
