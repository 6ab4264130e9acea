"""Point-based value iteration over step, state and accrued reward, for what cannot be undone.

A weighted sum judges a choice by its mean return, so it cannot tell a fair branch from a gamble
between unfair ones. Here a forward pass picks a few points of accrued reward for each step and
state (`points`). A backward pass gives each point its best action, and a forecast of the return
(`forecasts`). The next forward pass follows those.
"""

from typing import NamedTuple

import numpy as np

from morlrun.algos.planning.base_policies import Mixture
from morlrun.algos.planning.forecasts import (
    DEFER,
    MOST_ATOMS,
    Forecasts,
    Ranking,
    compress,
    expected_rank,
    no_forecasts,
    rank_of,
    same_atoms,
    uncounted,
)
from morlrun.algos.planning.gpi import Controller, stage_of
from morlrun.algos.planning.points import (
    GOLDEN,
    LEAST_WEIGHT,
    Points,
    Problem,
    chunks,
    spread_points,
    united,
)
from morlrun.algos.planning.regions import Regions
from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.dp.induction import Tick, discounts_of, steps_that_matter
from morlrun.dp.structure import Components, outcomes_by_state
from morlrun.envs.model import TabularTask
from morlrun.simd.unrolling import inlined
from morlrun.welfare.base import Welfare

# The work of one pass at an effort of 1, with two objectives.
_ATOMS_RANKED, _MOST_POINTS = 20_000_000, 1_000_000
_OVERDRAFT = 4  # so much more work is better than too few steps
_PASSES, _SETTLED = 8, 3e-4
_KINKED_PATIENCE = 3  # passes without a gain: on a kink, one pass may only prepare the next
_LEAST_BREADTH, _MOST_BREADTH = 2, 64
_LEAST_BREADTH_ALONE = 6  # with no help from the controller
_MOST_DEFAULTS = 8
_NEGLECTED = 1e-3
_TIE_BREAK = 1e-4  # of the welfare at stake
_LEAST_SIZE = 0.05
_SECTIONS, _FIRST_STEP, _SWEEPS = 18, 1e-4, 3


class Forecasting(NamedTuple):
    controller: Controller
    forecasts: Forecasts
    ranking: Ranking
    promised: float
    """About the expected welfare, if the controller earns its mean return; infinite if unknown."""


def _outcomes_allowed(task: TabularTask, effort: float) -> float:
    """In one pass, were each outcome of each step to rank one forecast at one point."""
    atoms = 1 if task.deterministic else MOST_ATOMS
    return effort * _ATOMS_RANKED / atoms / max(len(task.objectives) / 2, 1)


def fits_alone(task: TabularTask, parts: Components, effort: float) -> bool:
    """Whether every state can have enough points at every step."""
    outcomes = outcomes_by_state(task)
    work = outcomes.sum() + outcomes[parts.cyclic].sum() * steps_that_matter(task, _NEGLECTED)
    return bool(work * _LEAST_BREADTH_ALONE**2 <= _outcomes_allowed(task, effort))


def forecast(
    task: TabularTask,
    welfare: Welfare,
    mixture: Mixture,
    helper: Regions | Controller,
    effort: float,
    rng: np.random.Generator,
    tick: Tick,
) -> Forecasting:
    """Forecasts that may end in the controller of one of the `Regions`, or else that go on to the
    end, with a `Controller` for what they miss.
    """
    problem, forecasts = (
        _problem(task, welfare, mixture, helper),
        no_forecasts(len(task.objectives)),
    )
    any_action, width = np.full(task.n_states, DEFER), max(len(task.objectives) / 2, 1)
    room = int(effort * _MOST_POINTS / width)
    points, entries = spread_points(task, problem, forecasts, any_action, 1, room, rng, tick)
    work = np.cumsum(outcomes_by_state(task)[points.state])
    budget = _outcomes_allowed(task, effort)
    breadth = int(min((budget / work.max(initial=1)) ** 0.5, _MOST_BREADTH))
    breadth = max(breadth, _LEAST_BREADTH)
    room = min(room, breadth * (int(np.searchsorted(work, _OVERDRAFT * budget / breadth**2)) + 1))

    def controller_at(entries: FloatArray) -> Controller:
        return helper.controller(entries) if isinstance(helper, Regions) else helper

    # A kink stops any change of one action from gaining, so start from each base policy's way.
    controller = controller_at(entries)
    ways = _ways_to_stay(controller)[: min(_MOST_DEFAULTS, breadth)]
    each = breadth // len(ways), room // len(ways)
    points = united([spread_points(task, problem, forecasts, w, *each, rng, tick)[0] for w in ways])
    best, promised, idle = (forecasts, controller), -np.inf, 0
    is_smooth = welfare.is_homogeneous and not welfare.is_polyhedral
    for _ in range(_PASSES):
        forecasts, rank = _back_up_points(task, problem, controller, points, tick)
        points, entries = spread_points(
            task, problem, forecasts, any_action, breadth, room, rng, tick
        )
        controller, gain = controller_at(entries), rank - promised
        if gain > 0:
            best, promised = (forecasts, controller), rank
        idle = idle + 1 if gain <= _SETTLED * abs(rank) else 0
        if idle == (1 if is_smooth else _KINKED_PATIENCE):
            break
    promised = promised if problem.expanded[task.starts].all() else np.inf
    return Forecasting(best[1], best[0], problem.ranking, promised)


