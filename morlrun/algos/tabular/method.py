"""What tells one tabular learner from another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from morlrun.arrays import FloatArray
from morlrun.welfare.kinds import UTILITARIAN, CompiledWelfare

UPDATES = ("myopic", "immediate", "pseudo_sarsa")
MYOPIC, IMMEDIATE, PSEUDO_SARSA = range(len(UPDATES))
COPIES = 4
"""Training holds a table, its values a round ago, the best so far and that one's successor."""


class Method(NamedTuple):
    """How one Q-table ranks actions and chooses the action that it bootstraps from."""

    welfare: CompiledWelfare
    units: FloatArray
    """`[objectives]`: the table learns from rewards divided by these."""
    floor: float = 0.0
    update: int = MYOPIC
    stationary: bool = True
    discounted: bool = True


def weighted_sum(weights: ArrayLike) -> Method:
    """Ordinary Q-learning on `weights . reward`: the plain sum, in units of 1 / weight."""
    with np.errstate(divide="ignore", over="ignore"):
        return Method(CompiledWelfare(UTILITARIAN), 1 / np.asarray(weights, np.float64))
