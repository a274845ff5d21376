"""The frames that the leaves' charts are drawn in, and the axis that they share."""

import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyrpart.arrays import Floats
from pyrpart.plots.lettering import EM, Font, Ruler, shortened
from pyrpart.plots.palettes import ink
from pyrpart.plots.pieces import Mark, Pen, Piece

#: In layout units: the height of a panel, the space above it, and that inside its top and bottom edges.
_HEIGHT = 120.0
_CLEARANCE = 2.0
_INSET = 6.0
_BACKGROUND = "#F3F5F7"
GRID = Pen("#D9DEE3", width=0.5)
#: The colour of outlines and figures inside a panel, whose background is always pale.
SLATE = "#33404D"


@dataclass(frozen=True)
class Axis:
    """The scale that every leaf's chart shares."""

    title: str
    low: float = 0
    high: float = 1
    log: bool = False
    percent: bool = False

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies. One beyond an end stands at that end."""
        values = np.clip(np.asarray(values, np.float64), self.low, self.high)
        if self.log:
            return np.log(values / self.low) / np.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def ticks(self, most: int = 5) -> dict[float, str]:
        """Round values, at most ``most`` steps apart from end to end, with their text."""
        from matplotlib.ticker import LogLocator, MaxNLocator

        if self.percent:
            return {each: f"{each:.0%}" for each in np.linspace(0, self.high, 5).tolist()}
        locator: Any = MaxNLocator(most, steps=[1, 2, 2.5, 5, 10])
        # Under a factor of ten, a logarithmic axis may hold only one of 1, 2 and 5.
        if self.log and self.high > 10 * self.low:
            locator = LogLocator(subs=(1, 2, 5) if self.high < 300 * self.low else (1,), numticks=most + 2)
        values = locator.tick_values(self.low, self.high).tolist()
        slack = 1e-9 * (self.high - self.low) * (not self.log)
        return {
            each: f"{each + 0.0:,.12g}" for each in values if self.low - slack <= each <= self.high + slack
        }


class Sheet:
    """What the panels of one picture share."""

    def __init__(self, axis: Axis, width: float, family: str | None) -> None:
        self.axis = axis
        self.ticks = axis.ticks()
        self.width = width
        self._family = family
        self._ruler = Ruler()

    def x(self, across: ArrayLike) -> Floats:
        """The place of a share of the way across a panel, from its middle."""
        return (np.asarray(across, np.float64) - 0.5) * self.width

    def y(self, values: ArrayLike) -> Floats:
        """The place of a value, from the top of a panel."""
        return _CLEARANCE + _INSET + (1 - self.axis.share(values)) * (_HEIGHT - 2 * _INSET)

    def text(self, role: str, text: str, colour: str, size: float = 0.75) -> Piece:
        font = Font(size * EM, 1, self._family)
        width, height = self._ruler.size(text, font)
        return Piece(role, width + 1, height + 1, text=text, font=font, colour=colour)

    def axis_labels(self) -> tuple[Piece, ...]:
        """The ticks and the title, placed from the top left corner of the first panel."""
        labels = []
        for value, text in self.ticks.items():
            label = self.text("tick", text, ink())
            labels.append(label.at(-3 - label.width / 2, float(self.y(value))))
        edge = min((label.bounds[0] for label in labels), default=0)
        title = self.text("axis", textwrap.fill(shortened(self.axis.title, 66), 22), ink(), 0.85)
        title = replace(title, width=title.height, height=title.width, turned=True)
        # A title too long for the axis hangs down from its top, where nothing else stands.
        return (*labels, title.at(edge - 3 - title.width / 2, max(_HEIGHT, title.height) / 2 + _CLEARANCE))


class Panel:
    """One leaf's chart. ``across`` is a share of its width, and ``values`` are on the common axis."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self._marks: list[Mark] = []
        self._parts: list[Piece] = []
        heights = np.array([0, 0, _HEIGHT, _HEIGHT]) + _CLEARANCE
        self._marks.append(Mark("panel", np.column_stack([sheet.x([0, 1, 1, 0]), heights]), fill=_BACKGROUND))
        for value in sheet.ticks:
            self.draw("grid", [0, 1], [value, value], GRID)

    def draw(
        self, role: str, across: ArrayLike, values: ArrayLike, pen: Pen, fill: str | None = None
    ) -> None:
        self._marks.append(
            Mark(role, np.column_stack([self.sheet.x(across), self.sheet.y(values)]), pen, fill)
        )

    def box(
        self, role: str, across: tuple[float, float], low: float, high: float, pen: Pen, fill: str
    ) -> None:
        left, right = across
        self.draw(role, [left, right, right, left, left], [low, low, high, high, low], pen, fill)

    def symbol(
        self, role: str, across: float, value: float, outline: Floats, pen: Pen, fill: str | None
    ) -> None:
        """Draw a shape, given in layout units, round a point."""
        centre = np.array([self.sheet.x(across), self.sheet.y(value)])
        self._marks.append(Mark(role, centre + outline, pen, fill))

    def write(self, label: Piece, across: float, y: float) -> None:
        """Place text as near to ``across`` as keeps it inside the panel's width."""
        reach = (self.sheet.width - label.width) / 2
        self._parts.append(label.at(float(self.sheet.x(across).clip(-reach, reach)), y))

    def write_under(self, label: Piece, across: float) -> None:
        self.write(label, across, _CLEARANCE + _HEIGHT + 2 + label.height / 2)

    def piece(self) -> Piece:
        height = max([_CLEARANCE + _HEIGHT, *(part.bounds[3] for part in self._parts)])
        return Piece("chart", self.sheet.width, height, marks=tuple(self._marks), parts=tuple(self._parts))
