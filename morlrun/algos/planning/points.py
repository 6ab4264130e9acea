"""Where point-based value iteration looks: a few accrued rewards for each step and state."""

from typing import NamedTuple

import numpy as np

from morlrun.algos.planning.forecasts import (
    DEFER,
    SAME_POINT,
    Forecasts,
    Ranking,
    best_action,
)
from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.dp.induction import Tick
from morlrun.dp.structure import outcomes_by_state
from morlrun.envs.model import TabularTask
from morlrun.envs.transitions import Transitions
from morlrun.simd.unrolling import inlined

LEAST_WEIGHT = 1e-200
GOLDEN = (5**0.5 - 1) / 2
_DEVIATION = 1e-9  # the weight of an action that the policy does not take
_TICKS = 16  # in one pass


class Points(NamedTuple):
    """Those of step t are `first[t]:first[t + 1]`, and those of one state lie together."""

    first: IntArray  # [steps + 1]
    state: IntArray  # [points]
    accrued: FloatArray  # [points, objectives]
    weight: FloatArray  # [points]: about the chance of coming here

    def steps(self) -> IntArray:
        """`[points]`."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))


class Problem(NamedTuple):
    transitions: Transitions
    n_actions: int
    discounts: FloatArray  # [steps]: the controller takes over after these
    expanded: BoolArray  # [states]: has points; the controller takes over in the others
    may_defer: BoolArray  # [states]
    ranking: Ranking


@compiled()
def _choose_points(
    members: IntArray,
    candidates: Points,
    size: FloatArray,
    breadth: int,
    draw: float,
    points: Points,
    count: int,
) -> int:
    """Append up to `breadth` of one state's candidates to the `count` points, and count again.

    Half are drawn by weight. Each of the rest is the farthest from all before it.
    """
    total, draws = 0.0, (breadth + 1) // 2
    for member in members:
        total += candidates.weight[member]
    distance, nearest = np.full(len(members), np.inf), np.zeros(len(members), np.int64)
    end, drawn, cursor, passed = count + breadth, 0, 0, candidates.weight[members[0]]
    while count < end:
        if drawn < draws:
            while passed < (drawn + draw) / draws * total and cursor + 1 < len(members):
                cursor += 1
                passed += candidates.weight[members[cursor]]
            pick, weight, drawn = cursor, total / draws, drawn + 1
            if distance[pick] <= SAME_POINT:
                points.weight[nearest[pick]] += weight
                continue
        else:
            pick, weight = int(distance.argmax()), _DEVIATION * total
            if distance[pick] <= SAME_POINT:
                break
        chosen = members[pick]
        points.state[count], points.weight[count] = candidates.state[chosen], weight
        for i in range(len(size)):
            points.accrued[count, i] = candidates.accrued[chosen, i]
        for index, member in enumerate(members):
            apart = 0.0
            for i in range(len(size)):
                apart += ((candidates.accrued[member, i] - points.accrued[count, i]) / size[i]) ** 2
            if apart < distance[index]:
                distance[index], nearest[index] = apart, count
        count += 1
    return count


@inlined
def _enter(entries: FloatArray, state: int, weight: float, t: int, accrued: FloatArray) -> None:
    entries[state, 0] += weight
    entries[state, 1] += weight * t
    for i in range(len(accrued)):
        entries[state, 2 + i] += weight * accrued[i]


@compiled()
def _spread(
    problem: Problem,
    forecasts: Forecasts,
    default_actions: IntArray,
    breadth: int,
    steps: tuple[int, int],
    draws: FloatArray,
    points: Points,
    candidates: Points,
    entries: FloatArray,
) -> int:
    """From the points of each of a range of `steps`, choose those of the next among all that any
    action leads to. Returns the last step that has its points.
    """
    offsets, next_state, probability, reward, terminal = problem.transitions
    first, ranking, n_states = points.first, problem.ranking, len(problem.expanded)
    latest, reached = np.full(n_states, -1), np.empty(n_states, np.int64)
    earlier, members = np.empty((2, len(candidates.state)), np.int64)
    final = np.empty(reward.shape[1])
    for t in range(*steps):
        n_candidates, n_reached = 0, 0
        for point in range(first[t], first[t + 1]):
            state, accrued, weight = (
                points.state[point],
                points.accrued[point],
                points.weight[point],
            )
            taken = best_action(forecasts, ranking, state, accrued, t, final)
            if problem.may_defer[state]:
                _enter(entries, state, weight * (1 if taken == DEFER else _DEVIATION), t, accrued)
            taken = default_actions[state] if taken == DEFER else taken
            for action in range(problem.n_actions):
                pair = state * problem.n_actions + action
                for outcome in range(offsets[pair], offsets[pair + 1]):
                    if terminal[outcome]:
                        continue
                    after, slot = next_state[outcome], n_candidates
                    chance = probability[outcome] * (1 if action == taken else _DEVIATION)
                    for i in range(len(accrued)):
                        paid = problem.discounts[t] * reward[outcome, i]
                        candidates.accrued[slot, i] = accrued[i] + paid
                    if not problem.expanded[after]:
                        _enter(entries, after, weight * chance, t + 1, candidates.accrued[slot])
                        continue
                    candidates.state[slot] = after
                    candidates.weight[slot] = max(weight * chance, LEAST_WEIGHT)
                    if latest[after] < 0:
                        reached[n_reached], n_reached = after, n_reached + 1
                    earlier[slot], latest[after], n_candidates = latest[after], slot, slot + 1
        count = first[t + 1]
        if not n_reached or count + breadth * n_reached > len(points.state):
            return t
        for state in reached[:n_reached]:
            n_members = 0
            while latest[state] >= 0:
                members[n_members], latest[state] = latest[state], earlier[latest[state]]
                n_members += 1
            draw = (draws[t] + GOLDEN * state) % 1
            count = _choose_points(
                members[:n_members], candidates, ranking.size, breadth, draw, points, count
            )
        first[t + 2] = count
    return steps[1]


def chunks(steps: int) -> list[tuple[int, int]]:
    chunk = 1 + steps // _TICKS
    return [(first, min(first + chunk, steps)) for first in range(0, steps, chunk)]


def spread_points(
    task: TabularTask,
    problem: Problem,
    forecasts: Forecasts,
    default_actions: IntArray,
    breadth: int,
    room: int,
    rng: np.random.Generator,
    tick: Tick,
) -> tuple[Points, FloatArray]:
    """Up to `breadth` points for each step and state, on and around the way of `forecasts`, for as
    many steps as fit in `room` points. Where they defer, the way takes the `default_actions`
    `[states]`; where those are DEFER too, any action.

    Also how the controller takes over in each state, `[states, 2 + objectives]`: a weight, and the
    step and the accrued reward, each times that weight.
    """
    width, steps = len(task.objectives), len(problem.discounts)

    def empty(count: int) -> Points:
        first = np.zeros(steps + 2, np.int64)
        return Points(first, np.empty(count, np.int32), np.empty((count, width)), np.empty(count))

    chance = np.bincount(task.starts, task.start_probability, task.n_states)
    roots = np.flatnonzero(chance * problem.expanded)
    outcomes = outcomes_by_state(task)[problem.expanded].sum()
    points, candidates = empty(room + len(roots)), empty(int(breadth * outcomes))
    count = points.first[1] = len(roots)
    points.state[:count], points.accrued[:count] = roots, task.shift
    points.weight[:count] = chance[roots]
    entries = np.outer(chance * ~problem.expanded, np.append([1, 0], task.shift))
    draws, last = rng.random(steps), 0
    for chunk in chunks(steps):
        last = _spread(
            problem, forecasts, default_actions, breadth, chunk, draws, points, candidates, entries
        )
        tick()
        if last < chunk[1]:
            break
    first = points.first[: min(last + 1, steps) + 1]
    used = slice(first[-1])
    return Points(first, points.state[used], points.accrued[used], points.weight[used]), entries


def united(parts: list[Points]) -> Points:
    """The points of all `parts`, for the steps that they all have."""
    steps = min(len(part.first) for part in parts) - 1
    t = np.concatenate([part.steps() for part in parts])
    state, accrued, weight = (np.concatenate(a) for a in zip(*(p[1:] for p in parts), strict=True))
    order = np.lexsort((state, t))[: np.count_nonzero(t < steps)]
    first = np.searchsorted(t[order], np.arange(steps + 1))
    return Points(first, state[order], accrued[order], weight[order] / len(parts))
