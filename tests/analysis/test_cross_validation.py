import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyrpart import cross_validate, datasets, depth_curve, prune, rpart, set_seed, stability
from tests.analysis.samples import CALLS, sample_data, sample_fit


def test_repeats_are_r_with_those_seeds(recorded):
    expected = recorded.value(
        """set.seed(7); seeds <- sample(.Machine$integer.max, 4, replace = TRUE)
        one <- function(s, column) { set.seed(s); rpart(Price ~ ., cu.summary)$cptable[, column] }
        list(seeds = seeds, xerror = t(sapply(seeds, one, "xerror")), xstd = t(sapply(seeds, one, "xstd")))"""
    )
    result = cross_validate(rpart("Price ~ .", datasets.load("cu.summary")), 4, seed=7)
    assert_array_equal(result.choices["seed"], expected["seeds"])
    assert_allclose(result.xerror, expected["xerror"], 1e-9)
    assert_allclose(result.xstd, expected["xstd"], 1e-9)
    assert_allclose(result.cptable["xerror"], expected["xerror"].mean(axis=0), 1e-9)
    assert_allclose(result.cptable["spread"], expected["xerror"].std(axis=0, ddof=1), 1e-9)


@pytest.mark.parametrize("weights", [None, "uneven"])
@pytest.mark.parametrize("name", CALLS)
def test_each_repeat_is_a_fit_with_its_seed(name, weights):
    data = sample_data(1)
    result = cross_validate(sample_fit(name, data, weights=weights, xval=5), 3, seed=2)
    for repeat, (seed, least, within) in result.choices.iterrows():
        fit = sample_fit(name, data, weights=weights, xval=5, seed=seed)
        assert_array_equal(result.xerror.loc[repeat], fit.cptable["xerror"])
        assert [least, within] == [prune(fit, rule).cptable["nsplit"].iloc[-1] for rule in ("min", "1se")]
    for rule in ("min", "1se"):
        shares = result.choices[rule].value_counts(normalize=True)
        assert_allclose(result.cptable[rule], shares.reindex(result.cptable["nsplit"], fill_value=0))


def test_the_choice_from_the_mean_errors():
    result = cross_validate(sample_fit("anova", sample_data(2), cp=0.001), 5, seed=1)
    table = result.cptable
    best = table.loc[table["xerror"].idxmin()]
    assert result.nsplit("min") == best["nsplit"]
    assert result.nsplit("1se") == table.loc[table["xerror"] <= best["xerror"] + best["xstd"], "nsplit"].min()


@pytest.mark.parametrize("y", [[1.0] * 30, range(30)])
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_a_tree_with_no_split(y):
    result = cross_validate(rpart("y ~ x", {"y": y, "x": range(30)}, cp=1), 2)
    assert result.nsplit() == 0 and result.cptable["min"].tolist() == [1]


def resampled(**how):
    fit = sample_fit("survival", sample_data(3, 400))
    return [
        cross_validate(fit, 6, **how).xerror,
        stability(fit, 8, **how).importance,
        depth_curve(fit, depths=3, **how).table,
        depth_curve(fit, sample_data(4), depths=3, **how).table,
    ]


def assert_same(tables, others):
    for table, other in zip(tables, others, strict=True):
        pd.testing.assert_frame_equal(table, other, check_exact=True)


def test_results_follow_the_seed_and_not_the_workers():
    alone = resampled(seed=1, n_jobs=1)
    assert_same(alone, resampled(seed=1, n_jobs=3))
    assert not any(one.equals(other) for one, other in zip(alone[:3], resampled(seed=2), strict=False))
    set_seed(1)
    assert resampled()[0].equals(alone[0])


def test_a_dask_cluster_gives_the_same_results():
    distributed = pytest.importorskip("distributed")
    alone = resampled(seed=1, n_jobs=1)
    cluster = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.Client(**cluster) as client, joblib.parallel_config("dask"):
        with distributed.get_task_stream(client) as stream:
            assert_same(alone, resampled(seed=1))
        assert len(stream.data) >= 4


def test_progress_shows_only_when_asked_for(capsys):
    resampled()
    assert "%" not in capsys.readouterr().err
    resampled(progress=True)
    shown = capsys.readouterr().err
    assert all(f"{name} 100%" in shown for name in ("cross_validate", "stability", "depth_curve"))


def test_bad_requests(reloaded):
    data = sample_data(1)
    fit = sample_fit("anova", data)
    with pytest.raises(ValueError, match="repeats must be a whole number"):
        cross_validate(fit, 0)
    with pytest.raises(ValueError, match="xval of 2 or more"):
        cross_validate(fit, xval=1)
    with pytest.raises(ValueError, match="same folds in every repeat"):
        cross_validate(sample_fit("anova", data, xval=np.arange(len(data)) % 3))
    with pytest.raises(TypeError, match="Did you mean 'repeats'"):
        cross_validate(fit, repeat=3)
    for verb in (cross_validate, stability, depth_curve):
        with pytest.raises(ValueError, match=f"{verb.__name__} needs the training rows"):
            verb(reloaded(fit))


def test_a_pruned_fit_is_judged_on_the_sizes_that_it_was_grown_with():
    grown = sample_fit("anova", sample_data(1))
    expected = cross_validate(grown, 2, 3, seed=1).cptable
    assert cross_validate(grown.prune(nsplit=1), 2, 3, seed=1).cptable.equals(expected)


def test_a_forced_split_that_was_snipped_is_not_held():
    data = datasets.load("ptitanic")
    snipped = rpart("survived ~ .", data).force_split(1, "age < 18").force_split(3, "parch < 1").snip(3)
    result = cross_validate(snipped, 2, seed=1)
    for repeat, seed in result.choices["seed"].items():
        table = rpart("survived ~ .", data, seed=seed).force_split(1, "age < 18").cptable
        assert_array_equal(result.cptable["nsplit"], table["nsplit"])
        assert_allclose(result.xerror.loc[repeat], table["xerror"])
