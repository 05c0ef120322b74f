from collections.abc import Mapping
from typing import Any

from ...animation.plan import Plan
from ...fields import BoneWeights, Boolean, PoseInput
from ...graph.node import PoseNode, ValueNode
from ...graph.queries import cached_query
from ...graph.tick import Tick
from .layer import check_mask, masking

_HELP = "The weight of each bone, shape key or custom property. Any that is not listed has a weight of 0"


class Mask(PoseNode):
    """Let only some bones of a pose through.

    A weight between 0 and 1 feathers the edge. Weights are not inherited by children. A bone's
    custom properties have the bone's weight. A mask that was filled from a humanoid serves any other.
    """

    type = "mask"
    category = "Blend"

    pose = PoseInput("The pose to mask")
    mask = BoneWeights(_HELP, pin=True, reshapes=True)
    invert = Boolean("Let through what the mask leaves out", pin=True, reshapes=True)

    def prepare(self) -> None:
        if "mask" not in self.linked:
            check_mask(self, self.mask)
            if not self.mask:
                self.warn("The mask has no bones yet")
        self.reshape()

    def reshape(self) -> None:
        self._masking = masking(self.mask, self.invert, self.context)

    def update(self, tick: Tick) -> None:
        if self.context.accumulator.is_used:
            tick = tick.weighted(tick.dt, 1.0, 1.0, self._weight_of(self.pose.root_bone_weight()[0]))
        tick.update(self.pose)

    def plan(self, plan: Plan) -> int:
        return plan.add(self._masking, (), self.pose.plan(plan))

    @cached_query
    def root_bone_weight(self) -> tuple[int, float]:
        bone, bone_weight = self.pose.root_bone_weight()
        return bone, bone_weight * self._weight_of(bone)

    def _weight_of(self, bone: int) -> float:
        return float(self._masking.weights[bone])


class BoneMask(ValueNode):
    """Hold one mask for several Mask nodes and layers.

    To share the mask between graphs, put this node in a group.
    """

    type = "bone_mask"
    category = "Input"
    kind = "mask"

    mask = BoneWeights(_HELP)

    def prepare(self) -> None:
        check_mask(self, self.mask)

    def value(self, dt: float) -> Mapping[str, Any]:
        return self.mask
