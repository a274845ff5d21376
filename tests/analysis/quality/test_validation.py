"""Limits on new data, calibration, cut-offs, groups and survival at given times."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics

from pyrpart import evaluate, rpart
from pyrpart.inference.concordance import survival_pairs
from tests.analysis.samples import CALLS, sample_data, sample_fit

Z = stats.norm.ppf(0.975)
N_GROUPS = 30
#: The weights, and whether rows come in groups.
DESIGNS = pytest.mark.parametrize(
    ("weights", "grouped"), [(None, False), ("uneven", False), ("uneven", True)]
)
OUTCOMES = (("y", "anova"), ("y > 0", "class"))
SURVEY = "design <- survey::svydesign(~id, weights = ~w, data = new)\n"


def with_ids(seed, n=150, **options):
    data = sample_data(seed, n, **options)
    return data.assign(id=(data["y"].rank() * N_GROUPS / (len(data) + 1)).astype(int))


def scored(name, weights=None, grouped=False, **options):
    """A fit, its result on new rows, and those rows with ``w`` and ``id`` as R's designs take them."""
    fit = sample_fit(name, with_ids(1).eval("id = id + 1000"), groups="id" if grouped else None)
    new = with_ids(2)
    result = evaluate(fit, new, weights=weights, **options)
    return fit, result, new.assign(w=new[weights] if weights else 1.0, id=new["id"] if grouped else new.index)


def with_limits(result, name):
    return result.metrics[[name, f"{name}_lower", f"{name}_upper"]]


def around(estimate, error, new, grouped):
    sizes = new.groupby("id")["w"].sum()
    margin = error * (stats.t.ppf(0.975, sizes.sum() ** 2 / (sizes @ sizes) - 1) if grouped else Z)
    return [estimate, estimate - margin, estimate + margin]


def survey_error(error, new, grouped):
    """The survey package has the factor n / (n - 1) for independent rows too."""
    return error if grouped else error * np.sqrt(1 - 1 / len(new))


@pytest.mark.parametrize(("name", "event"), [("two classes", "yes"), ("three classes", "q")])
def test_the_auc_has_the_limits_of_proc(recorded, name, event):
    fit, result, new = scored(name, event=event)
    expected = recorded.value(
        'as.numeric(pROC::ci.auc(pROC::roc(hit, score, direction = "<", quiet = TRUE)))[c(2, 1, 3)]',
        hit=(new[name.split()[0]] == event).astype(float),
        score=fit.predict(new)[event],
    )
    assert_allclose(with_limits(result, "auc"), expected, 1e-10)


def test_the_mean_auc_in_groups_against_numerical_derivatives():
    fit, result, new = scored("three classes", "uneven", grouped=True)
    chances = fit.predict(new)
    beats = {k: np.sign(chances[k].to_numpy()[:, None] - chances[k].to_numpy()) / 2 + 0.5 for k in chances}

    def mean_auc(weights):
        sides = {k: (weights * (new["three"] == k), weights * (new["three"] != k)) for k in chances}
        return np.mean(
            [hits @ beats[k] @ rest / hits.sum() / rest.sum() for k, (hits, rest) in sides.items()]
        )

    steps = [1e-6 * new["w"] * (new["id"] == group) for group in range(N_GROUPS)]
    slopes = np.array([mean_auc(new["w"] + step) - mean_auc(new["w"] - step) for step in steps]) / 2e-6
    error = np.sqrt(slopes @ slopes * N_GROUPS / (N_GROUPS - 1))
    assert_allclose(with_limits(result, "auc"), around(mean_auc(new["w"]), error, new, True), 1e-7)


def test_shares_in_groups_have_the_limits_of_survey(recorded):
    fit, result, new = scored("two classes", "uneven", grouped=True)
    expected = recorded.value(
        SURVEY
        + """limits <- function(d) { p <- survey::svyciprop(~hit, d, method = "beta"); c(p, confint(p)) }
        unname(c(limits(design), limits(subset(design, two == "yes"))))""",
        new=new.assign(hit=(fit.predict(new, "class") == new["two"]).astype(float)),
    )
    assert_allclose(with_limits(result, "accuracy"), expected[:3], 1e-9)
    # For a subset, survey's factor G / (G - 1) counts the groups that have no row in it.
    assert_allclose(with_limits(result, "sensitivity"), expected[3:], 5e-3)


