"""A whole training: rounds of learning, each ending in a greedy check, a log and a checkpoint."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

import numpy as np

from morlrun.algos.base import Training
from morlrun.algos.selection import KeepBest
from morlrun.algos.tabular.method import Method
from morlrun.algos.tabular.model_sampler import ModelSampler
from morlrun.algos.tabular.policy import TablePolicy
from morlrun.algos.tabular.sampler import Check, Sampler
from morlrun.algos.tabular.sizing import Budget
from morlrun.algos.tabular.stepped_sampler import SteppedSampler
from morlrun.algos.tabular.table import QTable
from morlrun.arrays import FloatArray, NamedArrays, prefixed, section
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask
from morlrun.welfare.base import Welfare

Variation = Callable[[list[float], KeepBest], Method]
"""The method for the next round, from the earlier rounds' scores and their best policy."""

_ROUNDS, _FEWEST_ROUNDS, _ROUNDS_OF_A_CANDIDATE = 50, 5, 10
_CHECK_EPISODES = 32
_NOISY_CHECK_EPISODES = 256  # where a model is known to be stochastic, and episodes are cheap
_TRAINING_PER_CHECK = 10  # checks add at most a tenth


class _ChangeInQ:
    """Follows how much a table's last layer changes, in one buffer: allocating is slow."""

    def __init__(self, table: QTable) -> None:
        self._table, self._earlier = table, table.q[0, -1].copy()

    def measure(self) -> float:
        """The mean absolute change since the last call, over the states that it had then."""
        q, earlier = self._table.q[0, -1], self._earlier
        earlier -= q[: len(earlier)]
        change = float(np.abs(earlier, out=earlier).mean())
        self._earlier = earlier if earlier.shape == q.shape else np.empty_like(q)
        self._earlier[...] = q
        return change


