"""Directed exploration: head for the least tried action within reach, whatever it pays.

The explorer is handed arrays and hands back actions. It holds no reference to the task or to its
episodes, so it cannot read the true model.
"""

from typing import NamedTuple

import numpy as np

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays, prefixed, section
from morlrun.compiled import compiled
from morlrun.envs.count_model import CountModel, Outcomes, States, TaskSpec
from morlrun.envs.state_index import StateIndex
from morlrun.envs.transitions import ENDED

_UNTRIED = 1e12  # the novelty of an action that was never taken; else it is 1 / tries
_DECAY = 0.98  # of novelty, for each step of the way to it
_MOST_SWEEPS, _SETTLED = 100, 1.01
_TIE_NOISE, _CROWDING = 0.005, 0.99
# Novelty is spread again after one step for each so many known outcomes, and so many times sooner
# once it has led to a state with nothing left to try.
_OUTCOMES_PER_STEP, _SOONER = 100, 20
_RESTART_BELOW = 0.2  # of the novelty at the starts
_DRAWS_PER_START = 12
# After so many steps for each known outcome, and this many more, without a first try of any action,
# the untried ones must lie behind rare luck. They then count no more than a first try would.
_PATIENCE_PER_OUTCOME, _LEAST_PATIENCE = 10, 500
_MOST_SEEKING_EPISODES, _OUTCOMES_PER_EPISODE = 32, 2000
_MOST_EPISODES, _STEPS_PER_EPISODE = 128, 500

# The default budget. Rare outcomes need many tries, which a task with few actions can afford.
_LEAST_STEPS, _MOST_STEPS = 50_000, 2_000_000
_CERTAIN_TRIES, _LEAST_TRIES = 10, 100
_AMPLE_TRIES, _AMPLE_STEPS = 10_000, 400_000


class _Novelty(NamedTuple):
    """For each state, the best action to go for."""

    value: FloatArray  # 1 / its tries, decayed by the way there
    distance: IntArray  # the steps of that way


@compiled(forceinline=True)
def _onward(
    table: States, outcomes: Outcomes, novelty: _Novelty, state: int, action: int, steps_left: int
) -> tuple[float, int]:
    """The novelty that a tried action leads to in time, and how far most of it is."""
    total, largest, distance, outcome = 0.0, 0.0, 0, table.newest[state, action]
    while outcome:
        after = outcomes.next_state[outcome]
        if 0 <= after < len(novelty.value) and novelty.distance[after] + 1 < steps_left:
            part = outcomes.seen[outcome] * novelty.value[after]
            total += part
            if part > largest:
                largest, distance = part, novelty.distance[after] + 1
        outcome = outcomes.older[outcome]
    return _DECAY * total / table.tries[state, action], distance


@compiled()
def _spread_novelty(
    table: States, outcomes: Outcomes, steps_left: IntArray, untried: float
) -> _Novelty:
    """`steps_left` `[states]` are the most that an episode ever had in each."""
    count = len(steps_left)
    novelty = _Novelty(np.zeros(count), np.zeros(count, np.int64))
    for sweep in range(_MOST_SWEEPS):
        settled = True
        for index in range(count):
            state = index if sweep % 2 else count - 1 - index
            best, way = 0.0, 0
            for action in range(table.tries.shape[1]):
                tries = table.tries[state, action]
                own = 1 / tries if tries else untried * table.legal[state, action]
                if own >= best:
                    best, way = own, 0
                if tries:
                    onward, far = _onward(
                        table, outcomes, novelty, state, action, steps_left[state]
                    )
                    if onward > best:
                        best, way = onward, far
            settled &= best <= _SETTLED * novelty.value[state]
            novelty.value[state], novelty.distance[state] = best, way
        if settled:
            break
    return novelty


