"""Where R is wrong, pyrpart is right. Each expected value is worked out here, by hand or by refitting."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

from pyrpart import RpartWarning, datasets, rpart

pytestmark = pytest.mark.filterwarnings("ignore:The tree has no split")


def thirty_ten():
    return pd.DataFrame({"y": ["a"] * 30 + ["b"] * 10, "x": np.arange(40.0)})


def steps(n=120, seed=0, gaps=0.0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.random((n, 3)), columns=["a", "b", "c"])
    data["y"] = 4 * (data["a"] > 0.5) + 2 * (data["b"] > 0.3) + rng.normal(size=n) / 2
    data[["a", "b"]] = data[["a", "b"]].mask(rng.random((n, 2)) < gaps)
    return data


def refitted(formula, data, fit, folds, cps, **arguments):
    """Each row's prediction at each cp, from a separate fit to the other folds."""
    predictions = np.empty((len(data), len(cps)))
    for fold in np.unique(folds):
        rest = data[folds != fold]
        own_risk = rpart(formula, rest, xval=0, **arguments).frame["dev"][1]
        scale = fit.frame["dev"][1] * len(rest) / len(data) / own_risk
        tree = rpart(formula, rest, xval=0, cp=fit.control.cp * scale, **arguments)
        for column, cp in enumerate(cps):
            predictions[folds == fold, column] = tree.prune(cp * scale).predict(data[folds == fold], "vector")
    return predictions


def thresholds(fit):
    cp = fit.cptable["CP"].to_numpy()
    return np.append(10 * cp[0], np.sqrt(cp[:-1] * cp[1:]))


def test_asymmetric_loss_is_not_transposed():
    fit = rpart("y ~ x", thirty_ten(), parms={"loss": [[0, 1], [5, 0]]}, xval=np.arange(40) % 10)
    assert fit.cptable["xerror"][1] == pytest.approx(1)

    data, folds, loss = steps().assign(y=lambda d: d["y"] > 4), np.arange(120) % 4, np.array([[0, 1], [3, 0]])
    arguments = {"method": "class", "parms": {"loss": loss}, "minsplit": 6}
    fit = rpart("y ~ .", data, xval=folds, **arguments)
    chosen = refitted("y ~ .", data, fit, folds, thresholds(fit), **arguments).astype(int) - 1
    losses = loss[data[["y"]].to_numpy(int), chosen].sum(axis=0)
    np.testing.assert_allclose(fit.cptable["xerror"], losses / fit.frame["dev"][1])


@pytest.mark.parametrize("arguments", [{"usesurrogate": 0}, {"usesurrogate": 1}, {"maxsurrogate": 0}])
def test_held_out_rows_with_gaps_are_scored_where_predict_puts_them(arguments):
    data, folds = steps(gaps=0.25), np.arange(120) % 5
    fit = rpart("y ~ .", data, xval=folds, **arguments)
    errors = (refitted("y ~ .", data, fit, folds, thresholds(fit), **arguments) - data[["y"]].to_numpy()) ** 2
    np.testing.assert_allclose(fit.cptable["xerror"], errors.sum(axis=0) / fit.frame["dev"][1])
    np.testing.assert_allclose(fit.cptable["xstd"], errors.std(axis=0) * math.sqrt(120) / fit.frame["dev"][1])


def test_probabilities_of_light_classes():
    fit = rpart("y ~ x", thirty_ten(), weights=np.full(40, 1 / 40), minsplit=100)
    np.testing.assert_allclose(fit.predict().iloc[0], [0.75, 0.25])


def test_poisson_residuals_are_those_of_a_glm():
    fit = rpart("y ~ x", {"y": [3, 1, 2, 2, 0, 4], "x": range(6)}, method="poisson")
    assert fit.residuals("pearson")[0] == pytest.approx(0.7071, abs=5e-5)
    assert fit.residuals("deviance")[0] == pytest.approx(0.6579, abs=5e-5)
    assert fit.residuals("deviance")[4] == pytest.approx(-2)

    survival = rpart("Surv(pgtime, pgstat) ~ age + grade", datasets.load("stagec"))
    expected = survival.predict() * survival.y["exposure"]
    np.testing.assert_allclose(
        survival.residuals("pearson"), (survival.y["events"] - expected) / expected**0.5
    )


@pytest.mark.parametrize("labels", [[0, 1, 2, 3, 4], list("abcde"), [10, 20, 35, 40, 99], [-1.5, 0, 1, 2, 3]])
def test_any_fold_labels(labels):
    data, folds = steps(), np.arange(120) % 5
    fit = rpart("y ~ .", data, xval=np.array(labels)[folds])
    errors = (refitted("y ~ .", data, fit, folds, thresholds(fit)) - data[["y"]].to_numpy()) ** 2
    np.testing.assert_allclose(fit.cptable["xerror"], errors.sum(axis=0) / fit.frame["dev"][1])


