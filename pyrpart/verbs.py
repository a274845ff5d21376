"""Each function that takes a fit, as a method of the fit."""

from typing import TYPE_CHECKING

from pyrpart.deferred import deferred_imports
from pyrpart.model.model import Model

if TYPE_CHECKING:
    from pyrpart.analysis.bootstrap import stability
    from pyrpart.analysis.candidates import candidate_splits
    from pyrpart.analysis.cross_validation import cross_validate
    from pyrpart.analysis.depth import depth_curve
    from pyrpart.analysis.evaluation import evaluate
    from pyrpart.analysis.gains import gains
    from pyrpart.analysis.hazards import compare_survival
    from pyrpart.analysis.leaves import leaf_report
    from pyrpart.analysis.party import plot_party
    from pyrpart.analysis.report.reporting import report
    from pyrpart.analysis.survival import plot_survival, survival_curves
    from pyrpart.exchange.dot import to_dot
    from pyrpart.exchange.sql.query import to_sql
    from pyrpart.exchange.storage.files import save
    from pyrpart.model.forcing import force_split
    from pyrpart.model.predict import predict, residuals
    from pyrpart.model.prune import prune, snip_rpart
    from pyrpart.model.xpred import xpred_rpart
    from pyrpart.plots.classic import plot_rpart, post, text_rpart
    from pyrpart.plots.complexity import plotcp, rsq_rpart
    from pyrpart.plots.partition import plot_partition
    from pyrpart.plots.summaries import meanvar, plot_importance
    from pyrpart.plots.trees import fancy_rpart_plot, prp, rpart_plot
    from pyrpart.text.cp import printcp
    from pyrpart.text.listing import print_rpart
    from pyrpart.text.rules.verbs import rpart_predict, rpart_rules
    from pyrpart.text.splits import labels, path_rpart
    from pyrpart.text.summary import summary
else:
    globals().update(deferred_imports(__file__))


class Verbs(Model):
    """A model with every verb as a method."""

    predict = predict
    rpart_predict = rpart_predict
    residuals = residuals
    prune = prune
    force_split = force_split
    snip = snip_rpart = snip_rpart
    xpred = xpred_rpart = xpred_rpart

    print = print_rpart
    summary = summary
    printcp = printcp
    rules = rpart_rules = rpart_rules
    path = path_rpart = path_rpart
    labels = labels

    plot = rpart_plot = rpart_plot
    prp = prp
    fancy_rpart_plot = fancy_rpart_plot
    plot_rpart = plot_rpart
    text_rpart = text_rpart
    post = post
    plotcp = plotcp
    rsq = rsq_rpart = rsq_rpart
    meanvar = meanvar
    plot_party = plot_party
    plot_partition = plot_partition
    plot_importance = plot_importance

    candidate_splits = candidate_splits
    compare_survival = compare_survival
    cross_validate = cross_validate
    depth_curve = depth_curve
    evaluate = evaluate
    gains = gains
    leaf_report = leaf_report
    plot_survival = plot_survival
    report = report
    stability = stability
    survival_curves = survival_curves

    save = save
    to_dot = to_dot
    to_sql = to_sql