class Trainer(ABC):
    """Trains a policy whose tables take turns of the best of `periods` steps.

    A search has `candidates` rounds, which differ in their method. Any other training has 0.
    """

    remembers: ClassVar[bool]

    def __init__(
        self,
        task: Task,
        welfare: Welfare,
        training: Training,
        policy: TablePolicy,
        budget: Budget,
        periods: Sequence[int],
        candidates: int,
        ensemble_size: int | None,
    ) -> None:
        self._task, self._welfare, self._training, self._policy = task, welfare, training, policy
        self._budget, self._periods, self._candidates = budget, periods, candidates
        self._sampler: Sampler = (
            ModelSampler(task, budget, self.remembers)
            if isinstance(task, TabularTask)
            else SteppedSampler(task, self.remembers)
        )
        self._ensemble_size = ensemble_size
        self._spent = Budget(0, 0)
        self._scores: list[float] = []
        self._best = KeepBest(prefer_later=not candidates)

    @abstractmethod
    def _prepare(self) -> int:
        """Do what precedes the rounds, and return their number."""

    @abstractmethod
    def _learn(self, number: int, rounds: int) -> None:
        """One round."""

    @abstractmethod
    def _check(self, rounds: int) -> Check:
        """Greedy play, within one check's share of the budget."""

    def run(self, keep_best: bool = False, vary: Variation | None = None) -> TablePolicy:
        training, policy, scores = self._training, self._policy, self._scores
        if training.restored is not None:
            self._restore(training.restored)
        rounds, changes = self._prepare(), [_ChangeInQ(table) for table in policy.tables]
        for number in range(len(scores), rounds):
            if vary is not None:
                method = vary(scores, self._best)
                policy.tables[0].rescale(method.units, method.temperature)
            self._learn(number, rounds)
            scores.append(self._choose_period(rounds))
            if keep_best and rounds > 1:
                self._best.offer(scores[-1], policy.arrays)
            if not self._candidates:
                training.log(q_change=sum(each.measure() for each in changes) / len(changes))
            if scores[-1] > -math.inf:
                training.log(welfare=max(scores) if self._candidates else scores[-1])
            training.checkpoint(self._state)
        if self._best.arrays:
            policy.restore(self._best.arrays)
        return policy

    def _choose_period(self, rounds: int) -> float:
        """Set the policy's period to the best, and give its welfare: -inf if none was checked."""
        values = []
        for period in self._periods:
            self._policy.period = period
            check = self._check(rounds)
            self._spend([(0, check.steps)])
            values.append(self._score(check.returns))
        self._policy.period = self._periods[int(np.argmax(values))]
        return max(values)

    def _score(self, returns: FloatArray) -> float:
        return float(self._welfare.value(returns).mean()) if len(returns) else -math.inf

    def _fit_checks(self, rounds: int, affordable: int) -> int:
        """The rounds to train where only so many checks fit. It may also thin out the periods."""
        if affordable < len(self._periods):
            middles = (np.arange(max(affordable, 1)) + 0.5) / max(affordable, 1)
            self._periods = [self._periods[int(at * len(self._periods))] for at in middles]
        return max(min(rounds, affordable // len(self._periods)), 1)

    def _spend(self, bursts: Iterable[tuple[int, int]]) -> None:
        for episodes, steps in bursts:
            spent = self._spent = Budget(self._spent.episodes + episodes, self._spent.steps + steps)
            share = max(spent.episodes / self._budget.episodes, spent.steps / self._budget.steps)
            self._training.advance(steps, min(share, 1.0))

    def _state(self) -> NamedArrays:
        return {
            "spent": np.array(self._spent),
            "scores": np.array(self._scores),
            **prefixed("current", self._policy.arrays()),
            **prefixed("best", self._best.state()),
        }

    def _restore(self, state: NamedArrays) -> None:
        self._spent, self._scores[:] = Budget(*state["spent"].tolist()), state["scores"].tolist()
        self._policy.restore(section("current", state))
        self._best.restore(section("best", state))


class OnlineTrainer(Trainer):
    """Each step updates Q once, as published. The step size falls from round to round."""

    remembers = False

    def _prepare(self) -> int:
        budget = self._budget
        for_checks = budget.steps // (_TRAINING_PER_CHECK + 1)
        self._for_checks = for_checks if for_checks >= self._task.horizon else 0
        learning = Budget(budget.episodes, budget.steps - self._for_checks)
        self._of_tables = learning.split(len(self._policy.tables))
        rounds = max(_FEWEST_ROUNDS, _ROUNDS // len(self._periods))
        rounds = self._candidates or min(rounds, self._of_tables[0].episodes)
        return self._fit_checks(rounds, self._for_checks // self._task.horizon)

    def _learn(self, number: int, rounds: int) -> None:
        for table, of_the_table in zip(self._policy.tables, self._of_tables, strict=True):
            budget = of_the_table.split(rounds)[number]
            if not self._candidates:
                self._train(table, budget, (number + 1) / rounds)
                continue
            table.reset()
            episodes = min(budget.episodes, math.ceil(budget.steps / self._task.horizon))
            parts = budget.split(min(episodes, _ROUNDS_OF_A_CANDIDATE))
            for done, part in enumerate(parts, start=1):
                self._train(table, part, done / len(parts))

    def _train(self, table: QTable, budget: Budget, progress: float) -> None:
        alpha = table.rates.alpha * table.rates.alpha_decay**progress
        table.agent = table.agent._replace(alpha=alpha)
        self._spend(self._sampler.train(table, budget, self._training.rng))

    def _check(self, rounds: int) -> Check:
        task = self._task
        noisy = isinstance(task, TabularTask) and not task.deterministic
        most = _NOISY_CHECK_EPISODES if noisy else _CHECK_EPISODES
        episodes = min(most, math.ceil(self._of_tables[0].episodes // rounds / _TRAINING_PER_CHECK))
        budget = Budget(episodes, self._for_checks // (rounds * len(self._periods)))
        return self._sampler.check(self._policy, budget, self._training.rng)
