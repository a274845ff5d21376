"""The pictures that are not trees."""

from dataclasses import replace
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from pyrpart import RpartWarning, datasets, meanvar, plot_importance, plot_partition, plotcp, rpart, rsq_rpart

FOLDS = np.arange(60) % 5 + 1
MILEAGE = "fit <- rpart(Mileage ~ Weight + HP, car.test.frame, xval = 0:59 %% 5 + 1); "


@pytest.fixture(scope="module")
def mileage():
    return rpart("Mileage ~ Weight + HP", datasets.load("car.test.frame"), xval=FOLDS)


def part(ax, label):
    return next(child for child in ax.get_children() if child.get_label() == label)


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_plotcp(recorded, mileage):
    table, typical = recorded.value(
        f"{MILEAGE} cp <- fit$cptable[, 1];"
        "list(fit$cptable, as.character(signif(sqrt(cp * c(Inf, head(cp, -1))), 2)))"
    )
    _, nsplit, _, error, spread = table.T
    ax = plotcp(mileage)
    assert ticks(ax.xaxis) == typical
    assert ticks(ax.child_axes[0].xaxis) == [f"{each + 1:.0f}" for each in nsplit]
    assert part(ax, "_xerror").get_ydata() == pytest.approx(error)
    bars = np.array(part(ax, "_errors").get_segments())[:, :, 1]
    assert bars == pytest.approx(np.column_stack([error - spread, error + spread]))
    assert part(ax, "_1se").get_ydata()[0] == pytest.approx((error + spread)[error.argmin()])

    assert ticks(plotcp(mileage, upper="sp").child_axes[0].xaxis)[0] == "0"
    plain = plotcp(mileage, minline=False, upper="none")
    assert len(plain.lines) == 1 and not plain.child_axes


def test_plotcp_ticks_do_not_collide(cars):
    random = np.random.default_rng(0)
    long = rpart("y ~ x", {"x": random.random(900), "y": random.random(900)}, cp=-np.inf, minsplit=2, seed=1)
    for ax in (plotcp(cars), plotcp(long), plotcp(cars, ax=plt.subplots(figsize=(4, 3))[1])):
        ax.figure.draw_without_rendering()
        for axis in (ax.xaxis, ax.child_axes[0].xaxis):
            extents = [label.get_window_extent() for label in axis.get_ticklabels()]
            assert len(extents) > 5 and all(left.x1 < right.x0 for left, right in pairwise(extents))


@pytest.mark.parametrize("picture", [plotcp, rsq_rpart])
def test_without_cross_validation(titanic, picture):
    with pytest.raises(ValueError, match="xval=10"):
        picture(titanic)


def test_rsq_rpart(recorded, mileage, capsys):
    table = recorded.value(f"{MILEAGE} fit$cptable")
    left, right = rsq_rpart(mileage).axes
    assert "Root node error" in capsys.readouterr().out
    assert part(left, "Apparent").get_xydata() == pytest.approx(
        np.column_stack([table[:, 1], 1 - table[:, 2]])
    )
    assert part(left, "X Relative").get_ydata() == pytest.approx(1 - table[:, 3])
    assert part(right, "_xerror").get_ydata() == pytest.approx(table[:, 3])
    with pytest.warns(RpartWarning, match="may not be applicable"):
        rsq_rpart(rpart("Kyphosis ~ .", datasets.load("kyphosis"), seed=1))
    with pytest.raises(TypeError, match="sequence of 2"):
        rsq_rpart(mileage, ax=left)


def test_meanvar(recorded, mileage, titanic):
    theirs = recorded.value(f"{MILEAGE} pdf(NULL); drawn <- meanvar(fit); dev.off(); drawn")
    ax = meanvar(mileage, log="xy")
    assert ax.lines[0].get_xydata() == pytest.approx(np.column_stack([theirs["x"], theirs["y"]]))
    assert [text.get_text() for text in ax.texts] == theirs["label"]
    assert ax.get_xscale() == ax.get_yscale() == "log"
    with pytest.raises(ValueError, match="regression tree"):
        meanvar(titanic)


def test_plot_importance(recorded, titanic):
    names, values = recorded.value(
        "data(ptitanic); v <- rpart(survived ~ ., ptitanic, cp = 0.02)$variable.importance; list(names(v), v)"
    )
    ax = plot_importance(titanic)
    assert ticks(ax.yaxis) == names and ax.yaxis_inverted()
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(values)
    ax = plot_importance(titanic, top=2, percent=True)
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(100 * values[:2] / values.sum())


