"""What a Bone Dynamics node meets: its own colliders, and the scene's meshes and forces."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ...dynamics.colliders import KINDS, Collider, unscaled
from ...dynamics.entries import HasColliders
from ...dynamics.forces import SceneForces
from ...dynamics.meshes import Obstacle
from ...dynamics.solver import transformed
from ...errors import AnimGraphError, listing, suggestion
from ...maths.arrays import Floats
from ...maths.transforms import IDENTITY, Quat, Transform, Vec
from ...rig.posture import Posture
from ...rig.scene_query import CollisionObject, SceneQuery
from .base import DynamicsNode
from .wind_fields import WindFields

_LISTS = dict(zip(KINDS, ("spherical_limits", "capsule_limits", "box_limits", "planar_limits"), strict=True))
_CALM = (*SceneForces().wind, *SceneForces().gravity)
#: Gives a bone's or an object's transform in armature space.
Attachment = Callable[[Posture], Transform]


class _AttachedCollider(NamedTuple):
    kind: str
    attachment: Attachment
    offset: Transform
    #: In the armature's units.
    size: tuple[float, ...]


class CollisionScene:
    def __init__(self, node: DynamicsNode) -> None:
        self._node, self._context = node, node.context
        self._attached: list[_AttachedCollider] = []
        self._props: list[tuple[Callable[[], CollisionObject], Attachment]] = []
        #: What each bone is read by.
        self._attachments: dict[int, Attachment] = {}
        for holder in (node, node.limits_data_asset):
            if holder is not None:
                self._attached += self._listed(holder)
        if node.physics_asset_for_limits:
            self._attached += self._bodies(node.physics_asset_for_limits)
        self._attached.sort(key=lambda attached: KINDS.index(attached.kind))
        if node.allow_world_collision:
            self._add_meshes(node.collision_collection)
        feels_wind = node.enable_wind or any(force.type == "wind" for force in node.external_forces)
        is_outdoors = feels_wind or node.use_default_gravity_z_project_setting or node.external_forces
        calm = SceneQuery("weather", default=_CALM)
        self._scene_forces = self._context.query(calm) if is_outdoors else None
        self._wind_fields = WindFields(self._context, node.warn) if feels_wind else None

    def scene_forces(self, world: Transform, targets: Floats) -> SceneForces:
        """`targets` are in armature space."""
        if not self._scene_forces:
            return SceneForces()
        reading, wind_fields = self._scene_forces(), self._wind_fields
        field_winds = wind_fields.field_winds(transformed(world, targets)) if wind_fields else []
        return SceneForces(Vec(*reading[:3]), Vec(*reading[3:]), field_winds)

    def bone(self, bone: int) -> Attachment:
        """One that depends on what only Blender can evaluate is read from its evaluation, and recorded."""
        if bone < 0:
            return lambda pose: IDENTITY
        if bone not in self._attachments:
            context = self._context
            self._attachments[bone] = lambda pose: pose[bone]
            if bone in context.constraint_graph.unsure and context.rig.scene:
                read = context.bone_reader(bone)
                self._attachments[bone] = lambda pose: read()
        return self._attachments[bone]

    def colliders(self, pose: Posture) -> list[Collider]:
        """Its own, in armature space."""
        return [
            Collider(kind, unscaled(attachment(pose) @ offset), size)
            for kind, attachment, offset, size in self._attached
        ]

    def obstacles(self, pose: Posture, into: Transform) -> list[Obstacle]:
        """`into` leads from armature space to the simulation's."""
        found = []
        for shape, attachment in self._props:
            prop = shape()
            back = into @ attachment(pose) @ prop.offset
            if prop.nearest and all(any(axis) for axis in back.axes):
                own = self._node.chains.place.get(pose.index(prop.bone), -1) if prop.bone else -1
                found.append(Obstacle(prop.nearest, back.inverted(), back, own, prop.vertices, prop.shaped))
        return found

    def _bodies(self, collection: str) -> list[_AttachedCollider]:
        props = self._context.props(collection)
        if loose := [prop.name for prop in props if not (prop.shape or prop.body)]:
            names = listing(loose, 3)
            self._node.warn(f"Rigid Bodies: these have no rigid body, so they do not collide: {names}")
        others = [prop for prop in props if prop.body]
        solids = [replace(prop, nearest=prop.hull, query=None) if prop.hull else prop for prop in others]
        self._add_solids("Rigid Bodies", solids)
        shaped = [prop for prop in props if prop.shape]
        return [_AttachedCollider(p.shape, self._attachment_of(p), p.offset, p.size) for p in shaped]

    def _add_meshes(self, collection: str) -> None:
        if not collection:
            raise AnimGraphError("World Collision: no collection of meshes is chosen")
        props = [prop for prop in self._context.props(collection) if not self._ignores(prop)]
        self._add_solids("World Collision", props)

    def _add_solids(self, setting: str, props: list[CollisionObject]) -> None:
        for prop in [prop for prop in props if not prop.is_solid][:3]:
            self._node.warn(f"{setting} leaves out '{prop.name}', which {prop.caveat}")
        self._props += [(self._context.shape_reader(p), self._attachment_of(p)) for p in props if p.is_solid]

    def _ignores(self, prop: CollisionObject) -> bool:
        node = self._node
        is_listed = prop.bone in node.ignore_bones or prop.bone.startswith(node.ignore_bone_name_prefix)
        return prop.is_own and (node.ignore_self_component or is_listed)

    def _attachment_of(self, prop: CollisionObject) -> Attachment:
        return self.bone(self._context.skeleton.index[prop.bone]) if prop.bone else self._object(prop.name)

    def _object(self, name: str) -> Attachment:
        read = self._context.query(SceneQuery("object", name))
        return lambda pose: pose.world.inverted() @ Transform(read())

    def _listed(self, holder: HasColliders) -> Iterator[_AttachedCollider]:
        for kind, key in _LISTS.items():
            for number, limit in enumerate(getattr(holder, key), 1):
                try:
                    yield self._attach(kind, limit)
                except AnimGraphError as error:
                    self._node.warn(f"{kind.title()} {number} is off: {error}", is_error=True)

    def _attach(self, kind: str, limit: Any) -> _AttachedCollider:
        unit, index, name = self._node.unit, self._context.skeleton.index, limit.driving_bone
        sizes = [getattr(limit, key) for key in ("radius", "length") if key in limit.fields]
        size = tuple(getattr(limit, "extent", sizes))
        if min(size, default=1.0) <= 0:
            raise AnimGraphError("its radius and size must be above 0")
        if limit.driving_object:
            attachment = self._object(limit.driving_object)
        elif name in index or (kind == "plane" and not name):
            attachment = self.bone(index.get(name, -1))
        else:
            missing = f"the rig has no bone '{name}'{suggestion(name, index)}"
            raise AnimGraphError(missing if name else "no bone is chosen")
        location = [part * (1.0 if limit.driving_object else unit) for part in limit.offset_location]
        sign = -1 if getattr(limit, "limit_type", "") == "inner" else 1
        offset = Transform.of(location, Quat.from_euler(limit.offset_rotation))
        return _AttachedCollider(kind, attachment, offset, tuple(part * unit * sign for part in size))
