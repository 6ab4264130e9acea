import numpy as np
import pytest

from morlrun.envs.state_index import UNSEEN, StateIndex, key_of


@pytest.mark.parametrize("shape", [(), (3,), (2, 2)])
def test_observations_are_numbered_as_they_first_appear(shape):
    batch = np.multiply.outer([7, -2, 7, 0], np.ones(shape, np.int16))
    index = StateIndex(StateIndex().observations())
    assert index.rows(batch[:3], add=True).tolist() == [0, 1, 0]
    copy = StateIndex(index.observations())
    assert copy.rows(batch, add=False).tolist() == [0, 1, 0, UNSEEN]
    assert [copy.row(key_of(one), add=True) for one in batch] == [0, 1, 0, 2]
    assert (len(index), len(copy)) == (2, 3)