@pytest.mark.parametrize("picture", [plotcp, rsq_rpart, meanvar, plot_importance, plot_partition])
@pytest.mark.parametrize("cp", [0.01, 2])
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_on_a_bare_figure_with_awkward_names_and_with_no_split(picture, cp):
    data = pd.DataFrame({r"$\x_$": np.arange(40.0), "$_{$": list("ab") * 20, "y": np.arange(40.0) ** 2})
    figure = Figure()
    picture(rpart("y ~ .", data, cp=cp, seed=1), ax=figure.subplots(1, 2 if picture is rsq_rpart else 1))
    figure.draw_without_rendering()
    assert plt.get_fignums() == [] and figure.axes[0].get_xlabel()


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize(
    ("formula", "name"),
    [
        ("survived ~ age + sibsp", "ptitanic"),
        ("survived ~ pclass + age", "ptitanic"),
        ("survived ~ age", "ptitanic"),
        ("Price ~ Country + Type", "cu.summary"),
        ("Mileage ~ Weight", "car.test.frame"),
        ("cbind(pgtime, pgstat) ~ age + I(grade > 2)", "stagec"),
    ],
)
def test_rows_share_a_rectangle_only_with_their_leaf(formula, name, flip):
    fit = rpart(formula, datasets.load(name), cp=0.003, xval=0, na_action="omit")
    ax = plot_partition(fit, flip=flip)
    rows, shading = part(ax, "_rows").get_offsets(), part(ax, "_leaves")
    inside = np.array([path.contains_points(rows) for path in shading.get_paths()])
    assert (inside.sum(axis=0) == 1).all()
    if "Country" not in formula:
        assert sorted(inside.sum(axis=1)) == sorted(fit.where.value_counts())
    assert (ax.get_ylabel() if flip else ax.get_xlabel()) == fit.variables[0].label


def test_a_rectangle_has_the_colour_of_its_majority():
    ax = plot_partition(rpart("Kyphosis ~ Age + Start", datasets.load("kyphosis"), xval=0))
    rows, shading = part(ax, "_rows"), part(ax, "_leaves")
    for path, fill in zip(shading.get_paths(), shading.get_facecolor(), strict=True):
        inside = rows.get_facecolor()[path.contains_points(rows.get_offsets())]
        assert (inside[:, :3] == fill[:3]).all(axis=1).mean() > 0.5
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["absent", "present"]


def test_steps_dates_other_data_and_no_data():
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=40), "y": [1.0] * 20 + [3.0] * 20})
    fit = rpart("y ~ day", data, xval=0)
    ax = plot_partition(fit, data.head(7))
    assert len(part(ax, "_rows").get_offsets()) == 7
    assert [step[0, 1] for step in part(ax, "_fitted").get_segments()] == [1, 3]
    assert any(tick.startswith("2020-01-") for tick in ticks(ax.xaxis))
    assert len(part(plot_partition(replace(fit, training=None)), "_leaves").get_paths()) == 2


def test_the_choice_of_predictors(titanic):
    with pytest.raises(ValueError, match="3: sex, age, sibsp"):
        plot_partition(titanic)
    with pytest.raises(ValueError, match="Did you mean 'age'"):
        plot_partition(titanic, x="agee")
    stump = titanic.prune(0.3)
    assert (plot_partition(stump).get_xlabel(), plot_partition(stump).get_ylabel()) == ("sex", "survived")
    ax = plot_partition(stump, x="age")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "sex")


def test_a_pruned_fit_shows_the_grown_table_and_rings_its_own_row(mileage):
    grown = mileage.cptable
    pruned = mileage.prune(grown["CP"].iloc[1] * 1.01)
    assert len(pruned.cptable) < len(grown)
    ax = plotcp(pruned)
    assert part(ax, "_xerror").get_ydata() == pytest.approx(grown["xerror"])
    assert part(ax, "_1se").get_ydata() == part(plotcp(mileage), "_1se").get_ydata()
    assert part(ax, "This tree").get_xydata().tolist() == [[2, grown["xerror"].iloc[1]]]
    left, right = rsq_rpart(pruned).axes
    assert part(left, "Apparent").get_ydata() == pytest.approx(1 - grown["rel error"])
    assert part(right, "This tree").get_xdata().tolist() == [1]
    for other in (mileage, mileage.snip(2)):
        assert plotcp(other).get_legend() is None


def test_a_figure_that_a_notebook_has_shown_is_not_left_for_it_to_show_again(mileage, monkeypatch):
    figure = rsq_rpart(mileage)
    figure._repr_mimebundle_(include=None, exclude=None)
    assert plt.get_fignums() == [figure.number]
    monkeypatch.setattr(plt, "get_backend", lambda: "module://matplotlib_inline.backend_inline")
    figure._repr_mimebundle_(include=None, exclude=None)
    assert plt.get_fignums() == []


def test_rsq_rpart_with_an_infinite_xerror():
    # Held out, the amount at x = 10 lands in a leaf of zeros.
    amounts = np.where(np.arange(60) >= 40, 50.0, 0) + (np.arange(60) == 10)
    fit = rpart("y ~ x", {"x": range(60), "y": amounts}, method="tweedie", seed=1)
    assert np.isinf(fit.cptable["xerror"].iloc[-1])
    with pytest.warns(RpartWarning, match="R-square"):
        left, _ = rsq_rpart(fit).axes
    assert left.get_ylim() == pytest.approx((1 - fit.cptable["xerror"][1] - 0.04, 1.04))
