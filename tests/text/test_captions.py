"""The labels of pictures against rpart.plot's."""

import numpy as np
import pandas as pd
import pytest

from pyrpart import datasets, rpart
from pyrpart.text.labels import captions
from tests.text.label_cases import (
    EXAMPLES,
    NO_SPLIT,
    SWEEP,
    WORDING,
    example,
    extras,
    r_arguments,
    random_fit,
    some,
)

#: The node labels, then the text that prp draws for the splits.
DRAWN = """
got <- list(); keep <- function(x, y, labels, ...) got[[length(got) + 1]] <<- labels
drawn <- prp(fit, yesno=0, cex=1, compress=FALSE, ycompress=FALSE, xcompact=FALSE, FUN=keep%s)
lapply(c(list(drawn$labs), got[1:%d]), function(x) replace(as.character(x), is.na(x), ""))
"""
USER_METHOD = """
own <- function(yval, dev, wt, ylevel, digits, n, use.n)
  paste0(sprintf("%.*f", digits, yval[, 2]), if (use.n) paste("\\nof", n))
fit <- rpart(Mileage ~ Weight, car.test.frame, model=TRUE, method=list(
  init=function(y, offset, parms, wt) list(y=y, numresp=k, numy=1, summary=paste, text=own),
  eval=function(y, wt, parms) list(label=c(mean(y), max(y))[1:k], deviance=sum((y - mean(y))^2)),
  split=function(y, wt, x, parms, continuous) {
    sums <- head(cumsum(y - mean(y)), -1); left <- seq_along(sums)
    list(goodness=sums^2 / left + sums^2 / rev(left), direction=sign(sums))
  })); NULL
"""
OPTIONS = WORDING | {
    "under": [True],
    "clip_right_labs": [True, False],
    "clip_left_labs": [True, False],
    "xflip": [True],
    "under_percent": [0, 1],
    "xsep": ["/"],
    "prefix": ["p "],
    "suffix": ["\n\ns"],
    "split_prefix": ["is "],
    "right_split_suffix": ["?"],
    "facsep": ["|"],
    "eq": ["="],
    "lt": ["<"],
    "ge": [" ge "],
}


def assert_same(oracle, fit, **options):
    options = {"type": 2, "extra": "auto", "varlen": 0, "faclen": 0} | options
    sides = 1 + (options["type"] >= 3)
    ours = captions(fit, **{"digits": 2} | options)
    theirs = oracle.value(DRAWN % (r_arguments(options), sides))
    assert ours.node == theirs[0], options
    if len(ours.node) > 1:
        assert [ours.left, ours.right][:sides] == theirs[1:], options


