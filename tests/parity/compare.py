"""Fit a case here and in R, and assert that everything agrees.

Numbers agree to 1e-9, and nothing is allowed for ties. The only things left out are those that R gets
wrong, each named below and tested against an independent calculation in test_differences.py.
"""

import contextlib
import io
from dataclasses import replace

import numpy as np

import pyrpart

R_DESCRIBE = """
describe <- function(fit) list(
  number = as.numeric(row.names(fit$frame)), frame = as.list(fit$frame), splits = fit$splits,
  split_names = rownames(fit$splits), csplit = fit$csplit, cptable = fit$cptable,
  importance = as.list(fit$variable.importance), where = as.numeric(row.names(fit$frame))[fit$where])"""
R_FIT = """
set.seed({seed}); fit <- {call}
draw <- runif(1)
# Where every error is the same, rounding can leave R with the root of a negative number instead of 0.
if (ncol(fit$cptable) == 5) fit$cptable[is.nan(fit$cptable[, 5]) & is.finite(fit$cptable[, 4]), 5] <- 0
set.seed({seed}); crossed <- if ({crossed} && nrow(fit$frame) > 1) xpred.rpart(fit, xval = 3)
{describe}
middle <- fit$cptable[ceiling(nrow(fit$cptable) / 2), "CP"] * (1 + 1e-7)
list(fit = describe(fit), pruned = describe(prune(fit, middle)), middle = middle, draw = draw,
     crossed = crossed, predicted = predict(fit, newdata, type = "matrix"), residuals = residuals(fit))
"""


def close(ours, theirs, what, scale=0.0):
    ours = np.asarray(ours, float)
    assert ours.size == np.size(theirs), f"{what}: {ours.shape} against {np.shape(theirs)}"
    np.testing.assert_allclose(
        ours, np.reshape(theirs, ours.shape), rtol=1e-9, atol=1e-12 * scale, err_msg=what
    )


def _r_crossvalidates_wrongly(fit):
    frame, control = fit.training.frame, fit.control
    can_strand = np.isnan(frame.x).any() or any(each.kind == "factor" for each in fit.variables)
    asymmetric = fit.method == "class" and (fit.parms["loss"] != fit.parms["loss"].T).any()
    return asymmetric or (can_strand and (control.usesurrogate < 2 or control.maxsurrogate == 0))


def _r_splits_noise(theirs):
    """Whether R split a node whose response is constant."""
    frame = theirs["frame"]
    noise = 1e-28 * frame["wt"] * frame["yval"] ** 2
    return any(
        var != "<leaf>" and risk <= limit
        for var, risk, limit in zip(frame["var"], frame["dev"], noise, strict=True)
    )


def assert_same_tree(fit, theirs, xerror=True):
    frame, root_risk = fit.frame, theirs["frame"]["dev"][0]
    assert frame.index.tolist() == theirs["number"].tolist(), "node numbers"
    assert frame["var"].tolist() == theirs["frame"]["var"], "variables"
    for name in ("n", "wt", "dev", "yval", "complexity", "ncompete", "nsurrogate"):
        close(frame[name], theirs["frame"][name], name)
    if fit.yval2 is not None:
        close(fit.yval2, theirs["frame"]["yval2"], "yval2")
    assert fit.where.tolist() == theirs["where"].tolist(), "where"
    columns = 5 if xerror else 3
    close(fit.cptable.iloc[:, :columns], theirs["cptable"][:, :columns], "cptable")
    if len(frame) > 1:
        assert fit.splits.index.tolist() == theirs["split_names"], "split variables"
        close(fit.splits, theirs["splits"], "splits")
        if fit.csplit is not None:
            close(fit.csplit, theirs["csplit"], "csplit")
        assert fit.variable_importance.index.tolist() == list(theirs["importance"]), "order of importance"
        close(
            fit.variable_importance,
            np.concatenate(list(theirs["importance"].values())),
            "importance",
            root_risk,
        )


def printed(fit):
    """What R's ``fit; printcp(fit); summary(fit)`` should show."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        print(fit)
        fit.printcp()
        print(fit.summary())
    return output.getvalue()


def compare(r, case, text=True):
    d, folds = case.data, case.arguments.get("xval")
    newdata = d if case.newdata is None else case.newdata
    pyrpart.set_seed(case.seed)
    fit = pyrpart.rpart(case.formula, d, **case.arguments)
    draw = pyrpart.runif(1)
    for variable in fit.variables:
        if variable.is_factor and variable.label in newdata:
            column = newdata[variable.label]
            newdata = newdata.assign(**{variable.label: column.where(column.isin(variable.levels))})

    sound = not _r_crossvalidates_wrongly(fit)
    # R's xpred.rpart ignores costs, and reads stray memory at a NaN.
    crossed = sound and "cost" not in case.arguments and fit.control.cp >= 0
    code = R_FIT.format(describe=R_DESCRIBE, seed=case.seed, call=fit.call_text, crossed=str(crossed).upper())
    theirs = r.value(code, d=d, newdata=newdata, **({"folds": folds} if np.ndim(folds) else {}))
    if _r_splits_noise(theirs["fit"]) and fit.control.cp <= 0:
        return compare(r, replace(case, arguments={**case.arguments, "cp": 1e-12}), text)

    xerror = sound and len(fit.frame) > 1
    assert_same_tree(fit, theirs["fit"], xerror)
    assert_same_tree(fit.prune(theirs["middle"][0]), theirs["pruned"], xerror)
    assert draw == theirs["draw"], "the state of the random stream"
    close(fit.predict(newdata, "matrix"), theirs["predicted"], "predictions")
    close(fit.residuals(), theirs["residuals"], "residuals", np.abs(fit.y.to_numpy()).max())
    if theirs["crossed"] is not None:
        close(fit.xpred(3, seed=case.seed), theirs["crossed"], "xpred")
    if text and fit.tree.dev[0] > 0:  # R's summary fails on a constant response.
        if not xerror and fit.cptable.shape[1] > 3:
            r.value("fit$cptable[, 4:5] <- errors", errors=fit.cptable.iloc[:, 3:].to_numpy())
        assert printed(fit) == r.text("fit; printcp(fit); summary(fit)")
    return fit
