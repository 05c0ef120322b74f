"""The closures that the parser puts together, one builder for each construct.

Chains of operators, members and branches run as loops, so only real nesting deepens the stack.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .library import MEMBERS, METHODS, RANDOM, Function, check_arguments
from .operators import Operator, negative
from .tokens import Token
from .values import EvaluationError, from_input, kind_of

Values = Mapping[str, Any]
#: One evaluation's seed, followed by its local variables.
Slots = list[Any]
Code = Callable[[Values, Slots], Any]
#: A member or method, applied to the value on its left.
Suffix = Callable[[Any, Values, Slots], Any]
#: An operator and its right operand.
Step = tuple[Token, Operator, Code]

#: What a statement gives when it does not return.
GO_ON = object()


def constant(value: Any) -> Code:
    return lambda values, slots: value


def variable(token: Token) -> Code:
    name = token.value

    def run(values: Values, slots: Slots) -> Any:
        try:
            value = values[name]
            return value if type(value) is float or type(value) is bool else from_input(value, name)
        except KeyError:
            raise token.error(f"No value for '{name}'") from None
        except EvaluationError as error:
            raise token.error(error) from None

    return run


def local(slot: int) -> Code:
    return lambda values, slots: slots[slot]


def logical_not(operand: Code) -> Code:
    return lambda values, slots: (value := operand(values, slots)) is False or value is None


def minus(token: Token, operand: Code) -> Code:
    def run(values: Values, slots: Slots) -> Any:
        try:
            return negative(operand(values, slots))
        except EvaluationError as error:
            raise token.error(error) from None

    return run


def chain(first: Code, steps: Sequence[Step]) -> Code:
    """Applies each step to the result so far."""
    links = [(token, operator.on_numbers, operator.on_others, right) for token, operator, right in steps]

    def run(values: Values, slots: Slots) -> Any:
        a = first(values, slots)
        for token, on_numbers, on_others, right in links:
            b = right(values, slots)
            try:
                a = on_numbers(a, b) if type(a) is float and type(b) is float else on_others(a, b)
            except EvaluationError as error:
                raise token.error(error) from None
        return a

    return run if steps else first


def short_circuit(operands: Sequence[Code], stops_at_false: bool) -> Code:
    """`and` stops at the first false operand, `or` at the first true one."""
    *others, last = operands

    def run(values: Values, slots: Slots) -> Any:
        for operand in others:
            value = operand(values, slots)
            if (value is False or value is None) is stops_at_false:
                return value
        return last(values, slots)

    return run if others else last


def choice(branches: Sequence[tuple[Code, Code]], otherwise: Code) -> Code:
    def run(values: Values, slots: Slots) -> Any:
        for condition, branch in branches:
            value = condition(values, slots)
            if value is not False and value is not None:
                return branch(values, slots)
        return otherwise(values, slots)

    return run


def call(token: Token, name: str, function: Function, arguments: Sequence[Code], draw: int) -> Code:
    """`draw` tells one call of `random` from the others in the text."""
    types = [float] * len(arguments)

    def run(values: Values, slots: Slots) -> Any:
        given = [argument(values, slots) for argument in arguments]
        try:
            if function.takes_numbers and list(map(type, given)) != types:
                check_arguments(name, given, types)
            return function.run(f"{draw}:{slots[0]}", *given) if function is RANDOM else function.run(*given)
        except EvaluationError as error:
            raise token.error(error) from None

    return run


def member(token: Token) -> Suffix:
    owners, read = MEMBERS[token.value]

    def run(owner: Any, values: Values, slots: Slots) -> Any:
        if type(owner) not in owners:
            raise token.error(f"Cannot read '{token.value}' of {kind_of(owner)}")
        return read(owner)

    return run


def method(token: Token, arguments: Sequence[Code]) -> Suffix:
    called = METHODS[token.value]

    def run(owner: Any, values: Values, slots: Slots) -> Any:
        try:
            return called.call(token.value, owner, [argument(values, slots) for argument in arguments])
        except EvaluationError as error:
            raise token.error(error) from None

    return run


def suffixed(owner: Code, suffixes: Sequence[Suffix]) -> Code:
    def run(values: Values, slots: Slots) -> Any:
        value = owner(values, slots)
        for suffix in suffixes:
            value = suffix(value, values, slots)
        return value

    return run if suffixes else owner


def assignment(slot: int, value: Code) -> Code:
    def run(values: Values, slots: Slots) -> Any:
        slots[slot] = value(values, slots)
        return GO_ON

    return run


def block(statements: Sequence[Code], at_end: Any) -> Code:
    """Gives what a statement returns, or else `at_end`."""

    def run(values: Values, slots: Slots) -> Any:
        for statement in statements:
            if (result := statement(values, slots)) is not GO_ON:
                return result
        return at_end

    return run
