"""The same values give the same frame, however the user holds them."""

import datetime as dt
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pyrpart.formula import array_frame, model_frame

NAN = np.nan
Y = [1.0, 2.0, 3.0, 4.0]
DAYS = [dt.date(2020, 1, 2), None, dt.date(1969, 12, 31), dt.date(2020, 1, 1)]
STAMPS = [dt.datetime(2020, 1, 1, 0, 0, 1, 500000), None, dt.datetime(1970, 1, 1), dt.datetime(1970, 1, 2)]
SPANS = [dt.timedelta(seconds=90), None, dt.timedelta(days=1), dt.timedelta(0)]
PARIS = pd.Series(STAMPS).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")


def forms(values, *dtypes):
    arrow = pa.array(values)
    held = [values, tuple(values), np.array(values, object), pd.Series(values), pl.Series(values), arrow]
    return [
        *held,
        pd.Series(arrow, dtype=pd.ArrowDtype(arrow.type)),
        *(pd.Series(values, dtype=t) for t in dtypes),
    ]


TEXT = ["b", None, "B", "a"]
KINDS = [
    (
        ("number", (), [3, NAN, -1, 0]),
        [
            *forms([3, None, -1, 0], "Int8", "Int64", "Float32", "float32", "Sparse[float]"),
            *forms([Decimal(3), None, Decimal(-1), Decimal(0)]),
            [3, pd.NA, -1.0, np.int8(0)],
            np.ma.array([3, 9, -1, 0], mask=[0, 1, 0, 0]),
            pl.Series([3.0, NAN, -1.0, 0.0]),
        ],
    ),
    (
        ("logical", (), [1, NAN, 0, 1]),
        [*forms([True, None, False, True], "boolean"), [True, NAN, False, True]],
    ),
    (
        ("factor", ("a", "b", "B"), [2, NAN, 3, 1]),
        [
            *forms(TEXT, "string[python]", "string[pyarrow]", object),
            ["b", NAN, "B", "a"],
            ["b", pd.NaT, "B", np.str_("a")],
            pd.Categorical(TEXT, ["a", "b", "B"]),
            pl.Series(TEXT, dtype=pl.Categorical),
            pl.Series(TEXT, dtype=pl.Enum(["a", "b", "B"])),
            pd.Series(pd.arrays.ArrowExtensionArray(pa.array(pd.Categorical(TEXT, ["a", "b", "B"])))),
        ],
    ),
    (
        ("date", (), [18263, NAN, -1, 18262]),
        [*forms(DAYS, "M8[ns]", "M8[s]", "period[D]"), np.array(DAYS, "M8[D]"), list(pd.to_datetime(DAYS))],
    ),
    (
        ("datetime", (), [1577836801.5, NAN, 0, 86400]),
        [*forms(STAMPS, "M8[ns]", "M8[ms]"), PARIS, list(PARIS), pl.Series(PARIS), pa.array(PARIS)],
    ),
    (("duration", (), [90, NAN, 86400, 0]), forms(SPANS, "m8[ns]", "m8[s]")),
]


def frame_of(column, formula="y ~ x"):
    return model_frame(formula, {"y": Y, "x": column}, na_action="pass", scope={})


@pytest.mark.filterwarnings("ignore:'x' is taken as .* differ only in case:pyrpart.RpartWarning")
@pytest.mark.parametrize(("expected", "column"), [(want, each) for want, held in KINDS for each in held])
def test_every_form_of_a_column(expected, column):
    kind, levels, values = expected
    frame = frame_of(column)
    assert (frame.recipe.variables[0].kind, frame.recipe.variables[0].levels) == (kind, levels)
    np.testing.assert_array_equal(frame.x, [values])
    np.testing.assert_array_equal(frame.recipe.encode({"x": column}, [0])[0], [values])
    if isinstance(column, pd.Series):
        in_frame = model_frame("y ~ x", pd.DataFrame({"y": Y, "x": column}), na_action="pass", scope={})
        np.testing.assert_array_equal(in_frame.x, [values])
        for row, value in enumerate(values):
            one_row = pd.DataFrame({"x": column}).iloc[[row]]
            np.testing.assert_array_equal(in_frame.recipe.encode(one_row, [0])[0], [[value]])


