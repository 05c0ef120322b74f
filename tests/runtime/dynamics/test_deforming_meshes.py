"""Spheres against a ball of triangles, whose surface has a closed form."""

import numpy as np
import pytest

from animgraph.runtime.dynamics.deforming_meshes import DeformingMesh
from animgraph.runtime.maths.triangles import are_inside, nearest_points, normals

RADIUS = 0.02
FAR = np.array([(0.0, 0.0, 9.0)])


def ball(centre=(0, 0, 0), size=0.3, rings=24):
    down, around = np.meshgrid(np.linspace(0, np.pi, rings + 1), np.linspace(0, 2 * np.pi, 2 * rings + 1))
    points = np.stack((np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)), -1)
    first = (np.arange(2 * rings)[:, None] * (rings + 1) + np.arange(rings)).reshape(-1, 1)
    triangles = np.vstack((first + np.array((0, 1, rings + 2)), first + np.array((0, rings + 2, rings + 1))))
    return DeformingMesh(points.reshape(-1, 3) * size + centre, triangles)


def scattered(count, size):
    return np.random.default_rng(0).uniform(-size, size, (count, 3))


def test_the_nearest_point_of_a_triangle_is_that_of_a_fine_sampling():
    corners = np.random.default_rng(1).normal(size=(60, 3, 3))
    corners[0, 1], corners[1] = corners[0, 0], corners[1, 0]
    points, grid = scattered(60, 1), np.linspace(0, 1, 60)
    mixes = np.array([(1 - u, u * (1 - v), u * v) for u in grid for v in grid])
    sampled = np.linalg.norm(mixes @ corners - points[:, None], axis=2).min(axis=1)
    found = np.linalg.norm(nearest_points(points, corners, normals(corners)) - points, axis=1)
    assert (found <= sampled + 1e-12).all() and (found > sampled - 0.03).all()


def test_a_ball_encloses_the_points_within_its_radius_and_with_a_hole_only_if_it_may_leak():
    points, (vertices, triangles, *_) = np.vstack((np.zeros(3), scattered(300, 0.4))), ball()
    depths = np.linalg.norm(points, axis=1)
    points, depths = points[abs(depths - 0.3) > 0.002], depths[abs(depths - 0.3) > 0.002]
    inside = np.flatnonzero(depths < 0.3).tolist()
    assert are_inside(points, vertices, triangles).tolist() == inside
    holed = triangles[vertices[triangles, 2].max(axis=1) < 0.28]
    assert 0 not in are_inside(points, vertices, holed)
    assert are_inside(points, vertices, holed, leaks=1).tolist() == inside


@pytest.mark.parametrize("change", ["grows", "moves", "jumps right past"])
def test_a_surface_pushes_all_that_is_in_its_way(change):
    points = scattered(200, 0.28)
    then = ball(size=0.01) if change == "grows" else ball((-0.8, 0, 0))
    now = ball((0.9, 0, 0)) if change == "jumps right past" else ball()
    ends = now.stop(points, points, np.full(200, RADIUS), then)
    assert np.linalg.norm(ends - now.vertices[0] + (0, 0, 0.3), axis=1).min() > 0.3 + RADIUS - 0.002
    if change != "grows":
        is_hit = np.linalg.norm(points[:, 1:], axis=1) < 0.25
        assert (ends[is_hit, 0] > points[is_hit, 0] - 1e-9).all() and (ends != points).any(axis=1).sum() > 100


def test_a_sphere_that_misses_it_is_left_alone():
    points = scattered(200, 0.6)
    points = points[np.linalg.norm(points[:, 1:], axis=1) > 0.3 + RADIUS]
    assert (ball().stop(points, points, np.full(len(points), RADIUS), ball((-0.4, 0, 0))) == points).all()


def test_what_is_enclosed_leaves_by_a_face_that_is_not_buried():
    big, small = ball(), ball((0.05, 0, 0), 0.1)
    both = DeformingMesh(
        np.vstack((big.vertices, small.vertices)),
        np.vstack((big.triangles, small.triangles + len(big.vertices))),
    )
    point, radii = np.array([(0.14, 0.0, 0.0)]), np.array([RADIUS])
    assert np.linalg.norm(both.expel(point, radii, FAR)) == pytest.approx(0.3 + RADIUS, abs=0.002)
    assert (both.expel(point, radii, np.zeros((1, 3))) == point).all(), "it holds the whole chain"
