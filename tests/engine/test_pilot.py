"""Following a pilot tree, and believing its forecast, change nothing."""

import math

import numpy as np
import pandas as pd
import pytest

from pyrpart import force_split, rpart, xpred_rpart
from pyrpart.engine import batches, job, scheduling
from pyrpart.engine.growing import division
from pyrpart.engine.search import primary
from pyrpart.kernels.compiling import interpreted
from tests.engine.test_search import assert_same, grow
from tests.parity.cases import random_case, tied_case

pytestmark = pytest.mark.filterwarnings("ignore:The tree has no split")


def piloted_case(seed, size):
    case = tied_case(seed, sizes=(size,)) if seed % 8 < 2 else random_case(seed, sizes=(size,))
    case.arguments["cp"] = [0.01, 0.003, 0.0005][seed % 3]
    return case


@pytest.mark.parametrize("seed", range(120))
def test_a_pilot_changes_no_result(seed, monkeypatch):
    case = piloted_case(seed, [400, 2500, 2500, 13000][seed % 5 % 4])
    monkeypatch.setattr(scheduling, "_FEWEST_ROWS_TO_PILOT", 0)
    fit = grow(case)
    held_out = xpred_rpart(fit, xval=3, seed=1)
    monkeypatch.setattr(scheduling, "_FEWEST_ROWS_TO_PILOT", 10**9)
    assert_same(fit, grow(case))
    np.testing.assert_allclose(held_out, xpred_rpart(fit, xval=3, seed=1), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_a_node_that_follows_has_the_rows_and_sums_that_dividing_gives(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.integers(12, size=(400, 3)), columns=["a", "b", "c"])
    data["y"] = data["a"] + data["b"] % 3 + rng.normal(size=400)
    data["b"] = data["b"].astype("category")
    data["a"] = data["a"].mask(rng.random(400) < 0.1 * (seed % 2))
    hand_down = division.hand_down
    divide = division.divide
    followed = []

    def counted(work, pilot, how, *rest):
        followed.append(how.at >= 0)
        hand_down(work, pilot, how, *rest)

    def checked(inputs, work, pilot, store, plan, node, place):
        before = division.training_rows(work, place).tolist()
        divide(inputs, work, pilot, store, plan, node, place)
        after = []
        for number in (2 * place.number, 2 * place.number + 1):
            child = division.Place(number, place.depth + 1)
            rows = division.training_rows(work, child)
            columns = division.open_node(work, child)["columns"]
            summed = np.zeros(inputs.bins.start[columns], np.int64)
            division._add(inputs, work, columns, rows, 1, summed)
            assert (work.histograms.cells[child.depth, number & 1, : len(summed)] == summed).all()
            after += rows.tolist()
        assert len(set(after)) == len(after) >= 0.9 * len(before)
        assert set(after) <= set(before)

    monkeypatch.setattr(scheduling, "_FEWEST_ROWS_TO_PILOT", 0)
    monkeypatch.setattr(division, "hand_down", counted)
    monkeypatch.setattr("pyrpart.engine.growing.grower.divide", checked)
    with interpreted():
        rpart("y ~ .", data, xval=5, maxdepth=3, seed=1)
    assert sum(followed) > 10


@pytest.mark.parametrize(
    "forecast", [batches.Forecast(np.array([1]), 0.0), batches.Forecast(np.array([1, 2, 3]), math.inf)]
)
def test_trees_that_a_pilot_misled_are_grown_again(forecast, monkeypatch):
    case = piloted_case(4, 2500)
    right = grow(case)
    assert len(right.frame) > 7
    grow_pilot = batches.Grower.grow_pilot

    def misleading(grower, has_cp_table):
        grow_pilot(grower, has_cp_table)
        grower.forecast = forecast

    monkeypatch.setattr(batches.Grower, "grow_pilot", misleading)
    assert_same(grow(case), right)


@pytest.mark.parametrize("stray_rows", [0, 1])
def test_twins_are_left_unranked_only_if_every_row_agrees(stray_rows, monkeypatch):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"year": rng.integers(8, size=300)})
    data["wave"] = data["year"] // 2
    data["y"] = data["wave"] + rng.normal(size=300) / 10
    data.loc[: stray_rows - 1, "wave"] = (data.loc[: stray_rows - 1, "wave"] + 2) % 4
    # In the fold that holds the first row out, the two tie. A stray first row shows which of them won.
    settings = {"xval": np.arange(300) % 3, "maxdepth": 2}
    drop_twins = primary.drop_twins
    dropped = []

    def counted(work, *rest):
        before = np.count_nonzero(work.found.merit)
        drop_twins(work, *rest)
        dropped.append(before - np.count_nonzero(work.found.merit))

    monkeypatch.setattr(primary, "drop_twins", counted)
    with interpreted():
        fit = rpart("y ~ .", data, **settings)
    assert dropped[0] == 1 - stray_rows
    monkeypatch.setattr(job, "FEWEST_ROWS_TO_SUM", 10**9)
    assert_same(fit, rpart("y ~ .", data, **settings))


