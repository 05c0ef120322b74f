"""Choosing a rig's bones for a mask."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ....runtime import AnimGraphError
from ....runtime.errors import suggestion
from ....runtime.fields import JOINTS
from ....runtime.names import spelled
from ....runtime.retarget.humanoid_mask import anatomy_of, bone_map_of, carried, joints_of
from ....runtime.rig.humanoid import body_part
from ....runtime.rig.recognition.joints import REQUIRED
from ... import versions
from ...storage.armature import read_armature


def chosen_bones(rig: Any, source: str, name: str = "") -> list[str]:
    """`source` is 'ALL', 'SELECTION', or else 'COLLECTION', 'BONE' or 'BODY_PART' with its `name`."""
    if rig.mode == "EDIT":
        rig.update_from_editmode()
    bones = rig.data.bones
    if source == "BODY_PART":
        skeleton = read_armature(rig.data)
        return body_part(anatomy_of(skeleton, bone_map_of(skeleton)), name)
    if source == "BONE":
        return [_named(bones, name, "bone", rig).name]
    if source == "COLLECTION":
        collection = _named(rig.data.collections_all, name, "bone collection", rig)
        names = {bone.name for bone in collection.bones_recursive}
        found, lack = [bone.name for bone in bones if bone.name in names], f"in collection '{name}'"
    else:
        found = versions.selected_bones(rig) if source == "SELECTION" else list(bones.keys())
        lack = "selected" if source == "SELECTION" else "at all"
    if not found:
        raise AnimGraphError(f"Rig '{rig.name}' has no bones {lack}")
    return found


def filled(
    mask: Mapping[str, Any], rig: Any, weights: Mapping[str, float], is_part: bool, removes: bool
) -> dict[str, Any]:
    """A copy of the mask in which these weights override its own, or with these bones removed.

    A mask remembers the joints of the first humanoid that it is filled from. Later fills are mapped to those.
    """
    joints = joints_of(read_armature(rig.data))
    earlier = mask.get(JOINTS) or (joints if is_part or joints.keys() >= set(REQUIRED) else {})
    if joints and earlier and _bones(earlier) != _bones(joints):
        weights = carried(dict.fromkeys(weights, 1.0) if removes else weights, joints, earlier)
    table = {spelled(name, weights): weight for name, weight in mask.items() if name != JOINTS}
    if removes:
        # A bone that the remembered rig lacks would take its joint's weight if it had no row.
        strays = weights.keys() - _bones(earlier) if earlier else ()
        table = {n: w for n, w in table.items() if n not in weights}
        weights = dict.fromkeys(sorted(strays), 0.0)
    return {**table, **weights} | ({JOINTS: earlier} if earlier else {})


def _bones(joints: Mapping[str, Iterable[str]]) -> set[str]:
    return {bone for bones in joints.values() for bone in bones}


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
    if (name := spelled(name, items.keys())) not in items:
        raise AnimGraphError(f"Rig '{rig.name}' has no {what} '{name}'{suggestion(name, items.keys())}")
    return items[name]
