"""What every picture shares: its axes, and text that stays text."""

import re
import unicodedata
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pyrpart.common.errors import suggestion, warn

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: Keywords that stop matplotlib from reading ``$`` and ``_`` in users' text as mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

#: The colour of a single series of data.
ACCENT = "#2171B5"
#: The colour of what is picked out. Colour-blind readers can tell it from the other.
WARM = "#D55E00"

#: Fonts of Windows, macOS and Linux for the scripts of Asia, which matplotlib's own font lacks.
_ASIAN_FONTS = (
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
    "PingFang SC",
    "Hiragino Sans GB",
    "Apple SD Gothic Neo",
    "Arial Unicode MS",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "Nirmala UI",
    "Leelawadee UI",
)
#: Where those scripts are in Unicode.
_ASIAN = re.compile("[\u0900-\u1cff\u2e80-\U0010ffff]")
_R_FAMILIES = {"sans": "sans-serif", "mono": "monospace"}
#: Hebrew, Arabic and the other scripts that run from right to left.
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
#: A negative number, an exponent or a date, whose parts would change places among such letters.
_SIGNED = re.compile(r"(?<![\w\u202a])-\.?\d[\d.]*(e[-+]\d+)?|(?<![\w.\u202a-])\d[\d.]*(e[-+]\d+|-\d\d-\d\d)")


def font_families(family: str | None, text: str) -> list[str]:
    """The fonts for some text. Matplotlib takes each character from the first that has it."""
    from matplotlib import font_manager, rcParams

    families = list(rcParams["font.family"])
    if family:
        wanted = [_R_FAMILIES.get(family, family)]
        try:
            font_manager.findfont(font_manager.FontProperties(family=wanted), fallback_to_default=False)
            families = wanted + [name for name in families if name not in wanted]
        except ValueError:
            hint = suggestion(family, font_manager.get_font_names())
            warn(f"The font {family!r} is not installed, so pictures use the default one.{hint}")
    if letters := _ASIAN.findall(text):
        # A letter's name starts with that of its script, after which the Noto fonts are named.
        noto = sorted({f"Noto Sans {unicodedata.name(each, '?').split()[0].title()}" for each in letters})
        installed = font_manager.get_font_names()
        families += [name for name in (*noto, *_ASIAN_FONTS) if name in installed]
    return families


def in_reading_order(text: str) -> str:
    """Text in which -5 stays -5 beside Hebrew or Arabic, by Unicode's invisible marks for left to right."""
    return _SIGNED.sub("\u202a\\g<0>\u202c", text) if _RIGHT_TO_LEFT.search(text) else text


def axes_or_new(ax: "Axes | None", size: tuple[float, float] = (6.4, 4.4)) -> "Axes":
    """``ax``, or the axes of a new pyplot figure of ``size`` inches. Given axes, pyplot is not touched."""
    return panels_or_new(None if ax is None else [ax], 1, size)[1][0]


def panels_or_new(axes: Any, count: int, size: tuple[float, float]) -> tuple["Figure", list["Axes"]]:
    """The figure of ``count`` given axes, or a new pyplot figure with that many in a row."""
    from matplotlib.axes import Axes

    if axes is None:
        import matplotlib.pyplot as plt

        axes = plt.subplots(1, count, figsize=size, layout="tight")[1]
    panels = list(np.ravel(axes))
    if len(panels) != count or not all(isinstance(each, Axes) for each in panels):
        wanted = "one matplotlib Axes" if count == 1 else f"a sequence of {count} matplotlib Axes"
        raise TypeError(f"ax must be {wanted}, as plt.subplots(1, {count})[1] is.")
    figure = figure_of(panels[0])
    if count > 1:
        figure._repr_mimebundle_ = partial(_show_once, figure)  # type: ignore[attr-defined]
    return figure, panels


def _show_once(figure: "Figure", **request: Any) -> None:
    """Keep a notebook from showing a figure as a cell's value, and then again as one that is still open.

    IPython calls this as it shows the value. Its inline backend would close the figure after the cell anyway.
    """
    if figure.canvas.manager is not None:
        import matplotlib.pyplot as plt

        if plt.get_backend().endswith("inline"):
            plt.close(figure)


def figure_of(ax: "Axes") -> "Figure":
    """The whole figure, even for axes in a subfigure."""
    return cast("Figure", ax.figure.figure)


def label_axes(
    ax: "Axes", xlab: str | None, ylab: str | None, main: str | None = None, family: str | None = None
) -> None:
    """Finish a chart: set those of the axis labels and title that are given, and the font of all its text."""
    from matplotlib.text import Text

    for setter, text in ((ax.set_xlabel, xlab), (ax.set_ylabel, ylab), (ax.set_title, main)):
        if text is not None:
            setter(str(text), **LITERAL)
    for each in ax.findobj(Text):
        if family or not each.get_text().isascii():
            each.set_fontfamily(font_families(family, each.get_text()))
            each.set_text(in_reading_order(each.get_text()))
