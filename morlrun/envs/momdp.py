"""A user's own task, from a CSV file of transitions."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from morlrun.arrays import NamedArrays
from morlrun.envs.model import TabularTask, text_array, text_of
from morlrun.envs.named import NamedTask, Names, StateName, TransitionFile
from morlrun.envs.transitions import Transitions
from morlrun.files import file_digest
from morlrun.readers.files import ColumnName
from morlrun.settings import Horizon

EXAMPLE = Path(__file__).parent / "data" / "reservoir.csv"


class Momdp(TransitionFile):
    probability_column: ColumnName
    start: StateName | Annotated[list[StateName], Field(min_length=1)] | None
    horizon: Horizon

    def fingerprint(self) -> str:
        return super().fingerprint() if self.path else file_digest(EXAMPLE)

    def labels(self) -> list[str]:
        return [] if self.path else ["invented example"]

    def build(self, seed: int) -> NamedTask:
        from morlrun.envs.momdp_file import read_task

        starts = [self.start] if isinstance(self.start, str) else self.start or []
        return read_task(self.path or EXAMPLE, self, self.probability_column, starts, self.horizon)

    def model_arrays(self, task: TabularTask) -> NamedArrays:
        assert isinstance(task, NamedTask)
        rest = {"starts": task.starts, "notes": text_array(task.notes)}
        return {**task.names.arrays(), **task.transitions._asdict(), **rest}

    def restore(self, arrays: NamedArrays) -> NamedTask:
        names = Names.load(arrays)
        stored = Transitions(*(arrays[name] for name in Transitions._fields))
        state, action = np.divmod(stored.pairs(), names.action_codes.shape[1])
        task = NamedTask(
            names,
            state=state,
            action=action,
            next_state=stored.next_state,
            probability=stored.probability,
            reward=stored.reward,
            starts=arrays["starts"],
            horizon=self.horizon,
            gamma=self.gamma,
        )
        # Scaling them to a sum of 1 a second time may have changed a last digit.
        task.transitions.probability[:] = stored.probability[stored.probability != 0]
        task.notes = tuple(text_of(arrays["notes"]))
        return task
