"""Playing a clip on a rig in the viewport, and taking that back before anything else reads the rig."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.app import handlers

from ...runtime import AnimGraphError, Clip, Layout
from ...runtime.animation.blending import resolve
from ...runtime.animation.plan import Plan, evaluate
from ...runtime.animation.playable import ClipPlayable
from ...runtime.animation.root_track import RootMotionAxes, RootTrack
from ...runtime.rig.ground_space import GroundSpace
from ..clips.unkeyed_pose import unkeyed_pose
from ..data import handler_lists
from ..data.animated_ids import find_animated_ids, split_curve_name
from ..data.arrays import read_array
from ..data.paths import PropertyRef
from ..data.temporary_changes import TemporaryChanges
from ..live.frame_change import persistent
from ..live.output.pose_writer import BoneChannels, are_locked, write_channel
from ..live.scheduler import windows
from ..live.session import scene_of, session
from ..storage import armature, settings

#: In seconds: the time between two poses, and the sway that stays in a clip that is held on the spot.
_STEP, _SWAY = 1 / 60, 0.5


class _ClipOnRig:
    """An action as it plays on a rig, retargeted and on the spot."""

    def __init__(self, rig: Any, action: Any) -> None:
        bones = armature.pose_bones(rig)
        if rig.mode == "EDIT":
            raise AnimGraphError("The rig is in Edit mode")
        if bones and rig.data.pose_position == "REST":
            raise AnimGraphError("The rig is in its Rest Position")
        self.animated_ids: list[Any] = find_animated_ids([rig])[rig]
        self.clip = clip = session.clip(action, self.animated_ids, scene_of(rig))
        _ = clip.spline
        curves = tuple(dict.fromkeys(each.target for each in clip.channels if not each.property))
        modes = tuple(bone.rotation_mode for bone in bones)
        layout = Layout(tuple(bone.name for bone in bones), modes, curves, unkeyed=unkeyed_pose(rig))
        if (sampler := clip.sampler(layout)).is_empty:
            raise AnimGraphError("It keys nothing that the rig has")
        self._layout, self._channels = layout, BoneChannels(layout)
        track = _root_track(rig, clip, layout) if bones and clip.length else None
        self._playable = ClipPlayable(clip, sampler, track, True, (0.0, 0.0))
        self._changes = TemporaryChanges()

    def show(self, seconds: float) -> None:
        plan, rig = Plan(self._layout), self.animated_ids[0]
        self._playable.pose(plan, seconds)
        pose, bones = resolve(evaluate(plan)), armature.pose_bones(rig)
        with self._unnoticed():
            self._changes.close()
            self._changes.callback(rig.update_tag, refresh={"OBJECT"})
            for name, values in self._channels(pose).items() if bones else ():
                own, is_locked = read_array(bones, name, len(values) // len(bones)), are_locked(bones)
                self._changes.callback(write_channel, bones, name, own, is_locked)
                write_channel(bones, name, values, is_locked)
            curves = self._layout.curves
            for curve, value in zip(curves, pose.curves_over(np.zeros(len(curves))).tolist(), strict=True):
                index, address = split_curve_name(curve)
                self._changes.note(self.animated_ids[index], address)
                PropertyRef(address).set(self.animated_ids[index], value)
            rig.update_tag(refresh={"OBJECT"})

    def take_back(self) -> None:
        self._changes.close()

    @contextmanager
    def _unnoticed(self) -> Iterator[None]:
        """The live graphs hear of edits that were made before this block, but not of what it writes."""
        layer: Any = bpy.context.view_layer
        layer.update()
        yield
        with handler_lists.suspended(handlers.depsgraph_update_pre):
            layer.update()


def _root_track(rig: Any, clip: Clip, layout: Layout) -> RootTrack:
    own = rig.animgraph
    ground = GroundSpace(armature.read_skeleton(rig), own.root_bone, own.up_axis.removeprefix("AUTO"))
    axes = RootMotionAxes(horizontal=True, vertical=False, yaw=False)
    return RootTrack(clip, clip.sampler(layout), ground, "hips", axes, smoothing=(_SWAY, 0.0))


class ClipPreview:
    def __init__(self) -> None:
        #: What the viewport says, or nothing while there is no preview.
        self.caption = ""
        self._wanted: tuple[Any, Any] | None = None
        self._playing: _ClipOnRig | None = None
        self._began = 0.0

    def start(self, rig: Any, action: Any) -> None:
        """It returns at once, as retargeting may take a while."""
        self.stop()
        self._wanted, self.caption = (rig, action), f"Preview: {action.name}"
        session.preview_enders.append(self.stop)
        for installed in _readers():
            installed.insert(0, _take_back)
        bpy.app.timers.register(_advance, first_interval=_STEP)
        _redraw()

    def show(self, seconds: float | None = None) -> None:
        """The pose at a time since the preview began, by default the present one."""
        if not self._wanted:
            return
        rig, action = self._wanted
        try:
            if not self._playing:
                self._playing, self._began = _ClipOnRig(rig, action), time.perf_counter()
        except AnimGraphError as error:
            self._wanted, self.caption = None, f"No preview of {action.name}. {error}"
        else:
            clip = self._playing.clip
            elapsed = time.perf_counter() - self._began if seconds is None else seconds
            seconds = elapsed % clip.length if clip.length else 0.0
            self._playing.show(seconds)
            frame, count = (int(each * clip.frame_rate + 1.5) for each in (seconds, clip.length))
            self.caption = f"Preview: {action.name}, frame {frame} of {count}"
        _redraw()

    def take_back(self) -> None:
        """Until the next pose is shown."""
        if self._playing:
            self._playing.take_back()

    def stop(self) -> None:
        self.take_back()
        was_shown = bool(self.caption)
        self._wanted, self._playing, self.caption = None, None, ""
        if was_shown:
            session.preview_enders.remove(self.stop)
            for installed in _readers():
                installed.remove(_take_back)
            _redraw()
        if bpy.app.timers.is_registered(_advance):
            bpy.app.timers.unregister(_advance)


preview = ClipPreview()


def _readers() -> list[Any]:
    """The handler lists of all that is about to read the rig. Autosave has none, and must be delayed."""
    names = "depsgraph_update_pre", "frame_change_pre", "render_init", "save_pre"
    return [*(getattr(handlers, name) for name in names), settings.observers]


@persistent
def _take_back(*_: Any) -> None:
    preview.take_back()


def _advance() -> float:
    if not bpy.app.is_job_running("RENDER"):
        preview.show()
    return _STEP


def _redraw() -> None:
    for area in (area for window in windows() for area in window.screen.areas if area.type == "VIEW_3D"):
        area.tag_redraw()
