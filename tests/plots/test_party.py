"""The charts in the leaves, read back off the picture and compared with R's numbers."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from pyrpart import RpartWarning, datasets, leaf_report, load, plot_party, rpart, survival_curves
from pyrpart.plots.tree.leaf_panels import tukey_box
from tests.plots.rendered import boxes, drawn_faults, texts
from tests.plots.test_layout import long_labelled

SURVIVAL = "Surv(pgtime, pgstat) ~ age + grade + g2"


def read(ax, role):
    """For each leaf, its marks of this role: as places across the picture, and values on the printed axis."""

    def marks(label):
        return [
            path.vertices for each in ax.collections if each.get_label() == label for path in each.get_paths()
        ]

    panels = marks("panel")
    ticks = [text for text in ax.texts if text.get_label() == "tick"]
    ticks = [text for text in ticks if text.get_position()[0] < panels[0][:, 0].min()]
    values = [float(text.get_text().replace(",", "").replace("%", "e-2")) for text in ticks]
    slope, intercept = np.polyfit([text.get_position()[1] for text in ticks], values, 1)
    return [
        [
            np.column_stack([mark[:, 0], slope * mark[:, 1] + intercept])
            for mark in marks(role)
            if panel[:, 0].min() <= mark[0, 0] <= panel[:, 0].max()
        ]
        for panel in panels
    ]


def spans(ax, role):
    """The lowest and highest value that each leaf's marks reach."""
    values = [np.concatenate(marks)[:, 1] for marks in read(ax, role)]
    return np.array([(each.min(), each.max()) for each in values])


def bar_heights(ax):
    return [[np.ptp(bar[:, 1]) for bar in bars] for bars in read(ax, "bar")]


def caption(ax):
    return " ".join(texts(ax, "sub")[0].split())


@pytest.fixture(scope="module")
def price():
    return rpart("Price ~ .", datasets.load("cu.summary"), xval=0)


@pytest.fixture(scope="module")
def claims():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": np.arange(600) % 3, "years": random.uniform(0.2, 1, 600)})
    data["size"] = random.gamma(2, 1 + data["x"]) * data["years"]
    data["loss"] = data["size"] * (random.random(600) < 0.3)
    return data


def test_bars_of_two_classes(titanic):
    ax = plot_party(titanic)
    survived = np.array([136 / 796, 1 / 20, 24 / 27, 339 / 466])
    assert bar_heights(ax) == pytest.approx(np.column_stack([survived, 1 - survived]))
    assert texts(ax, "share") == ["17%", "5%", "89%", "73%"]
    assert texts(ax, "under") == ["n = 796", "n = 20", "n = 27", "n = 466"]
    assert texts(ax, "node") == ["sex", "age", "died", "sibsp", "died", "survived", "survived"]
    assert texts(plot_party(titanic, event="died"), "share") == ["83%", "95%", "11%", "27%"]


def test_bars_of_new_rows_and_a_leaf_that_none_reaches(reliability):
    rows = datasets.load("cu.summary").dropna(subset="Reliability").query("Country != 'USA'").head(20)
    table = pd.crosstab(reliability.predict(rows, type="node"), rows["Reliability"], normalize="index")
    table = table.reindex(reliability.frame.query("var == '<leaf>'").index, fill_value=0)
    with pytest.warns(RpartWarning, match="grown on 20 of the 20 rows"):
        ax = plot_party(reliability, rows)
    assert "n = 0" in texts(ax, "under") and "new data (20 rows" in caption(ax)
    for drawn, shares in zip(bar_heights(ax), table.to_numpy(), strict=True):
        assert drawn == pytest.approx(shares[shares > 0])


