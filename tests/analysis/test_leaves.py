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
    table = leaf_report(fit, new, level=0.9)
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
        leaf_report(rpart("Surv(pgtime, pgstat) ~ .", datasets.load("stagec")))[ESTIMATES], expected
    )


@pytest.mark.parametrize("name", ["anova", "two classes", "three classes", "poisson"])
def test_whole_weights_are_counts_and_others_have_no_scale(name):
    fit, new = sample_fit(name, sample_data(1)), sample_data(2)

    def estimates(data, weights=None):
        return leaf_report(fit, data, weights=weights)[["share", *ESTIMATES]]

    assert_allclose(estimates(new, "whole"), estimates(new.loc[new.index.repeat(new["whole"])]), atol=1e-12)
    assert_allclose(estimates(new, "uneven"), estimates(new, "uneven * 1000"), atol=1e-12)
    assert_allclose(estimates(new, 0.25), estimates(new), atol=1e-12)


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


def test_priors_separate_the_probability_from_the_share():
    table = leaf_report(sample_fit("priors and losses", sample_data(1, gaps=0)))
    assert_allclose(table["adjusted"], table["probability"])
    assert not np.allclose(table["observed"], table["probability"])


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
    remembered = leaf_report(reloaded(fit))
    assert_allclose(remembered["observed"], leaf_report(fit)["observed"], atol=1e-12)
    assert remembered["upper"].isna().all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", CALLS)
def test_leaves_without_rows_have_no_outcome(name):
    new = sample_data(2, gaps=0).query("status == 1").head(1)
    table = leaf_report(sample_fit(name, sample_data(1)), new)
    assert table["n"].sum() == 1 and table.loc[table["n"] == 0, ESTIMATES].isna().all(axis=None)


def test_a_bad_level():
    with pytest.raises(ValueError, match=r"level must be a number between 0 and 1, such as 0\.95"):
        leaf_report(sample_fit("anova", sample_data(1)), level=95)
