"""Splits and confusion matrices of data as Python holds it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyrpart as rp
from pyrpart import caret
from pyrpart.api.data_splits import sample_split
from tests.caret.cases import ask

PREDICTED = [0, 1, 1, 0, 1, 1]
OBSERVED = [0, 1, 0, 0, 1, 1]


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        pd.Categorical,
        lambda x: np.array(x, float),
        lambda x: pd.Series(x, dtype="Int8").astype(str),
    ],
)
def test_classes_match_across_types(form):
    for pair in [(form(PREDICTED), OBSERVED), (PREDICTED, form(OBSERVED))]:
        result = caret.confusion_matrix(*pair, positive=1)
        assert result.table.to_numpy().tolist() == [[2, 0], [1, 3]]
        assert result.by_class["Sensitivity"] == 1


def test_a_class_that_one_side_lacks():
    table = caret.confusion_matrix([10, 2, 2, None], [2, 2, 9, 9]).table
    assert list(table) == ["2", "9", "10"]
    assert table.to_numpy().tolist() == [[1, 1, 0], [0, 0, 0], [1, 0, 0]]
    crosstab = pd.crosstab(np.array(["b", "b"]), np.array(["a", "b"]))
    assert caret.confusion_matrix(crosstab).table.to_numpy().tolist() == [[0, 0], [1, 1]]


def test_matrices_prevalences_and_numbers(recorded):
    code = """list(
        capture.output(confusionMatrix(matrix(c(500, 2, 30, 900), 2))),
        capture.output(confusionMatrix(matrix(c(1.5, 2, 3, 9), 2))),
        capture.output(confusionMatrix(diag(3) + 1, prevalence = c(C = 0.5, A = 0.2, B = 0.3))),
        postResample(c(1, NA, 4, 3), c(1, 2, 3, 7)), postResample(c(1, 1, 1), 1:3))"""
    (whole, fractions, three, numbers, constant), _ = ask(recorded, 1, code)
    assert str(caret.confusion_matrix([[500, 30], [2, 900]])).split("\n") == whole
    assert str(caret.confusion_matrix([[1.5, 3], [2, 9]])).split("\n") == fractions
    prevalence = {"C": 0.5, "A": 0.2, "B": 0.3}
    assert str(caret.confusion_matrix(np.eye(3) + 1, prevalence=prevalence)).split("\n") == three
    assert_allclose(caret.post_resample([1, None, 4, 3], [1, 2, 3, 7]), numbers)
    assert_allclose(caret.post_resample([1, 1, 1], [1, 2, 3]), constant)


def test_gaps_constants_and_arrays_in_splits(recorded):
    y = ["b", "a", "B", "a", "b", "B", None, "a", None]
    code = """list(createDataPartition(y, 3, list = FALSE), createFolds(rep(3, 9), 2, list = FALSE),
        createResample(y, 2, list = FALSE))"""
    (partitions, folds, samples), _ = ask(recorded, 1, code, y=y)
    assert_allclose(caret.create_data_partition(y, 3, list=False) + 1, partitions)
    assert_allclose(caret.create_folds([3] * 9, 2, list=False), folds)
    assert_allclose(caret.create_resample(y, 2, list=False) + 1, samples)


@pytest.mark.parametrize("seed", range(5))
def test_folds_cover_each_row_once_and_spread_each_class(seed):
    y = np.random.default_rng(seed).choice(list("abc"), 50, p=[0.6, 0.3, 0.1])
    rp.set_seed(seed)
    folds = caret.create_folds(y, 4).values()
    assert sorted(np.concatenate(list(folds))) == list(range(50))
    for label in "abc":
        assert np.ptp([np.sum(y[rows] == label) for rows in folds]) <= 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample_split(pd.DataFrame({"a": [1, 2], "b": [1, 2]})), "one column"),
        (lambda: sample_split(OBSERVED, 70), "below 6"),
        (lambda: sample_split(OBSERVED, group=[1]), "group has 1"),
        (lambda: caret.create_data_partition("y"), "not its name"),
        (lambda: caret.create_data_partition(OBSERVED, p=70), "share"),
        (lambda: caret.create_data_partition(OBSERVED, 0.7), "times"),
        (lambda: caret.create_data_partition([1, None, 2]), "missing"),
        (lambda: caret.create_folds(["a", None, "b"], 2), "missing"),
        (lambda: caret.confusion_matrix([0.2, 0.9], [0, 1]), "fractions"),
        (lambda: caret.confusion_matrix(np.eye(2), [0, 1]), 'type="class"'),
        (lambda: caret.confusion_matrix(["a", "b"], [0, 1]), "same labels"),
        (lambda: caret.confusion_matrix([True, False], [0, 1]), "same labels"),
        (lambda: caret.confusion_matrix([0, 1], [0, 1, 1]), "2 values"),
        (lambda: caret.confusion_matrix([0, 1], [0, 1], positive="yes"), "positive"),
        (lambda: caret.confusion_matrix(pd.Series([0, 1]), pd.Series([0, 1], [1, 0])), "another order"),
        (lambda: caret.confusion_matrix([0, 1]), "reference"),
        (lambda: caret.confusion_matrix([[1, 2, 3], [4, 5, 6]]), "square"),
        (lambda: caret.confusion_matrix(pd.crosstab(PREDICTED, [OBSERVED], margins=True)), "margins"),
        (lambda: caret.train_control("oob"), "method must be one of"),
        (lambda: caret.train_control("LOOCV", selection_function="oneSE"), "no standard error"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: rp.initial_split(d, 75), "prop must be a share"),
        (lambda d: rp.initial_split(d, strata="kyphosis"), "Did you mean 'Kyphosis'"),
        (lambda d: rp.initial_split(d, strata=d.Kyphosis), "name of a column, not its values"),
        (lambda d: rp.initial_split(d, 0.001), "leaves none of the 81 rows"),
        (lambda d: caret.up_sample(d, d.Kyphosis[:9]), "x has 81 rows, and y has 9"),
        (lambda d: caret.up_sample(d, d.Age / 7), "must hold classes"),
        (lambda d: caret.down_sample(d, d.Kyphosis, yname="Age"), "already has a column 'Age'"),
        (lambda d: caret.train_control(sampling="smote"), "must be one of 'up', 'down'"),
        (lambda d: caret.train_control(initialWindow=5), "each time slice in index="),
        (lambda d: caret.train_control(allowParallel=False), "Did you mean 'allow_parallel'"),
        (lambda d: caret.train("Age ~ .", d, tr_control=caret.train_control(sampling="up")), "needs classes"),
        (lambda d: rp.printcp(caret.train("Kyphosis ~ Age", d)), "Give its final_model"),
        (lambda d: caret.confusion_matrix(d.Kyphosis, d.Kyphosis, norm="none"), "norm goes with a result"),
    ],
)
def test_splits_and_samples_say_what_is_wrong(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(rp.datasets.load("kyphosis"))


def test_arguments_that_only_steer_r_change_no_result(capsys):
    def tuned(**options):
        rp.set_seed(1)
        plan = caret.train_control("cv", 2, sampling="up", **options)
        return str(caret.train("Kyphosis ~ .", rp.datasets.load("kyphosis"), tr_control=plan))

    assert tuned(allow_parallel=False, verbose_iter=True, return_data=False, trim=True) == tuned()
    assert capsys.readouterr().out == "Scored Fold1\nScored Fold2\n"


def test_weights_stay_with_their_sampled_rows():
    data = rp.datasets.load("kyphosis")
    plan = caret.train_control("none", sampling="up")
    fit = caret.train("Kyphosis ~ Number", data, weights=data.Number, tr_control=plan).final_model
    assert fit.frame.loc[1, ["n", "wt"]].tolist() == [2 * 64, fit.model.Number.sum()]
