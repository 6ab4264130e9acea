"""One Q-table: its arrays, and the row that each observation has in them."""

import numpy as np

from morlrun.algos.tabular.method import COPIES, Method
from morlrun.algos.tabular.update import Agent
from morlrun.arrays import AnyArray, FloatArray, IntArray, NamedArrays
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask
from morlrun.envs.state_index import UNSEEN, StateIndex
from morlrun.errors import UserError
from morlrun.limits import require_memory
from morlrun.simd.f64x8 import WIDTH, aligned_zeros
from morlrun.welfare.ranking import Scalariser

_FIRST_ROW = -UNSEEN  # row 0 serves every observation that training never met, and is not updated


def with_q(agent: Agent, q: FloatArray) -> Agent:
    """The same agent with a copy of other Q-values."""
    copy = aligned_zeros(q.size).reshape(q.shape)
    copy[...] = q
    return agent._replace(q=copy, cached_argmax=np.zeros((2, len(q)), np.uint32))


class QTable:
    """With a model, a state is its own row. Without one, rows are given out as states appear."""

    def __init__(
        self,
        task: Task,
        method: Method,
        alpha: float,
        epsilon: float,
        epsilon_decay: float,
        initial_q: float,
    ) -> None:
        objectives = len(task.objectives)
        self.units = method.units
        self._index = None if isinstance(task, TabularTask) else StateIndex()
        self._initial_q, self._initial_epsilon = initial_q, epsilon
        self._task = task
        scratch, blocks = aligned_zeros((objectives + 1) * WIDTH), -(-task.n_actions // WIDTH)
        self.agent = Agent(
            q=np.empty((0, objectives, task.n_actions)),
            epsilon=np.empty(0),
            cached_argmax=np.empty((2, 0), np.uint32),
            shift=task.shift / method.units,
            working=aligned_zeros(objectives),
            scalariser=Scalariser(
                method.welfare, method.floor, scratch, method.welfare.kind, objectives, blocks
            ),
            update=method.update,
            stationary=method.stationary,
            discounted=method.discounted,
            gamma=float(task.gamma),
            alpha=alpha,
            epsilon_decay=epsilon_decay,
        )
        self._grow(task.n_states if isinstance(task, TabularTask) else _FIRST_ROW)

    def _grow(self, rows: int) -> None:
        old = self.agent
        initial = self._initial_q * (self._task.reward_scale / self.units)[:, None]
        new = with_q(old, np.broadcast_to(initial, (rows, *old.q.shape[1:])))
        self.agent = new = new._replace(epsilon=np.full(rows, self._initial_epsilon))
        new.q[: len(old.q)], new.epsilon[: len(old.q)] = old.q, old.epsilon

    @property
    def q(self) -> FloatArray:
        """`[states, objectives, actions]`, in the table's units: the rows in use."""
        return (
            self.agent.q if self._index is None else self.agent.q[: _FIRST_ROW + len(self._index)]
        )

    def row(self, key: bytes) -> int:
        """Without a model, the row of an observation's key. A new one gets its own."""
        assert self._index is not None
        row = _FIRST_ROW + self._index.row(key, add=True)
        if row == len(self.agent.q):
            self._make_room(row)
        return row

    def rows(self, observation: AnyArray, add: bool) -> IntArray:
        """The rows `[episodes]` of a batch of observations."""
        if self._index is None:
            return np.ascontiguousarray(observation, np.int64)
        rows = _FIRST_ROW + self._index.rows(observation, add)
        if len(self._index) >= len(self.agent.q):
            self._make_room(len(self._index))
        return rows

    def _make_room(self, states: int) -> None:
        require_memory(
            COPIES * 2 * self.agent.q.nbytes,
            f"a Q-table of over {states:,} states",
            "lower algo.episodes, or use algo=nsw_dqn",
        )
        self._grow(2 * states)

    def arrays(self) -> NamedArrays:
        epsilon = self.agent.epsilon[: len(self.q)]
        arrays: NamedArrays = {"q": self.q, "units": self.units, "epsilon": epsilon}
        if self._index:
            arrays["observations"] = self._index.observations()
        return arrays

    def restore(self, arrays: NamedArrays) -> None:
        """Take the values of `arrays()`, which must fit the task."""
        q, expected = arrays["q"], self.q.shape
        if self._index is not None:
            self._index = StateIndex(arrays.get("observations", ()))
            expected = (_FIRST_ROW + len(self._index), *expected[1:])
        if q.shape != expected:
            raise UserError(
                f"the stored Q-table has the shape {q.shape} and this task needs {expected}; "
                "keep the settings that decide states, objectives and actions, or train again"
            )
        self.units = np.array(arrays["units"])
        self.agent = with_q(self.agent, q)._replace(
            epsilon=np.array(arrays["epsilon"]), shift=self._task.shift / self.units
        )
