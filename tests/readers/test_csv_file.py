import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from morlrun.errors import UserError
from morlrun.readers.csv_file import read_table


def read_numbers(path, **settings):
    table = read_table(path, **settings)
    return table.names, table.all_numbers()


SAVED = {
    "clean": "protein,fibré\n1.5,-2\n0.25,1200\n",
    "mark and CRLF": "\ufeffprotein,fibré\r\n1.5,-2\r\n0.25,1200",
    "CR": "protein,fibré\r1.5,-2\r0.25,1200\r",
    "semicolons": "protein;fibré\n1,5;-2\n0,25;1.200\n",
    "semicolons and points": "protein;fibré\n1.5;-2\n0.25;1200\n",
    "sep line": "sep=;\nprotein;fibré\n1,5;-2\n0,25;1 200\n",
    "tabs": "protein\tfibré\n1,5\t\u22122\n25%\t1,2E+3\n",
    "quoted commas": 'protein,fibré\n"1,5",-2\n"0,25",1200\n',
    "thousands": 'protein,fibré\n1.5,-2\n0.25,"1,200"\n',
    "title": "Fruits of 2024,\n\n,\nprotein,fibré\n1.5,-2\n0.25,1200\n",
    "blank rows": "protein,fibré\n\n1.5,-2\n,\n  \n,,,\n0.25,1200\n\n",
    "spaces": ' protein , "fibre\u0301"\n 1.5 , -2\n0.25,\u00a01200\n',
    "trailing separators": "protein,fibré\n1.5,-2,\n0.25,1200,\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_gives_the_same_numbers(write, form):
    names, values = read_numbers(write(SAVED[form]))
    assert names == ("protein", "fibré")
    assert values.tolist() == [[1.5, -2], [0.25, 1200]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("1,2\n3,4\n", "line 1: found numbers where the header should be"),
        ("a,A\n1,2\n", "two columns are named 'a'"),
        ("Title\n\na,b\n1,2\n\n,\n3,x\n", "line 7: 'x' in column 'b' is not a number"),
        ("a,b\n1,2\n3,\n5,6\n", "line 3: column 'b' is empty"),
        ("a,b\n1,2\nnan,4\n", "line 3: 'nan' in column 'a' is not a finite number"),
        ("a,b\n1,2\n3,1e999\n", "line 3: '1e999' in column 'b' is not a finite"),
        ("a,b\n1,2\n3,4\n5\n", "line 4: '5' has 1 cells where 2 are expected"),
        ("a;b\n1.234;2\n", "line 2: '1.234' .* decimal mark or a thousands separator"),
        ('a,b\n"1,234",2\n', "line 2: '1,234' .* decimal mark or a thousands separator"),
        ("a;b\n1,5;2,5\n3.5;4,5\n", "line 3: '3.5' in column 'a' has another decimal mark"),
        ("a,b\n1,5,2\n2,5,3\n", "line 2: '2' is in column 3, which has no name"),
        (",a,b\n0,1,2\n1,2,3\n", "line 2: '0' is in column 1, which has no name"),
        ("ID,a\n1,5\n2,5\n3,5\n4,5\n", "column 'ID' is a label"),
        ("name,a\nfig,5\nplum,5\n", "column 'name' is a label"),
        ("a,b\n1,2\na,b\n3,4\n", "line 3: the header appears again"),
        ("a,b\n1,2\n".encode("utf-16-le"), "not utf-8 text; .* set encoding"),
        ("a,b\n1,2\n3,x\n".encode("utf-16"), "line 3: 'x'"),
        ("a,b\n1/2,2\n", "line 2: '1/2' .* not a number"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_doubtful_file_is_refused_with_its_line(write, content, message):
    with pytest.raises(UserError, match=f"table.csv.*{message}"):
        read_numbers(write(content))


@pytest.mark.parametrize(
    ("encoding", "named"), [("cp1252", "Windows-1252"), ("utf-16", "UTF-16"), ("utf-8-sig", None)]
)
def test_excels_encodings_are_read_and_named(write, encoding, named):
    # The only accents come late, where a look at the first rows would miss them.
    path = write(("id\tn\r\n" + "tea\t1\r\n" * 9000 + "ÉÉÉ €\t2\r\n").encode(encoding))
    table = read_table(path, ["id"])
    assert table.labels("id").names == ["tea", "ÉÉÉ €"]
    assert [named in note for note in table.notes] == ([True] if named else [])


def test_a_setting_overrides_the_encoding(write):
    path = write("\n".join(["id,n", "щи,1"]).encode("cp1251"))
    assert read_table(path, ["id"], encoding="cp1251").labels("id").names == ["щи"]
    late = write(b"id,n\n" + b"a,1\n" * 9000 + b"\xe9,2\n", "late.csv")
    for wrong in (path, late):
        with pytest.raises(UserError, match="not utf-8 text; set encoding"):
            read_table(wrong, ["id"], encoding="utf-8")


def zipped(content, *others):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in ("data/t.csv", "__MACOSX/data/._t.csv", "README.txt", *others):
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("t.csv.gz", gzip.compress),
        ("T.BZ2", bz2.compress),
        ("t.xz", lzma.compress),
        ("t.zip", zipped),
    ],
)
def test_a_compressed_file_is_read_unless_cut_short(write, name, pack):
    packed = pack(SAVED["semicolons"].encode("cp1252"))
    names, values = read_numbers(write(packed, name))
    assert (names, values.tolist()) == (("protein", "fibré"), [[1.5, -2], [0.25, 1200]])
    with pytest.raises(UserError, match="cut short"):
        read_numbers(write(packed[:-30], name))


def test_a_zip_of_several_tables_and_a_workbook_are_refused(write):
    with pytest.raises(UserError, match=r"holds 't\.csv', 'u\.csv'; unpack it"):
        read_table(write(zipped("a\n1\n", "u.csv"), "t.zip"))
    with pytest.raises(UserError, match="is a workbook"):
        read_table(write(zipped(""), "t.xlsx"))


def test_parquet_keeps_its_values(tmp_path, write):
    columns = {
        "id": pd.Categorical(["007", "é"]),
        "n": [0.1, 1e-7],
        "liked": [True, False],
        "at": pd.to_datetime([1714608000, 1738281600], unit="s", utc=True).tz_convert(
            "Asia/Tehran"
        ),
        "tags": [["a", "b"], []],
        "gap": [1, None],
    }
    pd.DataFrame(columns, index=[7, 3]).to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert table.names == tuple(columns)
    assert table.labels("id").names == ["007", "é"]
    assert table.numbers("n", "liked").tolist() == [[0.1, 1], [1e-7, 0]]
    assert table.seconds("at").tolist() == [1714608000, 1738281600]
    assert table.texts("tags").to_pylist() == ["a|b", ""]
    with pytest.raises(UserError, match="row 2: column 'gap' is empty"):
        table.numbers("gap")
    with pytest.raises(UserError, match="not Parquet"):
        read_table(write("a,b\n1,2\n", "text.parquet"))


@pytest.mark.parametrize("separator", ",;\t ")
def test_a_setting_stands_in_for_a_header(write, separator):
    path = write("\ufeffann,4\nbob,x\n".replace(",", separator))
    table = read_table(path, ["id", "n"], header=["id", "n"])
    assert table.labels("id").names == ["ann", "bob"]
    with pytest.raises(UserError, match="line 2: 'x'"):
        table.numbers("n")
    with pytest.raises(UserError, match=r"header names 3 columns, and .* have 2"):
        read_table(path, ["id"], header=["id", "n", "more"])


def test_a_first_row_of_values_is_not_offered_as_names(write):
    with pytest.raises(UserError, match=r"line 1: .* add a header"):
        read_table(write("ann,tea,4\nbob,item,2\n"), ["user", "item"])


def test_fractions_where_they_are_allowed(write):
    table = read_table(write("p;q\n1/3;0,5\n-2 / 8;1/0\n"))
    assert table.numbers("p", fractions=True)[:, 0].tolist() == [1 / 3, -0.25]
    with pytest.raises(UserError, match="line 3: '1/0'"):
        table.numbers("p", "q", fractions=True)


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(UserError, match="cannot read"):
        read_numbers(tmp_path)


def test_ids_stay_text(write):
    table = read_table(write("x,User ID\n1,007\n1,7\n1,NA\n1,e\u0301\n1,é\n1, 007\n"), ["user_id"])
    labels = table.labels("user_id")
    assert labels.names == ["007", "7", "NA", "é"]
    assert labels.written == ["007", "7", "NA", "e\u0301"]
    assert labels.codes.tolist() == [0, 1, 2, 3, 3, 0]


def test_an_id_that_a_spreadsheet_rounded_is_refused(write):
    with pytest.raises(UserError, match=r"line 3: .* rounded by a spreadsheet"):
        read_table(write("id,x\n12,1\n1.23457E+11,1\n"), ["id"]).labels("id")


def test_a_stray_quote_in_an_unused_column_cannot_swallow_rows(write):
    path = write('id,note\n1,fine\n2,"Weird Al\n3,lost\n4,"Bob" said\n')
    with pytest.raises(UserError, match="line 3: a quote"):
        read_table(path, ["id"], ())


def test_lines_are_counted_through_cells_that_span_lines(write):
    table = read_table(write('n,note\n1,"two\nlines"\nx,\n'), ["n"], ())
    with pytest.raises(UserError, match="line 4: 'x'"):
        table.numbers("n")


@pytest.mark.parametrize(
    "times",
    [
        ("1714608000", "1738281600"),
        ("1714608000000", "1738281600000"),
        ("2024-05-02", "2025-01-31 00:00"),
        ("2024-05-02T02:00:00+02:00", "2025-01-31T00:00:00Z"),
        ("2024-05-02 00:00:00.000 +0000", "2025-01-31 00:00:00.000 +0000"),
        ("2024/05/02", "2025/01/31"),
        ("02/05/2024", "31/01/2025"),
        ("5/2/2024 0:00", "1/31/2025 0:00"),
        ("5/2/2024 12:00 AM", "1/31/2025 12:00 AM"),
        ("02.05.2024", "31.01.2025"),
        ("2 May 2024", "31 Jan 2025"),
        ("May 2, 2024", "January 31, 2025"),
    ],
    ids=str,
)
def test_times_in_any_clear_form(write, times):
    table = read_table(write("t;x\n" + "".join(f"{time};1\n" for time in times)), ["t"])
    assert table.seconds("t").tolist() == [1714608000, 1738281600]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ("01/01/2024\n01/02/2024", "line 3: '01/02/2024' .* the day or the month first"),
        ("2024-01-01\ntoday", "line 3: 'today' .* not a time"),
        ("2024-01-01\n2024-02-30", "line 3: '2024-02-30' .* not a time"),
        ("13/01/2024\n01/13/2024", "line 3: .* not a time"),
        ("10:30\n11:00", "line 2: .* not a time"),
    ],
)
def test_doubtful_times_are_refused(write, times, message):
    with pytest.raises(UserError, match=message):
        read_table(write(f"t\n{times}\n"), ["t"]).seconds("t")


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_standard_library_writes_is_read_back(write, seed, monkeypatch):
    monkeypatch.setattr("morlrun.readers.csv_file._BLOCK_BYTES", 512)
    rng = np.random.default_rng(seed)
    delimiter, mark = ",;\t|"[seed % 4], ".,"[seed // 4 % 2]
    ids = ["x" + "".join(rng.choice(list('aé0,;|" '), 4)) + "y" for _ in range(300)]
    numbers = rng.normal(0, 1e3, 300)
    text = io.StringIO()
    rows = [(name, str(x).replace(".", mark)) for name, x in zip(ids, numbers, strict=True)]
    csv.writer(text, delimiter=delimiter).writerows([("Report",), (), ("Id", "Value"), *rows])
    table = read_table(write(text.getvalue()), ["id", "value"])
    labels = table.labels("id")
    assert [labels.names[code] for code in labels.codes] == ids
    assert table.numbers("value")[:, 0].tolist() == numbers.tolist()
