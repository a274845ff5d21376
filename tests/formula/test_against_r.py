"""Model frames, compared with those of R's ``model.frame``."""

import random

import numpy as np
import pytest

from pyrpart import rpart
from pyrpart.formula import model_frame
from pyrpart.formula.expressions.syntax import parse
from pyrpart.formula.frame.model_frame import product_frame
from pyrpart.formula.frame.terms import expand
from pyrpart.rbase.calls import quote_name
from tests.formula.cases import DOUBTFUL_TEXT, FORMULAS, SCOPE, TERMS, mixed_frame

pytestmark = DOUBTFUL_TEXT

DATA = mixed_frame()
FRAME = """
f <- as.formula(text)
m <- eval(bquote(model.frame(f, d, na.action = {action}{more})))
tt <- attr(m, "terms")
labs <- sub("^`(.*)`$", "\\\\1", attr(tt, "term.labels"))
at <- apply(attr(tt, "factors"), 2, function(used) which(used > 0))
settle <- function(v) if (is.character(v)) factor(v) else v
columns <- lapply(m[at], settle)
y <- settle(model.response(m))
list(labels = labs, x = unlist(lapply(columns, function(v) as.double(unclass(v)))),
     levels = unname(lapply(columns, function(v) as.character(replace(levels(v), is.na(levels(v)), "NA")))),
     ordered = sapply(columns, is.ordered), y = as.double(unclass(y)), ylevels = as.character(levels(y)),
     offset = model.offset(m), weights = model.weights(m), omitted = as.double(attr(m, "na.action")),
     text = deparse1(f, ""))
"""


def ask(oracle, formula, action="rpart", more="", data=DATA):
    code = FRAME.format(action=f"na.{action}", more=more)
    return oracle.value(code, text=formula, d=data, **SCOPE)


def check(frame, expected):
    variables = frame.recipe.variables
    np.testing.assert_array_equal(frame.omitted + 1, expected["omitted"])
    np.testing.assert_array_equal(frame.x.ravel(), expected["x"])
    np.testing.assert_array_equal(frame.response.values.ravel("F"), expected["y"])
    np.testing.assert_array_equal(frame.offset, expected["offset"])
    np.testing.assert_array_equal(frame.weights, expected["weights"])
    assert list(frame.response.levels) == expected["ylevels"]
    if len(variables) == len(expected["labels"]):
        assert [each.label for each in variables] == expected["labels"]
        assert [list(each.levels) for each in variables] == expected["levels"]
        assert [each.kind == "ordered" for each in variables] == list(expected["ordered"])
    assert frame.recipe.formula_text.split() == expected["text"][0].split()


def ours(formula, data=DATA, **arguments):
    return model_frame(formula, data, scope={**SCOPE, "d": data}, **arguments)


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("action", ["rpart", "omit"])
def test_formulas(r, formula, action):
    check(ours(formula, na_action=action), ask(r, formula, action))


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("seed", [1, 2])
def test_terms(r, term, seed):
    data = mixed_frame(seed=seed)
    check(ours(f"y ~ {term}", data), ask(r, f"y ~ {term}", data=data))


@pytest.mark.parametrize(
    "formula",
    [
        "log(y) ~ x + g + f + o + flag + day + `Employed?`",
        "as.character(g) ~ I(x^2) + cut(z, 3) + ifelse(x > 0 & flag, 'a', 'b') + I(k %% 3) + as.numeric(f)",
        "Surv(stop, class) ~ x + factor(k) - g + offset(log(z))",
    ],
)
def test_recorded_core(recorded, formula):
    data = mixed_frame(12)
    expected, frame = ask(recorded, formula, data=data), ours(formula, data)
    # The C library's logarithm may differ in the last bit from that of the machine that recorded it.
    for name, values in (("y", frame.response.values.ravel("F")), ("offset", frame.offset)):
        if values is not None:
            np.testing.assert_allclose(values, expected[name], rtol=1e-14)
            expected[name] = values
    check(frame, expected)


@pytest.mark.parametrize("action", ["rpart", "omit"])
@pytest.mark.parametrize("formula", ["y ~ x", "as.character(g) ~ x + f", "y ~ g + factor(g) + cut(z, 3)"])
@pytest.mark.parametrize(
    "arguments",
    [
        {"subset": "g != 'a'"},
        {"subset": "x > 0 | flag", "weights": "z"},
        {"weights": "ifelse(class == 1, 2, 0.5)"},
        {"weights": "rep(1:2, each = 20)", "subset": "!is.na(x)"},
        {"weights": "z/sum(z)"},
    ],
)
def test_subset_and_weights(r, formula, action, arguments):
    more = "".join(f", {name} = {text}" for name, text in arguments.items())
    check(ours(formula, na_action=action, **arguments), ask(r, formula, action, more))


