"""Which of a rig's actions walk a curve, at what speed, and what they lack."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ...runtime import AnimGraphError
from ...runtime.analysis.clip_names import read_name
from ...runtime.analysis.locomotion_set import choose_parts
from ...runtime.analysis.motion import Motion
from ..clips.actions import action_name
from .clip_analyser import ClipAnalyser, ClipMeasures
from .clip_measures import measures_of
from .locomotion import Shortcoming, choose, motions_of

#: The words for a change of gait or of direction, which do not make a clip another movement.
_CHANGES = re.compile("start|stop|turn|to(?=.?(?:walk|run))|(?<=to.)(?:walk|run|idle)", re.IGNORECASE)
#: In radians: a clip that goes further to one side does not go ahead.
_AHEAD = 0.6


def suitable_actions(rig: Any, actions: Sequence[Any]) -> list[Any]:
    """The best idle, walk and run, with all the starts, stops, turns and raw takes that go ahead.

    Other loops are left out, as a character that has them would change its style as it walks.
    """
    parts = choose(rig, {})[0]
    best = [action for action in actions if action_name(action) in map(parts.get, ("idle", "walk", "run"))]
    plain = [each for each in actions if read_name(each.name).doubts <= len(_CHANGES.findall(each.name))]
    takes = {name for name, motion in motions_of(rig, plain).items() if motion and _is_take(motion)}
    usable = [
        each for each in best if _is_idle(measures_of(rig, each)) or _goes_ahead(measures_of(rig, each))
    ]
    return [action for action in actions if action in usable or action_name(action) in takes]


def shortcomings(rig: Any, actions: Sequence[Any]) -> Iterator[Shortcoming]:
    """Of the ticked actions, in short lines for a dialog's draw code."""
    measures = [measures_of(rig, action) for action in actions]
    if not (kinds := {each.kind for each in measures if each and _goes_ahead(each)}):
        yield Shortcoming("No ticked action walks or runs ahead", True)
        yield Shortcoming("Tick one, or add a walk with Import Clips", True)
        return
    if kinds == {"run"}:
        yield Shortcoming("No walk: it will run")
    if not has_idle(rig, actions):
        yield Shortcoming("No idle: a standing pose will be made from the walk")


def natural_walk(rig: Any, ticked: Sequence[Any], offered: Sequence[Any]) -> Any:
    """The ticked action that sets the pace. Raises AnimGraphError with what is missing."""
    if walks := {action_name(each): each for each in ticked if _goes_ahead(measures_of(rig, each))}:
        parts = choose_parts(motions_of(rig, walks.values()))
        return walks[parts.get("walk") or parts.get("run") or next(iter(walks))]
    if not (actions := ticked or offered):
        raise AnimGraphError(f"No action fits '{rig.name}'. Add a walk with Import Clips")
    motions = motions_of(rig, actions).values()
    if not any(motion and motion.has_legs for motion in motions):
        # This tells why.
        ClipAnalyser(rig).gait(actions[0])
    kinds = Counter(motion.kind if motion else "other" for motion in motions)
    found = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    which = "ticked actions" if ticked else f"actions that fit '{rig.name}'"
    raise AnimGraphError(f"None of the {which} ({found}) walks or runs ahead. Add a walk with Import Clips")


def blend_time(analyser: ClipAnalyser, speed: float) -> float:
    """About half a step, as a slow walker would lurch in the time that suits a brisk one."""
    return round(min(max(0.35 * analyser.leg_length / speed, 0.25), 0.7), 2)


def has_idle(rig: Any, actions: Sequence[Any]) -> bool:
    return any(_is_idle(measures_of(rig, action)) for action in actions)


def _is_take(motion: Motion) -> bool:
    is_change = motion.kind in ("start", "stop", "turn")
    is_raw = motion.kind in ("walk", "run") and not motion.is_loop
    return (
        (is_change or is_raw) and motion.has_legs and motion.steps.travels and abs(motion.direction) < _AHEAD
    )


def _is_idle(measures: ClipMeasures | None) -> bool:
    return measures is not None and measures.kind == "idle"


def _goes_ahead(measures: ClipMeasures | None) -> bool:
    """A travelling loop of another kind may be a gait of its own, such as a crawl."""
    if measures is None or measures.kind in ("idle", "jump") or abs(measures.direction) >= _AHEAD:
        return False
    if measures.kind == "other":
        return measures.is_loop and not measures.is_in_place
    return measures.speed > 0 and not (measures.kind == "turn" and measures.is_in_place)
