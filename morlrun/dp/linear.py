"""The best policy for a weighted sum of the objectives: step by step, or else stationary."""

from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.dp.induction import Induction, Tick
from morlrun.dp.stationary import Convergence, Stationary
from morlrun.envs.model import TabularTask

_MAX_POLICY_ENTRIES = 50_000_000
_USUAL_BUDGET = 200_000_000
_SWEEPS_PER_STEP = 1.5  # one back for the policy, and half as much forward for its return

SOLVING_SHARE, EVALUATING_SHARE = 0.7, 0.5
"""Of a budget: what a stationary policy may take to be found, and to be evaluated."""


class LinearOptimum(NamedTuple):
    ceiling: float
    """Proven: no policy has a higher weighted sum of mean returns, the shift included."""
    mean_return: FloatArray
    """`[objectives]`, of a policy at or near the ceiling."""


class LinearPolicy(NamedTuple):
    moves: IntArray
    """`[horizon, states]`, or `[1, states]` if stationary; see `Induction.actions`."""
    ceilings: FloatArray
    """`[states]`: no policy earns more of the weighted sum from there."""
    stationary: bool


class LinearSolver:
    """Solves one weighted sum after another. Budgets are arithmetic steps, as `model.work` is.

    `reward` `[outcomes, objectives]` replaces the task's own.
    """

    def __init__(
        self,
        task: TabularTask,
        tick: Tick = lambda: None,
        reward: FloatArray | None = None,
        convergence: Convergence | None = None,
    ) -> None:
        self.task = task
        self.model = Induction(task, task.transitions.reward if reward is None else reward, tick)
        self._stationary = Stationary(self.model, convergence or Convergence())

    def induction_fits(self, budget: float) -> bool:
        """Whether the exact policy and its return can be found within `budget`."""
        task = self.task
        cost = _SWEEPS_PER_STEP * task.horizon * self.model.sweep_cost
        return task.horizon * task.n_states <= _MAX_POLICY_ENTRIES and cost <= budget

    def policy(self, weights: FloatArray, stationary: bool, budget: float) -> LinearPolicy:
        """The optimal policy, or the best `stationary` one that `budget` finds."""
        task, pay = self.task, self.model.scalarised(weights)
        if stationary:
            best = self._stationary.solve(pay, budget)
            ceilings = self._stationary.ceiling(pay, task.horizon, np.arange(task.n_states))
            return LinearPolicy(best[None], ceilings, True)
        moves = np.empty((task.horizon, task.n_states), np.uint32)
        return LinearPolicy(moves, self.model.backward(pay, task.horizon, moves), False)

    def ceilings(
        self, weights: FloatArray, steps_left: IntArray, states: IntArray, budget: float
    ) -> FloatArray:
        """The most that a policy can earn from each of `states`, whose `steps_left` descend."""
        pay = self.model.scalarised(weights)
        if self.task.horizon * self.model.sweep_cost <= budget:
            return self.model.values_at(pay, steps_left, states)
        self._stationary.solve(pay, budget)
        return self._stationary.ceiling(pay, steps_left, states)

    def mean_return(self, policy: LinearPolicy, mass: FloatArray, budget: float) -> FloatArray:
        """What a policy earns `[objectives]` from `mass` `[states]`."""
        if policy.stationary:
            return self._stationary.mean_return(policy.moves[0], mass, budget)
        return self.model.forward(mass, self.task.horizon, policy.moves)[0]

    def solve(self, weights: FloatArray, budget: float = _USUAL_BUDGET) -> LinearOptimum:
        """From the task's starts: exactly where that fits `budget`."""
        task = self.task
        policy = self.policy(weights, not self.induction_fits(budget), SOLVING_SHARE * budget)
        mass = np.bincount(task.starts, task.start_probability, task.n_states).astype(np.float64)
        return LinearOptimum(
            float(weights @ task.shift + np.einsum("s,s->", mass, policy.ceilings)),
            task.shift + self.mean_return(policy, mass, EVALUATING_SHARE * budget),
        )


def solve_linear(
    task: TabularTask, weights: FloatArray, tick: Tick = lambda: None
) -> LinearOptimum:
    """The most of `weights` `[objectives]` times the mean return that any policy earns."""
    return LinearSolver(task, tick).solve(weights)
