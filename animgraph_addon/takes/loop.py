"""Making a take loop: finding the lap on which its dynamics have settled, and closing that lap's seam."""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...runtime import Pose
from ...runtime.analysis import seams
from ...runtime.maths.arrays import Floats
from ..bake.baked_curves import BakedCurves, world_unit
from ..bake.final import final_poses
from ..bake.sampling import Motion, Source, sample
from ..bake.staging import Stage
from ..jobs import Job, finish, part
from ..live.evaluation.evaluator import RigEvaluator
from . import closing

#: Gaps in radians, or in sizes of the rig. Below the first, a loop has settled. Above the second, the
#: motion that drives the dynamics does not repeat, and a later lap would be another take.
_SETTLED, _REPEATING = 1e-5, 0.01


class Loop:
    def __init__(
        self, evaluator: RigEvaluator, times: Sequence[float], keys: Floats, bones: Collection[str]
    ) -> None:
        self._evaluator, self._times, self._keys, self._bones = evaluator, times, keys, bones
        self._first, self._lap, self._step = int(times[0]), int(times[-1] - times[0]), times[1] - times[0]
        self._layout = evaluator.binding.layout
        #: The frames from the first lap to the one that is baked, and the widest gap that was closed.
        self._offset, self._gap = 0, seams.Gap()

    def repeats(self, ends: Motion) -> bool:
        return not self._distance(*self._in_place(ends).data) > _REPEATING

    def settle(self, laps: int) -> Job[int]:
        """Choose the lap whose ends are closest. Returns how many frames after the first lap it begins."""
        least, ends = math.inf, list[Any]()
        for lap in range(laps + 1 if laps > 1 else 0):
            seam = self._first + lap * self._lap
            motion = yield from part(sample(self._evaluator, [seam, seam + self._step]), lap, laps + 1)
            ends = [*ends[-1:], self._in_place(motion).data]
            for earlier, later in pairwise(ends):
                if (gap := self._distance(earlier, later)) < least / 2:
                    self._offset, least = (lap - 1) * self._lap, gap
            if least < _SETTLED:
                break
        return self._offset

    def close(self, motion: Motion) -> Motion:
        """Close the graph's motion, and have it set out from where the take's first frame is."""
        evaluator, seam = self._evaluator, self._first + self._offset
        rate = evaluator.binding.frame_rate
        in_place, onward = self._in_place(motion), []
        for end in (seam, seam + self._lap):
            after = finish(sample(evaluator, [end + self._step]))
            onward.append(Pose(self._in_place(after).data[0], self._layout))
        closed = seams.closed(in_place, np.array(self._times) / rate, onward[0], onward[1], self._step / rate)
        back = evaluator.plan(self._first).root_delta.then(motion.root_deltas[0].inverse())
        root_deltas = [back.then(root_delta) for root_delta in motion.root_deltas]
        self._gap = seams.gap(*(Pose(self._keyed(in_place).data[at], self._layout) for at in (0, -1)))
        return motion._replace(poses=evaluator.moved(closed, root_deltas), root_deltas=root_deltas)

    def close_final(self, stage: Stage, source: Source, motion: Motion, final: Pose) -> Pose:
        """Constraints and drivers can open a gap in the `final` transforms although the `motion` has none."""
        if not self._layout.bones:
            return final
        first = Pose(motion.poses.data[[0, 0]], self._layout)
        standing = motion._replace(poses=first, root_deltas=motion.root_deltas[:1] * 2)
        parameters = {address: values[[0, -1]] for address, values in source.parameters.items()}
        at_ends = source._replace(frames=[source.frames[0], source.frames[-1]], parameters=parameters)
        ends = finish(final_poses(stage, at_ends, standing))
        closed = closing.close_final(final, self._keys, ends, source.rig.obj, source.writer.keyed_bones)
        gap = seams.gap(*(Pose(self._keyed(each).data[-1], self._layout) for each in (final, closed)))
        self._gap = self._gap.widest(gap)
        return closed

    def close_curves(self, curves: BakedCurves, motion: Motion) -> seams.Seam:
        """Close the rig's own keys too, and measure the seam that is left."""
        gap, seconds = self._gap.widest(closing.close_own_keys(curves)), self._keys / curves.frame_rate
        keyed = self._keyed(self._in_place(motion))
        return seams.measure(keyed, seconds, gap, world_unit(self._evaluator.obj))

    def _in_place(self, motion: Motion) -> Pose:
        return self._evaluator.moved(motion.poses, [delta.inverse() for delta in motion.root_deltas])

    def _keyed(self, poses: Pose) -> Pose:
        """The poses with the bones that get no keys held still."""
        data = poses.data.copy()
        others = [index for index, bone in enumerate(poses.layout.bones) if bone not in self._bones]
        data[..., others] = data[:1, :, others]
        return Pose(data, poses.layout)

    def _distance(self, a: Any, b: Any) -> float:
        gap = seams.gap(Pose(a, self._layout), Pose(b, self._layout))
        return max(gap.angle, gap.distance / (self._evaluator.ground.size if gap.distance else 1.0))
