"""Finding a name however its accents are encoded, truncating one, and making a label of one.

'é' is mostly one character, but 'e' and an accent in a macOS file name. Blender keeps either as it is.
"""

import unicodedata
from collections.abc import Collection
from typing import Any

_SMALL_WORDS = ("and", "or", "of", "to", "with")


def normal(name: str) -> str:
    """The same for all names that differ only in their Unicode form."""
    return unicodedata.normalize("NFC", name)


def spelled(name: str, names: Collection[str]) -> str:
    """A name as `names` have it. An exact match wins, and one that they lack stays as it is."""
    if name.isascii() or name in names:
        return name
    wanted = normal(name)
    return next((each for each in names if normal(each) == wanted), name)


def is_same(name: str, other: str) -> bool:
    return name == other or normal(name) == normal(other)


def find(name: str, table: Any, default: Any = None) -> Any:
    """`table.get(name, default)` by the rule of `spelled`, for a mapping or one of Blender's collections."""
    return table.get(name if name.isascii() or name in table else spelled(name, table.keys()), default)


def truncated(name: str, size: int) -> str:
    """The name cut to at most `size` bytes of UTF-8, never within a character."""
    return name.encode()[:size].decode(errors="ignore")


def title(name: str) -> str:
    """'blend_1d' as 'Blend 1D'."""
    words = name.split("_")
    return " ".join(word if word in _SMALL_WORDS and i else word.title() for i, word in enumerate(words))
