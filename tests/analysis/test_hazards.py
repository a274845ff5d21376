from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrpart import datasets, rpart
from pyrpart.analysis.survival.compare_survival import compare_survival
from tests.analysis.samples import SWEEP, sample_data, sample_fit

# survdiff takes neither weights nor start times. Counts are rows repeated, and with start times its test is
# the score test of the exact partial likelihood.
IN_R = """
    d$leaf <- relevel(factor(leaf), as.character(reference)); d$w <- w; d$row <- seq_along(w)
    model <- as.formula(paste(response, "~ leaf"))
    tight <- coxph.control(eps = 1e-11, toler.chol = 1e-13, iter.max = 25)
    cox <- summary(suppressWarnings(coxph(model, d, weights = w, id = row, robust = robust,
                                          control = tight)), conf.int = level)
    long <- if (robust) d else d[rep(seq_along(w), w), ]
    test <- if (robust) {
        summary(coxph(model, d, weights = w, id = row, robust = TRUE, ties = "breslow"))$robscore[1:3]
    } else if (grepl("start", response)) {
        score <- coxph(model, long, ties = "exact", iter.max = 0)$score
        c(score, nlevels(d$leaf) - 1, pchisq(score, nlevels(d$leaf) - 1, lower.tail = FALSE))
    } else with(survdiff(model, long), c(chisq, sum(exp > 0) - 1, pvalue))
    list(nodes = as.numeric(levels(d$leaf)), test = unname(test),
         expected = if (!robust && !grepl("start", response)) survdiff(model, long)$exp,
         ratios = cbind(cox$conf.int[, -2, drop = FALSE], cox$coefficients[, "Pr(>|z|)"]))
"""
RATIOS = ["hazard_ratio", "lower", "upper", "p_value"]


def compare_with_r(oracle, fit, data, weights=None, level=0.95):
    result = compare_survival(fit, data, weights=weights, level=level, correct=False)
    expected = oracle.value(
        IN_R,
        d=data,
        leaf=fit.predict(data, "node"),
        reference=result.reference,
        w=np.ones(len(data)) if weights is None else data[weights],
        robust=weights is not None and not fit.weights_are_counts,
        response=fit.recipe.response_label,
        level=level,
    )
    table = result.table.loc[expected["nodes"].astype(np.int64)]
    assert_allclose([result.chisq, result.df, result.p_value], expected["test"], 1e-8)
    if expected["expected"] is not None:
        assert_allclose(table["expected"], expected["expected"], 1e-10)
    ratios = table[RATIOS].to_numpy()[1:]
    finite = np.isfinite(ratios[:, 2])
    assert_allclose(ratios[finite], expected["ratios"][finite], 1e-6)
    # R stops somewhere on its way to an infinite estimate.
    assert_allclose(np.tanh(ratios[~finite, 0]), np.tanh(expected["ratios"][~finite, 0]), atol=1e-6)
    return result


def test_stagec(recorded):
    stagec = datasets.load("stagec")
    result = compare_with_r(recorded, rpart("Surv(pgtime, pgstat) ~ .", stagec, xval=0), stagec)
    assert result.table.loc[result.reference, "hazard_ratio"] == 1


def sample_comparison(oracle, name, weights, counts, seed):
    fit = replace(sample_fit(name, sample_data(seed), maxdepth=2), weights_are_counts=counts)
    # R's exact likelihood with start times is very slow unless ties are few.
    data = sample_data(1000 + seed, 80, gaps=0)
    if name == "start and stop" and (weights is None or counts):
        data["time"] += np.arange(len(data)) % 8 / 100
    compare_with_r(oracle, fit, data, weights, 0.9)


GRID = pytest.mark.parametrize(
    ("name", "weights", "counts"),
    [
        ("survival", None, False),
        ("survival", "whole", True),
        ("survival", "whole", False),
        ("survival", "uneven", False),
        ("start and stop", None, False),
        ("start and stop", "uneven", False),
    ],
)


