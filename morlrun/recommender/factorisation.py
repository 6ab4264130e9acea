"""Bayesian matrix factorisation with side information, fitted by variational EM.

A standardised rating is `bias_i + loadings_i . taste_u` plus Gaussian noise. An item's (bias,
loadings) and a user's taste have Gaussian priors whose means are linear in their side information.
The priors and the noise are fitted too, so there is no ridge to tune. A user's generosity is the
part of the taste on which every item loads alike.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from morlrun.arrays import FloatArray, IntArray

SWEEPS = 15
INTERCEPT = 10.0  # as side information; large, so that the ridge leaves the overall mean alone
_ITEM_RIDGE, _USER_RIDGE = 10.0, 200.0
_TRUSTED_COUNT = 20  # an item with this many ratings has half its full weight in the prior
_LEAST_NOISE = 1e-3
# Where the sweeps start, for standardised ratings.
_START_STD, _START_GENEROSITY = 0.1, 0.4
_START_BIAS_VARIANCE, _START_LOADING_VARIANCE, _START_NOISE = 0.15, 0.03, 0.7
_COUNT_DAMPING, _SPARE_DIRECTIONS, _POWER_STEPS = 30, 6, 4
_CHUNK_VALUES = 1 << 22


class Gaussians(NamedTuple):
    mean: FloatArray  # [rows, size]
    covariance: FloatArray  # [rows, size, size]

    def second_moments(self) -> FloatArray:
        return self.covariance + self.mean[:, :, None] * self.mean[:, None, :]


class Prior(NamedTuple):
    coefficients: FloatArray  # [side information, size]
    covariance: FloatArray  # [size, size]


class Factorisation(NamedTuple):
    items: Gaussians
    users: Gaussians
    item_prior: Prior
    user_prior: Prior
    noise: float


def rating_matrix(user: IntArray, item: IntArray, value: FloatArray, shape: tuple[int, int]) -> Any:
    """A sparse matrix of rows that are sorted by user. A rating of 0 stays an entry."""
    starts = np.searchsorted(user, np.arange(shape[0] + 1)).astype(np.int32)
    return sparse.csr_array((value.astype(np.float32), item, starts), shape=shape)


def pattern(ratings: Any) -> Any:
    """1 wherever there is a rating."""
    ones = np.ones(ratings.nnz, np.float32)
    return sparse.csr_array((ones, ratings.indices, ratings.indptr), shape=ratings.shape)


def embed_items(met: Any, width: int, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    """Vectors `[items, width]` that are alike where the same users met the items, and the singular
    value of each coordinate. `met` is `[users, items]`.
    """
    damping = (met.sum(axis=0) + _COUNT_DAMPING) ** -0.5
    activity = np.maximum(met.sum(axis=1), 1) ** -0.5
    scaled = sparse.diags_array(activity) @ met @ sparse.diags_array(damping)
    # A randomised SVD (Halko et al., 2011). Stored runs fit this again when they are loaded, so an
    # exact solver, whose vectors differ a little, would change their scores.
    basis = rng.standard_normal((len(damping), width + _SPARE_DIRECTIONS), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(scaled.T @ (scaled @ basis))[0]
    projected = scaled @ basis
    squares, directions = (
        part[..., ::-1][..., :width] for part in np.linalg.eigh(projected.T @ projected)
    )
    return basis @ directions * damping[:, None], np.sqrt(np.maximum(squares, 0))


def _regress(
    ratings: Any, other: Gaussians, noise: float, side: FloatArray, prior: Prior, known: int
) -> tuple[Gaussians, float]:
    """Each row's posterior, given the other side, and the expected squared error of the ratings.

    The first `known` entries of a row's vector are fixed at 1.
    """
    size, free = other.mean.shape[1], slice(known, None)
    moments = other.second_moments().reshape(-1, size * size)
    precision = np.linalg.inv(prior.covariance)
    count = ratings.shape[0]
    rows = Gaussians(np.ones((count, size), np.float32), np.zeros((count, size, size), np.float32))
    error = np.square(ratings.data).sum(dtype=np.float64)
    chunk = _CHUNK_VALUES // size**2
    for first in range(0, count, chunk):
        part = slice(first, first + chunk)
        some = ratings if count <= chunk else ratings[part]
        gram = (pattern(some) @ moments).reshape(-1, size, size).astype(np.float64)
        product = some @ other.mean
        evidence = (product[:, free] - gram[:, :known, free].sum(axis=1)) / noise
        covariance = np.linalg.inv(precision + gram[:, free, free] / noise)
        pull = side[part] @ prior.coefficients @ precision + evidence
        rows.mean[part, free] = np.einsum("rij,rj->ri", covariance, pull)
        rows.covariance[part, free, free] = covariance
        solved = Gaussians(rows.mean[part], rows.covariance[part])
        error += (gram * solved.second_moments()).sum()
        error -= 2 * (product * solved.mean).sum(dtype=np.float64)
    return rows, float(error)


def fold_in_users(ratings: Any, side: FloatArray, model: Factorisation) -> Gaussians:
    """Posteriors over (1, taste) from ratings `[users, items]`."""
    return _regress(ratings, model.items, model.noise, side, model.user_prior, known=1)[0]


def fold_in_items(ratings: Any, side: FloatArray, model: Factorisation) -> Gaussians:
    """Posteriors over (bias, loadings) from ratings `[items, users]`."""
    return _regress(ratings, model.users, model.noise, side, model.item_prior, known=0)[0]


def _fit_prior(rows: Gaussians, side: FloatArray, weight: FloatArray, ridge: float) -> Prior:
    weighted = side.T * weight
    gram = weighted @ side + ridge * np.eye(side.shape[1])
    coefficients = np.linalg.solve(gram, weighted @ rows.mean)
    residual = rows.mean - side @ coefficients
    scatter = (residual.T * weight) @ residual + np.einsum("r,rij->ij", weight, rows.covariance)
    return Prior(coefficients, scatter / weight.sum(dtype=np.float64))


def factorise(
    ratings: Any,
    item_side: FloatArray,
    user_side: FloatArray,
    factors: int,
    rng: np.random.Generator,
) -> Factorisation:
    """Fit standardised ratings `[users, items]`."""
    by_item = ratings.T.tocsr()
    counts = np.diff(by_item.indptr)
    item_weight = (counts / (counts + _TRUSTED_COUNT)).astype(np.float32)
    user_weight = np.ones(ratings.shape[0], np.float32)

    # The first factor starts as generosity, and the others at random.
    size = 1 + factors
    start = rng.normal(0, _START_STD, (len(counts), size)).astype(np.float32)
    start[:, :2] = 0.0, _START_GENEROSITY
    items = Gaussians(start, np.zeros((len(counts), size, size), np.float32))
    coefficients = _fit_prior(items, item_side, item_weight, _ITEM_RIDGE).coefficients
    variances = [_START_BIAS_VARIANCE] + [_START_LOADING_VARIANCE] * factors
    item_prior = Prior(coefficients, np.diag(variances))
    user_prior = Prior(np.zeros((user_side.shape[1], factors)), np.eye(factors))
    noise = _START_NOISE
    for _ in range(SWEEPS):
        users, _ = _regress(ratings, items, noise, user_side, user_prior, known=1)
        tastes = Gaussians(users.mean[:, 1:], users.covariance[:, 1:, 1:])
        user_prior = _fit_prior(tastes, user_side, user_weight, _USER_RIDGE)
        items, error = _regress(by_item, users, noise, item_side, item_prior, known=0)
        item_prior = _fit_prior(items, item_side, item_weight, _ITEM_RIDGE)
        noise = max(error / ratings.nnz, _LEAST_NOISE)
    return Factorisation(items, users, item_prior, user_prior, noise)
