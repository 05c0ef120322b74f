"""The parameter file: a table of frames and values, as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import AnimGraphError, shown, suggestion
from ..fields import Number
from ..graph.parameters import Keys, Parameter
from ..limits import LARGEST_TABLE, LAST_FRAME, MOST_TITLE_ROWS
from .text_files import TEXT_MARK, read_text, replacing, write_csv

#: The line on which a row starts, and the row's cells.
_Row = tuple[int, list[str]]

_FRAME = "frame"
_FRAMES = Number("", minimum=-LAST_FRAME, maximum=LAST_FRAME)
#: Includes the words that spreadsheets save in German, French, Spanish, Portuguese, Italian, Dutch and
#: Russian.
_TRUE = "true yes on t y 1 1.0 1,0 wahr vrai verdadero verdadeiro vero waar истина"
_FALSE = "false no off f n 0 0.0 0,0 falsch faux falso onwaar ложь"
_WORDS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)(e[+-]?\d++)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([\s,.']\d{3})+([.,]\d+)?")
#: What a spreadsheet shows for a formula that fails, or a cell that is too narrow.
_ERROR_VALUE = re.compile(r"#([^\W\d][\w/]*[!?]|N/A|NV)")


def load_parameter_keys(path: str | Path, parameters: Mapping[str, Parameter]) -> Keys:
    text = read_text(Path(path), LARGEST_TABLE)
    try:
        return _Table(text.rstrip("\x1a"), parameters).keys()
    except AnimGraphError as error:
        raise AnimGraphError(f"{path}: {error}") from None


def save_parameter_keys(path: str | Path, parameters: Mapping[str, Parameter], keys: Keys) -> None:
    def cell(name: str, frame: float) -> Any:
        if frame not in keys[name]:
            return None
        value = parameters[name].decode(keys[name][frame])
        # In brackets, a spreadsheet does not take a leading minus for the start of a formula.
        return str(value) if isinstance(value, tuple) else value

    frames = sorted({frame for values in keys.values() for frame in values})
    rows = ([frame, *(cell(name, frame) for name in keys)] for frame in frames)
    with replacing(Path(path)) as partial:
        write_csv(partial, [[_FRAME, *keys], *rows])


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class _Names:
    """Finds the name that a cell means, forgiving letter case and spaces where that leaves no doubt."""

    def __init__(self, known: Collection[str]) -> None:
        self._known, self._folded = set(known), dict[str, str | None]()
        for name in known:
            self._folded[_fold(name)] = None if _fold(name) in self._folded else name

    def find(self, cell: str) -> str | None:
        forms = (cell.removeprefix(TEXT_MARK), cell, cell.strip())
        exact = next((form for form in forms if form in self._known), None)
        return exact or self._folded.get(_fold(forms[0])) or self._folded.get(_fold(cell))


def _rows(text: str, delimiter: str, skipped: int = 0) -> Iterator[_Row]:
    """The rows that are not blank, after skipping some lines."""
    lines = islice(io.StringIO(text), skipped, None)
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), skipped + 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error:
        raise AnimGraphError(f"line {line}: a cell is too long, or lacks its closing quote") from None


def _header(text: str, names: _Names) -> tuple[str, _Row]:
    """The delimiter, and the row with a 'frame' cell. A title may have one too, but names no parameter."""
    candidates = []
    top = "".join(islice(io.StringIO(text[: LARGEST_TABLE >> 6]), 2 * MOST_TITLE_ROWS)).split("\n")
    for index, line in enumerate(top[: MOST_TITLE_ROWS + 1]):
        for delimiter in ",;\t|" if _FRAME in _fold(line) else "":
            # Read from here on, as a stray quote in a title would take in the rest of the file.
            _, row = next(_rows("\n".join(top[index:]), delimiter), (0, [""]))
            # NumPy writes its header as a comment.
            is_comment = row[0].startswith("#") and not names.find(row[0])
            row[0] = row[0].lstrip("# ") if is_comment else row[0]
            if _FRAME in map(_fold, row):
                rank = any(map(names.find, row)), not is_comment, len(row) > 1, -index, len(row)
                candidates.append((rank, delimiter, (index + 1, row)))
    if not candidates:
        reason = "" if text.strip() else ", as it is empty"
        raise AnimGraphError(f"no row names a '{_FRAME}' column{reason}")
    return max(candidates)[1:]


class _Table:
    def __init__(self, text: str, parameters: Mapping[str, Parameter]) -> None:
        self.parameters, self.names = parameters, _Names(parameters)
        self.fields = {name: parameter.field for name, parameter in parameters.items()}
        self.choices = {name: _Names(parameter.choices) for name, parameter in parameters.items()}
        delimiter, (line, header) = _header(text, self.names)
        # A parameter may be called 'frame' too. The frames then come first.
        alike = [index for index, cell in enumerate(header) if _fold(cell) == _FRAME]
        self.frame_column = next((index for index in alike if not self.names.find(header[index])), alike[0])
        rows = [each for each in islice(_rows(text, delimiter, line - 1), 1, None) if each[1] != header]
        others = enumerate(header) if any(map(self.names.find, header)) else ()
        self.remarks = {at for at, cell in others if at not in alike and self._is_remarks(cell, at, rows)}
        try:
            self.columns = self._columns(header)
        except AnimGraphError as error:
            raise AnimGraphError(f"line {line}: {error}") from None
        self.rows = [(line, row) for line, row in rows if not self._is_comment(row[0])]
        #: Whether some cell proves that a comma marks decimals, which 1,250 alone does not.
        self.has_decimal_commas = any(
            re.fullmatch(r"[+-]?\d++,\d++([eE][+-]?\d++)?", word) and not _THOUSANDS.fullmatch(word)
            for word in self._numbers_with_commas()
        )

    def keys(self) -> Keys:
        keys: Keys = {name: {} for name in self.columns.values()}
        for line, row in self.rows:
            try:
                self._add_row(row, keys)
            except AnimGraphError as error:
                raise AnimGraphError(f"line {line}: {error}") from None
        if not any(keys.values()):
            raise AnimGraphError("there are no parameter values in it")
        return {name: dict(sorted(values.items())) for name, values in keys.items() if values}

    def _columns(self, header: list[str]) -> dict[int, str]:
        """The parameter of each column that has one."""
        columns: dict[int, str] = {}
        for index, cell in enumerate(header):
            if index == self.frame_column or index in self.remarks or not cell.strip():
                continue
            name = self.names.find(cell)
            if name in columns.values() or (name is None and _fold(cell) == _FRAME):
                raise AnimGraphError(f"there are two columns for '{name or _FRAME}'")
            if name is None:
                hint = suggestion(cell, self.parameters)
                heading = cell.strip()[:80]
                raise AnimGraphError(f"column {heading!r} is not one of the graph's parameters{hint}")
            columns[index] = name
        return columns

    def _is_remarks(self, heading: str, column: int, rows: list[_Row]) -> bool:
        """Whether a column cannot be a misspelt parameter, as neither its name nor a cell is like one."""
        if not heading.strip() or get_close_matches(_fold(heading), list(map(_fold, self.parameters))):
            return False
        cells = {row[column].strip().removeprefix(TEXT_MARK) for _, row in rows if column < len(row)} - {""}
        return not self.names.find(heading) and not any(
            not re.search(r"[^\W\deE]", cell)
            or _fold(cell) in _WORDS
            or any(choices.find(cell) for choices in self.choices.values())
            for cell in cells
        )

    def _is_comment(self, first: str) -> bool:
        if not first.lstrip().startswith("#") or _ERROR_VALUE.fullmatch(first.strip()):
            return False
        return not (0 in self.columns and self.choices[self.columns[0]].find(first))

    def _numbers_with_commas(self) -> Iterator[str]:
        kinds = {index: self.parameters[name].type for index, name in self.columns.items()}
        for _, row in self.rows:
            for index, cell in enumerate(row):
                if "," in cell and kinds.get(index) != "choice" and index not in self.remarks:
                    yield from _parts(cell) if kinds.get(index) == "vector" else (cell.strip(),)

    def _add_row(self, row: list[str], keys: Keys) -> None:
        cells = {index: cell for index, cell in enumerate(row) if cell.strip() and index not in self.remarks}
        if not cells:
            return
        frame_cell = cells.pop(self.frame_column, "")
        if extra := [cell for index, cell in cells.items() if index not in self.columns]:
            hint = "; a number with a decimal comma needs quotes, or semicolons between cells"
            hint *= extra[0].isdigit()
            raise AnimGraphError(f"{extra[0][:40]!r} is in a column that has no name{hint}")
        name = _FRAME
        try:
            frame = _FRAMES.parse(self._number(frame_cell))
            for index, cell in cells.items():
                value = self._value(cell, name := self.columns[index])
                if keys[name].setdefault(frame, value) != value:
                    raise AnimGraphError(f"already has another value on frame {frame:g}")
        except AnimGraphError as error:
            raise AnimGraphError(f"'{name}' {error}") from None

    def _value(self, cell: str, name: str) -> Any:
        parameter, field = self.parameters[name], self.fields[name]
        if parameter.type == "choice":
            return parameter.choices.index(self.choices[name].find(cell) or field.parse(cell.strip()))
        if parameter.type == "vector":
            return field.parse([self._number(part) for part in _parts(cell)])
        if parameter.type in ("boolean", "trigger"):
            return field.parse(_WORDS.get(_fold(cell).removeprefix(TEXT_MARK), cell))
        return field.parse(self._number(cell))

    def _number(self, cell: str) -> float | str:
        """The number, or the cell as it is for the field to refuse."""
        cell = cell.strip().removeprefix(TEXT_MARK).translate(_PLAIN)
        if _THOUSANDS.fullmatch(cell) and not self.has_decimal_commas:
            whole, decimal = cell.replace(",", ""), cell.replace(",", ".")
            raise AnimGraphError(f"is {cell}, which could mean {whole} or {decimal}; write one of those")
        if self.has_decimal_commas and _THOUSANDS.fullmatch(cell.replace(".", ",")) and "." in cell:
            raise AnimGraphError(f"is {cell} in a file with decimal commas; leave out thousands separators")
        if _NUMBER.fullmatch(plain := cell.replace(",", ".")):
            return float(plain)
        if _GROUPED.fullmatch(cell):
            raise AnimGraphError(f"is {shown(cell)}; leave out thousands separators")
        return cell


#: A typeset minus, and the full-width signs and digits of East Asian keyboards.
_PLAIN = {0x2212: "-"} | {ord(sign) + 0xFEE0: sign for sign in "+-.,0123456789"}


def _parts(vector: str) -> list[str]:
    bare = vector.strip().removeprefix(TEXT_MARK).strip("()[] ")
    return re.split(r"[,;]?\s+|;", bare) if re.search(r"[\s;]", bare) else bare.split(",")
