from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrpart import datasets, rpart
from pyrpart.analysis.quality.gains import gains
from tests.analysis.samples import sample_data, sample_fit

ROCR = """
    scored <- ROCR::prediction(score, is_event)
    gain <- ROCR::performance(scored, "tpr", "rpp")
    list(table = cbind(gain@alpha.values[[1]], gain@x.values[[1]], gain@y.values[[1]],
                       ROCR::performance(scored, "lift", "rpp")@y.values[[1]])[-1, , drop = FALSE],
         auc = ROCR::performance(scored, "auc")@y.values[[1]])
"""


def compare_with_rocr(oracle, fit, data, response, event, weights=None):
    result = gains(fit, data, event=event, weights=weights)
    rows = data if weights is None else data.loc[data.index.repeat(data[weights])]
    expected = oracle.value(
        ROCR, score=fit.predict(rows, "prob")[event].round(13), is_event=rows[response] == event
    )
    assert_allclose(result.table[["score", "share", "gain", "lift"]], expected["table"], 1e-11)
    assert_allclose(result.gini, 2 * expected["auc"] - 1, 1e-11)
    return result


@pytest.mark.parametrize("event", ["survived", "died"])
def test_titanic_against_rocr(recorded, event):
    titanic = datasets.load("ptitanic")
    fit = rpart("survived ~ .", titanic[::2], cp=0.002, minsplit=8, xval=0)
    result = compare_with_rocr(recorded, fit, titanic[1::2], "survived", event)
    assert result.table["nodes"].map(len).max() > 1 and result.event == event


@pytest.mark.parametrize("weights", [None, "whole"])
@pytest.mark.parametrize("name", ["three classes", "priors and losses"])
def test_one_class_of_three_against_rocr(recorded, name, weights):
    compare_with_rocr(recorded, sample_fit(name, sample_data(1)), sample_data(2), "three", "q", weights)


@pytest.mark.parametrize(
    ("formula", "method", "exposure"),
    [
        ("count ~ x + tied", "anova", "one"),
        ("cbind(time, count) ~ x + tied", "poisson", "time"),
        ("count ~ x + tied + offset(log(time))", "poisson", "time"),
    ],
)
def test_amounts_and_rates_by_every_pair_of_rows(formula, method, exposure):
    fit = rpart(formula, sample_data(1), method=method, xval=0)
    data = sample_data(2).assign(one=1.0)
    score = fit.predict(data).to_numpy()
    base, amount = ((data["uneven"] * data[name]).to_numpy() for name in (exposure, "count"))
    base, amount = base / base.sum(), amount / amount.sum()
    result = gains(fit, data, weights="uneven")
    above = score >= result.table["score"].to_numpy()[:, None]
    assert_allclose(result.table["share"], above @ base)
    assert_allclose(result.table["gain"], above @ amount)
    assert result.gini == pytest.approx(amount @ np.sign(score[:, None] - score) @ base)
    assert result.gini == pytest.approx(1 - 2 * np.trapezoid(result.lorenz["gain"], result.lorenz["share"]))


@pytest.fixture
def halves():
    data = pd.DataFrame(
        {"y": ["$a_$"] * 16 + ["b"] * 4 + ["$a_$"] * 8 + ["b"] * 32, "x": [0] * 20 + [1] * 40}
    )
    return gains(rpart("y ~ x", data, xval=0), event="$a_$")


def test_the_three_curves(halves):
    def first_line(kind):
        return halves.plot(kind).lines[0].get_xydata()

    assert_allclose(first_line(None), [[0, 0], [1 / 3, 2 / 3], [1, 1]], atol=1e-15)
    assert_allclose(first_line("lorenz"), [[0, 0], [2 / 3, 1 / 3], [1, 1]], atol=1e-15)
    assert_allclose(np.interp([0.1, 1 / 3, 2 / 3, 1], *first_line("lift").T), [2, 2, 1.25, 1], 1e-4)
    ax = halves.plot()
    assert_allclose(ax.lines[-1].get_xydata(), [[0, 0], [0.4, 1], [1, 1]])
    assert ax.get_ylabel() == "Share of all “$a_$”" and not ax.yaxis.label.get_parse_math()


@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_a_tree_with_no_split_gains_nothing():
    result = gains(rpart("y ~ x", {"y": [1, 2, 3], "x": [1, 2, 3]}))
    assert result.table[["n", "amount", "share", "gain", "lift"]].to_numpy().tolist() == [[3, 6, 1, 1, 1]]
    assert result.gini == 0 and "Gini index 0.000" in repr(result)


def test_what_has_no_gains_is_refused():
    data = sample_data(1)
    with pytest.raises(ValueError, match="Name the class of interest"):
        gains(sample_fit("three classes", data))
    with pytest.raises(ValueError, match="event must be one of the classes"):
        gains(sample_fit("two classes", data), event="Yes")
    with pytest.raises(ValueError, match=r"new data \(\d+ rows\) has none"):
        gains(sample_fit("two classes", data), data.assign(two="no"))
    with pytest.raises(ValueError, match="positive total"):
        gains(sample_fit("anova", data.assign(y=data["y"] - 5)))


@pytest.mark.filterwarnings("ignore:.*baseline")
def test_a_survival_model_without_its_baseline_says_so():
    fit = sample_fit("survival", sample_data(1), maxdepth=1)
    with pytest.raises(ValueError, match="baseline hazard"):
        gains(replace(fit, splitter=replace(fit.splitter, baseline=None)), sample_data(2))
