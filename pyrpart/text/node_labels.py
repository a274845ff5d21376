"""The text inside and under the boxes of a picture."""

from typing import Any

import numpy as np

from pyrpart.methods.base import Method
from pyrpart.model.model import Model
from pyrpart.rbase.numbers import as_character
from pyrpart.text.outcomes import (
    EVERY_CLASS,
    Classes,
    classes,
    decimals_text,
    percentages,
    read_extra,
)
from pyrpart.text.wording import label_number, shorten

#: Values of ``extra`` that leave out the fitted class.
_NO_CLASS = (5, 7, 11)


def node_labels(
    fit: Model,
    extra: int | str,
    event: Any,
    under: bool,
    digits: int,
    varlen: int,
    xsep: str | None,
    under_percent: int,
) -> list[str]:
    """Each node's fitted value and extras. Whatever follows a blank line belongs under the box."""
    kind, percent = read_extra(fit, extra, event)
    if under_percent not in (0, 1, 2):
        raise ValueError(f"under_percent must be 0, 1 or 2, not {under_percent!r}.")
    gap = "\n\n" if under else "\n"
    method = fit.splitter
    if method.labels_pictures:
        own = method.own_text("text", fit.tree, np.arange(len(fit.tree)), abs(digits), bool(kind or percent))
        return [label.replace("\n", gap, 1) for label in own or ()]

    if method.has_classes:
        figures = classes(fit, event)
        fitted = shorten([figures.names[each] for each in figures.fitted.tolist()], varlen)
        parts = [] if kind in _NO_CLASS else [fitted]
        parts += [_class_extras(figures, kind, digits, xsep)] if kind else []
    else:
        parts = [[label_number(each, digits) for each in fit.tree.value[:, 0].tolist()]]
        parts += [_count_extras(fit, kind, digits, xsep)] if kind else []
    labels = [gap.join(row) for row in zip(*parts, strict=True)]
    if not percent:
        return labels
    gap = _percent_gap(method, kind, under, under_percent)
    decimals = max(abs(digits) - 2, 0)
    shares = percentages(fit).tolist()
    return [f"{label}{gap}{share:.{decimals}f}%" for label, share in zip(labels, shares, strict=True)]


def _count_extras(fit: Model, kind: int, digits: int, xsep: str | None) -> list[str]:
    """The number of rows, of events, or of both."""
    sizes = [str(n) if digits < 0 else label_number(n, digits) for n in fit.tree.n.tolist()]
    if not fit.splitter.has_events:
        return [f"n={size}" for size in sizes]
    events = [label_number(each, digits) for each in fit.tree.value[:, 1].tolist()]
    if kind == 2:
        return events
    return [(" / " if xsep is None else xsep).join(pair) for pair in zip(events, sizes, strict=True)]


def _class_extras(figures: Classes, kind: int, digits: int, xsep: str | None) -> list[str]:
    """Counts, rates or probabilities."""
    if xsep is None:
        xsep = " / " if kind in (2, 3) else "  "
    if kind == 1:
        return [
            _wrapped([label_number(each, digits) for each in row], xsep) for row in figures.counts.tolist()
        ]
    if kind in (2, 3):
        totals = figures.counts.sum(axis=1)
        correct = figures.of_fitted(figures.counts)
        pairs = zip((correct if kind == 2 else totals - correct).tolist(), totals.tolist(), strict=True)
        return [xsep.join(_count_text(each, digits) for each in pair) for pair in pairs]
    if kind in EVERY_CLASS:
        rows = figures.table(kind).tolist()
        return [_wrapped([decimals_text(each, abs(digits)) for each in row], xsep) for row in rows]
    return [f"{each:.{abs(digits)}f}" for each in figures.single(kind).tolist()]


def _wrapped(items: list[str], xsep: str) -> str:
    """A figure for each class, on lines of four to seven if there are more than six."""
    count = len(items)
    if count <= 12:
        per_line = count if count <= 6 else (count + 1) // 2
    else:
        uneven = 6 if count % 2 == 0 or count % 3 == 0 else 5
        per_line = next((each for each in (7, 6, 5, 4) if count % each == 0), uneven)
    return "\n".join(xsep.join(items[at : at + per_line]) for at in range(0, count, per_line))


def _count_text(count: float, digits: int) -> str:
    """A whole count in full, and a weighted one rounded."""
    return as_character(count) if count.is_integer() else label_number(count, digits)


def _percent_gap(method: Method, kind: int, under: bool, under_percent: int) -> str:
    """What separates the percentage from the text before it."""
    if under_percent == 2:
        short = under and kind in (6, 8, 10) if method.has_classes else kind and not method.has_events
        under_percent = 0 if short else 1
    if under_percent == 0:
        return "  "
    already_under = method.has_classes and kind not in (0, *_NO_CLASS)
    return "\n\n" if under and not already_under else "\n"
