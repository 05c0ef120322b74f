"""The keys and drivers that a copy takes over from its character."""

from collections.abc import Callable
from typing import Any

from .. import versions
from ..scene import animation, takeover


def take_keys(block: Any, early: int, is_own: Callable[[str], bool]) -> None:
    """Its active keys come that much earlier, and nothing animates the data paths that are the copy's own."""
    if takeover.is_taken(block):
        values = takeover.own_values(block)
        takeover.store_own_values(block, {at: value for at, value in values.items() if not is_own(at[0])})
    if not (data := block.animation_data):
        return
    if data.action:
        action = _copied(data, early, is_own)
        if takeover.is_taken(block) and data.action == takeover.record_of(block).own_action:
            takeover.use_own_action(block, action)
        else:
            versions.assign(data, action, versions.slot_of(data))
    strip: Any
    for strip in animation.playing_strips(block):
        if any(is_own(curve.data_path) for curve in animation.strip_curves(strip)):
            versions.assign(strip, _copied(strip, 0, is_own), versions.slot_of(strip))
    for curve in animation.drivers(block):
        if is_own(curve.data_path):
            data.drivers.remove(curve)


def _copied(player: Any, early: int, is_own: Callable[[str], bool]) -> Any:
    action = player.action.copy()
    action.use_fake_user = False
    curves: Any = versions.fcurves(action, versions.slot_of(player))
    for curve in list(curves or ()):
        if is_own(curve.data_path):
            curves.remove(curve)
        else:
            for key in curve.keyframe_points:
                for point in (key.co, key.handle_left, key.handle_right):
                    point.x -= early
    return action
