"""A file that was misread gives an error or a warning, and never just another tree."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from pyrpart import RpartWarning, datasets, rpart
from pyrpart.formula import Recipe, array_frame, model_frame

pytestmark = pytest.mark.filterwarnings("error")

N = 120
DAYS = pd.date_range("2020-01-05 13:45", periods=N, freq="35D")
NUMBER_FORMATS = [
    "{:,}".format,
    lambda x: f"{x:,}.50".translate(str.maketrans(",.", ".,")),
    lambda x: f"{x:,}".replace(",", "\u00a0"),
    lambda x: f"{x:,}".replace(",", "'"),
    *(
        form.format
        for form in ("{},5", "{}%", "{} %", "${}", "-${:,}.00", "{} €", "({})", "\u2212{}", "USD {}")
    ),
]
DATE_FORMATS = [
    *("%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ"),
    *("%d-%b-%y", "%B %d, %Y", "%m/%d/%Y %I:%M %p"),
]
FORMATTED = [
    *([form(90 * at) for at in range(N)] for form in NUMBER_FORMATS),
    *(list(DAYS.strftime(form)) for form in DATE_FORMATS),
]


def frame_of(column, formula):
    return model_frame(formula, {"other": range(len(column)), "it": column}, scope={})


@pytest.mark.parametrize("column", FORMATTED, ids=lambda column: column[-1])
@pytest.mark.parametrize("formula", ["other ~ it", "it ~ other"])
def test_formatted_numbers_and_dates_are_refused(column, formula):
    for held in (column[:40], [*column[:40], "n/a", "pending"], column * 10):
        with pytest.raises(ValueError, match=r"'it' would be .* such as .*pandas.to_.*factor\(it\)"):
            frame_of(held, formula)
    # A few values, or values that the rows repeat, may be levels.
    with pytest.warns(RpartWarning, match=r"'it' is taken as (24|60) .* such as") as caught:
        frame_of(column[:24], formula)
        frame_of(column[:60] * 5, formula)
    assert len(caught) == 2


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([*map(str, range(35)), "?"], r"36 classes.*numbers, but for '\?'"),
        (pd.Categorical([*np.arange(18.0, 57), "Refused"] * 9), "40 classes.*numbers, but for 'Refused'"),
        (["yes", "no"] * 20 + ["Yes"], r"only in case.*replace\({'Yes': 'yes'}\)"),
        (["yes", "no"] * 200 + ["no "] * 3, "'no ': 'no'"),
        (["<=50K", ">50K"] * 20 + [">50K."], "only in case"),
        (["\ufeffno"] + ["yes", "no"] * 20, "only in case"),
        (["caf\u00e9", "tea"] * 20 + ["cafe\u0301"], "only in case, spaces or the like"),
    ],
)
def test_a_misread_response_is_refused(column, message):
    with pytest.raises(ValueError, match=message):
        frame_of(column, "it ~ other")
    with pytest.raises(ValueError, match=message):
        array_frame(np.ones((len(column), 1)), column)


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        (["0", "1", "unknown"], "numbers, but for 'unknown'"),
        (["0", "1"] * 20 + ["x"], "numbers, but for 'x'"),
        ([1.5, 2.5, "-"], "numbers, but for '-'"),
        ([*map(str, range(40)), "36A"], "numbers, but for '36A'"),
        (["0,5", "1,5"], "formatted numbers, such as '0,5'"),
        ([*map(str, range(30)), "30+"], r"but for '30\+'. To convert it, replace each of those by its value"),
        ([f"{hour:02}:00" for hour in range(24)], "dates or times, such as '00:00'"),
        (list(DAYS.strftime("%Y-%m")), "dates or times"),
        (list(DAYS[:24].strftime("%b-%y")), "dates or times"),
        (["male", "Male", "female"], "only in case, spaces or the like"),
    ],
)
@pytest.mark.parametrize("formula", ["other ~ it", "it ~ other"])
def test_doubtful_levels_are_all_kept_with_one_warning(levels, message, formula):
    with pytest.warns(RpartWarning, match=message) as caught:
        recipe = frame_of(levels * 5, formula).recipe
    assert len(caught) == 1
    assert {*recipe.response.levels, *recipe.variables[0].levels} == set(map(str, levels))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([f"id{at}" for at in range(30)], "30 different values in 30 rows"),
        ([None] * 500 + [f"id{at}" for at in range(30)], "30 different values in 30 rows"),
        (["1", "2", "3"] * 4 + ["about 10"], "holds numbers, but for 'about 10'"),
        ([*range(29), "n/a"], "holds numbers, but for 'n/a'"),
        ([f"{at:05}" for at in range(15)] * 2, "holds numbers. To convert"),
        ([*(f"${at}" for at in range(20)), *"abcdefg"] * 2, "formatted numbers, such as .* but for 'a'"),
        (["male", "female"] * 100 + ["Male"], "'Male': 'male'"),
    ],
)
def test_a_doubtful_predictor_warns_once(column, message):
    with pytest.warns(RpartWarning, match=message) as caught:
        frame_of(column, "other ~ it")
    assert len(caught) == 1


def test_numbers_with_a_labelled_code_from_spss_are_treated_as_the_same_text_is(tmp_path):
    ages = np.array([*range(18, 57), 99] * 5, float)
    labels = {"age": {99: "Refused"}}
    pyreadstat.write_sav(pd.DataFrame({"age": ages}), tmp_path / "a.sav", variable_value_labels=labels)
    column = pd.read_spss(tmp_path / "a.sav")["age"]
    messages = []
    for held in (column, column.astype(object)):
        with pytest.warns(RpartWarning, match="40 levels, but it holds numbers, but for 'Refused'") as caught:
            frame_of(held, "other ~ it")
        messages += [str(each.message) for each in caught]
    assert messages == [messages[0]] * 2
    frame_of(column, "other ~ factor(it)")
    frame_of(column.astype("string").astype("category"), "other ~ it")


@pytest.mark.parametrize("column", [FORMATTED[0], FORMATTED[-1], ["a", "A"], ["1", "2", "?"]])
def test_a_category_or_a_factor_is_taken_as_meant(column):
    for held, term in ((pd.Categorical(column), "it"), (column, "factor(it)")):
        assert set(frame_of(held, f"other ~ {term}").recipe.variables[0].levels) == set(column)
        assert set(frame_of(held, f"{term} ~ other").response.levels) == set(column)


@pytest.mark.parametrize(
    "levels",
    [
        ["0", "1", "2", "3+"],
        ["0", "1"],
        ["AA"] * 81 + ["Aa"] * 18 + ["aa"],
        ["AABB", "AaBb", "aabb"],
        ["<5", *"56789", "10+"],
        [*"K12345"],
        ["$9.99", "$19.99", "$49.99", "$999.00", "$1,299.00"],
        ["08:00", "10:00", "12:00", "14:00", "16:00"],
        [f"{a}.{b}.{c}" for a in (1, 2, 3) for b in range(1, 6) for c in range(10, 20)],
        ["5%", "10%", "20%"],
        ["yes", "no", "?", "unknown"],
        ["1st", "2nd", "3rd"],
        ["May", "March", "Dec"],
        [f"{at}-{at + 4}" for at in range(0, 125, 5)],
        [f"1.{at}.{at % 3}" for at in range(25)],
        [f"A{at}" for at in range(40)],
    ],
)
def test_ordinary_text_passes_in_silence(levels):
    assert set(frame_of(levels * 5, "other ~ it").recipe.variables[0].levels) == set(levels)
    assert set(frame_of(levels * 5, "it ~ other").response.levels) == set(levels)


def test_rows_that_are_left_out_are_not_checked():
    data = {"y": ["a", "b", "A"] * 100, "x": range(300)}
    assert model_frame("y ~ x", data, subset="y != 'A'", scope={}).response.levels == ("a", "b")


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_saved_row_counter_is_refused_unless_it_is_named(read):
    text = datasets.load("kyphosis").sort_values("Kyphosis").reset_index(drop=True).to_csv()
    data = read(io.StringIO(text))
    with pytest.raises(ValueError, match=r"counts the rows \(0, 1, 2, ...\).*index_col=0"):
        rpart("Kyphosis ~ .", data)
    with pytest.raises(ValueError, match="counts the rows"):
        array_frame(data, data["Age"])
    assert len(model_frame("Kyphosis ~ Age", data, scope={}).x) == 1
    if read is pd.read_csv:
        assert len(model_frame("Kyphosis ~ . - `Unnamed: 0`", data, scope={}).x) == 3
        assert len(model_frame("Kyphosis ~ . + `Unnamed: 0`", data, scope={}).x) == 4


@pytest.mark.parametrize(
    "formula", ["claims ~ size", "claims ~ region", "region ~ size", "cbind(size, claims) ~ region"]
)
def test_a_row_of_totals_is_refused(formula):
    data = pd.DataFrame({"region": list("nsew") * 3, "size": np.arange(12) + 0.1, "claims": [0, 1, 3] * 4})
    data.loc[12] = ["Total", 67.2, 16]
    with pytest.raises(ValueError, match="The last row, 12, holds the totals of the others"):
        model_frame(formula, data, scope={})
    assert len(model_frame(formula, data[::-1], scope={}).index) == 13


def test_one_column_that_ends_in_its_sum_is_no_row_of_totals():
    for data in ({"y": [1] * 9 + [9], "x": range(10)}, {"y": [0] * 8 + [1, 1], "x": [0] * 8 + [1, 1]}):
        assert len(model_frame("y ~ x", data, scope={}).index) == 10


@pytest.mark.parametrize("series", [2.0 ** np.arange(20), [1, *2 ** np.arange(11)]])
def test_a_series_that_doubles_has_no_row_of_totals(series):
    assert len(model_frame("y ~ x", {"y": series, "x": np.multiply(series, 3)}, scope={}).index) == len(
        series
    )


def test_an_unnamed_column_that_counts_nothing_is_a_predictor():
    assert len(model_frame("y ~ .", {"y": range(9), "Unnamed: 0": [3, 1, 3] * 3}, scope={}).x) == 1


def test_a_missing_column_shows_the_wrong_separator():
    data = pd.read_csv(io.StringIO("y;x\n1;2\n"))
    with pytest.raises(ValueError, match="The only column is 'y;x'"):
        rpart("y ~ .", data)
    recipe = frame_of([1, 2], "other ~ it").recipe
    with pytest.raises(ValueError, match=r"no column 'it'. The columns are 'Survey', 'Unnamed: 1'"):
        recipe.encode(pd.read_csv(io.StringIO("Survey,\nother,it\n")), [0])


def test_an_unknown_key_is_refused_when_a_needed_predictor_is_absent():
    fit = rpart("survived ~ sex + age", datasets.load("ptitanic"), xval=0)
    with pytest.raises(ValueError, match=r"no variable 'gender'. It uses sex"):
        fit.predict({"gender": "female", "age": 30})
    expected = fit.predict({"sex": "female", "age": 30})
    assert fit.predict({"sex": "female", "age": 30, "ticket": "A5"}).equals(expected)
    assert fit.predict({"sex": "female", "age": None, "ticket": "A5"}).equals(fit.predict({"sex": "female"}))


@pytest.mark.parametrize("term", ["who", "factor(who)", "relevel(who, 'bo')"])
def test_levels_that_no_training_row_had_are_not_shared(term):
    data = pd.DataFrame({"y": [1, 2, 3], "who": pd.Categorical(["al", "SECRET", "bo"])})
    frame = model_frame(f"y ~ {term}", data, subset=[0, 2], scope={})
    assert "SECRET" in frame.recipe.variables[0].levels
    saved = json.dumps(frame.recipe.to_share([0], [0], frame.x).to_dict())
    assert "SECRET" not in saved
    loaded = Recipe.from_dict(json.loads(saved))
    assert json.dumps(loaded.to_dict()) == saved
    assert loaded.encode(data.iloc[[0, 2]], [0])[0].tolist() == frame.x.tolist()
    with pytest.warns(RpartWarning, match="'SECRET'.*for one of those"):
        assert np.isnan(loaded.encode({"who": "SECRET"}, [0])[0]).all()


def test_levels_that_predictions_need_are_shared():
    grade = pd.Categorical(["low", "top"], ["low", "mid", "top"], ordered=True)
    frame = model_frame("y ~ grade + cut(y, 3)", {"y": [1, 2], "grade": grade}, scope={})
    assert frame.recipe.to_share([0, 1], [0, 1], frame.x) == frame.recipe
