"""Box colours, against those that R writes into a PDF file."""

import os

import matplotlib.colors
import numpy as np
import pandas as pd
import pytest

from pyrpart import datasets, rpart
from pyrpart.plots.box_colours import node_colours
from pyrpart.rbase.colours import to_hex

FILLS = r"""
fills <- function(fit, ...) {
  file <- tempfile(); pdf(file, compress = FALSE)
  rpart.plot(fit, yesno = 0, legend.x = NA, roundint = FALSE, cex = 0.2, ...); dev.off()
  lines <- readLines(file, warn = FALSE); unlink(file)
  set <- grep(" scn$", lines, useBytes = TRUE); boxes <- grep("^(h )? ?B$", lines, useBytes = TRUE)
  parts <- strsplit(lines[set[findInterval(boxes, set)]], " ")
  codes <- sapply(parts, function(p) rgb(t(round(255 * as.numeric(p[1:3]))), maxColorValue = 255))
  paste(codes, collapse = " ")
}
"""

MODELS = [
    ("Price ~ .", "cu.summary", 0.005),
    ("Price ~ .", "cu.summary", 1),
    ("survived ~ .", "ptitanic", 0.003),
    ("Kyphosis ~ .", "kyphosis", 0.01),
    ("cbind(pgtime, pgstat) ~ age + grade + g2", "stagec", 0.01),
    ("Reliability ~ .", "cu.summary", 0.001),
    ("pclass ~ .", "ptitanic", 0.003),
    ("Type ~ .", "cu.summary", 0.001),
]


def compare(oracle, model, palettes, **settings):
    formula, name, cp = model
    fit = rpart(formula, datasets.load(name), cp=cp, xval=0)
    more = "".join(f", {key.replace('_', '.')} = {value}" for key, value in settings.items())
    calls = ", ".join(f"fills(fit, box.palette = {code}{more})" for code in palettes)
    theirs = oracle.value(f"{FILLS}data(ptitanic); fit <- rpart({formula}, {name}, cp = {cp}); c({calls})")
    ours = [" ".join(node_colours(fit, palette, **settings).nodes) for palette in palettes.values()]
    assert dict(zip(palettes, ours, strict=True)) == dict(zip(palettes, theirs, strict=True))


def quoted(*names):
    return {f'"{name}"': name for name in names}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_the_common_palettes(recorded, model):
    compare(recorded, model, quoted("auto", "RdBu"))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_the_other_palettes(r, model):
    names = [
        "-auto",
        "Grays",
        "-Browns",
        "Pu",
        "GnOr",
        "-BuRd",
        "GyGy",
        "RdYlGn",
        "GnYlRd",
        "BlGnYl",
        "YlGnBl",
        "-YlGnBl",
        "BnOr",
        "OrRd",
    ]
    compare(r, model, quoted(*names, "Ora", "gray90"))


@pytest.mark.parametrize("model", MODELS[:5])
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_lists_and_thresholds(r, model):
    lists = {
        'c("pink", "palegreen3")': ["pink", "palegreen3"],
        'c("green", "green2", "green4")': ["green", "green2", "green4"],
        'c("-Blues", "Reds")': ["-Blues", "Reds"],
        'c("blue", "white", "red")': ["blue", "white", "red"],
        'c("red", "white", "blue")': ["red", "white", "blue"],
        'c("red", "red2", "blue", "blue2")': ["red", "red2", "blue", "blue2"],
        'c("Greens", "red")': ["Greens", "red"],
    }
    compare(r, model, lists)
    compare(r, model, quoted("BuGn"), pal_thresh={"cu.summary": 9000}.get(model[1], 0.2))


