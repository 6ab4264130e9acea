"""One seed's users: their split, histories and candidates, and the models fitted to them."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.datasets.base import Interactions
from morlrun.envs.base import Split
from morlrun.envs.recsys.groups import item_traits
from morlrun.envs.recsys.negatives import with_negatives
from morlrun.envs.recsys.ratings import normal_scores
from morlrun.errors import UserError
from morlrun.limits import require_memory
from morlrun.recommender.factorisation import INTERCEPT, factorise, rating_matrix
from morlrun.recommender.posterior import FOLDS, UserPosterior, fit_posterior
from morlrun.sharing import Lazy, Recent
from morlrun.streams import Stream, random_stream

TRAIN_SHARE, VALIDATION_SHARE = 0.7, 0.1
SIMULATOR_FACTORS = 8
_KEPT_ROWS, _KEPT_COHORTS = 4_000_000, 20


class Rules(NamedTuple):
    """The settings that a cohort depends on."""

    history: int
    min_candidates: int
    max_candidates: int
    negatives: int
    negatives_by_popularity: bool
    ranks_ratings: bool
    factors: int


class Candidates(NamedTuple):
    """User u's candidates are `first[u]:first[u + 1]`, in the order of their item numbers."""

    histories: Any  # sparse [users, items], of standardised ratings
    recent: IntArray  # [users, history]: rows of the log, oldest first; -1 pads the start
    in_time: IntArray  # [rows]: all the rows of the log, by user and then oldest first
    first: IntArray  # [users + 1]
    item: IntArray  # [candidates], int32
    rating: FloatArray  # [candidates]


class Cohort:
    """Creating it is quick. `lists`, `taste` and `simulator` are made when first called."""

    def __init__(self, data: Interactions, rules: Rules, seed: int) -> None:
        streams = random_stream(seed, Stream.TASK).spawn(5)
        for_negatives, for_split, for_ties, for_taste, for_simulator = streams
        self.seed, self.has_ratings = seed, data.rating is not None
        if data.rating is None:
            data = with_negatives(
                data, rules.negatives, rules.negatives_by_popularity, for_negatives
            )
        assert data.rating is not None
        self.data, self.rating, self.rules = data, data.rating, rules
        self.traits = item_traits(data)
        moments = (data.n_users + data.n_items) * (1 + rules.factors) ** 2
        require_memory(
            60 * len(data.user) + 24 * moments,
            f"a model of {len(data.user):,} ratings",
            "lower factors or use a smaller data set",
        )

        self._starts = np.searchsorted(data.user, np.arange(data.n_users + 1))
        further = np.diff(self._starts) - rules.history
        playing = further >= rules.min_candidates
        self.n_candidates = np.minimum(further, rules.max_candidates) * playing
        cuts = np.cumsum([TRAIN_SHARE, VALIDATION_SHARE]) * data.n_users
        parts = np.split(for_split.permutation(data.n_users), cuts.round().astype(int))
        self.train = np.sort(parts[0])
        """Every training user, with or without episodes."""
        train, validation, test = (np.sort(part[playing[part]]) for part in parts)
        self.players: dict[Split, IntArray] = {
            "train": train,
            "validation": validation,
            "test": test,
        }
        if len(train) < FOLDS or not len(validation) or not len(test):
            raise UserError(
                f"only {playing.sum():,} of {data.n_users:,} users have history={rules.history} "
                f"interactions and {rules.min_candidates} more, too few to split into training, "
                "validation and test users; add users, or lower history, min_candidates and horizon"
            )
        self.notes = data.notes
        if left_out := np.count_nonzero(~playing):
            self.notes += (
                f"{left_out:,} of {data.n_users:,} users have fewer than {rules.min_candidates} "
                "candidates and get no episodes",
            )
        if sampled := np.count_nonzero(further > rules.max_candidates):
            self.notes += (
                f"{sampled:,} users have over max_candidates={rules.max_candidates} logged "
                "candidates and keep a random sample",
            )

        self.is_training_row = np.isin(np.arange(data.n_users), self.train)[data.user]
        known = self.rating[self.is_training_row]
        self._curve = normal_scores(known) if rules.ranks_ratings else None
        known = self._transformed(known)
        self._centre = float(known.mean(dtype=np.float64))
        self._spread = float(known.std(dtype=np.float64)) or 1.0
        self.lists = Lazy(partial(self._list_candidates, for_ties))
        self.taste = Lazy(partial(self._fit_taste, for_taste))
        self.fitted: Recent[Any] = Recent()
        """Further models of these users, which the jobs that share the cohort share too."""
        self.simulator = Lazy(partial(self._fit_simulator, for_simulator))

    def standardised(self, rating: Any) -> Any:
        """A rating on the models' scale."""
        return (self._transformed(rating) - self._centre) / self._spread

    def _transformed(self, rating: Any) -> Any:
        return rating if self._curve is None else np.interp(rating, *self._curve)

    def _matrix(self, rows: IntArray | slice) -> Any:
        data, values = self.data, self.standardised(self.rating[rows])
        return rating_matrix(data.user[rows], data.item[rows], values, (data.n_users, data.n_items))

    def _list_candidates(self, rng: np.random.Generator) -> Candidates:
        data, history = self.data, self.rules.history
        ties = rng.random(len(data.user), np.float32)
        recent = np.full((data.n_users, history), -1)
        first = np.concatenate(([0], np.cumsum(self.n_candidates)))
        offered, in_time = np.empty(first[-1], np.int64), np.empty(len(ties), np.int32)
        for user, count in enumerate(self.n_candidates):
            own = slice(self._starts[user], self._starts[user + 1])
            keys = (ties[own],) if data.time is None else (ties[own], data.time[own])
            rows = in_time[own] = own.start + np.lexsort(keys)
            known, rest = rows[:history], rows[history:]
            recent[user, history - len(known) :] = known
            if 0 < count < len(rest):
                rest = rng.choice(rest, count, replace=False)
            # In the order of time, a position could tell a drawn negative from its positive.
            offered[first[user] : first[user + 1]] = rest[data.item[rest].argsort()][:count]
        histories = self._matrix(recent[recent >= 0])
        return Candidates(
            histories, recent, in_time, first, data.item[offered], self.rating[offered]
        )

    def _fit_taste(self, rng: np.random.Generator) -> UserPosterior:
        ratings, histories = self._matrix(slice(None))[self.train], self.lists().histories
        return fit_posterior(ratings, histories, self.train, self.traits, self.rules.factors, rng)

    def _fit_simulator(self, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
        """Users' and items' vectors from every rating, which answer in place of the users."""
        item_side = np.full((self.data.n_items, 1), INTERCEPT, np.float32)
        user_side = np.zeros((self.data.n_users, 1), np.float32)
        model = factorise(self._matrix(slice(None)), item_side, user_side, SIMULATOR_FACTORS, rng)
        return model.users.mean, model.items.mean


_recent: Recent[Cohort] = Recent()


def shared_cohort(data: Interactions, rules: Rules, seed: int) -> Cohort:
    """The cohort, shared with this process's other jobs on the same data and seed."""
    keep = min(_KEPT_ROWS // len(data.user), _KEPT_COHORTS)
    # The entry holds `data`, so its id is not reused while the key is.
    return _recent.get((id(data), rules, seed), partial(Cohort, data, rules, seed), keep)
