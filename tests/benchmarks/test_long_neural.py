"""What the neural learners reach with their defaults, beside the best that is possible."""

import numpy as np
import pytest
from mo_gymnasium.envs.water_reservoir.dam_env import DamEnv
from scipy.stats import norm

from morlrun.algos.base import Training
from morlrun.optimum.bound import best_possible
from tests.components import component
from tests.random_tasks import WELFARES, random_taxi, sampled_welfare

NASH, EGALITARIAN = WELFARES["nash"], WELFARES["egalitarian"]
TOWNS = {
    **{f"large{n}": component("env", "taxi", layout=f"large{n}").build(0) for n in (2, 3, 4)},
    **{f"random town {n}": random_taxi(500 + n) for n in range(5)},
}


def score(algo, task, welfare, episodes):
    """The welfare of one seed, and its seconds of training."""
    training = Training(0)
    policy = component("algo", algo).train(task, welfare, training)
    seconds = training.seconds
    return sampled_welfare(task, welfare, policy, episodes), seconds


def best_weighted_dam(flood_weight, horizon, spacing=0.25):
    """The best expected weighted sum of the dam's returns, by value iteration on a grid."""
    levels = np.arange(0, 200, spacing)
    kept = levels[levels <= DamEnv.S_MIN_REL]
    edges = np.concatenate([[-np.inf], levels[:-1] + spacing / 2, [np.inf]])
    inflow = norm(DamEnv.DAM_INFLOW_MEAN, DamEnv.DAM_INFLOW_STD)
    reaches = np.diff(inflow.cdf(edges - kept[:, None]), axis=1)
    released = levels[:, None] - kept
    deficit = (1 - flood_weight) * (DamEnv.W_IRR - released).clip(0)
    flood = flood_weight * (levels - DamEnv.H_FLO_U).clip(0)
    value = np.zeros(len(levels))
    for _ in range(horizon):
        value = np.where(released >= 0, reaches @ (value - flood) - deficit, -np.inf).max(axis=1)
    return np.interp(DamEnv.s_init, levels, value).mean()


def test_ppo_on_the_dam(record):
    """The minimum of the returns is at most any weighted mean of them."""
    best = min(best_weighted_dam(weight, 100) for weight in np.linspace(0, 1, 11))
    task = component("env", "gym", id="water-reservoir-v0", horizon=100).build(0)
    welfare, _ = score("ppo", task, EGALITARIAN, 2000)
    record("water-reservoir-v0: the most possible, on a grid", best, "egalitarian welfare")
    record("water-reservoir-v0: ppo", welfare, "egalitarian welfare", at_least=1.03 * best)


@pytest.mark.parametrize(
    ("settings", "least"),
    [({"id": "minecart-v0", "objectives": [0, 1]}, 0.74), ({"id": "four-room-v0"}, 4.5)],
)
def test_ppo_on_discrete_actions(record, settings, least):
    welfare, _ = score("ppo", component("env", "gym", **settings).build(0), NASH, 500)
    record(f"{settings['id']}: ppo", welfare, "Nash welfare", at_least=least)


@pytest.mark.parametrize("town", TOWNS)
def test_nsw_dqn_on_towns(record, town):
    task = TOWNS[town]
    welfare, seconds = score("nsw_dqn", task, NASH, 20)
    share = 100 * welfare / best_possible(task, NASH).value
    record(f"taxi {town}: nsw_dqn", share, "% of the bound", at_least=90)
    record(f"taxi {town}: nsw_dqn, one seed", seconds, "s", at_most=60)
