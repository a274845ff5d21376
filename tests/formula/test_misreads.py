"""A file that was misread gives an error or a warning, and never just another tree."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pyrpart import RpartWarning, datasets, rpart
from pyrpart.formula import Recipe, array_frame, model_frame

pytestmark = pytest.mark.filterwarnings("error")

N = 30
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
    *("%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m"),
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
    for held in (column, [*column, "n/a", "pending"], column * 10):
        with pytest.raises(ValueError, match=r"'it' would be .* such as .*pandas.to_.*factor\(it\)"):
            frame_of(held, formula)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([*map(str, range(18)), "?"], r"19 classes.*numbers but for '\?'"),
        (["0", "1", "#N/A"] * 10, "numbers but for '#N/A'"),
        (["0", "1"] * 20 + ["x"], "numbers but for 'x'"),
        ([1.5, 2.5, "-"] * 100, "numbers but for '-'"),
        (["yes", "no", "Yes"], "only in case, spaces or the like: 'yes', 'Yes'"),
        (["yes", "no", "no "] * 100, "only in case, spaces or the like: 'no', 'no '"),
        (["<=50K", ">50K", ">50K."], "only in case"),
        (["yes", "no", "\ufeffno"], "only in case"),
        (["caf\u00e9", "cafe\u0301", "tea"], "only in case, spaces or the like"),
    ],
)
def test_a_misread_response_is_refused(column, message):
    with pytest.raises(ValueError, match=message):
        frame_of(column, "it ~ other")
    with pytest.raises(ValueError, match=message):
        array_frame(np.ones((len(column), 1)), column)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([f"id{at}" for at in range(30)], "30 different values in 30 rows"),
        ([None] * 500 + [f"id{at}" for at in range(30)], "30 different values in 30 rows"),
        ([str(at % 12) for at in range(29)] + ["?"], r"holds numbers but for '\?'"),
        ([*range(29), "n/a"], "holds numbers but for 'n/a'"),
        ([f"{at:05}" for at in range(15)] * 2, "holds numbers. Convert"),
        ([f"{at},5" for at in range(8)] * 2, "formatted numbers, such as '0,5'"),
        ([*(f"${at}" for at in range(20)), *"abcdefg"] * 2, "formatted numbers but for 'a'"),
        (["0,5", "1,5"] * 9, "formatted numbers, such as '0,5'"),
        (["male", "Male", "female"] * 100, "only in case, spaces or the like: 'male', 'Male'"),
    ],
)
def test_a_doubtful_predictor_warns_once(column, message):
    with pytest.warns(RpartWarning, match=message) as caught:
        frame_of(column, "other ~ it")
    assert len(caught) == 1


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
    saved = json.dumps(frame.recipe_to_share().to_dict())
    assert "SECRET" not in saved
    loaded = Recipe.from_dict(json.loads(saved))
    assert json.dumps(loaded.to_dict()) == saved
    assert loaded.encode(data.iloc[[0, 2]], [0])[0].tolist() == frame.x.tolist()
    with pytest.warns(RpartWarning, match="'SECRET'.*count as missing"):
        assert np.isnan(loaded.encode({"who": "SECRET"}, [0])[0]).all()


def test_levels_that_predictions_need_are_shared():
    grade = pd.Categorical(["low", "top"], ["low", "mid", "top"], ordered=True)
    frame = model_frame("y ~ grade + cut(y, 3)", {"y": [1, 2], "grade": grade}, scope={})
    assert frame.recipe_to_share() == frame.recipe
