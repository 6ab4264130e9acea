"""Lists from the whole catalogue, as a task that a trained policy can play.

An action is an item's number. Nobody answers while a list is made, so the policy is told that each
item was accepted, and the taste is not revised. A fair policy then spreads its list over the groups
as it spreads acceptances in an episode.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray
from morlrun.envs.base import Split
from morlrun.envs.recsys.embeddings import SAMPLED_CANDIDATES
from morlrun.envs.recsys.stream import StreamEpisodes, StreamTask
from morlrun.envs.recsys.task import Likeliest, RecsysEpisodes, RecsysTask
from morlrun.envs.recsys.users import Users, whole_catalogue
from morlrun.recommender.posterior import FOLDS
from morlrun.recommender.relevance import Log, Relevance
from morlrun.recommender.shortlist import Shortlister, first_unshown, pool_catalogue
from morlrun.streams import Stream, random_stream

SHORT_HISTORY = 10
# Policies are trained on chances of acceptance, which differ far less between items than relevance
# does. They are shown BEST_CHANCE * (relevance / the user's best) ** FLATTENING, in the same order.
BEST_CHANCE, FLATTENING = 0.85, 0.25
_LEAST_RELEVANCE = 1e-6
_TYPICAL_STD = 0.25
_BATCH_SCORES, _BATCH_POOLED = 1 << 22, 1 << 21
_STREAM_BATCHES = 8


class Catalogue(NamedTuple):
    """What lists are made from."""

    task: RecsysTask
    relevance: Relevance
    popularity: IntArray
    known: Log
    hidden: Log
    """The later acceptances, where they are held out."""

    def tasks(self, users: IntArray, length: int) -> Iterator["ListTask"]:
        """One for each batch of `users`, so that memory does not grow with their number."""
        pooled = self.task.pool_shape[0] * length
        # A stream serves its users one by one, so it needs more of them to work on several at once.
        scores = _BATCH_SCORES * (_STREAM_BATCHES if isinstance(self.task, StreamTask) else 1)
        batch = max(min(scores // self.known.shape[1], _BATCH_POOLED // pooled), 1)
        seen, wanted, starts = self.known.matrix(), self.hidden.matrix(), self.known.starts()
        for first in range(0, len(users), batch):
            some = users[first : first + batch]
            rows = starts[some + 1, None] + np.arange(-self.task.settings.history, 0)
            rows = np.where(rows >= starts[some, None], rows, -1)
            yield ListTask(self, ListUsers(self.known, rows, seen[some], wanted[some]), length)

    def episodes(
        self, batch: "ListTask", rng: np.random.Generator
    ) -> tuple[RecsysTask, RecsysEpisodes | StreamEpisodes]:
        """The task on which to load the policy, and episodes whose first slates are the lists.

        A policy of the stream gets streams as long as those that it trained on. It is fair within
        each, and so across all users.
        """
        count = batch.population("test")
        if not isinstance(self.task, StreamTask):
            return batch, batch.start(count, rng)
        arrivals = min(max(self.task.horizon // batch.horizon, 1), count)
        stream = StreamTask(batch, arrivals, stock=None)
        return stream, stream.start(-(-count // arrivals), rng)


def _log_in_time(task: RecsysTask) -> tuple[Log, IntArray]:
    """The log without drawn negatives, and the row of the cohort's data behind each of its rows."""
    cohort, data = task.cohort, task.cohort.data
    rows = cohort.lists().in_time
    rows = rows if cohort.has_ratings else rows[cohort.rating[rows] > 0]
    accepted = cohort.rating[rows] >= task.thresholds.accept_from
    return Log(data.user[rows], data.item[rows], accepted, (data.n_users, data.n_items)), rows


def held_out_catalogue(task: RecsysTask) -> Catalogue:
    """For scoring: the model learns from training users, and only histories are known."""

    def fit() -> tuple[Relevance, Log, Log]:
        log, rows = _log_in_time(task)
        in_history = np.isin(rows, cohort.lists().recent, kind="table")
        training = log.rows(cohort.is_training_row[rows])
        model = Relevance(training, [cohort.rules.history], random_stream(cohort.seed, Stream.TASK))
        return model, log.rows(in_history), log.rows(~in_history & log.accepted)

    cohort = task.cohort
    model, known, hidden = cohort.fitted.get(task.thresholds.accept_from, fit, keep=2)
    return Catalogue(task, model, task.popularity, known, hidden)


def full_catalogue(task: RecsysTask) -> Catalogue:
    """For use: the model learns from every user, and all that the log holds is known."""
    data = task.cohort.data
    log = known = _log_in_time(task)[0]
    model = Relevance(log, [SHORT_HISTORY, np.inf], random_stream(task.cohort.seed, Stream.TASK))
    if data.left_out is not None:
        user, item, rating, _ = data.left_out
        least = task.thresholds.accept_from
        accepted = np.ones(len(user), np.bool_) if rating is None else rating >= least
        user, item = np.append(user, log.user), np.append(item, log.item)
        shape = len(data.user_ids), data.n_items
        known = Log(user, item, np.append(accepted, log.accepted), shape)
        known = known.rows(np.argsort(known.user, kind="stable"))
    popularity = np.bincount(log.item[log.accepted], minlength=data.n_items)
    return Catalogue(task, model, popularity, known, known.rows(np.arange(0)))


