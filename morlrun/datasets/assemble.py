"""Raw rows, turned into the one table. Every row that is left out is counted."""

from collections.abc import Iterable, Sequence

import numpy as np

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray
from morlrun.datasets.base import Grouping, Interactions, Rows
from morlrun.errors import UserError


def assemble(
    rows: Rows,
    ids: tuple[Sequence[str], Sequence[str]],
    groupings: dict[str, Grouping],
    *,
    core: int = 1,
    group_of_row: IntArray | None = None,
    item_time: FloatArray | None = None,
    notes: Iterable[str] = (),
) -> Interactions:
    """Keep each pair's latest rated row, then the users and items with `core` rows or more.

    `ids` are those of the users and of the items. A rating of NaN is none.
    """
    notes = list(notes)
    unrated = np.zeros(len(rows.user), np.bool_) if rows.rating is None else np.isnan(rows.rating)
    if unrated.all():
        raise UserError("no row is rated; set rating_column=null to count each as an acceptance")
    if unrated.any():
        notes.append(f"{unrated.sum():,} rows left out: they are not rated")
    kept, repeats = _latest_of_each_pair(rows, unrated, group_of_row)
    if repeats:
        notes.append(f"{repeats:,} rows left out: a later row has the same user and item")
    spare = np.flatnonzero(unrated)
    if core > 1:
        dense = _core(rows.user[kept], rows.item[kept], core)
        if len(dense) == 0:
            raise UserError(
                f"no rows are left once every user and item must have {core}; "
                "lower dataset.core, or bring more data"
            )
        if sparse := len(kept) - len(dense):
            notes.append(f"{sparse:,} rows left out: their user or item has under {core} rows")
        spare, kept = np.append(spare, np.delete(kept, dense)), kept[dense]

    users, items = _used(rows.user[kept], len(ids[0])), _used(rows.item[kept], len(ids[1]))
    further = _used(rows.user, len(ids[0])) & ~users
    user_order = np.append(np.flatnonzero(users), np.flatnonzero(further))
    user_number = np.zeros(len(users), np.int32)
    user_number[user_order] = np.arange(len(user_order))
    item_number = np.cumsum(items, dtype=np.int32) - 1

    def renumbered(chosen: IntArray) -> Rows:
        rating = None if rows.rating is None else rows.rating.astype(np.float32)[chosen]
        return Rows(user_number[rows.user[chosen]], item_number[rows.item[chosen]], rating)

    return Interactions(
        *renumbered(kept)[:3],
        time=None if rows.time is None else rows.time[kept],
        n_users=int(users.sum()),
        n_items=int(items.sum()),
        groupings={name: _of_items(each, items) for name, each in groupings.items()},
        item_time=None if item_time is None else item_time[items],
        notes=tuple(notes),
        user_ids=[ids[0][code] for code in user_order.tolist()],
        item_ids=[ids[1][code] for code in np.flatnonzero(items).tolist()],
        left_out=renumbered(spare[items[rows.item[spare]]]),
    )


def _latest_of_each_pair(
    rows: Rows, unrated: BoolArray, group: IntArray | None
) -> tuple[IntArray, int]:
    """Row numbers, sorted by user and item, and how many other rated rows they replace."""
    pair = rows.user.astype(np.int64) * (int(rows.item.max()) + 1) + rows.item
    order = np.argsort(pair)
    order = order[~unrated[order]] if unrated.any() else order
    pair = pair[order]
    last = np.append(pair[1:] != pair[:-1], True)
    # Only the repeated pairs need the slower sort by time and by place in the file.
    tied = np.flatnonzero(~(last & np.roll(last, 1)))
    repeated = order[tied]
    keys: list[AnyArray] = [repeated] if rows.time is None else [repeated, rows.time[repeated]]
    order[tied] = repeated[np.lexsort([*keys, pair[tied]])]

    kept, replaced = order[last], np.flatnonzero(~last)
    if group is None:
        return kept, len(replaced)
    # A row that is repeated only to name another group loses nothing.
    earlier, latest = order[replaced], kept[np.searchsorted(pair[last], pair[replaced])]
    lost = group[earlier] == group[latest]
    for column in (rows.rating, rows.time):
        if column is not None:
            lost |= column[earlier] != column[latest]
    return kept, int(lost.sum())


def _core(user: IntArray, item: IntArray, least: int) -> IntArray:
    kept: IntArray = np.arange(len(user))
    while True:
        enough = (np.bincount(user) >= least)[user] & (np.bincount(item) >= least)[item]
        if enough.all():
            return kept
        kept, user, item = kept[enough], user[enough], item[enough]


def _used(codes: IntArray, count: int) -> BoolArray:
    used = np.zeros(count, np.bool_)
    used[codes] = True
    return used


def _of_items(whole: Grouping, items: BoolArray) -> Grouping:
    member = whole.member[items]
    used = np.flatnonzero(member.any(axis=0))
    return Grouping(tuple(whole.names[index] for index in used), member[:, used])
