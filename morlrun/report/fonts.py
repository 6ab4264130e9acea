"""Fonts for users' text, which may be in any script."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from morlrun.text import one_line

_SHIPPED = "DejaVu Sans"


class Lettering(NamedTuple):
    files: list[str]
    """Fonts to try in turn."""
    text: str
    """With each character that no installed font has spelt out, as in `U+5317`."""


@cache
def _characters(file: str) -> frozenset[int]:
    try:
        font = FT2Font(file)
    except (OSError, RuntimeError):
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())


@cache
def _font_with(character: str) -> str | None:
    shipped = str(font_manager.findfont(_SHIPPED))
    if ord(character) in _characters(shipped):
        return shipped
    installed = sorted(font_manager.findSystemFonts())
    return next((file for file in installed if ord(character) in _characters(file)), None)


def lettering(text: str) -> Lettering:
    text = one_line(text)
    files = [file for file in map(_font_with, f"a{text}") if file]
    spelt = (c if _font_with(c) else f"[U+{ord(c):04X}]" for c in text)
    return Lettering(list(dict.fromkeys(files)), "".join(spelt))


def families(texts: Iterable[str]) -> list[str]:
    """The families that matplotlib needs for these texts, in order."""
    return [_family(file) for file in lettering("".join(texts)).files]


@cache
def _family(file: str) -> str:
    font_manager.fontManager.addfont(file)  # Its cached list misses fonts installed since.
    return str(FT2Font(file).family_name)
