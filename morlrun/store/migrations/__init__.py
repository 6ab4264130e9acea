"""Runs of an earlier format, brought up to date as they are read. Their files never change."""

from morlrun.arrays import NamedArrays
from morlrun.envs.base import Task
from morlrun.store.migrations import deep, planning, recsys, tabular, task_files
from morlrun.store.migrations.base import Migration
from morlrun.store.records import ComponentRecord

_MIGRATIONS: dict[int, dict[str, Migration]] = {
    1: tabular.FROM_1 | planning.FROM_1 | deep.FROM_1 | recsys.FROM_1 | task_files.FROM_1,
}
"""From each format to the next, by the class that a run of that format names."""


def upgraded(component: ComponentRecord, stored_format: int) -> ComponentRecord:
    """A component as today's classes take it."""
    for version, migrations in _MIGRATIONS.items():
        if version >= stored_format and component.target in migrations:
            component = migrations[component.target].of_component(component)
    return component


def upgraded_policy(
    algo: ComponentRecord, stored_format: int, arrays: NamedArrays, task: Task
) -> NamedArrays:
    """A policy's arrays as today's `load` takes them. `algo` is the record as it was stored."""
    for version, migrations in _MIGRATIONS.items():
        if version >= stored_format and algo.target in migrations:
            migration = migrations[algo.target]
            arrays, algo = migration.arrays(arrays, task), migration.of_component(algo)
    return arrays
