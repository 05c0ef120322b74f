"""The demo figure: an armature and its skinned mesh."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import bpy
from bpy.types import Armature, ArmatureModifier, Collection, Object

from .body import body_parts
from .bones import BONES
from .head import head_parts
from .skin import new_skin

BONE_COLLECTIONS = {"ponytail": "Ponytail", "skirt": "Skirt"}  # by the start of the name; the rest are "Body"


def add_figure(collection: Collection) -> Object:
    """Add the figure to `collection` and return its armature object. Call it in Object mode."""
    armature = bpy.data.armatures.new("Demo")
    armature.display_type = "STICK"
    rig = bpy.data.objects.new("Demo", armature)
    with _editing(rig):
        _add_bones(armature)
    collection.objects.link(rig)

    skin = new_skin("Demo Skin", [*body_parts(), *head_parts()])
    skin.parent = rig
    cast(ArmatureModifier, skin.modifiers.new("Armature", "ARMATURE")).object = rig
    collection.objects.link(skin)
    return rig


def _add_bones(armature: Armature) -> None:
    for name, rest in BONES.items():
        bone = armature.edit_bones.new(name)
        bone.head, bone.tail = rest.head, rest.tail
        bone.align_roll(rest.z_axis)
        # No bone is connected: Blender would ignore its location, which a pose may well set.
        bone.parent = armature.edit_bones[rest.parent] if rest.parent else None
        group = BONE_COLLECTIONS.get(name.partition(".")[0], "Body")
        (armature.collections.get(group) or armature.collections.new(group)).assign(bone)


@contextmanager
def _editing(rig: Object) -> Iterator[None]:
    """Hold an unlinked rig in Edit mode, then put the selection back as it was."""
    scene, layer = bpy.context.scene, bpy.context.view_layer
    assert scene and layer
    active, selected = layer.objects.active, list(layer.objects.selected)
    # The scene's own collection is the only one that cannot be hidden or excluded.
    scene.collection.objects.link(rig)
    # Any other selected armature would enter Edit mode too.
    for other in selected:
        other.select_set(False)
    layer.objects.active = rig
    try:
        with bpy.context.temp_override(active_object=rig, object=rig):
            bpy.ops.object.mode_set(mode="EDIT")
            try:
                yield
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        scene.collection.objects.unlink(rig)
        layer.objects.active = active
        for other in selected:
            other.select_set(True)
