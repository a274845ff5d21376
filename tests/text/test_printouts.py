"""print, summary, printcp, labels and paths against R's text."""

import cProfile
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pyrpart
from pyrpart import RpartWarning, datasets, labels, path_rpart, print_rpart, printcp, rpart, summary
from pyrpart.text.labels import plain_labels
from pyrpart.text.printouts import cp_text

SWEEP = int(os.environ.get("PYRPART_SWEEP", 1))
PRINTOUTS = "print(fit); summary(fit); printcp(fit)"
NODE_TEXT = """
plot(fit); got <- NULL
text(fit, splits=FALSE, all=TRUE, digits=k, use.n=as.logical(u), FUN=function(x, y, l, ...) got <<- l); got
"""
PUBLIC = [
    ("datasets", "iris", "Species ~ ."),
    ("datasets", "airquality", "Ozone ~ ."),
    ("datasets", "mtcars", "mpg ~ ."),
    ("datasets", "esoph", "cbind(ncontrols + 1, ncases) ~ agegp + alcgp + tobgp"),
    ("datasets", "ChickWeight", "log(weight) ~ ."),
    ("datasets", "quakes", "depth ~ ."),
    ("MASS", "Boston", "medv ~ ."),
    ("MASS", "Cars93", "Price ~ . - Min.Price - Max.Price"),
    ("MASS", "fgl", "type ~ ."),
    ("MASS", "survey", "Smoke ~ ."),
    ("MASS", "Insurance", "cbind(Holders, Claims) ~ District + Group + Age"),
    ("MASS", "biopsy", "class ~ . - ID"),
    ("mlbench", "Soybean", "Class ~ ."),
    ("mlbench", "HouseVotes84", "Class ~ ."),
    ("mlbench", "Zoo", "type ~ ."),
    ("mlbench", "Vowel", "Class ~ ."),
    ("mlbench", "Ozone", "V4 ~ ."),
    ("survival", "lung", "Surv(time, status) ~ ."),
    ("survival", "pbc", "Surv(time, status == 2) ~ . - id"),
    ("kernlab", "spam", "type ~ ."),
    ("kernlab", "promotergene", "Class ~ ."),
    ("rpart", "car90", "Price ~ ."),
]


@pytest.fixture
def printed(capsys):
    def printed(fit):
        print(fit)
        print(summary(fit))
        printcp(fit)
        return capsys.readouterr().out

    return printed


@pytest.fixture
def from_r(r, tmp_path):
    """R's fit, read back, so that only the text is under test."""

    def from_r(code, **values):
        path = tmp_path / "fit.rds"
        r.value(f"{code}; saveRDS(`[[<-`(fit, 'functions', NULL), '{path.as_posix()}'); NULL", **values)
        return pyrpart.read_rds(path)

    return from_r


@pytest.mark.filterwarnings("ignore:The tree has no split:pyrpart.RpartWarning")
@pytest.mark.parametrize(
    ("name", "formula", "settings"),
    [
        ("cu.summary", "Price ~ .", {"cp": 0.1}),
        ("cu.summary", "Reliability ~ .", {"maxdepth": 1}),
        ("kyphosis", "Kyphosis ~ Age + Number + Start", {"minbucket": 12}),
        ("kyphosis", "Kyphosis ~ .", {"cp": 1, "xval": 0}),
        ("stagec", "Surv(pgtime, pgstat) ~ .", {"maxdepth": 1}),
        ("solder", "cbind(as.numeric(Panel), skips) ~ Opening + Mask", {"maxdepth": 1}),
    ],
)
def test_each_method(recorded, printed, name, formula, settings):
    d = datasets.load(name)
    given = ", ".join(f"{key} = {value}" for key, value in settings.items())
    expected = recorded.text(f"d <- {name}; set.seed(1); fit <- rpart({formula}, d, {given}); {PRINTOUTS}")
    pyrpart.set_seed(1)
    assert printed(rpart(formula, d, **settings)) == expected


@pytest.mark.parametrize(("package", "name", "formula"), PUBLIC)
def test_public_data(r, from_r, printed, package, name, formula):
    fit = from_r(f"data({name}, package='{package}'); fit <- rpart({formula}, {name}, xval = 2)")
    assert printed(fit) == r.text(PRINTOUTS)


