import gzip
import os
import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pyrpart import datasets, evaluate, labels, leaf_report, load, read_rds, rpart, summary
from pyrpart.exchange.model_files import save
from pyrpart.exchange.rds import r_objects
from tests.exchange.saved_fits import FITS, FIXTURES

SWEEP = int(os.environ.get("PYRPART_SWEEP", 1))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.rds"


@pytest.fixture
def saved(r, path):
    """Runs R code that sets ``fit``, and saves that as it stands."""

    def saved(code, options="", **values):
        r.value(f"{code}; saveRDS(fit, '{path.as_posix()}', {options}); NULL", **values)
        return path

    return saved


def assert_as_in_r(r, fit, data):
    assert f"{fit}\n{summary(fit)}\n" == r.text("fit; summary(fit)")
    expected = r.value("predict(fit, new, 'matrix')", new=data)
    assert_array_equal(fit.predict(data, "matrix"), expected.reshape(len(data), -1))


@pytest.mark.parametrize("method", FITS)
@pytest.mark.parametrize("then", ["fit", "prune(fit, 0.03)", "prune(fit, 1)", "snip.rpart(fit, 2)"])
def test_every_method_pruned_or_not(r, saved, tmp_path, method, then):
    name, formula = FITS[method]
    fit = read_rds(saved(f"fit <- rpart({formula}, {name}, cp = 0.001); fit <- {then}"))
    data = datasets.load(name)
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.2)
    assert_as_in_r(r, fit, data)
    if len(fit.tree) > 1:
        assert_array_equal(fit.splits, r.value("fit$splits"))
    save(fit, tmp_path / "fit.json")
    r.value("fit <- prune(fit, 0.1); NULL")
    assert_as_in_r(r, load(tmp_path / "fit.json").prune(0.1), data)


@pytest.mark.parametrize(
    "options",
    [
        "compress = FALSE",
        "compress = 'xz'",
        "compress = 'bzip2'",
        "version = 2",
        "ascii = TRUE",
        "compress = 'zstd'",
    ],
)
def test_every_kind_of_file(r, saved, options):
    fit = read_rds(saved("fit <- rpart(Kyphosis ~ ., kyphosis)", options))
    assert f"{summary(fit)}\n" == r.text("summary(fit)")


@pytest.mark.parametrize(
    "call",
    [
        "rpart::rpart(Price ~ . - Type + sqrt(Mileage), d[d$Price > -1, ],"
        "subset = !is.na(Price) & 1:117 %% 2 == 0)",
        "rpart(Price ~ scale(Mileage) + I(Type %in% c('Van', 'Small')) + offset(Price / 2), d, xval = 2L)",
        "rpart(Price ~ as.character(Type) + cut(Mileage, c(0, 22, 30, Inf)), d,"
        "model = TRUE, x = TRUE, y = FALSE)",
        "rpart(Price > 15000 ~ ., d, method = 'class',"
        "parms = list(loss = matrix(c(0, 3, 1, 0), 2), split = 'i'))",
        "rpart(Type ~ ., d[d$Type != 'Small', ], na.action = na.omit,"
        "control = rpart.control(usesurrogate = 0))",
        "rpart(Mileage ~ ., d, method = 'poisson', parms = list(method = 'sqrt'), na.action = na.exclude)",
        "eval(bquote(rpart(Price ~ I(.(quote(Mileage - 20)) * Mileage - .(quote(Mileage - 1))) + Type, d)))",
        "(function(absent, ...) { other <- list(1:1e6, mean, lm, raw(3), 1i,"
        "as.environment('package:stats'), sum);"
        "rpart(Price ~ Type + Mileage, d, cp = -Inf) })(, 1 + 2)",
    ],
)
def test_calls_as_people_write_them(r, saved, call):
    fit = read_rds(saved(f"d <- cu.summary; fit <- {call}"))
    assert_as_in_r(r, fit, datasets.load("cu.summary"))


def test_parms_and_control(saved):
    fit = read_rds(
        saved(
            "fit <- rpart(Kyphosis ~ ., kyphosis, minbucket = 4, xval = rep(1:3, 27), parms = list("
            "prior = c(0.6, 0.4), loss = rbind(c(0, 1), c(5, 0)), split = 'information'))"
        )
    )
    np.testing.assert_equal(
        fit.parms, {"prior": [0.6, 0.4], "loss": [[0, 1], [5, 0]], "split": "information"}
    )
    assert (fit.control.minsplit, fit.control.minbucket, fit.control.xval) == (12, 4, 3)


