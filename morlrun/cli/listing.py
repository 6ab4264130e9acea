"""`morlrun list`."""

from morlrun.algos.base import Algorithm
from morlrun.cli.terminal import console, print_table
from morlrun.config.catalog import Catalog
from morlrun.envs.base import Environment
from morlrun.errors import UserError

_TITLES = {
    "env": "Environments",
    "algo": "Algorithms",
    "welfare": "Welfare functions",
    "dataset": "Data sets",
}


def list_options(catalog: Catalog, words: list[str]) -> bool:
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
