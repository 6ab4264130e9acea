"""Data sets that come from files, kept on disk and in memory under a key of their content."""

import contextlib
import hashlib
import json
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from morlrun.arrays import prefixed, section
from morlrun.datasets.base import Dataset, Grouping, Interactions, Rows
from morlrun.files import file_digest, replacing
from morlrun.readers.files import Source, reading
from morlrun.settings import InputPath
from morlrun.sharing import Recent

_ARRAYS = ("user", "item", "rating", "time", "item_time")
_KEPT_IN_MEMORY = 2
_CODE = Path(__file__).parents[1]

_recent: Recent[Interactions] = Recent()


class FileDataset(Dataset):
    """A data set that is prepared once for each content of its files."""

    path: InputPath | None

    @abstractmethod
    def sources(self) -> list[Source]:
        """The files to read."""

    @abstractmethod
    def prepare(self, sources: list[Source]) -> Interactions:
        """Read them."""

    def fingerprint(self) -> str:
        return "".join(map(_content_digest, self.sources()))

    def load(self) -> Interactions:
        code = map(
            _content_digest, sorted([*_CODE.glob("datasets/*.py"), *_CODE.glob("readers/*.py")])
        )
        settings = self.model_dump_json(exclude={"path", "items"})
        names = [source.name for source in self.sources()]  # which notes quote
        key = " ".join([type(self).__qualname__, settings, self.fingerprint(), *names, *code])
        name = hashlib.sha256(key.encode()).hexdigest()
        path = user_cache_path("morlrun") / "prepared" / f"{name}.safetensors"
        read = partial(_cached, path, lambda: self.prepare(self.sources()))
        return _recent.get(path, read, _KEPT_IN_MEMORY)


def _content_digest(source: Source) -> str:
    path = source if isinstance(source, Path) else Path(str(source.root.filename))
    with reading(path):
        return file_digest(path)


def _cached(path: Path, prepare: Callable[[], Interactions]) -> Interactions:
    """A cache that is damaged or cannot be written costs time, and nothing else."""
    with contextlib.suppress(OSError, SafetensorError):
        return _read(path)
    data = prepare()
    with contextlib.suppress(OSError, SafetensorError):
        _write(path, data)
    return data


def _write(path: Path, data: Interactions) -> None:
    arrays = {name: array for name in _ARRAYS if (array := getattr(data, name)) is not None}
    arrays |= {f"member/{name}": each.member.copy("C") for name, each in data.groupings.items()}
    spare = data.left_out._asdict() if data.left_out else {}
    arrays |= prefixed("left_out", {name: part for name, part in spare.items() if part is not None})
    arrays["ids"] = np.frombuffer(json.dumps([data.user_ids, data.item_ids]).encode(), np.uint8)
    facts = {
        "n_users": data.n_users,
        "n_items": data.n_items,
        "groupings": {name: each.names for name, each in data.groupings.items()},
        "notes": data.notes,
    }
    with replacing(path) as unfinished:
        save_file(arrays, unfinished, {"facts": json.dumps(facts)})


def _read(path: Path) -> Interactions:
    with safe_open(path, "np") as file:
        facts = json.loads(file.metadata()["facts"])
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    user_ids, item_ids = json.loads(arrays["ids"].tobytes())
    spare = section("left_out", arrays)
    return Interactions(
        user=arrays["user"],
        item=arrays["item"],
        rating=arrays.get("rating"),
        time=arrays.get("time"),
        n_users=facts["n_users"],
        n_items=facts["n_items"],
        groupings={
            name: Grouping(tuple(names), arrays[f"member/{name}"])
            for name, names in facts["groupings"].items()
        },
        item_time=arrays.get("item_time"),
        notes=tuple(facts["notes"]),
        user_ids=user_ids,
        item_ids=item_ids,
        left_out=Rows(**spare) if spare else None,
    )