def test_a_default_prior_does_not_reweight_new_data(tmp_path):
    fit, data = read_rds(FIXTURES / "class.rds"), datasets.load("cu.summary").iloc[:40]
    save(fit, tmp_path / "fit.json")
    for each in fit, load(tmp_path / "fit.json"):
        wrong = each.predict(data, "class").astype(str) != data["Type"].astype(str)
        assert evaluate(each, data).loss == pytest.approx(wrong.mean())
        assert "unadjusted" not in leaf_report(each, data)


@pytest.mark.parametrize(
    ("arguments", "from_data"),
    [
        ("iris, weights = Sepal.Width / 7", True),
        ("iris[-(51:100), ], parms = list(split = 'information')", True),
        ("iris[1:90, ]", True),
        ("iris, parms = skewed", False),
        ("iris[1:100, ], parms = list(prior = c(0.5, 0.5))", False),
    ],
)
def test_a_given_prior_is_told_from_the_default(saved, tmp_path, arguments, from_data):
    fit = read_rds(
        saved(f"skewed <- list(prior = c(0.5, 0.25, 0.25)); fit <- rpart(Species ~ ., {arguments})")
    )
    save(fit, tmp_path / "fit.json")
    for each in fit, load(tmp_path / "fit.json"):
        assert each.splitter.classes.prior_from_data == from_data


@pytest.mark.parametrize(
    ("response", "classes"),
    [("pgstat", [0, 1]), ("pgstat > 0", [False, True]), ("factor(pgstat)", ["0", "1"])],
)
def test_classes_have_the_responses_type(saved, response, classes):
    fit = read_rds(saved(f"fit <- rpart({response} ~ grade + age, stagec, method = 'class')"))
    assert repr(fit.predict(datasets.load("stagec"), "class").cat.categories.tolist()) == repr(classes)


def test_an_unused_last_class(r, saved):
    fit = read_rds(saved("fit <- rpart(Species ~ ., iris[1:100, ])"))
    assert f"{fit}\n{summary(fit)}\n" == r.text("fit; summary(fit)")
    assert fit.predict({"Petal.Length": 1}, "prob").iloc[0].tolist() == [1, 0, 0]


@pytest.mark.parametrize("model", ["TRUE", "FALSE"])
def test_dates_times_and_durations(saved, model):
    path = saved(
        "i <- 0:79; d <- data.frame(day = as.Date('2020-01-01') + i %% 2,"
        "wait = as.difftime(i %/% 2 %% 2, units = 'hours'),"
        "at = as.POSIXct('2020-01-01', 'UTC') + 600 * i %/% 40, y = i %% 4 + 10 * i %/% 40);"
        f"fit <- rpart(y ~ ., d, cp = 0, model = {model})"
    )
    fit = read_rds(path) if model == "TRUE" else read_rds(path, times={"wait": "hours"})
    new = pd.DataFrame(
        {
            "day": pd.to_datetime(["2020-01-01", "2020-01-02"]),
            "wait": pd.to_timedelta([31, 29], unit="min"),
            "at": pd.to_datetime(["2020-01-01 00:04", "2020-01-01 00:06"], utc=True),
        }
    )
    assert fit.predict(new).tolist() == [2, 11]
    assert any(label.startswith("day< 2020-01-0") for label in labels(fit))
    with pytest.raises(ValueError, match="Did you mean 'wait'"):
        read_rds(path, times={"wiat": "hours"})


@pytest.mark.parametrize(
    "term", ["poly(Weight, 3)", "poly(Weight, 1)", "poly(log(Weight), degree = 2, raw = TRUE)"]
)
def test_polynomials_are_computed_with_r_s_coefficients(r, saved, term):
    fit = read_rds(saved(f"fit <- rpart(Price ~ {term} + HP, car.test.frame, minsplit = 6)"))
    assert_as_in_r(r, fit, datasets.load("car.test.frame").eval("Weight = Weight + 7"))


