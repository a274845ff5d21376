"""Checks that another platform grows the same trees, to the last bit.

    python -m tools.compare_platforms record fits.pickle
    tools/windows-python -m tools.compare_platforms check fits.pickle
    tools/arm-python -m tools.compare_platforms check fits.pickle --fits 200

The file holds the data as well as the results, since NumPy's random numbers can differ between platforms.
It is a pickle, so check only a file that you recorded.
"""

import argparse
import pickle
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import pyrpart
from tests.parity.cases import METHODS, random_case

IDENTICAL = "identical"
#: For each method, the one of R's whose random data it starts from.
DATA_OF = {each: each for each in METHODS} | {
    "gamma": "anova",
    "tweedie": "anova",
    "probability": "class",
    "user": "anova",
}


class SumsOfSquares:
    """A user-written method. Its sums run from left to right, so that its own answers are portable."""

    def eval(self, y, wt, parms):
        mean = np.cumsum(wt * y)[-1] / np.cumsum(wt)[-1]
        return mean, np.cumsum(wt * (y - mean) ** 2)[-1]

    def split(self, y, wt, x, parms, continuous):
        sums = wt * (y - self.eval(y, wt, parms)[0])
        direction = np.full(len(y) - 1, -1)
        if not continuous:
            direction, level = np.unique(x, return_inverse=True)
            sums = np.bincount(level, sums)
            wt = np.bincount(level, wt)
        left_weight = np.cumsum(wt)
        left_sum = np.cumsum(sums)[:-1]
        return left_sum**2 * (1 / left_weight[:-1] + 1 / np.cumsum(wt[::-1])[-2::-1]), direction

    def error(self, y, prediction, parms):
        return (y - prediction) ** 2


def deep_weighted_case(seed):
    """A random case of each method in turn, with fractional weights and ``cp=0``."""
    method = list(DATA_OF)[seed % len(DATA_OF)]
    # The generator takes its method from the seed's remainder.
    case = random_case(len(METHODS) * seed + METHODS.index(DATA_OF[method]))
    rng = np.random.default_rng(seed)
    case.data["w"] = rng.uniform(0.5, 3, len(case.data)).round(rng.choice([1, 15]))
    case.arguments.update(method=method, weights="w", cp=0)
    if method == "probability":
        case.arguments.get("parms", {}).pop("split", None)
    if method in ("gamma", "tweedie"):
        case.data["y"] = case.data["y"].abs() + (0.5 if method == "gamma" else 0)
    return case


def results(case):
    """The shape of a case's tree, the bytes of all its numbers, and its printout."""
    arguments = dict(case.arguments)
    if arguments["method"] == "user":
        arguments["method"] = SumsOfSquares()
    fit = pyrpart.rpart(case.formula, case.data, seed=case.seed, **arguments)
    tables = [fit.frame.drop(columns="var"), fit.yval2, fit.splits, fit.cptable, fit.variable_importance]
    tables.append(fit.predict(case.newdata, unseen="missing"))
    numbers = np.concatenate([np.asarray(table, float).ravel() for table in tables if table is not None])
    return {
        "another tree": (fit.frame["var"].to_dict(), fit.where.tolist()),
        "another printout": str(fit.summary()),
        "other last bits": np.where(np.isnan(numbers), np.nan, numbers).tobytes(),
    }


def method_of(case):
    by_information = case.arguments.get("parms", {}).get("split") == "information"
    return case.arguments["method"] + (" (information)" if by_information else "")


def record(path, count):
    cases = [deep_weighted_case(seed) for seed in range(count)]
    path.write_bytes(pickle.dumps([(case, results(case)) for case in cases]))


def check(path, count):
    """Print how each method's fits compare, and say whether all were identical."""
    verdicts = Counter()
    for seed, (case, expected) in enumerate(pickle.loads(path.read_bytes())[:count]):
        found = results(case)
        verdict = next((name for name in expected if found[name] != expected[name]), IDENTICAL)
        verdicts[method_of(case), verdict] += 1
        if verdict != IDENTICAL:
            print(f"case {seed}, {method_of(case)}: {verdict}")
    for (method, verdict), count in sorted(verdicts.items()):
        print(f"{method:20} {verdict:18} {count:5}")
    return all(verdict == IDENTICAL for _, verdict in verdicts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--fits", type=int, help="how many: by default 1000 to record, and all to check")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pyrpart.RpartWarning)
    if options.action == "record":
        record(options.file, options.fits or 1000)
    elif not check(options.file, options.fits):
        sys.exit(1)
