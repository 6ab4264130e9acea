"""What may change in a stored component from one format to the next."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from morlrun.arrays import NamedArrays
from morlrun.envs.base import Task
from morlrun.store.records import ComponentRecord


@dataclass(frozen=True)
class Migration:
    moved_to: str | None = None
    """The class's new place."""
    added: Mapping[str, Any] = field(default_factory=dict)
    """New settings, with the values under which the stored run behaves as it did."""
    arrays: Callable[[NamedArrays, Task], NamedArrays] = lambda arrays, task: arrays
    """Rewrites an algorithm's stored policy."""

    def of_component(self, stored: ComponentRecord) -> ComponentRecord:
        return ComponentRecord(
            option=stored.option,
            target=self.moved_to or stored.target,
            settings={**stored.settings, **self.added},
        )
