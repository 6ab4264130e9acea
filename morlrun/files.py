"""Files: replaced in one step, told apart by their content, and named without their folders."""

import hashlib
import os
import re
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

_ABSOLUTE_PATH = re.compile(r"(?<![\w.:/\\~)\]}-])(?:[A-Za-z]:)?[/\\](?=[^\s/])")
_FOLDERS_WITHOUT_SPACES = re.compile(r"(?:[^\s/\\'\",]+[/\\]){2,}")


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
        f"{each.name} {digest}"
        for each in sorted(path.iterdir())
        if not each.name.startswith((".", "__pycache__"))
        and not (each.is_dir() and (each.is_symlink() or (each / OUT_MARKER).exists()))
        and (digest := content_digest(each))
    ]
    return hashlib.sha256(os.fsencode("\n".join(listed))).hexdigest() if listed else ""


def without_folders(text: str) -> str:
    """With each absolute path cut down to its last part, since folders name people and projects."""
    for start in reversed(list(_ABSOLUTE_PATH.finditer(text))):
        rest = text[start.end() :].partition("\n")[0]
        # Only the disk can tell whether a space belongs to a folder's name.
        ends = [slash.end() for slash in re.finditer(r"[/\\]", rest)]
        ends = [end for end in ends if os.path.isdir(start[0] + rest[:end])]  # noqa: PTH112
        if plain := _FOLDERS_WITHOUT_SPACES.match(rest):
            ends.append(plain.end())
        if ends:
            text = text[: start.start()] + text[start.end() + max(ends) :]
    return text
