"""Reading text files in any supported encoding, writing CSV, and replacing files atomically."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn
from uuid import uuid4

from charset_normalizer import from_bytes

from ..errors import AnimGraphError
from ..limits import LARGEST_FILE, LARGEST_JSON
from .json_text import JsonValueError, line_of, parse_json

#: Goes before a name that a spreadsheet would not keep as text.
TEXT_MARK = "'"
#: The start of a formula or an error value, or all of a number, a date, a time or a Boolean.
_NOT_TEXT = re.compile(
    r"""[\s'=+\-@#\uff1d\uff0b\uff0d\uff20]
    | (true | false | \([\d.,]+\)) \s*\Z
    | (?=.*\d) ( [\d\s.,:/%$€£¥+\-] | (?<=\d)[et](?=[\d+\-]) | [ap]m\b
                | (jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)
                  (uary|ruary|ch|il|e|y|ust|t?ember|ober)? )++ \Z""",
    re.IGNORECASE | re.VERBOSE,
)
#: How .xlsx and .xls files begin.
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
#: The supported encodings. If a file is valid in several, the lowest rank wins.
_ENCODINGS = {"utf_8": 0, "cp1252": 1} | dict.fromkeys(("utf_16", "utf_16_le", "utf_16_be", "utf_32"), 2)


def read_text(path: Path, largest: int = LARGEST_FILE) -> str:
    """Read a file in UTF-8, UTF-16, UTF-32 or Windows-1252. Lines end in a line feed."""
    try:
        if path.stat().st_size > largest:
            raise AnimGraphError(f"{path}: the file is larger than {largest >> 20} MB")
        data = path.read_bytes()
    except OSError as error:
        raise AnimGraphError(f"Cannot read {path}: {error.strerror}") from None
    if data.startswith(_WORKBOOKS):
        raise AnimGraphError(f"{path}: this is not a text file; save a workbook as CSV")
    # The library's default threshold would refuse a file with many symbols.
    matches = from_bytes(data, cp_isolation=list(_ENCODINGS), threshold=1.0)
    decoded = min(matches, key=lambda match: _ENCODINGS[match.encoding], default=None)
    if decoded is None:
        raise AnimGraphError(f"{path}: this is not a text file in UTF-8, UTF-16, UTF-32 or Windows-1252")
    text = str(decoded).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise AnimGraphError(f"{path}: line {line} holds a NUL character, which no text file has")
    return text


def read_json(path: Path, interpret: Callable[[Any], Any] = lambda document: document) -> Any:
    """What `interpret` makes of the file. An error raised inside `at` is reported with its line."""
    text = read_text(path, LARGEST_JSON)
    try:
        return interpret(parse_json(text))
    except JsonValueError as error:
        cause = f"line {line_of(text, error.path)}: {error}"
    except AnimGraphError as error:
        cause = str(error)
    except RecursionError:
        cause = "it is nested too deeply"
    raise AnimGraphError(f"{path}: {cause}")


def write_csv(path: Path, rows: Iterable[Iterable[str | float | None]]) -> None:
    """Write a table whose strings stay text in a spreadsheet. None is an empty cell.

    Without the byte-order mark, Excel would garble names in other scripts.
    """
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.writelines(",".join(map(_cell, row)) + "\r\n" for row in rows)


def _cell(value: str | float | None) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value).lower().removesuffix(".0")
    text = TEXT_MARK + value if _NOT_TEXT.match(value) else value
    # In quotes, a name also stays whole where the spreadsheet expects semicolons.
    return text if re.fullmatch(r"\w*", text) else '"' + text.replace('"', '""') + '"'


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces `path` once it is completely written."""
    # A name may be as long as the disk allows, so only a part of it is used.
    partial = path.with_name(f".{path.stem[:20]}.{uuid4().hex[:8]}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not os.access(path, os.W_OK):
            raise AnimGraphError(f"Cannot write {path}: the file is read-only")
        try:
            yield partial
            flush(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise AnimGraphError(f"Cannot write {path}: {error.strerror or error}") from None


def flush(path: Path) -> None:
    """Have a file put on the disk. Network drives and quotas may refuse its data only now."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def ends_in(path: Path, ending: bytes) -> bool:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(ending), 0))
        return file.read() == ending


def raise_truncated(path: Path) -> NoReturn:
    """Raise an error for a file that Blender silently truncated. Appending to it gets the system's reason."""
    with path.open("ab") as file:
        file.write(bytes(1 << 20))
    raise OSError("Blender saved only a part of it; the disk may be full")