@pytest.fixture(scope="module")
def titanic():
    return rpart("survived ~ .", datasets.load("ptitanic"), cp=0.02, xval=0)


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples(recorded, name):
    fit = example(recorded, name)
    assert_same(recorded, fit)
    assert_same(recorded, fit, type=0, extra=0, varlen=-8, faclen=3)
    assert_same(recorded, fit, type=4, extra=101, under=True, digits=-3)
    assert_same(recorded, fit, type=5, extra=extras(fit)[-1], roundint=False)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_type_and_extra(r, name):
    fit = example(r, name)
    for turn, extra in enumerate(extras(fit)):
        for type in range(6) if SWEEP > 1 else [turn % 6]:
            assert_same(r, fit, type=type, extra=extra, under=bool((turn // 6 + type) % 2))


@NO_SPLIT
@pytest.mark.parametrize("seed", range(15 * SWEEP))
def test_random_fits_and_options(r, seed):
    fit, draw = random_fit(r, seed)
    for _ in range(4):
        options = {"type": draw.randrange(6), "extra": draw.choice(extras(fit))} | some(draw, OPTIONS)
        assert_same(r, fit, **options, left=options["type"] >= 3 or draw.random() < 0.7)


@NO_SPLIT
@pytest.mark.parametrize("digits", [1, 2, 4, -2, 0])
def test_large_and_tiny_numbers(recorded, digits):
    values = [-1e6, -123456, -0.5, 0, 1e-9, 0.00099, 0.001, 12.5, 9999, 9999.5, 1e5, 999999, 1e9, 1.234e100]
    for part in (values[:7], values[7:]):
        data = pd.DataFrame({"x": part, "y": range(7)})
        recorded.value("fit <- rpart(y ~ x, d, minsplit=2, cp=0, xval=0, model=TRUE); NULL", d=data)
        assert_same(recorded, rpart("y ~ x", data, minsplit=2, cp=0, xval=0), extra=0, digits=digits)
    for value in values:
        data = pd.DataFrame({"x": [1.0], "y": [value]})
        code = f"prp(rpart(y ~ x, d, model=TRUE), digits={digits})$labs"
        assert captions(rpart("y ~ x", data), extra=0, digits=digits).node == recorded.value(code, d=data)


@pytest.mark.parametrize("width", [1, 2])
def test_a_user_written_method_labels_its_own_nodes_if_it_fits_several_numbers(recorded, width):
    def split(y, wt, x, parms, continuous):
        sums, left = np.cumsum(y - y.mean())[:-1], np.arange(1, len(y))
        return sums**2 / left + sums**2 / left[::-1], np.sign(sums)

    def text(yval, dev, wt, ylevel, digits, n, use_n):
        return [f"{top:.{digits}f}" + f"\nof {size}" * use_n for top, size in zip(yval[:, 1], n, strict=True)]

    recorded.value(USER_METHOD, k=width)
    method = {"eval": lambda y, wt, parms: ([y.mean(), y.max()][:width], y.var() * len(y)), "split": split}
    data = datasets.load("car.test.frame")
    fit = rpart("Mileage ~ Weight", data, method={**method, "text": text})
    for options in ({}, {"extra": 0}, {"extra": 101, "under": True, "digits": 3}):
        assert_same(recorded, fit, **options)
    assert captions(rpart("Mileage ~ Weight", data, method=method)).node[0] == "25\n100%"


def test_node_fun_and_split_fun_get_the_labels_that_r_gives_them(recorded, titanic):
    example(recorded, "two classes")
    theirs = recorded.value("""
    got <- list()
    prp(fit, type=4, extra=6, varlen=0, faclen=0, prefix="<", split.suffix="?",
        node.fun=function(x, labs, digits, varlen) got$node <<- labs,
        split.fun=function(x, labs, digits, varlen, faclen) got$split <<- labs); got
    """)
    got = {}

    def node_fun(fit, labs, digits, varlen):
        got["node"] = labs
        return fit.frame["n"]

    def split_fun(fit, labs, digits, varlen, faclen):
        got["split"] = labs
        return [each.upper() for each in labs]

    text = captions(
        titanic, type=4, extra=6, prefix="<", split_suffix="?", node_fun=node_fun, split_fun=split_fun
    )
    assert got == theirs
    assert (text.node[0], text.left[0], text.right[0]) == ("<1309", "SEX = MALE?", "FEMALE?")


def test_clipping_may_differ_by_split(titanic):
    text = captions(titanic, type=4, clip_left_labs=[True, False], clip_right_labs=[False, False, True])
    assert list(filter(None, text.left)) == ["male", "age >= 9.5", " >= 3"]
    assert list(filter(None, text.right)) == ["sex = female", "age < 9.5", " < 3"]


def test_weighted_rates_and_overall_probabilities_are_of_the_total_weight():
    data = {"x": [1, 1, 1, 5, 5], "y": list("aabbb")}
    fit = rpart("y ~ x", data, weights=[3, 3, 2, 1, 1], minsplit=2, xval=0)
    assert captions(fit, extra=2).node == ["a\n6 / 10", "a\n6 / 8", "b\n2 / 2"]
    assert captions(fit, extra=3).node == ["a\n4 / 10", "a\n2 / 8", "b\n0 / 2"]
    assert captions(fit, extra=9).node == ["a\n.60  .40", "a\n.60  .20", "b\n.00  .20"]


def test_dates_show_as_dates():
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=40), "y": [0] * 20 + [1] * 20})
    text = captions(rpart("y ~ day", data, xval=0), type=3)
    assert (text.left[0], text.right[0]) == ("day < 2020-01-21", " >= 2020-01-21")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": 6}, "type must be 0"),
        ({"type": 3, "left": False}, "left=False needs type"),
        ({"extra": 12}, "0 to 11"),
        ({"extra": 200}, "0 to 11"),
        ({"extra": "all"}, "auto"),
        ({"extra": 2}, 'only for "class", "poisson" and "exp"'),
        ({"extra": 104}, 'only for "class" models'),
        ({"digits": 23}, "digits must be a whole number from -22 to 22"),
        ({"digits": 1.5}, "digits must be a whole number"),
        ({"varlen": "short"}, "varlen must be a whole number"),
        ({"faclen": 1}, "has 60 levels"),
        ({"under_percent": 3}, "under_percent"),
        ({"node_fun": lambda *_: ["one"]}, "node_fun must return 3 labels"),
        ({"split_fun": lambda *_: "abc"}, "split_fun must return 3 labels"),
    ],
)
def test_bad_options(options, message):
    data = {"x": pd.Categorical(range(60)), "y": range(60)}
    with pytest.raises(ValueError, match=message):
        captions(rpart("y ~ x", data, maxdepth=1, xval=0), **options)
