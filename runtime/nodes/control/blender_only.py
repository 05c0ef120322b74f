"""How a skeletal control reads bones that depend on an IK chain, a driver or an unsupported constraint."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from ...errors import AnimGraphError, DegenerateError
from ...graph.context import Context
from ...maths.transforms import Transform
from ...rig.constraint_graph import ConstraintGraph
from ...rig.pose import Pose
from ...rig.posture import Posture
from ...rig.scene_query import SceneQuery


class Readings(NamedTuple):
    """What Blender has evaluated for one frame."""

    bones: Mapping[int, Transform] = {}
    values: Mapping[str, float] = {}
    objects: Mapping[SceneQuery, Transform] = {}


class BlenderOnlyBones:
    """Such a bone is recorded from the finished pose, which serves only while the node does not move it.

    Otherwise the node is solved again, with IK chains and drivers evaluated in their detailed form.
    """

    def __init__(self, context: Context, relied_on: Collection[int], named: Collection[int]) -> None:
        self._graph = graph = context.constraint_graph
        has_scene = bool(context.rig.scene)
        self._bones = {bone: context.bone_reader(bone) for bone in _met(context, relied_on)}
        self._values: dict[str, Callable[[], tuple[float, ...]]] = {}
        self._objects: dict[SceneQuery, Callable[[], tuple[float, ...]]] = {}
        self.uses_world, owners = False, []
        for owner, bone in enumerate(graph.skeleton.bones if graph.unsure else ()):
            if not (forms := [each.detailed for each in bone.constraints if each.detailed]):
                continue
            curves = {value.curve for each in forms for value in each.driven_values()}
            curves -= set(graph.driven_values)
            objects = [query for each in forms for query in each.objects]
            # Recording takes time, so it is done only for what the node's own bones depend on.
            if (curves or objects) and not (has_scene and graph.moved_with([owner]) & {*relied_on, *named}):
                continue
            owners.append(owner)
            self.uses_world |= any(each.uses_world for each in forms)
            self._values |= {c: context.query(SceneQuery("value", c, default=(0.0,))) for c in sorted(curves)}
            self._objects |= {query: context.query(query) for query in objects}
        self._owners = frozenset(owners)

    def read(self) -> Readings:
        if not (self._bones or self._values or self._objects):
            return _NOTHING
        return Readings(
            {bone: read() for bone, read in self._bones.items()},
            {curve: read()[0] for curve, read in self._values.items()},
            {query: Transform(read()) for query, read in self._objects.items()},
        )

    def solve(self, solver: Callable[[Posture], None], pose: Posture, readings: Readings) -> Posture:
        """The solver may run more than once. Returns the pose that it has changed last."""
        recorded, graph = readings.bones, self._graph
        while True:
            pose.evaluated = recorded
            solver(pose)
            if not pose.blender_only:
                return pose
            moved = self._graph.moved_with(pose.before)
            kept = {bone: each for bone, each in recorded.items() if bone not in moved}
            if pose.blender_only <= kept.keys():
                return pose
            detailed = self._detailed()
            if graph is detailed and len(kept) == len(recorded):
                break
            recorded, graph = kept, detailed
            pose = pose.restarted(graph, readings.values, readings.objects)
        for bone in sorted(pose.blender_only & moved):
            for constraint in pose.unsupported(bone):
                about = f"'{constraint.name}' on '{pose.name(bone)}'"
                pose.refusal = (
                    pose.refusal or f"The node would change {about}, which only Blender can evaluate"
                )
        return pose

    def _detailed(self) -> ConstraintGraph:
        return self._graph.detailed(self._owners) if self._owners else self._graph


_NOTHING = Readings()


class ConstraintInputs(NamedTuple):
    """All that a rig's constraints read on one frame."""

    posture: Callable[[Pose], Posture]
    blender_only: BlenderOnlyBones
    readings: Readings

    def solve(self, solver: Callable[[Posture], None], pose: Posture) -> Posture:
        return self.blender_only.solve(solver, pose, self.readings)


def _met(context: Context, relied_on: Collection[int]) -> list[int]:
    """The bones that these depend on and only Blender can evaluate, however the switches are set."""
    found, graph = set[int](), context.constraint_graph
    bones = [bone for bone in relied_on if bone in graph.unsure]
    for value in (0.0, 0.5, 1.0) if bones else ():
        pose = Posture(graph, context.layout.empty, driven_values=dict.fromkeys(graph.driven_values, value))
        for bone in bones:
            # An error here is reported when the node is solved.
            with suppress(AnimGraphError, DegenerateError):
                pose[bone]
        found |= pose.blender_only
    return sorted(found)
