"""Counts of observed outcomes, and the task that they make."""

from typing import NamedTuple

import numpy as np

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays
from morlrun.compiled import compiled
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask
from morlrun.envs.transitions import ENDED
from morlrun.limits import require_memory

# Past this many rewards for one next state, a new one is averaged into the nearest.
_DISTINCT_REWARDS = 16


class TaskSpec(NamedTuple):
    """All that is known of a task before any step is counted."""

    objectives: tuple[str, ...]
    n_actions: int
    horizon: int
    gamma: float
    shift: FloatArray


def spec_of(task: Task) -> TaskSpec:
    return TaskSpec(task.objectives, task.n_actions, task.horizon, task.gamma, task.shift.copy())


class States(NamedTuple):
    legal: BoolArray  # [states, actions]; none if only ever seen with no time left
    tries: IntArray  # [states, actions]
    newest: IntArray  # [states, actions]: the latest outcome, or 0
    starts: IntArray  # [states]: the episodes that began there


class Outcomes(NamedTuple):
    """Row 0 is unused, so that 0 ends the chain of a (state, action)'s outcomes."""

    pair: IntArray
    next_state: IntArray  # or ENDED
    seen: IntArray
    older: IntArray  # the same pair's previous outcome
    reward: FloatArray  # [outcomes, objectives]


@compiled()
def _record(
    table: States,
    outcomes: Outcomes,
    used: int,
    states: IntArray,
    actions: IntArray,
    next_states: IntArray,
    rewards: FloatArray,
) -> int:
    for row in range(len(states)):
        state, action = states[row], actions[row]
        outcome, nearest, least, alike = table.newest[state, action], 0, np.inf, 0
        while outcome:
            if outcomes.next_state[outcome] == next_states[row]:
                alike, distance = alike + 1, 0.0
                for objective in range(rewards.shape[1]):
                    distance += abs(outcomes.reward[outcome, objective] - rewards[row, objective])
                if distance < least:
                    nearest, least = outcome, distance
                if distance == 0:
                    break
            outcome = outcomes.older[outcome]
        if least > 0 and alike < _DISTINCT_REWARDS:
            nearest, used = used, used + 1
            outcomes.pair[nearest] = state * table.tries.shape[1] + action
            outcomes.next_state[nearest] = next_states[row]
            outcomes.older[nearest] = table.newest[state, action]
            table.newest[state, action] = nearest
        outcomes.seen[nearest] += 1
        table.tries[state, action] += 1
        for objective in range(rewards.shape[1]):
            surprise = rewards[row, objective] - outcomes.reward[nearest, objective]
            outcomes.reward[nearest, objective] += surprise / outcomes.seen[nearest]
    return used


def _grown(arrays: tuple[AnyArray, ...], rows: int) -> list[AnyArray]:
    size = sum(array.nbytes for array in arrays) * 3 * rows / len(arrays[0])
    require_memory(size, "the learned model", "lower steps")
    return [np.concatenate([a, np.zeros((rows, *a.shape[1:]), a.dtype)]) for a in arrays]


class CountModel:
    """`states` and `outcomes` have spare rows past `n_states` and `n_outcomes`."""

    def __init__(self, spec: TaskSpec) -> None:
        self.spec, self.n_states, self.n_outcomes = spec, 0, 1
        by_action = (np.zeros((1, spec.n_actions), kind) for kind in (bool, np.int32, np.int32))
        self.states = States._make((*by_action, np.zeros(1, np.int64)))
        reward = np.zeros((1, len(spec.objectives)))
        self.outcomes = Outcomes._make((*np.zeros((4, 1), np.int64), reward))

    def reserve(self, n_states: int) -> None:
        """Make room for the states below `n_states`, before any of them is recorded."""
        self.n_states = max(self.n_states, n_states)
        if n_states > len(self.states.starts):
            self.states = States(*_grown(self.states, n_states))

    def record(
        self, states: IntArray, actions: IntArray, next_states: IntArray, rewards: FloatArray
    ) -> None:
        """Count a batch of steps `[steps]`, with `rewards` `[steps, objectives]`."""
        if self.n_outcomes + len(states) > len(self.outcomes.pair):
            self.outcomes = Outcomes(*_grown(self.outcomes, self.n_outcomes + len(states)))
        self.n_outcomes = _record(
            self.states, self.outcomes, self.n_outcomes, states, actions, next_states, rewards
        )

    def arrays(self) -> NamedArrays:
        return {
            **{name: array[: self.n_states] for name, array in self.states._asdict().items()},
            **{name: array[: self.n_outcomes] for name, array in self.outcomes._asdict().items()},
        }

    def restore(self, arrays: NamedArrays) -> None:
        self.states = States(*(arrays[name].copy() for name in States._fields))
        self.outcomes = Outcomes(*(arrays[name].copy() for name in Outcomes._fields))
        self.n_states, self.n_outcomes = len(self.states.starts), len(self.outcomes.pair)


class CountedTask(TabularTask):
    """The observed frequencies as a task. An action that was never tried is not offered, and a
    state that was never acted in is a trap that pays each objective's worst reward.
    """

    def __init__(self, counts: CountModel) -> None:
        spec, table = counts.spec, counts.states
        pair, next_state, seen, _, reward = (a[1 : counts.n_outcomes] for a in counts.outcomes)
        traps = np.flatnonzero(~table.tries[: counts.n_states].any(axis=1))
        state, action = np.divmod(pair, spec.n_actions)
        super().__init__(
            objectives=spec.objectives,
            state=np.append(state, traps),
            action=np.append(action, np.zeros_like(traps)),
            next_state=np.append(np.maximum(next_state, 0), traps),
            probability=np.append(seen / table.tries[state, action], np.ones(len(traps))),
            reward=np.vstack([reward, np.tile(reward.min(axis=0, initial=0), (len(traps), 1))]),
            terminal=np.append(next_state == ENDED, np.zeros(len(traps), np.bool_)),
            starts=np.flatnonzero(table.starts),
            start_probability=table.starts[table.starts > 0],
            horizon=spec.horizon,
            gamma=spec.gamma,
        )
        self._shift = spec.shift

    @property
    def shift(self) -> FloatArray:
        return self._shift
