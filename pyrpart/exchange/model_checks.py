"""What a model from a file must satisfy. The kernels trust their arrays, so all of this comes first."""

import numpy as np

from pyrpart.common.arrays import LEFT, NEITHER, RIGHT
from pyrpart.common.errors import require
from pyrpart.model.model import Model
from pyrpart.model.tree import Tree

#: The most bytes in a model file, or in an R file once it is decompressed.
MAX_BYTES = 1 << 30
#: Far more rows than any data set has, yet safe to add up.
_MAX_COUNT = 1 << 48


def _check_nodes(tree: Tree) -> None:
    columns = tree.number, tree.n, tree.wt, tree.dev, tree.complexity, tree.ncompete, tree.nsurrogate
    require(all(each.shape == (len(tree.value),) for each in columns), "The node columns differ in length.")
    # Depth first, left first: a node is followed by its left child, or by the next right child that is due.
    due = [1]
    previous = 0
    for number in tree.number.tolist():
        if previous and number == 2 * previous:
            due.append(number + 1)
        else:
            require(due and due.pop() == number, f"Node {number} is out of place.")
        previous = number
    require(not due, "The tree lacks a node.")
    for name in ("n", "ncompete", "nsurrogate"):
        counts = getattr(tree, name)
        require(((counts >= 0) & (counts < _MAX_COUNT)).all(), f"A node's {name} is out of range.")
    require(tree.n[0] > 0 and tree.wt[0] > 0, "The root is empty.")
    require((np.isfinite(tree.wt) & (tree.wt >= 0)).all(), "A node's weight is negative or not finite.")
    require(np.isfinite(tree.dev).all(), "A node's risk is not finite.")
    require(not (tree.ncompete + tree.nsurrogate)[tree.is_leaf].any(), "A leaf has splits.")


def _check_splits(model: Model) -> None:
    tree = model.tree
    splits = tree.splits
    count = sum((~tree.is_leaf + tree.ncompete + tree.nsurrogate).tolist())
    columns = splits.var, splits.count, splits.ncat, splits.improve, splits.cut, splits.adj
    require(all(each.shape == (count,) for each in columns), f"The nodes call for {count} splits.")
    require(((splits.var >= 0) & (splits.var < len(model.variables))).all(), "A split has no variable.")
    require(((splits.count >= 0) & (splits.count < _MAX_COUNT)).all(), "A split's count is out of range.")
    on_factor = np.array([each.is_factor for each in model.variables])[splits.var]
    levels = np.array([len(each.levels) for each in model.variables])[splits.var]
    suits = np.where(on_factor, (splits.ncat == levels) & (levels > 1), np.abs(splits.ncat) == 1)
    require(suits.all() and (np.isnan(splits.cut) == on_factor).all(), "A split does not suit its variable.")
    require(splits.sides.shape == (levels.sum(),), "The factor splits do not give each level one direction.")
    require(np.isin(splits.sides, (LEFT, NEITHER, RIGHT)).all(), "A level has an unknown direction.")


def _check_tables(model: Model) -> None:
    n_variables = len(model.variables)
    require(all(0 <= var < n_variables for var in model.importance_by_var), "An importance has no variable.")
    require(model.cost.shape == (n_variables,), "There must be a cost for each variable.")
    widths = {len(row) for row in (model.saved_moments or {}).values()}
    require(widths <= {model.splitter.n_moments}, "The moments do not suit the method.")
    require({len(row) for row in (model.saved_design or {}).values()} <= {2}, "A design effect is misshapen.")
    if model.saved_corrections:
        width = len(model.splitter.classes.labels) + 1 if model.splitter.classes else 1
        suits = all(each.shape == (width,) for each in model.saved_corrections)
        require(suits and model.splitter.interval, "The corrections do not suit the method.")
    require(model.n_omitted >= 0, "The count of omitted rows is negative.")


def _check_forced(model: Model) -> None:
    nodes = [each.node for each in model.forced]
    inner = model.tree.number[~model.tree.is_leaf].tolist() if nodes else []
    require(len(set(nodes).intersection(inner)) == len(nodes), "Each forced split needs its own inner node.")


def checked(model: Model) -> Model:
    """The model, or a ``ValueError`` that names its first fault."""
    _check_nodes(model.tree)
    _check_splits(model)
    model.splitter.check_values(model.tree.value)
    _check_tables(model)
    _check_forced(model)
    return model
