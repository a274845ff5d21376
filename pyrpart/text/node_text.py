"""What each method says about a node in R's print, summary and text.rpart."""

from collections.abc import Iterable

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.model.model import Model
from pyrpart.rbase.numbers import check_digits, format_g, format_vector, signif
from pyrpart.rbase.printing import format_strings
from pyrpart.text.extra_figures import classes


def format_signif(values: Iterable[float], digits: int) -> list[str]:
    """R's ``format(signif(values, digits))``, which never shows more than 7 digits but in whole numbers."""
    return format_vector(np.array([signif(value, digits) for value in values]))


def _each_g(values: Floats, digits: int) -> list[str]:
    return [format_g(value, digits) for value in values.tolist()]


def _class_parts(fit: Model, rows: Ints) -> tuple[list[str], Floats, Floats, Floats]:
    """The nodes' predicted classes, class weights, class probabilities and shares of the whole."""
    table = classes(fit)
    names = [table.names[at] for at in table.fitted[rows].tolist()]
    return names, table.counts[rows], table.probabilities[rows], fit.tree.value[rows, -1]


def _ratio(top: Floats, bottom: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return top / bottom


def printed_values(fit: Model, digits: int, nsmall: int) -> list[str]:
    """Each node's fitted value, as ``print`` shows it."""
    rows = np.arange(len(fit.tree))
    if own := fit.splitter.own_text("print", fit.tree, rows, digits, False):
        return own
    if fit.splitter.has_classes:
        names, _, probabilities, _ = _class_parts(fit, rows)
        k = probabilities.shape[1]
        flat = probabilities.ravel()
        cells = format_vector(flat, digits, nsmall) if k < 5 else _each_g(flat, 2)
        return [f"{name} ({' '.join(cells[i * k : (i + 1) * k])})" for i, name in enumerate(names)]
    return format_signif(fit.tree.value[:, 0].tolist(), digits)


def _class_summaries(fit: Model, rows: Ints, digits: int) -> list[str]:
    names, counts, probabilities, shares = _class_parts(fit, rows)
    losses = _ratio(fit.tree.dev[rows], fit.tree.wt[0] * shares)
    k = counts.shape[1]
    risk_name = fit.splitter.error_name if fit.splitter.predicts_probabilities else "expected loss"
    pattern = (
        f"  predicted class=%s  {risk_name}=%s  P(node) =%s\n"
        f"    class counts:{' %5g' * k}\n   probabilities:{' %5.3f' * k}"
    )
    heads = zip(format_strings(names), _each_g(losses, digits), _each_g(shares, digits), strict=True)
    return [
        pattern % (*head, *numbers)
        for head, numbers in zip(heads, np.hstack([counts, probabilities]).tolist(), strict=True)
    ]


def summaries(fit: Model, rows: Ints, digits: int) -> list[str]:
    """What ``summary`` says about the nodes at these positions."""
    method = fit.splitter
    tree = fit.tree
    if own := method.own_text("summary", tree, rows, digits, False):
        return own
    if method.has_classes:
        return _class_summaries(fit, rows, digits)
    fitted = _each_g(tree.value[rows, 0], digits)
    risks = _each_g(_ratio(tree.dev[rows], tree.wt[rows]), digits)
    events = _event_counts(fit, rows) if method.has_events else [""] * len(rows)
    return [
        method.summary_pattern.format(yval=yval, risk=risk, events=count)
        for yval, risk, count in zip(fitted, risks, events, strict=True)
    ]


def _event_counts(fit: Model, rows: Ints) -> list[str]:
    """R gives these seven digits, whatever ``digits`` is."""
    return _each_g(fit.tree.value[rows, 1], 7)


def plain_labels(fit: Model, digits: int = 4, use_n: bool = False) -> list[str]:
    """The label that R's ``text.rpart`` gives each node, with its counts if ``use_n``."""
    tree = fit.tree
    digits = check_digits(digits)
    rows = np.arange(len(fit.tree))
    if own := fit.splitter.own_text("text", tree, rows, digits, use_n):
        return own
    sizes = tree.n[rows].tolist()
    if fit.splitter.has_classes:
        names, counts, _, _ = _class_parts(fit, rows)
        heads = format_strings(names)
        tails = ["/".join(_each_g(row, digits)) for row in counts]
    elif fit.splitter.has_events:
        heads = _each_g(tree.value[rows, 0], digits)
        tails = list(map("{}/{}".format, _event_counts(fit, rows), sizes))
    else:
        heads = _each_g(tree.value[rows, 0], digits)
        tails = [f"n={size}" for size in sizes]
    return list(map("{}\n{}".format, heads, tails)) if use_n else heads
