import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import brier_score_loss

import pyrpart as rp
from pyrpart.text.no_split import probability_leaves
from tests.analysis.samples import PREDICTORS, sample_data

#: The same tree as a user-written method of R's. A factor's best division is found by trying them all.
R_METHOD = """
node <- function(y, wt, rows = TRUE) {
  w <- wt[rows]; indicators <- outer(y[rows], 1:3, "==")
  p <- colSums(w * indicators) / sum(w)
  list(label = p, deviance = sum(w * sweep(indicators, 2, p)^2))
}
method <- list(
  init = function(y, offset, parms, wt) list(
    y = as.numeric(y), parms = 0, numresp = 3, numy = 1, summary = function(...) ""),
  eval = function(y, wt, parms) node(y, wt),
  split = function(y, wt, x, parms, continuous) {
    divide <- function(low) {
      if (min(sum(low), sum(!low)) < 7) return(c(0, -1))
      left <- node(y, wt, low); right <- node(y, wt, !low)
      c(node(y, wt)$deviance - left$deviance - right$deviance, sign(sum(1:3 * (left$label - right$label))))
    }
    if (continuous) {
      cuts <- sapply(head(x, -1), function(value) divide(x <= value))
      return(list(goodness = cuts[1, ], direction = cuts[2, ]))
    }
    codes <- sort(unique(x))
    subsets <- as.matrix(expand.grid(rep(list(c(FALSE, TRUE)), length(codes))))
    scores <- apply(subsets, 1, function(chosen) divide(x %in% codes[chosen]))
    codes <- codes[order(!subsets[which.max(scores[1, ] * (scores[2, ] < 0)), ])]
    list(goodness = vapply(seq_along(codes[-1]), function(k) divide(x %in% codes[1:k])[1], 0),
         direction = codes)
  })
"""
NODES = "cbind(as.numeric(rownames(fit$frame)), as.matrix(fit$frame[c('n', 'wt', 'dev', 'complexity')]))"
LOSS = [[0, 1], [12, 0]]


def grow(response, data, **arguments):
    return rp.rpart(f"{response} ~ {PREDICTORS}", data, method="probability", **{"xval": 0, **arguments})


def nodes(fit):
    return fit.frame[["n", "wt", "dev", "complexity"]].reset_index()


def rare_event(n=3000):
    """A chance of 2% or 15%, so that no leaf predicts the event."""
    rng = np.random.default_rng(1)
    x = rng.integers(10, size=n)
    y = np.where(rng.random(n) < np.where(x < 7, 0.02, 0.15), "yes", "no")
    return pd.DataFrame({"x": x, "z": rng.integers(3, size=n), "y": y})


@pytest.mark.parametrize(("n", "weights"), [(300, "1"), (300, "uneven"), (5000, "whole"), (5000, "uneven")])
def test_with_two_classes_it_is_r_s_anova_tree(recorded, n, weights):
    data = sample_data(3, n).assign(w=lambda data: data.eval(weights))
    folds = np.arange(len(data)) % 4 + 1
    fit = grow("two", data, weights="w", xval=folds, cp=0.004, minbucket=20)
    code = f"""fit <- rpart((two == "yes") + 0 ~ {PREDICTORS}, data, w,
                            xval = folds, cp = 0.004, minbucket = 20)
        unname(fit$cptable)"""
    assert_allclose(fit.cptable, recorded.value(code, data=data, folds=folds), 1e-9)
    assert_allclose(nodes(fit), recorded.value(NODES), 1e-9)
    assert_allclose(fit.yval2.iloc[:, 4], recorded.value("fit$frame$yval"), 1e-9)
    assert fit.frame["var"].tolist() == recorded.value("as.character(fit$frame$var)")
    assert_allclose(fit.splits["index"], recorded.value('unname(fit$splits[, "index"])'))


@pytest.mark.parametrize("weights", ["1", "uneven"])
def test_with_more_classes_it_is_r_s_user_written_tree(recorded, weights):
    data = sample_data(4, 300).assign(w=lambda data: data.eval(weights))
    folds = np.arange(len(data)) % 3 + 1
    fit = grow("three", data, weights="w", xval=folds, maxdepth=3)
    code = f"""{R_METHOD}
        fit <- rpart(factor(three) ~ {PREDICTORS}, data, w, method = method, maxdepth = 3,
                     model = TRUE, y = TRUE)
        {NODES}"""
    assert_allclose(nodes(fit), recorded.value(code, data=data), 1e-9)
    assert_allclose(fit.yval2.iloc[:, 4:7], recorded.value("fit$frame$yval2"), 1e-9)
    assert_allclose(fit.splits["improve"], recorded.value('unname(fit$splits[, "improve"])'), 1e-7)
    table = recorded.value(
        """cp <- fit$cptable[, 1]
        held <- xpred.rpart(fit, folds, c(10 * cp[1], sqrt(head(cp, -1) * cp[-1])), return.all = TRUE)
        errors <- apply(held, 2, function(p) rowSums((outer(fit$y, 1:3, "==") - p)^2))
        sums <- colSums(data$w * errors)
        spread <- sqrt(colSums(data$w * errors^2) - sums^2 / sum(data$w))
        unname(cbind(fit$cptable, cbind(sums, spread) / fit$frame$dev[1]))""",
        folds=folds,
    )
    assert_allclose(fit.cptable, table, 1e-8)


