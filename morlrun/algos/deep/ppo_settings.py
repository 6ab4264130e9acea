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

BATCHES = 240  # `envs=null` aims at this many in a training
FEWEST_ENVS, MOST_ENVS = 8, 256
REPLAYED_STEPS, MOST_PASSES = 4_000_000, 4  # for `passes=null`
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
    discount: Discount
    gae_lambda: Probability
    clip: Share
    temperature: Strength
    critic: bool
    weight_rate: Strength
    greedy: bool | None

    def n_envs(self) -> int:
        if self.envs or self.rollout_steps is None:
            return min(self.envs or FEWEST_ENVS, self.steps)
        wanted = self.steps // (BATCHES * self.rollout_steps)
        return min(max(wanted - wanted % FEWEST_ENVS, FEWEST_ENVS), MOST_ENVS, self.steps)

    def n_passes(self) -> int:
        """Where steps are plentiful, a new one is cheaper and better than another pass."""
        return self.passes or min(max(round(REPLAYED_STEPS / self.steps), 1), MOST_PASSES)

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
