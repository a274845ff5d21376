"""Every picture takes a font, and finds one for Chinese by itself."""

import io
import warnings

import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.text import Text

import pyrpart
from pyrpart.plots.canvas import font_families

PICTURES = ["rpart_plot", "post", "plot_importance", "plot_partition", "plotcp", "meanvar", "plot_party"]


def fit_with(x, y):
    return pyrpart.rpart(f"{y} ~ .", {x: [f"{x}a", f"{x}b"] * 20, y: np.arange(40.0) % 2}, seed=1)


@pytest.mark.parametrize("name", PICTURES)
def test_family_sets_all_the_text(name):
    ax = getattr(pyrpart, name)(fit_with("x", "y"), main="Title", family="serif")
    ax.figure.draw_without_rendering()
    shown = [ax.title, *ax.texts] if not ax.axison else ax.figure.findobj(Text)
    assert {text.get_fontname() for text in shown if text.get_text()} == {"DejaVu Serif"}


@pytest.mark.parametrize("name", PICTURES)
def test_chinese_has_no_missing_glyphs(name):
    if not set(font_families(None, "收入")) & set(font_manager.get_font_names()):
        pytest.skip("No font for Chinese is installed.")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        ax = getattr(pyrpart, name)(fit_with("地区", "收入"), main="标题")
        ax.figure.savefig(file := io.BytesIO(), format="png")
    assert file.getvalue().startswith(b"\x89PNG")


def test_a_font_that_is_not_installed_gets_a_warning_and_no_flood_of_logs(caplog):
    with pytest.warns(pyrpart.RpartWarning, match="'DejaVu Sarif' is not installed.*'DejaVu Serif'"):
        ax = pyrpart.rpart_plot(fit_with("x", "y"), family="DejaVu Sarif")
    ax.figure.draw_without_rendering()
    assert {text.get_fontname() for text in ax.texts} == {"DejaVu Sans"}
    assert not caplog.records
