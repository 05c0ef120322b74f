"""The demo figure's clips, as actions."""

from collections.abc import Mapping, Sequence
from typing import cast

import bpy
import numpy as np
from bpy.types import Action, Armature, Object

from .. import versions
from ..data.keys import write_curve
from . import gait, idle, jump, wave
from .bones import BONES
from .posing import Pose

FRAME_RATE = gait.FRAME_RATE  # of the keys, whatever the scene's is
GAITS = {"Walk": gait.WALK, "Run": gait.RUN}
SPEEDS = {"Idle": 0.0} | {name: moves.speed for name, moves in GAITS.items()}  # metres a second


def add_clips(rig: Object) -> dict[str, Action]:
    """Make the in-place clips for a rig from `add_figure`. None is assigned to it.

    Idle, Walk and Run loop. Wave and Jump play once, from the idle's first pose and back to it.
    """
    standing = idle.cycle()
    clips = {"Idle": add_clip(rig, "Idle", _closed(standing), {})}
    for name, moves in GAITS.items():
        footsteps = {f"Footstep.{side}": frame for side, frame in gait.contacts(moves).items()}
        clips[name] = add_clip(rig, name, _closed(gait.cycle(moves)), footsteps)
    clips["Wave"] = add_clip(rig, "Wave", wave.poses(standing[0]), wave.MARKERS)
    clips["Jump"] = add_clip(rig, "Jump", jump.poses(standing[0]), jump.MARKERS, jump.STEP)
    return clips


def add_clip(
    rig: Object, name: str, poses: Sequence[Pose], markers: Mapping[str, int], step: float = 1.0
) -> Action:
    """Key the poses from frame 0, `step` frames apart."""
    frames = np.arange(len(poses)) * step
    action = bpy.data.actions.new(name)
    action.use_fake_user = True  # an action that nothing plays would be lost on saving
    slot = versions.ensure_slot(action, rig)
    for bone in BONES:
        rest = cast(Armature, rig.data).bones[bone].matrix_local.to_quaternion()
        quaternions = np.array([(rest.inverted() @ pose.rotations[bone] @ rest)[:] for pose in poses])
        # With one sign throughout, keys interpolate the short way round.
        channels = {"rotation_quaternion": quaternions * np.copysign(1.0, quaternions[:, :1])}
        if bone == "hips":
            channels["location"] = np.array([(rest.inverted() @ pose.shift)[:] for pose in poses])
        for channel, rows in channels.items():
            for index, values in enumerate(rows.T):
                path = f'pose.bones["{bone}"].{channel}'
                write_curve(action, slot, path, index, frames, values, group=bone)
    for marker, frame in markers.items():
        action.pose_markers.new(marker).frame = frame
    return action


def _closed(cycle: Sequence[Pose]) -> list[Pose]:
    """A loop ends on its first pose."""
    return [*cycle, cycle[0]]
