from pytest import approx

from morlrun.algos.base import Policy
from tests.exact import expected_welfare, optimum
from tests.random_tasks import WELFARES, one_state

NASH = WELFARES["nash"]
# Action 0 pays one objective at random, and action 1 pays the first.
COIN = {"rewards": [[4, 0], [0, 4], [1, 0]], "actions": [0, 0, 1], "probability": [0.5, 0.5, 1]}


class AlwaysTheCoin(Policy):
    def act(self, observation, accrued, t, mask, rng):
        return 0 * observation

    def arrays(self):
        return {}


def test_a_worked_optimum():
    # After (4, 0) or (0, 4), a second toss gives 4 half of the time, and the sure step at most 2.
    assert optimum(one_state(**COIN, horizon=2), NASH) == approx(2)
    # With a sure step of 9, the best end after (0, 4) is (9, 4).
    richer = one_state(**{**COIN, "rewards": [[4, 0], [0, 4], [9, 0]]}, horizon=2)
    assert optimum(richer, NASH) == approx((2 + 6) / 2)


def test_a_worked_policy():
    # Three tosses split 2 to 1 with chance 3/4.
    task = one_state(**COIN, horizon=3)
    assert expected_welfare(task, NASH, AlwaysTheCoin()) == approx(0.75 * 32**0.5)
