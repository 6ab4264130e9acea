"""The one way to write at the top of `out`. It never replaces a file that morlrun did not write.

`OUT/.morlrun` lists the digest and name of everything written there. A file is morlrun's only
while its content is on that list, so a table that the user has edited is the user's. The list only
grows, and grows first, so neither a kill nor a second command can disown a file.
"""

import hashlib
import os
import secrets
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from morlrun.errors import UserError
from morlrun.files import OUT_MARKER, file_digest
from morlrun.store.files import storing, write_atomically

_LAST_REPORT = ".report"
_LOCK_WAIT_SECONDS = 10
# Copying a folder gives its files new times, in no fixed order.
_COPYING_SECONDS = 60


def prepare_out(out: Path | None, names: Iterable[str] = ()) -> Path:
    """Create the folder, by default a new one, and prove that these files can be written in it."""
    folder = out or Path("outputs") / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(
            f"cannot write in {folder}: {error.strerror}; give another folder with out=DIR"
        ) from error
    _require_replaceable(folder, names)
    _add_entries(folder, set())
    return folder


def write_files(out: Path, content: Mapping[str, bytes | str]) -> None:
    """Write all of these, or refuse them all."""
    encoded = {name: c.encode() if isinstance(c, str) else c for name, c in content.items()}
    _require_replaceable(out, encoded)
    entries = {f"{hashlib.sha256(data).hexdigest()} {name}" for name, data in encoded.items()}
    _add_entries(out, entries)
    for name, data in encoded.items():
        write_atomically(out / name, data)


def replace_report(out: Path, content: Mapping[str, bytes | str]) -> None:
    """Write a report's files as one set, and remove the figures that only the last report had."""
    from filelock import FileLock

    with ExitStack() as held:
        # The lock only keeps two reports from mixing, and some file systems have none.
        with suppress(OSError, NotImplementedError):
            held.enter_context(FileLock(out / ".report.lock", timeout=_LOCK_WAIT_SECONDS))
        write_files(out, content)
        written = _entries(out)
        for path in _last_report(out):
            if path.name not in content and _entry(path) in written:
                path.unlink(missing_ok=True)
        write_atomically(out / _LAST_REPORT, "\n".join(content))


def not_ours(paths: Iterable[Path]) -> UserError:
    return UserError(
        f"morlrun would replace {', '.join(map(str, paths))}, which it did not write or which "
        "has been edited since; move that away, or give another folder with out=DIR"
    )


def _require_replaceable(out: Path, names: Iterable[str]) -> None:
    # The files are read before the list, which another command extends before it writes them.
    present = {out / name: _entry(out / name) for name in names if os.path.lexists(out / name)}
    written = _entries(out)
    if foreign := [path for path, entry in present.items() if entry not in written]:
        raise not_ours(foreign)


def _entry(path: Path) -> str | None:
    plain = path.is_file() and not path.is_symlink()
    return f"{file_digest(path)} {path.name}" if plain else None


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8", errors="replace").splitlines() if path.is_file() else []


def _last_report(out: Path) -> list[Path]:
    names = _lines(out / _LAST_REPORT)
    return [out / name for name in names if name == Path(name).name and (out / name).is_file()]


def _entries(out: Path) -> set[str]:
    if (out / OUT_MARKER).exists() or not (out / _LAST_REPORT).exists():
        return set(_lines(out / OUT_MARKER))
    # Release 0.1.0 kept only the names of its report, and named a GIF after its run's folder.
    reported = (out / _LAST_REPORT).stat().st_mtime + _COPYING_SECONDS
    files = [path for path in _last_report(out) if path.stat().st_mtime <= reported]
    files += [gif for run in out.glob("runs/*") for gif in out.glob(f"{run.name}-seed-*.gif")]
    return {entry for path in files if (entry := _entry(path))}


def _add_entries(out: Path, entries: set[str]) -> None:
    listing = out / OUT_MARKER
    missing = (entries | _entries(out)) - set(_lines(listing))
    with storing(listing), listing.open("ab") as file:
        # Each starts its own line, whatever a killed writer left before it.
        file.write("".join(f"\n{entry}" for entry in sorted(missing)).encode())
        file.flush()
        os.fsync(file.fileno())
