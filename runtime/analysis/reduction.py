"""Key reduction: the few samples that, joined linearly, stay within a stated error of them all."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..maths import rotations
from ..maths.arrays import Flags, Floats, length

#: Given the keys before and after, the fraction of the way between them, and the true values.
Error = Callable[[Floats, Floats, Floats, Floats], Floats]
#: The numbers worked on at once, which bounds the memory that a long bake takes.
_CHUNK = 1 << 20


class Tolerance(NamedTuple):
    #: Of a location, in the world's units.
    distance: float = 0.0005
    #: Of a rotation, in radians. A scale or a slider may be off by the same number.
    angle: float = float(np.radians(0.1))


def straight(before: Floats, after: Floats, fraction: Floats, values: Floats) -> Floats:
    return length(before + (after - before) * fraction - values)[..., 0]


def turning(mode: str) -> Error:
    """Blender joins each channel of a rotation linearly, whatever its mode."""

    def error(before: Floats, after: Floats, fraction: Floats, values: Floats) -> Floats:
        joined = before + (after - before) * fraction
        return rotations.angle_between(*(rotations.from_channels(each, mode) for each in (joined, values)))

    return error


def turning_anywhere(before: Floats, after: Floats, fraction: Floats, values: Floats) -> Floats:
    """For quaternions that one program will join on the sphere, and another linearly."""
    on_sphere = rotations.angle_between(rotations.slerp(before, after, fraction), values)
    return np.maximum(on_sphere, turning("QUATERNION")(before, after, fraction, values))


def needed(times: Floats, tracks: Floats, error: Error, limit: float, ends: int = 1) -> Flags:
    """(track, sample), given (track, sample, component). So many samples at both `ends` always stay."""
    if len(tracks) > 1 and tracks.size > _CHUNK:
        return np.vstack([needed(times, half, error, limit, ends) for half in np.array_split(tracks, 2)])
    is_kept = np.zeros(tracks.shape[:2], dtype=bool)
    is_kept[:, :ends] = is_kept[:, -ends:] = True
    flags, values = is_kept.reshape(-1), tracks.reshape(-1, tracks.shape[-1])
    moments, doubtful = np.tile(times, len(tracks)), np.flatnonzero(~is_kept)
    # Each round splits every span that is too far off at its worst sample.
    while len(doubtful):
        keys = np.flatnonzero(flags)
        span = np.searchsorted(keys, doubtful)
        before, after = keys[span - 1], keys[span]
        fraction = (moments[doubtful] - moments[before]) / (moments[after] - moments[before])
        errors = error(values[before], values[after], fraction[:, None], values[doubtful])
        starts = np.flatnonzero(np.diff(span, prepend=-1))
        worst = np.repeat(np.maximum.reduceat(errors, starts), np.diff(starts, append=len(span)))
        candidates = np.flatnonzero((errors == worst) & (worst > limit))
        flags[doubtful[candidates[np.diff(span[candidates], prepend=-1) > 0]]] = True
        doubtful = doubtful[(worst > limit) & ~flags[doubtful]]
    return is_kept