@pytest.mark.parametrize("then", ["fit", "prune(fit, 0.02)", "prune(fit, 0.2)", "snip.rpart(fit, 2)"])
@pytest.mark.parametrize(
    "formula",
    [
        "Price ~ .",
        "Price ~ Type + Reliability",
        "Price ~ Type + Mileage",
        "Price ~ ordered(Country) + Type",
        "Mileage ~ ordered(Country) + Type + Price",
        "Price ~ Reliability + Type + I(Country)",
    ],
)
@pytest.mark.parametrize("extras", ["", "maxcompete = 0, maxsurrogate = 0"])
def test_csplit_is_laid_out_as_r_s(r, saved, formula, then, extras):
    fit = read_rds(saved(f"fit <- rpart({formula}, cu.summary, cp = 0.001, {extras}); fit <- {then}"))
    for each, code in ((fit, "fit"), (fit.prune(0.05), "prune(fit, 0.05)")):
        assert_array_equal(each.splits, r.value(f"{code}$splits"))
        if each.csplit is not None:
            assert_array_equal(each.csplit, r.value(f"{code}$csplit"))


@pytest.mark.parametrize("kept", ["model", "x"])
def test_kept_data_shows_which_predictors_are_0_or_1(saved, kept):
    fit = read_rds(saved(f"fit <- rpart(mpg ~ vs + gear + wt, mtcars, {kept} = TRUE)"))
    assert [(each.whole, each.binary) for each in fit.variables] == [
        (True, True),
        (True, False),
        (False, False),
    ]


def test_another_term_with_several_columns_is_read_from_those_columns(r, saved):
    fit = read_rds(saved("fit <- rpart(Mileage ~ splines::ns(Weight, 2), car.test.frame)"))
    columns = pd.DataFrame(r.value("splines::ns(car.test.frame$Weight, 2)")).set_axis(
        ["splines::ns(Weight, 2)1", "splines::ns(Weight, 2)2"], axis=1
    )
    assert_array_equal(fit.predict(columns), r.value("predict(fit)"))
    with pytest.raises(ValueError, match="splines::ns"):
        fit.predict(datasets.load("car.test.frame"))


def test_what_only_r_can_compute_is_read_from_a_column(r, saved):
    fit = read_rds(
        saved(
            "own <- function(x) x / 2; k <- 3;fit <- rpart(Mileage ~ own(Weight) + I(HP * k), car.test.frame)"
        )
    )
    data = datasets.load("car.test.frame")
    with pytest.raises(ValueError, match="own"):
        fit.predict(data.assign(k=3))
    completed = data.assign(**{"own(Weight)": data["Weight"] / 2, "k": 3})
    assert_array_equal(fit.predict(completed), r.value("predict(fit, car.test.frame)"))


def test_a_very_long_call_and_very_deep_nesting(saved):
    code = "fit <- rpart(Kyphosis ~ ., kyphosis); fit$call <- as.call(c(quote(f), as.list(1:60000)))"
    assert read_rds(saved(code)).call.endswith("60000)")
    with pytest.raises(ValueError, match="nests too deeply"):
        read_rds(saved("for (i in 1:2000) fit$call <- list(fit$call)"))


def test_thousands_of_terms_and_data_inside_the_call(r, saved):
    data = pd.DataFrame(np.random.default_rng(0).random((30, 1500))).add_prefix("x")
    fit = read_rds(saved("fit <- do.call(rpart, list(x0 ~ ., d, xval = 0))", d=data))
    assert fit.call == "rpart(formula = x0 ~ ., data = data.frame(...), xval = 0)"
    assert_array_equal(fit.predict(data), r.value("predict(fit)"))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("fit <- lm(mpg ~ wt, mtcars)", "holds a lm object"),
        ("fit <- structure(list(method = 'rf'), class = 'train')", "a caret model of method 'rf'"),
        ("fit <- rpart(mpg ~ wt, mtcars); fit$terms <- NULL", r"no fit\$terms"),
        ("fit <- rpart(mpg ~ wt, mtcars); fit$frame <- fit$frame[-2, ]", "out of place"),
        ("fit <- rpart(Price ~ Type, cu.summary); fit$csplit <- NULL", "no row in csplit"),
    ],
)
def test_other_objects_are_refused(saved, code, message):
    with pytest.raises(ValueError, match=message):
        read_rds(saved(code))


def test_other_files_are_refused(path, monkeypatch):
    path.write_bytes(gzip.compress(b"RDX3\nX\n"))
    with pytest.raises(ValueError, match="cut short"):
        read_rds(path)
    with pytest.raises(ValueError, match=r"use load\(\)"):
        read_rds(FIXTURES / "exp-v1.json")
    with pytest.raises(ValueError, match=r"use read_rds\(\)"):
        load(FIXTURES / "exp.rds")
    monkeypatch.setattr(r_objects, "MAX_BYTES", 2000)
    with pytest.raises(ValueError, match="expands to more than the limit"):
        read_rds(FIXTURES / "exp.rds")


