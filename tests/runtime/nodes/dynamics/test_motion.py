"""A custom force's conversions, against the rig's own path through the world."""

import numpy as np
import pytest

from animgraph.runtime import Quat, Transform
from animgraph.runtime.maths import rotations
from support.dynamics import SHAKE, SPACES, Shot, assert_near, chain, in_space, shake, tour, transform_of

FRAMES = 12


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize(
    ("size", "scale"), [(1, (1, 1, 1)), (100, (0.01,) * 3), (1, (2, 0.5, 3)), (1, (-1, 1, 1))]
)
def test_points_and_directions_are_where_the_posed_bones_are_in_the_world(space, size, scale):
    def path(t):
        return transform_of((7, 0, 0)) @ tour(t) @ transform_of(scale=np.multiply(scale, 1 + t))

    seen = []
    settings = {"rig": {"force": seen.append}, "paths": {"rig": path}} | in_space(space)
    Shot(chain(2, size=size), [SHAKE], size=size, **settings).points(FRAMES)
    posed = Shot(chain(2, size=size), [SHAKE], size=size, alpha=0).joints(FRAMES)
    motion, expected = seen[-1], np.array([path(FRAMES / 60).point(joint) for joint in posed])
    assert_near(motion.point_to_world(motion.targets), expected, 1e-7)
    assert_near(motion.point_from_world(expected[1]), motion.targets[1], 1e-7)
    way, along = motion.targets[1] - motion.targets[0], expected[1] - expected[0]
    along *= np.linalg.norm(way) / np.linalg.norm(along)
    assert_near(motion.direction_to_world(way), along, 1e-7)
    assert_near(motion.direction_from_world([along, (0, 0, 0)]), [way, (0, 0, 0)], 1e-7)


@pytest.mark.parametrize("space", SPACES)
def test_rotations_are_those_of_the_space_in_the_world(space):
    seen, time = [], FRAMES / 60
    Shot(clips=[SHAKE], rig={"force": seen.append}, paths={"rig": tour}, **in_space(space)).points(FRAMES)
    spaces = dict(zip(SPACES, (tour(time), Transform.of(), tour(time) @ shake(time)), strict=True))
    own = Quat.from_euler((0.3, -1, 2))
    expected = np.array(spaces[space].parts().rotation @ own)
    assert rotations.angle_between(seen[-1].rotation_to_world(own), expected) < 1e-6
    assert rotations.angle_between(seen[-1].rotation_from_world([expected]), np.array(own)) < 1e-6


@pytest.mark.parametrize("space", SPACES)
def test_between_frames_the_rig_is_where_the_step_has_it(space):
    seen, paths = [], {"rig": lambda t: transform_of((3 * t, 0, 0))}
    Shot(rate=24, rig={"force": seen.append}, paths=paths, **in_space(space)).points(5)
    assert len(seen) > 12
    for motion in seen:
        assert_near(motion.point_to_world(motion.targets[0]), (3 * (motion.time + motion.dt), 0, 1.5))
