"""The nodes that combine two poses by a weight."""

from ...animation import armature_layering, layering
from ...animation.blending import extrapolate
from ...animation.plan import Plan
from ...fields import Number, PoseInput
from ...graph.node import PoseNode
from ...graph.queries import cached_query
from ...graph.tick import Tick
from .layer import Layering, rotation_space


class _Pair(PoseNode):
    category = "Blend"

    weight: float
    rotation_space: str

    def prepare(self) -> None:
        self._layering = Layering.of(self.type, self.rotation_space, self.context)

    def update(self, tick: Tick) -> None:
        base, top = self.sources
        base_motion, top_motion = self._layering.motion(self.weight, top, self.context)
        tick.weighted(tick.dt, 1.0, 1.0, base_motion).update(base)
        events = max(self.weight, 0.0) if self._layering.is_over else 1.0
        tick = self._layering.top_tick(tick)
        tick.weighted(tick.dt, min(abs(self.weight), 1.0), events, top_motion).update(top)

    def plan(self, plan: Plan) -> int:
        return self._layering.plan(plan, self.weight, self.sources[0].plan(plan), self.sources[1])

    @cached_query
    def root_bone_weight(self) -> tuple[int, float]:
        return self._layering.root_bone_weight(
            self.weight, self.sources[0].root_bone_weight(), self.sources[1]
        )


class Over(_Pair):
    """Override a base pose with another, by a weight.

    Bones that the upper pose does not key, or that are masked out, show the base. The upper pose's
    events are scaled by the weight.
    """

    type = "over"

    base = PoseInput("The pose beneath")
    over = PoseInput("The pose that overrides the base")
    weight = Number("How much the base is overridden, from 0 to 1", 1.0, pin=True)
    rotation_space = rotation_space()


class Add(_Pair):
    """Add one pose to another.

    Poses count from rest, so any clip can be added. Channels that the clip does not key add nothing.
    The events of both go on unchanged.
    """

    type = "add"

    base = PoseInput("The pose to add to")
    additive = PoseInput("The pose to add")
    weight = Number("How much of the additive pose is added", 1.0, pin=True)
    rotation_space = rotation_space(advanced=True)


class Subtract(_Pair):
    """Take one pose from another, which gives what must be added to B to get A.

    The events of both go on unchanged.
    """

    type = "subtract"

    a = PoseInput("The pose to take from")
    b = PoseInput("The pose to take away")
    weight = Number("How much of B is taken away", 1.0, pin=True)
    rotation_space = rotation_space(advanced=True)

    def prepare(self) -> None:
        super().prepare()
        is_local = self.rotation_space == "local"
        self._difference = (
            layering.difference if is_local else armature_layering.Difference(self.context.skeleton)
        )

    def plan(self, plan: Plan) -> int:
        if not (plan.is_additive and self.weight and (plan.layout.unkeyed or self.rotation_space != "local")):
            return super().plan(plan)
        # What is to be added to B is the difference of the two as they would show.
        a, b = (plan.branch(source.plan, is_additive=False) for source in self.sources)
        whole = plan.add(self._difference, (1.0,), a, b)
        if self.weight == 1:
            return whole
        return plan.add(extrapolate, (1 - self.weight, self.weight), self.a.plan(plan), whole)

    def update(self, tick: Tick) -> None:
        if not tick.span.is_additive:
            super().update(tick)
            return
        whole = tick.but(is_additive=False)
        whole.update(self.a)
        whole.weighted(tick.dt, min(abs(self.weight), 1.0), 1.0, 0.0).update(self.b)
