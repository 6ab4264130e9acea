"""The plain description of a welfare function that compiled code receives."""

from typing import NamedTuple

NASH, UTILITARIAN, EGALITARIAN, POWER_MEAN, GINI, USER = range(6)

INTERIOR = 1e-30
"""Infinite at zero, slopes are taken this far inside, relative to the largest return."""


class CompiledWelfare(NamedTuple):
    """Scalars only: every welfare shares one compiled kernel, and passing it costs nothing."""

    kind: int
    p: float = 0.0
    address: int = 0  # of a user's `double score(double *returns, int64 count)`