def random_case(rng):
    """Data with odd names, scales, gaps and numbers of levels, and an R call to fit it."""
    n = int(rng.choice([30, 120, 400]))
    method = rng.choice(["anova", "class", "poisson", "exp"])
    classes = int(rng.choice([2, 3, 4, 5, 12]))
    d = pd.DataFrame({"w": rng.random(n) * 10.0 ** rng.integers(1, 7) if rng.random() < 0.4 else np.ones(n)})
    names = ["x", "größe", "年齢", "a b", "Employed?", "a_rather_long_name_for_a_predictor" * 2, "Z", "_y"]
    for name in rng.permutation(names)[: rng.integers(1, 8)].tolist():
        if rng.random() < 0.5:
            column = pd.Series(rng.normal(size=n).round(rng.integers(0, 9)) * 10.0 ** rng.integers(-7, 9))
        else:
            count = (
                rng.integers(2, 9)
                if method == "class" and classes > 2
                else rng.choice([2, 5, 12, 13, 14, 60])
            )
            levels = [f"{rng.choice(['', 'Level no ', 'été ', 'a,b'])}{i}" for i in range(count)]
            column = pd.Series(pd.Categorical(rng.choice(levels, n), levels, bool(rng.random() < 0.3)))
        d[name] = column.mask(rng.random(n) < rng.choice([0, 0.2]))
    predictors = " + ".join(f"`{name}`" for name in d.columns[1:])
    d["t"], d["e"] = rng.exponential(size=n) + 0.01, rng.integers(0, 2, n)
    d["y"] = rng.normal(size=n) * 10.0 ** rng.integers(-6, 8)
    d["k"] = pd.Categorical([f"{'c' * (i % 4)}é{i}" for i in rng.integers(0, classes, n)])
    d.loc[: rng.integers(-1, 3), ["y", "k", "e"]] = np.nan
    response = {"anova": "y", "class": "k", "poisson": "cbind(t, e)", "exp": "Surv(t, e)"}[method]
    prior = ", parms = list(prior = rep(1, nlevels(d$k)) / nlevels(d$k))" if method == "class" else ""
    settings = (
        f"cp = {rng.choice(['0', '0.01', '0.03', '-1'])}, usesurrogate = {rng.integers(3)}, "
        f"maxdepth = {rng.integers(1, 9)}, xval = {rng.choice([0, 3])}{prior if rng.random() < 0.3 else ''}"
    )
    return d, f"d$k <- droplevels(d$k); fit <- rpart({response} ~ {predictors}, d, w, {settings})"


@pytest.mark.parametrize("seed", range(40 * SWEEP))
@pytest.mark.filterwarnings("ignore:.* has more than 52 levels:pyrpart.RpartWarning")
def test_random_data_and_options(r, from_r, printed, capsys, seed):
    rng = np.random.default_rng(seed)
    d, code = random_case(rng)
    fit = from_r(code, d=d)
    assert printed(fit) == r.text(PRINTOUTS)

    k, length, spaces, nsmall = (int(rng.integers(*span)) for span in [(1, 13), (0, 6), (0, 5), (0, 9)])
    cp = float(rng.choice(fit.subtrees.cp))
    print_rpart(fit, length, spaces, cp, k, nsmall)
    print(summary(fit, cp, k))
    printcp(fit, k)
    nodes = rng.choice(fit.tree.number, 2).tolist()
    path_rpart(fit, nodes, pretty=True)
    code = "print(fit, m, s, cp, k, ns); summary(fit, cp, k); printcp(fit, k); path.rpart(fit, nodes, TRUE)"
    assert capsys.readouterr().out == r.text(code, m=length, s=spaces, cp=cp, k=k, ns=nsmall, nodes=nodes)
    assert labels(fit, k, length) == r.value("labels(fit, k, m)")
    if len(fit.tree) > 1:
        left, right = zip(*labels(fit, k, length, collapse=False), strict=True)
        assert [*left, *right] == r.value("labels(fit, k, m, collapse=FALSE)")
        assert plain_labels(fit, k, bool(seed % 2)) == r.value(NODE_TEXT, u=seed % 2)


