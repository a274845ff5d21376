"""Single trees beside scikit-learn, LightGBM and XGBoost, each given the same data frame."""

import joblib
import lightgbm
import xgboost
from sklearn.tree import DecisionTreeRegressor

import pyrpart
from benchmarks.data import make
from benchmarks.real_tables import HELD_BACK
from benchmarks.timing import median_seconds, ratio_row, summary_row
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

    wide = make(80_000, 24, seed=11)
    columns = wide.drop(columns="y")
    fit = pyrpart.rpart("y ~ .", wide, cp=0, xval=0)
    theirs.fit(columns, wide["y"])
    with joblib.parallel_config(n_jobs=1):
        alone = median_seconds(lambda: fit.predict(columns))
    times = median_seconds(lambda: theirs.predict(columns)), median_seconds(lambda: fit.predict(columns))
    ratio_row(f"`predict`, 80,000 × 24, {len(fit.frame):,} nodes", "scikit-learn", *times, alone)

    plain = median_seconds(lambda: pyrpart.rpart("y ~ .", data, xval=0))
    ratio_row(
        "`RpartRegressor().fit`", "`rpart(xval=0)`", plain, median_seconds(lambda: RpartRegressor().fit(x, y))
    )


def _booster_seconds(x, y, method, depth, leaves):
    """The faster booster's time for one tree with R's leaf size, building its data set included."""
    threads = joblib.cpu_count()
    light = {
        "num_threads": threads,
        "max_depth": depth,
        "num_leaves": leaves,
        "min_data_in_leaf": 7,
        "verbose": -1,
    }
    extreme = {"nthread": threads, "max_depth": depth, "min_child_weight": 7}
    # Least squares on a 0/1 response grows the Gini tree, and gives each row a weight of 1 in both.
    light["objective"] = "poisson" if method == "poisson" else "regression"
    extreme["objective"] = "count:poisson" if method == "poisson" else "reg:squarederror"

    def with_xgboost():
        xgboost.train(extreme, xgboost.QuantileDMatrix(x, y, nthread=threads, enable_categorical=True), 1)

    times = {
        "LightGBM": median_seconds(lambda: lightgbm.train(light, lightgbm.Dataset(x, y), 1), 0.1),
        "XGBoost": median_seconds(with_xgboost, 0.1),
    }
    return min(times.items(), key=lambda pair: pair[1])


def boosters(_r, tables=HELD_BACK):
    """One tree on each real table whose response is one number or two classes."""
    for title, depth in (("depth 5", 5), ("full depth", 30)):
        ratios = []
        for table in tables:
            data = table.load()
            settings = {"method": table.method, "cp": 0, "xval": 0, "maxdepth": depth}
            fit = pyrpart.rpart(table.formula, data, **settings)
            if table.method == "exp" or (table.method == "class" and fit.y.nunique() > 2):
                continue
            y = fit.y["events"] if table.method == "poisson" else fit.y
            x = data.loc[y.index, table.predictors_in(data)]
            # LightGBM sets memory aside for every leaf that it may make, so it is allowed just as many as we
            # grow.
            leaves = max(2, int(fit.tree.is_leaf.sum()))
            peer, theirs = _booster_seconds(x, y, table.method, depth, leaves)
            rows = data.loc[y.index]
            ours = [
                median_seconds(
                    lambda j=j, t=table, d=rows, s=settings: pyrpart.rpart(t.formula, d, n_jobs=j, **s), 0.1
                )
                for j in (None, 1)
            ]
            ratio_row(f"`{table.item}`, one tree, {title}", peer, theirs, *ours)
            ratios.append(theirs / ours[0])
        summary_row(f"One tree, {title}", "the faster", ratios)