@DESIGNS
def test_r_squared_against_survey(recorded, weights, grouped):
    fit, result, new = scored("anova", weights, grouped)
    log_ratio, error = recorded.value(
        SURVEY
        + """means <- survey::svymean(~y + square + error, design)
        ratio <- survey::svycontrast(means, quote(log(error / (square - y^2))))
        unname(c(coef(ratio), survey::SE(ratio)))""",
        new=new.assign(square=new["y"] ** 2, error=(new["y"] - fit.predict(new)) ** 2),
    )
    expected = 1 - np.exp(around(log_ratio, -survey_error(error, new, grouped), new, grouped))
    assert_allclose(with_limits(result, "r2"), expected, 1e-9)


@pytest.mark.parametrize(("weights", "grouped"), [(None, False), ("uneven", True)])
@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("offset", "I(y - shift) ~ score, design"),
        ("two classes", 'I(two == "yes") ~ qlogis(score), design, family = quasibinomial'),
        ("poisson", "count ~ log(score) + offset(log(time)), design, family = quasipoisson"),
        ("gamma", 'time ~ log(score), design, family = Gamma("log")'),
    ],
)
def test_calibration_slopes_against_survey(recorded, name, model, weights, grouped):
    fit, result, new = scored(name, weights, grouped)
    score = fit.predict(new)
    if name == "two classes":
        half_a_row = 0.5 / (fit.frame["n"][fit.predict(new, "node")].to_numpy() + 1)
        score = score["yes"].mask(score["yes"] == 0, half_a_row).mask(score["yes"] == 1, 1 - half_a_row)
    slope, error = recorded.value(
        SURVEY + f"unname(coef(summary(survey::svyglm({model}, epsilon = 1e-14)))[2, 1:2])",
        new=new.assign(score=score),
    )
    expected = around(slope, survey_error(error, new, grouped), new, grouped)
    assert_allclose(with_limits(result, "calibration_slope"), expected, 1e-6)


@DESIGNS
@pytest.mark.parametrize("name", ["survival", "start and stop"])
def test_concordance_and_slope_against_survival(recorded, name, weights, grouped):
    fit, result, new = scored(name, weights, grouped)
    formula = CALLS[name][0] + "log(score)"
    expected = recorded.value(
        f"""library(survival)
        pairs <- concordance({formula}, new, weights = w, cluster = id, reverse = TRUE)
        cox <- coxph({formula}, new, weights = w, cluster = id, eps = 1e-11)
        unname(c(coef(pairs), sqrt(vcov(pairs)), coef(cox), sqrt(vcov(cox))))""",
        new=new.assign(score=fit.predict(new)),
    )
    factor = np.sqrt(N_GROUPS / (N_GROUPS - 1)) if grouped else 1
    for metric, (estimate, error) in (("concordance", expected[:2]), ("calibration_slope", expected[2:])):
        assert_allclose(with_limits(result, metric), around(estimate, error * factor, new, grouped), 1e-7)


@pytest.mark.parametrize("seed", range(10))
def test_pairs_against_every_pair(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 60)
    start = rng.integers(0, 4, n) * (seed % 2) + 0.0
    stop = start + rng.integers(1, 6, n)
    status, risk, weights = rng.integers(0, 2, n) + 0.0, rng.integers(0, 1 + 5 * seed, n), rng.uniform(size=n)
    outlasts = (stop > stop[:, None]) | ((stop == stop[:, None]) & (status == 0))
    pairs = status[:, None] * (start < stop[:, None]) * outlasts
    agreeing = pairs * (np.sign(risk[:, None] - risk) + 1) / 2
    expected = [(each + each.T) @ weights for each in (agreeing, pairs)]
    assert_allclose(survival_pairs(start, stop, status, risk, weights), expected, atol=1e-11)


@pytest.mark.parametrize("name", CALLS)
def test_limits_ignore_the_unit_of_weights_and_take_counts_as_rows(name):
    data, new = sample_data(1), sample_data(2)
    fit = sample_fit(name, data)
    small, large = (evaluate(fit, new, weights=f"uneven * {unit}").table for unit in (1e-3, 1e4))
    free = small.index.difference(["deviance", "events", "expected", "total"])
    assert_allclose(small.loc[free], large.loc[free], 1e-8)

    fit = sample_fit(name, data, weights=np.ones(len(data)), weights_are_counts=True)
    repeated = evaluate(fit, new.loc[new.index.repeat(new["whole"])], weights=1).metrics
    # Efron's rule for ties tells one row of weight 2 from two rows.
    tolerance = 0.03 * ("Surv" in CALLS[name][0]) * repeated.index.str.contains("slope") + 1e-8
    assert np.allclose(evaluate(fit, new, weights="whole").metrics, repeated, tolerance)


