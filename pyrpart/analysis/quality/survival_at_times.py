"""Each leaf's predicted survival beside that observed, at some times."""

from typing import Any

import numpy as np
import pandas as pd

from pyrpart.analysis.survival.kaplan_meier import follow_up, node_curves
from pyrpart.inference.confusion import share
from pyrpart.methods.base import Cases
from pyrpart.methods.inputs import times_offset
from pyrpart.methods.priors_and_losses import as_numbers
from pyrpart.model.model import Model


def survival_table(fit: Model, cases: Cases, times: Any) -> pd.DataFrame:
    """``Evaluation.survival``."""
    if not (fit.splitter.has_events and cases.frame.response.kind == "surv"):
        raise ValueError("times is for a survival tree, whose response is Surv(time, status). Leave it out.")
    times = np.unique(as_numbers("times", times))
    if not len(times):
        raise ValueError("times is empty. Give a time, in the unit of the follow-up.")
    cumulative = fit.splitter.cumulative_hazard(times)
    hazard = times_offset(cases.frame, fit.tree.value[cases.position, 0])
    start, stop, _ = follow_up(cases.frame.response.values)

    nodes = np.flatnonzero(cases.total(1.0, len(fit.tree)) > 0)
    order = np.argsort(cases.position, kind="stable")
    bounds = cases.position[order].searchsorted([nodes, nodes + 1]).T
    curves = node_curves(fit, cases, nodes, 0.95, with_descendants=False)
    parts: list[Any] = []
    for (first, last), curve in zip(bounds, curves, strict=True):
        rows = order[first:last]
        weights = cases.weights[rows]
        predicted = [share(weights @ np.exp(-hazard[rows] * each), weights.sum()) for each in cumulative]
        at_risk = [np.count_nonzero((start[rows] < time) & (time <= stop[rows])) for time in times]
        steps = np.column_stack([np.ones(3), [curve.survival, curve.lower, curve.upper]])
        observed = steps[:, curve.time.searchsorted(times, side="right")]
        # Nothing is known of the time after the last row was censored.
        observed[:, (times > curve.time[-1]) & (curve.survival[-1] > 0)] = np.nan
        parts.append([np.full(len(times), len(rows)), at_risk, predicted, *observed])

    index = pd.MultiIndex.from_product([fit.tree.number[nodes], times], names=["node", "time"])
    table = pd.DataFrame(
        np.hstack(parts).T, index, ["n", "at risk", "predicted", "observed", "lower", "upper"]
    )
    return table.astype({"n": np.int64, "at risk": np.int64})
