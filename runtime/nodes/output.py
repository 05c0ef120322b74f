from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from ..animation.blending import resolve
from ..animation.plan import Plan
from ..fields import BoneName, Choice, PoseInput
from ..graph.node import PoseNode
from ..graph.parameters import Parameter
from ..graph.tick import Tick
from ..locomotion.riding import Passenger, Rider
from ..maths.arrays import Floats
from ..rig.ground_space import ApplyRootDelta
from ..rig.pose import Pose

ROOT_MOTIONS = {
    "in_place": "Nowhere: the character stays on the spot",
    "root_bone": "On the bones that have no parent",
    "object": "On the object, through its delta transform",
}
#: Rigs that share one are evaluated together.
_operations: "WeakValueDictionary[object, ApplyRootDelta]" = WeakValueDictionary()


def _resolve(_arguments: Floats, pose: Pose) -> Pose:
    return resolve(pose)


class Output(PoseNode):
    """Give the pose to the rig.

    The Output also decides where the clips' root motion goes. A rig can override both settings.
    """

    type = "output"
    category = "Output"

    pose = PoseInput("The rig's final pose")
    root_motion = Choice("Where root motion adds up", "in_place", options=ROOT_MOTIONS, label="Root Motion")
    root_bone = BoneName("The bone that moves the character, or empty for the topmost", advanced=True)

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> None:
        return None

    def prepare(self) -> None:
        context, self._apply_delta = self.context, None
        if passengers := context.registry(Passenger):
            self._ride(passengers)
        if context.rig.root_motion == "in_place":
            return
        if not context.accumulator.is_used:
            self.warn("No Clip gives root motion; switch it on in a Clip's settings")
        elif context.rig.root_motion == "root_bone":
            roots = context.ground.independent(context.skeleton.children[-1])
            apply_delta = ApplyRootDelta(context.ground, roots, context.layout.empty)
            key = context.layout, context.ground.signature
            self._apply_delta = _operations.setdefault(key, apply_delta)

    def _ride(self, passengers: list[Passenger]) -> None:
        """A graph whose clips do not travel has no reason to say where root motion goes, and still rides."""
        context, rig = self.context, self.context.rig
        if rig.root_motion == "in_place" and not (context.accumulator.is_used or rig.stays_in_place):
            context.rig = replace(rig, root_motion="root_bone")
        context.accumulator.is_used, self.parts = True, [Rider(context, passengers)]

    def update(self, tick: Tick) -> None:
        tick.update(self.pose)

    def plan(self, plan: Plan) -> int:
        pose = plan.add(_resolve, (), self.pose.plan(plan))
        plan.root_delta = self.context.accumulator.state.total
        return plan.add(self._apply_delta, plan.root_delta, pose) if self._apply_delta else pose
