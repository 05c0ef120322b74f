"""Which of a rig's actions walk a curve, at what speed, and what they lack."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...runtime import AnimGraphError
from ...runtime.analysis.clip_names import read_name
from ...runtime.analysis.locomotion_set import choose_parts
from ...runtime.analysis.motion import Motion
from ..clips.actions import action_name, clips_for, find_action
from ..jobs import Job, finish, part
from .clip_analyser import ClipAnalyser, ClipMeasures
from .clip_measures import Measures, measures_of, motions_of
from .locomotion import Shortcoming, candidates, choose, kinds_among

#: The words for a change of gait or of direction, which do not make a clip another movement.
_CHANGES = re.compile("start|stop|turn|to(?=.?(?:walk|run))|(?<=to.)(?:walk|run|idle)", re.IGNORECASE)
#: In radians: a clip that goes further to one side does not go ahead.
_AHEAD = 0.6


def suitable_actions(rig: Any, actions: Sequence[Any]) -> Job[list[Any]]:
    """The best idle, walk and run, with the starts, stops, turns and raw takes that go ahead.

    Other loops are left out, as a character that has them would change its style as it walks.
    """
    motions = dict((yield from part(candidates(rig, actions, {}, {"idle", "walk"}), 0, 2)))
    parts, named = choose(motions, {}), {action_name(action): action for action in actions}
    plain = [
        name
        for name, each in named.items()
        if read_name(each.name).doubts <= len(_CHANGES.findall(each.name))
    ]
    changes = (named[name] for name in plain if name not in motions and _CHANGES.search(name))
    motions |= yield from part(motions_of(rig, changes), 2, 4)
    gaits = (named[name] for role, name in parts.items() if role in ("idle", "walk", "run"))
    best = yield from part(measures_of(rig, gaits), 3, 4)
    chosen = {name for name in plain if (motion := motions.get(name)) and _is_take(motion)}
    chosen |= {name for name, measures in best.items() if _is_idle(measures) or _goes_ahead(measures)}
    return [action for name, action in named.items() if name in chosen]


def shortcomings(ticked: Measures) -> Iterator[Shortcoming]:
    """In short lines for a dialog's draw code."""
    if not (kinds := {each.kind for each in ticked.values() if each and _goes_ahead(each)}):
        yield Shortcoming("No ticked action walks or runs ahead", True)
        yield Shortcoming("Tick one, or add a walk with Import Clips", True)
        return
    if kinds == {"run"}:
        yield Shortcoming("No walk: it will run")
    if not has_idle(ticked):
        yield Shortcoming("No idle: a standing pose will be made from the walk")


def natural_walk(rig: Any, ticked: Measures) -> Any:
    """The ticked action that sets the pace. Raises AnimGraphError with what is missing."""
    if walks := {name: find_action(name) for name, measures in ticked.items() if _goes_ahead(measures)}:
        parts = choose_parts(finish(motions_of(rig, walks.values())))
        return walks[parts.get("walk") or parts.get("run") or next(iter(walks))]
    if not (actions := list(map(find_action, ticked)) or clips_for(rig)):
        raise AnimGraphError(f"No action fits '{rig.name}'. Add a walk with Import Clips")
    motions = finish(candidates(rig, actions, {}, {"walk"}))
    gaits = (motions[name] for role, name in choose(motions, {}).items() if role in ("walk", "run"))
    if not ticked and any(motion and motion.kind in ("walk", "run") for motion in gaits):
        raise AnimGraphError("No action is ticked. Tick a walk or a run")
    if not any(motion and motion.has_legs for motion in motions.values()):
        # This tells why.
        ClipAnalyser(rig).gait(actions[0])
    which = "ticked actions" if ticked else f"actions that fit '{rig.name}'"
    raise AnimGraphError(
        f"None of the {which} ({kinds_among(motions)}) walks or runs ahead. Add a walk with Import Clips"
    )


def blend_time(analyser: ClipAnalyser, speed: float) -> float:
    """About half a step, as a slow walker would lurch in the time that suits a brisk one."""
    return round(min(max(0.35 * analyser.leg_length / speed, 0.25), 0.7), 2)


def has_idle(ticked: Measures) -> bool:
    return any(map(_is_idle, ticked.values()))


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
