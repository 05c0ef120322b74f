"""The names that an armature's bones once had. Clips are never changed, so they go on using those."""

import json
from collections.abc import Mapping
from typing import Any

from .paths import custom_property, split_bone


def former_names(data: Any) -> dict[str, str]:
    """By each name that no bone has any more, the one that its bone has now."""
    stored = json.loads(data.animgraph.former_names or "{}") if data.is_property_set("animgraph") else {}
    return {old: new for old, new in stored.items() if old not in data.bones and new in data.bones}


def remember(data: Any, renames: Mapping[str, str]) -> None:
    if not data.library:
        earlier = json.loads(data.animgraph.former_names or "{}")
        names = {old: renames.get(new, new) for old, new in earlier.items()} | dict(renames)
        data.animgraph.former_names = json.dumps({old: new for old, new in names.items() if old != new})


def renamed_path(path: str, renames: Mapping[str, str]) -> str:
    bone, _ = split_bone(path) or ("", "")
    return path.replace(custom_property(bone), custom_property(renames[bone]), 1) if bone in renames else path
