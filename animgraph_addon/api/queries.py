"""Script functions that query a rig on any frame, without moving the timeline."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object
from mathutils import Matrix, Quaternion

from ... import runtime
from ...runtime import AnimGraphError, Event, Layout, Posture, Skeleton, Transform
from ...runtime.animation.blending import resolve
from ...runtime.animation.root_track import RootMotionAxes
from ...runtime.errors import suggestion
from ...runtime.fields import Number
from ...runtime.maths.arrays import Floats
from ...runtime.nodes.input.action_player import root_track_of
from ...runtime.rig.constraint_graph import ConstraintGraph
from ...runtime.rig.ground_space import GroundSpace
from ..clips.reading import StaleClipError
from ..data import animation
from ..data.animated_ids import curve_label, curve_name, find_animated_ids
from ..data.skin import Skin
from ..jobs import finish
from ..live.catching_up import ahead
from ..live.recorder import recorder
from ..live.rig import LiveRig
from ..live.session import scene_of, session
from ..live.timeline import record_missing
from ..scene import placement
from ..storage import armature
from .arguments import as_action, as_frame, as_names, as_rig, as_seconds, plain
from .asking import rig_to_ask


def events(rig: Object, first: int, last: int) -> list[Event]:
    """The events of frames `first` to `last`, in order. One between two frames is the later one's."""
    first, last = as_frame(first), as_frame(last)
    return _recorded(rig, last + 1, verify=True).player.events(first, last)


def root_motion(rig: Object, frame: float) -> Matrix:
    """How far the rig has come by a frame, in armature space, also if it is played in place."""
    evaluator = _recorded(rig, frame := as_frame(frame, Number), verify=True).evaluator
    root_delta = evaluator.player.plan(frame).root_delta
    if not evaluator.root_motion:
        return Matrix()
    translation, rotation = evaluator.ground.to_armature(np.array(root_delta))
    return Matrix.LocRotScale(translation.tolist(), Quaternion(rotation.tolist()), None)


def _recorded(rig: Object, frame: float, verify: bool = False) -> LiveRig:
    """The live rig, with its driven inputs known up to a frame."""
    live = rig_to_ask(as_rig(rig), verify)
    # A hook that asks is itself being called for a frame.
    if live.needs_recording(frame) and not (recorder.is_busy or live.live_input):
        finish(record_missing([rig], ahead(scene_of(rig), [live], frame)))
    return live


def read_skeleton(rig: Object) -> Skeleton:
    """The rig's bones at rest, in the order of its pose bones."""
    return armature.read_skeleton(as_rig(rig))


def bone_names(rig: Object) -> list[str]:
    return [bone.name for bone in armature.pose_bones(as_rig(rig))]


def evaluate(rig: Object, frame: float) -> Posture:
    """The pose that the graph gives on a frame or sub-frame."""
    live = _recorded(rig, frame := as_frame(frame, Number))
    try:
        plan = (evaluator := live.evaluator).plan(frame)
    except StaleClipError as error:
        session.failed(live, error)
        return evaluate(rig, frame)
    return evaluator.posture(frame, runtime.evaluate(plan), plan.root_delta)


def bone_transforms(rig: Object, frame: float, world: bool = False) -> dict[str, Matrix]:
    """Each bone's matrix on a frame, in armature space or in the world."""
    pose, names = evaluate(rig, frame), bone_names(rig)
    if not world or placement.is_plain(rig, without_root_motion=True):
        found = {name: Matrix((pose.world @ pose[name] if world else pose[name]).rows) for name in names}
        if not pose.doubts:
            return found
    with _evaluated([rig], frame) as depsgraph:
        shown: Any = rig.evaluated_get(depsgraph)
        space = shown.matrix_world if world else Matrix()
        return {name: space @ shown.pose.bones[name].matrix for name in names}


def _evaluated(objects: Sequence[Object], frame: float) -> AbstractContextManager[Any]:
    """The depsgraph of a frame, for what only Blender can evaluate. The rig comes first."""
    if recorder.is_busy:
        raise AnimGraphError(
            f"Rig '{objects[0].name}' needs Blender to evaluate that frame, which a hook cannot ask for"
        )
    return recorder.visiting(scene_of(objects[0]), objects, frame)


