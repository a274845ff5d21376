"""Single trees beside scikit-learn, LightGBM and XGBoost, each given the same data frame."""

import joblib
import lightgbm
import xgboost
from sklearn.tree import DecisionTreeRegressor

import pyrpart
from benchmarks.data import make
from benchmarks.timing import median_seconds, ratio_row
from pyrpart.sklearn import RpartRegressor


def peers(_r):
    data = make(100_000, seed=11)
    x, y = data.drop(columns="y"), data["y"]

    def ours(**settings):
        return [
            median_seconds(lambda j=j: pyrpart.rpart("y ~ .", data, cp=0, xval=0, n_jobs=j, **settings))
            for j in (None, 1)
        ]

    theirs = DecisionTreeRegressor(min_samples_split=20, min_samples_leaf=7, max_depth=30)
    ratio_row("Full tree, `cp=0, xval=0`", "scikit-learn", median_seconds(lambda: theirs.fit(x, y)), *ours())

    fit = pyrpart.rpart("y ~ .", data, cp=0, xval=0)
    with joblib.parallel_config(n_jobs=1):
        alone = median_seconds(lambda: fit.predict(x))
    times = median_seconds(lambda: theirs.predict(x)), median_seconds(lambda: fit.predict(x))
    ratio_row(f"`predict`, 100,000 rows, {len(fit.frame):,} nodes", "scikit-learn", *times, alone)

    for threads, own in zip((joblib.cpu_count(), 1), ours(maxdepth=5), strict=True):
        light = {
            "num_threads": threads,
            "max_depth": 5,
            "num_leaves": 32,
            "min_data_in_leaf": 7,
            "verbose": -1,
        }
        extreme = {"nthread": threads, "max_depth": 5, "min_child_weight": 7}
        boosters = {
            "LightGBM": lambda light=light: lightgbm.train(light, lightgbm.Dataset(x, y), 1),
            "XGBoost": lambda e=extreme: xgboost.train(
                e, xgboost.QuantileDMatrix(x, y, nthread=e["nthread"]), 1
            ),
        }
        for name, action in boosters.items():
            ratio_row(f"One tree of depth 5, threads: {threads}", name, median_seconds(action), own)

    plain = median_seconds(lambda: pyrpart.rpart("y ~ .", data, xval=0))
    ratio_row(
        "`RpartRegressor().fit`", "`rpart(xval=0)`", plain, median_seconds(lambda: RpartRegressor().fit(x, y))
    )
