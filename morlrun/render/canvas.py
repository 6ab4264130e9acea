"""One frame: a square scene on the left, and a bar for each objective on the right.

Frames are drawn straight in a fixed palette, because choosing one for each frame is what makes
writing a GIF slow.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from PIL import Image, ImageColor, ImageDraw, ImageFont

from morlrun.arrays import FloatArray
from morlrun.report.fonts import lettering

Point = tuple[float, float]

SCENE, MARGIN, _PANEL = 480, 20, 300
PAPER, INK, FAINT, AGENT = range(4)
_PLAIN = ["#ffffff", "#222222", "#d0d0d0", "#ffd91a"]
_OBJECTIVES = [
    "#e69f00",
    "#0072b2",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#56b4e9",
    "#7a5195",
    "#8c6d31",
]
_MOST_BARS = 12
_BAR_PITCH, _BAR_HEIGHT, _LONGEST_NAME = 36, 12, 24
_LEFT, _RIGHT = SCENE + 2 * MARGIN, SCENE + _PANEL


def colour_of(objective: int) -> int:
    return len(_PLAIN) + objective % len(_OBJECTIVES)


@lru_cache(maxsize=256)
def _stencil(text: str, size: int) -> Image.Image:
    files, text = lettering(text)
    font = ImageFont.truetype(files[-1], size)  # A font for another script has Latin letters too.
    stencil = Image.new("1", (round(font.getlength(text)) + 2, round(1.3 * size)))
    ImageDraw.Draw(stencil).text((0, 0), text, fill=1, font=font)
    return stencil


class Canvas:
    def __init__(self, image: Image.Image | None = None) -> None:
        if image is None:
            image = Image.new("P", (_RIGHT + MARGIN, SCENE + 2 * MARGIN), PAPER)
            colours = map(ImageColor.getrgb, _PLAIN + _OBJECTIVES)
            image.putpalette([part for colour in colours for part in colour])
        self.image, self.pen = image, ImageDraw.Draw(image)

    def copy(self) -> "Canvas":
        return Canvas(self.image.copy())

    def write(
        self, at: Point, text: str, size: float, colour: int = INK, align: float = 0.5
    ) -> None:
        """Text centred on the height of `at`. `align` is 0 to start there and 1 to end there."""
        stencil = _stencil(text, max(1, round(size)))
        corner = round(at[0] - align * stencil.width), round(at[1] - stencil.height / 2)
        self.image.paste(colour, corner, stencil)

    def disc(self, centre: Point, radius: float, **style: Any) -> None:
        self.pen.ellipse(_around(centre, radius), **style)

    def square(self, centre: Point, radius: float, **style: Any) -> None:
        self.pen.rectangle(_around(centre, radius), **style)

    def name_bars(self, names: Sequence[str]) -> None:
        for objective, name in enumerate(names[:_MOST_BARS]):
            shown = name[:_LONGEST_NAME]
            self.write((_LEFT, _bar_top(objective) - 10), shown, 15, align=0)
        if len(names) > _MOST_BARS:
            rest = f"and {len(names) - _MOST_BARS} more"
            self.write((_LEFT, _bar_top(_MOST_BARS) - 10), rest, 15, align=0)

    def fill_bars(self, totals: FloatArray, largest: float, caption: str) -> None:
        self.write((_LEFT, MARGIN + 8), caption, 16, align=0)
        for objective, total in enumerate(totals[:_MOST_BARS]):
            top, share = _bar_top(objective), max(total, 0) / (largest or 1)
            self.pen.rectangle((_LEFT, top, _RIGHT, top + _BAR_HEIGHT), outline=FAINT)
            end = _LEFT + share * (_RIGHT - _LEFT)
            self.pen.rectangle((_LEFT, top, end, top + _BAR_HEIGHT), fill=colour_of(objective))
            self.write((_RIGHT, top - 10), f"{total:.5g}", 15, align=1)


def _bar_top(objective: int) -> int:
    return MARGIN + 46 + _BAR_PITCH * objective


def _around(centre: Point, radius: float) -> tuple[float, float, float, float]:
    return centre[0] - radius, centre[1] - radius, centre[0] + radius, centre[1] + radius
