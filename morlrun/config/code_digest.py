"""Digests of the code behind a run, so that changed code never reuses an old result."""

import ast
import hashlib
import inspect
import secrets
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from morlrun.files import file_digest
from morlrun.settings import Settings

_PACKAGE = Path(__file__).parent.parent
_COVERED = {"morlrun", "pydantic", *sys.stdlib_module_names}
# The parts of morlrun that only show results.
_PRESENTATION = ("cli", "report", "render", "api.py", "runner/reporting.py", "runner/rendering.py")


class Source(NamedTuple):
    """The code of one top-level module or package, as it was when first used."""

    paths: tuple[Path, ...]
    """Empty for a script or a notebook, whose classes travel with the program that runs."""
    digest: str


@cache
def own_source() -> Source:
    return Source((_PACKAGE,), _digest_of((_PACKAGE,)))


def foreign_sources(settings: Settings) -> set[Source]:
    """Of the component's class, its bases and the code that it names, all that is not morlrun's."""
    named = (*type(settings).__mro__, *settings.foreign_code())
    return {_source(each) for each in named if _top_module(each) not in _COVERED}


def joint_digest(sources: Iterable[Source]) -> str:
    digests = sorted({source.digest for source in sources})
    return _hashed(digests) if digests else ""


def _hashed(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _top_module(code: Any) -> str:
    name: str = code.__name__ if inspect.ismodule(code) else code.__module__
    return name.partition(".")[0]


@cache
def _source(code: Any) -> Source:
    top = sys.modules.get(_top_module(code))
    file = Path(getattr(top, "__file__", None) or "")
    paths = tuple(map(Path, getattr(top, "__path__", [file] if file.is_file() else [])))
    # Code typed into a notebook has no file, so its results last only as long as it does.
    digest = _digest_of(paths) if paths else secrets.token_hex()
    return Source(() if _top_module(code) == "__main__" else paths, digest)


def _digest_of(paths: tuple[Path, ...]) -> str:
    parts: list[str] = []
    for path in paths:
        if path.is_file():
            parts += map(_without_prose, sorted(_with_neighbours(path, set())))
            continue
        left_out = tuple(str(path / part) for part in _PRESENTATION) if path == _PACKAGE else ()
        files = sorted(str(file) for kind in ("*.py", "*.csv") for file in path.rglob(kind))
        kept = [Path(file) for file in files if not file.startswith(left_out)]
        parts += [file_digest(file) for file in kept if file.is_file() and file.stat().st_size]
    return _hashed(parts)


def _syntax(file: Path) -> ast.Module | None:
    try:
        return ast.parse(file.read_bytes()) if file.suffix == ".py" else None
    except (SyntaxError, ValueError):
        return None


def _without_prose(file: Path) -> str:
    """A module's code, whatever its comments, docstrings and layout."""
    if (tree := _syntax(file)) is None:
        return file_digest(file)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [
                line
                for line in node.body
                if not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
            ]
    return ast.unparse(tree)


def _with_neighbours(file: Path, found: set[Path]) -> set[Path]:
    """Add a module, and the modules and packages beside it that it imports, directly or not."""
    found.add(file)
    if file.parent.name == "site-packages" or (tree := _syntax(file)) is None:
        return found
    for node in ast.walk(tree):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in [node.module or ""] if isinstance(node, ast.ImportFrom) else names:
            top = name.partition(".")[0]
            module = file.with_name(f"{top}.py")
            if module.is_file() and module not in found:
                _with_neighbours(module, found)
            elif top and top not in _COVERED:
                found.update((file.parent / top).rglob("*.py"))
    return found