def _problem(
    task: TabularTask, welfare: Welfare, mixture: Mixture, helper: Regions | Controller
) -> Problem:
    size = np.abs(mixture.returns) / task.reward_scale
    size = np.maximum(size, _LEAST_SIZE * size.max() or 1.0) * task.reward_scale
    stake = float(np.abs(mixture.prices) @ size) or 1.0
    ranking = Ranking(welfare.compiled(), _TIE_BREAK * stake, size)
    closed = may_defer = np.zeros(task.n_states, np.bool_)
    if isinstance(helper, Regions):
        closed, may_defer = helper.closed, helper.states
    discounts = discounts_of(task, steps_that_matter(task, _NEGLECTED))
    return Problem(task.transitions, task.n_actions, discounts, ~closed, may_defer, ranking)


def _ways_to_stay(controller: Controller) -> list[IntArray]:
    """The base policies' distinct actions `[states]` in the regions, and DEFER elsewhere."""
    in_region = controller.setpoint.region > 0
    ways = np.where(in_region, controller.policies.actions[0].T, DEFER).astype(np.int64)
    return list({way.tobytes(): way for way in ways}.values())


def _back_up_points(
    task: TabularTask, problem: Problem, controller: Controller, points: Points, tick: Tick
) -> tuple[Forecasts, float]:
    """The points' forecasts, and the expected rank that they promise from the first step's."""
    count, columns = len(points.state), 1 + len(task.objectives)
    actions, n_atoms, ranks = np.empty(count, np.int32), np.empty(count, np.int64), np.empty(count)
    most = 1 if task.deterministic else MOST_ATOMS
    atoms = np.empty((count, most + 1, columns))
    trial = np.empty((2, most * np.diff(task.transitions.offsets).max(), columns))
    for chunk in reversed(chunks(len(points.first) - 1)):
        _back_up(problem, controller, points, chunk, actions, ranks, atoms, n_atoms, trial)
        tick()
    promised = float(np.einsum("p,p->", points.weight[: points.first[1]], ranks[: points.first[1]]))

    # Where all the points of a step and state agree, one action says it all.
    t = points.steps()
    _, leaders, group = np.unique(t * task.n_states + points.state, True, True)
    disputed = np.bincount(group, actions != actions[leaders][group]) > 0
    kept = np.flatnonzero(
        (disputed[group] & (n_atoms > 0))
        | (~disputed[group] & (np.arange(count) == leaders[group]) & (actions != DEFER))
    )
    kept = kept[group[kept].argsort(kind="stable")]
    sizes = n_atoms[kept] * disputed[group[kept]]
    forecasts = Forecasts(
        np.searchsorted(t[kept], np.arange(len(points.first))),
        points.state[kept],
        actions[kept],
        np.append(0, np.cumsum(sizes)),
        atoms[kept][np.arange(most + 1) < sizes[:, None]].astype(np.float32),
    )
    return forecasts, promised


@inlined
def _rank_between(
    ranking: Ranking, start: FloatArray, end: FloatArray, step: float, probe: FloatArray
) -> float:
    for i in range(len(probe)):
        probe[i] = start[i] + step * (end[i] - start[i])
    return rank_of(ranking, probe)


