"""Migrations of the recommendation task, its data and its baselines."""

from morlrun.store.migrations.base import Migration

FROM_1: dict[str, Migration] = {
    f"morlrun.algos.rankers.references.{name}": Migration(f"morlrun.algos.baselines.{name}")
    for name in ("Random", "Popular", "Mf", "MfRerank", "Oracle")
}
