import dataclasses
import html

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrpart import datasets, leaf_report, rpart
from tests.analysis.samples import CALLS, sample_data, sample_fit

ESTIMATES = ["observed", "lower", "upper"]
R_TESTS = {
    "anova": "t.test(d$y, conf.level = 0.9)",
    "offset": "t.test(d$y - d$shift, conf.level = 0.9)",
    "two classes": 'prop.test(sum(d$two == "yes"), nrow(d), conf.level = 0.9, correct = FALSE)',
    "poisson": "poisson.test(sum(d$count), sum(d$time), conf.level = 0.9)",
    "poisson offset": "poisson.test(sum(d$count), sum(d$time), conf.level = 0.9)",
}


@pytest.mark.parametrize("name", R_TESTS)
def test_intervals_are_those_of_r(recorded, name):
    fit, new = sample_fit(name, sample_data(1), maxdepth=2), sample_data(2, gaps=0)
    table = leaf_report(fit, new, level=0.9, correct=False)
    expected = recorded.value(
        f"""t(sapply(leaves, function(k) {{
            d <- new[leaf == k, ]; test <- {R_TESTS[name]}; c(nrow(d), test$estimate, test$conf.int) }}))""",
        new=new,
        leaf=fit.predict(new, "node"),
        leaves=table.index,
    )
    assert_allclose(table[["n", *ESTIMATES]], expected, 1e-9, 1e-12)


def test_relative_hazards_are_those_of_r(recorded):
    expected = recorded.value(
        """fit <- rpart(Surv(pgtime, pgstat) ~ ., stagec); sums <- rowsum(fit$y, fit$where)
        t(apply(sums, 1, function(s) with(poisson.test(s[2], s[1]), c(estimate, conf.int))))"""
    )
    assert_allclose(
        leaf_report(rpart("Surv(pgtime, pgstat) ~ .", datasets.load("stagec")), correct=False)[ESTIMATES],
        expected,
    )


def estimates(fit, data=None, weights=None, correct=True):
    return leaf_report(fit, data, weights=weights, correct=correct)[["share", *ESTIMATES]]


WEIGHED = ["anova", "two classes", "priors and losses", "poisson", "survival", "gamma", "tweedie"]


@pytest.mark.parametrize("name", WEIGHED)
def test_no_interval_depends_on_the_unit_of_the_weights(name):
    fit = sample_fit(name, sample_data(1), maxdepth=2)
    new = sample_data(2)
    for unit in (1000, 0.001):
        assert_allclose(estimates(fit, new, f"whole * {unit}"), estimates(fit, new, "whole"), atol=1e-12)
        assert_allclose(estimates(fit, new, unit), estimates(fit, new), atol=1e-12)


@pytest.mark.parametrize("name", WEIGHED)
def test_declared_counts_are_repeated_rows(name):
    fit = sample_fit(name, sample_data(1), weights="whole", weights_are_counts=True, maxdepth=2)
    new = sample_data(2)
    repeated = new.loc[new.index.repeat(new["whole"])]
    assert_allclose(estimates(fit, new, "whole", False), estimates(fit, repeated, 1, False), atol=1e-12)
    with pytest.raises(ValueError, match=r"declared to be counts.*fails in rows 0, 1"):
        estimates(fit, new, "uneven")


@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_sampling_weights_give_kish_s_effective_size():
    from scipy import stats

    data = pd.DataFrame({"y": [0, 0, 0, 0, 1], "x": range(5), "w": [0.5, 0.5, 0.5, 0.5, 2]})
    row = leaf_report(rpart("y ~ x", data, "w", method="class")).iloc[0]
    size, z = 4**2 / 5, stats.norm.ppf(0.975)
    assert row["observed"] == 0.5
    assert 0.5 - row["lower"] == pytest.approx(z * np.sqrt(row["lower"] * (1 - row["lower"]) / size))


def test_which_class_is_reported():
    data = sample_data(1)
    fit = sample_fit("three classes", data)
    table = leaf_report(fit)
    assert table["class"].equals(table["prediction"])
    assert_allclose(
        table["observed"], (fit.predict(type="class") == data["three"]).groupby(fit.where).mean()[table.index]
    )
    table = leaf_report(fit, event="q")
    assert_allclose(table["observed"], (data["three"] == "q").groupby(fit.where).mean()[table.index])
    with pytest.raises(ValueError, match="event must be one of the classes p, q, r"):
        leaf_report(fit, event="s")