def test_round_counts_are_written_as_in_r(r, from_r, printed):
    fit = from_r(
        "d <- data.frame(y = rep(c(0, 1, NA), each = 1e5), x = rep(1:3, each = 1e5));"
        "d$z <- replace(d$x, c(TRUE, FALSE), NA); fit <- rpart(y ~ x + z, d, xval = 0, cost = c(10, 1))"
    )
    assert printed(fit) == r.text(PRINTOUTS)


def test_a_user_written_method_describes_its_own_nodes(recorded, printed):
    def split(y, wt, x, parms, continuous):
        sums = np.cumsum(y - y.mean())[:-1]
        return sums**2, np.sign(sums)

    method = {
        "eval": lambda y, wt, parms: ([y.mean(), len(y)], ((y - y.mean()) ** 2).sum()),
        "split": split,
        "summary": lambda yval, dev, wt, ylevel, digits: [f"  {n:.0f} cars, {digits}" for n in yval[:, 1]],
        "print": lambda yval, ylevel, digits: [f"<{mean:.1f}>" for mean in yval[:, 0]],
        "text": lambda yval, dev, wt, ylevel, digits, n, use_n: n * use_n,
    }
    fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"), method=method, maxdepth=1)
    expected = recorded.text(
        """own <- list(
          init = function(y, offset, parms, wt) list(y = y, numresp = 2, numy = 1,
            summary = function(yval, dev, wt, ylevel, digits) sprintf("  %.0f cars, %d", yval[, 2], digits),
            print = function(yval, ylevel, digits, nsmall) sprintf("<%.1f>", yval[, 1])),
          eval = function(y, wt, parms) list(label = c(mean(y), length(y)), deviance = sum((y - mean(y))^2)),
          split = function(y, wt, x, parms, continuous) {
            sums <- cumsum(y - mean(y))[-length(y)]
            list(goodness = sums^2, direction = sign(sums))
          })
        fit <- rpart(Mileage ~ Weight, car.test.frame, method = own, maxdepth = 1); fit$call <- quote(f());"""
        + PRINTOUTS
    )
    assert printed(replace(fit, call_text="f()")) == expected
    assert plain_labels(fit, use_n=True) == ["60", "37", "23"]
    with pytest.raises(ValueError, match="print must return a string for each of 3 nodes"):
        str(replace(fit, splitter=replace(fit.splitter, functions={"print": lambda *_: "one"})))


@pytest.fixture(scope="module")
def fit():
    return rpart("Price ~ .", datasets.load("cu.summary"), xval=0)


def test_dates_are_numbers_in_print_and_dates_in_labels():
    d = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=40), "y": [0] * 20 + [1] * 20})
    fit = rpart("y ~ day", d)
    assert "day< 18281.5" in str(fit)
    assert "day < 18281.5" in str(summary(fit))
    assert labels(fit) == ["root", "day< 2020-01-21", "day>=2020-01-21"]
    assert path_rpart(fit, 3, print_it=False) == {3: ["root", "day>=2020-01-21"]}


def test_summary_to_a_file(fit, tmp_path, capsys):
    result = summary(fit, file=tmp_path / "fit.txt")
    assert capsys.readouterr().out == ""
    assert (tmp_path / "fit.txt").read_text("utf-8") == f"{result}\n" == f"{result!r}\n"


def test_absent_nodes_are_named(fit):
    with pytest.warns(RpartWarning, match="nodes 99 are not in this tree"):
        assert list(path_rpart(fit, [1, 99], print_it=False)) == [1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: summary(fit, cp="min"), "cp must be a number"),
        (lambda fit: printcp(fit, digits=0), "digits must be"),
        (lambda fit: print_rpart(fit, spaces=-1), "spaces must be"),
        (lambda fit: print_rpart(fit, nsmall=21), "nsmall must be"),
        (lambda fit: labels(fit, minlength=1.5), "minlength must be"),
        (lambda fit: path_rpart(fit, "root"), "nodes must be node numbers"),
    ],
)
def test_bad_options(fit, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(fit)


def test_printcp_makes_no_call_for_each_row():
    rng = np.random.default_rng(0)
    fit = rpart("y ~ x", {"x": rng.random(3000), "y": rng.random(3000)}, cp=0, minsplit=4, seed=1)
    profile = cProfile.Profile()
    profile.runcall(cp_text, fit)
    assert len(fit.cptable) > 500
    assert max(each.callcount for each in profile.getstats()) < 200
