"""Choosing among the policies that a training has evaluated."""

from collections.abc import Callable, Sequence

import numpy as np

from morlrun.arrays import FloatArray, NamedArrays, prefixed, section


class KeepBest:
    """The arrays of the best policy offered so far.

    A score is a number, or several that are compared in order. Ties go to the later policy, which
    has trained for longer, unless `prefer_later` is false.
    """

    def __init__(self, prefer_later: bool = True) -> None:
        self._prefer_later = prefer_later
        self.score: tuple[float, ...] = ()  # below every other score
        self.arrays: NamedArrays = {}

    def offer(self, score: float | Sequence[float], arrays: Callable[[], NamedArrays]) -> bool:
        """Keep a copy of `arrays()` if the score is the best, and say whether it is."""
        offered = tuple(np.atleast_1d(score).tolist())
        best = offered >= self.score if self._prefer_later else offered > self.score
        if best:
            self.score = offered
            self.arrays = {name: array.copy() for name, array in arrays().items()}
        return best

    def state(self) -> NamedArrays:
        """What a checkpoint needs."""
        return {"score": np.array(self.score, np.float64)} | prefixed("arrays", self.arrays)

    def restore(self, state: NamedArrays) -> None:
        self.score, self.arrays = tuple(state["score"].tolist()), section("arrays", state)


def smoothed_best(scores: FloatArray, width: float) -> int:
    """The peak of a Gaussian local mean over a grid of settings, `width` steps wide.

    Where scores are noisy and neighbours alike, the best single score is mostly luck.
    """
    steps = np.arange(len(scores))
    nearness = np.exp(-0.5 * ((steps[:, None] - steps) / width) ** 2)
    return int((nearness @ scores / nearness.sum(axis=1)).argmax())
