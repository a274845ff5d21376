"""What is said of training rows holds although the tree chose its leaves. See also benchmarks/honesty.py."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.honesty import leaf_claims
from benchmarks.populations import Setting, made_up_table
from pyrpart import RpartWarning, caret, compare_survival, datasets, leaf_report, rpart, runif, set_seed
from pyrpart.analysis.cases import observe
from pyrpart.analysis.honest import corrections, verdict
from pyrpart.analysis.leaf_report import node_table
from pyrpart.inference.intervals import Mean, PositiveMean, Rate, Share
from pyrpart.rbase.random import Stream
from tests.analysis.samples import CALLS, sample_data, sample_fit

pytestmark = pytest.mark.filterwarnings("ignore:The tree has no split")
LIMITS = ["corrected", "lower", "upper"]


@pytest.mark.parametrize("family", [Share, Mean, PositiveMean, Rate])
def test_distance_is_the_reverse_of_below(family):
    rng = np.random.default_rng(0)
    estimate = family(rng.uniform(0.1, 0.9, 50), rng.integers(20, 90, 50), rng.uniform(0.1, 1, 50), 1.5)
    z = rng.uniform(-3, 3, 50)
    assert_allclose(estimate.distance(estimate.below(z)), z, 1e-7)
    assert_allclose(estimate.below(0.0), estimate.value)


@pytest.mark.parametrize(
    ("kind", "grouped"),
    [(kind, False) for kind in ("anova", "class", "probability", "poisson", "exp", "gamma", "tweedie")]
    + [("anova", True), ("class", True)],
)
@pytest.mark.filterwarnings("ignore:.*have the labels of training groups")
def test_corrected_limits_cover_where_plain_ones_do_not(kind, grouped):
    setting = Setting(kind, "weak", 300, arguments={"xval": 0, "groups": "person" if grouped else None})
    population = made_up_table(0.4, grouped, 8000)
    rng = np.random.default_rng(1)
    fits = [setting.fit(setting.sample(population, rng), seed) for seed in range(10)]
    found = [leaf_claims(fit, population, None) for fit in fits]
    mean = {name: np.nanmean(np.concatenate([each[name] for each in found])) for name in found[0]}
    assert mean["plain"] < 0.88 < mean["corrected"]
    assert mean["error"] < 0.8 * mean["plain error"]
    assert np.nanmedian(np.concatenate([each["width"] for each in found])) < 1.5


def test_the_figures_are_the_same_every_time_and_leave_r_s_stream_alone():
    data = sample_data(1)
    set_seed(5)
    first = leaf_report(sample_fit("survival", data)), compare_survival(sample_fit("survival", data)).p_value
    assert runif(1) == Stream(5).uniform(1)
    pd.testing.assert_frame_equal(
        leaf_report(sample_fit("survival", data, n_jobs=1)), first[0], check_exact=True
    )
    assert compare_survival(sample_fit("survival", data)).p_value == first[1]


def test_the_refits_are_made_once_and_only_when_asked(monkeypatch):
    calls = []
    refit = corrections.quick_refit
    monkeypatch.setattr(corrections, "quick_refit", lambda *given: calls.append(1) or refit(*given))
    fit = sample_fit("three classes", sample_data(1))
    leaf_report(fit, correct=False)
    leaf_report(fit, sample_data(2))
    assert not calls
    leaf_report(fit)
    leaf_report(fit, level=0.8, event="q")
    assert len(calls) == 30


@pytest.mark.parametrize("name", ["anova", "two classes", "poisson", "tweedie"])
def test_corrections_do_not_depend_on_the_unit_of_the_weights(name):
    parms = {"parms": {"shrink": 0}} if name == "poisson" else {}
    first, second = (
        sample_fit(name, sample_data(1), weights=f"uneven * {unit}", **parms) for unit in (1, 1024)
    )
    assert_allclose(leaf_report(first)[LIMITS], leaf_report(second)[LIMITS], 1e-9)


def test_a_cut_that_was_typed_needs_no_correction():
    fit = sample_fit("anova", sample_data(1)).force_split(1, "x < 0").prune(nsplit=1)
    table = leaf_report(fit)
    assert_allclose(table[LIMITS], leaf_report(fit, correct=False)[["observed", "lower", "upper"]])


@pytest.mark.parametrize("name", CALLS)
def test_an_inner_node_is_the_leaf_that_snipping_makes_it(name):
    fit, new = sample_fit(name, sample_data(1), maxdepth=3), sample_data(2)
    table = node_table(fit, observe(fit, new, None, "error", ""), 0.9, None)
    snipped = leaf_report(fit.snip([2, 3]), new, level=0.9).drop(columns="rule").loc[[2, 3]]
    pd.testing.assert_frame_equal(table.loc[[2, 3]], pd.DataFrame(snipped))


@pytest.mark.parametrize("grouped", [False, True])
def test_the_verdict_is_rarely_wrong_on_noise_and_finds_a_signal(monkeypatch, grouped):
    monkeypatch.setattr(verdict, "N_SHUFFLES", 19)
    setting = Setting("class", "noise", 400, arguments={"groups": "person" if grouped else None})
    rng = np.random.default_rng(0)

    def holds(strength, count):
        population = made_up_table(strength, grouped, 8000)
        fits = (setting.fit(setting.sample(population, rng), seed).prune("1se") for seed in range(count))
        return sum(verdict.beats_no_split(fit).holds for fit in fits)

    # Five or more false alarms in 40 would have a chance of under 5%.
    assert holds(0.0, 40) < 5
    assert holds(1.5, 10) >= 8


def test_shuffles_of_survival_find_nothing_in_noise_where_the_log_rank_test_does(monkeypatch):
    monkeypatch.setattr(verdict, "N_SHUFFLES", 19)
    fits = [
        rpart("Surv(time, status) ~ x2 + x3", made_up_table(0, False, 150, seed), xval=0)
        for seed in range(20)
    ]
    assert sum(compare_survival(fit, correct=False).p_value <= 0.05 for fit in fits) >= 18
    assert sum(compare_survival(fit).p_value <= 0.05 for fit in fits) <= 3
    assert compare_survival(rpart("Surv(pgtime, pgstat) ~ .", datasets.load("stagec"))).p_value == 0.05


def test_weights_that_balance_the_classes_raise_no_alarm(monkeypatch):
    monkeypatch.setattr(verdict, "N_SHUFFLES", 19)
    tables = [made_up_table(0, False, 200, seed) for seed in range(20)]
    fits = [rpart("rare ~ x2 + x3", each, "ifelse(rare == 'yes', 7, 1)", xval=0) for each in tables]
    assert sum(verdict.beats_no_split(fit).holds for fit in fits) <= 3


def test_counts_are_shuffled_one_by_one():
    table = pd.DataFrame({"x": [0, 0, 1, 1], "y": ["no", "yes"] * 2})
    for counts, is_real in ([600, 400, 400, 600], True), ([51, 49, 49, 51], False):
        fit = rpart("y ~ x", table, counts, weights_are_counts=True, minsplit=2, xval=0)
        assert verdict.beats_no_split(fit).holds is is_real


def test_a_shuffle_gives_each_group_the_outcomes_of_one_other():
    groups = np.random.default_rng(0).permutation(np.arange(60).repeat(np.arange(60) % 3 + 1))
    donors = verdict._Shuffler(len(groups), groups).donors(Stream(1))
    assert sorted(donors) == list(range(len(groups)))
    assert pd.Series(groups[donors]).groupby(groups).nunique().eq(1).all()
    assert np.mean(groups[donors] == groups) < 0.2


def is_new(fit, rows):
    return observe(fit, rows, None, "error", "").is_new


@pytest.mark.parametrize("name", ["anova", "two classes", "survival"])
def test_training_rows_are_recognised(name, reloaded):
    data = sample_data(1, gaps=0)
    fit = sample_fit(name, data)
    shuffled = data.sample(frac=1, random_state=1)
    for rows in (data, shuffled, shuffled.reset_index(drop=True), data.to_dict("list")):
        assert not is_new(fit, rows) and not is_new(reloaded(fit), rows)
    pd.testing.assert_frame_equal(leaf_report(fit, shuffled), leaf_report(fit))
    other = sample_data(2, gaps=0)
    replicate = data.assign(**other[["y", "two", "time", "status"]])
    assert all(is_new(each, rows) for each in (fit, reloaded(fit)) for rows in (other, replicate))
    with pytest.warns(RpartWarning, match="grown on 100 of the 150 rows of newdata"):
        cases = observe(sample_fit(name, data[:100]), data, None, "error", "")
    assert cases.description == "new data (150 rows, 100 of them from the training data)"


def test_new_rows_of_a_few_categories_are_not_taken_for_old_ones():
    rng = np.random.default_rng(0)
    old, new = (pd.DataFrame(rng.integers(0, 2, (n, 3)), columns=list("aby")) for n in (400, 100))
    assert observe(rpart("y ~ a + b", old, cp=0), new, None, "error", "").n_seen == 0


def test_the_training_table_loses_the_rows_that_the_fit_left_out():
    titanic = datasets.load("ptitanic")
    fit = rpart("survived ~ .", titanic, na_action="omit")
    pd.testing.assert_frame_equal(leaf_report(fit, titanic), leaf_report(fit))
    assert fit.evaluate(titanic, by="sex").by_group["n"].sum() == titanic["age"].count()


def test_the_verdict_on_a_table_of_counts_is_that_on_its_cases():
    cells = datasets.load("ptitanic").value_counts(["pclass", "sex", "survived"]).reset_index()
    fit = rpart("survived ~ pclass + sex", cells, "count", weights_are_counts=True, minsplit=2, seed=1)
    assert fit.cptable["xerror"].iloc[-1] > 1
    assert verdict.beats_no_split(fit).holds


def test_a_rate_s_interval_allows_for_overdispersion():
    rng = np.random.default_rng(0)
    fit = rpart("y ~ x", {"x": [0, 1] * 20, "y": [1, 9] * 20}, method="poisson", xval=0)
    covered = {True: [], False: []}
    for _ in range(60):
        # Negative binomial counts with a mean of 4 and a variance of 20.
        new = {"x": np.arange(300) % 2, "y": rng.negative_binomial(1, 0.2, 300)}
        for correct, hits in covered.items():
            hits.extend(leaf_report(fit, new, correct=correct).eval("lower < 4 < upper"))
    assert np.mean(covered[False]) < 0.75 and np.mean(covered[True]) > 0.9


def test_survival_of_all_or_none_at_a_time_still_has_an_interval():
    from scipy import stats

    stagec = datasets.load("stagec")
    fit = rpart("Surv(pgtime, pgstat) ~ .", stagec[::2], cp=0.05, xval=0)
    table = fit.evaluate(stagec[1::2], times=[1, 2]).survival.query("observed == 1")
    wilson = [stats.binomtest(n, n).proportion_ci(method="wilson").low for n in table["at risk"]]
    assert len(table)
    assert_allclose(table["lower"], wilson)


def test_training_rows_are_recognised_without_their_labels_or_their_last_digits():
    data = sample_data(1, gaps=0)
    assert not is_new(sample_fit("anova", data), data.astype({"x": np.float32, "y": np.float32}))
    mixed = data.sample(frac=1, random_state=1).reset_index(drop=True)
    with pytest.warns(RpartWarning, match="grown on 100 of the 150 rows"):
        assert is_new(sample_fit("two classes", data[:100]), mixed)


def test_up_sampled_noise_is_not_certified():
    noise = made_up_table(0, False, 400)[["rare", "x2", "x3"]]
    set_seed(1)
    plan = caret.train_control("none", sampling="up")
    fit = caret.train("rare ~ .", noise, tr_control=plan, tune_grid=[0.005]).final_model
    assert fit.evaluate().auc > 0.8 and fit.evaluate(xval=10).auc < 0.62
    assert not verdict.beats_no_split(fit).holds
    with pytest.warns(RpartWarning, match="grown on 400 of the 400 rows"):
        fit.evaluate(noise)
