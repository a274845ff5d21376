"""How often the 95% limits of ``evaluate`` cover a tree's true metrics.

    python benchmarks/metric_limits.py [--repeats 400]

The first table is for 240 new rows. The second is for the same limits put around cross-validated figures,
which ``evaluate`` does not give because they cover too seldom. The truth is the metric on very many new rows.
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from pyrpart import RpartWarning, evaluate, rpart
from pyrpart.analysis.cases import observe
from pyrpart.analysis.quality.held_out import score_cases
from pyrpart.analysis.quality.metrics_and_limits import metrics_of

RESPONSES = {"class": "kind", "anova": "y", "poisson": "count", "gamma": "amount", "exp": "Surv(time, dead)"}
DESIGNS = ("plain", "weights", "groups", "uneven groups")
RNG = np.random.default_rng(1)


def draw(n, design="plain", signal=1.0):
    """Groups have 8 rows on average, and share part of their predictors and of their noise."""
    group = np.arange(n)
    if "groups" in design:
        sizes = RNG.lognormal(0, 0.8 * (design == "uneven groups"), n // 8)
        group = RNG.choice(len(sizes), n, p=sizes / sizes.sum())
    x = 0.7 * (RNG.normal(size=(n, 4))[group] + RNG.normal(size=(n, 4)))
    linear = signal * (x[:, 0] + 0.7 * (x[:, 1] > 0) - 0.35) + 0.8 * RNG.normal(size=n)[group]
    lifetime = RNG.exponential(np.exp(-0.7 * linear))
    censoring = RNG.exponential(2, n)
    return pd.DataFrame(x, columns=list("abcd")).assign(
        group=group,
        weight=np.exp(0.6 * RNG.normal(size=n) + 0.3 * x[:, 0]) if design == "weights" else 1.0,
        kind=linear + 0.6 * RNG.logistic(size=n) > 0.6,
        y=linear + 0.6 * RNG.normal(size=n),
        count=RNG.poisson(np.exp(linear / 2)),
        amount=RNG.gamma(2, np.exp(linear / 2)),
        time=np.minimum(lifetime, censoring),
        dead=lifetime < censoring,
    )


def grow(method, data, design="plain"):
    groups = "group" if "groups" in design else None
    return rpart(f"{RESPONSES[method]} ~ a + b + c + d", data, "weight", method=method, groups=groups, xval=0)


def covers(metrics, truth):
    """For each metric that has limits, whether they hold the truth."""
    names = [name.removesuffix("_lower") for name in metrics.dropna().index if name.endswith("_lower")]
    return {
        name: float(metrics[f"{name}_lower"] <= truth[name] <= metrics[f"{name}_upper"]) for name in names
    }


def on_new_data(method, design, repeats):
    fit = grow(method, draw(400, design), design)
    truth = evaluate(fit, draw(200_000, design), weights="weight")
    samples = (evaluate(fit, draw(240, design), weights="weight") for _ in range(repeats))
    return pd.DataFrame([covers(each.metrics, truth) for each in samples]).mean()


def cross_validated(method, signal, repeats):
    population = draw(8000, signal=signal)
    found = []
    for _ in range(repeats):
        fit = grow(method, draw(200, signal=signal))
        scored = score_cases(fit, observe(fit, None, None, "error", ""), None, 10, None, 1, False)
        # Only new data gets limits.
        metrics = metrics_of(replace(scored, cases=replace(scored.cases, is_new=True)))
        found.append(covers(metrics, evaluate(fit, population)))
    return pd.DataFrame(found).mean()


def show(title, measure, settings, repeats):
    columns = {
        each: pd.concat({name: measure(name, each, repeats) for name in RESPONSES}) for each in settings
    }
    table = pd.DataFrame(columns)
    shares = table.to_numpy()
    print(f"{title}: {shares.mean():.1%} on average, from {shares.min():.1%} to {shares.max():.1%}")
    print(table.round(3), end="\n\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=400)
    repeats = parser.parse_args().repeats
    warnings.simplefilter("ignore", RpartWarning)
    show("New data", on_new_data, DESIGNS, repeats)
    show("Cross-validation, by the strength of the signal", cross_validated, (0, 1), repeats // 4)
