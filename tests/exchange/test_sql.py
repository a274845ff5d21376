"""Exported SQL gives what ``predict`` gives, row for row.

It runs in SQLite, DuckDB and a PostgreSQL of its own. To add a local Spark set PYRPART_SPARK=1 (it needs
pyspark).
"""

import csv
import io
import os
import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from sqlglot import exp

from pyrpart import datasets, load, rpart, to_dot, to_sql
from pyrpart.exchange.model_files import save
from pyrpart.exchange.sql.dialects_and_literals import Dialect
from pyrpart.exchange.sql.sql_functions import term_value
from pyrpart.exchange.sql.sql_values import Database, case
from pyrpart.formula import Recipe, Variable, model_frame
from tests.exchange.postgres import running_postgres
from tests.formula.cases import SCOPE, TERMS, mixed_frame

# The tables have levels such as "a" and "A" on purpose, to show that SQL tells them apart.
pytestmark = pytest.mark.filterwarnings("ignore:.* differ only in case")

DIALECTS = ["sqlite", "duckdb", "postgres", *(["spark"] if os.environ.get("PYRPART_SPARK") else [])]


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


class Connection:
    def __init__(self, dialect, connection=None):
        self.dialect = dialect
        self.loaded = None
        if connection:
            self.connection = connection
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


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as connection:
        yield connection


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    if request.param == "postgres":
        yield Connection("postgres", request.getfixturevalue("postgres"))
        return
    database = Connection(request.param)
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
    variable, db = recipe.variables[-1], Database(database.dialect)
    value, levels = term_value(db, variable), variable.levels
    if levels:
        sql = case(*((db.among(value, [level], levels), str(at)) for at, level in enumerate(levels, 1)))
    else:
        sql = "NULL" if variable.is_factor else db.number(value)
    found = np.array(database.select(sql, NEW)[0], float)
    np.testing.assert_allclose(found, recipe.encode(NEW, [-1], "missing")[0][0], rtol=1e-12)


@pytest.mark.filterwarnings(r"ignore:'paste\(x\)' is text that holds numbers")
@pytest.mark.parametrize("term", TERMS)
def test_every_term(database, term):
    recipe = model_frame(f"z ~ {term}", TRAIN, scope={**SCOPE, "d": TRAIN}).recipe
    if term in REFUSED or (term, database.dialect) == ("I(z%/%0.1)", "postgres"):
        with pytest.raises(ValueError, match=r"cannot be written in SQL.*Compute it as a column"):
            check_term(database, recipe)
    else:
        check_term(database, recipe)


@pytest.mark.filterwarnings("ignore:'digits' is taken as")
@pytest.mark.parametrize("usesurrogate", [0, 1, 2])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ .",
        "factor(g) ~ log(k) + I(k %/% 2) + I(x/k) + cut(z, 4) + factor(class)"
        " + I(x > 0 | flag) + months(day)",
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
        "factor(y) ~ .",
        data.assign(y=data[names[0]].where(rng.random(300) < 0.8, data.y)),
        cp=0,
        xval=0,
        maxdepth=4,
    )
    data = with_gaps(data).replace("é", "unseen")
    database.check(fit, data, "class")
    if database.dialect != "spark":  # It has no way to write ${x} in a name.
        database.check(fit, data, "prob")


def test_a_small_tree_can_be_read(database):
    data = pd.DataFrame({"age": [13.0, 14.66] * 20, "y": [0.25, -2.5] * 20})
    sql = to_sql(rpart("y ~ age", data, xval=0), database.dialect)
    assert re.search(r" >= 13\.83 THEN \(-2\.5(e0)?\) /\* leaf 2 \*/\n", sql)
    assert re.search(r"ELSE 0\.25(e0)? /\* leaf 3 \*/\n", sql)
    titanic = rpart("survived ~ .", datasets.load("ptitanic"), cp=0.02, xval=0)
    assert len(to_sql(titanic, database.dialect)) < 1000


def test_cuts_of_few_digits_are_exact(database):
    rng = np.random.default_rng(2)
    digits = rng.integers(1, 10 ** rng.integers(1, 18, 300)) * rng.choice([-1, 1], 300)
    cuts = [float(f"{each}e-{rng.integers(20)}") for each in digits]
    dialect = Dialect(database.dialect)
    data = pd.DataFrame({"at": range(300), "x": cuts})
    cases = " ".join(f"WHEN {at} THEN x = {dialect.cut(cut)}" for at, cut in enumerate(cuts))
    assert database.select(f"CASE row_id {cases} END", data) == [[True] * 300]


