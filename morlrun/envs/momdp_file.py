"""A CSV file of transitions, checked row by row and turned into the array model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.envs.model import PROBABILITY_TOLERANCE
from morlrun.envs.named import NamedTask, TransitionFile, nearest_names
from morlrun.envs.transition_rows import TransitionRows, some
from morlrun.errors import UserError
from morlrun.readers.csv_layout import loosely
from morlrun.readers.csv_table import shown

_FLOAT_ERROR = 1e-9
_ROUNDED_DECIMALS = range(6, 1, -1)
_LARGEST_ROUNDING = 0.025  # of a sum; past it, a missing row is the likelier cause


def read_task(
    path: Path, settings: TransitionFile, column: str, starts: Sequence[str], horizon: int
) -> NamedTask:
    """`column` holds the probabilities. Without `starts`, the first row's state is the start."""
    rows = TransitionRows(path, settings, {"probability_column": column}, numeric=[column])
    probability, rounded = _probabilities(rows, column)
    _check_spelling(rows)
    names = rows.names.states
    start = [_start(name, names, rows.n_acting, path) for name in starts or names[:1]]
    task = NamedTask(
        rows.names,
        state=rows.state,
        action=rows.action,
        next_state=rows.next_state,
        probability=probability,
        reward=rows.reward,
        starts=start,
        horizon=horizon,
        gamma=settings.gamma,
    )
    entries = np.bincount(np.append(rows.next_state, start), minlength=len(names))
    task.notes = rows.notes(
        {
            "rounded probabilities were scaled to sum to 1 in the states": rounded,
            "terminal states, which have no rows": names[rows.n_acting :],
            "states that nothing leads to": [names[at] for at in np.flatnonzero(entries == 0)],
        }
    )
    return task


def _probabilities(rows: TransitionRows, column: str) -> tuple[FloatArray, list[str]]:
    """Each row's probability, and the states where a sum missed 1 by no more than rounding can."""
    table, probability = rows.table, rows.numbers[:, 0]
    outside = (probability < 0) | (probability > 1 + PROBABILITY_TOLERANCE)
    if outside.any():
        raise table.cell_error(outside.argmax(), column, "must be from 0 to 1 (or 100%)")
    pair = rows.state.astype(np.int64) * rows.names.action_codes.shape[1] + rows.action
    totals = np.bincount(pair, probability)[pair]
    rounded = np.flatnonzero(np.abs(totals - 1) > _FLOAT_ERROR)
    _, group, counts = np.unique(pair[rounded], return_inverse=True, return_counts=True)
    written, allowed = probability[rounded], np.zeros(len(counts))
    for decimals in _ROUNDED_DECIMALS:
        longer = np.abs(written - written.round(decimals)) > _FLOAT_ERROR
        fits = np.bincount(group, longer) == 0
        allowed[fits] = counts[fits] * 0.5 * 10.0**-decimals - _FLOAT_ERROR
    allowed = allowed.clip(PROBABILITY_TOLERANCE, _LARGEST_ROUNDING)
    wrong = np.abs(totals[rounded] - 1) > allowed[group]
    if wrong.any():
        row = rounded[wrong.argmax()]
        raise table.error(
            row,
            f"the probabilities of state {shown(rows.names.states[rows.state[row]])}, action "
            f"{shown(rows.names.actions[rows.actions.codes[row]])} sum to {totals[row]:.7g} over "
            f"{np.count_nonzero(pair == pair[row])} row(s); make them sum to 1",
        )
    probability[rounded] /= totals[rounded]
    return probability, [rows.names.states[state] for state in np.unique(rows.state[rounded])]


def _start(name: str, names: list[str], n_acting: int, path: Path) -> int:
    fitting = [name] if name in names else [one for one in names if loosely(one) == loosely(name)]
    if len(fitting) != 1:
        near = nearest_names(name, names[:n_acting])
        raise UserError(f"start={shown(name)} is not a state of {path}; choose from {some(near)}")
    state = names.index(fitting[0])
    if state >= n_acting:
        raise UserError(f"start={shown(name)} has no rows in {path}; choose a state with actions")
    return state


def _check_spelling(rows: TransitionRows) -> None:
    """`Low` beside `low` would silently be a dead end or an island, unless both are in full use."""
    moves = rows.next_state[rows.next_state != rows.state]
    in_use = np.bincount(moves, minlength=len(rows.names.states)) > 0
    in_use[rows.n_acting :] = False
    for first, other in rows.states.lookalikes():
        if not in_use[other]:
            raise rows.misspelt_state(other, first)
        if not in_use[first]:
            raise rows.misspelt_state(first, other)
