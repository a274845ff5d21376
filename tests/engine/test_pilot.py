"""Following a pilot tree, and believing its forecast, change nothing."""

import math

import numpy as np
import pandas as pd
import pytest

from pyrpart import force_split, rpart, xpred_rpart
from pyrpart.engine import scheduling
from pyrpart.engine.cart import grower
from pyrpart.engine.histograms.adding import add_rows
from pyrpart.engine.nodes.row_lists import training_rows
from pyrpart.engine.nodes.workspace import children_of, histogram_of
from pyrpart.engine.shortcuts.pilot import Forecast, n_from_pilot
from pyrpart.engine.shortcuts.switches import Shortcuts, using
from pyrpart.kernels.compiling import interpreted
from tests.engine.test_search import assert_same, grow, without
from tests.parity.cases import random_case, tied_case

pytestmark = pytest.mark.filterwarnings("ignore:The tree has no split")


def piloted_case(seed, size):
    case = tied_case(seed, sizes=(size,)) if seed % 8 < 2 else random_case(seed, sizes=(size,))
    case.arguments["cp"] = [0.01, 0.003, 0.0005][seed % 3]
    return case


@pytest.mark.parametrize("seed", range(120))
def test_a_pilot_changes_no_result(seed):
    case = piloted_case(seed, [400, 2500, 2500, 13000][seed % 5 % 4])
    with using(Shortcuts(pilot_from=0)):
        fit = grow(case)
        held_out = xpred_rpart(fit, xval=3, seed=1)
    with without("pilot_from"):
        assert_same(fit, grow(case))
        np.testing.assert_allclose(held_out, xpred_rpart(fit, xval=3, seed=1), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_a_node_that_follows_has_the_rows_and_sums_that_dividing_gives(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.integers(12, size=(400, 3)), columns=["a", "b", "c"])
    data["y"] = data["a"] + data["b"] % 3 + rng.normal(size=400)
    data["b"] = data["b"].astype("category")
    data["a"] = data["a"].mask(rng.random(400) < 0.1 * (seed % 2))
    divide = grower.divide
    followed = []

    def checked(inputs, work, store, node):
        before = training_rows(work.lists, node).tolist()
        divide(inputs, work, store, node)
        followed.append(any(map(n_from_pilot, children_of(work, node))))
        after = []
        for child in children_of(work, node):
            rows = training_rows(work.lists, child)
            summed = np.zeros(inputs.bins.start[child["columns"]], np.int64)
            add_rows(inputs, work, child["columns"], rows, 1, summed)
            assert (histogram_of(work, child)[: len(summed)] == summed).all()
            after += rows.tolist()
        assert len(set(after)) == len(after) >= 0.9 * len(before)
        assert set(after) <= set(before)

    monkeypatch.setattr(grower, "divide", checked)
    with interpreted(), using(Shortcuts(pilot_from=0)):
        rpart("y ~ .", data, xval=5, maxdepth=3, seed=1)
    assert sum(followed) > 10


@pytest.mark.parametrize("forecast", [Forecast(np.array([1]), 0.0), Forecast(np.array([1, 2, 3]), math.inf)])
def test_trees_that_a_pilot_misled_are_grown_again(forecast, monkeypatch):
    case = piloted_case(4, 2500)
    right = grow(case)
    assert len(right.frame) > 7
    grow_pilot = scheduling.Batches.grow_pilot

    def misleading(batches, has_cp_table):
        grow_pilot(batches, has_cp_table)
        batches.forecast = forecast

    monkeypatch.setattr(scheduling.Batches, "grow_pilot", misleading)
    assert_same(grow(case), right)


@pytest.mark.parametrize("seed", range(12))
def test_a_factor_that_sends_every_level_one_way_is_a_surrogate_only_where_it_is_in_r(seed):
    # Adding 0.1 again and again drifts. Beside a minority of a few light rows, that can pass for agreement.
    rng = np.random.default_rng(seed)
    n = 20_000
    data = pd.DataFrame({"x": np.arange(n) < 8, "g": pd.Categorical(rng.integers(2 + seed, size=n))})
    data["y"] = 1e3 * data["x"] + rng.normal(size=n)
    data["w"] = np.where(data["x"], [0.1, 1e-3][seed % 2], 0.1)
    data["x"] = data["x"].astype(float).mask(np.arange(n) % 50 == 49)
    settings = {"weights": "w", "usesurrogate": 1 + seed % 3 % 2, "maxsurrogate": 2 + seed // 6, "seed": 1}
    fit = rpart("y ~ x + g", data, **settings)
    with without("histograms_from"):
        assert_same(fit, rpart("y ~ x + g", data, **settings))


def test_a_pilot_that_overflows_its_store_keeps_each_division_once(monkeypatch):
    case = piloted_case(4, 2500)
    right = grow(case)
    new_store = scheduling.new_store
    new_pilot = scheduling.new_pilot
    pilots, scales = [], []

    def cramped(inputs, keeps_splits, trees, scale):
        scales.append(scale)
        store = new_store(inputs, keeps_splits, trees, scale)
        return store._replace(nodes=store.nodes[: 3 * scale])

    monkeypatch.setattr(scheduling, "new_store", cramped)
    monkeypatch.setattr(
        scheduling, "new_pilot", lambda *sizes: pilots.append(new_pilot(*sizes)) or pilots[-1]
    )
    assert_same(grow(case), right)
    numbers = pilots[0].divisions["number"][: pilots[0].used[0]]
    assert scales[:2] == [1, 4]
    assert len(set(numbers)) == len(numbers) > 1


def test_folds_with_a_forced_split_are_grown_down_to_cp(monkeypatch):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(4, size=(2000, 2)), columns=["a", "b"])
    data["y"] = rng.poisson(1 + data["a"] * data["b"])
    grow_pilot = scheduling.Batches.grow_pilot
    prices = []

    def noted(batches, has_cp_table):
        grow_pilot(batches, has_cp_table)
        prices.append(batches.forecast.least_price)

    monkeypatch.setattr(scheduling.Batches, "grow_pilot", noted)
    fit = rpart("y ~ .", data, method="poisson", seed=1)
    assert prices[0] > 0
    force_split(fit, 1, "a")
    assert prices[-1] == 0
