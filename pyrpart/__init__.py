"""R's ``rpart`` and ``rpart.plot`` for Python: the same trees, numbers and printout."""

from typing import TYPE_CHECKING

from pyrpart.deferred import deferred_imports

if TYPE_CHECKING:
    from pyrpart import caret, datasets
    from pyrpart.analysis.bootstrap import stability
    from pyrpart.analysis.candidates import candidate_splits
    from pyrpart.analysis.cross_validation import cross_validate
    from pyrpart.analysis.depth import depth_curve
    from pyrpart.analysis.evaluation import evaluate
    from pyrpart.analysis.gains import gains
    from pyrpart.analysis.hazards import compare_survival
    from pyrpart.analysis.impurities import impurity
    from pyrpart.analysis.leaves import leaf_report
    from pyrpart.analysis.party import plot_party
    from pyrpart.analysis.report.reporting import report
    from pyrpart.analysis.survival import plot_survival, survival_curves
    from pyrpart.control import rpart_control
    from pyrpart.errors import RpartWarning
    from pyrpart.exchange.dot import to_dot
    from pyrpart.exchange.sql.query import to_sql
    from pyrpart.exchange.storage.files import save
    from pyrpart.fit_object import Rpart
    from pyrpart.formula import FormulaError
    from pyrpart.loading import load, read_rds
    from pyrpart.methods.user import UserMethod
    from pyrpart.model.forcing import force_split
    from pyrpart.model.predict import predict, residuals
    from pyrpart.model.prune import prune, snip_rpart
    from pyrpart.model.xpred import xpred_rpart
    from pyrpart.plots.classic import plot_rpart, post, text_rpart
    from pyrpart.plots.complexity import plotcp, rsq_rpart
    from pyrpart.plots.partition import plot_partition
    from pyrpart.plots.summaries import meanvar, plot_importance
    from pyrpart.plots.trees import fancy_rpart_plot, prp, rpart_plot
    from pyrpart.rbase.random import rnorm, runif, sample, set_seed
    from pyrpart.rpart_function import rpart
    from pyrpart.splitting import sample_split
    from pyrpart.text.cp import printcp
    from pyrpart.text.listing import print_rpart
    from pyrpart.text.rules.verbs import rpart_predict, rpart_rules
    from pyrpart.text.splits import labels, path_rpart
    from pyrpart.text.summary import summary
else:
    _DEFERRED = deferred_imports(__file__)

    def __getattr__(name: str) -> object:
        if name not in _DEFERRED:
            raise AttributeError(f"module 'pyrpart' has no attribute {name!r}")
        globals()[name] = _DEFERRED[name].load()
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__version__ = "0.2.0"

__all__ = [
    "FormulaError",
    "Rpart",
    "RpartWarning",
    "UserMethod",
    "candidate_splits",
    "caret",
    "compare_survival",
    "cross_validate",
    "datasets",
    "depth_curve",
    "evaluate",
    "fancy_rpart_plot",
    "force_split",
    "gains",
    "impurity",
    "labels",
    "leaf_report",
    "load",
    "meanvar",
    "path_rpart",
    "plot_importance",
    "plot_partition",
    "plot_party",
    "plot_rpart",
    "plot_survival",
    "plotcp",
    "post",
    "predict",
    "print_rpart",
    "printcp",
    "prp",
    "prune",
    "read_rds",
    "report",
    "residuals",
    "rnorm",
    "rpart",
    "rpart_control",
    "rpart_plot",
    "rpart_predict",
    "rpart_rules",
    "rsq_rpart",
    "runif",
    "sample",
    "sample_split",
    "save",
    "set_seed",
    "snip_rpart",
    "stability",
    "summary",
    "survival_curves",
    "text_rpart",
    "to_dot",
    "to_sql",
    "xpred_rpart",
]
