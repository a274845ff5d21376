"""Every bound and margin, against the gains of R's arithmetic cut by cut. The kernels run as Python."""

import itertools

import numpy as np
import pytest

from pyrpart import rpart
from pyrpart.engine.cart import best_split
from pyrpart.engine.criteria.amounts import _likelihood_term
from pyrpart.engine.criteria.interface import score, unsplit_score
from pyrpart.engine.histograms import bin_splits, binning
from pyrpart.engine.nodes.row_lists import size_of
from pyrpart.engine.nodes.running_sums import gather, move_rows, new_running_sums, start_high
from pyrpart.engine.nodes.workspace import is_summed, rows_by
from pyrpart.engine.shortcuts.close_calls import can_report
from pyrpart.engine.shortcuts.screening import lay_blocks
from pyrpart.engine.shortcuts.switches import NEVER, Shortcuts, using
from pyrpart.kernels.compiling import interpreted

pytestmark = pytest.mark.filterwarnings("ignore:The tree has no split")

CRITERIA = {
    "anova": ("amount", {}),
    "anova far from 0": ("I(amount + 1e6)", {}),
    "gini": ("two", {"parms": {"prior": [0.3, 0.7]}}),
    "information": ("two", {"parms": {"split": "information"}}),
    "gini of four": ("four", {"parms": {"prior": [0.1, 0.2, 0.3, 0.4]}}),
    "information of four": ("four", {"parms": {"split": "information"}}),
    "poisson": ("cbind(time, events)", {}),
    "tweedie": ("I(amount * events)", {"method": "tweedie", "parms": {"power": 1.7}}),
    "gamma": ("amount", {"method": "gamma"}),
}


def table(seed, n=260):
    """Skewed, with weights a hundredfold apart, and with the signal bunched inside bins and at the ends."""
    rng = np.random.default_rng(seed)
    fine = rng.random(n)
    signal = np.sin(60 * fine) + 3 * (fine > 0.98) + rng.normal(size=n) / 3
    return {
        "fine": np.where(rng.random(n) < 0.1, np.nan, fine),
        "few": rng.integers(9, size=n),
        "level": rng.choice(list("abcde"), n),
        "amount": np.exp(signal),
        "two": np.where(signal > 0, "yes", "no"),
        "four": np.array(list("wxyz"))[np.digitize(signal, [-0.7, 0, 0.7])],
        "time": rng.uniform(0.1, 2, n),
        "events": rng.poisson(np.exp(signal - 0.5)),
        "w": rng.lognormal(0, 1.2, n) if seed % 2 else np.ones(n),
    }


def gain_of(target, rows, is_low):
    """The gain of moving these rows to the low side, in their order."""
    running = new_running_sums(len(rows), len(target.altered_prior))
    mass = gather(target, rows, running)
    unsplit = unsplit_score(target, running.total, mass)
    balance = start_high(running, mass, len(rows))
    for i in np.flatnonzero(is_low):
        balance = move_rows(running, i, i + 1, balance)
    return score(target, running.low, running.high, *balance[:2]) - unsplit


def gains_along(target, column, rows, minbucket):
    """By number of low rows, the gain of every allowed cut, summed as in R."""
    running = new_running_sums(len(rows), len(target.altered_prior))
    mass = gather(target, rows, running)
    unsplit = unsplit_score(target, running.total, mass)
    balance = start_high(running, mass, len(rows))
    gains = {}
    for n_low in range(1, len(rows) - minbucket + 1):
        balance = move_rows(running, n_low - 1, n_low, balance)
        gain = score(target, running.low, running.high, *balance[:2]) - unsplit
        if n_low >= minbucket and column[rows[n_low - 1]] != column[rows[n_low]] and not np.isnan(gain):
            gains[n_low] = gain
    return gains


def check_bounds(inputs, work, node, var):
    """The number of candidates whose gain was held against its own bound."""
    column = inputs.data.x[var]
    rows = rows_by(inputs, work, node, var)
    minbucket = inputs.settings.minbucket
    if inputs.data.levels[var]:
        levels = np.unique(column[rows])
        divisions = [each for size in (1, 2) for each in itertools.combinations(levels, size)]
        sides = [np.isin(column[rows], each) for each in divisions]
        gains = [
            gain_of(inputs.target, rows, each)
            for each in sides
            if min(each.sum(), (~each).sum()) >= minbucket
        ]
        assert not any(gain > work.found.bound[var] for gain in gains)
        return len(gains)
    gains = gains_along(inputs.target, column, rows, minbucket)
    if is_summed(inputs, node, var):
        n_groups = bin_splits._group_bins(inputs, work, node, var).n_groups
        bounds = bin_splits._bounds_of(inputs, work, var, n_groups)
        box_ends = work.groups.size[:n_groups].cumsum()
    else:
        blocks = lay_blocks(len(rows), minbucket, len(inputs.target.altered_prior), work.screen.edges)
        bounds = work.screen.bounds[var]
        box_ends = work.screen.edges[1 : blocks + 1]
    for n_low, gain in gains.items():
        assert gain <= bounds[box_ends.searchsorted(n_low)] <= work.found.bound[var]
    return len(gains)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("way", ["sums", "sorted rows"])
