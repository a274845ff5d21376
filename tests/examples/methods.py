"""Two user-written methods, each in Python and in R."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit


class Means:
    """The anova method."""

    def init(self, y, offset, parms, wt):
        return y if offset is None else y - offset, None

    def eval(self, y, wt, parms):
        mean = np.average(y, weights=wt)
        return mean, wt @ (y - mean) ** 2

    def split(self, y, wt, x, parms, continuous):
        mean, total = self.eval(y, wt, parms)
        excess = wt * (y - mean)
        if not continuous:
            codes, level = np.unique(x, return_inverse=True)
            excess, wt = np.bincount(level, excess), np.bincount(level, wt)
            order = np.argsort(excess / wt, kind="stable")
            excess, wt = excess[order], wt[order]
        below, weight = np.cumsum(excess)[:-1], np.cumsum(wt)[:-1]
        goodness = below**2 * (1 / weight + 1 / (wt.sum() - weight)) / total
        return goodness, np.sign(below) if continuous else codes[order]

    def summary(self, yval, dev, wt, ylevel, digits):
        return [f"  mean={mean:.4f}, MSE={error:.4f}" for mean, error in zip(yval, dev / wt, strict=True)]

    def text(self, yval, dev, wt, ylevel, digits, n, use_n):
        return [f"{mean:.1f}" + f" of {size}" * use_n for mean, size in zip(yval, n, strict=True)]


R_MEANS = """local({
  evaluate <- function(y, wt, parms) {
    mean <- weighted.mean(y, wt)
    list(label = mean, deviance = sum(wt * (y - mean)^2))
  }
  list(
    eval = evaluate,
    init = function(y, offset, parms, wt) list(
      y = if (is.null(offset)) y else y - offset, parms = NULL, numresp = 1, numy = 1,
      summary = function(yval, dev, wt, ylevel, digits) sprintf("  mean=%.4f, MSE=%.4f", yval, dev / wt),
      text = function(yval, dev, wt, ylevel, digits, n, use.n)
        paste0(sprintf("%.1f", yval), if (use.n) paste(" of", n))),
    split = function(y, wt, x, parms, continuous) {
      node <- evaluate(y, wt)
      sums <- cbind(wt * (y - node$label), wt)
      if (!continuous) {
        sums <- rowsum(sums, x)
        sums <- sums[order(sums[, 1] / sums[, 2]), , drop = FALSE]
      }
      below <- head(cumsum(sums[, 1]), -1); weight <- head(cumsum(sums[, 2]), -1)
      list(goodness = below^2 * (1 / weight + 1 / (sum(wt) - weight)) / node$deviance,
           direction = if (continuous) sign(below) else as.numeric(rownames(sums)))
    })
})"""


def _intercept(y, wt):
    """The coefficient and deviance of a logistic model of ``y[:, 0]`` with the offset ``y[:, 1]``."""
    event, offset = y.T
    if event.min() == event.max():
        return 20 * (2 * event[0] - 1), 0.0
    coefficient = brentq(lambda b: wt @ (event - expit(b + offset)), -20, 20, xtol=1e-14)
    return coefficient, 2 * wt @ np.logaddexp(0, (1 - 2 * event) * (coefficient + offset))


def _logistic_init(y, offset, parms, wt):
    def summary(yval, dev, wt, ylevel, digits):
        return [f"events={a:.0f}, coef={b:.4f}, deviance={c:.3f}" for a, b, c in np.c_[yval, dev]]

    return {"y": np.c_[y, offset], "parms": 0, "numresp": 2, "numy": 2, "summary": summary}


def _logistic_eval(y, wt, parms):
    coefficient, deviance = _intercept(y, wt)
    return {"label": [y[:, 0].sum(), coefficient], "deviance": deviance}


def _logistic_split(y, wt, x, parms, continuous):
    whole = _intercept(y, wt)[1]

    def divide(low):
        if low.all():
            return 0, -1
        (left, left_deviance), (right, right_deviance) = (_intercept(y[s], wt[s]) for s in (low, ~low))
        return whole - left_deviance - right_deviance, np.sign(left - right)

    if continuous:
        goodness, direction = np.transpose([divide(x <= value) for value in x[:-1]])
    else:
        direction = sorted(np.unique(x), key=lambda code: _intercept(y[x == code], wt[x == code])[0])
        goodness = [divide(np.isin(x, direction[:count]))[0] for count in range(1, len(direction))]
    return {"goodness": goodness, "direction": direction}


#: Logistic regression with an offset, laid out as R does it: a dict of functions that return dicts.
LOGISTIC = {"init": _logistic_init, "eval": _logistic_eval, "split": _logistic_split}

R_LOGISTIC = """local({
  intercept <- function(y, wt, rows = TRUE) {
    event <- y[rows, 1]
    if (all(event == event[1])) return(c(20 * (2 * event[1] - 1), 0))
    model <- glm.fit(matrix(1, length(event)), event, wt[rows], offset = y[rows, 2], family = binomial(),
                     control = list(epsilon = 1e-14, maxit = 100))
    c(model$coefficients, model$deviance)
  }
  list(
    init = function(y, offset, parms, wt) list(
      y = cbind(y, offset), parms = 0, numresp = 2, numy = 2,
      summary = function(yval, dev, wt, ylevel, digits)
        sprintf("events=%.0f, coef=%.4f, deviance=%.3f", yval[, 1], yval[, 2], dev)),
    eval = function(y, wt, parms) {
      model <- intercept(y, wt)
      list(label = c(sum(y[, 1]), model[1]), deviance = model[2])
    },
    split = function(y, wt, x, parms, continuous) {
      whole <- intercept(y, wt)[2]
      divide <- function(low) {
        if (all(low)) return(c(0, -1))
        left <- intercept(y, wt, low); right <- intercept(y, wt, !low)
        c(whole - left[2] - right[2], sign(left[1] - right[1]))
      }
      if (continuous) {
        cuts <- sapply(head(x, -1), function(value) divide(x <= value))
        return(list(goodness = cuts[1, ], direction = cuts[2, ]))
      }
      codes <- sort(unique(x))
      codes <- codes[order(sapply(codes, function(code) intercept(y, wt, x == code)[1]))]
      list(goodness = vapply(seq_along(codes[-1]), function(k) divide(x %in% codes[1:k])[1], 0),
           direction = codes)
    })
})"""
