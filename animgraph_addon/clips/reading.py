"""Reading an action into a clip: its channels and its range at once, and its values on first use."""

import hashlib
from collections.abc import Hashable
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Action, FCurve

from ...runtime import Channel, Clip, Spline
from ...runtime.animation.clip import ClipError, LazySpline
from ...runtime.limits import MOST_FRAMES_WITHOUT_KEY
from ...runtime.maths.arrays import Floats
from ...runtime.maths.spline import SparseSpline, joined
from .. import versions
from ..data.animated_ids import curve_name
from ..data.curves import key_array, keys_of, signature, to_spline
from .actions import Slots, bone_channel_at, clip_curves, is_rig_path, require_finite


class StaleClipError(ReferenceError):
    """A clip was to be read, but its action has changed unannounced. Its rig must ask for it again."""

    def __init__(self, name: str, uid: int) -> None:
        super().__init__(f"Action '{name}' was changed or removed while it was in use")
        self.uid = uid


class _Header(NamedTuple):
    """What a clip tells before its values are read."""

    channels: tuple[Channel, ...]
    muted: frozenset[Channel]
    start: float
    end: float


class ActionReader:
    """Holds no reference to the action, which an undo may free."""

    def __init__(self, action: Action, slots: Slots, frame_rate: float) -> None:
        """Raises ClipError if the action's keys cannot be played."""
        self._uid, self._name, self._slots = action.session_uid, action.name, slots
        self._header, self._summary = _read_header(action, slots), _summary(action, slots)
        #: Of the keys that the clip stands for. Until there is one, it stands for any with the same header.
        self._fingerprint = b""
        channels, muted, start, end = self._header
        #: It has no markers, and keeps its name when the action is renamed.
        self.clip = Clip(
            action.name, channels, LazySpline(self._read), start, end, frame_rate, muted=(*muted,)
        )

    def pin_keys(self, action: Action) -> None:
        """Have the clip stand for the present keys alone, as it does once it is read."""
        self._fingerprint = self._fingerprint or _fingerprint(action, self._slots)

    def holds_for(self, action: Action, is_edited: bool) -> bool:
        """Whether the clip is still right. If it is unread and no edit is known, no key is looked at."""
        if self._fingerprint:
            return self._fingerprint == _fingerprint(action, self._slots)
        before, self._summary = self._summary, _summary(action, self._slots)
        return (before == self._summary and not is_edited) or self._has_header(action)

    def _has_header(self, action: Action) -> bool:
        try:
            return _read_header(action, self._slots) == self._header
        except ClipError:
            return False

    def _read(self) -> Spline | SparseSpline:
        action = next((each for each in bpy.data.actions if each.session_uid == self._uid), None)
        if action is None or not self.holds_for(action, is_edited=True):
            raise StaleClipError(self._name, self._uid)
        self.pin_keys(action)
        splines, (*_, start, end) = [], self._header
        for id_index, curve in clip_curves(action, self._slots):
            if _channel(id_index, curve):
                splines.append(to_spline(curve, *keys_of(curve), start, end))
                require_finite(action, curve, splines[-1].coefficients)
        return joined(splines, start, end)


def _read_header(action: Action, slots: Slots) -> _Header:
    curves = list(clip_curves(action, slots))
    keys = [key_array(curve.keyframe_points or curve.sampled_points, "co") for _, curve in curves]
    points = np.concatenate(keys or [np.empty(0)])
    for (_, curve), own in zip(curves, keys, strict=True) if not np.isfinite(points).all() else ():
        require_finite(action, curve, own)
    times = points[::2]
    start, end = (float(times.min()), float(times.max())) if len(times) else (0.0, 0.0)
    if action.use_frame_range:
        start, end = action.frame_start, max(action.frame_start, action.frame_end)
    require_near_keys(action, times, start, end)
    channels = tuple(filter(None, (_channel(*each) for each in curves)))
    every = versions.fcurves(action, slots[0] or "") or ()
    is_muted = len(every) > sum(not id_index for id_index, _ in curves)
    muted = frozenset(filter(None, (_channel(0, curve) for curve in every))) if is_muted else frozenset()
    return _Header(channels, muted.difference(channels), start, end)


def require_near_keys(action: Action, times: Floats, start: float, end: float) -> None:
    """Whatever goes through a clip frame by frame would take minutes and gigabytes to get to a stray key."""
    if end - start > MOST_FRAMES_WITHOUT_KEY:
        frames = np.unique(np.append(times.clip(start, end), (start, end)))
        before, after = frames[np.diff(frames).argmax() :][:2]
        if after - before > MOST_FRAMES_WITHOUT_KEY:
            advice = "Shorten its" if action.use_frame_range else "Delete the stray key, or set a"
            gap = f"has no key between frames {before:,.0f} and {after:,.0f}"
            limit = f"the limit is {MOST_FRAMES_WITHOUT_KEY:,} frames"
            raise ClipError(action.name, f"{gap}, and {limit}. {advice} Manual Frame Range")


def _channel(id_index: int, curve: FCurve) -> Channel | None:
    path, index = curve.data_path, curve.array_index
    if id_index == 0 and not is_rig_path(path):
        return None
    return bone_channel_at(path, index) or Channel(curve_name(id_index, (path, index)))


def _manual_range(action: Action) -> tuple[float, ...]:
    return (action.frame_start, action.frame_end) if action.use_frame_range else ()


def _summary(action: Any, slots: Slots) -> Hashable:
    """It changes with nearly every change of the header, and takes a tenth of the time to find."""
    parts: list[Any] = [_manual_range(action), *action.curve_frame_range]
    for curves in (versions.fcurves(action, slot) for slot in slots if slot is not None):
        parts += [curve.data_path for curve in curves or ()]
        for name, kind in (("array_index", np.int32), ("mute", bool), ("is_empty", bool)) if curves else ():
            curves.foreach_get(name, values := np.empty(len(curves), kind))
            parts.append(values.tobytes())
    return hash((*parts, *(group.mute for group in versions.all_groups(action))))


def _fingerprint(action: Action, slots: Slots) -> bytes:
    digest = hashlib.blake2b(repr(_manual_range(action)).encode())
    for _, curve in clip_curves(action, slots):
        digest.update(b"".join(signature(curve)))
    return digest.digest()
