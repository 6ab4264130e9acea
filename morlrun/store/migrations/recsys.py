"""Migrations of the recommendation task, its data and its baselines."""

from morlrun.store.migrations.base import Migration

FROM_1: dict[str, Migration] = {
    f"morlrun.algos.rankers.references.{name}": Migration(f"morlrun.algos.baselines.{name}")
    for name in ("Random", "Popular", "Mf", "MfRerank", "Oracle")
}
FROM_1["morlrun.datasets.own_log.OwnLog"] = Migration(
    added={
        "items": None,
        "group_separator": None,
        "zero": "rating",
        "header": None,
        "encoding": "utf-8",
    }
)
FROM_1["morlrun.envs.recsys.environment.Recsys"] = Migration(
    added={
        "rating_transform": "none",
        "negatives_by": "uniform",
        "inputs": "features",
        "feature_centres": [0.75, 0.625, 0.25, 0.85],
    }
)
