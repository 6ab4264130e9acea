"""The best multiset of a menu's rows, by branch and bound."""

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.dp.induction import WORK_PER_TICK, Tick
from morlrun.envs.model import Menu
from morlrun.optimum.column_generation import MasterProblem, Response, generate_columns
from morlrun.optimum.cuts import Cut, tangents_around
from morlrun.welfare.base import Welfare
from morlrun.welfare.kernels import welfare_value
from morlrun.welfare.kinds import CompiledWelfare

SEARCH_BUDGET = 2_000_000_000
"""Arithmetic steps, after which the search reports what it has proven."""

_TIE = 1e-12
_TOLERANCE = 1e-7
_EXTRA_CUTS = 24
# Extra cuts touch where one objective is short by these shares of one pick.
_KINKED_SHORTFALLS, _SMOOTH_SHORTFALLS = (0.9,), (0.1, 0.3)
_SWAPS, _SWAPPED_PICKS, _SWAPPED_ROWS = 20, 32, 256
# The thresholds, as shares of the way from the root's bound down to the first choice found.
_THRESHOLDS = 0.7 ** np.arange(12, 0, -1)


@compiled()
def _search(
    rule: CompiledWelfare,
    rows: FloatArray,
    reach: FloatArray,
    chosen: IntArray,
    sums: FloatArray,
    depth: int,
    best: float,
    threshold: float,
) -> tuple[int, float]:
    """Continue a depth-first search over non-decreasing `chosen`, for one tick's work.

    `rows` holds each candidate's rewards and then its height on each cut, and `sums[d]` their total
    over the first d picks. `reach[i]` is each cut's greatest height from candidate i on. Branches
    that cannot pass both `best` and `threshold` are pruned. The search is over at depth -1.
    """
    picks, cuts = len(chosen), reach.shape[1]
    width = rows.shape[1] - cuts
    work = 0
    while depth >= 0 and work < WORK_PER_TICK:
        candidate, left = chosen[depth], picks - depth - 1
        target = max(best + _TIE * abs(best), threshold)
        # Candidates descend on the first cut, so one that fails there ends its siblings too.
        if (
            candidate == len(rows)
            or sums[depth, width] + (left + 1) * reach[candidate, 0] <= target
        ):
            depth -= 1
            if depth >= 0:
                chosen[depth] += 1
            continue
        cut = 1
        while cut < cuts:
            height = sums[depth, width + cut] + rows[candidate, width + cut]
            if height + left * reach[candidate, cut] <= target:
                break
            cut += 1
        work += 4 + cut
        if cut == cuts:
            work += 2 * rows.shape[1]
            for entry in range(rows.shape[1]):
                sums[depth + 1, entry] = sums[depth, entry] + rows[candidate, entry]
            if left:
                depth += 1
                chosen[depth] = candidate
                continue
            best = max(best, welfare_value(rule, sums[picks, :width]))
        chosen[depth] += 1
    return depth, best


def _cuts(
    candidates: FloatArray, shift: FloatArray, picks: int, welfare: Welfare, tick: Tick
) -> tuple[list[Cut], FloatArray]:
    """The cut that is lowest over the whole menu, and others that prune unbalanced branches.

    Also each candidate's share in the best mixture, were picks divisible.
    """
    extent = np.abs(shift) + picks * np.abs(candidates).max(axis=0)
    master, found = MasterProblem(welfare, extent), {}

    def respond(cut: Cut) -> Response:
        tick()
        candidate = int(np.einsum("io,o->i", candidates, cut.weights).argmax())
        found[len(master.columns)] = candidate
        column = shift + picks * candidates[candidate]
        return Response(cut.offset + float(column @ cut.weights), column)

    cuts = [generate_columns(master, respond, _TOLERANCE, lambda: True).cut]
    shares = np.bincount(
        [found[i] for i in range(len(master.shares))], master.shares, len(candidates)
    )
    centre = master.shares @ master.columns
    for shortfall in _KINKED_SHORTFALLS if welfare.is_polyhedral else _SMOOTH_SHORTFALLS:
        cuts += tangents_around(welfare, centre, shortfall * extent / picks, extent)[:_EXTRA_CUTS]
    return [cut for cut in cuts if np.isfinite(cut.offset)], shares.astype(np.float64)


def _good_choice(
    menu: Menu, shift: FloatArray, welfare: Welfare, shares: FloatArray, shortlist: IntArray
) -> float:
    """The welfare of the rounded shares, after swapping single picks while that helps."""
    quantiles = (np.arange(menu.picks) + 0.5) / menu.picks
    chosen = np.searchsorted(np.cumsum(shares), quantiles)
    best = float(welfare.value(shift + menu.rewards[chosen].sum(axis=0)))
    for _ in range(_SWAPS):
        slots = np.unique(chosen, return_index=True)[1][:_SWAPPED_PICKS]
        without = shift + menu.rewards[chosen].sum(axis=0) - menu.rewards[chosen[slots]]
        values = welfare.value(without[:, None] + menu.rewards[shortlist])
        slot, candidate = np.unravel_index(values.argmax(), values.shape)
        if not values[slot, candidate] > best:
            break
        chosen[slots[slot]], best = shortlist[candidate], float(values[slot, candidate])
    return best


def search_menu(
    menu: Menu, shift: FloatArray, welfare: Welfare, tick: Tick, budget: int = SEARCH_BUDGET
) -> tuple[float, bool]:
    """The greatest welfare of `menu.picks` rows and True, or a proven bound on it and False."""
    rewards, picks = menu
    if picks == 1:
        return float(welfare.value(shift + rewards).max()), True
    candidates, base = rewards, shift
    if welfare.clips and not welfare.vanishes_with_any_objective:
        candidates, base = np.maximum(rewards, 0), np.maximum(shift, 0)
    cuts, shares = _cuts(candidates, base, picks, welfare, tick)
    if not cuts:
        return np.inf, False
    weights = np.array([cut.weights for cut in cuts])
    heights = np.einsum("io,po->ip", candidates, weights)
    order = np.argsort(-heights[:, 0], kind="stable")
    rows = np.hstack([rewards, heights])[order]
    reach = np.maximum.accumulate(heights[order][::-1])[::-1].copy()
    sums = np.zeros((picks + 1, rows.shape[1]))
    sums[0] = np.append(shift, weights @ base + [cut.offset for cut in cuts])

    best = _good_choice(menu, shift, welfare, shares, order[:_SWAPPED_ROWS])
    proven = root = float(sums[0, len(shift)] + picks * reach[0, 0])
    ticks_left, gap = budget // WORK_PER_TICK, root - best
    # A high threshold finds the best choices first, and is itself a bound if none passes it.
    for threshold in [*(root - gap * _THRESHOLDS), -np.inf]:
        chosen, depth = np.zeros(picks, np.int64), 0
        while depth >= 0:
            if ticks_left <= 0:
                return max(proven, best), False
            depth, best = _search(
                welfare.compiled(), rows, reach, chosen, sums, depth, best, threshold
            )
            ticks_left -= depth >= 0
            tick()
        if best >= threshold:
            break
        proven = float(threshold)
    return best, True
