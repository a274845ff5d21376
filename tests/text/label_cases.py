"""Seeded fits and options for comparing labels and rules with rpart.plot."""

import json
import os
import random

import numpy as np
import pandas as pd
import pytest

from pyrpart import datasets, rpart

SWEEP = int(os.environ.get("PYRPART_SWEEP", 1))
NO_SPLIT = pytest.mark.filterwarnings("ignore:The tree has no split:pyrpart.RpartWarning")

#: One fit for each method, as (data set, formula, cp).
EXAMPLES = {
    "two classes": ("ptitanic", "survived ~ .", 0.02),
    "many classes": ("cu.summary", "Type ~ Price + Country", 0.03),
    "anova": ("cu.summary", "Price ~ Country + Type + Mileage", 0.03),
    "poisson": ("stagec", "cbind(pgtime, pgstat) ~ age + g2 + grade + ploidy", 0.03),
    "exp": ("stagec", "Surv(pgtime, pgstat) ~ age + g2 + grade + ploidy", 0.02),
}
WORDING = {
    "digits": [0, 1, 3, 4, -2, -4, 9],
    "varlen": [-8, -3, -1, 1, 3, 5],
    "faclen": [1, 2, 3, -1, -3],
    "roundint": [False],
    "clip_facs": [True],
}


def r_arguments(options):
    """Python's keyword arguments in R's syntax, each after a comma."""
    return "".join(
        f", {name.rstrip('_').replace('_', '.')}="
        + (str(value).upper() if isinstance(value, bool) else json.dumps(value))
        for name, value in options.items()
    )


def example(oracle, name):
    """Our fit. R's is left in its variable ``fit``."""
    data, formula, cp = EXAMPLES[name]
    oracle.value(f"data(ptitanic); fit <- rpart({formula}, {data}, cp={cp}, xval=0, model=TRUE); NULL")
    return rpart(formula, datasets.load(data), cp=cp, xval=0)


def extras(fit):
    legal = range({"class": 12, "anova": 2}.get(fit.method, 3))
    return ["auto", *legal, *(100 + each for each in legal)]


def some(draw, choices, share=0.3):
    return {name: draw.choice(values) for name, values in choices.items() if draw.random() < share}


def random_data(seed, ordered=True):
    """Predictors of every kind and scale, a formula, and a method."""
    rng = np.random.default_rng(seed)
    n, scales = rng.choice([30, 80, 200]), 10.0 ** rng.choice([-4, -2, 0, 0, 1, 3, 4, 6, 9], 3)
    grades = ["low", "lower mid", "mid", "high", "higher"]
    data = pd.DataFrame(
        {
            "alpha": rng.normal(size=n) * scales[0],
            "alphabet.long": rng.uniform(1, 20, n).round(1),
            "Binary": rng.integers(0, 2, n),
            "logical": rng.random(n) < 0.5,
            "count.of": rng.poisson(3, n),
            "big": rng.integers(1, 100_000, n),
            "negative": rng.integers(-15, -2, n),
            "colour": rng.choice(["red", "green", "dark green", "dark grey", "Blue"], n),
            "coded": pd.Categorical(rng.choice(["0", "1", "2"], n)),
            "grade": pd.Categorical(rng.choice(grades, n), grades, ordered=ordered),
            "Z": rng.integers(1, 9, n) / 8 * scales[1],
        }
    )
    data = data[rng.permutation(data.columns)[: rng.integers(2, 12)]].copy()
    signal = rng.normal(size=n) + sum(
        rng.normal() * column.astype("category").cat.codes.rank(pct=True) * 3 for _, column in data.items()
    )
    signal -= signal.mean()
    for name in data.select_dtypes(exclude="bool").columns[:2]:
        data[name] = data[name].mask(rng.random(n) < 0.05)
    method = ["anova", "class", "class", "poisson", "exp"][seed % 5]
    if method == "class":
        names = ["negative", "neutral", "x", "Very long one", *"abcdefghijk"]
        count = 2 if seed % 5 == 1 else rng.choice([3, 4, 5, 7, 9, 13, 14])
        return data.assign(y=pd.qcut(signal, count, names[:count])), "y ~ .", method
    if method == "anova":
        return data.assign(y=(signal + rng.choice([0, 10])) * scales[2]), "y ~ .", method
    if method == "poisson":
        data = data.assign(t=rng.uniform(0.1, 1, n) * scales[2], e=rng.poisson(np.exp(signal / 4)))
        return data, "cbind(t, e) ~ .", method
    return data.assign(t=np.exp(signal / 3), e=rng.random(n) < 0.8), "Surv(t, e) ~ .", method


def random_fit(r, seed, ordered=True):
    """Our fit and a source of random options. R's fit is left in its variable ``fit``."""
    draw = random.Random(seed)
    data, formula, method = random_data(seed, ordered)
    control = {"cp": draw.choice([0.001, 0.01, 0.03, 0.2]), "minsplit": draw.choice([6, 20]), "maxdepth": 5}
    arguments = {"method": method, "xval": 0, **control}
    r.value(f"fit <- rpart({formula}, d, model=TRUE{r_arguments(arguments)}); NULL", d=data)
    return rpart(formula, data, **arguments), draw


def satisfies(condition, x):
    """Which of a variable's encoded values meet a condition."""
    if condition.levels is not None:
        return np.isin(x - 1, condition.levels)
    above = True if condition.low is None else x >= condition.low
    return above & (True if condition.high is None else x < condition.high)
