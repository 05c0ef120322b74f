from collections.abc import Mapping
from typing import Any

from ...errors import AnimGraphError
from ...fields import ParameterName
from ...graph.node import ValueNode
from ...graph.parameters import Parameter


class ParameterNode(ValueNode):
    """Read one of the rig's parameters."""

    type = "parameter"
    category = "Input"

    name = ParameterName("The parameter to read")

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str:
        return parameters.get(settings.get("name", ""), Parameter()).kind

    def prepare(self) -> None:
        if not self.name:
            raise AnimGraphError("No parameter is chosen")
        self._read = self.context.reader(self.name, self.warn)

    def value(self, dt: float) -> Any:
        return self._read()
