"""numba compilation with a disk cache that cannot go stale, and whose damage costs only time."""

import hashlib
import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE_PARENT = Path(__file__).parent.parent
_IMPORT = re.compile(rb"^from (morlrun[\w.]*) import", re.MULTILINE)


compilations: list[Any] = []
"""The signatures that this process had to compile, because the cache lacked them."""


@cache
def _source_digest(file: Path) -> str:
    """A digest of a module and of every morlrun module that it imports names from."""
    source = file.read_bytes()
    digest = hashlib.sha256(source)
    for module in _IMPORT.findall(source):
        imported = _PACKAGE_PARENT / (module.decode().replace(".", "/") + ".py")
        digest.update(_source_digest(imported).encode())
    return digest.hexdigest()[:16]


class _CheckedCache(FunctionCache):  # type: ignore[misc]
    """numba would fail on a damaged entry in every later run, or execute its damaged code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        entries = self._cache_file
        load, save = entries.load, entries.save

        def load_checked(key: Any) -> Any:
            if (entry := load(key)) is None:
                return None
            checksum, content = entry
            return pickle.loads(content) if checksum == zlib.crc32(content) else None

        def save_checked(key: Any, data: Any) -> None:
            content = serialize.dumps(data)
            save(key, (zlib.crc32(content), content))

        entries.load, entries.save = load_checked, save_checked

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        compilations.append(signature)
        with suppress(OSError, EOFError, pickle.PickleError):
            super().save_overload(signature, data)


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` without the GIL, cached on disk.

    numba checks only a function's own file, and so misses a change to a callee in another.
    Keying the cache folder by the imported sources closes that gap.
    """

    def compile_lazily(function: Function) -> Function:
        configured = numba.config.CACHE_DIR
        root = Path(configured) if configured else user_cache_path("morlrun") / "numba"
        numba.config.CACHE_DIR = str(root / _source_digest(Path(function.__code__.co_filename)))
        try:
            jitted = numba.njit(nogil=True, error_model="numpy", **options)(function)
            if not numba.config.DISABLE_JIT:
                jitted._cache = _CheckedCache(function)
            return cast(Function, jitted)
        finally:
            numba.config.CACHE_DIR = configured

    return compile_lazily
