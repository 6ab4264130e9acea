"""What files of probabilities and logs share: rows of state, action, next state and rewards."""

import difflib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from morlrun.envs.named import Names, TransitionFile, number_actions
from morlrun.errors import UserError
from morlrun.readers.csv_file import read_table
from morlrun.readers.csv_layout import column_key
from morlrun.readers.csv_table import Table, shown

_REWARD = re.compile(r"reward(?:[\s_-]+(.+))?", re.IGNORECASE)
_LARGEST_REWARD = 1e100
_LISTED = 5


def some(names: Sequence[str]) -> str:
    """The first few of a user's names, for a message."""
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(shown, names[:_LISTED])) + more


class TransitionRows:
    """`further` are the other columns that the file needs, by their settings. `numeric` are those
    of them that hold numbers, and `optional` those that it may have.
    """

    def __init__(
        self,
        path: Path,
        settings: TransitionFile,
        further: Mapping[str, str],
        numeric: Sequence[str] = (),
        optional: Sequence[str] = (),
    ) -> None:
        self._state_columns = (settings.state_column, settings.next_state_column)
        columns = {
            "state_column": settings.state_column,
            "action_column": settings.action_column,
            "next_state_column": settings.next_state_column,
            **further,
        }
        chosen = settings.reward_columns
        rewards = [chosen] if isinstance(chosen, str) else chosen or []
        required = [*columns.values(), *rewards]
        keys = list(map(column_key, required))
        for name, key in zip(required, keys, strict=True):
            if keys.count(key) > 1:
                raise UserError(f"two settings name the column {shown(name)}; give each its own")
        mend = (
            f"rename a column, or name yours with {', '.join(columns)} or reward_columns "
            "(env=momdp takes probabilities, and env=log episodes)"
        )
        self.table = table = read_table(path, required, mend=mend, encoding=settings.encoding)
        known = {*keys, *map(column_key, optional)}
        others = [name for name in table.names if column_key(name) not in known]
        rewards = rewards or _reward_columns(table, others)
        self._ignored = [name for name in others if name not in rewards]

        numbers = table.numbers(*numeric, *rewards, fractions=True)
        self.numbers, self.reward = numbers[:, : len(numeric)], numbers[:, len(numeric) :]
        if max(self.reward.max(), -self.reward.min()) > _LARGEST_REWARD:
            row, column = np.argwhere(np.abs(self.reward) > _LARGEST_REWARD)[0]
            raise table.cell_error(row, rewards[column], "is too large; rescale it")
        self.states = table.labels(*self._state_columns)
        self.actions = table.labels(settings.action_column)
        self.state, self.next_state = self.states.codes.reshape(2, -1)
        self.n_acting = int(self.state.max()) + 1
        """The states below this number have rows of their own."""
        self.action, codes = number_actions(self.state, self.actions.codes, len(self.states.names))
        objectives = [_objective(name) for name in rewards]
        if len(set(objectives)) < len(objectives):
            raise UserError(f"{path}: two of {some(rewards)} name one objective; rename one")
        self.names = Names(objectives, self.states.names, self.actions.names, codes)

    def notes(self, listed: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
        """The reader's notes, and one for each list of names that is not empty."""
        every = {"columns ignored": self._ignored, **listed}
        return (*self.table.notes, *(f"{what}: {some(of)}" for what, of in every.items() if of))

    def misspelt_state(self, wrong: int, right: int) -> UserError:
        column, row = divmod(int((self.states.codes == wrong).argmax()), self.table.n_rows)
        problem = f"is also written {shown(self.states.names[right])}; spell each state in one way"
        return self.table.cell_error(row, self._state_columns[column], problem)


def _objective(column: str) -> str:
    found = _REWARD.fullmatch(column)
    return (found and found[1]) or column


def _reward_columns(table: Table, names: list[str]) -> list[str]:
    mend = "call each objective's column reward_<name>, or list them in reward_columns"
    fitting = {name: found for name in names if (found := _REWARD.fullmatch(name))}
    # Beside reward_<name>, a plain `reward` is more likely their sum than another objective.
    rewards = [name for name, found in fitting.items() if found[1] or len(fitting) == 1]
    for name in names:
        words = re.split(r"[\W_]+", name.casefold())
        if name not in rewards and difflib.get_close_matches("reward", words, cutoff=0.8):
            raise UserError(f"{table.source}: rename or remove the column {shown(name)}; {mend}")
    if not rewards:
        raise UserError(f"{table.source} has no reward column; {mend}")
    return rewards