def test_a_root_has_a_real_xerror():
    data, folds = steps(), np.arange(120) % 3
    y = data["y"].to_numpy()
    errors = [(y[row] - y[folds != folds[row]].mean()) ** 2 for row in range(120)]
    fit = rpart("y ~ .", data, cp=0.99, xval=folds)
    assert fit.cptable["xerror"].tolist() == pytest.approx([sum(errors) / (120 * y.var())])


def test_minbucket_zero_acts_as_one():
    fit = rpart("y ~ x", {"y": [1, 5, 20], "x": [1, 2, 3]}, minsplit=1)
    assert fit.predict().tolist() == [1, 5, 20]


def test_xpred_takes_costs_and_any_cps():
    data, folds, cps = steps(), np.arange(120) % 4, np.array([0.02, 0.9, 0.05, 0.3, 0.05])
    fit = rpart("y ~ .", data, cost=[50, 1, 1])
    rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    predicted = fit.xpred(folds, cps)
    np.testing.assert_allclose(predicted, refitted("y ~ .", data, fit, folds, cps, cost=[50, 1, 1]))
    assert cps.tolist() == predicted.columns.tolist() == [0.02, 0.9, 0.05, 0.3, 0.05]


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        (-math.inf, 3.0, 3.0),
        (3.0, math.inf, math.inf),
        (-math.inf, math.inf, math.inf),
        (1.0, math.nextafter(1, 2), math.nextafter(1, 2)),
        (1.5e308, 1.7e308, 1.6e308),
        (0.0, 5e-324, 5e-324),
    ],
)
def test_extreme_neighbours_are_split(low, high, cut):
    data = pd.DataFrame({"x": [low, high] * 15, "y": [0.0, 1.0] * 15})
    fit = rpart("y ~ x", data)
    assert fit.splits["index"].tolist() == pytest.approx([cut], rel=1e-15, abs=0)
    assert fit.predict(data).tolist() == fit.predict().tolist() == data["y"].tolist()
    assert fit.cptable["xerror"].iloc[-1] == 0


@pytest.mark.parametrize("cp", [0.01, 0, -math.inf])
def test_a_constant_response_is_never_split(cp):
    x = np.random.default_rng(0).random(300)
    assert len(rpart("y ~ x", {"y": np.full(300, 0.1), "x": x}, cp=cp).frame) == 1
    assert len(rpart("y ~ x", {"y": np.where(x < 0.4, 0.1, 0.7), "x": x}, cp=cp).frame) == 3
    assert len(rpart("cbind(t, y) ~ x", {"t": [0.3] * 300, "y": [1] * 300, "x": x}, cp=cp).frame) == 1


@pytest.mark.parametrize("scale", [1e80, 1e-90])
def test_scale_does_not_change_the_table(scale):
    data = steps()
    table = rpart("y ~ .", data.assign(y=data["y"] * scale), seed=1).cptable
    np.testing.assert_allclose(table, rpart("y ~ .", data, seed=1).cptable, rtol=1e-9)


@pytest.mark.parametrize(("scale", "weight"), [(1e170, 1), (1e-170, 1), (1, 1e200), (1, 1e-200)])
def test_a_hopeless_scale_is_an_error(scale, weight):
    data = steps()
    with pytest.raises(ValueError, match="Rescale"):
        rpart("y ~ .", data.assign(y=data["y"] * scale), weights=np.full(120, weight))


@pytest.mark.parametrize("formula", ["y ~ a + b - 1", "y ~ 0 + a + b"])
def test_the_intercept_is_ignored(formula):
    assert rpart(formula, steps()).splits.equals(rpart("y ~ a + b", steps()).splits)


@pytest.mark.parametrize("setting", ["minsplit", "minbucket"])
def test_huge_counts(setting):
    assert len(rpart("y ~ .", steps(), **{setting: 1e10}).frame) == 1


def many_levels(levels, classes, seed=0):
    rng = np.random.default_rng(seed)
    code = np.arange(20 * levels) % levels
    shares = rng.dirichlet(np.ones(classes), levels)[code]
    y = (rng.random((len(code), 1)) > shares.cumsum(axis=1)).sum(axis=1)
    return pd.DataFrame({"g": pd.Categorical(code), "y": pd.Categorical(y, range(classes))})


def gini_gain(counts, chosen):
    def impurity(sums):
        return sums.sum() - (sums**2).sum() / sums.sum()

    return impurity(counts.sum(0)) - impurity(counts[chosen].sum(0)) - impurity(counts[~chosen].sum(0))


def test_few_levels_are_searched_in_full():
    data = many_levels(10, 4)
    counts = pd.crosstab(data["g"], data["y"]).to_numpy()
    subsets = [np.array([*bits, False]) for bits in itertools.product([False, True], repeat=9) if any(bits)]
    fit = rpart("y ~ g", data, maxdepth=1, xval=0)
    assert fit.splits["improve"].iloc[0] == pytest.approx(max(gini_gain(counts, each) for each in subsets))


