"""The look that all figures share, and their files: a PNG to look at and a PDF for a paper."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from morlrun.report.fonts import families, lettering
from morlrun.report.rows import as_text

COLUMN_INCHES, PAGE_INCHES = 3.4, 7.0
"""The widths of one column and of both, in a two-column paper."""

# Okabe and Ito's colours, which the colour-blind can tell apart; their yellow is darkened.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555", "#b8ad1e"]
_MARKERS = "osD^vP*X<>"
_DASHES = ["-", "--", "-.", ":"]
_HATCHES = ["", "////", "....", "xxxx"]
_CHARACTERS_PER_INCH = 18
_STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titlesize": 8,
    "grid.color": "0.9",
    "font.size": 8,
    "legend.fontsize": 7,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}


class Picture(NamedTuple):
    title: str
    caption: str
    png: bytes
    pdf: bytes
    wide: bool


class Look(NamedTuple):
    """How one method is drawn. Past the eighth, colours repeat with other dashes and hatching."""

    colour: str
    marker: str
    dashes: Any
    hatch: str


def look(number: int) -> Look:
    turn = number // len(_COLOURS) % len(_DASHES)
    colour, marker = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)]
    return Look(colour, marker, _DASHES[turn], _HATCHES[turn])


def literal(text: object) -> str:
    """Text that matplotlib can draw, and will not read as mathematics."""
    return lettering(as_text(text)).text.replace("$", r"\$")


def wrapped(text: object, inches: float) -> str:
    return textwrap.fill(literal(text), int(inches * _CHARACTERS_PER_INCH))


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """Draw on it, and call `picture_of`, inside the block."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        yield Figure((width, height), dpi=200, layout="constrained")


def picture_of(figure: Figure, title: str, caption: str, labels: Sequence[str] = ()) -> Picture:
    """The PDF leaves out title and caption, which a paper sets itself. Both keep the labels."""
    width, height = figure.get_size_inches()
    if labels:
        figure.supxlabel(
            wrapped(f"Includes: {'; '.join(labels)}.", width), fontsize=6, color="0.35"
        )
    above: dict[str, Any] = {"x": 0.5, "ha": "center", "va": "bottom", "in_layout": False}
    method, name = wrapped(caption, width * 1.1), wrapped(title, width * 0.8)
    middle = 0.12 * (method.count("\n") + 1)
    top = middle + 0.16 * (name.count("\n") + 1) + 0.05
    heading = [
        figure.text(y=1, s=method, fontsize=6, color="0.35", **above),
        figure.text(y=1 + middle / height, s=name, fontsize=9, **above),
    ]
    texts = figure.findobj(Text)
    needed = families(text.get_text() for text in texts)
    for text in texts:
        text.set_fontfamily(needed)
    engine = figure.get_layout_engine()
    assert engine is not None
    engine.execute(figure)  # Once, for both files.
    figure.set_layout_engine(None)
    for legend in figure.legends:  # It would otherwise move up over the heading.
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)

    png, pdf = io.BytesIO(), io.BytesIO()
    with_heading = Bbox.from_bounds(0, 0, width, height + top)
    figure.savefig(png, format="png", bbox_inches=with_heading, metadata={"Software": None})
    for text in heading:
        text.remove()
    figure.savefig(
        pdf, format="pdf", metadata=dict.fromkeys(["Creator", "Producer", "CreationDate"])
    )
    return Picture(title, caption, png.getvalue(), pdf.getvalue(), width > COLUMN_INCHES)
