"""Perform mode: parameters played by keys and sliders, frame after frame, and the keys that repeat it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from ..graph.parameters import EASED, Keys, Parameter, Values
from ..maths.arrays import Floats


@dataclass
class Track:
    """A parameter that the performer has taken over. Until then it followed the timeline."""

    #: The last frame before that, whose value is the first.
    first: int
    values: list[Any]
    #: What it is heading for.
    goal: Any
    #: Values that each get one frame of their own.
    taps: list[Any] = field(default_factory=list)


class LiveInput:
    def __init__(
        self,
        parameters: Mapping[str, Parameter],
        timeline: Callable[[str, int], Any],
        frame: int,
        frame_rate: float,
    ) -> None:
        """`timeline` gives a parameter's value on a frame, were it not performed."""
        self.parameters = parameters
        #: The frame that it set out from, and the last that was performed.
        self.first = self.frame = frame
        self.tracks: dict[str, Track] = {}
        self._timeline, self._dt = timeline, 1 / frame_rate
        #: In the order in which they went down.
        self._held: list[str] = []

    def is_bound(self, key: str) -> bool:
        return any(key in dict(parameter.keys) for parameter in self.parameters.values())

    def press(self, key: str) -> None:
        if key not in self._held:
            self._held.append(key)
            self._follow(key, is_down=True)

    def release(self, key: str | None = None) -> None:
        """One key, or all."""
        for each in [each for each in self._held if key in (None, each)]:
            self._held.remove(each)
            self._follow(each, is_down=False)

    def set(self, name: str, value: Any) -> None:
        """As a slider does: from the next frame on, with no easing."""
        if self.parameters[name].type != "trigger":
            track = self._track(name)
            track.goal, track.taps = value, [value]
        elif value:
            self.pulse(name, value)

    def pulse(self, name: str, value: Any) -> None:
        """For one frame, as a trigger or a command to a montage."""
        track, parameter = self._track(name), self.parameters[name]
        track.goal = False if parameter.type == "trigger" else parameter.initial
        if (track.taps or track.values)[-1] == value:
            track.taps.append(track.goal)
        track.taps.append(value)

    def advance(self) -> None:
        self.frame += 1
        for name, track in self.tracks.items():
            parameter = self.parameters[name]
            value = track.taps.pop(0) if track.taps else self._eased(parameter, track.values[-1], track.goal)
            track.values.append(_as_keyed(value) if parameter.type in EASED else value)

    def override(self, names: Mapping[str, Parameter], values: Values, frame: int) -> Values:
        """The timeline's `values` of these parameters on a frame, as they were performed."""
        tracks = (self.tracks.get(name) for name in names)
        return tuple(
            track.values[min(frame, self.frame) - track.first] if track and frame > track.first else value
            for track, value in zip(tracks, values, strict=True)
        )

    def keys(self, tolerance: float) -> Keys:
        """Numbers are joined linearly, within this fraction of their range. Others are held."""
        keys: Keys = {}
        for name, track in self.tracks.items():
            table = np.array(track.values, dtype=np.float64).reshape(len(track.values), -1)
            if self.parameters[name].type in EASED:
                rows = _corners(table, tolerance * np.ptp(table, axis=0).max())
            else:
                rows = sorted({0, *(np.flatnonzero(np.diff(table[:, 0])) + 1).tolist(), len(table) - 1})
            keys[name] = {track.first + row: track.values[row] for row in rows}
        return keys

    def _track(self, name: str) -> Track:
        if name not in self.tracks:
            value = self._timeline(name, self.frame)
            self.tracks[name] = Track(self.frame, [value], value)
        return self.tracks[name]

    def _follow(self, key: str, is_down: bool) -> None:
        for name, parameter in self.parameters.items():
            if key not in (bound := dict(parameter.keys)):
                continue
            asked = [bound[each] for each in self._held if each in bound]
            if parameter.type in EASED:
                self._track(name).goal = parameter.field.convert(_sum(asked)) if asked else parameter.initial
            elif parameter.type == "boolean":
                track = self._track(name)
                track.goal = asked[-1] if asked else parameter.initial
                # A tap between two frames must not be lost.
                track.taps += [track.goal] * is_down
            elif is_down:
                value = bound[key] if parameter.choices else parameter.field.convert(bound[key])
                self.set(name, parameter.encode(value))

    def _eased(self, parameter: Parameter, value: Any, goal: Any) -> Any:
        """At an even pace, so that two keys can record it."""
        if parameter.type not in EASED or not (parameter.response and parameter.keys):
            return goal
        values = [asked for _, asked in parameter.keys]
        reach = max(np.linalg.norm(np.subtract(each, parameter.initial)) for each in (*values, _sum(values)))
        way, step = np.subtract(goal, value), reach * self._dt / parameter.response
        left = np.linalg.norm(way)
        return value + way * (step / left) if 0 < step * (1 + 1e-4) < left else goal


def _sum(asked: list[Any]) -> Any:
    """Keys add up, but two directions together are no faster than one."""
    if not isinstance(asked[0], tuple):
        return sum(asked)
    total = tuple(map(sum, zip(*asked, strict=True)))
    length, longest = math.hypot(*total), max(math.hypot(*each) for each in asked)
    return tuple(part * longest / length for part in total) if length > longest else total


def _as_keyed(value: Any) -> Any:
    """A key holds 32 bits, and must give back the very number that was performed."""
    rounded = np.asarray(value, np.float32).tolist()
    return tuple(rounded) if isinstance(rounded, list) else rounded


def _corners(table: Floats, tolerance: float) -> list[int]:
    """The rows between which straight lines stay within the tolerance. A hold keeps its exact value."""
    moves = np.diff(table, axis=0).any(axis=1)
    rests = [row for row in range(1, len(table) - 1) if moves[row - 1] != moves[row]]
    # A slider that is dragged stands still for a frame or two between the mouse's moves.
    ends = {0, len(table) - 1}
    for begin, end in zip([0, *rests], [*rests, len(table) - 1], strict=True):
        if end - begin > 2 and not moves[begin]:
            ends |= {begin, end}
    kept = sorted(ends)
    spans = list(pairwise(kept))
    for begin, end in spans:
        errors = np.abs(np.linspace(table[begin], table[end], end - begin + 1) - table[begin : end + 1])
        if errors.max() > tolerance:
            worst = begin + int(errors.max(axis=1).argmax())
            kept.append(worst)
            spans += [(begin, worst), (worst, end)]
    return sorted(kept)
