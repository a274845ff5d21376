import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyrpart import datasets, depth_curve, evaluate, prune, rpart
from tests.analysis.samples import CALLS, sample_data, sample_fit


@pytest.mark.filterwarnings("ignore:The tree was grown on 100 of")
def test_accuracy_against_r(recorded):
    expected = recorded.value(
        """train <- ptitanic[seq(1, 1200, 2), ]; test <- ptitanic[1001:1309, ]
        t(sapply(1:8, function(depth) {
            fit <- rpart(survived ~ ., train, cp = 0, minsplit = 2, maxdepth = depth, xval = 0)
            c(sum(fit$frame$var == "<leaf>"), mean(predict(fit, type = "class") == train$survived),
              mean(predict(fit, test, type = "class") == test$survived)) }))"""
    )
    titanic = datasets.load("ptitanic")
    curve = depth_curve(rpart("survived ~ .", titanic[:1200:2], cp=0, minsplit=2), titanic[1000:], 8)
    assert_allclose(curve.table[["leaves", "training accuracy", "validation accuracy"]], expected)
    assert_allclose(curve.table["validation error"], 1 - expected[:, 2])
    assert curve.best == 1 + expected[:, 2].argmax()


def test_cross_validated_error_against_r(recorded):
    expected = recorded.value(
        """sapply(1:4, function(depth) {
            fit <- rpart(Mileage ~ Weight + Type, car.test.frame, cp = 0, minsplit = 4, maxdepth = depth)
            fold <- rep(1:5, 12); errors <- unlist(lapply(1:5, function(k) {
                part <- update(fit, data = car.test.frame[fold != k, ], maxdepth = depth)
                predict(part, car.test.frame[fold == k, ]) - car.test.frame$Mileage[fold == k] }))
            mean(errors^2) })"""
    )
    fit = rpart("Mileage ~ Weight + Type", datasets.load("car.test.frame"), cp=0, minsplit=4)
    assert_allclose(depth_curve(fit, depths=4, xval=np.arange(60) % 5).table["validation error"], expected)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_each_depth_is_a_fit_of_its_own(name):
    train, test = sample_data(1), sample_data(2)
    fit = prune(sample_fit(name, train, weights="uneven", cp=0, minsplit=6), 0.02)
    table = depth_curve(fit, test, [1, 3, 40], weights="uneven").table
    for depth, row in table.iterrows():
        fit = prune(sample_fit(name, train, weights="uneven", cp=0, minsplit=6, maxdepth=depth), 0.02)
        metrics = evaluate(fit, test, weights="uneven").metrics
        error = (
            metrics["rmse"] ** 2 if "rmse" in metrics else metrics.get("loss", metrics.get("mean_deviance"))
        )
        assert row["leaves"] == len(fit.frame) // 2 + 1
        assert row["validation error"] == pytest.approx(error)


@pytest.mark.parametrize("name", ["anova", "priors and losses", "poisson", "survival"])
def test_the_folds_are_those_of_rpart(name):
    data = sample_data(3, gaps=0)
    fit = sample_fit(name, data, cp=-np.inf, maxdepth=1, xval=5, seed=9)
    row, root = depth_curve(fit, seed=9).table.loc[1], fit.frame.loc[1]
    held_out = fit.xpred(5, cp=-1, seed=9).iloc[:, 0].to_numpy()
    assert row["training error"] == pytest.approx(
        fit.cptable["rel error"].iloc[-1] * root["dev"] / root["wt"]
    )
    if name == "anova":
        assert row["validation error"] == pytest.approx(np.mean((held_out - data["y"]) ** 2))
    elif name == "priors and losses":
        assert row["validation accuracy"] == pytest.approx(np.mean(held_out == fit.y))
    else:
        exposure, events = fit.y.to_numpy().T
        expected = held_out * exposure
        deviance = 2 * (events * np.log(np.maximum(events, 1) / expected) - events + expected)
        assert row["validation error"] == pytest.approx(deviance.mean())


@pytest.mark.parametrize("depths", [0, 63, [], [1.5], "deep", range(3)])
def test_bad_depths(depths):
    with pytest.raises(ValueError, match=r"depths (must be a whole number from 1 to 62|is empty)"):
        depth_curve(sample_fit("anova", sample_data(1)), depths=depths)


def test_the_standard_error_against_survey(recorded):
    train, test = (sample_data(seed).assign(id=lambda data: data.index // 5) for seed in (1, 2))
    fit = sample_fit("anova", train.eval("id = id + 1000"), groups="id", maxdepth=2)
    expected = recorded.value(
        "c(survey::SE(survey::svymean(~error, survey::svydesign(~id, weights = ~uneven, data = test))))",
        test=test.assign(error=(test["y"] - fit.predict(test)) ** 2),
    )
    for unit in (1, 1000):
        curve = depth_curve(fit, test, weights=f"uneven * {unit}")
        assert_allclose(curve.table.loc[2, "standard error"], expected)


def test_folds_keep_groups_whole():
    rng = np.random.default_rng(0)
    person = np.arange(60).repeat(8)
    data = {"id": person, "x": rng.normal(size=60)[person], "y": rng.normal(size=60)[person]}
    leaking, whole = (depth_curve(rpart("y ~ x", data, cp=0, groups=each), seed=1) for each in (None, "id"))
    assert leaking.best > leaking.depth("1se") > 4 and whole.depth("1se") == 1
