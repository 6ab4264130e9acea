"""The one reader of delimited files, as people and spreadsheets save them.

It imports pyarrow, so a module that a YAML file names imports it inside a method.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from morlrun.arrays import FloatArray
from morlrun.errors import UserError
from morlrun.readers.cells import Texts, matching
from morlrun.readers.csv_layout import Layout, column_key, find_layout, open_text, records
from morlrun.readers.csv_table import Table, shown
from morlrun.readers.files import Source, reading

_BLOCK_BYTES = 4 << 20
_ROW_NUMBERS = {"#", "fruit", "id", "index", "leaf", "no", "no.", "nr", "number", "row"}


def read_numbers(path: Path) -> tuple[tuple[str, ...], FloatArray]:
    """A file of numbers only: its column names as written, and its values `[rows, columns]`."""
    table = read_table(path)
    for name in table.names:
        texts = table.texts(name)
        counts = texts[:4].to_pylist() in (["0", "1", "2", "3"], ["1", "2", "3", "4"])
        if (counts and column_key(name) in _ROW_NUMBERS) or not matching(texts, r"^[^\pL]").any():
            raise table.cell_error(
                0, name, "is a label; remove the column, as each must be numbers"
            )
    return table.names, table.numbers(*table.names)


def read_table(
    source: Source,
    required: Sequence[str] = (),
    optional: Sequence[str] | None = None,
    mend: str = "rename a column to that",
    machine_written: bool = False,
) -> Table:
    """Read the `required` columns, and those `optional` that exist (None: all the others).

    `mend` follows the message about a missing column. In a `machine_written` file the other
    columns are not even checked, which matters where they hold gigabytes of free text.
    """
    with reading(source):
        layout = find_layout(source, required)
    where = f"{source}, line {layout.header_line}"
    keys = [column_key(name) for name in layout.names]
    for name in required:
        if column_key(name) not in keys:
            found = ", ".join(shown(name) for name in layout.names[:12] if name)
            raise UserError(f"{where}: there is no column {shown(name)} among {found}; {mend}")
    wanted = set(keys if optional is None else map(column_key, [*required, *optional]))
    names = [name for name, key in zip(layout.names, keys, strict=True) if name and key in wanted]
    for name in names:
        if keys.count(column_key(name)) > 1:
            raise UserError(f"{where}: two columns are named {shown(name)}; rename one")
    table = read_columns(source, layout, names, machine_written, all_named=not required)
    repeats = reduce(pc.and_, (pc.equal(table.texts(name), name) for name in names[:2]))
    if pc.any(repeats).as_py():
        raise table.error(pc.index(repeats, True).as_py(), "the header appears again; remove it")
    return table


def read_columns(
    source: Source,
    layout: Layout,
    names: Sequence[str],
    machine_written: bool = True,
    all_named: bool = False,
) -> Table:
    """Read some columns of a file whose layout is known."""
    kept = [layout.names.index(name) for name in names]
    loaded = kept if machine_written else list(range(len(layout.names)))
    # Values past the last name mean that a row has slipped, as with an unquoted decimal comma.
    unnamed = [
        index
        for index in loaded
        if not (layout.names[index] if all_named else any(layout.names[index:]))
    ]
    chunks: dict[int, list[Texts]] = {index: [] for index in kept + unnamed}
    spans_lines = False
    with reading(source):
        for batch in _batches(source, layout, loaded):
            spans_lines = spans_lines or any(map(_has_line_break, batch.values()))
            for index, texts in _without_blank_rows(batch).items():
                if index in chunks:
                    chunks[index].append(texts)
        if spans_lines and not machine_written:
            # pyarrow lets a stray quote swallow the rows after it; the strict parser objects.
            with open_text(source) as file:
                deque(records(file, layout, source, strict=True), maxlen=0)
    columns = {index: pa.chunked_array(texts, pa.string()) for index, texts in chunks.items()}
    table = Table(source, layout, {layout.names[index]: columns[index] for index in kept})
    if table.n_rows == 0:
        raise UserError(f"{source} has no rows of data; add some, or check that it is complete")
    for index in unnamed:
        row = pc.index(pc.not_equal(columns[index], ""), True).as_py()
        if row >= 0:
            raise table.error(
                row,
                f"{shown(columns[index][row].as_py())} is in column {index + 1}, which has no "
                f"name; name or remove the column, and quote values that hold {layout.delimiter!r}",
            )
    return table


def _batches(source: Source, layout: Layout, loaded: list[int]) -> Iterator[dict[int, Texts]]:
    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(layout.delimiter, "").strip() else "skip"

    numbered = [str(index) for index in range(len(layout.names))]
    try:
        with source.open("rb") as file:
            reader = pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(
                    column_names=numbered,
                    skip_rows=layout.header_line,
                    block_size=_BLOCK_BYTES,
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=layout.delimiter,
                    quote_char='"' if layout.quoted else False,
                    newlines_in_values=layout.quoted,
                    invalid_row_handler=skip_if_blank,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(numbered, pa.string()),
                    include_columns=[numbered[index] for index in loaded],
                ),
            )
            for batch in reader:
                yield dict(zip(loaded, batch.columns, strict=True))
    except pa.ArrowInvalid as error:
        if _explain(source, layout):
            raise UserError(f"{source} cannot be read ({error}); export it again") from error


def _explain(source: Source, layout: Layout) -> int:
    """Raise for the first row of a wrong length, or else count the rows."""
    count = 0
    with open_text(source, errors="strict" if layout.header_line else "replace") as file:
        for row in records(file, layout, source):
            if row.filled and len(row.cells) != len(layout.names):
                raise UserError(
                    f"{source}, line {row.line}: {shown(layout.delimiter.join(row.cells))} has "
                    f"{len(row.cells)} cells where {len(layout.names)} are expected; mend or "
                    "remove the line, or fetch the file again if it is cut short"
                )
            count += bool(row.filled)
    return count


def _has_line_break(texts: Texts) -> bool:
    content = texts.buffers()[2].to_pybytes()
    return b"\n" in content or b"\r" in content


def _without_blank_rows(batch: dict[int, Texts]) -> dict[int, Texts]:
    trimmed = {index: pc.utf8_trim_whitespace(texts) for index, texts in batch.items()}
    filled = reduce(pc.or_, (pc.not_equal(texts, "") for texts in trimmed.values()))
    if filled.false_count == 0:
        return trimmed
    return {index: texts.filter(filled) for index, texts in trimmed.items()}
