"""The training loop that the neural methods share, and its settings. It imports torch late."""

import math
from abc import abstractmethod
from dataclasses import astuple
from functools import partial
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field

from morlrun.algos.base import Algorithm, Policy, Training
from morlrun.algos.deep.schedule import Schedule
from morlrun.algos.selection import KeepBest
from morlrun.arrays import BoolArray, FloatArray, NamedArrays, prefixed, section
from morlrun.discounting import discounted_steps
from morlrun.envs.base import Task
from morlrun.errors import NotApplicableError
from morlrun.limits import require_memory
from morlrun.settings import Discount, Horizon, Probability
from morlrun.streams import Stream, random_stream
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.deep.learner import Learner
    from morlrun.algos.deep.networks import NetworkSpec

Count = Annotated[int, Field(ge=1, le=1_000_000)]
Width = Annotated[int, Field(ge=1, le=8192)]
Capacity = Annotated[int, Field(ge=1, le=1_000_000_000)]
Steps = Annotated[int, Field(ge=1, le=1_000_000_000_000)]
Share = Annotated[float, Field(gt=0, le=1)]
Strength = Annotated[float, Field(ge=0, le=1000)]

MIN_EPISODES, MAX_EPISODES = 16, 1024
LONGEST_WHOLE_EPISODE, CUT_EPISODE = 1000, 200  # for `max_steps=null`
STEPS_A_CODE, FEWEST_STEPS, MOST_STEPS = 500, 200_000, 1_000_000  # with neither budget given
EPOCHS, STEPS_AN_UPDATE = 64, 80  # for `epoch_steps=null` and `updates=null`
MAX_VALIDATION_USERS = 512
VALIDATION_EPISODES = 32
# Without the time as an input, a network cannot tell apart the values of a discount near 1.
CUT_DISCOUNT = 0.95
FINAL_RATE = 0.1  # the learning rate falls linearly to this share of its setting
RETURN_FLOOR = 0.01  # of the smoothed welfare, as a share of an objective's largest reward
MIN_DECAY = 1e-6  # below this gamma^t, an action's effect on the return is lost in rounding
# A float32 weight, its gradient, two moments, a target copy and a checkpoint of these.
_BYTES_A_WEIGHT = 36


