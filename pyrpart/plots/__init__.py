"""Pictures of a fit, in matplotlib."""

from pyrpart.plots.classic import plot_rpart, post, text_rpart
from pyrpart.plots.complexity import plotcp, rsq_rpart
from pyrpart.plots.partition import plot_partition
from pyrpart.plots.summaries import meanvar, plot_importance
from pyrpart.plots.trees import fancy_rpart_plot, prp, rpart_plot

__all__ = [
    "fancy_rpart_plot",
    "meanvar",
    "plot_importance",
    "plot_partition",
    "plot_rpart",
    "plotcp",
    "post",
    "prp",
    "rpart_plot",
    "rsq_rpart",
    "text_rpart",
]
