"""Tuning with ``train``, beside caret. Every table of results is checked against caret's."""

import numpy as np

import pyrpart
from benchmarks.data import make
from benchmarks.timing import median_seconds, r_seconds, ratio_row
from pyrpart import caret

#: What is tuned, the arguments of ``make``, those of ``train_control``, and ``tune_length``.
TUNINGS = [
    ("two classes, 25 bootstraps", {"response": 2}, ("boot", 25), 3),
    ("two classes, 10 folds, 10 values", {"response": 2}, ("cv", 10), 10),
    ("regression, 25 bootstraps", {}, ("boot", 25), 3),
    ("two classes, factors and gaps, 10 folds", {"response": 2, "shape": "mixed"}, ("cv", 10), 3),
]


def time_tuning(r, work, d, method, number, length):
    plan = caret.train_control(method, number)

    def tune(n_jobs):
        pyrpart.set_seed(1)
        return caret.train("y ~ .", d, na_action="pass", tr_control=plan, tune_length=length, n_jobs=n_jobs)

    r.value("suppressMessages(library(caret)); NULL", d=d)
    theirs = r_seconds(
        r,
        f"""set.seed(1); tuned <- train(y ~ ., d, method = "rpart", na.action = na.pass,
            trControl = trainControl("{method}", {number}), tuneLength = {length})""",
    )
    np.testing.assert_allclose(tune(None).results, r.value("as.matrix(tuned$results)"), rtol=1e-9)
    ratio_row(work, "caret", theirs, *(median_seconds(lambda j=j: tune(j)) for j in (None, 1)))


def tuning(r, n=20_000):
    for work, shape, (method, number), length in TUNINGS:
        d = make(n, seed=11, **shape).drop(columns="w", errors="ignore")
        time_tuning(r, f"`train`, {n:,} × 20, {work}", d, method, number, length)
