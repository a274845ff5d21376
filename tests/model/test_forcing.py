"""Splits set by hand: against R on each side, against refits of the folds, and through every verb."""

import math
import sqlite3

import numpy as np
import pandas as pd
import pytest

from pyrpart import candidate_splits, datasets, load, rpart
from pyrpart.model.forcing import force_split
from tests.parity.cases import random_case

pytestmark = pytest.mark.filterwarnings("ignore:The tree has no split")


class LeastSquares:
    def eval(self, y, wt, parms):
        return y.mean(), ((y - y.mean()) ** 2).sum()

    def split(self, y, wt, x, parms, continuous):
        if continuous:
            n_low = np.arange(1, len(y))
            low = np.cumsum(y - y.mean())[:-1]
            return low**2 * len(y) / (n_low * n_low[::-1]), np.sign(low)
        groups = pd.Series(y - y.mean()).groupby(x).agg(["mean", "sum", "size"]).sort_values("mean")
        low, n_low = groups[["sum", "size"]].cumsum().to_numpy()[:-1].T
        return low**2 * len(y) / (n_low * (len(y) - n_low)), groups.index

    def error(self, y, prediction, parms):
        return (y - prediction) ** 2


METHODS = {
    "anova": ("amount", {}),
    "class": ("status", {}),
    "poisson": ("cbind(years, claims)", {}),
    "exp": ("Surv(years, claims > 0)", {}),
    "gamma": ("amount", {"method": "gamma"}),
    "tweedie": ("claims", {"method": "tweedie", "minbucket": 25}),
    "user": ("amount", {"method": LeastSquares()}),
}


def credit(n=600, gaps=0.0, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "Income": rng.gamma(6, 20, n),
            "Seniority": rng.integers(0, 30, n),
            "Home": pd.Categorical(rng.choice(["other", "owner", "parents", "rent"], n)),
            "Grade": pd.Categorical(rng.choice(list("ABCD"), n), ordered=True),
            "Married": rng.random(n) < 0.5,
            "Since": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
        }
    )
    data["Assets"] = data["Income"] * rng.uniform(0.7, 1.3, n)
    risk = 1.5 * (data["Seniority"] < 8) + (data["Home"] == "rent") - data["Income"] / 150
    data["amount"] = rng.gamma(4, np.exp(risk / 2))
    data["status"] = np.where(risk + rng.normal(size=n) / 2 > 0, "bad", "good")
    data["years"] = rng.exponential(np.exp(-risk / 2)) + 0.1
    data["claims"] = rng.poisson(np.exp(risk / 2))
    data["Income"] = data["Income"].mask(rng.random(n) < gaps)
    return data


def fit_of(method="class", data=None, **settings):
    response, arguments = METHODS[method]
    formula = f"{response} ~ Income + Seniority + Home + Grade + Married + Since + Assets"
    return rpart(formula, credit() if data is None else data, seed=1, **{**arguments, **settings})


def subtree(fit, node):
    """The frame below a node, numbered as if that were the root."""
    frame = fit.frame
    depth = np.array([int(each).bit_length() for each in frame.index]) - node.bit_length()
    is_below = (depth >= 0) & (frame.index.to_numpy() >> depth.clip(0) == node)
    return frame[is_below].set_axis(frame.index[is_below] - ((node - 1) << depth[is_below]))


def rows_left(fit, node=1):
    numbers = fit.where.to_numpy()
    shift = np.array([int(each).bit_length() for each in numbers]) - node.bit_length() - 1
    return numbers >> shift.clip(0) == 2 * node


@pytest.mark.parametrize("seed", range(80))
def test_forcing_the_split_that_won_changes_nothing(seed):
    case = random_case(seed, sizes=(60, 150, 1500))
    fit = rpart(case.formula, case.data, seed=1, **case.arguments)
    if seed % 3 == 0 and len(fit.cptable) > 2:
        fit = fit.prune(fit.cptable["CP"].iloc[-2])
    inner = fit.frame[fit.frame["var"] != "<leaf>"]
    if inner.empty:
        return
    node = int(np.random.default_rng(seed).choice(inner.index))
    forced = force_split(fit, node, inner.loc[node, "var"])
    assert forced.frame.drop(columns="complexity").equals(fit.frame.drop(columns="complexity"))
    np.testing.assert_allclose(forced.splits["improve"], fit.splits["improve"], rtol=1e-9)
    assert forced.predict(case.newdata, "node", "missing").equals(
        fit.predict(case.newdata, "node", "missing")
    )
    assert forced.variable_importance.to_dict() == pytest.approx(fit.variable_importance.to_dict())


