"""Migrations of the recommendation task, its data and its baselines."""

from morlrun.store.migrations.base import Migration

FROM_1: dict[str, Migration] = {}
