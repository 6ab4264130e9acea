"""A user's own log of interactions, with the items' groups in it or in a second file."""

import re
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from morlrun.arrays import FloatArray, IntArray
from morlrun.datasets.assemble import assemble
from morlrun.datasets.base import Grouping, Interactions, Rows
from morlrun.datasets.categories import OTHER, find_separator, grouping_of_cells, with_other
from morlrun.datasets.files import FileDataset
from morlrun.datasets.log_columns import (
    AUTO,
    ask_about_unread,
    expected_names,
    find_columns,
    notes_on_columns,
)
from morlrun.errors import UserError
from morlrun.readers.csv_layout import find_layout
from morlrun.readers.files import ColumnName, Encoding, Source, members, suffix_of, unzipped
from morlrun.settings import InputPath

if TYPE_CHECKING:
    from morlrun.readers.csv_table import Labels, Table

_CORE_WITHOUT_RATINGS = 5
_LARGEST_RATING = 1e9
_FEW_ROWS = 10
_NAME_THEM = ", or name them in order, as in 'header=[user,item,rating,timestamp]'"
_MEND = (
    "rename one, or set user_column, item_column, group_column, rating_column or "
    "timestamp_column to the file's name"
)


class OwnLog(FileDataset):
    items: InputPath | None
    user_column: ColumnName
    item_column: ColumnName
    group_column: ColumnName | None
    rating_column: ColumnName | None
    timestamp_column: ColumnName | None
    group_separator: Annotated[str, Field(min_length=1)] | None
    zero: Literal["ask", "rating", "unrated"]
    header: Annotated[list[ColumnName], Field(min_length=2)] | None
    encoding: Encoding | None
    core: Annotated[int, Field(ge=1, le=100_000)] | None

    @model_validator(mode="after")
    def _names_a_file(self) -> Self:
        if self.path is None or not self.path.is_file():
            raise ValueError("dataset=csv needs a file; give dataset.path=FILE.csv")
        if self.user_column == self.item_column != AUTO:
            raise ValueError("user_column and item_column are the same; name two columns")
        return self

    def sources(self) -> list[Source]:
        """The log, and then any file of items. RecBole's NAME.inter brings its NAME.item."""
        assert self.path is not None
        is_zip = self.path.suffix.lower() == ".zip"
        beside = members(self.path) if is_zip else [self.path, self.path.with_suffix(".item")]
        recbole = [one for one in beside if suffix_of(one) == ".inter"]
        log = recbole[0] if len(recbole) == 1 else unzipped(self.path)
        if self.items:
            return [log, unzipped(self.items)]
        own = [one for one in beside if one.name == f"{log.stem}.item" and one.is_file()]
        return [log, *own[: bool(recbole and self.group_column)]]

    def prepare(self, sources: list[Source]) -> Interactions:
        from morlrun.readers.csv_file import read_named

        log, *catalogue = sources
        roles = {
            "user": self.user_column,
            "item": self.item_column,
            "group": None if catalogue else self.group_column,
            "rating": self.rating_column,
            "timestamp": self.timestamp_column,
        }
        layout = find_layout(log, expected_names(roles), self.encoding, self.header, _NAME_THEM)
        columns = find_columns(log, layout, roles)
        table = read_named(log, layout, list(columns.values()), _MEND)
        unread = [name for name in layout.names if name and name not in table.names]
        ask_about_unread(log, layout, unread, {r: roles[r] for r in roles if r not in columns})
        notes = [*table.notes, *notes_on_columns(columns, unread)]

        rating = time = item_time = group = None
        if "rating" in columns:
            rating = self._ratings(table, columns["rating"], notes)
        if "timestamp" in columns:
            time = table.seconds(columns["timestamp"])
        users, items = table.labels(columns["user"]), table.labels(columns["item"])
        notes += _kept_apart("user", users) + _kept_apart("item", items)
        groupings = {}
        if catalogue:
            groupings["group"] = self._groups_from(catalogue[0], items, notes)
        elif "group" in columns:
            cells = table.labels(columns["group"], may_be_empty=True)
            group = cells.codes
            groupings["group"] = self._groups(columns["group"], cells, items.codes, items, notes)
        if rating is None and time is not None:
            item_time = np.full(len(items.names), np.inf)
            np.minimum.at(item_time, items.codes, time)
        del table
        return assemble(
            Rows(users.codes, items.codes, rating, time),
            (users.written, items.written),
            groupings,
            core=self.core or (_CORE_WITHOUT_RATINGS if rating is None else 1),
            group_of_row=group,
            item_time=item_time,
            notes=notes,
        )

    def _ratings(self, table: "Table", column: str, notes: list[str]) -> FloatArray:
        """NaN marks a row that is not rated."""
        rating = table.numbers(column)[:, 0]
        if (huge := np.abs(rating) > _LARGEST_RATING).any():
            raise table.cell_error(huge.argmax(), column, "is too large; rescale the ratings")
        if self.zero == "unrated":
            return np.where(rating == 0, np.nan, rating)
        if self.zero == "rating" or rating.min() != 0:
            return rating
        levels, counts = np.unique(rating, return_counts=True)
        if len(levels) > 2:
            mend = "set zero=unrated if 0 means not rated, or zero=rating if it is the lowest"
            if _zeros_stand_apart(levels, counts):
                raise UserError(
                    f"{table.source}: {counts[0]:,} of {len(rating):,} ratings are 0, and only "
                    f"{counts[1]:,} are {levels[1]:g}, the next value; {mend}"
                )
            notes.append(f"{counts[0]:,} ratings of 0 count as refusals; {mend}")
        return rating

    def _groups_from(self, source: Source, items: "Labels", notes: list[str]) -> Grouping:
        from morlrun.readers.csv_file import read_named

        roles = {"item": self.item_column, "group": self.group_column or AUTO}
        layout = find_layout(source, expected_names(roles), self.encoding)
        if not layout.find(self.item_column):
            roles["item"] = AUTO
        columns = {"group": "group"} | find_columns(source, layout, roles)
        if not layout.find(columns["item"]) and layout.find("id"):
            columns["item"] = "id"
        table = read_named(source, layout, list(columns.values()), _MEND)
        notes += table.notes
        listed = table.labels(columns["item"])
        code_of = {name: code for code, name in enumerate(items.names)}
        item = np.array([code_of.get(name, -1) for name in listed.names])[listed.codes]
        if item.max() < 0:
            raise UserError(
                f"no item of the log, such as {items.names[0]!r}, is in {source}, which has "
                f"{listed.names[0]!r}; write the ids alike in both, or set item_column"
            )
        cells = table.labels(columns["group"], may_be_empty=True)
        cells = cells._replace(codes=cells.codes[item >= 0])
        return self._groups(columns["group"], cells, item[item >= 0], items, notes)

    def _groups(
        self, column: str, cells: "Labels", item: IntArray, items: "Labels", notes: list[str]
    ) -> Grouping:
        separator = self.group_separator
        if separator == AUTO:
            separator = find_separator(cells.names, spaced=column.endswith(":token_seq"))
            if not separator and (whole := [one for one in cells.names if re.search("[;,/]", one)]):
                notes.append(f"{whole[0]!r} is one group; set group_separator if it is several")
        grouping = grouping_of_cells(cells.names, separator, item, cells.codes, len(items.names))
        counts = grouping.member.sum(axis=1)
        if several := np.count_nonzero(counts > 1):
            joined = f", joined by {separator!r}" if separator else ""
            notes.append(f"{several:,} items are in more than one group{joined}")
        if missing := np.count_nonzero(counts == 0):
            example = items.names[counts.argmin()]
            notes.append(
                f"{missing:,} items, such as {example!r}, have no group and go to {OTHER!r}"
            )
        return with_other(grouping)


def _zeros_stand_apart(levels: FloatArray, counts: IntArray) -> bool:
    """Counts and hours fall away from 0. Unrated rows leave a gap, or a spike before the scale."""
    gap = len(levels) > 3 and levels[1] > 2 * np.diff(levels[1:]).max()
    spike = min(counts[0], counts[2:].max()) > 2 * counts[1] + _FEW_ROWS
    return bool(gap or spike)


def _kept_apart(role: str, ids: "Labels") -> list[str]:
    """Some systems tell ids apart by letter case, so these are reported and not merged."""
    pairs = ids.lookalikes()
    if not pairs:
        return []
    first, second = (ids.names[code] for code in pairs[0])
    return [f"{len(pairs):,} {role} ids look like another but count apart: {first!r}, {second!r}"]
