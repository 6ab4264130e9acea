import io
import re

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from scipy import stats

from morlrun.report import figures
from morlrun.report.fonts import lettering
from morlrun.report.layout import FigureLayout

SCORES = [1.0, 2.0, 4.0, 9.0]


def rows_of(algo, env="taxi", trains=True):
    return [
        {
            "algo": algo,
            "env": env,
            "run": algo + env,
            "seed": seed,
            "welfare": score,
            "env_steps": 100 * trains,
            "_curves": {"welfare": [(0, 0, 0), (100, 1, score)]} if trains else {},
        }
        for seed, score in enumerate(SCORES)
    ]


@pytest.fixture
def axes_of(monkeypatch):
    monkeypatch.setattr(figures, "picture_of", lambda figure, *_: figure.axes)
    layout = {"title": "", "kind": "curves", "y": "welfare", "series": "algo"}
    return lambda rows, **more: figures.draw(FigureLayout(**layout, **more), rows)


def test_a_curve_has_the_95_percent_band_and_a_planner_a_level_line(axes_of):
    (axes,) = axes_of(rows_of("nsw_q") + rows_of("plan", trains=False))
    heights = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == approx(
        stats.ttest_1samp(SCORES, 0).confidence_interval()
    )
    assert [list(line.get_ydata()) for line in axes.lines] == [[0, 4], [4, 4]]


def test_a_band_wider_than_its_seeds_does_not_set_the_axis(axes_of):
    (axes,) = axes_of(rows_of("nsw_q")[:2])  # 1.5 ± 6.35
    assert axes.get_ylim() == approx((-0.1, 2.1))


def test_unlike_tasks_get_panels_and_a_method_keeps_its_colour(axes_of):
    rows = rows_of("a") + rows_of("b") + rows_of("b", env="rg")
    taxi, rg = axes_of(rows)
    (alone,) = axes_of(rows, where={"env": "rg"})
    assert (taxi.get_title(), rg.get_title()) == ("taxi", "rg")
    first, second = (line.get_color() for line in taxi.lines)
    assert first != second == rg.lines[0].get_color() == alone.lines[0].get_color()


def test_the_pdf_is_one_column_of_vectors_with_embedded_fonts():
    pdf = figures.draw(
        FigureLayout(title="T", kind="bars", x="algo", y="welfare"), rows_of("a")
    ).pdf
    assert float(re.search(rb"MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == approx(3.4 * 72)
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/Subtype /Image" not in pdf


def test_names_in_another_script_are_not_drawn_as_the_same_boxes():
    layout = FigureLayout(title="T", kind="bars", x="algo", y="welfare")
    north, south = (
        np.asarray(Image.open(io.BytesIO(figures.draw(layout, rows_of(name)).png)))
        for name in ("北区", "南区")
    )
    assert (north != south).any()


def test_a_character_that_no_font_has_is_spelt_out():
    assert lettering("a\u0378é").text == "a[U+0378]é"
