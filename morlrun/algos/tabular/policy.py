"""Q-tables as a policy."""

import numpy as np

from morlrun.algos.base import LearningPolicy, Step
from morlrun.algos.tabular.argmax import new_stream, packed
from morlrun.algos.tabular.table import QTable
from morlrun.algos.tabular.update import Agent, choose, update
from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays, prefixed, section
from morlrun.compiled import compiled


@compiled(no_cfunc_wrapper=True)
def _choose_batch(
    agent: Agent,
    states: IntArray,
    legal: IntArray,
    accrued: FloatArray,
    discount: float,
    stream: IntArray,
) -> IntArray:
    actions = np.empty(len(states), np.int64)
    for row in range(len(states)):
        state = states[row]
        if not 0 <= state < len(agent.q):
            raise ValueError("an observation is not a state of the task that trained this policy")
        actions[row] = choose(agent, state, legal[row], accrued[row], discount, False, stream)
    return actions


@compiled(_nrt=False, no_cfunc_wrapper=True)
def _update_batch(
    agent: Agent,
    live: BoolArray,
    states: IntArray,
    actions: IntArray,
    rewards: FloatArray,
    next_states: IntArray,
    next_legal: IntArray,
    terminal: BoolArray,
    accrued: FloatArray,
    next_discount: float,
    stream: IntArray,
) -> None:
    for row in range(len(states)):
        if live[row]:
            update(
                agent,
                states[row],
                actions[row],
                rewards[row],
                next_states[row],
                next_legal[row],
                terminal[row],
                accrued[row],
                next_discount,
                stream,
            )


class TablePolicy(LearningPolicy):
    """Acts greedily on one table, or on several that take turns of `period` steps."""

    def __init__(self, tables: list[QTable]) -> None:
        self.tables, self.period = tables, 1
        self.discounts_accrued = tables[0].agent.discounted

    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> IntArray:
        table = self.tables[t // self.period % len(self.tables)]
        rows = table.rows(observation, add=False)
        agent, accrued = table.agent, np.divide(accrued, table.units, order="C")
        if (accrued.shape, mask.shape) != tuple((len(rows), n) for n in agent.q.shape[1:]):
            raise ValueError("accrued must be [episodes, objectives], and mask [episodes, actions]")
        return _choose_batch(agent, rows, packed(mask), accrued, agent.gamma**t, new_stream(rng))

    def learn(self, step: Step, rng: np.random.Generator) -> None:
        accrued = step.accrued if self.discounts_accrued else step.total
        for table in self.tables:
            rows = table.rows(step.observation, add=True)
            next_rows = table.rows(step.next_observation, add=True)
            _update_batch(
                table.agent,
                step.live,
                rows,
                step.action,
                step.reward / table.units,
                next_rows,
                packed(step.next_mask),
                step.terminated,
                accrued / table.units,
                table.agent.gamma ** (step.t + 1),
                new_stream(rng),
            )

    def arrays(self) -> NamedArrays:
        arrays = {"period": np.array([self.period])}
        for number, table in enumerate(self.tables):
            arrays |= prefixed(f"table{number}", table.arrays())
        return arrays

    def restore(self, arrays: NamedArrays) -> None:
        self.period = int(arrays["period"][0])
        for number, table in enumerate(self.tables):
            table.restore(section(f"table{number}", arrays))
