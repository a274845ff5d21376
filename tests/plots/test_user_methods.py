"""Every picture, on trees from a user-written method."""

import numpy as np
import pytest

import pyrpart
from pyrpart import datasets, rpart
from tests.plots.rendered import drawn_faults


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


def test_charts(fit):
    assert pyrpart.plot_partition(fit).get_xlabel() == "Weight"
    assert sorted(bar.get_width() for bar in pyrpart.plot_importance(fit).patches) == sorted(
        fit.variable_importance
    )


@pytest.mark.parametrize(
    ("picture", "remedy"), [("plotcp", "xpred_rpart"), ("rsq_rpart", "xpred_rpart"), ("meanvar", "anova")]
)
def test_charts_that_need_a_built_in_method_say_so(fit, picture, remedy):
    with pytest.raises(ValueError, match=remedy):
        getattr(pyrpart, picture)(fit)
