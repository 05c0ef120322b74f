"""Taking over the recorded inputs that release 0.1.0 saved, whose fingerprint was made in another way."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from bpy.types import ID, Curve, FCurve, Mesh, Object

from ....runtime.animation.clip import TRANSFORMS
from ...data import animation
from ...data.animated_ids import split_curve_name
from ...data.curves import INTERPOLATION, key_array, plain_settings
from ...data.paths import PropertyRef, custom_property
from ...storage import rig_backup
from ...storage.armature import rest_bone
from ...storage.targets import find_object
from .recording import VERSION, Recording, pack, unpack

_DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")


def migrate(rig: Any, recording: Recording, winds: list[Any], fingerprint: str) -> None:
    """Give a saved recording of version 1 today's fingerprint, if nothing has changed since it was made."""
    saved = rig.animgraph.recording
    if not saved or saved.startswith('{"version"'):
        return
    record = json.loads(saved)
    addresses = [tuple(address) for address in record["addresses"]]
    walk = _Walk()
    for obj, bone in _places(rig, addresses, winds):
        walk.transform(obj, bone)
    for path in sorted(set(_paths(addresses))):
        walk.value(rig, path)
    record = {"version": VERSION} | record
    if walk.digest.hexdigest() == record["fingerprint"] and set(recording.addresses) <= set(addresses):
        # Simple drivers and strips need no record any more.
        rows = unpack(record)[:, [addresses.index(address) for address in recording.addresses]]
        record |= {"addresses": recording.addresses, "fingerprint": fingerprint, "values": pack(rows)}
    rig.animgraph.recording = json.dumps(record)


def _paths(addresses: list[Any]) -> Iterator[str]:
    """An address is a parameter's path, or 'kind:name:bone' for what was read from the scene."""
    for path, _ in addresses:
        if path.startswith("["):
            yield path
        elif path.startswith("value:"):
            yield split_curve_name(path.removeprefix("value:").removesuffix(":"))[1][0]


def _places(rig: Any, addresses: list[Any], winds: list[Any]) -> Iterator[tuple[Any, str]]:
    for path in dict.fromkeys(path for path, _ in addresses if not path.startswith(("[", "value:"))):
        kind, _, rest = path.partition(":")
        # An object's name may hold a colon, as a bone's may.
        cuts = [(rest[:at], rest[at + 1 :]) for at, letter in enumerate(rest) if letter == ":"]
        if kind in ("object", "body", "fan"):
            yield from [(obj, bone) for name, bone in cuts if (obj := find_object(name, rig))][:1]
        else:
            yield from ((obj, cuts[0][1]) for obj in (winds if kind == "weather" else [rig]))


