"""The best welfare among mixtures of known returns: column generation's master problem."""

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.optimum.ascent import ascend
from morlrun.optimum.game import solve_game
from morlrun.optimum.planes import Plane, is_polyhedral, tangent
from morlrun.welfare.base import Welfare
from morlrun.welfare.kinds import USER

_ASCENT_STEPS = 2000
_CUTS = 12
_KEPT_PLANES = 150
_FLOOR = 1e-4


class Hull:
    """Returns `columns` `[columns, objectives]`, and their best mixture found so far."""

    def __init__(self, welfare: Welfare, extent: FloatArray) -> None:
        self._welfare, self._extent = welfare, np.where(extent > 0, extent, 1.0)
        self.columns: FloatArray = np.empty((0, len(extent)))
        self.shares: FloatArray = np.empty(0)
        self.value = -np.inf
        self._planes: FloatArray = np.empty((0, 1 + len(extent)))
        self._jitter = np.random.default_rng(0)

    def add(self, column: FloatArray) -> None:
        self.columns = np.vstack([self.columns, column])
        self.shares = np.append(self.shares, float(not len(self.shares)))

    def first_plane(self) -> Plane:
        """A plane to start from, with every objective at its own scale."""
        return self._cut(self._extent * np.linspace(0.5, 0.501, len(self._extent)))

    def lowest_plane(self, tolerance: float) -> Plane:
        """A plane above the welfare that rises at most `tolerance` above it over the hull."""
        self._consider(self.shares)
        if not is_polyhedral(self._welfare):
            shares = 0.999 * self.shares + 0.001 / len(self.shares)
            ascend(self._welfare.compiled(), self.columns, shares, _ASCENT_STEPS)
            self._consider(shares)
        plane = self._cut(self.shares @ self.columns)
        # On a kink no single tangent is level with the hull, but some mixture of tangents is.
        for _ in range(_CUTS):
            if plane.offset + (self.columns @ plane.weights).max() <= self.value + tolerance:
                break
            blend, shares = solve_game(self._planes[:, :1] + self._planes[:, 1:] @ self.columns.T)
            blended = blend @ self._planes
            plane = Plane(float(blended[0]), blended[1:])
            age = np.arange(len(blend))[::-1]
            self._planes = self._planes[(blend > 1e-12) | (age < _KEPT_PLANES)]
            between = (shares + self.shares) / 2
            for candidate in (shares, between):
                self._consider(candidate)
                nudge = 1 + 1e-5 * self._jitter.standard_normal(len(self._extent))
                self._cut(candidate @ self.columns * nudge)
        return plane

    def _consider(self, shares: FloatArray) -> None:
        value = float(self._welfare.value(shares @ self.columns))
        if value > self.value:
            self.shares, self.value = shares, value

    def _cut(self, point: FloatArray) -> Plane:
        """Keep and return the tangent at `point`, moved off 0, where slopes may be infinite."""
        seen = np.abs(self.columns).max(axis=0, initial=0)
        # Differences lose their digits nearer to 0 than exact slopes do.
        unseen = self._extent * (1 if self._welfare.compiled().kind == USER else _FLOOR)
        floor = _FLOOR * np.where(seen > 0, seen, unseen)
        low = point < floor if self._welfare.clips else np.abs(point) < floor
        if not is_polyhedral(self._welfare):
            point = np.where(low, floor * self._jitter.uniform(0.9, 1, len(floor)), point)
        plane = tangent(self._welfare, point, self._extent)
        row = np.append(plane.offset, plane.weights)
        if np.isfinite(row).all():
            self._planes = np.vstack([self._planes, row])
        elif len(self._planes):
            return Plane(float(self._planes[-1, 0]), self._planes[-1, 1:])
        return plane
