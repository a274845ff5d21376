"""Models as people save them: in workspaces, and inside the objects of caret and tidymodels."""

import re
import sqlite3
import warnings
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyrpart import RpartWarning, datasets, evaluate, load, read_rds, to_sql
from pyrpart.exchange.rds.preprocessing import Preparation, follow_steps, make_name, raw_columns
from pyrpart.exchange.rds.r_objects import RObject, RValue, parse_r_file
from pyrpart.formula import Recipe
from tests.exchange.saved_fits import FIXTURES
from tests.exchange.wrapped_fits import WRAPPED
from tests.oracle.session import Session


def table(rows, seed, step):
    """Training values are even and new ones are not, so that many fall exactly on a cut."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "x": rng.integers(1, 40 // step, rows) * float(step),
            "z": rng.integers(1, 14 // step, rows) * float(step),
            "flag": rng.random(rows) < 0.5,
            "day": pd.to_datetime(rng.integers(0, 50, rows) * step, unit="D"),
            "g": pd.Categorical(rng.choice(["a", "b c", "1st", "rare"], rows, p=[0.4, 0.3, 0.26, 0.04])),
            "o": pd.Categorical.from_codes(rng.integers(0, 6, rows), [*"fedcba"], ordered=True),
            "text": rng.choice(["u", "v", "w"], rows),
        }
    )
    data["y"] = np.exp(rng.normal(size=rows) + (data.o == "c") + (data.g == "a") * data.z / 9)
    return data


def with_gaps(data):
    gaps = np.random.default_rng(3).random(data.shape) < 0.15
    return data.astype({"flag": "boolean"}).mask(gaps).assign(y=data.y)


TRAIN = table(200, seed=0, step=2)
NEW = table(300, seed=1, step=1)


def read_quietly(path):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* changes the columns", RpartWarning)
        return read_rds(path)


def assert_predicts(fit, data, expected, tmp_path):
    """Also once saved, and in SQL."""
    assert_array_equal(fit.predict(data), expected)
    fit.save(tmp_path / "fit.json")
    assert_array_equal(load(tmp_path / "fit.json").predict(data), expected)
    if not any("poly(" in each.label for each in fit.variables):
        with closing(sqlite3.connect(":memory:")) as database:
            data.to_sql("new", database)
            assert_array_equal(pd.read_sql(f"SELECT {to_sql(fit)} AS p FROM new", database).p, expected)


@pytest.mark.parametrize("name", WRAPPED)
def test_saved_files_predict_from_raw_data(recorded, tmp_path, name):
    expected = recorded.value(f"{WRAPPED[name]}; unname(unlist(predict(m, d)))")
    cars = datasets.load("cu.summary").drop(columns="Type").dropna()
    fit = read_quietly(FIXTURES / name)
    assert_predicts(fit, cars, expected, tmp_path)
    assert evaluate(fit, cars).rmse == pytest.approx(np.sqrt(np.mean((cars.Price - expected) ** 2)))
    assert fit.predict(cars.iloc[0].to_dict()).item() == expected[0]
    with pytest.raises(ValueError, match="'Country' has a new level"):
        fit.predict(cars.assign(Country="Peru"))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.[rR][dD]*")), ids=lambda path: path.name)
def test_the_fixtures_hold_no_functions(path):
    kinds = set()
    pending = [parse_r_file(path.read_bytes()).raw]
    while pending:
        item = pending.pop()
        if isinstance(item, list | tuple):
            pending.extend(item)
        elif isinstance(item, RObject):
            kinds.add(item.info.type.name)
            pending += [item.value, item.attributes, item.tag]
    assert "LANG" in kinds
    assert not kinds & {"CLO", "ENV", "PROM"}


def test_a_recipe_that_changes_columns_is_told():
    told = r"recipe changes the columns\. The tree needs .*'Mileage'.* so give it the raw data"
    with pytest.warns(RpartWarning, match=told):
        read_rds(FIXTURES / "workflow.rds")


def test_names_are_made_syntactic_as_in_r(recorded):
    names = ["a b", "1st", "_x", ".5", ".a", "if", "TRUE", "NA", "", "a/b-c", "<5", "x_1.2", "..."]
    assert list(map(make_name, names)) == recorded.value("make.names(x)", x=names)


@pytest.fixture(scope="module")
def own_r(r):
    """An R of its own, since these packages attach others."""
    session = Session()
    yield session
    session.close()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rds"


def needs(r, *packages):
    for package in packages:
        if not r.value(f"suppressMessages(require({package}))").item():
            pytest.skip(f"R has no {package}")


@pytest.fixture
def train(own_r, path):
    """Saves a result of caret's ``train``, functions and all."""
    needs(own_r, "caret")

    def train(arguments, method="'rpart', tuneGrid = data.frame(cp = 0)", options=""):
        own_r.value(
            f"m <- train({arguments}, method = {method}, trControl = trainControl('none'),"
            f"control = rpart.control(minsplit = 4)); saveRDS(m, '{path.as_posix()}', {options}); NULL",
            d=TRAIN,
        )
        return path

    return train


