"""The nodes that combine two poses by a weight."""

from ..fields import Number, PoseInput
from ..layer import Layering, rotation_space
from ..node import PoseNode
from ..plan import Plan
from ..tick import Tick


class _Pair(PoseNode):
    category = "Blend"

    weight: float
    rotation_space = "local"

    def prepare(self) -> None:
        self._layering = Layering.of(self.type, self.rotation_space, self.context)

    def update(self, tick: Tick) -> None:
        base, top = self.sources
        base_motion, top_motion = self._layering.motion(self.weight, top, self.context)
        base.update(tick.share(tick.dt, 1.0, 1.0, base_motion))
        events = max(self.weight, 0.0) if self._layering.is_over else 1.0
        top.update(tick.share(tick.dt, min(abs(self.weight), 1.0), events, top_motion))

    def plan(self, plan: Plan) -> int:
        return self._layering.plan(plan, self.weight, self.sources[0].plan(plan), self.sources[1])

    def root_coverage(self) -> tuple[int, float]:
        return self._layering.root_coverage(self.weight, self.sources[0].root_coverage(), self.sources[1])


class Over(_Pair):
    """Lay one pose over another.

    Bones that the upper pose does not key, or that are masked out of it, show the base. Its events
    are scaled by the weight.
    """

    type = "over"

    base = PoseInput("The pose beneath")
    over = PoseInput("The pose to lay over it")
    weight = Number("How much it replaces the base: 0 is not at all, 1 is wholly", 1.0, pin=True)
    rotation_space = rotation_space()


class Add(_Pair):
    """Add one pose to another.

    Poses count from rest, so any clip can be added. The events of both go on unchanged.
    """

    type = "add"

    base = PoseInput("The pose to add to")
    additive = PoseInput("The pose to add")
    weight = Number("How much of it is added", 1.0, pin=True)


class Subtract(_Pair):
    """Take one pose from another, which gives what must be added to B to get A.

    The events of both go on unchanged.
    """

    type = "subtract"

    a = PoseInput("The pose to take from")
    b = PoseInput("The pose to take away")
    weight = Number("How much of B is taken away", 1.0, pin=True)
