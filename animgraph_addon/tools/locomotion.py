"""Which of a rig's actions its locomotion is built of, and what they lack."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

from ...runtime import AnimGraphError
from ...runtime.analysis.clip_names import read_name
from ...runtime.analysis.locomotion_set import PARTS, Motions, choose_parts
from .. import jobs
from ..clips.actions import action_name, find_action
from ..jobs import Job
from .clip_analyser import ClipAnalyser
from .clip_measures import Measures, motions_of

_NO_GAIT = "Choose an action to walk or to run with"


class Shortcoming(NamedTuple):
    text: str
    #: Whether nothing can be built.
    is_fatal: bool = False


def candidates(
    rig: Any, actions: Sequence[Any], given: Mapping[str, str], wanted: Set[str] = frozenset(PARTS[:4])
) -> Job[Motions]:
    """The motions to `choose` from. Names tell the order of measuring, which ends once the roles are filled.

    Most of a pack's actions fight, sit or fall and say so, and measuring them all would take long.
    """
    motions = yield from motions_of(rig, filter(None, map(find_action, given.values())))
    if given.keys() >= set(PARTS) and given["idle"] and (given["walk"] or given["run"]):
        return motions
    groups: tuple[list[Any], ...] = [], [], []
    for action in (each for each in actions if action_name(each) not in motions):
        said = read_name(action.name)
        groups[2 if said.doubts else not (said.kind or said.side)].append(action)
    for index, enough in enumerate((wanted, {"idle", "walk"}, frozenset())):
        motions |= yield from jobs.part(motions_of(rig, groups[index]), index, len(groups))
        if choose(motions, given).keys() >= enough:
            break
    return motions


def choose(motions: Motions, given: Mapping[str, str]) -> dict[str, str]:
    """The action of each role that is filled. `given` has the user's choices, where "" leaves a role out."""
    spare = {name: motion for name, motion in motions.items() if name not in given.values()}
    return {part: name for part, name in (choose_parts(spare) | dict(given)).items() if name}


def kinds_among(motions: Motions) -> str:
    kinds = Counter(motion.kind if motion else "other" for motion in motions.values())
    return ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())


def check(rig: Any, actions: Mapping[str, str], motions: Motions) -> None:
    """Raises AnimGraphError with what is missing. `actions` names the action of each role that is filled."""
    for name in actions.values():
        if not (action := find_action(name)):
            raise AnimGraphError(f"There is no action '{name}'")
        if rig.pose and not motions.get(name):
            _ = ClipAnalyser(rig).clip(action).spline
    if not actions.keys() & {"walk", "run"}:
        lack = f"None of the actions that fit '{rig.name}' ({kinds_among(motions)}) walks or runs ahead"
        lack = lack if motions else f"No action fits '{rig.name}'"
        raise AnimGraphError(f"{lack}. {_NO_GAIT}, or add one with Import Clips")


def shortcomings(actions: Mapping[str, str], measured: Measures) -> Iterator[Shortcoming]:
    """In short lines, for a dialog's draw code."""
    if not actions.keys() & {"walk", "run"}:
        yield Shortcoming("There is no walk and no run", True)
        yield Shortcoming("Choose one, or add one with Import Clips", True)
        return
    for part, name in actions.items():
        if not find_action(name):
            yield Shortcoming(f"There is no action '{name}'", True)
        elif (measures := measured.get(name)) and part not in ("idle", "jump"):
            if measures.kind in ("idle", "jump", "other"):
                yield Shortcoming(f"{part.title()}: no steps are found in this action")
            elif not measures.is_loop:
                yield Shortcoming(f"{part.title()}: this is no loop, so its best stride will be cut out")
    lacks = {
        "idle": "No idle: it will stand in a pose from the other actions",
        "walk": "No walk: it will set off at a run",
        "run": "No run: it will only walk",
        "jump": "No jump: it will stay on the ground",
    }
    yield from (Shortcoming(text) for part, text in lacks.items() if part not in actions)
