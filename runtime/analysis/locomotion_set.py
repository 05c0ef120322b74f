"""Choosing a character's idle, walk, run and jump from all its clips."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from .clip_names import read_name
from .cuts import Cut, steady_cycle
from .motion import Motion

#: The way that each clip of a direction goes, in radians to the left.
DIRECTIONS = {"back": math.pi, "left": math.pi / 2, "right": -math.pi / 2}
PARTS = ("idle", "walk", "run", "jump", *DIRECTIONS)
#: In legs a second.
_USUAL_SPEEDS = {"walk": 1.5, "run": 4.0}
#: In radians: directions that differ by less are the same, and by less than the second are of one kind.
SLIGHT, _WIDE = 0.25, 0.6

#: By the action's name. None for one that cannot be measured.
Motions = Mapping[str, Motion | None]


def common_facing(cuts: Iterable[Cut]) -> float:
    """The quarter turn that most loops face. That is 0, unless the rig rests facing another way than they."""
    quarters = [cut.facing / (math.pi / 2) for cut in cuts if cut.motion.has_legs and cut.is_set]
    votes = Counter(round(each) % 4 for each in quarters if abs(each - round(each)) < SLIGHT)
    return math.remainder(max(range(4), key=votes.__getitem__) * math.pi / 2, math.tau)


def angle_to(wanted: float, angle: float) -> float:
    return math.remainder(wanted - angle, math.tau)


def choose_parts(motions: Motions) -> dict[str, str]:
    """The action for each of the `PARTS` that has one. A name alone counts only where no motion fits."""
    measured = {name: motion for name, motion in motions.items() if motion and motion.has_legs}
    cycles = {name: steady_cycle(motion) for name, motion in measured.items() if _has_stride(motion)}
    idles = {name: motion for name, motion in measured.items() if motion.kind == "idle"}
    facing = common_facing([*cycles.values(), *map(Cut, idles.values())])
    going: dict[str, list[str]] = {}
    for name, cut in cycles.items():
        if (way := direction_of(cut, facing)) == "ahead" or cut.motion.kind == cut.motion.gait:
            going.setdefault(way, []).append(name)

    def best(names: Iterable[str], gait: str) -> str | None:
        return min(names, key=lambda name: (_gait_faults(measured[name], gait), name), default=None)

    ahead = going.get("ahead", [])
    found = {gait: best((n for n in ahead if measured[n].gait == gait), gait) for gait in ("walk", "run")}
    if (run := found["run"]) and not found["walk"]:
        # A jog and a sprint serve as well.
        slowest = min(ahead, key=lambda name: measured[name].steps.speed)
        if measured[slowest].steps.speed < 0.7 * measured[run].steps.speed:
            found["walk"] = slowest
    found |= {side: best(going.get(side, ()), "walk" if found["walk"] else "run") for side in DIRECTIONS}
    found["idle"] = min(idles, key=lambda name: (_idle_faults(idles[name]), name), default=None)
    jumps = {name: motion for name, motion in measured.items() if _is_jump(motion)}
    found["jump"] = min(jumps, key=lambda name: (_jump_faults(jumps[name]), name), default=None)
    named = parts_by_name(name for name in motions if name not in measured or _is_unclear(measured[name]))
    return {part: chosen for part in PARTS if (chosen := found[part] or named.get(part))}


def parts_by_name(names: Iterable[str]) -> dict[str, str]:
    found: dict[str, list[tuple[object, ...]]] = {}
    for name in names:
        said = read_name(name)
        part = said.side if said.side and said.kind in ("walk", "run") else said.kind
        faults = said.doubts + (said.side not in ("", part)), said.kind == "run", said.rank
        found.setdefault(part, []).append((*faults, name))
    return {part: str(min(found[part])[-1]) for part in PARTS if part in found}


def _is_unclear(motion: Motion) -> bool:
    """Whether it may be what its name says, in a style of its own, such as hovering."""
    return motion.kind == "other" and not motion.name.doubts


def _is_jump(motion: Motion) -> bool:
    """Not only its take-off or its landing."""
    return motion.kind == "jump" and not motion.name.doubts and (motion.is_loop or _lands(motion))


def _lands(motion: Motion) -> bool:
    clearance = motion.track.clearance
    return bool(clearance[[0, -1]].max() < 0.1 < 0.5 * clearance.max())


def _has_stride(motion: Motion) -> bool:
    is_change = motion.kind in ("turn", "start", "stop") and motion.steps.travels and motion.steps.strides
    return motion.kind in ("walk", "run") or bool(is_change)


def direction_of(cut: Cut, facing: float) -> str:
    """One of the `DIRECTIONS`, "ahead", or empty for a diagonal."""
    way, aside = angle_to(cut.heading, cut.facing), angle_to(cut.facing, facing)
    # A strafe may turn the body most of the way, but a walk that is only turned goes where it faces.
    if cut.is_set and abs(aside) < 2 * _WIDE and (abs(way) > SLIGHT or cut.motion.name.side):
        way += aside
    ways = DIRECTIONS | {"ahead": 0.0}
    return next((name for name, angle in ways.items() if abs(angle_to(way, angle)) < _WIDE), "")


def _gait_faults(motion: Motion, gait: str) -> tuple[object, ...]:
    said, is_crouched = motion.name, np.median(motion.track.rise) < 0.78
    oddness = abs(math.log((motion.steps.speed + 0.01) / _USUAL_SPEEDS[gait]))
    by_motion = (motion.kind != motion.gait, motion.gait != gait, said.doubts, is_crouched)
    return *by_motion, said.kind != gait, not motion.is_loop, said.rank if said.kind else (0, oddness)


def _idle_faults(motion: Motion) -> tuple[object, ...]:
    said, track = motion.name, motion.track
    strain = float(track.hands.mean() + track.tilt.mean() - track.rise.mean())
    return said.doubts, said.kind != "idle", said.rank if said.kind else (), not motion.is_loop, strain


def _jump_faults(motion: Motion) -> tuple[object, ...]:
    said, reach = motion.name, motion.steps.reach
    is_running = np.ptp(reach[:, 0] - reach[:, 1]) > 0.5
    return not _lands(motion), is_running, said.kind != "jump", said.rank if said.kind else ()
