"""Files to read: finding them in a folder or a zip, and saying why one cannot be read."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from morlrun.errors import UserError

Source: TypeAlias = Path | zipfile.Path


@contextmanager
def reading(source: Source) -> Iterator[None]:
    """Turn a failure to read into a message."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise UserError(f'{source} is not UTF-8 text; save it as "CSV UTF-8"') from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(f"{source} is cut short or damaged ({error}); fetch it again") from error
    except OSError as error:
        raise UserError(f"cannot read {source} ({error.strerror}); give a readable file") from error


def find_files(path: Path, names: Sequence[str], description: str) -> list[Source]:
    """The named files in a zip, in a folder or its one fitting subfolder, or beside `path`."""
    with reading(path):
        if path.is_file() and path.suffix.lower() == ".zip":
            archive = zipfile.ZipFile(path)
            members = {PurePosixPath(member).name: member for member in archive.namelist()}
            if members.keys() >= set(names):
                return [zipfile.Path(archive, members[name]) for name in names]
            present = list(members)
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
