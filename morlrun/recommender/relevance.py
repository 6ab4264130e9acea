"""Which items of the whole catalogue a user will go on to choose and accept.

A model of ratings cannot rank a catalogue, as it learns only from items that people chose to rate.
This one regresses the later acceptances of each user on an embedding of the earlier items, much as
projected linear recommenders do (Sedhain et al., 2016).
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray
from morlrun.recommender.factorisation import INTERCEPT, embed_items

FACTORS = 64
REFUSED_WEIGHT = 0.25  # a refused item still says what its user chooses
KNOWN_SHARE = 2 / 3  # at most this much of a user's log is shown, and the rest is predicted
_SHORT_RIDGE, _LONG_RIDGE = 4.0, 1.0  # a long history describes its user with less noise


class Log(NamedTuple):
    """Interactions by user, and then oldest first."""

    user: IntArray
    item: IntArray
    accepted: BoolArray
    shape: tuple[int, int]  # users, items

    def rows(self, chosen: AnyArray) -> "Log":
        return Log(self.user[chosen], self.item[chosen], self.accepted[chosen], self.shape)

    def starts(self) -> IntArray:
        """`[users + 1]`: where each user's rows start."""
        return np.searchsorted(self.user, np.arange(self.shape[0] + 1)).astype(np.int32)

    def matrix(self, refused: float = REFUSED_WEIGHT) -> Any:
        """Sparse `[users, items]`, with 1 for an acceptance."""
        values = np.where(self.accepted, np.float32(1), np.float32(refused))
        return sparse.csr_array((values, self.item, self.starts()), self.shape, copy=True)


class Relevance:
    """One regression for each of `lengths`, trained on histories of at most that length."""

    def __init__(self, log: Log, lengths: list[float], rng: np.random.Generator) -> None:
        vectors, singular_values = embed_items(log.matrix(), FACTORS, rng)
        self._embedding = vectors * singular_values
        self._lengths = np.array(lengths)
        self._weights = [self._regress(log, length, rng) for length in lengths]

    def _describe(self, histories: Any) -> FloatArray:
        total = histories @ self._embedding
        direction = total / np.maximum(np.linalg.norm(total, axis=1, keepdims=True), 1e-12)
        return np.column_stack([np.full(len(total), INTERCEPT, np.float32), direction])

    def _regress(self, log: Log, length: float, rng: np.random.Generator) -> FloatArray:
        """Weights `[1 + factors, items]`. Each user shows its first items, and a random sample."""
        starts = log.starts()
        count = np.diff(starts)
        shown, present = np.minimum(length, KNOWN_SHARE * count)[log.user], count > 0
        first = np.arange(len(log.user)) - starts[log.user] < shown
        sample = rng.random(len(shown)) * count[log.user] < shown
        ridge = _SHORT_RIDGE if np.isfinite(length) else _LONG_RIDGE
        gram, product = ridge * np.eye(1 + self._embedding.shape[1]), 0
        for known in (first, sample):
            described = self._describe(log.rows(known).matrix())
            gram += described[present].T.astype(np.float64) @ described[present]
            product += log.rows(~known & log.accepted).matrix().T @ described
        return np.linalg.solve(gram, np.transpose(product)).astype(np.float32)

    def __call__(self, histories: Any) -> FloatArray:
        """`[users, items]`: about the chance of a later acceptance, from rows of `Log.matrix`."""
        described = self._describe(histories)
        fitting = np.searchsorted(2 * self._lengths[:-1], np.diff(histories.indptr))
        relevance = np.empty((len(described), len(self._embedding)), np.float32)
        for index, weights in enumerate(self._weights):
            chosen = np.flatnonzero(fitting == index)
            if len(chosen) == len(described):
                return np.matmul(described, weights, out=relevance)
            relevance[chosen] = described[chosen] @ weights
        return relevance