@pytest.mark.parametrize("hold", [object, "string[python]", "string[pyarrow]", "category"])
def test_long_text_columns(hold):
    column = pd.Series(["b", None, "a"] * 500, dtype=hold)
    frame = model_frame("y ~ x", {"y": range(1500), "x": column}, na_action="pass", scope={})
    np.testing.assert_array_equal(frame.x[0], [2, NAN, 1] * 500)


@pytest.mark.parametrize(("values", "kind"), [([0, 3, 0, 1], "number"), ([True, False] * 2, "logical")])
def test_sparse_columns_with_no_gaps(values, kind):
    frame = frame_of(pd.Series(pd.arrays.SparseArray(values)))
    assert (frame.recipe.variables[0].kind, frame.x.tolist()) == (kind, [values])


@pytest.mark.parametrize("hold", [object, "string[python]", "string[pyarrow]"])
def test_categories_however_their_text_is_held(hold):
    frame = frame_of(pd.Categorical.from_codes([1, 0, -1, 1], pd.Index(["é", "a"], dtype=hold)))
    assert frame.recipe.variables[0].levels == ("é", "a")
    np.testing.assert_array_equal(frame.x, [[2, 1, NAN, 2]])


def test_categories_keep_their_order_and_values():
    frame = frame_of(pd.Categorical([10, 2, 2, None], [10, 5, 2], ordered=True), "x ~ y")
    assert frame.response.levels == ("10", "5", "2")
    assert frame.response.labels.tolist() == [10, 5, 2]
    assert frame.response.ordered


@pytest.mark.parametrize(
    ("column", "levels", "labels"),
    [
        ([100000, 2, 2, 10], ("2", "10", "100000"), [2, 10, 100000]),
        ([1e5, 0.1 + 0.2, 0.3, 2.0], ("0.3", "2", "1e+05"), [0.3, 2.0, 1e5]),
        ([True, False, True, True], ("FALSE", "TRUE"), [False, True]),
    ],
)
def test_numbers_as_classes(column, levels, labels):
    for response in (
        frame_of(column, "x ~ y").response.as_factor(),
        frame_of(column, "factor(x) ~ y").response,
    ):
        assert response.levels == levels
        assert repr(response.labels.tolist()) == repr(labels)


def test_column_labels_need_not_be_text():
    data = pd.DataFrame([[1.0, 2, 3], [2.0, 5, 1]], columns=["y", 0, 1.5], index=["r", "r"])
    frame = model_frame("y ~ . - `1.5`", data, scope={})
    assert [each.label for each in frame.recipe.variables] == ["0"]
    assert frame.index.tolist() == ["r", "r"]
    assert frame.recipe.encode(data, [0])[0].tolist() == [[2, 5]]


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_unused_columns_may_hold_anything(hold):
    data = hold({"y": Y, "x": [None, None, 3, 4], "junk": [None, [1], [2, 3], [4]]})
    assert model_frame("y ~ x", data, scope={}).omitted.tolist() == [0, 1]
    assert model_frame("y ~ . - junk", data, scope={}).omitted.tolist() == [0]


def test_frame_shares_nothing_with_the_data():
    data = {"y": np.array(Y), "x": np.array(Y), "w": np.array(Y)}
    frame = model_frame("y ~ x + offset(w)", data, weights="w", scope={})
    for column in data.values():
        column[:] = 0
    assert [each.tolist() for each in (frame.x[0], frame.response.values, frame.weights, frame.offset)] == [
        Y
    ] * 4
    assert frame.x.flags.c_contiguous
    assert frame.x.flags.writeable


@pytest.mark.parametrize("order", "CF")
def test_arrays_longer_than_a_chunk(order):
    x = np.asarray(np.random.default_rng(0).integers(0, 9, (20000, 3)), float, order=order)
    x[-1, 1], x[5, 2], y = 0.5, np.inf, np.arange(20000.0)
    whole = array_frame(x, y)
    assert np.array_equal(whole.x, x.T)
    assert [each.whole for each in whole.recipe.variables] == [True, False, True]
    y[::7] = NAN
    assert np.array_equal(array_frame(x, y).x, x[~np.isnan(y)].T)


def test_array_frame_takes_text_and_any_names():
    x = np.array([[1, "b"], [2.5, "a"], [None, "b"]], object)
    for held in (x, x.tolist(), pd.DataFrame(x, columns=["y", "log(a b)"])):
        frame = array_frame(held, pd.Series(["u", "v", "u"], index=[2, 1, 0]), weights=[1, 2, 3])
        np.testing.assert_array_equal(frame.x, [[1, 2.5, NAN], [2, 1, 2]])
        np.testing.assert_array_equal(frame.recipe.encode(x, [0, 1])[0], frame.x)
        assert frame.response.values.tolist() == [1, 2, 1]


