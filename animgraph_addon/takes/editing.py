"""Adding takes to a rig, choosing among them, and moving keys between them and the rig's timeline."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ...runtime import AnimGraphError, Parameter
from ...runtime.errors import listing, suggestion
from ...runtime.graph.parameters import EASED, Keys
from ...runtime.names import normal, spelled
from ...runtime.playback.solo import branches
from .. import versions
from ..data import animation
from ..data.keys import copy_curve, write_curve
from ..data.paths import custom_property
from ..live.rig import LiveRig
from ..storage import ownership
from ..storage.earlier_keys import keep_keys
from ..storage.key_actions import new_key_action, set_stowed
from ..storage.parameters import addresses_of
from ..storage.takes import LONGEST_NAME
from .sampling import timing_of
from .timeline import own_curves


def add_take(obj: Any, name: str, first: int, last: int) -> Any:
    """What was returned for earlier takes is no longer valid, as Blender moves them."""
    takes = _editable(obj)
    check_name(name)
    if name in takes:
        raise AnimGraphError(f"Rig '{obj.name}' already has a take '{name}'")
    take = takes.add()
    take.name, take.frame_start, take.frame_end = name, first, last
    obj.animgraph.active_take = len(takes) - 1
    return take


def remove_take(obj: Any, index: int) -> None:
    """Its baked action stays in the file."""
    takes = _editable(obj)
    name, timeline, baked = takes[index].name, takes[index].timeline, takes[index].action
    try:
        takes.remove(index)
    except TypeError:
        raise AnimGraphError(f"Take '{name}' comes from the linked file; switch it off instead") from None
    obj.animgraph.active_take = max(min(index, len(takes) - 1), 0)
    if baked:
        ownership.keep(baked)
    _drop_timeline(timeline, name)


def check_name(name: str) -> None:
    if not name.strip():
        raise AnimGraphError("A take needs a name")
    if any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in name):
        raise AnimGraphError(f"The name of take {name!a} holds a control character")
    if len(name.encode()) > LONGEST_NAME:
        raise AnimGraphError(f"The name of take '{name}' is longer than {LONGEST_NAME} bytes")


def free_name(obj: Any, wanted: str) -> str:
    """Cut to length, and numbered if another take has it."""
    name, count = _shortened(wanted, LONGEST_NAME), 1
    while name in obj.animgraph.takes:
        count += 1
        name = f"{_shortened(wanted, LONGEST_NAME - 6)} {count}"
    return name


def add_branch_takes(rig: LiveRig) -> list[str]:
    """One cycle of each state and blend sample that has no take yet. Returns the names of them all."""
    obj, found = rig.obj, branches(rig.definition, innermost=True)
    if not found:
        raise AnimGraphError(f"The graph of rig '{obj.name}' has no State Machine, Blend 1D or Blend 2D")
    names = []
    for branch in found:
        take = next((take for take in obj.animgraph.takes if (take.node, take.input) == branch), None)
        if take is None:
            first = rig.binding.start
            seconds, repeats = timing_of(rig, branch, first)
            last = first + max(round(seconds * rig.frame_rate), 1)
            take = add_take(obj, free_name(obj, branch.input.rpartition("/")[2] or branch.input), first, last)
            (take.node, take.input), take.one_cycle, take.loop = branch, True, repeats
        names.append(take.name)
    return names


def chosen_takes(objects: Sequence[Any], names: Collection[str] | None) -> dict[Any, list[str]]:
    """By rig, the takes with these names, or else those that are switched on."""
    known = [take.name for obj in objects for take in obj.animgraph.takes]
    if not known:
        raise AnimGraphError(f"There are no takes on {listing(obj.name for obj in objects) or 'no rigs'}")
    for name in (name for name in names or () if spelled(name, known) not in known):
        raise AnimGraphError(f"There is no take '{name}'{suggestion(name, known)}")
    chosen = {}
    for obj in objects:
        takes = obj.animgraph.takes
        wanted = [
            take.name
            for take in takes
            if (take.use if names is None else normal(take.name) in map(normal, names))
        ]
        for name in wanted:
            check_name(name)
            if sum(take.name == name for take in takes) > 1:
                raise AnimGraphError(f"Rig '{obj.name}' has two takes called '{name}'")
        if wanted:
            chosen[obj] = wanted
    if not chosen:
        raise AnimGraphError("No take is chosen")
    return chosen


def span_of(keys: Keys) -> tuple[int, int] | None:
    frames = [frame for by_frame in keys.values() for frame in by_frame]
    return (math.floor(min(frames)), math.ceil(max(frames))) if frames and min(frames) < max(frames) else None


def set_keys(take: Any, parameters: Mapping[str, Parameter], keys: Keys) -> None:
    """Give a take a timeline of these keys."""
    with _new_timeline(take) as (action, slot):
        for name, by_frame in keys.items():
            mode: Any = "LINEAR" if parameters[name].type in EASED else "CONSTANT"
            if parameters[name].type == "trigger":
                by_frame = {min(by_frame) - 1: False} | by_frame
            table = [value if isinstance(value, tuple) else (value,) for value in by_frame.values()]
            for index, column in enumerate(zip(*table, strict=True)):
                write_curve(action, slot, custom_property(name), index, list(by_frame), column, mode)


def store_keys(rig: LiveRig, take: Any) -> None:
    """Give a take a copy of the rig's parameter keys, and the present values of the others."""
    _editable(rig.obj)
    curves, addresses = animation.active_curves(rig.obj), addresses_of(rig.definition.parameters)
    with _new_timeline(take) as (action, slot):
        for address, value in zip(addresses, rig.inputs.present(rig.obj), strict=True):
            if address in curves:
                copy_curve(curves[address], action, slot)
            else:
                write_curve(action, slot, *address, [take.frame_start], [value], "CONSTANT")


def load_keys(rig: LiveRig, take: Any) -> None:
    """Put a take's parameter keys in place of those of a rig that can be keyed."""
    if not take.timeline:
        raise AnimGraphError(f"Take '{take.name}' has no keys of its own")
    data, own = rig.obj.animation_data, own_curves(take)
    slot, addresses = versions.slot_of(data), addresses_of(rig.definition.parameters)
    if data.action == take.timeline:
        return
    curves = versions.fcurves(data.action, slot)
    replaced = [curve for curve in curves or () if animation.address_of(curve) in addresses]
    keep_keys(rig.obj, replaced)
    for curve in replaced:
        curves.remove(curve)
    for address in (address for address in addresses if address in own):
        copy_curve(own[address], data.action, slot)
    data.action.update_tag()
    rig.obj.update_tag(refresh={"OBJECT", "TIME"})


def _editable(obj: Any) -> Any:
    if obj.library:
        raise AnimGraphError(
            f"Rig '{obj.name}' is linked from another file; make a library override to change its takes"
        )
    return obj.animgraph.takes


@contextmanager
def _new_timeline(take: Any) -> Iterator[tuple[Any, str]]:
    """The earlier one may be shared with a copy of the rig, so it is never changed."""
    earlier, take.timeline, name = take.timeline, None, f"{take.id_data.name} {take.name} Parameters"
    _drop_timeline(earlier, take.name, name)
    action, slot = new_key_action(name, take.id_data)
    take.timeline = action
    yield action, slot
    set_stowed(action)
    ownership.stamp(action)


def _drop_timeline(action: Any, take: str, *names: str) -> None:
    if action and not action.library and not ownership.is_used(action):
        ownership.retire([action], f"The earlier timeline of take '{take}'", names)


def _shortened(name: str, size: int) -> str:
    return name.encode(errors="replace")[:size].decode(errors="ignore")
