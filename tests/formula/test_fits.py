"""What the package promises about users' data, through ``rpart`` and ``predict``."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pyrpart import rpart
from tests.formula.cases import DOUBTFUL_TEXT, mixed_frame

pytestmark = DOUBTFUL_TEXT

DATA = mixed_frame(120)
PLAIN = DATA.drop(columns=["f", "o"]).assign(span=DATA.when - DATA.day)
FORMS = {
    "object": PLAIN.astype(object),
    "nullable": PLAIN.convert_dtypes(),
    "arrow-backed": PLAIN.convert_dtypes(dtype_backend="pyarrow"),
    "time zone": PLAIN.assign(when=PLAIN.when.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "repeated index": PLAIN.set_axis(["same"] * len(PLAIN)),
    "two-level index": PLAIN.set_index(["g", "k"], drop=False),
    "polars": pl.from_pandas(PLAIN),
    "arrow": pa.Table.from_pandas(PLAIN),
    "dict of lists": PLAIN.to_dict("list"),
    "dict of series": dict(PLAIN.items()),
}


def fit_of(data, formula="y ~ ."):
    return rpart(formula, data, cp=0, minsplit=10, seed=1)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "formula", ["y ~ .", "as.character(g) ~ log(z) + cut(x, 3) + flag + I(day - 1) + factor(k)"]
)
def test_every_form_of_data_gives_the_same_fit(form, formula):
    expected, fit = fit_of(PLAIN, formula), fit_of(FORMS[form], formula)
    for table in ("frame", "splits", "cptable"):
        pd.testing.assert_frame_equal(getattr(fit, table), getattr(expected, table), check_exact=True)
    np.testing.assert_array_equal(fit.predict(FORMS[form]), expected.predict(PLAIN))


def test_fitting_leaves_the_data_alone_and_the_fit_outlives_edits():
    data = DATA.copy()
    fit = fit_of(data)
    pd.testing.assert_frame_equal(data, DATA)
    data.loc[:, ["y", "x", "z"]] = 0.0
    pd.testing.assert_series_equal(fit.residuals(), fit_of(DATA).residuals())
    pd.testing.assert_series_equal(fit.predict(DATA), fit_of(DATA).predict(DATA))


def test_a_prediction_depends_on_its_row_alone():
    fit = fit_of(DATA, "y ~ . + scale(x) + cut(z, 5) + as.numeric(f) + I(k > median(k))")
    expected = fit.predict(DATA)
    turned = DATA.assign(o=DATA.o.cat.reorder_categories(["hi", "lo", "mid"]), g=DATA.g.astype("category"))
    pd.testing.assert_series_equal(fit.predict(turned.iloc[::-3, ::-1]), expected.iloc[::-3])
    for row in range(0, 120, 9):
        for one in (DATA.iloc[[row]], DATA.iloc[row], DATA.iloc[row].dropna().to_dict()):
            assert fit.predict(one).item() == expected[row]


def test_a_removed_column_is_not_needed_and_the_callers_variables_are_frozen():
    threshold = 5
    fit = rpart("y ~ . - g - z + I(z > threshold)", DATA, cp=0, xval=0)
    before = fit.predict(DATA)
    threshold += 100
    pd.testing.assert_series_equal(fit.predict(DATA.drop(columns="g")), before)


def test_dates_print_as_dates_and_predict_in_any_unit():
    days = pd.date_range("2020-01-01", periods=40)
    fit = rpart("y ~ day", {"y": np.repeat([0, 1], 20), "day": days}, xval=0)
    assert "2020-01-21" in str(fit.rules())
    for new in (days.date, days.as_unit("ms") + pd.Timedelta(hours=23), days.tz_localize("Asia/Tokyo")):
        assert fit.predict({"day": new}).tolist() == [0] * 20 + [1] * 20


def test_infinity_is_an_ordered_value():
    data = {"y": np.repeat([0, 1], 20), "x": np.repeat([0, 1], 20) * np.arange(40)}
    fit = rpart("y ~ log(x)", data, xval=0)
    assert fit.predict().tolist() == fit.predict(data).tolist() == data["y"].tolist()


def test_reading_a_plain_formula_imports_no_heavy_library():
    code = """if True:
        import sys
        from pyrpart.formula import model_frame
        model_frame("y ~ . - (id + z) + log(x)", dict.fromkeys(["y", "x", "z", "id"], [1, 2]), scope={})
        print([name for name in ("scipy", "pydantic_core") if name in sys.modules])
    """
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").strip() == "[]"
