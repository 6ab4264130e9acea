"""The settings that every tabular learner has."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from morlrun.algos.base import Algorithm, Policy, Training
from morlrun.algos.tabular.method import Method, Rates, Timing
from morlrun.algos.tabular.sizing import (
    COPIES,
    UNLIMITED,
    Budget,
    ensemble_size,
    online_episodes,
    online_timing,
    optimism,
    replay_timing,
)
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

# What each setting of online learning is where it is null. `initial_q` comes from the task.
_ONLINE_DEFAULTS = {"alpha": 1.0, "alpha_decay": 0.1, "epsilon": 0.3, "epsilon_decay": 1.0}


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
    """How long online learning lasts by default, for each legal (state, action) and pass."""

    steps: Annotated[int, Field(ge=1, le=10**13)] | None
    episodes: Annotated[int, Field(ge=1, le=10**9)] | None
    replay: bool | None
    time_aware: bool
    alpha: Share | None
    alpha_decay: Share | None
    epsilon: Probability | None
    epsilon_decay: Probability | None
    initial_q: Annotated[float, Field(ge=-1e9, le=1e9)] | None

    def _online_settings(self) -> list[str]:
        """The settings given that only online learning has."""
        given = [name for name in Rates._fields if getattr(self, name) is not None]
        return given + ([] if self.time_aware else ["time_aware=false"])

    @model_validator(mode="after")
    def _replay_or_online(self) -> Self:
        if self.replay and (online := self._online_settings()):
            raise ValueError(
                f"{online[0]} belongs to online learning and does nothing with replay=true; "
                "leave out one of the two"
            )
        return self

    @property
    def replays(self) -> bool:
        return self.replay is not False and not self._online_settings()

    @property
    def _may_count_steps(self) -> bool:
        return True

    def labels(self) -> list[str]:
        return ["Q-learning by replay (replay=false is online, as published)"] * self.replays

    @abstractmethod
    def methods(self, task: Task, welfare: Welfare) -> list[Method]:
        """One for each Q-table."""

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        policy = self._untrained(task, welfare, Timing(task.horizon, float(task.gamma)))
        policy.restore(arrays)
        return policy

    def check(self, task: Task, welfare: Welfare) -> None:
        if isinstance(task, TabularTask):
            methods, values = self.methods(task, welfare), task.mask.size * len(task.objectives)
            layers = COPIES * self._online_timing(task).layers
            if self.replays:
                timing = replay_timing(task.horizon, task.gamma, 8 * values, methods[0].linear)
                fitting = ensemble_size(timing, 8 * values, timing.layers * int(task.mask.sum()))
                layers += timing.layers * (self._ensemble_size(methods[0]) or fitting)
            require_memory(
                8 * layers * len(methods) * values + task.transitions.reward.nbytes,
                f"learning {len(methods) * values:,} Q-values",
                "use a smaller task, or algo=nsw_dqn",
                NotApplicableError,
            )

    def _ensemble_size(self, method: Method) -> int | None:
        """None leaves it to the trainer."""
        return 1

    def holds_gil(self, task: Task) -> bool:
        return not isinstance(task, TabularTask)

    def _online_timing(self, task: Task) -> Timing:
        if self.time_aware and not self.replays:
            return online_timing(task, self._may_count_steps)
        return Timing(task.horizon, float(task.gamma))

    def _untrained(self, task: Task, welfare: Welfare, timing: Timing) -> "TablePolicy":
        from morlrun.algos.tabular.policy import TablePolicy
        from morlrun.algos.tabular.table import QTable

        defaults = _ONLINE_DEFAULTS | {"initial_q": 0.0 if self.replays else optimism(task)}
        given = self.model_dump(include=set(Rates._fields), exclude_none=True)
        rates, methods = Rates(**defaults | given), self.methods(task, welfare)
        return TablePolicy([QTable(task, method, timing, rates) for method in methods])

    def _trainer(
        self,
        task: Task,
        welfare: Welfare,
        training: Training,
        periods: Sequence[int] = (1,),
        candidates: int = 0,
    ) -> "Trainer":
        from morlrun.algos.tabular.replay_trainer import ReplayTrainer
        from morlrun.algos.tabular.trainer import OnlineTrainer

        timing, episodes = self._online_timing(task), self.episodes
        policy = self._untrained(task, welfare, timing)
        policies = len(policy.tables) * max(candidates, 1)
        if not (episodes or self.steps or self.replays):
            episodes = online_episodes(task, self.steps_per_pair, policies)
        budget = Budget(policies * episodes if episodes else UNLIMITED, self.steps or UNLIMITED)
        size = self._ensemble_size(self.methods(task, welfare)[0])
        trainer = ReplayTrainer if self.replays else OnlineTrainer
        return trainer(task, welfare, training, policy, budget, periods, candidates, size)
