"""What Blender itself plays on a data-block: its active action, NLA strips and drivers."""

from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any

from bpy.types import ID, Action, AnimData, FCurve, NlaStrip, NlaTrack

from .. import versions
from .arrays import read_array
from .paths import Address


def animation_of(block: ID) -> AnimData | None:
    return getattr(block, "animation_data", None)


def address_of(curve: FCurve) -> Address:
    return curve.data_path, curve.array_index


def playing(action: Action | None, slot: str) -> list[FCurve]:
    """The curves of a slot that have any effect."""
    curves = versions.fcurves(action, slot)
    return list(compress(curves, are_playing(action, curves))) if action and curves else []


def are_playing(action: Action, curves: Any) -> list[bool]:
    """For each in one of the action's collections of curves, whether it has any effect."""
    is_silent = read_array(curves, "mute", 1, bool) | read_array(curves, "is_empty", 1, bool)
    if any(group.mute for group in versions.all_groups(action)):
        is_silent |= [bool(each.group and each.group.mute) for each in curves]
    return (~is_silent).tolist()


def active_curves(block: ID) -> dict[Address, FCurve]:
    """The curves of the active action. Use them at once: Blender may free them on any edit."""
    animation = animation_of(block)
    curves = playing(animation.action, versions.slot_of(animation)) if animation else ()
    return {address_of(curve): curve for curve in curves}


def strips(tracks: Iterable[NlaTrack | NlaStrip]) -> Iterator[NlaStrip]:
    """The strips that play an action, also from within meta strips."""
    for track in tracks:
        for strip in track.strips:
            if strip.action:
                yield strip
            yield from strips([strip])


def playing_strips(block: ID) -> list[NlaStrip]:
    animation = animation_of(block)
    if not animation or not animation.use_nla:
        return []
    tracks = list(animation.nla_tracks)
    tracks = [track for track in tracks if track.is_solo] or [track for track in tracks if not track.mute]
    return [strip for strip in strips(tracks) if not strip.mute]


def strip_curves(strip: NlaStrip) -> list[FCurve]:
    return playing(strip.action, versions.slot_of(strip))


def drivers(block: ID) -> list[FCurve]:
    animation = animation_of(block)
    return [curve for curve in animation.drivers if not curve.mute] if animation else []


def keyed(block: ID) -> set[Address]:
    """The properties that the active action or the NLA sets on a frame change."""
    in_strips = {address_of(curve) for strip in playing_strips(block) for curve in strip_curves(strip)}
    return in_strips | active_curves(block).keys()


def indirect(block: ID) -> set[Address]:
    """The properties that are animated by a driver, an NLA strip or a blended action."""
    animation: Any = animation_of(block)
    if not animation:
        return set()
    curves = drivers(block) + [curve for strip in playing_strips(block) for curve in strip_curves(strip)]
    if not plays_unblended(block):
        curves += active_curves(block).values()
    return {address_of(curve) for curve in curves}


def plays_unblended(block: ID) -> bool:
    """Whether the active action's curves apply as they are, with no blending, solo track or tweak mode."""
    animation: Any = animation_of(block)
    if not animation:
        return True
    mixing = (animation.action_influence, animation.action_blend_type, animation.action_extrapolation)
    is_solo = any(track.is_solo for track in animation.nla_tracks)
    return mixing == (1.0, "REPLACE", "HOLD") and not is_solo and not animation.use_tweak_mode