def test_typing_the_winning_condition_changes_nothing():
    cars = datasets.load("cu.summary")
    fit = rpart("Price ~ .", cars, seed=1)
    forced = force_split(fit, 1, "Type %in% c('Compact', 'Small', 'Sporty', 'Van')")
    assert str(forced) == str(fit)
    assert forced.splits.equals(fit.splits)
    assert forced.predict(cars).equals(fit.predict(cars))


@pytest.mark.parametrize("method", ["anova", "class", "poisson"])
@pytest.mark.parametrize("n", [600, 5000])
def test_each_side_is_the_tree_that_r_grows_on_its_rows(r, method, n):
    data = credit(n)
    arguments = {"parms": {"shrink": 0}} if method == "poisson" else {}
    # The impurity of classes is scaled by priors that are 1 but for rounding, so leaves are kept clear of
    # ties.
    fit = fit_of(method, data, cp=0.003, minbucket=15, **arguments)
    forced = force_split(fit, 1, "Income < 100")
    price = 0.003 * fit.frame["dev"][1]
    for node, rows in {2: data[data["Income"] < 100], 3: data[data["Income"] >= 100]}.items():
        ours = subtree(forced, node)
        extra = ", parms = list(shrink = 0)" * (method == "poisson")
        call = f"rpart({fit.recipe.formula_text}, d, cp = cp, minbucket = 15, xval = 0{extra})$frame"
        code = f"frame <- {call}; c(list(number = as.numeric(row.names(frame))), as.list(frame))"
        theirs = r.value(code, d=rows, cp=price / ours["dev"][1])
        assert ours.index.tolist() == theirs["number"].tolist()
        assert ours["var"].tolist() == theirs["var"]
        for name in ("n", "dev", "yval"):
            np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-9)


@pytest.mark.parametrize("method", ["anova", "class", "gamma", "user"])
@pytest.mark.parametrize("n", [300, 3000])
def test_xerror_is_that_of_refitting_each_fold(method, n):
    data = credit(n, gaps=0.1)
    folds = np.arange(n) % 3

    def steered(fit):
        return force_split(force_split(fit, 1, "Income < 100"), 3, "Home %in% c('owner', 'parents')")

    fit = steered(fit_of(method, data, xval=folds))
    risk = fit.frame["dev"][1]
    cp = fit.cptable["CP"].to_numpy()
    errors = np.zeros(len(cp))
    for fold in range(3):
        training = data[folds != fold]
        held_out = data[folds == fold]
        per_cp = risk * len(training) / n / fit_of(method, training, xval=0).frame["dev"][1]
        refit = steered(fit_of(method, training, xval=0, cp=0.01 * per_cp))
        for row, threshold in enumerate([math.inf, *np.sqrt(cp[1:] * cp[:-1])]):
            pruned = refit.prune(threshold * per_cp)
            if method == "class":
                errors[row] += (pruned.predict(held_out, "class") != held_out["status"]).sum()
                continue
            y = held_out["amount"]
            mean = pruned.predict(held_out)
            errors[row] += (
                2 * (y / mean - 1 - np.log(y / mean)) if method == "gamma" else (y - mean) ** 2
            ).sum()
    np.testing.assert_allclose(fit.cptable["xerror"], errors / risk, rtol=1e-9)
    assert fit.cptable["nsplit"].iloc[0] == 2


def test_the_folds_are_the_fits_own():
    fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    first = force_split(fit, 1, "Age < 60")
    assert first.cptable.equals(force_split(fit, 1, "Age < 60").cptable)
    assert (first.training.folds == fit.training.folds).all()


def test_the_split_gets_its_real_improvement_competitors_and_surrogates():
    data = credit(gaps=0.1)
    fit = fit_of("anova", data)
    forced = force_split(fit, 1, "Income < 100")
    present = data.dropna()
    sides = present.groupby(present["Income"] < 100)["amount"]
    between = (sides.size() * (sides.mean() - present["amount"].mean()) ** 2).sum()
    assert forced.splits["improve"].iloc[0] == pytest.approx(between / fit.frame["dev"][1])
    assert forced.splits["count"].iloc[0] == len(present)
    best = candidate_splits(fit).query("best and variable != 'Income'").nlargest(4, "improve")
    assert forced.splits.index[1:5].tolist() == best["variable"].tolist()
    surrogate = forced.splits.iloc[5]
    assert (surrogate.name, surrogate["count"]) == ("Assets", len(data) - len(present))
    gaps = data["Income"].isna()
    assert (rows_left(forced)[gaps] == (data["Assets"] < surrogate["index"])[gaps]).all()


