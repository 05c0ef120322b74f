"""The base of nodes that turn the trunk by how the rig travels, and then put the feet where they belong."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...animation.plan import Plan
from ...graph.context import TELEPORT, TELEPORT_PARAMETER
from ...graph.parameters import Parameter
from ...graph.tick import Tick
from ...locomotion.foot_plant import FootOffset
from ...locomotion.leg_solver import LegSpan
from ...locomotion.warping.travel import side_of
from ...locomotion.warping.trunk_bones import TrunkBones
from ...maths.transforms import Quat, Vec
from ...rig.posture import Posture
from .legs import Legs


class WholeBody(Legs):
    can_sleep = True

    #: 1, or -1 under a Mirror, which will swap the node's left and right. 0 if it has no part in this step.
    _side = 0.0

    @classmethod
    def implicit_parameters(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Parameter]:
        return {TELEPORT: TELEPORT_PARAMETER}

    def set_up(self) -> None:
        super().set_up()
        context = self.context
        self.trunk = TrunkBones(context.ground, context.constraint_graph, context.layout)
        self.ahead = context.ground.forward
        self.left = self.up.cross(self.ahead)
        self.has_four_legs = context.ground.body.kind == "quadruped"

    @property
    def is_at_rest(self) -> bool:
        """Whether it leaves the present pose as it is, and so need not be solved."""
        raise NotImplementedError

    def end_step(self, side: float) -> None:
        """Move `state` on, once root motion is known. Called only if the node has had a part in the step."""
        raise NotImplementedError

    @property
    def only_poses(self) -> bool:
        # A stage that is replayed alone is not told the root motion.
        return super().only_poses and not self.context.accumulator.is_used

    def update(self, tick: Tick) -> None:
        if not tick.is_fast_forwarding:
            self._side = side_of(tick)
        super().update(tick)

    def post_update(self) -> None:
        side, self._side = self._side, 0.0
        if side:
            self.end_step(side)
            return
        for owner in (self, *(part for part in self.parts if part is not self._alpha_blend)):
            owner.state = type(owner.state)()

    def plan_solver(self, plan: Plan, pose: int) -> int:
        return pose if self.is_at_rest else super().plan_solver(plan, pose)

    def pose_body(
        self,
        pose: Posture,
        turns: Mapping[int, Quat],
        heads: Mapping[int, Vec],
        spans: Sequence[LegSpan],
        steps: Sequence[FootOffset],
    ) -> None:
        """As `TrunkBones.pose`. Each foot then takes its step from where `spans` had it before."""
        rotations = [pose[leg.ankle].parts().rotation for leg in self.legs]
        self.trunk.pose(pose, turns, heads)
        carried = self.solver.spans(pose)
        rest = [
            FootOffset(
                span.foot + step.shift - now.foot,
                step.rotation @ rotation @ pose[leg.ankle].parts().rotation.inverted(),
            )
            for leg, span, now, step, rotation in zip(
                self.legs, spans, carried, steps, rotations, strict=True
            )
        ]
        self.move_feet(pose, carried, rest)
