"""caret's ``varImp``."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.caret.training import Train
from pyrpart.common.errors import keywords, positive_count
from pyrpart.model.model import Model
from pyrpart.model.router import runs
from pyrpart.plots.canvas import ACCENT, axes_or_new, finish_axes, named_rows
from pyrpart.plots.lettering import shortened
from pyrpart.rbase.collation import sort_text
from pyrpart.rbase.numbers import format_vector
from pyrpart.rbase.printing import matrix_lines
from pyrpart.rbase.random import stream_for
from pyrpart.rbase.sums import r_group_sums

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: How many variables R prints.
_TOP = 20


@dataclass(frozen=True, eq=False, repr=False)
class VarImp:
    """What ``var_imp`` returns for a result of ``train``. It prints as R's does."""

    #: The column ``Overall``, by variable.
    importance: pd.DataFrame

    def _ranked(self, top: int) -> pd.Series:
        """The largest first. R breaks ties at random, and later draws of a script depend on that."""
        overall = self.importance["Overall"]
        ranked = overall.iloc[np.argsort(-overall.to_numpy(), kind="stable")]
        tied = ranked.duplicated(keep=False).to_numpy()
        draws = np.zeros(len(ranked))
        draws[tied] = stream_for(None).uniform(int(tied.sum()))
        return ranked.iloc[np.lexsort((draws, -ranked.to_numpy()))[:top]]

    def __repr__(self) -> str:
        shown = self._ranked(_TOP)
        lines = ["rpart variable importance", ""]
        if len(shown) < len(self.importance):
            lines += [f"  only {_TOP} most important variables shown (out of {len(self.importance)})", ""]
        table = matrix_lines([format_vector(shown.tolist(), 4)], list(shown.index), ["Overall"])
        return "\n".join([*lines, *table])

    @keywords()
    def plot(self, top: int = _TOP, *, ax: "Axes | None" = None) -> "Axes":
        """The ``top`` variables as a dot chart, with the most important first."""
        shown = self._ranked(positive_count("top", top))
        places = range(len(shown))
        ax = axes_or_new(ax, (6.4, 1.3 + 0.28 * max(len(shown), 3)))
        ax.hlines(places, 0, shown, color=ACCENT, linewidth=1.2)
        ax.plot(shown, places, "o", color=ACCENT, clip_on=False)
        named_rows(ax, [shortened(name, 40) for name in shown.index]).set_xlim(left=0)
        finish_axes(ax, "Importance", None)
        return ax


def _summed_improvements(fit: Model, competes: bool, surrogates: bool) -> pd.Series:
    tree = fit.tree
    inner = ~tree.is_leaf
    primary = tree.primary[inner]
    counted = np.append(
        runs(primary, 1 + tree.ncompete[inner] * bool(competes)),
        runs(primary + 1 + tree.ncompete[inner], tree.nsurrogate[inner] * bool(surrogates)),
    )
    variables = tree.splits.var[counted]
    labels = [each.label for each in fit.variables]
    totals = pd.Series(r_group_sums(tree.splits.improve[counted], variables, len(labels)), labels)
    # R lists the variables that appear alphabetically, and then the others as the formula has them.
    appearing = sort_text({labels[at] for at in variables.tolist()})
    return totals[list(dict.fromkeys([*appearing, *labels]))]


# nonpara chooses a filter for a model that has no importance of its own, and a tree has.
@keywords(ignored=("nonpara",), instead={"use_model": "The importance is always the tree's own."})
def var_imp(object: Any, *, scale: bool = True, competes: bool = True, surrogates: bool = False) -> Any:
    """Variable importance as caret's ``varImp`` defines it: the sum of ``improve`` over a variable's splits.

    It counts splits that only competed, and ``fit.variable_importance`` counts surrogates, so they rank
    variables differently.

    Parameters
    ----------
    object : Rpart, or a result of ``train``
    scale : bool, default True
        For a result of ``train``: whether to rescale from 0 for the least important to 100 for the most.
    competes : bool, default True
        Whether competing splits count.
    surrogates : bool, default False
        Whether surrogate splits count, each by its agreement.

    Returns
    -------
    pandas.DataFrame or VarImp
        For a fit, the column ``Overall`` by variable. For a result of ``train``, an object that holds that
        table as ``importance``, prints it ranked, and has ``plot``.

    Raises
    ------
    TypeError
        If ``object`` is neither.

    See Also
    --------
    pyrpart.Rpart.variable_importance, pyrpart.stability

    Notes
    -----
    A node's own split counts by its ``improve``, and so do up to four that lost to it. In a regression tree,
    ``improve`` is a share of that node's deviance, so a small node counts as much as the root.
    ``fit.variable_importance`` adds up the gain in deviance itself, and gives each surrogate that gain times
    its adjusted agreement.

    As in R, printing or plotting the importance of a result of ``train`` puts ties in random order. That
    draws from the stream of ``set_seed``.

    R fails on a tree with no split or with equal scores. It also lists a name such as ``log(x)`` twice, which
    shifts its scale. Neither happens here.

    Examples
    --------
    >>> from pyrpart import datasets, rpart
    >>> fit = rpart("Kyphosis ~ Age + log(Start)", datasets.load("kyphosis"))
    >>> var_imp(fit)["Overall"].round(3).to_dict()
    {'Age': 5.896, 'log(Start)': 8.865}
    """
    if isinstance(object, Model):
        return _summed_improvements(object, competes, surrogates).to_frame("Overall")
    if not isinstance(object, Train):
        raise TypeError(f"var_imp() needs a result of rpart() or train(), not a {type(object).__name__}.")
    overall = _summed_improvements(object.final_model, competes, surrogates)
    if scale:
        spread = overall.max() - overall.min()
        # Where all are equal, R divides 0 by 0. They are then all the most important, or all unused.
        overall = (overall - overall.min()) / spread * 100 if spread else 100.0 * (overall > 0)
    return VarImp(overall.to_frame("Overall"))
