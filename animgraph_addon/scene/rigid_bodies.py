"""Finding the rigid bodies that follow a rig, and keying them for a teleport."""

from collections.abc import Iterator
from typing import Any

import bpy

from ..data import animation
from . import placement


def bodies_of(rig: Any) -> Iterator[Any]:
    """The rigid bodies that are parented to the rig or constrained to it."""
    for obj in bpy.data.objects:
        lineage = placement.lineage(obj) if obj.rigid_body else []
        targets = (getattr(each, "target", None) for owner in lineage for each in owner.constraints)
        if rig in lineage[1:] or rig in targets:
            yield obj


def key_teleport(body: Any, frame: int) -> None:
    """Blender has no teleport, so key the body to collide with nothing on its way.

    A simulated body is also carried along by its bone for two frames, so that it sets off at the bone's
    speed.
    """
    settings = body.rigid_body
    if settings.type == "ACTIVE":
        _key_for_a_while(body, "kinematic", 0, True, range(frame, frame + 2))
    for index in range(len(settings.collision_collections)):
        _key_for_a_while(body, "collision_collections", index, False, range(frame, frame + 1))


def _key_for_a_while(body: Any, name: str, index: int, value: bool, frames: range) -> None:
    path, around = f"rigid_body.{name}", (frames.start - 1, frames.stop)
    usual = dict(zip(around, placement.numbers(body, [(path, index)], around)[:, 0] > 0.5, strict=True))
    if ((placement.numbers(body, [(path, index)], (*around, *frames)) > 0.5) == value).all():
        return
    for frame in around:
        body.keyframe_insert(path, index=index if name != "kinematic" else -1, frame=frame)
    keys: Any = animation.active_curves(body)[path, index].keyframe_points
    for frame, keyed in (usual | dict.fromkeys(frames, value)).items():
        keys.insert(frame, float(keyed)).interpolation = "CONSTANT"
    body.animation_data.action.update_tag()
