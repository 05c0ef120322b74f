"""Answering a graph's probes: from keys where those tell, and otherwise from the record."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from mathutils import Matrix

from ....runtime import Problem, Transform
from ....runtime.errors import suggestion
from ....runtime.graph.add_on_nodes import SLIPS
from ....runtime.maths.arrays import Floats
from ....runtime.names import spelled
from ....runtime.nodes.dynamics.wind_fields import FANS
from ....runtime.rig.scene_query import Probe, Prop, Reading
from ...data import animation
from ...data.animated_ids import split_curve_name
from ...data.paths import Address
from ...scene import forces, placement
from ...scene.collision_objects import props_in, vertices
from ...scene.curve_points import evaluated_route
from ...storage.armature import pose_bones
from ...storage.settings import root_motion_of
from ...storage.targets import find_collection, find_object, objects_in


class Senses:
    def __init__(self) -> None:
        self.rig: Any = None
        #: The one that the rig is shown in, whose wind and gravity it feels.
        self.scene: Any = None
        self.probes: Sequence[Probe] = ()
        #: Those that only Blender's evaluation can answer.
        self.recorded: list[Probe] = []
        #: The session IDs of the data-blocks that the others depend on.
        self.watched: set[int] = set()
        #: Whether any reading depends on a rigid body that is not Animated.
        self.is_simulated = False
        #: Whether an object that is added to the scene may concern them.
        self.is_open = False
        #: What has gone wrong in the `pre_update` of other add-ons' nodes, by the name of the probe.
        self.slips: dict[str, Problem] = {}
        self._winds: list[Any] = []
        self._gravity: object = None

    def fault(self, probe: Probe) -> str:
        if probe.kind not in ("object", "body"):
            return ""
        if (obj := find_object(probe.name, self.rig)) is None:
            return f"there is no object '{probe.name}'"
        if probe.kind == "body":
            return "" if obj.rigid_body else f"'{probe.name}' is not a rigid body"
        if probe.bone and obj == self.rig:
            return f"'{probe.name}' is the rig itself; choose Bone for one of its bones"
        names = [bone.name for bone in pose_bones(obj)]
        is_found = not probe.bone or spelled(probe.bone, names) in names
        return "" if is_found else f"'{probe.name}' has no bone '{probe.bone}'{suggestion(probe.bone, names)}"

    def props(self, name: str) -> list[Prop] | None:
        if name == FANS:
            return [
                Prop(obj.name_full, caveat=forces.caveat(obj))
                for obj in forces.winds(self.scene, are_fans=True)
            ]
        return props_in(collection, self.rig) if (collection := find_collection(name, self.rig)) else None

    def refresh(self, probes: Sequence[Probe], collections: Collection[str]) -> None:
        feels_wind = any(probe.kind == "weather" for probe in probes)
        self._winds = forces.winds(self.scene, are_fans=False) if feels_wind else []
        self._gravity = self._scene_gravity() if feels_wind else None
        self.is_open = feels_wind or bool(collections)
        self.probes, self.recorded = probes, [probe for probe in probes if not self._is_keyed(probe)]
        found = (find_collection(name, self.rig) for name in collections)
        props = [obj for each in filter(None, found) for obj in objects_in(each, self.rig)]
        objects = [
            each
            for obj in (*props, *(o for p in probes for o in self.sources(p)))
            for each in placement.lineage(obj)
        ]
        self.is_simulated = any(probe.kind == "body" for probe in probes) or any(
            map(placement.is_simulated, objects)
        )
        animated = [*objects, self.scene] if feels_wind else objects
        actions = [data.action for each in animated if (data := each.animation_data) and data.action]
        shapes = [each.data for each in objects if each.type in ("CURVE", "MESH")]
        self.watched = {block.session_uid for block in (*objects, *actions, *shapes)}

    def has_other_gravity(self) -> bool:
        """Or other collections that may hold wind. Blender tags the scene for too much to tell."""
        return self._gravity is not None and self._gravity != self._scene_gravity()

    def _scene_gravity(self) -> object:
        return self.scene.use_gravity, self.scene.gravity[:], forces.enabled_collections(self.scene)

    @property
    def addresses(self) -> list[Address]:
        """Of the recorded numbers."""
        return [
            (f"{p.kind}:{p.name}:{p.bone}", index) for p in self.recorded for index in range(len(p.default))
        ]

    @property
    def first_step(self) -> int | None:
        """The frame on which the scene's rigid bodies first move."""
        world = self.scene.rigidbody_world
        return world.point_cache.frame_start + 1 if world else None

    def sources(self, probe: Probe) -> list[Any]:
        """The objects that a reading depends on."""
        return self._winds if probe.kind == "weather" else [self.object_of(probe)]

    def object_of(self, probe: Probe) -> Any:
        return (
            find_object(probe.name, self.rig)
            if probe.kind in ("object", "body", "fan", "route", "surface")
            else self.rig
        )

    def bone_of(self, probe: Probe) -> str:
        """As its armature spells it."""
        pose = self.object_of(probe).pose
        return spelled(probe.bone, pose.bones.keys()) if probe.bone and pose else probe.bone

    def table(self, frames: placement.Frames, recorded: Floats) -> Floats:
        """(frame, number), given the recorded numbers on those frames."""
        edges = pairwise(accumulate((len(probe.default) for probe in self.recorded), initial=0))
        known = {
            probe: recorded[:, start:end] for probe, (start, end) in zip(self.recorded, edges, strict=True)
        }
        return np.hstack(
            [known[probe] if probe in known else self._keyed(probe, frames) for probe in self.probes]
        )

    def readings(self, table: Floats) -> list[list[Reading]]:
        edges = list(pairwise(accumulate((len(probe.default) for probe in self.probes), initial=0)))
        return [[tuple(row[start:end]) for start, end in edges] for row in table.tolist()]

    def observe(self, depsgraph: Any) -> list[float]:
        """The recorded numbers, as Blender has evaluated them."""
        return [number for probe in self.recorded for number in self._evaluated(probe, depsgraph)]

    def _is_keyed(self, probe: Probe) -> bool:
        if probe.kind == "value":
            return split_curve_name(probe.name)[1] not in animation.indirect(self.rig)
        if probe.kind in ("weather", "fan"):
            return all(map(forces.is_keyed, self.sources(probe)))
        is_placed = probe.kind in ("rig", "object") and not probe.bone
        return is_placed and placement.is_plain(
            self.object_of(probe), without_root_motion=probe.kind == "rig"
        )

    def _keyed(self, probe: Probe, frames: placement.Frames) -> Floats:
        if probe.kind == "value":
            return placement.numbers(self.rig, [split_curve_name(probe.name)[1]], frames)
        if probe.kind == "weather":
            return forces.weather(self.scene, self._winds, frames)
        if probe.kind == "fan":
            return forces.fan(self.object_of(probe), frames)
        return placement.world(self.object_of(probe), frames)[:, :3].reshape(-1, 12)

    def _evaluated(self, probe: Probe, depsgraph: Any) -> Sequence[float]:
        obj = self.object_of(probe).evaluated_get(depsgraph)
        if probe.function:
            return self._asked(probe, partial(probe.function, obj, depsgraph))
        if probe.kind == "value":
            return placement.numbers(obj, [split_curve_name(probe.name)[1]], None)[0].tolist()
        if probe.kind == "weather":
            fields = [each.evaluated_get(depsgraph) for each in self._winds]
            return forces.weather(self.scene, fields, None)[0].tolist()
        if probe.kind == "fan":
            return forces.fan(obj, None)[0].tolist()
        if probe.kind == "route":
            return evaluated_route(obj, depsgraph).as_reading(len(probe.default) // 3 - 1)
        if probe.kind == "surface":
            return self._surface(probe, obj)
        if probe.kind == "bone":
            return Transform.from_rows(obj.pose.bones[probe.bone].matrix)
        matrix, flags = obj.matrix_world, []
        if probe.kind == "body":
            body = obj.rigid_body
            if body.type != "ACTIVE" or body.kinematic or not body.enabled:
                return probe.default
            matrix, flags = matrix @ self._offset(self.object_of(probe), probe.bone).inverted_safe(), [1.0]
        elif probe.bone:
            matrix = matrix @ obj.pose.bones[self.bone_of(probe)].matrix
        elif probe.kind == "rig" and root_motion_of(self.rig) == "object":
            matrix = (
                matrix @ obj.matrix_basis.inverted_safe() @ Matrix(placement.basis(obj, None)[0].tolist())
            )
        return [*matrix[0], *matrix[1], *matrix[2], *flags]

    def _surface(self, probe: Probe, obj: Any) -> Sequence[float]:
        numbers = vertices(obj.data).ravel().tolist()
        self.slips.pop(probe.name, None)
        if len(numbers) == len(probe.default):
            return numbers
        self.slips[probe.name] = Problem(
            f"Nothing can touch or stand on mesh '{probe.name}', as its number of vertices changes"
        )
        return probe.default

    def _asked(self, probe: Probe, ask: Callable[[], Iterable[float]]) -> Sequence[float]:
        try:
            numbers = [float(number) for number in ask()]
            if len(numbers) == len(probe.default):
                self.slips.pop(probe.name, None)
                return numbers
            message = f"Its pre_update gave {len(numbers)} numbers, not {len(probe.default)}"
        except SLIPS as fault:
            message = f"Its pre_update failed: {fault!r}"
        self.slips[probe.name] = Problem(message, probe.name.partition(" ")[2])
        return probe.default

    def _offset(self, body: Any, name: str) -> Matrix:
        """Where a body is, seen from its bone, before the simulation moves it."""
        bone, own = self.rig.data.bones[name], body.matrix_parent_inverse @ body.matrix_basis
        if body.parent == self.rig and body.parent_type == "BONE" and body.parent_bone == name:
            return Matrix.Translation((0.0, bone.length, 0.0)) @ own
        start = [self.rig.animgraph.start_frame]
        rig, placed = (Matrix(placement.world(each, start)[0].tolist()) for each in (self.rig, body))
        return (rig @ bone.matrix_local).inverted_safe() @ placed
