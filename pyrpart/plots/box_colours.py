"""The colour of each node's box, as rpart.plot chooses it. Nothing here needs a figure."""

import colorsys
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from pyrpart.common.arrays import Bools, Floats
from pyrpart.common.errors import require, suggestion
from pyrpart.model.model import Model
from pyrpart.plots.options import is_list, recycled
from pyrpart.rbase.colours import to_hex
from pyrpart.rbase.sums import r_quantiles
from pyrpart.text.extra_figures import ClassFigures

WHITE = "#FFFFFF"

# Greens, Blues, Oranges and Reds interpolate the light end of Cynthia Brewer's ColorBrewer schemes.
_RAMPS = {
    "Gy Grays Greys": "FFFFFF F2F2F2 E6E6E6 D9D9D9 CCCCCC BFBFBF B3B3B3 A6A6A6 999999",
    "Gn Greens": "F7FCF5 EEF8EA E5F5E0 D6EFD0 C7E9C0 B4E1AD A1D99B 8ACE88 74C476",
    "Bu Blues": "F7FBFF EAF3FB DEEBF7 D2E3F3 C6DBEF B2D2E8 9ECAE1 84BCDB 6BAED6",
    "Bn Browns": "FFFFFF FAEEE7 F5DED1 F1CEBB ECBFA5 E7B090 E2A17C DE9369 D98657",
    "Or Oranges": "FFF5EB FEEDDC FEE6CE FDDBB8 FDD0A2 FDBF86 FDAE6B FD9D53 FD8D3C",
    "Rd Reds": "FFF5F0 FEEAE1 FEE0D2 FDCDB9 FCBBA1 FCA689 FC9272 FB7E5E FB6A4A",
    "Pu Purples": "FFFBFF FFF4FF FFEDFF FFE3FF FFDAFF FFCBFF FFBDFF FFABFF FF9AFF",
}
_BLUE_TO_YELLOW = "23888E 1F988B 22A884 35B779 54C568 7AD151 A5DB36 D2E21B FDE725"
_RED_TO_GREEN = """
    FF7272 FF7572 FF7872 FF7B72 FF7E72 FF8272 FF8472 FF8872 FF8B72 FF8E72 FF9172 FF9472 FF9772 FF9A72 FF9D72
    FFA072 FFA372 FFA772 FFA972 FFAD72 FFAF72 FFB372 FFB572 FFB972 FFBC72 FFBF72 FFC272 FFC572 FFC872 FFCB72
    FFCE72 FFD172 FFD472 FFD872 FFDB72 FFDE72 FFE172 FFE472 FFE772 FFEA72 FFED72 FFF072 FFF372 FFF672 FFF972
    FFFC72 FEFF72 FCFF72 F8FF72 F5FF72 F2FF72 EFFF72 ECFF72 E9FF72 E6FF72 E3FF72 DFFF72 DDFF72 D9FF72 D7FF72
    D3FF72 D1FF72 CDFF72 CAFF72 C7FF72 C4FF72 C1FF72 BEFF72 BBFF72 B8FF72 B5FF72 B2FF72 AEFF72 ACFF72 A8FF72
    A5FF72 A2FF72 9FFF72 9CFF72 99FF72 96FF72 93FF72 90FF72 8DFF72 8AFF72 86FF72 84FF72 80FF72 7DFF72 7AFF72
    77FF72 74FF72 72FF73 72FF76 72FF79 72FF7D 72FF7F 72FF83 72FF85 72FF89
"""
#: The automatic ramps, by how many classes the nodes predict.
_CLASS_RAMPS = ("Gn", "Bu Gn", "Rd Gy Gn", "Rd Or Gy Gn", "Rd Or Gy Bu Gn", "Rd Or Pu Gy Bu Gn")
_STRONG = {
    "Rd": "#DE2D26",
    "Or": "#F58518",
    "Pu": "#B04FC4",
    "Gy": "#636363",
    "Bu": "#2171B5",
    "Gn": "#31A354",
}

#: Colours from the lowest value to the highest.
Palette = tuple[str, ...]


class Colouring(NamedTuple):
    #: ``#RRGGBB`` for each node, in the order of ``fit.frame``.
    nodes: list[str]
    #: With three classes or more, the colour of each class that a node predicts, by position in the levels.
    legend: dict[int, str]


def _codes(text: str) -> Palette:
    return tuple(f"#{code}" for code in text.split())


#: Shades of one hue, which every class can use whole.
_ONE_HUE = {name: _codes(ramp) for names, ramp in _RAMPS.items() for name in names.split()}
_HALVES = {name: ramp[2:] for name, ramp in _ONE_HUE.items() if len(name) == 2}
PALETTES = {
    **_ONE_HUE,
    **{low + high: _HALVES[low][::-1] + _HALVES[high] for low, high in product(_HALVES, repeat=2)},
    "RdYlGn": _codes(_RED_TO_GREEN),
    "GnYlRd": _codes(_RED_TO_GREEN)[::-1],
    "BlGnYl": _codes(_BLUE_TO_YELLOW),
    "YlGnBl": _codes(_BLUE_TO_YELLOW)[::-1],
}