class ListUsers(Users):
    """A batch of users who get lists, numbered from 0."""

    def __init__(self, known: Log, history: IntArray, seen: Any, wanted: Any) -> None:
        """`history` holds rows of `known`, or -1. The others are sparse `[users, items]`."""
        self.seen, self.wanted = seen, wanted
        self.offer = whole_catalogue(np.ones(len(history), np.bool_), known.shape[1])
        self.history = np.where(history >= 0, known.item[history], -1)
        self.liked = (history >= 0) & known.accepted[history]

    def legal(self, users: IntArray, n_actions: int) -> BoolArray:
        mask = np.ones((len(users), n_actions), np.bool_)
        mask[self.seen[users].nonzero()] = False
        return mask

    def answers(self, users: IntArray, actions: IntArray) -> BoolArray:
        rows, row = np.unique(users, return_inverse=True)
        wanted = self.wanted[rows].astype(np.bool_).toarray()
        return np.asarray(wanted[row.reshape(users.shape), actions])


class ListTask(RecsysTask):
    """Its episodes are the lists of one batch of users."""

    is_catalogue = True

    def __init__(self, catalogue: Catalogue, listed: ListUsers, length: int) -> None:
        trained = catalogue.task
        self.settings = trained.settings.model_copy(update={"horizon": length})
        self.centres, self.embeddings = trained.centres, trained.embeddings
        self.horizon, self.n_actions = length, catalogue.known.shape[1]
        self.cohort, self.popularity = trained.cohort, catalogue.popularity
        self.scoring = trained.scoring.over(length)
        self.objectives, self.reward_scale = self.scoring.named_and_scaled(self.settings.objectives)
        self.users = lambda: listed
        self.wanted = listed.wanted

        self.relevance = catalogue.relevance(listed.seen)
        """`[users, items]`"""
        users = np.arange(len(self.relevance))
        self._pool = pool = np.full((len(users), *self.pool_shape), -1, np.int32)
        legal, factors = listed.legal(users, self.n_actions), np.exp(self.biases, dtype=np.float32)
        pool_catalogue(self.relevance, legal, self.scoring.groups.of_item, factors, pool)
        pooled = np.maximum(self.relevance[users[:, None, None], pool], _LEAST_RELEVANCE)
        best = pooled.max(axis=(1, 2), keepdims=True, where=pool >= 0, initial=_LEAST_RELEVANCE)
        self._chance = BEST_CHANCE * (pooled / best) ** FLATTENING

    def population(self, split: Split) -> int:
        return len(self.relevance)

    def start(self, count: int, rng: np.random.Generator, split: Split = "train") -> RecsysEpisodes:
        return _ListEpisodes(self, np.arange(count))

    def respond(self, users: IntArray, actions: IntArray) -> BoolArray:
        return np.ones(len(actions), np.bool_)

    def _folds(self, users: IntArray) -> IntArray:
        return np.full_like(users, FOLDS)

    def _embedded_actions(self, observation: AnyArray) -> IntArray:
        # Embeddings say how an item is rated and not whether it is chosen, so relevance preselects.
        users = observation[:, 0]
        pool = self._pool[users].reshape(len(users), -1)
        chance = self._chance[users].reshape(pool.shape)
        order = np.argsort(np.where(pool >= 0, -chance, 0), kind="stable")
        return np.take_along_axis(pool, order[:, : SAMPLED_CANDIDATES + self.horizon], axis=1)

    def likeliest(self, observation: AnyArray, among: Shortlister | None = None) -> Likeliest:
        users, shown = observation[:, 0].copy(), observation[:, 1 : 1 + self.horizon].copy()
        actions, chance = first_unshown(
            users, shown, self._pool, self._chance, self.settings.shortlist
        )
        return actions, chance, np.where(actions >= 0, np.float32(_TYPICAL_STD), np.float32(0))


class _ListEpisodes(RecsysEpisodes):
    """A list ends early where its user has seen nearly every item."""

    def __init__(self, task: ListTask, users: IntArray) -> None:
        super().__init__(task, users)
        self._finish_the_exhausted()

    def step(self, actions: IntArray) -> FloatArray:
        over, before = self.finished, self.observation
        rewards = super().step(actions)
        self.observation[over] = before[over]
        self.mask[over] = False
        self._finish_the_exhausted()
        return np.asarray(rewards * ~over[:, None])

    def _finish_the_exhausted(self) -> None:
        self.terminated = self.finished = self.finished | ~self.mask.any(axis=1)
        self.mask[self.finished, 0] = True
