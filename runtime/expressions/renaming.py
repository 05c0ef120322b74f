"""Follows a parameter's removal, or a new name for it or one of its choices, into an expression."""

import json
from collections.abc import Collection, Sequence
from itertools import pairwise

from ..errors import AnimGraphError
from ..names import is_same, spelled
from .library import BARE, LIBRARIES
from .statements import StatementParser
from .tokens import Token, in_backticks, is_identifier, tokenize


def variables(text: str, known: Collection[str]) -> list[str]:
    """Those of the known names that the text may read."""
    try:
        names = (spelled(token.value, known) for token in tokenize(text) if token.kind in ("name", "quoted"))
        return [name for name in dict.fromkeys(names) if name in known]
    except AnimGraphError:
        return []


def renamed(text: str, old: str, new: str) -> str:
    """The text with the variable `old` called `new`. Text that does not tokenize is left as it is."""
    try:
        tokens = tokenize(text)
    except AnimGraphError:
        return text
    if old == new:
        return text
    # Backticks keep a local variable of the same name from taking its place.
    is_local = any(a.kind == "local" and b.value == new for a, b in pairwise(tokens))
    spelling = new if is_identifier(new) and not is_local else in_backticks(new)
    for token in reversed(_free_names(tokens, old)):
        if is_same(token.value, old):
            text = text[: token.start] + spelling + text[token.end :]
        elif token.kind == "name" and token.value == new and new in BARE:
            # The variable is about to shadow this part of the library.
            text = f"{text[: token.start]}math.{text[token.start :]}"
    return text


def with_constant(text: str, name: str, value: object) -> str:
    """The text with a value in place of a variable."""
    try:
        tokens = tokenize(text)
    except AnimGraphError:
        return text
    if isinstance(value, tuple):
        spelling = f"Vector3.new{value}"
    else:
        spelling = json.dumps(value, ensure_ascii=False)
        # A sign must not join another into a comment.
        spelling = f"({spelling})" if spelling.startswith("-") else spelling
    for token in reversed(_free_names(tokens, name)):
        if is_same(token.value, name):
            text = text[: token.start] + spelling + text[token.end :]
    return text


def with_choice_renamed(text: str, name: str, old: str, new: str) -> str:
    """The text with `new` in place of the string `old`, wherever the variable is compared with just that."""
    try:
        tokens = tokenize(text)
    except AnimGraphError:
        return text
    uses = {token.start for token in _free_names(tokens, name) if is_same(token.value, name)}
    padded = [tokens[-1], *tokens]
    rows = list(zip(*(padded[shift:] for shift in range(5)), strict=False))
    for before, left, sign, right, after in reversed(rows):
        is_compared = sign.kind in ("==", "~=", "!=") and not {before.kind, after.kind} & {"..", ".", ":"}
        for variable, string in ((left, right), (right, left)) if is_compared else ():
            if variable.start in uses and string.kind == "string" and is_same(string.value, old):
                text = text[: string.start] + json.dumps(new, ensure_ascii=False) + text[string.end :]
    return text


def _free_names(tokens: Sequence[Token], old: str) -> list[Token]:
    """The names that are neither members nor local variables."""
    names = [
        (before, token, after)
        for before, token, after in zip([tokens[-1], *tokens], tokens, tokens[1:], strict=False)
        if token.kind in ("name", "quoted") and before.kind not in (".", ":")
    ]
    # Only the parser knows how far a local variable reaches. Whatever could be a variable counts as one.
    known = {
        token.value
        for _, token, after in names
        if after.kind != "(" and not (after.kind == "." and token.value in LIBRARIES)
    }
    parser = StatementParser(tokens, {old, *known})
    try:
        parser.program()
    except AnimGraphError:
        # Past the error, a local variable is taken to reach to the end.
        hidden = set(parser.scope)
        for before, token, _ in names:
            if token.start >= parser.next.start and token.kind == "name":
                if before.kind == "local":
                    hidden.add(token.value)
                if token.value in hidden:
                    parser.local_starts.add(token.start)
    return [token for _, token, _ in names if token.start not in parser.local_starts]