def tint(colour: str, strength: float) -> str:
    """A ``#RRGGBB`` mixed with white, from 0 for white to 1 for itself."""
    parts = (round(255 - strength * (255 - part)) for part in bytes.fromhex(colour[1:7]))
    return "#" + bytes(parts).hex().upper()


def ink() -> str:
    """The colour of text and lines on the figure's background."""
    from matplotlib import colors, rcParams

    return colors.to_hex(rcParams["text.color"])


def ink_on(fill: str | None, is_bar: bool = False) -> str:
    """The colour of text on a fill, or on the background. On a bar it turns white sooner than on a box."""
    if fill is None:
        return ink()
    red, green, blue, *opacity = bytes.fromhex(fill[1:])
    # Out of 255, as ITU-R BT.601 weighs the three colours. A fill with transparency is never dark.
    brightness = 0.299 * red + 0.587 * green + 0.114 * blue
    return WHITE if not opacity and brightness < (130 if is_bar else 70) else "#000000"


def _palette(spec: Any) -> Palette:
    """A palette's name, a colour, or a list of them."""
    if is_list(spec):
        colours = sum(map(_palette, spec), ())
        require(colours, "box_palette is empty. Give at least one colour, or 0 for none.")
        return colours
    if isinstance(spec, str):
        name = spec.removeprefix("-")
        matches = [name] if name in PALETTES else [each for each in PALETTES if each.startswith(name)]
        if len(matches) == 1:
            return PALETTES[matches[0]] if name == spec else PALETTES[matches[0]][::-1]
    try:
        return (to_hex(spec, "box_palette") or WHITE,)
    except ValueError as error:
        if hint := suggestion(spec, ["auto", *PALETTES]):
            raise ValueError(f"box_palette: {spec!r} is neither a palette nor a colour.{hint}") from error
        raise ValueError(f'{error} Give a palette such as "Blues", or a list of colours.') from None


def _automatic(spec: Any) -> int:
    """1 for ``"auto"``, -1 for ``"-auto"``, else 0."""
    return {"auto": 1, "-auto": -1}.get(spec.lower(), 0) if isinstance(spec, str) else 0


def _diverges(palette: Palette) -> bool:
    """Whether R divides it at the threshold: its first half keeps one hue, which is not the second's."""
    half = len(palette) // 2
    if len(palette) < 3:
        return half == 1
    hues = np.array([colorsys.rgb_to_hsv(*bytes.fromhex(each[1:7]))[0] for each in palette])
    gap = abs(hues[:half].mean() - hues[half:].mean())
    return bool(abs(hues[0] - hues[half - 1]) < 0.1 and gap > max(0.03, 1.5 * hues.std(ddof=1)))


def _by_quantile(values: Floats, *sides: tuple[Bools | bool, Palette]) -> Colouring:
    """Each side is some of the nodes and a palette, whose colours get equal numbers of them."""
    nodes = np.full(len(values), WHITE, object)
    for side, palette in sides:
        known = side & np.isfinite(values)
        if known.any():
            # R's own interpolation, since a value that lies on a bin's edge goes by the last bit.
            shares = np.arange(1.0, len(palette), dtype=np.float64) * (1 / len(palette))
            nodes[known] = np.take(palette, r_quantiles(values[known], shares).searchsorted(values[known]))
    return Colouring(nodes.tolist(), {})


def _hues(count: int, lightness: float, contrast: float) -> list[str]:
    """Evenly spaced hues, every other one lighter by ``contrast`` so that neighbours differ."""
    return [
        to_hex(colorsys.hls_to_rgb(each / count, lightness + contrast * (each % 2), 0.7)) or WHITE
        for each in range(count)
    ]


def distinct_colours(count: int) -> list[str]:
    """A strong colour for each of ``count`` groups, in the hues that `node_colours` gives to many classes."""
    if count > len(_CLASS_RAMPS):
        return _hues(count, 0.38, 0.2)
    return [_STRONG[name] for name in ("Rd Bu" if count == 2 else _CLASS_RAMPS[count - 1]).split()]


def round_ceiling(share: float) -> float:
    """The least end for an axis of shares that holds ``share``, and divides into four round steps.

    >>> round_ceiling(0.15), round_ceiling(0.031), round_ceiling(0.7)
    (0.2, 0.04, 1)
    """
    return next((each for each in (0.004, 0.01, 0.02, 0.04, 0.08, 0.12, 0.2, 0.4, 0.6) if share <= each), 1)


def _of_event(fit: Model, event: Any) -> Floats:
    table = ClassFigures(fit, event)
    return table.probabilities[:, table.event]


