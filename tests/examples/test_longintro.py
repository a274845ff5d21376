"""The computations of Therneau and Atkinson's *An Introduction to Recursive Partitioning*."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyrpart as rp
from pyrpart import datasets, rpart
from tests.examples.twins import assert_drawn_as_in_r

stagec, kyphosis = datasets.load("stagec"), datasets.load("kyphosis")
CLINICAL = "age + eet + g2 + grade + gleason + ploidy"


def test_impurity_curves(recorded):
    shares = np.arange(1, 100) / 100
    ours = [
        [rp.impurity([0, 1], kind, weights=[p, 1 - p]) for kind in ("gini", "information")] for p in shares
    ]
    code = "p <- 1:99 / 100; cbind(2 * p * (1 - p), -p * log(p) - (1 - p) * log(1 - p))"
    assert_allclose(ours, recorded.value(code))


def test_progression_as_classes(recorded, printed):
    progstat = stagec["pgstat"].map({0: "No", 1: "Prog"})  # noqa: F841 (the formula reads it)
    fit = rpart(f"progstat ~ {CLINICAL}", data=stagec, method="class", seed=1)
    print(fit)
    rp.printcp(fit)
    print(rp.summary(fit, cp=0.06))
    assert printed() == recorded.text(f"""
        progstat <- factor(stagec$pgstat, 0:1, c("No", "Prog")); set.seed(1)
        (fit <- rpart(progstat ~ {CLINICAL}, data = stagec, method = "class"))
        printcp(fit); summary(fit, cp = 0.06)""")
    assert_drawn_as_in_r(recorded, fit, "fit")


def test_agreement_of_a_surrogate(recorded):
    low_grade, low_gleason = stagec["grade"] < 2.5, pd.cut(stagec["gleason"], [2, 5.5, 10]).cat.codes
    table = pd.crosstab(~low_grade, low_gleason)[[0, 1, -1]].to_numpy()
    code = "with(stagec, table(grade > 2.5, gleason > 5.5, useNA = 'ifany'))"
    assert_allclose(table, recorded.value(code))
    splits = rpart(f"pgstat ~ {CLINICAL}", stagec, method="class").splits
    assert splits[splits["adj"] > 0].loc["gleason", "improve"].iloc[0] == pytest.approx(np.trace(table) / 146)


def test_noisy_digits(recorded, printed):
    segments = "1110111 0010010 1011101 1011011 0111010 1101011 0101111 1010010 1111111 1111010"
    lights = np.array([[lit == "1" for lit in digit] for digit in segments.split()])
    y = np.arange(200) % 10
    # One trial of R's rbinom takes one uniform number.
    rp.set_seed(1953)
    works, noise = rp.runif(200 * 7).reshape(7, 200).T < 0.9, rp.runif(200 * 17).reshape(17, 200).T >= 0.5
    x = np.c_[lights[y] == works, noise].astype(int)  # noqa: F841 (the formula reads it)
    fit = rpart("y ~ x", method="class", control=rp.rpart_control(xval=10, minbucket=2, cp=0))
    rp.printcp(fit)
    code = """
        set.seed(1953); y <- rep(0:9, 20)
        x <- cbind(lights[y + 1, ] == rbinom(1400, 1, 0.9), matrix(rbinom(3400, 1, 0.5), 200))
        fit <- rpart(y ~ x, method = "class", control = rpart.control(xval = 10, minbucket = 2, cp = 0))
        printcp(fit)"""
    theirs = recorded.text(code, lights=lights)
    assert_allclose(fit.cptable, recorded.value("fit$cptable"))
    assert_drawn_as_in_r(
        recorded, rp.prune(fit, cp=0.02), "prune(fit, 0.02)", {"branch": 0.3, "compress": True}
    )
    assert printed() == theirs


@pytest.mark.parametrize(
    ("split", "limit", "cp"),
    [("gini", {}, 0.06), ("information", {}, 1), ("information", {"maxdepth": 2}, 0)],
)
def test_reliability_of_cars(recorded, split, limit, cp):
    cars, formula = datasets.load("cu.summary"), "Reliability ~ Price + Country + Mileage + Type"
    fit = rpart(formula, data=cars, parms={"split": split}, seed=1, **limit)
    code = f"""
        cars <- cu.summary; set.seed(1)
        fit <- rpart({formula}, data = cars, parms = list(split = "{split}"){", maxdepth = 2" * len(limit)})
        summary(fit, cp = {cp})"""
    assert f"{rp.summary(fit, cp=cp)}\n" == recorded.text(code)
    assert_drawn_as_in_r(recorded, fit, "fit", {"margin": 0.05}, use_n=True, cex=0.8)


@pytest.mark.parametrize(
    ("parms", "r_parms"),
    [
        (None, 'split = "gini"'),
        ({"prior": [0.65, 0.35]}, "prior = c(0.65, 0.35)"),
        ({"loss": [[0, 4], [3, 0]]}, "loss = matrix(c(0, 3, 4, 0), 2)"),
    ],
    ids=["default", "prior", "loss"],
)
def test_kyphosis_with_priors_and_losses(recorded, parms, r_parms):
    fit = rpart("Kyphosis ~ Age + Number + Start", data=kyphosis, parms=parms)
    assert f"{fit}\n" == recorded.text(f"(fit <- rpart(Kyphosis ~ ., kyphosis, parms = list({r_parms})))")
    assert_drawn_as_in_r(recorded, fit, "fit", use_n=True, all=True, cex=0.8)


@pytest.fixture
def prices(recorded):
    """The regression tree of car prices, here and in R."""
    recorded.value("""
        cars <- subset(car90, select = -c(Rim, Tires, Model2))
        set.seed(1); fit <- rpart(Price/1000 ~ ., data = cars); NULL""")
    cars = datasets.load("car90").drop(columns=["Rim", "Tires", "Model2"])
    rp.set_seed(1)
    return rpart("Price/1000 ~ .", data=cars)


def test_prices_of_cars(prices, recorded, printed):
    print(prices)
    rp.printcp(prices)
    print(rp.summary(prices, cp=0.1))
    rp.rsq_rpart(prices)
    assert printed() == recorded.text("fit; printcp(fit); summary(fit, cp = 0.1); rsq.rpart(fit)")
    assert_allclose(prices.cptable, recorded.value("fit$cptable"))
    assert_allclose(
        np.c_[prices.predict(), prices.residuals()], recorded.value("cbind(predict(fit), resid(fit))")
    )
    leaves = prices.frame.query("var == '<leaf>'")["yval"]
    code = "leaves <- subset(fit$frame, var == '<leaf>'); cbind(as.numeric(row.names(leaves)), leaves$yval)"
    assert_allclose(leaves.reset_index(), recorded.value(code))


def test_cross_validated_absolute_error(prices, recorded):
    errors = rp.xpred_rpart(prices).sub(prices.y, axis=0).abs().mean()
    relative = errors / (prices.y - prices.y.mean()).abs().mean()
    code = """
        price <- c(na.omit(cars$Price)) / 1000; errors <- colMeans(abs(price - xpred.rpart(fit)))
        cbind(errors, errors / mean(abs(price - mean(price))))"""
    assert_allclose(np.c_[errors, relative], recorded.value(code))


def test_progression_as_a_number(recorded, printed):
    fit = rpart(f"pgstat ~ {CLINICAL}", data=stagec, seed=1)
    rp.printcp(fit)
    rp.print_rpart(fit, cp=0.03)
    code = (
        f"set.seed(1); fit <- rpart(pgstat ~ {CLINICAL}, data = stagec); printcp(fit); print(fit, cp = 0.03)"
    )
    assert printed() == recorded.text(code)


def test_solder_skips(recorded):
    boards, formula = datasets.load("solder.balance"), "skips ~ Opening + Solder + Mask + PadType + Panel"
    fit = rpart(
        formula, data=boards, method="poisson", control=rp.rpart_control(cp=0.05, maxcompete=2), seed=1
    )
    assert f"{fit}\n{rp.summary(fit, cp=0.1)}\n" == recorded.text(f"""
        boards <- solder.balance; set.seed(1)
        (fit <- rpart({formula}, data = boards, method = "poisson",
                      control = rpart.control(cp = 0.05, maxcompete = 2)))
        summary(fit, cp = 0.1)""")
    assert_drawn_as_in_r(recorded, fit, "fit", use_n=True, minlength=3)
    assert_drawn_as_in_r(recorded, rp.prune(fit, cp=0.1), "prune(fit, 0.1)", use_n=True, minlength=2)


def test_time_to_progression(recorded):
    fit = rpart(f"Surv(pgtime, pgstat) ~ {CLINICAL}", data=stagec)
    assert f"{fit}\n" == recorded.text(f"(fit <- rpart(Surv(pgtime, pgstat) ~ {CLINICAL}, stagec))")
    assert_allclose(fit.y["exposure"], recorded.value("fit$y[, 1]"))
    pruned, shape = rp.prune(fit, cp=0.016), {"uniform": True, "branch": 0.4, "compress": True}
    assert_drawn_as_in_r(recorded, pruned, "prune(fit, 0.016)", shape, use_n=True)

    curves = rp.survival_curves(rp.snip_rpart(pruned, 6)).table
    code = """
        leaf <- snip.rpart(prune(fit, 0.016), 6)$where
        with(survfit(Surv(pgtime, pgstat) ~ leaf, stagec), cbind(time, surv))"""
    assert_allclose(curves.reset_index()[["time", "survival"]], recorded.value(code))


@pytest.mark.parametrize(
    ("plot", "text"),
    [
        ({}, {}),
        ({"uniform": True}, {"use_n": True, "all": True}),
        ({"branch": 0}, {"use_n": True}),
        ({"branch": 0.4, "uniform": True, "compress": True}, {"all": True, "use_n": True}),
        (
            {"uniform": True, "branch": 0.2, "compress": True, "margin": 0.1},
            {"all": True, "use_n": True, "fancy": True, "cex": 0.9},
        ),
    ],
    ids=["default", "uniform", "v-shaped", "compressed", "fancy"],
)
def test_plotting_options(recorded, plot, text):
    fit = rpart(f"pgstat ~ {CLINICAL}", stagec, control=rp.rpart_control(cp=0.025))
    assert_drawn_as_in_r(recorded, fit, f"rpart(pgstat ~ {CLINICAL}, stagec, cp = 0.025)", plot, **text)
