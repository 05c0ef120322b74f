"""Copying a character with its meshes and props, so that the copy refers to itself."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import bpy

from ..scene import animation, takeover

#: The custom property that marks what a crowd has made, and so may remove.
_MARK = "animgraph_copy"


def is_copy(obj: Any) -> bool:
    return _MARK in obj


def family_of(rig: Any) -> list[Any]:
    """The rig, and all that hangs under it, is deformed by it or is carried by it through a constraint."""
    family, carried = [rig], dict[Any, list[Any]]()
    objects: Any = bpy.data.objects
    for obj in objects:
        if obj.users_collection and obj.type not in ("CAMERA", "LIGHT") and not is_copy(obj):
            holders = (
                each.target for each in obj.constraints if each.type in ("CHILD_OF", "COPY_TRANSFORMS")
            )
            for carrier in {obj.parent, obj.find_armature(), *holders}:
                carried.setdefault(carrier, []).append(obj)
    for obj in family:
        family += [each for each in carried.get(obj, ()) if each not in family]
    return family


def copy_family(family: Sequence[Any]) -> list[Any]:
    """Meshes are shared, but for those with shape keys: a copy needs a face of its own."""
    twins = {obj: obj.copy() for obj in family}
    rig = family[0]
    for obj in family:
        twin = twins[obj]
        twin[_MARK] = True
        if key := getattr(obj.data, "shape_keys", None):
            twin.data = obj.data.copy()
            twins[key] = twin.data.shape_keys
        if obj != rig and obj.parent not in twins and obj.find_armature() in twins:
            twin.parent, twin.matrix_parent_inverse = rig, rig.matrix_world.inverted_safe()
            twin.matrix_basis = obj.matrix_world
        if twin.parent in twins:
            # Setting a parent resets these.
            kept = twin.parent_type, twin.parent_bone, twin.matrix_parent_inverse.copy()
            twin.parent = twins[twin.parent]
            twin.parent_type, twin.parent_bone, twin.matrix_parent_inverse = kept
    for twin in twins.values():
        _point_at(twins, twin)
    return [twins[obj] for obj in family]


def remove(copies: Iterable[Any]) -> None:
    """With the meshes and the parameter keys that were theirs alone."""
    copies = list(copies)
    meshes = [obj.data for obj in copies if getattr(obj.data, "shape_keys", None)]
    actions = [takeover.record_of(obj).own_action for obj in copies if obj.is_property_set("animgraph")]
    bpy.data.batch_remove(copies)
    bpy.data.batch_remove({block for block in (*meshes, *actions) if block and not block.users})


def _point_at(twins: Mapping[Any, Any], block: Any) -> None:
    for owner, name in _references(block):
        if (twin := twins.get(getattr(owner, name))) is not None:
            setattr(owner, name, twin)


def _references(block: Any) -> Iterator[tuple[Any, str]]:
    curve: Any
    for curve in animation.drivers(block):
        yield from ((target, "id") for variable in curve.driver.variables for target in variable.targets)
    if block.id_type != "OBJECT":
        return
    constraints = [
        *block.constraints,
        *(each for bone in (block.pose.bones if block.pose else ()) for each in bone.constraints),
    ]
    for owner in (
        *block.modifiers,
        *constraints,
        *(t for each in constraints for t in getattr(each, "targets", ())),
    ):
        for field in owner.bl_rna.properties:
            if field.type == "POINTER" and field.fixed_type.identifier == "Object" and not field.is_readonly:
                yield owner, field.identifier
