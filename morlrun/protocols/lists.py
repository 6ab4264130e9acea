"""A policy's lists from the whole catalogue, and the metrics by which the field reads them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from pydantic import Field

from morlrun.algos.base import Policy
from morlrun.algos.rollout import returns_of
from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.envs.base import Task
from morlrun.envs.recsys.scoring import Scoring, proportional_fairness
from morlrun.protocols.base import Evaluation
from morlrun.protocols.rollouts import Rollouts
from morlrun.statistics import gini

if TYPE_CHECKING:
    from morlrun.envs.recsys.catalogue import Catalogue

MAX_LIST = 200
ListLength = Annotated[int, Field(ge=1, le=MAX_LIST)]


class Lists(NamedTuple):
    """All but `n_wanted` are `[users, k]`, best first."""

    items: IntArray  # -1 past the end, where too few are unseen
    relevance: FloatArray
    hits: BoolArray  # among the user's held-out acceptances
    n_wanted: IntArray  # [users]: how many of those there are


def make_lists(
    catalogue: "Catalogue",
    load: Callable[[Task], Policy],
    users: IntArray,
    k: int,
    rng: np.random.Generator,
    progress: Callable[[float], None] = lambda share_done: None,
) -> Lists:
    """`load` gives the policy on a task."""
    batches, done = [], 0
    for task in catalogue.tasks(users, k):
        batch = np.arange(task.population("test"))
        played, episodes = catalogue.episodes(task, rng)
        if not episodes.finished.all():
            returns_of(load(played), played, episodes, rng)
        items = episodes.slates()[: len(batch)]
        hits = task.users().answers(batch[:, None], items) & (items >= 0)
        relevance = np.take_along_axis(task.relevance, items, axis=1)
        batches.append(Lists(items, relevance, hits, np.diff(task.wanted.indptr)))
        done += len(batch)
        progress(done / len(users))
    return Lists(*map(np.concatenate, zip(*batches, strict=True)))


def ranking_metrics(hits: BoolArray, n_wanted: IntArray) -> dict[str, float]:
    """Means over the users who have a held-out acceptance."""
    hits, n_wanted = hits[n_wanted > 0], n_wanted[n_wanted > 0]
    if not len(hits):
        return {"ndcg": np.nan, "recall": np.nan}
    discounts = 1 / np.log2(2 + np.arange(hits.shape[1]))
    ideal = np.cumsum(discounts)[np.minimum(n_wanted, len(discounts)) - 1]
    return {
        "ndcg": float((hits @ discounts / ideal).mean()),
        "recall": float((hits.sum(axis=1) / n_wanted).mean()),
    }


def exposure_metrics(items: IntArray, scoring: Scoring) -> dict[str, float]:
    listed = items >= 0
    exposure = np.bincount(items[listed], minlength=len(scoring.groups.of_item))
    counts = scoring.progress(items, listed, listed).counts
    return {
        "coverage": np.count_nonzero(exposure) / len(exposure),
        "item_gini": gini(exposure),
        "group_gini": gini(counts.sum(axis=0)),
        "list_propfair": float(proportional_fairness(counts, scoring.weights).mean()),
    }


class RolloutsAndLists(Rollouts):
    """The episodes of the held-out users, and then a list for each from the whole catalogue."""

    k: ListLength | None
    list_users: Annotated[int, Field(ge=1)]

    def labels(self) -> list[str]:
        return super().labels() + ([f"lists of {self.k}"] if self.k else [])

    def evaluate(
        self,
        task: Task,
        policy: Policy,
        fresh_copy: Callable[..., Policy],
        rng: np.random.Generator,
    ) -> Evaluation:
        from morlrun.envs.recsys.catalogue import held_out_catalogue
        from morlrun.envs.recsys.task import RecsysTask

        played = super().evaluate(task, policy, fresh_copy, rng)
        metrics = dict(played.metrics)
        if self.k and policy.makes_lists and isinstance(task, RecsysTask):
            users = task.cohort.players[self.split]
            spread = np.linspace(0, len(users) - 1, min(len(users), self.list_users))
            users = users[spread.round().astype(int)]
            lists = make_lists(held_out_catalogue(task), fresh_copy, users, self.k, rng)
            metrics |= ranking_metrics(lists.hits, lists.n_wanted)
            metrics |= exposure_metrics(lists.items, task.scoring)
        return played._replace(metrics=metrics)
