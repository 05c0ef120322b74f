"""Reading an action into a clip: its channels and its range at once, and its values on first use."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from itertools import islice, starmap
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Action, FCurve

from ...runtime import Channel, Clip, Spline
from ...runtime.animation.clip import ClipError, LazySpline
from ...runtime.limits import MOST_FRAMES_WITHOUT_KEY
from ...runtime.maths.sparse_spline import SparseSpline, joined
from .. import versions
from ..data.animated_ids import curve_name
from ..data.animation import address_of
from ..data.arrays import read_array
from ..data.curves import keys_of, signature, to_column
from .actions import Slots, bone_channel_at, clip_curves, is_rig_path, require_finite

_FLAGS = ("array_index", np.int32), ("is_empty", bool)


class StaleClipError(ReferenceError):
    """A clip was to be read, but its action has changed unannounced. Its rig must ask for it again."""

    def __init__(self, name: str, uid: int) -> None:
        super().__init__(f"Action '{name}' was changed or removed while it was in use")
        self.uid = uid


class Doubt(IntEnum):
    """Why an action may have changed. The likelier that is, the closer an unread clip is looked at."""

    #: A script may have written keys without a notice. Only the range and the curves' mutes are compared.
    UNANNOUNCED = 1
    #: Blender has told of an edit, but not of which action. The curves' paths are compared too.
    UNNAMED = 2
    EDITED = 3


class _Header(NamedTuple):
    """What a clip tells before its values are read."""

    channels: tuple[Channel, ...]
    muted: frozenset[Channel]
    start: float
    end: float


class ActionReader:
    """Holds no reference to the action, which an undo may free."""

    def __init__(self, action: Action, slots: Slots, frame_rate: float) -> None:
        """Raises ClipError if the action's range cannot be played."""
        self._uid, self._name, self._slots = action.session_uid, action.name, slots
        self._header, self._summaries = _read_header(action, slots), list(_summaries(action, slots))
        #: Of the keys that were read. Until then, the clip stands for any keys with the same header.
        self._fingerprint = b""
        channels, muted, start, end = self._header
        #: It has no markers, and keeps its name when the action is renamed.
        self.clip = Clip(
            action.name, channels, LazySpline(self._read), start, end, frame_rate, muted=(*muted,)
        )

    def holds_for(self, action: Action, doubt: Doubt) -> bool:
        """Whether the clip is still right."""
        if self._fingerprint:
            return self._fingerprint == _fingerprint(action, self._slots)
        if (
            doubt < Doubt.EDITED
            and [*islice(_summaries(action, self._slots), doubt)] == self._summaries[:doubt]
        ):
            return True
        with suppress(ClipError):
            if _read_header(action, self._slots) == self._header:
                self._summaries = list(_summaries(action, self._slots))
                return True
        self._summaries = []
        return False

    def _read(self) -> Spline | SparseSpline:
        action = next((each for each in bpy.data.actions if each.session_uid == self._uid), None)
        if action is None or not self.holds_for(action, Doubt.EDITED):
            raise StaleClipError(self._name, self._uid)
        self._fingerprint = _fingerprint(action, self._slots)
        columns, (*_, start, end) = [], self._header
        for id_index, curve in clip_curves(action, self._slots):
            if _channel(id_index, *address_of(curve)):
                require_finite(action, curve, *(keys := keys_of(curve)))
                columns.append(to_column(curve, *keys, start, end))
                require_finite(action, curve, columns[-1].spline.coefficients)
        return joined(columns, start, end)


def _read_header(action: Action, slots: Slots) -> _Header:
    """Blender is slow to hand over keys, so this looks only at the first and the last of each curve."""
    curves = list(clip_curves(action, slots))
    ends = [frame for _, curve in curves for frame in curve.range()[:]]
    if not math.isfinite(sum(ends)):
        for _, curve in curves:
            require_finite(action, curve, curve.range()[:])
    start, end = min(ends, default=0.0), max(ends, default=0.0)
    if action.use_frame_range:
        start, end = action.frame_start, max(action.frame_start, action.frame_end)
    require_near_keys(action, (curve for _, curve in curves), start, end)
    channels = _channels(
        tuple([(id_index, curve.data_path, curve.array_index) for id_index, curve in curves])
    )
    every, muted = versions.fcurves(action, slots[0] or "") or (), frozenset[Channel]()
    if len(every) > sum(not id_index for id_index, _ in curves):
        muted = frozenset(_channels(tuple((0, *address_of(curve)) for curve in every))).difference(channels)
    return _Header(channels, muted, start, end)


def require_near_keys(action: Action, curves: Iterable[FCurve], start: float, end: float) -> None:
    """Whatever goes through a clip frame by frame would take minutes and gigabytes to get to a stray key."""
    if end - start > MOST_FRAMES_WITHOUT_KEY:
        times = np.concatenate([(start, end), *(keys_of(curve)[0] for curve in curves)])
        frames = np.unique(times[np.isfinite(times)].clip(start, end))
        before, after = frames[np.diff(frames).argmax() :][:2]
        if after - before > MOST_FRAMES_WITHOUT_KEY:
            advice = "Shorten its" if action.use_frame_range else "Delete the stray key, or set a"
            gap = f"has no key between frames {before:,.0f} and {after:,.0f}"
            limit = f"the limit is {MOST_FRAMES_WITHOUT_KEY:,} frames"
            raise ClipError(action.name, f"{gap}, and {limit}. {advice} Manual Frame Range")


@lru_cache(maxsize=16)
def _channels(addresses: tuple[tuple[int, str, int], ...]) -> tuple[Channel, ...]:
    """The clips of one character mostly have the same."""
    return tuple(filter(None, starmap(_channel, addresses)))


def _channel(id_index: int, path: str, index: int) -> Channel | None:
    if id_index == 0 and not is_rig_path(path):
        return None
    return bone_channel_at(path, index) or Channel(curve_name(id_index, (path, index)))


def _manual_range(action: Action) -> tuple[float, ...]:
    return (action.frame_start, action.frame_end) if action.use_frame_range else ()


def _summaries(action: Any, slots: Slots) -> Iterator[int]:
    """A hash of what each `Doubt` compares, which is much quicker to find than the header."""
    in_slots = list(filter(None, (versions.fcurves(action, slot) for slot in slots if slot is not None)))
    mutes = (read_array(curves, "mute", 1, bool).tobytes() for curves in in_slots)
    yield hash((_manual_range(action), *action.curve_frame_range, *mutes))
    parts: list[Any] = [group.mute for group in versions.all_groups(action)]
    for curves in in_slots:
        parts += [curve.data_path for curve in curves]
        parts += (read_array(curves, name, 1, kind).tobytes() for name, kind in _FLAGS)
    yield hash(tuple(parts))


def _fingerprint(action: Action, slots: Slots) -> bytes:
    digest = hashlib.blake2b(repr(_manual_range(action)).encode())
    for _, curve in clip_curves(action, slots):
        digest.update(b"".join(signature(curve)))
    return digest.digest()
