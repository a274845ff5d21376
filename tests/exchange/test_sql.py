"""Exported SQL gives what ``predict`` gives, row for row.

It runs in SQLite and DuckDB. To add PostgreSQL set PYRPART_POSTGRES to a connection string (it needs
psycopg), and to add a local Spark set PYRPART_SPARK=1 (it needs pyspark).
"""

import os
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
from sqlglot import exp

from pyrpart import datasets, load, rpart, to_sql
from pyrpart.exchange.sql.dialects import Dialect
from pyrpart.exchange.sql.terms import term_value
from pyrpart.exchange.sql.values import Writer, case
from pyrpart.exchange.storage.files import save
from pyrpart.formula import Recipe, model_frame
from tests.formula.cases import SCOPE, TERMS, mixed_frame

DIALECTS = ["sqlite", "duckdb", *(n for n in ("postgres", "spark") if os.environ.get(f"PYRPART_{n.upper()}"))]


def stored(column, dialect):
    """A column's SQL type and its values. NaN stays NaN in a plain float column, but for every other one."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects().convert_dtypes()
    kind = column.dtype.kind
    name = {"f": "DOUBLE", "i": "BIGINT", "b": "BOOLEAN", "m": "INTERVAL", "M": "TIMESTAMP"}.get(kind, "TEXT")
    plain = {"m": pd.Timedelta.to_pytimedelta, "M": pd.Timestamp.to_pydatetime}.get(kind, lambda each: each)
    if kind == "M" and column.dt.tz is not None:
        name = "TIMESTAMPTZ"
    elif kind == "M" and column.dt.normalize().equals(column):
        name, plain = "DATE", pd.Timestamp.date
    values = [None if pd.isna(each) else plain(each) for each in column.tolist()]
    if column.dtype == float:
        values[::2] = column.tolist()[::2]
    if dialect == "sqlite" and kind in "mM":
        values = [v if v is None else v.total_seconds() if kind == "m" else str(v) for v in values]
    own = {
        "postgres": {"DOUBLE": "FLOAT8"},
        "spark": {
            "TEXT": "STRING",
            "TIMESTAMP": "TIMESTAMP_NTZ",
            "TIMESTAMPTZ": "TIMESTAMP",
            "INTERVAL": "INTERVAL DAY TO SECOND",
        },
    }
    return own.get(dialect, {}).get(name, name), values


class Database:
    def __init__(self, dialect):
        self.dialect, self.loaded = dialect, None
        if dialect == "postgres":
            self.connection = pytest.importorskip("psycopg").connect(
                os.environ["PYRPART_POSTGRES"], autocommit=True
            )
        elif dialect == "spark":
            builder = pytest.importorskip("pyspark.sql").SparkSession.builder.master("local[1]")
            options = {
                "ui.enabled": "false",
                "driver.host": "127.0.0.1",
                "sql.session.timeZone": "Asia/Tokyo",
            }
            self.connection = builder.config(map={f"spark.{k}": v for k, v in options.items()}).getOrCreate()
        else:
            self.connection = {"sqlite": sqlite3, "duckdb": duckdb}[dialect].connect(":memory:")

    def load(self, data):
        columns = {"row_id": ("BIGINT", range(len(data)))}
        columns |= {name: stored(column, self.dialect) for name, column in data.items()}
        names = [exp.to_identifier(name, quoted=True).sql(self.dialect) for name in columns]
        schema = ", ".join(f"{name} {kind}" for name, (kind, _) in zip(names, columns.values(), strict=True))
        rows = list(zip(*(values for _, values in columns.values()), strict=True))
        if self.dialect == "spark":
            self.connection.createDataFrame(rows, schema).cache().createOrReplaceTempView("scored")
            return
        self.connection.execute("DROP TABLE IF EXISTS scored")
        self.connection.execute(f"CREATE TEMPORARY TABLE scored ({schema})")
        if self.dialect == "duckdb":
            import pyarrow

            source = pyarrow.table({name: list(values) for name, (_, values) in columns.items()})
            self.connection.from_arrow(source).insert_into("scored")
        else:
            marks = ", ".join(["?" if self.dialect == "sqlite" else "%s"] * len(columns))
            self.connection.cursor().executemany(f"INSERT INTO scored VALUES ({marks})", rows)

    def select(self, sql, data):
        """A column of results for each expression in ``sql``."""
        if self.loaded is not data:
            self.load(data)
            self.loaded = data
        query = f"SELECT row_id, {sql} FROM scored"
        spark = self.dialect == "spark"
        rows = self.connection.sql(query).collect() if spark else self.connection.execute(query).fetchall()
        return [list(column) for column in zip(*sorted(map(tuple, rows)), strict=True)][1:]

    def check(self, fit, data, type="node"):
        expected = pd.DataFrame(fit.predict(data, type=type, unseen="missing"))
        found = self.select(to_sql(fit, self.dialect, type), data)
        assert found == [column.tolist() for _, column in expected.items()]


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    database = Database(request.param)
    yield database
    database.connection.stop() if request.param == "spark" else database.connection.close()


def with_gaps(data, seed=0, share=0.3):
    rng = np.random.default_rng(seed)
    nullable = data.astype({name: "Int64" for name, kind in data.dtypes.items() if kind.kind == "i"})
    return nullable.mask(rng.random(data.shape) < share)


TRAIN, NEW = mixed_frame(200), with_gaps(mixed_frame(200, seed=5))
#: Terms that are refused, as no SQL gives R's value.
REFUSED = {"signif(x, 2)", 'I(g < "b")'}
REFUSED |= {term for term in TERMS if term.startswith(("grepl(", "poly("))}


def check_term(database, recipe):
    """The SQL for the last predictor gives the values, or the levels' codes, that the recipe gives."""
    variable, writer = recipe.variables[-1], Writer(Dialect(database.dialect))
    value, levels = term_value(writer, variable), variable.levels
    if levels:
        sql = case(*((writer.among(value, [level], levels), str(at)) for at, level in enumerate(levels, 1)))
    else:
        sql = "NULL" if variable.is_factor else writer.number(value)
    found = np.array(database.select(sql, NEW)[0], float)
    np.testing.assert_allclose(found, recipe.encode(NEW, [-1], "missing")[0][0], rtol=1e-12)