def test_sqlite_s_names_for_numbers_hide_no_column():
    """A model from R may call a changed column by the raw one's name."""
    fit = rpart("y ~ z + cut(z, 4)", TRAIN, cp=0, xval=0, maxdepth=3)
    changed = replace(fit.variables[0], expression="0.5 - z")
    fit = replace(fit, recipe=replace(fit.recipe, variables=(changed, fit.variables[1])), training=None)
    database = Connection("sqlite")
    database.check(fit, NEW)
    database.connection.close()


@pytest.mark.parametrize("type", ["class", "prob", "matrix"])
def test_probability_trees(database, type):
    database.check(rpart("f ~ x + g", TRAIN, method="probability", cp=0, xval=0, maxdepth=3), NEW, type)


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
    sql = ", ".join(dialect("double", dialect.literal(value)) for value in values)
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
    variables = tuple(Variable(term, "number", expression=term) for term in terms)
    recipe = Recipe(variables, Variable("y", "number"), "y ~ .")
    db = Database(database.dialect)
    sql = ", ".join(db.number(term_value(db, each)) for each in recipe.variables)
    np.testing.assert_allclose(np.array(database.select(sql, NEW), float), recipe.encode(NEW, range(6))[0])


def test_levels_that_no_row_had_are_not_written():
    names = pd.Categorical(["a", "b"] * 20, ["a", "marker", "b"])
    fit = rpart("y ~ g + factor(g) + addNA(g) + I(g == 'a')", {"g": names, "y": [1, 2] * 20}, xval=0)
    assert "'b'" in to_sql(fit)
    assert "marker" not in to_sql(fit)


def test_splits_that_no_cp_prunes_are_written_like_any_other():
    fit = rpart("y ~ x + z", TRAIN, cp=0, xval=0, maxdepth=3)
    complexity = np.where(fit.tree.number == 1, np.inf, fit.tree.complexity)
    forced = replace(fit, tree=replace(fit.tree, complexity=complexity))
    assert (to_sql(forced), to_dot(forced)) == (to_sql(fit), to_dot(fit))


def test_a_saved_model_gives_the_same_sql(tmp_path):
    fit = rpart("f ~ cut(x, 3) + day + g", TRAIN, xval=0)
    save(fit, tmp_path / "fit.json")
    assert to_sql(load(tmp_path / "fit.json")) == to_sql(fit)


@pytest.mark.parametrize(("method", "parms"), [("gamma", None), ("tweedie", {"power": 1.5})])
def test_claim_size_methods(database, method, parms):
    fit = rpart("I(abs(y) + 1) ~ x + g", TRAIN, method=method, parms=parms, cp=0, xval=0, maxdepth=3)
    expected = fit.predict(NEW, unseen="missing").tolist()
    assert database.select(to_sql(fit, database.dialect), NEW) == [expected]
    database.check(fit, NEW, "matrix")


def imported_scores(fit, text, declared):
    """The nodes that SQLite gives after it has imported a CSV file, which it does as text."""
    names, *rows = csv.reader(io.StringIO(text))
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({', '.join(f'[{name}] {declared}' for name in names)})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(names))})", rows)
        return [node for (node,) in database.execute(f"SELECT {to_sql(fit, 'sqlite', 'node')} FROM t")]


@pytest.mark.parametrize("declared", ["", "TEXT", "REAL", "INTEGER"])
def test_sqlite_s_text_in_a_numeric_column_is_missing(declared):
    titanic = datasets.load("ptitanic")
    fit = rpart("survived ~ .", titanic, cp=0.001, xval=0)
    expected = fit.predict(titanic, "node").tolist()
    for gap in "", "NA", "NULL", "?", "NaN":
        assert imported_scores(fit, titanic.to_csv(na_rep=gap, index=False), declared) == expected


