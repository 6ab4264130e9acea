"""Migrations of the neural learners."""

from morlrun.store.migrations.base import Migration

_DEEP = "morlrun.algos.deep"
_BY_EPOCHS = {"steps": None}


def _moved(name: str, **added: bool) -> dict[str, Migration]:
    migration = Migration(moved_to=f"{_DEEP}.{name.lower()}.{name}", added=_BY_EPOCHS | added)
    return {f"{_DEEP}.methods.{name}": migration}


FROM_1: dict[str, Migration] = {
    **_moved("Maca", shared_replay=True, single_block=False),
    **_moved("FairRec"),
    **_moved("Mcsp"),
    **_moved("Mocac"),
    **_moved("Motiac"),
    f"{_DEEP}.nsw_dqn.NswDqn": Migration(added=_BY_EPOCHS | {"stationary": False}),
}
