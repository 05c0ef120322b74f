"""Answering a graph's scene queries: from keys where possible, and otherwise from recorded inputs."""

from array import array
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from mathutils import Matrix

from ....runtime import Problem, Transform
from ....runtime.errors import suggestion
from ....runtime.graph.add_on_nodes import ADD_ON_ERRORS
from ....runtime.maths.arrays import Floats
from ....runtime.names import spelled
from ....runtime.nodes.dynamics.own_skin import OWN_SKIN
from ....runtime.nodes.dynamics.wind_fields import WIND_ABSORBERS, WIND_FIELDS
from ....runtime.rig.scene_query import CollisionObject, Reading, SceneQuery
from ...data import animation
from ...data.animated_ids import split_curve_name
from ...data.paths import Address
from ...scene import forces, placement
from ...scene.collision_objects import collision_objects_in, mesh_in_wind
from ...scene.curve_points import evaluated_curve_points
from ...scene.mesh_arrays import vertices
from ...scene.platforms import with_motion
from ...scene.skin import own_meshes, skin_of
from ...storage.armature import pose_bones
from ...storage.settings import root_motion_of
from ...storage.targets import find_collection, find_object, objects_in
from .sources import Sources

_LOCATIONS = ("location", "delta_location")


class SceneReader:
    def __init__(self) -> None:
        self.rig: Any = None
        #: The one that the rig is shown in, whose wind and gravity it feels.
        self.scene: Any = None
        self.queries: Sequence[SceneQuery] = ()
        #: Those that only Blender's evaluation can answer.
        self.recorded: list[SceneQuery] = []
        #: The session IDs of the data-blocks that the others depend on.
        self.watched: set[int] = set()
        #: Whether any reading depends on a rigid body that is not Animated.
        self.is_simulated = False
        #: Whether an object that is added to the scene may concern them.
        self.is_open = False
        #: What has gone wrong in the `pre_update` of other add-ons' nodes, by the name of the query.
        self.node_errors: dict[str, Problem] = {}
        #: An unkeyed object that carries all that the graph reads, if there is one. Readings leave out its
        #: location, so that moving it changes none.
        self._origin: Any = None
        self._winds: list[Any] = []
        self._gravity: object = None
        #: The session IDs of the character's rendered meshes, if the chains collide with all of those.
        self._skin: list[int] | None = None

    def error(self, query: SceneQuery) -> str:
        if query.kind not in ("object", "body"):
            return ""
        if (obj := find_object(query.name, self.rig)) is None:
            return f"there is no object '{query.name}'"
        if query.kind == "body":
            return "" if obj.rigid_body else f"'{query.name}' is not a rigid body"
        if query.bone and obj == self.rig:
            return f"'{query.name}' is the rig itself; choose Bone for one of its bones"
        names = [bone.name for bone in pose_bones(obj)]
        is_found = not query.bone or spelled(query.bone, names) in names
        return "" if is_found else f"'{query.name}' has no bone '{query.bone}'{suggestion(query.bone, names)}"

    def collision_objects(self, name: str) -> list[CollisionObject] | None:
        if name == WIND_FIELDS:
            return [
                forces.as_collision_object(obj, self.rig) for obj in forces.winds(self.scene, are_local=True)
            ]
        if name == WIND_ABSORBERS:
            return [mesh_in_wind(obj, self.rig) for obj in forces.absorbers(self.scene)]
        if name.startswith(OWN_SKIN):
            return [found for obj in self.skinned([name]) if (found := skin_of(obj, self.rig))]
        collection = find_collection(name, self.rig)
        return with_motion(collision_objects_in(collection, self.rig), self.rig) if collection else None

    def skinned(self, collections: Collection[str]) -> list[Any]:
        """The meshes that those of these names stand for which ask for the rig's skin."""
        names = (name.removeprefix(OWN_SKIN) for name in collections if name.startswith(OWN_SKIN))
        return [obj for name in names for obj in own_meshes(self.rig, self.scene, name)]

    def refresh(
        self, queries: Sequence[SceneQuery], collections: Collection[str], reads_origin: bool
    ) -> None:
        feels_wind = any(query.kind == "weather" for query in queries)
        self._winds = forces.winds(self.scene, are_local=False) if feels_wind else []
        self._gravity = self._scene_gravity() if feels_wind else None
        self._skin = self._rendered_skin() if OWN_SKIN in collections else None
        self.is_open = feels_wind or bool(collections)
        self.queries, self.recorded = queries, [query for query in queries if not self._is_keyed(query)]
        has_others = any(name != OWN_SKIN for name in collections)
        self._origin = None if reads_origin or has_others or self.recorded else self._carrier()
        found = (find_collection(name, self.rig) for name in collections)
        collected = [obj for each in filter(None, found) for obj in objects_in(each, self.rig)]
        collected += self.skinned(collections)
        sources = (obj for query in queries for obj in self.sources(query))
        objects = [each for obj in (*collected, *sources) for each in placement.lineage(obj)]
        reads_body = any(query.kind == "body" for query in queries)
        self.is_simulated = reads_body or any(map(placement.is_simulated, objects))
        animated = [*objects, self.scene] if feels_wind else objects
        actions = [data.action for each in animated if (data := each.animation_data) and data.action]
        shapes = [each.data for each in objects if each.type in ("CURVE", "MESH")]
        shapes += [keys for each in shapes if (keys := each.shape_keys)]
        self.watched = {block.session_uid for block in (*objects, *actions, *shapes)}
        # Any mesh may be given an absorption.
        if WIND_ABSORBERS in collections:
            self.watched.update(obj.session_uid for obj in self.scene.objects if obj.type == "MESH")

    def keyed_sources(self, query: SceneQuery) -> Sources:
        """For a query that is not recorded."""
        found = Sources(self.scene)
        found.add(bool(self._origin))
        for path in _LOCATIONS if self._origin else ():
            found.leave_out(self._origin, path)
        if query.kind == "value":
            found.value(self.rig, split_curve_name(query.name)[1][0])
        elif query.kind == "absorption":
            for path, _ in forces.ABSORPTION:
                found.value(self.object_of(query), path)
        else:
            for obj in self.sources(query):
                found.transform(obj)
                if query.kind in ("weather", "fan"):
                    found.value(obj, "hide_viewport")
        if query.kind == "weather":
            found.value(self.scene, "gravity")
            found.add(self.scene.use_gravity)
        return found

    def has_other_scene(self) -> bool:
        """In its gravity, the collections that may hold wind, or the skin. Blender tags it for too much."""
        has_other_skin = self._skin is not None and self._skin != self._rendered_skin()
        return has_other_skin or (self._gravity is not None and self._gravity != self._scene_gravity())

    def _rendered_skin(self) -> list[int]:
        return [obj.session_uid for obj in self.skinned([OWN_SKIN])]

    def _scene_gravity(self) -> object:
        return self.scene.use_gravity, self.scene.gravity[:], forces.enabled_collections(self.scene)

    @property
    def addresses(self) -> list[Address]:
        """The address of each recorded number."""
        return [
            (f"{p.kind}:{p.name}:{p.bone}", index) for p in self.recorded for index in range(len(p.default))
        ]

    @property
    def first_step(self) -> int | None:
        """The frame on which the scene's rigid bodies first move."""
        world = self.scene.rigidbody_world
        return world.point_cache.frame_start + 1 if world else None

    def sources(self, query: SceneQuery) -> list[Any]:
        """The objects that a reading depends on."""
        return self._winds if query.kind == "weather" else [self.object_of(query)]

    def object_of(self, query: SceneQuery) -> Any:
        names_object = query.kind in ("object", "body", "fan", "route", "surface", "absorption")
        return find_object(query.name, self.rig) if names_object else self.rig

    def bone_of(self, query: SceneQuery) -> str:
        """As its armature spells it."""
        pose = self.object_of(query).pose
        return spelled(query.bone, pose.bones.keys()) if query.bone and pose else query.bone

    def table(self, frames: placement.Frames, recorded: Floats) -> Floats:
        """(frame, number), given the recorded numbers on those frames."""
        edges = pairwise(accumulate((len(query.default) for query in self.recorded), initial=0))
        known = {
            query: recorded[:, start:end] for query, (start, end) in zip(self.recorded, edges, strict=True)
        }
        columns = [known[query] if query in known else self._keyed(query, frames) for query in self.queries]
        return np.hstack(columns)

    def readings(self, table: Floats) -> list[list[Reading]]:
        edges = list(pairwise(accumulate((len(query.default) for query in self.queries), initial=0)))
        if any(query.kind == "surface" for query in self.queries):
            # Python's own numbers would take four times the memory, and most of the time.
            kinds: list[Any] = [_packed if each.kind == "surface" else _listed for each in self.queries]
            return [[kind(row[a:b]) for kind, (a, b) in zip(kinds, edges, strict=True)] for row in table]
        return [[tuple(row[start:end]) for start, end in edges] for row in table.tolist()]

    def observe(self, depsgraph: Any) -> list[float]:
        """The recorded numbers, as Blender has evaluated them."""
        return [number for query in self.recorded for number in self._evaluated(query, depsgraph)]

    def _carrier(self) -> Any:
        placed = [self.object_of(query) for query in self.queries if query.kind in ("rig", "object")]
        tops = {placement.lineage(obj)[-1] for obj in placed}
        if len(tops) != 1 or tops & set(self._winds):
            return None
        animated = animation.keyed(top := tops.pop()) | animation.indirect(top)
        return None if any(path in _LOCATIONS for path, _ in animated) else top

    def _is_keyed(self, query: SceneQuery) -> bool:
        if query.kind == "value":
            return split_curve_name(query.name)[1] not in animation.indirect(self.rig)
        if query.kind == "absorption":
            return animation.indirect(self.object_of(query)).isdisjoint(forces.ABSORPTION)
        if query.kind in ("weather", "fan"):
            return all(map(forces.is_keyed, self.sources(query)))
        is_transform = query.kind in ("rig", "object") and not query.bone
        is_rig = query.kind == "rig"
        return is_transform and placement.is_plain(self.object_of(query), without_root_motion=is_rig)

    def _keyed(self, query: SceneQuery, frames: placement.Frames) -> Floats:
        if query.kind == "value":
            return placement.numbers(self.rig, [split_curve_name(query.name)[1]], frames)
        if query.kind == "weather":
            return forces.scene_forces(self.scene, self._winds, frames)
        if query.kind == "fan":
            return forces.wind_field(self.object_of(query), frames)
        if query.kind == "absorption":
            return forces.absorption(self.object_of(query), frames)
        world = placement.from_own_origin if self._origin else placement.world
        return world(self.object_of(query), frames)[:, :3].reshape(-1, 12)

    def _evaluated(self, query: SceneQuery, depsgraph: Any) -> Sequence[float]:
        obj = self.object_of(query).evaluated_get(depsgraph)
        if query.function:
            return self._asked(query, partial(query.function, obj, depsgraph))
        if query.kind == "value":
            return placement.numbers(obj, [split_curve_name(query.name)[1]], None)[0].tolist()
        if query.kind == "weather":
            fields = [each.evaluated_get(depsgraph) for each in self._winds]
            return forces.scene_forces(self.scene, fields, None)[0].tolist()
        if query.kind == "fan":
            return forces.wind_field(obj, None)[0].tolist()
        if query.kind == "absorption":
            return forces.absorption(obj, None)[0].tolist()
        if query.kind == "route":
            return evaluated_curve_points(obj, depsgraph).as_reading(len(query.default) // 3 - 1)
        if query.kind == "surface":
            return self._surface(query, obj)
        if query.kind == "bone":
            return Transform.from_rows(obj.pose.bones[query.bone].matrix)
        matrix, flags = obj.matrix_world, []
        if query.kind == "body":
            body = obj.rigid_body
            if body.type != "ACTIVE" or body.kinematic or not body.enabled:
                return query.default
            matrix, flags = matrix @ self._offset(self.object_of(query), query.bone).inverted_safe(), [1.0]
        elif query.bone:
            matrix = matrix @ obj.pose.bones[self.bone_of(query)].matrix
        elif query.kind == "rig" and root_motion_of(self.rig) == "object":
            matrix = placement.evaluated_world(obj)
        return [*matrix[0], *matrix[1], *matrix[2], *flags]

    def _surface(self, query: SceneQuery, obj: Any) -> Sequence[float]:
        points = vertices(obj.data)
        self.node_errors.pop(query.name, None)
        if len(points) == query.vertex_count:
            return (points[np.frombuffer(query.kept, "i")] if query.kept else points).ravel().tolist()
        message = f"Nothing can touch or stand on mesh '{query.name}', as its number of vertices changes"
        self.node_errors[query.name] = Problem(message)
        return query.default

    def _asked(self, query: SceneQuery, ask: Callable[[], Iterable[float]]) -> Sequence[float]:
        try:
            numbers = [float(number) for number in ask()]
            if len(numbers) == len(query.default):
                self.node_errors.pop(query.name, None)
                return numbers
            message = f"Its pre_update gave {len(numbers)} numbers, not {len(query.default)}"
        except ADD_ON_ERRORS as error:
            message = f"Its pre_update failed: {error!r}"
        self.node_errors[query.name] = Problem(message, query.name.partition(" ")[2])
        return query.default

    def _offset(self, body: Any, name: str) -> Matrix:
        """Where a body is, seen from its bone, before the simulation moves it."""
        bone, own = self.rig.data.bones[name], body.matrix_parent_inverse @ body.matrix_basis
        if body.parent == self.rig and body.parent_type == "BONE" and body.parent_bone == name:
            return Matrix.Translation((0.0, bone.length, 0.0)) @ own
        start = [self.rig.animgraph.start_frame]
        rig, world = (Matrix(placement.world(each, start)[0].tolist()) for each in (self.rig, body))
        return (rig @ bone.matrix_local).inverted_safe() @ world


def _listed(numbers: Floats) -> Reading:
    return tuple(numbers.tolist())


def _packed(numbers: Floats) -> Sequence[float]:
    return array("d", numbers.tobytes())
