"""The settings that every tabular learner has."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import AfterValidator, Field

from morlrun.algos.base import Algorithm, Policy, Training
from morlrun.algos.tabular.method import COPIES, Method
from morlrun.arrays import NamedArrays
from morlrun.envs.base import Capability, Task
from morlrun.envs.model import TabularTask
from morlrun.errors import NotApplicableError, UserError
from morlrun.limits import require_memory
from morlrun.settings import Probability
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.tabular.policy import TablePolicy
    from morlrun.algos.tabular.trainer import Trainer

Share = Annotated[float, Field(gt=0, le=1)]

_FEWEST_PAIRS, _MOST_STEPS = 500, 50_000_000  # the limits on what `episodes=null` stands for
_EPISODES_WITHOUT_A_MODEL = 5000


def _not_all_zero(weights: list[float]) -> list[float]:
    if not any(weights):
        raise ValueError("no weight is above 0, so all actions would tie; raise at least one")
    return weights


Weights = Annotated[list[Annotated[float, Field(ge=0, le=1e15)]], AfterValidator(_not_all_zero)]


def require_one_for_each_objective(weights: list[float], task: Task) -> None:
    if len(weights) != len(task.objectives):
        raise UserError(
            f"weights={weights} does not fit this task; give {len(task.objectives)} numbers, "
            f"for {', '.join(task.objectives)}"
        )


class QLearning(Algorithm):
    needs: ClassVar[frozenset[Capability]] = frozenset({Capability.FINITE_STATES})
    learns_while_acting: ClassVar[bool] = True

    steps_per_pair: ClassVar[int]
    """How long `episodes=null` trains, for each legal (state, action)."""

    episodes: Annotated[int, Field(ge=1, le=10**9)] | None
    alpha: Share
    alpha_decay: Share
    epsilon: Probability
    epsilon_decay: Probability
    initial_q: Annotated[float, Field(ge=-1e9, le=1e9)]

    @abstractmethod
    def methods(self, task: Task, welfare: Welfare) -> list[Method]:
        """One for each Q-table."""

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        policy = self._untrained(task, self.methods(task, welfare))
        policy.restore(arrays)
        return policy

    def check(self, task: Task, welfare: Welfare) -> None:
        if isinstance(task, TabularTask):
            values = len(self.methods(task, welfare)) * task.mask.size * len(task.objectives)
            require_memory(
                8 * COPIES * values + task.transitions.reward.nbytes,
                f"learning {values:,} Q-values",
                "use a smaller task, or algo=nsw_dqn",
                NotApplicableError,
            )

    def holds_gil(self, task: Task) -> bool:
        return not isinstance(task, TabularTask)

    def episodes_on(self, task: Task) -> int:
        if self.episodes is not None:
            return self.episodes
        if not isinstance(task, TabularTask):
            return _EPISODES_WITHOUT_A_MODEL
        steps = min(self.steps_per_pair * max(int(task.mask.sum()), _FEWEST_PAIRS), _MOST_STEPS)
        return math.ceil(steps / task.horizon)

    def _trainer(self, task: Task, welfare: Welfare, training: Training) -> "Trainer":
        from morlrun.algos.tabular.trainer import Trainer

        return Trainer(
            task, welfare, training, self.episodes_on(task), self.alpha, self.alpha_decay
        )

    def _untrained(self, task: Task, methods: Sequence[Method]) -> "TablePolicy":
        from morlrun.algos.tabular.policy import TablePolicy
        from morlrun.algos.tabular.table import QTable

        rates = self.alpha * self.alpha_decay, self.epsilon, self.epsilon_decay
        return TablePolicy([QTable(task, method, *rates, self.initial_q) for method in methods])
