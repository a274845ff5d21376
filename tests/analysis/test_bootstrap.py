import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrpart import datasets, prune, rpart, sample, set_seed, stability
from tests.analysis.samples import CALLS, sample_data, sample_fit


def test_against_a_bootstrap_in_r(recorded):
    expected = recorded.value(
        """set.seed(3); names <- c("Age", "Number", "Start")
        fits <- lapply(sample(.Machine$integer.max, 20, replace = TRUE), function(s) {
            set.seed(s); rpart(Kyphosis ~ ., kyphosis[sample(81, replace = TRUE), ], xval = 0) })
        share <- sapply(fits, function(f) 100 * prop.table(f$variable.importance)[names])
        share[is.na(share)] <- 0
        cuts <- unlist(lapply(fits, function(f) {
            inner <- f$frame[f$frame$var != "<leaf>", ]
            first <- cumsum(c(1, head(1 + inner$ncompete + inner$nsurrogate, -1)))
            at <- order(as.numeric(rownames(inner)))
            head(f$splits[first[at][inner$var[at] == "Start"], "index"], 1) }))
        list(used = rowMeans(sapply(fits, function(f) names %in% f$frame$var)),
             root = rowMeans(sapply(fits, function(f) names == f$frame$var[1])),
             mean = rowMeans(share), "97.5%" = apply(share, 1, quantile, 0.975),
             cuts = c(length(cuts), quantile(cuts, c(0.025, 0.25, 0.5, 0.75, 0.975), type = 1)))"""
    )
    result = stability(rpart("Kyphosis ~ .", datasets.load("kyphosis")), 20, seed=3)
    assert_allclose(result.cuts.drop(columns="fit").loc["Start"], expected.pop("cuts"))
    assert result.cuts.loc["Start", "fit"] == 8.5
    for column, values in expected.items():
        assert_allclose(result.variables.sort_index()[column], values, 1e-9)


@pytest.mark.parametrize("cp", [None, 0.05])
@pytest.mark.parametrize("name", CALLS)
def test_each_resample_is_a_fit_to_its_rows(name, cp):
    def fit_to(rows):
        fit = sample_fit(name, rows, weights="whole")
        return prune(fit, cp) if cp else fit

    data = sample_data(5)
    result = stability(fit_to(data), 3, seed=1)
    for resample, (seed, nsplit, root) in result.trees.iterrows():
        set_seed(seed)
        fit = fit_to(data.iloc[sample(range(len(data)), replace=True)])
        assert (nsplit, root) == (len(fit.frame) // 2, fit.frame["var"][1])
        shares = 100 * fit.variable_importance / fit.variable_importance.sum()
        assert_allclose(result.importance.loc[resample], shares.reindex(result.importance.columns).fillna(0))


def test_factors_and_dates():
    days = pd.date_range("2020-01-01", periods=4).repeat(40)
    data = pd.DataFrame({"day": days, "shop": list("abcd") * 40})
    data["y"] = 10 * data["shop"].isin(["b", "c"]) + 5 * (data["day"] > "2020-01-02")
    result = stability(rpart("y ~ .", data), 5, seed=1)
    assert result.divisions.loc["shop"].tolist() == [("a", "d"), ("b", "c"), 1.0]
    assert result.cuts.loc["day"].tolist() == [5, *["2020-01-03"] * 6]
    assert result.variables["root"].to_dict() == {"shop": 1, "day": 0}


def test_a_resample_without_events_has_no_split():
    data = pd.DataFrame({"time": np.arange(1, 41), "status": np.arange(40) == 0, "x": np.arange(40)})
    result = stability(rpart("Surv(time, status) ~ x", data), 12, seed=1)
    for _, (seed, nsplit, _) in result.trees.iterrows():
        set_seed(seed)
        assert (nsplit > 0) == (0 in sample(range(40), replace=True))
    assert 0 < result.variables.loc["x", "used"] < 1


@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_trees_that_never_split():
    result = stability(rpart("y ~ x", {"y": [1, 2, 3], "x": [1, 2, 3]}), 3)
    assert not result.variables.to_numpy().any() and result.cuts.empty and result.trees["root"].isna().all()
    assert "0 to 0 splits" in str(result)


def test_declared_counts_are_resampled_case_by_case():
    cells = pd.DataFrame({"x": [0, 0, 1, 1], "y": list("abab"), "count": [900, 100, 100, 900]})

    def share_that_split(**declared):
        fit = rpart("y ~ x", cells, "count", minsplit=2, minbucket=1, xval=0, **declared)
        return stability(fit, 20, seed=1).variables.loc["x", "used"]

    assert share_that_split(weights_are_counts=True) == 1 > share_that_split()


def test_groups_are_drawn_whole():
    data = sample_data(5).assign(id=lambda data: data.index // 5)
    result = stability(sample_fit("anova", data, groups="id"), 3, seed=1)
    for resample, seed in result.trees["seed"].items():
        set_seed(seed)
        counts = np.bincount(sample(range(30), replace=True), minlength=30)
        fit = sample_fit("anova", data.loc[data.index.repeat(counts[data["id"]])])
        assert result.importance.loc[resample, "x"] == pytest.approx(
            100 * fit.variable_importance["x"] / fit.variable_importance.sum()
        )
