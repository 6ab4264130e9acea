"""Where a table trains and is checked: on the task's array model, or by stepping the task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numba
import numpy as np

from morlrun.algos.rollout import play
from morlrun.algos.tabular.batches import learn_and_choose
from morlrun.algos.tabular.choice import new_stream, packed
from morlrun.algos.tabular.kernel import World, play_episodes, train_episodes
from morlrun.algos.tabular.lanes import aligned_zeros
from morlrun.algos.tabular.policy import TablePolicy
from morlrun.algos.tabular.table import QTable, holding
from morlrun.arrays import FloatArray
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask
from morlrun.envs.single_env import single_env

_VALUES_PER_CALL = 20_000_000  # Q-values read in some tens of milliseconds
_LARGEST_SHAPE = 16
_STEPS_WORTH_A_COMPILATION = 100_000


class Ground(ABC):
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


class ModelGround(Ground):
    """Whole episodes run in compiled code. It samples the model and never plans with it."""

    def __init__(self, task: TabularTask, episodes: int) -> None:
        self._task, model = task, task.transitions
        # Unsigned indices spare compiled code the check for negative ones.
        unsigned = model._replace(
            offsets=model.offsets.astype(np.uint32), next_state=model.next_state.view(np.uint32)
        )
        self._world = World(
            transitions=unsigned,
            perceived=model.reward,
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

    def _seen_by(self, table: QTable) -> World:
        if self._units is not table.units:
            self._units = table.units
            self._world = self._world._replace(
                perceived=self._task.transitions.reward / table.units
            )
        return self._world

    def train(
        self, table: QTable, episodes: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        world, stream = self._seen_by(table), new_stream(rng)
        agent, accrued = table.agent, aligned_zeros(len(table.units))
        if self._specialises:
            agent = agent._replace(judge=agent.judge.specialised())
        for done in range(0, episodes, self._burst):
            count = min(self._burst, episodes - done)
            yield count, train_episodes(agent, world, count, accrued, stream)

    def play(
        self, policy: TablePolicy, episodes: int, rng: np.random.Generator
    ) -> tuple[FloatArray, int]:
        last = policy.tables[-1]
        agent, returns = last.agent, np.tile(self._task.shift, (episodes, 1))
        if len(policy.tables) > 1:
            agent = holding(agent, np.concatenate([table.q for table in policy.tables]))
        world, accrued = self._seen_by(last), aligned_zeros(len(last.units))
        steps = play_episodes(agent, world, policy.period, returns, accrued, new_stream(rng))
        return returns, steps


class SteppedGround(Ground):
    """The task is stepped from Python, one episode after another, as Algorithm 1 has it."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def train(
        self, table: QTable, episodes: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        env, stream, horizon = single_env(self._task, rng), new_stream(rng), self._task.horizon
        shift, reward = table.agent.shift, np.zeros_like(table.units)
        mask, legal = None, np.zeros(1, np.uint8)
        # The entry point for these types saves looking it up at every step.
        example = (table.agent, 0, 0, reward, 0, legal, False, False, shift, 1.0, stream)
        turn = learn_and_choose.compile(tuple(map(numba.typeof, example)))  # type: ignore[attr-defined]
        for _ in range(episodes):
            key, accrued = env.reset(), shift.copy()
            state, action, discount, terminal, finished = -1, -1, 1.0, False, False
            for steps in range(horizon + 1):
                after, finished = table.row(key, True), finished or steps == horizon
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


def ground_for(task: Task, episodes: int) -> Ground:
    """The ground for a training of so many episodes."""
    return ModelGround(task, episodes) if isinstance(task, TabularTask) else SteppedGround(task)
