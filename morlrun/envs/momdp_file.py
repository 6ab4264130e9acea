"""A CSV file of transitions, checked row by row and turned into the array model."""

import difflib
import re
from pathlib import Path

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.envs.model import PROBABILITY_TOLERANCE, TabularTask
from morlrun.errors import UserError
from morlrun.readers.csv_file import read_table
from morlrun.readers.csv_layout import column_key
from morlrun.readers.csv_table import Labels, Table, loosely, shown

_COLUMNS = ("state", "action", "next_state", "probability")
_REWARD = re.compile(r"reward[\s_-]+(.+)", re.IGNORECASE)
_FORM = f"a task has the columns {', '.join(_COLUMNS)}, and one reward_<name> for each objective"
_LARGEST_REWARD = 1e100


class FileTask(TabularTask):
    """States are numbered as they first appear in `state`, and then in `next_state`."""

    def __init__(self, path: Path, starts: list[str] | None, horizon: int, gamma: float) -> None:
        table = read_table(path, _COLUMNS, mend=_FORM)
        objectives, ignored = _objectives(table)
        numbers = table.numbers("probability", *objectives)
        huge = np.abs(numbers[:, 1:]) > _LARGEST_REWARD
        if huge.any():
            row, column = np.argwhere(huge)[0]
            raise table.cell_error(row, list(objectives)[column], "is too large; rescale it")
        states, actions = table.labels("state", "next_state"), table.labels("action")
        state, next_state = states.codes.astype(np.int64).reshape(2, -1)
        pairs, pair = np.unique(state * len(actions.names) + actions.codes, return_inverse=True)
        _check_probabilities(table, pair, numbers[:, 0])

        n_acting = int(state.max()) + 1
        start = [_start(name, states.names, n_acting, path) for name in starts or states.names[:1]]
        entered = np.bincount(np.append(next_state, start), minlength=len(states.names)) > 0
        _check_spelling(table, states, entered, n_acting)

        pair_state, pair_action = np.divmod(pairs, len(actions.names))
        # Where actions are named after places, one number for each name would make a vast table.
        slot = np.arange(len(pairs)) - np.searchsorted(pair_state, pair_state)
        number = pair_action if len(actions.names) <= 2 * (slot.max() + 1) else slot
        super().__init__(
            objectives=list(objectives.values()),
            state=state,
            action=number[pair],
            next_state=next_state,
            probability=numbers[:, 0],
            reward=numbers[:, 1:],
            starts=start,
            horizon=horizon,
            gamma=gamma,
        )
        self.state_names = states.names
        self._action_names = actions.names
        self._name_of = np.full(self.mask.shape, -1)
        self._name_of[pair_state, number] = pair_action
        listed = {
            "columns ignored": ignored,
            "terminal states, which have no rows": states.names[n_acting:],
            "states that nothing leads to": [states.names[at] for at in np.flatnonzero(~entered)],
        }
        self.notes = tuple(f"{what}: {_some(names)}" for what, names in listed.items() if names)

    def actions_of(self, state: int) -> dict[int, str]:
        """The legal actions of a state, by number, with the file's names for them."""
        codes = enumerate(self._name_of[state])
        return {action: self._action_names[code] for action, code in codes if code >= 0}


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(map(shown, names[:5])) + more


def _objectives(table: Table) -> tuple[dict[str, str], list[str]]:
    """Each reward column with its objective's name, and the columns that mean nothing here."""
    known = set(map(column_key, _COLUMNS))
    others = [name for name in table.names if column_key(name) not in known]
    objectives = {name: found[1] for name in others if (found := _REWARD.fullmatch(name))}
    ignored = [name for name in others if name not in objectives]
    for name in ignored:
        if difflib.get_close_matches("reward", re.split(r"[\W_]+", name.casefold()), cutoff=0.8):
            raise UserError(f"{table.source}: rename or remove the column {shown(name)}; {_FORM}")
    if not objectives:
        raise UserError(f"{table.source} has no reward column; {_FORM}")
    return objectives, ignored


def _check_probabilities(table: Table, pair: IntArray, probability: FloatArray) -> None:
    outside = (probability < 0) | (probability > 1 + PROBABILITY_TOLERANCE)
    if outside.any():
        raise table.cell_error(outside.argmax(), "probability", "must be from 0 to 1 (or 100%)")
    totals = np.bincount(pair, probability)[pair]
    wrong = np.abs(totals - 1) > PROBABILITY_TOLERANCE
    if wrong.any():
        row = int(wrong.argmax())
        state, action = (shown(table.texts(name)[row].as_py()) for name in ("state", "action"))
        raise table.error(
            row,
            f"the probabilities of state {state}, action {action} sum to {totals[row]:.7g} over "
            f"{np.count_nonzero(pair == pair[row])} row(s); make them sum to 1",
        )


def _start(name: str, names: list[str], n_acting: int, path: Path) -> int:
    fitting = [name] if name in names else [one for one in names if loosely(one) == loosely(name)]
    if len(fitting) != 1:
        near = difflib.get_close_matches(name, names[: min(n_acting, 10_000)]) or names[:n_acting]
        raise UserError(f"start={shown(name)} is not a state of {path}; choose from {_some(near)}")
    state = names.index(fitting[0])
    if state >= n_acting:
        raise UserError(f"start={shown(name)} has no rows in {path}; choose a state with actions")
    return state


def _check_spelling(table: Table, states: Labels, entered: BoolArray, n_acting: int) -> None:
    """`Low` beside `low` would silently be a dead end or an island, unless both are in full use."""
    for first, other in states.lookalikes():
        if other >= n_acting or not (entered[first] and entered[other]):
            column, row = divmod(int((states.codes == other).argmax()), table.n_rows)
            problem = f"is also written {shown(states.names[first])}; spell each state in one way"
            raise table.cell_error(row, ("state", "next_state")[column], problem)
