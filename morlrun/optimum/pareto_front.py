"""The exact Pareto front of a deterministic task, and what is read off a front."""

import math
from typing import NamedTuple

import moocore
import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.dp.induction import Tick
from morlrun.envs.model import TabularTask

WORK_BUDGET = 400_000_000
"""Numbers handled, after which a front counts as too large."""

_MOST_NUMBERS = 20_000_000
_WORK_OF_A_CALL = 400
_MOST_COMPARISONS, _MOST_SWEEPS = 100_000, 500
_DIGITS = 14
# By the number of objectives, the most points whose exact hypervolume takes about a second.
_EXACT_HYPERVOLUME = {4: 20_000, 5: 3000, 6: 1000, 7: 250, 8: 120, 9: 70, 10: 50}
_ANY_OBJECTIVES_HYPERVOLUME = 20
_HYPERVOLUME_WORK = 2_000_000_000
_HYPERVOLUME_SAMPLES = (1024, 262_144)
MAX_HYPERVOLUME_OBJECTIVES = 31


class Hypervolume(NamedTuple):
    value: float
    exact: bool


def undominated(points: FloatArray) -> BoolArray:
    """Which of `points` `[points, objectives]` no other is as good as; of equal ones, one."""
    if points.shape[1] == 1:
        return np.isin(np.arange(len(points)), points.argmax())
    return np.asarray(moocore.is_nondominated(points, maximise=True))


def lorenz_undominated(points: FloatArray) -> BoolArray:
    """Which points no other beats in the sum of its k lowest returns, for every k at once."""
    curves = np.sort(points, axis=1).cumsum(axis=1)
    # Sums that are equal must stay so in floating point.
    curves = (curves / (np.abs(curves).max() or 1)).round(_DIGITS - 3)
    distinct, place = np.unique(curves, axis=0, return_inverse=True)
    return undominated(distinct)[place.ravel()]


def hypervolume(points: FloatArray, reference: FloatArray) -> Hypervolume:
    """The volume between the points and `reference`, estimated where it would take too long."""
    points = points[(points > reference).all(axis=1)]
    count, width = points.shape
    if count == 0 or width == 1:
        return Hypervolume(float((points - reference).max(initial=0)), True)
    if width <= 3 or count <= _EXACT_HYPERVOLUME.get(width, _ANY_OBJECTIVES_HYPERVOLUME):
        return Hypervolume(moocore.hypervolume(points, ref=reference, maximise=True), True)
    samples = int(np.clip(_HYPERVOLUME_WORK // points.size, *_HYPERVOLUME_SAMPLES))
    # The estimate sends out rays, which must not all run along one long side.
    sides = points.max(axis=0) - reference
    share = moocore.hv_approx((points - reference) / sides, ref=0, maximise=True, nsamples=samples)
    return Hypervolume(float(share * sides.prod()), False)


def pareto_front(task: TabularTask, tick: Tick, budget: int = WORK_BUDGET) -> FloatArray | None:
    """Every undominated return `[points, objectives]`, or None if finding them passes `budget`.

    The task is deterministic and has one start. Step by step, each state keeps the undominated
    rewards accrued on the way to it, unless a finished episode beats all that they could become.
    They are whole multiples of a small power of ten, so that no sum depends on its order.
    """
    offsets, next_state, _, reward, terminal = task.transitions
    first_outcome, width = offsets[:: task.n_actions], len(task.objectives)
    largest = task.reward_scale * min(task.horizon, 1 / (1 - task.gamma + 1e-300))
    per_unit = 10.0 ** (_DIGITS - np.ceil(np.log10(largest)))
    state, accrued, work = task.starts[:1], np.zeros((1, width)), 0.0
    finished: list[FloatArray] = []
    ideal = _ideal_returns(task)
    for t in range(task.horizon):
        counts = first_outcome[state + 1] - first_outcome[state]
        work += counts.sum() * width + 10 * _WORK_OF_A_CALL
        if work > budget or counts.sum() * width + sum(f.size for f in finished) > _MOST_NUMBERS:
            return None
        parent = np.repeat(np.arange(len(state)), counts)
        outcome = (first_outcome[state] - counts.cumsum() + counts)[parent] + np.arange(len(parent))
        accrued = accrued[parent] + np.rint(task.gamma**t * reward[outcome] * per_unit)
        over = terminal[outcome] | (t + 1 == task.horizon)
        if over.any():
            finished.append(accrued[over])
        if ideal is not None and 0 < len(over) * sum(map(len, finished)) <= _MOST_COMPARISONS:
            hope = accrued + np.rint(task.gamma ** (t + 1) * ideal[next_state[outcome]] * per_unit)
            over = over | (np.concatenate(finished)[:, None] >= hope).all(axis=2).any(axis=0)
        order = np.flatnonzero(~over)
        if not len(order):
            break
        order = order[np.argsort(next_state[outcome[order]], kind="stable")]
        state, accrued = next_state[outcome[order]], accrued[order]
        kept = np.ones(len(state), np.bool_)
        for first, end in _merging(state, outcome[order]):
            work += _filtering_work(end - first, width)
            if work > budget:
                return None
            kept[first:end] = undominated(accrued[first:end])
        state, accrued = state[kept], accrued[kept]
        tick()
    returns = np.concatenate(finished)
    if work + _filtering_work(*returns.shape) > budget:
        return None
    returns = returns[undominated(returns)]
    # Each step rounded by half a unit, which may have parted returns that are equal.
    returns = returns[undominated(np.rint(returns / 10 ** math.ceil(math.log10(t + 1) + 1)))]
    front: FloatArray = returns / per_unit + task.shift
    return front


def _ideal_returns(task: TabularTask) -> FloatArray | None:
    """`[states, objectives]`: the most that each objective alone can still earn, however soon the
    episode ends. None unless that settles quickly, which it does where rewards cannot repeat.
    """
    offsets, next_state, _, reward, terminal = task.transitions
    acting = task.mask.any(axis=1)
    first_outcome = offsets[: -1 : task.n_actions][acting]
    ideal = np.zeros((task.n_states, reward.shape[1]))
    for _ in range(min(_MOST_SWEEPS, _MOST_NUMBERS // reward.size)):
        onward = reward + task.gamma * ideal[next_state] * ~terminal[:, None]
        best = np.maximum.reduceat(onward, first_outcome).clip(0)
        if np.array_equal(best, ideal[acting]):
            return ideal
        ideal[acting] = best
    return None


def _merging(state: IntArray, outcome: IntArray) -> list[list[int]]:
    """The runs of equal `state` that came by several outcomes. No others can hold a dominance."""
    first = np.flatnonzero(np.diff(state, prepend=-1))
    several = np.minimum.reduceat(outcome, first) < np.maximum.reduceat(outcome, first)
    runs: list[list[int]] = np.column_stack([first, np.append(first[1:], len(state))])[
        several
    ].tolist()
    return runs


def _filtering_work(count: int, width: int) -> float:
    """Filtering is about linear in few objectives, and tends to quadratic in many."""
    return _WORK_OF_A_CALL + min(
        width * math.pow(count, min(2, 1 + max(width - 3, 1) / 12)), count**2 / 8
    )
