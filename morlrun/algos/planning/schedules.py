"""Long deterministic tasks: which skills to use, in what order and for how long, by annealing.

A leg is one skill followed up to its next positive reward. Skills change only between legs, so
that nothing is left half done.
"""

import math
from typing import NamedTuple

import numpy as np

from morlrun.algos.planning.skills import Skills, Target
from morlrun.algos.planning.tracks import Tracks
from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.envs.model import TabularTask
from morlrun.envs.transitions import Transitions
from morlrun.optimum.columns import Tick
from morlrun.optimum.induction import discounted_steps
from morlrun.welfare.base import Welfare
from morlrun.welfare.kernels import welfare_value
from morlrun.welfare.kinds import CompiledWelfare

_SEARCH_LEGS, _POLISH_LEGS = 8_000_000, 16_000_000
_SEARCHES = 6
_LONGEST_LEG = 1000
# With this many steps left, the skill's own estimate replaces walking the last phase.
_LONG_TAIL = 256
_SKILL, _SHARE = 0, 1
_STEPS, _END, _DISCOUNT, _SPAN, _REWARD = range(5)


class _World(NamedTuple):
    transitions: Transitions
    skills: Skills
    legs: FloatArray  # [states, skills, _REWARD + objectives], filled in as they are first walked
    shift: FloatArray
    scale: FloatArray
    rule: CompiledWelfare
    n_actions: int
    horizon: int
    gamma: float
    span: float  # the discounted steps of the horizon


@compiled()
def _walk(world: _World, state: int, skill: int) -> None:
    offsets, next_state, _, reward, terminal = world.transitions
    leg, paid = world.legs[state, skill], False
    leg[_DISCOUNT] = 1.0
    while not paid and state >= 0 and leg[_STEPS] < min(_LONGEST_LEG, world.horizon):
        outcome = offsets[state * world.n_actions + world.skills.actions[0, state, skill]]
        for objective in range(reward.shape[1]):
            leg[_REWARD + objective] += leg[_DISCOUNT] * reward[outcome, objective]
            paid |= reward[outcome, objective] > 0
        leg[_STEPS] += 1
        leg[_SPAN] += leg[_DISCOUNT]
        leg[_DISCOUNT] *= world.gamma
        state = -1 if terminal[outcome] else next_state[outcome]
    leg[_END] = state


@compiled()
def _play(
    world: _World, state: int, schedule: FloatArray, earned: FloatArray, ends: IntArray
) -> tuple[float, int]:
    """The welfare of `schedule` `[phases, (skill, share)]`, and the legs walked.

    Every phase has at least one leg. `ends` receives the step at which each is over. Shares count
    from the end of the first leg, so a schedule does the same after a longer or shorter approach.
    """
    legs, width = world.legs, len(earned)
    for objective in range(width):
        earned[objective] = world.shift[objective]
    t, walked, discount, spent, deadline, whole = 0, 0, 1.0, 0.0, 0.0, world.span
    for phase in range(len(schedule)):
        skill, last = int(schedule[phase, _SKILL]), phase == len(schedule) - 1
        deadline += schedule[phase, _SHARE]
        while state >= 0:
            if last and world.horizon - t > _LONG_TAIL:
                for i in range(width):
                    coming = discount * world.skills.base[0, state, i, skill]
                    coming += (world.span - spent) * world.skills.gain[state, i, skill]
                    earned[i] += coming * world.scale[i]
                break
            if legs[state, skill, _STEPS] == 0:
                _walk(world, state, skill)
            t += int(legs[state, skill, _STEPS])
            if t > world.horizon:
                state = -1
                break
            for objective in range(width):
                earned[objective] += discount * legs[state, skill, _REWARD + objective]
            spent += discount * legs[state, skill, _SPAN]
            discount *= legs[state, skill, _DISCOUNT]
            state = int(legs[state, skill, _END])
            whole = whole if walked else world.span - spent
            walked += 1
            if not last and world.span - spent <= (1 - deadline) * whole:
                break
        ends[phase] = t
    return welfare_value(world.rule, earned), walked


@compiled()
def _vary(old: FloatArray, new: FloatArray, n_skills: int, draws: FloatArray) -> int:
    """Write a random neighbour of the schedule `old` into `new`, and return its length."""
    count, kind = len(old), draws[0]
    one, other = int(draws[1] * count), int(draws[2] * count)
    amount = min(old[one, _SHARE], 0.3 * 1e-3 ** draws[3])
    skill = int(draws[4] * n_skills) if draws[5] < 0.7 else int(old[other, _SKILL])
    for phase in range(count):
        source = phase
        if kind < 0.12 and min(one, other) <= phase <= max(one, other):
            moved = one if phase == other else phase + (1 if one < other else -1)
            source = one + other - phase if kind < 0.04 else moved
        new[phase, _SKILL], new[phase, _SHARE] = old[source, _SKILL], old[source, _SHARE]
    if kind < 0.12:  # reversed a stretch, or moved a phase
        return count
    if kind < 0.27:
        new[one, _SKILL] = skill
    elif kind < 0.42 and count + 2 <= len(new):  # a new phase before, after or inside another
        rest = old[one, _SHARE] - amount
        before = rest * min(max(3 * draws[2] - 1, 0.0), 1.0)
        at = one
        for part, share in enumerate((before, amount, rest - before)):
            if part == 1 or share > 0:
                new[at, _SKILL], new[at, _SHARE] = skill if part == 1 else old[one, _SKILL], share
                at += 1
        for phase in range(one + 1, count):
            new[at, _SKILL], new[at, _SHARE] = old[phase, _SKILL], old[phase, _SHARE]
            at += 1
        return at
    elif kind < 0.6 and count > 1:  # a phase gives way to another
        heir = other if other != one and draws[3] < 0.3 else abs(one - 1)
        new[heir, _SHARE] += new[one, _SHARE]
        for phase in range(one, count - 1):
            new[phase, _SKILL], new[phase, _SHARE] = new[phase + 1, _SKILL], new[phase + 1, _SHARE]
        return count - 1
    else:
        new[one, _SHARE] -= amount
        new[other, _SHARE] += amount
    return count