@pytest.mark.parametrize("term", TERMS)
def test_every_term(database, term):
    recipe = model_frame(f"z ~ {term}", TRAIN, scope={**SCOPE, "d": TRAIN}).recipe
    if term in REFUSED or (term, database.dialect) == ("I(z%/%0.1)", "postgres"):
        with pytest.raises(ValueError, match=r"cannot be written in SQL.*Compute it as a column"):
            check_term(database, recipe)
    else:
        check_term(database, recipe)


@pytest.mark.parametrize("usesurrogate", [0, 1, 2])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ .",
        "g ~ log(k) + I(k %/% 2) + I(x/k) + cut(z, 4) + factor(class) + I(x > 0 | flag) + months(day)",
        "Surv(stop, class) ~ o + f + day + when + factor(Sepal.Length)",
    ],
)
def test_gaps_and_last_resorts(database, formula, usesurrogate):
    fit = rpart(formula, TRAIN, cp=0, minsplit=8, xval=0, usesurrogate=usesurrogate)
    database.check(fit, NEW)
    ends = fit.frame.loc[fit.predict(NEW, type="node", unseen="missing"), "var"]
    assert usesurrogate == 2 or (ends != "<leaf>").any()


@pytest.mark.parametrize("type", ["class", "vector", "prob", "matrix"])
@pytest.mark.parametrize("response", ["f", "flag", "k", "round(k/3, 1)"])
def test_types_of_prediction(database, response, type):
    database.check(rpart(f"{response} ~ x + g", TRAIN, method="class", xval=0, maxdepth=3), NEW, type)


def test_defaults_and_one_column(database):
    cars = datasets.load("cu.summary")
    price, kind = rpart("Price ~ .", cars, xval=0), rpart("Type ~ .", cars, xval=0)
    sql = [to_sql(fit, database.dialect) for fit in (price, kind, price.prune(1))]
    assert database.select(", ".join([*sql, to_sql(kind, database.dialect, "prob", column="Van")]), cars) == [
        price.predict(cars).tolist(),
        kind.predict(cars, type="class").tolist(),
        price.prune(1).predict(cars).tolist(),
        kind.predict(cars)["Van"].tolist(),
    ]


def test_names_and_levels_stay_text(database):
    names = ['a"b', "it's", "back`tick", "x\\y", "select", "1; --", "é $0 %s ?"]
    levels = ["'", '"', "\\", "\\'", "a\nb", "'); --", "${x}", "$0", "é", "", " ", "NULL", "/*", "%s", ":a"]
    rng = np.random.default_rng(0)
    data = pd.DataFrame({name: rng.choice(levels, 300) for name in ["y", *names]})
    fit = rpart(
        "y ~ .", data.assign(y=data[names[0]].where(rng.random(300) < 0.8, data.y)), cp=0, xval=0, maxdepth=4
    )
    data = with_gaps(data).replace("é", "unseen")
    database.check(fit, data, "class")
    if database.dialect != "spark":  # It has no way to write ${x} in a name.
        database.check(fit, data, "prob")


def test_a_tree_of_the_greatest_depth(database):
    data = pd.DataFrame({"x": np.arange(70.0), "y": 5.0 ** np.arange(70)}).assign(z=lambda d: -d.x)
    fit = rpart("y ~ x + z", data, cp=-1, minsplit=2, maxdepth=62, xval=0)
    assert fit.tree.depth.max() == 62
    data = with_gaps(data)
    database.check(fit, data)
    database.check(fit, data, "vector")


