"""The base of nodes that move feet, and lower the hips so that the legs still reach."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ...analysis.feet import chosen_feet, feet_field
from ...fields import Number
from ...graph.node import Reads
from ...locomotion.foot_plant import FootOffset
from ...locomotion.leg_solver import LegSolver, LegSpan
from ...rig.posture import Posture
from ..control.skeletal_control import SkeletalControl


class Legs(SkeletalControl):
    category = "Locomotion"
    solves_batches = True

    feet = feet_field()
    max_extension = Number(
        "The hips sink to keep a leg within this fraction of its length, unless the pose is straighter",
        0.95,
        minimum=0.5,
        maximum=1.0,
        advanced=True,
    )
    softness = Number(
        "Over this fraction of its length a leg eases into Max Extension, so that the knee does not pop",
        0.08,
        minimum=0.0,
        maximum=0.5,
        advanced=True,
    )
    max_drop = Number(
        "The most that the hips sink for a long step, in leg lengths. Then the foot is drawn in",
        0.1,
        minimum=0.0,
        advanced=True,
    )

    @classmethod
    def reads(cls, settings: Mapping[str, Any]) -> Reads:
        return Reads.CLIPS

    def set_up(self) -> None:
        context, feet = self.context, chosen_feet(self.context.ground, self.feet)
        self.solver = LegSolver(
            context.ground,
            context.constraint_graph,
            context.layout,
            feet,
            context.clips,
            self.max_extension,
            self.softness,
        )
        self.legs, self.up = self.solver.legs, self.solver.up

    def move_feet(self, pose: Posture, spans: Sequence[LegSpan], steps: Sequence[FootOffset]) -> None:
        """On level ground. The hips and an animal's shoulders each sink as far as their legs need."""
        tilt = self.solver.tilt_for(None, spans, steps, (), self.max_drop, 0.0, 0.0)
        drop = self.solver.drop_for(self.solver.tilted(spans, tilt), steps, self.max_drop)
        self.solver.place(pose, steps, drop, tilt=tilt)

    def solver_signature(self) -> Hashable:
        return super().solver_signature(), self.solver.signature
