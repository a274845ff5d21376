"""Cross-validated errors where rounding shows, their robust standard errors, and forced predictors."""

import numpy as np
import pandas as pd
import pytest

from pyrpart import force_split, rpart
from pyrpart.text.printouts import cp_text
from tests.engine.test_search import without

pytestmark = pytest.mark.filterwarnings("ignore:The tree has no split")


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"a": rng.integers(9, size=n), "b": rng.random(n), "g": rng.choice(list("pqrst"), n)})
    data["person"] = rng.integers(n // 6, size=n)
    data["w"] = rng.lognormal(size=n)
    data["y"] = data["a"] // 3 + (data["g"] < "r") + data["person"] % 3 + rng.normal(size=n)
    return data


def test_a_perfect_tree_has_no_held_out_error_at_all():
    data = table(2500)
    assert rpart("I(10 * (a > 2) + 3 * (a > 6)) ~ a + g", data, seed=1).cptable["xerror"].iloc[-1] == 0


@pytest.mark.parametrize("level", [1e3, 1e6, 1e9])
def test_a_response_far_from_zero_keeps_nine_digits_of_xerror(level):
    data = table(2500).assign(y=lambda d: d["y"] + level)
    fit = rpart("y ~ a + b + g", data, seed=1)
    with without("histograms_from"):
        np.testing.assert_allclose(fit.cptable, rpart("y ~ a + b + g", data, seed=1).cptable, rtol=1e-10)


def test_an_infinite_error_has_an_undefined_standard_error():
    data = {"x": range(40), "y": [1] + [0] * 19 + [5] * 20}
    fit = rpart("y ~ x", data, method="poisson", parms={"shrink": 0}, xval=np.arange(40) % 4)
    assert cp_text(fit).split()[-2:] == ["Inf", "NaN"]


def _split(y, wt, x, parms, continuous):
    below, weight = np.cumsum(wt * (y - np.average(y, weights=wt)))[:-1], np.cumsum(wt)[:-1]
    return below**2 / weight + below**2 / (wt.sum() - weight), np.sign(below)


USER = {
    "eval": lambda y, wt, parms: (mean := np.average(y, weights=wt), wt @ (y - mean) ** 2),
    "split": _split,
    "error": lambda y, prediction, parms: (y - prediction) ** 2,
}


@pytest.mark.parametrize(("method", "cp"), [("anova", 0.01), ("anova", 0), (USER, 0.02)])
@pytest.mark.parametrize(("groups", "weights"), [("person", None), ("person", "w"), (None, "w")])
def test_the_robust_standard_error_is_that_of_the_held_out_errors(method, cp, groups, weights):
    data = table(900)
    folds = data["person"] % 5
    settings = {"groups": groups, "weights": weights, "cp": cp, "minbucket": 3, "xval": folds}
    fit = rpart("y ~ a + b", data, method=method, **settings)
    cps = fit.subtrees.cp
    assert len(cps) > (64 if cp == 0 else 1)
    predicted = fit.xpred(folds, np.r_[10 * cps[0], np.sqrt(cps[1:] * cps[:-1])]).to_numpy()
    errors = (data[["y"]].to_numpy() - predicted) ** 2
    w = data["w"].to_numpy() if weights else np.ones(900)
    excess = pd.DataFrame(w[:, None] * (errors - np.average(errors, axis=0, weights=w)))
    by_group = excess.groupby(data[groups] if groups else data.index).sum()
    expected = np.sqrt((by_group**2).sum()) / fit.tree.dev[0]
    np.testing.assert_allclose(fit.subtrees.errors()[1], expected, rtol=1e-9)
    assert np.allclose(fit.cptable["xstd"], expected) == bool(groups)


def test_the_size_chosen_depends_on_the_unit_of_weights_only_if_they_are_counts():
    data = table(2000).assign(w=lambda d: np.ceil(d["w"]))

    def sizes(**how):
        fits = [
            rpart("y ~ a + b + g", data, weights=data["w"] * unit, cp=0.002, seed=1, **how)
            for unit in (1, 1024)
        ]
        return [fit.subtrees.errors()[1] for fit in fits], [len(fit.prune("1se").tree) for fit in fits]

    (small, large), (one, other) = sizes()
    np.testing.assert_allclose(small, large)
    assert one == other
    (small, large), _ = sizes(weights_are_counts=True)
    np.testing.assert_allclose(small, 32 * large)


@pytest.mark.parametrize("predictor", ["b", "g"])
def test_each_fold_finds_its_own_split_on_a_forced_predictor(predictor):
    data = table(300).assign(y=np.random.default_rng(1).normal(size=300))
    folds = np.arange(300) % 5
    forced = force_split(rpart("y ~ a + b + g", data, cp=1, xval=folds), 1, predictor)
    expected = np.empty(300)
    for fold in range(5):
        stump = rpart(f"y ~ {predictor}", data[folds != fold], cp=0, maxdepth=1, xval=0)
        expected[folds == fold] = stump.predict(data[folds == fold])
    np.testing.assert_allclose(forced.xpred(folds, [1]).iloc[:, 0], expected)
    xerror = ((data["y"] - expected) ** 2).sum() / forced.tree.dev[0]
    assert forced.cptable["xerror"].tolist() == pytest.approx([xerror])
