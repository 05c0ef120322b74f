"""Captures in the plain form that Blender's importer takes. It would read a damaged one without a word."""

import math
import re
from pathlib import Path

from ...runtime import AnimGraphError
from ...runtime.text_files import read_text

_MOTION = re.compile(
    r"^[^\S\n]*MOTION\s+Frames\s*:\s*(\d{1,9})\s+Frame\s+Time\s*:[ \t]*(\S+)[^\n]*",
    re.IGNORECASE | re.MULTILINE,
)


def read_capture(path: Path) -> tuple[str, float]:
    """Its text and its frame rate."""
    text = re.sub(r"(?<=\d),(?=\d)", ".", read_text(path)).replace("\N{MINUS SIGN}", "-").rstrip("\x1a")
    try:
        if not (motion := _MOTION.search(text)):
            raise AnimGraphError("it has no MOTION section with 'Frames:' and 'Frame Time:'")
        hierarchy, table = text[: motion.start()], text[motion.end() :]
        rate, stated = _rate(motion[2]), int(motion[1])
        rows = _count_rows(table, text.count("\n", 0, motion.end()) + 1, _count_channels(hierarchy))
        # Some exporters count one too many.
        if not rows or rows < stated - 1:
            raise AnimGraphError(f"it is cut off after {rows} of its {stated} frames")
    except AnimGraphError as fault:
        raise AnimGraphError(f"Cannot read {path}: {fault}") from None
    return f"{hierarchy}\nMOTION\nFrames: {rows}\nFrame Time: {motion[2]}{table}", rate


def _count_channels(hierarchy: str) -> int:
    count = depth = 0
    for number, words in enumerate(map(str.split, hierarchy.lower().split("\n")), 1):
        if words[:1] == ["offset"]:
            _check_numbers(words[1:], 3, number)
        elif words[:1] == ["channels"]:
            _check_channels(words[1:], number)
            count += len(words[2:])
        depth += words.count("{") - words.count("}")
        if depth < 0:
            raise AnimGraphError(f"line {number} has a '}}' that closes nothing")
    if depth:
        raise AnimGraphError(f"a '}}' is missing before line {number}")
    return count


def _check_channels(words: list[str], line: int) -> None:
    for word in words[1:]:
        if not re.fullmatch("[xyz](position|rotation|scale)", word):
            raise AnimGraphError(f"line {line} has {word[:30]!r} in place of a channel such as Xrotation")
    if not words or _number(words[0]) != len(words) - 1:
        raise AnimGraphError(
            f"line {line} lists {len(words[1:])} channels, but does not begin with that count"
        )


def _count_rows(table: str, first_line: int, channels: int) -> int:
    count = 0
    for number, words in enumerate(map(str.split, table.split("\n")), first_line):
        if words:
            _check_numbers(words, channels, number)
            count += 1
    return count


def _check_numbers(words: list[str], count: int, line: int) -> None:
    if (word := next((word for word in words if not abs(_number(word)) < 1e30), None)) is not None:
        raise AnimGraphError(f"line {line} has '{word[:30]}' in place of a number")
    if len(words) != count:
        raise AnimGraphError(f"line {line} has {len(words)} numbers in place of {count}")


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan


def _rate(word: str) -> float:
    if not 1e-4 <= (seconds := _number(word)) <= 1:
        raise AnimGraphError(f"its Frame Time is '{word[:30]}', and must be from 0.0001 to 1 seconds")
    # Files round the time, to 0.0333 or 0.033333 for 30 frames a second.
    whole, digits = round(1 / seconds), len(word.partition(".")[2])
    return whole if abs(1 / whole - seconds) <= max(10.0**-digits, 1e-6) else 1 / seconds
