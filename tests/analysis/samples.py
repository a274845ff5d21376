"""Seeded data with a response for every method, and the calls that fit it."""

import os

import numpy as np
import pandas as pd

from pyrpart import rpart

SWEEP = int(os.environ.get("PYRPART_SWEEP", 1))
PREDICTORS = "x + tied + group + rank"
CALLS = {
    "anova": ("y ~ ", {}),
    "offset": ("y ~ offset(shift) + ", {}),
    "two classes": ("two ~ ", {}),
    "three classes": ("three ~ ", {"parms": {"split": "information"}}),
    "priors and losses": (
        "three ~ ",
        {"parms": {"prior": [0.2, 0.3, 0.5], "loss": [[0, 1, 2], [3, 0, 1], [1, 2, 0]]}},
    ),
    "poisson": ("cbind(time, count) ~ ", {}),
    "poisson offset": ("count ~ offset(log(time)) + ", {"method": "poisson"}),
    "gamma": ("time ~ ", {"method": "gamma"}),
    "tweedie": ("I(time * count) ~ offset(shift) + ", {"method": "tweedie", "parms": {"power": 1.3}}),
    "survival": ("Surv(time, status) ~ ", {}),
    "start and stop": ("Surv(start, time, status) ~ ", {}),
}


def sample_data(seed, n=150, gaps=0.1):
    rng = np.random.default_rng(seed)
    x, tied, group, rank = rng.normal(size=n), *(rng.integers(0, top, n) for top in (6, 5, 4))
    signal = x + 0.3 * tied + (group % 2) + 0.3 * rank - 1.6
    time = np.ceil(10 * rng.exponential(np.exp(-signal / 2))) / 10
    data = pd.DataFrame(
        {
            "x": x,
            "tied": tied.astype(float),
            "group": pd.Categorical.from_codes(group, list("abcde")),
            "rank": pd.Categorical.from_codes(rank, list("ABCD"), ordered=True),
            "y": signal + rng.normal(size=n),
            "shift": rng.normal(size=n) / 3,
            "two": np.where(signal + rng.normal(size=n) > 0, "yes", "no"),
            "three": np.array(list("pqr"))[np.digitize(signal + rng.normal(size=n), [-0.6, 0.6])],
            "count": rng.poisson(np.exp(signal / 2) * (1 + time)),
            "time": time,
            "start": np.floor(10 * time * rng.uniform(0, 0.9, n)) / 10,
            "status": rng.binomial(1, 0.7, n),
            "whole": rng.integers(1, 4, n),
            "uneven": rng.uniform(0.2, 3, n),
        }
    )
    for name in ("x", "tied", "group", "rank"):
        data.loc[rng.uniform(size=n) < gaps, name] = np.nan
    return data.dropna(subset=["x", "tied", "group", "rank"], how="all").reset_index(drop=True)


def sample_fit(name, data, **arguments):
    start, given = CALLS[name]
    return rpart(start + PREDICTORS, data, **{"xval": 0, **given, **arguments})
