"""Script functions that add, bake and export takes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bpy.types import Object

from ...runtime import AnimGraphError, Parameter, load_parameter_keys
from ...runtime.errors import suggestion
from ...runtime.fields import Number
from ...runtime.formats.event_file import EVENT_FORMATS
from ...runtime.graph.parameters import Keys
from ...runtime.names import spelled
from ...runtime.nodes.output import ROOT_MOTIONS
from .. import notices
from ..bake.options import frame_range, options_of
from ..bake.pipeline import switched_on
from ..data import clock
from ..jobs import finish
from ..live.session import scene_of, session
from ..storage.settings import graph_of
from ..storage.takes import PREFIX
from ..takes import baking, editing, exporting
from ..takes.baking import OptionsOf, TakeResult
from .arguments import as_frame, as_name, as_names, as_options, as_rig, as_rigs, plain


def add_take(
    rig: Object,
    name: str,
    first: int | None = None,
    last: int | None = None,
    keys: Mapping[str, Any] | str | Path | None = None,
    *,
    loop: bool = False,
    root_motion: str | None = None,
) -> Any:
    """`keys` is a CSV file, or gives each parameter a value or its values by frame.

    Without keys, the take is a part of the shot. The range is that of the keys, or else the scene's.
    """
    if not (graph := graph_of(as_rig(rig))):
        raise AnimGraphError(f"The graph of rig '{rig.name}' is not set")
    if root_motion is not None:
        _check(root_motion, "root motion", ROOT_MOTIONS)
    declared, scene = graph.definition().parameters, scene_of(rig)
    table = load_parameter_keys(keys, declared) if isinstance(keys, str | Path) else _as_keys(keys, declared)
    entries = keys.items() if isinstance(keys, Mapping) else ()
    held = [spelled(name, declared) for name, value in entries if not isinstance(value, Mapping)]
    span = editing.span_of({name: by_frame for name, by_frame in table.items() if name not in held})
    start, end = span or clock.frame_range(scene)
    frames = frame_range(start if first is None else as_frame(first), end if last is None else as_frame(last))
    take = editing.add_take(rig, as_name(name, "take"), frames[0], frames[-1])
    take.loop, take.root_motion = bool(loop), (root_motion or "rig").upper()
    if keys is not None:
        editing.set_keys(take, declared, table | {name: {frames[0]: table[name][0]} for name in held})
    return take


def add_state_takes(rig: Object) -> list[str]:
    """Add a take of one cycle for each state and blend sample that has none, and return all their names."""
    with switched_on([as_rig(rig)]):
        return editing.add_branch_takes(session.rig(rig))


def remove_take(rig: Object, name: str) -> None:
    takes = as_rig(rig).animgraph.takes
    if (name := spelled(as_name(name, "take"), takes.keys())) not in takes:
        raise AnimGraphError(f"Rig '{rig.name}' has no take '{name}'{suggestion(name, takes.keys())}")
    editing.remove_take(rig, takes.find(name))


def bake_takes(
    rigs: Object | Iterable[Object],
    names: str | Iterable[str] | None = None,
    *,
    nla: bool | None = None,
    **options: Any,
) -> list[TakeResult]:
    """Bake the takes with these names, or those that are switched on. Options default to each rig's."""
    return _warned(
        finish(baking.bake_takes(as_rigs(rigs), as_names(names, "take"), options_with(options), nla))
    )


def export_takes(
    rigs: Object | Iterable[Object],
    path: str | Path,
    names: str | Iterable[str] | None = None,
    *,
    split: bool = False,
    events: str | None = None,
    **options: Any,
) -> list[TakeResult]:
    """Write takes to a .glb or .fbx file, or with `split` to one each. `events` is 'json' or 'csv'."""
    if not isinstance(path, str | Path):
        raise AnimGraphError(f"{path!r} is not the path of a file")
    if events is not None:
        _check(events, "format for events", EVENT_FORMATS)
    wanted = exporting.deliveries(as_rigs(rigs), as_names(names, "take"), Path(path), bool(split), events)
    return _warned(finish(exporting.export_takes(wanted, options_with(options))))


def _warned(results: list[TakeResult]) -> list[TakeResult]:
    notices.tell(*(warning for result in results for warning in result.warnings))
    return results


def options_with(given: Mapping[str, Any]) -> OptionsOf:
    return lambda rig: as_options(given, options_of(rig.animgraph, PREFIX))


def _check(value: Any, what: str, known: Iterable[str]) -> None:
    if as_name(value, what) not in known:
        raise AnimGraphError(f"There is no {what} '{value}'{suggestion(value, known)}")


def _as_keys(given: Any, declared: Mapping[str, Parameter]) -> Keys:
    if not isinstance(given, Mapping | None):
        raise AnimGraphError("The keys of a take must be a CSV file, or a mapping by the names of parameters")
    keys: Keys = {}
    for written, values in (given or {}).items():
        _check(name := spelled(as_name(written, "parameter"), declared), "parameter", declared)
        for frame, value in values.items() if isinstance(values, Mapping) else [(0, values)]:
            at = as_frame(frame, Number)
            try:
                keys.setdefault(name, {})[at] = declared[name].encode(plain(value))
            except AnimGraphError as error:
                raise AnimGraphError(f"Parameter '{name}' {error}") from None
    return {name: dict(sorted(by_frame.items())) for name, by_frame in keys.items()}
