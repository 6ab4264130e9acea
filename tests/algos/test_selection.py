import numpy as np
import pytest

from morlrun.algos.selection import KeepBest, smoothed_best


@pytest.mark.parametrize(("prefer_later", "kept"), [(True, 3), (False, 1)])
def test_a_copy_of_the_best_is_kept_through_a_checkpoint(prefer_later, kept):
    best, live = KeepBest(prefer_later), np.zeros(1)
    for number, score in enumerate([-np.inf, 5, 2, 5, 4]):
        live[0] = number
        best.offer(score, lambda: {"number": live})
        state, best = best.state(), KeepBest(prefer_later)
        best.restore(state)
    assert (best.score, best.arrays["number"][0]) == ((5,), kept)


def test_a_second_score_only_breaks_ties():
    best = KeepBest()
    kept = [best.offer(score, dict) for score in [(0, 1), (0, 0), (0, 2), (1, -9), (0, 9)]]
    assert kept == [True, False, True, True, False]


def test_a_plateau_beats_one_lucky_score():
    assert smoothed_best(np.array([0, 0, 5, 0, 0, 0, 4, 4, 4, 0, 0]), width=1) == 7
