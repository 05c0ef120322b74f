"""Reads a whole text: one expression, or a block of statements that returns a value."""

from collections.abc import Collection, Sequence
from typing import Any

from . import closures
from .closures import GO_ON, Code
from .operators import OPERATORS
from .parser import ExpressionParser
from .tokens import Token

_BLOCK_ENDS = ("eof", "end", "else", "elseif")
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "//=", "%=", "^=", "..=")


class StatementParser(ExpressionParser):
    def __init__(self, tokens: Sequence[Token], known: Collection[str]) -> None:
        super().__init__(tokens, known)
        self.local_count = 0

    def program(self) -> Code:
        kinds = {token.kind for token in self.tokens}
        is_block = "local" in kinds or "return" in kinds
        code = self._block(at_end=None) if is_block else self.expression()
        if self.next.kind != "eof":
            is_spare_end = self.next.kind == "end" and "if" in kinds
            hint = "; an 'if' that gives a value has no 'end'" if is_spare_end else ""
            raise self.refusal(f"Unexpected '{self.next.text}'", hint)
        if is_block and "return" not in kinds:
            raise self.refusal("Expected 'return'")
        return code

    def _block(self, at_end: Any = GO_ON) -> Code:
        statements = []
        self.scope = self.scope.new_child()
        with self.nested():
            while self.next.kind not in _BLOCK_ENDS:
                if self.accept("return"):
                    is_bare = self.next.kind in (*_BLOCK_ENDS, ";")
                    statements.append(closures.constant(None) if is_bare else self.expression())
                    self.accept(";")
                    break
                statements.append(self._statement())
                self.accept(";")
        self.scope = self.scope.parents
        return closures.block(statements, at_end)

    def _statement(self) -> Code:
        if self.accept("local"):
            return self._declaration()
        if self.accept("if"):
            return self._branches()
        if self.next.kind in ("name", "quoted") and self.tokens[self.index + 1].kind in _ASSIGNMENTS:
            return self._assignment()
        raise self.refusal("Expected 'local', 'if', 'return' or an assignment")

    def _declaration(self) -> Code:
        token = self.expect("name", "a name")
        self.local_starts.add(token.start)
        # The value is read first: in `local speed = speed`, the second is the outer one.
        value = self.expression() if self.accept("=") else closures.constant(None)
        self.local_count += 1
        self.scope[token.value] = self.local_count
        return closures.assignment(self.local_count, value)

    def _assignment(self) -> Code:
        token = self.take()
        name = token.value
        if token.kind != "name" or name not in self.scope:
            if name in self.known:
                raise token.error(f"Cannot assign to the parameter '{name}'", "; copy it with 'local' first")
            raise token.error(f"Cannot assign to '{name}'", "; declare it with 'local' first")
        self.local_starts.add(token.start)
        slot, sign = self.scope[name], self.take()
        value = self.expression()
        if sign.kind != "=":
            value = closures.chain(closures.local(slot), [(sign, OPERATORS[sign.kind[:-1]], value)])
        return closures.assignment(slot, value)

    def _branches(self) -> Code:
        branches: list[tuple[Code, Code]] = []
        while not branches or self.accept("elseif"):
            condition = self.expression()
            self.expect("then")
            branches.append((condition, self._block()))
        otherwise = self._block() if self.accept("else") else closures.constant(GO_ON)
        self.expect("end")
        return closures.choice(branches, otherwise)
