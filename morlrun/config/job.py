"""One checked combination of settings, with its seeds."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, Field

from morlrun.algos.base import Algorithm
from morlrun.config.code_digest import Source, foreign_sources, joint_digest, own_source
from morlrun.datasets.base import Dataset
from morlrun.envs.base import Environment, Task
from morlrun.envs.model import TabularEnvironment
from morlrun.errors import UserError
from morlrun.limits import chosen_device
from morlrun.protocols.base import Protocol
from morlrun.settings import (
    WITHOUT_INPUTS,
    Settings,
    leaves,
    load_settings,
    settings_class,
    with_leaves,
)
from morlrun.store.out_folder import StoredRun, run_folder
from morlrun.store.records import Case, ComponentRecord, Digests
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

    @property
    def target(self) -> str:
        return f"{type(self.settings).__module__}.{type(self.settings).__name__}"

    @cached_property
    def values(self) -> dict[str, Any]:
        """Its settings as plain values, with whole paths."""
        dumped = self.settings.model_dump(exclude={"dataset"})
        return dict(json.loads(json.dumps(dumped, default=str)))

    @cached_property
    def paths(self) -> dict[str, Path]:
        return self.settings.input_paths()

    @cached_property
    def record(self) -> ComponentRecord:
        """What is stored and shared, which tells nothing of this machine's folders."""
        # A plug-in may join a name to text that ends in a slash.
        shown = {
            place: _shareable(self.paths[place]) + ("/" if value.endswith("/") else "")
            for place, value in leaves(self.values)
            if place in self.paths
        }
        settings = with_leaves(self.values, shown)
        return ComponentRecord(
            option=self.option, target=self.target, settings=settings, paths=list(shown)
        )

    @cached_property
    def inputs(self) -> str:
        return self.settings.fingerprint()

    @cached_property
    def sources(self) -> set[Source]:
        return foreign_sources(self.settings)

    @property
    def lasting_code(self) -> str:
        """A digest of the plug-in code that a later command would import from files."""
        return joint_digest(source for source in self.sources if source.paths)

    @property
    def identity(self) -> list[Any]:
        """Its part of a run's hash. Files count by name and content, wherever they lie."""
        names = {place: path.name for place, path in self.paths.items()}
        return [self.option, self.target, with_leaves(self.values, names)]


def _shareable(path: Path) -> str:
    """From the current folder where it lies within that, and otherwise its name."""
    here = Path.cwd()
    spells_out_home = here == here.parent or here in Path.home().parents
    within = path.is_relative_to(here) and not spells_out_home
    return path.relative_to(here).as_posix() if within else path.name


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
    measure_memory: bool = False


def build_components(
    options: Mapping[str, str], values: Mapping[str, Any], has_model: bool = False
) -> dict[str, Component[Any]]:
    """Check each group's values against its class. With a stored model, `env` reads no file."""
    built: dict[str, Component[Any]] = {}
    for group in sorted(options, key=lambda group: group != "dataset"):
        own = dict(values[group])
        if group == "env" and "dataset" in built:
            own["dataset"] = built["dataset"].settings
        context = WITHOUT_INPUTS if has_model and group == "env" else None
        settings = load_settings(own, GROUPS[group], f"{group}={options[group]}", context)
        built[group] = Component(options[group], settings)
    return {group: built[group] for group in options}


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
    has_model: bool = False
    """For `eval`: whether the tasks come from the stored run, and not from input files."""
    cautions: tuple[str, ...] = ()
    """Labels that no component gives."""
    unresolved: dict[str, Any] = field(default_factory=dict, repr=False)
    """Every value as written, with its interpolations."""
    tuning: str = ""
    """The part that it has in a search, if any. It labels the run, and keeps it apart."""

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

    @cached_property
    def device(self) -> str:
        """Never "auto", so that seeds from a CPU and from a GPU do not merge."""
        return chosen_device(self.options.device) if self.algo.uses_device else "cpu"

    @cached_property
    def cases(self) -> list[tuple[Case, Environment]]:
        return list(self.env.cases())

    def inputs_of(self, group: str) -> str:
        if group == "env" and self.has_model and self.source:
            return self.source.record.trained_with["env"].inputs
        return "" if group == "dataset" else self.components[group].inputs  # `env` covers it

    @cached_property
    def inputs(self) -> str:
        return "".join(map(self.inputs_of, self.components))

    @cached_property
    def sources(self) -> set[Source]:
        components = [*self.components.values(), *filter(None, [self.trained_welfare])]
        return {own_source()}.union(*(component.sources for component in components))

    @property
    def code(self) -> str:
        return joint_digest(self.sources)

    @property
    def trained_with(self) -> dict[str, Digests]:
        """By group, the inputs and the plug-in code that shaped the policies."""
        if self.source and self.source.record.trained_with:
            return self.source.record.trained_with
        digests = {
            group: Digests(inputs=self.inputs_of(group), code=component.lasting_code)
            for group, component in self.components.items()
            if group != "protocol"
        }
        if welfare := self.trained_welfare:
            digests["welfare"] = Digests(inputs=welfare.inputs, code=welfare.lasting_code)
        return digests

    @cached_property
    def run(self) -> str:
        """A hash of everything that can change a seed's result."""
        settings = {group: component.identity for group, component in self.components.items()}
        source = self.source.record.run if self.source else None
        kind_of_device = self.device.partition(":")[0]
        identity = [settings, kind_of_device, self.inputs, self.code, source, self.tuning]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]

    def require_same_inputs(self, groups: Iterable[str]) -> None:
        """Refuse a file that was edited after it went into `run`."""
        for group in groups:
            component = self.components[group]
            if component.inputs and component.inputs != component.settings.fingerprint():
                names = ", ".join(path.name for path in component.paths.values()) or "an input"
                raise UserError(
                    f"{names} of {group}={component.option} changed after this command began; "
                    "repeat the command, to train on it as it is now"
                )

    def require_same_code(self) -> None:
        """Refuse code that this process, started later, imported in another state."""
        imported = {own_source()}.union(
            *(foreign_sources(c.settings) for c in self.components.values())
        )
        hashed = {source.digest for source in self.sources}
        for source in imported:
            if source.paths and source.digest not in hashed:
                raise UserError(
                    f"{source.paths[0].name} or code that it uses changed after this command "
                    "began; repeat the command, to train with it as it is now"
                )

    @property
    def trial_keys(self) -> list[TrialKey]:
        every = [TrialKey(seed, case) for case in range(len(self.cases)) for seed in self.seeds]
        return [key for key in every if self.source is None or key in self.source.folders]

    def build_task(self, key: TrialKey) -> Task:
        env = self.cases[key.case][1]
        if self.has_model and self.source and isinstance(env, TabularEnvironment):
            return env.restore(self.source.folders[key].model(key, env.seeded))
        _ = self.inputs  # taken before the files are read, and again after
        task = env.build(key.seed if env.seeded else 0)
        self.require_same_inputs(["env"])
        return task

    def labels(self) -> list[str]:
        labels = [label for c in self.components.values() for label in c.settings.labels()]
        if self.trained_welfare:
            labels.append(f"trained for {self.trained_welfare.option}")
        return list(dict.fromkeys([*labels, *self.cautions, *filter(None, [self.tuning])]))

    def folder(self, out: Path) -> RunFolder:
        algo, env = self.components["algo"].option, self.components["env"].option
        return run_folder(out, algo, env, self.run)

    def __str__(self) -> str:
        groups = [f"{group}={self.components[group].option}" for group in ("algo", "env")]
        return " ".join([*groups, *(f"{key}={value}" for key, value in self.given.items())])
