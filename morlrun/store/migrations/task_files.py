"""Migrations of the tasks that come from a user's file."""

from morlrun.store.migrations.base import Migration

FROM_1: dict[str, Migration] = {}
