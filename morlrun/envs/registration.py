"""Importing this module registers morlrun's tasks with Gymnasium.

`gymnasium.make("morlrun/Taxi-v0", layout="large3")` takes the settings of `env=taxi` by name.
"""

from typing import Any

import gymnasium

from morlrun.envs.base import Split
from morlrun.envs.gym.view import ShortlistEnv, SimulatorEnv, TabularEnv
from morlrun.settings import shipped


def tabular_env(option: str, render_mode: None = None, **settings: Any) -> TabularEnv:
    return TabularEnv(shipped("env", option, **settings).build(0))


def species_env(render_mode: None = None, **settings: Any) -> SimulatorEnv:
    return SimulatorEnv(shipped("env", "species", **settings).build(0))


def recsys_env(
    dataset: str | dict[str, Any] = "synthetic",
    split: Split = "train",
    split_seed: int = 0,
    render_mode: None = None,
    **settings: Any,
) -> ShortlistEnv:
    """`dataset` is a name, or its settings with the name under "name"."""
    data = {"name": dataset} if isinstance(dataset, str) else dict(dataset)
    chosen = shipped("dataset", data.pop("name"), **data)
    return ShortlistEnv(
        shipped("env", "recsys", dataset=chosen, **settings).build(split_seed), split
    )


for _name, _maker, _defaults in (
    ("Taxi", "tabular_env", {"option": "taxi"}),
    ("FruitTree", "tabular_env", {"option": "ftn", "picks": 1}),
    ("ResourceGathering", "tabular_env", {"option": "rg"}),
    ("Momdp", "tabular_env", {"option": "momdp"}),
    ("Species", "species_env", {}),
    ("Recsys", "recsys_env", {}),
):
    # The passive checker would warn at every vector reward.
    gymnasium.register(
        f"morlrun/{_name}-v0", f"{__name__}:{_maker}", kwargs=_defaults, disable_env_checker=True
    )
