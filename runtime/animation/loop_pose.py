"""Making any part of a clip repeat without a seam."""

from weakref import WeakValueDictionary

import numpy as np

from ..maths.arrays import Floats
from ..rig.pose import Pose
from . import inertialization
from .clip import Clip, Sampler
from .root_track import RootTrack

#: In seconds: the time before the seam in which a difference in speed is made up.
_RUN_IN = 0.15


def closing_amounts(seconds: Floats, start: float, end: float, run_in: float) -> Floats:
    """(..., 2): how much to add of the gap between a loop's ends, and of the gap between their velocities."""
    window = min(run_in, end - start)
    late = np.maximum((seconds - end) / window + 1, 0.0)
    return np.stack(((seconds - start) / (end - start), window * late**2 * (late - 1)), axis=-1)


class LoopPose:
    """The pose operation that leads a clip's end into its start. Its argument is the clip's seconds."""

    def __init__(
        self, clip: Clip, sampler: Sampler, track: RootTrack | None, start: float, end: float
    ) -> None:
        self._span, frame = (start, end), 1 / clip.frame_rate

        def around(seconds: float, is_moved: bool) -> tuple[Pose, Pose]:
            """The pose and its velocity. The start is compared as root motion would take it to the end."""
            times = np.array((seconds, min(seconds + frame, clip.length), max(seconds - frame, 0.0)))
            poses = sampler(clip.start + times[:, None] * clip.frame_rate)
            if track and is_moved:
                poses = track.apply_delta(np.array(track.at(end).then(track.at(start).inverse())), poses)
            now, later, earlier = (Pose(row, poses.layout) for row in poses.data)
            return now, inertialization.velocity(later, earlier, times[1] - times[2])

        (first, leaving), (last, arriving) = around(start, True), around(end, False)
        self._gaps = inertialization.difference(first, last), Pose(leaving.data - arriving.data, first.layout)

    def __call__(self, arguments: Floats, pose: Pose) -> Pose:
        amounts = closing_amounts(arguments[..., 0], *self._span, _RUN_IN)
        return inertialization.shifted(amounts, pose, *self._gaps)


#: Rigs that share one are evaluated together.
_operations: "WeakValueDictionary[object, LoopPose]" = WeakValueDictionary()


def loop_pose(clip: Clip, sampler: Sampler, track: RootTrack | None, start: float, end: float) -> LoopPose:
    key = sampler, start, end, track and (track.apply_delta, track.at(start), track.at(end))
    return _operations.get(key) or _operations.setdefault(key, LoopPose(clip, sampler, track, start, end))
