from collections.abc import Mapping
from functools import partial
from typing import Any

from ...errors import AnimGraphError, shown
from ...fields import Choice, Declared, Entries, Formula, InputName, Number
from ...graph.description import PORT_TYPES
from ...graph.formula import BoundFormula
from ...graph.node import ValueNode
from ...graph.parameters import Parameter
from ..input.constant import DATA_TYPES


class Variable(Declared):
    name = InputName("What the expression calls it")
    value = Number("A number for the expression to use", pin=True)


class ExpressionNode(ValueNode):
    """Evaluate a formula over the parameters.

    [Expressions](expressions.md) describes the language.
    """

    type = "expression"
    category = "Value"

    expression = Formula("The formula")
    data_type = Choice("The kind of value that the formula gives", "number", options=DATA_TYPES)
    inputs = Entries(
        "Numbers that the formula can use besides the parameters",
        entry=Variable,
        noun="Variable",
        beside=("name",),
    )

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str:
        return settings.get("data_type", "number")

    def prepare(self) -> None:
        if not self.expression.strip():
            raise AnimGraphError("There is no expression yet")
        own = {each.name: partial(getattr, each, "value") for each in self.inputs if each.name}
        self._formula = BoundFormula(self, self.expression, own=own)
        if isinstance(self._formula.sample, str):
            self._converted(self._formula.sample)

    def value(self, dt: float) -> Any:
        return self._converted(self._formula())

    def _converted(self, result: Any) -> Any:
        field = PORT_TYPES[self.data_type]
        if self.data_type == "boolean":
            return result is not None and result is not False
        if isinstance(result, str):
            if self.data_type == "text":
                return result
            self.warn(f"The result is the text {shown(result)}; set the Data Type to Text")
        if result is None or isinstance(result, str):
            return field.default
        if type(result) is not bool:
            result = tuple(map(self.finite, result)) if type(result) is tuple else self.finite(result)
        return field.convert(result)
