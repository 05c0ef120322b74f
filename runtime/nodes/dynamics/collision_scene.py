"""What a Bone Dynamics node meets: its own colliders, and the scene's meshes and forces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...dynamics.colliders import KINDS, Collider, unscaled
from ...dynamics.deforming_meshes import DeformingMesh
from ...dynamics.entries import HasColliders
from ...dynamics.forces import SceneForces
from ...dynamics.meshes import Obstacle, RigidMesh
from ...dynamics.particles import Particles
from ...dynamics.rows import transformed
from ...errors import AnimGraphError, listing, suggestion
from ...maths.arrays import Floats
from ...maths.transforms import IDENTITY, Quat, Transform, Vec
from ...rig.posture import Posture
from ...rig.scene_query import CollisionObject, SceneQuery
from .base import DynamicsNode
from .own_skin import OWN_SKIN, OwnSkin
from .wind_fields import WindFields

_LISTS = dict(zip(KINDS, ("spherical_limits", "capsule_limits", "box_limits", "planar_limits"), strict=True))
_INDOORS = SceneForces()
_CALM = (*_INDOORS.wind, *_INDOORS.gravity)
#: What a CollisionScene has read of the scene on one frame.
Readings = Sequence[Any]
#: Gives a bone's or an object's transform in armature space.
Attachment = Callable[[Posture, Readings], Transform]


class _AttachedCollider(NamedTuple):
    kind: str
    attachment: Attachment
    offset: Transform
    #: In the armature's units.
    size: tuple[float, ...]


class CollisionScene:
    """Only `capture` reads the scene, so the rest may be called long after its frame."""

    def __init__(self, node: DynamicsNode) -> None:
        self._node, self._context = node, node.context
        self._attached: list[_AttachedCollider] = []
        self._readers: list[Callable[[], Any]] = []
        #: Each mesh, by its index among the readings.
        self._solids: list[tuple[int, Attachment]] = []
        #: The rig's skin, with its recorded meshes in that form, and with its bones.
        self._skin: tuple[OwnSkin, list[tuple[int, Attachment]], list[Attachment]] | None = None
        #: The bones that are read from the pose.
        self.posed_bones: list[int] = []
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
        self._weather = self._reading(self._context.query(calm)) if is_outdoors else None
        self._winds = self._reading(WindFields(self._context, node.warn).capture) if feels_wind else None

    def capture(self) -> Readings:
        return [read() for read in self._readers]

    def scene_forces(self, readings: Readings, world: Transform, targets: Floats) -> SceneForces:
        """`targets` are in armature space."""
        if self._weather is None:
            return _INDOORS
        weather, winds = readings[self._weather], () if self._winds is None else readings[self._winds]
        points = transformed(world, targets) if winds else targets
        return SceneForces(Vec(*weather[:3]), Vec(*weather[3:]), [wind(points) for wind in winds])

    def bone(self, bone: int) -> Attachment:
        """One that depends on what only Blender can evaluate is read from its evaluation, and recorded."""
        if bone < 0:
            return lambda pose, readings: IDENTITY
        if bone not in self._attachments:
            context = self._context
            if bone in context.constraint_graph.unsure and context.rig.scene:
                index = self._reading(context.bone_reader(bone))
                self._attachments[bone] = lambda pose, readings: readings[index]
            else:
                self.posed_bones.append(bone)
                self._attachments[bone] = lambda pose, readings: pose[bone]
        return self._attachments[bone]

    def colliders(self, pose: Posture, readings: Readings) -> list[Collider]:
        """Its own, in armature space."""
        return [
            Collider(kind, unscaled(attachment(pose, readings) @ offset), size)
            for kind, attachment, offset, size in self._attached
        ]

    def colliders_at_rest(self) -> list[Collider | None]:
        """As `colliders`, in the rest pose. One that no bone carries has no place there."""
        rest = self._context.skeleton.rest
        bones = {each: Transform.from_rows(rest[bone].tolist()) for bone, each in self._attachments.items()}
        return [
            Collider(kind, unscaled(bones[attachment] @ offset), size) if attachment in bones else None
            for kind, attachment, offset, size in self._attached
        ]

    def obstacles(
        self, pose: Posture, readings: Readings, into: Transform, particles: Particles
    ) -> list[Obstacle]:
        """`into` leads from armature space to the simulation's."""
        found: list[Obstacle] = []
        for shape, attachment in self._solids:
            obj = readings[shape]
            back = into @ attachment(pose, readings) @ obj.offset
            own = self._node.chains.index.get(pose.index(obj.bone), -1) if obj.bone else -1
            if obj.vertices is not None:
                triangles = obj.triangles if back.volume > 0 else obj.triangles[:, ::-1]
                found.append(
                    DeformingMesh(transformed(back.scaled(obj.stretch), obj.vertices), triangles, own)
                )
            elif obj.nearest and all(any(axis) for axis in back.axes):
                found.append(RigidMesh(obj.nearest, back.inverted(), back, own))
        if self._skin:
            skin, meshes, bones = self._skin
            recorded = [transformed(at(pose, readings), readings[shape].vertices) for shape, at in meshes]
            found.append(skin.posed(recorded, [bone(pose, readings) for bone in bones], into, particles))
        return found

    def _reading(self, read: Callable[[], Any]) -> int:
        """The index among the readings of what a function gives."""
        self._readers.append(read)
        return len(self._readers) - 1

    def _bodies(self, collection: str) -> list[_AttachedCollider]:
        objects = self._context.collision_objects(collection)
        if loose := [obj.name for obj in objects if not (obj.shape or obj.body)]:
            names = listing(loose, 3)
            self._node.warn(f"Rigid Bodies: these have no rigid body, so they do not collide: {names}")
        others = [obj for obj in objects if obj.body]
        solids = [replace(obj, nearest=obj.hull, query=None) if obj.hull else obj for obj in others]
        self._add_solids("Rigid Bodies", solids)
        shaped = [obj for obj in objects if obj.shape]
        return [_AttachedCollider(p.shape, self._attachment_of(p), p.offset, p.size) for p in shaped]

    def _add_meshes(self, collection: str) -> None:
        node, context = self._node, self._context
        if not collection and node.ignore_self_component:
            advice = "Choose one, or untick Ignore Own to collide with the character's skin"
            raise AnimGraphError(f"World Collision: no collection of meshes is chosen. {advice}")
        listed = context.collision_objects(collection) if collection else ()
        skins = () if node.ignore_self_component else context.collision_objects(OWN_SKIN + collection)
        if listed and node.ignore_self_component and all(obj.is_own for obj in listed):
            node.warn("World Collision has only the rig's own meshes. Untick Ignore Own to collide with them")
        elif not (collection or skins):
            node.warn("World Collision: no collection of meshes is chosen, and the rig deforms no mesh")
        skinned = {obj.name for obj in skins}
        self._add_solids(
            "World Collision", [o for o in listed if not (self._ignores(o) or o.name in skinned)]
        )
        self._tell_caveats("World Collision", skins)
        if skins := [obj for obj in skins if obj.skin]:
            skin = OwnSkin(node, skins, self._is_ignored)
            meshes = [(self._reading(context.shape_reader(o)), self._object(o.name)) for o in skin.recorded]
            self._skin = skin, meshes, [self.bone(bone) for bone in skin.bones]

    def _add_solids(self, setting: str, objects: list[CollisionObject]) -> None:
        self._tell_caveats(setting, objects)
        self._solids += [
            (self._reading(self._context.shape_reader(p)), self._attachment_of(p))
            for p in objects
            if p.is_solid
        ]

    def _tell_caveats(self, setting: str, objects: Sequence[CollisionObject]) -> None:
        for obj in [obj for obj in objects if obj.caveat][:3]:
            what = "some of " if obj.is_solid else ""
            self._node.warn(f"{setting} leaves out {what}'{obj.name}', which {obj.caveat}")

    def _ignores(self, obj: CollisionObject) -> bool:
        return obj.is_own and (self._node.ignore_self_component or self._is_ignored(obj.bone))

    def _is_ignored(self, bone: str) -> bool:
        return bone in self._node.ignore_bones or bone.startswith(self._node.ignore_bone_name_prefix)

    def _attachment_of(self, obj: CollisionObject) -> Attachment:
        return self.bone(self._context.skeleton.index[obj.bone]) if obj.bone else self._object(obj.name)

    def _object(self, name: str) -> Attachment:
        index = self._reading(self._context.query(SceneQuery("object", name)))
        return lambda pose, readings: pose.world.inverted() @ Transform(readings[index])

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
