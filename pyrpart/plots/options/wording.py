"""The options for what a tree's labels say. The defaults are those of R's ``rpart.plot``."""

from collections.abc import Sequence
from typing import Annotated, Any, TypedDict

from pyrpart.plots.options.declaring import Option
from pyrpart.text.captions import NodeFun, SplitFun


class Kind(TypedDict, total=False):
    type: Annotated[int, Option(2, "Where the labels go, from 0 to 5, as in `rpart_plot`.")]
    extra: Annotated[int | str, Option("auto", "What a node shows besides its value, as in `rpart_plot`.")]


class Conditions(TypedDict, total=False):
    digits: Annotated[
        int | None,
        Option(
            None,
            "Significant digits. A negative number never writes 16e+3. None is 2, with more for a cut\n"
            "that would mislead.",
        ),
    ]
    varlen: Annotated[
        int, Option(0, "The length of names: 0 in full, above 0 to abbreviate, below 0 to truncate.")
    ]
    faclen: Annotated[int, Option(0, "The same for a factor's levels, but 1 writes them as letters.")]
    roundint: Annotated[bool, Option(True, "Round the cuts of predictors that hold only whole numbers.")]
    facsep: Annotated[str, Option(",", "What stands between levels.")]
    eq: Annotated[str, Option(" = ", "What stands between a factor and its levels.")]
    lt: Annotated[str, Option(" < ", 'The sign for "less than".')]
    ge: Annotated[str, Option(" >= ", 'The sign for "at least".')]


class Wording(Conditions, total=False):
    event: Annotated[
        Any, Option(None, "The class whose probability is shown and, of two, shaded. None is the second.")
    ]
    clip_facs: Annotated[bool, Option(False, "Leave the variable's name out of a split on a factor.")]
    clip_right_labs: Annotated[
        bool | Sequence[bool], Option(True, "For types 3 to 5, leave it out of right branches.")
    ]
    clip_left_labs: Annotated[
        bool | Sequence[bool] | None, Option(None, "The same for left branches. None does so for type 5.")
    ]
    under: Annotated[bool, Option(False, "Put what extra adds under the box.")]
    under_percent: Annotated[
        int, Option(2, "Where the percentage goes: 0 on the line before, 1 on its own line, 2 as suits.")
    ]
    xsep: Annotated[
        str | None, Option(None, 'What stands between the figures of extra. None is two spaces or " / ".')
    ]
    prefix: Annotated[str | Sequence[str], Option("", "Text before a node's label.")]
    suffix: Annotated[str | Sequence[str], Option("", "Text after a node's label.")]
    split_prefix: Annotated[str, Option("", "Text before a split's label.")]
    split_suffix: Annotated[str, Option("", "Text after a split's label.")]
    right_split_prefix: Annotated[
        str | None, Option(None, "Text before a right branch's label. None is split_prefix.")
    ]
    right_split_suffix: Annotated[
        str | None, Option(None, "Text after a right branch's label. None is split_suffix.")
    ]
    node_fun: Annotated[
        NodeFun | None,
        Option(
            None,
            "node_fun(fit, labs, digits, varlen) gets each node's label and returns as many. Text after\n"
            "a blank line goes under the box.",
        ),
    ]
    split_fun: Annotated[
        SplitFun | None,
        Option(
            None, "split_fun(fit, labs, digits, varlen, faclen) does the same for the branch into each node."
        ),
    ]
    add_labs: Annotated[bool, Option(True, "Draw the labels. False leaves bare branches.")]