def test_a_users_method_scores_a_forced_split():
    for split in ("Income < 100", "Home %in% c('other', 'rent')"):
        anova = force_split(fit_of("anova"), 1, split)
        user = force_split(fit_of("user"), 1, split)
        assert user.splits["improve"].iloc[0] == pytest.approx(
            anova.splits["improve"].iloc[0] * anova.frame["dev"][1]
        )


@pytest.mark.parametrize(
    ("split", "is_true"),
    [
        ("Income >= 100", lambda d: d["Income"] >= 100),
        ("100 > Income", lambda d: d["Income"] < 100),
        ("(Seniority <= 5)", lambda d: d["Seniority"] <= 5),
        ("!(Seniority > 2 * 3)", lambda d: d["Seniority"] <= 6),
        ("Home == 'rent'", lambda d: d["Home"] == "rent"),
        ('Home != "rent"', lambda d: d["Home"] != "rent"),
        ("!Home %in% c('owner', 'rent')", lambda d: ~d["Home"].isin(["owner", "rent"])),
        ("Grade > 'A'", lambda d: d["Grade"] > "A"),
        ("Grade %in% c('C', 'D')", lambda d: d["Grade"] >= "C"),
        ("Married == TRUE", lambda d: d["Married"]),
        ("!Married", lambda d: ~d["Married"]),
        ("Since < '2021-01-01'", lambda d: d["Since"] < "2021-01-01"),
        ("Since > as.Date('2021-01-01')", lambda d: d["Since"] > "2021-01-01"),
    ],
)
def test_true_goes_left(split, is_true):
    forced = force_split(fit_of(), 1, split)
    assert (rows_left(forced) == is_true(credit())).all()
    assert forced.predict(credit(), "node").equals(forced.where)


def test_terms_and_odd_names_are_predictors_too():
    data = credit().rename(columns={"Income": "net pay"})
    fit = rpart("amount ~ `net pay` + log(Assets) + factor(Seniority %% 3)", data)
    assert (rows_left(force_split(fit, 1, "`net pay` < 90")) == (data["net pay"] < 90)).all()
    assert (rows_left(force_split(fit, 1, "log( Assets ) < log(90)")) == (data["Assets"] < 90)).all()
    assert (
        rows_left(force_split(fit, 1, "factor(Seniority %% 3) == 1")) == (data["Seniority"] % 3 == 1)
    ).all()
    assert force_split(fit, 1, "net pay").frame["var"][1] == "net pay"


def test_a_predictors_name_gives_its_best_split():
    fit = fit_of("anova")
    [best] = candidate_splits(fit, 2, "Assets").query("best").itertuples()
    forced = force_split(fit, 2, "Assets")
    split = forced.splits.iloc[forced.tree.primary[1]]
    assert (split.name, split["index"], split["improve"]) == ("Assets", best.cut, pytest.approx(best.improve))


@pytest.mark.parametrize(
    "cut_back", [lambda fit: fit, lambda fit: fit.prune(nsplit=6), lambda fit: fit.snip(3)]
)
def test_the_rest_of_the_tree_stays(cut_back):
    fit = cut_back(fit_of("anova", cp=0.002))
    forced = force_split(fit, 2, "Married")
    assert subtree(forced, 3).equals(subtree(fit, 3))
    assert forced.frame.loc[[1, 2], "var"].tolist() == [fit.frame["var"][1], "Married"]
    assert forced.pruning_cp == fit.pruning_cp


def test_a_leaf_can_be_split_past_every_limit_and_survives_pruning():
    data = credit()
    fit = fit_of("anova", data, maxdepth=2, cp=0.02)
    leaf = int(fit.frame.index.max())
    richest = data.loc[fit.where == leaf, "Income"].max()
    forced = force_split(fit, leaf, f"Income >= {richest}")
    assert forced.frame["n"][2 * leaf] == 1
    assert np.isfinite(forced.cptable).all(axis=None)
    assert forced.cptable["nsplit"].iloc[0] == leaf.bit_length()
    assert forced.prune(math.inf).frame["n"][2 * leaf] == 1
    assert forced.snip(leaf).forced == ()
    assert forced.snip(leaf).frame.index.equals(fit.frame.index)


def test_a_tree_with_no_split_can_be_given_one():
    forced = force_split(fit_of("anova", cp=0.9), 1, "Married")
    assert forced.frame.index.tolist() == [1, 2, 3]
    assert forced.cptable["nsplit"].tolist() == [1]


