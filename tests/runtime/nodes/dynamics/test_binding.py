"""Bone Dynamics: from bones to particles, and back."""

import math

import numpy as np
import pytest

from support.dynamics import (
    DOWN,
    KNEE,
    LIMP,
    REST,
    STEP,
    STILL,
    SYNC,
    TOP,
    Shot,
    action,
    assert_near,
    bone,
    chain,
    held,
    lengths,
    pushed,
    shake,
    transform_of,
)


@pytest.mark.parametrize(
    ("last", "settings", "way"),
    [
        (bone("c1", "c0", REST[1], (0, 0, math.pi / 2)), {}, (-STEP, 0, 0)),
        (bone("c1", "c0", REST[1]), {"dummy_bone_length": 0.05}, (0, 0.05, 0)),
        (bone("c1", "c0", np.add(TOP, (0.3, 0, 0)), (1, 2, 3)), {}, (0.3, 0, 0)),
        (bone("c1_end", "c0", REST[1]), {}, None),
        (bone("HeadTop_End", "c0", REST[1]), {}, None),
        (bone("tendril", "c0", REST[1]), {}, (0, STEP, 0)),
        (bone("c1", "c0", REST[1]), {"tip_mode": "none"}, None),
        (bone("c1", "c0", REST[1]), {"tip_mode": "forward_axis"}, None),
        *(
            (
                bone("c1", "c0", REST[1], (0, 0, math.pi / 2)),
                {"tip_mode": "forward_axis", "dummy_bone_length": 1, "bone_forward_axis": f"{axis}_{name}"},
                np.multiply(way, sign),
            )
            for axis, way in (("x", (0, 1, 0)), ("y", (-1, 0, 0)), ("z", (0, 0, 1)))
            for name, sign in (("positive", 1), ("negative", -1))
        ),
    ],
)
def test_where_the_tip_is(last, settings, way):
    points = Shot([*chain(1), last], **settings).points(2)
    assert_near(points[2:] - points[1], np.empty((0, 3)) if way is None else [way])


BRANCHES = [*chain(2), bone("side", "c1", (0.1, 0.3, 1.5), (0, 1, 1)), bone("c2", "c1", REST[2], (1, 0, 0))]


@pytest.mark.parametrize(
    "bones",
    [
        chain(4, connected=True),
        chain(4, inherit_rotation=False),
        chain(4, inherit_scale="NONE"),
        BRANCHES,
        [*BRANCHES[:3], bone("c2", "c1", REST[2], (1, 0, 0), inherit_rotation=False)],
        [*BRANCHES[:3], bone("c2", "c1", REST[2], (1, 0, 0), local_location=False)],
    ],
)
@pytest.mark.parametrize("scale", [1, 1.5, -1])
def test_bones_end_up_on_their_particles(bones, scale):
    clips = [action(seconds=1, head=lambda t: shake(t) @ transform_of(scale=(scale,) * 3))]
    shot = Shot(bones, clips, gravity=DOWN)
    result = shot.result(25)
    assert_near(shot.heads(25), result.points[result.sim_state.particles.of_bone])


@pytest.mark.parametrize(
    "settings",
    [{}, {"sync_bones": SYNC}, {"bone_subdivision_count": 2, "bone_subdivision_collision_only": False}],
)
def test_connected_bones_follow_by_turning_alone(settings):
    clips = [action(seconds=1, head=shake, knee=lambda t: transform_of((0.2, 0, 0)))]
    shot = Shot([KNEE, *chain(4, connected=True)], clips, gravity=DOWN, **settings)
    result = shot.result(25)
    rows = [*result.sim_state.particles.of_bone, -1]
    ways = np.diff(result.points[rows], axis=0)
    assert_near(np.diff(shot.joints(25)[1:], axis=0), ways * (STEP / lengths(result.points[rows]))[:, None])
    assert_near(shot.player.pose(25).location[3:], 0)


def test_a_sync_bone_turns_a_connected_chain_to_its_side():
    shot = Shot(
        [KNEE, *chain(2, connected=True)],
        [held(knee=transform_of((0.2, 0, 0)))],
        sync_bones=SYNC,
        stiffness=1,
    )
    assert_near(shot.heads(3)[2], pushed((0.2, 0, 0)))


def test_bones_of_no_length_do_no_harm():
    bones = [*chain(2), bone("c2", "c1", REST[1]), bone("c3", "c2", REST[2])]
    shot = Shot(bones, [STILL], gravity=DOWN, limit_angle=0.5, planar_constraint="x", **LIMP)
    assert_near(lengths(shot.heads(20)), (STEP, 0, STEP))
    assert not shot.messages(20)
