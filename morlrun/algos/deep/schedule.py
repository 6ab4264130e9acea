"""When a neural method plays, validates and stops, by a count of epochs or of steps."""

import math
from dataclasses import dataclass

CHECKS = 25  # validations in a training, where the budget allows
FEWEST_CHECKS = 5  # a small budget gets fewer episodes in a check before it gets fewer checks
CHECK_SHARE = 0.2  # of the steps, at most
# An epoch of a few steps would mislead its updates, so a remainder below both is left unused.
UNUSED_SHARE, FEWEST_EPOCH_STEPS = 0.02, 256
CHECK_MARGIN = 1.25  # the last check's episodes may be longer than those before


@dataclass
class Schedule:
    """`steps`, where given, replaces `epochs`. Every field is a number, for checkpoints."""

    steps: float  # infinite where training counts epochs
    epochs: float
    episode_steps: float  # the mean length of the last training episodes
    epoch: float = 0
    spent: float = 0
    check_episodes: float = 0
    check_steps: float = 0  # what a check is expected to take
    checked_at: float = 0

    @property
    def counts_steps(self) -> bool:
        return math.isfinite(self.steps)

    @property
    def progress(self) -> float:
        return self.spent / self.steps if self.counts_steps else self.epoch / self.epochs

    @property
    def steps_to_train(self) -> float:
        """What is left, but for the last check."""
        return self.steps - self.spent - CHECK_MARGIN * self.check_steps

    @property
    def finished(self) -> bool:
        if not self.counts_steps:
            return self.epoch >= self.epochs
        return self.steps_to_train < max(min(UNUSED_SHARE * self.steps, FEWEST_EPOCH_STEPS), 1)

    def plan_checks(self, episodes: int, steps_each: float) -> None:
        """Fix the size of a check, so that all are alike: none where no episode fits."""
        allowed = CHECK_SHARE * self.steps / steps_each
        self.check_episodes = max(int(min(episodes, allowed / FEWEST_CHECKS)), int(allowed >= 1))
        self.check_steps = self.check_episodes * steps_each

    @property
    def check_is_due(self) -> bool:
        if not self.counts_steps:
            return self.epoch in (1, self.epochs) or not self.epoch % max(self.epochs // CHECKS, 1)
        gap = max(self.steps / CHECKS, self.check_steps / CHECK_SHARE)
        # A check just before the last would use up the steps that are kept for that one.
        between = self.spent - self.checked_at >= gap - self.check_steps
        between &= self.steps_to_train > 2 * self.check_steps
        return self.check_episodes > 0 and (self.finished or between)
