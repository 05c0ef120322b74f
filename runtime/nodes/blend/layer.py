"""Layering and masking, for the nodes that combine one input with another."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...animation import armature_layering, layering
from ...animation.plan import Operation, Plan
from ...errors import listing
from ...fields import JOINTS, Choice
from ...graph.blend_stack import BlendStack
from ...graph.context import Context
from ...graph.node import Node, PoseNode
from ...graph.tick import Tick
from ...names import find, spelled
from ...retarget.humanoid_mask import weights_on
from ...rig.pose import Layout
from ...rig.skeleton import Skeleton

BLEND_MODES = {
    "over": "Replace what is beneath",
    "add": "Add to what is beneath",
    "subtract": "Take away from what is beneath",
}

_IN_ARMATURE_SPACE: dict[str, Callable[[Skeleton], Operation]] = {
    "over": armature_layering.Over,
    "add": armature_layering.Add,
    "subtract": armature_layering.Subtract,
}


def rotation_space(**options: Any) -> Choice:
    spaces = {
        "local": "Relative to each bone's parent, so that a layer turns with the body",
        "armature": "Relative to the rig, so that a layer keeps its aim however the hips turn",
    }
    return Choice("The space in which rotations are blended", "local", options=spaces, **options)


class Layering(NamedTuple):
    """One way to combine a top pose with a base."""

    operation: Operation
    is_over: bool
    #: In its place where the result is additive itself.
    on_additive: Operation

    @classmethod
    def of(cls, mode: str, space: str, context: Context) -> "Layering":
        if space == "armature":
            operation = _IN_ARMATURE_SPACE[mode](context.skeleton)
            return cls(operation, mode == "over", operation)
        operation = getattr(layering, mode)
        return cls(operation, mode == "over", layering.add_to_additive if mode == "add" else operation)

    def top_tick(self, tick: Tick) -> Tick:
        return tick if self.is_over else tick.but(is_additive=True)

    def plan(
        self,
        plan: Plan,
        weight: float,
        base: int,
        top: "PoseNode | BlendStack",
        mask: layering.Masking | None = None,
    ) -> int:
        if not weight:
            return base
        pose = top.plan(plan) if self.is_over else plan.branch(top.plan, is_additive=True)
        operation = self.on_additive if plan.is_additive else self.operation
        return plan.add(operation, (weight,), base, plan.add(mask, (), pose) if mask else pose)

    def motion(self, weight: float, top: PoseNode, context: Context) -> tuple[float, float]:
        """The weights of root motion that come from the base and from the top."""
        if self.is_over and weight and context.accumulator.is_used:
            return 1 - weight * top.root_bone_weight()[1], weight
        return 1.0, 0.0

    def root_bone_weight(self, weight: float, base: tuple[int, float], top: PoseNode) -> tuple[int, float]:
        bone, bone_weight = top.root_bone_weight()
        hidden = min(max(weight * bone_weight, 0.0), 1.0) if self.is_over else 0.0
        return bone if hidden > base[1] * (1 - hidden) else base[0], hidden + base[1] * (1 - hidden)


def masking(mask: Mapping[str, Any], invert: bool, context: Context) -> layering.Masking:
    table, layout = _weights(mask, context), context.layout
    weights = np.array([find(name, table, 0.0) for name in _mask_names(layout)])
    return layering.Masking(1 - weights if invert else weights, len(layout.bones))


def check_mask(node: Node, mask: Mapping[str, Any]) -> None:
    table = _weights(mask, node.context)
    known = {*_mask_names(node.context.layout), *node.context.rig.property_names}
    if unknown := [name for name in table if spelled(name, known) not in known]:
        node.warn(f"The mask has bones that this rig lacks: {listing(unknown, 3)}")


def _weights(mask: Mapping[str, Any], context: Context) -> Mapping[str, float]:
    table = weights_on(context.skeleton, mask) if JOINTS in mask else mask
    known = {*_mask_names(context.layout), *context.rig.property_names}
    present = {name: context.present_name(name, known) for name in table}
    return {name if present[name] in table else present[name]: weight for name, weight in table.items()}


def _mask_names(layout: Layout) -> tuple[str, ...]:
    return layout.bones + (layout.curve_owners or layout.curves)
