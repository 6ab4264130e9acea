"""Choices and settings as text, for `list`, `--help`, `--cfg` and `--info`."""

import os
import re
import textwrap
from contextlib import suppress
from typing import Any

from hydra._internal.hydra import Hydra
from omegaconf import OmegaConf

from morlrun.algos.base import Algorithm
from morlrun.cli.arguments import COMMANDS, parse_arguments
from morlrun.config.catalog import Catalog
from morlrun.config.job import GROUPS, Job
from morlrun.config.job_list import JobList
from morlrun.config.overrides import quoted
from morlrun.envs.base import Environment
from morlrun.errors import UserError

_SHELLS = ("bash", "zsh", "fish")
_TITLES = {
    "env": "Environments",
    "algo": "Algorithms",
    "welfare": "Welfare functions",
    "dataset": "Data sets",
}


def list_options(catalog: Catalog, words: list[str]) -> bool:
    from morlrun.cli.terminal import console, print_table

    if words:
        raise UserError(f"list takes no arguments; drop '{words[0]}'")
    screen = console()
    for group, title in _TITLES.items():
        rows = [[option, catalog.summary(group, option)] for option in catalog.options(group)]
        print_table(screen, title, [f"{group}=", ""], rows, 2)

    envs = {o: kind for o, kind in catalog.classes("env").items() if issubclass(kind, Environment)}
    fits = [
        [option, *("yes" if kind.needs <= env.offers else "-" for env in envs.values())]
        for option, kind in catalog.classes("algo").items()
        if issubclass(kind, Algorithm)
    ]
    print_table(screen, "What fits what", ["", *envs], fits, 1)
    screen.print("\nA task's size or observations can still rule a pair out.", style="dim")

    experiments = [
        [name, str(catalog.file("experiment", name).get("title", ""))]
        for name in catalog.options("experiment")
    ]
    print_table(screen, "Experiments", ["experiment=", ""], experiments, 2)
    return True


def choices(catalog: Catalog) -> str:
    return "\n".join(
        textwrap.fill(
            ", ".join(catalog.options(group)),
            width=92,
            initial_indent=f"  {group:<12}",
            subsequent_indent=" " * 14,
        )
        for group in [*GROUPS, "experiment"]
    )


def _hydra_overrides(job: Job) -> list[str]:
    return [f"{group}={quoted(component.option)}" for group, component in job.components.items()]


def settings_yaml(job_list: JobList, part: str, package: str | None) -> str:
    """One YAML document for each job, exactly as it would run."""
    documents = []
    for job in job_list.jobs:
        values: Any = {}
        if part != "job":
            config = job_list.catalog.hydra_config(_hydra_overrides(job))
            values["hydra"] = OmegaConf.to_container(config.hydra)
        if part != "hydra":
            for group, component in job.components.items():
                values[group] = {"_target_": component.target, **component.values}
            values |= job.options.model_dump(mode="json")
        for name in package.split(".") if package else []:
            if not isinstance(values.get(name), dict):
                raise UserError(f"--package {package} is not a group; see --cfg {part} without it")
            values = values[name]
        documents.append(OmegaConf.to_yaml(values))
    return "---\n".join(documents)


def print_hydra_info(job_list: JobList, topic: str) -> None:
    overrides = [
        *job_list.catalog.hydra_overrides,
        *_hydra_overrides(job_list.jobs[0]),
        "hydra/hydra_logging=hydra_debug",
    ]
    Hydra("morlrun", job_list.catalog.loader).show_info(
        topic, job_list.catalog.config_name, overrides
    )


def complete_in_shell(catalog: Catalog, words: list[str]) -> None:
    """`--shell-completion`: Hydra's scripts for the shell, and morlrun's answers to them."""
    action, _, shell = "".join(words).partition("=")
    if action not in ("install", "uninstall", "query") or shell not in _SHELLS:
        raise UserError(f"--shell-completion takes install=SHELL, for {', '.join(_SHELLS)}")
    if action != "query":
        Hydra("morlrun", catalog.loader).shell_completion(catalog.config_name, words)
        return
    *before, begun = re.split(r"\s+", os.environ.get("COMP_LINE", "morlrun "))
    with suppress(UserError):
        print("\n".join(sorted(w for w in _completions(before[1:], begun) if w.startswith(begun))))


def _completions(before: list[str], begun: str) -> set[str]:
    arguments = parse_arguments(before)
    catalog = Catalog(arguments.config_dir, arguments.config_name)
    groups = [*GROUPS, "experiment", "hydra/launcher"]
    key, equals, _ = begun.partition("=")
    if equals:
        return {f"{key}={option}" for option in catalog.options(key)} if key in groups else set()
    pairs = (word.partition(",")[0].partition("=") for word in arguments.words)
    values = catalog.compose({group: option for group, _, option in pairs if group in GROUPS})[1]
    keys = [*groups, *values]
    for group in GROUPS.keys() & values.keys():
        names = [name for name in values[group] if name != "_target_"]
        keys += [f"{group}.{name}" for name in names] if "." in begun else names
    return {*(f"{key}=" for key in keys), *([] if arguments.words else COMMANDS)}
