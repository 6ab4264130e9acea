"""What learners, planners and the bound know about a welfare function."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from morlrun.arrays import FloatArray
from morlrun.errors import UserError
from morlrun.settings import Settings
from morlrun.welfare.kinds import USER, CompiledWelfare


def _rows(returns: FloatArray) -> FloatArray:
    return np.require(returns.reshape(-1, returns.shape[-1]), requirements=["C", "W"])


class Welfare(Settings):
    """A function from a vector of returns to one number, higher being fairer and better."""

    concave: ClassVar[bool] = False
    """Concave and non-decreasing (on non-negative returns, if it clips). A bound needs this."""

    clips: ClassVar[bool] = False
    """Negative returns count as 0."""

    @property
    def is_linear(self) -> bool:
        """Whether it is a weighted sum, so that the accrued reward never matters."""
        return False

    @property
    def is_polyhedral(self) -> bool:
        """Whether it is the least of finitely many weighted sums, so that gradients mislead."""
        return False

    @property
    def is_homogeneous(self) -> bool:
        """Whether W(c y) = c W(y) for c > 0, and `gradient` is an exact supergradient."""
        return False

    @property
    def is_scale_invariant(self) -> bool:
        """Whether it ranks returns alike whatever unit each objective is measured in."""
        return False

    @property
    def vanishes_with_any_objective(self) -> bool:
        """Whether one return of 0 or less makes the welfare 0."""
        return False

    @abstractmethod
    def compiled(self) -> CompiledWelfare:
        """This function as compiled code takes it; see `morlrun.welfare.kernels`."""

    def check(self, n_objectives: int) -> None:
        """Raise `UserError` if its settings are for another number of objectives."""

    def value(self, returns: ArrayLike) -> FloatArray:
        """The exact welfare `[...]` of returns `[..., objectives]`."""
        from morlrun.welfare.kernels import value_of_rows

        array = np.asarray(returns, dtype=np.float64)
        self.check(array.shape[-1])
        return value_of_rows(self.compiled(), _rows(array)).reshape(array.shape[:-1])

    def gradient(self, returns: ArrayLike) -> FloatArray:
        """A supergradient `[..., objectives]` at returns `[..., objectives]`."""
        from morlrun.welfare.kernels import gradient_of_rows

        array = np.asarray(returns, dtype=np.float64)
        return gradient_of_rows(self.compiled(), _rows(array)).reshape(array.shape)

    def floored(self, returns: FloatArray, floor: FloatArray) -> FloatArray:
        """Returns `[..., objectives]`, kept `floor` `[objectives]` above 0 if it clips there."""
        return np.maximum(returns, 0) + floor if self.clips else returns

    def smoothed(self, returns: FloatArray, floor: FloatArray) -> FloatArray:
        """The welfare `[...]` of the floored returns, less the mean loss that the floor hides.

        Nash welfare is 0 as soon as one return is, so on its own it would rank no early policy
        above another. This guides learners; reported scores always come from `value`.
        """
        value = self.value(self.floored(returns, floor))
        if self.clips:
            value += np.minimum(returns, 0) @ np.full(len(floor), 1 / len(floor))
        return value


# Never emptied: compiled kernels hold only the addresses of these callbacks.
_callbacks: dict[tuple[Any, ...], Any] = {}


def compiled_score(
    score: Callable[..., float], parameters: tuple[Any, ...], owner: str
) -> CompiledWelfare:
    """`score(returns, *parameters)`, compiled once for each set of parameters."""
    from numba.core.errors import NumbaError

    from morlrun.simd.calls import compile_user_score

    key = (score, parameters)
    if key not in _callbacks:
        try:
            _callbacks.setdefault(key, compile_user_score(score, parameters))
        except NumbaError as error:
            causes = [line for line in str(error).splitlines() if line.strip()]
            cause = next((line for line in causes if "Failed in" not in line), causes[0])
            raise UserError(
                f"numba cannot compile {owner}.score ({cause.strip()}); "
                "use only numbers, loops and the numpy functions that numba supports"
            ) from error
    return CompiledWelfare(USER, address=_callbacks[key].address)


class UserWelfare(Welfare):
    """A welfare function of one's own, compiled by numba and so as fast as a plain loop.

    Define a static method `score(returns, ...)` of one vector. Each further argument receives
    the setting of the same name.
    """

    @staticmethod
    @abstractmethod
    def score(returns: FloatArray, *settings: Any) -> float:
        """The welfare of one return `[objectives]`."""

    def compiled(self) -> CompiledWelfare:
        names = list(inspect.signature(self.score).parameters)[1:]
        values = [getattr(self, name) for name in names]
        parameters = tuple(tuple(v) if isinstance(v, list) else v for v in values)
        return compiled_score(self.score, parameters, type(self).__name__)
