"""Bad formulas and arguments get an error that names the cause."""

import os
import random
import re
import traceback

import numpy as np
import pandas as pd
import pytest

from pyrpart.formula import FormulaError, model_frame
from pyrpart.formula.expressions.functions import FUNCTIONS
from tests.formula.cases import DOUBTFUL_TEXT, SCOPE, TERMS, mixed_frame

pytestmark = DOUBTFUL_TEXT

DATA = mixed_frame()
SWEEP = int(os.environ.get("PYRPART_SWEEP", "1"))


@pytest.mark.parametrize(
    ("formula", "message", "marked"),
    [
        ("y ~ x + Sepal.Lenght", "Did you mean 'Sepal.Length'", "Sepal.Lenght"),
        ("y ~ . - nosuch", "no column or variable 'nosuch'", "nosuch"),
        ("y ~ lgo(x) + z", "Did you mean 'log'", "lgo(x)"),
        ("y ~ np.log(x)", r"R writes it log\(x\)", "np.log(x)"),
        ("y ~ cut(x, brakes = 2)", "Did you mean 'breaks'", "cut(x, brakes = 2)"),
        ("y ~ k + x:z", "interaction", "x:z"),
        ("y ~ x * z", "interaction", "x * z"),
        ("y ~ .^2", "interaction", ".^2"),
        ("y ~ x %in% g", "interaction", "x %in% g"),
        ("y ~ z + x^0.5", r"I\(x\^2\)", "x^0.5"),
        ("y ~ 1", "no predictors", "1"),
        ("y ~ x - x", "no predictors", "x - x"),
        ("y ~ y", "no predictors", "y"),
        ("y ~ x + 'g'", "backticks", "'g'"),
        ("y ~ Employed?", "backticks", "Employed?"),
        ("y ~ Retired?", "backticks", "?"),
        ("y ~ my column", "backticks", "column"),
        ("y ~ log(x", r"\) is missing", ""),
        ("~ x", "the response", "~ x"),
        ("y ~ I(x > 0 && flag)", "Use & for columns", "x > 0 && flag"),
        ("y ~ I(x > 0 and flag)", "R writes it &", "and"),
        ("y ~ I(flag == True)", "R writes it TRUE", "True"),
        ("y ~ I(g == wanted)", "%in%", "g == wanted"),
        ("y ~ log(g)", "Numbers are needed here, not text", "log(g)"),
        ("y ~ I(f > 'u')", "no order", "f > 'u'"),
        ("y ~ I(x - mean(x))", "na.rm = TRUE", "mean(x)"),
        ("y ~ I(z - mean(z, 0.1))", r"na.rm \(by name\)", "mean(z, 0.1)"),
        ("y ~ findInterval(k, edges, TRUE)", r"left.open \(by name\)", "findInterval(k, edges, TRUE)"),
        ("y ~ edges", "length 4, and the data has 40 rows", "edges"),
        ("y ~ x + limit", "does not come from a column", "limit"),
        ("Surv(z, k) ~ x", "status must be 0/1, 1/2", "Surv(z, k)"),
        ("Surv(z, f) ~ x", "Name the event", "Surv(z, f)"),
        ("y ~ eval(parse(text = 'x'))", "not a function that formulas can call", "eval(parse(text = 'x'))"),
    ],
)
def test_errors_point_at_the_text(formula, message, marked):
    with pytest.raises(FormulaError, match=message) as caught:
        model_frame(formula, DATA, scope=SCOPE)
    *_, line, marks = str(caught.value).split("\n")
    assert line[marks.index("^") : len(marks)] == marked


@pytest.mark.parametrize("name", ["Age in months", "Age (m)", "Age-m", "Age m", "2nd", "Employed?", "a/b"])
@pytest.mark.parametrize("formula", ["y ~ z + {}", "{} ~ z", "y ~ . - {}", "y ~ `{0}` + log({0})"])
def test_an_odd_name_without_backticks(name, formula):
    with pytest.raises(FormulaError, match=re.escape(f"needs backticks: `{name}`")):
        model_frame(formula.format(name), DATA.assign(**{name: DATA["z"]}), scope={})


def test_an_odd_name_is_not_blamed_for_another_fault():
    with pytest.raises(FormulaError, match="Did you mean 'log'"):
        model_frame("y ~ `a b` + lgo(z + 1)", DATA.assign(**{"a b": 1, "1": 2}), scope={})


def test_a_column_picked_as_in_pandas():
    with pytest.raises(FormulaError, match=r"R writes it d\$y"):
        model_frame("d.y ~ d.x", None, scope={"d": DATA})


