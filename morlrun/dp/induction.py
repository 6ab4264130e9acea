"""Backward induction on a weighted sum of the objectives."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.discounting import discounted_steps
from morlrun.envs.model import TabularTask

Tick = Callable[[], None]
"""Called several times a second during long work. It may raise to interrupt."""

WORK_PER_TICK = 20_000_000
_NO_MASS = 1e-200  # below it lie the denormal numbers, which are slow


class SparseTransitions(NamedTuple):
    """The moves, which are the legal (state, action) pairs, and their outcomes that go on.

    State s has the moves `first_move[s]:first_move[s + 1]`, and move m the outcomes
    `first_outcome[m]:first_outcome[m + 1]`. Unsigned indices spare the loops a sign check.
    """

    first_move: IntArray
    first_outcome: IntArray
    next_state: IntArray
    probability: FloatArray


@compiled()
def back_up(
    moves: SparseTransitions,
    pay: FloatArray,
    gamma: float,
    later: FloatArray,
    now: FloatArray,
    best: IntArray,
) -> None:
    """One Bellman backup of `later` into `now`, with each state's `best` move."""
    first_move, first_outcome, next_state, probability = moves
    for state in range(len(now)):
        highest, choice = -np.inf, first_move[state]
        for move in range(first_move[state], first_move[state + 1]):
            onward = 0.0
            for outcome in range(first_outcome[move], first_outcome[move + 1]):
                onward += probability[outcome] * later[next_state[outcome]]
            value = pay[move] + gamma * onward
            if value > highest:
                highest, choice = value, move
        now[state] = highest if highest > -np.inf else 0.0
        best[state] = choice


@compiled()
def _sweep_back(
    moves: SparseTransitions,
    pay: FloatArray,
    gamma: float,
    values: FloatArray,
    policy: IntArray,
    steps: int,
) -> FloatArray:
    spare = np.empty(len(values))
    for t in range(steps - 1, -1, -1):
        back_up(moves, pay, gamma, values, spare, policy[t % len(policy)])
        values, spare = spare, values
    return values


@compiled()
def _sweep_forward(
    moves: SparseTransitions,
    gamma: float,
    mass: FloatArray,
    policy: IntArray,
    steps: int,
    usage: FloatArray,
) -> FloatArray:
    _, first_outcome, next_state, probability = moves
    spare = np.zeros(len(mass))
    for t in range(steps):
        best = policy[t % len(policy)]
        for state in range(len(mass)):
            here, mass[state] = mass[state], 0.0
            if here > _NO_MASS:
                move = best[state]
                usage[move] += here
                for outcome in range(first_outcome[move], first_outcome[move + 1]):
                    spare[next_state[outcome]] += gamma * here * probability[outcome]
        mass, spare = spare, mass
    return mass


@compiled()
def _values_at(
    moves: SparseTransitions,
    pay: FloatArray,
    gamma: float,
    steps_left: IntArray,
    states: IntArray,
    n_states: int,
) -> FloatArray:
    values, spare, best = np.zeros(n_states), np.empty(n_states), np.empty(n_states, np.uint32)
    found, swept = np.empty(len(states)), 0
    for row in range(len(states) - 1, -1, -1):
        while swept < steps_left[row]:
            back_up(moves, pay, gamma, values, spare, best)
            values, spare, swept = spare, values, swept + 1
        found[row] = values[states[row]]
    return found


def steps_that_matter(task: TabularTask, neglected: float) -> int:
    """The horizon, or the step past which the discount leaves only the share `neglected`."""
    if task.gamma == 1:
        return task.horizon
    return min(task.horizon, math.ceil(math.log(neglected) / math.log(task.gamma)))


def discounts_of(task: TabularTask, steps: int) -> FloatArray:
    """Rounded exactly as in an evaluation, so that accrued rewards meet their table entries."""
    return np.array([task.gamma**t for t in range(steps)], np.float64)


def return_extent(task: TabularTask) -> FloatArray:
    """`[objectives]`: no return is larger in size."""
    largest: FloatArray = discounted_steps(task.gamma, task.horizon) * task.reward_scale
    return largest + np.abs(task.shift)


def sweep_cost(task: TabularTask) -> int:
    """The arithmetic steps of one backup of every state."""
    return task.n_states + int(np.count_nonzero(task.mask)) + len(task.transitions.next_state)