@compiled()
def _anneal(
    world: _World,
    start: int,
    schedule: FloatArray,
    heat: float,
    legs: int,
    rng: np.random.Generator,
) -> tuple[FloatArray, IntArray, float]:
    """The best schedule met within `legs` legs, the ends of its phases, and its welfare."""
    width, count = len(world.shift), len(schedule)
    earned, draws, ends = np.empty(width), np.empty(6), np.empty(12 + 4 * width, np.int64)
    current, spare = schedule, np.empty((len(ends), 2))
    value, walked = _play(world, start, schedule, earned, ends)
    best = value
    while walked < legs:
        for index in range(len(draws)):
            draws[index] = rng.random()
        count = _vary(current, spare, world.legs.shape[1], draws)
        tried, cost = _play(world, start, spare[:count], earned, ends)
        walked += cost + 30
        if tried >= value + heat * 1e-2 ** (walked / legs) * math.log(rng.random()):
            current, value = spare[:count].copy(), tried
            if value > best:
                schedule, best = current, value
    _play(world, start, schedule, earned, ends)
    return schedule, ends[: len(schedule)], best


@compiled()
def _unroll(world: _World, state: int, schedule: FloatArray, ends: IntArray, out: IntArray) -> None:
    phase = 0
    for t in range(len(out)):
        while phase < len(ends) - 1 and t >= ends[phase]:
            phase += 1
        out[t] = world.skills.actions[0, state, int(schedule[phase, _SKILL])]
        outcome = world.transitions.offsets[state * world.n_actions + out[t]]
        if world.transitions.terminal[outcome]:
            return
        state = world.transitions.next_state[outcome]


def annealed_tracks(
    task: TabularTask,
    welfare: Welfare,
    skills: Skills,
    target: Target,
    starts: IntArray,
    steps: int,
    effort: float,
    rng: np.random.Generator,
    tick: Tick,
) -> Tracks:
    """Search thoroughly from a few starts, then adapt the best of those schedules to each start.

    `skills` are stationary, and begin with one specialist for each objective.
    """
    width, span = len(task.objectives), discounted_steps(task.gamma, task.horizon)
    world = _World(
        task.transitions,
        skills,
        np.zeros((task.n_states, len(target.shares), _REWARD + width)),
        task.shift,
        task.reward_scale,
        welfare.compiled(),
        task.n_actions,
        task.horizon,
        float(task.gamma),
        span,
    )
    # Temperatures follow what the skills earn, whatever constant the welfare adds.
    stake = float(np.abs(target.prices) @ np.abs(target.returns - task.shift))
    effort *= min(1.0, steps / 1000 + 0.05)
    specialists = np.column_stack((np.arange(width), np.full(width, 1 / width)))
    used = np.argsort(-target.shares, kind="stable")[: min(width, np.count_nonzero(target.shares))]
    mixture = np.column_stack((used, target.shares[used]))

    def improve(
        start: int, schedules: list[FloatArray], heat: float, legs: float
    ) -> tuple[FloatArray, IntArray, float]:
        tick()
        earned, ends = np.empty(width), np.empty(max(map(len, schedules)), np.int64)
        first = max(schedules, key=lambda schedule: _play(world, start, schedule, earned, ends)[0])
        return _anneal(world, start, first, heat * stake, int(min(effort, 3) * legs), rng)

    pool = []
    searches = round(_SEARCHES * max(effort / 3, 1))
    for search in range(searches):
        lead = search % width
        returns = skills.base[0, starts, lead, lead] + span * skills.gain[starts, lead, lead]
        guesses = [np.roll(specialists, -lead, axis=0), rng.permutation(mixture)]
        pool.append(improve(starts[returns.argmax()], guesses, 3e-3, _SEARCH_LEGS)[0])
    actions = np.zeros((len(starts), steps), np.int32)
    for track, start in enumerate(starts):
        legs = min(_POLISH_LEGS / len(starts), _SEARCH_LEGS / 4)
        schedule, ends, _ = improve(start, pool, 1e-4, legs)
        pool = [*pool[:searches], *pool[searches:][-30:], schedule]
        _unroll(world, start, schedule, ends, actions[track])
    return Tracks(starts, actions)
