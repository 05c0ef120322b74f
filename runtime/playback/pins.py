"""Bringing a value node's output to the pins that are linked to it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..fields import Declared, Field
from ..graph.node import Node, ValueNode

_NO_VALUE = object()


class Pin(NamedTuple):
    node: Node
    #: The node, or an entry of one of its lists.
    owner: Declared
    name: str
    field: Field[Any]


class DrivenPins:
    def __init__(self, node: ValueNode) -> None:
        self.node = node
        #: What the pins were last given.
        self.value: Any = _NO_VALUE
        #: By the identity of their field: the conversion of what arrives, their name, and their owners.
        self._plain: dict[int, tuple[Callable[[Any], Any], str, list[Declared]]] = {}
        #: Those whose changes their node must be told of.
        self._reshaping: list[Pin] = []

    def add(self, pin: Pin) -> None:
        if pin.field.reshapes:
            self._reshaping.append(pin)
        else:
            self._plain.setdefault(id(pin.field), (pin.field.convert, pin.name, []))[2].append(pin.owner)

    def drive(self, value: Any) -> None:
        last, self.value = self.value, value
        # 0 and -0 are equal, but do not act alike.
        if value is last or (
            type(value) is type(last) is float and value == last and value.hex() == last.hex()
        ):
            return
        for convert, name, owners in self._plain.values():
            converted = convert(value)
            for owner in owners:
                setattr(owner, name, converted)
        for node, owner, name, field in self._reshaping:
            if (old := getattr(owner, name)) is not (converted := field.convert(value)) and old != converted:
                setattr(owner, name, converted)
                node.reshape()
