"""The bound on any tabular task: by Jensen's inequality, the best welfare of a mean return."""

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.envs.model import TabularTask
from morlrun.optimum.columns import Response, Tick, generate_columns
from morlrun.optimum.hull import Hull
from morlrun.optimum.induction import Induction, discounted_steps, return_extent
from morlrun.optimum.planes import Plane, vanishes_with_any_objective
from morlrun.optimum.stationary import Stationary
from morlrun.welfare.base import Welfare
from morlrun.welfare.kinds import UTILITARIAN

WORK_BUDGET = 8_000_000_000
"""Arithmetic steps, after which the tightest bound so far is reported."""

_TOLERANCE = 1e-5
_MAX_POLICY_ENTRIES = 50_000_000
_SHORT_HORIZON = 256


class _Responder:
    """Dynamic programming on a plane's weights, with rewards that the plane is valid for."""

    def __init__(self, task: TabularTask, welfare: Welfare, tick: Tick) -> None:
        reward, self._shift = task.transitions.reward, task.shift
        worst = discounted_steps(task.gamma, task.horizon) * reward.min(axis=0, initial=0)
        clipped = (self._shift + worst < 0) & welfare.clips
        # Clipping breaks concavity. With no chance involved, an episode scores either 0 or at
        # most the plane. Otherwise a gamble could gain from it, so the losses are left out.
        self._may_forfeit = bool(
            clipped.any() and task.deterministic and vanishes_with_any_objective(welfare)
        )
        self.true_rewards = self._may_forfeit or not clipped.any()
        if not self.true_rewards:
            reward = np.where(clipped, np.maximum(reward, 0), reward)
            self._shift = np.where(clipped, np.maximum(self._shift, 0), self._shift)
        self.model, self._task = Induction(task, reward, tick), task
        self._stationary = Stationary(self.model)

    def exactly(self, plane: Plane) -> Response:
        model, horizon = self.model, self._task.horizon
        policy = np.empty((horizon, self._task.n_states), np.uint32)
        ceiling, mass = self._at_starts(
            plane, model.backward(model.pay(plane.weights), horizon, policy)
        )
        return Response(ceiling, mass.sum() * self._shift + model.forward(mass, horizon, policy)[0])

    def by_stationary_policy(self, plane: Plane, budget: float) -> Response:
        pay = self.model.pay(plane.weights)
        best = self._stationary.solve(pay, 0.7 * budget)
        ceiling, mass = self._at_starts(plane, self._stationary.ceiling(pay))
        column = self._stationary.mean_return(best, mass, 0.5 * budget)
        return Response(ceiling, mass.sum() * self._shift + column)

    def by_last_steps(self, plane: Plane, steps: int) -> float:
        """The ceiling from sweeping only the last `steps` steps, and keeping no policy."""
        model, pay = self.model, self.model.pay(plane.weights)
        values = model.backward(pay, steps, np.empty((1, self._task.n_states), np.uint32))
        return self._at_starts(plane, model.extrapolate(pay, values, self._task.horizon - steps))[0]

    def _at_starts(self, plane: Plane, values: FloatArray) -> tuple[float, FloatArray]:
        """The plane's mean height, and the mass `[states]` of the starts that do not forfeit."""
        task = self._task
        heights = plane.offset + plane.weights @ self._shift + values[task.starts]
        chance = task.start_probability * ~(self._may_forfeit & (heights < 0))
        mass = np.bincount(task.starts, chance, task.n_states).astype(np.float64)
        return float((chance * heights).sum()), mass


def relax(
    task: TabularTask, welfare: Welfare, tick: Tick, budget: int = WORK_BUDGET
) -> tuple[float, bool]:
    """A proven bound on the expected welfare, and whether a policy is known to reach it."""
    responder, hull = _Responder(task, welfare, tick), Hull(welfare, return_extent(task))
    model, horizon = responder.model, task.horizon
    linear = welfare.compiled().kind == UTILITARIAN
    likely_rounds = 1 if linear else 10 + 4 * len(task.objectives)
    exact_cost = 1.5 * horizon * model.sweep_cost
    policy_fits = horizon * task.n_states <= _MAX_POLICY_ENTRIES
    # Stationary policies find good weights at a fraction of the cost, unless the horizon is short.
    allowance = budget if horizon <= _SHORT_HORIZON or linear else budget / 20
    ceiling, swept = np.inf, False
    if not (policy_fits and likely_rounds * exact_cost <= allowance):
        ceiling, _ = generate_columns(
            hull,
            lambda plane: responder.by_stationary_policy(plane, 0.6 * budget / likely_rounds),
            _TOLERANCE,
            lambda: model.work < 0.6 * budget,
        )
    if linear or not ceiling - hull.value <= 10 * _TOLERANCE * abs(hull.value) < np.inf:

        def affordable() -> bool:
            return policy_fits and model.work + exact_cost <= budget

        if affordable() or ceiling == np.inf:
            exact = generate_columns(hull, responder.exactly, _TOLERANCE, affordable)
            ceiling, swept = min(ceiling, exact.ceiling), True
        else:
            steps = min(horizon, max(0, budget - model.work) // model.sweep_cost)
            last = responder.by_last_steps(hull.lowest_plane(0.0), steps)
            ceiling, swept = min(ceiling, last), steps == horizon

    certain = task.deterministic and len(task.starts) == 1 and responder.true_rewards
    best_played = welfare.value(hull.columns).max(initial=-np.inf) if certain else -np.inf
    reached = bool(best_played >= ceiling - 1e-10 * abs(ceiling))
    return float(ceiling), (linear and swept) or reached
