"""What a Q-table is told: how to rank actions, how to treat time, and how to learn online."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from morlrun.arrays import FloatArray
from morlrun.welfare.kinds import EGALITARIAN, UTILITARIAN, CompiledWelfare

UPDATES = ("myopic", "immediate", "pseudo_sarsa")
MYOPIC, IMMEDIATE, PSEUDO_SARSA = range(len(UPDATES))


class Method(NamedTuple):
    """How one Q-table ranks actions and chooses the action that it bootstraps from."""

    welfare: CompiledWelfare
    units: FloatArray
    """`[objectives]`: the table learns from rewards divided by these."""
    floor: float = 0.0
    temperature: float = 0.0
    update: int = MYOPIC
    stationary: bool = True
    discounted: bool = True

    @property
    def linear(self) -> bool:
        return self.welfare.kind == UTILITARIAN


class Timing(NamedTuple):
    """How a Q-table treats the horizon. It has `layers` of values, for 1, 2, ... steps left."""

    horizon: int
    gamma: float
    """The discount in the update's target."""
    ends: bool = False
    """Whether the last step is terminal. Otherwise the update bootstraps through it."""
    layers: int = 1
    final_layers: int = 0
    """With more steps left than layers, these still serve only the end; the rest are repeated."""


class Rates(NamedTuple):
    """The settings of online learning."""

    alpha: float
    alpha_decay: float
    epsilon: float
    epsilon_decay: float
    initial_q: float


def is_minimum(welfare: CompiledWelfare) -> bool:
    return welfare.kind == EGALITARIAN or welfare.p == -math.inf


def weighted_sum(weights: ArrayLike) -> Method:
    """Ordinary Q-learning on `weights . reward`: the plain sum, in units of 1 / weight."""
    with np.errstate(divide="ignore", over="ignore"):
        return Method(CompiledWelfare(UTILITARIAN), 1 / np.asarray(weights, np.float64))
