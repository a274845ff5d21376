from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrpart import datasets, evaluate, leaf_report, plot_survival, rpart, survival_curves
from tests.analysis.samples import SWEEP, sample_data, sample_fit

COLUMNS = ["time", "n_risk", "n_event", "n_censor", "survival", "std_err", "lower", "upper"]
SURVFIT = """
    d$leaf <- factor(leaf, unique(leaves)); d$w <- w
    s <- survfit(as.formula(paste(response, "~ leaf")), d, weights = w, conf.type = kind, conf.int = level,
                 id = seq_along(w), robust = any(w != 1) && !counts)
    list(table = cbind(s$time, s$n.risk, s$n.event, s$n.censor, s$surv,
                       if (s$logse) s$std.err * s$surv else s$std.err, s$lower, s$upper),
         medians = rbind(summary(s)$table)[, 7:9, drop = FALSE],
         concordance = coef(concordance(as.formula(paste(response, "~ risk")), d, weights = w,
                                        reverse = TRUE)))
"""


def compare_with_survfit(oracle, fit, data, weights=None, kind="log", level=0.95):
    curves = survival_curves(fit, data, weights=weights, conf_type=kind, level=level, correct=False)
    leaves = curves.leaves[curves.leaves["n"] > 0]
    expected = oracle.value(
        SURVFIT,
        d=data.assign(risk=fit.predict(data)),
        leaf=fit.predict(data, "node"),
        leaves=leaves.index,
        w=np.ones(len(data)) if weights is None else data[weights],
        response=fit.recipe.response_label,
        kind=kind,
        counts=fit.weights_are_counts,
        level=level,
    )
    # Where a curve reaches 0, R's sums can leave a trace such as -3e-18, whose limits mean nothing.
    table, trace = (
        expected["table"].copy(),
        (expected["table"][:, 4] != 0) & (abs(expected["table"][:, 4]) < 1e-14),
    )
    table[trace, 4:] = 0
    assert_allclose(curves.table.reset_index()[COLUMNS], table, 1e-8, 1e-8)
    sound = ~leaves.index.isin(curves.table.index[trace].get_level_values("node"))
    assert_allclose(leaves["median"], expected["medians"][:, 0], 1e-9)
    assert_allclose(leaves.iloc[sound, -2:], expected["medians"][sound, 1:], 1e-9)
    assert_allclose(evaluate(fit, data, weights=weights).concordance, expected["concordance"], 1e-12)


def test_stagec(recorded):
    stagec = datasets.load("stagec")
    compare_with_survfit(recorded, rpart("Surv(pgtime, pgstat) ~ .", stagec), stagec)


@pytest.mark.parametrize("weights", ["whole", "uneven"])
def test_late_entry_and_weights(recorded, weights):
    fit = sample_fit("start and stop", sample_data(1, gaps=0), maxdepth=1)
    fit = replace(fit, weights_are_counts=weights == "whole")
    compare_with_survfit(recorded, fit, sample_data(2, 40), weights)


@pytest.mark.parametrize("kind", ["log", "log-log", "plain"])
@pytest.mark.parametrize("weights", [None, "whole", "uneven"])
@pytest.mark.parametrize("name", ["survival", "start and stop"])
def test_a_grid_against_survfit(r, name, weights, kind):
    for seed in range(2 * SWEEP):
        fit = sample_fit(name, sample_data(seed), maxdepth=3)
        fit = replace(fit, weights_are_counts=weights == "whole" and seed % 2 == 0)
        compare_with_survfit(r, fit, sample_data(1000 + seed, gaps=0), weights, kind, 0.9)


def test_times_that_differ_by_rounding_are_tied(recorded):
    data = pd.DataFrame(
        {"t": [0.1 + 0.2, 0.3, 0.3, 1, 2, 3], "e": [1, 0, 1, 1, 1, 0], "x": [1, 2, 1, 1, 2, 2]}
    )
    compare_with_survfit(recorded, rpart("Surv(t, e) ~ x", data, minsplit=2, cp=0), data)


def test_concordance_counts_an_offset():
    data = sample_data(4, 60, gaps=0)
    fit = rpart("Surv(time, status) ~ x + offset(shift)", data)
    risk, time, event = (
        (fit.predict() * np.exp(data["shift"])).to_numpy(),
        data["time"].values,
        data["status"].values,
    )
    comparable = (event[:, None] == 1) & ((time > time[:, None]) | ((time == time[:, None]) & (event == 0)))
    assert evaluate(fit).concordance == pytest.approx((risk[:, None] > risk)[comparable].mean())


@pytest.fixture
def small():
    data = {"t": [1, 2, 3, 4, 10, 20, 30, 40], "e": [1, 1, 1, 1, 1, 0, 1, 0], "x": [0] * 4 + [1] * 4}
    return rpart("Surv(t, e) ~ x", data, minsplit=4, usesurrogate=0)


def test_new_cases_get_the_curve_of_their_node(small):
    cases = pd.DataFrame({"x": [1, 0, np.nan]}, index=["late", "early", "unknown"])
    table = survival_curves(small, cases=cases).at([0.5, 2, 30, 41])
    assert table.index.equals(cases.index) and table.columns.tolist() == [0.5, 2, 30, 41]
    assert_allclose(table, [[1, 1, 3 / 8, np.nan], [1, 0.5, 0, 0], [1, 0.75, 3 / 16, np.nan]])
    assert survival_curves(small, cases={"x": 0}).at(1).to_numpy().tolist() == [[0.75]]
    assert survival_curves(small, cases=cases[:0]).at([1, 2]).shape == (0, 2)


