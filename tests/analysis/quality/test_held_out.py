"""``evaluate`` and ``gains`` with ``xval``."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn import metrics

from pyrpart import evaluate, gains, rpart, runif, set_seed
from pyrpart.analysis.quality import held_out
from tests.analysis.samples import CALLS, sample_data, sample_fit
from tests.methods.test_user_error import ScoredMeans

pytestmark = pytest.mark.filterwarnings("ignore:The tree has no split", "error::RuntimeWarning")


def by_hand(name, data, fold, cp=0.03, **arguments):
    """Each fold's rows, and the tree of the others."""
    for label in np.unique(fold):
        yield data[fold == label], sample_fit(name, data[fold != label], **arguments).prune(cp)


def test_errors_are_pooled():
    data = sample_data(1)
    fold = np.arange(len(data)) % 4
    fit = sample_fit("anova", data, weights="uneven").prune(0.03)
    guess = pd.concat(tree.predict(rows) for rows, tree in by_hand("anova", data, fold, weights="uneven"))
    guess, how = guess.sort_index(), {"sample_weight": data["uneven"]}
    result = evaluate(fit, xval=fold)
    assert result.r2 == pytest.approx(metrics.r2_score(data["y"], guess, **how))
    assert result.mae == pytest.approx(metrics.mean_absolute_error(data["y"], guess, **how))
    assert_allclose(result.table["training"], evaluate(fit).table["estimate"])
    assert result.source == "cross-validation" and result.data.startswith("4-fold cross-validation")


def test_the_auc_is_averaged_over_the_folds_that_have_both_classes():
    data = sample_data(1)
    fold = np.where((data["two"] == "no") & (data.index < 20), 3, np.arange(len(data)) % 3)
    fit = sample_fit("two classes", data).prune(0.015)
    areas, pairs, right = [], [], 0
    for rows, tree in by_hand("two classes", data, fold, 0.015):
        truth = rows["two"] == "yes"
        right += (tree.predict(rows, "class") == rows["two"]).sum()
        if truth.any():
            areas.append(metrics.roc_auc_score(truth, tree.predict(rows)["yes"]))
            pairs.append(truth.sum() * (~truth).sum())
    result = evaluate(fit, xval=fold)
    assert len(areas) == 3 and result.auc == pytest.approx(np.average(areas, weights=pairs))
    assert result.confusion.to_numpy().trace() == right == round(result.accuracy * len(data))
    assert gains(fit, xval=fold).gini == pytest.approx(2 * result.auc - 1)


def test_concordance_compares_rows_within_a_fold(recorded):
    data = sample_data(1)
    fold = np.arange(len(data)) % 4
    score = pd.concat(tree.predict(rows) for rows, tree in by_hand("survival", data, fold))
    expected = recorded.value(
        """library(survival)
        unname(coef(concordance(Surv(time, status) ~ score + strata(fold), data, reverse = TRUE)))""",
        data=data.assign(score=score, fold=fold),
    )
    assert_allclose(evaluate(sample_fit("survival", data).prune(0.03), xval=fold).concordance, expected)


@pytest.mark.parametrize("name", CALLS)
def test_every_method_and_any_unit_of_weight(name):
    data = sample_data(1)
    small, large = (sample_fit(name, data, weights=data["whole"] * unit) for unit in (1, 1024))
    result = evaluate(small, xval=3)
    assert result.table[["estimate", "training"]].notna().all(axis=None)
    assert result[result.headline[-1]] < result.table["training"][result.headline[-1]]
    # Shrinkage adds events, so a rate depends on the unit of the weights, as it does in R.
    if not small.splitter.shrink:
        assert_allclose(evaluate(large, xval=3)[result.headline[-1]], result[result.headline[-1]])
    if small.method != "anova" and "three" not in CALLS[name][0]:
        held, own = gains(small, xval=3).table, gains(small).table
        assert_frame_equal(held[["nodes", "score", "n", "weight"]], own[["nodes", "score", "n", "weight"]])
        assert_allclose(held.iloc[:, -6:-4].sum(), own.iloc[:, -6:-4].sum())


def test_it_is_the_same_every_time_and_worked_out_once(monkeypatch):
    data = sample_data(1)
    fit, twin = (sample_fit("two classes", data, xval=5, seed=1).prune("min") for _ in range(2))
    set_seed(1)
    result = evaluate(fit, xval=10, n_jobs=1)
    assert runif(1) == pytest.approx(0.2655087)  # R's first number after set.seed(1).
    assert_frame_equal(result.table, evaluate(twin, xval=10, n_jobs=2).table, check_exact=True)
    assert evaluate(twin, xval=10, seed=2).auc != result.auc
    monkeypatch.delattr(held_out, "regrow")
    assert gains(fit, xval=10).gini == pytest.approx(2 * evaluate(fit, xval=10, by="rank").auc - 1)
    assert evaluate(twin).auc > result.auc


def test_noise_scores_as_chance_does():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(40):
        data = {"y": ["a", "b"] * 50, "x": rng.normal(size=100), "z": rng.normal(size=100)}
        fit = rpart("y ~ .", data, xval=0)
        result = evaluate(fit, xval=10)
        table = gains(fit, xval=10).table
        halfway = np.interp(0.5, [0, *table["share"]], [0, *table["gain"]])
        found.append([result.auc, result.accuracy, halfway])
        assert result.baseline["accuracy"] == result.baseline["auc"] == 0.5
    # Each has a standard error of about 0.01. On the training rows all three are 0.7 or more.
    assert_allclose(np.mean(found, axis=0), 0.5, atol=0.025)