@pytest.mark.parametrize("seed", range(12))
def test_a_factor_that_sends_every_level_one_way_is_a_surrogate_only_where_it_is_in_r(seed, monkeypatch):
    # Adding 0.1 again and again drifts. Beside a minority of a few light rows, that can pass for agreement.
    rng = np.random.default_rng(seed)
    n = 20_000
    data = pd.DataFrame({"x": np.arange(n) < 8, "g": pd.Categorical(rng.integers(2 + seed, size=n))})
    data["y"] = 1e3 * data["x"] + rng.normal(size=n)
    data["w"] = np.where(data["x"], [0.1, 1e-3][seed % 2], 0.1)
    data["x"] = data["x"].astype(float).mask(np.arange(n) % 50 == 49)
    settings = {"weights": "w", "usesurrogate": 1 + seed % 3 % 2, "maxsurrogate": 2 + seed // 6, "seed": 1}
    fit = rpart("y ~ x + g", data, **settings)
    monkeypatch.setattr(job, "FEWEST_ROWS_TO_SUM", 10**9)
    assert_same(fit, rpart("y ~ x + g", data, **settings))


def spy_on_the_pilot(monkeypatch):
    """Gives a list of the pilots that the kernel has been handed to write to."""
    grow_trees = batches.grow_trees
    pilots = []

    def spied(inputs, folds, batch, work, pilot, store):
        if batch.plan.is_pilot:
            pilots.append(pilot.value)
            assert len(pilot.value.rows), "The kernel would write beyond the pilot's arrays."
        return grow_trees(inputs, folds, batch, work, pilot, store)

    monkeypatch.setattr(batches, "grow_trees", spied)
    return pilots


def test_a_pilot_keeps_its_arrays_if_ctrl_c_comes_as_it_starts(monkeypatch):
    new_worker = batches.Grower._new_worker

    def interrupted(grower):
        worker = new_worker(grower)
        grower.release()
        return worker

    monkeypatch.setattr(batches.Grower, "_new_worker", interrupted)
    pilots = spy_on_the_pilot(monkeypatch)
    grow(piloted_case(4, 2500))
    assert pilots


def test_a_pilot_that_overflows_its_store_keeps_each_division_once(monkeypatch):
    case = piloted_case(4, 2500)
    right = grow(case)
    new_store = batches.new_store

    def cramped(inputs, is_main, trees, rows, scale):
        store = new_store(inputs, is_main, trees, rows, scale)
        return store._replace(nodes=store.nodes[: 3 * scale])

    monkeypatch.setattr(batches, "new_store", cramped)
    pilots = spy_on_the_pilot(monkeypatch)
    assert_same(grow(case), right)
    numbers = pilots[-1].divisions["number"][: pilots[-1].used[0]]
    assert len(pilots) > 1
    assert len(set(numbers)) == len(numbers) > 1


def test_folds_with_a_forced_split_are_grown_down_to_cp(monkeypatch):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(4, size=(2000, 2)), columns=["a", "b"])
    data["y"] = rng.poisson(1 + data["a"] * data["b"])
    grow_pilot = batches.Grower.grow_pilot
    prices = []

    def noted(grower, has_cp_table):
        grow_pilot(grower, has_cp_table)
        prices.append(grower.forecast.least_price)

    monkeypatch.setattr(batches.Grower, "grow_pilot", noted)
    fit = rpart("y ~ .", data, method="poisson", seed=1)
    assert prices[0] > 0
    force_split(fit, 1, "a")
    assert prices[-1] == 0
