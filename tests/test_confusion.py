"""The shared arithmetic, against scikit-learn and SciPy. tests/caret compares it with R."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from pyrpart.inference.confusion_and_roc import Confusion, roc_area


def cases(seed):
    rng = np.random.default_rng(seed)
    n_classes = 2 + seed % 3
    observed = rng.integers(n_classes, size=80)
    predicted = np.where(rng.random(80) < 0.5, observed, rng.integers(n_classes, size=80))
    return observed, predicted, n_classes, rng.random(80)


@pytest.mark.parametrize("seed", range(4))
def test_weighted_measures_are_scikit_learns(seed):
    observed, predicted, n_classes, weights = cases(seed)
    ours = Confusion.of(observed, predicted, n_classes, weights)
    options = {"sample_weight": weights}
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(observed, predicted, **options))
    assert ours.kappa == pytest.approx(metrics.cohen_kappa_score(observed, predicted, **options))
    theirs = metrics.precision_recall_fscore_support(observed, predicted, **options)
    np.testing.assert_allclose([ours.precision, ours.sensitivity, ours.f1, ours.observed], theirs)
    negatives = metrics.multilabel_confusion_matrix(observed, predicted, **options)[:, 0]
    np.testing.assert_allclose(ours.specificity, negatives[:, 0] / negatives.sum(axis=1))
    positive = observed == 1
    area = roc_area(predicted.astype(float), weights * positive, weights * ~positive)
    assert area == pytest.approx(metrics.roc_auc_score(positive, predicted, **options))


@pytest.mark.parametrize("table", [[[5, 2], [1, 9]], [[3, 0], [0, 4]], [[0, 3], [2, 0]]])
def test_the_interval_and_test_of_accuracy_are_the_binomial_ones(table):
    ours = Confusion(np.array(table))
    right = int(np.trace(table))
    size = int(np.sum(table))
    assert ours.accuracy_limits(0.9) == pytest.approx(stats.binomtest(right, size).proportion_ci(0.9))
    test = stats.binomtest(right, size, ours.no_information_rate, alternative="greater")
    assert ours.accuracy_p_value == pytest.approx(test.pvalue)


@pytest.mark.filterwarnings("error")
def test_a_class_alone_has_no_specificity():
    ours = Confusion(np.array([[0.1, 0.2, 0.3], [0, 0, 0], [0, 0, 0]]))
    assert np.isnan(ours.specificity).tolist() == [True, False, False]
    assert np.isnan(ours.sensitivity).tolist() == [False, True, True]
