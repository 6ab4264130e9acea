"""Where a table trains and is checked: on the task's array model, or by stepping the task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from morlrun.algos.rollout import play
from morlrun.algos.tabular.argmax import new_stream, packed
from morlrun.algos.tabular.policy import TablePolicy
from morlrun.algos.tabular.table import QTable, with_q
from morlrun.algos.tabular.update import (
    Agent,
    Model,
    accrue,
    choose,
    draw_outcome,
    flush_denormal,
    start_episode,
    train_episodes,
    update,
)
from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask
from morlrun.envs.single_env import single_env
from morlrun.simd.calls import entry_point
from morlrun.simd.f64x8 import aligned_zeros

_VALUES_PER_CALL = 20_000_000  # Q-values read in some tens of milliseconds
_LARGEST_SHAPE = 16
_STEPS_WORTH_A_COMPILATION = 100_000


class Sampler(ABC):
    @abstractmethod
    def train(
        self, table: QTable, episodes: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        """Train in short bursts, and yield the episodes and the steps of each."""

    @abstractmethod
    def play(
        self, policy: TablePolicy, episodes: int, rng: np.random.Generator
    ) -> tuple[FloatArray, int]:
        """The returns `[episodes, objectives]` of greedy play, and the steps that it took."""


@compiled(_nrt=False, no_cfunc_wrapper=True)
def _play_episodes(
    agent: Agent,
    model: Model,
    period: int,
    returns: FloatArray,
    accrued: FloatArray,
    stream: IntArray,
) -> int:
    """Act greedily, add each episode's discounted rewards to its row of `returns`, and count steps.

    Where `agent.q` stacks several tables, they take turns of `period` steps.
    """
    transitions, legal, objectives = model.transitions, model.legal, agent.scalariser.objectives
    steps = 0
    for episode in range(len(returns)):
        state, discount = start_episode(agent, model, accrued, stream), 1.0
        first_row, turn_ends = 0, period
        for t in range(model.horizon):
            if t == turn_ends:
                first_row, turn_ends = (first_row + len(legal)) % len(agent.q), t + period
            action = choose(
                agent, first_row + state, legal[state], accrued, discount, False, stream
            )
            outcome = draw_outcome(transitions, state * agent.q.shape[2] + action, stream)
            weight = discount if agent.discounted else 1.0
            accrue(accrued, weight, model.scaled_reward[outcome], objectives)
            accrue(returns[episode], discount, transitions.reward[outcome], objectives)
            discount = flush_denormal(discount * agent.gamma)
            steps += 1
            if transitions.terminal[outcome]:
                break
            state = transitions.next_state[outcome]
    return steps


class ModelSampler(Sampler):
    """Whole episodes run in compiled code. It samples the model and never plans with it."""

    def __init__(self, task: TabularTask, episodes: int) -> None:
        self._task, transitions = task, task.transitions
        # Unsigned indices spare compiled code the check for negative ones.
        unsigned = transitions._replace(
            offsets=transitions.offsets.astype(np.uint32),
            next_state=transitions.next_state.view(np.uint32),
        )
        self._model = Model(
            transitions=unsigned,
            scaled_reward=transitions.reward,
            legal=packed(task.mask),
            starts=task.starts.astype(np.uint32),
            start_probability=task.start_probability,
            horizon=task.horizon,
        )
        self._units: FloatArray = np.ones(len(task.objectives))
        values_per_episode = task.horizon * len(task.objectives) * task.n_actions
        self._burst = max(1, _VALUES_PER_CALL // values_per_episode)
        small = max(len(task.objectives), task.n_actions) <= _LARGEST_SHAPE
        self._specialises = small and episodes * task.horizon >= _STEPS_WORTH_A_COMPILATION

    def _seen_by(self, table: QTable) -> Model:
        if self._units is not table.units:
            self._units = table.units
            self._model = self._model._replace(
                scaled_reward=self._task.transitions.reward / table.units
            )
        return self._model

    def train(
        self, table: QTable, episodes: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        model, stream = self._seen_by(table), new_stream(rng)
        agent, accrued = table.agent, aligned_zeros(len(table.units))
        if self._specialises:
            agent = agent._replace(scalariser=agent.scalariser.specialised())
        for done in range(0, episodes, self._burst):
            count = min(self._burst, episodes - done)
            yield count, train_episodes(agent, model, count, accrued, stream)

    def play(
        self, policy: TablePolicy, episodes: int, rng: np.random.Generator
    ) -> tuple[FloatArray, int]:
        last = policy.tables[-1]
        agent, returns = last.agent, np.tile(self._task.shift, (episodes, 1))
        if len(policy.tables) > 1:
            agent = with_q(agent, np.concatenate([table.q for table in policy.tables]))
        model, accrued = self._seen_by(last), aligned_zeros(len(last.units))
        steps = _play_episodes(agent, model, policy.period, returns, accrued, new_stream(rng))
        return returns, steps


@compiled(_nrt=False, no_cfunc_wrapper=True)
def _learn_and_choose(
    agent: Agent,
    state: int,
    action: int,
    reward: FloatArray,
    after: int,
    legal: IntArray,
    terminal: bool,
    finished: bool,
    accrued: FloatArray,
    discount: float,
    stream: IntArray,
) -> tuple[int, float]:
    """One turn of the training loop, in one call: the next action and the next discount.

    An episode's first call has no `action` (-1) to learn from, and its last chooses none.
    """
    if action >= 0:
        accrue(accrued, discount if agent.discounted else 1.0, reward, agent.scalariser.objectives)
        discount = flush_denormal(discount * agent.gamma)
        update(agent, state, action, reward, after, legal, terminal, accrued, discount, stream)
    action = -1 if finished else choose(agent, after, legal, accrued, discount, True, stream)
    return action, discount


class SteppedSampler(Sampler):
    """The task is stepped from Python, one episode after another, as Algorithm 1 has it."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def train(
        self, table: QTable, episodes: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        env, stream, horizon = single_env(self._task, rng), new_stream(rng), self._task.horizon
        shift, reward = table.agent.shift, np.zeros_like(table.units)
        mask, legal = None, np.zeros(1, np.uint8)
        example = (table.agent, 0, 0, reward, 0, legal, False, False, shift, 1.0, stream)
        turn = entry_point(_learn_and_choose, *example)
        for _ in range(episodes):
            key, accrued = env.reset(), shift.copy()
            state, action, discount, terminal, finished = -1, -1, 1.0, False, False
            for steps in range(horizon + 1):
                after, finished = table.row(key), finished or steps == horizon
                if env.mask is not mask:
                    mask, legal = env.mask, packed(env.mask)[0]
                action, discount = turn(
                    table.agent,
                    state,
                    action,
                    reward,
                    after,
                    legal,
                    terminal,
                    finished,
                    accrued,
                    discount,
                    stream,
                )
                if finished:
                    break
                state = after
                key, paid, terminal, finished = env.step(action)
                np.divide(paid, table.units, reward)
            yield 1, steps

    def play(
        self, policy: TablePolicy, episodes: int, rng: np.random.Generator
    ) -> tuple[FloatArray, int]:
        steps = 0
        for step in play(policy, self._task, self._task.start(episodes, rng), rng):
            steps += int(np.count_nonzero(step.live))
        return step.accrued, steps


def sampler_for(task: Task, episodes: int) -> Sampler:
    """The sampler for a training of so many episodes."""
    return ModelSampler(task, episodes) if isinstance(task, TabularTask) else SteppedSampler(task)
