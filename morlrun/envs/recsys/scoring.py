"""What an accepted item earns for each objective, and the metrics of finished episodes."""

import math
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.envs.recsys.groups import Groups


def proportional_fairness(accepted: IntArray, weights: FloatArray) -> FloatArray:
    """PropFair of accepted counts `[..., groups]`; 0 where there are none."""
    totals = accepted.sum(axis=-1, keepdims=True)
    return np.asarray(np.log1p(accepted / np.maximum(totals, 1)) @ weights)


def fairness_gains(accepted: IntArray, weights: FloatArray) -> FloatArray:
    """The change in PropFair `[episodes, groups]` if one more item of each group were accepted."""
    totals = accepted.sum(axis=1, keepdims=True) + 1
    diluted = np.log1p(accepted / totals) @ weights - proportional_fairness(accepted, weights)
    return np.asarray(diluted[:, None] + weights * np.log1p(1 / (totals + accepted)))


def greatest_fairness(weights: FloatArray) -> float:
    """The most that any shares reach. A group of too little weight gets no share."""
    heaviest = np.sort(weights)[::-1]
    while (shares := heaviest * (len(heaviest) + 1) / heaviest.sum() - 1)[-1] < 0:
        heaviest = heaviest[:-1]
    return float(np.log1p(shares) @ heaviest)


class Progress(NamedTuple):
    """Episodes so far. Steps still to come are not `shown`, and hold an arbitrary item."""

    items: IntArray  # [episodes, horizon]
    shown: BoolArray  # [episodes, horizon]
    accepted: BoolArray  # [episodes, horizon]
    counts: IntArray  # [episodes, groups]: accepted items


class Scoring:
    def __init__(
        self,
        groups: Groups,
        weights: FloatArray,
        traits: FloatArray,
        raters: IntArray,
        horizon: int,
    ) -> None:
        """`raters` `[items]` counts the training users who met each item."""
        self.groups, self.weights, self.horizon = groups, weights, horizon
        self.novelty: FloatArray = 1 - np.log1p(raters) / np.log1p(raters.max())
        self._directions = traits / np.maximum(np.linalg.norm(traits, axis=1, keepdims=True), 1)

    def over(self, horizon: int) -> Self:
        """The same rules, for episodes of another length."""
        other = copy(self)
        other.horizon = horizon
        return other

    def named_and_scaled(self, objectives: Sequence[str]) -> tuple[tuple[str, ...], FloatArray]:
        """The name of each part of the reward, and the most that it pays in a step."""
        largest = {"propfair": np.log(2) * self.weights.max(), "diversity": 2 / self.horizon}
        by_group = [f"group_{name}" for name in self.groups.names]
        names = [name for one in objectives for name in (by_group if one == "per_group" else [one])]
        return tuple(names), np.array([largest.get(name, 1 / self.horizon) for name in names])

    def progress(self, items: IntArray, shown: BoolArray, accepted: BoolArray) -> Progress:
        n_groups = len(self.weights)
        cells = self.groups.of_item[items] + n_groups * np.arange(len(items))[:, None]
        counts = np.bincount(cells[accepted], minlength=n_groups * len(items))
        return Progress(items, shown, accepted, counts.reshape(-1, n_groups))

    def gains(self, objective: str, progress: Progress, items: IntArray) -> FloatArray:
        """The reward `[episodes, candidates, parts]` if each of `items` were accepted next.

        `per_group` has a part for each group, and every other objective has one.
        """
        match objective:
            case "per_group":
                return (np.eye(len(self.weights)) / self.horizon)[self.groups.of_item[items]]
            case "propfair":
                by_group = fairness_gains(progress.counts, self.weights)
                gain = np.take_along_axis(by_group, self.groups.of_item[items], axis=1)
            case "novelty":
                gain = self.novelty[items] / self.horizon
            case "diversity":
                likeness = self._directions[items] @ self._accepted_directions(progress)[:, :, None]
                earlier = progress.accepted.sum(axis=1, keepdims=True)
                gain = np.maximum(earlier - likeness[:, :, 0], 0) / max(
                    math.comb(self.horizon, 2), 1
                )
            case _:
                gain = np.full(items.shape, 1 / self.horizon)
        return gain[:, :, None]

    def _accepted_directions(self, progress: Progress) -> FloatArray:
        accepted = progress.accepted[:, None, :].astype(np.float32)
        return np.asarray((accepted @ self._directions[progress.items])[:, 0])

    def metrics(self, progress: Progress) -> dict[str, float]:
        accuracy = float(progress.accepted.sum() / max(int(progress.shown.sum()), 1))
        propfair = float(proportional_fairness(progress.counts, self.weights).mean())
        pooled = float(proportional_fairness(progress.counts.sum(axis=0), self.weights))
        greatest = greatest_fairness(self.weights)
        groups = self.groups.of_item[progress.items[progress.shown]]
        exposure = np.bincount(groups, minlength=len(self.weights)) / max(len(groups), 1)
        return {
            "accuracy": accuracy,
            "propfair": propfair,
            "propfair_norm": propfair / greatest,
            "pooled_propfair": pooled,
            "pooled_propfair_norm": pooled / greatest,
            "ufg": propfair / (1 - accuracy) if accuracy < 1 else np.nan,
            **{
                f"exposure_{name}": float(share)
                for name, share in zip(self.groups.names, exposure, strict=True)
            },
        }
