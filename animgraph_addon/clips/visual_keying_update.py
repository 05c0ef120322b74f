"""Repeating the visual keying of an action after its keys have been edited."""

import json
from contextlib import ExitStack
from typing import Any

import bpy

from ..data import handler_lists
from ..jobs import finish
from ..storage import settings
from . import visual_keying
from .retarget_rigs import source_of


def rekey_visually(action: Any) -> bool:
    """Returns False if nothing has changed, or if the rig with the constraints is gone."""
    earlier = action.animgraph.solved
    if action.library or not visual_keying.is_stale(action) or bpy.app.is_job_running("RENDER"):
        return False
    recipe = json.loads(earlier.get(visual_keying.RECIPE, "{}"))
    # One of our handlers is still running, and the others would act on the temporary scene.
    with handler_lists.suspended(settings.observers), ExitStack() as stack:
        if recipe.get("pose"):
            rig = _bare_rig(source_of(action), recipe["placement"], stack)
        elif not (rig := _constrained_rig(source_of(action), recipe.get("rig"))):
            return False
        keying = visual_keying.key_visually(action, rig, recipe.get("pose"), recipe.get("origin"))
        action.animgraph.solved = finish(keying)
    if not earlier.users:
        bpy.data.actions.remove(earlier)
    return True


def _bare_rig(skeleton: Any, placement: dict[str, Any], stack: ExitStack) -> Any:
    """A stand-in for the rig of a glTF or FBX file, which was not kept."""
    rig: Any = bpy.data.objects.new("Visual Keying", skeleton)
    scene: Any = bpy.data.scenes.new("Visual Keying")
    stack.callback(bpy.data.batch_remove, [scene, rig])
    scene.collection.objects.link(rig)
    scene.view_layers[0].update()  # This gives it pose bones.
    for name, value in placement.items():
        setattr(rig, name, value)
    modes = json.loads(skeleton.animgraph.rotation_modes)
    for bone in rig.pose.bones:
        bone.rotation_mode = modes[bone.name]
    return rig


def _constrained_rig(skeleton: Any, name: str | None) -> Any:
    """The rig of that name, or else the only one with the same bones and with constraints."""
    bones, objects = set(skeleton.bones.keys()), list[Any](bpy.data.objects)
    rigs = [obj for obj in objects if obj.pose and set(obj.pose.bones.keys()) == bones]
    rigs = [rig for rig in rigs if any(bone.constraints for bone in rig.pose.bones)]
    return next((rig for rig in rigs if rig.name == name or len(rigs) == 1), None)
