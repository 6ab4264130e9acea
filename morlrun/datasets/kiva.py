"""Kiva's public snapshot: who lent to which loan."""

from typing import Annotated

import numpy as np
from pydantic import Field

from morlrun.datasets.assemble import assemble
from morlrun.datasets.base import Interactions, Rows
from morlrun.datasets.categories import grouping
from morlrun.datasets.files import FileDataset
from morlrun.errors import MissingDataError, UserError
from morlrun.readers.files import Source, find_files

_FILES = ("loans_lenders.csv", "loans.csv")
_SNAPSHOT = "Kiva's CSV snapshot (loans.csv and loans_lenders.csv)"
_ADDRESS = "http://s3.kiva.org/snapshots/kiva_ds_csv.zip or kiva.org"
_GROUPINGS = {"sector": "SECTOR_NAME", "country": "COUNTRY_NAME"}


class Kiva(FileDataset):
    """Lenders are the users. The snapshot does not date their loans, so posting order stands in."""

    core: Annotated[int, Field(ge=1, le=100_000)]

    def sources(self) -> list[Source]:
        if self.path is None:
            raise MissingDataError(
                f"dataset=kiva has no path; fetch {_SNAPSHOT} from {_ADDRESS}, "
                "and give its zip or folder as dataset.path"
            )
        kaggle = "kiva_loans.csv"
        if self.path.name.startswith(kaggle) or (
            (self.path / kaggle).exists() and not (self.path / _FILES[0]).exists()
        ):
            raise UserError(f"Kaggle's {kaggle} ({self.path}) names no lenders; give {_SNAPSHOT}")
        return find_files(self.path, _FILES, f"{_SNAPSHOT}; Kaggle's {kaggle} names no lenders")

    def prepare(self, sources: list[Source]) -> Interactions:
        import pyarrow.compute as pc

        from morlrun.readers.cells import distinct, positions
        from morlrun.readers.csv_file import read_table

        mend = f"give {_SNAPSHOT}"
        columns = ["LOAN_ID", "POSTED_TIME", *_GROUPINGS.values()]
        loans = read_table(
            sources[1], columns, (), mend, machine_written=True, encoding="utf-8"
        ).complete_rows()
        lending = read_table(sources[0], ["LOAN_ID", "LENDERS"], (), mend, encoding="utf-8")
        loan = positions(lending.texts("LOAN_ID"), loans.texts("LOAN_ID"))
        if loan.max() < 0:
            raise UserError(f"no loan of {sources[0]} is complete in {sources[1]}; {mend}")

        lists = pc.split_pattern(lending.texts("LENDERS"), ",")
        item = np.repeat(loan, np.asarray(pc.list_value_length(lists)))
        lenders = pc.utf8_trim_whitespace(pc.list_flatten(lists))
        named = np.asarray(pc.not_equal(lenders, ""))
        kept = named & (item >= 0)
        if not kept.any():
            raise UserError(f"{sources[0]} names no lenders; {mend}")
        left_out = {
            "no lender is named": ~named,
            "loans.csv lacks the loan, or its sector, country or time": named & (item < 0),
        }
        notes = [
            f"{rows.sum():,} rows left out: {why}" for why, rows in left_out.items() if rows.any()
        ]

        posted, every = loans.seconds("POSTED_TIME"), np.arange(loans.n_rows)
        groupings = {}
        for name, column in _GROUPINGS.items():
            labels = loans.labels(column)
            groupings[name] = grouping(labels.names, every, labels.codes, loans.n_rows)
        user, names = distinct(lenders)
        rows = Rows(user[kept], item[kept], time=posted[item[kept]])
        ids = names.to_pylist(), loans.texts("LOAN_ID").to_pylist()
        return assemble(rows, ids, groupings, core=self.core, item_time=posted, notes=notes)
