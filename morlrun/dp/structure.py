"""Which states lead to which: the parts of a task that one can stay in, or never leave."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.envs.model import TabularTask

_PEELING_BUDGET = 20_000_000  # outcomes visited in the search for end components


class Components(NamedTuple):
    """The strongly connected components that an episode can reach."""

    cyclic: BoolArray
    """`[states]`: an episode may come back to it."""
    closed: BoolArray
    """`[states]`: in a component that no action leaves, and where no episode ends."""
    n_endings: int
    """The closed components, and one more if an episode can end early."""
    branching: float
    """The most outcomes per state that stay within a component whose rewards differ."""


def outcomes_by_state(task: TabularTask) -> IntArray:
    """`[states]`: how many its actions have together."""
    return np.diff(task.transitions.offsets[:: task.n_actions])


def _graph(task: TabularTask, used: BoolArray) -> csr_array:
    """The edges of the `used` outcomes that go on. One node more leads to the starts."""
    used = used & ~task.transitions.terminal
    source = task.transitions.pairs()[used] // task.n_actions
    source = np.append(source, np.full(len(task.starts), task.n_states))
    target = np.append(task.transitions.next_state[used], task.starts)
    size = task.n_states + 1
    return csr_array((np.ones(len(source), np.bool_), (source, target)), shape=(size, size))


def _labels(graph: csr_array) -> IntArray:
    return np.asarray(csgraph.connected_components(graph, connection="strong")[1][:-1])


def _reached(graph: csr_array, node: int) -> BoolArray:
    reached = np.zeros(graph.shape[0], np.bool_)
    reached[csgraph.breadth_first_order(graph, node, return_predecessors=False)] = True
    return reached[:-1]


def reachable(task: TabularTask, state: int | None = None) -> BoolArray:
    """`[states]`: where an episode can go on from `state`, or else from the starts."""
    graph = _graph(task, np.ones_like(task.transitions.terminal))
    return _reached(graph, task.n_states if state is None else state)


def components(task: TabularTask) -> Components:
    _, next_state, _, reward, terminal = task.transitions
    graph = _graph(task, np.ones_like(terminal))
    label, reached = _labels(graph), _reached(graph, task.n_states)
    source = task.transitions.pairs() // task.n_actions
    own, count = label[source], task.n_states + 1
    inside = reached[source] & ~terminal & (label[next_state] == own)
    staying = np.bincount(own[inside], minlength=count)
    closed = (staying > 0) & (staying == np.bincount(own, minlength=count))

    example = np.zeros(count, np.int64)
    example[own[inside]] = np.flatnonzero(inside)
    varied = np.unique(own[inside & (reward != reward[example[own]]).any(axis=1)])
    branching = (staying[varied] / np.bincount(label)[varied]).max(initial=0)
    n_endings = np.count_nonzero(closed) + (terminal & reached[source]).any()
    return Components(staying[label] > 0, closed[label], int(n_endings), float(branching))


def end_components(task: TabularTask) -> tuple[IntArray, BoolArray]:
    """The largest sets of states in which a policy can stay forever and still reach them all.

    Gives each state's set `[states]`, or -1, and the actions `[states, actions]` that stay in it.
    """
    _, next_state, _, _, terminal = task.transitions
    pair = task.transitions.pairs()
    stays = (task.mask & reachable(task)[:, None]).ravel()
    for _ in range(2 + _PEELING_BUDGET // len(pair)):
        label = _labels(_graph(task, stays[pair]))
        leaves = stays[pair] & (terminal | (label[next_state] != label[pair // task.n_actions]))
        if not leaves.any():
            break
        stays[pair[leaves]] = False
    # Should the budget run out, the sets that were still shrinking are left out.
    unsettled = np.isin(label, label[pair[leaves] // task.n_actions])
    by_state = stays.reshape(task.mask.shape) & ~unsettled[:, None]
    return np.where(by_state.any(axis=1), label, -1), by_state


class Subtask(TabularTask):
    """What is left of a task at step `t` in `start`, given `accrued`, with only `allowed` actions.

    `allowed` `[states, actions]` must lead only to states that it lets act. Its states are
    numbered anew: `states` holds their old numbers. Its rewards include the discount so far.
    """

    def __init__(
        self, task: TabularTask, allowed: BoolArray, start: int, t: int, accrued: FloatArray
    ) -> None:
        _, next_state, probability, reward, terminal = task.transitions
        pair = task.transitions.pairs()
        kept = allowed.ravel()[pair]
        state, action = np.divmod(pair[kept], task.n_actions)
        self.states: IntArray = np.flatnonzero(allowed.any(axis=1))
        self.discount = task.gamma**t
        super().__init__(
            objectives=task.objectives,
            state=np.searchsorted(self.states, state),
            action=action,
            next_state=np.searchsorted(self.states, next_state[kept]) * ~terminal[kept],
            probability=probability[kept],
            reward=self.discount * reward[kept],
            terminal=terminal[kept],
            starts=np.searchsorted(self.states, start),
            horizon=task.horizon - t,
            gamma=task.gamma,
        )
        self._shift = accrued

    @property
    def shift(self) -> FloatArray:
        return self._shift