class _Walk:
    """The fingerprint of version 1, which must stay as it is."""

    def __init__(self) -> None:
        self.digest = hashlib.blake2b(digest_size=16)
        self._seen: set[tuple[int, str, str]] = set()
        self._animations: dict[int, dict[str, list[tuple[Any, FCurve]]]] = {}

    def value(self, block: Any, path: str) -> None:
        """Follow a property to its curves and drivers. Where it has none, its value counts."""
        if not self._is_new(block, "value", path):
            return
        animated = set()
        for mixing, curve in self._animation(block).get(path, ()):
            animated.add(curve.array_index)
            self._add(mixing)
            self.digest.update(_signature(curve))
            if curve.driver:
                self._driver(curve.driver)
        own = (
            rig_backup.own_values(block)
            if block.id_type in ("OBJECT", "KEY") and rig_backup.is_taken(block)
            else {}
        )
        still = [(path, index) for index in range(4) if index not in animated]
        self._add([own[address] if address in own else PropertyRef(address).get(block) for address in still])

    def transform(self, obj: Object | None, bone: str = "") -> None:
        if obj is None or not self._is_new(obj, "transform", bone):
            return
        owner: Any = obj.pose.bones.get(bone) if bone and obj.pose else None
        if owner:
            self.transform(obj, owner.parent.name if owner.parent else "")
            self._add(np.array(rest_bone(owner).matrix_local).tolist())
        else:
            owner = obj
            self.transform(obj.parent, obj.parent_bone)
            self._add(np.array(obj.matrix_parent_inverse).tolist())
            self._shape(obj.data)
        self._add(owner.rotation_mode)
        if owner is not obj and rig_backup.is_taken(obj):
            # A graph writes this bone anew on every frame, from the rig's parameters.
            for name in sorted(set(obj.keys()) - {"animgraph"}):
                self.value(obj, custom_property(name))
        else:
            for name in (*TRANSFORMS, *(_DELTAS if owner is obj else ())):
                self.value(obj, owner.path_from_id(name))
        for constraint in owner.constraints:
            self._settings(obj, constraint)
            for link in (constraint, *getattr(constraint, "targets", ())):
                self.transform(getattr(link, "target", None), getattr(link, "subtarget", ""))
        if owner is obj and obj.field and obj.field.type == "WIND":
            self.value(obj, "field.strength")
        if owner is obj and obj.rigid_body:
            self._settings(obj, obj.rigid_body)
            self._simulation(obj)

    def _settings(self, block: Any, struct: Any) -> None:
        for name, setting in plain_settings(struct).items():
            if struct.path_from_id(name) in self._animation(block):
                self.value(block, struct.path_from_id(name))
            else:
                self._add(setting)

    def _simulation(self, obj: Any) -> None:
        """A rigid body may meet any other."""
        for scene in obj.users_scene:
            if (world := scene.rigidbody_world) and self._is_new(scene, "simulation", ""):
                self._add(
                    (
                        plain_settings(world),
                        scene.gravity[:],
                        scene.use_gravity,
                        world.point_cache.frame_start,
                    )
                )
                for other in world.collection.objects if world.collection else ():
                    self.transform(other)
                for joint in world.constraints.objects if world.constraints else ():
                    self.transform(joint)
                    if joint.rigid_body_constraint:
                        self._settings(joint, joint.rigid_body_constraint)

    def _shape(self, data: Any) -> None:
        """Constraints and parenting can follow a path or a mesh's vertices."""
        if not isinstance(data, Curve | Mesh) or not self._is_new(data, "shape", ""):
            return
        lists: list[tuple[Any, str]] = [(data.vertices, "co")] if isinstance(data, Mesh) else []
        if isinstance(data, Curve):
            for name in ("eval_time", "path_duration", "use_path", "use_path_follow", "resolution_u"):
                self.value(data, name)
            for spline in data.splines:
                self._add(plain_settings(spline))
                lists += [(spline.points, name) for name in ("co", "tilt")]
                lists += [(spline.bezier_points, n) for n in ("co", "handle_left", "handle_right", "tilt")]
        for points, name in lists:
            if points:
                values = np.empty(len(points) * np.size(getattr(points[0], name)), np.float32)
                points.foreach_get(name, values)
                self.digest.update(values.tobytes())
        for block in filter(None, (data, data.shape_keys)):
            for path in sorted(self._animation(block)):
                self.value(block, path)

    def _driver(self, driver: Any) -> None:
        self._add((driver.type, driver.expression))
        for variable in driver.variables:
            self._add((variable.name, variable.type))
            for target in variable.targets:
                self._add(plain_settings(target))
                if variable.type != "SINGLE_PROP":
                    self.transform(target.id if isinstance(target.id, Object) else None, target.bone_target)
                elif target.id:
                    self.value(target.id, _without_index(target.data_path))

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
                keys = [_signature(curve) for curve in strip.fcurves]
                found += [((settings, keys), curve) for curve in animation.strip_curves(strip)]
            by_path = self._animations[block.session_uid] = {}
            for entry in found:
                by_path.setdefault(entry[1].data_path, []).append(entry)
        return self._animations[block.session_uid]

    def _is_new(self, block: ID, kind: str, name: str) -> bool:
        key = (block.session_uid, kind, name)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _add(self, value: object) -> None:
        self.digest.update(repr(value).encode())


def _signature(curve: FCurve) -> bytes:
    points = curve.keyframe_points
    modes = key_array(points, "interpolation")
    arrays = [key_array(points or curve.sampled_points, "co"), modes.astype(np.int32)]
    if modes.max(initial=0) > INTERPOLATION["LINEAR"] or curve.extrapolation == "LINEAR":
        arrays += [key_array(points, name) for name in ("handle_left", "handle_right")]
    if modes.max(initial=0) > INTERPOLATION["BEZIER"]:
        arrays.append(key_array(points, "easing").astype(np.int32))
        arrays += [key_array(points, name) for name in ("amplitude", "back", "period")]
    parts = [repr((curve.data_path, curve.array_index, curve.extrapolation)).encode()]
    parts += [array.tobytes() for array in arrays]
    for modifier in curve.modifiers:
        parts.append(repr((modifier.type, plain_settings(modifier))).encode())
        parts.append(
            repr([plain_settings(each) for each in getattr(modifier, "control_points", ())]).encode()
        )
    return b"".join(parts)


def _without_index(path: str) -> str:
    """'location[0]' and 'location.x' are both keyed as 'location'."""
    return re.sub(r"(\[\d\]|\.[wxyz])$", "", path)
