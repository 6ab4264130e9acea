"""The training loop that the neural methods share, and its settings. It imports torch late."""

from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field

from morlrun.algos.base import Algorithm, Policy, Training
from morlrun.algos.selection import KeepBest
from morlrun.arrays import NamedArrays, prefixed, section
from morlrun.envs.base import Task
from morlrun.errors import NotApplicableError
from morlrun.limits import require_memory
from morlrun.settings import Discount, Horizon, Probability
from morlrun.streams import Stream, random_stream
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.deep.experience import Rollout
    from morlrun.algos.deep.learner import Learner
    from morlrun.algos.deep.networks import NetworkSpec

Count = Annotated[int, Field(ge=1, le=1_000_000)]
Width = Annotated[int, Field(ge=1, le=8192)]
Capacity = Annotated[int, Field(ge=1, le=1_000_000_000)]
Steps = Annotated[int, Field(ge=1, le=1_000_000_000_000)]
Share = Annotated[float, Field(gt=0, le=1)]
Strength = Annotated[float, Field(ge=0, le=1000)]

MIN_EPISODES, MAX_EPISODES = 16, 1024
CURVE_POINTS = 25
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

    epochs: Count
    epoch_steps: Count
    updates: Count
    batch_size: Annotated[int, Field(ge=2, le=65_536)]
    embedding: Width
    hidden: Width
    learning_rate: Share
    discount: Discount | None
    max_steps: Horizon
    greedy: bool
    keep_best: bool

    @abstractmethod
    def learner(self, spec: "NetworkSpec", welfare: Welfare) -> "Learner":
        """The method's untrained networks, and its update."""

    def ensemble_size(self, task: Task) -> int:
        """How many copies of its networks the method keeps."""
        return 1

    def critic_discount(self, task: Task) -> float:
        cut = task.horizon > self.max_steps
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
        from morlrun.algos.deep.networks import arrays_of

        rng, best = training.rng, KeepBest()
        weights_rng = rng if training.restored is None else np.random.default_rng(0)
        learner = self._untrained(task, welfare, weights_rng, training.device)
        epoch, episode_steps = 0, float(learner.encoder.steps)

        def state() -> NamedArrays:
            counters = {"epoch": np.array([epoch]), "episode_steps": np.array([episode_steps])}
            return counters | prefixed("best", best.state()) | learner.checkpoint()

        if (saved := training.restored) is not None:
            learner.resume(saved)
            best.restore(section("best", saved))
            epoch, episode_steps = saved["epoch"].item(), saved["episode_steps"].item()

        while epoch < self.epochs:
            progress = epoch / self.epochs
            count = min(round(self.epoch_steps / episode_steps), MAX_EPISODES)
            episodes = task.start(max(count, MIN_EPISODES, 2 * self.ensemble_size(task)), rng)
            rollout = collect(learner.encoder, episodes, partial(learner.explore, rng=rng))
            episode_steps = float(rollout.length.mean())
            training.advance(int(rollout.length.sum()), progress)
            learner.observe(rollout, progress, rng)
            for _ in range(self.updates):
                learner.update(self.learning_rate * (1 - (1 - FINAL_RATE) * progress), rng)
                training.advance(0, progress)
            epoch += 1

            if epoch in (1, self.epochs) or epoch % max(self.epochs // CURVE_POINTS, 1) == 0:
                trial = self._validate(learner, training.seed)
                # Episodes that choose the policy are part of its training.
                training.advance(int(trial.length.sum()) * self.keep_best, epoch / self.epochs)
                mean_return = trial.returns.mean(axis=0)
                expected = float(welfare.value(trial.returns).mean())
                of_mean = float(welfare.value(mean_return))
                training.log(welfare=expected, welfare_of_mean=of_mean, **learner.curves(trial))
                tie_break = float(welfare.smoothed(mean_return, RETURN_FLOOR * task.reward_scale))
                score = (expected, tie_break) if self.keep_best else epoch
                best.offer(score, partial(arrays_of, learner.actor))
            training.checkpoint(state)
        return self.load(task, welfare, best.arrays)

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        from morlrun.algos.deep.learner import ActorPolicy

        learner = self._untrained(task, welfare, np.random.default_rng(0), "cpu")
        return ActorPolicy(learner, arrays, self.greedy)

    def _untrained(
        self, task: Task, welfare: Welfare, rng: np.random.Generator, device: str
    ) -> "Learner":
        from morlrun.algos.deep.encoder import ObservationEncoder, choose_device
        from morlrun.algos.deep.networks import NetworkSpec

        encoder = ObservationEncoder(task, self.max_steps, choose_device(device))
        spec = NetworkSpec(encoder, self.embedding, self.hidden, rng)
        return self.learner(spec, welfare).to(encoder.device)

    def _validate(self, learner: "Learner", seed: int) -> "Rollout":
        """The global policy on the same validation episodes each time."""
        from morlrun.algos.deep.experience import collect

        task = learner.encoder.task
        rng = random_stream(seed, Stream.TRAINING).spawn(1)[0]
        count = min(task.population("validation") or VALIDATION_EPISODES, MAX_VALIDATION_USERS)
        episodes = task.start(count, rng, "validation")
        act = partial(learner.act, rng=None if self.greedy else rng)
        return collect(learner.encoder, episodes, act)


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
