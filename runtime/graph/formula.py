"""An expression as a node runs it: over the rig's parameters, with its errors shown on the node."""

from collections.abc import Callable, Mapping
from typing import Any

from ..errors import AnimGraphError
from ..expressions import Expression
from .context import ChoiceValue
from .node import Node


class BoundFormula:
    def __init__(
        self, node: Node, text: str, where: str = "", own: Mapping[str, Callable[[], Any]] | None = None
    ) -> None:
        """`where` opens each message. `own` reads further names, which hide parameters."""
        context, own = node.context, own or {}
        self._node, self._where = node, where
        try:
            self._expression = Expression(text, {*context.parameters, *own})
        except AnimGraphError as error:
            raise AnimGraphError(f"{where}{error}") from None
        names = sorted(self._expression.names)
        self._readers = {name: own.get(name) or context.reader(name, node.warn) for name in names}
        # A trial on the defaults shows a clash of types at once, not only when the node is reached.
        context.values = tuple(parameter.initial for parameter in context.parameters.values())
        #: What it gave in that trial.
        self.sample = self()
        context.values = ()

    def __call__(self) -> Any:
        """The result, or None after an error."""
        values = {name: read() for name, read in self._readers.items()}
        values = {name: value.name if type(value) is ChoiceValue else value for name, value in values.items()}
        context = self._node.context
        try:
            seed = f"{context.rig.seed}:{self._node.node_name}:{self._where}{context.frame}"
            return self._expression(values, seed)
        except AnimGraphError as error:
            self._node.warn(f"{self._where}{error}")
            return None
