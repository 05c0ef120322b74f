"""Reads an expression by precedence climbing, and resolves its names as it goes."""

from collections import ChainMap
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ..errors import AnimGraphError, suggestion
from ..names import spelled
from . import closures
from .closures import Code, Step, Suffix
from .library import BARE, LIBRARIES, MEMBERS, METHODS, ONE_OR_MORE, RANDOM, Function
from .operators import LOGICAL_PRECEDENCE, OPERATORS, UNARY_PRECEDENCE
from .tokens import Token, is_identifier

#: A level costs at most seven Python frames, in parsing or in evaluation.
DEEPEST = 40

_LITERALS = {"true": True, "false": False, "nil": None}
_HABITS = {"=": "; write '==' to compare", "&&": "; write 'and'", "||": "; write 'or'", "!": "; write 'not'"}


class ExpressionParser:
    def __init__(self, tokens: Sequence[Token], known: Collection[str]) -> None:
        self.tokens = tokens
        self.known = known
        self.index = 0
        #: The known names that are read.
        self.names: set[str] = set()
        #: The slot of each local variable in reach, innermost block first.
        self.scope: ChainMap[str, int] = ChainMap()
        #: Where in the text a local variable is named.
        self.local_starts: set[int] = set()
        self._depth = 0
        self._draws = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.index]

    def take(self) -> Token:
        self.index += 1
        return self.tokens[self.index - 1]

    def accept(self, kind: str) -> bool:
        found = self.next.kind == kind
        self.index += found
        return found

    def expect(self, kind: str, what: str = "", hint: str = "") -> Token:
        if self.next.kind != kind:
            raise self.refusal(f"Expected {what or repr(kind)}", hint)
        return self.take()

    def refusal(self, message: str, hint: str = "") -> AnimGraphError:
        """An error at the next token. An operator from another language is the likelier cause."""
        if habit := _HABITS.get(self.next.kind):
            return self.next.error(f"Unexpected '{self.next.kind}'", habit)
        return self.next.error(message, hint)

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > DEEPEST:
            raise self.next.error(f"The expression is nested more than {DEEPEST} levels deep")
        yield
        self._depth -= 1

    def expression(self, above: int = 0) -> Code:
        """Reads as far as the operators bind more tightly than `above`."""
        with self.nested():
            code = self._operand()
            steps: list[Step] = []
            while (operator := OPERATORS.get(self.next.kind)) and operator.precedence > above:
                token = self.take()
                from_right = token.kind == "^"
                steps.append((token, operator, self.expression(operator.precedence - from_right)))
            code = closures.chain(code, steps)
            for word in ("and", "or"):
                operands = [code]
                while LOGICAL_PRECEDENCE[word] > above and self.accept(word):
                    operands.append(self.expression(LOGICAL_PRECEDENCE[word]))
                code = closures.short_circuit(operands, stops_at_false=word == "and")
            return code

    def _operand(self) -> Code:
        token = self.next
        if token.kind in ("number", "string"):
            return closures.constant(self.take().value)
        if token.kind in _LITERALS:
            return closures.constant(_LITERALS[self.take().kind])
        if self.accept("not"):
            return closures.logical_not(self.expression(UNARY_PRECEDENCE))
        if self.accept("-"):
            return closures.minus(token, self.expression(UNARY_PRECEDENCE))
        if self.accept("if"):
            return self._choice()
        if self.accept("("):
            code = self.expression()
            self.expect(")")
        elif token.kind in ("name", "quoted"):
            code = self._name(self.take())
        else:
            raise self.refusal("Expected a value")
        suffixes = []
        while self.next.kind in (".", ":"):
            suffixes.append(self._member() if self.take().kind == "." else self._method())
        return closures.suffixed(code, suffixes)

    def _choice(self) -> Code:
        branches: list[tuple[Code, Code]] = []
        while not branches or self.accept("elseif"):
            condition = self.expression()
            self.expect("then")
            branches.append((condition, self.expression()))
        self.expect("else")
        return closures.choice(branches, self.expression())

    def _name(self, token: Token) -> Code:
        token = replace(token, value=spelled(token.value, [*self.scope, *self.known]))
        name = token.value
        # Backticks always mean a known variable.
        is_plain = token.kind == "name"
        if is_plain and name in self.scope:
            self.local_starts.add(token.start)
            code = closures.local(self.scope[name])
        elif name in self.known:
            self.names.add(name)
            code = closures.variable(token)
        elif is_plain and (name in BARE or name in LIBRARIES):
            return self._library_entry(token)
        else:
            raise self.unknown(token)
        if self.next.kind == "(":
            hint = f"; write 'math.{name}'" if name in BARE else ""
            raise token.error(f"Cannot call the variable '{name}'", hint)
        return code

    def unknown(self, token: Token) -> AnimGraphError:
        """The error for the name that was just taken."""
        name = token.value
        if self.next.kind == "(":
            return token.error(f"Unknown function '{name}'", suggestion(name, BARE))
        for whole in sorted(self.known):
            if not is_identifier(whole) and whole and token.source.startswith(whole, token.start):
                return token.error(f"Unknown name '{name}'", f"; write `{whole}` in backticks")
        variables = suggestion(name, sorted({*self.known, *self.scope}))
        built_in = suggestion(name, [*_LITERALS, *LIBRARIES, *BARE]) if token.kind == "name" else ""
        close = [hint for hint in (variables, built_in) if hint.endswith("?")]
        return token.error(f"Unknown name '{name}'", close[0] if close else variables)

    def _library_entry(self, token: Token) -> Code:
        name, entry = token.value, BARE.get(token.value)
        if library := LIBRARIES.get(name):
            self.expect(".", f"'.' after '{name}'")
            key = self.expect("name", "a name")
            name = f"{name}.{key.value}"
            if key.value not in library:
                what = "function" if self.next.kind == "(" else "name"
                raise key.error(f"Unknown {what} '{name}'", suggestion(key.value, library))
            entry = library[key.value]
        if not isinstance(entry, Function):
            return closures.constant(entry)
        arguments = self._arguments(token, name, entry.counts)
        self._draws += entry is RANDOM
        return closures.call(token, name, entry, arguments, self._draws)

    def _member(self) -> Suffix:
        token = self.expect("name", "a member's name")
        if token.value not in MEMBERS:
            hint = f"; write ':{token.value}'" if token.value in METHODS else suggestion(token.value, MEMBERS)
            raise token.error(f"Unknown member '{token.value}'", hint)
        return closures.member(token)

    def _method(self) -> Suffix:
        token = self.expect("name", "a method's name")
        if token.value not in METHODS:
            hint = f"; write '.{token.value}'" if token.value in MEMBERS else suggestion(token.value, METHODS)
            raise token.error(f"Unknown method '{token.value}'", hint)
        count = len(METHODS[token.value].arguments)
        return closures.method(token, self._arguments(token, token.value, (count,)))

    def _arguments(self, token: Token, name: str, counts: Sequence[int]) -> list[Code]:
        self.expect("(", f"'(' after '{name}'")
        arguments = [] if self.next.kind == ")" else [self.expression()]
        while self.accept(","):
            arguments.append(self.expression())
        self.expect(")")
        if len(arguments) not in counts:
            raise token.error(f"'{name}' takes {_count_text(counts)} but got {len(arguments)}")
        return arguments


def _count_text(counts: Sequence[int]) -> str:
    if counts is ONE_OR_MORE:
        return "1 or more arguments"
    *others, last = counts
    if others:
        return f"{', '.join(map(str, others))} or {last} arguments"
    return "1 argument" if last == 1 else f"{last} arguments"
