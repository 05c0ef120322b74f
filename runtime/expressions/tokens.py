"""Cuts the text into tokens, each of which can point at its position."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from ..errors import AnimGraphError
from .values import LONGEST_TEXT, to_float

KEYWORDS = frozenset(
    ("and", "or", "not", "if", "then", "elseif", "else", "end", "local", "return", "true", "false", "nil")
)

#: The accents and vowel signs that may follow a letter, which Python does not count as part of a word.
_MARKS = "".join(sign for sign in map(chr, range(0x300, 0x3100)) if unicodedata.category(sign)[0] == "M")
_NAME = rf"[^\W\d][\w{_MARKS}]*"
_TOKEN = re.compile(
    rf"""
      (?P<skip>   \s+ | --\[(?P<level>=*)\[ .*? \](?P=level)\] | --(?!\[=*\[)[^\r\n]* )
    | (?P<number> 0[xX]\w* | \.?[0-9][0-9._]* (?:[eE][+-]?)? \w* )
    | (?P<name>   {_NAME} )
    | (?P<quoted> `(?:[^`]|``)*+` )
    | (?P<string> "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' )
    | (?P<open>   ["'`] | --\[ )
    | (?P<symbol> (?:\.\.|//|[-+*/%^<>=!])=? | ~= | && | \|\| | [(),.:;] )
    """,
    re.VERBOSE | re.DOTALL,
)
_DECIMAL = re.compile(r"([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?")
_WHOLE = re.compile(r"0x[0-9a-f]+|0b[01]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\n": "\n", "\\": "\\", "'": "'", '"': '"'}


@dataclass(frozen=True)
class Token:
    #: "number", "string", "name", "quoted" (a name in backticks), "eof", or else the keyword or symbol.
    kind: str
    #: The number, the string's contents or the name.
    value: Any
    source: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    def error(self, message: object, hint: str = "") -> AnimGraphError:
        """The error to raise for an error here. The hint starts with its own semicolon."""
        before = self.source[: self.start].split("\n")
        where = f"column {len(before[-1]) + 1}"
        if len(before) > 1 or "\n" in self.source.rstrip():
            where = f"line {len(before)}, {where}"
        return AnimGraphError(" ".join(f"{message} at {where}{hint}".splitlines()))


def tokenize(text: str) -> list[Token]:
    """The tokens, closed by one of kind "eof" straight after the last."""
    if len(text) > LONGEST_TEXT:
        excess = Token("eof", None, text, LONGEST_TEXT, LONGEST_TEXT)
        raise excess.error(f"The expression passes the limit of {LONGEST_TEXT:,} characters")
    tokens = []
    start = 0
    while start < len(text):
        if (match := _TOKEN.match(text, start)) is None:
            raise Token("eof", None, text, start, start).error(f"Unexpected {text[start]!r}")
        if match.lastgroup != "skip":
            tokens.append(_read(Token(match.lastgroup or "", None, text, start, match.end())))
        start = match.end()
    end = tokens[-1].end if tokens else 0
    return [*tokens, Token("eof", None, text, end, end)]


def is_identifier(name: str) -> bool:
    return name not in KEYWORDS and re.fullmatch(_NAME, name) is not None


def in_backticks(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _read(raw: Token) -> Token:
    kind, text = raw.kind, raw.text
    value: Any = text
    if kind == "open":
        what = {"`": "name in backticks", "--[": "comment"}.get(text, "string")
        raise raw.error(f"Unfinished {what}")
    if kind == "number":
        value = _number(raw)
    elif kind == "string":
        value = _string(raw)
    elif kind == "quoted":
        value = text[1:-1].replace("``", "`")
    elif kind == "symbol" or text in KEYWORDS:
        kind = text
    return Token(kind, value, raw.source, raw.start, raw.end)


def _number(token: Token) -> float:
    digits = token.text.replace("_", "").lower()
    if _DECIMAL.fullmatch(digits):
        return float(digits)
    if _WHOLE.fullmatch(digits):
        return to_float(int(digits, 0))
    raise token.error(f"Malformed number '{token.text}'")


def _string(token: Token) -> str:
    def unescaped(match: re.Match[str]) -> str:
        if match[1] not in _ESCAPES:
            raise token.error(f"Unknown escape '{match[0]}' in the string")
        return _ESCAPES[match[1]]

    return re.sub(r"\\(.)", unescaped, token.text[1:-1], flags=re.DOTALL)
