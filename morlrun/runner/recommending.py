"""A list for every user of a log, from a stored policy."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from morlrun.algos.baselines import Oracle
from morlrun.arrays import AnyArray, IntArray
from morlrun.config.catalog import Catalog
from morlrun.envs.base import Capability
from morlrun.errors import UserError
from morlrun.protocols.lists import MAX_LIST, ListLength, exposure_metrics, make_lists
from morlrun.report.markup import csv_cell
from morlrun.runner.agents import one_stored_trial
from morlrun.store.out_files import prepare_out, write_files
from morlrun.streams import Stream, random_stream

FILE_NAME = "recommendations.csv"
_DEFAULT_K = 10
_SCORE_DECIMALS = 6
_WHOLE_NUMBER = re.compile(r"[-+][0-9]+")


@dataclass(frozen=True)
class Recommendations:
    title: str
    columns: dict[str, AnyArray]
    """`user`, `rank`, `item`, `group` and `score`, with a row for each recommendation."""
    exposure: dict[str, float]
    """Each group's share of the recommendations."""
    catalogue_share: dict[str, float]
    """Each group's share of the items."""
    metrics: dict[str, float]
    notes: list[str]


def recommend(
    catalog: Catalog,
    roots: Sequence[Path],
    arguments: Sequence[str],
    out: Path | None,
    progress: Callable[[float], None] = lambda share_done: None,
) -> Recommendations:
    """Arguments other than `k=N` choose the policy. The file is written only if `out` is given."""
    k, choices = _take_k(arguments)
    job, key = one_stored_trial(catalog, roots, choices)
    if Capability.RECOMMENDATION not in job.cases[key.case][1].offers:
        raise UserError(f"{job} has no users or items; give a run of env=recsys")
    if isinstance(job.algo, Oracle):
        raise UserError("oracle reads the answers, and unseen items have none; use another algo")
    if out:
        prepare_out(out, [FILE_NAME])
    from morlrun.envs.recsys.catalogue import full_catalogue
    from morlrun.envs.recsys.stream import StreamTask
    from morlrun.envs.recsys.task import RecsysTask

    task = job.build_task(key)
    if not isinstance(task, RecsysTask):
        raise UserError(f"{job} is not morlrun's recommendation task; give a run of env=recsys")
    assert job.source is not None
    arrays, catalogue = job.source.folders[key].policy(key, task), full_catalogue(task)
    n_users, n_items = catalogue.known.shape
    lists = make_lists(
        catalogue,
        lambda batch: job.algo.load(batch, job.acting_welfare, arrays),
        np.arange(n_users),
        k,
        random_stream(key.seed, Stream.ACTING),
        progress,
    )

    data, groups = task.cohort.data, task.scoring.groups
    user, place = np.nonzero(lists.items >= 0)
    item = lists.items[user, place]
    user_ids = data.user_ids or list(map(str, range(n_users)))
    item_ids = data.item_ids or list(map(str, range(n_items)))

    def columns(text: Callable[[str], object]) -> dict[str, AnyArray]:
        def named(names: Sequence[str], codes: IntArray) -> AnyArray:
            return np.asarray(np.array(list(map(text, names)), object)[codes])

        return {
            "user": named(user_ids, user),
            "rank": place + 1,
            "item": named(item_ids, item),
            "group": named(groups.names, groups.of_item[item]),
            "score": lists.relevance[user, place].astype(np.float64).round(_SCORE_DECIMALS),
        }

    def shares(items: IntArray) -> dict[str, float]:
        counts = np.bincount(groups.of_item[items], minlength=len(groups.names))
        return dict(zip(groups.names, (counts / max(len(items), 1)).tolist(), strict=True))

    notes = [*job.cases[key.case][1].labels(), *data.notes]
    if isinstance(task, StreamTask) and task.stock:
        notes.append("the lists ignore stock, since nobody has accepted them yet")
    if short := np.count_nonzero(lists.items[:, -1] < 0):
        notes.append(f"{short:,} users have fewer than {k} unseen items, and get them all")
    if out:
        write_files(out, {FILE_NAME: _csv(columns(_safe))})
        names = (*user_ids, *item_ids, *groups.names)
        if guarded := [name for name in names if _safe(name) != name]:
            notes.append(
                f"{len(guarded):,} names, such as {guarded[0]!r}, are written after an "
                "apostrophe, so that no spreadsheet runs them as formulas"
            )
    return Recommendations(
        f"{k} items for each of {n_users:,} users, by {job} seed={key.seed}",
        columns(str),
        shares(item),
        shares(np.arange(n_items)),
        exposure_metrics(lists.items, task.scoring),
        notes,
    )


def _take_k(arguments: Sequence[str]) -> tuple[int, list[str]]:
    given = [one for one in arguments if one.partition("=")[0] == "k"]
    if len(given) > 1:
        raise UserError("k is given twice; keep one")
    try:
        k = TypeAdapter(ListLength).validate_python(given[0][2:] if given else _DEFAULT_K)
    except ValidationError:
        raise UserError(f"{given[0]} is not a list's length; give 1 to {MAX_LIST}") from None
    return k, [one for one in arguments if one not in given]


def _safe(name: str) -> object:
    """An id such as -17 is no formula, and stays as it is."""
    return name if _WHOLE_NUMBER.fullmatch(name) else csv_cell(name)


def _csv(columns: dict[str, AnyArray]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))
    return text.getvalue()
