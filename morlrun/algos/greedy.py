"""Rules that weigh a recommendation by what it would add to the welfare."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from morlrun.algos.base import Algorithm, Policy, Training
from morlrun.algos.rollout import play, returns_of
from morlrun.algos.selection import KeepBest
from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays
from morlrun.envs.base import Capability, Task
from morlrun.envs.recsys.features import Shortlist
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.envs.recsys.task import RecsysTask

RETURN_FLOOR = 0.01  # of the smoothed welfare, as a share of an objective's largest reward
TIE_BREAK = 1e-6  # where no item raises the welfare, as under egalitarian, the likeliest wins
MAX_FITTING_USERS = 4000
LOOKAHEAD_ROUNDS, KNOTS = 3, 21
PRICE_ROUNDS = 40


class ShortlistPolicy(Policy):
    """Takes the shortlisted item with the highest chance of acceptance times its worth."""

    makes_lists = True

    def __init__(self, task: "RecsysTask") -> None:
        self.task = task

    @abstractmethod
    def worth(self, shortlist: Shortlist, accrued: FloatArray, t: int) -> FloatArray | float:
        """Of each candidate `[episodes, candidates]`, if it is accepted."""

    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> IntArray:
        shortlist = self.task.shortlist(observation)
        scores = shortlist.chance * self.worth(shortlist, accrued, t)
        best = np.where(shortlist.mask, scores, -np.inf).argmax(axis=1)
        return np.asarray(shortlist.actions[np.arange(len(best)), best])


def welfare_gains(
    task: Task, welfare: Welfare, returns: FloatArray, gains: FloatArray
) -> FloatArray:
    """What each of `gains` `[episodes, choices, objectives]` adds to the welfare of `returns`."""
    floor = RETURN_FLOOR * task.reward_scale
    after = welfare.smoothed(returns[:, None] + gains, floor)
    return np.asarray(after - welfare.smoothed(returns, floor)[:, None])


class GreedyPolicy(ShortlistPolicy):
    def __init__(self, task: "RecsysTask", welfare: Welfare, to_come: FloatArray) -> None:
        """`to_come` `[knots, objectives]` is the reward still expected at evenly spaced times from
        the start to the end, as a share of the most that a whole episode could pay.
        """
        super().__init__(task)
        self._welfare, self._to_come = welfare, to_come

    def worth(self, shortlist: Shortlist, accrued: FloatArray, t: int) -> FloatArray:
        task, times = self.task, np.linspace(0, self.task.horizon, len(self._to_come))
        share = np.array([np.interp(t + 1, times, column) for column in self._to_come.T])
        expected = accrued + share * task.horizon * task.reward_scale
        gains = task.gains(shortlist.progress, shortlist.items)
        return welfare_gains(task, self._welfare, expected, gains) + TIE_BREAK

    def arrays(self) -> NamedArrays:
        return {"to_come": self._to_come}


class Greedy(Algorithm):
    needs: ClassVar[frozenset[Capability]] = frozenset({Capability.RECOMMENDATION})

    lookahead: bool

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        recsys, rng = cast("RecsysTask", task), training.rng
        count = min(recsys.population("train"), MAX_FITTING_USERS)
        times, to_come = (
            np.linspace(0, task.horizon, KNOTS),
            np.zeros((KNOTS, len(task.objectives))),
        )
        # What is to come depends on the policy, so the two are fitted in turn.
        for done in range(LOOKAHEAD_ROUNDS * self.lookahead):
            totals = [task.shift]
            for step in play(
                GreedyPolicy(recsys, welfare, to_come), task, task.start(count, rng), rng
            ):
                totals.append(step.total.mean(axis=0))
                training.advance(count, done / LOOKAHEAD_ROUNDS)
            left = (totals[-1] - np.array(totals)) / (task.horizon * task.reward_scale)
            measured = np.stack([np.interp(times, np.arange(len(left)), one) for one in left.T], 1)
            to_come = to_come + (measured - to_come) / (1 + done)
        return GreedyPolicy(recsys, welfare, to_come)

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        return GreedyPolicy(cast("RecsysTask", task), welfare, arrays["to_come"])


class PricedPolicy(ShortlistPolicy):
    """Each objective has a fixed price, for its largest reward."""

    def __init__(self, task: "RecsysTask", prices: FloatArray) -> None:
        super().__init__(task)
        self._prices = prices

    def worth(self, shortlist: Shortlist, accrued: FloatArray, t: int) -> FloatArray:
        gains = self.task.gains(shortlist.progress, shortlist.items)
        return np.asarray(gains @ (self._prices / self.task.reward_scale))

    def arrays(self) -> NamedArrays:
        return {"prices": self._prices}


def fit_prices(task: "RecsysTask", welfare: Welfare, training: Training) -> FloatArray:
    """Prices for the best welfare of the training users' mean return.

    At the optimum they are the welfare's gradient there, so each round moves them towards the
    gradient at the return that they gave.
    """
    count, best = min(task.population("train"), MAX_FITTING_USERS), KeepBest()
    floor, users_seed = RETURN_FLOOR * task.reward_scale, training.rng.integers(2**63)
    prices = np.full(len(task.objectives), 1 / len(task.objectives))
    for done in range(PRICE_ROUNDS):
        policy, rng = PricedPolicy(task, prices), np.random.default_rng(users_seed)
        mean = returns_of(policy, task, task.start(count, rng), rng).mean(axis=0)
        training.advance(count * task.horizon, done / PRICE_ROUNDS)
        best.offer(float(welfare.smoothed(mean, floor)), policy.arrays)
        gradient = welfare.gradient(welfare.floored(mean, floor)) * task.reward_scale
        prices = prices + (gradient / (np.abs(gradient).sum() or 1) - prices) / (3 + done)
    return best.arrays["prices"]


class StreamOraclePolicy(Policy):
    """An item that will be accepted, where it adds most to the welfare. Among equals it takes the
    least popular, which later users are least likely to want from the stock.
    """

    makes_lists = True

    def __init__(self, task: "RecsysTask", welfare: Welfare) -> None:
        self._task, self._welfare = task, welfare

    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> IntArray:
        task, offered = self._task, (observation[:, :1], np.arange(mask.shape[1]))
        gains = welfare_gains(task, self._welfare, accrued, np.eye(len(task.objectives))[None])
        items = task.users().items(*offered)
        gain = np.take_along_axis(gains, task.scoring.groups.of_item[items], axis=1)
        scores = gain + TIE_BREAK / (1 + task.popularity[items])
        scores = np.where(task.users().answers(*offered), scores, gains.min() - 1)
        return np.asarray(np.where(mask, scores, -np.inf).argmax(axis=1))

    def arrays(self) -> NamedArrays:
        return {}
