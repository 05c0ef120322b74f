"""Reading the JSON of a glTF, VRM or VRM Animation file, and rewriting it for Blender's importer.

The format lets an index be written as 1.0, and Windows editors add a byte-order mark. The importer refuses
both, as it does a file that requires a VRM extension. It makes bones only of the joints of a skin.
"""

import json
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from ...runtime import AnimGraphError
from ...runtime.formats.bone_map_file import from_vrm
from ...runtime.formats.glb_header import read_json_size, with_header
from ...runtime.limits import LARGEST_FILE
from .clip_file import ClipFile, TakeHeader, placeholder
from .file_operations import reading
from .skinless import Node, find_skeletons


class Gltf(NamedTuple):
    document: Any
    #: What follows the JSON in a binary file. None for a text file.
    chunks: bytes | None


def read_gltf(path: Path) -> Gltf:
    """Call it within `reading`."""
    with path.open("rb") as file:
        if (size := read_json_size(file)) is None:
            file.seek(0)
        elif size > LARGEST_FILE:
            raise ValueError("it is cut short")
        if len(text := file.read(size)) < (size or 0):
            raise ValueError("it is cut short")
        if size is None and not text.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            kind = "VRM" if path.suffix.lower().startswith(".vrm") else "glTF"
            raise AnimGraphError(f"Cannot read {path}: it is not a {kind} file")
        document = json.loads(text.rstrip(b"\0"), parse_float=_whole_or_float)
        return Gltf(document, None if size is None else file.read())


def gltf_for_character(path: Path) -> tuple[bytes, dict[str, str]]:
    """The rewritten file, and its table of humanoid bones."""
    with reading(path):
        file = read_gltf(path)
        meshes = file.document.get("meshes", ())
        has_shape_keys = any("targets" in part for mesh in meshes for part in mesh["primitives"])
        _prepare(file.document, finds_skeletons=not (file.document.get("skins") or has_shape_keys))
        return _packed(file, path), bone_map(file.document)


def gltf_for_clips(path: Path) -> ClipFile:
    with reading(path):
        file = read_gltf(path)
        document, takes = file.document, list[TakeHeader]()
        _prepare(document, finds_skeletons=not document.get("skins"))
        _drop_materials(document)
        document["animations"] = [each for each in document.get("animations", ()) if each["channels"]]
        for animation in document["animations"]:
            takes.append(TakeHeader(str(animation.get("name") or "")))
            animation["name"] = placeholder(len(takes) - 1)
        return ClipFile(_packed(file, path), takes, bool(document.get("meshes")), bone_map(document), {})


def bone_map(document: Any) -> dict[str, str]:
    """The file's table of humanoid bones, which is empty if it has none."""
    names = bone_names(document)
    return {joint: names[node] for joint, node in _humanoid(document).items()}


def parents_of(document: Any) -> dict[int, int]:
    nodes = document.get("nodes", [])
    return {
        checked_index(child, nodes): parent
        for parent, node in enumerate(nodes)
        for child in node.get("children", ())
    }


def bone_names(document: Any) -> list[str]:
    """The nodes' names as Blender's importer gives them. Of duplicates, the first skin joint wins."""
    nodes, parents, joints = document.get("nodes", []), parents_of(document), _joints(document)
    waiting, order = [node for node in reversed(range(len(nodes))) if node not in parents], []
    while waiting:
        order.append(node := waiting.pop())
        children = dict.fromkeys(reversed(nodes[node].get("children", ())))
        waiting += [child for child in children if parents[child] == node]
    names, taken, counts = [""] * len(nodes), set[str](), Counter[str]()
    for node in sorted(order, key=lambda node: (node not in joints, "mesh" in nodes[node])):
        name = own = str(nodes[node].get("name") or f"Node_{node}")
        while name in taken:
            counts[own] += 1
            name = f"{own}.{counts[own]:03}"
        names[node] = name
        taken.add(name)
    return names


