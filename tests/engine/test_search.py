"""The short cuts that the batches takes change nothing."""

import numpy as np
import pandas as pd
import pytest

from pyrpart import rpart
from pyrpart.engine import job, scheduling
from pyrpart.engine.records import Settings, Target
from pyrpart.engine.shortcuts.switches import Shortcuts, using
from pyrpart.kernels.compiling import interpreted
from tests.parity.cases import random_case, tied_case

pytestmark = pytest.mark.filterwarnings("ignore:The tree has no split")


def without(*shortcuts):
    return using(Shortcuts().without(*shortcuts))


def grow(case):
    return rpart(case.formula, case.data, seed=1, **case.arguments)


def assert_same(fit, slow):
    """Nodes and cuts agree to the last bit. Improvements and errors from sums may round otherwise."""
    assert fit.frame.equals(slow.frame)
    assert fit.where.equals(slow.where)
    assert fit.variable_importance.index.equals(slow.variable_importance.index)
    assert fit.splits[["count", "ncat", "index"]].equals(slow.splits[["count", "ncat", "index"]])
    np.testing.assert_array_equal(fit.tree.splits.sides, slow.tree.splits.sides)
    np.testing.assert_allclose(fit.splits, slow.splits, rtol=1e-9)
    np.testing.assert_allclose(fit.cptable, slow.cptable, rtol=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_compiled_code_equals_the_interpreted_search_without_bounds(seed):
    case = random_case(seed, sizes=(40, 90))
    case.arguments["xval"] = 2
    fast = grow(case)
    with interpreted(), without(*Shortcuts._fields):
        slow = grow(case)
    assert_same(fast, slow)
    assert fast.splits.equals(slow.splits)
    assert fast.cptable.equals(slow.cptable)


@pytest.mark.parametrize("seed", range(8))
def test_compiled_sums_equal_interpreted_ones(seed):
    case = tied_case(seed, sizes=(300,))
    case.arguments.update(xval=2, maxdepth=3)
    fast = grow(case)
    with interpreted():
        slow = grow(case)
    assert fast.splits.equals(slow.splits)
    assert fast.cptable.equals(slow.cptable)


@pytest.mark.parametrize("seed", [13, 67, 119, *range(1000, 1160)])
def test_sums_give_the_tree_that_sorted_rows_give(seed):
    case = tied_case(seed)
    fit = grow(case)
    with without("histograms_from"):
        assert_same(fit, grow(case))


@pytest.mark.parametrize("power", [1, 1.3, 1.9, 2])
@pytest.mark.parametrize("seed", range(3))
def test_sums_give_the_tweedie_tree_that_sorted_rows_give(seed, power):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"fine": rng.random(5000), "few": rng.integers(9, size=5000), "t": rng.uniform(1, 2, 5000)}
    )
    data["level"] = pd.Categorical(rng.integers(12, size=5000))
    mean = 1e4 * data["t"] * np.exp(data["fine"] + data["few"] / 9 + data["level"].cat.codes % 3 / 4)
    data["y"] = rng.gamma(2, mean) * (rng.random(5000) < (1 if power == 2 else 0.3))
    settings = {"method": "tweedie", "parms": {"power": power}, "cp": 0.001, "minbucket": 60, "seed": 1}
    fit = rpart("y ~ fine + few + level + offset(log(t))", data, **settings)
    with without("histograms_from"):
        assert_same(fit, rpart("y ~ fine + few + level + offset(log(t))", data, **settings))


