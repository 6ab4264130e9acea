"""Both planners' default settings, against optima that are known independently."""

from itertools import islice

import pytest

from tests.exact import expected_welfare
from tests.forks import MADE_UP, WELFARE_NAMES, earned, made_up, trained
from tests.random_tasks import WELFARES, small_problems


@pytest.mark.parametrize(("algo", "target"), [("plan", 99), ("explore_plan", 97)])
def test_small_random_tasks(record, algo, target):
    shares = [
        100 * expected_welfare(task, welfare, trained(algo, task, welfare, seed)) / best
        for seed, task, welfare, best in islice(small_problems(range(400)), 200)
    ]
    assert len(shares) == 200
    record(f"{algo}, worst of 200 small tasks", min(shares), "% of the optimum", at_least=target)


@pytest.mark.parametrize("algo", ["plan", "explore_plan"])
def test_forks_and_gambles(record, algo):
    shares = []
    for number, name in enumerate(MADE_UP):
        for turn, (horizon, gamma) in enumerate([(2000, 1.0), (3000, 0.997), (20_000, 1.0)]):
            welfare = WELFARE_NAMES[(number + turn + 1) % 3]
            task, best = made_up(name, welfare, horizon, gamma)
            shares.append(100 * earned(algo, task, WELFARES[welfare], 100) / best)
    record(f"{algo}, worst of 15 forks and gambles", min(shares), "% of the optimum", at_least=99)
