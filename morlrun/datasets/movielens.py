"""GroupLens's MovieLens releases (Harper and Konstan, 2015)."""

from typing import Annotated, ClassVar

from pydantic import Field

from morlrun.datasets.base import Interactions
from morlrun.datasets.download import locate
from morlrun.readers.files import FileDataset, Source, find_files


class MovieLens(FileDataset):
    release: ClassVar[str]
    files: ClassVar[tuple[str, str]]
    """The ratings, and the films."""

    url: Annotated[str, Field(pattern=r"^https?://")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

    def sources(self) -> list[Source]:
        path = self.path or locate(self.release, self.url, self.sha256)
        return find_files(path, self.files, f"{self.release}, or choose the dataset that it is")


class MovieLens100K(MovieLens):
    release: ClassVar[str] = "ml-100k"
    files: ClassVar[tuple[str, str]] = ("u.data", "u.item")

    def prepare(self, sources: list[Source]) -> Interactions:
        from morlrun.datasets.movielens_files import read_100k

        return read_100k(*sources)


class MovieLens1M(MovieLens):
    release: ClassVar[str] = "ml-1m"
    files: ClassVar[tuple[str, str]] = ("ratings.dat", "movies.dat")

    def prepare(self, sources: list[Source]) -> Interactions:
        from morlrun.datasets.movielens_files import read_1m

        return read_1m(*sources)


class MovieLensLatestSmall(MovieLens):
    """Given a path, this also reads ml-20m and every later release."""

    release: ClassVar[str] = "ml-latest-small"
    files: ClassVar[tuple[str, str]] = ("ratings.csv", "movies.csv")

    def prepare(self, sources: list[Source]) -> Interactions:
        from morlrun.datasets.movielens_files import read_latest

        return read_latest(*sources)
