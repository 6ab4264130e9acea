"""Long deterministic tasks: simulated annealing over a schedule of bias policies.

A schedule is a list of phases, each a bias policy and its share of the time. A macro-action is one
policy followed up to its next positive reward. Phases change only between macro-actions, so that
nothing is left half done.
"""

import math
from typing import NamedTuple

import numpy as np

from morlrun.algos.planning.base_policies import BasePolicies, Mixture
from morlrun.algos.planning.open_loop import OpenLoopPlans
from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.discounting import discounted_steps
from morlrun.dp.induction import Tick, action_type
from morlrun.envs.model import TabularTask
from morlrun.envs.transitions import Transitions
from morlrun.welfare.base import Welfare
from morlrun.welfare.kernels import welfare_value
from morlrun.welfare.kinds import CompiledWelfare

# Budgets count macro-actions, and each schedule tried as `_SCHEDULE_COST` more.
_SEARCH_BUDGET, _POLISH_BUDGET, _SCHEDULE_COST = 8_000_000, 16_000_000, 30
_SEARCHES = 6
_MOST_EFFORT_PER_SEARCH = 3  # further effort adds searches
_FULL_EFFORT_STEPS, _LEAST_EFFORT = 1000, 0.05
_SEARCH_TEMPERATURE, _POLISH_TEMPERATURE, _COOLING = 3e-3, 1e-4, 1e-2
_POLISHED_KEPT = 30
_BASE_PHASES, _PHASES_PER_OBJECTIVE = 12, 4
# A uniform draw picks the change to a schedule: the first of these that it is below, else a
# transfer of time between two phases.
_REVERSE, _MOVE, _REPLACE, _INSERT, _REMOVE = 0.04, 0.12, 0.27, 0.42, 0.6
_LARGEST_TRANSFER, _TRANSFER_RANGE = 0.3, 1e-3
_FRESH_POLICY, _DISTANT_HEIR = 0.7, 0.3  # chances
_LONGEST_MACRO_ACTION = 1000
# With this many steps left, the policy's own estimate replaces walking the last phase.
_LONG_TAIL = 256
_POLICY, _SHARE = 0, 1
_STEPS, _END, _DISCOUNT, _SPAN, _REWARD = range(5)


class _Problem(NamedTuple):
    transitions: Transitions
    policies: BasePolicies
    macro_actions: FloatArray  # [states, policies, _REWARD + objectives], filled in when used
    shift: FloatArray
    scale: FloatArray
    rule: CompiledWelfare
    n_actions: int
    horizon: int
    gamma: float
    span: float  # the discounted steps of the horizon


@compiled()
def _walk(problem: _Problem, state: int, policy: int) -> None:
    offsets, next_state, _, reward, terminal = problem.transitions
    macro_action, paid = problem.macro_actions[state, policy], False
    macro_action[_DISCOUNT] = 1.0
    while (
        not paid
        and state >= 0
        and macro_action[_STEPS] < min(_LONGEST_MACRO_ACTION, problem.horizon)
    ):
        outcome = offsets[state * problem.n_actions + problem.policies.actions[0, state, policy]]
        for objective in range(reward.shape[1]):
            macro_action[_REWARD + objective] += (
                macro_action[_DISCOUNT] * reward[outcome, objective]
            )
            paid |= reward[outcome, objective] > 0
        macro_action[_STEPS] += 1
        macro_action[_SPAN] += macro_action[_DISCOUNT]
        macro_action[_DISCOUNT] *= problem.gamma
        state = -1 if terminal[outcome] else next_state[outcome]
    macro_action[_END] = state


