"""Rows that belong together stay together, and count for no more than they are worth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.populations import made_up_table
from pyrpart import RpartWarning, compare_survival, cross_validate, leaf_report, rpart, survival_curves
from pyrpart.analysis.refitting import Seed, draw_repeats

GROUPS = {"groups": "person", "seed": 1}


@pytest.fixture(scope="module")
def panel():
    return made_up_table(1.0, True, 600)


@pytest.fixture(scope="module")
def new():
    return made_up_table(1.0, True, 400, seed=1).dropna().eval("person = person + 1000")


def test_folds_and_resamples_keep_a_group_whole(panel):
    fit = rpart("y ~ x1 + x2", panel, **GROUPS)
    repeats = draw_repeats(fit.training.frame, False, Seed(1, "Rejection"))
    for each in (fit.training.folds, repeats):
        assert pd.Series(each).groupby(panel["person"]).nunique().eq(1).all()
    assert len(set(fit.training.folds)) == 10
    with pytest.raises(ValueError, match="rows of one group in different folds"):
        rpart("y ~ x1", panel, xval=np.arange(600) % 5, **GROUPS)


def test_a_tree_cannot_win_by_learning_who_is_who():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(80, 2)), columns=["x", "y"]).rename_axis("person").reset_index()
    rows = people.loc[people.index.repeat(20)]
    assert cross_validate(rpart("y ~ x", rows), 2, seed=1).table["xerror"].min() < 0.7
    assert cross_validate(rpart("y ~ .", rows, **GROUPS), 2, seed=1).nsplit("1se") == 0
    with pytest.raises(ValueError, match="fit again with groups="):
        cross_validate(rpart("y ~ x", rows, xval=rows["person"] % 10))


@pytest.mark.parametrize("weights", [None, "w"])
def test_a_leaf_s_interval_is_that_of_the_survey_package(recorded, panel, new, weights):
    fit = rpart("y ~ x1", panel, weights, maxdepth=1, **GROUPS)
    table = leaf_report(fit, new, weights=weights)
    expected = recorded.value(
        """t(sapply(leaves, function(k) {
            own <- d[leaf == k, ]; sizes <- tapply(own$w, own$person, sum)
            mean <- survey::svymean(~y, survey::svydesign(~person, weights = ~w, data = own))
            # Our small-sample factor and degrees of freedom use the effective number of groups.
            worth <- sum(sizes)^2 / sum(sizes^2); count <- length(sizes)
            se <- survey::SE(mean) * sqrt((count - 1) / count * worth / (worth - 1))
            coef(mean) + c(0, -1, 1) * qt(0.975, worth - 1) * c(se) }))""",
        d=new[["person", "y"]].assign(w=new["w"] if weights else 1.0),
        leaf=fit.predict(new, "node"),
        leaves=table.index,
    )
    assert_allclose(table[["observed", "lower", "upper"]], expected, 1e-9)


def test_the_test_of_survival_is_that_of_coxph_with_clusters(recorded, panel, new):
    fit = rpart("Surv(time, status) ~ x1 + x2", panel, maxdepth=2, **GROUPS)
    result = compare_survival(fit, new)
    expected = recorded.value(
        """fit <- coxph(Surv(time, status) ~ factor(leaf), d, cluster = person, ties = "breslow")
        unname(summary(fit)$robscore[1:3])""",
        d=new[["person", "time", "status"]].assign(leaf=fit.predict(new, "node")),
    )
    assert_allclose([result.chisq, result.df, result.p_value], expected, 1e-7)


@pytest.mark.parametrize("response", ["y", "two", "cbind(exposure, count)", "Surv(time, status)"])
def test_copies_of_a_group_s_rows_add_nothing(panel, new, response):
    fit = rpart(f"{response} ~ x1", panel, maxdepth=1, **GROUPS)
    twice, many = (new.loc[new.index.repeat(times)] for times in (2, 8))
    assert_allclose(*(leaf_report(fit, rows)[["lower", "upper"]] for rows in (twice, many)), 1e-9)
    if "Surv" in response:
        assert_allclose(*(survival_curves(fit, rows).at(50, "lower") for rows in (twice, many)), 1e-9)
    with pytest.warns(RpartWarning, match="newdata has no column 'person'"):
        leaf_report(fit, new.drop(columns="person"))


@pytest.mark.parametrize("response", ["y", "four", "cbind(exposure, count)"])
def test_a_saved_model_keeps_its_robust_limits_and_not_its_groups(panel, response, reloaded, tmp_path):
    named = panel.assign(person="Mx " + panel["person"].astype(str))
    fit = rpart(f"{response} ~ x2 + x3 + region", named, **GROUPS).prune(nsplit=5)
    saved = reloaded(fit)
    pd.testing.assert_frame_equal(leaf_report(saved), leaf_report(fit))
    assert (saved.groups, saved.call) == ("person", fit.call)
    assert "groups = person" in fit.call
    fit.save(tmp_path / "fit.json")
    assert "Mx" not in (tmp_path / "fit.json").read_text("utf-8")


def test_new_rows_of_training_groups_earn_no_verdict(panel, tmp_path):
    fit = rpart("y ~ x1 + x2", panel[::2], **GROUPS)
    shared = len(set(panel["person"][::2]) & set(panel["person"][1::2]))
    with pytest.warns(RpartWarning, match=f"{shared} of the groups in newdata"):
        text = fit.report(tmp_path / "report.md", panel[1::2], sections=["summary"]).read_text("utf-8")
    assert f"share {shared} groups" in text and "cannot tell whether" in text


@pytest.mark.parametrize("response", ["y", "two", "Surv(time, status)"])
def test_new_rows_of_one_group_are_scored_without_limits(panel, new, response):
    fit = rpart(f"{response} ~ x1", panel, maxdepth=1, **GROUPS)
    one_site = new.assign(person=-1)
    table = leaf_report(fit, one_site)
    assert_allclose(table["observed"], leaf_report(fit, new)["observed"])
    assert table[["lower", "upper"]].isna().all(axis=None)
    if "Surv" in response:
        assert np.isnan(compare_survival(fit, one_site).p_value)
    with pytest.raises(ValueError, match="All the rows are in one group"):
        rpart(f"{response} ~ x1", one_site, **GROUPS)
