"""Evaluating a rig's graph on any frame, with scripts' hooks. Nothing here writes to the rig."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from ....runtime import AnimGraphError, Event, Plan, Player, Pose, Posture, Problem, RootDelta, Transform
from ....runtime.animation.blending import resolve
from ....runtime.animation.clip import Clip
from ....runtime.animation.plan import ConstantPose
from ....runtime.compiler.definition import Definition
from ....runtime.graph.context import Rig, Scene
from ....runtime.graph.node import Reads
from ....runtime.graph.own_keys import Override
from ....runtime.graph.parameters import Values
from ....runtime.rig.ground_space import ApplyRootDelta, GroundSpace
from ....runtime.rig.pose import Layout
from ...data import animation
from ...data.animated_ids import curve_label, split_curve_name
from ...scene import placement
from . import hooks
from .hooks import Hook

#: Blender stores a pose in 32 bits.
_LARGEST = 1e37
TOO_LARGE = Problem("The pose has values too large to store, so the rig is left at rest")


class RigBinding(NamedTuple):
    """Everything that a rig's poses depend on, apart from the inputs that change from frame to frame.

    When an edit changes it, the rig gets a new evaluator, which takes over all that still holds.
    """

    definition: Definition
    #: The clip that each action name stands for, or the reason why there is none.
    clips: Mapping[str, Clip | str]
    layout: Layout
    start: int
    frame_rate: float
    settings: Rig
    hooks: Mapping[str, list[Hook]]

    def clip(self, name: str) -> Clip:
        if isinstance(clip := self.clips[name], str):
            raise AnimGraphError(clip)
        return clip


class InputSource(Scene, Protocol):
    """The parameters and the scene on each frame: those of the timeline, or those of a take."""

    def values(self, frame: int) -> Values: ...

    def keyed_frame(self, frame: int) -> int:
        """The frame whose keys give those values. It is an earlier one where a loop repeats."""


class RigEvaluator:
    """Takes a binding and inputs, and gives plans, which `runtime.evaluate` turns into poses."""

    def __init__(
        self,
        obj: Any,
        binding: RigBinding,
        inputs: InputSource,
        shared_colliders: Callable[[str, float], Sequence[Any]],
        simulates: bool = True,
    ) -> None:
        self.obj, self.binding, self.inputs, self._hooks = obj, binding, inputs, binding.hooks
        force = partial(self.call_hooks, "force") if "force" in binding.hooks else None
        self._settings = replace(binding.settings, scene=inputs, neighbours=shared_colliders, force=force)
        self.player = self.new_player(simulates)
        self._context = context = self.player.instance.context
        #: What the graph's nodes read from the scene, and why any query could not be answered.
        self.queries, self.query_errors = context.queries, context.query_errors
        self.collections, self.paths = context.collections, context.paths

    def new_player(self, simulates: bool) -> Player:
        binding = self.binding
        values = self.values if "update" in self._hooks else self.inputs.values
        definition, layout, start = binding.definition, binding.layout, binding.start
        player = Player(definition, layout, binding.clip, values, start, binding.frame_rate, self._settings)
        player.instance.context.simulates = simulates
        return player

    def values(self, frame: int, tried: Values | None = None) -> Values:
        """The parameters on a frame, or those `tried` in their place, as the update hooks leave them."""
        updates, declared = self._hooks.get("update", []), self.binding.definition.parameters
        values = tried or self.inputs.values(frame)
        return hooks.updated(updates, self.obj, self.inputs.keyed_frame(frame), declared, values)

    def plan(self, frame: float, values: Values | None = None) -> Plan:
        """The graph's plan for a frame, unless an evaluate hook poses the rig itself."""
        plan = self.player.plan(frame, values)
        for hook in self._hooks.get("evaluate", ()) if self._hooks else ():
            rest = resolve(self.binding.layout.empty)
            posture = self.posture(frame, rest, plan.root_delta)
            if hooks.call(hook, self.obj, frame, posture):
                if (pose := posture.applied_to(rest)) is None:
                    raise AnimGraphError(f"The hook '{hook.__name__}' gave a pose that is not finite")
                plan.add(ConstantPose(pose))
                plan.steps[:] = plan.steps[-1:]
        return plan

    def post_evaluate(self, frame: float, pose: Pose, root_delta: RootDelta) -> None:
        for hook in self._hooks.get("post_evaluate", ()):
            hooks.call(hook, self.obj, frame, self.posture(frame, pose, root_delta))

    def call_hooks(self, kind: str, *arguments: Any) -> None:
        for hook in self._hooks.get(kind, ()):
            hooks.call(hook, self.obj, *arguments)

    def posture(self, frame: float, pose: Pose, root_delta: RootDelta) -> Posture:
        """An evaluated pose in armature space, with the rig's own keys and constraints applied."""
        obj, layout, settings = self.obj, self.binding.layout, self._settings
        is_plain = placement.is_plain(obj, without_root_motion=True)
        world = Transform.from_rows(placement.world(obj, [frame])[0] if is_plain else obj.matrix_world)
        if is_plain and self.root_motion == "object":
            world @= self.ground.transform(root_delta)
        if settings.own_keys_win and settings.own_keys and (keys := settings.own_keys(frame)):
            pose = Override(keys, layout)(np.empty(0), pose, keys.sampler(layout)(np.array([frame])))
        constraints, indirect = self._context.constraint_graph, animation.indirect(obj)
        addresses = {name: split_curve_name(name)[1] for name in constraints.driven_values}
        numbers = placement.numbers(obj, list(addresses.values()), [frame])[0].tolist()
        values = dict(zip(addresses, numbers, strict=True))
        posture = Posture(constraints, pose, world, values)
        queried = {query.name: i for i, query in enumerate(self.queries) if query.kind == "value"}
        for name in (name for name, address in addresses.items() if address in indirect):
            if name in queried:
                values[name] = self.inputs.read(round(frame))[queried[name]][0]
            else:
                posture.doubts[f"This may be off, as only Blender can evaluate '{curve_label(name)}'"] = None
        return posture

    def stage_of(self, key: Hashable) -> int | None:
        """The first stage of the graph that reads a parameter or a scene query, if any does."""
        return 0 if self._hooks else self.player.stages.of_inputs.get(key)

    @property
    def reads_origin(self) -> bool:
        """Whether its poses may depend on where the rig is in the world."""
        is_constrained = bool(self.queries) and self._context.constraint_graph.uses_world
        is_placed = Reads.ORIGIN in self.binding.definition.reads
        return bool(self._hooks or self.paths or is_constrained or is_placed)

    @property
    def last_step(self) -> tuple[list[Event], list[Problem]]:
        """The events and the problems of the last step. Evaluating its plan may add to the problems."""
        return self._context.events, self._context.problems

    @property
    def ground(self) -> GroundSpace:
        return self._context.ground

    @property
    def root_motion(self) -> str:
        """Where root motion goes: 'object', 'root_bone' or 'in_place'. Empty if the graph has none."""
        return self._context.rig.root_motion if self._context.accumulator.is_used else ""

    def moved(self, poses: Pose, root_deltas: Sequence[RootDelta]) -> Pose:
        """Each pose with its root delta added, if root motion goes to the root bone."""
        if self.root_motion != "root_bone":
            return poses
        roots = self.ground.independent(self._context.skeleton.children[-1])
        return ApplyRootDelta(self.ground, roots, poses.layout.empty)(np.array(root_deltas), poses)

    def has_other_objects(self) -> bool:
        """Whether an object that the graph asked for has since come, gone or changed its kind."""
        return (
            any(self.inputs.collision_objects(name) != found for name, found in self.collections.items())
            or any(self.inputs.path(name) != found for name, found in self.paths.items())
            or any(self.inputs.error(query) != error for query, error in self.query_errors.items())
        )

    def has_other_skeleton(self) -> bool:
        read = self._settings.skeleton
        return bool(read and self._context.uses_skeleton and self._context.skeleton is not read())


def is_storable(pose: Pose, root_delta: RootDelta) -> bool:
    return bool(np.vdot(pose.data, pose.data) < _LARGEST**2 and math.hypot(*root_delta) < _LARGEST)
