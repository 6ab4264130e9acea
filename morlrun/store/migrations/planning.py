"""Migrations of the planners."""

from morlrun.store.migrations.base import Migration

FROM_1: dict[str, Migration] = {}
