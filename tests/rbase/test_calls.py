import os
import random

import numpy as np
import pandas as pd
import pytest

from pyrpart.rbase.calls import Code, call_text, wrap_call

OPERATORS = ["+", "+", "+", "-", "*", "/", "^", ":", "%in%", "%%", "<", ">=", "==", "&", "|", "&&", "~"]
ATOMS = ["x", "Sepal.Length", "`a, (b`", '"one, two + \\"three"', "1e-05", "größe", "年齢年齢", "d$y", "-1"]


def expression(rng, depth):
    kind = rng.random() if depth else 1
    if kind < 0.45:
        operator = rng.choice(OPERATORS)
        pair = f"{expression(rng, depth - 1)} {operator} {expression(rng, depth - 1)}"
        return f"({pair})" if operator in ("<", ">=", "==", "~") else pair
    if kind < 0.75:
        items = [rng.choice(["", "n = "]) + expression(rng, depth - 1) for _ in range(rng.randint(1, 4))]
        return rng.choice(["log({})", "d[{}]", "(!f({}))"]).format(", ".join(items))
    return rng.choice(ATOMS)


def test_the_case_studys_call(recorded):
    control = Code(call_text("rpart.control", {"minsplit": 2}))
    given = {"formula": Code("Res ~ Dip + Test + Exp"), "data": Code("candidates"), "method": "class"}
    text = call_text("rpart", {**given, "parms": {"split": "gini"}, "control": control})
    assert wrap_call(text) + "\n" == recorded.text(
        "dput(quote(rpart(formula=Res~Dip+Test+Exp, data=candidates, method='class',"
        "parms=list(split='gini'), control=rpart.control(minsplit=2))))"
    )


def test_random_calls_break_where_r_breaks_them(r):
    rng = random.Random(0)
    sources = [
        f"rpart(y ~ {expression(rng, 6)}, data = d)"
        for _ in range(200 * int(os.environ.get("PYRPART_SWEEP", 1)))
    ]
    sources.append("rpart(formula = y ~ " + " + ".join(f"x{i}" for i in range(100)) + ", data = d)")
    flat = r.value(
        "e <- lapply(s, str2lang);sapply(e, function(x) paste(trimws(deparse(x, 500), 'left'), collapse=''))",
        s=sources,
    )
    expected = r.value("sapply(e, function(x) paste(capture.output(dput(x)), collapse='\\n'))")
    for text, wrapped in zip(flat, expected, strict=True):
        assert wrap_call(text) == wrapped


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "NULL"),
        (np.True_, "TRUE"),
        (100000, "1e+05"),
        (np.float32(0.5), "0.5"),
        (-np.inf, "-Inf"),
        ('a"\n', r'"a\"\n"'),
        (range(50), "0:49"),
        (pd.Series([1, 2.5], index=[7, 8]), "c(1, 2.5)"),
        (np.arange(10**6), "c(0, 1, 2, ...)"),
        ([[0, 1], [5, 0]], "matrix(c(0, 1, 5, 0), nrow = 2, byrow = TRUE)"),
        (pd.DataFrame([[0, 1], [5, 0]]), "matrix(c(0, 1, 5, 0), nrow = 2, byrow = TRUE)"),
        (np.zeros((50, 50)), "matrix(c(0, 0, 0, ...), nrow = 50, byrow = TRUE)"),
        ({"a b": 0.5, 1: 0.5}, "c(`a b` = 0.5, `1` = 0.5)"),
        ({"split": "gini", "prior": {"if": 1}}, 'list(split = "gini", prior = c(`if` = 1))'),
        (random.Random(), "Random"),
    ],
)
def test_values(value, text):
    assert call_text("f", {"x": value}) == f"f(x = {text})"


def test_parms_are_a_list():
    assert call_text("rpart", {"parms": {"shrink": 1}}) == "rpart(parms = list(shrink = 1))"