def test_truncations_are_refused(path):
    packed = (FIXTURES / "class.rds").read_bytes()
    for content in packed, gzip.decompress(packed):
        for length in range(2, len(content), 151):
            path.write_bytes(content[:length])
            with pytest.raises(ValueError, match="cut short"):
                read_rds(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", FITS)
def test_a_changed_byte_is_refused_or_gives_a_sound_model(path, method):
    rng, data = random.Random(0), datasets.load(FITS[method][0]).iloc[::9]
    original = gzip.decompress((FIXTURES / f"{method}.rds").read_bytes())
    recipe = read_rds(FIXTURES / f"{method}.rds").recipe
    for _ in range(30 * SWEEP):
        content = bytearray(original)
        content[rng.randrange(len(content))] = rng.choice([0, 1, 2, 13, 14, 19, 127, 254, 255])
        path.write_bytes(content)
        try:
            fit = read_rds(path)
        except ValueError as error:
            assert "Cannot read an rpart fit from" in str(error)
            continue
        assert str(summary(fit)).startswith("Call:")
        if fit.recipe == recipe:
            assert fit.predict(data, "node").isin(fit.frame.index).all()


@pytest.mark.parametrize("options", ["version = 3", "version = 2", "ascii = TRUE", "compress = 'xz'"])
def test_the_one_fit_in_a_workspace(r, path, options):
    r.value(
        "fit <- rpart(Kyphosis ~ ., kyphosis); line <- lm(Age ~ Start, kyphosis); bytes <- raw(9);"
        f"save(kyphosis, line, bytes, fit, file = '{path.as_posix()}', {options}); NULL"
    )
    assert f"{summary(read_rds(path))}\n" == r.text("summary(fit)")


def test_one_of_several_fits_is_chosen_by_name(r, path):
    r.value(
        "grow <- function(depth) rpart(mpg ~ wt, mtcars, maxdepth = depth, minsplit = 2, cp = 0);"
        "first <- grow(1); models <- list(deep = grow(2), grow(3)); kept <- new.env(); kept$self <- kept;"
        f"kept$tree <- grow(4); save(first, models, kept, mtcars, file = '{path.as_posix()}'); NULL"
    )
    names = ["first", "models$deep", "models[[2]]", "kept$tree"]
    assert [read_rds(path, name=name).tree.depth.max() for name in names] == [1, 2, 3, 4]
    with pytest.raises(ValueError, match=r"4 fits: 'first', 'models\$deep', .* Choose one with name="):
        read_rds(path)
    with pytest.raises(ValueError, match="Did you mean 'first'"):
        read_rds(path, name="frist")
    r.value(f"save(mtcars, file = '{path.as_posix()}'); NULL")
    with pytest.raises(ValueError, match=r"holds mtcars \(a data.frame object\), and no result of rpart"):
        read_rds(path)


def test_a_damaged_zstd_file(saved):
    path = saved("fit <- rpart(Kyphosis ~ ., kyphosis)", "compress = 'zstd'")
    content = path.read_bytes()
    for damaged in content[:-20], content[:4] + b"\xff" * 40:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="cut short or damaged"):
            read_rds(path)


def r_string(content, mark=0):
    return (mark << 12 | 9).to_bytes(4) + len(content).to_bytes(4) + content


def as_saved_in(encoding, word, header, mark=0):
    """The fixture as another R would save it, with a class and a column both named ``word``."""
    content = gzip.decompress((FIXTURES / "class.rds").read_bytes())
    for old in b"Small", b"Price":
        assert r_string(old, 64) in content
        content = content.replace(r_string(old, 64), r_string(word.encode(encoding), mark))
    rest = content[18 + int.from_bytes(content[14:18]) :]
    if header is None:
        return b"X\n" + (2).to_bytes(4) + content[6:14] + rest
    return content[:14] + len(header).to_bytes(4) + header.encode() + rest


def assert_reads(word, fit):
    cars = datasets.load("cu.summary")
    expected = read_rds(FIXTURES / "class.rds").predict(cars, "class").astype(str).replace("Small", word)
    assert fit.predict(cars.rename(columns={"Price": word}), "class").tolist() == expected.tolist()
    assert word in expected.tolist()


