from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import xlogy

from pyrpart import candidate_splits, datasets, impurity, rpart
from pyrpart.kernels.compiling import interpreted
from tests.analysis.samples import CALLS, SWEEP, sample_data, sample_fit


def test_the_past_hires_table():
    hires = pd.read_csv(Path(__file__).parents[2] / "data" / "PastHires.csv")
    coded = hires.apply(
        lambda column: column if column.dtype.kind == "i" else column.astype("category").cat.codes
    )
    table = candidate_splits(rpart("Hired ~ .", coded, method="class", minsplit=2))
    # The notebook's figures, with each predictor's cuts in ascending order.
    years, employers = [577, 585, 575, 575, 585, 607, 574, 587, 654], [577, 585, 574, 587, 654]
    assert (1000 * (1 - table["impurity"])).round().tolist() == [*years, 692, *employers, 575, 607, 575, 692]
    interned = table.iloc[-1]
    assert interned[["n_left", "n_right", "impurity_left", "impurity_right"]].tolist() == [8, 5, 0.5, 0]
    assert interned["impurity"] == pytest.approx(0.3076923076923077)


@pytest.mark.parametrize("weights", [None, "uneven"])
@pytest.mark.parametrize("name", CALLS)
def test_the_best_are_the_splits_of_the_fit(name, weights):
    for seed in range(SWEEP):
        fit = sample_fit(name, sample_data(seed), weights=weights, cp=0, cost=[1, 2, 1, 0.5], minsplit=12)
        splits, csplit, first = fit.splits, fit.csplit, 0
        for node, row in fit.frame[fit.frame["var"] != "<leaf>"].iterrows():
            own, first = (
                splits[first:][: 1 + row["ncompete"]],
                first + 1 + row["ncompete"] + row["nsurrogate"],
            )
            best = candidate_splits(fit, node).query("best").set_index("variable")
            assert best["improve"].to_dict() == own["improve"].to_dict()
            assert best["allowed"].all() and (best["n_missing"] == row["n"] - own["count"][best.index]).all()
            for variable, split in own.iterrows():
                if split["ncat"] < 2:
                    assert best.loc[variable, "cut"] == split["index"]
                    continue
                sides = csplit.loc[split["index"]].to_numpy()[: int(split["ncat"])]
                names = np.array(list("abcde" if variable == "group" else "ABCD"))
                assert best.loc[variable, "levels"] in [tuple(names[sides == side]) for side in (1, 3)]


def spread(name, rows):
    """A group's impurity, from its definition."""
    if name == "anova":
        return np.cov(rows["y"], aweights=rows["uneven"], ddof=0)
    if name == "poisson":
        expected = rows["time"] * (rows["uneven"] @ rows["count"]) / (rows["uneven"] @ rows["time"])
        terms = (
            xlogy(rows["count"], rows["count"]) - xlogy(rows["count"], expected) - rows["count"] + expected
        )
        return 2 * np.average(terms, weights=rows["uneven"])
    shares = rows.groupby(name.split()[0])["uneven"].sum() / rows["uneven"].sum()
    return 1 - shares @ shares if name == "two classes" else -shares @ np.log(shares)


@pytest.mark.parametrize("name", ["anova", "two classes", "three classes", "poisson"])
def test_every_row_against_its_definition(name):
    data = sample_data(7, 70)
    fit = sample_fit(name, data, weights="uneven", maxdepth=1, cp=0)
    node = fit.frame["n"][1:].idxmax()
    table, inside = candidate_splits(fit, node), data[fit.where == node]
    distinct = inside[["x", "tied", "group", "rank"]].nunique() - 1
    if name == "three classes":
        distinct["group"] = 2 ** distinct["group"] - 1
    assert table["variable"].value_counts().to_dict() == distinct.to_dict()
    for row in table.itertuples():
        rows = inside.dropna(subset=row.variable)
        goes_left = rows[row.variable].isin(row.levels) if row.levels else rows[row.variable] < row.cut
        sides = rows[goes_left], rows[~goes_left]
        each = [spread(name, side) for side in sides]
        mean = np.average(each, weights=[side["uneven"].sum() for side in sides])
        assert (row.n_left, row.n_right, row.allowed) == (*map(len, sides), min(map(len, sides)) >= 7)
        found = [row.impurity_left, row.impurity_right, row.impurity, row.gain]
        assert_allclose(found, [*each, mean, spread(name, rows) - mean], atol=1e-10)


