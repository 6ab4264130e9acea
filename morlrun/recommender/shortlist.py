"""The few items worth considering at a step, under a taste that each answer revises.

Each group's items are ranked once for each user, and the best are pooled, so that a step costs the
same whatever the size of the catalogue.
"""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.recommender.posterior import Calibration, UserPosterior

_LEAST_Z = -30.0  # below it the normal density underflows
_ALL_LEGAL = np.ones((0, 0), np.bool_)


class Offer(NamedTuple):
    """Action a of user u is `item[first[u] + a]`, for a below `size[u]`."""

    first: IntArray
    size: IntArray
    item: IntArray


class Shortlister:
    """Each group has one ranking for each row of `biases` `[rows, items]`, which is added to the
    predicted ratings. The items in `known` `[users, history]` are left out.
    """

    def __init__(
        self,
        posterior: UserPosterior,
        calibration: Calibration,
        offer: Offer,
        known: IntArray,
        group: IntArray,
        biases: FloatArray,
        shape: tuple[int, int],
    ) -> None:
        """`shape` is each user's number of rankings, and how many items of each are pooled."""
        self.calibration, self._posterior, self._offer = calibration, posterior, offer
        self._biases = biases.astype(np.float32)
        self._pool = np.full((len(known), *shape), -1, np.int32)
        self._group = group
        _fill_pool(offer, known, _ALL_LEGAL, posterior, group, self._biases, self._pool)

    def narrowed(self, users: IntArray, legal: BoolArray) -> "Shortlister":
        """For these users, renumbered from 0, and only their `legal` `[users, actions]`."""
        other, (first, size, item), posterior = copy(self), self._offer, self._posterior
        other._offer = Offer(first[users], size[users], item)
        other._posterior = posterior._replace(
            fold=posterior.fold[users],
            mean=posterior.mean[users],
            covariance=posterior.covariance[users],
        )
        other._pool = np.full((len(users), *self._pool.shape[1:]), -1, np.int32)
        known, ranked = np.empty((len(users), 0), np.int32), (self._group, self._biases)
        _fill_pool(other._offer, known, legal, other._posterior, *ranked, other._pool)
        return other

    def __call__(
        self, users: IntArray, shown: IntArray, accepted: BoolArray, revise: bool, per_ranking: int
    ) -> tuple[IntArray, FloatArray, FloatArray]:
        """Each ranking's best unshown actions `[episodes, candidates]` (-1 where it has run out),
        their chances of acceptance, and the posterior deviations of their ratings.
        """
        # Contiguous copies keep numba to one compiled signature.
        users, shown = users.copy(), shown.copy()
        pooled, model = (self._offer, self._pool, self._biases), (self._posterior, self.calibration)
        return _likeliest(users, shown, accepted, *pooled, *model, revise, per_ranking)


@compiled(forceinline=True)
def _predict(items: FloatArray, item: int, taste: FloatArray) -> float:
    rating = items[item, 0]
    for factor in range(len(taste)):
        rating += items[item, 1 + factor] * taste[factor]
    return float(rating)


@compiled(forceinline=True)
def _variance(items: FloatArray, item: int, covariance: FloatArray, gain: FloatArray) -> float:
    """The variance of the predicted rating. `gain` receives its covariance with the taste."""
    variance = 0.0
    for row in range(len(gain)):
        total = np.float32(0)
        for column in range(len(gain)):
            total += covariance[row, column] * items[item, 1 + column]
        gain[row] = total
        variance += total * items[item, 1 + row]
    return max(variance, 0.0)


@compiled(forceinline=True)
def _normal_cdf(value: float) -> float:
    return 0.5 * math.erfc(-value / math.sqrt(2))


@compiled()
def _fill_pool(
    offer: Offer,
    known: IntArray,
    legal: BoolArray,
    posterior: UserPosterior,
    group: IntArray,
    biases: FloatArray,
    pool: IntArray,
) -> None:
    """Fill `pool` `[users, rankings, depth]` with the best actions, leaving -1 after the last.

    Ranking `group * len(biases) + k` is by the predicted rating plus `biases[k, item]`.
    """
    depth = pool.shape[2]
    scores = np.empty(pool.shape[1:])
    for user in range(len(pool)):
        items, taste = posterior.items[posterior.fold[user]], posterior.mean[user]
        scores[:] = -np.inf
        for action in range(offer.size[user]):
            if legal.size and not legal[user, action]:
                continue
            item = offer.item[offer.first[user] + action]
            rating = _predict(items, item, taste)
            for lean in range(len(biases)):
                ranking, score = group[item] * len(biases) + lean, rating + biases[lean, item]
                if score <= scores[ranking, depth - 1] or _holds(
                    known, user, 0, known.shape[1], item
                ):
                    continue
                _insert(scores[ranking], pool[user, ranking], score, action)


@compiled(forceinline=True)
def _insert(scores: FloatArray, actions: IntArray, score: float, action: int) -> None:
    """Put an action in its place in a falling list, which loses its last."""
    place = len(scores) - 1
    while place > 0 and scores[place - 1] < score:
        scores[place], actions[place] = scores[place - 1], actions[place - 1]
        place -= 1
    scores[place], actions[place] = score, action


