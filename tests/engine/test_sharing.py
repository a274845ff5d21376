"""A tree that several threads grow is the one that a single thread grows, to the last bit."""

import numpy as np
import pandas as pd
import pytest

from pyrpart import rpart
from pyrpart.engine import job, scheduling
from pyrpart.engine.shortcuts.switches import Shortcuts, using
from tests.parity.cases import random_case, tied_case

pytestmark = pytest.mark.filterwarnings("ignore:The tree has no split")


@pytest.fixture
def grafted(monkeypatch):
    """Has even a small tree shared out, and lists for each whether the threads' parts were used."""
    outcomes = []
    grow_in_shares = scheduling._grow_in_shares

    def watched(*arguments):
        grown = grow_in_shares(*arguments)
        outcomes.append(grown is not None)
        return grown

    monkeypatch.setattr(job.Job, "tree_seconds", 0.02)
    monkeypatch.setattr(scheduling, "_grow_in_shares", watched)
    return outcomes


def assert_threads_change_nothing(threads, formula, data, **arguments):
    fit, alone = (rpart(formula, data, n_jobs=each, **arguments | {"xval": 0}) for each in (threads, 1))
    for name in ("frame", "where", "splits", "cptable", "variable_importance"):
        assert getattr(fit, name).equals(getattr(alone, name))
    np.testing.assert_array_equal(fit.tree.splits.sides, alone.tree.splits.sides)


@pytest.mark.parametrize("seed", range(120))
def test_shares_give_the_tree_of_one_thread(seed, grafted):
    case = (tied_case if seed % 2 else random_case)(seed, sizes=(60, 400, 1500))
    case.arguments["cp"] = [0.01, 0, 0.002, -1, 0.0005][seed % 5]
    with using(Shortcuts(pilot_from=0)):
        assert_threads_change_nothing(2 + seed % 7, case.formula, case.data, **case.arguments)
    assert grafted


def test_the_threads_parts_nearly_always_fit(grafted):
    for seed in range(40):
        case = random_case(seed, sizes=(600,))
        rpart(case.formula, case.data, n_jobs=4, **case.arguments | {"xval": 0, "cp": 0.003 * (seed % 3)})
    assert np.mean(grafted) > 0.9


def test_a_cap_that_hangs_on_another_threads_branch(grafted):
    # Alpha is 154. The first split gains 108, and its right child's risk is 169. Taking the left child for a
    # leaf would cap the right one at 108 + 169 - 154, and stop it. But the left branch gains 10,000.
    data = pd.DataFrame(np.indices([2, 2, 2, 2, 50]).reshape(5, -1)[:4].T, columns=["a", "b", "c", "d"])
    left = 10 * (data["b"] ^ data["c"]) - 5 + 0.01 * data["b"]
    data["y"] = np.where(data["a"], 0.74 + 0.65 * (2 * data["d"] - 1), left)
    assert_threads_change_nothing(2, "y ~ .", data, cp=0.015)
    assert grafted == [False]


def test_a_gain_that_an_earlier_branch_makes_noise(grafted):
    # The root and the right half gain under 1e-10 of what the left half's second split does.
    data = pd.DataFrame(np.indices([2, 2, 2, 20]).reshape(4, -1)[:3].T, columns=["a", "b", "c"])
    interaction = 2 * (data["b"] ^ data["c"]) - 1
    data["y"] = np.where(data["a"], 1e-3 + interaction + 4e-6 * data["b"], interaction + 1e-4 * data["b"])
    assert_threads_change_nothing(2, "y ~ .", data, cp=0)
    assert grafted == [False]


@pytest.mark.parametrize("seed", [2, 60, 67, 91])
def test_unequal_costs_leave_no_figure_to_an_earlier_branchs_gain(seed, grafted):
    # The left half has the largest gain. In the right half, costly predictors with quantile bins compete.
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(np.indices([2, 2, 2, 1500]).reshape(4, -1)[:3].T, columns=["a", "b", "c"])
    data[["u", "v"]] = rng.random((len(data), 2))
    right = 0.03 + rng.normal(size=len(data)) / 2 + 0.03 * np.sin(20 * data["u"])
    left = (data["b"] ^ data["c"]) / 5 - 0.1 + data["b"] / 100
    data["y"] = np.where(data["a"], right + 0.02 * np.sin(20 * data["v"]), left)
    cost = [1, 1, 1, 2, 4 if seed % 2 else 2.5]
    assert_threads_change_nothing(2, "y ~ .", data, cp=0, maxdepth=4, maxcompete=0, cost=cost)
    assert grafted[0]
