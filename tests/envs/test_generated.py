from functools import cache
from typing import get_args

import numpy as np
import pytest

from morlrun.envs.generated import Family
from tests.components import component

FAMILIES = get_args(Family)


def generated(seed, **settings):
    return component("env", "generated", **settings).build(seed)


def exact(task, welfare, choose):
    """The expected welfare when `choose` turns the values of a state's actions into its own."""
    offsets, next_state, probability, reward, terminal = (a.tolist() for a in task.transitions)

    @cache
    def value(state, accrued, t):
        values = []
        for pair in state * task.n_actions + np.flatnonzero(task.mask[state]):
            values.append(0.0)
            for at in range(offsets[pair], offsets[pair + 1]):
                after = tuple(a + r for a, r in zip(accrued, reward[at], strict=True))
                over = terminal[at] or t + 1 == task.horizon
                onward = welfare(after) if over else value(next_state[at], after, t + 1)
                values[-1] += probability[at] * onward
        return choose(values)

    nothing = (0,) * len(task.objectives)
    return task.start_probability @ [value(start, nothing, 0) for start in task.starts]


@pytest.mark.parametrize("family", FAMILIES)
def test_fairness_is_possible_and_random_play_falls_short(family):
    for seed in range(4):
        task = generated(seed, family=family, horizon=6)
        best = exact(task, min, max)
        assert best > 0
        assert exact(task, min, lambda values: sum(values) / len(values)) < 0.7 * best


@pytest.mark.parametrize("family", ["forks", "gambles"])
def test_the_largest_total_is_unfair_where_a_choice_is_final(family):
    for seed in range(4):
        task = generated(seed, family=family, horizon=6)
        serving_all = exact(task, lambda accrued: sum(accrued) * (min(accrued) > 0), max)
        assert exact(task, sum, max) > serving_all


def test_the_seed_draws_the_task():
    first, again, other = (generated(seed).transitions.reward for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert component("env", "generated").labels() == ["synthetic tasks"]


def test_each_family_has_its_trait():
    assert generated(0, family="deterministic").deterministic
    assert generated(0, family="costs").transitions.reward.min() < 0
    assert generated(0, family="endings").transitions.terminal.any()
    assert len(generated(0, family="random_starts").starts) == 7


@pytest.mark.parametrize("family", FAMILIES)
def test_every_objective_pays_with_more_objectives_than_states(family):
    task = generated(0, family=family, states=2, objectives=5)
    assert (task.transitions.reward.max(axis=0) > 0).all()
