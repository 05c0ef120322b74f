"""Leaving out what only shows a skeleton or repeats another take."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....runtime import Layout
from ....runtime.animation.blending import resolve
from ....runtime.maths import rotations
from ....runtime.maths.arrays import Floats, unit
from ....runtime.rig.recognition.body import body_of
from ....runtime.rig.recognition.joints import ARM, LEG, SIDES, limb
from ... import versions
from ...clips.actions import choose_slots
from ...clips.reading import ActionReader
from ...data.curves import key_array
from ...storage.armature import read_skeleton
from .gathering import Found
from .naming import telling_name
from .object_motion import is_moving

#: 'Death_A_Pose' and 'Sit Rest Pose' are none.
_REFERENCE_POSE = re.compile(
    r"(?<![a-z])(t|bind)[ _-]?pose|^[^a-z]*((a|rest|ref|reference|default)[ _-]?pose|bind|rest)[^a-z]*$", re.I
)
#: Cosines: of the largest bend in a straight limb, and the least angle between an A-pose's arm and legs.
_STRAIGHT, _RAISED = 0.9, 0.9


def without_repeats(clips: Sequence[Found]) -> list[Found]:
    """Of takes with equal keys, those stay that have a name of their own."""
    names: dict[Any, set[str]] = {}
    kept = set()
    for clip in sorted(clips, key=lambda clip: (not telling_name(clip), len(telling_name(clip)))):
        name, known = re.sub(r"\.\d{3}$", "", telling_name(clip)), names.setdefault(_keys(clip.action), set())
        if not known or (name and name not in known):
            kept.add(clip.action)
        known.add(name)
    return [clip for clip in clips if clip.action in kept]


def without_reference_poses(clips: Sequence[Found], stem: str, has_mesh: bool) -> list[Found]:
    """Without the still takes that exporters add to a character. A pose that someone named is a clip."""
    still = [clip for clip in clips if clip.rig and not is_moving(versions.all_fcurves(clip.action))]

    def is_reference(clip: Found) -> bool:
        if name := telling_name(clip):
            return bool(_REFERENCE_POSE.search(name))
        if len(still) < len(clips) or any(map(telling_name, clips)) or _REFERENCE_POSE.search(stem):
            return True
        pose = _sampled(clip, np.zeros(1))
        # Without a skin, any pose that a file is saved in becomes its rest pose.
        is_at_rest = has_mesh and rotations.angle_between(pose.rotation, rotations.IDENTITY).max() < 0.02
        return bool(is_at_rest) or _is_t_or_a_pose(clip.rig, pose)

    return [clip for clip in clips if not (clip in still and is_reference(clip))]


def drop_t_pose(clip: Found) -> bool:
    """Remove a first frame on which most bones are at rest, and from which the pose jumps."""
    start, end = clip.action.frame_range
    if clip.rig is None or end - start < 4:
        return False
    curves = [curve for curve in versions.all_fcurves(clip.action) if len(curve.keyframe_points) > 1]
    is_dense = all(start - 0.001 <= curve.keyframe_points[1].co.x <= start + 1.001 for curve in curves)
    # Reading a whole clip is slow, and few have a channel that jumps at all.
    first_keys = [
        [curve.evaluate(start + step) for step in range(3)]
        for curve in curves
        if "rotation" in curve.data_path
    ]
    if not (is_dense and any(abs(b - a) > max(0.08, 2 * abs(c - b)) for a, b, c in first_keys)):
        return False
    rotation = _sampled(clip, np.arange(5.0)).rotation
    steps = rotations.angle_between(rotation[:-1], rotation[1:]).max(axis=1)
    from_rest = np.median(rotations.angle_between(rotation[:2], rotations.IDENTITY), axis=1)
    if not (steps[0] > max(0.35, 5 * steps[1:].max()) and from_rest[0] < min(0.02, from_rest[1])):
        return False
    for curve in curves:
        curve.keyframe_points.remove(curve.keyframe_points[0])
    if clip.action.use_frame_range:
        clip.action.frame_start += 1
    return True


def _sampled(clip: Found, frames: Floats) -> Any:
    """The poses on these frames, which count from the clip's start."""
    bones, slots = clip.rig.pose.bones, choose_slots(clip.action, [clip.rig])[0]
    read = ActionReader(clip.action, slots, 1.0).clip
    sampler = read.sampler(Layout(tuple(bones.keys()), tuple(bone.rotation_mode for bone in bones)))
    return sampler(np.minimum(read.start + frames, read.end)[:, None])


def _is_t_or_a_pose(rig: Any, pose: Any) -> bool:
    """Whether all limbs are straight, with the legs side by side and the arms held out alike."""
    skeleton = read_skeleton(rig)
    body = body_of(skeleton)
    limbs = [limb(body.joints, side, parts) for parts in (ARM, LEG) for side in SIDES]
    if body.kind != "biped" or any(len(bones) < 3 for bones in limbs):
        return False
    segments = unit(np.diff(skeleton.matrices(resolve(pose))[0, :, :3, 3][np.array(limbs)], axis=1))
    arms, legs = unit(segments.sum(axis=1)).reshape(2, 2, 3)
    drops = arms @ unit(legs.sum(axis=0))
    is_straight = (segments[:, 0] * segments[:, 1]).sum(axis=1).min() > _STRAIGHT and legs[0] @ legs[1] > 0.9
    is_held_out = drops.min() > -0.2 and drops.max() < _RAISED and arms[0] @ arms[1] < 0.65
    return bool(is_straight and is_held_out and np.ptp(drops) < 0.05)


def _keys(action: Any) -> tuple[Any, ...]:
    curves = sorted(
        (curve.data_path, curve.array_index, key_array(curve.keyframe_points, "co").tobytes())
        for curve in versions.all_fcurves(action)
    )
    return hash(tuple(curves)), *action.frame_range
