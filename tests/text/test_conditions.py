"""Conditions say what the tree does."""

import numpy as np
import pytest

from pyrpart import datasets, rpart
from pyrpart.common.arrays import LEFT, RIGHT
from pyrpart.text.conditions import Condition, condition, path_conditions
from tests.text.label_cases import random_data, satisfies


@pytest.mark.parametrize("seed", range(10))
def test_a_path_selects_exactly_the_rows_of_its_node(seed):
    data, formula, method = random_data(seed)
    fit = rpart(formula, data.dropna(), method=method, cp=0, minsplit=6, xval=0)
    x, ends = fit.x.to_numpy().T, fit.where.tolist()
    for number, path in zip(fit.frame.index, path_conditions(fit), strict=True):
        chosen = np.ones(len(ends), bool)
        for var, each in path.items():
            chosen &= satisfies(each, x[var])
        assert chosen.tolist() == [f"{end:b}".startswith(f"{number:b}") for end in ends]


def test_a_surrogate_agrees_with_the_primary_as_often_as_the_fit_says():
    fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"), xval=0)
    x, surrogate = fit.x.to_numpy().T, 1 + fit.frame["ncompete"].iloc[0]
    agreeing = 0
    for side in (LEFT, RIGHT):
        first, second = condition(fit, 0, side), condition(fit, surrogate, side)
        agreeing += (satisfies(first, x[first.var]) & satisfies(second, x[second.var])).sum()
    assert agreeing == 65  # R: agree=0.802, of 81 rows


def test_merging_keeps_the_tighter_bounds_and_the_common_levels():
    assert Condition(0, 0.0, 5.0) & Condition(0, low=-1.0) & Condition(0, high=3.0) == Condition(0, 0.0, 3.0)
    assert Condition(0, low=1.0) & Condition(0, high=np.inf) == Condition(0, 1.0, np.inf)
    assert Condition(1, levels=(0, 1, 2)) & Condition(1, levels=(1, 2, 3)) == Condition(1, levels=(1, 2))
