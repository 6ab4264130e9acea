"""A user's own log of interactions, as one CSV file."""

import re
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from morlrun.datasets.assemble import Rows, assemble, grouping
from morlrun.datasets.base import Grouping, Interactions
from morlrun.datasets.files import FileDataset
from morlrun.errors import UserError
from morlrun.readers.files import Source

if TYPE_CHECKING:
    from morlrun.readers.csv_table import Labels, Table

Column = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]

_CORE_WITHOUT_RATINGS = 5
_LARGEST_RATING = 1e9
# A column with such a name is probably the optional one, and must not be ignored in silence.
_OTHER_NAMES = {"rating": r"rat(e|ing)|star|score", "timestamp": r"time|date|^ts$|[ _]at$"}


class OwnLog(FileDataset):
    user_column: Column
    item_column: Column
    group_column: Column
    rating_column: Column | None
    timestamp_column: Column | None
    core: Annotated[int, Field(ge=1, le=100_000)] | None

    @model_validator(mode="after")
    def _names_a_file(self) -> Self:
        if self.path is None or not self.path.is_file():
            raise ValueError("dataset=csv needs a file; give dataset.path=FILE.csv")
        if self.user_column == self.item_column:
            raise ValueError("user_column and item_column are the same; name two columns")
        return self

    def sources(self) -> list[Source]:
        return [self.path] if self.path else []

    def prepare(self, sources: list[Source]) -> Interactions:
        from morlrun.readers.csv_file import read_table

        optional = {"rating": self.rating_column, "timestamp": self.timestamp_column}
        renamed = [column for role, column in optional.items() if column and column != role]
        table = read_table(
            sources[0],
            [self.user_column, self.item_column, self.group_column, *renamed],
            [column for column in optional.values() if column],
            "rename one, or set user_column, item_column, group_column, rating_column or "
            "timestamp_column to the file's name",
        )
        notes: list[str] = []
        rating = time = item_time = None
        if column := _optional(table, "rating", self.rating_column):
            rating = table.numbers(column)[:, 0]
            if (huge := np.abs(rating) > _LARGEST_RATING).any():
                raise table.cell_error(huge.argmax(), column, "is too large; rescale the ratings")
        else:
            notes.append("no ratings: every row counts as an acceptance")
        if column := _optional(table, "timestamp", self.timestamp_column):
            time = table.seconds(column)
        else:
            notes.append("no timestamps: the order of a user's rows is unknown")

        users, items = table.labels(self.user_column), table.labels(self.item_column)
        notes += _kept_apart("user", users) + _kept_apart("item", items)
        groups = _groups(table.labels(self.group_column), items)
        if several := np.count_nonzero(groups.member.sum(axis=1) > 1):
            notes.append(f"{several:,} items are in more than one group")
        if rating is None and time is not None:
            item_time = np.full(len(items.names), np.inf)
            np.minimum.at(item_time, items.codes, time)
        del table
        core = self.core or (_CORE_WITHOUT_RATINGS if rating is None else 1)
        rows = Rows(users.codes, items.codes, rating, time)
        return assemble(rows, {"group": groups}, core=core, item_time=item_time, notes=notes)


def _optional(table: "Table", role: str, column: str | None) -> str | None:
    if column is None or column in table:
        return column
    for name in table.unread:
        if re.search(_OTHER_NAMES[role], name.casefold()):
            raise UserError(
                f"{table.source} has no column {column!r}, but has {name!r}; set {role}_column "
                "to that name to use it, or to null to do without"
            )
    return None


def _kept_apart(role: str, ids: "Labels") -> list[str]:
    """Some systems tell ids apart by letter case, so these are reported and not merged."""
    pairs = ids.lookalikes()
    if not pairs:
        return []
    first, second = (ids.names[code] for code in pairs[0])
    return [f"{len(pairs):,} {role} ids look like another but count apart: {first!r}, {second!r}"]


def _groups(groups: "Labels", items: "Labels") -> Grouping:
    merged = np.arange(len(groups.names))
    for first, other in groups.lookalikes():
        merged[other] = first
    return grouping(groups.names, items.codes, merged[groups.codes], len(items.names))
