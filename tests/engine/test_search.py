"""The short cuts that the grower takes change nothing."""

import numpy as np
import pandas as pd
import pytest

from pyrpart import rpart
from pyrpart.engine import growth, search
from pyrpart.rbase import jit
from tests.parity.cases import random_case


def tables(case):
    fit = rpart(case.formula, case.data, seed=1, **case.arguments)
    return [fit.frame, fit.splits, fit.cptable, fit.where, fit.predict(case.newdata, "node", "missing")]


@pytest.mark.parametrize("seed", range(24))
def test_compiled_code_equals_the_plain_interpreted_search(seed, monkeypatch):
    case = random_case(seed, sizes=(40, 90))
    case.arguments["xval"] = 2
    monkeypatch.setattr(jit, "forced", "compiled")
    fast = tables(case)
    monkeypatch.setattr(jit, "forced", "interpreted")
    if seed % 8 < 4:
        monkeypatch.setattr(search, "FEWEST_ROWS", 10**9)
        monkeypatch.setattr(growth, "debt_of", lambda *_: 0.0)
    assert all(one.equals(other) for one, other in zip(fast, tables(case), strict=True))


def impurity(kind, y, w, t):
    """A group's total impurity, from the textbook."""
    if kind == "anova":
        return w @ (y - np.average(y, weights=w)) ** 2
    if kind == "poisson":
        return -2 * (w @ y) * np.log(max(w @ y, 1e-300) / (w @ t))
    shares = np.bincount(y.astype(int), w) / w.sum()
    shares = shares[shares > 0]
    return w.sum() * (shares @ (1 - shares) if kind == "gini" else -shares @ np.log(shares))


@pytest.mark.usefixtures("compiled")
@pytest.mark.parametrize("kind", ["anova", "gini", "information", "poisson"])
@pytest.mark.parametrize("seed", range(8))
def test_the_best_splits_are_those_of_a_brute_force_search(kind, seed):
    rng, n, minbucket = np.random.default_rng(seed), 300, [1, 7][seed % 2]
    x = pd.DataFrame(rng.normal(size=(n, 8)).round(seed % 3 + 1)).mask(rng.random((n, 8)) < 0.1 * (seed > 3))
    # Eighths sum exactly. With other weights R's information score can round to NaN, and skip a cut.
    w, t = np.ceil(8 * rng.lognormal(size=n)) / 8 if seed % 4 > 1 else np.ones(n), rng.uniform(0.1, 3, n)
    y = rng.standard_cauchy(n) if kind == "anova" else rng.poisson(0.4, n).clip(0, 1 + seed % 3) * 1.0

    best = {}
    for name, column in x.items():
        values, present = np.unique(column.dropna()), column.notna().to_numpy()
        whole = impurity(kind, y[present], w[present], t[present])
        sides = [[(column < cut).to_numpy(), (column >= cut).to_numpy()] for cut in values[1:]]
        best[str(name)] = max(
            whole - sum(impurity(kind, y[side], w[side], t[side]) for side in pair)
            for pair in sides
            if min(side.sum() for side in pair) >= minbucket
        ) / (impurity(kind, y, w, t) if kind == "anova" else 1)

    method = {"method": "class", "parms": {"split": kind}} if kind in ("gini", "information") else {}
    formula = "cbind(t, y) ~ ." if kind == "poisson" else "y ~ ."
    settings = {
        "minbucket": minbucket,
        "maxdepth": 1,
        "cp": -1,
        "maxcompete": 2,
        "maxsurrogate": 0,
        "xval": 0,
    }
    found = rpart(formula, x, weights=w, **method, **settings).splits["improve"]
    assert found.to_dict() == pytest.approx(pd.Series(best).nlargest(3).to_dict())


@pytest.mark.usefixtures("compiled")
def test_a_fold_is_grown_again_when_an_earlier_tree_makes_its_gain_noise(r):
    # One heavy row gives the whole tree a gain that dwarfs any in the fold that lacks the row.
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.random(60), "w": 1.0})
    d["y"] = pd.Categorical(np.where(d["x"] > 0.5, "a", "b"))
    d.loc[[d["x"].idxmax(), d["x"].idxmin()], "w"] = 1e13
    folds = np.where(d["w"] > 1, 2, np.arange(60) % 2 + 1)
    fit = rpart("y ~ x", d, weights="w", xval=folds, cp=0)
    expected = r.value("rpart(y ~ x, d, weights = w, xval = folds, cp = 0)$cptable", d=d, folds=folds)
    np.testing.assert_allclose(fit.cptable.iloc[:, :4], expected[:, :4], rtol=1e-9)
