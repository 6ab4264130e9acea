"""Migrations of the tabular learners."""

from morlrun.store.migrations.base import Migration

FROM_1: dict[str, Migration] = {}
