"""Migrations of the tabular learners."""

import numpy as np

from morlrun.arrays import NamedArrays, prefixed
from morlrun.envs.base import Task
from morlrun.store.migrations.base import Migration

_ONLINE = {"steps": None, "replay": False, "time_aware": False}


def _with_one_layer(arrays: NamedArrays, task: Task) -> NamedArrays:
    """Each table was one layer, which bootstrapped through the horizon."""
    upgraded = dict(arrays)
    for table in [name.removesuffix(".q") for name in arrays if name.endswith(".q")]:
        q = arrays[f"{table}.q"]
        added = {
            "q": q[None, None],
            "n_actions": np.array([q.shape[-1]]),
            "temperature": np.zeros(1),
            "target_gamma": np.array([task.gamma], np.float64),
            "layout": np.array([1, False, 1, 0]),
            "time_limit": np.zeros(1, np.int64),
        }
        upgraded |= prefixed(table, added)
    return upgraded


FROM_1: dict[str, Migration] = {
    "morlrun.algos.tabular.nsw_q.WelfareQ": Migration(
        added=_ONLINE | {"temperature": None, "ensemble_size": None}, arrays=_with_one_layer
    ),
    "morlrun.algos.tabular.linear_q.LinearQ": Migration(added=_ONLINE, arrays=_with_one_layer),
    "morlrun.algos.tabular.mixture.Mixture": Migration(added=_ONLINE, arrays=_with_one_layer),
}
