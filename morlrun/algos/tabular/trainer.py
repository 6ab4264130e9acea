"""A whole training: rounds of episodes, each ending in a greedy check, a log and a checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morlrun.algos.base import Training
from morlrun.algos.selection import KeepBest
from morlrun.algos.tabular.policy import TablePolicy
from morlrun.algos.tabular.samplers import Sampler, sampler_for
from morlrun.algos.tabular.table import QTable
from morlrun.arrays import NamedArrays, prefixed, section
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask
from morlrun.welfare.base import Welfare

_ROUNDS = 50
_CHECK_EPISODES = 32
_NOISY_CHECK_EPISODES = 256  # where a model is known to be stochastic, and episodes are cheap
_TRAINING_PER_CHECK = 10  # checks add at most a tenth to the episodes


class _ChangeInQ:
    """Follows how much a table changes, in one buffer: a large table is slow to allocate."""

    def __init__(self, table: QTable) -> None:
        self._table, self._earlier = table, table.q.copy()

    def measure(self) -> float:
        """The mean absolute change of Q since the last call, over the rows that it had then."""
        q, earlier = self._table.q, self._earlier
        earlier -= q[: len(earlier)]
        change = float(np.abs(earlier, out=earlier).mean())
        self._earlier = earlier if earlier.shape == q.shape else np.empty_like(q)
        self._earlier[...] = q
        return change


@dataclass(frozen=True)
class Trainer:
    task: Task
    welfare: Welfare
    training: Training
    episodes: int
    alpha: float
    alpha_decay: float

    @cached_property
    def _sampler(self) -> Sampler:
        return sampler_for(self.task, self.episodes)

    def _round_sizes(self, rounds: int) -> list[int]:
        rounds = min(rounds, self.episodes)
        return [(self.episodes + number) // rounds for number in range(rounds)]

    def _train_round(
        self,
        policy: TablePolicy,
        number: int,
        sizes: list[int],
        rng: np.random.Generator,
        shares: tuple[float, float],
    ) -> None:
        alpha = self.alpha * self.alpha_decay ** ((number + 1) / len(sizes))
        done, total = sum(sizes[:number]) * len(policy.tables), self.episodes * len(policy.tables)
        for table in policy.tables:
            table.agent = table.agent._replace(alpha=alpha)
            for episodes, steps in self._sampler.train(table, sizes[number], rng):
                done += episodes
                self.training.advance(steps, shares[0] + (shares[1] - shares[0]) * done / total)

    def _check(
        self, policy: TablePolicy, trained: int, rng: np.random.Generator
    ) -> tuple[float, int]:
        """The welfare of greedy play after `trained` more episodes, and the steps it took."""
        noisy = isinstance(self.task, TabularTask) and not self.task.deterministic
        most = _NOISY_CHECK_EPISODES if noisy else _CHECK_EPISODES
        episodes = min(most, math.ceil(trained / _TRAINING_PER_CHECK))
        returns, steps = self._sampler.play(policy, episodes, rng)
        return float(self.welfare.value(returns).mean()), steps

    def trial(self, policy: TablePolicy, shares: tuple[float, float]) -> float:
        """The welfare that a candidate reaches, on a tuning stream that nothing else uses."""
        rng, sizes = np.random.default_rng(self.training.rng.integers(2**63)), self._round_sizes(10)
        for number in range(len(sizes)):
            self._train_round(policy, number, sizes, rng, shares)
        value, steps = self._check(policy, self.episodes, rng)
        self.training.advance(steps, shares[1])
        return value

    def run(
        self,
        policy: TablePolicy,
        keep_best: bool = False,
        periods: Sequence[int] = (1,),
    ) -> None:
        """Train `policy`, whose tables take turns of the best of `periods` steps."""
        training, tables = self.training, policy.tables
        sizes = self._round_sizes(max(5, _ROUNDS // len(periods)))
        done, best = 0, KeepBest()
        if training.restored is not None:
            done = int(training.restored["rounds_done"][0])
            best.restore(section("best", training.restored))
            policy.restore(section("current", training.restored))

        def state() -> NamedArrays:
            policies = prefixed("current", policy.arrays()) | prefixed("best", best.state())
            return {"rounds_done": np.array([done])} | policies

        changes = [_ChangeInQ(table) for table in tables]
        while done < len(sizes):
            self._train_round(policy, done, sizes, training.rng, (0.0, 1.0))
            done += 1
            values = []
            for policy.period in periods:
                value, steps = self._check(policy, sizes[0], training.rng)
                values.append(value)
                # A check that only feeds the curves is no part of the training's experience.
                counted = steps if keep_best or len(periods) > 1 else 0
                training.advance(counted, done / len(sizes))
            policy.period, value = periods[int(np.argmax(values))], max(values)
            change = sum(each.measure() for each in changes) / len(changes)
            training.log(welfare=value, q_change=change)
            if keep_best:
                best.offer(value, policy.arrays)
            training.checkpoint(state)
        if keep_best:
            policy.restore(best.arrays)
