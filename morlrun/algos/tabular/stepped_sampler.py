"""A task without a model, stepped from Python one episode after another."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from morlrun.algos.tabular.argmax import new_stream, packed
from morlrun.algos.tabular.exploration import (
    NO_PAIR,
    RESTART,
    Explorer,
    begin,
    doubled,
    explore,
    finish,
    new_explorer,
)
from morlrun.algos.tabular.memory import NEVER, SEVERAL, Memory, Outcomes, memory_of, merged
from morlrun.algos.tabular.policy import TablePolicy
from morlrun.algos.tabular.sampler import Check, Sampler
from morlrun.algos.tabular.sizing import COPIES, Budget
from morlrun.algos.tabular.table import FIRST_STATE, QTable, require_room
from morlrun.algos.tabular.update import Agent, Arrival, accrue, choose, flush_denormal, update
from morlrun.arrays import FloatArray, IntArray, NamedArrays, prefixed, section
from morlrun.compiled import compiled
from morlrun.envs.base import Task
from morlrun.envs.single_env import SingleEnv, single_env
from morlrun.envs.state_index import StateIndex
from morlrun.envs.transitions import ENDED
from morlrun.simd.calls import entry_point

_LONGEST_LOG = 100_000  # steps that wait to be merged into the memory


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
    t: int,
    discount: float,
    stream: IntArray,
) -> tuple[int, float]:
    """One turn of the training loop, in one call: the next action and the next discount.

    An episode's first call has no step to learn from, and its last chooses no action.
    """
    if t > 0:
        accrue(accrued, discount if agent.discounted else 1.0, reward, agent.scalariser.objectives)
        discount = flush_denormal(discount * agent.gamma)
        arrival = Arrival(reward, after, legal, terminal, accrued, t, discount)
        update(agent, state, action, arrival, stream)
    action = -1 if finished else choose(agent, after, legal, accrued, t, discount, True, stream)
    return action, discount


@compiled(_nrt=False, no_cfunc_wrapper=True)
def _greedy_action(
    agent: Agent, state: int, legal: IntArray, accrued: FloatArray, t: int, stream: IntArray
) -> int:
    return choose(agent, state, legal, accrued, t, agent.gamma**t, False, stream)


class SteppedSampler(Sampler):
    def __init__(self, task: Task, remembers: bool) -> None:
        self._task, self._remembers, self.horizon = task, remembers, task.horizon
        self._mask: Any = None
        self._legal = np.zeros(1, np.uint8)
        self._index, self._steps = StateIndex(), [NEVER]  # the step at which each state was met
        self._explorer = new_explorer(FIRST_STATE, task.n_actions)
        self._longest = self._latest_cut = 0  # in steps, over all episodes
        self._log: list[tuple[int, int, FloatArray]] = []
        nothing = np.empty(0, np.int64)
        self._outcomes = Outcomes(nothing, nothing, nothing, np.empty((0, len(task.objectives))))

    def _legal_in(self, env: SingleEnv) -> IntArray:
        if env.mask is not self._mask:
            self._mask, self._legal = env.mask, packed(env.mask)[0]
        return self._legal

    def train(
        self, table: QTable, budget: Budget, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        env, stream = single_env(self._task, rng), new_stream(rng)
        shift, reward = table.agent.shift, np.zeros_like(table.units)
        example = (table.agent, 0, 0, reward, 0, self._legal, False, False, shift, 0, 1.0, stream)
        turn = entry_point(_learn_and_choose, *example)
        while not budget.spent:
            key, accrued, most = env.reset(), shift.copy(), min(self.horizon, budget.steps)
            state, action, discount, terminal, finished = -1, -1, 1.0, False, False
            for t in range(most + 1):
                after, finished = table.state(key, True), finished or t == most
                step = state, action, reward, after, self._legal_in(env), terminal, finished
                action, discount = turn(table.agent, *step, accrued, t, discount, stream)
                if finished:
                    break
                state = after
                key, paid, terminal, finished = env.step(action)
                np.divide(paid, table.units, reward)
            budget = budget.less(1, t)
            yield 1, t

    def _state(self, key: bytes) -> int:
        state = FIRST_STATE + self._index.row(key, add=True)
        if state == len(self._steps):
            self._steps.append(NEVER)
            if state == len(self._explorer.tries):
                require_room(
                    state, COPIES * 2 * self._explorer.tries.nbytes * len(self._task.objectives)
                )
                self._explorer = doubled(self._explorer)
        return state

    @cached_property
    def _exploring_action(self) -> Any:
        stream = np.zeros(1, np.uint64)
        return entry_point(explore, self._explorer, 0, 0, self._legal, False, stream)

    def _episode(
        self,
        env: SingleEnv,
        policy: TablePolicy,
        greedy_steps: int,
        may_restart: bool,
        most: int,
        stream: IntArray,
    ) -> list[FloatArray]:
        """Act greedily and then explore, for at most `most` steps. Returns each step's reward."""
        task, key, last_pair = self._task, env.reset(), NO_PAIR
        rewards: list[FloatArray] = []
        accrued, gamma = task.shift.copy(), task.gamma if policy.discounts_accrued else 1.0
        state = self._state(key) if self._remembers else 0
        if greedy_steps < most:
            begin(self._explorer, state, self._legal_in(env), stream)
        for t in range(most):
            legal = self._legal_in(env)
            if t < greedy_steps:
                table = policy.table_at(t)
                row, scaled = table.state(key, False), accrued / table.units
                action = self._greedy(table.agent, row, legal, scaled, t, stream)
            else:
                action = self._exploring_action(
                    self._explorer, last_pair, state, legal, may_restart, stream
                )
                if action == RESTART:
                    break
                last_pair = state * task.n_actions + action
            key, paid, terminal, finished = env.step(action)
            rewards.append(reward := np.array(paid, np.float64))
            if t < greedy_steps:
                accrued += gamma**t * reward
            if self._remembers:
                self._steps[state] = t if self._steps[state] in (NEVER, t) else SEVERAL
                pair = state * task.n_actions + action
                state = ENDED if terminal else self._state(key)
                self._log.append((pair, state, reward))
            if finished or t + 1 == task.horizon:
                if last_pair != NO_PAIR:
                    finish(self._explorer, last_pair, state)
                self._latest_cut = self._latest_cut if terminal else max(self._latest_cut, t + 1)
                break
        if self._remembers:
            self._note_length(len(rewards))
        return rewards

    def _note_length(self, steps: int) -> None:
        """An environment that cuts episodes at some step, and never goes past it, ends there."""
        self._longest = max(self._longest, steps)
        self.horizon = self._latest_cut if self._latest_cut == self._longest else self._task.horizon
        if len(self._log) > _LONGEST_LOG:
            self._merge()

    def _prepare(self, policy: TablePolicy, rng: np.random.Generator) -> tuple[SingleEnv, IntArray]:
        env, stream, agent = single_env(self._task, rng), new_stream(rng), policy.tables[0].agent
        self._greedy = entry_point(_greedy_action, agent, 0, self._legal, agent.shift, 0, stream)
        return env, stream

    def explore(
        self,
        policy: TablePolicy,
        greedy_steps: int,
        may_restart: bool,
        budget: Budget,
        rng: np.random.Generator,
    ) -> Iterator[tuple[int, int]]:
        env, stream = self._prepare(policy, rng)
        while not budget.spent:
            greedy, most = int(rng.random() * greedy_steps), min(self._task.horizon, budget.steps)
            steps = len(self._episode(env, policy, greedy, may_restart, most, stream))
            budget = budget.less(1, steps)
            yield 1, steps

    def check(self, policy: TablePolicy, budget: Budget, rng: np.random.Generator) -> Check:
        task, (env, stream) = self._task, self._prepare(policy, rng)
        returns: list[FloatArray] = []
        paid = np.zeros((task.horizon, len(task.objectives) + 1))
        discounts, steps = task.gamma ** np.arange(task.horizon), 0
        while len(returns) < budget.episodes and steps + self.horizon <= budget.steps:
            most = min(task.horizon, budget.steps - steps)
            rewards = np.array(self._episode(env, policy, most, False, most, stream))
            returns.append(task.shift + discounts[: len(rewards)] @ rewards)
            paid[: len(rewards), :-1] += rewards
            paid[: len(rewards), -1] += 1
            steps += len(rewards)
        return Check(np.reshape(returns, (-1, len(task.objectives))), steps, paid)

    def _merge(self) -> Outcomes:
        if self._log:
            pair, after, reward = map(np.array, zip(*self._log, strict=True))
            new = Outcomes(pair, after, np.ones_like(pair), reward)
            self._log, self._outcomes = [], merged(self._outcomes, new)
        return self._outcomes

    def memory(self) -> Memory:
        return memory_of(self._merge(), np.array(self._steps), self._task.n_actions)

    def pairs_tried(self) -> int:
        return len(np.unique(self._merge().pair))

    def observations(self) -> IntArray:
        return self._index.observations()

    def state(self) -> NamedArrays:
        return prefixed("outcomes", self._merge()._asdict()) | {
            "observations": self.observations(),
            "steps": np.array(self._steps),
            **prefixed("explorer", self._explorer._asdict()),
            "lengths": np.array([self._longest, self._latest_cut, self.horizon]),
        }

    def restore(self, state: NamedArrays) -> None:
        self._outcomes = Outcomes(**section("outcomes", state))
        self._index, self._steps = StateIndex(state["observations"]), state["steps"].tolist()
        self._explorer = Explorer(**{k: np.array(v) for k, v in section("explorer", state).items()})
        self._longest, self._latest_cut, self.horizon = state["lengths"].tolist()
