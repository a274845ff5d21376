"""What each method says about a node in R's print, summary and text.rpart."""

from collections.abc import Iterable

import numpy as np

from pyrpart.arrays import Floats, Ints
from pyrpart.methods.user import UserWritten
from pyrpart.model.model import Model
from pyrpart.rbase.numbers import check_digits, format_g, format_vector, signif
from pyrpart.rbase.printing import format_strings
from pyrpart.text.outcomes import RATES, classes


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


def user_text(fit: Model, hook: str, rows: Ints, digits: int, use_n: bool = False) -> list[str] | None:
    """What a user-written method's ``print``, ``summary`` or ``text`` says of some nodes, if it has one."""
    method, tree = fit.splitter, fit.tree
    if not isinstance(method, UserWritten) or (describe := getattr(method, hook)) is None:
        return None
    yval = tree.value[rows] if method.width > 1 else tree.value[rows, 0]
    ylevel = list(method.levels) or None
    if hook == "print":
        texts = describe(yval, ylevel, digits)
    else:
        counts = (tree.n[rows], use_n) if hook == "text" else ()
        texts = describe(yval, tree.dev[rows], tree.wt[rows], ylevel, digits, *counts)
    listed = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
    if len(listed) != len(rows):
        raise ValueError(
            f"The method's {hook} must return a string for each of {len(rows)} nodes, not {len(listed)}."
        )
    return list(map(str, listed))


def printed_values(fit: Model, digits: int, nsmall: int) -> list[str]:
    """Each node's fitted value, as ``print`` shows it."""
    rows = np.arange(len(fit.tree))
    if fit.method == "class":
        names, _, chances, _ = _class_parts(fit, rows)
        k, flat = chances.shape[1], chances.ravel()
        cells = format_vector(flat, digits, nsmall) if k < 5 else _each_g(flat, 2)
        return [f"{name} ({' '.join(cells[i * k : (i + 1) * k])})" for i, name in enumerate(names)]
    return user_text(fit, "print", rows, digits) or format_signif(fit.tree.value[:, 0].tolist(), digits)


def _class_summaries(fit: Model, rows: Ints, digits: int) -> list[str]:
    names, counts, chances, shares = _class_parts(fit, rows)
    losses = _ratio(fit.tree.dev[rows], fit.tree.wt[0] * shares)
    k = counts.shape[1]
    pattern = (
        "  predicted class=%s  expected loss=%s  P(node) =%s\n"
        f"    class counts:{' %5g' * k}\n   probabilities:{' %5.3f' * k}"
    )
    heads = zip(format_strings(names), _each_g(losses, digits), _each_g(shares, digits), strict=True)
    return [
        pattern % (*head, *numbers)
        for head, numbers in zip(heads, np.hstack([counts, chances]).tolist(), strict=True)
    ]


def summaries(fit: Model, rows: Ints, digits: int) -> list[str]:
    """What ``summary`` says about the nodes at these positions."""
    if fit.method == "class":
        return _class_summaries(fit, rows, digits)
    if own := user_text(fit, "summary", rows, digits):
        return own
    tree = fit.tree
    fitted = _each_g(tree.value[rows, 0], digits)
    risks = _each_g(_ratio(tree.dev[rows], tree.wt[rows]), digits)
    if fit.method in RATES:
        return [
            f"  events={events},  estimated rate={rate} , mean deviance={risk}"
            for events, rate, risk in zip(_each_g(tree.value[rows, 1], 7), fitted, risks, strict=True)
        ]
    pattern = "  mean={}, MSE={}" if fit.method == "anova" else "  yval={}, mean deviance={}"
    return list(map(pattern.format, fitted, risks))


def plain_labels(fit: Model, digits: int = 4, use_n: bool = False) -> list[str]:
    """The label that R's ``text.rpart`` gives each node, with its counts if ``use_n``."""
    tree, digits, rows = fit.tree, check_digits(digits), np.arange(len(fit.tree))
    if own := user_text(fit, "text", rows, digits, use_n):
        return own
    sizes = tree.n[rows].tolist()
    if fit.method == "class":
        names, counts, _, _ = _class_parts(fit, rows)
        heads, tails = format_strings(names), ["/".join(_each_g(row, digits)) for row in counts]
    elif fit.method in RATES:
        heads = _each_g(tree.value[rows, 0], digits)
        tails = list(map("{}/{}".format, _each_g(tree.value[rows, 1], 7), sizes))
    else:
        heads, tails = _each_g(tree.value[rows, 0], digits), [f"n={size}" for size in sizes]
    return list(map("{}\n{}".format, heads, tails)) if use_n else heads
