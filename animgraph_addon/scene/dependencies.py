"""Finding and hashing all that a driven value or a constrained object depends on."""

import hashlib
import math
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any

import bl_math
import bpy
import numpy as np
from bpy.types import ID, Action, Curve, FCurve, Lattice, Mesh, NodeTree, Object, Scene
from bpy.types import Collection as ObjectCollection

from ...runtime.animation.clip import TRANSFORMS
from .. import versions
from ..data import animation
from ..data.arrays import read_array
from ..data.curves import plain_settings, signature
from ..data.paths import DELTAS, PropertyRef, custom_property, last_owner, split_bone
from ..storage import rig_backup
from ..storage.armature import pose_bones, rest_bone
from .vertex_weights import weights_of

#: The constraints that move the parents of their bone, and those that use the shape of their target.
_CHAINS = ("IK", "SPLINE_IK")
_ON_SHAPES = ("FOLLOW_PATH", "CLAMP_TO", "SHRINKWRAP", "SPLINE_IK", "GEOMETRY_ATTRIBUTE")
#: The constraints and modifiers that read the scene itself, and the modifiers that depend on earlier frames.
_IN_SCENE = ("FOLLOW_TRACK", "CAMERA_SOLVER", "OBJECT_SOLVER", "NODES")
#: What decides a bone's pose besides its channels: settings of the bone at rest, and those for IK.
_OF_BONES = re.compile(
    r"(use_)?inherit_\w+|use_(connect|local_location|relative_parent|deform)|bbone_\w+|length"
)
_FOR_IK = re.compile(r"((use|lock)_)?ik_\w+")
_SIMULATIONS = ("CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "PARTICLE_SYSTEM", "FLUID")


class StripMixing(tuple[Any, ...]):
    """A strip's settings and keys. It prints as a plain tuple, as stored fingerprints have it."""


def has_simulation(scene: Any) -> bool:
    modifiers = (modifier for obj in scene.objects for modifier in obj.modifiers)
    return bool(scene.rigidbody_world) or any(
        each.type in _SIMULATIONS or (each.type == "NODES" and len(each.bakes)) for each in modifiers
    )


class Dependencies:
    """Each method adds one thing to the fingerprint, with its keys, drivers, parents and constraints."""

    def __init__(self, scene: Any, written: Mapping[int, Collection[str]]) -> None:
        """`written` has each data-block that a graph drives, with the paths that it writes besides bones."""
        #: The session IDs of the dependencies that a graph drives.
        self.posed: set[int] = set()
        #: Whether the result would differ outside this scene, and whether it depends on earlier frames.
        self.needs_scene = self.is_simulated = False
        self._scene, self._written = scene, written
        self._digest = hashlib.blake2b(digest_size=16)
        self._seen: set[tuple[int, str, str]] = set()
        self._animations: dict[int, dict[str, list[tuple[Any, FCurve]]]] = {}

    @property
    def fingerprint(self) -> str:
        return self._digest.hexdigest()

    @property
    def uids(self) -> set[int]:
        """The session IDs of the data-blocks that were added."""
        return {uid for uid, _, _ in self._seen}

    def add(self, value: object) -> None:
        self._digest.update(value if isinstance(value, bytes) else repr(value).encode())

    def value(self, block: Any, path: str) -> None:
        """Add a property: its curves, or its value if it has none."""
        if not self._is_new(block, "value", path):
            return
        animated = set()
        for mixing, curve in self._animation(block).get(path, ()):
            animated.add(curve.array_index)
            self.curve(curve, mixing)
            if curve.driver:
                self._driver(block, curve.driver)
        if self._is_written(block, path):
            self.posed.add(block.session_uid)
            if split_bone(path):
                return
        is_taken = block.id_type in ("OBJECT", "KEY") and rig_backup.is_taken(block)
        own = rig_backup.own_values(block) if is_taken else {}
        still = [(path, index) for index in range(4) if index not in animated]
        self.add([own[address] if address in own else PropertyRef(address).get(block) for address in still])

    def curve(self, curve: FCurve, mixing: object) -> None:
        """`mixing` is None for a driver, and otherwise a `StripMixing` or the active action's settings."""
        self.add(mixing)
        self.add(b"".join(signature(curve)))

    def leave_out(self, block: Any, path: str) -> None:
        """Keep a property from being added."""
        self._is_new(block, "value", path)

    def animated(self, block: Any) -> None:
        """Add every property that has a curve."""
        for path in sorted(self._animation(block)):
            self.value(block, path)

    def transform(self, obj: Object | None, bone: str = "") -> None:
        if obj is None or not self._is_new(obj, "transform", bone):
            return
        owner: Any = obj.pose.bones.get(bone) if bone and obj.pose else None
        if owner:
            self.transform(obj, owner.parent.name if owner.parent else "")
            self.add(np.array(rest_bone(owner).matrix_local).tolist())
            self._settings(obj.data, rest_bone(owner), _OF_BONES)
            self._chains(obj)
        else:
            owner = obj
            self._parent(obj)
        self.add(owner.rotation_mode)
        for name in (*TRANSFORMS, *(DELTAS if owner is obj else ())):
            self.value(obj, owner.path_from_id(name))
        for constraint in owner.constraints:
            self._constraint(obj, constraint)
        if owner is obj and obj.field and obj.field.type != "NONE":
            self._settings(obj, obj.field)
        if owner is obj and obj.rigid_body:
            self._settings(obj, obj.rigid_body)
            self.shape(obj)
            self._rigid_bodies(obj)

    def shape(self, obj: Any) -> None:
        """Add an object's transform, and its points after shape keys and modifiers, or all its bones."""
        if not self._is_new(obj, "shape", ""):
            return
        self.transform(obj)
        for bone in pose_bones(obj):
            self.transform(obj, bone.name)
        if isinstance(obj.data, Curve | Mesh | Lattice):
            self._points(obj.data)
        if isinstance(obj.data, Mesh):
            self._faces_and_weights(obj)
        for modifier in obj.modifiers:
            self.needs_scene |= modifier.type in _IN_SCENE
            self.is_simulated |= modifier.type in _SIMULATIONS
            self._settings(obj, modifier)
            for name in ("settings", "collision_settings"):
                if settings := getattr(modifier, name, None):
                    self._settings(obj, settings)
            for name, pointed in _pointers(modifier):
                is_hook = modifier.type == "HOOK" and name == "object"
                self.transform(pointed, modifier.subtarget) if is_hook else self._input(pointed)
            for path, given in versions.modifier_inputs(modifier).items():
                self.value(obj, path) if path in self._animation(obj) else self._input(given)

    def _parent(self, obj: Any) -> None:
        self.transform(obj.parent, obj.parent_bone)
        self.add(np.array(obj.matrix_parent_inverse).tolist())
        if obj.parent and (obj.parent_type.startswith("VERTEX") or obj.parent.type == "CURVE"):
            self.add(obj.parent_vertices[:])
            self.shape(obj.parent)

    def _chains(self, rig: Any) -> None:
        if not self._is_new(rig, "chains", ""):
            return
        # In these modes Blender poses no bones.
        if rig.mode == "EDIT" or rig.data.pose_position == "REST":
            self.add("rest")
        for bone in pose_bones(rig):
            if any(constraint.type in _CHAINS for constraint in bone.constraints):
                self.transform(rig, bone.name)
                self.add(rig.pose.ik_solver)
                for each in (bone, *bone.parent_recursive):
                    self._settings(rig, each, _FOR_IK)

    def _constraint(self, obj: Any, constraint: Any) -> None:
        self.needs_scene |= constraint.type in _IN_SCENE
        self._settings(obj, constraint)
        for link in (constraint, *getattr(constraint, "targets", ())):
            for name, pointed in _pointers(link):
                if not isinstance(pointed, Object):
                    self._input(pointed)
                    continue
                part = getattr(link, name.replace("_object", "_target").replace("target", "subtarget"), "")
                if constraint.type in _ON_SHAPES or (part and not pointed.pose):
                    self.shape(pointed)
                else:
                    self.transform(pointed, part)

    def _settings(self, block: Any, struct: Any, pattern: re.Pattern[str] | None = None) -> None:
        """Add the settings of a struct: all that the user can set, or else those whose names match."""
        animated = self._animation(block)
        for name, setting in (_matching(struct, pattern) if pattern else plain_settings(struct)).items():
            if animated and struct.path_from_id(name) in animated:
                self.value(block, struct.path_from_id(name))
            else:
                self.add(setting)

    def _faces_and_weights(self, obj: Any) -> None:
        self.add(read_array(obj.data.loops, "vertex_index", dtype=np.int32).tobytes())
        if obj.vertex_groups:
            self.add(obj.vertex_groups.keys())
            self.add(weights_of(obj.data))

    def _input(self, given: Any) -> None:
        """Add an input of a modifier, a constraint or a geometry node."""
        if not isinstance(given, ID):
            self.add(_copied(given))
        elif isinstance(given, Object):
            self.shape(given)
        elif isinstance(given, ObjectCollection):
            for obj in given.all_objects:
                self.shape(obj)
        elif isinstance(given, Action):
            self.add(b"".join(part for curve in versions.all_fcurves(given) for part in signature(curve)))
        elif isinstance(given, NodeTree) and self._is_new(given, "nodes", ""):
            self._nodes(given)

    def _nodes(self, tree: Any) -> None:
        self.animated(tree)
        self.add([(link.from_socket.path_from_id(), link.to_socket.path_from_id()) for link in tree.links])
        for node in tree.nodes:
            self.is_simulated |= node.bl_idname == "GeometryNodeSimulationOutput"
            self._settings(tree, node)
            self._input(getattr(node, "node_tree", None))
            for socket in (each for each in (*node.inputs, *node.outputs) if hasattr(each, "default_value")):
                if socket.path_from_id("default_value") not in self._animation(tree):
                    self._input(socket.default_value)

    def _rigid_bodies(self, obj: Any) -> None:
        """A rigid body may collide with any other, unless it is Animated and so follows its keys."""
        body, is_switched = obj.rigid_body, "rigid_body.kinematic" in self._animation(obj)
        if body.type != "ACTIVE" or (body.kinematic and not is_switched):
            return
        self.is_simulated = True
        for scene in obj.users_scene:
            if (world := scene.rigidbody_world) and self._is_new(scene, "simulation", ""):
                self._settings(scene, world)
                self.value(scene, "gravity")
                self.add((scene.use_gravity, world.point_cache.frame_start, world.point_cache.frame_end))
                fields = (each for each in scene.objects if each.field and each.field.type != "NONE")
                for other in (*(world.collection.objects if world.collection else ()), *fields):
                    self.transform(other)
                for joint in world.constraints.objects if world.constraints else ():
                    self.transform(joint)
                    if joint.rigid_body_constraint:
                        self._settings(joint, joint.rigid_body_constraint)

    def _points(self, data: Any) -> None:
        lists: list[tuple[Any, str]] = []
        if isinstance(data, Curve):
            for name in ("eval_time", "path_duration", "use_path", "use_path_follow", "resolution_u"):
                self.value(data, name)
            for spline in data.splines:
                self.add(plain_settings(spline))
                lists += [(spline.points, name) for name in ("co", "tilt")]
                lists += [(spline.bezier_points, n) for n in ("co", "handle_left", "handle_right", "tilt")]
        else:
            lists.append((data.vertices, "co") if isinstance(data, Mesh) else (data.points, "co_deform"))
        for points, name in lists:
            self.add(_unanimated(points, name, self._animation(data)))
        self.animated(data)
        if shapes := data.shape_keys:
            self.animated(shapes)
            for shape in shapes.key_blocks:
                self.value(shapes, shape.path_from_id("value"))
                self.add((shape.mute, shape.vertex_group))
                self.add(_unanimated(shape.data, "co", self._animation(shapes)))

    def _driver(self, owner: Any, driver: Any) -> None:
        self.add((driver.type, driver.expression))
        if driver.type == "SCRIPTED" and not driver.is_simple_expression:
            self.needs_scene = True
            self._python(owner, driver)
        for variable in driver.variables:
            self.add((variable.name, variable.type))
            for target in variable.targets:
                self.add(plain_settings(target))
                block = self._scene if variable.type == "CONTEXT_PROP" else target.id
                if variable.type not in ("SINGLE_PROP", "CONTEXT_PROP"):
                    self.transform(block if isinstance(block, Object) else None, target.bone_target)
                elif block:
                    self._property(block, re.sub(r"((\[\d\])+|\.[wxyz])$", "", target.data_path))

    def _python(self, owner: Any, driver: Any) -> None:
        """An expression that names more than its variables and plain maths may read anything in the scene."""
        names = set(re.findall(r"(?<![\w.])[^\W\d]\w*", driver.expression)) - set(driver.variables.keys())
        given = (
            bpy.app.driver_namespace.keys() - vars(math).keys() - vars(bl_math).keys() - {"frame", "noise"}
        )
        if names.isdisjoint({"self", "depsgraph", *given}) or not self._is_new(self._scene, "python", ""):
            return
        for block in (owner, self._scene, *self._scene.objects):
            self.animated(block)
            if isinstance(block, Object):
                self.transform(block)
            for name in sorted(set(block.keys()) - set(block.bl_rna.properties.keys())):
                self.value(block, custom_property(name))

    def _property(self, block: Any, path: str) -> None:
        """Add the property that a driver's variable reads, which may be an evaluated one such as a matrix."""
        self.needs_scene |= isinstance(block, Scene)
        block, path = last_owner(block, path)
        self.value(block, path)
        if isinstance(block, Scene):
            self.add((block.render.fps, block.render.fps_base))
        elif isinstance(block, Object) and PropertyRef((path, 0)).get(block) is None:
            self.transform(block, (split_bone(path) or ("",))[0])

    def _is_written(self, block: Any, path: str) -> bool:
        written = self._written.get(block.session_uid)
        return written is not None and (path in written or (split_bone(path) or ("", ""))[1] in TRANSFORMS)

    def _animation(self, block: Any) -> dict[str, list[tuple[Any, FCurve]]]:
        """By path, the curves that play on a data-block, each with the way it is mixed in."""
        if block.session_uid not in self._animations:
            found: list[tuple[Any, FCurve]] = [(None, curve) for curve in animation.drivers(block)]
            if data := animation.animation_of(block):
                mixing = (data.action_influence, data.action_blend_type, data.action_extrapolation)
                found += [(mixing, curve) for curve in animation.active_curves(block).values()]
            for strip in animation.playing_strips(block):
                # Influence and strip time hold this frame's value. Their curves count instead.
                settings = plain_settings(strip) | {"influence": None, "strip_time": None}
                keys = [b"".join(signature(curve)) for curve in strip.fcurves]
                is_keyed = any(each.data_path == "influence" and not each.is_empty for each in strip.fcurves)
                if strip.use_animated_influence and not is_keyed:
                    settings["influence"] = strip.influence
                found += [(StripMixing((settings, keys)), curve) for curve in animation.strip_curves(strip)]
            by_path = self._animations[block.session_uid] = {}
            for entry in found:
                by_path.setdefault(entry[1].data_path, []).append(entry)
        return self._animations[block.session_uid]

    def _is_new(self, block: ID, kind: str, name: str) -> bool:
        key = (block.session_uid, kind, name)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _matching(struct: Any, pattern: re.Pattern[str]) -> dict[str, Any]:
    return {name: _copied(getattr(struct, name)) for name in _names(struct.bl_rna.identifier, pattern)}


def _copied(value: Any) -> Any:
    """Blender's arrays print their data paths rather than their numbers."""
    return tuple(value) if hasattr(value, "__len__") else value


@cache
def _names(kind: str, pattern: re.Pattern[str]) -> list[str]:
    plain = (
        rna for rna in getattr(bpy.types, kind).bl_rna.properties if rna.type not in ("POINTER", "COLLECTION")
    )
    return [rna.identifier for rna in plain if pattern.fullmatch(rna.identifier)]


def _pointers(struct: Any) -> Iterator[tuple[str, Any]]:
    """The data-blocks that a constraint or a modifier points at, each with the name of its setting."""
    for rna in struct.bl_rna.properties:
        if rna.type == "POINTER" and isinstance(pointed := getattr(struct, rna.identifier), ID):
            yield rna.identifier, pointed


def _unanimated(points: Any, name: str, animated: Collection[str]) -> bytes:
    """A property of some points, as bytes. Animated points hold this frame's values, so they count as 0."""
    if not points:
        return b""
    values = np.empty((len(points), np.size(getattr(points[0], name))), np.float32)
    points.foreach_get(name, values.ravel())
    if any(path.endswith(f"].{name}") for path in animated):
        owner = points[0].path_from_id().removesuffix("[0]")
        values[[index for index in range(len(points)) if f"{owner}[{index}].{name}" in animated]] = 0
    return values.tobytes()
