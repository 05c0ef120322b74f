"""Formulas over a graph's parameters, in a small part of Luau. docs/expressions.md is the reference."""

from collections.abc import Collection, Mapping
from typing import Any

from .renaming import renamed, variables, with_choice_renamed, with_constant
from .statements import StatementParser
from .tokens import tokenize
from .values import to_result

__all__ = ["Expression", "renamed", "variables", "with_choice_renamed", "with_constant"]


class Expression:
    """A parsed formula. It keeps nothing between calls, and its every error is an `AnimGraphError`."""

    def __init__(self, text: str, known: Collection[str]) -> None:
        parser = StatementParser(tokenize(text), known)
        self._code = parser.program()
        self._locals = (None,) * parser.local_count
        #: The known names that it reads.
        self.names = frozenset(parser.names)

    def __call__(self, values: Mapping[str, Any], seed: str = "") -> Any:
        """A float, bool, str, None or 3-tuple. The seed decides what `math.random` gives."""
        result = self._code(values, [seed, *self._locals])
        return result if type(result) is bool or type(result) is float else to_result(result)
