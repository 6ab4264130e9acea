"""The cells of a file, by column, with errors that point at their line."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from morlrun.arrays import FloatArray, IntArray
from morlrun.errors import UserError
from morlrun.readers.cells import (
    CellError,
    Index,
    Texts,
    composed,
    distinct,
    matching,
    to_fractions,
    to_numbers,
    to_seconds,
)
from morlrun.readers.csv_layout import Layout, column_key, loosely, records
from morlrun.readers.files import Source, open_text

ROW_NUMBERS = {"#", "fruit", "id", "index", "leaf", "no", "no.", "nr", "number", "row"}
_FAULTY_LABELS = (
    (r"^$", "is empty"),
    (r'[\x00-\x1f]|^"', "holds a line break, a stray quote or a control code; remove it"),
    (r"^\d[.,]\d+E\+\d\d$", "was rounded by a spreadsheet; format the column as text"),
)


class Labels(NamedTuple):
    """A column of names or ids. They stay text: `007` is not `7`, and `NA` is not missing."""

    codes: IntArray
    names: list[str]
    """In order of first appearance, with accents composed (NFC)."""
    written: list[str]
    """The same, with accents as the file first has them."""

    def lookalikes(self) -> list[tuple[int, int]]:
        """Pairs of codes whose names differ only as `Low` and `low` do, or `7` and `7.0`."""
        seen: dict[str, int] = {}
        firsts = (seen.setdefault(loosely(name), code) for code, name in enumerate(self.names))
        return [(first, code) for code, first in enumerate(firsts) if first != code]


def shown(value: str) -> str:
    """A user's text, fit for a message of one line."""
    return repr(value if len(value) <= 60 else value[:57] + "...")


class Table:
    """Columns are named loosely (see `column_key`). Rows count from 0, without blank ones."""

    def __init__(
        self,
        source: Source,
        layout: Layout,
        columns: dict[str, Texts],
        rows: IntArray | None = None,
    ) -> None:
        self.source, self._layout, self._rows = source, layout, rows
        self.names = tuple(columns)
        """As the header writes them."""
        self._columns = {column_key(name): texts for name, texts in columns.items()}
        self.n_rows = len(columns[self.names[0]])
        self.notes: tuple[str, ...] = ()
        if not layout.encoding.startswith(("utf-8", "ascii")):
            name = layout.encoding.replace("cp125", "Windows-125").replace("utf", "UTF")
            self.notes = (f"{source.name} was read as {name}; if that is wrong, set encoding",)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._columns

    def texts(self, name: str) -> Texts:
        return self._columns[column_key(name)]

    def complete_rows(self) -> "Table":
        """The rows without an empty cell. The caller reports what it loses by that."""
        filled = reduce(pc.and_, (pc.not_equal(texts, "") for texts in self._columns.values()))
        columns = {name: self.texts(name).filter(filled) for name in self.names}
        return Table(self.source, self._layout, columns, np.flatnonzero(filled))

    def line(self, row: Index) -> int:
        """The line on which a row starts. It reads the file again, so keep it for messages."""
        row = row if self._rows is None else self._rows[row]
        if not self._layout.delimiter:
            return int(row) + 1
        with open_text(self.source, self._layout.encoding, "replace") as file:
            filled = (each for each in records(file, self._layout, self.source) if each.filled)
            return next(islice(filled, int(row), None)).line

    def error(self, row: Index, message: str) -> UserError:
        unit = "line" if self._layout.delimiter else "row"
        return UserError(f"{self.source}, {unit} {self.line(row)}: {message}")

    def cell_error(self, row: Index, name: str, problem: str) -> UserError:
        value = self.texts(name)[int(row)].as_py()
        if not value:
            return self.error(row, f"column {shown(name)} is empty; fill it in, or remove the row")
        return self.error(row, f"{shown(value)} in column {shown(name)} {problem}")

    def numbers(self, *names: str, fractions: bool = False) -> FloatArray:
        """Finite numbers `[rows, names]`. Columns read together must share their decimal mark."""
        convert = to_fractions if fractions else to_numbers
        return self._convert(names, convert).reshape(len(names), -1).T.copy()

    def all_numbers(self) -> FloatArray:
        """Every column as numbers, refusing one that only names or counts the rows."""
        for name in self.names:
            texts = self.texts(name)
            counts = texts[:4].to_pylist() in (["0", "1", "2", "3"], ["1", "2", "3", "4"])
            if (counts and column_key(name) in ROW_NUMBERS) or not matching(
                texts, r"^[^\pL]"
            ).any():
                raise self.cell_error(
                    0, name, "is a label; remove the column, as each must be numbers"
                )
        return self.numbers(*self.names)

    def seconds(self, name: str) -> FloatArray:
        """Dates or numbers, as seconds since 1970 `[rows]`."""
        return self._convert([name], to_seconds)

    def labels(self, *names: str, may_be_empty: bool = False) -> Labels:
        """Codes `[names * rows]`, one column after another, from one shared list of names."""
        codes, cells = distinct(self._joined(names))
        # A space before an opening quote leaves the quotes in the cell.
        cells = pc.replace_substring_regex(cells, r'^"(.*)"$', r"\1")
        for pattern, problem in _FAULTY_LABELS[may_be_empty:]:
            wrong = matching(cells, pattern)
            if wrong.any():
                column, row = divmod(int(wrong[codes].argmax()), self.n_rows)
                raise self.cell_error(row, names[column], problem)
        merged, tidy = distinct(composed(cells))
        if len(tidy) < len(cells):
            codes, cells = merged[codes], cells.take(np.unique(merged, return_index=True)[1])
        return Labels(codes, tidy.to_pylist(), cells.to_pylist())

    def _joined(self, names: Sequence[str]) -> Texts:
        return pa.chunked_array([chunk for name in names for chunk in self.texts(name).chunks])

    def _convert(
        self, names: Sequence[str], convert: Callable[[Texts, bool], FloatArray]
    ) -> FloatArray:
        try:
            return np.asarray(convert(self._joined(names), self._layout.delimiter == ";"))
        except CellError as error:
            column, row = divmod(error.index, self.n_rows)
            raise self.cell_error(row, names[column], str(error)) from None
