"""Every picture, on gamma and Tweedie trees, and on one with a split that pruning cannot remove."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pyrpart
from pyrpart import rpart
from tests.plots.rendered import boxes, drawn_faults
from tests.plots.test_charts import part, ticks

TREES = ["rpart_plot", "prp", "fancy_rpart_plot", "post", "plot_party"]


@pytest.fixture(scope="module")
def claims():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"age": random.uniform(18, 80, 300), "years": random.uniform(0.2, 1, 300)})
    data["size"] = random.gamma(5, 1 + data["age"] // 25) * data["years"]
    return data


@pytest.fixture(
    scope="module", params=[("gamma", None), ("tweedie", {"power": 1.5})], ids=lambda each: each[0]
)
def amounts(request, claims):
    method, parms = request.param
    return rpart("size ~ age + offset(log(years))", claims, method=method, parms=parms, seed=1)


@pytest.mark.parametrize("picture", TREES)
def test_trees_of_amounts(amounts, picture):
    ax = getattr(pyrpart, picture)(amounts)
    assert len(boxes(ax, "node")) >= (amounts.frame["var"] == "<leaf>").sum() > 1
    assert drawn_faults(ax) == []


def test_a_partition_shows_rows_on_the_scale_of_the_prediction(amounts, claims):
    drawn = part(pyrpart.plot_partition(amounts), "_rows").get_offsets().data[:, 1]
    assert np.sort(drawn) == pytest.approx(np.sort(claims["size"] / claims["years"]))


@pytest.fixture(scope="module")
def forced(claims):
    return rpart("size ~ age", claims, cp=0.001, seed=1).force_split(1, "age")


def test_an_event_that_no_training_row_has_is_refused():
    y = pd.Categorical(list("ab") * 20, list("abc"))
    with pytest.raises(ValueError, match="No training row is of the class 'c'"):
        rpart("y ~ x", {"y": y, "x": [0, 1] * 20}).plot(event="c")


def test_the_cp_pictures_start_from_the_forced_splits(forced):
    ax = pyrpart.plotcp(forced)
    assert ticks(ax.child_axes[0].xaxis)[0] == "2" and ticks(ax.xaxis)[0] == "Inf"
    assert part(pyrpart.rsq_rpart(forced).axes[0], "Apparent").get_xdata()[0] == 1


def test_a_forced_split_has_a_branch_of_finite_width(forced):
    tree = replace(forced.tree, complexity=np.where(forced.tree.is_leaf, forced.tree.complexity, np.inf))
    ax = pyrpart.prp(replace(forced, tree=tree), branch_type=6, uniform=False)
    assert drawn_faults(ax) == []
    assert np.isfinite(ax.collections[0].get_linewidth()).all()
