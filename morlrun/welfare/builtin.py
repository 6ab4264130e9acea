"""The five built-in welfare functions. `morlrun.welfare.kernels` holds their arithmetic."""

import math
from typing import Annotated, ClassVar

from pydantic import Field

from morlrun.welfare.base import Welfare
from morlrun.welfare.kinds import EGALITARIAN, GINI, NASH, POWER_MEAN, UTILITARIAN, CompiledWelfare


class _BuiltIn(Welfare):
    """All five are concave and homogeneous; the rest follows from the arithmetic that they name."""

    concave: ClassVar[bool] = True

    @property
    def is_homogeneous(self) -> bool:
        return True

    @property
    def is_linear(self) -> bool:
        return self.compiled().kind == UTILITARIAN

    @property
    def is_polyhedral(self) -> bool:
        rule = self.compiled()
        return rule.kind in (UTILITARIAN, EGALITARIAN, GINI) or rule.p == -math.inf

    @property
    def is_scale_invariant(self) -> bool:
        return self.compiled().kind == NASH

    @property
    def vanishes_with_any_objective(self) -> bool:
        return self.clips and self.compiled().p <= 0


class Nash(_BuiltIn):
    """The geometric mean, with negative returns counted as 0."""

    clips: ClassVar[bool] = True

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(NASH)


class Utilitarian(_BuiltIn):
    """The mean."""

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(UTILITARIAN)


class Egalitarian(_BuiltIn):
    """The minimum."""

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(EGALITARIAN)


class PowerMean(_BuiltIn):
    """The power mean for p <= 1, with negative returns counted as 0."""

    clips: ClassVar[bool] = True

    p: Annotated[float, Field(le=1, allow_inf_nan=True)]

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(NASH) if self.p == 0 else CompiledWelfare(POWER_MEAN, self.p)


class GeneralisedGini(_BuiltIn):
    """The ascending returns weighted by 1, 1/2, 1/4, ..., scaled to sum to 1."""

    def compiled(self) -> CompiledWelfare:
        return CompiledWelfare(GINI)
