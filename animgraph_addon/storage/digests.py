"""Digests of what a user can change in a data-block. They are the same on every frame and in every Blender.

Selection and the like are left out, and so is whatever keys, drivers or a graph set.
"""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from bpy.types import FCurve
from numpy.typing import NDArray

from .. import versions
from ..data import animation
from ..data.curves import INTERPOLATION, enum_values, key_array, signature
from ..data.paths import Address, custom_property
from ..jobs import Job
from . import backup_record
from .key_actions import NO_TAKE

_PLACEMENT = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")
_OF_OBJECTS = (*_PLACEMENT, "rotation_mode", "parent_type", "hide_render", "color")
_OF_STRIPS = ("name", "frame_start", "frame_end", "scale", "repeat", "blend_type", "mute")
_OF_SHAPES = ("value", "mute", "slider_min", "slider_max", "vertex_group")
_OF_RIGS = ("start_frame", "unkeyed", "seed", "detail_level", "default_set", "root_motion", "root_bone")
_AUTO_CLAMPED = enum_values("handle_left_type")["AUTO_CLAMPED"]
_KEYFRAME = enum_values("type")["KEYFRAME"]

#: The digests of curves that have just been written or read, and so need not be read again.
CurveDigests = Mapping[FCurve, int]
NO_CURVES: CurveDigests = {}


def content_digest(block: Any, known: CurveDigests = NO_CURVES) -> str:
    """Of an action, an armature, an object, a mesh with its shape keys, or a text."""
    digest = hashlib.sha1(repr((block.name, block.use_fake_user)).encode(), usedforsecurity=False)
    read = {"ARMATURE": _armature, "OBJECT": _object, "MESH": _mesh, "TEXT": _text}
    for part in _action(block, known) if block.id_type == "ACTION" else read[block.id_type](block):
        digest.update(repr(part).encode())
    return digest.hexdigest()


def property_digests(block: Any) -> dict[str, int]:
    """For each custom property that is not animated. Before Blender 5, add-ons' settings are among them."""
    names = [name for name in block.keys() if name not in block.bl_rna.properties]  # noqa: SIM118
    animated = _animated(block) if names else ()
    return {
        name: zlib.crc32(repr(_own(block, custom_property(name), block[name])).encode())
        for name in names
        if custom_property(name) not in animated
    }


def curve_digest(curve: Any) -> int:
    return _curve_checksum(curve, (*signature(curve), *_key_details(curve.keyframe_points)))


def written_digest(curve: Any, points: NDArray[np.float32], interpolation: str) -> int:
    """The `curve_digest` of a new curve, from the linear or constant keys that it was just given."""
    parts = next(signature(curve)), points.tobytes(), _new_key_details(interpolation, len(points))
    return _curve_checksum(curve, parts)


@lru_cache(maxsize=1)
def _new_key_details(interpolation: str, count: int) -> bytes:
    enums = INTERPOLATION[interpolation], _KEYFRAME, _AUTO_CLAMPED, _AUTO_CLAMPED
    return b"".join(bytes([each]) * count for each in enums)


def read_digests(actions: Iterable[Any]) -> Job[CurveDigests]:
    """Of all their curves, which takes seconds for the bake of a long shot."""
    curves, digests = [curve for action in actions for curve in versions.all_fcurves(action)], {}
    for done, curve in enumerate(curves):
        yield done / len(curves)
        digests[curve] = curve_digest(curve)
    return digests


def _curve_checksum(curve: Any, parts: Iterable[bytes]) -> int:
    group = curve.group
    checksum = part_digest((curve.mute, curve.lock, group and (group.name, group.mute)))
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return checksum


def part_digest(values: Any) -> int:
    """Of plain values, such as a marker's name and frame."""
    return zlib.crc32(repr(values).encode())


def _key_details(keys: Any) -> Iterator[bytes]:
    """What a user can set on keys without changing the curve's values."""
    yield key_array(keys, "type").tobytes()
    for side in ("handle_left", "handle_right"):
        types = key_array(keys, f"{side}_type").tobytes()
        yield types
        # Handles are slow to read. Blender computes automatic ones from the keys, and dragging one ends that.
        if types != bytes([_AUTO_CLAMPED]) * len(types):
            yield key_array(keys, side).tobytes()


