"""What a report's summary claims of a tree, and that it rarely claims it wrongly."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pyrpart import RpartWarning, rpart
from pyrpart.analysis.cases import observe
from pyrpart.reports import validation

DOUBT = "This tree is not shown to predict better than no split"
FAILURE = "The new data do not bear out"
SHIFT = "shares of the rows have shifted"


def steps(seed, means=(0, 2, 6, 8), n=400, shares=None):
    """Four leaves, which are nodes 4 to 7."""
    rng = np.random.default_rng(seed)
    x = rng.choice(4, n, p=shares)
    return pd.DataFrame({"x": x, "y": np.take(means, x) + rng.normal(size=n)})


@pytest.fixture(scope="module")
def fit():
    return rpart("y ~ x", steps(1), seed=1)


def test_new_rows_from_the_same_population_get_no_warning(summary, fit):
    words = summary(fit, steps(2))
    assert words.startswith("The tree divides") and "The tree predicts better than no split" in words
    assert "take the rows as independent" in words


def test_a_reversed_split_is_named(summary, fit):
    words = summary(fit, steps(2, (0, 2, 8, 6)))
    assert "The split of node 3, on x, is reversed: node 7 was above node 6" in words
    assert "of 4 leaves the prediction is outside" in words and "in nodes 6 and 7 the gap" in words
    assert words.startswith(FAILURE) and "predicts a mean" not in words and SHIFT not in words


def test_a_mean_that_is_off_is_given(summary, fit):
    new = steps(2, (1, 3, 7, 9))
    words = summary(fit, new)
    assert f"a mean of {fit.predict(new).mean():.2f}" in words and f"against {new['y'].mean():.2f}" in words
    assert "reversed" not in words


def test_shifted_shares_are_no_failure(summary, fit):
    new = steps(2, shares=[0.7, 0.1, 0.1, 0.1])
    old_share, new_share = ((each["x"] == 0).mean() for each in (steps(1), new))
    words = summary(fit, new)
    assert f"Node 4 has {old_share:.1%} of the training data and {new_share:.1%} of the new" in words
    assert FAILURE not in words


def test_events_predicted_against_observed(summary):
    rng = np.random.default_rng(1)
    x = rng.integers(0, 2, 600)
    old, new = ({"x": x, "y": rng.poisson(rate * (1 + 2 * x))} for rate in (1, 0.7))
    fit = rpart("y ~ x", old, method="poisson")
    assert f"predicts {fit.predict(new).sum():,.0f} events, against {new['y'].sum():,} observed" in summary(
        fit, new
    )


def test_a_breast_cancer_tree_from_rotterdam_fails_in_germany(summary, r):
    old = r.value("""with(subset(survival::rotterdam, nodes > 0), list(
        age = age, nodes = nodes, time = ifelse(recur, rtime, dtime), status = pmax(recur, death)))""")
    new = r.value("with(survival::gbsg, list(age = age, nodes = nodes, time = rfstime, status = status))")
    fit = rpart("Surv(time, status) ~ age + nodes", old, cp=0.001, xval=0).prune(nsplit=3)
    words = summary(fit, new)
    assert "It predicts 357 events, against 299 observed. In 3 of 4 leaves the prediction is outside" in words
    assert "The split of node 4, on age, is reversed" in words


@pytest.mark.parametrize("seed", range(8))
def test_the_verdict_on_new_data_is_the_paired_t_test(seed):
    old, new = (steps(each, (0, 0, 0.6, 0.6), 150) for each in (100, seed))
    fit = rpart("y ~ x", old, xval=0)
    savings = (new["y"] - old["y"].mean()) ** 2 - (new["y"] - fit.predict(new)) ** 2
    saving = validation.saving_over_root(fit, observe(fit, new, None, "error", ""))
    assert saving.root - saving.tree == pytest.approx(savings.mean())
    assert saving.is_clear == (stats.ttest_1samp(savings, 0, alternative="greater").pvalue < 0.025)


@pytest.mark.parametrize("with_new_data", [False, True])
def test_a_tree_of_pure_noise_says_so_first_and_claims_nothing(summary, with_new_data):
    old, new = (
        pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 3)), columns=list("yab"))
        for seed in (1, 2)
    )
    words = summary(rpart("y ~ .", old, seed=1), new if with_new_data else None)
    assert words.startswith(DOUBT) and "predicts better" not in words and "account for" not in words


def population(rng, kind, signal, grouped, n=400):
    """With groups, the five rows of a person share their predictors and much of their outcome."""
    size = 5 if grouped else 1
    x = rng.normal(size=(n // size, 4)).repeat(size, axis=0)
    score = signal * x[:, 0] + x[:, 3] + grouped * rng.normal(size=n) / 2
    data = pd.DataFrame(x[:, :3], columns=list("abc")).assign(person=np.arange(n) // size)
    time = rng.exponential(np.exp(-score))
    outcomes = {"anova": score, "class": score > 0, "probability": score > 1, "exp": time.clip(max=1)}
    return data.assign(y=outcomes[kind], status=time < 1)


def alarms(rng, kind, signal, grouped):
    formula = "Surv(y, status)" if kind == "exp" else "y"
    old, new = (population(rng, kind, signal, grouped) for _ in range(2))
    new["person"] += len(old)
    groups = "person" if grouped else None
    fit = rpart(f"{formula} ~ a + b + c", old, method=kind, cp=0, maxdepth=3, xval=0, groups=groups)
    cases = observe(fit, new, None, "error", "")
    event = fit.splitter.event_position(None)
    return {
        "beats": validation.saving_over_root(fit, cases).is_clear,
        "total": validation.calibration(fit, cases, event).is_off,
        "leaves": bool(validation.changed_leaves(fit, cases, None)),
        "reversed": any(validation.reversed_splits(fit, cases, None)),
        "shares": not validation.shifted_shares(fit, cases).empty,
    }


@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_false_alarms_are_rare():
    rng = np.random.default_rng(1)
    kinds = ("anova", "class", "probability", "exp")
    found = pd.DataFrame([alarms(rng, kind, 0, grouped) for kind in kinds for grouped in (False, True) * 2])
    # At a rate of 1%, two in 16 would come once in 100 tries.
    assert found.sum().max() <= 1


def test_the_training_rows_are_not_called_new(page, fit):
    made = page(fit, steps(1).sample(frac=1, random_state=1))
    assert "are the training rows, so they test nothing" in made.text
    assert "new data" not in made.text.lower() and made.rows == page(fit).rows


def test_rows_that_were_trained_on_are_counted(summary, fit):
    with pytest.warns(RpartWarning, match="grown on 100"):
        words = summary(fit, pd.concat([steps(1)[:100], steps(2).rename(index=lambda row: row + 400)]))
    assert "Of the 500 rows of new data, 100 are training rows" in words and "cannot tell" in words


def test_a_weighted_fit_on_unweighted_rows_says_so(summary):
    old, new = (steps(seed).assign(w=np.tile([1, 2], 200)) for seed in (1, 2))
    fit = rpart("y ~ x", old, weights="w", xval=0)
    assert "grown with weights, and the new rows have none" in summary(fit, new, weights=1)
    assert "grown with weights" not in summary(fit, new, weights="w")


def test_the_groups_are_named(summary):
    fit = rpart("y ~ x", steps(1).assign(clinic=np.arange(400) // 10), groups="clinic", xval=0)
    assert "The rows are grouped by clinic" in summary(fit)
