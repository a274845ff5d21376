"""Our own pictures use the client's labels, and a probability tree's own range."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.text import Text

from pyrpart import datasets, evaluate, plot_importance, plot_partition, plot_party, rpart, rpart_plot
from pyrpart.plots.box_colours import node_colours
from tests.plots.rendered import drawn_faults, texts
from tests.plots.test_party import bar_heights

QUESTION = "How old was the child, in months, on the day of the operation on the spine?"


def all_text(ax):
    return [" ".join(text.get_text().split()) for text in ax.figure.findobj(Text)]


@pytest.fixture(scope="module")
def rare():
    """The event is the first class, and has 2%, 6% and 15% of three groups."""
    x = np.arange(3000) // 1000
    y = np.where(np.arange(3000) % 100 < np.array([2, 6, 15])[x], "claim", "none")
    return rpart("y ~ x", pd.DataFrame({"x": x, "y": y}), method="probability", cp=0, xval=0)


def test_labels_stand_in_our_pictures_and_names_in_r_s():
    labels = {"Age": QUESTION, "Kyphosis": "Deformed?"}
    fit = rpart("Kyphosis ~ Age + Start", datasets.load("kyphosis"), xval=0, variable_labels=labels)
    for picture in (plot_party, plot_importance, plot_partition):
        ax = picture(fit)
        assert QUESTION in all_text(ax) and not any(
            "Age" in text or "Kyphosis" in text for text in all_text(ax)
        )
        assert max(len(line) for text in ax.figure.findobj(Text) for line in text.get_text().split("\n")) < 60
    assert drawn_faults(plot_party(fit)) == []
    assert "Age < 55" in texts(rpart_plot(fit), "split")


def test_a_cut_is_true_of_the_new_rows_too():
    fit = rpart("y ~ x", {"x": np.arange(40) // 8, "y": 1.0 * (np.arange(40) >= 24)}, xval=0)
    assert texts(plot_party(fit), "split") == ["< 3", "≥ 3"]
    assert texts(plot_party(fit, {"x": [2.2, 2.7], "y": [0, 1]}), "split") == ["< 2.5", "≥ 2.5"]


def test_a_probability_tree_is_shaded_over_its_own_range(rare):
    probability = rare.tree.value[:, 3]
    brightness = np.array([sum(to_rgb(each)) for each in node_colours(rare, event="claim").nodes])
    assert np.corrcoef(probability, brightness)[0, 1] < -0.97
    assert (brightness.min(), brightness.max()) == (sum(to_rgb("#6BAED6")), sum(to_rgb("#F7FBFF")))
    [leaves] = [each for each in plot_partition(rare).collections if each.get_label() == "_leaves"]
    assert sorted(leaves.get_facecolor()[:, 3]) == pytest.approx([0.05, 0.05 + 0.45 * 4 / 13, 0.5])


def test_its_bars_show_the_rarer_class_on_an_axis_of_their_own(rare):
    ax = plot_party(rare)
    assert sorted(height for [height] in bar_heights(ax)) == pytest.approx([0.02, 0.06, 0.15])
    assert texts(ax, "tick")[-1] == "20%" and texts(ax, "axis") == ["Share of claim"]


def test_the_legend_of_roc_curves_is_outside_the_axes(titanic, reliability):
    for fit in (titanic, reliability):
        ax = evaluate(fit).plot()
        ax.figure.draw_without_rendering()
        legend = ax.get_legend().get_window_extent()
        assert (
            not legend.padded(-1).overlaps(ax.bbox) and ax.figure.bbox.count_contains(legend.corners()) == 4
        )
