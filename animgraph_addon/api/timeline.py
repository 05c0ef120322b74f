"""Script functions that set and key a rig's parameters, so that every playback repeats the result."""

from pathlib import Path
from typing import Any

from bpy.types import Object

from ...runtime import AnimGraphError, load_parameter_keys
from ...runtime.errors import suggestion
from ...runtime.fields import Number
from ...runtime.graph.context import TELEPORT
from ...runtime.graph.sets import DEFAULT_CHOICE, SET_PARAMETER
from ...runtime.names import spelled
from ...runtime.nodes.flow.montage import NOTHING, PLAY, STOP, parameter_of
from ..data import clock
from ..data.animation import active_curves
from ..data.paths import custom_property
from ..live.session import scene_of
from ..scene import rigid_bodies
from ..storage import parameters
from .arguments import as_frame, as_name, as_rig, keyable, plain
from .asking import rig_to_ask


def set_parameter(rig: Object, name: str, value: Any, frame: float | None = None) -> None:
    """Set a parameter, or key it on `frame`. A choice is given by name."""
    live = rig_to_ask(as_rig(rig))
    declared = live.definition.parameters
    if (name := spelled(as_name(name, "parameter"), declared)) not in declared:
        raise AnimGraphError(f"The graph has no parameter '{name}'{suggestion(name, declared)}")
    try:
        value = declared[name].encode(plain(value))
    except AnimGraphError as error:
        raise AnimGraphError(f"Parameter '{name}' {error}") from None
    if frame is None:
        rig[name] = value
    else:
        parameters.insert_key(keyable(live), name, declared[name], value, as_frame(frame, Number))
    rig.update_tag(refresh={"OBJECT"} if frame is None else {"OBJECT", "TIME"})


def import_parameters(rig: Object, path: str | Path) -> None:
    """Key parameters from a CSV file, in place of the keys that they had."""
    live = rig_to_ask(as_rig(rig))
    declared = live.definition.parameters
    keys = load_parameter_keys(path, declared)
    parameters.write_keys(keyable(live), declared, keys)
    rig.update_tag(refresh={"OBJECT", "TIME"})


def apply_set(rig: Object, name: str | None, frame: float) -> None:
    """Key a set to override the earlier sets from `frame` on. None goes back to the default set."""
    live = rig_to_ask(as_rig(rig))
    if not live.definition.sets:
        raise AnimGraphError("The graph has no sets")
    name = None if name is None else spelled(as_name(name, "set"), live.definition.sets)
    if name is not None and name not in live.definition.sets:
        raise AnimGraphError(f"The graph has no set '{name}'{suggestion(name, live.definition.sets)}")
    # A first key would also hold for all the frames before it.
    is_keyed = (custom_property(SET_PARAMETER), 0) in active_curves(rig)
    if not is_keyed and as_frame(frame, Number) > live.player.start:
        parameter = live.definition.parameters[SET_PARAMETER]
        parameters.insert_key(keyable(live), SET_PARAMETER, parameter, rig[SET_PARAMETER], live.player.start)
    set_parameter(rig, SET_PARAMETER, name or DEFAULT_CHOICE, frame)


def get_parameter(rig: Object, name: str, frame: int | None = None) -> Any:
    """A parameter's value on a frame, by default the scene's. A choice is given by name."""
    live = rig_to_ask(as_rig(rig))
    declared = live.definition.parameters
    if (name := spelled(as_name(name, "parameter"), declared)) not in declared:
        raise AnimGraphError(f"The graph has no parameter '{name}'{suggestion(name, declared)}")
    values = live.player.inputs(clock.current_frame(scene_of(rig)) if frame is None else as_frame(frame))
    return declared[name].decode(values[list(declared).index(name)])


def play_montage(rig: Object, name: str, frame: int, section: str | None = None) -> None:
    """Key a montage to start on a frame. With a section, one that is playing jumps there."""
    _command(rig, name, frame, as_name(section or PLAY, "section"))


def stop_montage(rig: Object, name: str, frame: int) -> None:
    """Key a montage to blend out from a frame."""
    _command(rig, name, frame, STOP)


def teleport(rig: Object, frame: int) -> None:
    """Key that the rig jumps, rather than moves, to where it is on a frame."""
    frame = as_frame(frame)
    if TELEPORT in rig_to_ask(as_rig(rig)).definition.parameters:
        set_parameter(rig, TELEPORT, True, frame)
    for body in rigid_bodies.bodies_of(rig):
        rigid_bodies.key_teleport(body, frame)


def _command(rig: Object, montage: str, frame: int, command: str) -> None:
    declared = rig_to_ask(as_rig(rig)).definition.parameters
    key, frame = parameter_of(as_name(montage, "montage")), as_frame(frame)
    if (key := spelled(key, declared)) not in declared:
        known = [
            name.removeprefix(parameter_of("")) for name, each in declared.items() if PLAY in each.choices
        ]
        raise AnimGraphError(f"The graph plays no montage '{montage}'{suggestion(montage, known)}")
    if (command := spelled(command, declared[key].choices)) not in declared[key].choices:
        raise AnimGraphError(
            f"Montage '{montage}' has no section '{command}'{suggestion(command, declared[key].choices[3:])}"
        )
    curve = active_curves(rig).get((custom_property(key), 0))
    taken = {round(point.co.x) for point in curve.keyframe_points} if curve else set()
    for beside in {frame - 1, frame + 1} - taken:
        set_parameter(rig, key, NOTHING, beside)
    set_parameter(rig, key, command, frame)
