"""Asking about a rig on any frame, without moving the timeline."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object
from mathutils import Matrix, Quaternion

from ... import runtime
from ...runtime import (
    AnimGraphError,
    Event,
    Layout,
    Posture,
    Skeleton,
    Transform,
)
from ...runtime.arrays import Floats
from ...runtime.blending import resolve
from ...runtime.fields import Number
from ...runtime.rigging import Rigging
from ..live.session import scene_of, session
from ..scene import armature, placement
from ..scene.actions import find_action
from ..scene.members import curve_label, curve_name, find_members, split_curve_name
from ..scene.skin import Skin
from .arguments import as_frame, as_rig


def events(rig: Object, first: int, last: int) -> list[Event]:
    """The events of frames `first` to `last`, in order. One between two frames is the later one's."""
    return session.rig(as_rig(rig), verify=True).player.events(as_frame(first), as_frame(last))


def root_motion(rig: Object, frame: float) -> Matrix:
    """How far the rig has come by a frame, in armature space, also if it is played in place."""
    player = session.rig(as_rig(rig), verify=True).player
    travel, context = player.plan(as_frame(frame, Number)).travel, player.instance.context
    if not context.odometer.is_used:
        return Matrix()
    move, turn = context.ground.to_armature(np.array(travel))
    return Matrix.LocRotScale(move.tolist(), Quaternion(turn.tolist()), None)


def read_skeleton(rig: Object) -> Skeleton:
    """The rig's bones at rest, in the order of its pose bones."""
    return armature.read_skeleton(as_rig(rig))


def bone_names(rig: Object) -> list[str]:
    return [bone.name for bone in armature.pose_bones(as_rig(rig))]


def evaluate(rig: Object, frame: float) -> Posture:
    """The pose that the graph gives on a frame or sub-frame."""
    live, frame = session.rig(as_rig(rig)), as_frame(frame, Number)
    if live.needs_recording(frame):
        raise AnimGraphError(f"Rig '{rig.name}' has inputs that must be recorded first; call record_inputs")
    plan = live.plan(frame)
    return live.posture(frame, runtime.evaluate(plan), plan.travel)


def bone_transforms(rig: Object, frame: float, world: bool = False) -> dict[str, Matrix]:
    """Each bone's matrix on a frame, in armature space or in the world."""
    pose = evaluate(rig, frame)
    return {name: Matrix((pose.world @ pose[name] if world else pose[name]).rows) for name in bone_names(rig)}


def sample_clip(rig: Object, action: Action | str, seconds: float) -> Posture:
    """The pose of an action at a time from its start, on a rig that needs no graph."""
    found = find_action(action) if isinstance(action, str) else action
    if not isinstance(found, Action):
        raise AnimGraphError(f"Action '{action}' is missing")
    clip = session.clip(found, find_members([as_rig(rig)])[rig], scene_of(rig))
    curves = tuple(channel.target for channel in clip.channels if not channel.property)
    bones = armature.pose_bones(rig)
    names, modes = tuple(bone.name for bone in bones), tuple(bone.rotation_mode for bone in bones)
    layout = Layout(names, modes, curves, curve_labels=tuple(map(curve_label, curves)))
    frame = clip.start + min(max(as_frame(seconds, Number), 0.0), clip.length) * clip.frame_rate
    rigging = Rigging(armature.read_skeleton(rig))
    dials = {
        name: float(placement.numbers(rig, [split_curve_name(name)[1]], None)[0, 0]) for name in rigging.dials
    }
    return Posture(
        rigging,
        resolve(clip.sampler(layout)(np.array([frame]))),
        Transform.from_rows(rig.matrix_world),
        dials,
    )


def skinned_positions(mesh: Object, frame: float | None = None, vertex: int | None = None) -> Floats:
    """Where the vertices, or one of them, are in the mesh's own space, after shape keys and skinning.

    Without a frame, the bones are taken as Blender has them now.
    """
    rig: Any = mesh.find_armature() if isinstance(mesh, Object) and mesh.type == "MESH" else None
    if rig is None:
        raise AnimGraphError(f"{getattr(mesh, 'name', mesh)!r} is not a mesh that an armature deforms")
    skin, key = Skin(mesh, rig, vertex), getattr(mesh.data, "shape_keys", None)
    shapes = list(key.key_blocks) if key else []
    if frame is None:
        posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
        matrices = {name: posed[name].matrix for name in skin.bones.values()}
        values = {shape.name: shape.value for shape in shapes}
    else:
        pose = evaluate(rig, frame)
        matrices = {name: pose[name].rows for name in skin.bones.values()}
        if pose.doubts:
            raise AnimGraphError(f"{next(iter(pose.doubts))}. Go to the frame, and ask without one")
        members, values = session.rig(rig).members, {}
        for shape in shapes:
            address = (shape.path_from_id("value"), 0)
            own = float(placement.numbers(key, [address], [frame])[0, 0])
            values[shape.name] = (
                pose.curve_over(curve_name(members.index(key), address), own) if key in members else own
            )
    positions = skin.positions(matrices, values)
    return positions if vertex is None else positions[0]
