"""Parsing JSON so that each error, of syntax or of meaning, is reported with its line."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import AnimGraphError, shown

#: The keys and indices that lead to a value.
JsonPath = tuple[str | int, ...]

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\]{},]|[^\s"\[\]{},:]+')
#: Common mistakes: patterns for the text before the error and from it on, and the cause.
_HABITS = (
    (r"", r"//|/\*|#", "JSON has no comments"),
    (r"\A\s*", r"[^{]", "the file must begin with '{', with nothing above it"),
    (r"", r"['\u2018\u2019\u201c-\u201e]", 'text goes in straight double quotes (")'),
    (r",\s*", r"[\]}]", "no comma may follow the last item"),
    (r"", r",\s*[\]}]", "no comma may follow the last item"),
    (r"\d,", r"\d", "decimals take a point, not a comma"),
    (r"", r";", "items are separated by commas, not semicolons"),
    (r"", r"(?i)(true|false|yes|no|on|off)\b(?!\s*:)", "write true or false, in lower case"),
    (r"", r"\\", "a backslash in a name is written twice"),
    (r"", r"[^\S \t\n]|[\u200b\ufeff]", "there is an invisible character, such as a no-break space"),
    (r"", r"\w+\s*:", "a name goes in double quotes"),
    (r"", r"\s*\Z", "the file is cut off, or a closing bracket is missing"),
)


class JsonValueError(AnimGraphError):
    """An error in one value of a document."""

    def __init__(self, message: str, path: JsonPath) -> None:
        super().__init__(message)
        self.path = path


class _Repeated(Exception):
    pass


@contextmanager
def at(*path: str | int, opening: str = "") -> Iterator[None]:
    """Attribute the block's errors to this key of the current value. `opening` prefixes their messages."""
    try:
        yield
    except AnimGraphError as error:
        raise JsonValueError(f"{opening}{error}", (*path, *getattr(error, "path", ()))) from None


def check_format(document: Any, name: str, what: str) -> None:
    """Refuse a document of another kind."""
    if isinstance(document, dict) and document.get("format") == name:
        return
    message = f'this is not {what}, as it lacks "format": "{name}"'
    for key, value in document.items() if isinstance(document, dict) else ():
        if key.strip().casefold() == "format":
            raise JsonValueError(f"{message} and has {shown(key)}: {shown(value)}", (key,))
    raise AnimGraphError(message)


def parse_json(text: str) -> Any:
    # Some Windows tools end a file with Ctrl+Z.
    text = text.rstrip("\x1a")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        cause = f"not valid JSON at {where}: {_cause(error)}" if text.strip() else "the file is empty"
    except _Repeated:
        cause = _first_repeat(text)
    except RecursionError:
        cause = "not valid JSON: it is nested too deeply"
    except ValueError:
        number = max(re.finditer(r"\d+", text), key=lambda digits: len(digits[0]))
        cause = f"line {_line(text, number.start())}: the number is too long"
    raise AnimGraphError(cause)


def line_of(text: str, path: JsonPath) -> int:
    """The line of a value in valid JSON, or else of the nearest value that contains it."""
    found = start = 0
    for member_path, offset in _members(text):
        if len(member_path) <= found:
            break
        if len(member_path) == found + 1 and member_path[-1] == path[found]:
            found, start = found + 1, offset
            if found == len(path):
                break
    return _line(text, start)


def _members(text: str) -> Iterator[tuple[list[Any], int]]:
    """Yield each value's path, as one list that is changed in place, and the value's offset."""
    path: list[Any] = []
    is_new = False
    for token in _TOKEN.finditer(text):
        word = token[0]
        if is_new and word not in "]}":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else json.loads(word)
            yield path, token.start()
        is_new = word in "[{,"
        if word in "[{":
            path.append(-1 if word == "[" else "")
        elif word in "]}":
            path.pop()


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos][-200:], error.doc[error.pos :]
    if error.msg.startswith("Extra data"):
        return "there is more after the last closing bracket"
    for behind, ahead, cause in _HABITS:
        if re.search(behind + r"\Z", before) and re.match(ahead, after):
            return cause
    return error.msg.removesuffix(" at").removesuffix(" starting")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise _Repeated
    return mapping


def _first_repeat(text: str) -> str:
    seen: list[set[object]] = []
    for path, offset in _members(text):
        seen[len(path) :] = []
        seen += [set()] * (len(path) - len(seen))
        if path[-1] in seen[-1]:
            return f"line {_line(text, offset)}: '{path[-1]}' is given twice"
        seen[-1].add(path[-1])
    raise AssertionError("The parser has found one")