@uncounted
def _deferred(
    controller: Controller,
    ranking: Ranking,
    state: int,
    accrued: FloatArray,
    t: int,
    atom: FloatArray,
    scratch: FloatArray,
) -> float:
    """What the controller should earn from here: the best mixture of its base policies' returns.

    Fills in the `atom`, and returns its rank. Golden sections find each move towards a policy.
    """
    policies, setpoint, _, left, gamma = controller
    stage, unit = stage_of(controller, t), gamma**t
    shares, width = setpoint.shares[setpoint.region[state]], len(accrued)
    mixed, probe, columns = scratch[0], scratch[1], scratch[2:]
    for i in range(width):
        mixed[i] = accrued[i]
        for k in range(len(shares)):
            coming = policies.bias[stage, state, i, k] + left[t] * policies.gain[state, i, k]
            columns[k, i] = accrued[i] + unit * setpoint.scale[i] * coming
            mixed[i] += shares[k] * (columns[k, i] - accrued[i])
    best = rank_of(ranking, mixed)
    for _ in range(_SWEEPS):
        before = best
        for column in columns:
            apart = 0.0
            for i in range(width):
                apart += abs(column[i] - mixed[i]) / ranking.size[i]
            if (
                apart < _FIRST_STEP
                or _rank_between(ranking, mixed, column, _FIRST_STEP, probe) <= best
            ):
                continue
            # The bracket's ends swap sides, so that the inner point is always the nearer to `far`.
            near, far, inner = 0.0, 1.0, GOLDEN
            height = _rank_between(ranking, mixed, column, inner, probe)
            for _ in range(_SECTIONS):
                other = far + GOLDEN * (near - far)
                tried = _rank_between(ranking, mixed, column, other, probe)
                if tried > height:
                    far, inner, height = inner, other, tried
                else:
                    near, far = far, other
            if height > best:
                best = _rank_between(ranking, mixed, column, inner, mixed)
        if best == before:
            break
    atom[0] = 1.0
    for i in range(width):
        atom[1 + i] = (mixed[i] - accrued[i]) / ranking.size[i]
    return best


@uncounted
def _repeats(
    points: Points, first: int, point: int, actions: IntArray, atoms: FloatArray, n_atoms: IntArray
) -> bool:
    """Whether an earlier point of its state, from `first` on, has the same action and forecast."""
    own = atoms[point, : n_atoms[point]]
    for other in range(point - 1, first - 1, -1):
        if points.state[other] != points.state[point]:
            break
        if actions[other] == actions[point] and same_atoms(own, atoms[other, : n_atoms[other]]):
            return True
    return False


@compiled()
def _back_up(
    problem: Problem,
    controller: Controller,
    points: Points,
    steps: tuple[int, int],
    actions: IntArray,
    ranks: FloatArray,
    atoms: FloatArray,
    n_atoms: IntArray,
    trial: FloatArray,
) -> None:
    """Give each point of a range of `steps` its best action and that action's forecast.

    `atoms` is `[points, most + 1, 1 + objectives]`, and `trial` has room for two actions' atoms.
    A forecast that repeats another gets no atoms.
    """
    offsets, next_state, probability, reward, terminal = problem.transitions
    first, ranking, width = points.first, problem.ranking, reward.shape[1]
    first_of = np.zeros(len(problem.expanded), np.int64)
    after, final, single = np.empty(width), np.empty(width), np.empty((1, 1 + width))
    scratch = np.empty((2 + controller.setpoint.shares.shape[1], width))
    for t in range(steps[1] - 1, steps[0] - 1, -1):
        is_deepest = t + 2 == len(first)
        for point in range(first[min(t + 2, len(first) - 1)] - 1, first[t + 1] - 1, -1):
            first_of[points.state[point]] = point
        for point in range(first[t], first[t + 1]):
            state, accrued = points.state[point], points.accrued[point]
            best, side, best_count, actions[point] = -np.inf, 0, 1, DEFER
            if problem.may_defer[state]:
                best = _deferred(controller, ranking, state, accrued, t, trial[1, 0], scratch)
            for action in range(problem.n_actions):
                pair, expected, count = state * problem.n_actions + action, 0.0, 0
                for outcome in range(offsets[pair], offsets[pair + 1]):
                    reached, onward = next_state[outcome], single
                    for i in range(width):
                        after[i] = accrued[i] + problem.discounts[t] * reward[outcome, i]
                    if terminal[outcome] or t + 1 == len(controller.left):
                        single[0], single[0, 0], rank = 0.0, 1.0, rank_of(ranking, after)
                    elif is_deepest or not problem.expanded[reached]:
                        rank = _deferred(
                            controller, ranking, reached, after, t + 1, single[0], scratch
                        )
                    else:
                        row, rank = first_of[reached], -np.inf
                        while row < first[t + 2] and points.state[row] == reached:
                            if n_atoms[row]:
                                forecast = atoms[row, : n_atoms[row]]
                                tried = expected_rank(ranking, after, forecast, final)
                                if tried > rank:
                                    rank, onward = tried, forecast
                            row += 1
                    expected += probability[outcome] * rank
                    for atom in range(len(onward)):
                        trial[side, count, 0] = max(
                            probability[outcome] * onward[atom, 0], LEAST_WEIGHT
                        )
                        for i in range(width):
                            paid = (after[i] - accrued[i]) / ranking.size[i]
                            trial[side, count, 1 + i] = paid + onward[atom, 1 + i]
                        count += 1
                if count and (expected > best or best == -np.inf):
                    best, side, best_count, actions[point] = expected, 1 - side, count, action
            ranks[point] = best
            n_atoms[point] = compress(trial[1 - side, :best_count], atoms[point])
            if _repeats(points, first[t], point, actions, atoms, n_atoms):
                n_atoms[point] = 0
