"""The options on offer, in the package and in users' folders, composed by Hydra."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from morlrun.config.job import GROUPS, target_class
from morlrun.config.overrides import quoted
from morlrun.errors import UserError
from morlrun.settings import Settings

_DEFAULT_OPTIONS = {"protocol": "default", "dataset": "synthetic"}
_CONFIG_ERRORS = (HydraException, OmegaConfBaseException, YAMLError, ValueError, OSError)


class Catalog:
    """It keeps its own loader, so a program that uses Hydra itself can still call morlrun."""

    def __init__(self, config_dirs: Sequence[Path] = (), config_name: str = "config") -> None:
        version.setbase("1.3")
        setup_globals()
        search_path = create_config_search_path("pkg://morlrun.conf")
        for folder in config_dirs:
            if not folder.is_dir():
                raise UserError(f"--config-dir {folder} is not a folder; check the path")
            search_path.prepend("command-line", f"file://{folder.absolute()}")
            allow_imports_from(folder)
        self.loader = ConfigLoaderImpl(search_path)
        self.config_name = config_name
        self._roots = [*reversed(config_dirs), files("morlrun.conf")]
        self._composed: dict[str, tuple[dict[str, str], dict[str, Any]]] = {}

    def options(self, group: str) -> list[str]:
        return self.loader.get_group_options(group)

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
        paths = (root / group / f"{option}.yaml" for root in self._roots)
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
                found[option] = target_class(group, option, values.get("_target_"))
            except UserError:
                continue  # It is reported when someone chooses it.
        return found

    def hydra_config(self, overrides: Sequence[str], mode: RunMode = RunMode.RUN) -> DictConfig:
        try:
            with warnings.catch_warnings(action="ignore"):
                return self.loader.load_configuration(self.config_name, list(overrides), mode)
        except _CONFIG_ERRORS as error:
            cause = str(error).partition("Config search path")[0]
            raise UserError(f"cannot compose the settings: {cause}") from error

    def compose(self, chosen: Mapping[str, str]) -> tuple[dict[str, str], dict[str, Any]]:
        """The option of each group, and the values, with interpolations left unresolved."""
        key = str(sorted(chosen.items()))
        if key not in self._composed:
            self._composed[key] = self._compose(dict(chosen))
        return self._composed[key]

    def _compose(self, chosen: dict[str, str]) -> tuple[dict[str, str], dict[str, Any]]:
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
        groups = list(GROUPS)
        env = target_class("env", choices.env, values.get("env", {}).get("_target_"))
        if "dataset" not in env.model_fields:
            groups.remove("dataset")
            values.pop("dataset", None)
        missing = {g: o for g, o in _DEFAULT_OPTIONS.items() if g in groups and not values.get(g)}
        if missing.keys() - chosen.keys():
            return self._compose({**missing, **chosen})
        return {group: choices[group] for group in groups}, values


def allow_imports_from(folder: Path) -> None:
    """Let `_target_` name modules in a folder. It comes last, so it shadows nothing."""
    if str(folder.absolute()) not in sys.path:
        sys.path.append(str(folder.absolute()))


def offer_class(group: str, kind: type) -> str:
    """Make a class an option without a YAML file, for this process. Returns the option's name."""
    node = {"_target_": f"{kind.__module__}.{kind.__name__}"}
    ConfigStore.instance().store(name=kind.__name__, node=node, group=group)
    return kind.__name__