def test_variables_from_the_scope():
    table = pd.DataFrame({"y": Y, "a": [5, 6, 7, 8]}, index=list("pqrs"))
    scope = {"df": table, "v": np.array([1, 0, 1, 0]), "top": 6, "X": np.eye(4)[:, :2]}
    frame = model_frame("df$y ~ I(df$a > top) + v + X", None, scope=scope)
    assert [each.label for each in frame.recipe.variables] == ["I(df$a > top)", "v", "X1", "X2"]
    assert frame.index.tolist() == list("pqrs")
    new = {"a": [6, 7], "v": [3, 4], "X": np.eye(2), "top": [0, 0]}
    assert frame.recipe.encode(new, range(4))[0].tolist() == [[0, 1], [3, 4], [1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("subset", "labels"),
    [
        ([2, 0, 2], [1, 3, 1]),
        (range(2), [3, 2]),
        (slice(1, 3), [2, 1]),
        (pd.Index([3, 0]), [3, 0]),
        (np.array([True, False, False, True]), [3, 0]),
        (pl.Series([True, False, False, True]), [3, 0]),
        ("y > low", [1, 0]),
        ("keep me", [2]),
    ],
)
def test_subset(subset, labels):
    data = pd.DataFrame({"y": Y, "x": Y, "keep me": [False, True, False, False]}, index=[3, 2, 1, 0])
    frame = model_frame("y ~ x", data, subset=subset, weights=data.y * 2, scope={"low": 2})
    assert frame.index.tolist() == labels
    assert frame.x[0].tolist() == data.x[labels].tolist() == (frame.weights / 2).tolist()


def test_exclude_and_take():
    data = pd.DataFrame({"y": Y, "x": [1, None, 3, 4], "z": Y}, index=list("pqrs"))
    frame = model_frame("y ~ x + z", data, subset=[1, 2, 3], weights="z", na_action="na.exclude", scope={})
    assert (frame.excluded, frame.omitted.tolist(), frame.full_index.tolist()) == (True, [0], list("qrs"))
    again = frame.take(np.array([1, 1, 0]))
    assert (again.x[0].tolist(), again.weights.tolist(), again.index.tolist()) == (
        [4, 4, 3],
        [4, 4, 3],
        list("ssr"),
    )
    assert again.x.flags.c_contiguous


def test_an_arrow_table_s_unused_columns_are_never_converted():
    union = pa.UnionArray.from_sparse(pa.array([0] * 4, pa.int8()), [pa.array([1, 2, 3, 4])])
    data = pa.table({"y": Y, "x": Y, "junk": union})
    for formula in ("y ~ x", "y ~ . - junk"):
        assert model_frame(formula, data, scope={}).recipe.encode(data, [0])[0].tolist() == [Y]
    with pytest.raises(ValueError, match="'junk' cannot be used"):
        model_frame("y ~ .", data, scope={})


@pytest.mark.parametrize("index", [list("pqrs"), [7, 3, 9, 1], pd.RangeIndex(10, 14)])
def test_an_arrow_table_keeps_the_row_labels_that_pandas_gave_it(index):
    frame = model_frame("y ~ .", pa.table(pd.DataFrame({"y": Y, "x": Y}, index=index)), scope={})
    assert (frame.index.tolist(), frame.x.tolist()) == (list(index), [Y])


def long_forms(values):
    """Text as long columns hold it: in shared objects, in an object for each row, and in Arrow."""
    apart = [each and "".join(list(each)) for each in values]
    return [
        *(pd.Series(held, dtype=dtype) for held in (values, apart) for dtype in (object, "string[python]")),
        pd.Series(values, dtype="string[pyarrow]"),
        pd.Series(values, dtype=pd.ArrowDtype(pa.string())),
        pl.Series(values),
        pl.Series(values, dtype=pl.Categorical),
        pa.chunked_array([values[:50], values[50:]], pa.string()),
    ]


@pytest.mark.parametrize("n", [150, 700, 40_000])
def test_long_text_gets_the_levels_of_the_kept_rows(n):
    rng = np.random.default_rng(n)
    names = ["pear", "fig", None, "apple"]
    values = ["zero", *(names[at] for at in rng.integers(0, 4, n - 2)), "last"]
    y = np.append(NAN, np.ones(n - 1))
    codes = [{"apple": 1, "fig": 2, "last": 3, "pear": 4, None: NAN}[each] for each in values[1:]]
    for column in long_forms(values):
        data = {"y": y, "x": column, "z": np.arange(n)}
        frame = model_frame("y ~ .", data, scope={})
        assert frame.recipe.variables[0].levels == ("apple", "fig", "last", "pear")
        np.testing.assert_array_equal(frame.x[0], codes)
        np.testing.assert_array_equal(frame.recipe.encode(data, [0], "missing")[0][0], [NAN, *codes])
        assert len(model_frame("y ~ .", data, na_action="omit", scope={}).omitted) == 1 + values.count(None)


@pytest.mark.parametrize("values", [[True, None, False], [3, None, 2**40], DAYS, ["a", 1, None]])
def test_long_columns_of_shared_objects_read_as_short_ones(values):
    short, long = (
        model_frame("y ~ x", {"y": range(len(held)), "x": held}, na_action="pass", scope={})
        for held in (values, values * 100)
    )
    assert short.recipe == long.recipe
    np.testing.assert_array_equal(np.tile(short.x, 100), long.x)


@pytest.mark.parametrize("n", [1, 5, 4000])
@pytest.mark.parametrize("last", [float, "int64", "category"])
def test_columns_fetched_together_follow_a_change_to_the_data(n, last):
    x = np.random.default_rng(0).integers(0, 9, (n, 20)).astype(float)
    data = pd.DataFrame(x.copy()).add_prefix("x")
    frame = model_frame("x0 ~ .", data, scope={})
    data = data.astype({"x19": last}) if last is not float else data
    assert np.array_equal(frame.recipe.encode(data, range(19))[0], x.T[1:])
    data.loc[0, "x9"] = -1.0
    assert frame.recipe.encode(data, range(19))[0][8, 0] == -1
    assert np.array_equal(frame.x, x.T[1:])


def test_a_wide_frame_with_a_few_other_types():
    x = np.random.default_rng(0).integers(0, 9, (5, 600)).astype(float)
    data = pd.DataFrame(x).add_prefix("x").astype({"x200": "int64", "x201": "Float64"})
    frame = model_frame("x0 ~ .", data, scope={})
    assert np.array_equal(frame.x, x.T[1:])
    assert np.array_equal(frame.recipe.encode(data.iloc[:, ::-1], range(599))[0], x.T[1:])


@pytest.mark.parametrize("dtype", ["category", "string[pyarrow]", object, "Int64"])
def test_memory_beyond_the_matrix_does_not_grow_with_the_columns(dtype):
    n = 50_000
    values = [1, 2, None, 3] if dtype == "Int64" else ["a", "b", None, "c"]
    column = pd.Series(values * (n // 4), dtype=dtype)
    data = pd.DataFrame({"y": np.ones(n), "z": np.ones(n)} | {f"x{at}": column for at in range(20)})
    tracemalloc.start()
    try:
        frame = model_frame("y ~ .", data, scope={})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak - frame.x.nbytes < 4 * 8 * n


@pytest.mark.parametrize("dtype", ["i4", "u2", "f4", "U1", "M8[s]", "m8[s]"])
def test_byte_order_and_masks_in_any_container(dtype):
    values = np.array([3, 1, 2, 9]).astype(dtype)
    swapped = values.astype(values.dtype.newbyteorder())
    masked = np.ma.array(swapped, mask=[0, 0, 0, 1])
    records = np.ma.array(np.rec.fromarrays([Y, swapped], names="y,x"), mask=[(0, 0)] * 3 + [(0, 1)])
    for formula in ("y ~ x", "y ~ factor(x)", "factor(x) ~ y"):
        for data, n in (({"y": Y, "x": swapped}, 4), ({"y": Y, "x": masked}, 3), (records, 3)):
            expected = model_frame(formula, {"y": Y[:n], "x": values[:n]}, scope={})
            frame = model_frame(formula, data, scope={})
            assert (frame.recipe, frame.x.tolist()) == (expected.recipe, expected.x.tolist())
            assert frame.response.values.tolist() == expected.response.values.tolist()
