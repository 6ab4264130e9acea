"""The settings under `hydra`, from a file or the command line. Each works or is refused by name."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from morlrun.config.catalog import Catalog
from morlrun.config.overrides import Override, quoted
from morlrun.errors import UserError
from morlrun.settings import leaves

_WORKING = (
    "mode",
    "searchpath",
    "launcher",
    "sweeper.params",
    "run.dir",
    "sweep.dir",
    "job.name",
    "job.env_set",
    "job.env_copy",
)

_HARMLESS: dict[str, list[Any]] = {
    "sweep.subdir": ["${hydra.job.num}"],
    "sweeper._target_": ["hydra._internal.core_plugins.basic_sweeper.BasicSweeper"],
    "output_subdir": [".hydra"],
    "verbose": [False],
    "job.chdir": [False],
    "job.config.override_dirname.kv_sep": ["="],
    "job.config.override_dirname.item_sep": [","],
}
"""Hydra's defaults for what morlrun does not do."""
_HARMLESS_FILES = {
    "help": ["default"],
    "hydra_help": ["default"],
    "job_logging": ["none", "disabled", "default"],
    "hydra_logging": ["none", "disabled", "default"],
}
_DEFAULT_FOLDERS = {
    "run": "outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}",
    "sweep": "multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}",
}
_SUBMITIT_FOLDER = "${hydra.sweep.dir}/.submitit/%j"


def split_hydra(catalog: Catalog, arguments: Sequence[str]) -> tuple[Catalog, list[str]]:
    """The catalog under the arguments that are Hydra's own, and the other arguments."""
    own = [a for a in arguments if a.lstrip("+~").startswith(("hydra.", "hydra/"))]
    others = [argument for argument in arguments if argument not in own]
    return catalog.with_hydra(list(map(_in_hydras_grammar, own))) if own else catalog, others


def _in_hydras_grammar(argument: str) -> str:
    """Folders are taken as typed, as they are for `out`."""
    key = argument.partition("=")[0]
    if not key.endswith((".dir", ".searchpath")):
        return argument
    override = Override.parse(argument, may_sweep=False).single()
    (value,) = override.values(list[str] if key.endswith(".searchpath") else str)
    if isinstance(value, list):
        return f"{key}=[{','.join(quoted(str(each)) for each in value)}]"
    return f"{key}={quoted(str(value))}"


class HydraSettings:
    """They hold for a whole command, and are read under its first choice of groups."""

    def __init__(self, catalog: Catalog, chosen: Mapping[str, str]) -> None:
        self._catalog = catalog
        self.overrides = [f"{group}={quoted(option)}" for group, option in chosen.items()]
        """With the catalog's own, these compose the same settings again."""
        self._values = catalog.hydra_values(chosen) if catalog.is_customised else {}
        for name, value in leaves(self._values):
            if not self._is_accepted(name, value):
                raise UserError(
                    f"morlrun does not support hydra.{name}={value}; drop it. These work: "
                    f"{', '.join(f'hydra.{each}' for each in _WORKING)}"
                )

    def _is_accepted(self, name: str, value: Any) -> bool:
        if name == "launcher.submitit_folder":
            return bool(value == _SUBMITIT_FOLDER)  # The jobs found there are taken for ours.
        if value in (None, "???") or any(f"{name}.".startswith(f"{each}.") for each in _WORKING):
            return True
        group, _, place = name.partition(".")
        for option in _HARMLESS_FILES.get(group, []):
            with suppress(UserError):
                if (place, value) in leaves(self._catalog.file(f"hydra/{group}", option)):
                    return True
        return value in _HARMLESS.get(name, [])

    def require_shared(self, choices: Iterable[Mapping[str, str]]) -> None:
        """Refuse options whose files ask for different things."""
        for chosen in choices if self._catalog.is_customised else []:
            first, other = (
                dict(leaves(self._values)),
                dict(leaves(self._catalog.hydra_values(chosen))),
            )
            for name in sorted(first | other):
                if first.get(name) != other.get(name):
                    raise UserError(
                        f"hydra.{name} holds for the whole command, but its jobs' files differ; "
                        "set it in the primary config"
                    )

    @property
    def multirun(self) -> bool:
        return str(self._values.get("mode")).endswith("MULTIRUN")

    @property
    def sweep_parameters(self) -> list[str]:
        given = self._values.get("sweeper", {}).get("params") or {}
        return [f"{key}={value}" for key, value in given.items()]

    def out_overrides(self, typed: Sequence[Override], multirun: bool) -> list[Override]:
        """`hydra.run.dir`, or a sweep's `hydra.sweep.dir`, as a value for `out`."""
        used, other = ("sweep", "run") if multirun else ("run", "sweep")
        keys = {
            argument.lstrip("+").partition("=")[0] for argument in self._catalog.hydra_overrides
        }
        if f"hydra.{used}.dir" not in keys and f"hydra.{other}.dir" in keys:
            raise UserError(f"hydra.{other}.dir has no effect here; use hydra.{used}.dir or out")
        if f"hydra.{used}.dir" in keys and any(override.key == "out" for override in typed):
            raise UserError(f"hydra.{used}.dir and out both name the folder; keep one")
        folder = self._values.get(used, {}).get("dir", _DEFAULT_FOLDERS[used])
        if folder == _DEFAULT_FOLDERS[used]:
            return []
        # A value with a slash must not lead out of the folder.
        name = ",".join(sorted(map(str, typed))).replace("/", "_").replace("\\", "_")
        for key in ("${hydra.job.override_dirname}", "${hydra:job.override_dirname}"):
            folder = folder.replace(key, name)
        return [Override("out", quoted(folder), may_sweep=False)]

    @property
    def environment(self) -> dict[str, str]:
        """The variables of `hydra.job.env_set`."""
        variables = self._values.get("job", {}).get("env_set", {})
        return {name: str(value) for name, value in self._catalog.resolved(variables, {}).items()}

    @property
    def launcher(self) -> str | None:
        """The launcher's class, unless jobs run in place."""
        name: str = self._values.get("launcher", {}).get("_target_", "BasicLauncher")
        return None if name.endswith("BasicLauncher") else name.rpartition(".")[2]

    @property
    def on_slurm(self) -> bool:
        return self.launcher == "SlurmLauncher"

    @property
    def cluster_device(self) -> str:
        """What `device=auto` means on Slurm, where this machine says nothing of the others."""
        settings = self._values["launcher"]
        asked = {**settings, **(settings.get("additional_parameters") or {})}
        gpus = any(value and name.startswith("gpus") for name, value in asked.items())
        return "cuda" if gpus or "gpu" in str(asked.get("gres")) else "cpu"
