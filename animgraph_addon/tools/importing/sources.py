"""Storing with actions the skeleton that they were made for, so that they can be retargeted."""

from collections.abc import Sequence
from typing import Any

import bpy

from ...clips import retarget_rigs
from ...clips.visual_keying import key_visually, needs_visual_keying
from ...jobs import Job, part
from ...live.session import session
from ...storage import rig_samples
from ...storage.armature import StoredPose
from .object_motion import floor_under, origins_of


def remember(
    actions: Sequence[Any], rig: Any, name: str, unit: float | None = None, pose: StoredPose | None = None
) -> Job[None]:
    """Store this rig's skeleton on the actions as their source. An action that has a source keeps it.

    `pose` is given for a rig from a glTF or FBX file, which must be where that file has it.
    """
    actions, solved = [action for action in actions if not retarget_rigs.source_of(action)], {}
    if not actions:
        return
    origins = origins_of(actions, rig) if pose else {}
    floor = floor_under(rig) if origins else 0.0
    to_key = [action for action in actions if action in origins or needs_visual_keying(action, rig, pose)]
    try:
        for index, action in enumerate(to_key):
            session.needs_rescan = True
            keying = key_visually(action, rig, pose, origins.get(action))
            solved[action] = yield from part(keying, index, len(to_key))
    except BaseException:
        bpy.data.batch_remove(list(solved.values()))
        raise
    finally:
        session.mark_all_dirty()
    if to_key or not any(bone.constraints for bone in rig.pose.bones):
        rig_samples.update(rig, [solved.get(action, action) for action in actions])
    skeleton = retarget_rigs.remember(rig, name, unit, floor)
    for action in actions:
        action.animgraph.skeleton, action.animgraph.solved = skeleton, solved.get(action)
