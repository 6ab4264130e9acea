"""GroupLens's MovieLens releases (Harper and Konstan, 2015)."""

import logging
import os
from pathlib import Path
from typing import Annotated, ClassVar

from platformdirs import user_cache_path
from pydantic import Field

from morlrun.datasets.base import Interactions
from morlrun.datasets.files import FileDataset
from morlrun.errors import MissingDataError, UserError
from morlrun.readers.files import Source, find_files

_TIMEOUT_SECONDS = 15


def locate(name: str, url: str, sha256: str) -> Path:
    """The folder `name` or its zip, from $MORLRUN_DATA, the user's cache, or a checked download."""
    downloads = user_cache_path("morlrun") / "downloads"
    own = os.environ.get("MORLRUN_DATA")
    folders = [Path(own).expanduser(), downloads] if own else [downloads]
    for folder in folders:
        for path in (folder / name, folder / f"{name}.zip"):
            if path.exists():
                return path
    mend = f"fetch {url} and put it in {folders[0]}, or give dataset.path"
    if os.environ.get("MORLRUN_OFFLINE", "0") not in ("", "0"):
        raise MissingDataError(f"{name} was not found, and MORLRUN_OFFLINE is set; {mend}")

    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    try:
        return Path(pooch.retrieve(url, sha256, f"{name}.zip", downloads, downloader=downloader))
    except OSError as error:
        cause = type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            cause = "the site's certificate is not valid, and may have expired"
        raise MissingDataError(f"{name} could not be downloaded ({cause}); {mend}") from error
    except ValueError as error:
        raise UserError(
            f"the download of {name} does not match its checksum, so it is damaged or a newer "
            f"release; try again, or {mend}"
        ) from error


class MovieLens(FileDataset):
    release: ClassVar[str]
    files: ClassVar[tuple[str, str]]
    """The ratings, and the films."""

    url: Annotated[str, Field(pattern=r"^https?://")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

    def sources(self) -> list[Source]:
        path = self.path or locate(self.release, self.url, self.sha256)
        return find_files(path, self.files, f"{self.release}, or choose the dataset that it is")

    def prepare(self, sources: list[Source]) -> Interactions:
        from morlrun.datasets.movielens_files import READERS

        return READERS[self.release](*sources)


class MovieLens100K(MovieLens):
    release: ClassVar[str] = "ml-100k"
    files: ClassVar[tuple[str, str]] = ("u.data", "u.item")


class MovieLens1M(MovieLens):
    release: ClassVar[str] = "ml-1m"
    files: ClassVar[tuple[str, str]] = ("ratings.dat", "movies.dat")


class MovieLensLatestSmall(MovieLens):
    """Given a path, this also reads ml-20m and every later release."""

    release: ClassVar[str] = "ml-latest-small"
    files: ClassVar[tuple[str, str]] = ("ratings.csv", "movies.csv")