def test_refits_hold_the_forced_splits():
    fit = force_split(fit_of("anova"), 1, "Married")
    assert (fit.stability(10, seed=1).trees["root"] == "Married").all()
    assert fit.xpred(3, [math.inf], seed=1).nunique().item() == 2 * 3
    repeated = fit.cross_validate(2, seed=1)
    assert repeated.cptable["nsplit"].tolist() == fit.cptable["nsplit"].tolist()
    assert fit.depth_curve(depths=[1], seed=1).table["validation error"].item() > 0.9 * fit.y.var()


@pytest.mark.parametrize("method", METHODS)
def test_the_result_is_an_ordinary_fit(method, tmp_path):
    data = credit(gaps=0.05)
    fit = force_split(fit_of(method, data), 1, "Income < 100")
    fit = force_split(force_split(fit, 3, "Home %in% c('owner', 'parents')"), 2, "Seniority")
    assert "Income< 100" in str(fit)
    assert 'force_split(1, "Income < 100")' in fit.call
    assert "set by hand" in str(fit.summary())
    assert "set by hand" in fit.report(tmp_path / "report.html").read_text("utf-8")
    assert "Income" in str(fit.rules()) and "Income" in fit.to_dot()
    fit.save(tmp_path / "fit.json")
    loaded = load(tmp_path / "fit.json")
    assert str(loaded.summary()) == str(fit.summary())
    assert loaded.prune(1.0).frame.index.tolist() == [1, 2, 4, 5, 3, 6, 7]
    connection = sqlite3.connect(":memory:")
    data.to_sql("credit", connection)
    from_sql = pd.read_sql(f"SELECT {fit.to_sql('sqlite', type='node')} AS node FROM credit", connection)
    connection.close()
    assert from_sql["node"].tolist() == fit.where.tolist()


@pytest.mark.parametrize(
    ("node", "split", "message"),
    [
        (99, "Income < 100", "no node 99"),
        (1, "Incom < 100", "on no predictor. Did you mean 'Income'"),
        (1, "1 < 2", "on no predictor"),
        (1, "Income < Assets", "one predictor, and .* uses Income, Assets"),
        (1, "Income < 100 & Home == 'rent'", "uses Income, Home"),
        (1, "Income > 50 & Income < 100", "force a second split"),
        (1, "Income / 2 < 100", "the predictor itself"),
        (1, "Income == 100", "use <, <=, > or >="),
        (1, "Income < 'high'", "holds numbers"),
        (1, "Income < NA", "not missing"),
        (1, "Income < 0", "true for none of the 600 rows"),
        (1, "Income <= 1e9", "false for none"),
        (1, "Home == 'ownr'", "no level 'ownr'. Did you mean 'owner'"),
        (1, "Home == owner", "quote a level"),
        (1, "Home == c('owner', 'rent')", "takes one level"),
        (1, "Home < 'rent'", "have no order"),
        (1, "Grade == 'B'", "is ordered"),
    ],
)
def test_errors_name_the_cause(node, split, message):
    with pytest.raises(ValueError, match=message):
        force_split(fit_of(), node, split)


def test_what_cannot_be_forced(tmp_path):
    fit = force_split(fit_of(), 1, "Married")
    with pytest.raises(ValueError, match="No split on Married improves node 2"):
        force_split(fit, 2, "Married")
    with pytest.raises(ValueError, match="discard the forced splits below it, at nodes 2"):
        force_split(force_split(fit, 2, "Income < 100"), 1, "Home")
    assert [each.text for each in force_split(fit, 1, "Home").forced] == ["Home"]
    fit.save(tmp_path / "fit.json")
    with pytest.raises(ValueError, match="force_split needs the training rows"):
        force_split(load(tmp_path / "fit.json"), 1, "Home")


def test_a_level_that_no_row_has_gets_no_side(tmp_path):
    data = pd.DataFrame({"g": pd.Categorical(list("aabb" * 10), ["a", "b", "secret"]), "x": np.arange(40.0)})
    data["y"] = data["x"] + 5 * (data["g"] == "a")
    fit = rpart("y ~ x + g", data).force_split(1, "g != 'a'")
    fit.save(tmp_path / "fit.json")
    unused, missing = ({"g": level, "x": 1} for level in ("secret", None))
    assert fit.predict(unused).item() == fit.predict(missing).item()
    assert load(tmp_path / "fit.json").predict(missing).item() == fit.predict(missing).item()
    assert "secret" not in str(fit.rules())
