"""A file's columns: where its header is, and what separates its cells."""

import codecs
import csv
import re
import statistics
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from morlrun.errors import UserError
from morlrun.readers.files import Source, encoding_of, open_bytes, open_text, reading, suffix_of

# The comma comes last: in a file that uses any other, commas are decimal marks.
_DELIMITERS = "\t;|,"
_HEAD_LINES = 200
_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_NUMERAL = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


class Layout(NamedTuple):
    delimiter: str
    """Empty for Parquet."""
    names: tuple[str, ...]
    """One for each cell of a row; "" where a column has no name."""
    header_line: int = 0
    """Counted from 1; 0 where the file has no header."""
    quoted: bool = True
    encoding: str = "utf-8"
    sample: tuple[list[str], ...] = ()
    """The first rows."""

    def find(self, name: str) -> str | None:
        """A column's name as the header writes it."""
        return next(
            (own for own in self.names if own and column_key(own) == column_key(name)), None
        )

    def holds_numbers(self, name: str) -> bool:
        """Whether a column's first values are numbers."""
        at = self.names.index(name)
        cells = [cell for row in self.sample for one in row[at : at + 1] if (cell := one.strip())]
        return 2 * sum(bool(_NUMERAL.fullmatch(cell)) for cell in cells) > len(cells)


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def column_key(name: str) -> str:
    """What `Next State`, `next-state` and `next_state` have in common."""
    name = _RECBOLE_TYPE.sub("", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"[\s_-]+", "", name)


def loosely(name: str) -> str:
    """A name without what typing or a spreadsheet may have changed in it."""
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", name) if name.endswith("0") else name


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


def find_layout(
    source: Source,
    expected: Sequence[str],
    encoding: str | None = None,
    header: Sequence[str] | None = None,
    or_else: str = "",
) -> Layout:
    """`expected` names help to find the header line, and `header` stands in where there is none.

    `or_else` ends the message about a missing header.
    """
    suffix = suffix_of(source)
    if suffix in (".xlsx", ".xls", ".ods"):
        raise UserError(f'{source} is a workbook; save the sheet as "CSV UTF-8"')
    with reading(source):
        if suffix in (".parquet", ".pq"):
            return _parquet_layout(source)
        encoding = codecs.lookup(encoding or encoding_of(source)).name
        with open_text(source, encoding) as file:
            lines = [line.lstrip("\ufeff") for line in islice(file, _HEAD_LINES)]
    if any("\0" in line for line in lines):
        raise UserError(
            f'{source} is not {encoding} text; save it as "CSV UTF-8", set encoding, or end its '
            "name in .gz, .zip or .parquet if it is one of those"
        )
    quoted = suffix not in (".inter", ".item")  # RecBole's files quote nothing
    tables = {each: _filled_records(lines, each, quoted) for each in _DELIMITERS}
    if not any(tables.values()):
        raise UserError(f"{source} is empty; it needs a header and at least one row")
    if header is None:
        layout = _header_in(source, tables, expected, or_else)
    else:
        tables[" "] = _filled_records(lines, " ", quoted)
        layout = _header_given(source, tables, header)
    rows = (row.cells for row in tables[layout.delimiter] if row.line > layout.header_line)
    return layout._replace(quoted=quoted, encoding=encoding, sample=tuple(rows))


def _parquet_layout(source: Source) -> Layout:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        with open_bytes(source) as file:
            table = ParquetFile(file)
            rows = [
                [str(value) for value in row.values()]
                for batch in islice(table.iter_batches(_HEAD_LINES), 1)
                for row in batch.to_pylist()
            ]
    except pa.ArrowInvalid as error:
        raise UserError(f"{source} is cut short or is not Parquet; export it again") from error
    # pandas stores its row numbers as a column.
    names = ("" if name.startswith("__index_level_") else name for name in table.schema_arrow.names)
    return Layout("", tuple(names), sample=tuple(rows))


def _header_given(source: Source, tables: dict[str, list[Record]], names: Sequence[str]) -> Layout:
    widths = {
        each: statistics.mode([len(row.cells) for row in rows] or [0])
        for each, rows in tables.items()
    }
    delimiter = next((each for each, width in widths.items() if width == len(names)), None)
    if delimiter is None:
        found = next((width for width in widths.values() if width > 1), 1)
        raise UserError(
            f"header names {len(names)} columns, and the rows of {source} have {found}; "
            "give a name for each, in their order"
        )
    return Layout(delimiter, tuple(names))


def _header_in(
    source: Source, tables: dict[str, list[Record]], expected: Sequence[str], or_else: str
) -> Layout:
    """The header is the line that has the most `expected` names, or else the first full one."""
    wanted = set(map(column_key, expected))
    matches, delimiter, header = max(
        (
            (len(wanted.intersection(map(column_key, row.cells))), delimiter, row)
            for delimiter, rows in tables.items()
            for row in rows
        ),
        key=lambda candidate: (candidate[0], candidate[0] and candidate[2].filled),
    )
    # One name alone may be a value in a row, or a word of a title.
    if matches < min(len(wanted), 2) or not wanted:
        delimiter, header = _header_by_shape(tables)
        matches = len(wanted.intersection(map(column_key, header.cells)))
    names = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in header.cells]
    numeric = [bool(_NUMERAL.fullmatch(name)) for name in names if name]
    if all(numeric) or (any(numeric) and expected and not matches):
        raise UserError(
            f"{source}, line {header.line}: found numbers where the header should be; "
            f"add a header, which is a first line that names every column{or_else}"
        )
    # A separator may trail the header alone, or the rows alone.
    below = [len(row.cells) for row in tables[delimiter] if row.line > header.line]
    named = max(index for index, name in enumerate(names) if name) + 1
    width = max(named, statistics.mode(below or [0]))
    return Layout(delimiter, (*names[:named], *[""] * (width - named)), header.line)


def _filled_records(lines: list[str], delimiter: str, quoted: bool) -> list[Record]:
    """The rows that hold anything, each with the line on which it ends."""
    reader = csv.reader(
        (line[:100_000] for line in lines),
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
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
