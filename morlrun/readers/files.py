"""Files to read: finding them in a folder or a zip, unpacking them, and their encoding."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Annotated, Any, TypeAlias

from pydantic import AfterValidator, Field

from morlrun.errors import UserError

Source: TypeAlias = Path | zipfile.Path

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_NOT_TABLES = ("readme", "licen")


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError("no such encoding; give one such as utf-8, cp1252 or utf-16") from None
    return name


Encoding = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_known_encoding)]
ColumnName = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


@contextmanager
def reading(source: Source) -> Iterator[None]:
    """Turn a failure to read into a message."""
    try:
        yield
    except UnicodeError as error:
        raise UserError(
            f"{source} is not {getattr(error, 'encoding', 'such')} text; set encoding to the "
            'one that it has, or save it as "CSV UTF-8"'
        ) from error
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise UserError(f"{source} is cut short or damaged ({error}); fetch it again") from error
    except OSError as error:
        cause = error.strerror or error
        raise UserError(f"cannot read {source} ({cause}); give a readable file") from error


def suffix_of(source: Source) -> str:
    """In lower case, and under any compression: `.csv` for `LOG.CSV.gz`."""
    name = PurePosixPath(source.name.lower())
    return (name.with_suffix("") if name.suffix in _DECOMPRESSORS else name).suffix


@contextmanager
def open_bytes(source: Source) -> Iterator[IO[bytes]]:
    decompress = _DECOMPRESSORS.get(PurePosixPath(source.name).suffix.lower())
    with source.open("rb") as file:
        yield decompress(file) if decompress else file


@contextmanager
def open_text(source: Source, encoding: str, errors: str = "strict") -> Iterator[IO[str]]:
    with open_bytes(source) as file:
        yield io.TextIOWrapper(file, encoding, errors, newline="")


def encoding_of(source: Source) -> str:
    """What a byte-order mark says; or else UTF-8 where that is valid; or else Windows-1252.

    Detectors that go by letter frequencies misread some valid UTF-8 tables.
    """
    from bs4 import UnicodeDammit

    with open_bytes(source) as file:
        decoded = UnicodeDammit(file.read(), user_encodings=["utf-8", "windows-1252"])
    return decoded.original_encoding or "utf-8"


def members(path: Path) -> list[Source]:
    """The files in a zip, less the hidden ones that macOS adds."""
    with reading(path):
        archive = zipfile.ZipFile(path)
    inside = (zipfile.Path(archive, name) for name in archive.namelist())
    return [one for one in inside if one.is_file() and not one.name.startswith(".")]


def unzipped(source: Source) -> Source:
    """The one table in a zip, or any other file as it is."""
    if not isinstance(source, Path) or source.suffix.lower() != ".zip":
        return source
    tables = [one for one in members(source) if not one.name.lower().startswith(_NOT_TABLES)]
    if len(tables) != 1:
        held = ", ".join(repr(one.name) for one in tables[:8]) or "no file"
        raise UserError(f"{source} holds {held}; unpack it, and give the one file to read")
    return tables[0]


def find_files(path: Path, names: Sequence[str], description: str) -> list[Source]:
    """The named files in a zip, in a folder or its one fitting subfolder, or beside `path`."""
    with reading(path):
        if path.is_file() and path.suffix.lower() == ".zip":
            zipped = {member.name: member for member in members(path)}
            if zipped.keys() >= set(names):
                return [zipped[name] for name in names]
            present = list(zipped)
        else:
            folder = path.parent if path.is_file() and path.name in names else path
            inside = sorted(folder.iterdir()) if folder.is_dir() else []
            for choices in ([folder], inside):
                fitting = [one for one in choices if all((one / n).is_file() for n in names)]
                if len(fitting) == 1:
                    return [fitting[0] / name for name in names]
            present = [each.name for each in inside]
    missing = " or ".join(name for name in names if name not in present)
    raise UserError(f"{path} holds no {missing}; give the zip or the folder of {description}")
