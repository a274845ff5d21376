"""What must hold of any tree."""

import pickle

import numpy as np
import pandas as pd
import pytest

from pyrpart import RpartWarning, datasets, rpart
from tests.parity.cases import random_case


def grow(case, data=None, **more):
    arguments = {**case.arguments, "xval": 0, **more}
    return rpart(case.formula, case.data if data is None else data, **arguments)


def complete_case(seed):
    """No gaps, and no row or class without weight, since such a row can stop short of a leaf."""
    case = random_case(seed, sizes=(60, 200))
    case.data = case.data.ffill().bfill().dropna(axis=1)
    for name in ("weights", "subset", "parms"):
        case.arguments.pop(name, None)
    return case


@pytest.mark.parametrize("seed", range(40))
def test_predicting_the_training_rows_gives_where(seed):
    case = complete_case(seed)
    fit = grow(case)
    # When a cut of an ordered factor lands on a level, no training row in the node has that level.
    assert fit.predict(case.data, "node").equals(fit.where)
    assert fit.where.value_counts().to_dict() == fit.frame.query("var == '<leaf>'")["n"].to_dict()


@pytest.mark.parametrize("seed", range(40))
def test_a_monotone_transform_keeps_the_partition(seed):
    case = complete_case(seed)
    numbers = [name for name in case.data.select_dtypes("number") if name.startswith("x")]
    stretched = case.data.assign(**{name: np.arcsinh(case.data[name]) * 3 + 10 for name in numbers})
    assert grow(case, stretched).where.equals(grow(case).where)


@pytest.mark.parametrize("seed", range(40))
def test_pruning_at_a_row_gives_its_tree(seed):
    fit = grow(random_case(seed, sizes=(60, 200)))
    for _, row in fit.cptable.drop_duplicates("CP").dropna().iterrows():
        for pruned in (fit.prune(row["CP"]), fit.prune(nsplit=row["nsplit"])):
            leaves = pruned.frame.query("var == '<leaf>'")
            assert len(leaves) == row["nsplit"] + 1
            assert leaves["dev"].sum() / fit.frame["dev"][1] == pytest.approx(row["rel error"])
            assert pruned.where.isin(pruned.frame.index).all()


@pytest.mark.parametrize("seed", range(12))
def test_a_prediction_depends_on_its_row_alone(seed):
    case = random_case(seed, sizes=(200,))
    fit, rows = grow(case), np.random.default_rng(seed).permutation(200)[:30]
    whole = fit.predict(case.newdata, "matrix", "missing")
    assert fit.predict(case.newdata.iloc[rows, ::-1], "matrix", "missing").equals(whole.iloc[rows])
    assert pickle.loads(pickle.dumps(fit)).predict(case.newdata, "matrix", "missing").equals(whole)


def test_choosing_a_size():
    fit = rpart("Price ~ .", datasets.load("cu.summary"), cp=0, minbucket=3, seed=4)
    table = fit.cptable
    best = table.loc[table["xerror"].idxmin()]
    within = table[table["xerror"] <= best["xerror"] + best["xstd"]].iloc[0]
    assert within["nsplit"] < best["nsplit"]
    assert fit.prune("min").cptable["nsplit"].iloc[-1] == best["nsplit"]
    assert fit.prune("1se").cptable["nsplit"].iloc[-1] == within["nsplit"]
    with pytest.raises(ValueError, match="needs cross-validation"):
        rpart("Price ~ .", datasets.load("cu.summary"), xval=0).prune("min")


def test_snipping_as_in_r(recorded):
    fit = rpart("Price ~ .", datasets.load("cu.summary"), xval=0)
    snipped = fit.snip([2, 7, 4])
    theirs = recorded.value(
        "s <- snip.rpart(rpart(Price ~ ., cu.summary, xval = 0), c(2, 7, 4));"
        "list(s$splits, s$csplit, as.numeric(row.names(s$frame))[s$where], s$cptable)"
    )
    ours = snipped.splits, snipped.csplit, snipped.where, snipped.cptable
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(one, other)
    with pytest.warns(RpartWarning, match="Nodes 99 are not in this tree"):
        assert fit.snip(99) is fit


def test_a_fit_cannot_be_changed_through_its_fields_or_data():
    data = datasets.load("kyphosis")
    fit, original = rpart("Kyphosis ~ .", data, seed=1), data.copy()
    before = str(fit.summary()), fit.predict().to_dict()
    assert data.equals(original)
    data.loc[:, "Start"] = 0
    for table in (
        fit.frame,
        fit.cptable,
        fit.splits,
        fit.yval2,
        fit.x,
        fit.predict(),
        fit.predict(type="matrix"),
    ):
        table.iloc[:, 1:] = 0
    fit.parms["loss"][:] = 9
    assert (str(fit.summary()), fit.predict().to_dict()) == before
    assert fit.x["Start"].tolist() == original["Start"].tolist()
    with pytest.raises(AttributeError):
        fit.control = None


def test_prediction_types():
    data = pd.DataFrame({"y": [10] * 15 + [30] * 15, "x": range(30)}, index=[7] * 30)
    fit, new = rpart("y ~ x", data, method="class"), pd.DataFrame({"x": [1, 29, None]}, index=list("abc"))
    assert fit.predict(new, "class").tolist() == [10, 30, 10]
    assert fit.predict(new, "vector").tolist() == [1, 2, 1]
    assert fit.predict(new, "node").to_dict() == {"a": 2, "b": 3, "c": 1}
    assert fit.predict(new).to_dict("list") == {10: [1, 0, 0.5], 30: [0, 1, 0.5]}
    assert fit.predict(new, "matrix").loc["b"].tolist() == [2, 0, 15, 0, 1, 0.5]
    assert fit.predict(new, na_action="omit").index.tolist() == ["a", "b"]
    assert fit.predict(new.iloc[:0]).shape == (0, 2)
    with pytest.raises(ValueError, match="missing values in rows c"):
        fit.predict(new, na_action="fail")
    with pytest.raises(ValueError, match="needs a classification tree"):
        rpart("y ~ x", data).predict(new, "class")
