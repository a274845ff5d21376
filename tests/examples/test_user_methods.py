"""User-written methods on awkward data, and when they go wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyrpart as rp
from pyrpart import datasets, rpart
from tests.examples.methods import R_MEANS, Means

cars = datasets.load("car.test.frame")


def awkward_data(seed):
    rng, n = np.random.default_rng(seed), 150
    d = pd.DataFrame(
        {
            "smooth": rng.normal(size=n),
            "tied": rng.integers(0, 8, n).astype(float),
            "group": pd.Categorical(rng.choice(list("abcdef"), n)),
            "rank": pd.Categorical(rng.choice(list("pqrs"), n), ordered=True),
        }
    )
    y = d["smooth"] + d["tied"] / 3 + d["group"].cat.codes % 3 + d["rank"].cat.codes / 2 + rng.normal(size=n)
    return d.mask(rng.random(d.shape) < 0.1).assign(y=y, w=rng.uniform(0.2, 3, n), shift=rng.normal(size=n))


@pytest.mark.parametrize("seed", range(8))
def test_against_r(r, printed, seed):
    d, means = awkward_data(seed), Means()
    formula = "y ~ smooth + tied + group + rank" + " + offset(shift)" * (seed % 2)
    settings = [{}, {"minbucket": 10, "cp": 0.001}, {"surrogatestyle": 1}, {"maxcompete": 1, "maxdepth": 3}]
    fit = rpart(formula, d, weights="w", method=means, **settings[seed // 2])
    crossed = r.value(f"means <- {R_MEANS}; fit <- {fit.call}; set.seed(1); xpred.rpart(fit, 3)", d=d)

    assert fit.frame.index.tolist() == r.value("as.numeric(row.names(fit$frame))").tolist()
    assert fit.splits.index.tolist() == r.value("rownames(fit$splits)")
    assert fit.variable_importance.index.tolist() == r.value("names(fit$variable.importance)")
    for ours, code in [
        (fit.frame.drop(columns="var"), "as.matrix(fit$frame[-1])"),
        (fit.splits, "fit$splits"),
        (fit.csplit, "fit$csplit"),
        (fit.cptable, "fit$cptable"),
        (fit.variable_importance, "fit$variable.importance"),
        (fit.predict(d), "predict(fit, d)"),
        (fit.residuals(), "residuals(fit)"),
    ]:
        assert_allclose(ours, r.value(code), rtol=1e-9, err_msg=code)
    assert_allclose(rp.xpred_rpart(fit, 3, seed=1), crossed, rtol=1e-9)
    print(fit)
    rp.printcp(fit)
    print(rp.summary(fit))
    assert printed() == r.text("fit; printcp(fit); summary(fit)")


def test_a_small_level_on_the_left_is_treated_as_in_r(recorded):
    d = pd.DataFrame({"x": list("abbbcccddd"), "y": [-50.0, 1, 2, 3, 4, 5, 6, 7, 8, 9]})
    fit = rpart("y ~ x", d, method=Means(), minbucket=3, maxdepth=1)
    assert f"{fit}\n" == recorded.text(
        f"rpart(y ~ x, d, method = {R_MEANS}, minbucket = 3, maxdepth = 1)", d=d
    )


def with_part(name, function):
    return {part: getattr(Means(), part) for part in ("init", "eval", "split", "summary")} | {name: function}


@pytest.mark.parametrize("part", ["init", "eval", "split", "summary"])
@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyError, ValueError, KeyboardInterrupt])
def test_an_exception_comes_out_as_itself(part, kind):
    error = kind("mine")

    def fail(*_):
        raise error

    with pytest.raises(kind) as caught:
        str(rpart("Mileage ~ Weight + Type", cars, method=with_part(part, fail)).summary())
    assert caught.value is error


def test_an_exception_in_a_fold_comes_out_and_the_fit_still_works():
    refused = []

    def evaluate(y, wt, parms):
        if len(y) in refused:
            raise LookupError("mine")
        return Means().eval(y, wt, parms)

    fit = rpart("Mileage ~ Weight", cars, method=with_part("eval", evaluate))
    refused.append(54)
    with pytest.raises(LookupError, match="mine"):
        rp.xpred_rpart(fit)
    refused.clear()
    assert_allclose(rp.xpred_rpart(fit, seed=1), rp.xpred_rpart(rpart("Mileage ~ Weight", cars), seed=1))


@pytest.mark.parametrize(
    ("predictor", "part", "function", "message"),
    [
        ("Weight", "init", lambda y, *_: (y[1:], None), "init must return y with 60 rows"),
        ("Weight", "eval", lambda y, *_: y.mean(), r"eval must return numbers as \(label, deviance\)"),
        ("Weight", "eval", lambda y, *_: (y.mean(), [1, 2]), "one finite deviance"),
        ("Weight", "eval", lambda y, *_: (y.mean(), np.nan), "one finite deviance"),
        ("Weight", "eval", lambda y, *_: (y, len(y)), "a label of 60 numbers at every node"),
        ("Weight", "split", lambda y, *_: (y, y), "59 values of goodness and 59 of direction here, not 60"),
        ("Weight", "split", lambda y, *_: None, r"split must return numbers as \(goodness, direction\)"),
        ("Type", "split", lambda y, *_: (y[1:], y[1:]), "5 values of goodness and 6 of direction"),
        ("Type", "split", lambda *_: (np.ones(5), np.arange(6)), "direction must be an order of its codes"),
        ("Weight", "summary", lambda *_: "one text", "summary must return a string for each"),
    ],
)
def test_a_wrong_result_is_explained(predictor, part, function, message):
    with pytest.raises(ValueError, match=message):
        str(rpart(f"Mileage ~ {predictor}", cars, method=with_part(part, function)).summary())


def test_a_missing_or_misspelt_part_is_explained():
    means = Means()
    with pytest.raises(TypeError, match="eval and split"):
        rpart("Mileage ~ Weight", cars, method={"eval": means.eval})
    with pytest.raises(ValueError, match="'split'"):
        rpart("Mileage ~ Weight", cars, method={"eval": means.eval, "splt": means.split})
