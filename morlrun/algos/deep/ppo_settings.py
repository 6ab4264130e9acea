"""The settings of `algo=ppo` and `algo=eupg`, which the loop and the update both read."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from morlrun.algos.base import Algorithm
from morlrun.algos.deep.train import Count, Share, Steps, Strength, Width
from morlrun.envs.base import Task
from morlrun.errors import NotApplicableError
from morlrun.limits import require_memory
from morlrun.settings import Discount, Probability
from morlrun.welfare.base import Welfare

BATCHES = 120  # `envs=null` aims at this many in a training
FEWEST_ENVS, MOST_ENVS = 8, 256
REPLAYED_STEPS, MOST_PASSES = 2_000_000, 4  # for `passes=null`; twice as many if continuous
MANY_HORIZONS = 2000  # in `steps`, from which the critic is trusted
NEAR_DISCOUNT, FAR_DISCOUNT = 0.99, 0.999  # for `discount=null`
USUAL_LAMBDA, WARY_LAMBDA = 0.95, 0.98  # for `gae_lambda=null`
_BYTES_A_NUMBER = 36  # a float32 weight or activation, with its gradient, moments and copies


class PpoSettings(Algorithm):
    takes_continuous_actions: ClassVar[bool] = True
    uses_device: ClassVar[bool] = True

    steps: Steps
    criterion: Literal["episode", "mean"]
    envs: Annotated[int, Field(ge=1, le=65_536)] | None
    rollout_steps: Count | None
    passes: Count | None
    minibatches: Count
    hidden: Width
    learning_rate: Share
    discount: Discount | None
    gae_lambda: Probability | None
    clip: Share
    temperature: Strength
    critic: bool
    paired: bool
    weight_rate: Strength
    greedy: bool | None

    def n_envs(self) -> int:
        if self.envs or self.rollout_steps is None:
            return min(self.envs or FEWEST_ENVS, self.steps)
        wanted = self.steps // (BATCHES * self.rollout_steps)
        return min(max(wanted - wanted % FEWEST_ENVS, FEWEST_ENVS), MOST_ENVS, self.steps)

    def n_passes(self, task: Task) -> int:
        """Where steps are plentiful, a new one is cheaper and better than another pass."""
        replayed = REPLAYED_STEPS * (1 if task.action_box is None else 2)
        return self.passes or min(max(round(replayed / self.steps), 1), MOST_PASSES)

    def pairs_envs(self) -> bool:
        return self.paired and self.n_envs() % 2 == 0

    def critic_discount(self, task: Task) -> float:
        """A discount favours early rewards, but without one a critic needs many whole episodes."""
        return self.discount or (FAR_DISCOUNT if self._many_horizons(task) else NEAR_DISCOUNT)

    def critic_lambda(self, task: Task) -> float:
        """In continuous control, a young critic misses the fall that follows a lunge."""
        if self.gae_lambda is not None:
            return self.gae_lambda
        return USUAL_LAMBDA if task.action_box is None or self._many_horizons(task) else WARY_LAMBDA

    def _many_horizons(self, task: Task) -> bool:
        return self.steps >= MANY_HORIZONS * task.horizon

    def check(self, task: Task, welfare: Welfare) -> None:
        batch = min(self.n_envs() * (self.rollout_steps or task.horizon), self.steps)
        numbers = (batch + task.n_codes + self.hidden) * self.hidden
        require_memory(
            _BYTES_A_NUMBER * (numbers + batch * len(task.objectives)) + batch * task.n_actions,
            f"a batch of {batch:,} steps",
            "lower envs, rollout_steps or hidden",
            NotApplicableError,
        )

    def holds_gil(self, task: Task) -> bool:
        return True