def checked_index(value: Any, items: list[Any]) -> int:
    if type(value) is not int or not 0 <= value < len(items):
        raise ValueError(f"it refers to item {value!r:.20} of a list of {len(items)}")
    return value


def _prepare(document: Any, finds_skeletons: bool) -> None:
    """Add skins for the joints that have none, and take out what only a VRM viewer can use."""
    _drop_face_tracks(document)
    if required := document.get("extensionsRequired"):
        document["extensionsRequired"] = [name for name in required if not name.startswith("VRM")]
    humanoid = set(_humanoid(document).values())
    skeletons = find_skeletons(_nodes(document, humanoid)) if finds_skeletons else []
    if not humanoid.issubset(_joints(document).union(*skeletons)):
        skeletons.append(sorted(humanoid))
    if skeletons:
        document.setdefault("skins", []).extend({"joints": joints} for joints in skeletons)


def _drop_face_tracks(document: Any) -> None:
    """A VRM Animation keeps the weights of expressions and the gaze in nodes that are no part of the body."""
    own = document.get("extensions", {}).get("VRMC_vrm_animation", {})
    tables = (own.get("expressions", {}).get(kind, {}) for kind in ("preset", "custom"))
    entries = [own.get("lookAt", {}), *(entry for table in tables for entry in table.values())]
    if not (nodes := {entry["node"] for entry in entries if "node" in entry}):
        return
    for animation in (animations := document.pop("animations", [])):
        animation["channels"] = [c for c in animation["channels"] if c["target"].get("node") not in nodes]
    document["animations"] = [animation for animation in animations if animation["channels"]]
    for node in document["nodes"]:
        node["children"] = [child for child in node.get("children", ()) if child not in nodes]


def _drop_materials(document: Any) -> None:
    """Clips need no textures, which are slow to load, and may be missing or compressed."""
    if "KHR_animation_pointer" not in document.get("extensionsUsed", ()):
        for part in (part for mesh in document.get("meshes", ()) for part in mesh["primitives"]):
            part.pop("material", None)
        if required := document.get("extensionsRequired"):
            document["extensionsRequired"] = [
                n for n in required if not {"texture", "materials"} & set(n.split("_"))
            ]


def _humanoid(document: Any) -> dict[str, int]:
    return from_vrm(document.get("extensions", {}), range(len(document.get("nodes", ()))))


def _joints(document: Any) -> set[int]:
    nodes = document.get("nodes", [])
    return {checked_index(joint, nodes) for skin in document.get("skins", ()) for joint in skin["joints"]}


def _animated(document: Any) -> set[int]:
    targets = (channel["target"] for each in document.get("animations", ()) for channel in each["channels"])
    return {target["node"] for target in targets if target["path"] != "weights" and "node" in target}


def _nodes(document: Any, humanoid: set[int]) -> dict[int, Node]:
    animated, found = _animated(document) | humanoid, {}
    for index, node in enumerate(nodes := document.get("nodes", [])):
        translation, scale = node.get("translation", (0, 0, 0)), node.get("scale", (1, 1, 1))
        if "matrix" in node:
            columns = np.reshape(node["matrix"], (4, 4))[:, :3]
            translation, scale = columns[3], np.linalg.norm(columns[:3], axis=1)
        children = [checked_index(child, nodes) for child in node.get("children", ())]
        is_camera_or_light = "camera" in node or "KHR_lights_punctual" in node.get("extensions", ())
        found[index] = Node(children, is_camera_or_light, index in animated, translation, scale)
    return found


def _packed(file: Gltf, path: Path) -> bytes:
    """With absolute URIs, so that it can be read from another folder."""
    for part in (*file.document.get("buffers", ()), *file.document.get("images", ())):
        if not part.get("uri", "data:").startswith(("data:", "/")):
            part["uri"] = f"{quote(path.absolute().parent.as_posix())}/{part['uri']}"
    text = json.dumps(file.document).encode()
    return text if file.chunks is None else with_header(text, file.chunks)


def _whole_or_float(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number
