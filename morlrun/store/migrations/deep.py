"""Migrations of the neural learners."""

from morlrun.store.migrations.base import Migration

_DEEP = "morlrun.algos.deep"

FROM_1: dict[str, Migration] = {
    f"{_DEEP}.methods.{name}": Migration(moved_to=f"{_DEEP}.{name.lower()}.{name}")
    for name in ("Maca", "FairRec", "Mcsp", "Mocac", "Motiac")
}
