"""The options on offer, in the package and in users' folders, composed by Hydra."""

import sys
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.utils import JobRuntime, setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from morlrun.config.job import GROUPS, target_class
from morlrun.config.overrides import Override, quoted
from morlrun.errors import UserError
from morlrun.settings import Settings, leaves, with_leaves
from morlrun.store.migrations import upgraded
from morlrun.store.records import ComponentRecord

_DEFAULT_OPTIONS = {"protocol": "default", "dataset": "synthetic"}
_CONFIG_ERRORS = (HydraException, OmegaConfBaseException, YAMLError, ValueError, OSError)
_SHIPPED = "pkg://morlrun.conf"
_LAUNCHER_PLUGINS = {"joblib": "joblib", "submitit_local": "submitit", "submitit_slurm": "submitit"}


class _Composition(NamedTuple):
    options: dict[str, str]
    values: dict[str, Any]
    hydra: DictConfig


class Catalog:
    """It keeps its own loader, so a program that uses Hydra itself can still call morlrun."""

    def __init__(
        self,
        config_dirs: Sequence[Path | str] = (),
        config_name: str = "config",
        hydra_overrides: Sequence[str] = (),
    ) -> None:
        """A later folder beats an earlier one. Each may also be `pkg://PACKAGE`."""
        version.setbase("1.3")
        setup_globals()
        self.config_name, self.hydra_overrides = config_name, tuple(hydra_overrides)
        self.is_customised = bool(config_dirs or hydra_overrides or config_name != "config")
        self._config_dirs = config_dirs
        self._composed: dict[str, _Composition] = {}
        self._resolver_cache: Any = defaultdict(dict)
        places = [_place(folder, "--config-dir") for folder in reversed(config_dirs)]
        self._search([*places, _SHIPPED])
        if self.is_customised:
            further = [_place(folder, "hydra.searchpath") for folder in self._further_places()]
            self._search([*places, _SHIPPED, *further])
            self._require_launcher()

    def with_hydra(self, overrides: Sequence[str]) -> "Catalog":
        return Catalog(self._config_dirs, self.config_name, [*self.hydra_overrides, *overrides])

    def _search(self, places: list[str]) -> None:
        search_path = create_config_search_path(_SHIPPED)
        shipped_at = places.index(_SHIPPED)
        for place in reversed(places[:shipped_at]):
            search_path.prepend("command-line", place)
        for place in reversed(places[shipped_at + 1 :]):
            search_path.append("hydra.searchpath", place, SearchPathQuery(provider="main"))
        self.loader = ConfigLoaderImpl(search_path)
        self._places = places
        self._options: dict[str, list[str]] = {}

    def _typed(self, key: str) -> Override | None:
        typed = (a for a in reversed(self.hydra_overrides) if a.lstrip("+").startswith(f"{key}="))
        return next(
            (Override.parse(argument, may_sweep=False).single() for argument in typed), None
        )

    def _further_places(self) -> list[str]:
        """`hydra.searchpath`, which Hydra applies only while it composes."""
        if typed := self._typed("hydra.searchpath"):
            places = typed.values()[0]
        else:
            try:
                primary = self.loader.repository.load_config(self.config_name)
                places = primary and OmegaConf.select(primary.config, "hydra.searchpath")
                places = OmegaConf.to_container(places, resolve=True) if places else []
            except _CONFIG_ERRORS as error:
                raise UserError(f"cannot read {self.config_name}: {error}") from error
        if not isinstance(places, list):
            raise UserError(f"hydra.searchpath={places} must be a list, as [file://DIR]")
        return [str(place) for place in places]

    def _require_launcher(self) -> None:
        if typed := self._typed("hydra/launcher"):
            available = self.options("hydra/launcher")
            if typed.text not in available:
                _require_plugin(f"hydra/launcher/{typed.text}")
            typed.options(available)

    def options(self, group: str) -> list[str]:
        if group not in self._options:
            self._options[group] = self.loader.get_group_options(group)
        return self._options[group]

    def file(self, group: str, option: str) -> dict[str, Any]:
        """One YAML file as it is written."""
        try:
            loaded = self.loader.repository.load_config(f"{group}/{option}")
        except _CONFIG_ERRORS as error:
            raise UserError(f"cannot read {group}/{option}.yaml: {error}") from error
        content = OmegaConf.to_container(loaded.config) if loaded else None
        if not isinstance(content, dict):
            raise UserError(f"{group}/{option}.yaml must hold keys and values")
        return {str(key): value for key, value in content.items()}

    def summary(self, group: str, option: str) -> str:
        """The comment that opens an option's file."""
        paths = (_root(place) / group / f"{option}.yaml" for place in self._places)
        text = next((path.read_text("utf-8-sig") for path in paths if path.is_file()), "")
        return text.partition("\n")[0].removeprefix("#").strip() if text.startswith("#") else ""

    def classes(self, group: str) -> dict[str, type[Settings]]:
        """The class of every option of a group that can be imported."""
        found = {}
        for option in self.options(group):
            try:
                values = self.file(group, option)
                if "_target_" not in values:
                    values = self.compose({group: option})[1][group]
                found[option] = target_class(group, option, _todays_place(values.get("_target_")))
            except UserError:
                continue  # It is reported when someone chooses it.
        return found

    def values_of(self, group: str, setting: str) -> list[Any]:
        """The values that the primary config and the group's files give it, without an import."""
        found = []
        for option in self.options(group):
            with suppress(UserError):
                values = self.file(group, option)
                found += [values.get(setting), _within(values, group).get(setting)]
        with suppress(UserError):
            found.append(_within(self.compose({})[1], group).get(setting))
        return found

    def hydra_config(self, overrides: Sequence[str], mode: RunMode = RunMode.RUN) -> DictConfig:
        every = [*self.hydra_overrides, *overrides]
        try:
            with warnings.catch_warnings(action="ignore"):
                config = self.loader.load_configuration(self.config_name, every, mode)
        except _CONFIG_ERRORS as error:
            _require_plugin(getattr(error, "missing_cfg_file", None) or "")
            cause = (str(error) or str(error.__cause__)).partition("Config search path")[0]
            if "hydra.launcher." in cause and not self._typed("hydra/launcher"):
                cause = (
                    f"{cause.splitlines()[0]} It needs a launcher that has it; add hydra/launcher"
                )
            raise UserError(f"cannot compose the settings: {cause}") from error
        if config.hydra.job.name == JobRuntime().get("name"):
            config.hydra.job.name = "morlrun"
        return config

    def compose(self, chosen: Mapping[str, str]) -> tuple[dict[str, str], dict[str, Any]]:
        """The option of each group, and the values, with interpolations left unresolved."""
        composition = self._composition(chosen)
        return composition.options, composition.values

    def hydra_values(self, chosen: Mapping[str, str]) -> dict[str, Any]:
        """What the files and the command line put under `hydra`."""
        values: Any = OmegaConf.to_container(self._composition(chosen).hydra)
        for filled_in_by_hydra in ("runtime", "overrides"):
            del values[filled_in_by_hydra]
        for filled_in_by_hydra in ("override_dirname", "config_name"):
            del values["job"][filled_in_by_hydra]
        return dict(values)

    def resolved(self, values: dict[str, Any], options: Mapping[str, str]) -> dict[str, Any]:
        """With interpolations filled in. `${now:}` is one time for all the jobs of a command."""
        if "${" not in str(values):
            return values
        texts = {
            place: value.replace("${hydra:", "${hydra.")
            for place, value in leaves(values)
            if isinstance(value, str)
        }
        name = next(iter(self._composed.values())).hydra.job.name
        hydra = {
            "job": {"name": name, "config_name": self.config_name},
            "runtime": {"cwd": str(Path.cwd()), "choices": dict(options)},
        }
        try:
            config = OmegaConf.create({**with_leaves(values, texts), "hydra": hydra})
            OmegaConf.set_cache(config, self._resolver_cache)
            resolved: Any = OmegaConf.to_container(config, resolve=True)
        except OmegaConfBaseException as error:
            cause = str(error).splitlines()[0]
            raise UserError(f"cannot resolve {error.full_key}: {cause}") from error
        self._resolver_cache = OmegaConf.get_cache(config)
        return {key: resolved[key] for key in values}

    def _composition(self, chosen: Mapping[str, str]) -> _Composition:
        key = str(sorted(chosen.items()))
        if key not in self._composed:
            self._composed[key] = self._compose(dict(chosen))
        return self._composed[key]

    def _compose(self, chosen: dict[str, str]) -> _Composition:
        config = self.hydra_config(
            [f"{group}={quoted(option)}" for group, option in chosen.items()]
        )
        choices = config.hydra.runtime.choices
        if not GROUPS.keys() <= choices.keys():
            raise UserError(
                f"{self.config_name}.yaml in --config-dir does not choose morlrun's groups; "
                "rename it, start it with `defaults: [config, _self_]` and use --config-name"
            )
        values: Any = OmegaConf.to_container(
            OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        )
        for group in (group for group in GROUPS if "_target_" in _within(values, group)):
            values[group]["_target_"] = _todays_place(values[group]["_target_"])
        groups = list(GROUPS)
        env = target_class("env", choices.env, values.get("env", {}).get("_target_"))
        if "dataset" not in env.model_fields:
            groups.remove("dataset")
            values.pop("dataset", None)
        missing = {g: o for g, o in _DEFAULT_OPTIONS.items() if g in groups and not values.get(g)}
        if missing.keys() - chosen.keys():
            return self._compose({**missing, **chosen})
        return _Composition({group: choices[group] for group in groups}, values, config.hydra)


