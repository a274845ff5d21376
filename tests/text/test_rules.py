"""Rules against rpart.rules, and against the data where R's are false."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from pyrpart import RpartWarning, datasets, predict, rpart, rpart_predict, rpart_rules
from pyrpart.text.exact_words import leaf_rules
from tests.text.label_cases import (
    EXAMPLES,
    NO_SPLIT,
    SWEEP,
    WORDING,
    example,
    extras,
    r_arguments,
    random_data,
    random_fit,
    some,
)

STYLES = ["wide", "tall", "tallw"]
WORDS = {
    "facsep": [","],
    "eq": ["=", " equals ", ""],
    "lt": [" lt ", "<"],
    "ge": [" ge ", "≥", "at least"],
    "and_": ["and", ""],
    "when": ["if"],
    "null_model": ["always"],
    "response_name": ["R"],
    "varorder": ["big", "alphab"],
}


def assert_same(oracle, fit, **options):
    ours = rpart_rules(fit, **{"digits": 2} | options)
    assert f"{ours}\n" == oracle.text(f"rpart.rules(fit{r_arguments(options)})"), options


def lines(rules):
    return [" ".join(line.split()) for line in str(rules).splitlines()[1:]]


@pytest.fixture(scope="module")
def titanic():
    return rpart("survived ~ .", datasets.load("ptitanic"), cp=0.02, xval=0)


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples(recorded, name):
    fit = example(recorded, name)
    assert_same(recorded, fit)
    assert_same(recorded, fit, style="tall", cover=True, nn=True, faclen=3, varlen=-2)
    assert_same(recorded, fit, style="tallw", clip_facs=True, roundint=False, digits=4)
    recorded.value("fit <- prune(fit, 1); NULL")
    assert_same(recorded, fit.prune(1), cover=True)


@pytest.mark.parametrize("name", ["two classes", "many classes"])
def test_every_extra_and_style(r, name):
    fit = example(r, name)
    for turn, extra in enumerate(extras(fit)):
        assert_same(r, fit, extra=extra, style=STYLES[turn % 3])


@NO_SPLIT
@pytest.mark.filterwarnings("ignore:varorder:pyrpart.RpartWarning")
@pytest.mark.parametrize("seed", range(20 * SWEEP))
def test_random_fits_and_options(r, seed):
    fit, draw = random_fit(r, seed, ordered=False)
    choices = WORDING | {"extra": extras(fit), "style": STYLES, "cover": [True], "nn": [True]}
    assert_same(r, fit)
    for _ in range(3):
        assert_same(r, fit, **some(draw, choices, 0.4), **some(draw, WORDS, 0.08))
    options, rows = some(draw, WORDING), random_data(seed, ordered=False)[0].dropna().head(4)
    theirs = r.value(f"p <- rpart.predict(fit, d, rules=TRUE{r_arguments(options)}); p[[ncol(p)]]", d=rows)
    assert rpart_predict(fit, rows, rules=True, **{"digits": 2} | options)["rule"].tolist() == theirs


def test_odd_names_and_levels(recorded):
    levels = ["a  b", " c ", "[1,2)", "<=5", "é年", 'd\\e"', "x or y"]
    data = pd.DataFrame({"a<b c": pd.Categorical(levels * 10, levels), "my y": list(range(7)) * 10})
    recorded.value("fit <- rpart(`my y` ~ ., d, minsplit=2, model=TRUE); NULL", d=data)
    assert_same(recorded, rpart("`my y` ~ .", data, minsplit=2))


def test_an_ordered_factor_keeps_the_limits_of_every_split_above():
    grade = pd.Categorical(["low", "mid", "high", "top"] * 20, ["low", "mid", "high", "top"], ordered=True)
    fit = rpart("y ~ grade", {"grade": grade, "y": [1, 4, 9, 16] * 20})
    assert lines(rpart_rules(fit)) == [
        "1 when grade is low",
        "4 when grade is mid",
        "9 when grade is high",
        "16 when grade is top",
    ]


@pytest.mark.parametrize(("x", "cut"), [([-1, 1], "0"), ([-1, 0], "0"), ([1e-12, 5e-12], "3e-12")])
def test_cuts_at_or_near_zero_are_not_shifted(x, cut):
    fit = rpart("y ~ x", {"x": x * 20, "y": [1, 2] * 20})
    assert lines(rpart_rules(fit)) == [f"1 when x < {cut}", f"2 when x >= {cut}"]


def test_no_word_for_when_keeps_the_first_variable():
    fit = rpart("y ~ x", {"x": [1, 2, 3] * 20, "y": list("abc") * 20})
    assert lines(rpart_rules(fit, when=""))[0] == "a [1.00 .00 .00] x < 2"


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (pd.date_range("2020-01-01", periods=40), "2020-01-21"),
        (pd.date_range("2020-01-01", periods=40, freq="h", tz="Europe/Paris"), "2020-01-01 19:30:00+01:00"),
        (pd.to_timedelta(range(40), "D"), "19.5 days"),
    ],
)
def test_times_show_as_times(values, text):
    fit = rpart("y ~ t", pd.DataFrame({"t": values, "y": [0] * 20 + [1] * 20}))
    assert lines(rpart_rules(fit)) == [f"0 when t < {text}", f"1 when t >= {text}"]
    assert leaf_rules(fit).tolist() == [f"t < {text}", f"t >= {text}"]
    assert (values < rpart_rules(fit).to_frame().loc[2, "t <"]).tolist() == [True] * 20 + [False] * 20


@pytest.mark.parametrize("seed", range(10))
def test_the_frame_and_the_leaf_rules_select_each_leaf_s_rows(seed):
    data, formula, method = random_data(seed)
    data = data.dropna()
    fit = rpart(formula, data, method=method, cp=0, minsplit=6, xval=0)
    frame = rpart_rules(fit).to_frame()
    tests = {">=": pd.Series.ge, "<": pd.Series.lt, "in": pd.Series.isin, "is": pd.Series.isin}

    def selected(limits):
        met = [tests[sign](data[name], limit) for name, sign, limit in limits]
        return np.all([np.ones(len(data), bool), *met], axis=0).tolist()

    def parsed(clause):
        name, sign, text = clause.split(" ", 2)
        if sign != "is":
            return name, sign, float(text)
        if name in ("Binary", "logical"):
            return name, sign, [data[name].dtype.type(text in ("1", "True"))]
        return name, sign, text.split(" or ")

    for node, limits in frame.iloc[:, frame.columns.get_loc("cover") + 1 :].astype(object).iterrows():
        expected = (fit.where == node).tolist()
        assert selected((*column.split(), limit) for column, limit in limits.dropna().items()) == expected
        for model in (fit, replace(fit, training=None)):
            assert selected(map(parsed, leaf_rules(model, digits=1)[node].split(" & "))) == expected
    assert frame["n"].sum() == len(data)
    assert frame["cover"].sum() == pytest.approx(1)


def test_the_frame_has_exact_figures_in_the_printed_order(titanic):
    frame = rpart_rules(titanic).to_frame()
    assert frame.index.tolist() == [10, 4, 3, 11]
    assert frame["prediction"].tolist() == ["died", "died", "survived", "survived"]
    assert frame.loc[10, ["P(survived)", "sex in", "age <", "sibsp >="]].tolist() == [
        pytest.approx(1 / 20),
        ("male",),
        9.5,
        2.5,
    ]


def test_leaf_rules_of_inner_nodes(titanic):
    assert leaf_rules(titanic, inner=True)[[1, 2, 5]].tolist() == [
        "all rows",
        "sex is male",
        "sex is male & age < 9.5",
    ]


def test_html_keeps_text_as_text():
    data = {"<i>": ["<script>", "a&b"] * 20, "<b>": [1, 2] * 20}
    page = ElementTree.fromstring(rpart_rules(rpart("`<b>` ~ .", data), cover=True)._repr_html_())
    assert [["".join(cell.itertext()) for cell in row] for row in page.iter("tr")] == [
        ["<b>", "when", "cover"],
        ["1", "<i> is <script>", "50%"],
        ["2", "<i> is a&b", "50%"],
    ]


def test_latex_keeps_text_as_text():
    data = {"r_d": ["R&D", "5% {x}"] * 20, "net_$": [1, 2] * 20}
    rules = rpart_rules(rpart("`net_$` ~ .", data), cover=True)
    assert rules.to_latex().splitlines()[2:6] == [
        r"net\_\$ & when & cover \\",
        r"\midrule",
        r"1 & r\_d is R\&D & 50\% \\",
        r"2 & r\_d is 5\% \{x\} & 50\% \\",
    ]
    assert r"R\&D" in rules.to_frame().to_latex()


def test_bad_options(titanic):
    with pytest.raises(ValueError, match="style must be one of"):
        rpart_rules(titanic, style="long")
    with pytest.raises(ValueError, match="response_name is empty"):
        rpart_rules(titanic, response_name="")
    with pytest.warns(RpartWarning, match=r"'sibps' matches no variable.*Did you mean 'sibsp'"):
        rpart_rules(titanic, varorder="sibps")
    with pytest.raises(ValueError, match="one line"):
        rpart_predict(titanic, rules=True, style="tall")


@pytest.mark.parametrize("name", EXAMPLES)
def test_rules_behind_predictions(recorded, name):
    fit, data = example(recorded, name), EXAMPLES[name][0]
    theirs = recorded.value(f"""
    p <- rpart.predict(fit, {data}[1:4 * 25, ], nn=TRUE, rules=TRUE, digits=3)
    list(names=names(p), first=p[[1]], nn=as.numeric(as.character(p$nn)), rule=p[[ncol(p)]])
    """)
    ours = rpart_predict(fit, datasets.load(data).iloc[24:100:25], nn=True, rules=True, digits=3)
    assert ours.columns.tolist() == [*theirs["names"][:-1], "rule"]
    np.testing.assert_allclose(ours.iloc[:, 0], theirs["first"], rtol=1e-9)
    assert (ours["nn"].tolist(), ours["rule"].tolist()) == (theirs["nn"].tolist(), theirs["rule"])


def test_without_nn_or_rules_it_is_predict(titanic):
    pd.testing.assert_series_equal(rpart_predict(titanic, type="class"), predict(titanic, type="class"))


def test_a_stranded_row_gets_the_rule_of_the_node_where_it_stops():
    fit = rpart("survived ~ .", datasets.load("ptitanic").dropna(), cp=0.02, usesurrogate=0, xval=0)
    rows = pd.DataFrame({"sex": [None, "male"], "age": np.nan, "sibsp": 0, "pclass": "1st", "parch": 0})
    result = rpart_predict(fit, rows, nn=True, rules=True, because="as")
    assert result[["nn", "rule"]].to_numpy().tolist() == [[1, "as null model"], [2, "as sex is male"]]


def test_excluded_training_rows_keep_their_place():
    data = datasets.load("ptitanic")
    result = rpart_predict(rpart("survived ~ .", data, na_action="exclude", xval=0), nn=True, rules=True)
    assert result["rule"].isna().equals(data["age"].isna())
