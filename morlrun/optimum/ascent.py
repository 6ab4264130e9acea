"""The best mixture of given returns under a smooth welfare, by pairwise Frank-Wolfe steps."""

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.compiled import compiled
from morlrun.welfare.kernels import supporting_weights
from morlrun.welfare.kinds import CompiledWelfare


@compiled()
def ascend(rule: CompiledWelfare, columns: FloatArray, shares: FloatArray, steps: int) -> None:
    """Improve the `shares` `[columns]` of `columns` `[columns, objectives]` in place."""
    count, width = columns.shape
    point, probe, weights = np.zeros(width), np.zeros(width), np.zeros(width)
    for column in range(count):
        for objective in range(width):
            point[objective] += shares[column] * columns[column, objective]
    for _ in range(steps):
        supporting_weights(rule, point, weights)
        best, worst, highest, lowest = 0, 0, -np.inf, np.inf
        for column in range(count):
            score = 0.0
            for objective in range(width):
                score += weights[objective] * columns[column, objective]
            if score > highest:
                best, highest = column, score
            if score < lowest and shares[column] > 0:
                worst, lowest = column, score
        if not highest - lowest > 1e-9 * abs(highest):
            return
        # Move as much as still climbs. The secant is capped, as slopes are infinite at an edge.
        moved, start_slope = shares[worst], highest - lowest
        for _ in range(40):
            for objective in range(width):
                change = columns[best, objective] - columns[worst, objective]
                probe[objective] = point[objective] + moved * change
            supporting_weights(rule, probe, weights)
            slope = 0.0
            for objective in range(width):
                slope += weights[objective] * (columns[best, objective] - columns[worst, objective])
            if slope >= -0.1 * start_slope:
                break
            moved *= max(0.1, start_slope / (start_slope - slope))
        else:
            return
        shares[best] += moved
        shares[worst] -= moved
        point, probe = probe, point
