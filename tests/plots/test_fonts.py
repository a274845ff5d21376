"""Every picture takes a font, and finds one for the scripts of Asia by itself."""

import io
import re
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager, ft2font
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.textpath import TextPath

import pyrpart
from pyrpart.plots.lettering import Font, font_families, in_reading_order

PICTURES = ["rpart_plot", "post", "plot_importance", "plot_partition", "plotcp", "meanvar", "plot_party"]


def fit_with(x, y):
    return pyrpart.rpart(f"{y} ~ .", {x: [f"{x}a", f"{x}b"] * 20, y: np.arange(40.0) % 2}, seed=1)


@pytest.mark.parametrize("name", PICTURES)
def test_family_sets_all_the_text(name):
    ax = getattr(pyrpart, name)(fit_with("x", "y"), main="Title", family="serif")
    ax.figure.draw_without_rendering()
    shown = [ax.title, *ax.texts] if not ax.axison else ax.figure.findobj(Text)
    assert {text.get_fontname() for text in shown if text.get_text()} == {"DejaVu Serif"}


@pytest.mark.parametrize(
    ("name", "x", "y"), [*((name, "地区", "收入") for name in PICTURES), ("plot_party", "เขต", "रकम")]
)
def test_the_scripts_of_asia_have_no_missing_glyphs(name, x, y):
    if not all(set(font_families(None, each)) & set(font_manager.get_font_names()) for each in (x, y)):
        pytest.skip("No font for this script is installed.")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        ax = getattr(pyrpart, name)(fit_with(x, y), main=y)
        ax.figure.savefig(file := io.BytesIO(), format="png")
    assert file.getvalue().startswith(b"\x89PNG")


def test_a_font_that_is_not_installed_gets_a_warning_and_no_flood_of_logs(caplog):
    with pytest.warns(pyrpart.RpartWarning, match="'DejaVu Sarif' is not installed.*'DejaVu Serif'"):
        ax = pyrpart.rpart_plot(fit_with("x", "y"), family="DejaVu Sarif")
    ax.figure.draw_without_rendering()
    assert {text.get_fontname() for text in ax.texts} == {"DejaVu Sans"}
    assert not caplog.records


@pytest.mark.parametrize("name", PICTURES)
def test_a_font_that_lacks_a_character_borrows_it(name):
    # This font comes with matplotlib, and has neither digits nor letters.
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        ax = getattr(pyrpart, name)(fit_with("x", "y"), main="Title", family="STIXSizeOneSym")
        ax.figure.draw_without_rendering()
    assert ax.title.get_fontfamily()[0] == "STIXSizeOneSym"


@pytest.mark.parametrize("name", ["גיל", "العمر"])
def test_a_minus_stays_on_the_left_of_its_number_beside_right_to_left_letters(name):
    x = np.arange(-24.5, 15)
    ax = pyrpart.rpart_plot(pyrpart.rpart("y ~ .", {name: x, "y": 1.0 * (x > -5)}, xval=0))
    [label] = [text for text in ax.texts if text.get_label() == "split"]
    # A number stands at the left end of such a line, so the first ink is the minus: thin, and halfway up.
    ink = TextPath((0, 0), label.get_text(), size=100).to_polygons()
    first = min(ink, key=lambda outline: outline[:, 0].min())
    if hasattr(ft2font, "__libraqm_version__"):  # An older matplotlib sets every script from the left.
        assert np.ptp(first[:, 1]) < 12 and first[:, 1].min() > 15
    assert in_reading_order(label.get_text()) == label.get_text() == f"{name} < \u202a-5\u202c"


@pytest.mark.parametrize("face", [1, 4])
@pytest.mark.parametrize("text", ["Type = Van", "Ångström\n≥ 14.45\n(gy)", "גיל < 5"])
def test_text_is_measured_as_matplotlib_measures_it(text, face):
    font = Font(20, face)
    figure = Figure((0.1, 0.1), dpi=720)
    theirs = figure.text(0, 0, text, **font.keywords(text)).get_window_extent()
    width, height = font.measure(text)
    assert width == pytest.approx(theirs.width / 10, rel=0.01)
    # Before version 3.11, matplotlib set lines a tenth closer together.
    assert height == pytest.approx(theirs.height / 10, rel=0.12)


def test_the_labels_of_a_vector_picture_are_text_in_the_place_of_their_shapes(titanic):
    ax = pyrpart.rpart_plot(titanic)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.StringIO(), format="svg")
    [place] = re.findall(r"translate\(([\d.]+) ([\d.]+)\)[^>]*>sex = male<", file.getvalue())
    [label] = [text for text in ax.texts if text.get_text() == "sex = male"]
    ax.figure.set_dpi(72)
    box = label.get_window_extent()
    assert float(place[0]) == pytest.approx(box.x0, abs=0.1)
    assert box.y0 < ax.figure.bbox.height - float(place[1]) < box.y0 + box.height / 3
