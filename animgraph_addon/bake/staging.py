"""Having Blender evaluate poses on a live rig that are not those of its timeline."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from ...runtime import AnimGraphError, Pose, RootDelta
from ..data import animation, handler_lists
from ..data.paths import PropertyRef
from ..data.temporary_changes import TemporaryChanges
from ..jobs import Job
from ..live import scene_edits
from ..live.changes import depsgraph_of
from ..live.recorder import recorder
from ..live.rig import LiveRig
from ..live.session import scene_of, session
from ..live.timeline import walking
from ..scene.dependencies import Dependencies
from ..scene.evaluation import in_temporary_scene, link_into
from ..storage.armature import pose_bones
from .sampling import Motion, Source


class Observer(NamedTuple):
    #: Is given the depsgraph of each sample.
    look: Callable[[Any], Any]
    #: The objects that it looks at, besides the rig. None if it may need the whole scene.
    objects: Collection[Any] | None = ()


class Stage(ExitStack):
    """From when a rig is staged until it is closed, no graph writes to any rig. Then all show their frame.

    That takes in every rig of a scene, so the rigs of one bake share a stage.
    """

    def __init__(self) -> None:
        super().__init__()
        #: The scenes of the staged rigs, each with its temporary scene once it needs one.
        self._scenes: dict[Any, Any] = {}

    @contextmanager
    def staged(self, rig: LiveRig) -> Iterator[TemporaryChanges]:
        """Meanwhile Blender evaluates the rig as it is posed, even if it is hidden."""
        obj, scene = rig.obj, scene_of(rig.obj)
        if scene not in self._scenes:
            self._suspend(scene)
        self.callback(setattr, rig, "is_stale", True)
        with TemporaryChanges() as temporary:
            temporary.callback(_return_to, scene, scene.frame_current, scene.frame_subframe)
            temporary.callback(_put_back, rig)
            temporary.change(obj, hide_viewport=False)
            if obj.pose:
                temporary.change(obj.data, pose_position="POSE")
            yield temporary
        # The next rig may need a simulation that only the handlers record again.
        if session.has_recordings and any(each.is_simulated for each in session.rigs.values()):
            self.close()

    def observe(self, source: Source, motion: Motion, observer: Observer) -> Job[list[Any]]:
        """Have Blender evaluate each pose on a staged rig, and collect what the observer finds."""
        poses = (Pose(row, motion.poses.layout) for row in motion.poses.data)
        return self.observe_poses(source, zip(poses, motion.root_deltas, strict=True), observer)

    def observe_poses(
        self, source: Source, poses: Iterable[tuple[Pose, RootDelta]], observer: Observer
    ) -> Job[list[Any]]:
        """As `observe`. Each pose is asked for only after the observer has seen the one before."""
        obj, frames, parameters = source.rig.obj, source.frames, source.parameters
        replaced, seen = {*parameters, *source.rig.read_keys}, []
        curves = [*animation.active_curves(obj).values(), *animation.drivers(obj)]
        curves += [
            curve for strip in animation.playing_strips(obj) for curve in animation.strip_curves(strip)
        ]
        with TemporaryChanges() as temporary:
            scene, others = self._scene_for(source, observer, temporary)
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
                    raise AnimGraphError(
                        f"Rig '{obj.name}' is in a collection that is disabled in the viewport"
                    )
                seen.append(observer.look(depsgraph))
        return seen

    def _scene_for(
        self, source: Source, observer: Observer, temporary: TemporaryChanges
    ) -> tuple[Any, list[LiveRig]]:
        """Where to evaluate a rig, and the others to pose there. If it can, it leaves the rest out."""
        obj, scene = source.rig.obj, scene_of(source.rig.obj)
        objects = dict.fromkeys((obj, *(observer.objects or ())))
        if observer.objects is not None and (rigs := rigs_behind(scene, objects)) is not None:
            if not (apart := self._scenes[scene]):
                apart = self._scenes[scene] = self.enter_context(in_temporary_scene(scene, ()))
            link_into(scene := apart, objects, temporary)
        else:
            rigs = list(session.rigs.values()) if source.evaluator.queries or _depends_on_others(obj) else []
        return scene, [rig for rig in rigs if rig.obj != obj and rig.is_running]

    def _suspend(self, scene: Any) -> None:
        self._scenes[scene] = None
        self.callback(self._resume, scene)
        self.enter_context(handler_lists.suspended())
        self.enter_context(walking(scene))
        # Frames are those of the keys, whatever time the scene maps them to.
        self.enter_context(TemporaryChanges()).change(scene.render, frame_map_old=100, frame_map_new=100)

    def _resume(self, scene: Any) -> None:
        del self._scenes[scene]
        with walking(scene):
            scene_edits.show_changes(scene)


def rigs_behind(scene: Any, objects: Collection[Any]) -> list[LiveRig] | None:
    """The rigs that these objects depend on. None if Blender can evaluate them only with the whole scene."""
    if recorder.needs_scene(()):
        return None
    found = Dependencies(scene, {})
    for obj in objects:
        found.shape(obj)
    if found.needs_scene or found.is_simulated:
        return None
    uids = found.uids
    return [rig for rig in session.rigs.values() if not uids.isdisjoint(rig.animated_uids)]


def _depends_on_others(obj: Any) -> bool:
    """Whether a parent, a constraint or a driver ties the rig to another object."""
    constraints = [each for bone in pose_bones(obj) for each in bone.constraints]
    pointers = [*constraints, *(target for each in constraints for target in getattr(each, "targets", ()))]
    targets = {getattr(each, name, None) for each in pointers for name in ("target", "pole_target")}
    drivers: list[Any] = animation.drivers(obj)
    variables = (each for curve in drivers for each in curve.driver.variables)
    targets |= {target.id for variable in variables for target in variable.targets}
    return bool(targets - {None, obj, obj.data} or obj.parent or obj.constraints)


def _put_back(rig: LiveRig) -> None:
    """A take may have written channels that the rig's own graph does not. A new writer restores those."""
    rig.writer = rig.writer_for(rig.evaluator)
    rig.forget_shown()


def _return_to(scene: Any, frame: int, subframe: float) -> None:
    if (scene.frame_current, scene.frame_subframe) != (frame, subframe):
        scene.frame_set(frame, subframe=subframe)
