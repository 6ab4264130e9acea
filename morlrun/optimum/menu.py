"""The best multiset of a menu's rows, by branch and bound."""

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.envs.model import Menu
from morlrun.optimum.columns import Response, Tick, generate_columns
from morlrun.optimum.hull import Hull
from morlrun.optimum.planes import Plane, is_polyhedral, lopsided, vanishes_with_any_objective
from morlrun.welfare.base import Welfare
from morlrun.welfare.kernels import welfare_value
from morlrun.welfare.kinds import CompiledWelfare

SEARCH_BUDGET = 2_000_000_000
"""Arithmetic steps, after which the search reports what it has proven."""

_WORK_PER_TICK = 20_000_000
_TIE = 1e-12
_EXTRA_PLANES = 24


@compiled()
def _search(
    rule: CompiledWelfare,
    rows: FloatArray,
    reach: FloatArray,
    chosen: IntArray,
    sums: FloatArray,
    depth: int,
    best: float,
    bar: float,
) -> tuple[int, float]:
    """Continue a depth-first search over non-decreasing `chosen`, for one tick's work.

    `rows` holds each option's rewards and then its height on each plane, and `sums[d]` their total
    over the first d picks. `reach[i]` is each plane's greatest height from option i on. Branches
    that cannot pass both `best` and `bar` are cut. The search is over when the depth is -1.
    """
    picks, planes = len(chosen), reach.shape[1]
    width = rows.shape[1] - planes
    work = 0
    while depth >= 0 and work < _WORK_PER_TICK:
        option, left = chosen[depth], picks - depth - 1
        target = max(best + _TIE * abs(best), bar)
        # Options descend on the first plane, so one that fails there ends its siblings too.
        if option == len(rows) or sums[depth, width] + (left + 1) * reach[option, 0] <= target:
            depth -= 1
            if depth >= 0:
                chosen[depth] += 1
            continue
        plane = 1
        while plane < planes:
            height = sums[depth, width + plane] + rows[option, width + plane]
            if height + left * reach[option, plane] <= target:
                break
            plane += 1
        work += 4 + plane
        if plane == planes:
            work += 2 * rows.shape[1]
            for entry in range(rows.shape[1]):
                sums[depth + 1, entry] = sums[depth, entry] + rows[option, entry]
            if left:
                depth += 1
                chosen[depth] = option
                continue
            best = max(best, welfare_value(rule, sums[picks, :width]))
        chosen[depth] += 1
    return depth, best


def _planes(
    options: FloatArray, shift: FloatArray, picks: int, welfare: Welfare, tick: Tick
) -> tuple[list[Plane], FloatArray]:
    """The plane that is lowest over the whole menu, and others that cut lopsided branches.

    Also each option's share in the best mixture, were picks divisible.
    """
    extent = np.abs(shift) + picks * np.abs(options).max(axis=0)
    hull, found = Hull(welfare, extent), {}

    def respond(plane: Plane) -> Response:
        tick()
        option = int(np.einsum("io,o->i", options, plane.weights).argmax())
        found[len(hull.columns)] = option
        column = shift + picks * options[option]
        return Response(plane.offset + float(column @ plane.weights), column)

    planes = [generate_columns(hull, respond, 1e-7, lambda: True).plane]
    shares = np.bincount([found[i] for i in range(len(hull.shares))], hull.shares, len(options))
    centre = hull.shares @ hull.columns
    for shortfall in (0.9,) if is_polyhedral(welfare) else (0.1, 0.3):
        planes += lopsided(welfare, centre, shortfall * extent / picks, extent)[:_EXTRA_PLANES]
    return [plane for plane in planes if np.isfinite(plane.offset)], shares.astype(np.float64)


def _good_choice(
    menu: Menu, shift: FloatArray, welfare: Welfare, shares: FloatArray, shortlist: IntArray
) -> float:
    """The welfare of the rounded shares, after swapping single picks while that helps."""
    quantiles = (np.arange(menu.picks) + 0.5) / menu.picks
    chosen = np.searchsorted(np.cumsum(shares), quantiles)
    best = float(welfare.value(shift + menu.rewards[chosen].sum(axis=0)))
    for _ in range(20):
        slots = np.unique(chosen, return_index=True)[1][:32]
        without = shift + menu.rewards[chosen].sum(axis=0) - menu.rewards[chosen[slots]]
        values = welfare.value(without[:, None] + menu.rewards[shortlist])
        slot, option = np.unravel_index(values.argmax(), values.shape)
        if not values[slot, option] > best:
            break
        chosen[slots[slot]], best = shortlist[option], float(values[slot, option])
    return best


def search_menu(
    menu: Menu, shift: FloatArray, welfare: Welfare, tick: Tick, budget: int = SEARCH_BUDGET
) -> tuple[float, bool]:
    """The greatest welfare of `menu.picks` rows and True, or a proven bound on it and False."""
    rewards, picks = menu
    if picks == 1:
        return float(welfare.value(shift + rewards).max()), True
    options, base = rewards, shift
    if welfare.clips and not vanishes_with_any_objective(welfare):
        options, base = np.maximum(rewards, 0), np.maximum(shift, 0)
    planes, shares = _planes(options, base, picks, welfare, tick)
    if not planes:
        return np.inf, False
    weights = np.array([plane.weights for plane in planes])
    heights = np.einsum("io,po->ip", options, weights)
    order = np.argsort(-heights[:, 0], kind="stable")
    rows = np.hstack([rewards, heights])[order]
    reach = np.maximum.accumulate(heights[order][::-1])[::-1].copy()
    sums = np.zeros((picks + 1, rows.shape[1]))
    sums[0] = np.append(shift, weights @ base + [plane.offset for plane in planes])

    best = _good_choice(menu, shift, welfare, shares, order[:256])
    proven = root = float(sums[0, len(shift)] + picks * reach[0, 0])
    ticks_left, gap = budget // _WORK_PER_TICK, root - best
    # Lowering the bar in stages finds the best choices first, and each stage proves its own bar.
    for bar in [*(root - gap * 0.7 ** np.arange(12, 0, -1)), -np.inf]:
        chosen, depth = np.zeros(picks, np.int64), 0
        while depth >= 0:
            if ticks_left <= 0:
                return max(proven, best), False
            depth, best = _search(welfare.compiled(), rows, reach, chosen, sums, depth, best, bar)
            ticks_left -= depth >= 0
            tick()
        if best >= bar:
            break
        proven = float(bar)
    return best, True
