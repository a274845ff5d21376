"""New data is encoded as the training data was, one row at a time."""

import json
import pickle
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pyrpart.formula import Recipe, model_frame
from pyrpart.formula.frame.recipe import variable_from_term
from tests.formula.cases import DOUBTFUL_TEXT, FORMULAS, SCOPE, TERMS, mixed_frame

pytestmark = DOUBTFUL_TEXT

DATA = mixed_frame()


def fitted(formula, data=DATA):
    return model_frame(formula, data, scope={**SCOPE, "d": data})


def encoded(recipe, newdata, **options):
    return recipe.encode(newdata, range(len(recipe.variables)), **options)[0]


@pytest.mark.parametrize("term", TERMS)
def test_a_row_does_not_depend_on_its_batch(term):
    frame = fitted(f"z ~ k + {term}")
    recipe = Recipe.from_dict(json.loads(json.dumps(frame.recipe.to_dict())))
    assert recipe == frame.recipe
    shuffled = DATA.assign(f=DATA.f.cat.reorder_categories(["v", "u", "none", "w"]), o=DATA.o.astype(object))
    np.testing.assert_array_equal(encoded(recipe, shuffled.iloc[::-1, ::-1]), frame.x[:, ::-1])
    for row in range(0, 40, 5):
        case = {name: value for name, value in DATA.iloc[row].items() if not pd.isna(value)}
        np.testing.assert_array_equal(encoded(recipe, case)[:, 0], frame.x[:, row])


@pytest.mark.parametrize("formula", FORMULAS)
def test_outcome_repeats_training(formula):
    frame = fitted(formula)
    recipe, rows = pickle.loads(pickle.dumps(frame.recipe)), DATA.loc[frame.index[:5]]
    response, offset = recipe.outcome(rows)
    assert (response.kind, response.levels) == (frame.response.kind, frame.response.levels)
    np.testing.assert_array_equal(response.values, frame.response.values[:5])
    np.testing.assert_array_equal(offset, None if frame.offset is None else frame.offset[:5])
    np.testing.assert_array_equal(encoded(recipe, rows), frame.x[:, :5])


def test_status_coding_and_classes_are_those_of_training():
    censored = DATA[DATA["class"] == 1]
    assert not fitted("Surv(stop, class) ~ z").recipe.outcome(censored)[0].values[:, 1].any()
    recipe = fitted("class ~ z").recipe.with_classes(["1", "2"])
    assert recipe.outcome({"class": [2.0, 2.0]})[0].values.tolist() == [2, 2]


def test_only_needed_columns_are_read():
    x, index = fitted("y ~ .").recipe.encode(pl.DataFrame({"k": [3, None]}), [2])
    np.testing.assert_array_equal(x, [[3, np.nan]])
    assert index.tolist() == [0, 1]


def test_no_rows():
    recipe = fitted("y ~ . + cut(x, 2) + paste(g, k) + months(day) + I(o > 'lo')").recipe
    assert encoded(recipe, DATA[:0]).shape == (19, 0)


@pytest.mark.parametrize("trained", [[1, 2, 1], [1.0, 2.0, 1.0], ["1", "2", "1"], pd.Categorical([1, 2, 1])])
@pytest.mark.parametrize(
    "new", [[2, 1], [2.0, 1.0], ["2", "1"], ["2.0", "1.0"], pd.Categorical([2, 1], [2, 7, 1])]
)
def test_levels_survive_a_change_of_type(trained, new):
    recipe = fitted("y ~ factor(g) + as.numeric(factor(g))", {"y": [1, 2, 3], "g": trained}).recipe
    assert encoded(recipe, {"g": new}).tolist() == [[2, 1], [2, 1]]


def test_text_that_only_looks_alike_is_another_level():
    recipe = fitted("y ~ g", {"y": [1, 2, 3], "g": ["01", "2", "02"]}).recipe
    assert encoded(recipe, {"g": 1}).tolist() == [[1]]
    assert np.isnan(encoded(recipe, {"g": ["1", "002"]}, unseen="missing")).all()


@pytest.mark.parametrize(
    "term", ["g", "factor(g)", "as.numeric(f)", "I(o > 'lo')", "factor(k, labels = 'L')"]
)
def test_unseen_levels(term):
    recipe, new = fitted(f"y ~ {term}").recipe, {"g": "bb", "f": "uu", "o": "high", "k": 99}
    with pytest.raises(ValueError, match=r'not seen in training.*unseen="missing"'):
        encoded(recipe, new)
    assert np.isnan(encoded(recipe, new, unseen="missing")).all()