def test_the_callers_functions_are_never_called():
    calls = []
    with pytest.raises(FormulaError, match="not a function that formulas can call"):
        model_frame("y ~ note(x)", DATA, scope={"note": calls.append})
    assert not calls


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": "k"}, "weights are negative in rows"),
        ({"weights": "abs(x)"}, "weights are missing in rows"),
        ({"weights": "z/0"}, "weights are infinite in rows"),
        ({"weights": np.zeros(40)}, "weights are all zero"),
        ({"weights": [1, 2]}, "weights has length 2"),
        ({"weights": "g"}, "weights must be numbers"),
        ({"weights": "strat"}, "In weights: .*Did you mean 'start'"),
        ({"weights": DATA.z[::-1]}, "in another order"),
        ({"subset": [0, 40]}, "subset has 40, but positions"),
        ({"subset": [-1]}, "subset has -1"),
        ({"subset": [True]}, "subset has 1 true/false"),
        ({"subset": [0, 1] * 20}, "astype"),
        ({"subset": "1:10"}, "must be a condition"),
        ({"subset": "z < 0"}, "subset chose none"),
        ({"subset": []}, "subset chose none"),
        ({"subset": "is.na(y)"}, "no usable rows"),
        ({"na_action": "fail"}, "y has missing values, in rows"),
        ({"na_action": "omitt"}, "Did you mean 'omit'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        model_frame("y ~ z", DATA, scope={}, **arguments)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame([[1, 2, 3]], columns=["y", "x", "x"]), "duplicate columns named 'x'"),
        (pd.DataFrame([[1, 2, 3]], columns=["y", "1", 1]), "duplicate columns named '1'"),
        ({"y": [1, 2], "x": [[1], [2]]}, "'x' cannot be used: it holds values of type list"),
        ({"y": [1, 2], "x": np.array([1j, 2])}, "'x' cannot be used: its type is complex"),
        ({"y": [1, 2], "x": [None, None]}, "nothing is present in x"),
        ({"y": [], "x": []}, "data has none"),
        ({"y": range(100_001), "x": np.arange(100_001).astype(str)}, "limit is 100,000"),
        ("file.csv", "data must be a pandas or polars data frame"),
    ],
)
def test_bad_data(data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model_frame("y ~ .", data, scope={})


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("(" * 10_000 + "x" + ")" * 10_000, "nested more than 50 deep"),
        ("I(" + "-" * 10_000 + "x)", "nested more than 50 deep"),
        ("I(x" + "^2" * 10_000 + ")", "nested more than 50 deep"),
        ("d" + "$x" * 10_000, "nested more than 50 deep"),
        ("x + " * 300_000 + "x", "limit is 1,000,000"),
        ("*".join(f"log(x + {at})" for at in range(40)), "interaction"),
        ("I(x %in% 1:1e12)", "10,000,000"),
        ("cut(z, 1e9)", "100,000"),
    ],
    ids=range(8),
)
def test_limits(side, message):
    with pytest.raises(FormulaError, match=message):
        model_frame(f"y ~ {side}", DATA, scope={})


def test_long_and_deep_formulas_within_the_limits():
    data = pd.DataFrame(np.ones((2, 5000))).add_prefix("x")
    total = " + ".join(data.columns[1:])
    assert model_frame(f"x0 ~ {total} - 1", data, scope={}).x.shape == (4999, 2)
    removed = " - ".join(data.columns[2:])
    assert model_frame(f"x0 ~ . - {removed}", data, scope={}).x.shape == (1, 2)
    for term, value in ((f"I({total})", 4999), ("as.numeric(factor(" * 24 + "x1" + "))" * 24, 1)):
        assert model_frame(f"x0 ~ {term}", data, scope={}).recipe.encode(data, [0])[0].tolist() == [
            [value] * 2
        ]


ATOMS = [
    *re.findall(r"\S+", "x z k g f o flag day when digits class . d edges 0 1 2 3 -1 0.5 1e300 Inf"),
    *re.findall(r"\S+", "NA NULL TRUE FALSE NA_character_ '' 'a' '%Y' 'days' '2020-01-01'"),
    *("c(1, 2)", "(day - day)", "cbind(x, z)", "Surv(z, flag)"),
]
SIGNS = ["+", "-", "*", "/", "^", "%%", "%/%", "%in%", ":", "==", "<", ">=", "&", "|", "&&", "~", "$"]


def random_expression(rng, depth):
    kind = rng.random()
    if depth == 0 or kind < 0.2:
        return rng.choice(ATOMS)
    if kind < 0.45:
        return f"{random_expression(rng, depth - 1)} {rng.choice(SIGNS)} {random_expression(rng, depth - 1)}"
    if kind < 0.55:
        return rng.choice(["({})", "-{}", "!{}", "I({})", "d[, {}]"]).format(
            random_expression(rng, depth - 1)
        )
    function = rng.choice(list(FUNCTIONS.values()))
    count = len(function.required) + rng.choice([0, 0, 1, 2])
    names = ["" if rng.random() < 0.8 else f"{rng.choice(function.parameters)} = " for _ in range(count)]
    return f"{function.name}({', '.join(name + random_expression(rng, depth - 1) for name in names)})"


def random_formula(rng):
    if rng.random() < 0.75:
        left = "z" if rng.random() < 0.8 else random_expression(rng, 1)
        return f"{left} ~ k + {random_expression(rng, rng.randint(1, 3))}"
    text = list(f"z ~ k + {rng.choice(TERMS)}")
    text[rng.randrange(len(text))] = rng.choice([*"()[]`'\"\\,=~.$%#\n\0é{-1", ""])
    return "".join(text)


def outcome_of(formula):
    """Whether the formula works. If so its recipe repeats it, and if not the package says why."""
    try:
        frame = model_frame(formula, DATA, scope={**SCOPE, "d": DATA})
    except ValueError as error:
        cause = error
        while cause.__context__ is not None and isinstance(cause, FormulaError):
            cause = cause.__context__
        origin = traceback.extract_tb(cause.__traceback__)[-1]
        assert "pyrpart" in origin.filename and origin.line.startswith("raise"), (formula, str(error))
        return False
    rows = frame.recipe.encode(DATA.loc[frame.index[3:9]], range(len(frame.x)))[0]
    np.testing.assert_array_equal(rows, frame.x[:, 3:9], formula)
    return True


def test_random_text_gives_a_frame_or_a_clear_error():
    rng = random.Random(0)
    worked = [outcome_of(random_formula(rng)) for _ in range(3000 * SWEEP)]
    assert 0.1 < np.mean(worked) < 0.9