@pytest.mark.parametrize(
    "term",
    ["x", "log(x)", "is.na(x)", "flag", "ifelse(flag, 1, 2)", "day", "when", "wait", "factor(k)", "big"],
)
def test_every_kind_of_column_after_a_csv_import(term):
    rng = np.random.default_rng(0)
    k = rng.integers(1, 6, 60)
    data = pd.DataFrame(
        {
            "x": np.choose(k - 1, [-np.inf, 0.25, 1.5, 1e20, np.inf]),
            "flag": pd.array(k > 2),
            "day": pd.to_datetime(k, unit="D"),
            "when": pd.to_datetime(k * 1001, unit="s"),
            "wait": pd.to_timedelta(k, "s"),
            "k": k,
            "big": pd.array(k * 2**55 + 1),
        }
    )
    data = with_gaps(data).assign(y=k + rng.random(60))
    fit = rpart(f"y ~ {term}", data, cp=0, minsplit=2, xval=0, usesurrogate=0)
    expected = fit.predict(data, "node").tolist()
    # A model from R does not record the types of the columns inside a term.
    untyped = replace(fit.variables[0], expression=term if "(" in term else "")
    from_r = replace(fit, recipe=replace(fit.recipe, variables=(untyped,)), training=None)
    for gap, declared in ("", "TEXT"), ("NA", "NUMERIC"):
        text = data.assign(wait=data.wait.dt.total_seconds()).to_csv(na_rep=gap, index=False)
        assert imported_scores(fit, text, declared) == expected
        assert imported_scores(from_r, text, declared) == expected


def test_sqlite_does_not_take_a_number_for_a_julian_day():
    data = pd.DataFrame({"day": pd.to_datetime(range(40), unit="D"), "y": range(40)})
    for each in data, data.assign(day=data.day + pd.Timedelta(hours=1)):
        fit = rpart("y ~ day", each, xval=0, usesurrogate=0)
        assert imported_scores(fit, "day\n35\n1700000", "INTEGER") == [1, 1]


@pytest.fixture(scope="module")
def typed_rows(postgres):
    """A table of PostgreSQL's less usual types, as a client is sent it."""
    postgres.execute(
        "CREATE TABLE typed AS SELECT i, CAST(REPEAT('a', 1 + i % 3) AS CHAR(5)) AS code, "
        "CAST(NULLIF(i % 7, 0) / 10.0 AS REAL) AS rate, CAST(i % 3 * 7 + i % 7 % 4 AS FLOAT8) AS y "
        "FROM GENERATE_SERIES(1, 84) AS i"
    )
    rows = postgres.execute("SELECT * FROM typed ORDER BY i").fetchall()
    return pd.DataFrame(rows, columns=["i", "code", "rate", "y"])


def assert_scores_typed(postgres, term, data):
    fit = rpart(f"y ~ {term}", data, cp=0, minsplit=2, xval=0)
    found = postgres.execute(f"SELECT {to_sql(fit, 'postgres', 'node')} FROM typed ORDER BY i").fetchall()
    assert len(fit.tree) > 1
    assert [node for (node,) in found] == fit.predict(data, "node").tolist()


@pytest.mark.parametrize(
    "term",
    [
        "code",
        "addNA(code)",
        "I(code == 'aa   ')",
        "I(code %in% 'a    ')",
        "paste(code, rate)",
        "toupper(code)",
        "substr(code, 2, 3)",
        "rate",
        "factor(rate)",
        "cut(rate, c(0, 0.1, 0.2, 0.3, 0.4, 1))",
        "I(rate == 0.3)",
        "I(rate * 10 > 3)",
    ],
)
def test_postgresql_s_char_and_real_are_read_as_clients_see_them(postgres, typed_rows, term):
    assert_scores_typed(postgres, term, typed_rows)


def test_postgresql_s_char_and_real_match_levels_that_came_another_way(postgres, typed_rows):
    data = typed_rows.assign(code=typed_rows.code.str.strip(), rate=typed_rows.rate.astype(np.float32))
    assert_scores_typed(postgres, "code + factor(rate)", data)


def test_sqlite_reports_an_absent_column():
    database = Connection("sqlite")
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


def test_the_manual_shows_the_sql_as_it_is():
    page = (Path(__file__).parents[2] / "docs/topics/deploying/sql.md").read_text("utf-8")
    assert to_sql(rpart("Kyphosis ~ .", datasets.load("kyphosis"), maxdepth=1), "duckdb") in page
