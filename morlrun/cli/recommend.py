"""The command that writes each user's list."""

from rich.progress import Progress

from morlrun.cli.commands import folders_and_settings, take_out
from morlrun.cli.terminal import console, print_table
from morlrun.config.catalog import Catalog
from morlrun.runner import recommending
from morlrun.text import one_line


def recommend(catalog: Catalog, words: list[str]) -> bool:
    folders, settings = folders_and_settings("recommend", words)
    out, others = take_out(settings)
    out, errors = out or folders[0], console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
        lists = bar.add_task("Making lists", total=1)
        made = recommending.recommend(
            catalog, folders, others, out, lambda share: bar.update(lists, completed=share)
        )
    screen = console()
    rows = [
        [group, f"{share:.1%}", f"{made.catalogue_share[group]:.1%}"]
        for group, share in made.exposure.items()
    ]
    print_table(screen, made.title, ["group", "exposure", "share of items"], rows, 1)
    screen.print("\n" + ", ".join(f"{name} {value:.3f}" for name, value in made.metrics.items()))
    for note in made.notes:
        screen.print(one_line(note), style="dim")
    screen.print(f"\nRecommendations: {out / recommending.FILE_NAME}", soft_wrap=True)
    return True