def _action(action: Any, known: CurveDigests) -> Iterator[Any]:
    yield action.use_frame_range and (action.frame_start, action.frame_end, action.use_cyclic)
    yield sorted((marker.frame, marker.name) for marker in action.pose_markers)
    yield _values(action.animgraph, ("frame_rate", "keep_distances", "skeleton"), ())
    curves = (curve for curve in versions.all_fcurves(action) if curve.data_path != NO_TAKE)
    # Blender's order depends on its version.
    yield sorted(known.get(curve) or curve_digest(curve) for curve in curves)


def _armature(armature: Any) -> Iterator[Any]:
    for bone in armature.bones:
        yield bone.name, bone.parent and bone.parent.name, _plain(bone.head), _plain(bone.tail)
    yield armature.animgraph.unit, [(joint.name, joint.bone) for joint in armature.animgraph.bone_map]


def _object(obj: Any) -> Iterator[Any]:
    """Settings that vary with the Blender version or with names are left to `crowd/settings_digest.py`."""
    animated = _animated(obj)
    yield _values(obj, _OF_OBJECTS, animated)
    yield _plain(obj.parent), _plain(obj.data), [tuple(row) for row in obj.matrix_parent_inverse]
    yield [_plain(slot.material) for slot in obj.material_slots if slot.link == "OBJECT"]
    constraints = (each for bone in (obj.pose.bones if obj.pose else ()) for each in bone.constraints)
    yield [(each.type, each.name) for each in constraints]
    yield [(each.type, each.name) for each in (*obj.modifiers, *obj.constraints)]
    if obj.is_property_set("animgraph") and obj.animgraph.graph:
        yield _values(obj.animgraph, _OF_RIGS, ()), obj.animgraph.takes.keys()
    yield from _animation(obj)


def _mesh(mesh: Any) -> Iterator[Any]:
    yield _coordinates(mesh.vertices), len(mesh.polygons), list(map(_plain, mesh.materials))
    if key := mesh.shape_keys:
        animated = _animated(key)
        for shape in key.key_blocks:
            yield shape.name, _coordinates(shape.data), _values(shape, _OF_SHAPES, animated)
        yield from _animation(key)


def _text(text: Any) -> Iterator[Any]:
    yield text.as_string(), text.filepath, text.use_module


def _animation(block: Any) -> Iterator[Any]:
    """Its tracks and drivers. The actions have stamps of their own."""
    if data := block.animation_data:
        for track in data.nla_tracks:
            yield track.name, [_values(strip, _OF_STRIPS, ()) for strip in animation.strips([track])]
        for curve in data.drivers:
            yield curve.array_index, curve.driver.expression


def _animated(block: Any) -> set[str]:
    """The data paths that change with the frame."""
    return {path for path, _ in animation.keyed(block) | animation.indirect(block)}


def _values(owner: Any, names: Iterable[str], animated: Any) -> list[Any]:
    paths = ((owner.path_from_id(name), getattr(owner, name)) for name in names)
    # A bake keys what the graph wrote, and that is no change.
    written = {path for path, _ in _overwritten(owner.id_data)}
    return [_own(owner.id_data, p, value) if p in written or p not in animated else 0.0 for p, value in paths]


def _overwritten(block: Any) -> dict[Address, float]:
    has_record = block.id_type in ("OBJECT", "KEY") and block.is_property_set("animgraph")
    return backup_record.own_values(block) if has_record else {}


def _own(block: Any, path: str, value: Any) -> Any:
    """What a value is without a graph that overwrites it."""
    value, own = _plain(value), _overwritten(block)
    if isinstance(value, list):
        return [own.get((path, index), each) for index, each in enumerate(value)]
    return type(value)(own[path, 0]) if (path, 0) in own else value


def _coordinates(points: Any) -> int:
    values = np.empty(3 * len(points), np.float32)
    points.foreach_get("co", values)
    return zlib.crc32(values.tobytes())


def _plain(value: Any) -> Any:
    """A data-block counts as being there, so that it may be renamed."""
    if hasattr(value, "id_type"):
        return value.id_type
    if hasattr(value, "items"):
        return sorted((name, _plain(each)) for name, each in value.items())
    if hasattr(value, "__len__") and not isinstance(value, str | bytes):
        return list(map(_plain, value))
    return value