@pytest.mark.parametrize("seed", range(2))
def test_no_gain_passes_its_bound_and_no_estimate_its_error(criterion, way, seed, monkeypatch):
    bound_predictors = best_split.bound_predictors
    estimate_split = bin_splits._estimate_split
    checked = {"bounds": 0, "estimates": 0}

    def checked_bounds(inputs, work, node, slack):
        bound_predictors(inputs, work, node, slack)
        if size_of(node) >= inputs.shortcuts.screening_from:
            checked["bounds"] += sum(check_bounds(inputs, work, node, var) for var in range(3))

    def checked_estimate(inputs, work, node, var, slack, floor):
        exact = best_split.gain_from_rows(inputs, work, node, var, inputs.settings.minbucket)
        estimate = estimate_split(inputs, work, node, var, slack, floor)
        if estimate.is_sure and exact > floor:
            assert abs(estimate.gain - exact) <= estimate.error < 1e-3 * exact
            checked["estimates"] += 1
        return estimate

    monkeypatch.setattr(best_split, "bound_predictors", checked_bounds)
    monkeypatch.setattr(bin_splits, "_estimate_split", checked_estimate)
    monkeypatch.setattr(binning, "_ROWS_A_QUANTILE_BIN", 1)
    shortcuts = Shortcuts(histograms_from=0 if way == "sums" else NEVER, quantile_bins_from=0)
    response, arguments = CRITERIA[criterion]
    settings = {"weights": "w", "minbucket": 1 + 4 * seed, "maxdepth": 2, "cp": 0.001, "xval": 0}
    with interpreted(), using(shortcuts):
        rpart(f"{response} ~ fine + few + level", table(seed), **arguments, **settings)
    assert checked["bounds"] > 200
    assert checked["estimates"] > 0 or way == "sorted rows"


def test_the_rational_bound_on_a_likelihood_term():
    ratio = np.concatenate([np.linspace(1e-9, 3, 3001), np.geomspace(3, 1e6, 100)])
    bounds = np.array([_likelihood_term(each - 1, 1.0) for each in ratio])
    assert (ratio * np.log(ratio) - (ratio - 1) <= bounds + 1e-15).all()
    along = np.array([_likelihood_term(each, 1.0) for each in np.linspace(-3, 3, 601)])
    assert (np.diff(along, 2) >= -1e-12).all()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("split", ["gini", "information"])
def test_branch_and_bound_finds_the_best_subset(split, seed):
    rng = np.random.default_rng(seed)
    n = [60, 400, 1500][seed % 3]
    levels = rng.integers(14, size=n)
    classes = (rng.integers(3 + seed % 2, size=n) + (levels % 3) * (rng.random(n) < 0.1 * (seed % 4))) % 4
    data = {"y": np.array(list("wxyz"))[classes], "g": np.array(list("abcdefghijklmn"))[levels]}
    fit = rpart("y ~ g", data, parms={"split": split}, maxdepth=1, cp=-1, xval=0, minbucket=5)

    def impurity(counts):
        shares = counts / counts.sum(axis=-1, keepdims=True)
        terms = (
            shares * (1 - shares) if split == "gini" else -shares * np.log(np.where(shares > 0, shares, 1))
        )
        return counts.sum(axis=-1) * terms.sum(axis=-1)

    counts = np.zeros((14, 4))
    np.add.at(counts, (levels, classes), 1)
    low = ((np.arange(1, 2**13)[:, None] >> np.arange(14)) & 1) @ counts
    low = low[np.minimum(low.sum(axis=1), n - low.sum(axis=1)) >= 5]
    gains = impurity(counts.sum(axis=0)) - impurity(low) - impurity(counts.sum(axis=0) - low)
    assert fit.splits["improve"].iloc[0] == pytest.approx(gains.max(), rel=1e-9)


def test_a_short_decimal_from_a_small_node_is_not_taken_from_sums():
    class Inputs:
        class data:
            x = np.empty((1, 5000))

        shortcuts = Shortcuts()

    assert can_report(Inputs, 0.81253172631, 1e-12, 16, True)
    assert not can_report(Inputs, 0.8125 + 1e-15, 1e-12, 16, True)
    assert not can_report(Inputs, 0.81253172631, 1e-6, 16, True)
