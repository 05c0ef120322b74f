"""Copying a character's keys and drivers to a crowd copy, shifted in time."""

from collections.abc import Callable, Iterable
from typing import Any

from ... import versions
from ...data import animation
from ...data.key_times import retime
from ...storage import rig_backup


def copy_keys(block: Any, early: int, is_own: Callable[[str], bool]) -> None:
    """Shift keys and strips `early` frames back, and drop those of the properties that `is_own` accepts."""
    if rig_backup.is_taken(block):
        values = rig_backup.own_values(block)
        rig_backup.store_own_values(block, {at: value for at, value in values.items() if not is_own(at[0])})
    if not (data := block.animation_data):
        return
    if data.action:
        action = _copied(data, early, is_own)
        if rig_backup.is_taken(block) and data.action == rig_backup.record_of(block).own_action:
            rig_backup.use_own_action(block, action)
        else:
            versions.assign(data, action, versions.slot_of(data))
    strip: Any
    for strip in animation.playing_strips(block):
        if any(is_own(curve.data_path) for curve in animation.strip_curves(strip)):
            versions.assign(strip, _copied(strip, 0, is_own), versions.slot_of(strip))
    _move_strips(data, early)
    for curve in animation.drivers(block):
        if is_own(curve.data_path):
            data.drivers.remove(curve)


def copy_prop_keys(props: Iterable[Any], early: int) -> None:
    """Objects without a graph, such as a target, must stay in step with the rig."""
    copies: dict[Any, Any] = {}
    moved = set()
    for data in filter(None, (obj.animation_data for obj in props) if early else ()):
        _move_strips(data, early)
        if source := data.action:
            action, slot = copies.get(source) or _copy(source), versions.slot_of(data)
            if (action, slot) not in moved:
                _move_keys(versions.fcurves(action, slot) or (), early)
            copies[source] = action
            moved.add((action, slot))
            versions.assign(data, action, slot)


def _copied(player: Any, early: int, is_own: Callable[[str], bool]) -> Any:
    action = _copy(player.action)
    curves: Any = versions.fcurves(action, versions.slot_of(player))
    for curve in [curve for curve in curves or () if is_own(curve.data_path)]:
        curves.remove(curve)
    _move_keys(curves or (), early)
    return action


def _copy(source: Any) -> Any:
    action = source.copy()
    action.use_fake_user = False
    return action


def _move_strips(data: Any, early: int) -> None:
    for strip in [strip for track in data.nla_tracks for strip in track.strips] if early else ():
        strip.frame_start_ui -= early
        _move_keys(strip.fcurves, early)


def _move_keys(curves: Iterable[Any], early: int) -> None:
    retime(curves, lambda frames: frames - early)
