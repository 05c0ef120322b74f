"""Which of a rig's actions its locomotion is built of, and what they lack."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ...runtime import AnimGraphError
from ...runtime.analysis.clip_names import read_name
from ...runtime.analysis.locomotion_set import Motions, choose_parts
from ...runtime.analysis.motion import Motion
from ..clips.actions import action_name, clips_for, find_action
from .clip_analyser import ClipAnalyser
from .clip_measures import measures_of

_NO_GAIT = "Choose an action to walk or to run with"


class Shortcoming(NamedTuple):
    text: str
    #: Whether nothing can be built.
    is_fatal: bool = False


def motions_of(rig: Any, actions: Iterable[Any]) -> Motions:
    found: dict[str, Motion | None] = {}
    analyser = ClipAnalyser(rig) if rig.pose and rig.pose.bones else None
    for action in dict.fromkeys(actions):
        found[action_name(action)] = None
        with suppress(AnimGraphError):
            found[action_name(action)] = analyser.motion(action) if analyser else None
    return found


def choose(rig: Any, given: Mapping[str, str]) -> tuple[dict[str, str], Motions]:
    """The action of each role that is filled, and the motions that were measured.

    `given` has the user's choices, in which an empty name leaves a role out.
    """
    motions = dict(motions_of(rig, filter(None, map(find_action, filter(None, given.values())))))
    spare = [action for action in clips_for(rig) if action_name(action) not in motions]
    # Most of a pack's actions fight, sit or fall and say so. They are measured only if the others fall short.
    likely = [action for action in spare if not read_name(action.name).doubts]
    for actions in (likely, spare):
        others = motions_of(rig, actions)
        chosen = {part: name for part, name in (choose_parts(others) | dict(given)).items() if name}
        if "idle" in chosen and "walk" in chosen:
            break
    return chosen, motions | dict(others)


def check(rig: Any, actions: Mapping[str, str], motions: Motions) -> None:
    """Raises AnimGraphError with what is missing. `actions` names the action of each role that is filled."""
    for name in actions.values():
        if not (action := find_action(name)):
            raise AnimGraphError(f"There is no action '{name}'")
        if rig.pose and not motions.get(name):
            ClipAnalyser(rig).clip(action)
    if not actions.keys() & {"walk", "run"}:
        kinds = Counter(motion.kind if motion else "other" for motion in motions.values())
        found = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        lack = f"None of the actions that fit '{rig.name}' ({found}) walks or runs ahead"
        lack = lack if motions else f"No action fits '{rig.name}'"
        raise AnimGraphError(f"{lack}. {_NO_GAIT}, or add one with Import Clips")


def shortcomings(rig: Any, actions: Mapping[str, str]) -> Iterator[Shortcoming]:
    """In short lines, for a dialog's draw code."""
    if not actions.keys() & {"walk", "run"}:
        yield Shortcoming("There is no walk and no run", True)
        yield Shortcoming("Choose one, or add one with Import Clips", True)
        return
    for part, name in actions.items():
        if not (action := find_action(name)):
            yield Shortcoming(f"There is no action '{name}'", True)
        elif (measures := measures_of(rig, action)) and part not in ("idle", "jump"):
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
