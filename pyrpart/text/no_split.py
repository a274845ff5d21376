"""Why a tree has no split, and whether a probability tree would have one."""

import numpy as np

from pyrpart.engine.job import Job
from pyrpart.engine.records import NO_FOLDS
from pyrpart.engine.scheduling import growing
from pyrpart.methods.classification import Probability
from pyrpart.model.growing import make_job
from pyrpart.model.model import Model


def probability_leaves(fit: Model, job: Job | None = None, n_jobs: int | None = None) -> int | None:
    """How many leaves ``method="probability"`` gives with a classification tree's rows and settings.

    None if it has no split either, for any other kind of tree, and without the training rows. It grows one
    tree and no folds, so it draws no random number. The fit's own ``job`` spares binning the rows again.
    """
    classes = fit.splitter.classes
    if classes is None or fit.splitter.predicts_probabilities or fit.training is None:
        return None
    frame = fit.training.frame
    job = job or make_job(frame, fit.splitter, fit.control, fit.cost, n_jobs)
    job = job.with_target(Probability.of(classes).target(frame)).with_settings(maxcompete=0)
    with growing(job, NO_FOLDS, n_jobs=n_jobs) as growth:
        leaves = int(np.count_nonzero(growth.main_tree().nodes["right"] == 0))
    return leaves if leaves > 1 else None


def why_no_split(fit: Model, job: Job | None = None, n_jobs: int | None = None) -> str:
    """For a tree that was grown as a root alone. It follows "The tree has no split: "."""
    control = fit.control
    n = int(fit.tree.n[0])
    complexity = float(fit.tree.complexity[0])
    if fit.tree.dev[0] == 0:
        return "the response does not vary, or the root already predicts it at no loss"
    if n < 2 * control.minbucket:
        return f"there are {n} rows, too few for two leaves of minbucket={control.minbucket}"
    if n < control.minsplit:
        return f"there are {n} rows, fewer than minsplit={control.minsplit}"
    if (classes := fit.splitter.classes) and (leaves := probability_leaves(fit, job, n_jobs)):
        risk = "the loss" if classes.has_loss_matrix else "the error from wrong classes"
        return (
            f"nothing lowers {risk} by more than cp={control.cp:g}. That is common when a class is rare, "
            "since a split counts only where it changes the predicted class. "
            f'method="probability" also counts a change in the probabilities, and gives {leaves} leaves here'
        )
    if control.cp < 1 and np.isclose(complexity, control.cp, rtol=1e-12, atol=0) and control.cp:
        return f"no predictor gives an improvement with minbucket={control.minbucket} rows on each side"
    return f"nothing improves the fit by more than cp={control.cp:g}"
