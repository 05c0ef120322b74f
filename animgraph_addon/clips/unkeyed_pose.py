"""Where the bones are that a clip does not key."""

import json
from typing import Any

from ...runtime.rig.recognition.body import body_of
from ..storage import armature, rig_samples
from ..storage.backup_record import is_taken
from .visual_keying import is_relied_on


def needs_its_pose(rig: Any) -> bool:
    """Whether attaching a graph sets Unkeyed Bones to Rig's Pose.

    An imported rig may stand on the floor only by a root bone that is posed, and that its clips do not key.
    """
    is_settled = is_taken(rig) or rig.animgraph.is_property_set("unkeyed")
    if is_settled or not (rig.pose and rig_samples.posed_roots(rig)):
        return False
    body = body_of(armature.read_skeleton(rig))
    return (body.shift.any() or not body.stands_at_rest) and is_relied_on(armature.read_pose(rig), rig)


def unkeyed_pose(rig: Any) -> tuple[tuple[float, ...], ...]:
    """As `Layout.unkeyed`, also for a rig that has no graph yet."""
    settings = rig.animgraph
    if settings.unkeyed != "POSE" and not needs_its_pose(rig):
        return ()
    return armature.as_transforms(rig, json.loads(settings.takeover.pose or "{}") or armature.read_pose(rig))