@pytest.mark.parametrize("seed", range(24))
def test_sums_divide_many_tied_levels_as_sorted_rows_do(seed):
    rng = np.random.default_rng(seed)
    levels = [12, 60, 300][seed % 3]
    data = pd.DataFrame({"g": pd.Categorical(rng.zipf(1.2, 1500) % levels), "x": rng.integers(3, size=1500)})
    data["y"] = rng.binomial(1 + seed % 2, rng.random(levels)[data["g"].astype(int)])
    method = ["anova", "poisson", "class", "anova"][seed // 2 % 4]
    settings = {
        "method": method,
        "weights": np.full(1500, 0.1),
        "minbucket": 1 + seed,
        "cp": 0.001,
        "seed": 1,
    }
    data["y"] = data["y"] > 0 if method == "class" else data["y"]
    fit = rpart("y ~ .", data, **settings)
    with without("histograms_from"):
        assert_same(fit, rpart("y ~ .", data, **settings))


def test_a_response_in_proportion_to_its_offset_has_no_deviance():
    data = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (90, 2)), columns=["x", "t"])
    fit = rpart("I(3 * t) ~ x + offset(log(t))", data, method="tweedie")
    assert fit.frame["dev"].tolist() == [0]


def test_a_risk_of_exactly_one_is_not_taken_for_the_unit_of_gain():
    # Each fold has a node whose one stray row weighs 1, and two predictors that tie to set it apart.
    x = np.r_[12, 12, np.random.default_rng(0).integers(12, size=300)]
    weights = np.where(x == 12, 1, 0.5 + 2.0**-32)
    data = pd.DataFrame({"x": x, "twin": x, "y": (x >= 6) & (x < 12)})
    fit = rpart("y ~ .", data, weights=weights, method="class", minbucket=1, xval=np.arange(302) % 2)
    assert fit.cptable["xerror"].iloc[-1] == 0


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_sums_give_the_tweedie_tree_of_a_response_that_barely_varies(power):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(9, size=(3000, 2)), columns=["a", "b"])
    data["y"] = 1e5 + data["a"] + data["b"] // 3 + rng.normal(size=3000)
    settings = {"method": "tweedie", "parms": {"power": power}, "seed": 1}
    fit = rpart("y ~ .", data, **settings)
    with without("histograms_from"):
        slow = rpart("y ~ .", data, **settings)
    assert fit.frame.equals(slow.frame)
    # A deviance of 1e-10 of the terms' size keeps only about six digits.
    np.testing.assert_allclose(fit.cptable, slow.cptable, rtol=1e-5)


