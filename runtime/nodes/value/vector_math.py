import math
import operator
from collections.abc import Mapping
from typing import Any

from ...fields import Number, Triple, Vector
from ...graph.node import ValueNode
from ...graph.parameters import Parameter
from .math import Operations, choice_of, taking


def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _normalized(a: Triple) -> tuple[float, ...]:
    return tuple(part / (math.hypot(*a) or 1.0) for part in a)


_TO_VECTOR: Operations = {
    "add": ("A + B", 2, lambda a, b: tuple(map(operator.add, a, b))),
    "subtract": ("A - B", 2, lambda a, b: tuple(map(operator.sub, a, b))),
    "multiply": (
        "A times B, axis by axis. A number linked to B scales A",
        2,
        lambda a, b: tuple(map(operator.mul, a, b)),
    ),
    "cross": ("The vector at right angles to A and B", 2, _cross),
    "normalize": ("A with a length of 1, or zero", 1, _normalized),
    "combine": ("The vector of X, Y and Z", 0, lambda *parts: parts),
}
_TO_NUMBER: Operations = {
    "dot": ("The dot product of A and B", 2, lambda a, b: sum(map(operator.mul, a, b))),
    "distance": ("From A to B", 2, math.dist),
    "length": ("Of A", 1, lambda a: math.hypot(*a)),
    "heading": ("The angle of A about Z in radians, from X towards Y", 1, lambda a: math.atan2(a[1], a[0])),
    **{
        f"separate_{axis}": (f"The {axis.upper()} of A", 1, operator.itemgetter(i))
        for i, axis in enumerate("xyz")
    },
}
_OPERATIONS = _TO_VECTOR | _TO_NUMBER


class VectorMath(ValueNode):
    """Work with vectors, make one of numbers, or take one apart."""

    type = "vector_math"
    category = "Value"

    operation = choice_of(_OPERATIONS)
    a = Vector("The first operand", pin=True, needs=taking(1, _OPERATIONS))
    b = Vector("The second operand", pin=True, needs=taking(2, _OPERATIONS))
    x = Number("The first part", pin=True, needs=("operation", "combine"))
    y = Number("The second part", pin=True, needs=("operation", "combine"))
    z = Number("The third part", pin=True, needs=("operation", "combine"))

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str:
        return "number" if settings.get("operation") in _TO_NUMBER else "vector"

    def value(self, dt: float) -> Any:
        _, count, function = _OPERATIONS[self.operation]
        result = function(*(self.a, self.b)[:count] or (self.x, self.y, self.z))
        return tuple(map(self.finite, result)) if type(result) is tuple else self.finite(result)
