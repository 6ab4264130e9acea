"""Tasks from a user's file, whose states and actions have names."""

import difflib
import unicodedata
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from morlrun.arrays import IntArray, NamedArrays
from morlrun.envs.model import TabularEnvironment, TabularTask, text_array, text_of
from morlrun.errors import UserError
from morlrun.readers.files import ColumnName, Encoding
from morlrun.settings import Discount, InputPath

UNNAMED = -1
_SUGGESTED_AMONG = 10_000

StateName = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


class Names(NamedTuple):
    objectives: list[str]
    states: list[str]
    actions: list[str]
    action_codes: IntArray
    """`[states, action numbers]`: a place in `actions`, or `UNNAMED`."""

    def arrays(self) -> NamedArrays:
        return {"names": text_array(self[:3]), "action_codes": self.action_codes}

    @classmethod
    def load(cls, arrays: NamedArrays) -> Self:
        objectives, states, actions = text_of(arrays["names"])
        return cls(objectives, states, actions, arrays["action_codes"])


def nearest_names(name: str, names: list[str]) -> list[str]:
    """Those that a mistyped name may have meant, or else all."""
    return difflib.get_close_matches(name, names[:_SUGGESTED_AMONG]) or names


def number_actions(state: IntArray, code: IntArray, n_states: int) -> tuple[IntArray, IntArray]:
    """The action number of each row, and `Names.action_codes`."""
    n_codes = int(code.max()) + 1
    key = state.astype(np.int64) * n_codes + code
    few = n_states * n_codes <= len(key)  # A table of every pair then beats sorting the rows.
    pairs = np.flatnonzero(np.bincount(key)) if few else np.unique(key)
    pair_state, pair_code = np.divmod(pairs, n_codes)
    # Where actions are named after places, one number for each name would make a vast table.
    slot = np.arange(len(pairs)) - np.searchsorted(pair_state, pair_state)
    number = pair_code if n_codes <= 2 * (slot.max() + 1) else slot
    codes = np.full((n_states, number.max() + 1), UNNAMED)
    codes[pair_state, number] = pair_code
    return code if number is pair_code else number[np.searchsorted(pairs, key)], codes


class NamedTask(TabularTask):
    """States are numbered as they first appear in the file's `state`, and then in `next_state`."""

    def __init__(self, names: Names, **model: Any) -> None:
        super().__init__(objectives=names.objectives, n_states=len(names.states), **model)
        self.names, self.state_names = names, names.states

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: state for state, name in enumerate(self.state_names)}

    def state_number(self, name: str) -> int:
        # The reader composes accents, which a keyboard or a file system may not.
        state = self._numbers.get(unicodedata.normalize("NFC", name.strip()))
        if state is None:
            near = ", ".join(map(repr, nearest_names(name, self.state_names)[:3]))
            raise UserError(f"{name!r} is not a state of this task; it has {near}, among others")
        return state

    def actions_of(self, state: int) -> dict[int, str]:
        """The legal actions of a state, by number, with the file's names for them."""
        codes = self.names.action_codes[state]
        return {int(a): self.names.actions[codes[a]] for a in np.flatnonzero(self.mask[state])}


class TransitionFile(TabularEnvironment):
    """The settings of a file with one row for each transition."""

    path: InputPath | None
    encoding: Encoding | None
    state_column: ColumnName
    action_column: ColumnName
    next_state_column: ColumnName
    reward_columns: ColumnName | Annotated[list[ColumnName], Field(min_length=1)] | None
    gamma: Discount
