"""Cross-validation's folds."""

import numpy as np

from pyrpart.common.arrays import Floats, FoldLabels, Ints, Rows
from pyrpart.engine.records import Folds
from pyrpart.kernels.compiling import entry, readable

NO_FOLDS = Folds(np.empty(0, np.uint32), np.zeros(1, np.int64), np.ones(1))


def make_folds(label: FoldLabels, weight: Floats) -> Folds:
    """Folds from labels that run from 1 without a gap. ``weight`` is empty if every row weighs 1."""
    count = int(label.max())
    rows = np.empty(len(label), np.uint32)
    end = np.zeros(count + 1, np.int64)
    ratio = np.empty(count + 1)
    if not _group(readable(label, np.uint32), readable(weight, np.float64), rows, end, ratio):
        raise ValueError(
            "Cross-validation needs rows of positive weight in at least two folds. Give more data, or xval=0."
        )
    return Folds(rows, end, ratio)


@entry
def _group(label: Rows, weight: Floats, rows: Rows, end: Ints, ratio: Floats) -> bool:
    """A counting sort of the rows by fold. False if some tree would have no weight."""
    # A kernel cannot allocate, so the weights borrow the ratios' array until the last loop.
    training_weight = ratio
    for fold in label:
        end[fold] += 1
    begin = 0
    for fold in range(len(end)):
        size = end[fold]
        training_weight[fold] = 0 if len(weight) else len(label) - size
        end[fold] = begin
        begin += size
    for row in range(len(label)):
        rows[end[label[row]]] = row
        end[label[row]] += 1
    # Each tree's weight is summed in data order, as R does.
    for row in range(len(weight)):
        for tree in range(len(training_weight)):
            training_weight[tree] += weight[row] if tree != label[row] else 0.0
    for tree in range(len(ratio) - 1, 0, -1):
        if not training_weight[tree] > 0:
            return False
        ratio[tree] = training_weight[tree] / training_weight[tree - 1]
    ratio[0] = 1.0
    return True
