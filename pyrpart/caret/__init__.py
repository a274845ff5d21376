"""The parts of R's caret that scripts use around a tree: splits, confusion matrices and tuning."""

from pyrpart.caret.confusion_matrices import confusion_matrix
from pyrpart.caret.partitions import (
    create_data_partition,
    create_folds,
    create_multi_folds,
    create_resample,
    down_sample,
    up_sample,
)
from pyrpart.caret.resampling import train_control
from pyrpart.caret.scores import default_summary, post_resample, two_class_summary
from pyrpart.caret.training import train
from pyrpart.caret.variable_importance import var_imp

__all__ = [
    "confusion_matrix",
    "create_data_partition",
    "create_folds",
    "create_multi_folds",
    "create_resample",
    "default_summary",
    "down_sample",
    "post_resample",
    "train",
    "train_control",
    "two_class_summary",
    "up_sample",
    "var_imp",
]
