import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrpart import RpartWarning, datasets, load, rpart
from pyrpart.methods.survival import Baseline
from tests.analysis.samples import sample_data, sample_fit

STAGEC = datasets.load("stagec")
OBSERVED = ["n", "observed", "lower", "upper", "events", "exposure"]


@pytest.fixture(scope="module")
def fit():
    return rpart("Surv(pgtime, pgstat) ~ .", STAGEC, xval=0)


@pytest.fixture
def saved(fit, tmp_path):
    fit.save(tmp_path / "fit.json")
    return tmp_path / "fit.json"


@pytest.mark.filterwarnings("ignore:The tree was grown on")
def test_a_leaf_scores_the_same_alone_as_among_all_rows(fit, saved):
    whole = fit.leaf_report(correct=False)[OBSERVED]
    for model in (fit, load(saved)):
        for node in whole.index[:3]:
            assert_allclose(
                model.leaf_report(STAGEC[fit.where == node]).loc[[node], OBSERVED], whole.loc[[node]]
            )


@pytest.mark.filterwarnings("ignore:The tree was grown on")
def test_censored_rows_are_scored_against_r_s_rescaled_times(fit, recorded):
    expected = recorded.value(
        """fit <- rpart(Surv(pgtime, pgstat) ~ ., stagec)
        sum((fit$y[, 1] * fit$frame$yval[fit$where])[stagec$pgstat == 0])"""
    )
    result = fit.evaluate(STAGEC.query("pgstat == 0"))
    assert_allclose([result.events, result.expected, result.deviance], np.ravel(expected) * [0, 1, 2])


@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_the_last_hazard_goes_on_after_the_last_training_time(tmp_path):
    # One event in 1 * 3 years lived up to time 1, and then one in 1 + 3 years.
    fit = rpart("Surv(t, s) ~ x", pd.DataFrame({"t": [1, 2, 4], "s": [1, 1, 0], "x": range(3)}), xval=0)
    fit.save(tmp_path / "fit.json")
    for model in (fit, load(tmp_path / "fit.json")):
        for time, hazard in ((0.5, 0.5 / 3), (3, 1 / 3 + 2 / 4), (41, 1 / 3 + 40 / 4)):
            table = model.leaf_report(pd.DataFrame({"t": [time], "s": [0], "x": [0]}))
            assert table["exposure"].item() == pytest.approx(hazard)


def test_late_entry_subtracts_the_hazard_before_it():
    fit = sample_fit("start and stop", sample_data(1))
    new = sample_data(2)
    middle = (new["start"] + new["time"]) / 2
    halves = pd.concat([new.assign(time=middle, status=0), new.assign(start=middle)])
    assert_allclose(fit.leaf_report(halves)["exposure"], fit.leaf_report(new)["exposure"])


def test_the_file_holds_no_time_but_the_pooled_event_times(saved):
    starts = json.loads(saved.read_text("utf-8"))["model"]["method"]["baseline"]["starts"]
    assert starts == [0, *np.unique(STAGEC.query("pgstat == 1")["pgtime"])[:-1]]


def test_without_a_baseline_only_what_needs_none_is_given(fit):
    old = replace(fit, training=None, splitter=replace(fit.splitter, baseline=None))
    with pytest.warns(RpartWarning, match="holds no baseline hazard"):
        result = old.evaluate(STAGEC)
        assert result.leaves["observed"].isna().all()
    assert_allclose(
        result.metrics[["concordance", "events"]], fit.evaluate().metrics[["concordance", "events"]]
    )
    assert result.table["estimate"].drop(["concordance", "events", "calibration_slope"]).isna().all()
    assert_allclose(old.leaf_report(correct=False)[OBSERVED], fit.leaf_report(correct=False)[OBSERVED])


@pytest.mark.parametrize(
    ("starts", "rates"),
    [([], []), ([0, 1], [1]), ([0, 2, 1], [1, 1, 1]), ([1], [1]), ([0], [-1]), ([0], ["NaN"])],
)
def test_a_damaged_baseline_is_refused(starts, rates):
    with pytest.raises(ValueError, match="baseline hazard"):
        Baseline.from_plain({"starts": starts, "rates": rates})
