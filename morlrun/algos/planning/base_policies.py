"""Base policies: the optima of weighted sums, each with its vector return from every state.

Together they cover the trade-offs near the fair one. The searches and GPI choose among them.
"""

import copy
from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.discounting import discounted_spans, discounted_steps
from morlrun.dp.induction import (
    SparseTransitions,
    Tick,
    return_extent,
    steps_that_matter,
    sweep_cost,
)
from morlrun.dp.linear import LinearSolver
from morlrun.dp.stationary import Convergence, deterministic_returns
from morlrun.envs.model import TabularTask
from morlrun.errors import NotApplicableError
from morlrun.limits import require_memory
from morlrun.optimum.column_generation import MasterProblem, Response, generate_columns
from morlrun.optimum.cuts import Cut, tangents_around
from morlrun.welfare.base import Welfare

_WORK_BUDGET = 6e9
_MAX_VALUES = 16_000_000
_MAX_STAGES = 1000
_MAX_SWEEPS = 2000
_MAX_EVALUATED_STEPS = 20_000
_NEGLECTED = 1e-2
_LEAST_DISCOUNT = 1e-8
_TOLERANCE = 1e-5
_TIE_BREAK = 1e-4  # a specialist's weight on the other objectives
_NEGLECT = 0.8  # what an extra policy takes off one objective's weight
_PULLS = (1.0, 0.1)  # how far extra policies lean to an objective that is behind
_LEAST_SHORTFALL = 100  # as a divisor of the spread of the columns


class BasePolicies(NamedTuple):
    """With m discounted steps left, policy k returns `bias[..., k] + m * gain[..., k]`.

    The stages are those of the last steps, and the first stage also serves all before. Returns are
    in units of the task's `reward_scale`, which float32 then holds at any scale.
    """

    actions: IntArray  # [stages, states, policies]
    bias: FloatArray  # [stages, states, objectives, policies], float32
    gain: FloatArray  # [states, objectives, policies], float32


class Mixture(NamedTuple):
    """The best mixture of the base policies, were one free to gamble on the average."""

    shares: FloatArray  # [policies]
    returns: FloatArray  # [objectives]
    prices: FloatArray  # [objectives]: the weights under which no policy beats it


class Precision(NamedTuple):
    """How well each base policy is solved. Budgets are arithmetic steps."""

    stationary: bool
    solving_budget: float
    evaluated_steps: int
    """Of a stationary policy: its gain is what a second such stretch adds to the first."""
    convergence: Convergence


