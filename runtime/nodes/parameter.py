import math
from collections.abc import Mapping
from typing import Any

from ..fields import ParameterName
from ..node import ValueNode
from ..parameters import Parameter
from ..problems import AnimGraphError, suggestion


class ParameterNode(ValueNode):
    """Read one of the rig's parameters."""

    type = "parameter"
    category = "Input"

    name = ParameterName("The parameter to read")

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str:
        return parameters.get(settings.get("name", ""), Parameter()).kind

    def prepare(self) -> None:
        declared = self.context.parameters
        if not self.name:
            raise AnimGraphError("No parameter is chosen")
        if self.name not in declared:
            raise AnimGraphError(f"The graph has no parameter '{self.name}'{suggestion(self.name, declared)}")
        self._index = list(declared).index(self.name)
        self._type = declared[self.name].type

    def value(self, dt: float) -> Any:
        value = self.context.values[self._index]
        if self._type == "trigger":
            before = self.context.previous_values
            return value and not (before and before[self._index])
        if self._type == "vector":
            return tuple(map(self._finite, value))
        return self._finite(value)

    def _finite(self, number: float) -> float:
        if math.isfinite(number):
            return number
        self.warn(f"Parameter '{self.name}' is {'NaN' if math.isnan(number) else 'infinite'}, so 0 is used")
        return 0.0
