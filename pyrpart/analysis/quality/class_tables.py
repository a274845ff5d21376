"""The tables of a tree with classes: confusion, each class against the rest, ROC curves and cut-offs."""

import numpy as np
import pandas as pd

from pyrpart.analysis.quality.metrics import class_areas, class_totals, confusion_of, prior_shares
from pyrpart.analysis.quality.scored_cases import Ranking, ScoredCases
from pyrpart.inference.confusion import roc_points, share
from pyrpart.methods.priors_and_losses import Classes
from pyrpart.model.model import Model


def class_tables(
    fit: Model, classes: Classes, own: ScoredCases, scored: ScoredCases, event: int | None
) -> dict[str, pd.DataFrame]:
    """The fields of ``Evaluation``. ``own`` has the same rows as ``scored``, in the fit's own tree."""
    labels = classes.labels
    confusion = confusion_of(classes, scored)
    totals = class_totals(classes, scored)
    chances = classes.all_probabilities(scored.value)
    by_class = {
        "n": confusion.table.sum(axis=1),
        "recall": confusion.sensitivity,
        "specificity": confusion.specificity,
        "precision": confusion.precision,
        "auc": class_areas(classes, scored),
    }

    curves = []
    sizes = totals.sum(axis=1)
    for k in range(len(labels)):
        points = chances[:, k], totals[:, k], sizes - totals[:, k]
        if scored is not own:
            ranking = Ranking(fit, own, scored, k)
            points = ranking.scores, ranking.totals(points[1]), ranking.totals(points[2])
        curves.append(roc_points(*points))

    tables = {
        "confusion": pd.DataFrame(confusion.table, labels.rename("observed"), labels.rename("predicted")),
        "by_class": pd.DataFrame(by_class, labels.rename("class")),
        "roc": pd.DataFrame(
            np.hstack(curves).T,
            labels.repeat([len(thresholds) for thresholds, _, _ in curves]).rename("class"),
            ["threshold", "false positive rate", "true positive rate"],
        ),
    }
    if event is not None:
        tables["thresholds"] = _thresholds(classes, scored, Ranking(fit, own, scored, event), event)
    return tables


def _thresholds(classes: Classes, scored: ScoredCases, ranking: Ranking, event: int) -> pd.DataFrame:
    """A row that is flagged is predicted to be the event, and any other the best of the other classes."""
    totals = class_totals(classes, scored)
    loss = classes.all_losses
    expected = classes.all_probabilities(scored.value) @ loss
    expected[:, event] = np.inf
    shares = prior_shares(classes, totals)
    loss_if_passed = (shares * loss.T[expected.argmin(axis=1)]).sum(axis=1)
    loss_if_flagged = shares @ loss[:, event]

    positive = totals[:, event]
    found, false_alarms, flagged_loss, spared_loss = (
        np.append(0, ranking.totals(each).cumsum())
        for each in (positive, totals.sum(axis=1) - positive, loss_if_flagged, loss_if_passed)
    )
    flagged = found + false_alarms
    mean_loss = flagged_loss + (spared_loss[-1] - spared_loss)
    # Of losses that differ by rounding alone, the first flags the fewest rows.
    least = np.argmax(mean_loss <= mean_loss.min() * (1 + 1e-12))
    return pd.DataFrame(
        {
            "threshold": np.append(np.inf, ranking.scores),
            "flagged": flagged / flagged[-1],
            "sensitivity": share(found, found[-1]),
            "specificity": 1 - share(false_alarms, false_alarms[-1]),
            "precision": share(found, flagged),
            "loss": mean_loss,
            "least": np.arange(len(flagged)) == least,
        }
    )