def _root(place: str) -> Traversable:
    scheme, _, name = place.partition("://")
    return files(name.replace("/", ".")) if scheme == "pkg" else Path(name)


def _place(folder: Path | str, given_by: str) -> str:
    """A folder or a package as Hydra's search path holds it."""
    if str(folder).startswith("pkg://"):
        try:
            _root(str(folder))
        except (ImportError, TypeError, ValueError) as error:
            raise UserError(f"{given_by} {folder} is not an installed package ({error})") from error
        return str(folder)
    path = Path(str(folder).removeprefix("file://"))
    if not path.is_dir():
        raise UserError(f"{given_by} {folder} is not a folder; check the path")
    allow_imports_from(path)
    return f"file://{path.absolute()}"


def _within(values: Mapping[str, Any], group: str) -> dict[str, Any]:
    return inner if isinstance(inner := values.get(group), dict) else {}


def _todays_place(target: Any) -> str:
    """A user's copy of a shipped file names the class as that release did."""
    moved = upgraded(ComponentRecord(option="", target=str(target), settings={}), 1).target
    with suppress(ImportError, AttributeError):
        if moved != str(target) and resolve_name(target):
            return str(target)  # It is still there; only stored runs need the other class.
    return moved


def _require_plugin(missing_file: str) -> None:
    if plugin := _LAUNCHER_PLUGINS.get(missing_file.removeprefix("hydra/launcher/")):
        raise UserError(f"{missing_file} needs its plug-in; pip install hydra-{plugin}-launcher")


def allow_imports_from(folder: Path) -> None:
    """Let `_target_` name modules in a folder. It comes last, so it shadows nothing."""
    if str(folder.absolute()) not in sys.path:
        sys.path.append(str(folder.absolute()))


def offer_class(group: str, kind: type) -> str:
    """Make a class an option without a YAML file, for this process. Returns the option's name."""
    node = {"_target_": f"{kind.__module__}.{kind.__name__}"}
    ConfigStore.instance().store(name=kind.__name__, node=node, group=group)
    return kind.__name__
