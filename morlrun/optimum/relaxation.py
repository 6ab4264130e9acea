"""The bound on any tabular task: by Jensen's inequality, the best welfare of a mean return."""

from typing import NamedTuple, Self

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.discounting import discounted_steps
from morlrun.dp.induction import Tick, return_extent
from morlrun.dp.linear import EVALUATING_SHARE, SOLVING_SHARE, LinearSolver
from morlrun.envs.model import TabularTask
from morlrun.optimum.column_generation import MasterProblem, Proof, Response, generate_columns
from morlrun.optimum.cuts import Cut
from morlrun.welfare.base import Welfare

WORK_BUDGET = 8_000_000_000
"""Arithmetic steps, after which the tightest bound so far is reported."""

_TOLERANCE = 1e-5
_ROUNDING = 1e-10
_SHORT_HORIZON = 256
_LONG_INDUCTION_SHARE = 0.05  # past it, a long horizon starts with stationary policies
_STATIONARY_SHARE = 0.6
_LIKELY_ROUNDS, _LIKELY_ROUNDS_PER_OBJECTIVE = 10, 4


class Relaxation(NamedTuple):
    ceiling: float
    """Proven: no policy has more expected welfare."""
    reached: bool
    """Whether a policy is known to have it."""
    cut: Cut
    """The one that proves it."""


class _Concave(NamedTuple):
    """A task in a form on which cuts hold, although clipping at 0 is not concave.

    With no chance involved, an episode scores either 0 or at most the cut: it `may_forfeit`.
    Otherwise a gamble could gain from clipping, so the losses of the `raised` objectives go.
    """

    may_forfeit: bool
    raised: BoolArray  # [objectives]

    @classmethod
    def of(cls, task: TabularTask, welfare: Welfare, least_accrued: FloatArray) -> Self:
        worst = task.transitions.reward.min(axis=0, initial=0)
        clipped = welfare.clips & (
            least_accrued + discounted_steps(task.gamma, task.horizon) * worst < 0
        )
        forfeits = bool(
            clipped.any() and task.deterministic and welfare.vanishes_with_any_objective
        )
        return cls(forfeits, clipped & (not forfeits))

    def without_losses(self, rewards: FloatArray) -> FloatArray:
        return (
            np.where(self.raised, np.maximum(rewards, 0), rewards) if self.raised.any() else rewards
        )


def cut_heights(
    task: TabularTask,
    welfare: Welfare,
    cut: Cut,
    steps: IntArray,
    states: IntArray,
    accrued: FloatArray,
    budget: int,
    tick: Tick,
) -> FloatArray:
    """The bound that a cut gives at each of some ascending `steps`, `states` and `accrued`."""
    form = _Concave.of(task, welfare, accrued.min(axis=0))
    solver = LinearSolver(task, tick, form.without_losses(task.transitions.reward))
    coming = solver.ceilings(cut.weights, task.horizon - steps, states, budget)
    heights = cut.offset + np.einsum("no,o->n", form.without_losses(accrued), cut.weights)
    heights += task.gamma**steps * coming
    return np.asarray(np.maximum(heights, 0) if form.may_forfeit else heights)


class _Responder:
    """Dynamic programming on a cut's weights."""

    def __init__(self, task: TabularTask, welfare: Welfare, tick: Tick) -> None:
        self._task, self.form = task, _Concave.of(task, welfare, task.shift)
        self._shift = self.form.without_losses(task.shift)
        self.solver = LinearSolver(task, tick, self.form.without_losses(task.transitions.reward))

    def respond(self, cut: Cut, stationary: bool = False, budget: float = 0) -> Response:
        policy = self.solver.policy(cut.weights, stationary, SOLVING_SHARE * budget)
        ceiling, mass = self._at_starts(cut, policy.ceilings)
        column = self.solver.mean_return(policy, mass, EVALUATING_SHARE * budget)
        return Response(ceiling, mass.sum() * self._shift + column)

    def by_last_steps(self, cut: Cut, steps: int) -> float:
        """The ceiling from sweeping only the last `steps` steps, and keeping no policy."""
        model, pay = self.solver.model, self.solver.model.scalarised(cut.weights)
        values = model.backward(pay, steps, np.empty((1, self._task.n_states), np.uint32))
        rest = discounted_steps(self._task.gamma, self._task.horizon - steps)
        return self._at_starts(cut, values + model.rise(pay, values) * rest)[0]

    def _at_starts(self, cut: Cut, values: FloatArray) -> tuple[float, FloatArray]:
        """The cut's mean height, and the mass `[states]` of the starts that do not forfeit."""
        task = self._task
        heights = cut.offset + cut.weights @ self._shift + values[task.starts]
        chance = task.start_probability * ~(self.form.may_forfeit & (heights < 0))
        mass = np.bincount(task.starts, chance, task.n_states).astype(np.float64)
        return float((chance * heights).sum()), mass


def relax(
    task: TabularTask,
    welfare: Welfare,
    tick: Tick,
    budget: int = WORK_BUDGET,
    extent: FloatArray | None = None,
) -> Relaxation:
    """The tightest bound that `budget` arithmetic steps find. The welfare must be concave.

    The cut holds for returns up to `extent` `[objectives]` in size; by default, the task's own.
    """
    responder = _Responder(task, welfare, tick)
    master = MasterProblem(welfare, return_extent(task) if extent is None else extent)
    solver, model = responder.solver, responder.solver.model
    horizon, linear = task.horizon, welfare.is_linear
    rounds = 1 if linear else _LIKELY_ROUNDS + _LIKELY_ROUNDS_PER_OBJECTIVE * len(task.objectives)
    # Stationary policies find good weights at a fraction of the cost, unless the horizon is short.
    allowance = budget if horizon <= _SHORT_HORIZON or linear else _LONG_INDUCTION_SHARE * budget
    proof, swept = Proof(np.inf, Cut(np.inf, task.shift)), False
    if not solver.induction_fits(allowance / rounds):
        proof = generate_columns(
            master,
            lambda cut: responder.respond(cut, True, _STATIONARY_SHARE * budget / rounds),
            _TOLERANCE,
            lambda: model.work < _STATIONARY_SHARE * budget,
        )
    if linear or not proof.ceiling - master.value <= 10 * _TOLERANCE * abs(master.value) < np.inf:

        def affordable() -> bool:
            return solver.induction_fits(budget - model.work)

        if affordable() or proof.ceiling == np.inf:
            last, swept = generate_columns(master, responder.respond, _TOLERANCE, affordable), True
        else:
            steps = min(horizon, max(0, budget - model.work) // model.sweep_cost)
            cut = master.lowest_cut(0.0)
            last, swept = Proof(responder.by_last_steps(cut, steps), cut), steps == horizon
        proof = last if last.ceiling < proof.ceiling else proof

    ceiling, cut = proof
    certain = task.certain and not responder.form.raised.any()
    best_played = welfare.value(master.columns).max(initial=-np.inf) if certain else -np.inf
    reached = bool(best_played >= ceiling - _ROUNDING * abs(ceiling))
    return Relaxation(float(ceiling), (linear and swept) or reached, cut)
