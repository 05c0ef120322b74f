"""Measuring many clips on one rig, bit by bit, so that a dialog can stay in use."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from ...runtime import AnimGraphError
from ...runtime.analysis.motion import Motion
from ..clips.actions import action_name
from ..jobs import Job, part
from .clip_analyser import ClipAnalyser, ClipMeasures

_Result = TypeVar("_Result")
#: By the action's name. None for one that cannot be measured on the rig.
Measures = Mapping[str, ClipMeasures | None]


def motions_of(rig: Any, actions: Iterable[Any]) -> Job[dict[str, Motion | None]]:
    return _of_each(rig, actions, ClipAnalyser.motion)


def measures_of(rig: Any, actions: Iterable[Any]) -> Job[dict[str, ClipMeasures | None]]:
    return _of_each(rig, actions, ClipAnalyser.measure)


def _of_each(
    rig: Any, actions: Iterable[Any], measure: Callable[[ClipAnalyser, Any], Job[_Result]]
) -> Job[dict[str, _Result | None]]:
    named = {action_name(action): action for action in actions}
    found: dict[str, _Result | None] = dict.fromkeys(named)
    if named and rig.pose and rig.pose.bones:
        analyser = ClipAnalyser(rig)
        for count, (name, action) in enumerate(named.items()):
            yield count / len(named)
            with suppress(AnimGraphError):
                found[name] = yield from part(measure(analyser, action), count, len(named))
    return found
