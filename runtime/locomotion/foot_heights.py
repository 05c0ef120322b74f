"""How high a rig's feet are when they are on the ground."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from ..analysis.bone_tracks import overview
from ..analysis.feet import Foot, joints_of, points_of
from ..analysis.gait import SHORTEST, Gait, gait_of
from ..animation.clip import Clip
from ..maths.arrays import Floats, length
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout
from .body_path import CREEP

#: So many clips of up to so many seconds are searched for walks, as each takes time.
_MOST_CLIPS, _LONGEST = 4, 5.0
#: The sine of a foot's slope above which its ankle is a hock, which can sink without meeting the ground.
_STEEP = 0.85


def planted_heights(
    ground: GroundSpace, feet: Sequence[Foot], layout: Layout, clips: Iterable[Clip]
) -> Floats:
    """(foot, 2): how high each ankle and toe is on the ground. That is as at rest, if the rig stands so.

    A capture's skeleton hangs from its origin, and some rigs rest in mid-stride, so there the clips tell.
    """
    joints = joints_of(feet)
    stance = points_of(feet, ground.body.stance[joints])
    heights = stance @ ground.axes[2]
    is_level = np.ptp(heights[:2, 0]) < 0.01 * ground.size
    if not is_level or abs(heights.min()) >= 0.1 * ground.size:
        soles = (points_of(feet, matrices) for matrices in overview(clips, layout, ground, joints))
        lows = [np.quantile(each @ ground.axes[2], 0.1, axis=0) for each in soles]
        measured = np.median(lows, axis=0) if lows else heights - min(heights.min(), 0.0)
        # A rig whose origin is at its hips may still stand at rest as it does in its clips.
        if not (is_level and lows and np.abs(measured - heights).max() < 0.05 * ground.size):
            heights = measured
    is_hock = heights[:, 0] - heights[:, 1] > _STEEP * length(stance[:, 0] - stance[:, 1])[:, 0]
    heights[is_hock, 0] = heights[is_hock, 1]
    return heights


def walks_among(
    ground: GroundSpace, feet: Sequence[Foot], layout: Layout, clips: Iterable[Clip]
) -> Iterator[Gait]:
    """Of the first clips, measured as they are asked for."""
    usable = (each for each in clips if SHORTEST <= each.length <= _LONGEST and each.is_usable())
    for clip in islice(usable, _MOST_CLIPS):
        gait = gait_of(clip, layout, ground, feet)
        if gait.speed > CREEP * ground.size and gait.is_down.any(axis=0).all():
            yield gait


def hover_heights(walks: Iterable[Gait], planted: Floats, least: float) -> Floats:
    """How far each foot stays above its planted height in all the walks. It is 0 if that is below `least`."""
    found = np.full(len(planted), np.inf)
    for gait in walks:
        gaps = zip((gait.levels - planted).min(axis=2).T, gait.is_down.T, strict=True)
        found = np.minimum(found, [np.median(own[is_down]) for own, is_down in gaps])
        if found.max() < least:
            break
    return np.where(np.isfinite(found) & (found >= least), found, 0.0)
