"""Where a CSV file's header is, and what separates its cells."""

import csv
import io
import re
import statistics
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from morlrun.errors import UserError
from morlrun.readers.files import Source

# The comma comes last: in a file that uses any other, commas are decimal marks.
_DELIMITERS = "\t;|,"
_HEAD_LINES = 200
_NUMERAL = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


class Layout(NamedTuple):
    delimiter: str
    names: tuple[str, ...]
    """One for each cell of a row; "" where a column has no name."""
    header_line: int = 0
    """Counted from 1; 0 where the file has no header."""
    quoted: bool = True


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def column_key(name: str) -> str:
    """What `Next State`, `next-state` and `next_state` have in common."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def open_text(source: Source, errors: str = "strict") -> io.TextIOWrapper:
    return io.TextIOWrapper(source.open("rb"), "utf-8-sig", errors, newline="")


def records(
    lines: Iterable[str], layout: Layout, source: Source, strict: bool = False
) -> Iterator[Record]:
    """The rows below the header, with the line on which each starts. Slow but exact."""
    reader = csv.reader(
        islice(lines, layout.header_line, None),
        delimiter=layout.delimiter,
        quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
        strict=strict,
    )
    line = layout.header_line + 1
    try:
        for cells in reader:
            yield Record(line, cells)
            line = layout.header_line + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f'{source}, line {line}: a quote (") opens a cell and does not end it ({error}); '
            'close it, and write a quote inside a cell as ""'
        ) from error


def find_layout(source: Source, required: Sequence[str]) -> Layout:
    """The header is the line that names the most `required` columns, or else the first full one."""
    with open_text(source) as file:
        lines = list(islice(file, _HEAD_LINES))
    tables = {delimiter: _filled_records(lines, delimiter) for delimiter in _DELIMITERS}
    if not any(tables.values()):
        raise UserError(f"{source} is empty; it needs a header and at least one row")
    wanted = set(map(column_key, required))
    matches, delimiter, header = max(
        (
            (len(wanted.intersection(map(column_key, row.cells))), delimiter, row)
            for delimiter, rows in tables.items()
            for row in rows
        ),
        key=lambda candidate: (candidate[0], candidate[0] and candidate[2].filled),
    )
    if not matches:
        delimiter, header = _header_by_shape(tables)
    names = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in header.cells]
    if all(_NUMERAL.fullmatch(name) for name in names if name):
        raise UserError(
            f"{source}, line {header.line}: found numbers where the header should be; "
            "add a first line that names every column"
        )
    # A separator may trail the header alone, or the rows alone.
    below = [len(row.cells) for row in tables[delimiter] if row.line > header.line]
    named = max(index for index, name in enumerate(names) if name) + 1
    width = max(named, statistics.mode(below or [0]))
    return Layout(delimiter, (*names[:named], *[""] * (width - named)), header.line)


def _filled_records(lines: list[str], delimiter: str) -> list[Record]:
    """The rows that hold anything, each with the line on which it ends."""
    reader = csv.reader(
        (line[:100_000] for line in lines), delimiter=delimiter, skipinitialspace=True
    )
    rows = []
    try:
        for cells in reader:
            rows.append(Record(reader.line_num, cells))
    except csv.Error:
        pass  # Under a wrong delimiter quotes need not pair up; the rows so far are enough.
    return [row for row in rows if row.filled]


def _header_by_shape(tables: dict[str, list[Record]]) -> tuple[str, Record]:
    widths = {
        delimiter: statistics.median_high(row.filled for row in rows)
        for delimiter, rows in tables.items()
        if rows
    }
    delimiter = next((each for each, width in widths.items() if width > 1), list(widths)[-1])
    rows = tables[delimiter]
    index = next(index for index, row in enumerate(rows) if row.filled >= widths[delimiter])
    numeric = any(_NUMERAL.fullmatch(cell.strip()) for cell in rows[index].cells)
    if numeric and index and rows[index - 1].filled > 1:
        index -= 1  # A header that leaves a column unnamed.
    return delimiter, rows[index]