def test_a_large_tree_has_sql_in_proportion(database):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(600, 4)), columns=[*"abcy"])
    fit = rpart("y ~ .", data, cp=0, minsplit=2, xval=0)
    assert len(to_sql(fit, database.dialect)) < 300 * len(fit.tree)
    database.check(fit, with_gaps(data), "vector")


def test_values_on_either_side_of_a_cut(database):
    rng = np.random.default_rng(0)
    x = rng.normal(size=60) * 10.0 ** rng.integers(-300, 300, 60)
    data = pd.DataFrame({"x": [*x, np.inf, -np.inf, 0], "y": rng.normal(size=63)})
    fit = rpart("y ~ x", data, cp=0, minsplit=2, xval=0)
    cuts = fit.tree.splits.cut
    database.check(fit, pd.DataFrame({"x": [*data.x, *cuts, *np.nextafter(cuts, -np.inf)]}))


def test_constants_are_exact(database):
    rng = np.random.default_rng(1)
    anything = rng.integers(0, 2047 << 52, 400).view(float)
    values = [*anything.tolist(), *np.round(rng.normal(size=400) * 100, 6).tolist(), 5e-324, 1e22, 2.0**63]
    dialect = Dialect(database.dialect)
    sql = ", ".join(dialect("double", dialect.number(value)) for value in values)
    assert [column[0] for column in database.select(sql, pd.DataFrame({"x": [1]}))] == values


@pytest.mark.parametrize("name", ["day", "clock", "instant", "days", "span", "codes", "truths"])
def test_times_and_categories_that_are_not_text(database, name):
    rng = np.random.default_rng(0)
    steps = rng.integers(-40, 40, 80)
    span = pd.to_timedelta(steps * 249_999, "us")
    columns = {
        "day": pd.to_datetime(steps, unit="D"),
        "clock": pd.Timestamp("2021-03-28") + span,
        "instant": pd.Timestamp("2021-03-28 03:00", tz="Europe/Paris") + span,
        "days": pd.to_timedelta(steps, "D"),
        "span": span,
        "codes": pd.Categorical(steps * 10**7),
        "truths": pd.Categorical(steps > 0),
    }
    data = pd.DataFrame({"x": columns[name], "y": steps + rng.random(80)})
    database.check(rpart("y ~ x", data, cp=0, minsplit=2, xval=0), with_gaps(data, share=0.1))


def test_a_long_sum(database):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 150))).add_prefix("x")
    database.check(rpart(f"x0 ~ I({' + '.join(data.columns)})", data, xval=0), data)


def test_terms_of_a_model_from_r(database):
    terms = [
        "log(z + k)",
        'I(g == "a")',
        "ifelse(flag, x, 0)",
        "I(k %in% 1:2)",
        "as.numeric(digits)",
        "is.na(d$x)",
    ]
    recipe = Recipe.from_terms("y", terms, ["numeric"] * 6, {})
    writer = Writer(Dialect(database.dialect))
    sql = ", ".join(writer.number(term_value(writer, each)) for each in recipe.variables)
    np.testing.assert_allclose(np.array(database.select(sql, NEW), float), recipe.encode(NEW, range(6))[0])


def test_a_saved_model_gives_the_same_sql(tmp_path):
    fit = rpart("f ~ cut(x, 3) + day + g", TRAIN, xval=0)
    save(fit, tmp_path / "fit.json")
    assert to_sql(load(tmp_path / "fit.json")) == to_sql(fit)


def test_sqlite_reports_an_absent_column():
    database = Database("sqlite")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.select(to_sql(rpart("y ~ z", TRAIN, xval=0, cp=0)), pd.DataFrame({"other": [1]}))
    database.connection.close()


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("y ~ z", {"dialect": "postgress"}, "Did you mean 'postgres'"),
        ("y ~ z", {"type": "class"}, "needs a classification tree"),
        ("y ~ z", {"column": "a"}, 'needs type="prob"'),
        ("f ~ z", {"type": "prob", "column": "uu"}, "Did you mean 'u'"),
        ("y ~ z + Z", {}, "differ only in case"),
        ("y ~ weekdays(paris)", {}, "time zone Europe/Paris has no exact SQL"),
        ("y ~ " + "log1p(" * 20 + "z" + ")" * 20, {}, "pass the limit"),
    ],
)
def test_errors(formula, arguments, message):
    data = TRAIN.assign(Z=TRAIN.x, paris=TRAIN.day.dt.tz_localize("Europe/Paris"))
    with pytest.raises(ValueError, match=message):
        to_sql(rpart(formula, data, xval=0, cp=0), **arguments)