def test_with_priors_the_share_and_its_limits_are_on_the_scale_of_the_probability():
    data = sample_data(1, gaps=0)
    table = leaf_report(sample_fit("priors and losses", data), correct=False)
    assert_allclose(table["observed"], table["probability"])
    assert (table["lower"] <= table["observed"]).all() and (table["observed"] <= table["upper"]).all()
    assert not np.allclose(table["unadjusted"], table["probability"])


def test_priors_multiply_the_odds_of_wilson_s_limits():
    from scipy import stats

    data = sample_data(1, gaps=0)
    is_yes = data["two"] == "yes"
    fit = sample_fit("two classes", data, parms={"prior": [0.8, 0.2]})
    odds_ratio = (0.2 / 0.8) / (is_yes.sum() / (~is_yes).sum())
    for node, row in leaf_report(fit, correct=False).iterrows():
        events = is_yes[fit.where == node]
        limits = np.array(stats.binomtest(events.sum(), len(events)).proportion_ci(method="wilson"))
        assert_allclose([row.lower, row.upper], odds_ratio * limits / (odds_ratio * limits + 1 - limits))


def test_every_row_is_counted_once_even_if_it_stops_short():
    data = sample_data(1)
    fit = sample_fit("anova", data, usesurrogate=0)
    table = leaf_report(fit)
    assert table["n"].to_dict() == fit.where.value_counts().to_dict()
    assert_allclose(table["observed"], data["y"].groupby(fit.where).mean()[table.index])
    assert table.loc[1, "rule"] == "all rows & no split could place the row"


@pytest.mark.parametrize("name", CALLS)
def test_a_saved_model_remembers_its_leaves(name, reloaded):
    data = sample_data(3, gaps=0)
    fit = sample_fit(name, data)
    remembered = leaf_report(reloaded(fit)).drop(columns="rule")
    pd.testing.assert_frame_equal(remembered, leaf_report(fit)[remembered.columns])
    fit = sample_fit(name, data, weights="uneven")
    for each in (fit, fit.prune(nsplit=2)):
        assert_allclose(estimates(reloaded(each)), estimates(each), atol=1e-12)
    pruned_later = estimates(reloaded(fit).prune(nsplit=2), correct=False)
    assert_allclose(pruned_later, estimates(fit.prune(nsplit=2), correct=False), atol=1e-12)


def test_an_unshrunk_leaf_without_events_is_remembered(reloaded):
    data = pd.DataFrame({"x": range(40), "time": 1.5, "count": [0] * 20 + [2, 3] * 10})
    fit = rpart("cbind(time, count) ~ x", data, parms={"shrink": 0}, xval=0)
    # R's files, and those of format 1, hold nothing but the tree.
    for saved in (reloaded(fit), dataclasses.replace(fit, training=None)):
        row = leaf_report(saved, correct=False).query("events == 0").iloc[0]
        # With no events, the exact upper limit solves exp(-rate * exposure) = 0.025.
        assert_allclose(list(row[["exposure", *ESTIMATES]]), [30, 0, 0, -np.log(0.025) / 30])


def test_long_rules_are_shown_whole():
    table = leaf_report(rpart("survived ~ .", datasets.load("ptitanic"), xval=0))
    longest = max(table["rule"], key=len)
    assert len(longest) > 50
    for shown in (table, table[["rule", "n"]].round(2)):
        assert longest in repr(shown) and html.escape(longest) in shown._repr_html_()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", CALLS)
def test_leaves_without_rows_have_no_outcome(name):
    new = sample_data(2, gaps=0).query("status == 1").head(1)
    table = leaf_report(sample_fit(name, sample_data(1)), new)
    assert table["n"].sum() == 1 and table.loc[table["n"] == 0, ESTIMATES].isna().all(axis=None)


def test_a_bad_level():
    with pytest.raises(ValueError, match=r"level must be a number between 0 and 1, such as 0\.95"):
        leaf_report(sample_fit("anova", sample_data(1)), level=95)
