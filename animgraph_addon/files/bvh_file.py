"""Validating a BVH file, and rewriting it in the layout that Blender's importer expects.

A BVH file is a stream of words. The importer expects each on a certain line, and would read a damaged file,
or a joint with only some of its channels, wrongly and with no error.
"""

import math
import re
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...runtime import AnimGraphError
from ...runtime.formats.text_files import read_text
from ...runtime.maths.arrays import Floats

_MOTION = re.compile(
    r"(?<![^\s}])MOTION\s+Frames\s*[:\s]\s*(\d{1,9})\s+Frame[ \t_]*Time\s*[:\s]\s*(\S+)", re.IGNORECASE
)
_COMMENT = re.compile(r"^[^\S\n]*(#|//).*", re.MULTILINE)
_HIERARCHY = re.compile(r"(?<!\S)HIERARCHY\s+(?=ROOT\s)", re.IGNORECASE)
_KEYWORDS = ("{", "}", "offset", "channels", "joint", "root", "end", "endsite", "")
#: The rates that a Frame Time of only two digits, such as 0.033, can stand for.
_USUAL_RATES = (12, 15, 24, 30, 48, 60, 72, 90, 120, 144, 180, 240, 360, 480)
_DEEPEST = 500


class Capture(NamedTuple):
    #: The rewritten file, in ASCII.
    text: str
    rate: float
    #: The true names of the joints that have an ASCII placeholder in `text`.
    names: dict[str, str]


class _Joint(NamedTuple):
    offset: list[float]
    #: The column of each of its channels, in the file's order.
    columns: dict[str, int]

    def completed(self, table: Floats) -> dict[str, Floats]:
        """The joint's channels, with all three positions and rotations or none."""
        found = {name: table[:, at] for name, at in self.columns.items() if not name.endswith("scale")}
        for kind, idle in (("position", self.offset), ("rotation", (0.0, 0.0, 0.0))):
            if any(name.endswith(kind) for name in found):
                for axis, value in zip("xyz", idle, strict=True):
                    found.setdefault(axis + kind, np.full(len(table), value))
        return found


def read_capture(path: Path) -> Capture:
    text = _COMMENT.sub("", read_text(path).replace("\N{MINUS SIGN}", "-").rstrip("\x1a"))
    try:
        if not (motion := _MOTION.search(text)):
            raise AnimGraphError("it has no MOTION section with 'Frames:' and 'Frame Time:'")
        hierarchy, rate = _Hierarchy(text, motion.start()), _rate(motion[2])
        line = text.count("\n", 0, motion.end()) + 1
        table = _table(text[motion.end() :], line, hierarchy.width, int(motion[1]))
        joints = [part for part in hierarchy.parts if isinstance(part, _Joint)]
        scales = [at for joint in joints for name, at in joint.columns.items() if name.endswith("scale")]
        if scales and np.ptp(table[:, scales]) > 1e-3:
            raise AnimGraphError("its joints change their scale, which Blender cannot import")
    except AnimGraphError as error:
        raise AnimGraphError(f"Cannot read {path}: {error}") from None
    lines, columns = ["HIERARCHY"], list[Floats]()
    for part in hierarchy.parts:
        if isinstance(part, _Joint):
            channels = part.completed(table)
            columns += channels.values()
            part = f"OFFSET {_row(part.offset)}\nCHANNELS {len(channels)} {' '.join(channels)}"
        lines.append(part)
    lines += ["MOTION", f"Frames: {len(table)}", f"Frame Time: {1 / rate}"]
    return Capture("\n".join([*lines, *map(_row, np.transpose(columns).tolist())]), rate, hierarchy.names)


