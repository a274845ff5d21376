"""From a model frame to a model."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pyrpart.arrays import Floats, Ints
from pyrpart.control import Control
from pyrpart.engine.forest import NO_FOLDS, Job, grow_forest, make_folds
from pyrpart.engine.growth import Folds, Grown
from pyrpart.engine.ordering import arrange
from pyrpart.engine.parallel import check_jobs
from pyrpart.engine.records import Settings, Target
from pyrpart.engine.subsets import EXACT_LEVELS
from pyrpart.engine.validation import complexity_table, held_out_errors, held_out_values
from pyrpart.errors import first_few, warn
from pyrpart.formula import ModelFrame, Variable
from pyrpart.methods.base import Method
from pyrpart.methods.inputs import engine_weights
from pyrpart.model.cp_table import CpTable
from pyrpart.model.importance import Importance
from pyrpart.model.model import Model, Training
from pyrpart.model.tree import Splits, Tree
from pyrpart.rbase.random import stream_for

AnyModel = TypeVar("AnyModel", bound=Model)

#: Row positions are held in 32 bits.
MAX_ROWS = 2**31 - 1


def make_job(frame: ModelFrame, method: Method, control: Control, cost: Floats, n_jobs: int | None) -> Job:
    """Everything that the engine needs. It can be reused for any folds."""
    check_jobs(n_jobs)
    target = method.target(frame)
    p, n = frame.x.shape
    if n > MAX_ROWS:
        raise ValueError(f"There are {n:,} rows, and the limit is {MAX_ROWS:,}.")
    variables = frame.recipe.variables
    levels = np.array([len(each.levels) if each.kind == "factor" else 0 for each in variables], np.int64)
    settings = Settings(
        max(control.minsplit, 2),
        max(control.minbucket, 1),
        control.cp,
        min(control.maxcompete, p + 2),
        min(control.maxsurrogate, p + 2, 32767),
        control.usesurrogate,
        control.surrogatestyle,
        control.maxdepth,
    )
    data = arrange(_plain(frame.x), levels, _plain(cost), _plain(target.weight), n_jobs)
    return Job(data, Target(*map(_plain, target)), settings, method.adviser(frame))


def _plain(value: Any) -> Any:
    """numba would compile again for an array that is strided, or that unpickling has left read-only."""
    return value.copy() if type(value) is np.ndarray and not value.flags.carray else value


def draw_folds(frame: ModelFrame, xval: int | Sequence[Any], seed: int | None) -> Folds:
    """Random folds as R draws them, or the folds that labels give."""
    n = len(frame.index)
    if isinstance(xval, int):
        stream = stream_for(seed)
        if xval == 0:
            return NO_FOLDS
        label = stream.folds(n, xval)
        count = min(xval, n)
    else:
        if len(xval) not in (n, len(frame.full_index)):
            raise ValueError(f"xval has {len(xval)} fold labels, and there are {len(frame.full_index)} rows.")
        labels = pd.Series(xval)
        codes, distinct = pd.factorize(labels if len(xval) == n else labels.drop(frame.omitted), sort=True)
        if (codes < 0).any():
            raise ValueError(f"xval has no fold label for rows {first_few(frame.index[codes < 0])}.")
        label = codes.astype(np.int64) + 1
        count = len(distinct)
    return make_folds(label, count, engine_weights(frame)) if count > 1 else NO_FOLDS


def grow_model(
    kind: type[AnyModel],
    frame: ModelFrame,
    method: Method,
    control: Control,
    cost: Floats,
    *,
    call_text: str = "",
    seed: int | None = None,
    weights_are_counts: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> AnyModel:
    """Grow and cross-validate a tree, and return it as an instance of ``kind``."""
    job = make_job(frame, method, control, cost, n_jobs)
    variables = frame.recipe.variables
    folds = draw_folds(frame, control.xval if method.has_error else 0, seed)
    trees = grow_forest(job, folds, 0, n_jobs=n_jobs, progress=progress)
    try:
        grown = next(trees)
        root = grown.nodes[0]
        may_be_zero = grown.constant or method.may_have_no_risk
        _check_scale(frame, float(root["risk"]), float(root["weight"]), may_be_zero)
        table = complexity_table(grown.nodes, control.cp)
        if folds is not NO_FOLDS:
            errors = cross_validated_errors(frame, method, job.target, root, table[:, 0], folds, trees)
            table = np.column_stack([table, *errors])
    finally:
        trees.close()
    if grown.approximate.any():
        named = first_few([variables[var].label for var in np.flatnonzero(grown.approximate)])
        warn(
            f"With three or more classes, the best split of more than {EXACT_LEVELS} levels is approximated: "
            f"{named}. Merge levels, or make the factor ordered, for an exact search."
        )

    per_risk = 1 / float(root["risk"]) if root["risk"] else math.nan
    table[:, 0] *= per_risk
    table[:, 2:] *= per_risk
    values = method.node_values(grown.values.reshape(len(grown.nodes), -1), job.target)
    tree = _tree(grown, values, per_risk, variables)
    importance = Importance(tree, variables, method)
    training = Training(frame, grown.ends.astype(np.int64), None if folds is NO_FOLDS else folds.label)
    return kind(
        tree,
        CpTable.from_matrix(table),
        importance,
        frame.recipe,
        method,
        control,
        cost,
        call_text,
        len(frame.omitted),
        training,
        weights_are_counts=weights_are_counts,
        seed=seed,
    )


def cross_validated_errors(
    frame: ModelFrame,
    method: Method,
    target: Target,
    root: np.void,
    complexity: Floats,
    folds: Folds,
    trees: Iterable[Grown],
) -> tuple[Floats, Floats]:
    """The summed held-out error at each complexity, and its standard error, in units of risk."""
    if method.is_compiled:
        return held_out_errors(target, root, complexity, folds, trees)
    # As in R, the first row is pruned well beyond the root's complexity, and the others at a geometric mean.
    first = 10 * complexity[0] if len(complexity) > 1 else math.inf
    with np.errstate(invalid="ignore"):
        thresholds = np.fmin.accumulate(np.append(first, np.sqrt(complexity[:-1] * complexity[1:])))
    values = held_out_values(thresholds, folds, trees, len(method.value_names))
    weights = frame.weights_or_ones
    sums = np.empty(len(thresholds))
    squares = np.empty(len(thresholds))
    for row in range(len(thresholds)):
        errors = np.where(weights > 0, method.row_errors(frame, method.predictions(values[:, row])), 0.0)
        sums[row] = weights @ errors
        squares[row] = weights @ errors**2
    with np.errstate(invalid="ignore"):
        return sums, np.sqrt(np.maximum(squares - sums * sums / weights.sum(), 0))


def _check_scale(frame: ModelFrame, risk: float, weight: float, may_be_zero: bool) -> None:
    """Scores are sums of squares and products, which must neither overflow nor vanish."""
    sizes = (weight,) if may_be_zero and risk == 0 else (weight, abs(risk), abs(risk) * weight)
    if not all(1e-250 < size < 1e250 for size in sizes):
        raise ValueError(
            f"The response {frame.response.label} or the weights are too large or too small to compute with: "
            f"the root's risk is {risk:g} and its weight {weight:g}. Rescale them."
        )


def _tree(grown: Grown, values: Floats, per_risk: float, variables: Sequence[Variable]) -> Tree:
    nodes = grown.nodes
    return Tree(
        nodes["number"],
        nodes["n"],
        nodes["weight"],
        nodes["risk"],
        nodes["complexity"] * per_risk,
        np.maximum(nodes["surrogate"] - nodes["primary"] - 1, 0),
        nodes["n_surrogate"],
        values,
        _splits(grown, variables),
    )


def _splits(grown: Grown, variables: Sequence[Variable]) -> Splits:
    """The engine's splits, with each cut of an ordered factor restated as sides of its levels."""
    found = grown.splits
    sides = grown.sides
    var = found["var"]
    ncat = found["low"]
    cut = found["cut"]
    if any(each.levels for each in variables):
        levels: Ints = np.array([len(each.levels) if each.is_factor else 0 for each in variables])[var]
        if any(each.kind == "ordered" for each in variables):
            below = np.where(ncat * levels, cut, 0).astype(np.int64)
            pairs = np.column_stack([ncat, -ncat]).astype(np.int8)
            sides = pairs.repeat(np.column_stack([below, levels - below]).ravel())
            sides[sides == 0] = grown.sides
        ncat = np.where(levels, levels, ncat)
        cut = np.where(levels, np.nan, cut)
    return Splits(var, found["count"], ncat, found["improve"], cut, found["adj"], sides)
