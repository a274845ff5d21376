"""The expected figures are those that the notebook prints."""

import shutil

import pytest

#: By column, the notebook's score for each split ``column <= value``.
SCORES = {
    "Years Experience": {
        0: 0.577,
        1: 0.585,
        2: 0.575,
        3: 0.575,
        4: 0.585,
        5: 0.607,
        7: 0.574,
        10: 0.587,
        15: 0.654,
    },
    "Employed?": {0: 0.692},
    "Previous employers": {0: 0.577, 1: 0.585, 2: 0.574, 4: 0.587, 5: 0.654},
    "Level of Education": {0: 0.575, 1: 0.607},
    "Top-tier school": {0: 0.575},
    "Interned": {0: 0.692},
}


def test_codes(vignette):
    coded = vignette["coded"]
    assert coded.shape == (13, 7)
    assert coded.loc[2].tolist() == [7, 0, 6, 0, 0, 0, 0]
    assert coded["Level of Education"].tolist() == [0, 0, 0, 1, 2, 2, 1, 0, 0, 0, 2, 0, 2]


def test_gini(vignette):
    assert vignette["sides"].to_numpy().tolist() == [[8, 0.5], [5, 0.0]]
    assert vignette["weighted_gini"] == pytest.approx(0.3076923076923077, rel=1e-15)
    assert vignette.shows("Weighted Gini: 0.3077")


def test_all_19_candidate_splits(vignette):
    found = {name: {} for name in SCORES}
    for name, cut, score in vignette["cuts"][["variable", "cut", "1 - impurity"]].to_numpy():
        column = vignette["coded"][name]
        found[name][column[column < cut].max()] = round(score, 3)
    assert found == SCORES
    assert len(vignette["cuts"]) == 19


@pytest.mark.parametrize("name", ["fit", "text_fit"])
def test_five_leaves(vignette, name):
    fit = vignette[name]
    inner = fit.frame["var"] != "<leaf>"
    assert fit.frame.loc[inner, ["var", "n"]].to_numpy().tolist() == [
        ["Interned", 13],
        ["Employed?", 8],
        ["Previous employers", 5],
        ["Top-tier school", 2],
    ]
    assert fit.yval2[~inner].iloc[:, 1:3].to_numpy().tolist() == [[3, 0], [1, 0], [0, 1], [0, 3], [0, 5]]


def test_predictions(vignette):
    assert vignette.shows("Row 2: 0  A former intern: 1")
    assert vignette.shows("Row 2: N  A former intern: Y")


@pytest.mark.parametrize("data", ["coded", "hires"])
def test_trees_are_rs(vignette, recorded, data):
    code = f'rpart({vignette["formula"]}, d, method = "class", minsplit = 2, cp = 0)'
    assert recorded.text(code, d=vignette[data]) in vignette.printed


def test_pictures(vignette):
    assert vignette.pictures() == {"tree", "tree-text"} | ({"graphviz"} if shutil.which("dot") else set())
    assert (vignette.output / "graphviz.dot").read_text("utf-8").count("->") == 8
