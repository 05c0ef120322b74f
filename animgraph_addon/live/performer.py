"""Perform mode in a scene: the frames run on, the sliders are watched, and live input becomes keys."""

import math
from collections.abc import Callable
from typing import Any

import bpy

from ...runtime import AnimGraphError
from ...runtime.limits import LAST_FRAME
from ...runtime.playback.live_input import LiveInput
from .. import versions
from ..data import clock
from ..data.animation import indirect
from ..data.keys import copy_curve
from ..data.paths import custom_property
from ..storage import parameters
from ..storage.earlier_keys import keep_keys
from . import catching_up
from .rig import LiveRig
from .session import scene_of, session

#: The fractions of a parameter's range by which its keys may miss it. The first is taken that changes no
#: event. The last keeps every frame on which a value moved.
_TOLERANCES = (0.005, 1e-5, 0.0)
#: Nor may fewer keys change where root motion ends, by more than this fraction of the distance covered.
_DRIFT = 1e-3


class Performer:
    """Looks its rig up anew for each call, as the user may undo or delete in between."""

    def __init__(self, obj: Any) -> None:
        rig, scene = session.rig(obj), scene_of(obj)
        if rig.playing_clip:
            raise AnimGraphError(f"The graph is paused while '{rig.playing_clip}' is the rig's active action")
        if clock.is_stretched(scene):
            raise AnimGraphError("Perform mode runs in real time; turn Time Stretching off first")
        driven = {path for path, _ in indirect(obj)}
        free = {n: p for n, p in rig.definition.parameters.items() if custom_property(n) not in driven}
        if not free:
            raise AnimGraphError("The graph has no parameter to perform, or drivers set them all")
        self.uid, self._frame = obj.session_uid, scene.frame_current
        first = max(scene.frame_current, rig.binding.start)
        self.live_input = LiveInput(
            free, lambda name, frame: self.rig.inputs.on_timeline(name, frame), first, rig.frame_rate
        )
        rig.set_live_input(self.live_input)
        self._held, self._seen = rig.inputs.held, self._sliders()
        # Or a slider would leave a key wherever it is let go.
        tools = scene.tool_settings
        self._scene, self._was_keying = scene.session_uid, tools.use_keyframe_insert_auto
        tools.use_keyframe_insert_auto = False

    @property
    def rig(self) -> LiveRig:
        if (rig := self._found()) is None or not rig.is_running:
            raise AnimGraphError("Perform mode has ended, as the rig's graph no longer runs")
        declared = rig.definition.parameters
        for name, parameter in self.live_input.parameters.items():
            if name not in declared or declared[name].field.kind != parameter.field.kind:
                raise AnimGraphError(f"Perform mode has ended, as parameter '{name}' has changed")
        return rig

    def catch_up(self, deadline: float) -> bool:
        """A slice of the replay that a jump or an edit has made necessary. Tells whether it is done."""
        return catching_up.catch_up(self.rig, self.live_input.frame, deadline)

    def advance(self, frames: int = 1) -> None:
        """Go on by some frames, of which the last is shown."""
        rig, live_input = self.rig, self.live_input
        for name, value in self._sliders().items():
            if value != self._seen[name]:
                live_input.set(name, value)
        rig.invalidate(live_input.frame + 1)
        for _ in range(min(frames, LAST_FRAME - live_input.frame)):
            live_input.advance()
        scene_of(rig.obj).frame_set(live_input.frame)
        for name, track in live_input.tracks.items():
            rig.obj[name] = track.values[-1]
        self._seen = self._sliders()

    def stop(self) -> None:
        """Restore the parameters, the current frame and auto keying."""
        if rig := self._found():
            rig.set_live_input(None)
        for obj in (obj for obj in bpy.data.objects if obj.session_uid == self.uid):
            for name in self._held.keys() & obj.keys():
                obj[name] = self._held[name] if self._held[name][1:] else self._held[name][0]
        for scene in (scene for scene in bpy.data.scenes if scene.session_uid == self._scene):
            scene.tool_settings.use_keyframe_insert_auto |= self._was_keying
            scene.frame_set(self._frame)

    def keep(self, stopped: Callable[[], object] = tuple) -> bool:
        """Stop, and key what was performed. Tells whether the timeline was seen to repeat it.

        `stopped` is called in between, when the file is as it was.
        """
        performed, obj = self._outcome(self.rig), self.rig.obj
        self.stop()
        stopped()
        if not self.live_input.tracks or self.live_input.frame == self.live_input.first:
            raise AnimGraphError("No parameter was performed, so nothing is keyed")
        scene, action, slot = scene_of(obj), obj.animation_data.action, versions.slot_of(obj.animation_data)
        scene.frame_end = max(scene.frame_end, self.live_input.frame)
        if self._meets_keys(keyed := parameters.curves_of(obj, self.live_input.tracks)):
            keep_keys(obj, keyed)
        # Each try starts from the keys as they were.
        paths, earlier = set(map(custom_property, self.live_input.tracks)), action.copy()
        curves = [curve for curve in versions.fcurves(earlier, slot) or () if curve.data_path in paths]
        try:
            for tolerance in _TOLERANCES:
                for curve in parameters.curves_of(obj, self.live_input.tracks):
                    versions.fcurves(action, slot).remove(curve)
                for curve in curves:
                    copy_curve(curve, action, slot)
                parameters.splice_keys(obj, self.live_input.parameters, self.live_input.keys(tolerance))
                events, ended, _ = self._outcome(session.rig(obj, verify=True))
                if events == performed[0] and math.dist(ended, performed[1]) <= _DRIFT * performed[2]:
                    return True
            return False
        finally:
            bpy.data.actions.remove(earlier)
            scene.frame_set(self._frame)

    def _meets_keys(self, curves: list[Any]) -> bool:
        """Whether keying it would replace any of theirs."""
        first, last = self.live_input.first, self.live_input.frame + 1
        is_within = any(first <= key.co.x <= last for curve in curves for key in curve.keyframe_points)
        return is_within or any(curve.mute or curve.sampled_points for curve in curves)

    def _found(self) -> LiveRig | None:
        session.notice_pending(bpy.context.scene)
        session.catch_up(bpy.context.scene)
        rig = session.rigs.get(self.uid)
        return rig if rig and rig.live_input is self.live_input else None

    def _outcome(self, rig: LiveRig) -> tuple[list[object], list[float], float]:
        """What happened on which frame, where root motion ended, and how far it went."""
        player, first, last = rig.player, self.live_input.first, self.live_input.frame
        happened: list[object] = []
        path = [player.plan(first).root_delta[:3]]
        for frame in range(first + 1, last + 1):
            happened += [(frame, event.name) for event in player.sent(frame, frame)]
            happened.append([blend_stack.state.active for blend_stack in player.instance.blend_stacks])
            path.append(player.plan(frame).root_delta[:3])
        return happened, list(path[-1]), sum(map(math.dist, path, path[1:]))

    def _sliders(self) -> dict[str, Any]:
        obj, found = session.rigs[self.uid].obj, {}
        for name, parameter in self.live_input.parameters.items():
            stored = obj.get(name)
            is_right = parameters.is_stored_right(stored, parameter)
            found[name] = (
                parameter.initial if not is_right else tuple(stored) if parameter.type == "vector" else stored
            )
        return found
