"""Which rows a fit uses, and how they count: groups, weights, and what only the dropped rows held."""

import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pyrpart import RpartWarning, load, rpart
from pyrpart.formula import model_frame

CODES = [0, 1, 0, 2, 1, 2]
DATA = pd.DataFrame({"y": [1.0, 2, 3, 4, 5, 6], "x": [6, 4, 5, 1, 3, 2]}, index=list("abcdef"))
DAYS = pd.date_range("2020-01-01", periods=3)
LABELS = {
    "integers": [7, -1, 0],
    "long integers": [2**62, 2**62 + 1, 2**62 + 2],
    "floats": [0.1, 0.1 + 1e-16, 5.0],
    "text": ["b", "B", "b "],
    "numbers as text": ["1", "01", "1.0"],
    "bytes": [b"a", b"b", b"c"],
    "decimals": [Decimal(10**20 + at) for at in range(3)],
    "dates": list(DAYS.date),
    "date-times": list(DAYS.tz_localize("Asia/Tokyo").to_pydatetime()),
    "durations": list((DAYS - DAYS[0]).to_pytimedelta()),
}
CONTAINERS = {
    "list": list,
    "array": np.array,
    "Series": lambda values: pd.Series(values, DATA.index, object),
    "category": lambda values: pd.Categorical(np.array(values, object)),
    "nullable": pd.array,
    "Arrow-backed": lambda values: pd.arrays.ArrowExtensionArray(pa.array(values)),
    "polars": pl.Series,
    "Arrow": lambda values: pa.chunked_array([values]),
}


def frame_of(data=DATA, formula="y ~ .", **options):
    return model_frame(formula, data, scope={}, **options)


def labels_of(frame):
    return [each.label for each in frame.recipe.variables]


@pytest.mark.parametrize("container", CONTAINERS)
def test_groups_of_every_kind_in_every_container(container):
    for labels in LABELS.values():
        held = CONTAINERS[container]([labels[code] for code in CODES])
        assert frame_of(groups=held).groups.tolist() == CODES, labels
        frame = frame_of(dict(DATA.items()) | {"who": held}, groups="who")
        assert (frame.groups.tolist(), labels_of(frame)) == (CODES, ["x"]), labels
        # A gap in a row that is left out changes the column's type, and must not change the groups.
        gappy = CONTAINERS[container]([None, *(labels[code] for code in CODES[1:])])
        assert frame_of(groups=gappy, subset=range(1, 6)).groups.tolist() == [0, 1, 2, 0, 2], labels


@pytest.mark.parametrize(
    "groups",
    [
        [uuid.UUID(int=code) for code in CODES],
        [("school", code) for code in CODES],
        pd.MultiIndex.from_arrays([[1] * 6, CODES]),
        pd.cut(CODES, 3),
        DAYS.to_period("D")[CODES],
        np.array(CODES, ">i4"),
        np.ma.array(CODES),
        pl.Series(list("abacbc"), dtype=pl.Categorical),
        "ifelse(y %in% c(1, 3), 'p', paste(y %in% c(2, 5)))",
    ],
    ids=range(9),
)
def test_other_groups(groups):
    assert frame_of(groups=groups).groups.tolist() == CODES


@pytest.mark.parametrize("form", [lambda data: data, pl.from_pandas, pa.Table.from_pandas])
def test_groups_follow_the_rows_that_are_kept(form):
    data = DATA.assign(who=["p", "q", "p", None, "q", "r"], y=[np.nan, 2, 3, 4, 5, 6])
    table = form(data)
    assert frame_of(table, groups="who", subset=[5, 4, 4, 0, 1]).groups.tolist() == [0, 1, 1, 1]
    assert frame_of(table, groups="who", subset="x > 1").groups.tolist() == [0, 1, 0, 2]
    for action in ("omit", "exclude"):
        frame = frame_of(table, groups="who", na_action=action)
        assert (frame.groups.tolist(), frame.omitted.tolist()) == ([0, 1, 0, 2], [0, 3])
    assert frame.take(np.array([3, 0])).groups.tolist() == [2, 0]
    with pytest.raises(ValueError, match=r"groups are missing in rows (d|3)\."):
        frame_of(table, groups="who")
    with pytest.raises(ValueError, match="groups has missing values"):
        frame_of(table, groups="who", subset="x < 6", na_action="fail")


def test_the_dot_leaves_out_the_groups_own_column_alone():
    data = DATA.assign(who=CODES, groups=range(6))
    assert labels_of(frame_of(data, groups=data.who)) == ["x", "groups"]
    assert labels_of(frame_of(data, "y ~ . + who", groups="who")) == ["x", "groups", "who"]
    for groups in (data.x // 3, CODES):
        assert labels_of(frame_of(data, groups=groups)) == ["x", "who", "groups"]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ("whom", "no column or variable 'whom'"),
        (["y", "x"], "has length 2.*paste"),
        ("cbind(y, x)", "several columns"),
        (DATA, "one column of labels"),
        (DATA.to_numpy(), "one column of labels"),
        (5, "one column of labels"),
        ([1] * 6, "All the rows are in one group"),
        (DATA.y[::-1], "in another order"),
    ],
    ids=range(8),
)
def test_bad_groups(groups, message):
    with pytest.raises(ValueError, match=message):
        frame_of(groups=groups)


def test_weights_that_the_dot_brought_in_get_a_warning():
    data = DATA.assign(w=[0, 0.3, 1.1, 2, 2, 7])
    for weights in ("w", "w / sum(w)", data.w, list(data.w * 3), data.w.to_numpy(np.float32)):
        with pytest.warns(RpartWarning, match=r"'w' holds the weights.* \. - w\.") as caught:
            assert labels_of(frame_of(data, weights=weights)) == ["x", "w"]
        assert len(caught) == 1
    # Any other warning is an error in these tests.
    for formula in ("y ~ . - w", "y ~ . + w", "y ~ x + w"):
        frame_of(data, formula, weights="w")
    frame_of(data, weights="ifelse(x > 3, 2, 1)")
    frame_of(data.assign(w=1), weights="w")


def with_a_level_that_has_no_response():
    rows = np.arange(40)
    data = pd.DataFrame({"g": np.array(["a", "b", "c"])[rows % 3], "x": rows % 3 + rows % 2 * 1.5})
    data["y"] = (data.g == "b") * 10.0 + rows % 2
    data.loc[[1, 2], ["g", "y"]] = "ab-secret", np.nan
    return data


@pytest.mark.parametrize("term", ["g", "tolower(g)"])
def test_a_level_of_dropped_rows_is_predicted_as_r_predicts_it_in_a_factor(recorded, tmp_path, term):
    data = with_a_level_that_has_no_response()
    expected = recorded.value("d$g <- factor(d$g); unname(predict(rpart(y ~ g + x, d), d))", d=data)
    for subset in (None, data.y.notna()):
        fit = rpart(f"y ~ {term} + x", data, subset=subset)
        assert fit.variables[0].levels == ("a", "b", "c")
        np.testing.assert_allclose(fit.predict(data), expected)
    with pytest.raises(ValueError, match="a new level not seen in training: 'other'"):
        fit.predict({"g": "other"})

    fit.save(tmp_path / "fit.json")
    assert "secret" not in (tmp_path / "fit.json").read_text("utf-8") + fit.to_sql()
    with pytest.warns(RpartWarning, match="for one of those"):
        np.testing.assert_allclose(load(tmp_path / "fit.json").predict(data), expected)
