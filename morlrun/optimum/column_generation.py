"""Column generation: the best welfare of any mean return, from above and from below.

A column is the mean return of one policy. The master problem mixes the known columns and offers a
cut that is level with them; the policy that stands highest on that cut gives the next column.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.compiled import compiled
from morlrun.optimum.cuts import Cut, tangent
from morlrun.optimum.game import solve_game
from morlrun.welfare.base import Welfare
from morlrun.welfare.kernels import supergradient
from morlrun.welfare.kinds import CompiledWelfare

_ASCENT_STEPS, _SECANT_STEPS = 2000, 40
_LEVEL = 1e-9  # columns this close on the gradient leave nothing to climb
_OVERSHOOT, _LEAST_SECANT = 0.1, 0.1
_RESTART_SHARE = 0.001  # spread over all columns before an ascent, to leave an edge
_GAMES = 12
_KEPT_CUTS = 150
_UNUSED = 1e-12
_FLOOR = 1e-4
_NUDGE = 1e-5  # off a kink, so that the tangents on each side of it are found
_GAP_PARTS = 100  # a cut need be level only to one such part of the gap that is left
_BASE_ROUNDS, _ROUNDS_PER_OBJECTIVE, _MOST_STALLS = 100, 10, 8


@compiled()
def _frank_wolfe(
    rule: CompiledWelfare, columns: FloatArray, shares: FloatArray, steps: int
) -> None:
    """Improve the `shares` `[columns]` of `columns` `[columns, objectives]` in place.

    Each step moves a share from the worst column in use to the best.
    """
    count, width = columns.shape
    point, probe, weights = np.zeros(width), np.zeros(width), np.zeros(width)
    for column in range(count):
        for objective in range(width):
            point[objective] += shares[column] * columns[column, objective]
    for _ in range(steps):
        supergradient(rule, point, weights)
        best, worst, highest, lowest = 0, 0, -np.inf, np.inf
        for column in range(count):
            score = 0.0
            for objective in range(width):
                score += weights[objective] * columns[column, objective]
            if score > highest:
                best, highest = column, score
            if score < lowest and shares[column] > 0:
                worst, lowest = column, score
        if not highest - lowest > _LEVEL * abs(highest):
            return
        # Move as much as still climbs. The secant is capped, as slopes are infinite at an edge.
        moved, start_slope = shares[worst], highest - lowest
        for _ in range(_SECANT_STEPS):
            for objective in range(width):
                change = columns[best, objective] - columns[worst, objective]
                probe[objective] = point[objective] + moved * change
            supergradient(rule, probe, weights)
            slope = 0.0
            for objective in range(width):
                slope += weights[objective] * (columns[best, objective] - columns[worst, objective])
            if slope >= -_OVERSHOOT * start_slope:
                break
            moved *= max(_LEAST_SECANT, start_slope / (start_slope - slope))
        else:
            return
        shares[best] += moved
        shares[worst] -= moved
        point, probe = probe, point


class MasterProblem:
    """Returns `columns` `[columns, objectives]`, and their best mixture found so far."""

    def __init__(self, welfare: Welfare, extent: FloatArray) -> None:
        self._welfare, self._extent = welfare, np.where(extent > 0, extent, 1.0)
        self.columns: FloatArray = np.empty((0, len(extent)))
        self.shares: FloatArray = np.empty(0)
        self.value = -np.inf
        self._cuts: FloatArray = np.empty((0, 1 + len(extent)))
        self._jitter = np.random.default_rng(0)

    def add(self, column: FloatArray) -> None:
        self.columns = np.vstack([self.columns, column])
        self.shares = np.append(self.shares, float(not len(self.shares)))

    def first_cut(self) -> Cut:
        """A cut to start from, with every objective at its own scale."""
        return self._add_tangent(self._extent * np.linspace(0.5, 0.501, len(self._extent)))

    def lowest_cut(self, tolerance: float) -> Cut:
        """A cut above the welfare that rises at most `tolerance` above it over the columns."""
        self._consider(self.shares)
        if not self._welfare.is_polyhedral:
            shares = (1 - _RESTART_SHARE) * self.shares + _RESTART_SHARE / len(self.shares)
            _frank_wolfe(self._welfare.compiled(), self.columns, shares, _ASCENT_STEPS)
            self._consider(shares)
        cut = self._add_tangent(self.shares @ self.columns)
        # On a kink no single tangent is level with the columns, but a mixture of them is.
        for _ in range(_GAMES):
            if cut.offset + (self.columns @ cut.weights).max() <= self.value + tolerance:
                break
            blend, shares = solve_game(self._cuts[:, :1] + self._cuts[:, 1:] @ self.columns.T)
            blended = blend @ self._cuts
            cut = Cut(float(blended[0]), blended[1:])
            age = np.arange(len(blend))[::-1]
            self._cuts = self._cuts[(blend > _UNUSED) | (age < _KEPT_CUTS)]
            between = (shares + self.shares) / 2
            for candidate in (shares, between):
                self._consider(candidate)
                nudge = 1 + _NUDGE * self._jitter.standard_normal(len(self._extent))
                self._add_tangent(candidate @ self.columns * nudge)
        return cut

    def _consider(self, shares: FloatArray) -> None:
        value = float(self._welfare.value(shares @ self.columns))
        if value > self.value:
            self.shares, self.value = shares, value

    def _add_tangent(self, point: FloatArray) -> Cut:
        """Keep and return the tangent at `point`, moved off 0, where slopes may be infinite."""
        seen = np.abs(self.columns).max(axis=0, initial=0)
        # Differences lose their digits nearer to 0 than exact slopes do.
        unseen = self._extent * (_FLOOR if self._welfare.is_homogeneous else 1)
        floor = _FLOOR * np.where(seen > 0, seen, unseen)
        low = point < floor if self._welfare.clips else np.abs(point) < floor
        if not self._welfare.is_polyhedral:
            point = np.where(low, floor * self._jitter.uniform(0.9, 1, len(floor)), point)
        cut = tangent(self._welfare, point, self._extent)
        row = np.append(cut.offset, cut.weights)
        if np.isfinite(row).all():
            self._cuts = np.vstack([self._cuts, row])
        elif len(self._cuts):
            return Cut(float(self._cuts[-1, 0]), self._cuts[-1, 1:])
        return cut


class Response(NamedTuple):
    """The answer to "how high can this cut be at a policy's mean return?"."""

    ceiling: float
    """Proven: no policy passes it."""
    column: FloatArray
    """The mean return `[objectives]` of a policy at or near it. It only guides the search."""


class Proof(NamedTuple):
    ceiling: float
    cut: Cut
    """The one that proves `ceiling`."""


def generate_columns(
    master: MasterProblem,
    respond: Callable[[Cut], Response],
    tolerance: float,
    go_on: Callable[[], bool],
) -> Proof:
    """Add columns to `master` until its value is within a relative `tolerance` of the best.

    There is at least one round, and a further one only while `go_on()`.
    """
    cut = master.lowest_cut(0.0) if len(master.columns) else master.first_cut()
    ceiling, proof, stalled = np.inf, cut, 0
    for _ in range(_BASE_ROUNDS + _ROUNDS_PER_OBJECTIVE * len(cut.weights)):
        if not np.isfinite(cut.offset):
            break
        response = respond(cut)
        if response.ceiling < ceiling:
            ceiling, proof = response.ceiling, cut
        close = tolerance * abs(ceiling)
        known = (master.columns @ cut.weights).max(initial=-np.inf)
        if response.column @ cut.weights > known + close / 2:
            master.add(response.column)
        else:
            stalled += 1
            if cut.offset + known <= master.value + close or stalled > _MOST_STALLS:
                break
        gap = min(ceiling - master.value, abs(ceiling))
        cut = master.lowest_cut(max(close / 2, gap / _GAP_PARTS))
        if ceiling <= master.value + close or not go_on():
            break
    return Proof(float(ceiling), proof)