def test_only_new_data_has_limits():
    fit = sample_fit("two classes", sample_data(1))
    for result in (evaluate(fit), evaluate(fit, xval=5)):
        assert "training data" in repr(result).splitlines()[0] and "lower" not in repr(result)
        assert result.metrics.filter(regex="_lower|_upper").isna().all() and np.isnan(result.accuracy_lower)
    result = evaluate(fit, sample_data(2))
    assert result.metrics.notna().all() and result.baseline["accuracy_lower"] < result.baseline["accuracy"]


def test_brier_scores():
    fit, result, new = scored("two classes", "uneven")
    chance = fit.predict(new)["yes"]
    assert result.brier == pytest.approx(np.average((chance - (new["two"] == "yes")) ** 2, weights=new["w"]))
    fit, result, new = scored("three classes")
    squares = (fit.predict(new).to_numpy() - pd.get_dummies(new["three"])) ** 2
    assert result.brier == pytest.approx(squares.sum(axis=1).mean())
    assert evaluate(fit, new, event="q").brier == pytest.approx(squares["q"].mean())
    fit = sample_fit("two classes", sample_data(1, gaps=0), method="probability", parms={"prior": [0.8, 0.2]})
    leaves = fit.frame.query("var == '<leaf>'")
    assert evaluate(fit).brier == pytest.approx(leaves["dev"].sum() / leaves["wt"].sum())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_slope_that_is_infinite_is_nan():
    data = pd.DataFrame({"x": range(40), "y": ["a"] * 20 + ["b"] * 20, "time": range(40, 0, -1), "dead": 1})
    assert np.isnan(evaluate(rpart("y ~ x", data)).calibration_slope)
    assert np.isnan(evaluate(rpart("Surv(time, dead) ~ x", data, maxdepth=1)).calibration_slope)


@pytest.mark.parametrize("method", ["class", "probability"])
def test_thresholds_against_flagging_the_rows(method):
    fit = sample_fit("two classes", sample_data(1), method=method)
    new = sample_data(2)
    result = evaluate(fit, new, weights="uneven", loss={"yes": {"no": 5}, "no": {"yes": 2}})
    table = result.thresholds
    chance, truth, how = fit.predict(new)["yes"], new["two"] == "yes", {"sample_weight": new["uneven"]}
    assert table["threshold"].tolist() == [np.inf, *sorted(set(chance), reverse=True)]

    def mean_loss(flag):
        return np.average(5 * (truth & ~flag) + 2 * (~truth & flag), weights=new["uneven"])

    for row in table.itertuples():
        flag = chance >= row.threshold
        expected = [
            np.average(flag, weights=new["uneven"]),
            metrics.recall_score(truth, flag, **how),
            metrics.recall_score(~truth, ~flag, **how),
            metrics.precision_score(truth, flag, zero_division=np.nan, **how),
            mean_loss(flag),
        ]
        assert_allclose(row[2:-1], expected, atol=1e-12)
    assert table.index[table["least"]].tolist() == [table["loss"].idxmin()]
    assert result.loss == pytest.approx(mean_loss(fit.predict(new, "class") == "yes"))


def test_the_least_loss_is_that_of_the_tree_s_own_decisions():
    parms = {"prior": [0.7, 0.3], "loss": [[0, 1], [4, 0]]}
    result = evaluate(sample_fit("two classes", sample_data(1, gaps=0), parms=parms))
    assert result.thresholds.query("least")["loss"].item() == pytest.approx(result.loss)
    fit = sample_fit("three classes", sample_data(1, gaps=0))
    assert evaluate(fit).thresholds is None
    result = evaluate(fit, event="r")
    assert result.thresholds["loss"].min() == pytest.approx(result.loss)


@pytest.mark.parametrize("name", ["two classes", "anova", "poisson", "survival"])
def test_each_group_is_scored_as_if_it_were_alone(name):
    fit = sample_fit(name, sample_data(1), variable_labels={"group": "Which group?"})
    new = sample_data(2)
    new.loc[:4, ["two", "y", "time"]] = np.nan
    table = evaluate(fit, new, weights="uneven", by="group").by_group
    assert table.index.tolist() == [*"abcde", "(missing)"] and table.index.name == "Which group?"
    for label, rows in (("b", new[5:].query("group == 'b'")), ("(missing)", new[5:].query("group.isna()"))):
        alone = evaluate(fit, rows, weights="uneven").metrics
        assert_allclose(table.loc[label, alone.index], alone, 1e-9)
        assert_allclose(table.loc[label, ["n", "weight"]], [len(rows), rows["uneven"].sum()])


