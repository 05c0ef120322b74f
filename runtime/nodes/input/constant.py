from collections.abc import Mapping
from typing import Any

from ...fields import Boolean, Choice, Integer, Number, Text, Vector
from ...graph.node import ValueNode
from ...graph.parameters import Parameter

DATA_TYPES = {
    "number": "A number",
    "integer": "A whole number",
    "boolean": "True or false",
    "vector": "Three numbers",
    "text": "Text, such as the name of an input to select",
}


class Constant(ValueNode):
    """Give a fixed value."""

    type = "constant"
    category = "Input"

    data_type = Choice("The kind of value", "number", options=DATA_TYPES)
    number = Number("The value", needs=("data_type", "number"))
    integer = Integer("The value", needs=("data_type", "integer"))
    boolean = Boolean("The value", needs=("data_type", "boolean"))
    vector = Vector("The value", needs=("data_type", "vector"))
    text = Text("The value", needs=("data_type", "text"))

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str:
        return settings.get("data_type", "number")

    def value(self, dt: float) -> Any:
        return getattr(self, self.data_type)
