"""The keys that go on playing when their action is set aside.

Those are the keys of parameters, and of all that the graph does not write, such as the object's path. They
are copied to the block's own action, and copied again whenever they have changed at their source.
"""

import json
from collections.abc import Collection
from typing import Any

from .. import versions
from ..data.animation import address_of
from ..data.keys import copy_curve
from ..data.paths import Address
from . import rig_backup
from .backup_record import record_of
from .digests import curve_digest
from .earlier_keys import keep_keys, stamp_keys
from .key_actions import curves_in, is_made_for_keys, new_key_action
from .path_tracks import Claim, motion_in


def inherit(block: Any, claim: Claim, parameters: Collection[str] = (), keep_own: bool = False) -> None:
    """Call it when a graph has just begun to drive a block. `parameters` are data paths.

    With `keep_own`, no curve that the user has added to the block's own action is replaced.
    """
    record = record_of(block)
    if record.aside_action and record.aside_action == record.baked_action:
        return
    aside, seen = json.loads(record.aside), _seen(record)
    source, slot = record.aside_action, aside.get("slot", "")
    motion = [c for c in motion_in(source, slot, claim) if c.data_path not in parameters]
    wanted = {address_of(c): c for c in (*motion, *curves_in(source, slot)) if c.data_path in parameters}
    wanted |= {address_of(curve): curve for curve in motion}
    own = _own_curves(record)
    digests = {at: curve_digest(curve) for at, curve in wanted.items()}
    # Where nothing tells which of two curves came later, the one that has played with the graph stays.
    is_unknown = {at for at in own if at not in seen and (at[0] in parameters or not record.inherited)}
    is_unknown |= own.keys() - seen.keys() if keep_own else set()
    news = [at for at, digest in digests.items() if digest != seen.get(at) and at not in is_unknown]
    _drop(record, [at for at in seen if at not in wanted and at[0] not in parameters])
    if news:
        _make_writable(block, only_ours=bool(motion))
        keep_keys(block, [curve for at, curve in _own_curves(record).items() if at in news])
        for at in news:
            copy_curve(wanted[at], record.own_action, record.own_slot)
        stamp_keys(curve for at, curve in _own_curves(record).items() if at in news)
        if motion and not (keep_own and seen):
            rig_backup.set_mixing(block.animation_data, aside["mixing"])
    record.inherited = json.dumps([[*at, digest] for at, digest in digests.items()])


def give_way(block: Any, written: Collection[Address]) -> None:
    """To a graph that has come to write what was inherited."""
    record = record_of(block)
    if taken := [at for at in _seen(record) if at in written]:
        _drop(record, taken)
        record.inherited = json.dumps([[*at, d] for at, d in _seen(record).items() if at not in taken])


def is_inherited(block: Any, curve: Any) -> bool:
    return _seen(record_of(block)).get(address_of(curve)) == curve_digest(curve)


def _seen(record: Any) -> dict[Address, int]:
    return {(path, index): digest for path, index, digest in json.loads(record.inherited or "[]")}


def _own_curves(record: Any) -> dict[Address, Any]:
    return {address_of(curve): curve for curve in curves_in(record.own_action, record.own_slot)}


def _drop(record: Any, addresses: Collection[Address]) -> None:
    """Those that are still plain copies."""
    seen, action = _seen(record), record.own_action
    for at, curve in _own_curves(record).items() if addresses and action and not action.library else ():
        if at in addresses and curve_digest(curve) == seen[at]:
            versions.fcurves(action, record.own_slot).remove(curve)
            if record.id_data.id_type == "OBJECT":
                # A strip beneath may key it too, and must show without a change of frame.
                record.id_data.update_tag(refresh={"TIME"})


def _make_writable(block: Any, only_ours: bool) -> None:
    """Give the block an own action that is local, and for `only_ours` none that the user made."""
    record = record_of(block)
    earlier = record.own_action
    if earlier and not earlier.library and (is_made_for_keys(earlier) or not only_ours):
        return
    curves = _own_curves(record).values()
    kind = "Parameters" if block.id_type == "OBJECT" else "Keys"
    record.own_action, record.own_slot = new_key_action(f"{block.name} {kind}", block)
    for curve in curves:
        copy_curve(curve, record.own_action, record.own_slot)
    rig_backup.play_own_action(block)
    if earlier:
        rig_backup.keep_in_file(earlier)
