"""One checked combination of settings, with its seeds."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, Field

from morlrun.algos.base import Algorithm
from morlrun.config.code_digest import code_digest
from morlrun.datasets.base import Dataset
from morlrun.envs.base import Environment, Task
from morlrun.protocols.base import Protocol
from morlrun.settings import Settings, load_settings, settings_class
from morlrun.store.out_folder import StoredRun, run_folder
from morlrun.store.records import Case, ComponentRecord
from morlrun.store.run_folder import RunFolder, TrialKey
from morlrun.welfare.base import Welfare

GROUPS: dict[str, type[Settings]] = {
    "env": Environment,
    "dataset": Dataset,
    "algo": Algorithm,
    "welfare": Welfare,
    "protocol": Protocol,
}

Kind = TypeVar("Kind", bound=Settings)


@dataclass(frozen=True)
class Component(Generic[Kind]):
    """The option chosen in one group."""

    option: str
    settings: Kind

    @cached_property
    def record(self) -> ComponentRecord:
        kind = type(self.settings)
        values = self.settings.model_dump(exclude={"dataset"})
        return ComponentRecord(
            option=self.option,
            target=f"{kind.__module__}.{kind.__name__}",
            settings=json.loads(json.dumps(values, default=str)),
        )


def target_class(group: str, option: str, target: Any) -> type[Settings]:
    return settings_class(target, GROUPS[group], f"{group}={option}")


def _known_device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise ValueError("use auto, cpu, mps, cuda or cuda:N")
    return name


class Options(Settings):
    """The top-level settings."""

    seed: Annotated[int, Field(ge=0, lt=2**32)]
    seeds: Annotated[int, Field(ge=1, le=100_000)]
    threads: Annotated[int, Field(ge=1, le=1024)] | None
    device: Annotated[str, AfterValidator(_known_device)]
    out: Path | None
    checkpoint_seconds: Annotated[float, Field(ge=0)]
    tensorboard: bool


def build_components(
    options: Mapping[str, str], values: Mapping[str, Any]
) -> dict[str, Component[Any]]:
    """Check each group's values against its class."""
    built: dict[str, Component[Any]] = {}
    for group in sorted(options, key=lambda group: group != "dataset"):
        own = dict(values[group])
        if group == "env" and "dataset" in built:
            own["dataset"] = built["dataset"].settings
        settings = load_settings(own, GROUPS[group], f"{group}={options[group]}")
        built[group] = Component(options[group], settings)
    return {group: built[group] for group in options}


def _portable(component: Component[Any]) -> dict[str, Any]:
    """Its record without the folders of its files, whose content counts instead."""
    record = component.record.model_dump()
    for name, value in component.settings:
        if isinstance(value, Path):
            record["settings"][name] = value.name
    return record


@dataclass(frozen=True)
class Job:
    components: dict[str, Component[Any]]
    options: Options
    seeds: tuple[int, ...]
    given: dict[str, Any] = field(default_factory=dict)
    """The values that the command named, by `group.setting`."""
    label: str = ""
    source: StoredRun | None = None
    """For `eval`: the run whose policies replace training."""
    trained_welfare: Component[Welfare] | None = None
    """For `eval` under another welfare: the one that the policies act by."""

    @property
    def env(self) -> Environment:
        settings: Environment = self.components["env"].settings
        return settings

    @property
    def algo(self) -> Algorithm:
        settings: Algorithm = self.components["algo"].settings
        return settings

    @property
    def protocol(self) -> Protocol:
        settings: Protocol = self.components["protocol"].settings
        return settings

    @property
    def welfare(self) -> Welfare:
        settings: Welfare = self.components["welfare"].settings
        return settings

    @property
    def acting_welfare(self) -> Welfare:
        return self.trained_welfare.settings if self.trained_welfare else self.welfare

    @property
    def device(self) -> str:
        return self.options.device if self.algo.uses_device else "cpu"

    @cached_property
    def cases(self) -> list[tuple[Case, Environment]]:
        return list(self.env.cases())

    @cached_property
    def inputs(self) -> str:
        owners = [c.settings for group, c in self.components.items() if group != "dataset"]
        return "".join(settings.fingerprint() for settings in owners)

    @cached_property
    def code(self) -> str:
        return code_digest(component.settings for component in self.components.values())

    @cached_property
    def run(self) -> str:
        """A hash of everything that can change a seed's result."""
        settings = {group: _portable(component) for group, component in self.components.items()}
        source = self.source.record.run if self.source else None
        identity = json.dumps(
            [settings, self.device, self.inputs, self.code, source], sort_keys=True
        )
        return hashlib.sha256(identity.encode()).hexdigest()[:12]

    @property
    def trial_keys(self) -> list[TrialKey]:
        every = [TrialKey(seed, case) for case in range(len(self.cases)) for seed in self.seeds]
        return [key for key in every if self.source is None or key in self.source.folders]

    def build_task(self, key: TrialKey) -> Task:
        env = self.cases[key.case][1]
        return env.build(key.seed if env.seeded else 0)

    def labels(self) -> list[str]:
        labels = [label for c in self.components.values() for label in c.settings.labels()]
        if self.trained_welfare:
            labels.append(f"trained for {self.trained_welfare.option}")
        return list(dict.fromkeys(labels))

    def folder(self, out: Path) -> RunFolder:
        algo, env = self.components["algo"].option, self.components["env"].option
        return run_folder(out, algo, env, self.run)

    def __str__(self) -> str:
        groups = [f"{group}={self.components[group].option}" for group in ("algo", "env")]
        return " ".join([*groups, *(f"{key}={value}" for key, value in self.given.items())])