@pytest.mark.parametrize("weights", [None, "whole", "uneven"])
@pytest.mark.parametrize("n", [200, 4000])
def test_with_priors_the_errors_are_the_brier_scores_of_the_held_out_rows(n, weights):
    data = sample_data(5, n)
    folds = np.arange(len(data)) % 3 + 1
    prior = pd.Series({"p": 0.6, "q": 0.1, "r": 0.3})
    fit = grow("three", data, weights=weights, xval=folds, parms={"prior": prior}, cp=0.003)
    w = data[weights] if weights else pd.Series(1.0, data.index)
    adjusted = w * data["three"].map(prior * w.sum() / w.groupby(data["three"]).sum())

    def total(probabilities):
        return brier_score_loss(data["three"], probabilities, sample_weight=adjusted) * adjusted.sum()

    assert_allclose(fit.frame["dev"].iloc[0], total(np.tile(prior, (len(data), 1))))
    assert_allclose(fit.frame.query("var == '<leaf>'")["dev"].sum(), total(fit.predict()))
    assert_allclose(adjusted @ fit.residuals(), total(fit.predict()))
    held_out = rp.xpred_rpart(fit, folds, return_all=True)[:, 1:, 4:7]
    errors = [total(each) / fit.frame["dev"].iloc[0] for each in held_out.swapaxes(0, 1)]
    assert len(errors) > 3
    assert_allclose(fit.cptable["xerror"].iloc[1:], errors)


def test_priors_act_as_weights_on_the_classes():
    data = sample_data(6, 400, gaps=0)
    shares = data["two"].map(data["two"].value_counts(normalize=True))
    data["w"] = data["two"].map({"no": 0.8, "yes": 0.2}) / shares
    fit = grow("two", data, parms={"prior": [0.8, 0.2]}, minbucket=20)
    weighted = grow("two", data, weights="w", minbucket=20)
    assert_allclose(fit.cptable, weighted.cptable)
    assert_allclose(fit.predict(), weighted.predict())


def test_a_loss_matrix_sets_the_classes_and_nothing_else():
    data = rare_event()
    plain, fit = (
        rp.rpart("y ~ .", data, method="probability", parms=parms, seed=1) for parms in (None, {"loss": LOSS})
    )
    assert fit.cptable.equals(plain.cptable) and fit.splits.equals(plain.splits)
    assert fit.predict().equals(plain.predict())
    assert set(plain.predict(type="class")) == {"no"}
    flagged = fit.predict(type="class") == "yes"
    assert_array_equal(flagged, data["x"] >= 7)
    is_event = data["y"] == "yes"
    loss = (flagged & ~is_event).mean() + 12 * (~flagged & is_event).mean()
    assert_allclose(fit.evaluate().metrics["loss"], loss)


def test_a_forced_split_is_that_of_the_anova_tree():
    data = sample_data(7, 400).assign(event=lambda data: (data["two"] == "yes") * 1.0)
    settings = {"weights": "uneven", "xval": 4, "seed": 1, "minbucket": 20}
    fit = grow("two", data, **settings).force_split(1, "tied < 2")
    anova = rp.rpart(f"event ~ {PREDICTORS}", data, **settings).force_split(1, "tied < 2")
    assert_allclose(nodes(fit), nodes(anova))
    assert_allclose(fit.cptable, anova.cptable)


def test_its_printouts_name_the_brier_score_and_its_file_keeps_it_whole(tmp_path):
    data = rare_event()
    fit = rp.rpart("y ~ .", data, method="probability", parms={"loss": LOSS})
    chance = (data["y"] == "yes").mean()
    assert "node), split, n, Brier, yval, (yprob)" in str(fit)
    assert f"Brier score={chance * (1 - chance):.7g} " in str(fit.summary())
    fit.save(tmp_path / "fit.json")
    loaded = rp.load(tmp_path / "fit.json")
    assert loaded.method == "probability" and str(loaded.summary()) == str(fit.summary())
    assert loaded.predict(data, type="matrix").equals(fit.predict(type="matrix"))


def test_it_splits_by_gini_alone():
    with pytest.raises(ValueError, match='A probability tree splits by "gini"'):
        grow("two", sample_data(1), parms={"split": "information"})


def test_p_still_means_poisson():
    assert rp.rpart("count ~ x", sample_data(1), method="p").method == "poisson"


def test_a_classification_tree_with_no_split_names_this_method_and_draws_nothing_more():
    data = rare_event()
    rp.set_seed(1)
    leaves = (rp.rpart("y ~ .", data, method="probability").frame["var"] == "<leaf>").sum()
    next_number = rp.runif(1)
    rp.set_seed(1)
    with pytest.warns(rp.RpartWarning, match=f'class is rare.*method="probability".* {leaves} leaves'):
        fit = rp.rpart("y ~ .", data)
    assert probability_leaves(fit) == leaves
    assert rp.runif(1) == next_number


@pytest.mark.parametrize("method", ["class", "probability"])
def test_it_is_not_named_where_it_would_not_split(method):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = rp.rpart("y ~ z", rare_event(), method=method)
    assert [str(each.message) for each in caught] == [
        "The tree has no split: nothing improves the fit by more than cp=0.01."
    ]
    assert probability_leaves(fit) is None


def test_rules_and_pictures_give_a_rare_event_enough_decimals():
    data = pd.DataFrame(
        {"x": np.repeat([0, 1], 2000), "y": np.isin(np.arange(4000), [0, *range(3992, 4000)])}
    )
    fit = rp.rpart("y ~ x", data, method="probability", cp=0.001, xval=0)
    assert str(fit.rules()).split()[1::5] == ["0.0005", "0.0040"]
    assert str(fit.rules(digits=5)).split()[1::5] == ["0.00050", "0.00400"]
    assert "0.0005" in fit.to_dot() and "0.0040" in fit.to_dot()