@pytest.mark.parametrize(
    ("encoding", "word", "header", "mark"),
    [
        ("cp1252", "cœur", "CP1252", 0),
        ("cp1251", "цена", "CP1251", 0),
        ("cp936", "价格", "CP936", 0),
        ("cp932", "価格", "CP932", 0),
        ("cp1252", "cœur", "ISO-8859-1", 0),
        ("cp1252", "cœur", "UTF-8", 4),
        ("utf-8", "цена", "CP1252", 8),
        ("utf-8", "größe", "ANSI_X3.4-1968", 0),
        ("utf-8", "größe", None, 0),
    ],
)
def test_text_is_read_in_the_encoding_that_the_file_names(path, encoding, word, header, mark):
    path.write_bytes(as_saved_in(encoding, word, header, mark))
    assert_reads(word, read_rds(path))


def test_an_old_file_names_no_encoding(path):
    path.write_bytes(as_saved_in("cp1250", "łódź", None))
    with pytest.raises(ValueError, match="Give the encoding"):
        read_rds(path)
    assert_reads("łódź", read_rds(path, encoding="cp1250"))


@pytest.mark.parametrize("other", ["b", "NA"])
@pytest.mark.parametrize("term", ["g", "addNA(h)", "factor(h, exclude = NULL)"])
def test_a_level_for_missing_values(r, saved, term, other):
    data = pd.DataFrame({"h": ["a", "a", "a", other, other, None] * 10, "y": [0.0, 0, 0, 1, 1, 5] * 10})
    fit = read_rds(saved(f"d$g <- addNA(d$h); fit <- rpart(y ~ {term}, d, cp = 0)", d=data))
    assert_array_equal(fit.predict(data.assign(g=data.h)), r.value("predict(fit, d)"))
    assert fit.predict(data.assign(g=data.h)).tolist() == data.y.tolist()


def test_a_class_for_missing_values(saved):
    data = pd.DataFrame({"x": np.arange(60.0), "y": np.repeat(["a", "b", None], 20)})
    fit = read_rds(saved("d$y <- addNA(d$y); fit <- rpart(y ~ x, d)", d=data))
    assert evaluate(fit, data).loss == 0
    assert fit.predict(data, "class").iloc[-1] == "NA"


def test_rows_that_do_call_put_in_the_call_are_not_kept(saved):
    fit = read_rds(
        saved(
            "fit <- do.call(rpart, list(mpg ~ wt, as.list(mtcars), weights = mtcars$hp,"
            "control = list(xval = rep(1:2, 16))))"
        )
    )
    assert fit.call_text == (
        "rpart(formula = mpg ~ wt, data = list(...), weights = c(...), control = list(xval = c(...)))"
    )


@pytest.mark.parametrize(
    ("in_r", "here"),
    [
        (
            "I(Price > 15000) ~ ., method = 'class', parms = list(loss = matrix(c(0, 5, 1, 0), 2))",
            {"formula": "I(Price > 15000) ~ .", "method": "class", "parms": {"loss": [[0, 1], [5, 0]]}},
        ),
        (
            "Price ~ Mileage + Reliability, usesurrogate = 0",
            {"formula": "Price ~ Mileage + Reliability", "usesurrogate": 0},
        ),
        ("Price ~ ., cp = 0.9", {"formula": "Price ~ .", "cp": 0.9}),
    ],
)
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_an_xerror_that_r_got_wrong_judges_nothing(r, saved, tmp_path, in_r, here):
    fit = read_rds(saved(f"set.seed(1); fit <- rpart({in_r}, data = cu.summary)"))
    assert_array_equal(fit.cptable, r.value("fit$cptable"))
    refit = rpart(data=datasets.load("cu.summary"), seed=1, **here)
    assert (fit.cptable["xerror"] - refit.cptable["xerror"]).abs().max() > 0.2
    save(fit, tmp_path / "fit.json")
    for each in (fit, load(tmp_path / "fit.json"), fit.prune(0.1)):
        text = each.report(tmp_path / "fit.md").read_text("utf-8")
        assert "Relative error" not in text
        assert "wrong for such a tree" in text
        with pytest.raises(ValueError, match="R computed this fit's wrongly"):
            each.plotcp()
        with pytest.raises(ValueError, match="Fit again"):
            each.prune("1se")
