"""The five built-in welfare functions. `morlrun.welfare.kernels` holds their arithmetic."""

from typing import Annotated, ClassVar

from pydantic import Field

from morlrun.welfare.base import Welfare
from morlrun.welfare.kinds import EGALITARIAN, GINI, NASH, POWER_MEAN, UTILITARIAN, CompiledWelfare


class Nash(Welfare):
    """The geometric mean, with negative returns counted as 0."""

    concave: ClassVar[bool] = True
    clips: ClassVar[bool] = True

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(NASH)


class Utilitarian(Welfare):
    """The mean."""

    concave: ClassVar[bool] = True

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(UTILITARIAN)


class Egalitarian(Welfare):
    """The minimum."""

    concave: ClassVar[bool] = True

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(EGALITARIAN)


class PowerMean(Welfare):
    """The power mean for p <= 1, with negative returns counted as 0."""

    concave: ClassVar[bool] = True
    clips: ClassVar[bool] = True

    p: Annotated[float, Field(le=1, allow_inf_nan=True)]

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(NASH) if self.p == 0 else CompiledWelfare(POWER_MEAN, self.p)


class GeneralisedGini(Welfare):
    """The ascending returns weighted by 1, 1/2, 1/4, ..., scaled to sum to 1."""

    concave: ClassVar[bool] = True

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(GINI)
