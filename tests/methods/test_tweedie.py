import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

from pyrpart import RpartWarning, rpart
from tests.analysis.samples import PREDICTORS, sample_data

#: The same tree as a user-written method of R's. The deviance is that of the GLM textbooks.
R_METHOD = """
unit <- function(y, mu, p) 2 * (
  if (p == 1) ifelse(y > 0, y * log(y / mu), 0) - (y - mu)
  else if (p == 2) log(mu / y) + y / mu - 1
  else y^(2 - p) / ((1 - p) * (2 - p)) - ifelse(y > 0, y * mu^(1 - p), 0) / (1 - p) + mu^(2 - p) / (2 - p))
node <- function(y, wt, p, rows = TRUE) {
  amount <- y[rows, 1]; scale <- y[rows, 2]; w <- wt[rows]
  label <- sum(w * amount * scale^(1 - p)) / sum(w * scale^(2 - p))
  list(label = label, deviance = sum(w * unit(amount, label * scale, p)))
}
method <- list(
  init = function(y, offset, parms, wt) list(
    y = cbind(y, if (length(offset)) exp(offset) else 1), parms = parms, numresp = 1, numy = 2,
    summary = function(...) ""),
  eval = function(y, wt, parms) node(y, wt, parms),
  split = function(y, wt, x, parms, continuous) {
    divide <- function(low) {
      if (min(sum(low), sum(!low)) < 7) return(c(0, -1))
      left <- node(y, wt, parms, low); right <- node(y, wt, parms, !low)
      c(node(y, wt, parms)$deviance - left$deviance - right$deviance, sign(left$label - right$label))
    }
    if (continuous) {
      cuts <- sapply(head(x, -1), function(value) divide(x <= value))
      return(list(goodness = cuts[1, ], direction = cuts[2, ]))
    }
    codes <- sort(unique(x))
    codes <- codes[order(sapply(codes, function(code) node(y, wt, parms, x == code)$label))]
    list(goodness = vapply(seq_along(codes[-1]), function(k) divide(x %in% codes[1:k])[1], 0),
         direction = codes)
  })
"""


def amounts(seed, power, **options):
    """Rows with an ``amount`` that is often 0, unless the power forbids it."""
    data = sample_data(seed, **options)
    return data.assign(amount=data["time"] * (data["count"] + (power == 2)))


def tweedie(data, power, terms=PREDICTORS, **arguments):
    method = {"method": "gamma"} if power == 2 else {"method": "tweedie", "parms": {"power": power}}
    return rpart(f"amount ~ {terms}", data, **method, **arguments)


@pytest.mark.parametrize("power", [1, 1.2, 1.5, 2])
@pytest.mark.parametrize(("offset", "weights"), [("", "1"), (" + offset(shift)", "uneven")])
def test_the_tree_is_that_of_r_s_user_written_method(recorded, power, offset, weights):
    data = amounts(4, power).assign(w=lambda data: data.eval(weights))
    folds = np.arange(len(data)) % 3 + 1
    fit = tweedie(data, power, PREDICTORS + offset, weights="w", xval=folds, maxdepth=3)
    recorded.value(
        f"""{R_METHOD}
        fit <- rpart(amount ~ {PREDICTORS}{offset}, data, w, method = method, parms = {power},
                     maxdepth = 3, model = TRUE, y = TRUE); 0""",
        data=data,
    )
    nodes = recorded.value("cbind(as.numeric(rownames(fit$frame)), as.matrix(fit$frame[c(2:6)]))")
    assert_allclose(fit.frame[["n", "wt", "dev", "yval", "complexity"]].reset_index(), nodes, 1e-9)
    assert_allclose(fit.splits["improve"], recorded.value('unname(fit$splits[, "improve"])'), 1e-7)
    assert_allclose(fit.variable_importance, recorded.value("unname(fit$variable.importance)"), 1e-7)
    table = recorded.value(
        f"""held <- xpred.rpart(fit, folds, cp = c(10 * fit$cptable[1], sqrt(head(fit$cptable[, 1], -1)
                                                                              * fit$cptable[-1, 1])))
        errors <- apply(held, 2, function(mu) unit(fit$y[, 1], mu * fit$y[, 2], {power}))
        sums <- colSums(data$w * errors)
        spread <- sqrt(colSums(data$w * errors^2) - sums^2 / sum(data$w))
        unname(cbind(fit$cptable, cbind(sums, spread) / fit$frame$dev[1]))""",
        folds=folds,
    )
    assert_allclose(fit.cptable, table, 1e-8)


