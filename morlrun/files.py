"""Replacing a file in one step, and telling files apart by their content."""

import hashlib
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

OUT_MARKER = ".morlrun"
"""The file by which a folder of results is known."""

# A second change within one tick of a file system's clock would leave a file's times as they are.
_COARSEST_TICK_SECONDS = 2


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write to. It replaces `path` in one step when the block succeeds."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's content as it is now. An unchanged file is read once."""
    status = path.stat()
    if time.time() - status.st_mtime < _COARSEST_TICK_SECONDS:
        return _digest.__wrapped__(path)
    return _digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@cache
def _digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_digest(path: Path) -> str:
    """Of a file, or of a folder's files but for hidden ones and results. Empty if there is none."""
    if not path.is_dir():
        return file_digest(path) if path.is_file() else ""
    listed = [
        f"{each.name} {content_digest(each)}"
        for each in sorted(path.iterdir())
        if not each.name.startswith((".", "__pycache__"))
        and not (each.is_dir() and (each.is_symlink() or (each / OUT_MARKER).exists()))
    ]
    return hashlib.sha256(os.fsencode("\n".join(listed))).hexdigest()
