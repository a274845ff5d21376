"""Nothing overlaps and nothing is clipped."""

import io
import os
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from pyrpart import RpartWarning, fancy_rpart_plot, plot_rpart, post, prp, rpart, rpart_plot, text_rpart
from tests.plots.rendered import boxes, drawn_faults, faults, texts

SWEEP = int(os.environ.get("PYRPART_SWEEP", "1"))


def long_labelled(leaves, seed=0, n_classes=0):
    """A tree of exactly this many leaves, one for each distinct row, with long names and levels."""
    random = np.random.default_rng(seed)
    levels = [f"{'very ' * random.integers(4)}long level {number}" for number in range(12)]
    data = pd.DataFrame(
        {
            "a factor with a long name": random.choice(levels, leaves),
            "g": random.choice(list("abc"), leaves),
            "years_since_the_last_promotion_or_transfer": random.normal(size=leaves),
            "y": random.normal(size=leaves) * 1e4,
        }
    )
    if n_classes:
        data["y"] = [
            f"{'long ' * (each % 3)}class {each}" for each in random.integers(n_classes, size=leaves)
        ]
    return rpart("y ~ .", data, minsplit=2, minbucket=1, cp=-1, xval=0, maxdepth=62)


@pytest.mark.parametrize("leaves", [1, 2, 3, 12, 13, 60, 200])
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_a_growing_figure_is_clean_and_readable(leaves):
    fit = long_labelled(leaves)
    assert fit.tree.is_leaf.sum() == leaves
    ax = rpart_plot(fit, main="A title\non two lines")
    assert drawn_faults(ax) == []
    assert len(boxes(ax, "node")) == 2 * leaves - 1
    assert min(text.get_fontsize() for text in ax.texts if text.get_label() == "split" or leaves == 1) >= 7.9


@pytest.mark.parametrize("tweak", [1, 2])
def test_the_case_study_cars(cars, tweak):
    ax = rpart_plot(cars, tweak=tweak)
    assert drawn_faults(ax) == []
    assert len(texts(ax, "split")) == 58
    assert ax.texts[0].get_fontsize() >= 7.9 * tweak


