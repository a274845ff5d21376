import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn import metrics

from pyrpart import RpartWarning, datasets, evaluate, rpart
from tests.analysis.samples import CALLS, sample_data, sample_fit

WEIGHTS = pytest.mark.parametrize("weights", [None, "uneven"])


def scored(name, weights):
    fit, new = sample_fit(name, sample_data(1)), sample_data(2)
    return fit, new, evaluate(fit, new, weights=weights), {"sample_weight": weights and new[weights]}


@WEIGHTS
@pytest.mark.parametrize("name", ["two classes", "three classes"])
def test_classes_against_scikit_learn(name, weights):
    fit, new, result, how = scored(name, weights)
    truth, guess, chances = new[name.split()[0]], fit.predict(new, "class"), fit.predict(new)
    assert_allclose(result.confusion, metrics.confusion_matrix(truth, guess, **how))
    assert result.accuracy == pytest.approx(metrics.accuracy_score(truth, guess, **how))
    assert result.loss == pytest.approx(1 - result.accuracy)
    assert result.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, guess, **how))
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, guess, **how)
    assert_allclose(result.by_class[["precision", "recall"]].T, [precision, recall])
    score = chances["yes"] if name == "two classes" else chances
    assert result.auc == pytest.approx(metrics.roc_auc_score(truth, score, multi_class="ovr", **how))
    for label in chances:
        false, true, cut = metrics.roc_curve(truth == label, chances[label], drop_intermediate=False, **how)
        assert_allclose(result.roc.loc[label].T, [cut, false, true])
    assert result.baseline["auc"] == 0.5


@WEIGHTS
@pytest.mark.parametrize("name", ["anova", "offset"])
def test_regression_against_scikit_learn(name, weights):
    fit, new, result, how = scored(name, weights)
    truth, guess = new["y"] - new["shift"] * (name == "offset"), fit.predict(new)
    measures = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    bias = np.average(guess - truth, weights=how["sample_weight"])
    assert_allclose(result.table["estimate"][:4], [*(each(truth, guess, **how) for each in measures), bias])
    root = np.full(len(new), fit.frame["yval"][1])
    assert result.baseline["r2"] == pytest.approx(metrics.r2_score(truth, root, **how))


@pytest.mark.parametrize("name", ["poisson", "poisson offset"])
def test_rates_against_a_glm_in_r(recorded, name):
    fit, new, result, _ = scored(name, "uneven")
    expected = recorded.value(
        """tree <- glm(count ~ 0 + offset(log(rate * time)), poisson, new, weights = uneven)
        null <- glm(count ~ offset(log(time)), poisson, new, weights = uneven)
        c(deviance(tree), deviance(tree) / sum(new$uneven), 1 - deviance(tree) / deviance(null),
          sum(new$uneven * new$count), sum(new$uneven * fitted(tree)))""",
        new=new.assign(rate=fit.predict(new)),
    )
    assert_allclose(result.table["estimate"][:5], expected, 1e-8)


@WEIGHTS
@pytest.mark.parametrize("name", CALLS)
def test_training_error_is_the_risk_of_the_tree(name, weights, reloaded):
    data = sample_data(3, gaps=0)
    fit = sample_fit(name, data, weights=weights).prune(nsplit=4)
    result, frame = evaluate(fit), fit.frame
    error = (
        result.rmse**2
        if fit.method == "anova"
        else result["loss" if fit.method == "class" else "mean_deviance"]
    )
    assert error == pytest.approx(frame.loc[frame["var"] == "<leaf>", "dev"].sum() / frame["wt"][1])
    again = evaluate(reloaded(fit), data, weights=weights)
    assert_allclose(again.table["estimate"], result.table["estimate"], atol=1e-9)


def test_given_priors_reweigh_the_loss_on_new_data():
    fit, new, result, _ = scored("priors and losses", None)
    chances = pd.crosstab(new["three"], fit.predict(new, "class"), normalize="index", dropna=False)
    assert result.loss == pytest.approx(fit.parms["prior"] @ (chances * fit.parms["loss"]).sum(axis=1))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("anova", "y"),
        ("offset", "shift"),
        ("two classes", "two"),
        ("poisson", "time"),
        ("survival", "status"),
    ],
)
def test_rows_without_an_outcome_are_left_out(name, column):
    fit, new = sample_fit(name, sample_data(1)), sample_data(2)
    new[column] = new[column].where(new.index >= 7)
    result = evaluate(fit, new, weights="uneven")
    pd.testing.assert_series_equal(result.metrics, evaluate(fit, new[7:], weights="uneven").metrics)
    assert result.n == len(new) - 7 and "7 without an outcome left out" in result.data
    with pytest.raises(ValueError, match="None of the 7 rows of newdata has a value"):
        evaluate(fit, new[:7])


def test_unseen_levels():
    fit, new = sample_fit("anova", sample_data(1)), sample_data(2)
    strange = new.assign(group=new["group"].cat.add_categories("z").fillna("z"))
    with pytest.raises(ValueError, match="not seen in training"):
        evaluate(fit, strange)
    assert evaluate(fit, strange, unseen="missing").rmse == evaluate(fit, new).rmse


def test_data_in_other_forms():
    fit, new = sample_fit("two classes", sample_data(1)), sample_data(2)
    reordered = new.assign(two=pd.Categorical(new["two"], ["yes", "no"])).set_axis([0] * len(new))
    for data in (pl.from_pandas(new), reordered, new.to_dict("list")):
        pd.testing.assert_series_equal(evaluate(fit, data).metrics, evaluate(fit, new).metrics)


