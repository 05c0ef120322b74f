import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...fields import Choice, Number, Vector
from ...graph.node import ValueNode
from ...graph.parameters import Parameter
from ...maths.spring import damped


@dataclass
class State:
    #: Empty before the first step, which takes the input as it is.
    position: tuple[float, ...] = ()
    velocity: tuple[float, ...] = ()


class Smooth(ValueNode):
    """Follow a value gradually, so that a sudden change becomes a gentle one."""

    type = "smooth"
    category = "Value"

    data_type = Choice(
        "The kind of value",
        "number",
        options={
            "number": "A number",
            "angle": "Radians, which go the short way round",
            "vector": "Three numbers",
        },
    )
    mode = Choice(
        "How the result follows the input",
        "spring",
        options={
            "spring": "Speed up and slow down, as a critically damped spring",
            "exponential": "Close half of the gap in each half-life",
            "linear": "Move at an even rate",
        },
    )
    input = Number("The value to follow", pin=True, needs=("data_type", "number", "angle"))
    vector = Vector("The vector to follow", pin=True, needs=("data_type", "vector"))
    half_life = Number(
        "The time to go about half of the way. 0 follows at once",
        0.1,
        minimum=0.0,
        unit="seconds",
        pin=True,
        needs=("mode", "spring", "exponential"),
    )
    rate = Number(
        "The most that the result changes in a second", 1.0, minimum=0.0, pin=True, needs=("mode", "linear")
    )

    state: State

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str:
        return "vector" if settings.get("data_type") == "vector" else "number"

    def prepare(self) -> None:
        self.state = State()

    def value(self, dt: float) -> Any:
        state, goal = self.state, self.vector if self.data_type == "vector" else (self.input,)
        if not state.position or (self.mode != "linear" and self.half_life < 1e-9):
            state.position, state.velocity = goal, (0.0,) * len(goal)
        elif dt:
            gaps = [now - wanted for now, wanted in zip(state.position, goal, strict=True)]
            if self.data_type == "angle":
                gaps = [math.remainder(gaps[0], math.tau)]
            state.position = tuple(end + gap for end, gap in zip(goal, self._closed(gaps, dt), strict=True))
        return state.position if self.data_type == "vector" else state.position[0]

    def _closed(self, gaps: list[float], dt: float) -> list[float]:
        """What is left of the gaps after a step. Exact, so the frame rate makes no difference."""
        if self.mode == "linear":
            left = max(1 - self.rate * dt / (math.hypot(*gaps) or 1.0), 0.0)
            return [gap * left for gap in gaps]
        if self.mode == "exponential":
            return [gap * 2 ** (-dt / self.half_life) for gap in gaps]
        later = [damped(gap, v, dt, self.half_life) for gap, v in zip(gaps, self.state.velocity, strict=True)]
        self.state.velocity = tuple(velocity for _, velocity in later)
        return [gap for gap, _ in later]
