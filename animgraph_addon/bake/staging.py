"""Having Blender evaluate poses on a live rig that are not those of its timeline."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from ...runtime import AnimGraphError, Pose, RootDelta
from ..data import animation, handler_lists
from ..data.paths import PropertyRef
from ..data.temporary_changes import TemporaryChanges
from ..jobs import Job
from ..live import scene_edits
from ..live.changes import depsgraph_of
from ..live.session import scene_of, session
from ..live.timeline import walking
from ..storage.armature import pose_bones
from .sampling import Motion, Source

Seen = TypeVar("Seen")


class Stage(ExitStack):
    """From when a rig is staged until it is closed, no graph writes to any rig. Then all show their frame.

    That takes in every rig of a scene, so the rigs of one bake share a stage.
    """

    def __init__(self) -> None:
        super().__init__()
        self._scenes: set[Any] = set()

    @contextmanager
    def staged(self, obj: Any) -> Iterator[TemporaryChanges]:
        """Meanwhile Blender evaluates the rig as it is posed, even if it is hidden."""
        if (scene := scene_of(obj)) not in self._scenes:
            self._scenes.add(scene)
            self.callback(self._resume, scene)
            self.enter_context(handler_lists.suspended())
        with ExitStack() as stack:
            stack.enter_context(walking(scene))
            stack.callback(_refresh, obj)
            temporary = stack.enter_context(TemporaryChanges())
            # Frames are those of the keys, whatever time the scene maps them to.
            temporary.change(scene.render, frame_map_old=100, frame_map_new=100)
            temporary.change(obj, hide_viewport=False)
            if obj.pose:
                temporary.change(obj.data, pose_position="POSE")
            yield temporary
        # The next rig may need inputs that only the handlers record again.
        if session.has_recordings:
            self.close()

    def _resume(self, scene: Any) -> None:
        self._scenes.remove(scene)
        with walking(scene):
            scene_edits.show_changes(scene)


def observe(source: Source, motion: Motion, look: Callable[[Any], Seen]) -> Job[list[Seen]]:
    """Have Blender evaluate each pose on a staged rig, and collect what `look` finds in the depsgraph."""
    poses = (Pose(row, motion.poses.layout) for row in motion.poses.data)
    return observe_poses(source, zip(poses, motion.root_deltas, strict=True), look)


def observe_poses(
    source: Source, poses: Iterable[tuple[Pose, RootDelta]], look: Callable[[Any], Seen]
) -> Job[list[Seen]]:
    """As `observe`. Each pose is asked for only after `look` has seen the one before."""
    obj, frames, parameters = source.rig.obj, source.frames, source.parameters
    scene = scene_of(obj)
    replaced, seen = {*parameters, *source.rig.read_keys}, []
    curves = [*animation.active_curves(obj).values(), *animation.drivers(obj)]
    curves += [curve for strip in animation.playing_strips(obj) for curve in animation.strip_curves(strip)]
    others = [other for other in session.rigs.values() if other.obj != obj and other.is_running]
    others = others if source.evaluator.queries or _depends_on_others(obj) else []
    with TemporaryChanges() as temporary:
        for curve in (curve for curve in curves if animation.address_of(curve) in replaced):
            temporary.change(curve, mute=True)
        for address in parameters:
            temporary.note(obj, address)
        for row, (frame, (pose, root_delta)) in enumerate(zip(frames, poses, strict=True)):
            yield row / len(frames)
            for address, values in parameters.items():
                PropertyRef(address).set(obj, values[row])
            for other in others:
                other.show(frame)
            source.writer.write(pose, root_delta, frame)
            scene.frame_set(math.floor(frame), subframe=frame % 1)
            if not obj.evaluated_get(depsgraph := depsgraph_of(scene)).is_evaluated:
                raise AnimGraphError(f"Rig '{obj.name}' is in a collection that is disabled in the viewport")
            seen.append(look(depsgraph))
    return seen


def _depends_on_others(obj: Any) -> bool:
    """Whether a parent, a constraint or a driver ties the rig to another object."""
    constraints = [each for bone in pose_bones(obj) for each in bone.constraints]
    pointers = [*constraints, *(target for each in constraints for target in getattr(each, "targets", ()))]
    targets = {getattr(each, name, None) for each in pointers for name in ("target", "pole_target")}
    drivers: list[Any] = animation.drivers(obj)
    variables = (each for curve in drivers for each in curve.driver.variables)
    targets |= {target.id for variable in variables for target in variable.targets}
    return bool(targets - {None, obj, obj.data} or obj.parent or obj.constraints)


def _refresh(obj: Any) -> None:
    """A take may have written channels that the rig's own graph does not, which this puts back."""
    if rig := session.rigs.get(obj.session_uid):
        rig.is_stale = True
        rig.forget_shown()
        session.catch_up(scene_of(obj), only=obj)