def test_with_priors_the_bars_are_r_s_probabilities(recorded):
    theirs = recorded.value(
        "fit <- rpart(Kyphosis ~ ., kyphosis, parms = list(prior = c(0.4, 0.6)));"
        "fit$frame$yval2[fit$frame$var == '<leaf>', 5]"
    )
    ax = plot_party(rpart("Kyphosis ~ .", datasets.load("kyphosis"), parms={"prior": [0.4, 0.6]}, xval=0))
    assert [heights[0] for heights in bar_heights(ax)] == pytest.approx(theirs, abs=1e-9)
    assert "priors" in texts(ax, "axis")[0]


def test_a_leaf_has_the_colour_of_its_decision():
    fit = rpart(
        "survived ~ sex + pclass", datasets.load("ptitanic"), parms={"loss": [[0, 1], [4, 0]]}, xval=0
    )
    ax = plot_party(fit)
    fills = set(
        zip(texts(ax, "node"), (to_hex(box.get_facecolor()) for box in boxes(ax, "node")), strict=True)
    )
    decisions = [(text, fill) for text, fill in fills if text in ("died", "survived")]
    assert "34%" in texts(ax, "share") and len(decisions) == len({fill for _, fill in decisions}) == 2


def test_box_plots(recorded, price):
    theirs, n_outliers, means = recorded.value(
        "fit <- rpart(Price ~ ., cu.summary); y <- split(cu.summary$Price, fit$where);"
        "b <- boxplot(y, plot = FALSE); list(t(b$stats), tabulate(b$group, 7), unname(sapply(y, mean)))"
    )
    ax = plot_party(price)
    assert spans(ax, "whisker") == pytest.approx(theirs[:, [0, 4]])
    assert spans(ax, "box") == pytest.approx(theirs[:, [1, 3]])
    assert spans(ax, "median")[:, 0] == pytest.approx(theirs[:, 2])
    assert [len(each) for each in read(ax, "outlier")] == list(n_outliers)
    assert spans(ax, "prediction")[:, 0] == pytest.approx(means)


def test_a_box_counts_each_value_as_its_weight():
    random = np.random.default_rng(0)
    for size in range(1, 60):
        values = random.standard_t(2, size).round(1)
        counts = random.integers(1, 4, size)
        rows = np.sort(values.repeat(counts))
        # Tukey's hinges are the medians of the halves, each of which takes the middle row if there is one.
        half = (len(rows) + 1) // 2
        expected = np.median(rows[:half]), np.median(rows), np.median(rows[-half:])
        assert tukey_box(values, counts.astype(float))[1:4] == pytest.approx(expected)


@pytest.mark.parametrize(("chart", "role"), [("box", "box"), ("interval", "interval")])
def test_the_unit_of_the_weights_changes_nothing(claims, chart, role):
    amounts = 1 + np.arange(600) % 7
    small, large = (
        spans(plot_party(rpart("size ~ x", claims, weights=amounts * unit, xval=0), chart=chart), role)
        for unit in (0.001, 1000)
    )
    assert small == pytest.approx(large)


