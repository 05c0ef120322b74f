"""Script functions that measure clips and the quality of a rig's motion."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from bpy.types import Action, Collection, Object

from ...runtime.analysis.quality import CONTACT_HEIGHT
from ...runtime.analysis.quality_faults import TOLERANCE
from ...runtime.analysis.quality_report import QualityReport
from ...runtime.fields import Number
from ..jobs import finish
from ..live.session import scene_of
from ..tools.clip_analyser import ClipAnalyser, ClipMeasures
from ..tools.quality import measure
from ..tools.quality_markers import clear_markers, mark_faults
from ..tools.quality_sampler import QualityOptions
from .arguments import as_action, as_frame, as_name, as_name_of, as_names, as_number, as_rig


class MadeLoop(NamedTuple):
    action: Action
    #: The frames of the source that it was cut at.
    first: int
    last: int
    #: How far the joints were apart there, as their root mean square in the world's units.
    gap: float


def measure_clip(rig: Object, action: Action | str) -> ClipMeasures:
    """What an action's feet and hips do on a rig, which needs no graph."""
    return finish(ClipAnalyser(as_rig(rig)).measure(as_action(action)))


def mark_contacts(rig: Object, action: Action | str) -> ClipMeasures:
    """Write the foot contacts into the action as notify states, in place of earlier ones."""
    analyser = ClipAnalyser(as_rig(rig))
    analyser.mark_contacts(as_action(action))
    return finish(analyser.measure(as_action(action)))


def make_loop(rig: Object, action: Action | str, shortest: float = 0.5) -> MadeLoop:
    """Cut the best loop of at least so many seconds out of an action, into a new one with a closed seam."""
    analyser = ClipAnalyser(as_rig(rig))
    least = as_number(shortest, "The shortest length", Number("", minimum=0.1))
    made, loop = analyser.make_loop(as_action(action), least)
    return MadeLoop(made, loop.first, loop.last, loop.gap * analyser.scale)


def quality(
    rig: Object,
    first: int | None = None,
    last: int | None = None,
    *,
    rate: float | None = None,
    ground: Collection | str | None = None,
    level: float | None = None,
    path: Object | str | None = None,
    feet: Iterable[str] | None = None,
    contact_height: float = CONTACT_HEIGHT,
    tolerance: float = TOLERANCE,
    skin: bool = True,
    cloth: Iterable[str] | None = None,
    markers: bool = False,
) -> QualityReport:
    """Measure a rig as Blender evaluates it. Steps through the timeline, and restores the current frame."""
    ankles: Any = feet if isinstance(feet, Iterable) and not isinstance(feet, str) else [feet]
    options = QualityOptions(
        None if first is None else as_frame(first),
        None if last is None else as_frame(last),
        None if rate is None else as_number(rate, "The rate", Number("", minimum=1.0, maximum=1000.0)),
        None if ground is None else as_name_of(ground, Collection, "ground"),
        None if path is None else as_name_of(path, Object, "path"),
        None if level is None else as_number(level, "The level", Number("")),
        None if feet is None else [as_name(name, "foot") for name in ankles],
        as_number(contact_height, "The contact height", Number("", minimum=0.001, maximum=1.0)),
        as_number(tolerance, "The tolerance", Number("", minimum=0.0001, maximum=1.0)),
        bool(skin),
        as_names(cloth, "cloth bone"),
    )
    report = finish(measure(as_rig(rig), options))
    if markers:
        mark_faults(scene_of(rig), report)
    return report


def clear_quality_markers(rig: Object) -> None:
    """Remove the last report's markers from the rig's scene."""
    clear_markers(scene_of(as_rig(rig)))
