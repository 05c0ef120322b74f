"""Reading the outline of a binary FBX file, and rewriting it for the import of its clips.

The file is a tree of records, each with a name and a list of values. Meshes and keys are not decoded.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from ...runtime import AnimGraphError
from .clip_file import ClipFile, TakeHeader, placeholder
from .file_operations import reading
from .skinless import Node, find_skeletons

_MAGIC = b"Kaydara FBX Binary  \0\x1a\0"
_START = len(_MAGIC) + 4
_NUMBERS = {"Z": "<b", "Y": "<h", "B": "<?", "C": "<b", "I": "<i", "F": "<f", "D": "<d", "L": "<q"}
#: Between an object's name and its class.
_SEPARATOR = b"\0\1"
_BONES = (b"LimbNode", b"Limb")


@dataclass(slots=True)
class _Record:
    name: bytes
    count: int
    packed: memoryview | bytes
    #: None if the record has no list of them, which is not the same as an empty list.
    children: "list[_Record] | None"

    def all(self, name: bytes) -> "list[_Record]":
        return [child for child in self.children or () if child.name == name]

    def at(self, *path: bytes) -> "_Record":
        """An empty record if there is none."""
        record = self
        for name in path:
            record = next(iter(record.all(name)), _Record(name, 0, b"", None))
        return record

    def values(self) -> list[Any]:
        return [value for value, _, _ in self._unpacked()]

    def label(self) -> str:
        """The name of an object."""
        return str(self.values()[1].partition(_SEPARATOR)[0].decode(errors="replace"))

    def settings(self) -> dict[bytes, list[Any]]:
        rows = (each.values() for each in self.at(b"Properties70").all(b"P"))
        return {row[0]: row[4:] for row in rows}

    def replace(self, index: int, text: bytes) -> None:
        _, start, end = list(self._unpacked())[index]
        packed = bytes(self.packed)
        self.packed = packed[:start] + struct.pack("<cI", b"S", len(text)) + text + packed[end:]

    def _unpacked(self) -> Iterator[tuple[Any, int, int]]:
        """Each number or string, with where it starts and ends."""
        end = 0
        for _ in range(self.count):
            start = end
            form = "<I" if (kind := chr(self.packed[start])) in "SR" else _NUMBERS[kind]
            (value,) = struct.unpack_from(form, self.packed, start + 1)
            end = start + 1 + struct.calcsize(form)
            if kind in "SR":
                end += value
                value = bytes(self.packed[end - value : end])
            yield value, start, end


def fbx_for_clips(path: Path) -> ClipFile:
    with reading(path):
        data = path.read_bytes()
        if not data.startswith(_MAGIC):
            kind = "an ASCII FBX file, and Blender's importer reads only binary ones"
            is_text = b"FBXHeaderExtension" in data[:4096]
            raise AnimGraphError(f"Cannot read {path}: it is {kind if is_text else 'not an FBX file'}")
        (version,) = struct.unpack_from("<I", data, len(_MAGIC))
        if version < 7100:
            raise AnimGraphError(f"Cannot read {path}: Blender's importer reads only FBX 2011 and later")
        header = struct.Struct("<QQQB" if version >= 7500 else "<IIIB")
        root = _Record(b"", 0, b"", _read(memoryview(data), _START, header))
        objects = root.at(b"Objects")
        scales = _make_bones(objects, [each.values() for each in root.at(b"Connections").all(b"C")])
        takes = list[TakeHeader]()
        for stack in objects.all(b"AnimationStack") if objects.all(b"AnimationCurve") else ():
            name, own = stack.label(), stack.settings()
            start, stop = (
                own.get(key, [0])[0] / _ticks(root, version) for key in (b"LocalStart", b"LocalStop")
            )
            stack.replace(1, placeholder(len(takes)).encode() + _SEPARATOR + b"AnimStack")
            takes.append(TakeHeader(name, (start, stop) if start < stop else None))
        written = bytearray(data[:_START])
        _write(root.children or [], written, header)
        has_mesh = any(model.values()[2] == b"Mesh" for model in objects.all(b"Model"))
        return ClipFile(bytes(written), takes, has_mesh, {}, scales)


def _make_bones(objects: _Record, links: list[list[Any]]) -> dict[str, float]:
    """In a file with no bones, make bones of the empties and meshes that act as joints.

    Returns their scales by name.
    """
    models = {model.values()[0]: model for model in objects.all(b"Model")}
    kinds = {key: model.values()[2] for key, model in models.items()}
    keyed = {link[2] for link in links if link[0] == b"OP" and link[3].startswith(b"Lcl ")}
    if any(kind in _BONES for kind in kinds.values()):
        return {}
    children = {key: list[int]() for key in models}
    for kind, child, parent, *_ in links:
        if kind == b"OO" and child in models and parent in models:
            children[parent].append(child)
    nodes = {}
    for key, model in models.items():
        own = model.settings()
        translation, scale = own.get(b"Lcl Translation", (0, 0, 0)), own.get(b"Lcl Scaling", (1, 1, 1))
        nodes[key] = Node(
            children[key], kinds[key] in (b"Camera", b"Light"), key in keyed, translation, scale
        )
    joints = [joint for skeleton in find_skeletons(nodes) for joint in skeleton]
    for joint in joints:
        models[joint].replace(2, _BONES[0])
    return {models[joint].label(): fmean(nodes[joint].scale) for joint in joints}


def _ticks(root: _Record, version: int) -> int:
    """In a second. FBX 2020 brought a second unit, and a flag that is 127 for the first."""
    flag = root.at(b"FBXHeaderExtension", b"OtherFlags", b"TCDefinition").values()
    return 46_186_158_000 if (flag == [127] if flag else version < 8000) else 141_120_000


def _read(data: memoryview, at: int, header: struct.Struct) -> list[_Record]:
    """A list of records ends in one that is all zeros."""
    records: list[_Record] = []
    while True:
        end, count, size, name_size = header.unpack_from(data, at)
        if not end:
            return records
        start = at + header.size + name_size
        if not start + size <= end <= len(data):
            raise ValueError("it is cut short")
        children = _read(data, start + size, header) if start + size < end else None
        records.append(
            _Record(bytes(data[start - name_size : start]), count, data[start : start + size], children)
        )
        at = end


def _write(records: list[_Record], written: bytearray, header: struct.Struct) -> None:
    for record in records:
        at = len(written)
        written += bytes(header.size) + record.name + record.packed
        if record.children is not None:
            _write(record.children, written, header)
        header.pack_into(written, at, len(written), record.count, len(record.packed), len(record.name))
    written += bytes(header.size)
