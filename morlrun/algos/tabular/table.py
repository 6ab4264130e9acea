"""One Q-table: its arrays, and the row that each observation has in them."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from morlrun.algos.tabular.argmax import new_stream
from morlrun.algos.tabular.memory import Memory
from morlrun.algos.tabular.method import Method, Rates, Timing
from morlrun.algos.tabular.replay import replay, swept_steps
from morlrun.algos.tabular.sizing import COPIES
from morlrun.algos.tabular.update import Agent
from morlrun.arrays import AnyArray, FloatArray, IntArray, NamedArrays, prefixed, section
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask
from morlrun.envs.state_index import UNSEEN, StateIndex
from morlrun.errors import UserError
from morlrun.limits import require_memory
from morlrun.simd.f64x8 import aligned_zeros
from morlrun.welfare.ranking import scalariser_for

FIRST_STATE = -UNSEEN
"""Without a model, state 0 stands for every observation that training never met."""


def with_rows(agent: Agent, rows: int) -> Agent:
    """The same agent with another table, of zeros."""
    shape = (rows, *agent.q.shape[1:])
    q = aligned_zeros(int(np.prod(shape))).reshape(shape)
    return agent._replace(q=q, cached_argmax=np.zeros((2, rows), np.uint32))


def _unfolded(agent: Agent) -> FloatArray:
    return agent.q.reshape(-1, agent.timing.layers, len(agent.epsilon), *agent.q.shape[1:])


def require_room(states: int, needed: int) -> None:
    purpose = f"a Q-table of over {states:,} states"
    require_memory(needed, purpose, "lower steps, or use algo=nsw_dqn")


class QTable:
    """With a model, states come numbered. Without one, they are numbered as they appear."""

    def __init__(self, task: Task, method: Method, timing: Timing, rates: Rates) -> None:
        self._task, self.rates, objectives = task, rates, len(task.objectives)
        self._index = None if isinstance(task, TabularTask) else StateIndex()
        self.units, self.linear = method.units, method.linear
        self.agent = Agent(
            q=np.empty((0, objectives, task.n_actions)),
            epsilon=np.empty(0),
            cached_argmax=np.empty((2, 0), np.uint32),
            shift=task.shift / method.units,
            working=aligned_zeros(objectives),
            scalariser=scalariser_for(method.welfare, method.floor, objectives, task.n_actions),
            timing=timing,
            update=method.update,
            stationary=method.stationary,
            discounted=method.discounted,
            gamma=float(task.gamma),
            alpha=rates.alpha * rates.alpha_decay,
            epsilon_decay=rates.epsilon_decay,
        )
        self.rescale(method.units, method.temperature)
        self._replayed: NamedArrays = {}  # what gives the same table again, where that is smaller
        self.reset()

    def rescale(self, units: FloatArray, temperature: float) -> None:
        """Change what a search varies. The values are then out of date until learned again."""
        scalariser = self.agent.scalariser._replace(temperature=temperature)
        self.units = units
        self.agent = self.agent._replace(shift=self._task.shift / units, scalariser=scalariser)

    @property
    def n_states(self) -> int:
        if self._index is None:
            return cast(TabularTask, self._task).n_states
        return FIRST_STATE + len(self._index)

    @property
    def q(self) -> FloatArray:
        """`[ensemble, layers, states, objectives, actions]`, in the table's units."""
        return _unfolded(self.agent)[:, :, : self.n_states]

    def members(self) -> list[Agent]:
        """Each table of the ensemble, as an agent of its own."""
        agent = self.agent
        if agent.scalariser.ensemble_size == 1:
            return [agent]
        alone = agent._replace(scalariser=agent.scalariser._replace(ensemble_size=1))
        return [alone._replace(q=q) for q in np.split(agent.q, len(self.q))]

    def _allocate(self, states: int, timing: Timing, ensemble_size: int) -> None:
        agent = self.agent._replace(
            timing=timing,
            epsilon=np.full(states, self.rates.epsilon),
            scalariser=self.agent.scalariser._replace(ensemble_size=ensemble_size),
        )
        rows = ensemble_size * timing.layers * states
        self.agent = agent if len(agent.q) == rows else with_rows(agent, rows)

    def _fill(self, states: int) -> None:
        self._allocate(states, self.agent.timing, cast(int, self.agent.scalariser.ensemble_size))
        self.agent.q[...] = self.rates.initial_q * (self._task.reward_scale / self.units)[:, None]

    def reset(self) -> None:
        """Forget all that was learned."""
        self._fill(self.n_states)

    def _make_room(self) -> None:
        old, states = self.agent, len(self.agent.epsilon)
        require_room(states, COPIES * 2 * old.q.nbytes)
        self._fill(2 * self.n_states)
        _unfolded(self.agent)[:, :, :states] = _unfolded(old)
        self.agent.epsilon[:states] = old.epsilon

    def state(self, key: bytes, add: bool) -> int:
        """Without a model, the state of an observation's key. `add` gives a new one its own."""
        assert self._index is not None
        state = FIRST_STATE + self._index.row(key, add)
        if state == len(self.agent.epsilon):
            self._make_room()
        return state

    def states(self, observation: AnyArray, add: bool) -> IntArray:
        """The states `[episodes]` of a batch of observations."""
        if self._index is None:
            return np.ascontiguousarray(observation, np.int64)
        states = FIRST_STATE + self._index.rows(observation, add)
        if self.n_states > len(self.agent.epsilon):
            self._make_room()
        return states

    def replay(
        self,
        memory: Memory,
        observations: IntArray,
        timing: Timing,
        accrued: Sequence[FloatArray],
        rng: np.random.Generator,
        tick: Callable[[], None],
    ) -> None:
        """Learn afresh from a memory, whose states without a model are those of `observations`.

        The ensemble gets a table for each of `accrued` `[steps, objectives]`, which is what the
        pseudo-SARSA rule takes the reward before each step to be.
        """
        if self._index is not None:
            self._index = StateIndex(observations)
            rows = len(accrued) * timing.layers * self.n_states
            require_room(self.n_states, rows * self.agent.q[0].nbytes)
        self._allocate(self.n_states, timing, len(accrued))
        members, steps = self.members(), swept_steps(timing, memory)
        kind, arrivals = np.min_scalar_type(self._task.n_actions - 1), len(memory.reward)
        record = len(members) * steps * arrivals * kind.itemsize + sum(a.nbytes for a in memory)
        worth_recording = timing.layers > 1 and record < self.agent.q.nbytes
        bootstrap = np.zeros((len(members), steps if worth_recording else 1, arrivals), kind)
        for agent, before, actions in zip(members, accrued, bootstrap, strict=True):
            scaled = np.divide(before, self.units, order="C")
            replay(agent, memory, self.units, steps, scaled, actions, new_stream(rng), tick)
        self._replayed = {}
        if worth_recording:
            self._replayed = {"bootstrap": bootstrap} | prefixed("memory", memory._asdict())

    def forget_replay(self) -> None:
        """Call this before an online update, after which no sweep gives the same table."""
        self._replayed = {}

    def arrays(self) -> NamedArrays:
        horizon, gamma, *layout = self.agent.timing
        arrays: NamedArrays = {
            "units": self.units,
            "n_actions": np.array([self._task.n_actions]),
            "temperature": np.array([self.agent.scalariser.temperature]),
            "epsilon": self.agent.epsilon[: self.n_states],
            "target_gamma": np.array([gamma]),
            "layout": np.array([len(self.q), *layout], np.int64),
            "time_limit": np.array([horizon if horizon < self._task.horizon else 0]),
        }
        if self._index:
            arrays["observations"] = self._index.observations()
        return arrays | (self._replayed or {"q": np.ascontiguousarray(self.q)})

    def restore(self, arrays: NamedArrays) -> None:
        """Take the values of `arrays()`, which must fit the task."""
        task, (ensemble_size, ends, *layers) = self._task, arrays["layout"].tolist()
        if self._index is not None:
            self._index = StateIndex(arrays.get("observations", ()))
        stored = len(arrays["epsilon"]), len(arrays["units"]), int(arrays["n_actions"][0])
        expected = self.n_states, len(task.objectives), task.n_actions
        if stored != expected:
            raise UserError(
                f"the stored Q-table has the shape {stored} and this task needs {expected}; "
                "keep the settings that decide states, objectives and actions, or train again"
            )
        horizon = min(int(arrays["time_limit"][0]) or task.horizon, task.horizon)
        self.rescale(np.array(arrays["units"]), float(arrays["temperature"][0]))
        timing = Timing(horizon, float(arrays["target_gamma"][0]), bool(ends), *layers)
        self._allocate(self.n_states, timing, ensemble_size)
        self.agent.epsilon[:], self._replayed = arrays["epsilon"], {}
        if "q" in arrays:
            self.q[...] = arrays["q"]
            return
        memory, bootstrap = Memory(**section("memory", arrays)), np.array(arrays["bootstrap"])
        unused = np.zeros(1, np.uint64)
        for agent, actions in zip(self.members(), bootstrap, strict=True):
            replay(agent, memory, self.units, len(actions), None, actions, unused, lambda: None)
        self._replayed = {"bootstrap": bootstrap} | prefixed("memory", memory._asdict())
