"""Atomic writing and checked reading."""

import contextlib
import json
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from morlrun.errors import StorageError, UserError
from morlrun.files import replacing
from morlrun.store.records import FORMAT_VERSION, Record

AnyRecord = TypeVar("AnyRecord", bound=Record)

_ABANDONED_SECONDS = 3600


@contextlib.contextmanager
def storing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a message."""
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"cannot write {path}: {error.strerror}. Stored runs are intact; make room, then "
            "repeat the command with the same out to resume"
        ) from error


def write_atomically(path: Path, content: bytes | str) -> None:
    """A reader sees the old file or the whole new one, whenever the writer is killed."""
    with storing(path), replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def remove_abandoned(folder: Path) -> None:
    """Delete what killed writers left half-written. A live writer's file is never this old."""
    for partial in folder.glob(".*.partial"):
        with contextlib.suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()


def write_record(path: Path, record: Record) -> None:
    write_atomically(path, record.model_dump_json() + "\n")


def read_record(path: Path, kind: type[AnyRecord]) -> AnyRecord:
    content = path.read_bytes()
    try:
        if "format" in kind.model_fields and json.loads(content)["format"] > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer morlrun; upgrade to open it")
        return kind.model_validate_json(content)
    except (ValidationError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{path} is damaged or not morlrun's; repeat the command that made it, or move it away"
        ) from error


def is_another_programs(path: Path) -> bool:
    """Whether a file with the name of one of our records is whole JSON of some other kind."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return False
    return not (isinstance(content, dict) and isinstance(content.get("format"), int))


def file_name(text: str) -> str:
    """Any text as part of a name that stays inside its folder."""
    return re.sub(r"[\W]+", "_", text, flags=re.ASCII).strip("_").lower()[:60]
