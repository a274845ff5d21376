"""R's ``rpart`` and ``rpart.plot`` for Python."""

import importlib
from typing import Any

_HOMES = {
    "errors": "RpartWarning",
    "control": "rpart_control",
    "fitting": "rpart",
    "fit": "Rpart",
    "rbase.random": "set_seed sample runif rnorm",
    "methods.user": "UserMethod",
    "model.predict": "predict residuals",
    "model.prune": "prune snip_rpart",
    "model.xpred": "xpred_rpart",
    "text.summary": "summary",
    "text.cp": "printcp",
    "text.listing": "print_rpart",
    "text.splits": "labels path_rpart",
    "text.rules": "rpart_rules rpart_predict",
    "plots": "rpart_plot prp fancy_rpart_plot plot_rpart text_rpart post plotcp rsq_rpart meanvar "
    "plot_partition plot_importance",
    "analysis": "leaf_report evaluate cross_validate stability survival_curves candidate_splits impurity "
    "depth_curve report plot_survival",
    "exchange.sql": "to_sql",
    "exchange.dot": "to_dot",
    "loading": "load read_rds",
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"pyrpart.{home}"), name)
    raise AttributeError(name)
