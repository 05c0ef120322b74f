"""Letting an NLA track go on playing what is no concern of the graph, such as the object's path.

Its strips get copies of their actions, without the curves that would fight the graph.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from .. import versions
from ..data.animation import address_of, playing, strips
from ..data.curves import keys_of
from ..data.paths import Address
from . import ownership
from .key_actions import set_stowed


def motion_in(action: Any, slot: str, clips: Collection[Any], written: Collection[Address]) -> list[Any]:
    """The curves that must go on playing when an action is set aside.

    Not those that hold a value still, which importers add. Nor those of one clip among several, whose
    travel goes with its steps.
    """
    if action in clips and len(clips) > 1:
        return []
    curves = [curve for curve in playing(action, slot) if not _is_the_graphs(curve, written)]
    moving = {c.data_path for c in curves if c.modifiers or np.ptp(keys_of(c)[1]) > 1e-5}
    return [curve for curve in curves if curve.data_path in moving]


def stand_in(track: Any, fights: Callable[[Any], bool], clips: Collection[Any], written: Any) -> list[str]:
    """Returns the names of the strips that now play a copy. If there are none, the track is to be muted."""
    found: list[Any] = list(filter(fights, strips([track])))
    if track.id_data.library or any(strip.is_property_readonly("action") for strip in found):
        return []
    if not any(motion_in(s.action, versions.slot_of(s), clips, written) for s in strips([track])):
        return []
    for strip in found:
        source, slot = strip.action, versions.slot_of(strip)
        wanted, copy = set(map(address_of, motion_in(source, slot, clips, written))), source.copy()
        copy.name, copy.use_fake_user = f"{source.name} Path", False
        copy.use_frame_range, copy.frame_range = True, source.frame_range
        copy.animgraph.is_for_keys, copy.animgraph.stands_for = True, source
        curves = versions.fcurves(copy, slot)
        for curve in [curve for curve in curves or () if address_of(curve) not in wanted]:
            curves.remove(curve)
        set_stowed(copy)
        ownership.stamp(copy)
        versions.assign(strip, copy, slot)
    return [strip.name for strip in found]


def give_back(found: Iterable[Any]) -> None:
    """Let strips play their own actions again."""
    copies = []
    for strip in found:
        copy = strip.action
        if copy.is_property_set("animgraph") and copy.animgraph.stands_for and not strip.id_data.library:
            versions.assign(strip, copy.animgraph.stands_for, versions.slot_of(strip))
            copies.append(copy)
    ownership.retire(copies, "The path that was changed while the graph was live")


def _is_the_graphs(curve: Any, written: Collection[Address]) -> bool:
    return curve.data_path.startswith("pose.") or address_of(curve) in written
