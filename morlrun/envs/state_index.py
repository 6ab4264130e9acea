"""Row numbers for the observations of a task with finitely many, as a table needs them."""

import numpy as np
from numpy.typing import ArrayLike

from morlrun.arrays import IntArray

UNSEEN = -1
"""The row of an observation that was never added."""


def key_of(observation: ArrayLike) -> bytes:
    """One observation of whole numbers, in a form that a dictionary can hold."""
    return np.asarray(observation, np.int64).tobytes()


class StateIndex:
    """Numbers observations from 0, in the order in which they are first added.

    `StateIndex(index.observations())` is a copy of `index`, so store that array with a policy.
    """

    def __init__(self, observations: ArrayLike = ()) -> None:
        self._rows: dict[bytes, int] = {}
        self.rows(observations, add=True)

    def __len__(self) -> int:
        return len(self._rows)

    def row(self, key: bytes, add: bool) -> int:
        """The row of `key_of(observation)`. A new one gets the next row, or else `UNSEEN`."""
        return self._rows.setdefault(key, len(self._rows)) if add else self._rows.get(key, UNSEEN)

    def rows(self, observations: ArrayLike, add: bool) -> IntArray:
        """As `row`, for a batch `[episodes, ...]`."""
        batch = np.ascontiguousarray(observations, np.int64)
        if len(batch) == 0:
            return np.empty(0, np.int64)
        keys = batch.reshape(len(batch), -1).view(f"V{batch[0].nbytes}").ravel().tolist()
        return np.array([self.row(key, add) for key in keys], np.int64)

    def observations(self) -> IntArray:
        """`[rows, width]`: each row's observation, flattened."""
        flat = np.frombuffer(b"".join(self._rows), np.int64)
        return flat.reshape(len(self), -1 if self._rows else 0)
