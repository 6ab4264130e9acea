"""The total discount of a number of steps."""

import numpy as np
from numpy.typing import ArrayLike

from morlrun.arrays import FloatArray


def discounted_spans(gamma: float, steps: ArrayLike) -> FloatArray:
    """1 + gamma + ... + gamma^(steps - 1), for each of `steps`."""
    counts = np.asarray(steps, np.float64)
    return counts if gamma == 1 else np.expm1(counts * np.log(gamma)) / (gamma - 1)


def discounted_steps(gamma: float, steps: int) -> float:
    return float(discounted_spans(gamma, steps))