@pytest.mark.filterwarnings("ignore:The tree was grown on")
def test_far_values_are_counted_at_the_edge():
    data = pd.DataFrame({"x": np.arange(100) // 50, "y": np.arange(100.0)})
    fit = rpart("y ~ x", data, xval=0)
    data.loc[[98, 99], "y"] = 1e6
    ax = plot_party(fit, data)
    assert texts(ax, "beyond") == ["2"] and texts(ax, "tick")[-1] == "150"
    assert texts(plot_party(fit, data, ylim=(10, 2e6)), "beyond") == ["10"]


def test_rates(recorded):
    theirs = recorded.value(
        "fit <- rpart(cbind(pgtime, pgstat) ~ grade, stagec); t(sapply(split(stagec, fit$where), function(d)"
        " with(poisson.test(sum(d$pgstat), sum(d$pgtime)), unname(c(estimate, conf.int)))))"
    )
    fit = rpart("cbind(pgtime, pgstat) ~ grade", datasets.load("stagec"), xval=0)
    ax = plot_party(fit, ylim=(0, 3), correct=False)
    assert "uncorrected 95% intervals" in caption(ax)
    assert spans(ax, "interval") == pytest.approx(theirs[:, 1:])
    assert spans(ax, "estimate").mean(axis=1) == pytest.approx(theirs[:, 0])


def test_survival_curves(recorded):
    theirs = recorded.value(
        f"library(survival); fit <- rpart({SURVIVAL}, stagec, maxdepth = 2);"
        "unname(t(sapply(split(stagec, fit$where), function(d) with(survfit(Surv(pgtime, pgstat) ~ 1, d),"
        " c(max(time), min(surv), min(lower), sum(diff(c(0, time)) * c(1, head(surv, -1))))))))"
    )
    ax = plot_party(rpart(SURVIVAL, datasets.load("stagec"), maxdepth=2, xval=0), correct=False)
    curves = [marks[0] for marks in read(ax, "curve")]
    lengths = np.array([np.ptp(curve[:, 0]) for curve in curves])
    per_year = lengths.max() / theirs[:, 0].max()
    assert lengths / per_year == pytest.approx(theirs[:, 0])
    assert spans(ax, "curve")[:, 0] == pytest.approx(theirs[:, 1])
    assert spans(ax, "band")[:, 0] == pytest.approx(theirs[:, 2])
    areas = [np.trapezoid(curve[:, 1], curve[:, 0]) / per_year for curve in curves]
    assert areas == pytest.approx(theirs[:, 3])


def test_limits_on_the_training_rows_are_corrected(price):
    table = leaf_report(price)
    ax = plot_party(price, chart="interval", ylim=(-1e4, 6e4))
    assert spans(ax, "interval") == pytest.approx(table[["lower", "upper"]].to_numpy())
    assert spans(ax, "corrected").mean(axis=1) == pytest.approx(table["corrected"])
    assert spans(ax, "estimate").mean(axis=1) == pytest.approx(table["observed"])
    assert "corrected for the choice of the leaves" in caption(ax)

    fit = rpart(SURVIVAL, datasets.load("stagec"), maxdepth=2, xval=0)
    lowest = survival_curves(fit).table.groupby("node", sort=False)["lower"].min()
    assert spans(plot_party(fit), "band")[:, 0] == pytest.approx(lowest)


def test_amounts_are_shown_per_unit_of_exposure_and_mostly_zero_ones_as_means(claims):
    ax = plot_party(rpart("size ~ x + offset(log(years))", claims, method="gamma", cp=0, xval=0))
    medians = (claims["size"] / claims["years"]).groupby(claims["x"]).median()
    assert spans(ax, "median")[:, 0] == pytest.approx(medians, rel=0.1)
    assert "exposure" in texts(ax, "axis")[0]
    ax = plot_party(rpart("loss ~ x", claims, method="tweedie", parms={"power": 1.5}, cp=0, xval=0))
    means = np.sort(claims.groupby("x")["loss"].mean())
    assert spans(ax, "estimate").mean(axis=1) == pytest.approx(means)


def test_max_depth_pools_the_leaves_below(titanic):
    ax = plot_party(titanic, max_depth=1)
    assert texts(ax, "share") == ["19%", "73%"] and texts(ax, "under") == ["n = 843", "n = 466"]


def test_rows_that_reach_no_leaf_are_owned_up_to():
    fit = rpart(
        "survived ~ age + sex", datasets.load("ptitanic"), cp=0.001, maxdepth=2, usesurrogate=0, xval=0
    )
    stopped = 1309 - fit.frame.query("var == '<leaf>'")["n"].sum()
    assert stopped and f"less {stopped} that reached no leaf" in caption(plot_party(fit))


def test_a_saved_model(titanic, price, tmp_path):
    def reopened(fit):
        fit.save(tmp_path / "fit.json")
        return load(tmp_path / "fit.json")

    assert texts(plot_party(reopened(titanic)), "share") == texts(plot_party(titanic), "share")
    means = spans(plot_party(reopened(price), chart="interval"), "interval")
    assert means == pytest.approx(spans(plot_party(price, chart="interval"), "interval"))
    with pytest.raises(ValueError, match="plot_party without newdata= needs the training rows"):
        plot_party(reopened(price))
    again = plot_party(reopened(price), datasets.load("cu.summary"))
    assert spans(again, "box") == pytest.approx(spans(plot_party(price), "box"))


def test_rare_classes_share_a_bar():
    data = pd.DataFrame({"x": np.arange(400) // 200, "y": [f"class {each // 10}" for each in range(400)]})
    ax = plot_party(rpart("y ~ x", data, xval=0))
    assert len(texts(ax, "legend")) == 30 and texts(ax, "legend")[-1] == "11 others"
    assert [sum(heights) for heights in bar_heights(ax)] == pytest.approx([1, 1])


@pytest.mark.filterwarnings("ignore:The tree has no split")
@pytest.mark.parametrize("seed", range(12))
def test_nothing_overlaps(seed):
    random = np.random.default_rng(seed)
    fit = long_labelled((1, 3, 9, 16)[seed % 4], seed, (0, 2, 9)[seed % 3])
    options = {name: random.random() < 0.5 for name in ("nn", "xflip", "yflip", "uniform")}
    options |= {"branch": (1, 1, 0.3)[random.integers(3)], "max_depth": (None, None, 2)[random.integers(3)]}
    ax = plot_party(fit, highlight={"g": "a"}, main="A title", **options)
    assert drawn_faults(ax) == []
    panels = np.array([path.get_extents().extents for path in ax.collections[1].get_paths()])
    left, top, right, _ = panels[np.argsort(panels[:, 0])].T
    assert (left[1:] > right[:-1]).all() and np.ptp(top) < 1e-9


def test_in_given_axes_and_as_vectors():
    _, ax = plt.subplots(figsize=(7, 5))
    fit = rpart(SURVIVAL, datasets.load("stagec"), cp=0.02, xval=0)
    assert plot_party(fit, ax=ax) is ax and ax.figure.axes == [ax]
    assert drawn_faults(ax) == []
    for form in ("svg", "pdf"):
        ax.figure.savefig(io.BytesIO(), format=form)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chart": "curve"}, "chart must be one of 'box', 'interval'"),
        ({"event": "dear"}, "event names a class"),
        ({"ylim": (5, 1)}, "ylim must be"),
        ({"ylim": (0, 1), "log": True}, "two positive numbers"),
        ({"chart": "interval", "level": 95}, "level must be"),
        ({"highlight": {"Typ": "Van"}}, "Did you mean 'Type'"),
    ],
)
def test_a_bad_argument_is_named_and_opens_no_figure(price, options, message):
    with pytest.raises(ValueError, match=message):
        plot_party(price, **options)
    assert plt.get_fignums() == []


def test_a_branch_names_only_the_levels_that_can_reach_it():
    grade = pd.Categorical(list("ABCD") * 20, ordered=True)
    fit = rpart("y ~ grade", {"grade": grade, "y": [0, 1, 10, 11] * 20}, cp=0, xval=0)
    texts = {text.get_text() for text in plot_party(fit).texts}
    assert {"A, B", "C, D", "A", "B", "C", "D"} <= texts


def test_new_rows_of_a_class_that_no_training_row_had_get_a_bar():
    data = pd.DataFrame({"y": pd.Categorical(list("ab") * 20, list("abc")), "x": [0, 1] * 20})
    ax = plot_party(rpart("y ~ x", data), data.assign(y=pd.Categorical(list("abcc") * 10)))
    assert [text.get_text() for text in ax.texts if text.get_label() == "legend"] == ["a", "b", "c"]
    heights = [[bar[:, 1].max() for bar in leaf] for leaf in read(ax, "bar")]
    assert np.allclose(heights, 0.5) and np.shape(heights) == (2, 2)
