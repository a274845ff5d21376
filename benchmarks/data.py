"""Seeded data sets of many shapes. Each has predictors x0, x1, ... and its response's columns."""

import numpy as np
import pandas as pd

FORMULAS = {"poisson": "cbind(t, y) ~ .", "survival": "Surv(t, y) ~ ."}


def _columns(rng, shape, n, p):
    x = rng.random((p, n))
    if shape == "integers":
        return np.floor(x * 10)
    if shape.startswith("rounded"):
        return x.round(3)
    if shape == "sparse":
        return np.where(x < 0.8, 0, x)
    if shape == "patterns":
        ramp = np.arange(n) / n
        patterns = [ramp, ramp[::-1], 2 * np.minimum(ramp, ramp[::-1]), np.zeros(n)]
        x[5:] = [patterns[j % 4] for j in range(p - 5)]
    return x


def make(n, p=20, response="anova", shape="uniform", seed=0):
    """Friedman's first benchmark function of five predictors, with noise; the other predictors are idle."""
    rng = np.random.default_rng(seed)
    x = _columns(rng, shape, n, p)
    u = x[:5] / (10 if shape == "integers" else 1)
    signal = 10 * np.sin(np.pi * u[0] * u[1]) + 20 * (u[2] - 0.5) ** 2 + 10 * u[3] + 5 * u[4]
    noisy, rate = signal + rng.normal(size=n) * 2, np.exp((signal - signal.mean()) / 6)
    data = pd.DataFrame(
        {f"x{j}": column.astype(int) if shape == "integers" else column for j, column in enumerate(x)}
    )
    if response == "anova":
        data["y"] = noisy
    elif response == "poisson":
        data["t"] = rng.uniform(0.5, 2, n)
        data["y"] = rng.poisson(data["t"] * rate)
    elif response == "survival":
        event, censoring = rng.exponential(1 / rate), rng.exponential(2, n)
        data["t"], data["y"] = np.minimum(event, censoring), 1 * (event <= censoring)
    else:
        data["y"] = pd.qcut(noisy, response, labels=[f"c{k}" for k in range(response)]).as_unordered()
    if shape == "rounded with gaps":
        data[data.columns[:p]] = data[data.columns[:p]].mask(rng.random((n, p)) < 0.1)
    return _untidy(rng, data, p) if shape == "mixed" else data


def _untidy(rng, data, p):
    """A quarter of the predictors become factors and a quarter text, with gaps and weights."""
    for j in range(p):
        column, levels = data[f"x{j}"], 3 + j % 10
        if j % 2:
            column = pd.cut(
                column, levels, labels=[f"level {k}" for k in rng.permutation(levels)], ordered=False
            )
            column = column.astype(str) if j % 4 == 1 else column
        data[f"x{j}"] = column.mask(rng.random(len(data)) < 0.1)
    data["w"] = rng.uniform(0.5, 2, len(data))
    return data
