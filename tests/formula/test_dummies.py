"""Dummy columns are those of R's model matrix."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyrpart.formula import Recipe, Variable
from pyrpart.formula.frame.dummies import model_matrix_variables, polynomial_contrasts

VARIABLES = {
    "x": Variable("x", "number"),
    "`my z`": Variable("my z", "number"),
    "log(x)": Variable("log(x)", "number", expression="log(x)"),
    "flag": Variable("flag", "logical"),
    "day": Variable("day", "date"),
    "g": Variable("g", "factor", ("b", 'a "c"', "1")),
    "o": Variable("o", "ordered", tuple("vwxyz")),
}


def table(rows=10):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.random(rows), "my z": rng.random(rows), "flag": rng.random(rows) < 0.5})
    data["day"] = pd.to_datetime(rng.integers(0, 99, rows), unit="D")
    for name in "go":
        codes = np.arange(rows) % (len(VARIABLES[name].levels) + 1) - 1
        data[name] = pd.Categorical.from_codes(codes, VARIABLES[name].levels, ordered=name == "o")
    return data


def recipe_of(variables):
    return Recipe(tuple(variables), Variable("y", "number"), "y ~ .")


@pytest.mark.parametrize(
    "terms",
    [
        "x + `my z` + log(x) + flag + day + g + o",
        "g + o + g:o",
        "x + x:g",
        "g + g:flag",
        "`my z`:o",
        "x + g + o - 1",
    ],
)
def test_names_and_values_are_r_s(recorded, terms):
    data = table()
    listed = [
        [VARIABLES[name] for name in term.split(":")] for term in terms.removesuffix(" - 1").split(" + ")
    ]
    variables = model_matrix_variables(listed, intercept=not terms.endswith("- 1"))
    expected = recorded.value(
        f"m <- model.matrix(~ {terms}, model.frame(~ {terms}, d, na.action = na.pass));"
        "m <- m[, colnames(m) != '(Intercept)']; list(colnames(m), unname(m))",
        d=data,
    )
    assert [each.label for each in variables] == expected[0]
    assert_array_equal(recipe_of(variables).encode(data, range(len(variables)))[0].T, expected[1])


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6, 12])
def test_polynomial_contrasts(recorded, count):
    """Past five levels, R's last bits depend on its BLAS."""
    expected = recorded.value(f"unname(contr.poly({count}))")
    assert_allclose(polynomial_contrasts(count)[1], expected, rtol=0, atol=0 if count <= 5 else 1e-12)


@pytest.mark.parametrize("name", ["g", "o"])
def test_a_new_level_is_not_taken_for_the_first(name):
    recipe = recipe_of(model_matrix_variables([[VARIABLES[name]]]))
    with pytest.raises(ValueError, match=f"'{name}' has a new level"):
        recipe.encode({name: "other"}, [0])
    assert np.isnan(recipe.encode({name: "other"}, [0], "missing")[0]).all()
