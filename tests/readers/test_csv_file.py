import csv
import io

import numpy as np
import pytest

from morlrun.errors import UserError
from morlrun.readers.csv_file import read_numbers, read_table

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
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
        (b"a,b\n" + b"1,2\n" * 9000 + b"\xe9,2\n", "not UTF-8"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_doubtful_file_is_refused_with_its_line(write, content, message):
    with pytest.raises(UserError, match=f"table.csv.*{message}"):
        read_numbers(write(content))


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(UserError, match="cannot read"):
        read_numbers(tmp_path)


def test_ids_stay_text(write):
    table = read_table(write("x,User ID\n1,007\n1,7\n1,NA\n1,e\u0301\n1,é\n1, 007\n"), ["user_id"])
    labels = table.labels("user_id")
    assert labels.names == ["007", "7", "NA", "é"]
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
