"""What a fit that was cut back remembers, forgets and refuses."""

import math
import re

import numpy as np
import pytest

from pyrpart import RpartWarning, datasets, load, rpart
from pyrpart.model.cp_table import choose_row, one_se_threshold

NAN = math.nan


@pytest.fixture(scope="module")
def grown():
    return rpart("survived ~ .", datasets.load("ptitanic"), cp=0.001, seed=1)


def leaves(fit):
    return int(fit.tree.is_leaf.sum())


def holding(fit, node):
    """The fit with the split that it chose at ``node`` forced."""
    return fit.force_split(node, fit.frame["var"][node])


@pytest.mark.parametrize(
    ("xerror", "xstd", "threshold", "rows"),
    [
        ([1, 0.55, 0.5, 0.5], [0.3, 0.3, 0.1, 0.3], 0.6, (2, 1)),
        ([NAN, 0.9, 0.5, NAN], [NAN, 0.1, 0.25, NAN], 0.75, (2, 2)),
        ([1, 0.5], [0.1, NAN], 0.5, (1, 1)),
        ([NAN, NAN], [NAN, NAN], NAN, (0, 0)),
    ],
)
def test_the_rules_pass_over_nan(xerror, xstd, threshold, rows):
    errors = np.array([xerror, xstd])
    assert one_se_threshold(*errors) == pytest.approx(threshold, nan_ok=True)
    assert (choose_row(*errors, "min"), choose_row(*errors, "1se")) == rows


def test_a_pruned_fit_remembers_the_grown_table(grown, recorded, tmp_path):
    best, within = recorded.value(
        "data(ptitanic, package = 'rpart.plot'); set.seed(1);"
        "t <- rpart(survived ~ ., ptitanic, cp = .001)$cptable;"
        "b <- which.min(t[, 4]); unname(t[c(b, which(t[, 4] <= t[b, 4] + t[b, 5])[1]), 2]) + 1"
    )
    grown.prune("min").prune(nsplit=4).snip(2).save(tmp_path / "fit.json")
    for fit in (grown.prune("1se"), load(tmp_path / "fit.json")):
        table = fit.grown_cp_table
        assert table.to_frame().equals(grown.cptable)
        assert len(fit.cptable) < len(table)
        assert [table.nsplit[table.choose_row(rule)] + 1 for rule in ("min", "1se")] == [best, within]


def test_a_rule_chooses_once(grown):
    pruned = grown.prune("1se")
    assert pruned.prune("1se") is pruned
    with pytest.warns(RpartWarning, match="chooses nsplit=18, but this fit was already pruned to 5"):
        assert pruned.prune("min") is pruned


def test_snipping_takes_away_the_credit_of_the_splits_removed(grown):
    stump = grown.snip([2, 3])
    alone = rpart("survived ~ .", datasets.load("ptitanic"), maxdepth=1, xval=0)
    assert stump.variable_importance.equals(alone.variable_importance)
    assert "pclass" not in stump.variable_importance


@pytest.mark.parametrize(
    ("toss", "message"),
    [
        (2, "Node 2 is already a leaf. To remove it, snip its parent, node 1"),
        ([2, 3], "Nodes 2, 3 are already leaves. To remove them, snip their parent, node 1"),
    ],
)
def test_leaves_alone_cannot_be_snipped(grown, toss, message):
    with pytest.raises(ValueError, match=message):
        grown.prune(nsplit=1).snip(toss)


def test_pruning_keeps_forced_splits_and_the_path_to_them(grown, tmp_path):
    holding(grown, 5).save(tmp_path / "fit.json")
    for fit in (holding(grown, 5), load(tmp_path / "fit.json")):
        for cp in (0.5, math.inf):
            assert fit.prune(cp).frame.index.tolist() == [1, 2, 4, 5, 10, 11, 3]
            assert fit.prune(cp).printed_call.endswith('|>\n    force_split(5, "sibsp")')
        with pytest.raises(ValueError, match="need nsplit=3, more than nsplit=2"):
            fit.prune(nsplit=2)


def test_snipping_a_forced_split_frees_the_path_to_it(grown):
    fit = holding(grown, 5).snip(5)
    assert not fit.forced
    assert "force_split" not in fit.printed_call
    # The root's split saves more than any below it, so its complexity is its own saving.
    risk = grown.frame["dev"]
    assert fit.frame.loc[1, "complexity"] == pytest.approx(1 - (risk[2] + risk[3]) / risk[1])
    assert [leaves(fit.prune(nsplit=size)) for size in (0, 1)] == [1, 2]
    assert holding(grown, 5).snip(3).forced == holding(grown, 5).forced


def test_a_user_method_without_error_is_told_to_add_one():
    method = {
        "eval": lambda y, wt, parms: (y.mean(), y.var() * len(y)),
        "split": lambda y, wt, x, parms, continuous: (
            np.cumsum(y - y.mean())[:-1] ** 2,
            -np.ones(len(y) - 1),
        ),
    }
    with pytest.raises(ValueError, match=r"adding to the method a function error\(y, prediction, parms\)"):
        rpart("Mileage ~ Weight", datasets.load("car.test.frame"), method=method).prune("1se")


def follow(call, grown):
    """Take the steps of a call's pipe, reading only its text."""
    for step in call.split(" |>\n    ")[1:]:
        if nodes := re.fullmatch(r"snip.rpart\(toss = c\((.*)\)\)", step):
            grown = grown.snip([int(node) for node in nodes[1].split(",")])
        else:
            grown = eval(f"grown.{step}")
    return grown


@pytest.mark.parametrize("seed", range(6))
def test_the_call_gives_the_very_tree(seed):
    rng = np.random.default_rng(seed)
    data = {"x": rng.normal(size=600), "z": rng.normal(size=600)}
    data["y"] = data["x"] + rng.normal(size=600)
    grown = rpart("y ~ x + z", data, cp=0.001, seed=1)
    for nsplit in grown.cptable["nsplit"]:
        fit = grown.prune(nsplit=nsplit)
        assert follow(fit.call, grown).frame.equals(fit.frame)
        assert len(fit.pruning_text) < len("pruned at cp 0.00123456")
    edited = grown.prune(nsplit=12).force_split(2, "z < 0").snip(3).prune("min")
    assert follow(edited.call, grown).frame.equals(edited.frame)


def test_r_runs_the_call_of_a_pruned_fit(r):
    ptitanic = datasets.load("ptitanic")
    fit = rpart("survived ~ .", ptitanic, cp=0.001, seed=1).prune("min").snip(3)
    nodes = r.value(f"data(ptitanic); as.numeric(row.names({{{fit.call}}}$frame))")
    assert list(nodes) == fit.frame.index.tolist()
    words = r"pruned by the least cross-validated error, at cp [\d.]+, then snipped at node 3"
    assert re.fullmatch(words, fit.pruning_text)
