"""Short deterministic tasks: beam search over (state, accrued reward)."""

import numpy as np

from morlrun.algos.planning.base_policies import BasePolicies
from morlrun.algos.planning.open_loop import OpenLoopPlans
from morlrun.arrays import FloatArray, IntArray
from morlrun.discounting import discounted_steps
from morlrun.dp.induction import Tick, action_type
from morlrun.dp.table import FINEST, keys_of
from morlrun.envs.model import TabularTask
from morlrun.optimum.cuts import Cut
from morlrun.welfare.base import Welfare

_EXPANSIONS = 1_000_000
_LONGEST = 2000
_NARROWEST = 8
_FEWEST_STEPS = 10  # a shorter horizon gets no wider beam
_FIRST_PASS_NARROWING = 50
_FLOAT32_SLACK = 1e-6


def beam_width(task: TabularTask, starts: int, steps: int, effort: float) -> int:
    """The nodes that each start may keep at each step, or 0 where too few would be of use."""
    width = int(effort * _EXPANSIONS) // (starts * max(steps, _FEWEST_STEPS) * task.n_actions)
    return width if width >= _NARROWEST and steps <= _LONGEST else 0


def _best_of_each(groups: IntArray, scores: FloatArray, count: int) -> IntArray:
    """The indices of the `count` highest scores of each group."""
    order = np.lexsort((-scores, groups))
    rank = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order[rank < count]


class _Beam:
    """A node is ranked by its lowest cut, at the accrued reward plus that cut's policy's return."""

    def __init__(
        self,
        task: TabularTask,
        welfare: Welfare,
        policies: BasePolicies,
        cuts: list[Cut],
        best: OpenLoopPlans,
    ) -> None:
        self._task, self._welfare, self._policies, self.best = task, welfare, policies, best
        self._valid = np.flatnonzero([np.isfinite(cut.offset) for cut in cuts])
        self._offsets = np.array([cut.offset for cut in cuts])[self._valid]
        self._weights = np.array([cut.weights for cut in cuts])[self._valid]
        self._values = np.full(len(best.starts), -np.inf)

    def _ceiling(self, states: IntArray, accrued: FloatArray, t: int) -> FloatArray:
        task, policies = self._task, self._policies
        visited, which = np.unique(states, return_inverse=True)
        returns = policies.bias[min(t, len(policies.bias) - 1), visited]
        returns = returns + discounted_steps(task.gamma, task.horizon - t) * policies.gain[visited]
        coming = np.einsum(
            "sok,ko->sk", returns[..., self._valid], self._weights * task.reward_scale
        )
        heights = np.einsum("no,ko->nk", accrued, self._weights)
        heights += (self._offsets + task.gamma**t * coming)[which]
        return np.asarray(heights.min(axis=1, initial=np.inf))

    def search(self, width: int, tick: Tick) -> bool:
        """Improve `best`, and say whether every node that could beat it found room."""
        task, (starts, best_actions) = self._task, self.best
        offsets, next_state, _, reward, terminal = task.transitions
        roots, states = np.arange(len(starts)), starts
        accrued = np.tile(task.shift, (len(starts), 1))
        steps, complete = best_actions.shape[1], True
        history: list[tuple[IntArray, IntArray]] = []
        for t in range(steps):
            parents, actions = np.nonzero(task.mask[states])
            outcomes = offsets[states[parents] * task.n_actions + actions]
            roots, states = roots[parents], next_state[outcomes].astype(np.int64)
            accrued = accrued[parents] + task.gamma**t * reward[outcomes]
            over = terminal[outcomes] | (t + 1 == steps)

            done = np.flatnonzero(over)
            values = self._welfare.value(accrued[done])
            top = _best_of_each(roots[done], values, 1)
            top = top[values[top] > self._values[roots[done[top]]]]
            if len(top):
                nodes, winners = done[top], roots[done[top]]
                self._values[winners], best_actions[winners] = values[top], 0
                for step, (parent, action) in reversed(
                    [*enumerate([*history, (parents, actions)])]
                ):
                    best_actions[winners, step], nodes = action[nodes], parent[nodes]

            live = np.flatnonzero(~over)
            places = roots[live] * task.n_states + states[live]
            keys = keys_of(places, accrued[live], FINEST * task.reward_scale)
            live = live[np.unique(keys, return_index=True)[1]]
            ceiling = self._ceiling(states[live], accrued[live], t + 1)
            hopeful = ceiling + _FLOAT32_SLACK * np.abs(ceiling) >= self._values[roots[live]]
            # A cut says nothing of a clipped welfare's worth when it is itself below zero.
            hopeful |= self._welfare.clips & (self._values[roots[live]] <= 0)
            kept = live[hopeful][_best_of_each(roots[live[hopeful]], ceiling[hopeful], width)]
            complete &= len(kept) == np.count_nonzero(hopeful)
            if not len(kept):
                break
            roots, states, accrued = roots[kept], states[kept], accrued[kept]
            history.append((parents[kept], actions[kept]))
            tick()
        return complete


def beam_search(
    task: TabularTask,
    welfare: Welfare,
    policies: BasePolicies,
    cuts: list[Cut],
    starts: IntArray,
    steps: int,
    width: int,
    tick: Tick,
) -> tuple[OpenLoopPlans, bool]:
    """The best plans found, and whether nothing was dropped for want of room.

    A narrow search comes first, as its result lets the wide one drop most nodes.
    """
    best = OpenLoopPlans(starts, np.zeros((len(starts), steps), action_type(task)))
    beam = _Beam(task, welfare, policies, cuts, best)
    return best, beam.search(1 + width // _FIRST_PASS_NARROWING, tick) or beam.search(width, tick)