@pytest.mark.parametrize("name", ["anova", "priors and losses", "survival"])
def test_interpreted_and_compiled_agree(name):
    fit = sample_fit(name, sample_data(1, 60))
    with interpreted():
        slow = candidate_splits(fit)
    pd.testing.assert_frame_equal(slow, candidate_splits(fit), check_exact=True)


@pytest.mark.parametrize("levels", [14, 40])
@pytest.mark.filterwarnings("ignore:With three or more classes")
def test_too_many_divisions_leave_the_best(levels):
    rng = np.random.default_rng(1)
    data = {"y": rng.choice(list("abc"), 400), "g": pd.Categorical(rng.integers(levels, size=400))}
    fit = rpart("y ~ g", data, maxdepth=1, cp=0, xval=0)
    [row] = candidate_splits(fit).itertuples()
    assert row.best and row.improve == fit.splits["improve"].iloc[0]
    assert {row.n_left, row.n_right} == set(fit.frame["n"][1:])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_odd_columns_and_a_tree_with_no_split():
    days = pd.to_datetime(["2020-01-01", "2020-01-05", "2020-01-05"])
    data = {
        "y": [1, 1, 4],
        "day": days,
        "same": 1,
        "one": "a",
        "none": pd.Categorical([None] * 3, ["u", "v"]),
    }
    [row] = candidate_splits(rpart("y ~ .", pd.DataFrame(data))).itertuples()
    assert (row.variable, row.when, row.allowed, row.best) == ("day", "2020-01-03", False, False)
    assert row.impurity_right == pytest.approx(2.25)


def test_bad_requests(reloaded):
    fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    assert set(candidate_splits(fit, 3, "Age")["variable"]) == {"Age"}
    with pytest.raises(ValueError, match="no node 6"):
        candidate_splits(fit, 6)
    with pytest.raises(ValueError, match="Did you mean 'Age'"):
        candidate_splits(fit, variables=["age"])
    with pytest.raises(ValueError, match="needs the training rows"):
        candidate_splits(reloaded(fit))


@pytest.mark.parametrize(
    ("ones", "nats", "bits"),
    [
        (53, 0.6913460990017393, 0.9974015885677396),
        (44, 0.6859298002523728, 0.9895875212220556),
        (55, 0.6881388137135884, 0.9927744539878083),
        (0, 0, 0),
        (100, 0, 0),
    ],
)
def test_the_entropies_of_the_spam_assignment(ones, nats, bits):
    y = np.arange(100) < ones
    assert (impurity(y, "information"), impurity(y.astype(int), "entropy", base=2)) == (nats, bits)


def test_impurity_of_labels_in_any_form():
    for y in (
        list("aabc"),
        pd.Categorical(list("aabc"), list("zabc")),
        [1, 1, 2, None, 3],
        np.array([5, 5, 6, 7]),
    ):
        assert impurity(y) == 1 - (4 + 1 + 1) / 16
    assert impurity(list("abc"), weights=[2, 1, 1]) == 1 - (4 + 1 + 1) / 16
    assert impurity(list("abc"), "information", base=3) == pytest.approx(1)
    assert impurity([]) == 0
    with pytest.raises(ValueError, match='needs split="information"'):
        impurity([0, 1], base=2)
    with pytest.raises(ValueError, match="Did you mean 'gini'"):
        impurity([0, 1], "Gini")
