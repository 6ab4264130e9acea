"""The search for a few policies that serve every p-mean. `power_means` explains the terms."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.optimum.power_means import POWERS, ROUND_POWERS, Served, share

FIRST_PLACES = (len(POWERS) - 1, int(np.searchsorted(POWERS, 0)), 0)
"""The total, Nash welfare and the minimum."""

_ROUND_PLACES = np.flatnonzero(np.isin(POWERS, ROUND_POWERS))
_WIDE = len(POWERS) // 4
_COARSE = 3  # times the tolerance, for the first outline
_MARGIN = 0.93  # of the tolerance, as a predicted policy is not quite the one that training gives
_WORTH_PLACING = 0.85  # of the tolerance reached so far
_HALVINGS = 14


class Cover(NamedTuple):
    served: list[Served]
    tolerance: float
    """The one asked for, or else the least that the allowed number of policies reach."""


class PortfolioSearch:
    """`train` gives the curves of policies trained at some places, and the ceiling known by then.

    The search outlines the trade-off by bisection, trains where it predicts that the fewest
    policies should lie, and bisects again wherever a better policy may still hide.
    """

    def __init__(
        self,
        train: Callable[[list[int]], tuple[Sequence[FloatArray], FloatArray | None]],
        tolerance: float,
        most_chosen: int,
        most_trained: int,
    ) -> None:
        self._train, self._tolerance = train, tolerance
        self._most_chosen, self._most_trained = most_chosen, most_trained
        self.trained: list[int] = []
        self.curves: FloatArray = np.empty((0, len(POWERS)))
        self.cut_short = False

    def run(self) -> Cover:
        self._add(FIRST_PLACES)
        while self._add(self._gaps(_COARSE * self._tolerance)):
            pass
        cover = self._place()
        # A second try may spare a policy. Where their number is at its limit, it gains too little.
        return self._place() if cover.tolerance <= self._tolerance else cover

    def _place(self) -> Cover:
        self._add(self._well_placed())
        while self._add(self._gaps((cover := self._cover(self.curves)).tolerance)):
            pass
        return cover

    def _add(self, wanted: Sequence[int]) -> bool:
        places = list(wanted[: self._most_trained - len(self.trained)])
        self.cut_short |= len(places) < len(wanted)
        if places:
            curves, self._ceiling = self._train(places)
            self.trained, self.curves = self.trained + places, np.vstack([self.curves, *curves])
        return bool(places)

    def _attainable(self) -> FloatArray:
        """What training might reach: the share of the ceiling that it has at the nearest places."""
        best, every, places = self.curves.max(axis=0), np.arange(len(POWERS)), sorted(self.trained)
        if self._ceiling is None:
            return np.asarray(best[places][np.searchsorted(places, every)])
        reached = np.interp(every, places, share(best, self._ceiling)[places])
        return np.asarray(np.maximum(best, reached * self._ceiling))

    def _stretches(self) -> Iterator[tuple[int, FloatArray, FloatArray, FloatArray]]:
        """For each two neighbours among the trained places: the lower, the best curves at both,
        and the relative lead of the second curve at each place from one to the other.
        """
        for low, high in pairwise(sorted(self.trained)):
            first, second = self.curves[self.curves[:, [low, high]].argmax(axis=0)]
            better = np.maximum(first, second)
            yield low, first, second, (share(second, better) - share(first, better))[low : high + 1]

    def _gaps(self, tolerance: float) -> list[int]:
        """A place in each stretch where a policy might beat all known ones by `tolerance`."""
        room = self.curves.max(axis=0) < (1 - tolerance / 2) * self._attainable()
        places = []
        for low, _, _, lead in self._stretches():
            # A policy that beats neither end at its own place gains most where the two tie, and
            # at most this much if the curves are straight. Over a wide stretch they need not be.
            behind, ahead, high = -lead[0], lead[-1], low + len(lead) - 1
            promising = behind * ahead > tolerance * (behind + ahead)
            inside = _round_places(low, high)
            if len(inside) and room[low:high].any() and (promising or len(lead) > _WIDE):
                tie = low + (lead > 0).argmax() if promising else (low + high) // 2
                places.append(int(inside[np.abs(inside - tie).argmin()]))
        return places

    def _predicted(self) -> tuple[list[int], FloatArray]:
        """Untrained places, and the curves that their policies would have if a policy's loss grew
        with the square of its distance from its own place.
        """
        places, curves, attainable = [], [], self._attainable()
        for low, first, second, lead in self._stretches():
            rise = lead[-1] - lead[0]
            for place in _round_places(low, low + len(lead) - 1) if rise > 0 else []:
                along = np.clip((lead[place - low] - lead[0]) / rise, 0, 1)
                curve = first ** (1 - along) * second**along
                gain = np.exp(along * (1 - along) * rise / 2)
                places.append(int(place))
                curves.append(np.minimum(gain * curve, attainable))
        return places, np.vstack([self.curves, *curves])

    def _well_placed(self) -> list[int]:
        """The places whose policies are predicted to make the cover smaller, or else closer."""
        places, curves = self._predicted()
        now, hoped = self._cover(self.curves), self._cover(curves, _MARGIN)
        if (
            len(hoped.served) >= len(now.served)
            and hoped.tolerance > _WORTH_PLACING * now.tolerance
        ):
            return []
        new = {served.policy - len(self.curves) for served in hoped.served}
        return [places[index] for index in sorted(new) if index >= 0]

    def _cover(self, curves: FloatArray, margin: float = 1) -> Cover:
        best = curves.max(axis=0)
        # Between the trained places, a somewhat better policy may not have been found.
        unfound = np.minimum(np.maximum(self._attainable(), best), self._predicted()[1].max(axis=0))

        def within(tolerance: float) -> Cover:
            return Cover(
                fewest_policies(curves, np.minimum(best, (1 - tolerance) * unfound)), tolerance
            )

        cover = within(margin * self._tolerance)
        if len(cover.served) > self._most_chosen:
            tight, cover = self._tolerance, within(1)
            for _ in range(_HALVINGS):
                middle = within(np.sqrt(tight * cover.tolerance))
                if len(middle.served) > self._most_chosen:
                    tight = middle.tolerance
                else:
                    cover = middle
        return cover


def _round_places(low: int, high: int) -> IntArray:
    return _ROUND_PLACES[(low < _ROUND_PLACES) & (high > _ROUND_PLACES)]


def fewest_policies(curves: FloatArray, wanted: FloatArray) -> list[Served]:
    """The fewest ranges, from p = 1 down, in each of which one policy has the `wanted` score.

    Some policy has it at every place. Neighbouring ranges share the place where they meet.
    """
    enough, reaches, top = curves >= wanted, [], len(POWERS)
    while top > 0:
        # Taking the policy that goes on for longest is optimal for covering a line.
        ends = (~enough[:, :top] * np.arange(1, top + 1)).max(axis=1)
        furthest = np.flatnonzero(ends == ends.min())
        stretch = slice(ends.min(), top)
        shares = share(curves[furthest, stretch], wanted[stretch])
        reaches.append((int(furthest[shares.mean(axis=1).argmax()]), top := int(ends.min())))
    served, last = [], len(POWERS) - 1
    for (policy, first), (successor, _) in pairwise(reaches):
        # Hand over as soon as the next policy is both better and good enough from there on.
        while first < last - 1 and enough[successor, first]:
            if curves[successor, first] <= curves[policy, first]:
                break
            first += 1
        served.append(Served(policy, first, last))
        last = first
    return [*served, Served(reaches[-1][0], 0, last)]