@pytest.mark.parametrize("seed", range(24 * SWEEP))
@pytest.mark.filterwarnings("ignore:The tree has no split")
@pytest.mark.filterwarnings("ignore:The text is .* too small to read")
def test_any_mix_of_options(seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    fit = long_labelled(pick(2, 5, 9, 20), seed, pick(0, 2, 4, 9))
    options = {
        name: pick(False, True) for name in ("under", "fallen_leaves", "uniform", "nn", "xflip", "yflip")
    }
    options |= {
        "type": seed % 6,
        "extra": pick(0, 101, "auto"),
        "branch": pick(None, 0, 0.5, 1),
        "yesno": pick(0, 1, 2),
        "shadow_col": pick(0, "gray"),
        "split_box_col": pick(0, 0, "gray90"),
        "split_cex": pick(1, 1.4),
        "round": pick(0, 1, 3),
        "max_depth": pick(None, None, 0, 3),
        "wrap": pick(None, None, 0),
        "legend_x": pick(None, 0.4, 0.9),
        "branch_type": pick(0, 0, 0, 5),
        "sub": pick(None, "A line under the tree"),
        "figsize": pick(None, (9, 6), (4, 5)),
    }
    # A wide branch runs on to its node's box, beneath the number that sits on it.
    passable = ("split", "number") if options["branch_type"] else ("split",)
    assert drawn_faults(rpart_plot(fit, **options), passable=passable) == []


@pytest.mark.parametrize("leaves", [1, 15])
@pytest.mark.parametrize(
    "picture",
    [
        prp,
        fancy_rpart_plot,
        post,
        plot_rpart,
        lambda fit: text_rpart(fit, use_n=True, pretty=0, ax=plot_rpart(fit)),
        lambda fit: text_rpart(fit, all=True, ax=plot_rpart(fit, uniform=True, branch=0.3, compress=True)),
    ],
)
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_the_presets(picture, leaves):
    assert drawn_faults(picture(long_labelled(leaves, n_classes=3))) == []


def test_given_axes_keep_their_figure_and_the_text_follows_them(reliability):
    figure, (ax, _) = plt.subplots(1, 2, figsize=(12, 5))
    rpart_plot(reliability, ax=ax, main="Reliability", tweak=3)
    assert figure.get_size_inches().tolist() == [12, 5]
    assert faults(ax) == []
    before = ax.texts[0].get_fontsize()

    figure.set_size_inches(6, 2.5)
    assert drawn_faults(ax) == []
    assert ax.texts[0].get_fontsize() == pytest.approx(before / 2)
    figure.set_size_inches(7, 9)
    figure.tight_layout()
    assert drawn_faults(ax) == []


@pytest.mark.parametrize(("form", "dpi"), [("png", 40), ("png", 250), ("svg", 72), ("pdf", 72)])
def test_it_is_right_while_it_is_saved(reliability, form, dpi):
    ax, seen = rpart_plot(reliability), []
    ax.figure.canvas.mpl_connect("draw_event", lambda event: seen.append(faults(ax)))
    ax.figure.savefig(file := io.BytesIO(), format=form, dpi=dpi)
    assert seen and not any(seen)
    assert file.getvalue().startswith({"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}[form])


def test_text_below_the_least_font_size_is_inked_where_it_is_measured(titanic):
    with pytest.warns(RpartWarning, match="too small to read"):
        ax = rpart_plot(titanic, figsize=(0.4, 0.4))
    ax.figure.set_dpi(2000)
    assert drawn_faults(ax) == []
    for artist in [*ax.patches, *ax.collections, *ax.texts[1:]]:
        artist.set_visible(False)
    ax.figure.canvas.draw()
    up, across = np.nonzero(np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, 0] < 128)
    box = ax.texts[0].get_window_extent()
    assert box.padded(1).count_contains(np.column_stack([across, up])) == len(up)
    assert np.ptp(across) > 0.8 * box.width


def test_a_title_added_later_is_not_clipped(titanic):
    ax = rpart_plot(titanic)
    ax.set_title("Added\nafterwards")
    assert drawn_faults(ax) == []


def test_a_bare_figure_grows_without_pyplot(reliability):
    ax = rpart_plot(reliability, ax=Figure().add_subplot(), grow=True)
    assert plt.get_fignums() == []
    assert drawn_faults(ax) == []
    assert ax.figure.get_size_inches().tolist() == rpart_plot(reliability).figure.get_size_inches().tolist()
    assert drawn_faults(pickle.loads(pickle.dumps(ax))) == []


def test_a_huge_tree_is_refused_and_its_top_is_drawn():
    fit = long_labelled(900)
    with pytest.raises(ValueError, match=r"900 leaves.*max_depth=\d"):
        rpart_plot(fit)
    assert plt.get_fignums() == []

    ax = prp(fit, max_depth=3)
    assert drawn_faults(ax) == []
    hidden = [int(text.removesuffix(" leaves")) for text in texts(ax, "cut")]
    assert sum(hidden) + len(boxes(ax, "node")) - len(hidden) == 900


def test_a_list_of_thousands_of_levels_is_cut_short():
    data = pd.DataFrame({"code": [f"c{each:04}" for each in range(3000)] * 2, "y": [0, 1] * 3000})
    ax = rpart_plot(rpart("y ~ code", data, xval=0))
    assert drawn_faults(ax) == []
    shown, rest = texts(ax, "split")[0].split("…")
    assert shown.count(",") + int(rest.split()[0]) == 1500


def test_children_stay_joined_under_a_label_wider_than_their_fork(cars):
    ax = rpart_plot(cars)
    lines = ax.collections[0].get_segments()
    assert len(lines) == 2 * 58
    for left, right in zip(lines[::2], lines[1::2], strict=True):
        # Each branch runs sideways, towards its own child, before it drops.
        assert left[-1, 0] < left[0, 0] - 4 and right[-1, 0] > right[0, 0] + 4
    assert any((left[0] == right[0]).all() for left, right in zip(lines[::2], lines[1::2], strict=True))
