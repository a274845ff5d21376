"""R's colour names and numbers."""

from functools import cache
from numbers import Real
from typing import Any

from pyrpart.common.errors import suggestion

#: What the numbers 1 to 8 mean.
_NUMBERED = ("#000000", "#DF536B", "#61D04F", "#2297E6", "#28E2E5", "#CD0BBC", "#F5C710", "#9E9E9E")

#: X11 names that CSS, and so matplotlib, lacks or gives to another colour.
_UNLIKE_CSS = {
    "gray": "#BEBEBE",
    "green": "#00FF00",
    "grey": "#BEBEBE",
    "lightgoldenrod": "#EEDD82",
    "lightslateblue": "#8470FF",
    "maroon": "#B03060",
    "navyblue": "#000080",
    "purple": "#A020F0",
    "violetred": "#D02090",
}

#: The first of each X11 colour's four shades, as in "red1".
_SHADES = """
    antiquewhite:FFEFDB aquamarine:7FFFD4 azure:F0FFFF bisque:FFE4C4 blue:0000FF brown:FF4040 burlywood:FFD39B
    cadetblue:98F5FF chartreuse:7FFF00 chocolate:FF7F24 coral:FF7256 cornsilk:FFF8DC cyan:00FFFF
    darkgoldenrod:FFB90F darkolivegreen:CAFF70 darkorange:FF7F00 darkorchid:BF3EFF darkseagreen:C1FFC1
    darkslategray:97FFFF deeppink:FF1493 deepskyblue:00BFFF dodgerblue:1E90FF firebrick:FF3030 gold:FFD700
    goldenrod:FFC125 green:00FF00 honeydew:F0FFF0 hotpink:FF6EB4 indianred:FF6A6A ivory:FFFFF0 khaki:FFF68F
    lavenderblush:FFF0F5 lemonchiffon:FFFACD lightblue:BFEFFF lightcyan:E0FFFF lightgoldenrod:FFEC8B
    lightpink:FFAEB9 lightsalmon:FFA07A lightskyblue:B0E2FF lightsteelblue:CAE1FF lightyellow:FFFFE0
    magenta:FF00FF maroon:FF34B3 mediumorchid:E066FF mediumpurple:AB82FF mistyrose:FFE4E1 navajowhite:FFDEAD
    olivedrab:C0FF3E orange:FFA500 orangered:FF4500 orchid:FF83FA palegreen:9AFF9A paleturquoise:BBFFFF
    palevioletred:FF82AB peachpuff:FFDAB9 pink:FFB5C5 plum:FFBBFF purple:9B30FF red:FF0000 rosybrown:FFC1C1
    royalblue:4876FF salmon:FF8C69 seagreen:54FF9F seashell:FFF5EE sienna:FF8247 skyblue:87CEFF
    slateblue:836FFF slategray:C6E2FF snow:FFFAFA springgreen:00FF7F steelblue:63B8FF tan:FFA54F
    thistle:FFE1FF tomato:FF6347 turquoise:00F5FF violetred:FF3E96 wheat:FFE7BA yellow:FFFF00
"""
#: Each shade has this many 31sts of the first one's red, green and blue. Only hot pink's do not.
_STRENGTHS = (31, 29, 25, 17)
_HOT_PINKS = {"hotpink2": "#EE6AA7", "hotpink3": "#CD6090", "hotpink4": "#8B3A62"}


@cache
def _named() -> dict[str, str]:
    from matplotlib.colors import CSS4_COLORS

    named = {name: str(code) for name, code in CSS4_COLORS.items()} | _UNLIKE_CSS
    for percent in range(101):
        named[f"gray{percent}"] = named[f"grey{percent}"] = "#" + f"{int(percent * 2.55 + 0.5):02X}" * 3
    for family in _SHADES.split():
        name, code = family.split(":")
        for shade, strength in enumerate(_STRENGTHS, 1):
            parts = (part * strength // 31 for part in bytes.fromhex(code))
            named[f"{name}{shade}"] = "#" + bytes(parts).hex().upper()
    return named | _HOT_PINKS


def is_rgb(value: Any) -> bool:
    """Whether this is one colour in matplotlib's tuple form, and not several of R's numbered colours."""
    return (
        isinstance(value, tuple)
        and len(value) in (3, 4)
        and all(isinstance(part, Real) and 0 <= float(part) <= 1 for part in value)
    )


def to_hex(colour: Any, argument: str = "colour") -> str | None:
    """A colour of R's or of matplotlib's as ``#RRGGBB`` or ``#RRGGBBAA``, or None for no colour.

    R's meaning wins where the two share a name. 0, None, NaN and ``"transparent"`` are no colour.

    >>> to_hex("gray90"), to_hex("green"), to_hex(2), to_hex("tab:blue"), to_hex(0)
    ('#E5E5E5', '#00FF00', '#DF536B', '#1F77B4', None)
    """
    from matplotlib import colors

    if isinstance(colour, str):
        name = colour.replace(" ", "").lower()
        if name in _named():
            return _named()[name]
        if name in ("none", "transparent"):
            return None
        if name.isdecimal():
            colour = int(name)
    if colour is None or (isinstance(colour, Real) and (colour == 0 or colour != colour)):
        return None
    if isinstance(colour, Real) and float(colour).is_integer() and float(colour) > 0:
        return _NUMBERED[(int(float(colour)) - 1) % len(_NUMBERED)]
    if not colors.is_color_like(colour):
        raise ValueError(f"{argument}: {colour!r} is not a colour.{suggestion(colour, _named())}")
    return colors.to_hex(colour, keep_alpha=colors.to_rgba(colour)[3] < 1).upper()