def most_policies(task: TabularTask) -> int:
    width = len(task.objectives)
    return max(2 * width + 4, min(10 * width + 10, _MAX_VALUES // (task.n_states * width)))


def require_policies_fit(task: TabularTask) -> None:
    width = len(task.objectives)
    require_memory(
        task.n_states * most_policies(task) * (16 * width + 40)
        + len(task.transitions.reward) * (24 * width + 40),
        f"planning on {task.n_states:,} states and {width} objectives",
        "use a smaller task, or algo=nsw_q",
        NotApplicableError,
    )


def _evaluation_cost(task: TabularTask) -> int:
    return sweep_cost(task) * len(task.objectives) // 3 + 1


def affordable_precision(task: TabularTask) -> Precision:
    most, sweep, evaluation = most_policies(task), sweep_cost(task), _evaluation_cost(task)
    budget, steps = _WORK_BUDGET / most, steps_that_matter(task, _NEGLECTED)
    stationary = (
        task.horizon > _MAX_STAGES
        or task.horizon * task.n_states * len(task.objectives) * most > _MAX_VALUES
        or task.horizon * (sweep + evaluation) > budget
    )
    if not task.deterministic:
        steps = 2 * int(1 + min(steps, budget / 4 / evaluation, _MAX_EVALUATED_STEPS) // 2)
    return Precision(stationary, min(budget / 2, _MAX_SWEEPS * sweep), steps, Convergence())


def stationary_precision(task: TabularTask) -> Precision:
    return affordable_precision(task)._replace(stationary=True)


@compiled()
def _evaluate(
    moves: SparseTransitions,
    reward: FloatArray,
    gamma: float,
    policy: IntArray,
    steps: int,
    values: FloatArray,
) -> None:
    """Back up vector returns `values[t]` from t = `steps` to 0. Both arrays' rows wrap around."""
    first_move, first_outcome, next_state, probability = moves
    for t in range(steps - 1, -1, -1):
        now, later = values[t % len(values)], values[(t + 1) % len(values)]
        for state in range(len(now)):
            if first_move[state] == first_move[state + 1]:
                continue
            move = policy[t % len(policy), state]
            for objective in range(reward.shape[1]):
                onward = 0.0
                for outcome in range(first_outcome[move], first_outcome[move + 1]):
                    onward += probability[outcome] * later[next_state[outcome], objective]
                now[state, objective] = reward[move, objective] + gamma * onward


class CoverageSet:
    """A growing set of base policies. The same weights in the same order give the same set."""

    def __init__(self, task: TabularTask, precision: Precision, tick: Tick) -> None:
        self._task, self._precision = task, precision
        reward = task.transitions.reward / task.reward_scale
        self._solver = LinearSolver(task, tick, reward, precision.convergence)
        self.cuts: list[Cut] = []
        """Each policy's weights. The offset is infinite where they make no cut of the welfare."""
        self._policies: list[BasePolicies] = []

    def add(self, cut: Cut) -> FloatArray:
        """Solve one policy, and return its mean return `[objectives]` from the start."""
        task, (stationary, budget, _, _) = self._task, self._precision
        weights = cut.weights * task.reward_scale
        moves = self._solver.policy(weights / (np.abs(weights).max() or 1.0), stationary, budget)[0]
        bias, gain = self._in_the_long_run(moves[0]) if stationary else self._by_stages(moves)
        actions = self._solver.model.actions(moves)
        self.cuts.append(cut)
        self._policies.append(BasePolicies(actions, bias.astype("f"), gain.astype("f")))
        returns = bias[0] + discounted_steps(task.gamma, task.horizon) * gain
        mean = np.einsum("s,so->o", task.start_probability, returns[task.starts])
        return np.asarray(task.shift + mean * task.reward_scale)

    def policies(self) -> BasePolicies:
        parts = zip(*self._policies, strict=True)
        return BasePolicies(*(np.stack(part, axis=-1) for part in parts))

    def _by_stages(self, moves: IntArray) -> tuple[FloatArray, FloatArray]:
        task, model = self._task, self._solver.model
        values = np.zeros((task.horizon + 1, task.n_states, len(task.objectives)))
        _evaluate(model.moves, model.reward, task.gamma, moves, task.horizon, values)
        return values[:-1], values[-1]

    def _in_the_long_run(self, best: IntArray) -> tuple[FloatArray, FloatArray]:
        task, model, steps = self._task, self._solver.model, self._precision.evaluated_steps
        if task.deterministic:
            once, twice = (
                deterministic_returns(model, best, model.reward, task.gamma, n * steps)
                for n in (1, 2)
            )
        else:
            values, stretches = np.zeros((2, task.n_states, len(task.objectives))), []
            for _ in range(2):
                _evaluate(model.moves, model.reward, task.gamma, best[None], steps, values)
                model.spend(steps * _evaluation_cost(task))
                stretches.append(values[0].copy())
            once, twice = stretches
        stretch = discounted_steps(task.gamma, steps)
        gain = (twice - once) / (max(task.gamma**steps, _LEAST_DISCOUNT) * stretch)
        return (once - stretch * gain)[None], gain


def policies_of(
    task: TabularTask, weights: FloatArray, precision: Precision, tick: Tick
) -> BasePolicies:
    """The base policies of `weights` `[policies, objectives]`."""
    coverage = CoverageSet(task, precision, tick)
    for row in weights:
        coverage.add(Cut(np.inf, row))
    return coverage.policies()


def with_staged_end(
    task: TabularTask, stationary: BasePolicies, cuts: list[Cut], steps: int, tick: Tick
) -> BasePolicies:
    """The `stationary` policies of `cuts`, which give way to exact ones for the last `steps`."""
    if not steps:
        return stationary
    ending = copy.copy(task)
    ending.horizon = steps
    precision = affordable_precision(ending)._replace(stationary=False)
    actions, bias, _ = policies_of(ending, np.array([cut.weights for cut in cuts]), precision, tick)
    left = discounted_spans(task.gamma, np.arange(steps, 0, -1)).astype("f")
    bias -= np.multiply.outer(left, stationary.gain)
    actions, bias = np.vstack([stationary.actions, actions]), np.vstack([stationary.bias, bias])
    return BasePolicies(actions, bias, stationary.gain)


def find_base_policies(
    task: TabularTask, welfare: Welfare, precision: Precision, tick: Tick
) -> tuple[BasePolicies, list[Cut], Mixture]:
    """A specialist for each objective, then the bound's columns, then ways to catch up."""
    coverage, most = CoverageSet(task, precision, tick), most_policies(task)
    extent, width = return_extent(task), len(task.objectives)
    master, columns = MasterProblem(welfare, extent), []
    for row in np.eye(width):
        columns.append(coverage.add(Cut(np.inf, (row + _TIE_BREAK) / task.reward_scale)))
        master.add(columns[-1])
    policy_of_column = dict(enumerate(range(width)))

    def respond(cut: Cut) -> Response:
        policy_of_column[len(master.columns)] = len(columns)
        columns.append(coverage.add(cut))
        return Response(cut.offset + float((np.array(columns) @ cut.weights).max()), columns[-1])

    best = generate_columns(master, respond, _TOLERANCE, lambda: len(columns) < most - width).cut
    returns, spread = master.shares @ master.columns, np.ptp(master.columns, axis=0)
    size = np.clip(np.abs(returns), spread / _LEAST_SHORTFALL, spread)
    sides = tangents_around(
        welfare, returns, np.where(spread > 0, size, task.reward_scale) / 2, extent
    )
    extras = [Cut(np.inf, best.weights * (1 - _NEGLECT * row)) for row in np.eye(width)] + [
        Cut(
            best.offset * (1 - pull) + side.offset * pull,
            best.weights * (1 - pull) + side.weights * pull,
        )
        for pull in _PULLS
        for side in sides
    ]
    for cut in extras[: most - len(columns)]:
        if np.isfinite(cut.weights).all():
            coverage.add(cut)
    shares = np.zeros(len(coverage.cuts))
    shares[[policy_of_column[column] for column in range(len(master.shares))]] = master.shares
    return coverage.policies(), coverage.cuts, Mixture(shares, returns, best.weights)
