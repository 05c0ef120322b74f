"""Reading an action into a clip: its channels and its range at once, and its values on first use."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, compress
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
from ..data.animation import address_of, are_playing
from ..data.arrays import read_array
from ..data.curves import keys_of, signature, to_column
from .actions import Slots, bone_channel_at, clip_curves, is_for, is_rig_path, require_finite


class StaleClipError(ReferenceError):
    """A clip was to be read, but its action has changed unannounced. Its rig must ask for it again."""

    def __init__(self, name: str, uid: int) -> None:
        super().__init__(f"Action '{name}' was changed or removed while it was in use")
        self.uid = uid


class _Listing(NamedTuple):
    """The curves of one slot, without their keys."""

    id_index: int
    paths: tuple[str, ...]
    indices: tuple[int, ...]
    playing: tuple[bool, ...]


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
        self._header, self._summary = _read_header(action, slots), _summary(action, slots)
        #: Of the keys that were read. Until then, the clip stands for any keys with the same header.
        self._fingerprint = b""
        channels, muted, start, end = self._header
        #: It has no markers, and keeps its name when the action is renamed.
        self.clip = Clip(
            action.name, channels, LazySpline(self._read), start, end, frame_rate, muted=(*muted,)
        )

    def holds_for(self, action: Action, is_edited: bool) -> bool:
        """Whether the clip is still right. One that is unread gets only a glance, unless it `is_edited`."""
        if self._fingerprint:
            return self._fingerprint == _fingerprint(action, self._slots)
        if (summary := _summary(action, self._slots)) == self._summary and not is_edited:
            return True
        holds = False
        with suppress(ClipError):
            holds = _read_header(action, self._slots) == self._header
        self._summary = summary if holds else 0
        return holds

    def _read(self) -> Spline | SparseSpline:
        action = next((each for each in bpy.data.actions if each.session_uid == self._uid), None)
        if action is None or not self.holds_for(action, is_edited=True):
            raise StaleClipError(self._name, self._uid)
        self._fingerprint = _fingerprint(action, self._slots)
        columns, (*_, start, end) = [], self._header
        for id_index, curve in clip_curves(action, self._slots):
            if _channel(id_index, *address_of(curve)):
                require_finite(action, curve, *(keys := keys_of(curve)))
                columns.append(to_column(curve, *keys, start, end))
                require_finite(action, curve, columns[-1].spline.coefficients)
        return joined(columns, start, end)


def _in_slots(action: Action, slots: Slots) -> dict[int, Any]:
    """The collections of curves, by the index of their animated ID."""
    found = ((at, slot is not None and versions.fcurves(action, slot)) for at, slot in enumerate(slots))
    return {id_index: curves for id_index, curves in found if curves}


def _list_curves(action: Action, slots: Slots) -> tuple[_Listing, ...]:
    return tuple(
        _Listing(
            id_index,
            tuple([curve.data_path for curve in curves]),
            tuple(read_array(curves, "array_index", 1, np.int32).tolist()),
            tuple(are_playing(action, curves)),
        )
        for id_index, curves in _in_slots(action, slots).items()
    )


def _read_header(action: Action, slots: Slots) -> _Header:
    """Blender is slow to hand over keys, so this looks at none unless they may be far apart."""
    channels, muted, chosen = _sorted_out(_list_curves(action, slots))

    def curves() -> Iterator[FCurve]:
        return chain.from_iterable(map(compress, _in_slots(action, slots).values(), chosen))

    start, end = action.curve_frame_range[:]
    # That range is of all the action's curves, is cut to the timeline, and may be made a frame long.
    if (
        sum(map(sum, chosen)) != versions.count_fcurves(action)
        or not 1 < end - start < MOST_FRAMES_WITHOUT_KEY
    ):
        start, end = _key_range(
            action, [each for each in curves() if each.keyframe_points or each.sampled_points]
        )
    if action.use_frame_range:
        start, end = action.frame_start, max(action.frame_start, action.frame_end)
    require_near_keys(action, curves(), start, end)
    return _Header(channels, muted, start, end)


def _key_range(action: Action, curves: list[FCurve]) -> tuple[float, float]:
    ends = [frame for curve in curves for frame in curve.range()[:]]
    for curve in () if math.isfinite(sum(ends)) else curves:
        require_finite(action, curve, curve.range()[:])
    return min(ends, default=0.0), max(ends, default=0.0)


@lru_cache(maxsize=16)
def _sorted_out(
    listings: tuple[_Listing, ...],
) -> tuple[tuple[Channel, ...], frozenset[Channel], list[list[bool]]]:
    """The channels that play and that are muted, and for each slot which curves are the clip's.

    The clips of one character mostly have the same.
    """
    played, muted, chosen = list[Channel | None](), list[Channel | None](), []
    for id_index, paths, indices, playing in listings:
        flags = [plays and is_for(id_index, path) for path, plays in zip(paths, playing, strict=True)]
        for path, index, is_chosen in zip(paths, indices, flags, strict=True):
            if is_chosen or not id_index:
                (played if is_chosen else muted).append(_channel(id_index, path, index))
        chosen.append(flags)
    return tuple(filter(None, played)), frozenset(filter(None, muted)).difference(played), chosen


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


@lru_cache(maxsize=2**13)
def _channel(id_index: int, path: str, index: int) -> Channel | None:
    if id_index == 0 and not is_rig_path(path):
        return None
    return bone_channel_at(path, index) or Channel(curve_name(id_index, (path, index)))


def _manual_range(action: Action) -> tuple[float, ...]:
    return (action.frame_start, action.frame_end) if action.use_frame_range else ()


def _summary(action: Any, slots: Slots) -> int:
    """A hash of what a script can change in a header without Blender's notice."""
    mutes = (read_array(curves, "mute", 1, bool).tobytes() for curves in _in_slots(action, slots).values())
    return hash((_manual_range(action), *action.curve_frame_range, *mutes))


def _fingerprint(action: Action, slots: Slots) -> bytes:
    digest = hashlib.blake2b(repr(_manual_range(action)).encode())
    for _, curve in clip_curves(action, slots):
        digest.update(b"".join(signature(curve)))
    return digest.digest()
