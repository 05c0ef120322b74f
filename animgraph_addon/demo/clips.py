"""The demo figure's clips, as actions."""

from collections.abc import Mapping, Sequence
from typing import cast

import bpy
import numpy as np
from bpy.types import Action, Armature, Object

from .. import versions
from ..scene.keys import write_curve
from . import gait, idle
from .bones import BONES
from .posing import Pose

FRAME_RATE = gait.FRAME_RATE  # of the keys, whatever the scene's is
GAITS = {"Walk": gait.WALK, "Run": gait.RUN}
SPEEDS = {"Idle": 0.0} | {name: moves.speed for name, moves in GAITS.items()}  # metres a second


def add_clips(rig: Object) -> dict[str, Action]:
    """Make the looping, in-place clips for a rig from `add_figure`. None is assigned to it."""
    clips = {"Idle": add_clip(rig, "Idle", idle.cycle(), {})}
    for name, moves in GAITS.items():
        footsteps = {f"Footstep.{side}": frame for side, frame in gait.contacts(moves).items()}
        clips[name] = add_clip(rig, name, gait.cycle(moves), footsteps)
    return clips


def add_clip(rig: Object, name: str, cycle: Sequence[Pose], markers: Mapping[str, int]) -> Action:
    """Key one pose a frame from frame 0, and the first again at the end."""
    poses = [*cycle, cycle[0]]
    action = bpy.data.actions.new(name)
    action.use_fake_user = True  # an action that nothing plays would be lost on saving
    slot = versions.ensure_slot(action, rig)
    for bone in BONES:
        rest = cast(Armature, rig.data).bones[bone].matrix_local.to_quaternion()
        turns = np.array([(rest.inverted() @ pose.turns[bone] @ rest)[:] for pose in poses])
        # With one sign throughout, keys interpolate the short way round.
        channels = {"rotation_quaternion": turns * np.copysign(1.0, turns[:, :1])}
        if bone == "hips":
            channels["location"] = np.array([(rest.inverted() @ pose.shift)[:] for pose in poses])
        for channel, rows in channels.items():
            for index, values in enumerate(rows.T):
                path = f'pose.bones["{bone}"].{channel}'
                write_curve(action, slot, path, index, range(len(poses)), values, group=bone)
    for marker, frame in markers.items():
        action.pose_markers.new(marker).frame = frame
    return action
