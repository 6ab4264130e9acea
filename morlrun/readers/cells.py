"""Columns of text as numbers and times, refusing whatever could be read in two ways."""

import re
import unicodedata
import warnings
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from morlrun.arrays import BoolArray, FloatArray, IntArray

Texts: TypeAlias = Any  # a pyarrow array of strings, chunked or not
Index: TypeAlias = int | np.integer[Any]

_SPACERS = " \u00a0\u202f\u2009'\u2019"
_LATEST_SECONDS = 1e11  # the year 5138: anything later counts milliseconds, or finer
_ISO_MEND = "write times as 2024-12-31 23:59:59 or as seconds since 1970"


class CellError(Exception):
    """What is wrong with the value at `index`, and the mend."""

    def __init__(self, index: Index, problem: str) -> None:
        super().__init__(problem)
        self.index = int(index)


def matching(texts: Texts, pattern: str) -> BoolArray:
    return np.asarray(pc.match_substring_regex(texts, pattern))


def distinct(texts: Texts) -> tuple[IntArray, Texts]:
    """The code of each text, and the distinct texts in order of appearance."""
    encoded = pc.dictionary_encode(texts)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return np.asarray(encoded.indices), encoded.dictionary


def composed(texts: Texts) -> Texts:
    """With each accent joined to its letter. Several releases of pyarrow's own call part them."""
    return pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()], pa.string())


def positions(texts: Texts, among: Texts) -> IntArray:
    """Where each text first occurs in `among`, or -1."""
    return np.asarray(pc.index_in(texts, among).fill_null(-1))


def _numeral(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{_SPACERS}]\d{{3}})+)"
    return rf"^[-+\x{{2212}}]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?([ \xa0]?%)?$"


def _cast(texts: Texts, kind: Any) -> Any:
    """The quick conversion of plainly written values, or None."""
    try:
        pc.cast(texts[:1000], kind)  # Failing on a whole column is slow.
        return pc.cast(texts, kind)
    except pa.ArrowInvalid:
        return None


def to_numbers(texts: Texts, point_may_group: bool) -> FloatArray:
    """Finite numbers, all written with one decimal mark.

    `point_may_group` says that the file comes from where 1.234 can mean 1234.
    """
    plain = None if point_may_group else _cast(texts, pa.float64())
    if plain is not None:
        numbers = np.asarray(plain)
    else:
        codes, values = distinct(texts)
        try:
            numbers = _written_numbers(values, point_may_group)[codes]
        except CellError as error:
            raise CellError((codes == error.index).argmax(), str(error)) from None
    finite = np.isfinite(numbers)
    if not finite.all():
        raise CellError(finite.argmin(), "is not a finite number; write one, or remove the row")
    return numbers


def to_fractions(texts: Texts, point_may_group: bool) -> FloatArray:
    """As `to_numbers`, and a whole number over another, such as 1/3."""
    fraction = r"^([-+]?\d+) ?/ ?(0*[1-9]\d*)$"
    if not pc.any(pc.match_substring(texts, "/")).as_py():
        return to_numbers(texts, point_may_group)
    below = pc.if_else(
        matching(texts, fraction), pc.replace_substring_regex(texts, fraction, r"\2"), "1"
    )
    above = pc.replace_substring_regex(texts, fraction, r"\1")
    return to_numbers(above, point_may_group) / to_numbers(below, False)


def _written_numbers(texts: Texts, point_may_group: bool) -> FloatArray:
    by_point, by_comma = matching(texts, _numeral(".", ",")), matching(texts, _numeral(",", "."))
    if not (by_point | by_comma).all():
        raise CellError(
            (by_point | by_comma).argmin(),
            "is not a number; write a plain one such as 2.5, or remove the row",
        )
    if not by_point.all() and not by_comma.all():
        raise CellError(
            min(~by_point, ~by_comma, key=np.count_nonzero).argmax(),
            "has another decimal mark than other numbers in the file; use one mark throughout",
        )
    if by_point.all() and by_comma.all():
        doubtful = matching(texts, "[.,]" if point_may_group else ",")
        if doubtful.any():
            raise CellError(
                doubtful.argmax(),
                "may have a decimal mark or a thousands separator; "
                "remove thousands separators, or add a fourth decimal",
            )
    decimal, thousands = ".," if by_point.all() else ",."
    plain = pc.replace_substring_regex(texts, f"[{thousands}{_SPACERS}%]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, decimal, "."), "\u2212", "-")
    numbers = np.asarray(pc.cast(plain, pa.float64()))
    return np.where(np.asarray(pc.ends_with(texts, "%")), numbers / 100, numbers)


def to_seconds(texts: Texts, point_may_group: bool) -> FloatArray:
    """Times as seconds since 1970. A date without a zone is in UTC."""
    if matching(texts[:1], f"{_numeral('.', ',')}|{_numeral(',', '.')}")[0]:
        seconds = to_numbers(texts, point_may_group)
        while np.median(seconds[:: len(seconds) // 1000 + 1]) > _LATEST_SECONDS:
            seconds = seconds / 1000
        return seconds
    for zone in (None, "UTC"):
        if (stamps := _cast(texts, pa.timestamp("us", zone))) is not None:
            return np.asarray(pc.cast(stamps, pa.int64()), np.float64) / 1e6
    codes, values = distinct(texts)
    readings = [_read_dates(values, form) for form in _date_formats(values[0].as_py())]
    complete = [seconds for seconds in readings if not np.isnan(seconds).any()]
    if not complete:
        unread = min(map(np.isnan, readings), key=np.count_nonzero)
        raise CellError(unread[codes].argmax(), f"is not a time in the column's form; {_ISO_MEND}")
    differ = np.ptp(complete, axis=0) > 0
    if differ.any():
        raise CellError(differ[codes].argmax(), f"may have the day or the month first; {_ISO_MEND}")
    return np.asarray(complete[0][codes])


def _date_formats(example: str) -> list[str]:
    """Every format in which this text could be a date."""
    from pandas.tseries.api import guess_datetime_format

    # pandas recognises a 12-hour clock only where it agrees with a 24-hour one.
    example = re.sub(r"\d\d?(:[\d:]+ ?)[AP]M", r"11\1AM", example, flags=re.IGNORECASE)
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(example, dayfirst=first) for first in (False, True)]
    year_first, dotted = re.match(r"\d{4}", example), re.match(r"\d\d?\.\d", example)
    guesses = guesses[:1] if year_first else guesses[1:] if dotted else guesses
    forms = [form for form in guesses if form and "%d" in form]
    # "May" is both a short and a full name.
    forms += [form.replace(a, b) for form in forms for a, b in (("%b", "%B"), ("%B", "%b"))]
    return list(dict.fromkeys(["ISO8601", *forms]))


def _read_dates(texts: Texts, form: str) -> FloatArray:
    import pandas as pd

    dates = pd.to_datetime(texts.to_pandas(), format=form, utc=True, errors="coerce")
    seconds = np.asarray((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
    # pandas reads "now" and "today" in any format.
    return np.where(matching(texts, r"\d"), seconds, np.nan)
