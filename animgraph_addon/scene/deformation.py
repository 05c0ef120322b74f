"""Whether an object's shape can change from frame to frame."""

from collections.abc import Iterator
from typing import Any

from bpy.types import ID, Collection, NodeTree, Object

from ..data import animation
from ..storage import rig_backup
from . import placement

#: Modifiers whose result changes with the frame, or with the pose of something else.
_MOVING = {"ARMATURE", "BUILD", "CLOTH", "DYNAMIC_PAINT", "EXPLODE", "FLUID", "MESH_CACHE"}
_MOVING |= {"MESH_SEQUENCE_CACHE", "OCEAN", "PARTICLE_INSTANCE", "SOFT_BODY", "WAVE"}
#: Geometry nodes that read the time, or the scene's camera.
_TIMED = {"GeometryNodeInputSceneTime", "GeometryNodeSimulationOutput", "GeometryNodeInputActiveCamera"}
#: The paths of a mesh's or a curve's keys that do not move its points.
_TIMING = ("eval_time", "path_duration", "[")


def modifiers_of(obj: Any) -> list[Any]:
    return [each for each in obj.modifiers if each.show_viewport]


def has_animated_shape(obj: Any) -> bool:
    """Whether its shape keys, its points or the settings of its modifiers are animated."""
    shapes = getattr(obj.data, "shape_keys", None)
    if shapes and (_animated(shapes) or rig_backup.is_taken(shapes)):
        return True
    if obj.data and not all(path.startswith(_TIMING) for path in _animated(obj.data)):
        return True
    return any(path.startswith("modifiers[") for path in _animated(obj))


def changes_shape(obj: Any, seen: frozenset[Any] = frozenset()) -> bool:
    modifiers, has_deforming_parent = (
        modifiers_of(obj),
        obj.parent and obj.parent_type in ("ARMATURE", "LATTICE"),
    )
    if has_deforming_parent or any(each.type in _MOVING for each in modifiers) or has_animated_shape(obj):
        return True
    # A modifier sees another object from its own, so a move of either one changes the result.
    used = [block for each in modifiers for block in _used_by(each)]
    uses_transforms = any(isinstance(block, Object | Collection) for block in used) or any(
        getattr(each, "texture_coords", "") == "GLOBAL" for each in modifiers
    )
    return (uses_transforms and moves(obj)) or any(_changes(block, seen | {obj}) for block in used)


def _animated(block: Any) -> set[str]:
    return {path for path, _ in animation.keyed(block) | animation.indirect(block)}


def moves(obj: Any, below: Any = None) -> bool:
    """In the world, or relative to an ancestor."""
    return not placement.is_plain(obj, below=below) or any(map(_animated, placement.lineage(obj, below)))


def _used_by(modifier: Any) -> Iterator[ID]:
    values = [
        getattr(modifier, each.identifier) for each in modifier.bl_rna.properties if each.type == "POINTER"
    ]
    values += modifier.values() if modifier.type == "NODES" else ()
    return (value for value in values if isinstance(value, ID))


def _changes(block: Any, seen: frozenset[Any]) -> bool:
    if block in seen:
        return False
    if isinstance(block, Object):
        is_posed = block.pose and (
            rig_backup.is_taken(block) or any(bone.constraints for bone in block.pose.bones)
        )
        return bool(is_posed) or moves(block) or changes_shape(block, seen)
    inner: list[Any] = list(block.all_objects) if isinstance(block, Collection) else []
    for node in block.nodes if isinstance(block, NodeTree) else ():
        if node.bl_idname in _TIMED:
            return True
        inner.append(getattr(node, "node_tree", None))
        inner += [getattr(pin, "default_value", None) for pin in node.inputs]
    return bool(_animated(block)) or any(
        _changes(each, seen | {block}) for each in inner if isinstance(each, ID)
    )
