"""The shortlist of a step, and the features of it that learners read."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.envs.base import Features
from morlrun.envs.recsys.scoring import Progress, Scoring, greatest_fairness, proportional_fairness


class Shortlist(NamedTuple):
    """All but `progress` are `[episodes, candidates]`."""

    progress: Progress
    actions: IntArray
    items: IntArray
    mask: BoolArray
    chance: FloatArray
    posterior_std: FloatArray  # of the rating: the part that answers could still remove


class Centres(NamedTuple):
    """Typical values, which are subtracted so that the features lie around 0."""

    best_chance: float
    chance: float
    posterior_std: float
    propfair: float

    @classmethod
    def derived(cls, accepted_share: float, weights: FloatArray) -> "Centres":
        """PropFair lies between its values for one group and for all."""
        propfair = (math.log(2) + greatest_fairness(weights) / float(weights.mean())) / 2
        return cls((1 + accepted_share) / 2, accepted_share, 0.0, propfair)


def marginal_gain(scoring: Scoring, objective: str, shortlist: Shortlist) -> FloatArray:
    """Each candidate's gain for an objective if accepted, less the best, at about unit size."""
    gain = scoring.gains(objective, shortlist.progress, shortlist.items)[:, :, 0]
    accepted = shortlist.progress.counts.sum(axis=1, keepdims=True)
    horizon = scoring.horizon
    match objective:
        case "propfair":
            # About -1 for each item that the candidate's group already has.
            gain *= (accepted + 2) ** 2 / scoring.weights.mean()
        case "novelty":
            gain *= 5 * horizon
        case _:
            gain *= horizon**2 / np.maximum(accepted, 1)
    best = gain.max(axis=1, keepdims=True, where=shortlist.mask, initial=-np.inf)
    return np.asarray(gain - best)


def features_of(
    scoring: Scoring, objectives: Sequence[str], centres: Centres, shortlist: Shortlist
) -> Features:
    progress, _, items, mask, chance, posterior_std = shortlist
    counts = progress.counts
    group = scoring.groups.of_item[items]
    fresh = np.take_along_axis(counts, group, axis=1) == 0
    best = chance.max(axis=1, keepdims=True)
    offered = mask.sum(axis=1, keepdims=True, dtype=np.float32)
    mean_std = posterior_std.sum(axis=1, keepdims=True) / offered

    columns = [8 * (chance - best), 8 * (posterior_std - mean_std), chance * fresh]
    for objective in sorted({"propfair", *objectives} - {"accuracy", "per_group"}):
        columns.append(chance * marginal_gain(scoring, objective, shortlist))
    candidates = np.stack(columns, axis=2, dtype=np.float32)
    if "per_group" in objectives:
        in_group = np.eye(counts.shape[1], dtype=np.float32)[group]
        candidates = np.concatenate([candidates, in_group * chance[:, :, None]], axis=2)
    candidates *= mask[:, :, None]

    weights, horizon = scoring.weights, scoring.horizon
    accepted = counts.sum(axis=1)
    fairness = proportional_fairness(counts, weights) / weights.mean()
    # Each is scaled and centred to about unit size.
    context = [
        4 * (best - centres.best_chance),
        4 * (chance.sum(axis=1, keepdims=True) / offered - centres.chance),
        4 * ((chance * fresh).max(axis=1) - centres.chance),
        4 * (mean_std - centres.posterior_std),
        2 * offered / mask.shape[1] - 1,
        3 * accepted / horizon - 1,
        3 * np.count_nonzero(counts, axis=1) / counts.shape[1] - 1,
        accepted == 0,
        8 * (fairness - centres.propfair) * (accepted > 0),
    ]
    no_codes = np.empty((len(mask), 0), np.int64)
    return Features(
        no_codes, np.column_stack(context).astype(np.float32), mask, candidates, shortlist.actions
    )