def sample_clip(
    rig: Object,
    action: Action | str,
    seconds: float,
    *,
    root_motion: bool = True,
    axes: Iterable[str] = ("horizontal", "yaw"),
) -> Posture:
    """The pose of an action at a time from its start, on a rig that needs no graph.

    Without `root_motion`, the motion on those `axes` is taken out, as a Clip node extracts it.
    """
    extracted = _root_motion_axes(root_motion, axes)
    clip = session.clip(as_action(action), find_animated_ids([as_rig(rig)])[rig], scene_of(rig))
    curves = clip.curves
    bones = armature.pose_bones(rig)
    names, modes = tuple(bone.name for bone in bones), tuple(bone.rotation_mode for bone in bones)
    layout = Layout(names, modes, curves, curve_labels=tuple(map(curve_label, curves)))
    seconds, sampler = min(max(as_seconds(seconds), 0.0), clip.length), clip.sampler(layout)
    constraint_graph = ConstraintGraph(skeleton := armature.read_skeleton(rig))
    driven_values = placement.current_values(rig, constraint_graph.driven_values)
    pose = sampler(np.array([clip.start + seconds * clip.frame_rate]))
    if any(extracted):
        settings: Any = rig.animgraph  # type: ignore[attr-defined]
        ground = GroundSpace(skeleton, settings.root_bone, settings.up_axis.removeprefix("AUTO"))
        track = root_track_of(clip, layout, ground, "automatic", extracted, is_steady=False)
        pose = track.apply_delta(np.array(track.at(0.0).then(track.at(seconds).inverse())), pose)
    return Posture(constraint_graph, resolve(pose), Transform.from_rows(rig.matrix_world), driven_values)


def _root_motion_axes(is_left_in: Any, axes: Any) -> RootMotionAxes:
    if not isinstance(plain(is_left_in), bool):
        raise AnimGraphError(f"root_motion must be True or False, not {is_left_in!r}")
    names, known = as_names(axes, "root motion axis") or (), RootMotionAxes._fields
    for name in (name for name in names if name not in known):
        raise AnimGraphError(f"Root motion has no axis '{name}'{suggestion(name, known)}")
    return RootMotionAxes(*(name in names and not is_left_in for name in known))


def skinned_positions(mesh: Object, frame: float | None = None, vertex: int | None = None) -> Floats:
    """Where the vertices, or one of them, are in the mesh's own space, after shape keys and skinning.

    Without a frame, the bones are taken as Blender has them now.
    """
    rig: Any = mesh.find_armature() if isinstance(mesh, Object) and mesh.type == "MESH" else None
    if rig is None:
        raise AnimGraphError(f"{getattr(mesh, 'name', mesh)!r} is not a mesh that an armature deforms")
    skin, key = Skin(mesh, rig, vertex), getattr(mesh.data, "shape_keys", None)
    shapes = list(key.key_blocks) if key else []

    def as_evaluated(depsgraph: Any) -> Floats:
        posed, evaluated_mesh = rig.evaluated_get(depsgraph), mesh.evaluated_get(depsgraph)
        matrices = {name: posed.pose.bones[name].matrix for name in skin.bones.values()}
        into = np.array(posed.matrix_world.inverted_safe() @ evaluated_mesh.matrix_world)
        return skin.positions(matrices, {shape.name: shape.value for shape in shapes}, into)

    if frame is None:
        positions = as_evaluated(bpy.context.evaluated_depsgraph_get())
    else:
        pose = evaluate(rig, frame)
        matrices = {name: pose[name].rows for name in skin.bones.values()}
        values = {shape.name: _shape_value(rig, shape, pose, frame) for shape in shapes}
        positions = skin.positions(matrices, values, _relative(mesh, rig, pose, frame))
        if pose.doubts:
            with _evaluated([rig, mesh], frame) as depsgraph:
                positions = as_evaluated(depsgraph)
    return positions if vertex is None else positions[0]


def _shape_value(rig: Object, shape: Any, pose: Posture, frame: float) -> float:
    animated_ids = session.rig(rig).animated_ids
    key, address = shape.id_data, (shape.path_from_id("value"), 0)
    if not shape.mute and address in animation.indirect(key):
        pose.doubts[f"Only Blender can evaluate the shape key '{shape.name}'"] = None
    own = float(placement.numbers(key, [address], [frame])[0, 0])
    return pose.curve_over(curve_name(animated_ids.index(key), address), own) if key in animated_ids else own


def _relative(mesh: Object, rig: Object, pose: Posture, frame: float) -> Floats:
    """The matrix from the mesh's space to the rig's. A common parent makes no difference."""
    common = next((each for each in placement.lineage(mesh) if each in placement.lineage(rig)), None)
    if not (placement.is_plain(mesh, below=common) and placement.is_plain(rig, True, common)):
        pose.doubts[f"Only Blender can evaluate where '{mesh.name}' is relative to its rig"] = None
    own, rigs = (placement.world(each, [frame], common)[0] for each in (mesh, rig))
    if common != rig and session.rig(rig).writer.motion_writer:
        rigs = rigs @ np.array(root_motion(rig, frame))
    return np.linalg.pinv(rigs) @ own
