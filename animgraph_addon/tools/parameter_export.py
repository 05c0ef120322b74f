"""Export Parameters: a rig's animated parameters as a parameter file."""

from pathlib import Path
from typing import Any

from ...runtime import AnimGraphError
from ...runtime.formats.parameter_file import save_parameter_keys
from ..data.animation import indirect
from ..data.clock import frame_range
from ..data.floats import tidy
from ..data.paths import custom_property
from ..jobs import finish
from ..live.session import session
from ..live.timeline import record_missing
from ..storage.parameter_keys import read_keys


def export_parameters(rig: Any, scene: Any, path: str | Path) -> None:
    """A parameter that a driver or the NLA sets has no keys to export, so it gets a row on each frame."""
    parameters, paths = session.rig(rig).definition.parameters, {path for path, _ in indirect(rig)}
    driven = [name for name in parameters if custom_property(name) in paths]
    start, last = frame_range(scene)
    first = min(rig.animgraph.start_frame, start)
    keys = read_keys(
        rig, {name: each for name, each in parameters.items() if name not in driven}, first, last
    )
    if driven:
        session.end_previews()
        finish(record_missing([rig], last))
    inputs = session.rig(rig).inputs
    for name in driven:
        keys[name] = {float(at): _tidied(inputs.on_timeline(name, at)) for at in range(first, last + 1)}
    if not keys:
        raise AnimGraphError(f"Rig '{rig.name}' has no parameter keys to export")
    save_parameter_keys(path, parameters, {name: keys[name] for name in parameters if name in keys})


def _tidied(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(tidy, value))
    return tidy(value) if isinstance(value, float) else value
