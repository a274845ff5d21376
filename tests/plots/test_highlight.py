"""The path of one case."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from pyrpart import datasets, prp, rpart, rpart_plot
from pyrpart.plots.tree.highlight import route_of
from tests.plots.rendered import boxes, drawn_faults, texts

MARKED = "#d55e00"


def marked_nodes(fit, ax):
    edges = [to_hex(box.get_edgecolor()) for box in boxes(ax, "node")]
    return [number for number, edge in zip(fit.frame.index, edges, strict=True) if edge == MARKED]


def remarks(ax):
    return [" ".join(text.split()) for text in texts(ax, "remark")]


def test_a_complete_case_shows_its_own_values(titanic):
    ax = rpart_plot(titanic, highlight={"sex": "male", "age": 4, "sibsp": 1})
    assert marked_nodes(titanic, ax) == [1, 2, 5, 11]
    assert [to_hex(colour) for colour in ax.collections[0].get_color()].count(MARKED) == 3
    assert remarks(ax) == ["this case: male", "this case: 4", "this case: 1"]


def test_a_surrogate_is_named(titanic):
    # R's summary of node 2 lists the surrogate "sibsp < 3.5 to the left".
    ax = rpart_plot(titanic, highlight={"sex": "male", "sibsp": 5})
    assert marked_nodes(titanic, ax) == [1, 2, 5, 10]
    assert remarks(ax)[1] == "age is missing: surrogate sibsp ≥ 4 this case: 5"


def test_the_majority_and_a_case_that_stops(titanic):
    assert remarks(rpart_plot(titanic, highlight={"sex": "male"}))[1:] == [
        "age is missing: with the majority"
    ]
    strict = rpart("survived ~ .", datasets.load("ptitanic"), cp=0.02, usesurrogate=0, xval=0)
    ax = rpart_plot(strict, highlight={"sex": "male", "sibsp": 5})
    assert marked_nodes(strict, ax) == [1, 2]
    assert remarks(ax) == ["this case: male", "age is missing: stops here"]


def test_a_level_that_the_node_never_saw():
    data = pd.DataFrame({"x": [0] * 50 + [1] * 20, "g": ["a"] * 30 + ["b"] * 20 + ["c", "a"] * 10})
    data["y"] = 100 * data["x"] + 10 * (data["g"] == "b")
    ax = rpart_plot(rpart("y ~ .", data, cp=0.001, xval=0), highlight={"x": 0, "g": "c"})
    assert remarks(ax) == ["this case: 0", "g = c is new here: with the majority"]


@pytest.mark.parametrize("usesurrogate", [0, 1, 2])
def test_the_route_ends_where_predict_does_and_explains_each_gap(usesurrogate):
    data = datasets.load("cu.summary")
    fit = rpart("Price ~ .", data, cp=0.001, minbucket=3, xval=0, usesurrogate=usesurrogate)
    rows = data.mask(np.random.default_rng(usesurrogate).random(data.shape) < 0.3).head(40)
    for label, node in fit.predict(rows, type="node").items():
        route = route_of(fit, rows.loc[[label]])
        path = fit.frame.iloc[list(route)]
        assert path.index.tolist() == [node >> up for up in reversed(range(int(node).bit_length()))]
        for variable, child in zip(path["var"], list(route)[1:], strict=False):
            told = route[child][0].startswith(f"{variable} is missing")
            assert told == pd.isna(rows.loc[label, variable])


@pytest.mark.parametrize("type", range(6))
def test_remarks_overlap_nothing(titanic, type):
    ax = prp(titanic, type, highlight={"pclass": "3rd", "parch": 0}, fallen_leaves=type % 2)
    assert len(remarks(ax)) == 2
    assert drawn_faults(ax) == []


def test_many_rows_are_refused(titanic):
    with pytest.raises(ValueError, match=r"one case.*not 3 rows"):
        rpart_plot(titanic, highlight=datasets.load("ptitanic").head(3))


def test_a_surrogate_s_cut_is_not_rounded_to_two_digits():
    lat = 37.7 + (np.arange(100) + 0.5) / 1000
    fit = rpart("y ~ x + lat", {"x": range(100), "lat": lat, "y": lat > 37.73}, xval=0)
    [remark] = remarks(rpart_plot(fit, highlight={"lat": 37.71}))
    assert remark == "x is missing: surrogate lat < 37.73 this case: 37.71"


def test_a_value_that_the_rounded_cut_would_send_the_other_way_gets_the_exact_cut():
    x = np.array([*np.linspace(0, 14.4, 50), *np.linspace(14.5, 30, 50)])
    ax = rpart_plot(rpart("y ~ x", {"x": x, "y": 1.0 * (x > 14.45)}, xval=0), highlight={"x": 14.2})
    assert texts(ax, "split") == ["x < 14"] and remarks(ax) == ["this case: 14.2 (which is < 14.45)"]
