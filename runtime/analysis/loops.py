"""Finding a loop in raw capture, and closing its seam."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..animation import inertialization
from ..animation.blending import resolve
from ..animation.clip import Clip
from ..animation.root_track import RootMotionAxes, RootTrack
from ..errors import AnimGraphError
from ..maths.arrays import Flags, Indices
from ..rig.constraint_graph import ConstraintGraph
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout, Pose
from .bone_tracks import bone_matrices
from .gait import Gait, gait_of

#: In seconds: the time over which a difference in speed counts as much as one in position.
_MOMENTUM = 0.1
#: The search compares every frame with every other.
_MOST_FRAMES = 3000


class Loop(NamedTuple):
    #: The clip's frames that it was cut at.
    first: int
    last: int
    #: How far the joints were apart there, as their root mean square in the armature's units.
    gap: float
    #: A row for each frame. The last repeats the first, but for its travel.
    poses: Pose


def best_loop(
    clip: Clip, layout: Layout, ground: GroundSpace, shortest: float, driven_values: Mapping[str, float]
) -> Loop:
    """At least `shortest` seconds long. If the clip has steps, each foot takes one in it."""
    frames = np.arange(math.ceil(clip.start), math.floor(clip.end) + 1)
    least = max(math.ceil(shortest * clip.frame_rate), 2)
    if not least < len(frames) <= _MOST_FRAMES:
        raise AnimGraphError(
            f"Action '{clip.name}' has {len(frames)} frames. The search takes {least + 1} to {_MOST_FRAMES}"
        )
    sampler = clip.sampler(layout)
    track = RootTrack(clip, sampler, ground, "automatic", RootMotionAxes(True, False, True))
    root_deltas = [track.at((frame - clip.start) / clip.frame_rate) for frame in frames.tolist()]
    poses = resolve(sampler(frames[:, None] * 1.0))
    still = track.apply_delta(np.array([root_delta.inverse() for root_delta in root_deltas]), poses)
    bones = [bone for bone in range(len(layout.bones)) if sampler.covers(bone)]
    matrices = bone_matrices(ConstraintGraph(ground.skeleton), still, bones, driven_values)
    joints = matrices[..., :3, 3].reshape(len(frames), -1)
    features = np.hstack((joints, np.gradient(joints, axis=0) * _MOMENTUM * clip.frame_rate))
    features -= features.mean(axis=0)
    squares = (features * features).sum(axis=1)
    costs = squares[:, None] + squares - 2 * features @ features.T
    is_long = frames - frames[:, None] >= least
    is_whole = is_long & _has_steps(gait_of(clip, layout, ground, (), driven_values), frames)
    is_allowed = is_whole if is_whole.any() else is_long
    first, last = divmod(int(np.where(is_allowed, costs, np.inf).argmin()), len(frames))

    cut = Pose(still.data[first : last + 1], layout)
    seam = inertialization.difference(Pose(cut.data[0], layout), Pose(cut.data[-1], layout))
    closed = inertialization.shifted(np.linspace(0, 1, last + 1 - first)[:, None], cut, seam)
    gap = float(np.linalg.norm(joints[first] - joints[last])) / math.sqrt(len(bones))
    poses = track.apply_delta(np.array(root_deltas[first : last + 1]), closed)
    return Loop(int(frames[first]), int(frames[last]), gap, poses)


def _has_steps(gait: Gait, frames: Indices) -> Flags:
    """(first, last): whether every foot comes down between the two frames."""
    landings = np.vstack((0 * gait.is_down[:1], gait.is_down[1:] & ~gait.is_down[:-1])).cumsum(axis=0)
    counts = landings[np.searchsorted(gait.frames, frames).clip(max=len(landings) - 1)]
    return (counts > counts[:, None]).all(axis=2)