class NeuralAlgorithm(Algorithm):
    """Each epoch plays a batch of episodes, then takes `updates` gradient steps."""

    uses_device: ClassVar[bool] = True

    steps: Steps | None
    epochs: Count | None
    epoch_steps: Count | None
    updates: Count | None
    batch_size: Annotated[int, Field(ge=2, le=65_536)]
    embedding: Width
    hidden: Width
    learning_rate: Share
    discount: Discount | None
    max_steps: Horizon | None
    greedy: bool
    keep_best: bool

    @abstractmethod
    def learner(self, spec: "NetworkSpec", welfare: Welfare) -> "Learner":
        """The method's untrained networks, and its update."""

    def ensemble_size(self, task: Task) -> int:
        """How many copies of its networks the method keeps."""
        return 1

    def budget(self, task: Task) -> float:
        """The environment steps of a training; infinite where `epochs` decides."""
        return self.steps or (math.inf if self.epochs else _suitable_steps(task))

    def episode_limit(self, task: Task) -> int:
        """Training episodes reach the horizon, unless it is too far for an epoch."""
        whole = task.horizon <= LONGEST_WHOLE_EPISODE
        return min(self.max_steps or (task.horizon if whole else CUT_EPISODE), task.horizon)

    def check_size(self, task: Task) -> tuple[int, int]:
        """The most episodes of a validation, and their longest length."""
        count = min(task.population("validation") or VALIDATION_EPISODES, MAX_VALIDATION_USERS)
        return count, self.episode_limit(task)

    def critic_discount(self, task: Task) -> float:
        cut = task.horizon > self.episode_limit(task)
        return self.discount or (min(task.gamma, CUT_DISCOUNT) if cut else task.gamma)

    def check(self, task: Task, welfare: Welfare) -> None:
        rows = task.n_codes * self.embedding + self.embedding * self.hidden
        heads = (self.hidden + self.batch_size) * task.n_actions * len(task.objectives)
        activations = self.batch_size * (self.embedding + self.hidden)
        require_memory(
            _BYTES_A_WEIGHT * self.ensemble_size(task) * (2 * rows + heads + activations),
            f"networks for {len(task.objectives)} objectives and {task.n_actions:,} actions",
            "lower embedding, hidden or batch_size",
            NotApplicableError,
        )

    def holds_gil(self, task: Task) -> bool:
        return True

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        from morlrun.algos.deep.experience import collect

        rng, best = training.rng, KeepBest()
        weights_rng = rng if training.restored is None else np.random.default_rng(0)
        learner = self._untrained(task, welfare, weights_rng, training.device)
        schedule = Schedule(self.budget(task), self.epochs or 0, learner.encoder.steps)

        def state() -> NamedArrays:
            counters = {"schedule": np.array(astuple(schedule), np.float64)}
            return counters | prefixed("best", best.state()) | learner.checkpoint()

        if (saved := training.restored) is not None:
            learner.resume(saved)
            best.restore(section("best", saved))
            schedule = Schedule(*saved["schedule"].tolist())

        while not schedule.finished:
            progress, budget = schedule.progress, schedule.steps_to_train
            count = self._episodes_an_epoch(task, schedule)
            explore = partial(learner.explore, rng=rng)
            rollout = collect(learner.encoder, task.start(count, rng), explore, budget=budget)
            schedule.episode_steps = float(rollout.length.mean())
            schedule.spent += int(rollout.length.sum())
            training.advance(int(rollout.length.sum()), progress)
            learner.observe(rollout, progress, rng)
            for _ in range(self.updates or math.ceil(rollout.length.sum() / STEPS_AN_UPDATE)):
                learner.update(self.learning_rate * (1 - (1 - FINAL_RATE) * progress), rng)
                training.advance(0, progress)
            schedule.epoch += 1

            if schedule.epoch == 1:
                episodes, limit = self.check_size(task)
                length = schedule.episode_steps * limit / learner.encoder.steps
                schedule.plan_checks(episodes, learner.n_policies * length)
            if schedule.check_is_due:
                self._check(learner, welfare, schedule, best, training)
            training.checkpoint(state)
        if not best.arrays:  # No check fitted in the budget.
            training.log(**welfare_curves(welfare, rollout.returns))
        return self.load(task, welfare, best.arrays or learner.policy_arrays())

    def _episodes_an_epoch(self, task: Task, schedule: Schedule) -> int:
        wanted = self.epoch_steps or (self.steps or _suitable_steps(task)) / EPOCHS
        count = min(round(wanted / schedule.episode_steps), MAX_EPISODES)
        count = max(count, MIN_EPISODES, 2 * self.ensemble_size(task))
        # Whole episodes teach more than the first steps of many.
        return max(int(min(count, schedule.steps_to_train / schedule.episode_steps)), 1)

    def _check(
        self,
        learner: "Learner",
        welfare: Welfare,
        schedule: Schedule,
        best: KeepBest,
        training: Training,
    ) -> None:
        """Play each of the learner's policies on the same validation episodes as before."""
        from morlrun.algos.deep.experience import collect

        task, before, ranked = learner.encoder.task, schedule.spent, []
        limit, count = self.check_size(task)[1], int(schedule.check_episodes)
        for policy in range(learner.n_policies):
            if (budget := schedule.steps - schedule.spent) < count:
                break
            learner.select(policy)
            rng = random_stream(training.seed, Stream.TRAINING).spawn(1)[0]
            episodes = task.start(count, rng, "validation")
            act = partial(learner.act, rng=None if self.greedy else rng)
            trial = collect(learner.encoder, episodes, act, limit, budget)
            schedule.spent += int(trial.length.sum())
            # Episodes that only draw a curve are no part of a training by epochs.
            counted = self.keep_best or schedule.counts_steps or learner.n_policies > 1
            training.advance(int(trial.length.sum()) * counted, schedule.progress)
            if episodes.finished.all() or trial.length.max() == limit:
                returns = _at_the_horizon(task, trial.returns, ~episodes.finished, limit)
                scores = welfare_curves(welfare, returns) | learner.curves(trial)
                floor = RETURN_FLOOR * task.reward_scale
                tie_break = float(welfare.smoothed(returns.mean(axis=0), floor))
                rank = (0 if self.keep_best else schedule.epoch, scores["welfare"], tie_break)
                best.offer(rank, learner.policy_arrays)
                ranked.append(scores)
        if ranked:
            training.log(**max(ranked, key=lambda scores: scores["welfare"]))
        schedule.check_steps, schedule.checked_at = schedule.spent - before, schedule.spent

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        from morlrun.algos.deep.learner import ActorPolicy

        learner = self._untrained(task, welfare, np.random.default_rng(0), "cpu")
        return ActorPolicy(learner, arrays, self.greedy)

    def _untrained(
        self, task: Task, welfare: Welfare, rng: np.random.Generator, device: str
    ) -> "Learner":
        from morlrun.algos.deep.encoder import ObservationEncoder, choose_device
        from morlrun.algos.deep.networks import NetworkSpec

        encoder = ObservationEncoder(task, self.episode_limit(task), choose_device(device))
        spec = NetworkSpec(encoder, self.embedding, self.hidden, rng)
        return self.learner(spec, welfare).to(encoder.device)


def _suitable_steps(task: Task) -> int:
    return min(FEWEST_STEPS + STEPS_A_CODE * task.n_codes, MOST_STEPS)


def _at_the_horizon(task: Task, returns: FloatArray, cut: BoolArray, steps: int) -> FloatArray:
    """As if the episodes that were `cut` after `steps` had gone on at the same pace."""
    rest = discounted_steps(task.gamma, task.horizon) / discounted_steps(task.gamma, steps) - 1
    return returns + rest * cut[:, None] * (returns - task.shift)


def welfare_curves(welfare: Welfare, returns: FloatArray) -> dict[str, float]:
    of_mean = float(welfare.value(returns.mean(axis=0)))
    return {"welfare": float(welfare.value(returns).mean()), "welfare_of_mean": of_mean}


class OffPolicy(NeuralAlgorithm):
    """A method that learns from a replay of its steps."""

    capacity: Capacity
    target_rate: Share
    epsilon: Probability
    rehearsal: Probability


class OnPolicy(NeuralAlgorithm):
    """A method that learns from each batch of episodes once, through n-step advantages."""

    temperature: Strength
    n_steps: Count