@compiled()
def _play(
    problem: _Problem, state: int, schedule: FloatArray, earned: FloatArray, ends: IntArray
) -> tuple[float, int]:
    """The welfare of `schedule` `[phases, (policy, share)]`, and the macro-actions taken.

    Every phase takes at least one. `ends` receives the step at which each phase is over. Shares
    count from the end of the first macro-action, so that the way there does not change a schedule.
    """
    macro_actions, width = problem.macro_actions, len(earned)
    for objective in range(width):
        earned[objective] = problem.shift[objective]
    t, walked, discount, spent, deadline, whole = 0, 0, 1.0, 0.0, 0.0, problem.span
    for phase in range(len(schedule)):
        policy, last = int(schedule[phase, _POLICY]), phase == len(schedule) - 1
        deadline += schedule[phase, _SHARE]
        while state >= 0:
            if last and problem.horizon - t > _LONG_TAIL:
                for i in range(width):
                    coming = discount * problem.policies.bias[0, state, i, policy]
                    coming += (problem.span - spent) * problem.policies.gain[state, i, policy]
                    earned[i] += coming * problem.scale[i]
                break
            if macro_actions[state, policy, _STEPS] == 0:
                _walk(problem, state, policy)
            t += int(macro_actions[state, policy, _STEPS])
            if t > problem.horizon:
                state = -1
                break
            for objective in range(width):
                earned[objective] += discount * macro_actions[state, policy, _REWARD + objective]
            spent += discount * macro_actions[state, policy, _SPAN]
            discount *= macro_actions[state, policy, _DISCOUNT]
            state = int(macro_actions[state, policy, _END])
            whole = whole if walked else problem.span - spent
            walked += 1
            if not last and problem.span - spent <= (1 - deadline) * whole:
                break
        ends[phase] = t
    return welfare_value(problem.rule, earned), walked


@compiled()
def _neighbour(old: FloatArray, new: FloatArray, n_policies: int, draws: FloatArray) -> int:
    """Write a random neighbour of the schedule `old` into `new`, and return its length."""
    count, kind = len(old), draws[0]
    one, other = int(draws[1] * count), int(draws[2] * count)
    amount = min(old[one, _SHARE], _LARGEST_TRANSFER * _TRANSFER_RANGE ** draws[3])
    policy = int(draws[4] * n_policies) if draws[5] < _FRESH_POLICY else int(old[other, _POLICY])
    for phase in range(count):
        source = phase
        if kind < _MOVE and min(one, other) <= phase <= max(one, other):
            moved = one if phase == other else phase + (1 if one < other else -1)
            source = one + other - phase if kind < _REVERSE else moved
        new[phase, _POLICY], new[phase, _SHARE] = old[source, _POLICY], old[source, _SHARE]
    if kind < _MOVE:
        return count
    if kind < _REPLACE:
        new[one, _POLICY] = policy
    elif kind < _INSERT and count + 2 <= len(new):  # before, after or inside a phase
        rest = old[one, _SHARE] - amount
        before = rest * min(max(3 * draws[2] - 1, 0.0), 1.0)
        at = one
        for part, share in enumerate((before, amount, rest - before)):
            if part == 1 or share > 0:
                new[at, _POLICY], new[at, _SHARE] = (
                    policy if part == 1 else old[one, _POLICY],
                    share,
                )
                at += 1
        for phase in range(one + 1, count):
            new[at, _POLICY], new[at, _SHARE] = old[phase, _POLICY], old[phase, _SHARE]
            at += 1
        return at
    elif kind < _REMOVE and count > 1:
        heir = other if other != one and draws[3] < _DISTANT_HEIR else abs(one - 1)
        new[heir, _SHARE] += new[one, _SHARE]
        for phase in range(one, count - 1):
            new[phase, _POLICY], new[phase, _SHARE] = (
                new[phase + 1, _POLICY],
                new[phase + 1, _SHARE],
            )
        return count - 1
    else:
        new[one, _SHARE] -= amount
        new[other, _SHARE] += amount
    return count