@pytest.mark.parametrize(
    ("formula", "new", "message"),
    [
        ("y ~ x", {"X": [1, 2]}, "no column 'x'. Did you mean 'X'"),
        ("y ~ log(x)", {"k": [1, 2]}, r"log\(x\) cannot be computed.*no column 'x'"),
        ("y ~ x", {"x": ["1", "2"]}, "'x' held numbers in training, but holds text"),
        ("y ~ g", {"g": [1, 2]}, "'g' held categories in training, but holds numbers"),
        ("y ~ day", {"day": [18000]}, "held dates.*to_datetime"),
        ("y ~ flag", {"flag": [2]}, "held true/false"),
        ("y ~ when", {"when": pd.Timestamp("2020-01-01", tz="Asia/Tokyo")}, "tz_localize"),
        ("y ~ x + start", {"x": 1, "strat": 2}, "no variable 'strat'. Did you mean 'start'"),
        ("y ~ x", {"unrelated": 1}, "no variable 'unrelated'. It uses x"),
        ("y ~ x + z", {"x": [1, 2], "z": [1]}, "differ in length"),
    ],
)
def test_bad_new_data(formula, new, message):
    with pytest.raises(ValueError, match=message):
        encoded(fitted(formula).recipe, new)


def test_times_are_converted_to_the_training_unit():
    data = {
        "y": [1, 2],
        "day": pd.to_datetime(["1970-01-02", "1970-01-09"]),
        "span": pd.to_timedelta([1, 3], "D"),
    }
    data["when"] = data["day"].tz_localize("Asia/Tokyo")
    recipe = fitted("y ~ .", data).recipe
    late = pd.Timestamp("1970-01-03 23:00", tz="America/New_York")
    new = {"day": late, "span": pd.Timedelta(hours=36), "when": late}
    assert encoded(recipe, new)[:, 0].tolist() == [2, 1.5, 3 * 86400 + 4 * 3600]
    assert encoded(recipe, {"when": late.date()})[2, 0] == 2 * 86400 - 9 * 3600


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (pd.to_datetime(["2020-01-20", "2020-01-21"]), "2020-01-21"),
        (pd.to_datetime(["2020-01-20", "2020-01-22"]), "2020-01-21"),
        (pd.to_datetime(["2020-01-20 10:00:00", "2020-01-20 10:00:01"]), "2020-01-20 10:00:01"),
        (pd.to_datetime(["1960-01-20 10:00:00.0", "1960-01-20 10:00:00.5"]), "1960-01-20 10:00:00.250000"),
        (
            pd.to_datetime(["2020-07-01", "2020-07-02"]).tz_localize("Europe/Paris"),
            "2020-07-01 12:00:00+02:00",
        ),
        (pd.to_timedelta([1, 2], "D"), "1.5 days"),
        (pd.to_timedelta([10, 30], "s"), "20 secs"),
    ],
)
def test_cut_text(values, text):
    frame = fitted("y ~ t", {"y": [1, 2], "t": values})
    assert frame.recipe.variables[0].cut_text(frame.x.mean()) == text


def test_terms_from_r():
    terms = [
        "`a b`",
        "log(x)",
        "factor(k)",
        "day",
        "d$z",
        "I(x - mean(x))",
        "ns(x, df = {2})",
        "as.numeric(f)",
    ]
    kinds = ["character", "numeric", "factor", "other", "numeric", "numeric", "nmatrix.2", "numeric"]
    levels = {"`a b`": ("p", "q"), "factor(k)": ("4", "6")}
    variables = [
        replace(variable_from_term(term, kind), levels=levels.get(term, ()))
        for term, kind in zip(terms, kinds, strict=True)
    ]
    response, offset = (variable_from_term(term, "numeric") for term in ("y", "offset(z)"))
    recipe = Recipe(tuple(variables), response, "y ~ .", (offset,))
    new = {"a b": ["q"], "x": [1.0], "k": [6], "day": [np.datetime64("1970-01-03")], "z": [5], "y": [0]}
    new["f"] = pd.Categorical(["u"])
    assert recipe.encode(new, range(5))[0][:, 0].tolist() == [2, 0, 2, 2, 5]
    assert recipe.outcome(new)[1].tolist() == [5]
    assert Recipe.from_dict(recipe.to_dict()) == recipe
    for at in (5, 6, 7):
        with pytest.raises(ValueError, match="cannot be computed from the new data"):
            recipe.encode(new, [at])
        assert recipe.encode({terms[at]: [7]}, [at])[0].tolist() == [[7]]


def test_edited_recipes_give_a_clear_error_or_work():
    rng = random.Random(0)
    good = json.dumps(
        fitted("Surv(z, flag) ~ g + when + cut(x, 2) + as.numeric(f) + I(day - 1)").recipe.to_dict()
    )
    junk = [
        None,
        1,
        "",
        "x",
        [],
        ["a", "a"],
        {},
        True,
        "factor",
        "duration",
        ".column(x, 1, 2)",
        ".time(g, 'date', '')",
    ]
    outcomes = set()
    for _ in range(400):
        saved = json.loads(good)
        target = rng.choice([saved, saved["response"], *saved["variables"]])
        target[rng.choice(list(target))] = rng.choice(junk)
        try:
            recipe = Recipe.from_dict(saved)
            recipe.outcome(DATA)
            outcomes.add(encoded(recipe, DATA).shape)
        except ValueError:
            outcomes.add("refused")
    assert outcomes == {(5, 40), "refused"}
