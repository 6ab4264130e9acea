"""The cells of a CSV file, by column, with errors that point at their line."""

import re
import unicodedata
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
    distinct,
    matching,
    to_numbers,
    to_seconds,
)
from morlrun.readers.csv_layout import Layout, column_key, open_text, records
from morlrun.readers.files import Source


class Labels(NamedTuple):
    """A column of names or ids. They stay text: `007` is not `7`, and `NA` is not missing."""

    codes: IntArray
    names: list[str]
    """In order of first appearance."""

    def lookalikes(self) -> list[tuple[int, int]]:
        """Pairs of codes whose names differ only as `Low` and `low` do, or `7` and `7.0`."""
        seen: dict[str, int] = {}
        firsts = (seen.setdefault(loosely(name), code) for code, name in enumerate(self.names))
        return [(first, code) for code, first in enumerate(firsts) if first != code]


def loosely(name: str) -> str:
    """A name without what typing or a spreadsheet may have changed in it."""
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", name) if name.endswith("0") else name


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
        self.unread = tuple(name for name in layout.names if name and name not in columns)
        self.n_rows = len(columns[self.names[0]])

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
        with open_text(self.source, errors="replace") as file:
            filled = (each for each in records(file, self._layout, self.source) if each.filled)
            return next(islice(filled, int(row), None)).line

    def error(self, row: Index, message: str) -> UserError:
        return UserError(f"{self.source}, line {self.line(row)}: {message}")

    def cell_error(self, row: Index, name: str, problem: str) -> UserError:
        value = self.texts(name)[int(row)].as_py()
        if not value:
            return self.error(row, f"column {shown(name)} is empty; fill it in, or remove the row")
        return self.error(row, f"{shown(value)} in column {shown(name)} {problem}")

    def numbers(self, *names: str) -> FloatArray:
        """Finite numbers `[rows, names]`. Columns read together must share their decimal mark."""
        return self._convert(names, to_numbers).reshape(len(names), -1).T.copy()

    def seconds(self, name: str) -> FloatArray:
        """Dates or numbers, as seconds since 1970 `[rows]`."""
        return self._convert([name], to_seconds)

    def labels(self, *names: str) -> Labels:
        """Codes `[names * rows]`, one column after another, from one shared list of names."""
        codes, written = distinct(self._joined(names))
        # A space before an opening quote leaves the quotes in the cell.
        tidy = pc.replace_substring_regex(pc.utf8_normalize(written, "NFC"), r'^"(.*)"$', r"\1")
        merged, tidy = distinct(tidy)
        codes = codes if len(tidy) == len(written) else merged[codes]
        for pattern, problem in (
            (
                r'^$|[\x00-\x1f]|^"',
                "holds a line break, a stray quote or a control code; remove it",
            ),
            (r"^\d[.,]\d+E\+\d\d$", "was rounded by a spreadsheet; format the column as text"),
        ):
            wrong = matching(tidy, pattern)
            if wrong.any():
                column, row = divmod(int(wrong[codes].argmax()), self.n_rows)
                raise self.cell_error(row, names[column], problem)
        return Labels(codes, tidy.to_pylist())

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
