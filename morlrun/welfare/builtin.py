"""The five built-in welfare functions.

`morlrun.welfare.kernels` holds their arithmetic. With `weights`, they are compiled as a user's is.
"""

import math
from abc import abstractmethod
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, field_validator

from morlrun.arrays import FloatArray
from morlrun.errors import UserError
from morlrun.welfare.base import Welfare, compiled_score
from morlrun.welfare.kinds import (
    EGALITARIAN,
    GINI,
    INTERIOR,
    NASH,
    POWER_MEAN,
    UTILITARIAN,
    CompiledWelfare,
)


class _BuiltIn(Welfare):
    concave: ClassVar[bool] = True

    @property
    def is_homogeneous(self) -> bool:
        return True


class _Weighted(_BuiltIn):
    kind: ClassVar[int]
    """Its arithmetic without weights."""

    weights: list[Annotated[float, Field(ge=0, le=1e100)]] | None = None

    @field_validator("weights")
    @classmethod
    def _refuse_no_weight(cls, weights: list[float] | None) -> list[float] | None:
        if weights is not None and not any(weights):
            raise ValueError("at least one weight must be positive")
        return weights

    @staticmethod
    @abstractmethod
    def score(returns: FloatArray, shares: tuple[float, ...]) -> float:
        """The welfare of one return, given the weights scaled to sum to 1."""

    @abstractmethod
    def _slopes(self, returns: FloatArray, shares: FloatArray) -> FloatArray:
        """A supergradient of `score` at returns `[..., objectives]`."""

    def _shares(self) -> FloatArray:
        weights = np.array(self.weights, np.float64)
        return np.asarray(weights / weights.sum())

    def check(self, n_objectives: int) -> None:
        if self.weights is not None and len(self.weights) != n_objectives:
            raise UserError(
                f"welfare.weights={self.weights} has {len(self.weights)} values and the task has "
                f"{n_objectives} objectives; give one for each"
            )

    def compiled(self) -> CompiledWelfare:
        if self.weights is None:
            return CompiledWelfare(self.kind)
        return compiled_score(self.score, (tuple(self._shares().tolist()),), type(self).__name__)

    def gradient(self, returns: ArrayLike) -> FloatArray:
        if self.weights is None:
            return super().gradient(returns)
        array = np.asarray(returns, np.float64)
        self.check(array.shape[-1])
        return self._slopes(array, self._shares())


class Nash(_Weighted):
    """The geometric mean, with negative returns counted as 0. `weights` are its exponents."""

    kind: ClassVar[int] = NASH
    clips: ClassVar[bool] = True

    @property
    def is_scale_invariant(self) -> bool:
        return True

    @property
    def vanishes_with_any_objective(self) -> bool:
        return all(self.weights or ())

    @staticmethod
    def score(returns: FloatArray, shares: tuple[float, ...]) -> float:
        product = 1.0
        for objective, share in enumerate(shares):
            product *= max(returns[objective], 0.0) ** share
        return product

    def _slopes(self, returns: FloatArray, shares: FloatArray) -> FloatArray:
        largest = np.abs(returns).max(axis=-1, keepdims=True)
        inside = np.maximum(returns, INTERIOR * np.where(largest > 0, largest, 1.0))
        return np.asarray(shares * self.value(inside)[..., None] / inside)


class Utilitarian(_Weighted):
    """The mean."""

    kind: ClassVar[int] = UTILITARIAN

    @property
    def is_linear(self) -> bool:
        return True

    @property
    def is_polyhedral(self) -> bool:
        return True

    @staticmethod
    def score(returns: FloatArray, shares: tuple[float, ...]) -> float:
        total = 0.0
        for objective, share in enumerate(shares):
            total += share * returns[objective]
        return total

    def _slopes(self, returns: FloatArray, shares: FloatArray) -> FloatArray:
        return np.zeros_like(returns) + shares


class GeneralisedGini(_Weighted):
    """The ascending returns weighted by `weights`, or 1, 1/2, 1/4, ..., scaled to sum to 1."""

    kind: ClassVar[int] = GINI

    @field_validator("weights")
    @classmethod
    def _refuse_rising_weights(cls, weights: list[float] | None) -> list[float] | None:
        if weights is not None and weights != sorted(weights, reverse=True):
            raise ValueError("the first is the worst-off objective's, so the weights must not rise")
        return weights

    @property
    def is_polyhedral(self) -> bool:
        return True

    @staticmethod
    def score(returns: FloatArray, shares: tuple[float, ...]) -> float:
        total = 0.0
        for objective in range(len(shares)):
            own, rank = returns[objective], 0
            for other in range(len(shares)):
                rank += returns[other] < own or (returns[other] == own and other < objective)
            total += shares[rank] * own
        return total

    def _slopes(self, returns: FloatArray, shares: FloatArray) -> FloatArray:
        return shares[returns.argsort(axis=-1, kind="stable").argsort(axis=-1)]


class Egalitarian(_BuiltIn):
    """The minimum."""

    @property
    def is_polyhedral(self) -> bool:
        return True

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(EGALITARIAN)


class PowerMean(_BuiltIn):
    """The power mean for p <= 1, with negative returns counted as 0."""

    clips: ClassVar[bool] = True

    p: Annotated[float, Field(le=1, allow_inf_nan=True)]

    @property
    def is_polyhedral(self) -> bool:
        return self.p == -math.inf

    @property
    def is_scale_invariant(self) -> bool:
        return self.p == 0

    @property
    def vanishes_with_any_objective(self) -> bool:
        return self.p <= 0

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(NASH) if self.p == 0 else CompiledWelfare(POWER_MEAN, self.p)
