"""Small zero-sum games, by the simplex method.

The games have tens of rows and are solved by the hundred. With scipy's HiGHS in its place a bound
under `ggf` takes two to five times as long, and no bound relies on the answer being optimal.
"""

import numpy as np

from morlrun.arrays import FloatArray

_TOLERANCE = 1e-11
_PIVOTS_PER_STRATEGY = 20


def solve_game(payoff: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The mixtures of the rows' player, who minimises, and the columns', who maximises."""
    n_rows, n_columns = payoff.shape
    # The value lies between these two, so on this scale it lies between 1 and 2.
    lowest, highest = payoff.min(), payoff.max(axis=1).min()
    positive = (payoff - lowest) / (highest - lowest or 1.0) + 1

    # Maximise sum(x) subject to positive.T x <= 1. The duals are the other player's mixture.
    tableau = np.ones((n_columns + 1, n_rows + 1))
    tableau[:-1, :-1], tableau[-1], tableau[-1, -1] = positive.T, -1.0, 0.0
    outside, inside = np.arange(n_rows), n_rows + np.arange(n_columns)
    for _ in range(_PIVOTS_PER_STRATEGY * (n_rows + n_columns)):
        slopes = tableau[-1, :-1] / np.sqrt(1 + np.square(tableau[:-1, :-1]).sum(axis=0))
        entering = slopes.argmin()
        column = tableau[:, entering].copy()
        limiting = np.flatnonzero(column[:-1] > _TOLERANCE)
        if slopes[entering] > -_TOLERANCE or not len(limiting):
            break
        leaving = limiting[((tableau[limiting, -1] + _TOLERANCE) / column[limiting]).argmin()]
        row = tableau[leaving] / column[leaving]
        tableau -= np.outer(column, row)
        tableau[leaving], tableau[:, entering] = row, -column / column[leaving]
        tableau[leaving, entering] = 1 / column[leaving]
        outside[entering], inside[leaving] = inside[leaving], outside[entering]

    solution = np.zeros(n_rows + n_columns)
    solution[inside[inside < n_rows]] = tableau[:-1, -1][inside < n_rows]
    solution[outside[outside >= n_rows]] = tableau[-1, :-1][outside >= n_rows]
    rows, columns = np.split(np.maximum(solution, 0) + 1e-300, [n_rows])
    return rows / rows.sum(), columns / columns.sum()
