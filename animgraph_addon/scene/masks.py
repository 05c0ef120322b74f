"""Choosing a rig's bones for a mask."""

from collections.abc import Collection, Iterable
from typing import Any

from ...runtime import AnimGraphError
from ...runtime.humanoid import body_part
from ...runtime.problems import suggestion
from .. import versions


def chosen_bones(rig: Any, source: str, name: str = "") -> list[str]:
    """`source` is 'ALL', 'SELECTION', or else 'COLLECTION', 'BONE' or 'BODY_PART' with its `name`."""
    if rig.mode == "EDIT":
        rig.update_from_editmode()
    bones = rig.data.bones
    if source == "BODY_PART":
        return body_part({bone.name: bone.parent.name if bone.parent else None for bone in bones}, name)
    if source == "BONE":
        return [_named(bones, name, "bone", rig).name]
    if source == "COLLECTION":
        members = {
            bone.name
            for bone in _named(rig.data.collections_all, name, "bone collection", rig).bones_recursive
        }
        found, lack = [bone.name for bone in bones if bone.name in members], f"in collection '{name}'"
    else:
        found = versions.selected_bones(rig) if source == "SELECTION" else list(bones.keys())
        lack = "selected" if source == "SELECTION" else "at all"
    if not found:
        raise AnimGraphError(f"Rig '{rig.name}' has no bones {lack}")
    return found


def with_children(rig: Any, names: Iterable[str]) -> list[str]:
    tops = set(names)
    return [
        bone.name for bone in rig.data.bones if any(b.name in tops for b in (bone, *bone.parent_recursive))
    ]


def feathered(rig: Any, names: Collection[str], feather: int) -> dict[str, float]:
    """Weights that rise to 1 over the first `feather` bones down each chain."""
    weights = {}
    for name in names:
        depth, bone = 1, rig.data.bones[name].parent
        while bone and bone.name in names:
            depth, bone = depth + 1, bone.parent
        # A chain that starts at the top of the skeleton has no edge to soften.
        weights[name] = min(depth / (feather + 1), 1.0) if bone else 1.0
    return weights


def _named(items: Any, name: str, what: str, rig: Any) -> Any:
    if name not in items:
        raise AnimGraphError(f"Rig '{rig.name}' has no {what} '{name}'{suggestion(name, items.keys())}")
    return items[name]
