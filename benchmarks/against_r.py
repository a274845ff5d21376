"""Fits and their uses, beside R. Every tree is checked against R's."""

import contextlib
import io

import numpy as np

import pyrpart
from benchmarks.data import FORMULAS, make
from benchmarks.real_tables import EVERYDAY_HELD_BACK, EVERYDAY_TUNING, HELD_BACK, TUNING
from benchmarks.timing import median_seconds, r_seconds, ratio_row, summary_row
from tests.parity.compare import R_DESCRIBE, assert_same_tree

#: What is fitted, the arguments of ``make``, and those of ``rpart``.
FITS = [
    ("100,000 × 20, regression", {}, {}),
    ("100,000 × 20, two classes", {"response": 2}, {}),
    ("100,000 × 20, information", {"response": 2}, {"parms": {"split": "information"}}),
    ("100,000 × 20, ten classes", {"response": 10}, {}),
    ("100,000 × 20, Poisson", {"response": "poisson"}, {}),
    ("100,000 × 20, survival", {"response": "survival"}, {}),
    ("100,000 × 20, integers 0 to 9", {"shape": "integers"}, {}),
    ("100,000 × 20, rounded to 3 decimals, 10% missing", {"shape": "rounded with gaps"}, {}),
    ("100,000 × 20, factors, text, weights, 10% missing", {"shape": "mixed"}, {"weights": "w"}),
    ("100,000 × 20, `cp=0`", {}, {"cp": 0}),
    ("500 × 5,000", {"n": 500, "p": 5000}, {}),
    ("10,000 × 20", {"n": 10_000}, {}),
    ("1,000 × 20", {"n": 1000}, {}),
]


def time_fit(r, work, formula, d, **arguments):
    fit = pyrpart.rpart(formula, d, seed=1, **arguments)
    r.value("NULL", d=d)
    theirs = r_seconds(r, f"set.seed(1); fit <- {fit.call_text}", 0.2)
    assert_same_tree(fit, r.value(f"{R_DESCRIBE}; describe(fit)"), xerror=len(fit.frame) > 1)
    ours = [
        median_seconds(lambda j=j: pyrpart.rpart(formula, d, n_jobs=j, **arguments), 0.2) for j in (None, 1)
    ]
    ratio_row(work, "R", theirs, *ours)
    return theirs / ours[0]


def _default_calls(r, tables, title):
    ratios = []
    for table in tables:
        data = table.load()
        work = f"`{table.item}`, {len(data):,} × {len(table.predictors_in(data))}, {table.method}"
        ratios.append(time_fit(r, work, table.formula, data, method=table.method))
    summary_row(title, "R", ratios)


def everyday_tables(r):
    _default_calls(r, EVERYDAY_TUNING, "The everyday tables that were tuned on")
    _default_calls(r, EVERYDAY_HELD_BACK, "The everyday tables that were held back")


def large_tables(r):
    _default_calls(r, TUNING, "The large tables that were tuned on")
    _default_calls(r, HELD_BACK, "The large tables that were held back")


def small_fits(r):
    for name, formula in [
        ("kyphosis", "Kyphosis ~ Age + Number + Start"),
        ("cu.summary", "Price ~ Mileage + Type + Country"),
    ]:
        time_fit(r, f"`{name}`", formula, pyrpart.datasets.load(name))


def options(r, tables=HELD_BACK):
    """Each option on every table that can take it."""
    ratios = {}
    for table in tables:
        data = table.load()
        # Seeded weights like a survey's.
        data["w"] = np.random.default_rng(0).lognormal(0, 0.5, len(data)).round(4)
        choices = {"weights": {"weights": "w"}, "`cp=0.001`": {"cp": 0.001}}
        if table.method == "class":
            classes = data[table.response].nunique()
            # Sixty-fourths add up to exactly 1, as R demands.
            prior = [64 // classes / 64] * (classes - 1)
            choices["priors"] = {"parms": {"prior": [*prior, 1 - sum(prior)]}}
            choices["information"] = {"parms": {"split": "information"}}
        for name, arguments in choices.items():
            ratio = time_fit(
                r, f"`{table.item}`, {name}", table.formula, data, method=table.method, **arguments
            )
            ratios.setdefault(name, []).append(ratio)
    for name, each in ratios.items():
        summary_row(f"With {name}", "R", each)
    summary_row("With any of these", "R", np.concatenate(list(ratios.values())))


def fits(r):
    for work, shape, arguments in FITS:
        formula = FORMULAS.get(shape.get("response"), "y ~ . - w" if "weights" in arguments else "y ~ .")
        time_fit(r, work, formula, make(**{"n": 100_000, "seed": 11, **shape}), **arguments)


def million(r):
    for work, response in [("regression", "anova"), ("two classes", 2)]:
        time_fit(r, f"1,000,000 × 20, {work}", "y ~ .", make(1_000_000, response=response, seed=11))


def uses(r):
    d = make(100_000, seed=11)
    fit = pyrpart.rpart("y ~ .", d, cp=0, xval=0)
    r.value(f"fit <- {fit.call_text}; NULL", d=d)
    theirs = r_seconds(r, "predicted <- predict(fit, d)")
    np.testing.assert_allclose(fit.predict(d), r.value("predicted"), rtol=1e-9)
    work = f"`predict`, 100,000 rows, {len(fit.frame):,} nodes"
    ratio_row(work, "R", theirs, median_seconds(lambda: fit.predict(d)))

    d = make(12_500, seed=11)
    fit = pyrpart.rpart("y ~ .", d, cp=0, seed=1)
    # R refuses to write more than 1,000 rules.
    smaller = fit.prune(nsplit=990)
    r.value(
        f"set.seed(1); fit <- {fit.call_text}; smaller <- prune(fit, cp); void <- file(nullfile(), 'w')",
        d=d,
        cp=smaller.cptable["CP"].iloc[-1] * (1 + 1e-9),
    )
    for work, tree, action, code in [
        ("xpred_rpart", fit, fit.xpred, "xpred.rpart(fit)"),
        ("prune", fit, lambda: fit.prune(1e-4), "prune(fit, 1e-4)"),
        ("print", fit, lambda: print(fit), "print(fit)"),
        ("printcp", fit, fit.printcp, "printcp(fit)"),
        ("summary", fit, lambda: print(fit.summary()), "summary(fit)"),
        ("rpart_rules", smaller, lambda: print(smaller.rules()), "print(rpart.rules(smaller))"),
    ]:
        theirs = r_seconds(r, f"sink(void); {code}; sink()")
        with contextlib.redirect_stdout(io.StringIO()):
            ours = median_seconds(action)
        ratio_row(f"`{work}`, {len(tree.frame):,} nodes", "R", theirs, ours)