@compiled()
def _anneal(
    problem: _Problem,
    start: int,
    schedule: FloatArray,
    temperature: float,
    budget: int,
    rng: np.random.Generator,
) -> tuple[FloatArray, IntArray, float]:
    """The best schedule met within `budget`, the ends of its phases, and its welfare."""
    width, count = len(problem.shift), len(schedule)
    earned, draws = np.empty(width), np.empty(6)
    ends = np.empty(_BASE_PHASES + _PHASES_PER_OBJECTIVE * width, np.int64)
    current, spare = schedule, np.empty((len(ends), 2))
    value, walked = _play(problem, start, schedule, earned, ends)
    best = value
    while walked < budget:
        for index in range(len(draws)):
            draws[index] = rng.random()
        count = _neighbour(current, spare, problem.macro_actions.shape[1], draws)
        tried, cost = _play(problem, start, spare[:count], earned, ends)
        walked += cost + _SCHEDULE_COST
        if tried >= value + temperature * _COOLING ** (walked / budget) * math.log(rng.random()):
            current, value = spare[:count].copy(), tried
            if value > best:
                schedule, best = current, value
    _play(problem, start, schedule, earned, ends)
    return schedule, ends[: len(schedule)], best


@compiled()
def _unroll(
    problem: _Problem, state: int, schedule: FloatArray, ends: IntArray, out: IntArray
) -> None:
    phase = 0
    for t in range(len(out)):
        while phase < len(ends) - 1 and t >= ends[phase]:
            phase += 1
        out[t] = problem.policies.actions[0, state, int(schedule[phase, _POLICY])]
        outcome = problem.transitions.offsets[state * problem.n_actions + out[t]]
        if problem.transitions.terminal[outcome]:
            return
        state = problem.transitions.next_state[outcome]


def anneal_plans(
    task: TabularTask,
    welfare: Welfare,
    policies: BasePolicies,
    mixture: Mixture,
    starts: IntArray,
    steps: int,
    effort: float,
    rng: np.random.Generator,
    tick: Tick,
) -> OpenLoopPlans:
    """Search thoroughly from a few starts, then adapt the best of those schedules to each start.

    `policies` are stationary, and begin with one specialist for each objective.
    """
    width, span = len(task.objectives), discounted_steps(task.gamma, task.horizon)
    problem = _Problem(
        task.transitions,
        policies,
        np.zeros((task.n_states, len(mixture.shares), _REWARD + width)),
        task.shift,
        task.reward_scale,
        welfare.compiled(),
        task.n_actions,
        task.horizon,
        float(task.gamma),
        span,
    )
    # Temperatures follow what the policies earn, whatever constant the welfare adds.
    stake = float(np.abs(mixture.prices) @ np.abs(mixture.returns - task.shift))
    effort *= min(1.0, steps / _FULL_EFFORT_STEPS + _LEAST_EFFORT)
    specialists = np.column_stack((np.arange(width), np.full(width, 1 / width)))
    used = np.argsort(-mixture.shares, kind="stable")[
        : min(width, np.count_nonzero(mixture.shares))
    ]
    by_shares = np.column_stack((used, mixture.shares[used]))

    def improve(
        start: int, schedules: list[FloatArray], temperature: float, budget: float
    ) -> tuple[FloatArray, IntArray, float]:
        tick()
        earned, ends = np.empty(width), np.empty(max(map(len, schedules)), np.int64)
        first = max(
            schedules, key=lambda schedule: _play(problem, start, schedule, earned, ends)[0]
        )
        budget *= min(effort, _MOST_EFFORT_PER_SEARCH)
        return _anneal(problem, start, first, temperature * stake, int(budget), rng)

    pool = []
    searches = round(_SEARCHES * max(effort / _MOST_EFFORT_PER_SEARCH, 1))
    for search in range(searches):
        lead = search % width
        returns = policies.bias[0, starts, lead, lead] + span * policies.gain[starts, lead, lead]
        guesses = [np.roll(specialists, -lead, axis=0), rng.permutation(by_shares)]
        pool.append(
            improve(starts[returns.argmax()], guesses, _SEARCH_TEMPERATURE, _SEARCH_BUDGET)[0]
        )
    actions = np.zeros((len(starts), steps), action_type(task))
    for plan, start in enumerate(starts):
        budget = min(_POLISH_BUDGET / len(starts), _SEARCH_BUDGET / 4)
        schedule, ends, _ = improve(start, pool, _POLISH_TEMPERATURE, budget)
        pool = [*pool[:searches], *pool[searches:][-_POLISHED_KEPT:], schedule]
        _unroll(problem, start, schedule, ends, actions[plan])
    return OpenLoopPlans(starts, actions)
