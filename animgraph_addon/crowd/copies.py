"""Copying a character with its meshes and props, so that the copy refers to itself."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import bpy

from ..scene import animation, bakes, takeover
from ..scene.family import COPY_MARK


def copy_family(family: Sequence[Any]) -> list[Any]:
    """Meshes are shared, but for those with shape keys: a copy needs a face of its own."""
    twins = {obj: _local_copy(obj) for obj in family}
    rig = family[0]
    for obj in family:
        twin = twins[obj]
        twin[COPY_MARK] = True
        if key := getattr(obj.data, "shape_keys", None):
            twin.data = _local_copy(obj.data)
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
    """With the meshes, keys and bakes that were theirs alone."""
    copies = list(copies)
    meshes = {obj.data for obj in copies if getattr(obj.data, "shape_keys", None)}
    blocks = (*copies, *(mesh.shape_keys for mesh in meshes if mesh.users == 1))
    actions = {action for block in blocks for action in _actions(block) if action}
    bpy.data.batch_remove(copies)
    for unused in (meshes, actions):
        bpy.data.batch_remove([block for block in unused if not block.users])


def _local_copy(block: Any) -> Any:
    """A copy of an override would be one too, and lose our mark when the file is saved."""
    twin = block.copy()
    return twin.make_local(clear_liboverride=True) if twin.override_library else twin


def _actions(block: Any) -> Iterator[Any]:
    if block.is_property_set("animgraph"):
        yield from (takeover.record_of(block).own_action, bakes.drop(block))
        for take in block.animgraph.takes if block.id_type == "OBJECT" else ():
            if take.action and take.action.name == take.action.animgraph.baked_name:
                yield take.action
    if data := block.animation_data:
        yield data.action
        yield from (strip.action for strip in animation.strips(data.nla_tracks))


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
