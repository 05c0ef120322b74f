"""Reading text as people save it, and replacing files without ever leaving half of one."""

import codecs
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .problems import AnimGraphError

LARGEST_FILE = 256 * 2**20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or UTF-32, or else the Western Windows encoding. Lines end in a line feed."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise AnimGraphError(f"{path}: the file is larger than {LARGEST_FILE >> 20} MB")
        data = path.read_bytes()
    except OSError as fault:
        raise AnimGraphError(f"Cannot read {path}: {fault.strerror}") from None
    encodings = [encoding for mark, encoding in _MARKS if data.startswith(mark)][:1]
    if not encodings and b"\0" in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    for encoding in encodings or ("utf-8-sig", "cp1252"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise AnimGraphError(f"{path}: this is not a text file")


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as fault:
        where = f"line {fault.lineno}, column {fault.colno}"
        cause = f"not valid JSON at {where}: {fault.msg}" if text.strip() else "the file is empty"
    except (RecursionError, ValueError):
        cause = "not valid JSON: it is nested too deeply or holds too long a number"
    except AnimGraphError as fault:
        cause = str(fault)
    raise AnimGraphError(f"{path}: {cause}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a name beside `path` to write to. It takes the place of `path` only if all went well."""
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as fault:
        raise AnimGraphError(f"Cannot write {path}: {fault.strerror}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise AnimGraphError(f"'{key}' is given twice")
        mapping[key] = value
    return mapping