class _Hierarchy:
    def __init__(self, text: str, end: int) -> None:
        #: The lines of the rewritten file, with each joint in place of its OFFSET and CHANNELS.
        self.parts: list[str | _Joint] = []
        self.names: dict[str, str] = {}
        self.width = 0
        if not (start := _HIERARCHY.search(text, 0, end)):
            raise AnimGraphError("it has no HIERARCHY section that begins with a ROOT")
        lines = list(enumerate(text[start.end() : end].split("\n"), text.count("\n", 0, start.end()) + 1))
        words = [(word, number) for number, line in lines for word in re.findall(r"[{}]|[^\s{}]+", line)]
        # The next word is the last, and an empty one is the end.
        self._words, self._line = [("", lines[-1][0]), *reversed(words)], 0
        while word := self._take():
            if word.lower() not in ("root", "joint"):
                closes = "a '}' that closes nothing" if word == "}" else f"{word[:30]!r} in place of a ROOT"
                raise self._error(f"has {closes}")
            self._read_joint(1)

    def _read_joint(self, depth: int) -> None:
        if depth > _DEEPEST:
            raise self._error(f"has joints nested over {_DEEPEST} deep")
        line = self._line
        if not (name := "_".join(self._heading())):
            raise AnimGraphError(f"line {line} has a joint without a name")
        if not name.isascii():
            self.names[stand_in := f"~{len(self.parts)}"] = name
            name = stand_in
        joint = _Joint([], {})
        self.parts += [f"{'JOINT' if depth > 1 else 'ROOT'} {name}", "{", joint]
        while (word := self._take()) != "}":
            if word.lower() == "offset" and not joint.offset:
                joint.offset.extend(self._offset())
            elif word.lower() == "channels" and not joint.columns:
                joint.columns.update(self._channels())
            elif word.lower() == "joint":
                self._read_joint(depth + 1)
            elif word.lower() in ("end", "endsite"):
                self._read_end()
            else:
                raise self._misplaced(word, "a JOINT, an End Site or a '}'")
        if not joint.offset:
            raise AnimGraphError(f"the joint on line {line} has no OFFSET")
        self.parts.append("}")

    def _read_end(self) -> None:
        self._heading()
        if (word := self._take()).lower() != "offset":
            raise self._misplaced(word, "the OFFSET of an End Site")
        self.parts.append(f"End Site\n{{\nOFFSET {_row(self._offset())}\n}}")
        if (word := self._take()) != "}":
            raise self._misplaced(word, "the '}' of an End Site")

    def _heading(self) -> list[str]:
        """The words up to an opening brace, which are all on one line."""
        words, line = list[str](), self._words[-1][1]
        while (word := self._take()) != "{":
            if self._line != line or word in ("", "}"):
                raise AnimGraphError(f"a '{{' is missing after line {line}")
            words.append(word)
        return words

    def _offset(self) -> list[float]:
        line = self._line
        return _numbers(self._values(), line, 3)

    def _channels(self) -> dict[str, int]:
        line, words = self._line, [word.lower() for word in self._values()]
        for word in words[1:]:
            if not re.fullmatch("[xyz](position|rotation|scale)", word):
                raise AnimGraphError(f"line {line} has {word[:30]!r} in place of a channel such as Xrotation")
            if words.count(word) > 1:
                raise AnimGraphError(f"line {line} lists the channel {word!r} twice")
        if not words or _number(words[0]) != len(words) - 1:
            raise AnimGraphError(
                f"line {line} lists {len(words[1:])} channels, but does not begin with that count"
            )
        first, self.width = self.width, self.width + len(words) - 1
        return {word: column for column, word in enumerate(words[1:], first)}

    def _values(self) -> list[str]:
        words = []
        while self._words[-1][0].lower() not in _KEYWORDS:
            words.append(self._take())
        return words

    def _take(self) -> str:
        word, self._line = self._words.pop() if len(self._words) > 1 else self._words[0]
        return word

    def _misplaced(self, word: str, wanted: str) -> AnimGraphError:
        if not word:
            return AnimGraphError(f"a '}}' is missing before line {self._line}")
        return self._error(f"has {word[:30]!r} in place of {wanted}")

    def _error(self, text: str) -> AnimGraphError:
        return AnimGraphError(f"line {self._line} {text}")


def _table(text: str, first_line: int, width: int, stated: int) -> Floats:
    """A row for each frame. `text` begins with the rest of the line of the Frame Time."""
    lines = [(number, words) for number, words in enumerate(map(str.split, text.split("\n")), first_line)]
    if any(math.isnan(_number(word)) for word in lines[0][1][:1]):
        del lines[0]  # A unit, or a remark.
    counts = [len(words) for _, words in lines if words]
    # Frames may be wrapped or run together, but then only their count can tell that no number is lost.
    is_stream = width not in counts and sum(counts) == stated * width
    rows = [_numbers(words, number, None if is_stream else width) for number, words in lines if words]
    count = stated if is_stream else len(rows)
    # Some exporters count one too many.
    if not rows or count < stated - 1:
        raise AnimGraphError(f"it is cut off after {len(rows)} of its {stated} frames")
    return np.concatenate(rows).reshape(count, width)


def _numbers(words: list[str], line: int, count: int | None) -> list[float]:
    numbers = list(map(_number, words))
    for word, number in zip(words, numbers, strict=True):
        if not abs(number) < 1e30:
            raise AnimGraphError(f"line {line} has {word[:30]!r} in place of a number")
    if count not in (None, len(words)):
        raise AnimGraphError(f"line {line} has {len(words)} numbers in place of {count}")
    return numbers


def _number(word: str) -> float:
    try:
        return float(word.replace(",", "."))
    except ValueError:
        return math.nan


def _row(numbers: list[float]) -> str:
    return " ".join(map(repr, numbers))


def _rate(word: str) -> float:
    """Files round the time, to 0.033 or 0.033333 for 30 frames a second. But 0.08 is 12.5 and not 12."""
    if not 1e-4 <= (seconds := _number(word)) <= 1:
        raise AnimGraphError(f"its Frame Time is '{word[:30]}', and must be from 0.0001 to 1 seconds")
    _, digits, exponent = Decimal(word.replace(",", ".")).as_tuple()
    last_digit = 10.0 ** int(exponent)
    if len(digits) > 2:
        whole, tolerance = round(1 / seconds), max(0.999 * last_digit, 1e-6)
    else:
        whole, tolerance = min(_USUAL_RATES, key=lambda rate: abs(1 / rate - seconds)), last_digit / 2
    return whole if len(digits) > 1 and abs(1 / whole - seconds) <= tolerance else 1 / seconds
