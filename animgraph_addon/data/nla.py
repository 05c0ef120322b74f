"""Evaluating a property from NLA strips that replace one another without blending."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import animation
from .paths import Address


def curve_of(block: Any, address: Address, default: float) -> Callable[[float], float] | None:
    """The property as a function of the frame. None if the strips blend, which only Blender evaluates."""
    data: Any = animation.animation_of(block)
    if not animation.plays_unblended(block):
        return None
    if on_top := animation.active_curves(block).get(address):
        return on_top.evaluate
    tracks = []
    for track in (track for track in reversed(data.nla_tracks) if not track.mute):
        if any(_curve(strip, address) for strip in animation.strips([track])):
            if not all(map(_is_plain, track.strips)):
                return None
            tracks.append([(strip, _curve(strip, address)) for strip in track.strips])

    def value(frame: float) -> float:
        for track in tracks:
            # The earlier of two strips holds in the gap between them, and on a frame that both cover.
            begun = [each for each in track if each[0].frame_start <= frame]
            strip, curve = next(
                (each for each in begun if frame <= each[0].frame_end), (begun or track[:1])[-1]
            )
            if curve and not strip.mute and _reaches(strip, frame):
                return float(curve.evaluate(_action_frame(strip, frame)))
        return default

    return value


def _curve(strip: Any, address: Address) -> Any:
    return next(
        (each for each in animation.strip_curves(strip) if animation.address_of(each) == address), None
    )


def _is_plain(strip: Any) -> bool:
    is_faded = strip.blend_in or strip.blend_out or strip.use_animated_influence
    is_warped = (
        strip.use_animated_time or strip.modifiers or strip.action_frame_end <= strip.action_frame_start
    )
    return bool(strip.type == "CLIP" and strip.blend_type == "REPLACE" and not (is_faded or is_warped))


def _reaches(strip: Any, frame: float) -> bool:
    if frame < strip.frame_start:
        return bool(strip.extrapolation == "HOLD")
    return bool(frame <= strip.frame_end or strip.extrapolation != "NOTHING")


def _action_frame(strip: Any, frame: float) -> float:
    """The strip's time in its action. In 32 bits, so that a repeat begins on the same frame as in Blender."""
    start, end, first, last, scale = np.array(
        (strip.frame_start, strip.frame_end, strip.action_frame_start, strip.action_frame_end, strip.scale),
        np.float32,
    )
    time = min(max(np.float32(frame), start), end)
    is_through = time == end and strip.repeat.is_integer()
    played = last - first if is_through else np.fmod(time - start, (last - first) * scale) / scale
    return float(last - played if strip.use_reverse else first + played)
