"""A skeletal control's alpha: where it comes from, and how it is mapped and eased."""

import math
from dataclasses import dataclass
from typing import Any

from ...fields import Boolean, Choice, CurveName, Declared, Number
from ...graph.transitions import CURVES, Fade


def _extra(*needs: Any, pin: bool = False) -> dict[str, Any]:
    return {"advanced": True, "pin": pin, "needs": needs}


_VALUE = _extra("alpha_input_type", "float", "curve")
_DRIVABLE = _extra("alpha_input_type", "float", "curve", pin=True)
_BY_BOOL: Any = ("alpha_input_type", "bool")
_BLEND_TIME = _extra(*_BY_BOOL, pin=True)
_EASED: dict[str, Any] = _extra("interp_result", True) | {"minimum": 0.0}


@dataclass
class State:
    #: How far a Boolean's ramp has come, or the eased number. None before the first update.
    level: float | None = None


class Alpha(Declared):
    alpha_input_type = Choice(
        "Where the alpha comes from, which blends from the incoming pose to the result",
        "float",
        options={
            "float": "A number",
            "bool": "A switch, with blend times",
            "curve": "A curve of the incoming pose",
        },
        advanced=True,
        label="Alpha From",
    )
    alpha = Number(
        "How much of the result is used, 0 to 1", 1.0, pin=True, needs=("alpha_input_type", "float")
    )
    bool_enabled = Boolean("Switch the node on or off", True, pin=True, needs=_BY_BOOL, label="Enabled")
    blend_in_time = Number("The time to blend in when enabled", minimum=0.0, unit="seconds", **_BLEND_TIME)
    blend_out_time = Number("The time to blend out when disabled", minimum=0.0, unit="seconds", **_BLEND_TIME)
    blend_option = Choice("The easing of both blends", "linear", options=CURVES, **_extra(*_BY_BOOL))
    alpha_curve_name = CurveName(
        "The curve to read the alpha from", needs=("alpha_input_type", "curve"), label="Curve"
    )
    map_range = Boolean("Map the alpha from one range to another, before its scale and bias", **_VALUE)
    in_min = Number("The start of the input range", **_extra("map_range", True))
    in_max = Number("The end of the input range", 1.0, **_extra("map_range", True))
    out_min = Number("The alpha at the start of the input range", **_extra("map_range", True))
    out_max = Number("The alpha at the end of the input range", 1.0, **_extra("map_range", True))
    alpha_scale = Number("Multiplies the alpha", 1.0, **_DRIVABLE)
    alpha_bias = Number("Is added to the alpha, after the scale", **_DRIVABLE)
    clamp_result = Boolean("Keep the alpha within narrower limits than 0 and 1", **_VALUE)
    clamp_min = Number("The lowest alpha", **_extra("clamp_result", True))
    clamp_max = Number("The highest alpha", 1.0, **_extra("clamp_result", True))
    interp_result = Boolean("Let the alpha follow changes gradually", **_VALUE, label="Ease")
    interp_speed_increasing = Number(
        "How fast the alpha rises. 0 is at once", 10.0, **_EASED, label="Rise Speed"
    )
    interp_speed_decreasing = Number(
        "How fast the alpha falls. 0 is at once", 10.0, **_EASED, label="Fall Speed"
    )

    def shaped(self, value: float, scale: float, bias: float) -> float:
        """The scale and the bias are pins, so the caller gives those of the frame in question."""
        if self.map_range:
            width = self.in_max - self.in_min
            fraction = (value - self.in_min) / width if width else float(value >= self.in_min)
            value = self.out_min + (self.out_max - self.out_min) * fraction
        value = value * scale + bias
        if self.clamp_result:
            value = min(max(value, self.clamp_min), self.clamp_max)
        return min(max(value, 0.0), 1.0)


class AlphaBlend:
    """The part of an alpha that changes over time."""

    def __init__(self, settings: Alpha) -> None:
        self.state, self._settings = State(), settings
        #: For an alpha that comes from a curve, the value that it is advanced towards.
        self.curve = 0.0

    def advance(self, dt: float) -> None:
        own, level, goal = self._settings, self.state.level, self._goal()
        if level is None:
            level = goal
        elif own.alpha_input_type == "bool":
            time = own.blend_in_time if goal else own.blend_out_time
            level += min(max(goal - level, -dt / time), dt / time) if time else goal - level
        else:
            speed = own.interp_speed_increasing if goal > level else own.interp_speed_decreasing
            level = goal + (level - goal) * math.exp(-speed * dt) if speed else goal
        self.state.level = level

    def value(self) -> float:
        level = self._goal() if self.state.level is None else self.state.level
        return Fade(1.0, self._settings.blend_option).progress(level) if self._is_switch else level

    @property
    def _is_switch(self) -> bool:
        return self._settings.alpha_input_type == "bool"

    def _goal(self) -> float:
        own = self._settings
        if self._is_switch:
            return float(own.bool_enabled)
        value = self.curve if own.alpha_input_type == "curve" else own.alpha
        return own.shaped(value, own.alpha_scale, own.alpha_bias)
