"""Stationary policies, for horizons too long to sweep step by step."""

from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.discounting import discounted_spans, discounted_steps
from morlrun.dp.induction import Induction, SparseTransitions, back_up


class Convergence(NamedTuple):
    """How value iteration is brought to rest."""

    damping: float = 0.25
    """Keeping this share of the old values lets it settle on a task that runs in cycles."""
    tolerance: float = 1e-7
    """Of the Bellman residual, relative to the largest reward."""
    least_discount: float = 1e-3
    """Over the whole horizon. It breaks the ties that let a policy put its rewards off forever."""
    deterministic_sweeps: int = 8
    """Between two exact evaluations of the policy."""
    stochastic_sweeps: int = 32
    """Between two looks at the residual."""


_E_FOLDS_TO_FOREVER = 32


@compiled()
def _sweep(
    moves: SparseTransitions,
    pay: FloatArray,
    gamma: float,
    damping: float,
    values: FloatArray,
    best: IntArray,
    sweeps: int,
) -> FloatArray:
    """Value iteration on `values`, in place. Returns the last sweep's Bellman residuals."""
    residual = np.empty(len(values))
    for _ in range(sweeps):
        back_up(moves, pay, gamma, values, residual, best)
        for state in range(len(values)):
            residual[state] -= values[state]
            values[state] += (1 - damping) * residual[state]
    return residual


def _successors(model: Induction, best: IntArray) -> tuple[IntArray, FloatArray]:
    """On a deterministic task: where each state's move leads, and 0 where it ends the episode."""
    first_move, first_outcome, next_state, _ = model.moves
    move = np.minimum(best, len(model.pairs) - 1)
    goes_on = (first_move[1:] > first_move[:-1]) & (first_outcome[move + 1] > first_outcome[move])
    following = np.arange(len(best))
    following[goes_on] = next_state[first_outcome[move[goes_on]]]
    return following, goes_on.astype(np.float64)


def deterministic_returns(
    model: Induction, best: IntArray, pay: FloatArray, gamma: float, steps: int
) -> FloatArray:
    """The return `[states, ...]` of `steps` steps of the moves `best`, which pay `[moves, ...]`,
    on a deterministic task. Doubling the stride makes the cost logarithmic in `steps`.
    """
    following, discount = _successors(model, best)
    discount = gamma * discount.reshape(-1, *[1] * (pay.ndim - 1))
    stride = pay.take(best, axis=0, mode="clip")
    total = np.zeros_like(stride)
    while steps:
        if steps & 1:
            total = stride + discount * total.take(following, axis=0)
        stride = stride + discount * stride.take(following, axis=0)
        discount, following = discount * discount.take(following, axis=0), following[following]
        steps >>= 1
    return total


class Stationary:
    """Solves one weighted sum after another, each from the values of the last."""

    def __init__(self, model: Induction, convergence: Convergence) -> None:
        self._model, self._convergence = model, convergence
        self._gamma = min(model.task.gamma, 1 - convergence.least_discount / model.task.horizon)
        self._forever = 1 << int(np.ceil(np.log2(_E_FOLDS_TO_FOREVER / (1 - self._gamma))))
        self.values: FloatArray = np.zeros(model.task.n_states)

    def solve(self, pay: FloatArray, budget: float) -> IntArray:
        """The best move of each state, or a good one if `budget` arithmetic steps run out."""
        model, deterministic = self._model, self._model.task.deterministic
        best = np.zeros(len(self.values), np.uint32)
        damping, sweeps = self._convergence.damping, self._convergence.stochastic_sweeps
        if deterministic:
            damping, sweeps = 0.0, self._convergence.deterministic_sweeps
        sweeps = int(min(sweeps, 1 + budget / model.sweep_cost))
        tolerance, limit = self._convergence.tolerance * np.abs(pay).max(), model.work + budget
        while True:
            residual = _sweep(model.moves, pay, self._gamma, damping, self.values, best, sweeps)
            model.spend(sweeps * model.sweep_cost)
            if deterministic:
                self.values = deterministic_returns(model, best, pay, self._gamma, self._forever)
                model.spend(4 * len(best) * self._forever.bit_length())
                residual = _sweep(model.moves, pay, self._gamma, 1.0, self.values, best.copy(), 1)
                unsettled = residual[model.acting].max()
            else:
                unsettled = np.ptp(np.append(residual[model.acting], [0.0] * model.ends))
            if unsettled <= tolerance or model.work >= limit:
                return best

    def ceiling(self, pay: FloatArray, steps: int | IntArray, states: IntArray) -> FloatArray:
        """A proven bound on the value of `steps` steps from each of `states`, settled or not."""
        model, values = self._model, self.values
        span, lowest = discounted_spans(model.task.gamma, steps), float(values[model.acting].min())
        lift = model.task.gamma**steps * (-lowest if not model.ends else max(-lowest, 0))
        lifted = values[states] + model.rise(pay, values) * span + lift
        lowered = values[states] - lowest + model.rise(pay, values - lowest) * span
        return np.asarray(np.minimum(lifted, lowered))

    def mean_return(self, best: IntArray, mass: FloatArray, budget: float) -> FloatArray:
        """The return `[objectives]` from `mass`. Past the budget, the latest rate is carried on."""
        model = self._model
        horizon, gamma = model.task.horizon, model.task.gamma
        if model.task.deterministic:
            model.spend(4 * len(best) * model.reward.shape[1] * horizon.bit_length())
            values = deterministic_returns(model, best, model.reward, gamma, horizon)
            return np.asarray(np.einsum("s,so->o", mass, values))
        half = int(max(1, min(horizon, budget / model.sweep_cost) // 2))
        early, mass = model.forward(mass, half, best[None])
        late, _ = model.forward(mass, half, best[None])
        rest, stretch = discounted_steps(gamma, horizon - half), discounted_steps(gamma, half)
        return early + late * rest / stretch
