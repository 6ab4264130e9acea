"""Choosing an action: the best with random ties, or any legal one."""

import math

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.simd.f64x8 import WIDTH, aligned_zeros, highest, lowest_bit, popcount
from morlrun.simd.unrolling import as_int, inlined, unrolled_range
from morlrun.welfare.ranking import CandidateReturns, Scalariser, scores


def packed(mask: BoolArray) -> IntArray:
    """Legal actions `[rows, actions]` as sets of lanes, `[rows, blocks]` of uint8."""
    return np.packbits(mask, axis=1, bitorder="little")


def new_stream(rng: np.random.Generator) -> IntArray:
    """A state for `uniform`."""
    stream = aligned_zeros(1).view(np.uint64)
    stream[:] = rng.bit_generator.random_raw(1)
    return stream


@inlined
def uniform(stream: IntArray) -> float:
    """A draw from [0, 1) by SplitMix64, whose whole state is the one uint64 in `stream`."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53)


@inlined
def _draw(members: int, block: int, earlier: int, holder: int, stream: IntArray) -> int:
    """A uniform choice among a block's `members` and `earlier` actions, which `holder` won."""
    count = popcount(members)
    if count + earlier > 1:
        place = int(uniform(stream) * (count + earlier))
        if place >= count:
            return holder
        for _ in unrolled_range(place):
            members &= members - 1
    return int(block * WIDTH + lowest_bit(members))


@inlined
def any_action(legal: IntArray, stream: IntArray) -> int:
    action = seen = 0
    for block in unrolled_range(len(legal)):
        if legal[block]:
            action = _draw(int(np.int64(legal[block])), block, seen, action, stream)
            seen += popcount(legal[block])
    return action


@inlined
def best_action(
    scalariser: Scalariser,
    base: FloatArray,
    factor: float,
    q: FloatArray,
    state: int,
    legal: IntArray,
    cached_argmax: IntArray,
    stream: IntArray,
) -> int:
    """The legal action that maximises W(base + factor * Q(state, action)); ties fall at random.

    `cached_argmax` `[states]` holds the last answers, and never changes one. The answer is usually
    the same again, and where that is a branch the processor runs ahead without awaiting the scores.
    """
    action, tied, best = 0, 0, -math.inf
    members = as_int(scalariser.ensemble_size)
    for member in unrolled_range(scalariser.ensemble_size):
        row = state + member * (len(q) // members) if member else state
        for block in unrolled_range(scalariser.blocks):
            candidates = CandidateReturns(base, factor, q, row, block * WIDTH)
            top, winners = highest(scores(scalariser, candidates), legal[block])
            if as_int(scalariser.blocks) * members == 1 and winners == 1 << cached_argmax[state]:
                return int(cached_argmax[state])
            if top < best or winners == 0:
                continue
            if top > best:
                best, tied = top, 0
            action = _draw(winners, block, tied, action, stream)
            tied += popcount(winners)
    cached_argmax[state] = action
    return action
