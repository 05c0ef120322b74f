"""Repeating the visual keying of an action after its keys have been edited."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy

from ..jobs import finish
from ..storage import settings
from . import visual_keying
from .retarget_rigs import source_of

_PACKAGE = __name__.rsplit(".", 2)[0]


def rekey_visually(action: Any) -> bool:
    """Returns False if nothing has changed, or if the rig with the constraints is gone."""
    earlier = action.animgraph.solved
    if action.library or not visual_keying.is_stale(action) or bpy.app.is_job_running("RENDER"):
        return False
    recipe = json.loads(earlier.get(visual_keying.RECIPE, "{}"))
    with _handlers_removed(), ExitStack() as stack:
        if recipe.get("pose"):
            rig = _bare_rig(source_of(action), recipe["placement"], stack)
        elif not (rig := _constrained_rig(source_of(action), recipe.get("rig"))):
            return False
        action.animgraph.solved = finish(visual_keying.key_visually(action, rig, recipe.get("pose")))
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


@contextmanager
def _handlers_removed() -> Iterator[None]:
    """Remove our handlers for the block. One is still running, and they would act on the temporary scene."""
    handlers: Any = bpy.app.handlers
    lists = [handlers.frame_change_pre, handlers.frame_change_post, handlers.depsgraph_update_post]
    with ExitStack() as stack:
        for installed in (*lists, settings.observers):
            for handler in [h for h in installed if getattr(h, "__module__", "").startswith(_PACKAGE)]:
                stack.callback(installed.insert, installed.index(handler), handler)
                installed.remove(handler)
        yield
