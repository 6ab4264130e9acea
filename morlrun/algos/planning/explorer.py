"""Directed exploration: head for the least tried action within reach, whatever it pays.

The explorer is handed arrays and hands back actions. It holds no reference to the task or to its
episodes, so it cannot read the true model.
"""

import numpy as np

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays
from morlrun.compiled import compiled
from morlrun.envs.count_model import ENDED, CountModel, Outcomes, States, TaskSpec
from morlrun.envs.state_index import StateIndex

_UNTRIED = 1e12  # the novelty of an action that was never taken; else it is 1 / tries
_DECAY = 0.98  # of novelty, for each step of the way to it
_MOST_SWEEPS, _SETTLED = 100, 1.01
_TIE_NOISE, _CROWDING = 0.005, 0.99
# Novelty is spread again after one step for each so many known outcomes, and so many times sooner
# once it has led to a state with nothing left to try.
_OUTCOMES_PER_STEP, _SOONER = 100, 20
_RESTART_BELOW = 0.2  # of the novelty at the starts
_DRAWS_PER_START = 12
_MOST_EPISODES, _OUTCOMES_PER_EPISODE = 32, 2000


@compiled(forceinline=True)
def _onward_novelty(
    table: States, outcomes: Outcomes, novelty: FloatArray, state: int, action: int
) -> float:
    """The novelty of where a tried action leads."""
    total, outcome = 0.0, table.newest[state, action]
    while outcome:
        following = outcomes.next_state[outcome]
        if 0 <= following < len(novelty):
            total += outcomes.seen[outcome] * novelty[following]
        outcome = outcomes.older[outcome]
    return float(_DECAY * total / table.tries[state, action])


@compiled()
def _spread_novelty(table: States, outcomes: Outcomes) -> FloatArray:
    """`[states]`: 1 / tries of the best action to go for, decayed by the way there."""
    count, n_actions = table.tries.shape
    novelty = np.zeros(count)
    for sweep in range(_MOST_SWEEPS):
        settled = True
        for index in range(count):
            state = index if sweep % 2 else count - 1 - index
            best = 0.0
            for action in range(n_actions):
                tries = table.tries[state, action]
                if tries:
                    best = max(
                        best, 1 / tries, _onward_novelty(table, outcomes, novelty, state, action)
                    )
                elif table.legal[state, action]:
                    best = _UNTRIED
            settled &= best <= _SETTLED * novelty[state]
            novelty[state] = best
        if settled:
            break
    return novelty


@compiled()
def _most_novel(
    table: States,
    outcomes: Outcomes,
    novelty: FloatArray,
    states: IntArray,
    mask: BoolArray,
    draws: FloatArray,
) -> IntArray:
    """The most novel legal action of each state. Episodes that share a state spread out."""
    actions = np.zeros(len(states), np.int64)
    for row, state in enumerate(states):
        best = -1.0
        for action in range(table.tries.shape[1]):
            if not mask[row, action]:
                continue
            tries, company = table.tries[state, action], 0
            for earlier in range(row):
                company += states[earlier] == state and actions[earlier] == action
            score = _UNTRIED
            if tries:
                score = max(1 / tries, _onward_novelty(table, outcomes, novelty, state, action))
            score *= (1 + _TIE_NOISE * draws[row, action]) * _CROWDING**company
            if score > best:
                best, actions[row] = score, action
    return actions


class Explorer:
    def __init__(self, spec: TaskSpec, rng: np.random.Generator) -> None:
        self.index, self.counts, self._rng = StateIndex(), CountModel(spec), rng
        self._novelty: FloatArray = np.zeros(1)
        self._stale_steps, self._all_tried = 0, False

    def knows_the_starts(self) -> bool:
        starts = self.counts.states.starts
        return bool(starts.sum() >= _DRAWS_PER_START * max(int(np.count_nonzero(starts)), 1))

    def episodes_wanted(self) -> int:
        """Many at once are faster, but would crowd towards the same untried action."""
        if self._all_tried:
            return _MOST_EPISODES
        return min(1 + self.counts.n_outcomes // _OUTCOMES_PER_EPISODE, _MOST_EPISODES)

    def begin(self, observations: AnyArray, mask: BoolArray) -> None:
        """Be told where new episodes start."""
        states = self._states(observations)
        self.counts.states.legal[states] = mask
        np.add.at(self.counts.states.starts, states, 1)

    def act(self, observations: AnyArray, mask: BoolArray) -> IntArray:
        counts, states = self.counts, self._states(observations)
        draws = self._rng.random(mask.shape)
        return _most_novel(counts.states, counts.outcomes, self._novelty, states, mask, draws)

    def observe(
        self,
        observations: AnyArray,
        actions: IntArray,
        rewards: FloatArray,
        next_observations: AnyArray,
        next_mask: BoolArray,
        terminated: BoolArray,
    ) -> None:
        """Record one step. `next_mask` allows nothing where the episode has run out of time."""
        next_states = np.full(len(actions), ENDED)
        if not terminated.all():
            reached = next_states[~terminated] = self._states(next_observations[~terminated])
            np.logical_or.at(self.counts.states.legal, reached, next_mask[~terminated])
        self.counts.record(self._states(observations), actions, next_states, rewards)
        self._stale_steps += len(actions)

    def would_restart(self, observations: AnyArray) -> bool:
        """Whether there is much more to learn from new episodes than from these."""
        counts, states = self.counts, self._states(observations)
        table = counts.states
        targets = states[self._novelty.take(states, mode="clip") == _UNTRIED]
        misled = not (table.legal[targets] > table.tries[targets]).any(axis=1).all()
        if self._stale_steps * _OUTCOMES_PER_STEP * (_SOONER if misled else 1) < counts.n_outcomes:
            return False
        self._adopt(_spread_novelty(table, counts.outcomes), 0)
        afresh = (table.starts * self._novelty).sum() / table.starts.sum()
        return bool(self._novelty[states].max() < _RESTART_BELOW * afresh)

    def state(self) -> NamedArrays:
        progress = {"novelty": self._novelty, "stale_steps": np.array([self._stale_steps])}
        return {"observations": self.index.observations(), **self.counts.arrays(), **progress}

    def restore(self, state: NamedArrays) -> None:
        self.index = StateIndex(state["observations"])
        self.counts.restore(state)
        self._adopt(state["novelty"].copy(), int(state["stale_steps"][0]))

    def _states(self, observations: AnyArray) -> IntArray:
        states = self.index.rows(observations, add=True)
        self.counts.reserve(len(self.index))
        return states

    def _adopt(self, novelty: FloatArray, stale_steps: int) -> None:
        self._novelty, self._stale_steps = novelty, stale_steps
        self._all_tried = bool(0 < novelty.max() <= 1)
