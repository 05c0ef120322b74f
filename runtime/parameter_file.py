"""The parameter file: a table of frames and values, as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .fields import Number
from .parameters import Parameter
from .player import LAST_FRAME
from .problems import AnimGraphError, suggestion
from .text_files import read_text

#: For each parameter in the file, its values by frame, in the form of `Values`.
Keys = dict[str, dict[float, Any]]

_FRAME = "frame"
_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "t", "y", "1", "1.0", "1,0"), True),
    **dict.fromkeys(("false", "no", "off", "f", "n", "0", "0.0", "0,0"), False),
}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def load_parameter_keys(path: str | Path, parameters: Mapping[str, Parameter]) -> Keys:
    text = read_text(Path(path))
    try:
        return _Table(text, parameters).keys()
    except (AnimGraphError, csv.Error) as fault:
        raise AnimGraphError(f"{path}: {fault}") from None


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _match(name: str, known: Iterable[str]) -> str | None:
    """The known name that is meant, forgiving letter case where that leaves no doubt."""
    alike = [candidate for candidate in known if _fold(candidate) == _fold(name)]
    return name if name in alike else alike[0] if len(alike) == 1 else None


class _Table:
    def __init__(self, text: str, parameters: Mapping[str, Parameter]) -> None:
        self.parameters = parameters
        self.header, self.rows = self._split(text)
        cells = [cell for _, row in self.rows for cell in row]
        #: Whether some cell proves that a comma marks decimals, which 1,250 alone does not.
        self.has_decimal_commas = any(
            re.fullmatch(r"[+-]?\d+,\d+", cell) and not _THOUSANDS.fullmatch(cell) for cell in cells
        )

    def keys(self) -> Keys:
        columns = [self._column(name) for name in self.header]
        for column in columns:
            if column and columns.count(column) > 1:
                raise AnimGraphError(f"there are two columns for '{column}'")
        keys: Keys = {name: {} for name in columns if name in self.parameters and name != _FRAME}
        for line, row in self.rows:
            try:
                if extra := [cell for i, cell in enumerate(row) if cell and not any(columns[i : i + 1])]:
                    raise AnimGraphError(f"'{extra[0]}' is in a column that has no name")
                self._add_row(dict(zip(columns, row, strict=False)), keys)
            except AnimGraphError as fault:
                raise AnimGraphError(f"line {line}: {fault}") from None
        if not any(keys.values()):
            raise AnimGraphError("there are no parameter values in it")
        return {name: dict(sorted(values.items())) for name, values in keys.items() if values}

    @staticmethod
    def _split(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
        """The header is the first row with a 'frame' cell. It decides the delimiter."""
        tables = []
        for delimiter in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
            rows = [(line, row) for line, row in rows if any(row) and not row[0].startswith("#")]
            for index, (_, row) in enumerate(rows):
                if _FRAME in map(_fold, row):
                    tables.append((row, [other for other in rows[index + 1 :] if other[1] != row]))
                    break
        if not tables:
            raise AnimGraphError(f"no row names a '{_FRAME}' column")
        return max(tables, key=lambda table: len(table[0]))

    def _column(self, name: str) -> str:
        if not name or _fold(name) == _FRAME:
            return _fold(name)
        if (parameter := _match(name, self.parameters)) is None:
            hint = suggestion(name, self.parameters)
            raise AnimGraphError(f"column '{name}' is not one of the graph's parameters{hint}")
        return parameter

    def _add_row(self, cells: Mapping[str, str], keys: Keys) -> None:
        column = _FRAME
        try:
            limits = Number("", minimum=-LAST_FRAME, maximum=LAST_FRAME)
            frame = limits.parse(self._number(cells.get(_FRAME, "")))
            for column, values in keys.items():
                if cell := cells.get(column):
                    value = self._value(cell, self.parameters[column])
                    if values.setdefault(frame, value) != value:
                        raise AnimGraphError(f"already has another value on frame {frame:g}")
        except AnimGraphError as fault:
            raise AnimGraphError(f"'{column}' {fault}") from None

    def _value(self, cell: str, parameter: Parameter) -> Any:
        if parameter.type == "choice":
            return parameter.encode(_match(cell, parameter.choices) or cell)
        if parameter.type == "vector":
            bare = cell.strip("()[] ")
            parts = re.split(r"[,;]?\s+|;", bare) if re.search(r"[\s;]", bare) else bare.split(",")
            return parameter.encode([self._number(part) for part in parts])
        if parameter.type in ("boolean", "trigger"):
            return parameter.encode(_WORDS.get(cell.casefold(), cell))
        return parameter.encode(self._number(cell))

    def _number(self, cell: str) -> float | str:
        """The number, or the cell as it is for the field to refuse."""
        if _THOUSANDS.fullmatch(cell) and not self.has_decimal_commas:
            whole, decimal = cell.replace(",", ""), cell.replace(",", ".")
            raise AnimGraphError(f"is {cell}, which could mean {whole} or {decimal}; write one of those")
        if self.has_decimal_commas and _THOUSANDS.fullmatch(cell.replace(".", ",")) and "." in cell:
            raise AnimGraphError(f"is {cell} in a file with decimal commas; leave out thousands separators")
        plain = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        return float(plain) if _NUMBER.fullmatch(plain) else cell
