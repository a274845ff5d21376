"""Graphviz source, as Graphviz itself reads it."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from pyrpart import datasets, rpart, to_dot

SVG = "{http://www.w3.org/2000/svg}"
needs_dot = pytest.mark.skipif(shutil.which("dot") is None, reason="Graphviz is not installed")


def drawn(source):
    """The lines of text on each node and edge of the rendered picture, by its name."""
    run = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    return {
        group.findtext(f"{SVG}title"): [text.text.strip() for text in group.findall(f"{SVG}text")]
        for group in ElementTree.fromstring(run.stdout).iter(f"{SVG}g")
    }


@pytest.fixture(scope="module")
def titanic():
    return rpart("survived ~ .", datasets.load("ptitanic"), cp=0.02, xval=0)


def test_the_source_has_rpart_plot_s_labels_and_colours(titanic):
    source = to_dot(titanic, box_palette=["red", "blue"])
    assert '  1 [label="died\\n0.38\\n100%\\nsex = male", fillcolor="#FF0000"];\n' in source
    assert '  3 [label="survived\\n0.73\\n36%", fillcolor="#0000FF", fontcolor=white];\n' in source
    assert source.count("->") == 6


@needs_dot
@pytest.mark.parametrize(
    ("options", "root", "to_male", "to_female"),
    [
        ({"type": 0}, ["sex = male"], "yes", "no"),
        ({"type": 1, "nn": True}, ["[1]", "sex = male", "died"], "yes", "no"),
        ({"type": 2, "xflip": True}, ["died", "sex = female"], "no", "yes"),
        ({"type": 2, "left": False}, ["died", "sex = female"], "no", "yes"),
        ({"type": 2, "left": False, "xflip": True}, ["died", "sex = male"], "yes", "no"),
        ({"type": 3}, [], "sex = male", "female"),
        ({"type": 4, "xflip": True}, ["died"], "male", "sex = female"),
        ({"type": 5}, ["sex"], "male", "female"),
    ],
)
def test_each_branch_is_labelled_truly(titanic, options, root, to_male, to_female):
    text = drawn(to_dot(titanic, extra=0, **options))
    assert (text["1"], text["1->2"], text["1->3"]) == (root, [to_male], [to_female])


@needs_dot
def test_users_text_stays_text():
    name, levels = 'a"b\\N', ["<b>&amp;</b>", '"];x[label="é\\']
    fit = rpart("y ~ .", {name: levels * 20, "y": [1, 2] * 20})
    text = drawn(to_dot(fit, type=5, main="\\G & co"))
    assert [text[each] for each in ("rpart", "1", "1->2", "1->3")] == [
        ["\\G & co"],
        [name],
        levels[:1],
        levels[1:],
    ]


@needs_dot
def test_a_lone_root_and_thousands_of_levels_render(titanic):
    assert drawn(to_dot(titanic.prune(1)))["1"] == ["died", "0.38", "100%"]
    data = {"x": pd.Categorical([f"level {each}" for each in range(6000)]), "y": range(6000)}
    assert drawn(to_dot(rpart("y ~ x", data, maxdepth=1, xval=0)))["1"][2].startswith("x = level 0,level 1,")


def test_a_misspelt_argument_gets_a_suggestion(titanic):
    with pytest.raises(TypeError, match="Did you mean 'faclen'"):
        to_dot(titanic, facln=3)


@needs_dot
def test_all_text_is_in_the_font_that_was_asked_for():
    fit = rpart("价格 ~ 地区", {"地区": ["北", "南"] * 20, "价格": [1, 2] * 20})
    source = to_dot(fit, main="树", family="Noto Sans CJK SC")
    run = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    texts = ElementTree.fromstring(run.stdout).iter(f"{SVG}text")
    assert {text.get("font-family") for text in texts} == {"Noto Sans CJK SC"}
    with pytest.raises(ValueError, match="family must be the name of a font"):
        to_dot(fit, family='a" onload="')


def test_cuts_have_the_digits_that_tell_them_apart():
    latitude = np.linspace(37.7, 37.8, 100)
    fit = rpart("y ~ lat", {"lat": latitude, "y": (latitude > 37.73) * 1.0 + (latitude > 37.76)}, xval=0)
    assert sorted(re.findall(r"lat < ([\d.]+)", to_dot(fit, digits=2))) == ["37.73", "37.76"]


@pytest.mark.parametrize("options", [{}, {"digits": 2}, {"roundint": False}])
def test_each_cut_selects_exactly_the_rows_of_its_node(options):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(300, 3)) * [1, 1e-5, 1e6] + [14, 0, 0], columns=[*"abc"])
    data = data.assign(k=rng.integers(20000, size=300), y=rng.normal(size=300))
    fit = rpart("y ~ .", data, cp=0, minsplit=10, xval=0)
    rows = {"1": data}
    source = to_dot(fit, type=4, clip_right_labs=False, **options)
    for parent, child, condition in re.findall(r'(\d+) -> (\d+) \[label=" (.*) "', source):
        rows[child] = rows[parent].query(condition)
    assert {int(node): len(part) for node, part in rows.items()} == fit.frame["n"].to_dict()


def test_a_probability_tree_shows_its_probabilities():
    data = {"x": [0] * 50 + [1] * 50, "y": ["yes"] + ["no"] * 89 + ["yes"] * 10}
    source = to_dot(rpart("y ~ x", data, method="probability", xval=0))
    leaves = re.findall(r'^  [23] \[label="(.*?)", fillcolor="(.*?)"', source, re.M)
    assert ["0.02" in leaves[0][0], "0.20" in leaves[1][0]] == [True, True]
    assert leaves[0][1] != leaves[1][1]


@pytest.mark.parametrize("method", ["gamma", "tweedie"])
def test_claim_size_methods_show_their_means(method):
    data = {"x": [0, 1] * 20, "y": [2, 6] * 20}
    fit = rpart("y ~ x", data, method=method, parms={"power": 1.5} if method == "tweedie" else None, xval=0)
    assert re.findall(r'^  \d \[label="(.*?)"', to_dot(fit, extra=0), re.M) == ["4\\nx = 0", "2", "6"]