def test_a_class_that_training_never_met():
    data = pd.DataFrame({"y": pd.Categorical(list("aabb"), list("abc")), "x": [1, 2, 3, 4]})
    result = evaluate(rpart("y ~ x", data, minsplit=2), {"y": ["a", "c", "b", "a"], "x": [1, 1, 4, 4]})
    assert result.confusion.to_numpy().tolist() == [[1, 1, 0], [0, 1, 0], [1, 0, 0]]
    assert result.loss == result.accuracy == 0.5


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_what_is_undefined_is_nan():
    assert np.isnan(evaluate(rpart("y ~ x", {"y": [0.1] * 30, "x": range(30)})).r2)
    assert np.isnan(evaluate(rpart("y ~ x", {"y": ["a"] * 30, "x": range(30)})).auc)
    kyphosis = datasets.load("kyphosis")
    assert np.isnan(evaluate(rpart("Kyphosis ~ .", kyphosis), kyphosis.assign(Kyphosis="absent")).auc)
    assert np.isnan(evaluate(rpart("Surv(t, e) ~ x", {"t": [1, 2], "e": [0, 1], "x": [1, 2]})).concordance)


def test_forgotten_and_misplaced_weights(reloaded):
    data = sample_data(1)
    fit = sample_fit("anova", data, weights="whole")
    with pytest.warns(RpartWarning, match="each row counts once"):
        assert evaluate(fit, data).rmse == evaluate(fit, data, weights=1).rmse
    with pytest.raises(ValueError, match="weights is for new data"):
        evaluate(fit, weights="whole")
    with pytest.raises(ValueError, match="weights are negative"):
        evaluate(fit, data, weights="-whole")
    with pytest.raises(ValueError, match="evaluate without newdata needs the training rows"):
        evaluate(reloaded(fit))


def test_metrics_by_name():
    result = pickle.loads(pickle.dumps(evaluate(sample_fit("anova", sample_data(1)))))
    assert result.rmse == result["rmse"] == result.metrics["rmse"]
    with pytest.raises(AttributeError, match="Did you mean 'rmse'"):
        _ = result.RMSE


def test_calibration_shows_whole_intervals():
    result = evaluate(sample_fit("survival", sample_data(1)), sample_data(2, 600))
    low, high = result.plot(Figure().add_subplot()).get_ylim()
    assert low < result.leaves["lower"].min() and result.leaves["upper"].max() < high


def test_calibration_ends_a_huge_interval_with_arrows():
    data = pd.DataFrame({"x": range(42), "y": [0.0, 1.0] * 20 + [5.0, 9.0]})
    ax = evaluate(rpart("y ~ x", data, minbucket=2, maxdepth=1, xval=0)).plot(Figure().add_subplot())
    arrows = {line.get_marker(): line.get_xydata().tolist() for line in ax.lines}
    low, high = ax.get_ylim()
    assert high < 15 and arrows["v"] == [[7, low]] and arrows["^"] == [[7, high]]


@pytest.mark.parametrize("event", ["no", None])
def test_two_class_metrics_are_caret_s(recorded, event):
    fit = sample_fit("two classes", sample_data(1))
    new = sample_data(2)
    result = evaluate(fit, new, event=event)
    assert result.event == (event or "yes")
    expected = recorded.value(
        f"""m <- caret::confusionMatrix(factor(predicted), factor(truth), positive = "{result.event}")
        unname(c(m$overall[c("Accuracy", "AccuracyLower", "AccuracyUpper", "Kappa")], m$byClass[1:2]))""",
        predicted=fit.predict(new, "class"),
        truth=new["two"],
    )
    names = ["accuracy", "accuracy_lower", "accuracy_upper", "kappa", "sensitivity", "specificity"]
    assert_allclose(result.metrics[names], expected)


def test_the_event_is_what_every_part_is_about():
    fit = sample_fit("three classes", sample_data(1))
    new = sample_data(2)
    assert "sensitivity" not in evaluate(fit, new).metrics
    result = evaluate(fit, new, event="q")
    is_event = new["three"] == "q"
    assert result.auc == pytest.approx(metrics.roc_auc_score(is_event, fit.predict(new)["q"]))
    assert result.sensitivity == pytest.approx((fit.predict(new, "class")[is_event] == "q").mean())
    assert set(result.leaves["class"]) == {"q"} and "with q as the event" in repr(result)
    assert [text.get_text()[:2] for text in result.plot().get_legend().get_texts()] == ["q "]
    with pytest.raises(ValueError, match="event names a class"):
        evaluate(sample_fit("anova", new), event="q")


def test_the_accuracy_s_interval_ignores_the_unit_of_the_weights():
    fit = sample_fit("two classes", sample_data(1))
    new = sample_data(2)
    assert_allclose(
        evaluate(fit, new, weights="whole * 1000").metrics, evaluate(fit, new, weights="whole").metrics
    )
    assert_allclose(evaluate(fit, new, weights=50).metrics, evaluate(fit, new).metrics)


def test_with_a_loss_matrix_the_headline_is_the_loss():
    for name, first in (("priors and losses", "loss"), ("three classes", "accuracy")):
        result = evaluate(sample_fit(name, sample_data(1)))
        assert result.headline[0] == first and repr(result).splitlines()[1].startswith(first)
    with_priors = sample_fit("two classes", sample_data(1), parms={"prior": [0.5, 0.5]})
    assert evaluate(with_priors).headline[0] == "loss"
