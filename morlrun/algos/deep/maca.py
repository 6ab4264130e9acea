"""`algo=maca`: the multi-objective actor-critic with attention.

The update is in `maca_update.py`.
"""

from typing import TYPE_CHECKING, Literal

from morlrun.algos.deep.train import OffPolicy, Strength
from morlrun.envs.base import Task
from morlrun.settings import Probability
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.deep.learner import Learner
    from morlrun.algos.deep.networks import NetworkSpec


class Maca(OffPolicy):
    """An actor-critic block for each objective, under a global attention layer."""

    temperature: Strength
    attention: bool
    merge: Probability | None
    shared_replay: bool
    single_block: bool
    criterion: Literal["episode", "mean"]

    def ensemble_size(self, task: Task) -> int:
        return 1 if self.single_block else len(task.objectives)

    def learner(self, spec: "NetworkSpec", welfare: Welfare) -> "Learner":
        from morlrun.algos.deep.maca_update import MacaLearner, MacaSettings

        own = MacaSettings._make(getattr(self, name) for name in MacaSettings._fields)
        return MacaLearner(self, own, spec, welfare)
