"""Whether what we say of a tree is true, by simulation: ``python -m benchmarks.honesty [PART...]``.

Each sample is drawn from a population, and what its tree claims is held against that population. The parts
are ``development``, ``held-back`` and ``verdict``. ``PYRPART_SAMPLES`` sets the samples in each setting.
"""

import os
import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.populations import DEVELOPMENT, HELD_BACK, NOISE
from pyrpart import compare_survival, evaluate, leaf_report, survival_curves
from pyrpart.analysis.honest.verdict import SIGNIFICANCE, beats_no_split, shuffled_p_value

SAMPLES = int(os.environ.get("PYRPART_SAMPLES", 100))
_METRICS = ("auc", "r2", "concordance", "deviance_explained")


def _covers(lower, upper, truth):
    """For each interval that is given, whether it holds the truth."""
    lower, upper, truth = map(np.ravel, (lower, upper, truth))
    known = ~np.isnan(lower + truth) & ~np.isnan(upper)
    return ((lower <= truth + 1e-12) & (truth - 1e-12 <= upper))[known].tolist()


def leaf_claims(fit, population, weights):
    """Lists with an entry for each leaf."""
    nodes = fit.frame.index[fit.frame["var"] == "<leaf>"]
    truth = leaf_report(fit, population, weights=weights, unseen="missing").loc[nodes, "observed"]
    plain = leaf_report(fit, correct=False).loc[nodes]
    table = leaf_report(fit).loc[nodes]
    return {
        "plain": _covers(plain["lower"], plain["upper"], truth),
        "corrected": _covers(table["lower"], table["upper"], truth),
        "no limits": table["lower"].isna().tolist(),
        "width": ((table["upper"] - table["lower"]) / (plain["upper"] - plain["lower"])).tolist(),
        "error": (table["corrected"] - truth).abs().tolist(),
        "plain error": (table["observed"] - truth).abs().tolist(),
    }


def survival_claims(fit, population):
    """Hazard ratios to the leaf of lowest risk, and the bands at the quartiles of the event times."""
    curves = survival_curves(fit)
    rates = leaf_report(fit, correct=False).query("events > 0")["observed"]
    ratios = compare_survival(fit, reference=rates.idxmin()).table.query("0 < lower < upper < inf")
    true_ratios = compare_survival(fit, population, reference=rates.idxmin(), unseen="missing").table
    times = (
        curves.table.query("n_event > 0")
        .index.get_level_values("time")
        .to_series()
        .quantile([0.25, 0.5, 0.75])
    )
    truth = survival_curves(fit, population, unseen="missing").at(times)
    return {
        "ratios": _covers(ratios["lower"], ratios["upper"], true_ratios.loc[ratios.index, "hazard_ratio"]),
        "bands": _covers(curves.at(times, "lower"), curves.at(times, "upper"), truth),
    }


def quality_claims(fit, population, weights):
    truth = evaluate(fit, population, weights=weights, unseen="missing").metrics
    metric = next(name for name in _METRICS if name in truth)
    figures = [evaluate(fit)[metric], evaluate(fit, xval=10)[metric]]
    # A Tweedie leaf that predicts 0 has an infinite deviance, and so no bias to measure.
    if not np.isfinite([truth[metric], *figures]).all():
        return {}
    return {
        "training bias": [figures[0] - truth[metric]],
        "cross-validated bias": [figures[1] - truth[metric]],
    }


def simulate(setting, samples=SAMPLES, population=None):
    """Every claim of every sample's tree, averaged."""
    population = setting.population() if population is None else population
    rng = np.random.default_rng(1)
    claims = {}
    for seed in range(samples):
        fit = setting.fit(setting.sample(population, rng), seed)
        found = quality_claims(fit, population, setting.weights)
        if len(fit.frame) > 1:
            found |= leaf_claims(fit, population, setting.weights)
            found |= survival_claims(fit, population) if setting.method == "exp" else {}
        for name, values in found.items():
            claims.setdefault(name, []).extend(values)
    means = {name: np.nanmean(values) for name, values in claims.items()}
    means["width"] = np.nanmedian(claims["width"])
    means["error"] /= means.pop("plain error")
    return {"method": setting.method, **means}


def alarms(setting, samples=SAMPLES):
    """The shares of samples in which the verdict holds, and in which the shuffles alone reject."""
    population = setting.population()
    rng = np.random.default_rng(2)
    verdicts = []
    rejections = []
    for seed in range(samples):
        fit = setting.fit(setting.sample(population, rng), seed).prune("min")
        verdicts.append(bool(beats_no_split(fit).holds))
        if setting.method == "exp":
            rejections.append(shuffled_p_value(fit) <= SIGNIFICANCE)
    return np.mean(verdicts), np.mean(rejections) if rejections else np.nan


def _print(title, table):
    print(f"\n### {title}\n\n{table.round(3).to_string()}", flush=True)


def _intervals_and_quality(title, settings):
    table = pd.DataFrame({setting.name: simulate(setting) for setting in settings}).T.infer_objects()
    _print(title, table.drop(columns="method"))
    by_method = table.groupby("method", sort=False)
    _print(f"{title}, by method", by_method.mean().assign(worst=by_method["corrected"].min()))


def _verdicts():
    rows = {}
    for setting in NOISE:
        false_alarms, shuffled_false = alarms(setting, 2 * SAMPLES)
        power, shuffled_power = alarms(replace(setting, source="weak"), SAMPLES // 2)
        strong_power, _ = alarms(replace(setting, source="strong"), SAMPLES // 2)
        rows[setting.name] = false_alarms, power, strong_power, shuffled_false, shuffled_power
    columns = ["false alarms", "power, weak", "power, strong", "p <= 0.05, noise", "p <= 0.05, weak"]
    _print("The verdict", pd.DataFrame(rows, columns).T)


PARTS = {
    "development": lambda: _intervals_and_quality("Settings that the method was developed on", DEVELOPMENT),
    "held-back": lambda: _intervals_and_quality("Settings that were held back", HELD_BACK),
    "verdict": _verdicts,
}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The tree has no split")
    warnings.filterwarnings("ignore", ".*(labels of training groups|The tree was grown on)")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