@pytest.mark.parametrize(
    "arguments",
    [
        "y ~ ., d",
        "y ~ o, d",
        "log(y) ~ g * z + o:flag + log(x) + factor(z), d",
        "y ~ poly(x, 2) + scale(z) + text - 1, d",
        "y ~ g + o + text, d, contrasts = list(g = 'contr.sum',"
        "o = 'contr.treatment', text = contr.helmert(3))",
        "y ~ . - o, d, preProcess = c('center', 'scale', 'nzv')",
        "y ~ x + z + g, d, preProcess = c('range', 'medianImpute')",
        "d[c('x', 'z', 'g', 'o', 'day')], d$y",
        "d[c('x', 'z', 'g')], d$y, preProcess = c('center', 'scale')",
    ],
)
def test_caret(own_r, train, tmp_path, arguments):
    fit = read_quietly(train(arguments))
    new = with_gaps(NEW).assign(z=NEW.z if "factor(z)" not in arguments else NEW.z // 2 * 2 % 12 + 2)
    assert f"{fit}\n" == own_r.text("m$finalModel")
    expected = own_r.value("unname(predict(m, new, na.action = na.pass))", new=new)
    assert_predicts(fit, new, expected, tmp_path)


@pytest.mark.parametrize("method", ["'rpart1SE'", "'rpart2', tuneGrid = data.frame(maxdepth = 4)"])
def test_caret_s_classes(own_r, train, method):
    fit = read_rds(train("g ~ . - o, d", method, "ascii = 'rpart2' %in% m$method"))
    assert_allclose(fit.predict(NEW), own_r.value("unname(as.matrix(predict(m, new, 'prob')))", new=NEW))
    assert fit.predict(NEW, "class").tolist() == own_r.value("predict(m, new)")
    assert fit.call.startswith("train.formula(form = g ~ . - o, data = d")


def test_a_cut_that_rounding_decides_is_not_guessed(own_r, train):
    """With six levels the contrasts depend on the BLAS, and this method keeps no rows that show them."""
    fit = read_quietly(train("g ~ ., d", "'rpart1SE'"))
    computed = {each.label for each in fit.variables if each.expression}
    contrasts = own_r.value("as.list(as.data.frame(model.matrix(~ o, new)))", new=NEW)
    completed = NEW.assign(**{name: column for name, column in contrasts.items() if name not in computed})
    assert_array_equal(fit.predict(completed), own_r.value("unname(as.matrix(predict(m, new, 'prob')))"))


def test_a_column_that_only_caret_can_prepare_is_not_read_raw(own_r, train):
    with pytest.warns(RpartWarning, match=r"Only R can compute .*add them as .*'x_prepared'"):
        fit = read_rds(train("y ~ x + z + g, d, preProcess = 'BoxCox'"))
    with pytest.raises(ValueError, match=r"no column '[xz]_prepared'"):
        fit.predict(NEW)
    prepared = own_r.value(
        "as.list(predict(m$preProcess, as.data.frame(model.matrix(y ~ x + z + g, new)))[c('x', 'z')])",
        new=NEW,
    )
    completed = NEW.join(pd.DataFrame(prepared).add_suffix("_prepared"))
    assert_array_equal(fit.predict(completed), own_r.value("unname(predict(m, new))"))


@pytest.fixture
def tidy(own_r, path):
    """Saves what tidymodels makes of ``tree``, or of a ``recipe``'s steps."""
    needs(own_r, "parsnip", "workflows", "recipes")

    def tidy(code):
        if code.startswith("step_"):
            code = f"fit(workflow(recipe(y ~ ., d) |> {code}, tree), d)"
        own_r.value(
            "tree <- decision_tree('regression', cost_complexity = 0, min_n = 4); set.seed(1);"
            f"m <- {code}; saveRDS(m, '{path.as_posix()}'); NULL",
            d=with_gaps(TRAIN).drop(columns="day"),
        )
        return path

    return tidy


@pytest.mark.parametrize(
    "code",
    [
        "fit(tree, y ~ log(x) + g + o, d)",
        "fit_xy(tree, d[c('x', 'g')], d$y)",
        "fit(workflow(y ~ log(x) + g + x:z + text + flag + o, tree), d)",
        "fit(workflow() |> add_model(tree) |> add_variables(y, c(x, g)), d)",
        "fit(workflow(recipe(y ~ ., d) |> step_center(x)) |> add_model(tree, formula = y ~ abs(x) + g), d)",
        "step_zv(all_predictors()) |> step_rm(z) |> step_naomit(x, skip = TRUE)",
        "step_impute_median(x) |> step_impute_mean(z) |> step_normalize(x, z) |> step_impute_mode(g, o)",
        "step_log(x, base = 10, offset = 1) |> step_sqrt(z) |> step_scale(z, factor = 2) |> step_range(x)",
        "step_range(x, z, min = -1, max = 2) |> step_other(g, threshold = 0.1) |> step_dummy(g, o, text)",
        "step_string2factor(text, levels = c('u', 'v')) |> step_impute_mode(text)",
        "step_string2factor(text) |> step_relevel(g, ref_level = 'rare') |> step_dummy(g)",
        "step_novel(text) |> step_unknown(text, g) |> step_dummy(all_nominal_predictors(), one_hot = TRUE)",
    ],
)
def test_tidymodels(own_r, tidy, tmp_path, code):
    fit = read_quietly(tidy(code))
    new = with_gaps(NEW.replace("w", "new one") if "novel" in code else NEW)
    assert f"{fit}\n" == own_r.text("extract_fit_engine(m)")
    assert_predicts(fit, new, own_r.value("suppressWarnings(predict(m, new))$.pred", new=new), tmp_path)


def test_a_step_on_the_response_is_followed_in_scoring(own_r, tidy):
    fit = read_rds(tidy("step_log(y, skip = TRUE)"))
    error = own_r.value("sqrt(mean((predict(m, new)$.pred - log(new$y))^2))", new=NEW).item()
    assert evaluate(fit, NEW).rmse == pytest.approx(error)


@pytest.mark.parametrize(
    "steps",
    [
        "step_YeoJohnson(x) |> step_normalize(x, z)",
        "step_mutate(x = 1 / x, ratio = z / x)",
        "step_mutate(across(c(x, z), sqrt))",
        "step_impute_mean(x, z) |> step_pca(x, z)",
    ],
)
def test_a_column_that_only_the_recipe_can_prepare_is_not_read_raw(own_r, tidy, steps):
    with pytest.warns(RpartWarning, match=r"The tree needs .* Only R can compute"):
        fit = read_rds(tidy(steps))
    with pytest.raises(ValueError, match=r"no column '(\w+_prepared|ratio|PC.)'"):
        fit.predict(NEW)
    baked = pd.DataFrame(own_r.value("as.list(bake(extract_recipe(m), new))", new=NEW))
    completed = NEW.join(baked.rename(columns=lambda name: name + "_prepared" * (name in NEW)))
    assert_array_equal(fit.predict(completed), own_r.value("predict(m, new)$.pred"))


def test_caret_follows_a_recipe(own_r, train, tmp_path):
    needs(own_r, "recipes")
    steps = "step_normalize(x) |> step_log(y, skip = TRUE) |> step_novel(g) |> step_dummy(g, o)"
    with pytest.warns(RpartWarning, match="caret's recipe changes the columns"):
        fit = read_rds(train(f"recipe(y ~ x + z + g + o + text, d) |> {steps}, d"))
    new = with_gaps(NEW.assign(g=NEW.g.cat.rename_categories({"a": "new one"})))
    expected = own_r.value("unname(predict(m, new, na.action = na.pass))", new=new)
    assert_predicts(fit, new, expected, tmp_path)
    assert evaluate(fit, new).rmse == pytest.approx(np.sqrt(np.mean((expected - np.log(new.y)) ** 2)))


def test_caret_s_bounds_on_predictions_are_told(own_r, train, path):
    train("y ~ x, d")
    own_r.value(f"m$control$predictionBounds <- c(1, NA); saveRDS(m, '{path.as_posix()}'); NULL")
    with pytest.warns(RpartWarning, match="predictionBounds adjusts the predictions"):
        read_rds(path)


#: Each step that is taken to keep values, and those that treat a factor's new levels.
STEPS = [
    *("naomit(x)", "filter(x > 4)", "sample(size = 150)", "slice(1:150)", "arrange(x)", "zv(x, g)"),
    *("nzv(x, text)", "corr(x, z)", "lincomb(x, z)", "rm(z)", "filter_missing(x, z)", "indicate_na(x, g)"),
    *("interact(~ x:z)", "ratio(x, denom = denom_vars(z))", "date(day)", "time(when)", "holiday(day)"),
    *(f"{name}(x, keep_original_cols = {kept})" for name in ("pca", "poly", "ns", "bs") for kept in "TF"),
    *("factor2string(g)", "string2factor(text)", "string2factor(text, levels = c('w', 'u'))"),
    *("relevel(g, ref_level = 'rare')", "relevel(text, ref_level = 'v')", "novel(g, text)"),
    *("other(g, text, threshold = 0.33)", "other(g, text, threshold = 0.01)", "unknown(g, text)"),
    "rm(z) |> step_pca(x, prefix = 'z') |> step_rename(z = z1)",
]


@pytest.mark.parametrize("step", STEPS)
def test_a_column_is_what_bake_gives_or_is_left_to_r(own_r, path, step):
    """The last step tells a value that became missing from one that is only new."""
    needs(own_r, "recipes")
    new = NEW.assign(when=NEW.day + pd.Timedelta(hours=1), row=range(len(NEW)))
    new = new.assign(g=new.g.cat.rename_categories({"a": "novel"}), text=new.text.replace("w", "novel"))
    new = new.assign(g=new.g.mask(new.row % 7 == 0), text=new.text.mask(new.row % 9 == 0))
    baked = own_r.value(
        f"p <- prep(recipe(y ~ ., d) |> step_{step} |> step_unknown(g, text, new_level = 'gap'));"
        f"saveRDS(p, '{path.as_posix()}', compress = FALSE); as.list(suppressWarnings(bake(p, new)))",
        d=TRAIN.assign(when=TRAIN.day + pd.Timedelta(hours=1), row=0),
        new=new,
    )
    recipe = parse_r_file(path.read_bytes())
    columns = Preparation(raw_columns(recipe["ptype"]), RValue())
    follow_steps(columns, recipe, sees_new_levels=True, for_training=False)
    names = [name for name in ("x", "z", "g", "text") if name in columns.columns and name in baked]
    assert {"g", "text"} <= set(names)
    for name in names:
        ours = columns.columns[name]
        if ours.is_factor:
            levels = dict(recipe["levels"].pairs())[name]["values"].texts()
            ours = replace(ours, levels=tuple(levels))
        [values], _ = Recipe((ours,), ours, "").encode(new.iloc[baked["row"]], [0], "missing")
        theirs = pd.Categorical(baked[name], levels).codes + 1 if ours.is_factor else baked[name]
        assert_array_equal(np.nan_to_num(values), theirs)


@pytest.mark.parametrize(
    ("code", "wrapper", "name"),
    [
        ("structure(list(centre = 3, model = fit), class = c('scaled', 'list'))", "scaled object", "model"),
        (
            "structure(list2env(list(state = list(model = fit))), class = 'Graph')",
            "Graph object",
            "state$model",
        ),
        ("methods::setClass('Tuned', list(tree = 'ANY'))(tree = fit)", "Tuned object", "tree"),
        ("structure(fit, class = c('calibrated', 'rpart'))", "calibrated object", ""),
        ("structure(list(method = 'custom', finalModel = fit), class = 'train')", "'custom'", "finalModel"),
    ],
)
def test_a_tree_in_an_unknown_wrapper_is_read_only_by_name(r, path, code, wrapper, name):
    expected = r.text(f"fit <- rpart(mpg ~ wt, mtcars); saveRDS({code}, '{path.as_posix()}'); fit")
    with pytest.raises(ValueError, match=f"inside a .*{wrapper}, .* pass name={re.escape(repr(name))}"):
        read_rds(path)
    assert f"{read_rds(path, name=name)}\n" == expected


def test_a_workflow_that_was_not_fitted(tidy):
    with pytest.raises(ValueError, match="a workflow that has not been fitted"):
        read_rds(tidy("workflow(y ~ x, tree)"))
