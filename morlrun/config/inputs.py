"""Finding a stored run's input files again.

A run is for sharing, so it holds no folders. Where its files lay is kept in the user's own state
folder instead.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from platformdirs import user_state_path

from morlrun.config.job import Job
from morlrun.store.out_folder import StoredRun


def _listing(shown: str, inputs: str) -> Path:
    name = hashlib.sha256(f"{Path(shown).name} {inputs}".encode()).hexdigest()
    return user_state_path("morlrun") / "inputs" / name


def _remembered(listing: Path) -> list[Path]:
    with suppress(OSError):
        return [Path(os.fsdecode(each)) for each in listing.read_bytes().split(b"\0") if each]
    return []


def remember_inputs(job: Job) -> None:
    """Where that cannot be done, the user gives the path again."""
    components = {**job.components, "welfare": job.trained_welfare or job.components["welfare"]}
    for path in (path for component in components.values() for path in component.paths.values()):
        listing = _listing(path.name, job.inputs)
        if path not in _remembered(listing):
            with suppress(OSError):
                listing.parent.mkdir(parents=True, exist_ok=True)
                with listing.open("ab") as file:
                    file.write(b"\0" + os.fsencode(path))


def likely_places(run: StoredRun, shown: dict[str, str]) -> Iterator[dict[str, str]]:
    """Ways to turn the stored names, by `group.place`, into paths. There is at least one.

    A file is looked for in the current folder, where it lay, and in and beside the run's `out`.
    """
    folder = next(iter(run.folders.values())).path.absolute()
    around = [Path.cwd(), folder, *folder.parents[:3]]
    choices = []
    for setting, name in shown.items():
        group, _, place = setting.partition(".")
        whole = run.record.components[group].found_at.get(place)
        known = [Path(whole)] if whole else _remembered(_listing(name, run.record.inputs))[::-1]
        nearby = [each / part for each in around for part in (name, Path(name).name)]
        ending = "/" if name.endswith("/") else ""
        places = [name, *(f"{path}{ending}" for path in known + nearby)]
        found = [place for place in dict.fromkeys(places) if os.path.exists(place)]  # noqa: PTH110
        choices.append(found or [str(known[0]) if known else name])
    for picked in product(*choices):
        yield dict(zip(shown, picked, strict=True))
