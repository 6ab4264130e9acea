"""`inputs=embeddings`: a state and its candidates as vectors, with no hand-made feature."""

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.envs.base import Features
from morlrun.envs.recsys.cohort import Cohort
from morlrun.envs.recsys.groups import Groups
from morlrun.envs.recsys.scoring import Progress
from morlrun.recommender.factorisation import embed_items, rating_matrix
from morlrun.streams import Stream, random_stream

EMBEDDING = 100
SAMPLED_CANDIDATES = 32  # in training, beyond those that an episode uses up
# The root mean square lengths of an embedding's two parts.
RATING_LENGTH, AUDIENCE_LENGTH = 2.0, 0.5


def sampled_actions(size: IntArray, offset: IntArray, sample: int, n_actions: int) -> IntArray:
    """`sample` of each user's `size` actions, evenly spaced from `offset`; all where that is -1."""
    size, offset = size[:, None], offset[:, None]
    # One episode alone keeps the full width, since a Gymnasium space cannot change.
    width = sample if offset.max() >= 0 else n_actions if len(size) == 1 else int(size.max())
    place = np.arange(width)
    spaced = (np.maximum(offset, 0) + place * np.maximum(size, width) // width) % size
    return np.where(place < size, spaced, -1)


class Embeddings:
    """An item's embedding joins its factors in the model of taste with a decomposition of who met
    it. Both are fitted to training users only.
    """

    def __init__(self, cohort: Cohort, groups: Groups) -> None:
        data, rows, rated = cohort.data, cohort.is_training_row, cohort.taste().items
        shape = data.n_users, data.n_items
        met = rating_matrix(data.user[rows], data.item[rows], np.ones(rows.sum()), shape)
        width = EMBEDDING - rated.shape[2]
        vectors, sizes = embed_items(met, width, random_stream(cohort.seed, Stream.TASK))
        audience = np.pad(vectors * sizes, ((0, 0), (0, width - len(sizes))))
        often = np.bincount(data.item[rows], minlength=data.n_items) / rows.sum()

        def scaled(part: FloatArray, length: float) -> FloatArray:
            centred = part - often @ part[-1]
            size = np.sqrt(often @ np.square(centred[-1]).sum(axis=1))
            return np.asarray(centred * (length / max(size, 1e-12)))

        table = np.zeros((*rated.shape[:2], EMBEDDING + len(groups.names)), np.float32)
        table[:, :, : rated.shape[2]] = scaled(rated, RATING_LENGTH)
        table[:, :, rated.shape[2] : EMBEDDING] = scaled(audience[None], AUDIENCE_LENGTH)
        table[:, np.arange(data.n_items), EMBEDDING + groups.of_item] = 1
        self._n_items, self._table = data.n_items, table.reshape(-1, table.shape[2])
        """`[folds * items, width]`: the embedding, and then a 1 for the item's group."""

    def features(
        self,
        fold: IntArray,
        met: IntArray,
        liked: BoolArray,
        progress: Progress,
        actions: IntArray,
        items: IntArray,
    ) -> Features:
        """`met` `[episodes, steps]` holds the history's items and those shown, and -1 for none.

        The state is the mean embedding of the accepted ones, that of the refused ones, and how
        many of each group the episode has had accepted.
        """
        table, first = self._table, fold[:, None] * self._n_items
        answers = np.stack([liked, ~liked & (met >= 0)], axis=1).astype(np.float32)
        means = answers @ table[first + met, :EMBEDDING] / (1 + answers.sum(axis=2, keepdims=True))
        context = np.hstack([means.reshape(len(met), -1), progress.counts], dtype=np.float32)
        mask = (actions >= 0) & (items[:, :, None] != met[:, None]).all(axis=2)
        # A finished episode may have used every candidate, and still needs one.
        mask[:, 0] |= ~mask.any(axis=1)
        no_codes = np.empty((len(met), 0), np.int64)
        candidates = table.take(first + items, axis=0)
        return Features(no_codes, context, mask, candidates, np.maximum(actions, 0))
