"""The tree of a report: it fits the page, nothing overlaps, and each line says what its leaf is."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from pyrpart import datasets, plot_party, rpart
from pyrpart.plots.tree.sideways import sideways_tree
from tests.plots.rendered import drawn_faults, texts
from tests.plots.test_layout import long_labelled

PAGE = (6.7, 8.7)
QUESTION = "In which class of cabin did the passenger travel, according to the ticket that was sold?"


def drawn(fit, page=PAGE, **options):
    figure, depth = sideways_tree(fit, page, **options)
    return figure.axes[0], depth


def words(ax, role):
    return [" ".join(text.split()) for text in texts(ax, role)]


def test_twenty_leaves_are_legible_on_a_page():
    labels = {"pclass": QUESTION, "sibsp": "Brothers, sisters and spouses aboard"}
    fit = rpart(
        "survived ~ .", datasets.load("ptitanic"), cp=0.001, minbucket=6, xval=0, variable_labels=labels
    )
    ax, depth = drawn(fit)
    assert len(texts(ax, "rows")) == fit.tree.is_leaf.sum() >= 20 and depth == fit.tree.depth.max()
    assert (ax.figure.get_size_inches() <= np.add(PAGE, 1e-9)).all()
    assert min(text.get_fontsize() for text in ax.texts if text.get_label() in ("node", "split")) >= 6.5
    assert QUESTION in words(ax, "node") and "pclass" not in words(ax, "node")
    assert drawn_faults(ax) == [] and plt.get_fignums() == []


def test_a_line_holds_one_leaf(titanic):
    ax, _ = drawn(titanic)
    lines = {}
    for text in ax.texts:
        lines.setdefault(round(text.get_position()[1], 6), []).append(text.get_text())
    assert [sorted(line) for line in lines.values() if "796" in line] == [
        ["17%", "4", "796", "died", "≥ 9.5"]
    ]
    assert words(ax, "split") == ["male", "≥ 9.5", "< 9.5", "≥ 3", "< 3", "female"]


def test_each_leaf_has_its_whole_distribution(reliability):
    ax, _ = drawn(reliability)
    rows = datasets.load("cu.summary").dropna(subset="Reliability")
    shares = pd.crosstab(reliability.where, rows["Reliability"], normalize="index")
    shares = shares.loc[reliability.frame.query("var == '<leaf>'").index].to_numpy()
    [bars] = [each for each in ax.collections if each.get_label() == "bar"]
    widths = np.array([path.get_extents().width for path in bars.get_paths()])
    assert widths / widths.sum() * len(shares) == pytest.approx(shares[shares > 0])
    assert texts(ax, "legend") == list(rows["Reliability"].cat.categories)


def test_a_tree_too_large_for_the_page_counts_what_is_left_out(cars):
    ax, depth = drawn(cars)
    hidden = [int(text.split()[0]) for text in texts(ax, "cut")]
    assert depth < cars.tree.depth.max() and sum(hidden) + len(texts(ax, "rows")) - len(hidden) == 59


@pytest.mark.filterwarnings("ignore:The tree has no split")
@pytest.mark.parametrize("seed", range(6))
def test_nothing_overlaps(seed):
    fit = long_labelled((1, 4, 14)[seed % 3], seed, (0, 2, 9, 2, 5, 0)[seed])
    ax, _ = drawn(fit, None if seed == 4 else PAGE, max_depth=2 if seed == 5 else None)
    assert drawn_faults(ax) == []


@pytest.mark.parametrize("picture", [plot_party, lambda fit: drawn(fit)[0]])
def test_a_cut_selects_exactly_the_rows_of_its_node(picture):
    x = np.array(
        [10, 11, 12, 13, 14.0, 14.1, 14.2, 14.3, 14.4, 14.5, 15, 16, 17, 18, 19, *np.linspace(0, 9, 60)]
    )
    fit = rpart("y ~ x", {"x": x, "y": 1.0 * (x > 14.45)}, minbucket=2, xval=0)
    [cut] = [float(text[1:]) for text in texts(picture(fit), "split") if text.startswith("≥")]
    assert (x >= cut).sum() == 6