@pytest.mark.parametrize("seed", range(65, 65 + 5 * int(os.environ.get("PYRPART_SWEEP", "1"))))
@pytest.mark.filterwarnings("ignore:The tree has no split")
def test_random_trees_with_tied_values(r, seed):
    random = np.random.default_rng(seed)
    size, n_values = random.integers(20, 90), (2, 3, 6, 2, 9)[seed % 5]
    data = pd.DataFrame({"x": random.random(size), "y": random.permutation(size) % n_values})
    method = "class" if seed % 5 < 3 else "anova"
    fit = rpart("y ~ x", data, method=method, cp=0, minsplit=6, xval=0)
    theirs = r.value(
        f"{FILLS}fit <- rpart(y ~ x, d, method = '{method}', cp = 0, minsplit = 6, xval = 0);"
        "sapply(c('auto', 'RdBu', 'RdYlGn'), function(p) fills(fit, box.palette = p), USE.NAMES = FALSE)",
        d=data,
    )
    assert [" ".join(node_colours(fit, name).nodes) for name in ("auto", "RdBu", "RdYlGn")] == theirs


def test_a_palette_for_each_class(r):
    lists = {
        'list("Reds", "-Blues", "Greens")': ["Reds", "-Blues", "Greens"],
        'list("pink", "gray", "tan", "red")': ["pink", "gray", "tan", "red"],
    }
    compare(r, MODELS[6], lists)


def test_every_colour_name(r):
    names, codes = r.value("list(colors(), rgb(t(col2rgb(colors())), maxColorValue = 255))")
    assert [to_hex(name) for name in names] == codes
    numbered = r.value("rgb(t(col2rgb(1:10)), maxColorValue = 255)")
    assert [to_hex(number) for number in range(1, 11)] == numbered


def test_other_forms_of_colour():
    forms = ["Light Blue", "gray50", "#ff000080", (1, 0.2, 0), np.int64(1), "transparent", float("nan")]
    assert [to_hex(each) for each in forms] == [
        "#ADD8E6",
        "#7F7F7F",
        "#FF000080",
        "#FF3300",
        "#000000",
        None,
        None,
    ]
    with pytest.raises(ValueError, match=r"box_col: 'lightbleu'.*'lightblue'"):
        to_hex("lightbleu", "box_col")


def test_no_palette_is_white(reliability, titanic):
    for fit in (reliability, titanic):
        for nothing in (0, None, "none"):
            colouring = node_colours(fit, nothing)
            assert set(colouring.nodes) == {"#FFFFFF"} and not colouring.legend


def test_more_classes_than_r_has_colours_for():
    data = pd.DataFrame({"x": np.arange(110) // 10})
    fit = rpart("factor(x) ~ I(x + 0)", data, minsplit=2, cp=0, xval=0)
    legend = node_colours(fit).legend
    assert len(set(legend.values())) == 11
    assert all(map(matplotlib.colors.is_color_like, legend.values()))


def test_bad_palettes(reliability, titanic):
    with pytest.raises(ValueError, match="Did you mean 'RdBu'"):
        node_colours(titanic, "rdbu")
    with pytest.raises(ValueError, match=r"2 entries.*4 classes"):
        node_colours(reliability, ["red", "blue"])
    with pytest.raises(ValueError, match="empty"):
        node_colours(titanic, [])


@pytest.mark.parametrize("cost", [0.2, 4])
def test_with_a_loss_matrix_the_hue_is_the_decision(cost):
    parms = {"loss": [[0, 1], [cost, 0]]}
    fit = rpart("survived ~ .", datasets.load("ptitanic"), parms=parms, cp=0.002, xval=0)
    survived = fit.frame["yval"].to_numpy() == 2
    counts = fit.yval2.to_numpy()[:, 1:3]
    assert (survived != (counts[:, 1] > counts[:, 0])).any()
    red, _, blue = matplotlib.colors.to_rgba_array(node_colours(fit, "BuRd").nodes)[:, :3].T
    assert ((red > blue) == survived).all()
    red, _, blue = matplotlib.colors.to_rgba_array(node_colours(fit, "BuRd", event="died").nodes)[:, :3].T
    assert ((red > blue) != survived).all()
