"""The arrays of a tabular task, as compiled code takes them."""

from typing import NamedTuple

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray

ENDED = -1
"""In place of a next state, where the episode is over."""


class Transitions(NamedTuple):
    """Sparse outcomes. Those of (state, action) are `offsets[pair]:offsets[pair + 1]`, where
    `pair = state * n_actions + action`; an action with none is illegal.
    """

    offsets: IntArray  # [states * actions + 1], int64
    next_state: IntArray  # [outcomes], int32
    probability: FloatArray  # [outcomes]
    reward: FloatArray  # [outcomes, objectives]
    terminal: BoolArray  # [outcomes]

    def pairs(self) -> IntArray:
        """`[outcomes]`: the pair that each belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))
