"""Each argument of a function means what it does in R, or is refused."""

import numpy as np
import pandas as pd
import pytest

from pyrpart.formula import FormulaError, model_frame
from pyrpart.formula.expressions.frozen import nodes_of
from pyrpart.formula.frame.recipe import Recipe, Variable, variable_from_term

CLOCK = ["2020-01-01 23:00:00", "2020-06-01 01:00:00", "2020-06-02 16:00:00"]
DATA = pd.DataFrame(
    {
        "y": [1.0, 2.0, 3.0],
        "k": [1, 2, 86400],
        "z": [1.6665, 2.7775, 3.14159],
        "g": ["b", "a", "b"],
        "clock": CLOCK,
        "slashed": ["01/02/2020", "03/04/2020", "31/12/2020"],
        "zoned": [f"{each} +0100" for each in CLOCK],
        "day": pd.date_range("2020-03-01", periods=3),
        "when": pd.to_datetime(CLOCK, utc=True),
    }
)
#: The names that format 3 has for the arguments of these functions.
SAVED_NAMES = {"x", "format", "origin", "tz", "time1", "time2", "units", "digits"}
TERMS = [
    'as.Date(slashed, "%d/%m/%Y")',
    'as.Date(k, "2020-01-01")',
    'as.Date(k, format = "2020-01-01")',
    'as.Date(when, "Asia/Tokyo")',
    'as.Date(when, tz = "America/New_York")',
    'as.Date(when, "%Y-%m-%d")',
    'as.POSIXct(k, "UTC", "2020-01-01")',
    'as.POSIXct(k * 2, "Asia/Tokyo", origin = "1960-01-01 06:00:00")',
    'as.POSIXct(slashed, "Asia/Tokyo", "%d/%m/%Y")',
    'as.numeric(format(as.POSIXct(zoned, "Asia/Tokyo", "%Y-%m-%d %H:%M:%S %z"), "%H"))',
    'difftime(clock, when, "Asia/Tokyo", "hours")',
    'difftime(day, "2020-01-01", tz = "Asia/Tokyo", units = "hours")',
    "round(z, 1.5)",
    "signif(z, 2.6)",
    "as.numeric(z, 1)",
]


def frame_of(term):
    return model_frame(f"y ~ {term}", DATA, scope={})


def r_values(recorded, term):
    code = 'd$when <- as.POSIXct(d$clock, "UTC"); d$day <- as.Date("2020-03-01") + 0:2;'
    code += "suppressWarnings(as.double(eval(str2lang(term), d)))"
    return recorded.value(code, term=term, d=DATA.drop(columns=["day", "when"]))


@pytest.mark.parametrize("term", [*TERMS, "findInterval(z, seq(0, 4, length.out = 4.5))"])
def test_arguments_count_as_in_r(recorded, term):
    expected = r_values(recorded, term)
    frame = frame_of(term)
    np.testing.assert_array_equal(frame.x[0], expected)
    np.testing.assert_array_equal(Recipe.from_dict(frame.recipe.to_dict()).encode(DATA, [0])[0][0], expected)


@pytest.mark.parametrize("term", ['as.Date(k, "2020-01-01")', 'as.POSIXct(k, "UTC", "2020-01-01")'])
def test_a_term_from_one_of_r_s_files(recorded, term):
    vector = variable_from_term(term, "other").read(frame_of("k").recipe.table_of(DATA), "error")
    np.testing.assert_array_equal(vector.floats, r_values(recorded, term))


@pytest.mark.parametrize("term", TERMS)
def test_saved_terms_have_the_arguments_of_the_format(term):
    for call in nodes_of(frame_of(term).recipe.variables[0].expression):
        if call.function and call.function[0] != ".":
            assert set(call.tags) <= SAVED_NAMES
            assert call.function != "as.Date" or "tz" not in call.tags
            assert call.function != "as.POSIXct" or "origin" not in call.tags


def test_clock_times_keep_their_day_in_any_zone(recorded):
    data = DATA.assign(when=pd.to_datetime(CLOCK))
    frame = model_frame('y ~ as.Date(when, "Asia/Tokyo")', data, scope={})
    expected = r_values(recorded, 'as.Date(as.POSIXct(clock, "Asia/Tokyo"), "Asia/Tokyo")')
    np.testing.assert_array_equal(frame.x[0], expected)


def test_a_saved_term_computes_what_it_was_grown_on(recorded):
    """Files may hold arguments that had no effect on their trees."""
    saved = {
        'round(x = .column(z, "number", ""), digits = 1.5)': "round(z, 1)",
        'as.Date(x = .column(k, "number", ""), format = "2020-01-01")': "k",
        'as.POSIXct(x = .column(k, "number", ""), tz = "UTC", format = .time(9, "date", ""))': "k",
    }
    table = frame_of("k").recipe.table_of(DATA)
    for code, meaning in saved.items():
        found = Variable("term", "number", expression=code).read(table, "error")
        np.testing.assert_array_equal(found.floats, r_values(recorded, meaning))


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("as.Date(k, day)", "origin must be a single date"),
        ('as.POSIXct(k, "UTC", day)', "origin must be a single date"),
        ('as.Date(when, "Tokio")', "not a time zone"),
        ("cut(z, seq(0, 4, 1, 3))", "by or length.out, but not both"),
        ("poly(z, 2, TRUE)", "give raw by name"),
        ("I(k %in% c(2, use.names = TRUE))", "no argument 'use.names'"),
        ("cbind(k, z, deparse.level = 0)", "no argument 'deparse.level'"),
        ("factor(g, c('a', NA), exclude = NULL)", "addNA"),
        ("relevel(factor(g), 'b', 1)", "too many arguments"),
        ("I(z / sd(z, k))", "na.rm must be a single TRUE or FALSE"),
        ("as.numeric(day - day, 1)", "units must be a single string"),
    ],
)
def test_arguments_that_cannot_be_honoured(term, message):
    with pytest.raises(FormulaError, match=message):
        frame_of(term)


@pytest.mark.parametrize("groups", ["paste(g, k > 1)", "factor(k)", "factor(g)", "I(k)"])
def test_groups_from_an_expression_are_labelled_by_its_values(recorded, groups):
    expected = recorded.value("as.character(unique(eval(str2lang(g), d)))", g=groups, d=DATA[["g", "k"]])
    frame = model_frame("y ~ z", DATA, groups=groups, scope={})
    assert list(map(str, frame.group_labels)) == expected