def rarer_class(fit: Model) -> Any:
    """The label of the less probable of two classes, whose differences are easier to see. None of more."""
    known = fit.splitter.classes
    assert known is not None
    return known.labels[ClassFigures(fit).probabilities[0].argmin()] if len(known.levels) == 2 else None


def probability_top(fit: Model, event: Any = None) -> float:
    """Where the axis for the event's probability ends: for a probability tree, just above every node."""
    if not fit.splitter.predicts_probabilities:
        return 1
    return round_ceiling(np.nanmax(_of_event(fit, event)))


def _class_ramps(spec: Any, count: int) -> list[Palette]:
    """The colours for each of ``count`` classes, from the least certain node to the most."""
    if direction := _automatic(spec):
        if count <= len(_CLASS_RAMPS):
            return [PALETTES[name] for name in _CLASS_RAMPS[count - 1].split()][::direction]
        shades = [_hues(count, 0.97 - 0.37 * depth, 0.16 * depth) for depth in np.linspace(0, 1, 9)]
        return list(zip(*shades, strict=True))[::direction]
    if is_list(spec):
        ramps = [_palette(each) for each in spec]
        if len(ramps) != 1 and len(ramps) < count:
            raise ValueError(
                f"box_palette has {len(ramps)} entries, but the tree predicts {count} classes. "
                'Give a colour or palette for each, or use "auto".'
            )
        return recycled(ramps, count)
    palette = _palette(spec)
    if palette in _ONE_HUE.values() or palette[::-1] in _ONE_HUE.values():
        return [palette] * count
    starts = [len(palette) * each // count for each in range(count + 1)]
    return [palette[start : max(end, start + 1)] for start, end in pairwise(starts)]


def within_range(values: Floats) -> Floats:
    """Where each value lies from the least, 0, to the greatest, 1. Equal values are all 0."""
    values = np.nan_to_num(values)
    return (values - values.min()) / (np.ptp(values) or 1)


def _by_class(table: ClassFigures, spec: Any, own_range: bool) -> Colouring:
    fitted = table.fitted
    certainty = np.nan_to_num(table.of_fitted(table.probabilities))
    used = np.unique(fitted).tolist()
    ramps = dict(zip(used, _class_ramps(spec, len(used)), strict=True))
    surest = np.nan_to_num(table.probabilities).max(axis=0, initial=np.finfo(float).tiny)
    depth = within_range(certainty) if own_range else certainty / surest[fitted]
    shades = zip(fitted.tolist(), depth, strict=True)
    # Counting from 1 rounds as R does.
    nodes = [ramps[level][int(shade * (len(ramps[level]) - 1) + 1) - 1] for level, shade in shades]
    legend = {level: ramp[-1] for level, ramp in ramps.items()}
    return Colouring(nodes, legend if len(set(legend.values())) > 1 else {})


def class_levels(fit: Model) -> list[str]:
    """The classes of a classification tree, and none for another."""
    return ClassFigures(fit).names if fit.splitter.has_classes else []


def node_colours(
    fit: Model,
    box_palette: Any = "auto",
    pal_thresh: float | None = None,
    values: Floats | None = None,
    event: Any = None,
) -> Colouring:
    """Colour the nodes by their fitted values or, with fewer than three classes, by ``values``.

    The other arguments are those of `rpart_plot`.
    """
    n_classes = len(class_levels(fit))
    own_range = fit.splitter.predicts_probabilities
    by_probability = own_range and values is None and fit.splitter.event_position(event) is not None
    if n_classes > 2 and not by_probability:
        return _by_class(ClassFigures(fit), box_palette, own_range)
    # A class that is singled out is seldom good news, so it is not given R's green.
    hues = "Blues" if by_probability or n_classes != 2 else "BuGn" if event is None else "BuOr"
    direction = _automatic(box_palette)
    palette = PALETTES[hues][::direction] if direction else _palette(box_palette)
    by_event = values is None and (by_probability or n_classes == 2)
    if values is None:
        values = _of_event(fit, event) if by_event else fit.tree.value[:, 0]

    if not (_diverges(palette) or (pal_thresh is not None and is_list(box_palette))):
        if not by_probability:
            return _by_quantile(values, (True, palette))
        steps = (within_range(values) * (len(palette) - 1)).round().astype(np.int64)
        return Colouring([palette[step] for step in steps], {})
    if pal_thresh is not None:
        high = values > pal_thresh
    elif by_probability:
        high = values > values[0]
    elif by_event:
        # R divides at a probability of a half, where a loss matrix may decide otherwise.
        high = ClassFigures(fit).fitted == ClassFigures(fit, event).event
    else:
        known = values[np.isfinite(values)]
        high = values > (0.5 if n_classes == 2 or not len(known) else np.median(known))
    # A middle colour serves both sides.
    half = len(palette) // 2
    return _by_quantile(values, (~high, palette[: len(palette) - half]), (high, palette[half:]))
