import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...fields import LARGEST_NUMBER, Choice
from ...graph.node import Reads, ValueNode
from ...graph.parameters import Parameter
from ...maths.transforms import ZERO, Vec
from .follow_path import asked_of


@dataclass
class PathValueState:
    """On this step and the one before. A number is in X."""

    now: Vec = ZERO
    before: Vec = ZERO


class PathValue(ValueNode):
    """Give the speed or direction that Follow Path asks for, to choose clips by.

    The value is from the previous frame. Of several Follow Path nodes, the one with most weight counts.
    """

    type = "path_value"
    category = "Locomotion"

    gives = Choice(
        "Which value to give",
        "speed",
        options={
            "speed": "The speed, in the world's units a second",
            "velocity": "The velocity, with X to the character's right and Y ahead",
            "direction": "The angle to the goal, to the left",
            "turn": "The radians that the character is turned in a second, to the left",
            "remaining": "The distance that is left",
        },
    )

    state: PathValueState

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str:
        return "vector" if settings.get("gives") == "velocity" else "number"

    @classmethod
    def reads(cls, settings: Mapping[str, Any]) -> Reads:
        return Reads.POSE_NODES

    def prepare(self) -> None:
        self.state = PathValueState()

    def value(self, dt: float) -> Any:
        state, shortfall = self.state, self.context.shortfall
        if dt or not shortfall:
            state.before, state.now = state.now, self._asked()
            value = state.now
        else:
            # Between frames it is joined linearly, as a parameter is.
            value = state.now.mixed(state.before, shortfall)
        return tuple(value) if self.gives == "velocity" else value.x

    def _asked(self) -> Vec:
        state = asked_of(self)
        if self.gives == "velocity":
            return Vec(-math.sin(state.direction), math.cos(state.direction)) * state.speed
        return Vec(min(getattr(state, self.gives), LARGEST_NUMBER))
