"""What `plot_party` and a report's tree share: the client's labels, exact cuts, and the bars of classes."""

from typing import Any

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.model.model import Model
from pyrpart.plots.box_colours import WHITE, distinct_colours, tint
from pyrpart.plots.canvas import ACCENT
from pyrpart.plots.options import Colours, Options, recycled
from pyrpart.rbase.colours import to_hex
from pyrpart.text.conditions import branch_conditions, level_lister, path_conditions, variable_names
from pyrpart.text.exact_words import ExactWords, quoted
from pyrpart.text.extra_figures import ClassFigures
from pyrpart.text.labels import captions
from pyrpart.text.rounding import label_digits

#: R's options for conditions, as our own pictures set them.
OWN_WORDING = {"facsep": ", ", "ge": " ≥ "}
#: The colour of branches and borders.
LINE_COLOUR = "#8A949E"
#: The colour of the classes that are not singled out.
_NEUTRAL = "#C9CFD6"
#: More classes than this cannot be told apart, so the rarest of those that no node predicts share a bar.
_MOST_BARS = 30


def client_words(fit: Model, options: Options, newdata: Any) -> tuple[list[str], list[str], list[str]]:
    """For each node: the variable that it splits on, the condition on the branch into it, and its prediction.

    Cuts are true of the training rows, and of ``newdata``. ``digits`` is the least that a cut gets.
    ``varlen`` and ``faclen`` ask for R's short names.
    """
    tree = fit.tree
    digits = options["digits"]
    exact = ExactWords(fit, newdata, 4 if digits is None else abs(label_digits(digits)))
    signs = {"is": options["eq"], ">=": options["ge"], "<": options["lt"]}
    steps = branch_conditions(fit)
    paths = path_conditions(fit)

    def branch(node: int) -> str:
        step = steps[node - 1]
        variable = fit.variables[step.var]
        if variable.kind == "ordered":
            # Its split has a side for every level, even those that a split above has sent elsewhere.
            step = paths[node][step.var]
        if step.levels is not None and options["faclen"]:
            return level_lister(variable, options["faclen"], options["facsep"])(step.levels)
        [(_, relation, values)] = exact.statements(step)
        if variable.is_factor or variable.kind == "logical":
            return values[0] if len(values) == 1 else options["facsep"].join(map(quoted, values))
        if variable.kind == "number" and variable.whole and not options["roundint"]:
            relation, cut = ("<", step.high) if step.low is None else (">=", step.low)
            values = (variable.cut_text(cut or 0),)
        return signs[relation].lstrip() + values[0]

    names = variable_names(fit, tree.primary_vars, options["varlen"])
    name = [""] * len(tree)
    for node, var in zip(np.flatnonzero(~tree.is_leaf), tree.primary_vars.tolist(), strict=True):
        name[node] = names[var] if options["varlen"] else fit.words_for(names[var])
    values = captions(fit, type=1, extra=0, digits=-3 if digits is None else digits, varlen=options["varlen"])
    return name, ["", *map(branch, range(1, len(tree)))], values.node


class ClassBars:
    """Which classes have a bar of their own, and in what colours."""

    def __init__(self, table: ClassFigures, class_col: Colours = None) -> None:
        count = len(table.names)
        self.table = table
        #: Their positions. Any others share one more bar.
        self.kept = list(range(count))
        if count > _MOST_BARS:
            is_predicted = np.isin(np.arange(table.counts.shape[1]), table.fitted)
            self.kept = sorted(np.lexsort((-table.counts[0], ~is_predicted))[: _MOST_BARS - 1].tolist())
        if class_col is not None:
            colours = {at: to_hex(recycled(class_col, count)[at], "class_col") or WHITE for at in self.kept}
        elif count == 2:
            colours = {at: ACCENT if at == table.event else _NEUTRAL for at in self.kept}
        else:
            colours = dict(zip(self.kept, distinct_colours(len(self.kept)), strict=True))
        #: The name and the colour of each bar.
        self.legend = [(table.names[at], colours[at]) for at in self.kept]
        if len(self.kept) < count:
            self.legend.append((f"{count - len(self.kept):,} others", _NEUTRAL))
        #: The colour of each node's box: a tint of the class that it predicts.
        self.fill = [tint(colours.get(at, _NEUTRAL), 0.35) for at in table.fitted.tolist()]

    def pooled(self, shares: Floats) -> Floats:
        """A column for each bar, from a column for each class."""
        rest = np.delete(shares, self.kept, axis=1).sum(axis=1)
        return np.column_stack([shares[:, self.kept], rest])[:, : len(self.legend)]


def percentage(share: float, high: float = 1) -> str:
    """A share on an axis that ends at ``high``. One that rounds to none or all, and is not, says so.

    >>> percentage(0.003), percentage(0.0312, high=0.08)
    ('<1%', '3.1%')
    """
    decimals = (high <= 0.2) + (high <= 0.02)
    step = 10.0 ** -(2 + decimals)
    if 0 < share <= step / 2:
        return f"<{step:.{decimals}%}"
    return ">99%" if 0.995 <= share < 1 else f"{share:.{decimals}%}"
