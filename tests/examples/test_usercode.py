"""The computations of Terry Therneau's *User written splitting functions for RPART*."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyrpart as rp
from pyrpart import datasets, rpart
from tests.examples.methods import LOGISTIC, R_LOGISTIC, R_MEANS, Means
from tests.examples.twins import assert_drawn_as_in_r, frame_from_r

MURDER = "murder ~ population + illiteracy + income + life.exp + hs.grad + frost + region"


@pytest.fixture
def states(recorded):
    code = """
        states <- data.frame(state.x77[, -8], region = as.character(state.region))
        names(states) <- tolower(names(states)); states"""
    return frame_from_r(recorded, code)


def test_a_written_anova_is_the_built_in_one_and_rs(states, recorded):
    means = Means()
    fit = rpart(MURDER, data=states, method=means, minsplit=10)
    built_in = rpart(MURDER, data=states, method="anova", minsplit=10, xval=0)
    for field in ("frame", "splits", "csplit", "cptable"):
        pd.testing.assert_frame_equal(getattr(fit, field), getattr(built_in, field), rtol=1e-9)
    assert fit.where.equals(built_in.where)

    code = f"means <- {R_MEANS}; (fit <- rpart({MURDER}, data = states, method = means, minsplit = 10))"
    assert f"{fit}\n" == recorded.text(code)
    assert f"{rp.summary(fit, cp=0.1)}\n" == recorded.text("summary(fit, cp = 0.1)")
    assert_drawn_as_in_r(recorded, fit, "fit", use_n=True)


def test_cross_validation_by_xpred(states, recorded):
    folds = np.arange(50) % 10 + 1
    crossed = rp.xpred_rpart(rpart(MURDER, data=states, method=Means(), minsplit=10), folds)
    relative = crossed.sub(states["murder"], axis=0).pow(2).mean() / states["murder"].var(ddof=0)
    assert_allclose(relative, rpart(MURDER, data=states, minsplit=10, xval=folds).cptable["xerror"])
    code = f"xpred.rpart(rpart({MURDER}, states, method = {R_MEANS}, minsplit = 10), folds)"
    assert_allclose(crossed, recorded.value(code, folds=folds))


def test_goodness_of_every_cut(states, recorded):
    code = f"""
        sorted <- states[order(states$illiteracy), ]
        goodness <- {R_MEANS}$split(sorted$income, rep(1, 50), sorted$illiteracy, NULL, TRUE)$goodness
        goodness[diff(sorted$illiteracy) > 0]"""
    assert_allclose(
        rp.candidate_splits(rpart("income ~ illiteracy", states))["improve"], recorded.value(code)
    )


def test_logistic_regression_with_an_offset(recorded, printed):
    stagec, logistic = datasets.load("stagec"), LOGISTIC
    formula = "pgstat ~ g2 + grade + ploidy + offset((63 - age)/20)"
    fit = rpart(formula, data=stagec, method=logistic, maxdepth=2, minbucket=15)
    print(fit)
    rp.printcp(fit)
    print(rp.summary(fit))
    assert printed() == recorded.text(f"""
        logistic <- {R_LOGISTIC}
        (fit <- rpart({formula}, data = stagec, method = logistic, maxdepth = 2, minbucket = 15))
        printcp(fit); summary(fit)""")
    assert_allclose(fit.yval2, recorded.value("fit$frame$yval2"))
    assert_allclose(
        fit.predict(stagec[:20], "matrix"), recorded.value('predict(fit, stagec[1:20, ], "matrix")')
    )
    folds = np.arange(146) % 2 + 1
    theirs = recorded.value("xpred.rpart(fit, folds, return.all = TRUE)[1:20, , ]", folds=folds)
    assert_allclose(rp.xpred_rpart(fit, folds, return_all=True)[:20], theirs)
