"""Every picture, on trees from a user-written method."""

import numpy as np
import pytest

import pyrpart
from pyrpart import datasets, rpart
from tests.plots.rendered import drawn_faults, texts


def mean_and_spread(y, wt, parms):
    return [y.mean(), y.std()], y.var() * len(y)


def split(y, wt, x, parms, continuous):
    sums, n = (y - y.mean()).cumsum()[:-1], np.arange(1, len(y))
    return sums**2 / n + sums**2 / n[::-1], np.where(sums > 0, 1, -1)


def text(yval, dev, wt, ylevel, digits, n, use_n):
    return [f"{mean:.0f} ± {spread:.0f}" for mean, spread in yval]


@pytest.fixture(scope="module")
def fit():
    method = {"eval": mean_and_spread, "split": split, "text": text}
    return rpart("Mileage ~ Weight + HP", datasets.load("car.test.frame"), method=method)


@pytest.mark.parametrize("picture", ["rpart_plot", "prp", "fancy_rpart_plot", "post", "text_rpart"])
def test_trees_use_the_method_s_own_text(fit, picture):
    if picture == "text_rpart":
        pyrpart.plot_rpart(fit)
    ax = getattr(pyrpart, picture)(fit)
    leaves = text(fit.yval2[fit.frame["var"] == "<leaf>"].to_numpy(), *[None] * 6)
    assert set(leaves) <= {each.get_text().strip() for each in ax.texts}
    assert not drawn_faults(ax)


def test_the_leaves_get_box_plots_of_the_response(fit):
    ax = pyrpart.plot_party(fit)
    assert texts(ax, "axis") == ["Mileage"] and not drawn_faults(ax)
    [medians] = (each for each in ax.collections if each.get_label() == "median")
    assert len(medians.get_paths()) == (fit.frame["var"] == "<leaf>").sum()


def test_a_method_with_an_error_has_a_cp_plot():
    method = {
        "eval": mean_and_spread,
        "split": split,
        "error": lambda y, fitted, parms: (y - fitted[:, 0]) ** 2,
    }
    fit = rpart("Mileage ~ Weight + HP", datasets.load("car.test.frame"), method=method, seed=1)
    assert pyrpart.plotcp(fit).lines[0].get_ydata() == pytest.approx(fit.cptable["xerror"])


def test_charts(fit):
    assert pyrpart.plot_partition(fit).get_xlabel() == "Weight"
    assert sorted(bar.get_width() for bar in pyrpart.plot_importance(fit).patches) == sorted(
        fit.variable_importance
    )


@pytest.mark.parametrize(
    ("picture", "remedy"),
    [("plotcp", "function error"), ("rsq_rpart", "function error"), ("meanvar", "anova")],
)
def test_charts_that_need_more_of_the_method_say_what(fit, picture, remedy):
    with pytest.raises(ValueError, match=remedy):
        getattr(pyrpart, picture)(fit)
