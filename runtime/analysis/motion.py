"""What kind of motion a clip has, whether it loops, and where it goes."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from ..animation.blending import resolve
from ..animation.clip import Clip
from ..maths.arrays import length
from ..rig.constraint_graph import ConstraintGraph
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout
from .gait import Gait, bone_matrices

Kind = Literal["idle", "walk", "run", "turn", "start", "stop", "jump", "other"]


class Motion(NamedTuple):
    """Lengths are in the armature's units."""

    kind: Kind
    #: Whether the last pose leads into the first.
    is_loop: bool
    #: In radians to the left of the way that the body faces: 0 is ahead, and pi is backwards.
    direction: float
    #: Where the hips start, to the right and ahead of where they are at rest.
    offset: tuple[float, float]


def classify(
    clip: Clip, layout: Layout, ground: GroundSpace, gait: Gait, driven_values: Mapping[str, float]
) -> Motion:
    body, leg = ground.body, ground.body.leg_length
    bones = [ground.hips, *body.joints.values()]
    poses = resolve(clip.sampler(layout)(np.linspace(clip.start, clip.end, 32)[:, None]))
    axes = np.array((np.cross(ground.forward, ground.axes[2]), ground.forward, ground.axes[2]))
    points = bone_matrices(ConstraintGraph(ground.skeleton), poses, bones, driven_values)[..., :3, 3] @ axes.T
    hips, rest = points[:, 0] / leg, body.stance[ground.hips, :3, 3] @ axes.T
    shape = (points - points[:, :1]) / leg
    is_loop = bool(length(shape[-1] - shape[0]).max() < 0.15)
    pace, kind = gait.speed / leg, "other"
    if np.ptp(hips[:, 2]) > 0.4:
        kind = "jump" if hips[:, 2].max() - hips[0, 2] > 0.3 and is_loop else "other"
    elif abs(gait.turn) > 0.6:
        kind = "turn"
    elif pace > 0.2:
        kind = "run" if pace > 2.6 or gait.is_down.mean() < 0.35 else "walk"
    elif np.ptp(shape, axis=0).max() < 0.3:
        kind = "idle"
    direction = math.remainder(math.atan2(-gait.velocity[0], gait.velocity[1]) - gait.facing, math.tau)
    x, y = (points[0, 0] - rest)[:2].tolist()
    return Motion(kind, is_loop, direction, (x, y))  # type: ignore[arg-type]