@GRID
def test_ties_weights_and_start_times(recorded, name, weights, counts):
    sample_comparison(recorded, name, weights, counts, 0)


@GRID
def test_a_grid_against_r(r, name, weights, counts):
    for seed in range(1, 1 + 2 * SWEEP):
        sample_comparison(r, name, weights, counts, seed)


@pytest.fixture(scope="module")
def three_leaves():
    data = {"t": [*range(1, 11), *range(11, 31, 2), *range(50, 60)], "e": 1, "x": np.repeat([0, 1, 2], 10)}
    return rpart("Surv(t, e) ~ x", pd.DataFrame(data), xval=0)


def test_a_leaf_with_no_events(recorded, three_leaves):
    data = pd.DataFrame({"t": [1, 2, 2, 5, 2, 3, 4, 6, 7, 3, 8], "e": [1, 1, 1, 0, 1, 0, 1, 1, 0, 0, 0]})
    result = compare_with_r(recorded, three_leaves, data.assign(x=[0] * 4 + [1] * 5 + [2] * 2))
    assert result.table.query("events == 0")[RATIOS[:3]].to_numpy().tolist() == [[0, 0, np.inf]]


def test_leaves_whose_events_do_not_overlap(three_leaves):
    middle = three_leaves.predict({"x": 1}, "node").item()
    table = compare_survival(three_leaves, reference=middle).table
    nodes = three_leaves.predict({"x": [0, 1, 2]}, "node")
    assert table.loc[nodes, "hazard_ratio"].tolist() == [np.inf, 1, 0]


@pytest.mark.parametrize("rows", [{"e": [1, 1], "x": [0, 0]}, {"e": [0, 0], "x": [0, 1]}])
def test_nothing_to_compare(three_leaves, rows):
    result = compare_survival(three_leaves, {"t": [1, 2], **rows})
    assert result.df == 0 and np.isnan(result.p_value) and "no log-rank test" in repr(result)
    assert result.table["hazard_ratio"].dropna().to_dict() == {result.reference: 1}


@pytest.mark.parametrize("weights", ["whole", "uneven", "1"])
def test_the_unit_of_the_weights_does_not_matter(weights):
    fit = sample_fit("start and stop", sample_data(1), maxdepth=2)
    data = sample_data(2)
    first, second = (
        compare_survival(fit, data, weights=f"{weights} * {unit} + 0 * time") for unit in (1, 1000)
    )
    assert_allclose(first.table[RATIOS], second.table[RATIOS], 1e-8)
    assert first.chisq == pytest.approx(second.chisq)


def test_only_training_rows_are_tested_by_shuffling():
    stagec = datasets.load("stagec")
    fit = rpart("Surv(pgtime, pgstat) ~ grade", stagec[::2], xval=0)
    assert "199 shuffles" in repr(compare_survival(fit)) == repr(compare_survival(fit, stagec[::2]))
    assert "the p-values are too small" in repr(compare_survival(fit, correct=False))
    assert "log-rank" in (on_new_data := repr(compare_survival(fit, stagec[1::2])))
    assert "too small" not in on_new_data


def test_bad_arguments(three_leaves):
    with pytest.raises(ValueError, match="reference must be a leaf that some row reaches"):
        compare_survival(three_leaves, reference=1)
    with pytest.raises(ValueError, match=r"need a response such as Surv\(time, status\), not y"):
        compare_survival(sample_fit("anova", sample_data(1)))


def test_a_sandwich_of_residuals_that_cancel_gives_no_interval():
    fit = rpart("Surv(time, dead) ~ x", {"x": range(40), "time": range(1, 41), "dead": [1] * 40}, maxdepth=1)
    new = {"x": [0, 39], "time": [5, 5], "dead": [1, 1]}
    table = compare_survival(fit, new, weights=[1.3, 2.1]).table
    assert table["hazard_ratio"].tolist() == pytest.approx([1, 1])
    assert table[["lower", "upper", "p_value"]].isna().all(axis=None)
