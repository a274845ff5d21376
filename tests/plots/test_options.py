"""Each option is declared once, and editors, help() and the pictures all agree on it."""

import inspect
import typing

import pytest

import pyrpart
from pyrpart.plots.options import IGNORED, WORDING, Options, settled
from pyrpart.text.labels import captions

PICTURES = ["rpart_plot", "prp", "fancy_rpart_plot", "plot_rpart", "text_rpart", "post", "plot_party"]


def drawn(ax):
    words = [(text.get_text(), text.get_position(), text.get_color()) for text in ax.texts]
    return words, [(box.get_facecolor(), box.get_edgecolor()) for box in ax.patches], ax.get_title()


@pytest.mark.parametrize("name", PICTURES)
def test_editors_and_help_see_the_same_options(name):
    picture = getattr(pyrpart, name)
    [group] = typing.get_args(inspect.unwrap(picture).__annotations__["options"])
    parameters = inspect.signature(picture).parameters
    assert set(group.__annotations__) < set(parameters)
    assert not IGNORED & set(parameters)
    for option in group.__annotations__:
        entry, meaning = picture.__doc__.split(f"\n{option} : ")[-1].splitlines()[:2]
        assert entry.endswith(f"default {parameters[option].default!r}")
        assert meaning.startswith("    ") and len(meaning) > 10


def test_prp_shows_every_option():
    assert set(inspect.signature(pyrpart.prp).parameters) == {"fit", "ax", *Options.__annotations__}


@pytest.mark.parametrize("name", PICTURES)
def test_the_defaults_shown_are_the_defaults_used(titanic, name):
    picture = getattr(pyrpart, name)
    _, *parameters = inspect.signature(picture).parameters.values()
    spelt_out = picture(titanic, **{each.name: each.default for each in parameters})
    assert drawn(spelt_out) == drawn(picture(titanic))


def test_a_picture_is_worded_as_captions_are(titanic):
    options = settled({})
    for name in WORDING:
        assert options[name] in (None, inspect.signature(captions).parameters[name].default)


def test_post_takes_the_arguments_of_r_s_device(titanic):
    ax = pyrpart.post(titanic, width=9, height=8, pointsize=8, paper="a4", horizontal=False)
    assert ax.figure.get_size_inches() == pytest.approx([9, 8])
    assert ax.texts[0].get_fontsize() == pytest.approx(8)
    assert pyrpart.plotcp(pyrpart.rpart("y ~ x", {"x": range(40), "y": range(40)}, seed=1), las=2).lines


@pytest.mark.parametrize(
    ("name", "argument", "advice"),
    [
        ("rpart_plot", "height", "figsize="),
        ("prp", "FUN", "node_fun="),
        ("plotcp", "cex.lab", "tick_params"),
        ("plot_importance", "res", "savefig"),
        ("plot_party", "gp", "cex="),
        ("plot_party", "data", "newdata="),
        ("plot_partition", "data", "newdata="),
    ],
)
def test_an_argument_that_we_lack_says_what_to_write(titanic, name, argument, advice):
    with pytest.raises(TypeError, match=advice):
        getattr(pyrpart, name)(titanic, **{argument: 1})
