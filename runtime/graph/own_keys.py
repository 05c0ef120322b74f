"""The rig's own keyed bones, as steps of a plan."""

import numpy as np

from ..animation.blending import resolve
from ..animation.clip import TRANSFORMS, Clip, Sampler
from ..animation.plan import Plan
from ..maths.arrays import Floats
from ..rig.pose import ROTATION, Layout, Pose
from .context import Context


class OwnKeys:
    def __init__(self, context: Context) -> None:
        self._context = context
        #: Kept, as a clip does not keep its samplers alive.
        self._loaded: tuple[Clip, Sampler, Override] | None = None

    def plan(self, plan: Plan) -> int | None:
        context = self._context
        frame = context.frame - context.shortfall
        if not (context.rig.own_keys and (clip := context.rig.own_keys(frame))):
            return None
        if not self._loaded or self._loaded[0] is not clip:
            self._loaded = clip, clip.sampler(context.layout), Override(clip, context.layout)
        return self._loaded[1].plan(plan, frame)

    def plan_over(self, plan: Plan, pose: int) -> int:
        """A pose as it will show, once Blender has played the keys that the graph leaves to it."""
        keys = self.plan(plan) if self._context.rig.own_keys_win else None
        return pose if keys is None or not self._loaded else plan.add(self._loaded[2], (), pose, keys)


class Override:
    """The operation that puts the channels that a clip keys in place of a pose's."""

    def __init__(self, clip: Clip, layout: Layout) -> None:
        columns = {name: column for column, name in enumerate(layout.bones)}
        self._is_keyed = np.zeros(layout.empty.data.shape, dtype=bool)
        for bone, name, component in clip.channels:
            if bone in columns:
                row = ROTATION if "rotation" in name else TRANSFORMS[name][0] + component
                self._is_keyed[row, columns[bone]] = True

    def __call__(self, _arguments: Floats, pose: Pose, keys: Pose) -> Pose:
        return Pose(np.where(self._is_keyed, keys.data, resolve(pose).data), pose.layout)
