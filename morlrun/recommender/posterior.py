"""What is known of items and users before an episode, from the training users and the histories."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_ndtr

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.recommender.factorisation import (
    INTERCEPT,
    Gaussians,
    embed_items,
    factorise,
    fold_in_items,
    fold_in_users,
    pattern,
)

FOLDS = 5
_CO_RATING_FACTORS = 16
_CALIBRATION_STEPS = 12
_LOG_NOISE_RANGE = (-5.0, 5.0)


class UserPosterior(NamedTuple):
    """A training user is scored by items refitted without that user's fold, so that training
    episodes are nearly as hard as those of new users. The last fold is the whole fit, for the rest.
    """

    fold: IntArray  # [users], int32
    items: FloatArray  # [folds + 1, items, 1 + factors]: the bias, then the loadings
    item_variance: FloatArray  # [folds + 1, items]: what is unsure in an item's own numbers
    mean: FloatArray  # [users, factors]: the taste, given the history
    covariance: FloatArray  # [users, factors, factors]

    def predict(self, users: IntArray, items: IntArray) -> tuple[FloatArray, FloatArray]:
        """The mean and the variance of each pair's standardised rating, before any answer."""
        where = self.fold[users], items
        bias, loadings = self.items[where][:, 0], self.items[where][:, 1:]
        rating = bias + np.einsum("rk,rk->r", loadings, self.mean[users])
        variance = np.einsum("rj,rjk,rk->r", loadings, self.covariance[users], loadings)
        return rating, variance + self.item_variance[where]


def _standardised(values: FloatArray, rows: IntArray | slice) -> FloatArray:
    centred: FloatArray = values - values[rows].mean(axis=0)
    return np.asarray(centred / np.maximum(centred[rows].std(axis=0), np.float32(1e-6)))


def _audience_of_items(rated: Any, rng: np.random.Generator) -> FloatArray:
    """`[items, 1 + width]`: how many rated each item, and an embedding of who did."""
    counts = rated.sum(axis=0)
    embedding = embed_items(rated, _CO_RATING_FACTORS, rng)[0]
    described = np.column_stack([np.log1p(counts), embedding])
    return _standardised(described, slice(None))


def _item_side(audience: FloatArray, traits: FloatArray) -> FloatArray:
    popularity = audience[:, :1]
    intercept = np.full_like(popularity, INTERCEPT)
    return np.hstack([intercept, popularity, popularity**2 / 2, traits, audience[:, 1:] / 2])


def fit_posterior(
    ratings: Any,
    histories: Any,
    train: IntArray,
    traits: FloatArray,
    factors: int,
    rng: np.random.Generator,
) -> UserPosterior:
    """Fit standardised `ratings` `[training users, items]` and `histories` `[users, items]`."""
    audience = _audience_of_items(pattern(ratings), rng)
    item_side = _item_side(audience, traits)
    seen = pattern(histories)
    user_side = _standardised(seen @ audience / np.maximum(seen.sum(axis=1), 1)[:, None], train)
    model = factorise(ratings, item_side, user_side[train], factors, rng)

    n_users, n_items = histories.shape
    taste = UserPosterior(
        np.full(n_users, FOLDS, np.int32),
        np.empty((FOLDS + 1, n_items, 1 + factors), np.float32),
        np.empty((FOLDS + 1, n_items), np.float32),
        np.empty((n_users, factors), np.float32),
        np.empty((n_users, factors, factors), np.float32),
    )
    taste.fold[train] = rng.permutation(len(train)) % FOLDS
    typical_user = model.users.second_moments().mean(axis=0)
    for fold in range(FOLDS + 1):
        others = np.flatnonzero(taste.fold[train] != fold)
        raters = model._replace(users=Gaussians(*(part[others] for part in model.users)))
        items = fold_in_items(ratings[others].T.tocsr(), item_side, raters)
        members = np.flatnonzero(taste.fold == fold)
        users = fold_in_users(histories[members], user_side[members], model._replace(items=items))
        taste.items[fold] = items.mean
        taste.item_variance[fold] = np.einsum("rij,ij->r", items.covariance, typical_user)
        taste.mean[members] = users.mean[:, 1:]
        taste.covariance[members] = users.covariance[:, 1:, 1:]
    return taste


class Calibration(NamedTuple):
    """A user accepts where the standardised rating, plus this much noise, passes the threshold."""

    threshold: float
    noise: float


def fit_probit(rating: FloatArray, variance: FloatArray, accepted: BoolArray) -> Calibration:
    """The likeliest calibration, by Fisher scoring on the threshold and the log of the noise.

    Where the noise ends at a limit, scipy's minimisers find a slightly different threshold, which
    would change the scores of stored runs.
    """
    sign = 2.0 * accepted - 1
    threshold, log_noise = 0.0, 0.0
    for _ in range(_CALIBRATION_STEPS):
        total = variance + np.exp(log_noise)
        margin = (rating - threshold) / np.sqrt(total)
        slopes = -np.stack([total**-0.5, margin * np.exp(log_noise) / (2 * total)])
        log_density = -0.5 * (margin**2 + np.log(2 * np.pi))
        pull = np.exp(log_density - log_ndtr(sign * margin))
        weight = pull * np.exp(log_density - log_ndtr(-sign * margin))
        step = np.linalg.solve((slopes * weight) @ slopes.T + np.eye(2), slopes @ (sign * pull))
        threshold += np.clip(step[0], -1, 1)
        log_noise = np.clip(log_noise + np.clip(step[1], -1, 1), *_LOG_NOISE_RANGE)
    return Calibration(float(threshold), float(np.exp(log_noise)))