@pytest.mark.parametrize("power", [1, 1.01, 1.5, 1.99, 2])
def test_deviances_are_scikit_learn_s(power):
    data = amounts(1, power, gaps=0)
    new = amounts(2, power, gaps=0)
    fit = tweedie(data, power, weights="uneven", cp=0, maxdepth=3, xval=0)
    for node, rows in data.groupby(fit.where):
        mean = np.full(len(rows), np.average(rows["amount"], weights=rows["uneven"]))
        deviance = mean_tweedie_deviance(rows["amount"], mean, sample_weight=rows["uneven"], power=power)
        assert_allclose(
            list(fit.frame.loc[node, ["yval", "dev"]]), [mean[0], deviance * rows["uneven"].sum()]
        )
    result = fit.evaluate(new, weights="uneven")
    scored = (new["amount"], fit.predict(new))
    options = {"sample_weight": new["uneven"], "power": power}
    assert result.mean_deviance == pytest.approx(mean_tweedie_deviance(*scored, **options))
    assert result.deviance_explained == pytest.approx(d2_tweedie_score(*scored, **options))


@pytest.mark.parametrize("seed", range(3))
def test_power_one_is_poisson_without_shrinkage(seed):
    formula = f"count ~ offset(log(time)) + {PREDICTORS}"
    shared = {"data": sample_data(seed), "weights": "uneven", "seed": seed, "xval": 4}
    one = rpart(formula, method="tweedie", parms={"power": 1}, **shared)
    poisson = rpart(formula, method="poisson", parms={"shrink": 0}, **shared)
    assert one.where.equals(poisson.where)
    assert_allclose(one.cptable, poisson.cptable)
    assert_allclose(one.predict(), poisson.predict())
    assert_allclose(one.variable_importance, poisson.variable_importance)
    for kind in ("usual", "pearson", "deviance"):
        assert_allclose(one.residuals(kind), poisson.residuals(kind), atol=1e-12)


def test_leaves_and_residuals_are_those_of_r_s_glm(recorded):
    data = amounts(1, 2, gaps=0)
    fit = tweedie(data, 2, f"offset(shift) + {PREDICTORS}", maxdepth=2, xval=0)
    table = fit.leaf_report(level=0.9, correct=False)
    expected = recorded.value(
        """models <- lapply(leaves, function(k) glm(amount ~ offset(shift), Gamma("log"), data[leaf == k, ],
                                                    control = list(epsilon = 1e-15, maxit = 100)))
        t(sapply(models, function(m) exp(coef(m) + c(0, -1, 1) * qt(0.95, m$df.residual)
                                          * sqrt(c(vcov(m))))))""",
        data=data,
        leaf=fit.where,
        leaves=table.index,
    )
    assert_allclose(table[["observed", "lower", "upper"]], expected, 1e-6)
    for ours, theirs in (("usual", "response"), ("pearson", "pearson"), ("deviance", "deviance")):
        expected = recorded.value(f'unname(head(residuals(models[[1]], "{theirs}"), 5))')
        assert_allclose(fit.residuals(ours)[fit.where == table.index[0]].head(5), expected, 1e-6)


@pytest.mark.parametrize("power", [1.5, 2])
def test_the_unit_of_money_changes_no_split(power):
    data = amounts(3, power)
    fit = tweedie(data, power, seed=1, xval=3)
    in_cents = tweedie(data.assign(amount=data["amount"] * 1e8), power, seed=1, xval=3)
    assert fit.where.equals(in_cents.where)
    assert_allclose(fit.cptable, in_cents.cptable)


@pytest.mark.parametrize(("power", "value"), [(1.5, 0.0), (1.5, 0.1), (2, 0.1), (2, 3e9)])
def test_a_constant_response_gives_a_root(power, value):
    with pytest.warns(RpartWarning, match="the response does not vary"):
        fit = tweedie(pd.DataFrame({"amount": value, "x": range(50)}), power, "x", seed=1)
    assert fit.frame["yval"].tolist() == pytest.approx([value])


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        ([1, 0, 2, -1], {"method": "gamma"}, "y must be > 0, which fails in rows b, d"),
        ([1, 0, 2, -1], {"method": "tweedie"}, "y must be >= 0, which fails in rows d"),
        ([1, 0, 2, 1], {"method": "tweedie", "parms": {"power": 2}}, "must be > 0, which fails in rows b"),
        ([1, np.inf, 2, 1], {"method": "gamma"}, "must be finite, which fails in rows b"),
        (list("uvuv"), {"method": "gamma"}, "needs numbers"),
        ([1, 2, 3, 4], {"method": "gamma", "parms": {"power": 1.5}}, 'use method="tweedie"'),
        *(
            ([1, 2, 3, 4], {"method": "tweedie", "parms": {"power": power}}, "a number from 1 to 2")
            for power in (0.9, 2.1, np.nan, "1.5", True)
        ),
    ],
)
def test_refusals(y, arguments, message):
    with pytest.raises(ValueError, match=message):
        rpart("y ~ x", pd.DataFrame({"y": y, "x": range(4)}, index=list("abcd")), **arguments)


@pytest.mark.parametrize("power", [1.5, 2])
def test_the_best_candidates_are_the_splits_of_the_root(power):
    fit = tweedie(amounts(1, power), power, maxdepth=1, xval=0, maxsurrogate=0)
    best = fit.candidate_splits().query("best")
    assert_allclose(np.sort(best["improve"]), np.sort(fit.splits["improve"]))
