"""Cross-validated predictions."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import keywords
from pyrpart.engine.cart.xval import held_out_values
from pyrpart.engine.scheduling import growing
from pyrpart.model.control import read_folds
from pyrpart.model.forcing import forced_part
from pyrpart.model.growing import draw_labels, folds_of, make_job
from pyrpart.model.model import Model

#: The most numbers that a result may hold: 8 GB of them.
MAX_CELLS = 10**9


def _complexities(fit: Model, cp: ArrayLike | None) -> Floats:
    if cp is None:
        table = fit.subtrees.cp
        with np.errstate(invalid="ignore"):
            return np.append((1 + table[0]) / 2, np.sqrt(table[:-1] * table[1:]))
    values = np.ravel(cp)
    if values.dtype.kind not in "fiu" or not len(values) or np.isnan(values).any():
        raise ValueError(f"cp must be one or more numbers, not {cp!r}.")
    return values.astype(np.float64)


@keywords()
def xpred_rpart(
    fit: Model,
    xval: Any = 10,
    cp: ArrayLike | None = None,
    return_all: bool = False,
    *,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Any:
    """Each training row's prediction by a tree that was grown without it, at each complexity.

    Parameters
    ----------
    fit : Rpart
    xval : int or sequence, default 10
        The number of folds, or each row's fold label.
    cp : float or sequence, optional
        In any order. By default, one from within the range of each row of the cp table. The folds' trees
        are grown with the fit's own settings, so a value below the fit's ``cp`` adds no splits.
    return_all : bool, default False
        Give every value of the node, not just the first. For classes these are the class's number, the
        class weights, and their sum adjusted by the priors. A probability tree has the classes'
        probabilities before that sum.
    seed, n_jobs, progress
        As in ``rpart``.

    Returns
    -------
    pandas.DataFrame or numpy.ndarray
        A row for each case and a column for each ``cp``. If ``return_all`` is set and nodes have several
        values, an array of cases by ``cp`` by values.

    Raises
    ------
    ValueError
        If there are fewer than two folds, or the model has no training rows.

    See Also
    --------
    evaluate : Cross-validated metrics.
    cross_validate : The error of each size, over many sets of folds.

    References
    ----------
    Therneau, T. and Atkinson, E. An Introduction to Recursive Partitioning Using the RPART Routines. A
    vignette of R's package rpart.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, xpred_rpart
    >>> fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"))
    >>> xpred_rpart(fit, seed=1).shape
    (60, 4)
    """
    frame = fit.require_training("xpred_rpart").frame
    cps = _complexities(fit, cp)
    job = make_job(frame, fit.splitter, fit.control, fit.cost, n_jobs, forced_part(fit))
    columns = job.inputs.target.width if return_all else 1
    if len(frame.index) * len(cps) * columns > MAX_CELLS:
        raise ValueError(
            f"{len(frame.index):,} rows by {len(cps):,} values of cp is more than the limit of {MAX_CELLS:,} "
            "predictions. Pass fewer values as cp."
        )
    labels = draw_labels(frame, read_folds(xval), seed)
    if labels is None:
        raise ValueError("xval must give at least two folds.")
    # A NaN, which cp=-inf leaves in the table, takes a row no further than the value before it.
    thresholds = (np.fmin.accumulate(cps) if cp is None else cps) * fit.tree.dev[0]
    thresholds[np.isnan(thresholds)] = np.inf
    folds = folds_of(frame, labels)
    with growing(
        job, folds, with_main_tree=False, exact_values=True, n_jobs=n_jobs, progress=progress
    ) as growth:
        values = held_out_values(growth, len(labels), thresholds, columns)
    values = fit.splitter.fold_values(values, job.inputs.target)
    return values if columns > 1 else pd.DataFrame(values[:, :, 0], frame.index, cps, copy=False)
