"""Validating and converting the arguments that a script passes."""

from collections.abc import Iterable, Mapping
from typing import Any

from bpy.types import Action, Object

from ...runtime import AnimGraphError
from ...runtime.analysis.reduction import Tolerance
from ...runtime.errors import suggestion
from ...runtime.fields import Field, Integer, Number
from ...runtime.limits import LAST_FRAME
from ..bake.options import Options
from ..clips.actions import find_action
from ..data.animated_ids import can_be_rig
from ..editor.nodes import TREE_TYPE
from ..live.rig import LiveRig
from ..storage import ownership, rig_backup
from ..storage.takes import MOST_RATE

BAKE_OPTIONS = ("rate", "bones", "reduce", "max_distance", "max_angle", "final")


def as_frame(value: Any, kind: type[Integer | Number] = Integer) -> Any:
    field: Field[Any] = kind("", minimum=-LAST_FRAME, maximum=LAST_FRAME)
    try:
        return field.parse(plain(value))
    except AnimGraphError as error:
        raise AnimGraphError(f"A frame {error}") from None


def as_number(value: Any, what: str, field: Number) -> float:
    try:
        return field.parse(plain(value))
    except AnimGraphError as error:
        raise AnimGraphError(f"{what} {error}") from None


def as_seconds(value: Any) -> float:
    return as_number(value, "A time", Number(""))


def as_name(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise AnimGraphError(f"A {what} must be given by name, not as {value!r}")
    return value


def as_names(values: Any, what: str) -> tuple[str, ...] | None:
    """One name or several. None stays None."""
    several = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return None if values is None else tuple(as_name(value, what) for value in several)


def as_options(given: Mapping[str, Any], options: Options) -> Options:
    """A bake's options, with those that a script gives in their place. None stands for not given."""
    for name in (name for name in given if name not in BAKE_OPTIONS):
        raise AnimGraphError(f"A bake has no option '{name}'{suggestion(name, BAKE_OPTIONS)}")
    given = {name: value for name, value in given.items() if value is not None}
    rate = as_number(
        given.get("rate", options.rate), "The sample rate", Number("", minimum=0, maximum=MOST_RATE)
    )
    bones = given.get("bones", options.bones)
    if not (isinstance(bones, str) and bones in ("all", "deform", "selected")):
        bones = as_names(bones, "bone")
    distance, angle = (
        as_number(given.get(f"max_{name}", own), f"The {name}", Number("", minimum=0))
        for name, own in (options.tolerance or Tolerance())._asdict().items()
    )
    reduces = given.get("reduce", options.tolerance or given.keys() & {"max_distance", "max_angle"})
    tolerance = Tolerance(distance, angle) if reduces else None
    return Options(rate, bones, tolerance, bool(given.get("final", options.final)))


def keyable(live: LiveRig) -> Object:
    """The rig, with an active action that is not a source clip."""
    obj: Any = live.obj
    if live.playing_clip or not (obj.animation_data and obj.animation_data.action):
        live.set_aside()
    if obj.library:
        raise AnimGraphError(
            f"Rig '{obj.name}' is linked from another file; make a library override to key it"
        )
    if (action := obj.animation_data.action).library:
        # A linked action takes no keys, though Blender may report that it did.
        rig_backup.use_own_action(obj, action.copy())
    elif not obj.users and rig_backup.is_made_for_keys(action) and ownership.is_used(action, held=2):
        rig_backup.part_keys(obj)
    return obj


def plain(value: Any) -> Any:
    """Numpy's and Blender's numbers and vectors as Python's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if hasattr(value, "__len__") and not isinstance(value, str) else value


def _alive(block: Any, what: str) -> Any:
    try:
        _ = getattr(block, "name", None)
    except ReferenceError:
        raise AnimGraphError(f"The {what} has been deleted") from None
    return block


def as_rig(obj: Any) -> Any:
    if not isinstance(_alive(obj, "rig"), Object) or not can_be_rig(obj):
        name = getattr(obj, "name", obj)
        raise AnimGraphError(f"{name!r} is not an armature or a mesh with shape keys")
    return obj


def as_action(action: Any) -> Action:
    found = find_action(action) if isinstance(action, str) else _alive(action, "action")
    if not isinstance(found, Action):
        raise AnimGraphError(f"Action '{action}' is missing")
    return found


def as_name_of(block: Any, kind: type, what: str) -> str:
    """The name of a data-block, which may be given by it."""
    if not isinstance(_alive(block, what), str | kind):
        given = getattr(block, "name", block)
        raise AnimGraphError(f"The {what} must be of type {kind.__name__} or a name, and {given!r} is not")
    return block if isinstance(block, str) else str(block.name_full)


def as_rigs(rigs: Any) -> list[Any]:
    return list(dict.fromkeys(map(as_rig, rigs if isinstance(rigs, Iterable) else [rigs])))


def as_graph(tree: Any) -> Any:
    if getattr(_alive(tree, "graph"), "bl_idname", None) != TREE_TYPE:
        raise AnimGraphError(f"{getattr(tree, 'name', tree)!r} is not an AnimGraph node tree")
    return tree