@compiled()
def _most_novel(
    table: States,
    outcomes: Outcomes,
    novelty: _Novelty,
    steps_left: int,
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
                onward, _ = _onward(table, outcomes, novelty, state, action, steps_left)
                score = max(1 / tries, onward)
            score *= (1 + _TIE_NOISE * draws[row, action]) * _CROWDING**company
            if score > best:
                best, actions[row] = score, action
    return actions


class Explorer:
    def __init__(self, spec: TaskSpec, rng: np.random.Generator) -> None:
        self.index, self.counts, self._rng = StateIndex(), CountModel(spec), rng
        self._novelty = _Novelty(np.zeros(0), np.zeros(0, np.int64))
        self._steps_left: IntArray = np.zeros(0, np.int64)
        self._steps = self._stale_steps = self._idle_steps = self.actions_tried = 0
        self._seeking = True

    def steps_wanted(self) -> int:
        """A budget for what the task has shown so far: its actions, and whether chance acts."""
        actions = self.actions_tried
        steps = _CERTAIN_TRIES * actions
        if self.counts.n_outcomes > actions + 1:
            steps = max(_LEAST_TRIES * actions, min(_AMPLE_TRIES * actions, _AMPLE_STEPS))
        return min(max(steps, _LEAST_STEPS), _MOST_STEPS)

    def knows_the_starts(self) -> bool:
        starts = self.counts.states.starts
        return bool(starts.sum() >= _DRAWS_PER_START * max(int(np.count_nonzero(starts)), 1))

    def episodes_wanted(self) -> int:
        """Many at once are faster, but would crowd towards the same untried action."""
        if self._seeking:
            return min(1 + self.counts.n_outcomes // _OUTCOMES_PER_EPISODE, _MOST_SEEKING_EPISODES)
        return min(max(self._steps // _STEPS_PER_EPISODE, _MOST_SEEKING_EPISODES), _MOST_EPISODES)

    def begin(self, observations: AnyArray, mask: BoolArray) -> None:
        """Be told where new episodes start."""
        states = self._states(observations)
        self.counts.states.legal[states] = mask
        self._steps_left[states] = self.counts.spec.horizon
        np.add.at(self.counts.states.starts, states, 1)

    def act(self, observations: AnyArray, mask: BoolArray, t: int) -> IntArray:
        counts, states = self.counts, self._states(observations)
        left, draws = counts.spec.horizon - t, self._rng.random(mask.shape)
        return _most_novel(counts.states, counts.outcomes, self._novelty, left, states, mask, draws)

    def observe(
        self,
        observations: AnyArray,
        actions: IntArray,
        rewards: FloatArray,
        next_observations: AnyArray,
        next_mask: BoolArray,
        terminated: BoolArray,
        t: int,
    ) -> None:
        """Record one step. `next_mask` allows nothing where the episode has run out of time."""
        next_states = np.full(len(actions), ENDED)
        if not terminated.all():
            reached = next_states[~terminated] = self._states(next_observations[~terminated])
            np.logical_or.at(self.counts.states.legal, reached, next_mask[~terminated])
            left = self.counts.spec.horizon - t - 1
            self._steps_left[reached] = np.maximum(self._steps_left[reached], left)
        states = self._states(observations)
        first_tries = self.counts.states.tries[states, actions] == 0
        self.counts.record(states, actions, next_states, rewards)
        self._steps += len(actions)
        self._stale_steps += len(actions)
        self._idle_steps += len(actions)
        if first_tries.any():
            self.actions_tried += len(
                set(zip(states[first_tries], actions[first_tries], strict=True))
            )
            self._idle_steps = 0

    def would_restart(self, observations: AnyArray) -> bool:
        """Whether there is much more to learn from new episodes than from these."""
        counts, states = self.counts, self._states(observations)
        table = counts.states
        known = states[states < len(self._novelty.value)]
        targets = known[self._novelty.value[known] == _UNTRIED]
        misled = not (table.legal[targets] > table.tries[targets]).any(axis=1).all()
        if self._stale_steps * _OUTCOMES_PER_STEP * (_SOONER if misled else 1) < counts.n_outcomes:
            return False
        patient = self._idle_steps < _LEAST_PATIENCE + _PATIENCE_PER_OUTCOME * counts.n_outcomes
        untried = _UNTRIED if patient else 1.0
        self._adopt(_spread_novelty(table, counts.outcomes, self._steps_left, untried), 0)
        afresh = (table.starts * self._novelty.value).sum() / table.starts.sum()
        return bool(self._novelty.value[states].max() < _RESTART_BELOW * afresh)

    def state(self) -> NamedArrays:
        return {
            "observations": self.index.observations(),
            "steps_left": self._steps_left[: len(self.index)],
            "steps": np.array([self._steps, self._stale_steps, self._idle_steps]),
            **prefixed("counts", self.counts.arrays()),
            **prefixed("novelty", self._novelty._asdict()),
        }

    def restore(self, state: NamedArrays) -> None:
        self.index, self._steps_left = StateIndex(state["observations"]), state["steps_left"].copy()
        self.counts.restore(section("counts", state))
        self.actions_tried = int(np.count_nonzero(self.counts.states.tries))
        self._steps, stale_steps, self._idle_steps = state["steps"].tolist()
        self._adopt(_Novelty(**section("novelty", state)), stale_steps)

    def _states(self, observations: AnyArray) -> IntArray:
        states = self.index.rows(observations, add=True)
        self.counts.reserve(len(self.index))
        if spare := len(self.counts.states.starts) - len(self._steps_left):
            self._steps_left = np.pad(self._steps_left, (0, spare))
        return states

    def _adopt(self, novelty: _Novelty, stale_steps: int) -> None:
        self._novelty, self._stale_steps = novelty, stale_steps
        self._seeking = not 0 < novelty.value.max(initial=0) <= 1
