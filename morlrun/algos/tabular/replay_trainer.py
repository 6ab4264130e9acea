"""Training by replay: explore, then rounds of exploring more, sweeping the memory and checking."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from morlrun.algos.tabular.memory import Memory
from morlrun.algos.tabular.method import Timing
from morlrun.algos.tabular.replay import swept_steps, updates_in_a_sweep
from morlrun.algos.tabular.sampler import Check
from morlrun.algos.tabular.sizing import (
    UNLIMITED,
    Budget,
    Discovery,
    ensemble_size,
    replay_steps,
    replay_timing,
)
from morlrun.algos.tabular.trainer import Trainer
from morlrun.arrays import FloatArray, NamedArrays, prefixed, section
from morlrun.streams import Stream, random_stream

_ROUNDS, _ENSEMBLE_ROUNDS = 8, 2
_FEWEST_ROUNDS, _MOST_UPDATES = 3, 100_000_000  # a large memory is swept fewer times
_FIRST_SHARE, _CHECK_SHARE = 3 / 8, 1 / 4  # of the budget; the rounds explore with the rest
_FIRST_PARTS = 8  # with a checkpoint after each
_MOST_CHECK_EPISODES = 2000
_FEWEST_CHECK_STEPS, _MOST_CHECK_STEPS = 400, 2_000_000  # with fewer, luck would choose the best
_HEAD_START = -1.0, 1.0  # the mean and deviation of the logarithm of its share of a return


class _Schedule(NamedTuple):
    """What the first exploration decides."""

    steps: int
    rounds: int
    affordable_checks: int


class ReplayTrainer(Trainer):
    remembers = True

    _schedule: _Schedule | None = None
    _discovery = Discovery(0, 0)

    @cached_property
    def _paid(self) -> FloatArray:
        """As in the latest check."""
        return np.zeros((0, len(self._task.objectives) + 1))

    def _prepare(self) -> int:
        self._schedule = self._schedule or self._explore_first()
        steps, rounds, affordable = self._schedule
        self._budget = self._budget._replace(steps=steps)
        return self._fit_checks(rounds, affordable)

    def _explore_first(self) -> _Schedule:
        """A budget that nobody set grows with the pairs that this finds."""
        sampler, derived = self._sampler, self._budget == Budget()
        rounds = self._candidates or -(-_ROUNDS // len(self._periods))
        while True:
            if derived:
                if (pairs := sampler.pairs_tried()) > self._discovery.pairs:
                    self._discovery = Discovery(pairs, self._spent.steps)
                horizons = sampler.horizon * rounds * len(self._periods)
                self._budget = Budget(steps=replay_steps(self._task, self._discovery, horizons))
            first = Budget(*(math.ceil(_FIRST_SHARE * total) for total in self._budget))
            left, part = first.less(*self._spent), first.split(_FIRST_PARTS)[-1]
            if left.spent:
                break
            steps = min(max(part.steps, sampler.horizon), left.steps)
            self._explore(0, Budget(min(part.episodes, left.episodes), steps))
            self._training.checkpoint(self._state)
        if not self._candidates:
            memory = sampler.memory()
            sweeps = _MOST_UPDATES // updates_in_a_sweep(self._timing(memory), memory)
            with_episodes = math.ceil(_CHECK_SHARE * self._budget.episodes)
            rounds = min(rounds, max(sweeps, _FEWEST_ROUNDS), with_episodes)
        for_checks = int(_CHECK_SHARE * self._budget.steps)
        affordable = for_checks // max(sampler.horizon, _FEWEST_CHECK_STEPS)
        return _Schedule(self._budget.steps, rounds, affordable)

    def _explore(self, greedy_steps: int, budget: Budget) -> None:
        # Where episodes are what is counted, each should be as long as it can.
        may_restart, rng = self._budget.episodes == UNLIMITED, self._training.rng
        self._spend(self._sampler.explore(self._policy, greedy_steps, may_restart, budget, rng))

    def _timing(self, memory: Memory) -> Timing:
        task, horizon = self._task, self._sampler.horizon
        if memory.state_tells_the_step:
            return Timing(horizon, float(task.gamma), ends=True)
        linear = self._policy.tables[0].linear
        return replay_timing(horizon, float(task.gamma), self._layer_bytes(memory), linear)

    def _layer_bytes(self, memory: Memory) -> int:
        return 8 * len(memory.tried) * len(self._task.objectives) * self._task.n_actions

    def _check_budget(self, rounds: int) -> Budget:
        checks, horizon = rounds * len(self._periods), self._sampler.horizon
        episodes = math.ceil(_CHECK_SHARE * self._budget.episodes / checks)
        steps = min(int(_CHECK_SHARE * self._budget.steps) // checks, _MOST_CHECK_STEPS + horizon)
        return Budget(min(episodes, _MOST_CHECK_EPISODES), steps if steps >= horizon else 0)

    def _learn(self, number: int, rounds: int) -> None:
        self._explore_more(number, rounds)
        # An ensemble can be worse where episodes end by chance, so one table comes first.
        first_ensemble = max(rounds - _ENSEMBLE_ROUNDS, 0 if self._ensemble_size else 1)
        self._sweep(number >= first_ensemble)

    def _explore_more(self, number: int, rounds: int) -> None:
        """Half of it starts from where the policy goes, which matters in a vast task."""
        for_checks = (rounds - number) * len(self._periods) * self._check_budget(rounds).steps
        budget = self._budget.less(*self._spent).less(0, for_checks).split(rounds - number)[0]
        taking = self._paid[:, -1]
        mean_length = int(taking.sum() / taking[0]) if taking.any() else 0
        for greedy_steps, half in zip((mean_length, 0), budget.split(2), strict=True):
            self._explore(greedy_steps, half)

    def _sweep(self, as_ensemble: bool) -> None:
        memory, observations = self._sampler.memory(), self._sampler.observations()
        timing, size, rng = self._timing(memory), 1, self._training.rng
        if as_ensemble:
            updates = updates_in_a_sweep(timing, memory)
            size = self._ensemble_size or ensemble_size(timing, self._layer_bytes(memory), updates)
        accrued = self._accrued(swept_steps(timing, memory), size)
        for table in self._policy.tables:
            table.replay(memory, observations, timing, accrued, rng, self._tick)

    def _accrued(self, steps: int, ensemble_size: int) -> list[FloatArray]:
        """For each table of an ensemble, the reward that it assumes before each step.

        The first assumes the mean of the latest check. Each other assumes a random head start, and
        so learns to serve the objectives in another order.
        """
        task, paid = self._task, self._paid[: steps - 1]
        mean = np.zeros((steps, len(task.objectives)))
        discounts = task.gamma ** np.arange(len(paid))[:, None]
        mean[1 : len(paid) + 1] = discounts * paid[:, :-1] / np.maximum(paid[:, -1:], 1)
        played = mean.cumsum(axis=0)
        shares = self._training.rng.lognormal(*_HEAD_START, (ensemble_size - 1, mean.shape[1]))
        head_starts = shares * np.maximum(np.abs(played[-1]), task.reward_scale)
        return [task.shift + np.broadcast_to(each, mean.shape) for each in (played, *head_starts)]

    def _tick(self) -> None:
        self._spend([(0, 0)])

    def _check(self, rounds: int) -> Check:
        # The same draws for each check, so that luck does not choose the best.
        rng = random_stream(self._training.seed, Stream.TRAINING).spawn(1)[0]
        check = self._sampler.check(self._policy, self._check_budget(rounds), rng)
        self._paid = check.paid
        return check

    def _state(self) -> NamedArrays:
        own = {
            "schedule": np.array(self._schedule or (), np.int64),
            "discovery": np.array(self._discovery),
            "paid": self._paid,
        }
        return super()._state() | own | prefixed("sampler", self._sampler.state())

    def _restore(self, state: NamedArrays) -> None:
        super()._restore(state)
        schedule, self._paid = state["schedule"].tolist(), state["paid"]
        self._schedule = _Schedule(*schedule) if schedule else None
        self._discovery = Discovery(*state["discovery"].tolist())
        self._sampler.restore(section("sampler", state))
