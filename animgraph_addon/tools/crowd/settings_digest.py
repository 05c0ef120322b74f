"""Hashing the settings of a character or a copy, to detect the user's edits to a copy.

The digests cover settings that an ownership stamp cannot, as they change without an edit: when a material or
a bone is renamed, or the file is opened in another Blender. Unlike an edit to a copy, that changes the
character's digests too.
"""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from bpy.types import ID, Object, PoseBone

from ...data import animation
from ...data.arrays import read_array
from ...data.curves import plain_settings, signature
from ...data.paths import PropertyRef
from ...storage import bakes, rig_backup
from ...storage.digests import part_digest
from ...storage.settings import graph_of
from .id_pointers import custom_values, pieces, pointers_of, sections

#: The settings that a stamp covers, that Blender computes, or that only say how something is shown.
_IGNORED = re.compile(
    r"(matrix|active|show|open|is|animgraph|bl|texspace|paint|preview|hide_(select|value))(_\w+)?|tag|hide"
    r"|use_(fake_user|extra_user|nodes)|location(_absolute)?|rotation_(euler|quaternion|axis_angle|mode)"
    r"|dimensions|width|height|enabled|point_cache\w*"
)
#: The settings of a strip that differ from copy to copy, or from frame to frame.
_TIMED = re.compile(r"frame_\w+|influence|strip_time|action_slot\w+|last_slot\w+")
_SWITCHES = ("show_viewport", "show_render")
_NUMBERS = {"FLOAT": ("value", 1), "FLOAT2": ("vector", 2), "FLOAT_VECTOR": ("vector", 3)}
_NUMBERS |= {"FLOAT_COLOR": ("color", 4), "BYTE_COLOR": ("color", 4), "INT16_2D": ("value", 2)}
_NUMBERS |= dict.fromkeys(("INT", "INT8", "BOOLEAN"), ("value", 1))


class SettingsDigest:
    """`names` has what the character calls each object. `data` is what is not shared."""

    def __init__(self, names: Mapping[Any, str], data: Sequence[Any]) -> None:
        self._data = data
        self._labels = dict(names) | {
            piece: f"{piece.id_type} {index}" for index, block in enumerate(data) for piece in pieces(block)
        }
        self._names = names

    def of_settings(self) -> dict[str, int]:
        """The digests of the settings in which all copies of a crowd start out alike."""
        found = {}
        for piece in (piece for block in (*self._names, *self._data) for piece in pieces(block)):
            moving, label = _moving(piece), self._labels[piece]
            for name, structs in sections(piece).items():
                described = [each for struct in structs for each in self._described(struct, moving)]
                found[f"{label}/{name}"] = part_digest(described)
            found[f"{label}/content"] = part_digest(list(self._content(piece)))
        return found

    def of_rigs(self) -> dict[str, int]:
        found = {}
        for rig in filter(graph_of, self._names):
            settings, label = rig.animgraph, self._labels[rig]
            pose = settings.unkeyed == "POSE" and rig_backup.record_of(rig).pose
            is_playing = settings.enabled or bakes.is_baked(rig)
            found[f"{label}/rig"] = part_digest((settings.graph.name, settings.up_axis, is_playing, pose))
            found[f"{label}/path"] = part_digest(self._label(settings.path))
            takes = [sorted(plain_settings(take).items()) for take in settings.takes]
            found[f"{label}/takes"] = part_digest(takes)
            for entry in (entry for entry in settings.targets if entry.kind != "member"):
                found[f"{label}/{entry.name}"] = part_digest(self._label(entry.block))
        return found

    def _label(self, block: Any) -> str:
        return self._labels.get(block) or block.name if block else ""

    def _described(self, struct: Any, moving: set[tuple[Any, str]]) -> Iterator[Any]:
        is_bone = isinstance(struct, PoseBone)
        values = {} if is_bone else _set_values(struct)
        if isinstance(struct, ID):
            values.pop("scale", None)
        else:
            values |= {n: value for n, value in custom_values(struct).items() if not hasattr(value, "keys")}
        values |= {pointer.name: self._label(pointer.target) for pointer in pointers_of(struct)}
        if isinstance(struct, Object):
            values["parent"] = self._label(struct.parent)
        own = [(n, np.ravel(v).tolist()) for n, v in sorted(values.items()) if (struct, n) not in moving]
        if own:
            yield struct.name if is_bone else "", own

    def _content(self, block: Any) -> Iterator[Any]:
        data = getattr(block, "animation_data", None)
        for curve in data.drivers if data else ():
            yield curve.mute, *signature(curve)
        for strip in animation.strips(data.nla_tracks) if data else ():
            yield [(name, value) for name, value in _set_values(strip).items() if not _TIMED.fullmatch(name)]
            key_counts = [len(curve.keyframe_points) for curve in strip.fcurves]
            yield key_counts, list(map(_set_values, strip.modifiers))
        if block.id_type == "NODETREE":
            ends = ((link.from_socket, link.to_socket) for link in block.links)
            links = sorted([(end.node.name, end.identifier) for end in pair] for pair in ends)
            yield block.nodes.keys(), links
        elif block.id_type == "OBJECT":
            yield block.vertex_groups.keys(), block.particle_systems.keys()
        elif block.id_type == "MESH":
            yield from _painted(block)
        elif block.id_type in ("CURVE", "LATTICE"):
            splines = getattr(block, "splines", (block,))
            lists = (getattr(each, name, ()) for each in splines for name in ("points", "bezier_points"))
            yield [getattr(point, "co_deform", point.co)[:] for points in lists for point in points]


def _set_values(struct: Any) -> dict[str, Any]:
    """The settings that are not at their defaults, so that it is no edit when a graph starts to write one."""
    found = {}
    for rna in struct.bl_rna.properties:
        name = rna.identifier
        is_plain = not rna.is_readonly and rna.type not in ("POINTER", "COLLECTION")
        is_setting = name not in ("name", "select") and (name in _SWITCHES or not _IGNORED.fullmatch(name))
        if is_plain and is_setting:
            value = getattr(struct, name)
            if getattr(rna, "is_array", False):
                if (value := np.ravel(value).tolist()) != list(rna.default_array):
                    found[name] = value
            elif value != rna.default:
                found[name] = sorted(value) if isinstance(value, set) else value
    return found


def _moving(block: Any) -> set[tuple[Any, str]]:
    """The settings that keys, drivers or a graph write, each as its struct and its name."""
    addresses = animation.keyed(block) | animation.indirect(block)
    if block.id_type in ("OBJECT", "KEY") and block.is_property_set("animgraph"):
        addresses |= rig_backup.own_values(block).keys()
    found = set()
    for ref in map(PropertyRef, addresses):
        try:
            found.add((ref.owner(block), ref.name))
        except (ValueError, TypeError):
            # The keys are for something that the data-block lacks.
            continue
    return found


def _painted(mesh: Any) -> Iterator[Any]:
    """A mesh's weights, colours, UVs and the like."""
    for attribute in sorted(mesh.attributes, key=lambda each: each.name):
        if attribute.data_type in _NUMBERS and not attribute.name.startswith("."):
            name, size = _NUMBERS[attribute.data_type]
            is_float = "_COLOR" in attribute.data_type or "FLOAT" in attribute.data_type
            values = read_array(attribute.data, name, size, np.float32 if is_float else np.int32)
            yield attribute.name, zlib.crc32(values.tobytes())
    yield [(each.group, each.weight) for vertex in mesh.vertices for each in vertex.groups]
