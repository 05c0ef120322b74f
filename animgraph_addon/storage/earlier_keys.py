"""Keeping the user's keys, before curves are replaced in an action that goes on being used."""

from collections.abc import Iterable
from typing import Any

import bpy

from .. import notices, versions
from ..data.keys import copy_curve
from . import ownership
from .digests import curve_digest
from .key_actions import is_made_for_keys, new_key_action, note_made_for, set_stowed


def keep_keys(block: Any, curves: Iterable[Any]) -> None:
    """Copy a block's curves to a new action, unless we made them or they are safe elsewhere."""
    curves = [curve for curve in curves if not curve.is_empty]
    digests = set(map(curve_digest, curves))
    if not curves or digests <= ownership.stamped_parts(source := curves[0].id_data):
        return
    timelines = [take.timeline for take in block.animgraph.takes] if block.id_type == "OBJECT" else []
    spares = (each for each in bpy.data.actions if each.use_fake_user and each.users == 1)
    for other in (*filter(None, timelines), *filter(is_made_for_keys, spares)):
        is_local = other != source and not other.library
        if is_local and digests <= set(map(curve_digest, versions.all_fcurves(other))):
            ownership.disown(other)
            return
    kept, slot = new_key_action(f"{block.name} Earlier Keys", block)
    for curve in curves:
        copy_curve(curve, kept, slot)
    note_made_for(kept, block, slot)
    set_stowed(kept)
    ownership.keep(kept)
    notices.tell(f"The keys that were replaced are kept in action '{kept.name}'")


def stamp_keys(curves: Iterable[Any]) -> None:
    """Mark curves of one action as ours."""
    if curves := list(curves):
        action = curves[0].id_data
        present = (
            set(map(curve_digest, versions.all_fcurves(action))) if ownership.stamped_parts(action) else ()
        )
        earlier = ownership.stamped_parts(action).intersection(present)
        ownership.stamp_parts(action, earlier.union(map(curve_digest, curves)))