def test_a_fold_whose_pruning_hangs_on_rounding_is_grown_again(monkeypatch):
    # Either fold's second split gains exactly the price of a split, but for rounding.
    x = np.tile([0, 1, 2, 3], 200)
    data = pd.DataFrame({"x": x, "y": np.array([0.1, 0.3, 0.7, 0.7])[x]})
    cp = 2 * 0.1**2 / (4 * np.var([0.1, 0.3, 0.7, 0.7]))
    settings = {"cp": cp, "xval": np.arange(800) // 400}
    with_care = []
    grow_batch = scheduling.Batches.__call__

    def watched(batches, trees, **how):
        with_care.append(how.get("is_careful", False))
        return grow_batch(batches, trees, **how)

    monkeypatch.setattr(scheduling.Batches, "__call__", watched)
    fit = rpart("y ~ x", data, **settings)
    assert any(with_care)
    with without("histograms_from"):
        assert_same(fit, rpart("y ~ x", data, **settings))


@pytest.mark.parametrize("shortcut", Shortcuts._fields)
@pytest.mark.parametrize("seed", range(4))
def test_each_short_cut_can_be_switched_off_alone(shortcut, seed):
    case = tied_case(seed, sizes=(700,)) if seed % 2 else random_case(seed, sizes=(700,))
    eager = Shortcuts(quantile_bins_from=0, pilot_from=0)
    with using(eager):
        fit = grow(case)
    with using(eager.without(shortcut)):
        assert_same(fit, grow(case))


def test_an_unknown_criterion_is_refused():
    target = Target(99, np.zeros(3), np.empty(0))
    with pytest.raises(ValueError, match="no criterion 99"):
        job.prepare(
            np.zeros((1, 3)), np.zeros(1, np.int64), np.ones(1), target, Settings(2, 1, 0.0, 0, 0, 0, 0, 1)
        )


def impurity(kind, y, w, t):
    """A group's total impurity, from the textbook."""
    if kind == "anova":
        return w @ (y - np.average(y, weights=w)) ** 2
    if kind == "poisson":
        return -2 * (w @ y) * np.log(max(w @ y, 1e-300) / (w @ t))
    shares = np.bincount(y.astype(int), w) / w.sum()
    shares = shares[shares > 0]
    return w.sum() * (shares @ (1 - shares) if kind == "gini" else -shares @ np.log(shares))


@pytest.mark.parametrize("kind", ["anova", "gini", "information", "poisson"])
@pytest.mark.parametrize("seed", range(8))
def test_the_best_splits_are_those_of_a_brute_force_search(kind, seed):
    rng, n, minbucket = np.random.default_rng(seed), 300, [1, 7][seed % 2]
    x = pd.DataFrame(rng.normal(size=(n, 8)).round(seed % 3 + 1)).mask(rng.random((n, 8)) < 0.1 * (seed > 3))
    # Eighths sum exactly. With other weights R's information score can round to NaN, and skip a cut.
    w, t = np.ceil(8 * rng.lognormal(size=n)) / 8 if seed % 4 > 1 else np.ones(n), rng.uniform(0.1, 3, n)
    y = rng.standard_cauchy(n) if kind == "anova" else rng.poisson(0.4, n).clip(0, 1 + seed % 3) * 1.0

    best = {}
    for name, column in x.items():
        values, present = np.unique(column.dropna()), column.notna().to_numpy()
        whole = impurity(kind, y[present], w[present], t[present])
        sides = [[(column < cut).to_numpy(), (column >= cut).to_numpy()] for cut in values[1:]]
        best[str(name)] = max(
            whole - sum(impurity(kind, y[side], w[side], t[side]) for side in pair)
            for pair in sides
            if min(side.sum() for side in pair) >= minbucket
        ) / (impurity(kind, y, w, t) if kind == "anova" else 1)

    method = {"method": "class", "parms": {"split": kind}} if kind in ("gini", "information") else {}
    formula = "cbind(t, y) ~ ." if kind == "poisson" else "y ~ ."
    settings = {
        "minbucket": minbucket,
        "maxdepth": 1,
        "cp": -1,
        "maxcompete": 2,
        "maxsurrogate": 0,
        "xval": 0,
    }
    found = rpart(formula, x, weights=w, **method, **settings).splits["improve"]
    assert found.to_dict() == pytest.approx(pd.Series(best).nlargest(3).to_dict())


def test_a_fold_is_grown_again_when_an_earlier_tree_makes_its_gain_noise(r):
    # One heavy row gives the whole tree a gain that dwarfs any in the fold that lacks the row.
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.random(60), "w": 1.0})
    d["y"] = pd.Categorical(np.where(d["x"] > 0.5, "a", "b"))
    d.loc[[d["x"].idxmax(), d["x"].idxmin()], "w"] = 1e13
    folds = np.where(d["w"] > 1, 2, np.arange(60) % 2 + 1)
    fit = rpart("y ~ x", d, weights="w", xval=folds, cp=0)
    expected = r.value("rpart(y ~ x, d, weights = w, xval = folds, cp = 0)$cptable", d=d, folds=folds)
    np.testing.assert_allclose(fit.cptable.iloc[:, :4], expected[:, :4], rtol=1e-9)


@pytest.mark.parametrize("seed", [464, 517, 532, 560, 615, 635])
def test_no_subset_is_passed_over_because_a_class_rounded_below_zero(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"g": pd.Categorical(rng.integers(9, size=60))})
    data["y"] = np.where(rng.random(60) < rng.choice([0, 0, 0.2, 1], 9)[data["g"].cat.codes], "b", "a")
    data["y"] = pd.Categorical(data["y"], ["a", "c", "b"])
    data["w"] = 1.1 * rng.integers(1, 4, 60)
    settings = {"weights": "w", "parms": {"split": "information"}, "minbucket": 1, "maxdepth": 1, "cp": -1}
    fit = rpart("y ~ g", data, xval=0, **settings)
    with without("subset_bounds"):
        assert_same(fit, rpart("y ~ g", data, xval=0, **settings))
