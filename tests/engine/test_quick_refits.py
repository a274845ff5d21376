"""A quick refit is the tree that a whole fit gives on the same rows, where no two splits tie."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.data import FORMULAS, make
from pyrpart import rpart
from pyrpart.engine.records import NOTHING_GIVEN
from pyrpart.engine.shortcuts.switches import Shortcuts, using
from pyrpart.model.growing import grow_model, quick_refit, quick_refits
from pyrpart.model.model import Model


@pytest.mark.parametrize("n", [200, 1500])
@pytest.mark.parametrize("response", ["anova", 2, 3, "poisson"])
@pytest.mark.parametrize("change", ["bootstrap", "subset", "thrice", "shuffle"])
def test_a_quick_refit_equals_a_whole_one(n, response, change):
    data = make(n, 6, response, "mixed", seed=n)
    formula = FORMULAS.get(response, "y ~ .") + " - w"
    fit = rpart(formula, data, weights="w", minbucket=12, maxcompete=0, xval=0)
    frame, method = fit.training.frame, fit.splitter
    with using(Shortcuts(quantile_bins_from=0)):
        refits = pickle.loads(pickle.dumps(quick_refits(frame, method, fit.control, fit.cost, NOTHING_GIVEN)))
    rng = np.random.default_rng(0)
    for _ in range(2):
        counts = {
            "bootstrap": rng.poisson(1, n),
            "subset": rng.integers(2, size=n),
            "thrice": rng.poisson(3, n),
        }.get(change)
        if counts is None:
            frame = sample = replace(frame, response=frame.response.take(rng.permutation(n)))
        else:
            sample = frame.take(np.arange(n).repeat(counts))
        whole = grow_model(Model, sample, method, fit.control, fit.cost)
        quick = quick_refit(refits, frame, method, counts)
        assert quick.nodes["number"].tolist() == whole.tree.number.tolist()
        np.testing.assert_allclose(quick.nodes["risk"], whole.tree.dev, rtol=1e-9, atol=1e-9)
        drawn = np.arange(n).repeat(1 if counts is None else counts)
        np.testing.assert_array_equal(quick.ends[drawn], whole.training.position)
        is_complete = ~np.isnan(frame.x).any(axis=0)
        routed = whole.router.positions(frame.x[whole.router.needed])
        # A level that a node lacks goes by weight here, as in a fold, and by rows in a prediction.
        assert np.mean(quick.ends[is_complete] == routed[is_complete]) > 0.98


@pytest.mark.parametrize("most_splits", [0, 1, 4, 9, 99])
def test_pruning_a_quick_tree_gives_a_row_of_the_cp_table(most_splits):
    fit = rpart("y ~ .", make(600, 6), cp=0.003, xval=0)
    frame = fit.training.frame
    refits = quick_refits(frame, fit.splitter, fit.control, fit.cost, NOTHING_GIVEN)
    nodes, ends = quick_refit(refits, frame, fit.splitter, None).pruned(most_splits)
    pruned = fit.prune(nsplit=most_splits)
    np.testing.assert_array_equal(nodes["parent"], pruned.tree.parent)
    np.testing.assert_array_equal(nodes["right"], np.maximum(pruned.tree.right, 0))
    np.testing.assert_array_equal(ends, pruned.training.position)