def test_the_outcome_in_groups_that_are_no_predictor():
    data, new = sample_data(1), sample_data(2)
    fit = sample_fit("two classes", data)
    columns = {
        "observed": new["two"] == "yes",
        "predicted": fit.predict(new)["yes"],
        "flagged": fit.predict(new, "class") == "yes",
    }
    expected = pd.DataFrame(columns).groupby(new["status"]).mean()
    for by in ("status", new["status"], new["status"].tolist(), "status > 0"):
        assert_allclose(evaluate(fit, new, by=by).by_group[list(columns)], expected)
    assert "By group" in repr(evaluate(fit, by=data["status"]))
    with pytest.raises(ValueError, match=r"not a predictor.*by=data\['status'\]"):
        evaluate(fit, by="status")
    with pytest.raises(ValueError, match="by has length 3"):
        evaluate(fit, new, by=[1, 2, 3])
    with pytest.raises(ValueError, match="Cut a number into bands"):
        evaluate(fit, sample_data(2, 300), by="y")


def test_survival_at_times_against_survfit(recorded):
    data, new = sample_data(1), sample_data(2)
    fit = sample_fit("survival", data, maxdepth=1)
    table = evaluate(fit, new, times=[1, 0.5, 99]).survival
    expected = recorded.value(
        """curves <- summary(survival::survfit(survival::Surv(time, status) ~ node, new), times = c(0.5, 1))
        with(curves, c(n.risk, surv, lower, upper))""",
        new=new.assign(node=fit.predict(new, "node")),
    )
    early = table.query("time < 99")
    assert_allclose(early[["at risk", "observed", "lower", "upper"]].T, np.reshape(expected, (4, -1)))
    assert table.query("time == 99")["observed"].fillna(0).eq(0).all()

    # The baseline's hazard between two event times is the events over the time at risk.
    ends = np.unique(data.query("status == 1 and time <= 1")["time"])
    lived = np.diff([data["time"].clip(upper=end).sum() for end in (0, *ends)])
    events = data.query("status == 1")["time"].value_counts()[ends]
    assert ends[-1] == 1
    hazard = (events / lived * np.diff(ends, prepend=0)).sum()
    assert_allclose(table.xs(1, level="time")["predicted"], np.exp(-fit.frame["yval"][[2, 3]] * hazard))


def test_arguments_that_do_not_suit_the_method():
    data = sample_data(1)
    for arguments, message in (
        ({"times": 1}, "times is for a survival"),
        ({"loss": 1}, "loss is for classes"),
    ):
        with pytest.raises(ValueError, match=message):
            evaluate(sample_fit("anova", data), **arguments)
    with pytest.raises(ValueError, match="times must hold finite numbers"):
        evaluate(sample_fit("survival", data), times=[-1])


@pytest.mark.filterwarnings("ignore:.*have the labels of training groups")
def test_limits_cover_with_weights_and_groups():
    rng = np.random.default_rng(0)

    def draw(n_groups):
        group = np.arange(n_groups).repeat(rng.integers(1, 10, n_groups))
        x, noise, weight = rng.normal(size=(3, n_groups))[:, group] + rng.normal(size=(3, len(group))) / 2
        return {"x": x, "y": x + noise, "id": group, "w": np.exp(weight / 2)}

    training, population = draw(100), draw(20_000)
    fits = [rpart(f"{y} ~ x", training, groups="id", xval=0, method=method) for y, method in OUTCOMES]
    truths = [evaluate(fit, population, weights="w").table["estimate"] for fit in fits]
    misses = []
    for _ in range(50):
        for fit, truth in zip(fits, truths, strict=True):
            table = evaluate(fit, draw(60), weights="w").table
            misses += ((truth < table["lower"]) | (truth > table["upper"]))[table["lower"].notna()].tolist()
    # Limits for independent rows of equal weight would miss about 30% of the time.
    assert len(misses) == 350 and 0.02 < np.mean(misses) < 0.1


def test_there_are_no_limits_that_claim_too_much():
    fit = rpart("y ~ x", {"x": range(40), "y": ["a"] * 20 + ["b"] * 20})
    perfect = evaluate(fit, {"x": [0.5, 38.5] * 6, "y": ["a", "b"] * 6})
    assert perfect.auc == 1 and np.isnan(perfect.auc_lower)
    assert perfect.accuracy_lower == pytest.approx(0.025 ** (1 / 12))
    assert np.isnan(evaluate(sample_fit("anova", sample_data(1)), sample_data(2)[:9]).r2_lower)


def test_a_linear_slope_follows_any_change_of_unit():
    fit, result, new = scored("anova")
    moved = evaluate(fit, new.assign(y=1e6 + 1e4 * new["y"]))
    assert_allclose(
        with_limits(moved, "calibration_slope"), 1e4 * with_limits(result, "calibration_slope"), 1e-6
    )