def test_a_leaf_that_no_row_reaches(small):
    rows = {"t": [1, 2], "e": [1, 0], "x": [0, 0]}
    curves = survival_curves(small, rows)
    assert_allclose(curves.at(1).sort_values(1), [[0.5], [np.nan]])
    assert len(curves.plot().get_legend().get_texts()) == 1
    assert leaf_report(small, rows).sort_values("n")["median"].isna().tolist() == [True, False]


def test_a_saved_model_needs_data(reloaded):
    stagec = datasets.load("stagec").dropna()
    fit = rpart("Surv(pgtime, pgstat) ~ .", stagec)
    pd.testing.assert_frame_equal(survival_curves(reloaded(fit), stagec).table, survival_curves(fit).table)
    with pytest.raises(ValueError, match="without newdata needs the training rows"):
        survival_curves(reloaded(fit), cases=stagec)


def test_other_responses_are_refused():
    with pytest.raises(ValueError, match=r"need a response such as Surv\(time, status\), not y"):
        survival_curves(sample_fit("anova", sample_data(1)))


def test_the_plot_steps_through_each_curve(small):
    ax = plot_survival(small, mark_time=False)
    drawn = sorted(line.get_xydata().tolist() for line in ax.lines)
    assert drawn == [
        [[0, 1], [1, 0.75], [2, 0.5], [3, 0.25], [4, 0]],
        [[0, 1], [10, 0.75], [20, 0.75], [30, 0.375], [40, 0.375]],
    ]
    assert plot_survival(small, top=1).get_legend().get_title().get_text() == "The 1 largest of 2 leaves"


@pytest.mark.parametrize("weights", ["whole", "1"])
def test_the_unit_of_the_weights_does_not_matter(weights):
    fit = sample_fit("start and stop", sample_data(1), maxdepth=2)
    first, second = (
        survival_curves(fit, sample_data(2), weights=f"{weights} * {unit} + 0 * time") for unit in (1, 1000)
    )
    assert_allclose(first.table[COLUMNS[4:]], second.table[COLUMNS[4:]], 1e-8, 1e-8)
    assert first.at_risk([0, 1]).equals(second.at_risk([0, 1]))


def test_numbers_at_risk_are_those_of_survfit(recorded):
    stagec = datasets.load("stagec").assign(w=np.arange(146) % 3 + 1)
    fit = rpart(
        "Surv(pgtime, pgstat) ~ .-w", stagec, weights="w", weights_are_counts=True, maxdepth=2, xval=0
    )
    curves = survival_curves(fit)
    expected = recorded.value(
        """s <- survfit(Surv(pgtime, pgstat) ~ factor(leaf, leaves), d, weights = w)
           summary(s, times = c(0, 2, 5.2, 10, 30), extend = TRUE)$n.risk""",
        d=stagec,
        leaf=fit.predict(stagec, "node"),
        leaves=curves.leaves.index,
    )
    assert curves.at_risk([0, 2, 5.2, 10, 30]).to_numpy().ravel().tolist() == expected.tolist()


@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_a_subject_with_two_rows_is_at_risk_once():
    data = {"a": [0, 5, 0, 3], "b": [5, 9, 4, 8], "e": [0, 1, 1, 1], "x": [1, 2, 3, 4]}
    curves = survival_curves(rpart("Surv(a, b, e) ~ x", data))
    assert curves.at_risk([0, 3, 4, 5, 6, 9, 10]).to_numpy().tolist() == [[2, 2, 3, 2, 2, 1, 0]]


def test_the_numbers_at_risk_stand_under_their_times(small):
    ax = plot_survival(small)
    late = small.predict({"x": 1}, "node").item()
    [name] = [text for text in ax.texts if text.get_text() == f"Node {late}"]
    line = {text.xy[0]: text.get_text() for text in ax.texts if text.xyann == (0, name.xyann[1])}
    assert line == {tick: str(sum(stop >= tick for stop in (10, 20, 30, 40))) for tick in ax.get_xticks()}
    assert len(line) > 3 and not plot_survival(small, at_risk=False).texts


def test_rows_with_the_outcome_draw_their_own_curves(small):
    rows = pd.DataFrame({"t": [5, 7], "e": [1, 0], "x": [0, 0]})
    ax = plot_survival(small, rows, mark_time=False)
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[0, 1], [5, 0.5], [7, 0.5]]]
    assert ax.get_title() == "Survival in new data (2 rows)"
    for cases in (rows[["x"]], rows.assign(t=np.nan, e=np.nan)):
        assert plot_survival(small, cases=cases).get_title() == "Survival in the training data (8 rows)"
    # A prediction never draws on the case's own outcome.
    assert survival_curves(small, cases=rows).at(1).to_numpy().tolist() == [[0.75], [0.75]]
    with pytest.raises(ValueError, match=r"needs t, e.*pass them as cases="):
        plot_survival(small, rows[["x"]])