@compiled()
def pool_catalogue(
    relevance: FloatArray, legal: BoolArray, group: IntArray, factors: FloatArray, pool: IntArray
) -> None:
    """As `_fill_pool`, by `relevance` `[users, items]` times each row of `factors`."""
    scores, least = np.empty(pool.shape[1:], np.float32), np.empty(pool.shape[1], np.float32)
    for user in range(len(pool)):
        scores[:], least[:] = -np.inf, -np.inf
        for lean in range(len(factors)):
            for item in range(len(group)):
                ranking = group[item] * len(factors) + lean
                score = relevance[user, item] * factors[lean, item]
                if score > least[ranking] and legal[user, item]:
                    _insert(scores[ranking], pool[user, ranking], score, item)
                    least[ranking] = scores[ranking, -1]


@compiled()
def first_unshown(
    users: IntArray, shown: IntArray, pool: IntArray, chances: FloatArray, per_ranking: int
) -> tuple[IntArray, FloatArray]:
    """As `Shortlister` gives them, where no answer changes the order of a pool."""
    shape = (len(users), pool.shape[1] * per_ranking)
    actions, chance = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    for episode, user in enumerate(users):
        for ranking in range(pool.shape[1]):
            candidate, end = ranking * per_ranking, (ranking + 1) * per_ranking
            for place, action in enumerate(pool[user, ranking]):
                if action < 0 or candidate == end:
                    break
                if not _holds(shown, episode, 0, shown.shape[1], action):
                    actions[episode, candidate] = action
                    chance[episode, candidate] = chances[user, ranking, place]
                    candidate += 1
    return actions, chance


@compiled(forceinline=True)
def _holds(table: IntArray, row: int, first: int, end: int, value: int) -> bool:
    found = False
    for column in range(first, end):
        found |= table[row, column] == value
    return found


@compiled(forceinline=True)
def _condition(
    taste: FloatArray, covariance: FloatArray, gain: FloatArray, margin: float, spread: float
) -> None:
    """Match the moments of the taste, given that `margin` plus noise of size `|spread|` was
    positive (or negative, if `spread` is).
    """
    z = max(margin / spread, _LEAST_Z)
    ratio = math.exp(-0.5 * z**2) / math.sqrt(2 * math.pi) / _normal_cdf(z)
    shrink = np.float32(ratio * (ratio + z) / spread**2)
    for row in range(len(taste)):
        taste[row] += ratio / spread * gain[row]
        for column in range(len(taste)):
            covariance[row, column] -= shrink * gain[row] * gain[column]


@compiled(fastmath={"reassoc", "contract"})
def _likeliest(
    users: IntArray,
    shown: IntArray,
    accepted: BoolArray,
    offer: Offer,
    pool: IntArray,
    biases: FloatArray,
    posterior: UserPosterior,
    calibration: Calibration,
    revise: bool,
    per_ranking: int,
) -> tuple[IntArray, FloatArray, FloatArray]:
    fold, all_items, item_variance, mean, covariance = posterior
    threshold, noise = calibration
    shape = (len(users), pool.shape[1] * per_ranking)
    actions = np.full(shape, -1, np.int32)
    chance, posterior_std = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    taste, revised = np.empty_like(mean[0]), np.empty_like(covariance[0])
    gain = np.empty_like(taste)
    for episode in range(len(users)):
        user = users[episode]
        items, first = all_items[fold[user]], offer.first[user]
        for row in range(len(taste)):
            taste[row] = mean[user, row]
            for column in range(len(taste)):
                revised[row, column] = covariance[user, row, column]
        steps = 0
        while steps < shown.shape[1] and shown[episode, steps] >= 0:
            if revise:
                item = offer.item[first + shown[episode, steps]]
                variance = _variance(items, item, revised, gain) + item_variance[fold[user], item]
                spread = math.sqrt(variance + noise) * (1 if accepted[episode, steps] else -1)
                _condition(taste, revised, gain, _predict(items, item, taste) - threshold, spread)
            steps += 1

        for candidate in range(shape[1]):
            ranking = candidate // per_ranking
            lean = ranking % len(biases)
            siblings = (ranking - lean) * per_ranking
            best, best_score = -1, -1e30
            for place in range(pool.shape[2]):
                action = pool[user, ranking, place]
                if action < 0:
                    break
                item = offer.item[first + action]
                score = _predict(items, item, taste) + biases[lean, item]
                if score > best_score and not (
                    _holds(shown, episode, 0, steps, action)
                    or _holds(actions, episode, siblings, candidate, action)
                ):
                    best, best_score = action, score
            if best >= 0:
                item = offer.item[first + best]
                variance = _variance(items, item, revised, gain)
                spread = math.sqrt(variance + item_variance[fold[user], item] + noise)
                margin = _predict(items, item, taste) - threshold
                actions[episode, candidate], posterior_std[episode, candidate] = (
                    best,
                    math.sqrt(variance),
                )
                chance[episode, candidate] = _normal_cdf(margin / spread)
    return actions, chance, posterior_std
