"""Cutting the one long animation of a .glb file into named ones, with exact times and fewer keys.

Blender's exporter samples whole frames only, and how it names and merges animations differs by version.
"""

import json
import struct
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..analysis import reduction
from ..analysis.reduction import Tolerance
from ..maths import rotations
from ..maths.arrays import Floats, unit
from .glb_header import read_json_size, with_header

_CHUNK_HEADER = struct.Struct("<I4s")
_FLOAT = 5126
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}


class Cut(NamedTuple):
    name: str
    #: The frame of its first sample. The others follow, one on each frame.
    frame: int
    #: The time that each sample gets.
    seconds: Floats
    tolerance: Tolerance | None = None
    loops: bool = False


def recut(path: Path, cuts: Sequence[Cut], frame_rate: float, still: Collection[str] = ()) -> None:
    """`frame_rate` is that of the times in the file. The joints named in `still` get no channels."""
    file = _File(path)
    nodes = file.document.get("nodes", [])
    joints = {joint for skin in file.document.get("skins", ()) for joint in skin["joints"]}
    tracks: list[Any] = []
    for stored in file.document.pop("animations", ()):
        for channel in stored["channels"]:
            target, sampler = channel["target"], stored["samplers"][channel["sampler"]]
            if not (target["node"] in joints and nodes[target["node"]].get("name") in still):
                keys = file.read(sampler["input"]), file.read(sampler["output"])
                tracks.append((target, sampler.get("interpolation"), *keys))
    file.drop_unused()
    units = _parent_scales(nodes)
    for cut in cuts if tracks else ():
        animation: dict[str, Any] = {"name": cut.name, "channels": [], "samplers": []}
        inputs: dict[bytes, int] = {}
        for target, interpolation, times, output in tracks:
            frames = np.rint(times[:, 0] * frame_rate)
            rows = np.searchsorted(frames, cut.frame + np.arange(len(cut.seconds)), side="right") - 1
            values, seconds = output.reshape(len(times), -1)[rows.clip(min=0)], cut.seconds
            metric, limit = reduction.straight, cut.tolerance.angle if cut.tolerance else 0.0
            if target["path"] == "rotation":
                values, metric = rotations.to_continuous_channels(unit(values), "QUATERNION"), _rotation_error
            elif cut.tolerance and target["path"] == "translation":
                limit = cut.tolerance.distance / units[target["node"]]
            is_stepped = interpolation == "STEP" and np.ptp(values, axis=0).any()
            if cut.tolerance and not is_stepped:
                (kept,) = reduction.needed(seconds, values[None], metric, limit, 1 + cut.loops)
                values, seconds = values[kept], seconds[kept]
            if (key := seconds.tobytes()) not in inputs:
                inputs[key] = file.add(seconds[:, None], has_bounds=True)
            sampler = {"input": inputs[key], "output": file.add(values.reshape(-1, output.shape[1]))}
            animation["channels"].append({"sampler": len(animation["samplers"]), "target": target})
            animation["samplers"].append(sampler | {"interpolation": "STEP" if is_stepped else "LINEAR"})
        file.document.setdefault("animations", []).append(animation)
    path.write_bytes(file.packed())


def _rotation_error(before: Floats, after: Floats, fraction: Floats, values: Floats) -> Floats:
    """glTF has w last."""
    before, after, values = (np.roll(each, 1, axis=-1) for each in (before, after, values))
    return reduction.turning_anywhere(before, after, fraction, values)


def _parent_scales(nodes: Sequence[Any]) -> list[float]:
    """For each node, the length in the world of one unit of its translation."""
    scales = [1.0] * len(nodes)
    waiting = list(set(range(len(nodes))).difference(*(node.get("children", ()) for node in nodes)))
    for index in waiting:
        for child in nodes[index].get("children", ()):
            scales[child] = scales[index] * max(map(abs, nodes[index].get("scale", [1.0]))) or 1.0
            waiting.append(child)
    return scales


class _File:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self.document: dict[str, Any] = json.loads(file.read(read_json_size(file) or 0))
            self._binary = bytearray(file.read()[_CHUNK_HEADER.size :])

    def read(self, index: int) -> Floats:
        accessor = self.document["accessors"][index]
        view, width = self.document["bufferViews"][accessor["bufferView"]], _WIDTHS[accessor["type"]]
        start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        numbers = np.frombuffer(self._binary, "<f4", accessor["count"] * width, start)
        return numbers.astype(np.float64).reshape(-1, width)

    def add(self, rows: Floats, has_bounds: bool = False) -> int:
        stored = rows.astype("<f4")
        views, accessors = self.document["bufferViews"], self.document["accessors"]
        views.append({"buffer": 0, "byteOffset": self._append(stored.tobytes()), "byteLength": stored.nbytes})
        kind = next(name for name, width in _WIDTHS.items() if width == rows.shape[1])
        accessor = {"bufferView": len(views) - 1, "componentType": _FLOAT, "count": len(rows), "type": kind}
        if has_bounds:
            accessor |= {"min": stored.min(axis=0).tolist(), "max": stored.max(axis=0).tolist()}
        accessors.append(accessor)
        return len(accessors) - 1

    def drop_unused(self) -> None:
        """Keep only the data of meshes, skins and images."""
        document = self.document
        users = [(skin, "inverseBindMatrices") for skin in document.get("skins", ())]
        for primitive in (each for mesh in document.get("meshes", ()) for each in mesh["primitives"]):
            tables = (primitive["attributes"], *primitive.get("targets", ()))
            users += [(primitive, "indices"), *((table, name) for table in tables for name in table)]
        self._keep("accessors", users)
        self._keep("bufferViews", [(holder, "bufferView") for holder in _objects(document)])
        earlier, self._binary = self._binary, bytearray()
        for view in document["bufferViews"]:
            start = view.get("byteOffset", 0)
            view["byteOffset"] = self._append(earlier[start : start + view["byteLength"]])

    def packed(self) -> bytes:
        self.document["buffers"] = [{"byteLength": self._append(b"")}] if self._binary else []
        text = json.dumps({key: part for key, part in self.document.items() if part != []}).encode()
        chunk = _CHUNK_HEADER.pack(len(self._binary), b"BIN\0") + self._binary if self._binary else b""
        return with_header(text, chunk)

    def _keep(self, table: str, users: list[tuple[Any, str]]) -> None:
        new_indices: dict[int, int] = {}
        for holder, key in users:
            if key in holder:
                holder[key] = new_indices.setdefault(holder[key], len(new_indices))
        self.document[table] = [self.document[table][index] for index in new_indices]

    def _append(self, data: bytes | bytearray) -> int:
        self._binary += b"\0" * (-len(self._binary) % 4) + data
        return len(self._binary) - len(data)


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _objects(part)