@pytest.mark.parametrize("declared", [None, "groups", "xval"])
def test_uneven_folds_do_not_make_the_root_worse_than_guessing_the_commonest_class(declared):
    # The commonest class of each site is the rarer one in the other sites together.
    data = pd.DataFrame({"site": np.arange(4).repeat(20), "x": np.arange(80) % 7})
    data["y"] = np.repeat(["a", "b"] * 4, [16, 4, 16, 4, 5, 15, 5, 15])
    fit = rpart("y ~ x", data, **{"xval": 0} | ({declared: data["site"]} if declared else {}))
    root = evaluate(fit, xval=4 if declared else data["site"]).baseline
    assert root["accuracy"] == 42 / 80 and root["loss"] == pytest.approx(38 / 80)
    assert root["balanced_accuracy"] == 0.5 and root["kappa"] == pytest.approx(0)


@pytest.mark.parametrize("declared", ["groups", "xval"])
def test_rows_that_belong_together_stay_together(declared):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(100), "x": rng.normal(size=100), "y": rng.normal(size=100)})
    data = people.loc[people.index.repeat(8)].reset_index(drop=True)
    assert evaluate(rpart("y ~ x", data, cp=0, xval=0), xval=10).r2 > 0.4
    assert evaluate(rpart("y ~ x", data, cp=0, **{declared: data["id"]}), xval=10).r2 < 0


def test_counts_are_divided_among_the_folds():
    table = pd.DataFrame({"x": list("aabbc"), "y": list("pqpqp"), "count": [900, 100, 300, 700, 0]})
    fit = rpart("y ~ x", table, weights="count", weights_are_counts=True, minsplit=2, xval=0)
    result = evaluate(fit, xval=10, by="x")
    assert result.confusion.to_numpy().tolist() == [[900, 300], [100, 700]] and result.n == 5
    assert_allclose(result.by_group[["n", "weight", "accuracy"]], [[2, 1000, 0.9], [2, 1000, 0.7]])


def test_a_tree_that_every_fold_finds_keeps_its_gains_and_cut_offs():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3, 300)
    fit = rpart("y ~ x", {"x": x, "y": rng.binomial(1, 0.1 + 0.4 * x)}, method="probability", xval=0)
    assert len(gains(fit).table) == 3
    assert_frame_equal(gains(fit, xval=10).table, gains(fit).table)
    for name in ("thresholds", "roc"):
        assert_frame_equal(getattr(evaluate(fit, xval=10), name), getattr(evaluate(fit), name))


def test_one_event_and_folds_of_one_row():
    data = pd.DataFrame({"x": range(30), "time": range(1, 31), "dead": [0] * 9 + [1] + [0] * 20})
    assert evaluate(rpart("Surv(time, dead) ~ x", data), xval=10).events == 1
    fit = rpart("dead ~ x", data, method="class")
    assert evaluate(fit, xval=10).auc == 0.5
    result = evaluate(fit, xval=99)
    assert np.isnan(result.auc) and result.accuracy == 29 / 30 and result.data.startswith("30-fold")


def test_groups_of_the_training_rows_however_they_are_given():
    data = sample_data(1)
    fit = sample_fit("two classes", data, subset="whole < 3")
    rows = data.query("whole < 3")
    expected = evaluate(fit, xval=5, by=data["status"]).by_group
    assert expected["n"].tolist() == rows["status"].value_counts().sort_index().tolist()
    assert_allclose(expected["observed"], (rows["two"] == "yes").groupby(rows["status"]).mean())
    for newdata in (rows.reset_index(), rows.sample(frac=1, random_state=0)):
        assert_frame_equal(evaluate(fit, newdata, xval=5, by="status").by_group, expected)


def test_training_rows_that_are_predicted_elsewhere_than_they_were_grown():
    data = sample_data(1)
    fit = sample_fit("two classes", data)
    assert (fit.where != fit.predict(data, "node")).any()
    given, named = evaluate(fit, xval=3, by=data["whole"]), evaluate(fit, data, xval=3, by="whole")
    assert_frame_equal(named.by_group, given.by_group)


def test_what_cannot_be_cross_validated(reloaded):
    fit = sample_fit("anova", sample_data(1))
    with pytest.raises(ValueError, match="newdata or xval, not both"):
        evaluate(fit, sample_data(2), xval=10)
    with pytest.raises(ValueError, match="at least two folds"):
        gains(fit, xval=1)
    with pytest.raises(ValueError, match="needs the training rows"):
        evaluate(reloaded(fit), xval=10)


def test_a_user_written_method_scores_as_its_built_in_twin():
    data = sample_data(1, gaps=0)
    own, twin = (
        rpart("y ~ x + tied", data, method=each, xval=0, minbucket=1, minsplit=25)
        for each in (ScoredMeans(), "anova")
    )
    assert evaluate(own, xval=3).mean_error == pytest.approx(evaluate(twin, xval=3).rmse ** 2)
    assert evaluate(own, xval=3, by=data["status"]).by_group.columns.tolist() == ["n", "mean_error"]
