"""Sums of the outcome over the rows of each node, which are all that its interval needs."""

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import is_weighted, sums_by, training_if_any
from pyrpart.common.arrays import Floats, Ints
from pyrpart.inference.confusion_and_roc import cross_sums, share
from pyrpart.methods.base import Cases, Method, Totals
from pyrpart.methods.priors_and_losses import true_classes
from pyrpart.model.model import Model, node_moments


class Outcomes:
    """The outcomes of some rows, ready to be summed over the nodes of any tree."""

    def __init__(self, method: Method, cases: Cases) -> None:
        self.method = method
        self.cases = cases
        self.precision = self.amount = np.ones(len(cases.position))
        if method.classes:
            self.truth = true_classes(cases.frame)
        elif method.interval:
            amount, exposure = method.outcomes(cases.frame)
            self.precision = method.precisions(exposure)
            # A node estimates the sum of these amounts over the sum of the precisions.
            self.amount = amount * np.where(exposure > 0, share(self.precision, exposure), 1.0)

    def sums(self, node: Ints, n_nodes: int, weights: Floats) -> Floats:
        """For each node, the weight of each class, or else the weighted amount and precision."""
        if classes := self.method.classes:
            return cross_sums(node, self.truth, weights, (n_nodes, len(classes.labels)))
        return np.column_stack(
            [sums_by(node, weights * each, n_nodes) for each in (self.amount, self.precision)]
        )

    @np.errstate(divide="ignore", invalid="ignore")
    def totals(self, node: Ints, n_nodes: int, repeats: Floats | None = None) -> Totals:
        """Over the rows that end at each node. A bootstrap sample counts each row ``repeats`` times."""
        cases = self.cases
        weights = cases.weights if repeats is None else cases.weights * repeats
        sums = self.sums(node, n_nodes, weights)
        n = np.bincount(node, minlength=n_nodes)
        totals = Totals.of_independent_rows(n, sums_by(node, weights, n_nodes), sums)
        interval = self.method.interval
        amount, precision = self.method.amount_and_precision(sums)
        has_weights = cases.frame.weights is not None
        if has_weights and not cases.weights_are_counts:
            squared_weights = sums_by(node, weights * cases.weights * self.precision, n_nodes)
            totals = totals._replace(unit=share(squared_weights, precision))
        if interval and interval.has_spread:
            deviations = self.amount / self.precision - (amount[:, 0] / precision)[node]
            totals = totals._replace(squares=sums_by(node, weights * self.precision * deviations**2, n_nodes))
        if interval and cases.frame.groups is not None:
            totals = self._with_design_effect(totals, node, cases.frame.groups, repeats)
        elif self.method.may_be_overdispersed and not (has_weights and cases.weights_are_counts):
            # With each row as a group, the sandwich measures the dispersion. One row alone shows none.
            totals = self._with_design_effect(totals, node, np.arange(len(node)), repeats)
            is_unknown = np.isnan(totals.freedom)
            totals.design_effect[is_unknown] = 1.0
            totals.freedom[is_unknown] = np.inf
        return totals

    def _with_design_effect(self, totals: Totals, node: Ints, groups: Ints, repeats: Floats | None) -> Totals:
        """From the sandwich variance, in which each group's residuals in a node are added before squaring."""
        n_nodes = len(totals.n)
        cell, pairs = pd.factorize(groups * n_nodes + node)
        cell_node = pairs % n_nodes
        copies = np.ones(len(pairs))
        if repeats is not None:
            copies[cell] = repeats

        def over_groups(values: Floats | float) -> Floats:
            return sums_by(cell_node, copies * values, n_nodes)

        estimate = self.method.estimate(totals)
        amount, precision = self.method.amount_and_precision(self.sums(cell, len(pairs), self.cases.weights))
        residuals = amount - precision[:, None] * estimate.value[cell_node]
        squared_precision = over_groups(precision) ** 2
        # Unequal groups are worth fewer, and the variance is known to one degree of freedom less than that.
        n_groups = squared_precision / over_groups(precision**2)
        freedom = np.where(over_groups(np.sign(precision)) > 1, np.maximum(n_groups - 1, 1), np.nan)
        # Several classes share one design effect, as in Rao and Scott's first-order correction.
        sandwich = over_groups((residuals**2).sum(axis=1)) / squared_precision * (freedom + 1) / freedom
        independent = estimate.independent_variance.sum(axis=1)
        # Where the outcome does not vary, nothing shows that a group is worth more than one row.
        effect = np.where(independent > 0, sandwich / independent, totals.weight / totals.unit / n_groups)
        # An effect under 1 is far more often chance than real.
        return totals._replace(design_effect=np.maximum(effect, 1), freedom=freedom)


def totals_of(fit: Model, cases: Cases | None, with_descendants: bool = False) -> Totals:
    """Over the cases that end at each node, or else that pass through it.

    None means the training rows, or what a file keeps of them.
    """
    tree = fit.tree
    cases = cases or training_if_any(fit)
    if cases is None:
        totals = recorded_totals(fit)
        has_rows = tree.is_leaf | with_descendants
        return totals._replace(n=totals.n * has_rows, weight=totals.weight * has_rows)
    outcomes = Outcomes(fit.splitter, cases)
    node = cases.position
    totals = outcomes.totals(node, len(tree))
    for depth in reversed(range(tree.depth.max() if with_descendants else 0)):
        node = np.where(tree.depth > depth, tree.parent, np.arange(len(tree)))[node]
        at_depth = tree.depth == depth
        for column, merged in zip(totals, outcomes.totals(node, len(tree)), strict=True):
            column[at_depth] = merged[at_depth]
    return totals


@np.errstate(divide="ignore", invalid="ignore")
def recorded_totals(fit: Model) -> Totals:
    """Over the training rows that pass through each node, from what a model file keeps."""
    tree = fit.tree
    moments = node_moments(fit)
    sums, squares = fit.splitter.recorded_sums(tree, moments)
    totals = Totals.of_independent_rows(tree.n, tree.wt, sums)._replace(squares=squares)
    if is_weighted(tree) and not fit.weights_are_counts:
        unit = np.full(len(tree), np.nan) if moments is None else share(moments[:, 1], moments[:, 0])
        totals = totals._replace(unit=unit)
    if fit.saved_design is not None:
        effect, freedom = np.array([fit.saved_design[number] for number in tree.number.tolist()]).T
        totals = totals._replace(design_effect=effect, freedom=freedom)
    return totals