def test_many_levels_get_a_local_optimum_and_one_warning():
    data = many_levels(80, 4)
    with pytest.warns(RpartWarning, match="26 levels is approximated: g") as caught:
        fit = rpart("y ~ g", data, maxdepth=1)
    assert len(caught) == 1
    counts, left = pd.crosstab(data["g"], data["y"]).to_numpy(), fit.csplit.iloc[0].to_numpy() == 1
    gain = gini_gain(counts, left)
    assert fit.splits["improve"].iloc[0] == pytest.approx(gain)
    assert all(gini_gain(counts, left ^ (np.arange(80) == level)) <= gain + 1e-5 for level in range(80))


def test_many_levels_are_exact_when_two_classes_are_present():
    data = many_levels(60, 2)
    counts = pd.crosstab(data["g"], data["y"]).to_numpy()
    rank = np.argsort(np.argsort(counts[:, 0], kind="stable"))
    data["y"] = data["y"].cat.set_categories([0, 7, 1])
    fit = rpart("y ~ g", data, maxdepth=1)
    assert fit.splits["improve"].iloc[0] == pytest.approx(
        max(gini_gain(counts, rank < k) for k in range(1, 60))
    )


def test_unused_and_single_classes():
    data = thirty_ten()
    fit = rpart("y ~ x", data.assign(y=pd.Categorical(data["y"], ["a", "b", "c"])))
    assert fit.predict({"x": 35}).to_dict("records") == [{"a": 0, "b": 1, "c": 0}]
    assert fit.predict(type="class").cat.categories.tolist() == ["a", "b", "c"]

    lone = rpart("y ~ x", data.assign(y="a"))
    assert len(lone.frame) == 1
    assert lone.predict({"x": 1}).to_dict("records") == [{"a": 1}]
    assert "a" in str(lone.summary())


def test_priors_within_a_tolerance():
    fit = rpart(
        "y ~ x", {"y": list("abc") * 10, "x": range(30)}, parms={"prior": [0.01, 0.29, 0.70]}, minsplit=99
    )
    np.testing.assert_allclose(fit.predict().iloc[0], [0.01, 0.29, 0.70])


def test_time_before_start_is_not_at_risk():
    # Intervals (0, 2] and (2, 5]: 1 event in 2 + 2 + 1 units of time, then 1 in 2 + 3 + 1.
    data = {"a": [0, 0, 1, 4], "b": [2, 4, 5, 5], "d": [1, 0, 1, 0], "x": [1, 2, 3, 4]}
    exposure = rpart("Surv(a, b, d) ~ x", data).y["exposure"]
    np.testing.assert_allclose(exposure, [2 / 5, 2 / 5 + 2 / 6, 1 / 5 + 3 / 6, 1 / 6])


def test_dates_predict_from_date_times_of_any_unit():
    days = pd.date_range("2020-01-01", periods=40)
    fit = rpart("y ~ day", {"day": days.date, "y": [0.0] * 20 + [1.0] * 20})
    for unit in ("s", "ms", "ns"):
        assert fit.predict({"day": days.as_unit(unit)}).tolist() == [0] * 20 + [1] * 20
    assert "2020-01-21" in str(fit.rules())


def test_zero_weights_without_shrinkage():
    data = pd.DataFrame({"x": range(60), "y": [0] * 30 + [3] * 30, "w": [1, 1, 0] * 20})
    data.loc[data["w"] == 0, "y"] = 5
    fit = rpart("y ~ x", data, weights="w", method="poisson", parms={"method": "sqrt"}, seed=1)
    assert np.isfinite(fit.cptable.to_numpy()).all()
    assert fit.frame["dev"].tolist() == pytest.approx([2 * 60 * math.log(2), 0, 0])


def test_entropy_means_information():
    data = datasets.load("kyphosis")
    gains = {
        split: rpart("Kyphosis ~ .", data, parms={"split": split}).splits["improve"].tolist()
        for split in ("entropy", "information", "gini")
    }
    assert gains["entropy"] == gains["information"] != gains["gini"]


def test_depth_62():
    data = {"x": np.arange(70), "y": np.arange(70) % 2}
    fit = rpart("y ~ x", data, method="class", minsplit=2, cp=-1, maxdepth=62, xval=0)
    assert int(fit.frame.index.max()).bit_length() == 63
    assert fit.predict(data, "node").tolist() == fit.where.tolist()
    with pytest.raises(ValueError, match="maxdepth must be a number from 1 to 62"):
        rpart("y ~ x", data, maxdepth=63)


def test_only_consulted_columns_are_needed():
    data = steps().assign(id=range(120))
    fit = rpart("y ~ . - id", data)
    assert fit.predict(data.drop(columns="id")).equals(fit.predict())
    stump = rpart("y ~ .", data, maxdepth=1, maxsurrogate=0)
    assert stump.predict(data[["a"]]).equals(stump.predict())
