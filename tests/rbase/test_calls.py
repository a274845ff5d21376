import os
import random

import numpy as np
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
        (0.0001, "1e-04"),
        (1 / 3, "0.3333333333333333"),
        (np.array([1, 2.5]), "c(1, 2.5)"),
        (np.arange(10**4), "x"),
        ([[0, 1], [5, 0]], "matrix(c(0, 1, 5, 0), nrow = 2, byrow = TRUE)"),
        ({"loss": np.zeros((50, 50))}, "list(loss = loss)"),
        ({"split": "gini", "if": [1]}, 'list(split = "gini", `if` = c(1))'),
        (random.Random(), "x"),
    ],
)
def test_values(value, text):
    assert call_text("f", {"x": value}) == f"f(x = {text})"


def test_short_numbers_are_written_as_r_writes_them(recorded):
    numbers = [float(f"{digits}e{power}") for digits in (1, -12, 1001, 123456) for power in range(-9, 18, 2)]
    written = [call_text("f", {"x": number}) for number in numbers]
    assert written == list(
        recorded.value("sapply(x, function(x) deparse(call('f', x = x)))", x=np.array(numbers))
    )
