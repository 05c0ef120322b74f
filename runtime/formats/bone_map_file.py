"""Bone maps in files: our own JSON, and the humanoid table of a VRM file."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ..errors import AnimGraphError, shown, suggestion
from ..fields import Integer
from ..rig.recognition.joints import ALL_JOINTS, BoneMap
from .json_text import at, check_format
from .migration import too_new
from .text_files import read_json, replacing

Name = TypeVar("Name")
FORMAT, VERSION = "animgraph bone map", 1
_VRM_PARTS = {
    "lower_arm": "forearm",
    "upper_leg": "thigh",
    "lower_leg": "shin",
    "toes": "toe",
    "little": "pinky",
}
_VRM_TRUNK = {"spine": "spine_1", "chest": "spine_2", "upper_chest": "spine_3", "neck": "neck_1"}


def save_map(bone_map: BoneMap, path: Path) -> None:
    document = {"format": FORMAT, "version": VERSION, "bones": dict(bone_map)}
    with replacing(path) as partial:
        partial.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def load_map(path: Path) -> dict[str, str]:
    return read_json(path, _map_from_json)


def _map_from_json(document: Any) -> dict[str, str]:
    check_format(document, FORMAT, "a bone map")
    with at("version", opening="'version' "):
        version = Integer("", minimum=1).parse(document.get("version"))
    if version > VERSION:
        raise too_new("the bone map", version, VERSION)
    with at("bones"):
        if not isinstance(bones := document.get("bones"), dict):
            raise AnimGraphError(f"'bones' must give a bone for each joint, not {shown(bones)}")
    for joint, bone in bones.items():
        with at("bones", joint):
            if joint not in ALL_JOINTS:
                raise AnimGraphError(f"there is no joint '{joint}'{suggestion(joint, ALL_JOINTS)}")
            if not isinstance(bone, str) or re.search("[\0\ud800-\udfff]", bone):
                raise AnimGraphError(f"'{joint}' must be the name of a bone, not {shown(bone)}")
    return {joint: bone for joint, bone in bones.items() if bone}


def from_vrm(extensions: Mapping[str, Any], names: Sequence[Name]) -> dict[str, Name]:
    """`names` stand for the nodes of a VRM or VRM Animation file. Empty if it has no table."""
    new = extensions.get("VRMC_vrm") or extensions.get("VRMC_vrm_animation")
    if is_new := new is not None:
        human_bones = new.get("humanoid", {}).get("humanBones", {})
        nodes = {bone: entry.get("node") for bone, entry in human_bones.items()}
    else:
        listed = extensions.get("VRM", {}).get("humanoid", {}).get("humanBones", ())
        nodes = {entry["bone"]: entry.get("node") for entry in listed}
    found = {}
    for bone, node in nodes.items():
        # Unity, where most of these files are made, begins the same names with a capital.
        joint = re.sub("(?<=[a-z])(?=[A-Z])", "_", bone.strip()).lower()
        joint = re.sub("|".join(_VRM_PARTS), lambda part: _VRM_PARTS[part[0]], _VRM_TRUNK.get(joint, joint))
        # Version 1.0 names the thumb's bones from one further in.
        steps = ("metacarpal", "proximal") if is_new and "thumb" in joint else ("proximal", "intermediate")
        for number, step in enumerate((*steps, "distal"), 1):
            joint = joint.replace(step, str(number))
        if joint in ALL_JOINTS and type(node) is int and 0 <= node < len(names):
            found[joint] = names[node]
    return found
