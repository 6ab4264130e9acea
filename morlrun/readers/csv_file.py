"""The one reader of tables, as people, spreadsheets and programs save them.

It imports pyarrow, so a module that a YAML file names imports it inside a method.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from morlrun.errors import UserError
from morlrun.readers.cells import Texts
from morlrun.readers.csv_layout import Layout, column_key, find_layout, records
from morlrun.readers.csv_table import Table, shown
from morlrun.readers.files import Source, open_bytes, open_text, reading, unzipped

_BLOCK_BYTES = 4 << 20


def read_table(
    source: Source,
    required: Sequence[str] = (),
    optional: Sequence[str] | None = None,
    mend: str = "rename a column to that",
    machine_written: bool = False,
    *,
    encoding: str | None = None,
    header: Sequence[str] | None = None,
) -> Table:
    """Read the `required` columns, and those `optional` that exist (None: all the others).

    `mend` follows the message about a missing column. In a `machine_written` file the other
    columns are not even checked, which matters where they hold gigabytes of free text.
    """
    source = unzipped(source)
    layout = find_layout(source, required, encoding, header)
    others = [
        name for name in (layout.names if optional is None else optional) if layout.find(name)
    ]
    return read_named(source, layout, [*required, *others], mend, machine_written, not required)


def read_named(
    source: Source,
    layout: Layout,
    required: Sequence[str],
    mend: str,
    machine_written: bool = False,
    all_named: bool = False,
) -> Table:
    """As `read_table`, for a caller that has looked at the header to choose its columns."""
    where = f"{source}, line {layout.header_line}" if layout.header_line else source
    for name in required:
        if not layout.find(name):
            found = ", ".join(shown(name) for name in layout.names[:12] if name)
            raise UserError(f"{where}: there is no column {shown(name)} among {found}; {mend}")
    wanted, keys = set(map(column_key, required)), list(map(column_key, layout.names))
    names = [name for name, key in zip(layout.names, keys, strict=True) if name and key in wanted]
    for name in names:
        if keys.count(column_key(name)) > 1:
            raise UserError(f"{where}: two columns are named {shown(name)}; rename one")
    table = read_columns(source, layout, names, machine_written or not layout.delimiter, all_named)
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
        for batch in (_text_batches if layout.delimiter else _parquet_batches)(
            source, layout, loaded
        ):
            spans_lines = spans_lines or any(map(_has_line_break, batch.values()))
            for index, texts in _without_blank_rows(batch).items():
                if index in chunks:
                    chunks[index].append(texts)
        if spans_lines and not machine_written:
            # pyarrow lets a stray quote swallow the rows after it; the strict parser objects.
            with open_text(source, layout.encoding) as file:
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


def _parquet_batches(
    source: Source, layout: Layout, loaded: list[int]
) -> Iterator[dict[int, Texts]]:
    from pyarrow.parquet import ParquetFile

    names = [layout.names[index] for index in loaded]
    try:
        with open_bytes(source) as file:
            for batch in ParquetFile(file).iter_batches(columns=names):
                yield {index: _as_texts(batch[layout.names[index]]) for index in loaded}
    except pa.ArrowException as error:
        raise UserError(f"{source} cannot be read ({error}); export it as CSV") from error


def _as_texts(values: pa.Array) -> Texts:
    """Typed values as a CSV file would hold them, so that one set of rules reads both."""
    kind = values.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        values = pc.binary_join(values.cast(pa.list_(pa.string())), "|")
    elif pa.types.is_timestamp(kind):
        values = values.cast(pa.timestamp("us"), safe=False)
    elif pa.types.is_boolean(kind):
        values = values.cast(pa.int8())
    return values.cast(pa.string()).fill_null("")


def _text_batches(source: Source, layout: Layout, loaded: list[int]) -> Iterator[dict[int, Texts]]:
    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(layout.delimiter, "").strip() else "skip"

    if layout.header_line and not layout.sample:
        return  # pyarrow's reading thread can abort a process that exits at once.
    numbered = [str(index) for index in range(len(layout.names))]
    try:
        with open_bytes(source) as file:
            reader = pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(
                    column_names=numbered,
                    skip_rows=layout.header_line,
                    block_size=_BLOCK_BYTES,
                    use_threads=False,
                    encoding=layout.encoding,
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
    with open_text(source, layout.encoding, "strict" if layout.quoted else "replace") as file:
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
    content = bytes(texts.buffers()[2] or b"")
    return b"\n" in content or b"\r" in content


def _without_blank_rows(batch: dict[int, Texts]) -> dict[int, Texts]:
    trimmed = {index: pc.utf8_trim_whitespace(texts) for index, texts in batch.items()}
    filled = reduce(pc.or_, (pc.not_equal(texts, "") for texts in trimmed.values()))
    if filled.false_count == 0:
        return trimmed
    return {index: texts.filter(filled) for index, texts in trimmed.items()}
