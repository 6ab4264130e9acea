"""Q-tables as a policy."""

from typing import Any

import numpy as np

from morlrun.algos.base import LearningPolicy, Step
from morlrun.algos.tabular.argmax import new_stream, packed
from morlrun.algos.tabular.table import QTable, with_rows
from morlrun.algos.tabular.update import Agent, Arrival, choose, update
from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays, prefixed, section
from morlrun.compiled import compiled


@compiled(no_cfunc_wrapper=True)
def _choose_batch(
    agent: Agent,
    states: IntArray,
    legal: IntArray,
    accrued: FloatArray,
    t: int,
    discount: float,
    stream: IntArray,
) -> IntArray:
    actions = np.empty(len(states), np.int64)
    for row, state in enumerate(states):
        if not 0 <= state < len(agent.epsilon):
            raise ValueError("an observation is not a state of the task that trained this policy")
        actions[row] = choose(agent, state, legal[row], accrued[row], t, discount, False, stream)
    return actions


@compiled(_nrt=False, no_cfunc_wrapper=True)
def _update_batch(
    agent: Agent, live: BoolArray, states: IntArray, actions: IntArray, batch: Any, stream: IntArray
) -> None:
    """`batch` has the fields of an `Arrival`, with a row for each episode in all but the time."""
    rewards, after, legal, terminal, accrued, t, discount = batch
    for row in range(len(states)):
        if live[row]:
            arrival = Arrival(
                rewards[row], after[row], legal[row], terminal[row], accrued[row], t, discount
            )
            update(agent, states[row], actions[row], arrival, stream)


class TablePolicy(LearningPolicy):
    """Acts greedily on one table, or on several that take turns of `period` steps."""

    def __init__(self, tables: list[QTable]) -> None:
        self.tables, self.period = tables, 1
        self.discounts_accrued = tables[0].agent.discounted
        self._stack = tables[0].agent

    def table_at(self, t: int) -> QTable:
        return self.tables[t // self.period % len(self.tables)]

    def stacked(self) -> Agent:
        """One agent whose `q` is all the tables', one after another. They go on sharing it."""
        last = self.tables[-1].agent
        if len(self.tables) == 1:
            return last
        if not np.may_share_memory(last.q[-1:], self._stack.q):
            self._stack = with_rows(last, len(self.tables) * len(last.q))
            for table, q in zip(
                self.tables, np.split(self._stack.q, len(self.tables)), strict=True
            ):
                q[...] = table.agent.q
                table.agent = table.agent._replace(q=q)
        return last._replace(q=self._stack.q, cached_argmax=self._stack.cached_argmax)

    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> IntArray:
        table = self.table_at(t)
        states = table.states(observation, add=False)
        agent, accrued = table.agent, np.divide(accrued, table.units, order="C")
        if (accrued.shape, mask.shape) != tuple((len(states), n) for n in agent.q.shape[1:]):
            raise ValueError("accrued must be [episodes, objectives], and mask [episodes, actions]")
        legal, stream = packed(mask), new_stream(rng)
        return _choose_batch(agent, states, legal, accrued, t, agent.gamma**t, stream)

    def learn(self, step: Step, rng: np.random.Generator) -> None:
        accrued, t = step.accrued if self.discounts_accrued else step.total, step.t + 1
        for table in self.tables:
            table.forget_replay()
            states = table.states(step.observation, add=True)
            after, legal = table.states(step.next_observation, add=True), packed(step.next_mask)
            reward, scaled = step.reward / table.units, accrued / table.units
            batch = reward, after, legal, step.terminated, scaled, t, table.agent.gamma**t
            for agent in table.members():
                _update_batch(agent, step.live, states, step.action, batch, new_stream(rng))

    def arrays(self) -> NamedArrays:
        arrays = {"period": np.array([self.period])}
        for number, table in enumerate(self.tables):
            arrays |= prefixed(f"table{number}", table.arrays())
        return arrays

    def restore(self, arrays: NamedArrays) -> None:
        self.period = int(arrays["period"][0])
        for number, table in enumerate(self.tables):
            table.restore(section(f"table{number}", arrays))
