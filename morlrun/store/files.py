"""Atomic writing and checked reading."""

import contextlib
import json
import re
import secrets
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from morlrun.errors import StorageError, UserError
from morlrun.files import replacing
from morlrun.store.records import FORMAT_VERSION, Record

AnyRecord = TypeVar("AnyRecord", bound=Record)

_ABANDONED_SECONDS = 3600


def write_atomically(path: Path, content: bytes | str) -> None:
    """A reader sees the old file or the whole new one, whenever the writer is killed."""
    try:
        with replacing(path) as partial:
            partial.write_bytes(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise StorageError(
            f"cannot write {path}: {error.strerror}. Stored runs are intact; make room, then "
            "repeat the command with the same out to resume"
        ) from error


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
            f"{path} is damaged or not morlrun's; delete it and repeat the command that made it"
        ) from error


def file_name(text: str) -> str:
    """Any text as part of a name that stays inside its folder."""
    return re.sub(r"[\W]+", "_", text, flags=re.ASCII).strip("_").lower()[:60]


def prepare_out(out: Path | None) -> Path:
    """Create the output folder, by default a new one, and prove that it can be written."""
    folder = out or Path("outputs") / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(
            f"cannot write in {folder}: {error.strerror}; give another folder with out=DIR"
        ) from error
    return folder


def replace_report(out: Path, content: Mapping[str, bytes | str]) -> None:
    """Write a report's files as one set, and remove the figures that only the last report had."""
    from filelock import FileLock

    listing = out / ".report"
    with FileLock(out / ".report.lock"):
        earlier = listing.read_text("utf-8").split() if listing.exists() else []
        for name, text in content.items():
            write_atomically(out / name, text)
        for figure in out.glob("*.png"):
            if figure.name in earlier and figure.name not in content:
                figure.unlink()
        write_atomically(listing, "\n".join(content))
