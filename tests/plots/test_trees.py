"""What the tree pictures say, and where they say it."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from pyrpart import datasets, fancy_rpart_plot, plot_rpart, plotcp, post, prp, rpart, rpart_plot, text_rpart
from tests.plots.rendered import boxes, drawn_faults, texts

TITANIC = "data(ptitanic); fit <- rpart(survived ~ ., ptitanic, cp = 0.02); pdf(NULL); "


def place(ax, text):
    found = next(each for each in ax.texts if each.get_text() == text)
    return ax.transData.transform(found.get_position())


@pytest.mark.parametrize("type", range(6))
@pytest.mark.parametrize(("picture", "name"), [(rpart_plot, "rpart.plot"), (prp, "prp")])
def test_the_text_is_what_r_writes(recorded, titanic, picture, name, type):
    theirs = recorded.value(
        f"{TITANIC} seen <- NULL;"
        "note <- function(x, y, labels, ...) seen <<- c(seen, labels[!is.na(labels)]);"
        f"{name}(fit, type = {type}, yesno = 0, FUN = note); dev.off(); trimws(seen[nzchar(seen)])"
    )
    assert {text.get_text() for text in picture(titanic, type, yesno=0).texts} == set(theirs)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, ""),
        ({"use_n": True, "all": True, "pretty": 0}, ", use.n = TRUE, all = TRUE, pretty = 0"),
        (
            {"fancy": True, "digits": 2, "minlength": 3},
            ", fancy = TRUE, all = TRUE, digits = 2, minlength = 3",
        ),
        ({"splits": False}, ", splits = FALSE"),
    ],
)
def test_text_rpart_writes_what_r_writes(recorded, options, code):
    theirs = recorded.value(
        "fit <- rpart(Price ~ Mileage + Type, cu.summary); pdf(NULL); plot(fit); seen <- NULL;"
        "note <- function(x, y, labels, ...) seen <<- c(seen, labels[!is.na(labels) & !is.na(x)]);"
        f"text(fit, FUN = note{code}); dev.off(); seen"
    )
    fit = rpart("Price ~ Mileage + Type", datasets.load("cu.summary"), xval=0)
    ax = plot_rpart(fit)
    assert text_rpart(fit, wrap=0, **options) is ax
    assert sorted(text.get_text() for text in ax.texts) == sorted(theirs)
    assert len(ax.collections) == 1


@pytest.mark.parametrize("xflip", [False, True])
@pytest.mark.parametrize("left", [False, True])
def test_yes_leads_to_the_rows_that_meet_the_condition(xflip, left):
    ax = prp(rpart("survived ~ sex", datasets.load("ptitanic"), xval=0), faclen=0, xflip=xflip, left=left)
    [question] = texts(ax, "split")
    meets = {"sex = male": "died", "sex = female": "survived"}[question]
    middle = place(ax, question)[0]
    assert (place(ax, "yes")[0] < middle) == (place(ax, meets)[0] < middle) == left
    assert (place(ax, "died")[0] < middle) != xflip


@pytest.mark.parametrize("xflip", [False, True])
def test_a_branch_label_stands_over_its_child(xflip):
    fit = rpart("survived ~ sex", datasets.load("ptitanic"), xval=0)
    ax = prp(fit, 3, faclen=0, clip_right_labs=False, xflip=xflip)
    assert place(ax, "sex = male")[0] == place(ax, "died")[0] != place(ax, "survived")[0]


def test_heights(titanic):
    def heights(**options):
        ax = rpart_plot(titanic, **options)
        return pd.Series(
            [box.get_window_extent().y0 for box in boxes(ax, "node")], titanic.frame.index
        ).round(6)

    assert heights()[[3, 4, 10, 11]].nunique() == 1
    assert heights(yflip=True).idxmin() == 1
    even = heights(fallen_leaves=False)
    assert even[3] == even[2] > even[4] > even[10]
    # The first split removes 161 errors, and the second 3.
    uneven = heights(fallen_leaves=False, uniform=False)
    assert uneven[1] - uneven[2] > 2 * (uneven[2] - uneven[4])


def test_colours_reach_the_artists(titanic):
    ax = rpart_plot(
        titanic, box_col=["gray90", "green"], border_col=2, split_col="navyblue", branch_col="tan3"
    )
    assert [to_hex(box.get_facecolor()) for box in boxes(ax, "node")] == (["#e5e5e5", "#00ff00"] * 4)[:7]
    assert {to_hex(box.get_edgecolor()) for box in boxes(ax, "node")} == {"#df536b"}
    assert {to_hex(text.get_color()) for text in ax.texts if text.get_label() == "split"} == {"#000080"}
    assert {to_hex(colour) for colour in ax.collections[0].get_color()} == {"#cd853f"}


def test_the_legend(reliability, titanic):
    names = ["Much worse", "worse", "average", "better (unused)", "Much better"]
    assert texts(rpart_plot(reliability), "legend") == names
    for ax in (rpart_plot(titanic), prp(reliability), rpart_plot(reliability, legend_x=float("nan"))):
        assert texts(ax, "legend") == []


def test_users_functions_and_numbers(titanic):
    ax = rpart_plot(
        titanic,
        nn=True,
        node_fun=lambda fit, labs, digits, varlen: [f"n {n}\n\nbelow" for n in fit.frame.n],
        split_fun=lambda fit, labs, digits, varlen, faclen: [lab.upper() for lab in labs],
        pal_node_fun=True,
        box_palette=["red", "blue"],
        pal_thresh=500,
    )
    assert texts(ax, "node")[:2] == ["n 1309", "n 843"] and texts(ax, "under") == ["below"] * 7
    assert texts(ax, "split") == ["SEX = MALE", "AGE >= 9.5", "SIBSP >= 3"]
    assert texts(ax, "number") == ["1", "2", "4", "5", "10", "11", "3"]
    assert [to_hex(box.get_facecolor()) for box in boxes(ax, "node")] == ["#0000ff"] * 3 + ["#ff0000"] * 4


def test_wide_branches_follow_the_weights(titanic):
    widths = prp(titanic, branch_type=5, max_depth=1, yesno=0)
    widths.figure.draw_without_rendering()
    male, female = widths.collections[0].get_linewidth()
    assert male / female == pytest.approx(843 / 466)


def test_wrapping_keeps_every_character(cars):
    broken, whole = (texts(rpart_plot(cars, max_depth=4, wrap=wrap), "split") for wrap in (20, 0))
    assert broken != whole
    assert ["".join(text.split()) for text in broken] == ["".join(text.split()) for text in whole]


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", [r"$a_{1$ \frac", "$5_to_$10", "収入 доход", "<b>&"])
def test_names_stay_text(name):
    data = pd.DataFrame({name: [0.5, 1.5, 2.5] * 20, "y": [f"{name}{each}" for each in range(3)] * 20})
    ax = rpart_plot(rpart("y ~ .", data, xval=0), main=name, sub=name)
    assert drawn_faults(ax) == []
    assert texts(ax, "split")[0].startswith(name)
    assert not any(text.get_parse_math() for text in [ax.title, *ax.texts])
    for form in ("svg", "pdf"):
        ax.figure.savefig(io.BytesIO(), format=form)


def test_fancy(titanic):
    ax = fancy_rpart_plot(titanic, "Title", "Caption", palettes=["Greys", "Oranges"])
    assert (ax.get_title(), texts(ax, "sub"), texts(ax, "node")[0]) == (
        "Title",
        ["Caption"],
        "died\n.62  .38\n100%",
    )
    assert len(boxes(ax, "shadow")) == len(boxes(ax, "number")) == 7


def test_text_rpart_leaves_other_pictures_alone(titanic):
    other = rpart_plot(titanic)
    assert text_rpart(titanic) is not other
    assert len(boxes(other, "node")) == 7


def test_post_writes_only_the_file_that_is_named(titanic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert post(titanic).get_title() == "Endpoint = survived"
    post(titanic, filename="tree.ps")
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [b"%!PS"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"box.palette": "Blues"}, TypeError, "Did you mean 'box_palette'"),
        ({"falen_leaves": False}, TypeError, "Did you mean 'fallen_leaves'"),
        ({"type": 6}, ValueError, "type must be"),
        ({"tweak": 0}, ValueError, "tweak must be"),
        ({"branch": 2}, ValueError, "branch must be"),
        ({"max_depth": -1}, ValueError, "max_depth must be"),
        ({"branch_lty": "doted"}, ValueError, "Did you mean 'dotted'"),
        ({"split_col": "darkbleu"}, ValueError, "split_col.*'darkblue'"),
        ({"figsize": 8}, ValueError, "figsize must be"),
        ({"figsize": (0, 3)}, ValueError, "figsize must be"),
        ({"box_palette": "viridis"}, ValueError, "or a list of colours"),
        ({"snip": True}, ValueError, "snip_rpart"),
        ({"ax": "left"}, TypeError, "ax must be"),
    ],
)
def test_a_bad_argument_is_named_and_opens_no_figure(titanic, options, error, message):
    with pytest.raises(error, match=message):
        rpart_plot(titanic, **options)
    assert plt.get_fignums() == []


def test_every_picture_suggests_its_own_arguments(titanic):
    with pytest.raises(TypeError, match=r"text_rpart\(\) has no argument 'use.n'. Did you mean 'use_n'"):
        text_rpart(titanic, **{"use.n": True})
    with pytest.raises(TypeError, match="Did you mean 'minline'"):
        plotcp(titanic, min_line=False)


def test_arguments_that_tune_the_layout_in_r_change_nothing(titanic):
    tuned = rpart_plot(titanic, ycompress=False, Margin=0.1, trace=1, xpd=True)
    assert [text.get_position() for text in tuned.texts] == [
        t.get_position() for t in rpart_plot(titanic).texts
    ]


def test_event_chooses_the_probability_shown(titanic):
    for picture in (rpart_plot, fancy_rpart_plot):
        assert texts(picture(titanic, event="died"), "node")[0] == f"died\n{809 / 1309:.2f}\n100%"
    with pytest.raises(ValueError, match="event names a class"):
        rpart_plot(rpart("Price ~ Type", datasets.load("cu.summary"), xval=0), event="Van")


@pytest.mark.parametrize("picture", [rpart_plot, prp, fancy_rpart_plot, post, text_rpart])
def test_cuts_that_would_read_alike_get_more_digits(picture):
    metres = 3770 + np.arange(100) / 1000
    fit = rpart("y ~ x", {"x": metres, "y": (metres > 3770.03) & (metres < 3770.06)}, xval=0)
    cuts = {float(text.split("=")[-1].split("<")[-1]) for text in texts(picture(fit), "split")}
    assert sorted(cuts) == pytest.approx([3770.03, 3770.06], abs=0.002)


def test_an_explicit_digits_gives_r_s_rounding():
    fit = rpart("y ~ lat", {"lat": 37.7 + np.arange(100) / 1000, "y": np.arange(100) // 60}, xval=0)
    assert texts(rpart_plot(fit, digits=2), "split") == ["lat < 38"]
