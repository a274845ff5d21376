"""From a fit to a finished report: choosing a size, judging the fit, and explaining its splits."""

from pyrpart.analysis.bootstrap import stability
from pyrpart.analysis.candidates import candidate_splits
from pyrpart.analysis.cross_validation import cross_validate
from pyrpart.analysis.depth import depth_curve
from pyrpart.analysis.evaluation import evaluate
from pyrpart.analysis.impurities import impurity
from pyrpart.analysis.leaves import leaf_report
from pyrpart.analysis.reporting import report
from pyrpart.analysis.survival import plot_survival, survival_curves

__all__ = [
    "candidate_splits",
    "cross_validate",
    "depth_curve",
    "evaluate",
    "impurity",
    "leaf_report",
    "plot_survival",
    "report",
    "stability",
    "survival_curves",
]