@pytest.mark.parametrize(
    "side",
    [
        "x * g",
        ".^2",
        "k:x + g",
        "(g + x + k)^3 - x:k",
        "x/g + k",
        ". * g - g",
        "(x + g):(k + log(k)) + x",
        ". - k",
    ],
)
def test_interactions_for_a_model_matrix(recorded, side):
    data = DATA[["z", "x", "k", "g"]].head(8)
    theirs = recorded.value(f'as.list(attr(terms(z ~ {side}, data = d), "term.labels"))', d=data.head(0))
    frame, products = product_frame(f"z ~ {side}", data, scope={})
    labels = [":".join(frame.recipe.variables[at].label for at in term) for term in products]
    assert labels == np.ravel(theirs).tolist()


def test_random_algebra_gives_r_s_terms(recorded):
    rng = random.Random(0)

    def side(depth, signs):
        pieces = [rng.choice(["x", "k", "g", "z", "log(z)", ".", "1"]) for _ in range(rng.randint(1, 4))]
        if depth and rng.random() < 0.5:
            power = rng.choice(["", "^2"]) if ":" in signs else ""
            pieces[rng.randrange(len(pieces))] = f"({side(depth - 1, signs)}){power}"
        return (
            rng.choice(["", "", "-"]) + pieces[0] + "".join(rng.choice(signs) + each for each in pieces[1:])
        )

    data = DATA[["y", "x", "k", "g", "z"]].head(0)
    kinds = (["+", "+", "-"], ["+", "+", "-", "*", ":", "/", " %in% "])
    formulas = [f"y ~ {side(2, signs)} + I(k)" for signs in kinds for _ in range(60)]
    labels, intercepts = recorded.value(
        "tt <- lapply(f, function(s) terms(as.formula(s), data = d));"
        "list(sapply(tt, function(t) toString(labels(t))), sapply(tt, attr, 'intercept'))",
        f=formulas,
        d=data,
    )
    for formula, theirs in zip(formulas, labels, strict=True):
        terms = expand(formula, tuple(data), interactions=True)
        assert ", ".join(":".join(terms.labels[at] for at in each) for each in terms.products) == theirs, (
            formula
        )
        if ":" not in theirs:
            assert ", ".join(expand(formula, tuple(data)).labels) == theirs, formula
    assert [expand(each, tuple(data), True).has_intercept for each in formulas] == intercepts.tolist()


def test_deparse(recorded):
    texts = [
        "a%in%b+c%%d*e%/%f/g^h:i&&!j||k<=-l",
        "f(a=1e5,`b c`=100000L,0x10,1e-4,0.1234567890123456789,T,'a\"b\\n',NA_real_,x**2,'q'=NULL)",
        "a::b(`if`,`a`$`b c`,x[,1],x[['a']],.5,5.,1e-300,123456789012,'\\u00e9','\\x41\\\\',`2x`,.a,é)",
        "y~-(a+b)  - -c # comment",
    ]
    expected = recorded.value('sapply(texts, function(s) deparse1(str2lang(s), ""))', texts=texts)
    assert [str(parse(text)) for text in texts] == expected


def test_quote_name(recorded):
    names = ["a.b", "a b", "_a", ".1", "..a", "if", "TRUE", "T", "NA", "é", "1a", "a`b", "a\\b", "class"]
    expected = recorded.value("sapply(names, function(s) deparse(as.name(s), backtick = TRUE))", names=names)
    assert [quote_name(name) for name in names] == expected


@pytest.mark.parametrize("term", ["poly(z, 4)", "poly(k, degree = 2)", "poly(z + 1e4, 3)", "poly(log(z))"])
def test_orthogonal_polynomials(r, term):
    frame, new = ours(f"y ~ {term}", DATA.fillna({"y": 0})), mixed_frame(7, seed=3)
    code = f"p <- with(d, {term}); x <- with(new, eval(quote({term})[[2]])); list(c(p), c(predict(p, x)))"
    trained, predicted = r.value(code, d=DATA, new=new)
    np.testing.assert_allclose(frame.x.ravel(), trained, atol=1e-10)
    encoded = frame.recipe.encode(new, range(len(frame.x)))[0]
    np.testing.assert_allclose(encoded.ravel(), predicted, atol=1e-10)


def test_a_tree_on_polynomials_prints_as_r_s(r):
    fit = rpart("y ~ poly(z, 3) + grepl('a', g)", DATA, minsplit=8)
    assert f"{fit}\n" == r.text("rpart(y ~ poly(z, 3) + grepl('a', g), d, minsplit = 8)", d=DATA)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("poly(class, 2)", "needs 3 or more different values"),
        ("poly(z, 0)", "degree must be a whole number from 1 to 50"),
        ("poly(z, k, degree = 2)", "one variable"),
        ("grepl('(', g)", "fixed = TRUE"),
    ],
)
def test_bad_polynomials_and_patterns(term, message):
    with pytest.raises(ValueError, match=message):
        ours(f"y ~ {term}")