def action_type(task: TabularTask) -> type[np.signedinteger[Any]]:
    """Stored policies are mostly actions. Two types spare most tasks a second compilation."""
    return np.int8 if task.n_actions <= np.iinfo(np.int8).max else np.int32


class Induction:
    """A task's model, with `reward` `[outcomes, objectives]` in place of its own."""

    def __init__(self, task: TabularTask, reward: FloatArray, tick: Tick) -> None:
        offsets, next_state, probability, _, terminal = task.transitions
        self.task, self._tick = task, tick
        self.work = 0
        """Arithmetic steps so far. Budgets count these, not seconds, so that results repeat."""
        self.acting: BoolArray = task.mask.sum(axis=1) > 0
        self.ends = bool(terminal.any())
        self.pairs: IntArray = np.flatnonzero(task.mask)
        """`[moves]`: each move as `state * n_actions + action`."""
        firsts, continuing = offsets[self.pairs], ~terminal
        self.reward: FloatArray = np.add.reduceat(reward * probability[:, None], firsts)
        """`[moves, objectives]`: the expected reward."""
        self.moves = SparseTransitions(
            np.append(0, np.cumsum(task.mask.sum(axis=1))).astype(np.uint32),
            np.append(0, np.cumsum(continuing))[np.append(firsts, offsets[-1])].astype(np.uint32),
            next_state[continuing].astype(np.uint32),
            probability[continuing],
        )
        self.sweep_cost = sweep_cost(task)
        self._chunk = max(1, WORK_PER_TICK // self.sweep_cost)

    def spend(self, work: int) -> None:
        self.work += work
        self._tick()

    def scalarised(self, weights: FloatArray) -> FloatArray:
        """The weighted reward `[moves]`. Unlike BLAS, einsum rounds alike on any core count."""
        pay: FloatArray = np.einsum("mo,o->m", self.reward, weights)
        return pay

    def actions(self, policy: IntArray) -> IntArray:
        """The actions of a policy's moves, in the smallest type that holds them."""
        actions = self.pairs.take(policy, mode="clip") % self.task.n_actions
        return actions.astype(action_type(self.task))

    def backward(self, pay: FloatArray, steps: int, policy: IntArray) -> FloatArray:
        """The optimal values `[states]` of `steps` steps.

        `policy` `[steps, states]` receives the best moves; one of a single row, the first step's.
        """
        values: FloatArray = np.zeros(self.task.n_states)
        for first in reversed(range(0, steps, self._chunk)):
            count = min(self._chunk, steps - first)
            rows = policy if len(policy) == 1 else policy[first : first + count]
            values = _sweep_back(self.moves, pay, self.task.gamma, values, rows, count)
            self.spend(count * self.sweep_cost)
        return values

    def values_at(self, pay: FloatArray, steps_left: IntArray, states: IntArray) -> FloatArray:
        """The optimal value of each of `states`, whose `steps_left` descend."""
        task = self.task
        self.spend(int(steps_left[0]) * self.sweep_cost)
        return _values_at(self.moves, pay, task.gamma, steps_left, states, task.n_states)

    def rise(self, pay: FloatArray, values: FloatArray) -> float:
        """The most that a backup adds to `values`. No later one adds more than that, discounted."""
        backed_up, best = np.empty_like(values), np.empty(len(values), np.uint32)
        back_up(self.moves, pay, self.task.gamma, values, backed_up, best)
        return float((backed_up - values)[self.acting].max(initial=0 if self.ends else -np.inf))

    def forward(
        self, mass: FloatArray, steps: int, policy: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        """The return `[objectives]` of `steps` steps from `mass` `[states]`, and the discounted
        mass after them. A `policy` of a single row is stationary.
        """
        usage, mass = np.zeros(len(self.pairs)), mass.copy()
        for first in range(0, steps, self._chunk):
            count = min(self._chunk, steps - first)
            rows = policy if len(policy) == 1 else policy[first : first + count]
            mass = _sweep_forward(self.moves, self.task.gamma, mass, rows, count, usage)
            self.spend(count * self.sweep_cost // 2)
        return np.einsum("m,mo->o", usage, self.reward), mass
