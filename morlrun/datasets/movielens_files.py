"""The three layouts of MovieLens files."""

import numpy as np
import pyarrow as pa

from morlrun.datasets.assemble import assemble
from morlrun.datasets.base import Grouping, Interactions, Rows
from morlrun.datasets.categories import grouping_of_cells
from morlrun.errors import UserError
from morlrun.readers.cells import Texts, distinct, positions
from morlrun.readers.csv_file import read_columns, read_table
from morlrun.readers.csv_layout import Layout
from morlrun.readers.csv_table import Table
from morlrun.readers.files import Source, reading

_RATINGS = ("userId", "movieId", "rating", "timestamp")
_GENRES_100K = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime"),
    *("Documentary", "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery"),
    *("Romance", "Sci-Fi", "Thriller", "War", "Western"),
)
# The first timestamp identifies an official file, whose length is then known.
_OFFICIAL_ROWS = {881250949: 100_000, 978300760: 1_000_209, 964982703: 100_836}
_JANUARY_1995 = 788_918_400
_REFETCH = "fetch the data set again"


def read_100k(ratings: Source, films: Source) -> Interactions:
    layout = Layout("|", ("movieId", "title", "date", "video", "url", *_GENRES_100K), quoted=False)
    catalogue = read_columns(films, layout, ["movieId", *_GENRES_100K])
    member = catalogue.numbers(*_GENRES_100K) != 0
    member[:, 0] |= ~member.any(axis=1)
    table = read_columns(ratings, Layout("\t", _RATINGS, quoted=False), _RATINGS)
    return _join(table, films, catalogue.texts("movieId"), Grouping(_GENRES_100K, member))


def read_1m(ratings: Source, films: Source) -> Interactions:
    # A title may hold a single colon, so this small file is split by hand.
    with reading(films):
        lines = films.read_bytes().splitlines()
    cells = [line.decode("latin-1").strip().split("::") for line in lines]
    for number, row in enumerate(cells, start=1):
        if row != [""] and (len(row) < 3 or not row[-1]):
            raise UserError(f"{films}, line {number}: expected id::title::genres; {_REFETCH}")
    ids, genres = (pa.array([row[at] for row in cells if row[0]], pa.string()) for at in (0, -1))
    layout = Layout(":", tuple("::".join(_RATINGS).split(":")), quoted=False)
    return _join(read_columns(ratings, layout, _RATINGS), films, ids, _genres(genres))


def read_latest(ratings: Source, films: Source) -> Interactions:
    mend = "use dataset=csv for a file of your own"
    catalogue = read_table(films, ["movieId", "genres"], (), mend, encoding="utf-8")
    catalogue.labels("genres")  # Refuses an empty cell.
    genres = _genres(catalogue.texts("genres").combine_chunks())
    table = read_table(ratings, _RATINGS, (), mend, encoding="utf-8")
    return _join(table, films, catalogue.texts("movieId"), genres)


READERS = {"ml-100k": read_100k, "ml-1m": read_1m, "ml-latest-small": read_latest}


def _genres(joined: Texts) -> Grouping:
    cell, cells = distinct(joined)
    return grouping_of_cells(cells.to_pylist(), "|", np.arange(len(cell)), cell, len(cell))


def _join(table: Table, films: Source, film_ids: Texts, genres: Grouping) -> Interactions:
    rating, time = table.numbers("rating")[:, 0], table.seconds("timestamp")
    if time[-1] < _JANUARY_1995 <= time[:-1].min(initial=np.inf):
        raise table.cell_error(table.n_rows - 1, "timestamp", f"is cut short; {_REFETCH}")
    if table.n_rows < (official := _OFFICIAL_ROWS.get(int(time[0]), 0)):
        raise UserError(
            f"{table.source} is cut short: it has {table.n_rows:,} of {official:,} ratings; "
            f"{_REFETCH}, or use dataset=csv for a part of it"
        )
    off_scale = (rating < 0.5) | (rating > 5)
    if off_scale.any():
        raise table.cell_error(off_scale.argmax(), "rating", f"is not 0.5 to 5 stars; {_REFETCH}")
    item = positions(table.texts("movieId"), film_ids)
    if item.min() < 0:
        problem = f"is not in {films}, which may be cut short; {_REFETCH}"
        raise table.cell_error(item.argmin(), "movieId", problem)
    users = table.labels("userId")
    ids = users.written, film_ids.to_pylist()
    return assemble(Rows(users.codes, item, rating, time), ids, {"genre": genres})
