"""A bound that counts losses, for a welfare that is 0 as soon as any return is negative.

Such a welfare is at most max(0, w . return) for any of its cuts w. The best expected value of that
needs only one accrued number. It is convex in that number, so interpolating it on a grid can only
raise it.
"""

import math

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.compiled import compiled
from morlrun.discounting import discounted_steps
from morlrun.dp.induction import WORK_PER_TICK, Tick, return_extent
from morlrun.dp.linear import LinearSolver
from morlrun.envs.model import TabularTask
from morlrun.envs.transitions import Transitions
from morlrun.optimum.column_generation import MasterProblem, Response, generate_columns
from morlrun.optimum.cuts import Cut
from morlrun.welfare.base import Welfare

_WORK_BUDGET = 300_000_000
_FEWEST_POINTS, _MOST_POINTS = 32, 4096
_FINEST = 1e-12  # spacing, relative to the most that can be won
_TOLERANCE = 1e-4
_WORK_PER_CUT = 10_000_000


@compiled()
def _sweep_back(
    transitions: Transitions,
    n_actions: int,
    pay: FloatArray,
    discounts: FloatArray,
    values: FloatArray,
) -> FloatArray:
    """Back up `values` `[states + 1, points]`, whose last row is for an episode that is over.

    The unit is the grid's spacing. Below the grid a value is at most its first, and above the grid
    it rises no faster than the accrued number.
    """
    offsets, next_state, probability, _, terminal = transitions
    n_states, last = len(values) - 1, values.shape[1] - 1
    now, expected = values.copy(), np.empty(last + 1)
    for discount in discounts[::-1]:
        for state in range(n_states):
            now[state] = 0.0
            for pair in range(state * n_actions, (state + 1) * n_actions):
                expected[:] = 0.0
                for outcome in range(offsets[pair], offsets[pair + 1]):
                    later = values[n_states if terminal[outcome] else next_state[outcome]]
                    whole = math.floor(discount * pay[outcome])
                    part = discount * pay[outcome] - whole
                    for point in range(last + 1):
                        below = point + whole
                        value = later[min(max(below, 0), last)]
                        if below >= last:
                            value += below - last + part
                        elif below >= 0:
                            value += part * (later[below + 1] - value)
                        expected[point] += probability[outcome] * value
                for point in range(last + 1):
                    now[state, point] = max(now[state, point], expected[point])
        values, now = now, values
    return values


def _cut_at_the_best_mean(task: TabularTask, welfare: Welfare, tick: Tick) -> Cut:
    solver = LinearSolver(task, tick)
    return generate_columns(
        MasterProblem(welfare, return_extent(task)),
        lambda cut: Response(*solver.solve(cut.weights, _WORK_PER_CUT)),
        _TOLERANCE,
        lambda: solver.model.work < _WORK_BUDGET,
    ).cut


def bound_with_losses(task: TabularTask, welfare: Welfare, tick: Tick) -> float:
    """A proven bound, or infinity where it does not apply or would cost too much."""
    reward, step_cost = task.transitions.reward, len(task.transitions.reward) + task.mask.size
    points = min(_WORK_BUDGET // (task.horizon * step_cost), _MOST_POINTS)
    may_lose = min(reward.min(), task.shift.min()) < 0 and not task.deterministic
    if not (may_lose and welfare.vanishes_with_any_objective and points >= _FEWEST_POINTS):
        return math.inf
    weights = _cut_at_the_best_mean(task, welfare, tick).weights
    pay, start = np.einsum("xo,o->x", reward, weights), float(task.shift @ weights)
    # The grid covers the accrued numbers from which the end may be on either side of 0.
    most_lost = -discounted_steps(task.gamma, task.horizon) * pay.min(initial=0)
    most_won = discounted_steps(task.gamma, task.horizon) * pay.max(initial=0)
    lowest = min(max(start - most_lost, -most_won), 0)
    spacing = max((most_lost - lowest) / (points - 1), _FINEST * most_won) or 1.0
    grid = lowest / spacing + np.arange(points)
    values = np.tile(np.maximum(grid, 0), (task.n_states + 1, 1))
    discounts = task.gamma ** np.arange(task.horizon, dtype=np.float64)
    chunk = max(WORK_PER_TICK // (points * step_cost), 1)
    for first in reversed(range(0, task.horizon, chunk)):
        model = task.transitions, task.n_actions
        values = _sweep_back(*model, pay / spacing, discounts[first : first + chunk], values)
        tick()
    at_starts = np.einsum("s,sp->p", task.start_probability, values[task.starts])
    beyond = max(start / spacing - grid[-1], 0)
    return float(spacing * (np.interp(start / spacing, grid, at_starts) + beyond))
