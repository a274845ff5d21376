"""Every verb on a small and a large table, each on a fresh fit, so that nothing is already worked out."""

import contextlib
import functools
import io
import statistics
import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt

import pyrpart
from benchmarks.real_tables import EVERYDAY_HELD_BACK, HELD_BACK
from benchmarks.timing import duration, median_seconds, row

#: Classes on about a thousand rows and on about 65,000, and survival on 686 and on about 15,000.
_CLASSES = ("OJ", "gss_abortion")
_SURVIVAL = ("gbsg", "covid_testing")


def _drawn(picture):
    picture.figure.savefig(io.BytesIO())
    plt.close("all")


def _class_verbs(folder):
    """Each takes a fit and new rows."""
    return {
        "predict": lambda fit, new: fit.predict(new),
        "rpart_predict(rules=True)": lambda fit, new: fit.rpart_predict(new, rules=True),
        "residuals": lambda fit, _: fit.residuals(),
        "print, printcp and summary": lambda fit, _: (str(fit), fit.printcp(), str(fit.summary())),
        "rules, labels and path": lambda fit, _: (str(fit.rules()), fit.labels(), fit.path(2)),
        "prune and snip": lambda fit, _: (fit.prune("1se"), fit.snip(1)),
        "force_split": lambda fit, _: fit.force_split(1, fit.frame["var"].iloc[0]),
        "xpred_rpart": lambda fit, _: fit.xpred(),
        "candidate_splits": lambda fit, _: fit.candidate_splits(),
        "cross_validate": lambda fit, _: fit.cross_validate(),
        "stability": lambda fit, _: fit.stability(),
        "depth_curve": lambda fit, _: fit.depth_curve(),
        "leaf_report": lambda fit, _: fit.leaf_report(),
        "evaluate(newdata)": lambda fit, new: fit.evaluate(new),
        "evaluate(xval=10)": lambda fit, _: fit.evaluate(xval=10),
        "gains": lambda fit, new: fit.gains(new),
        "rpart_plot": lambda fit, _: _drawn(fit.plot()),
        "plot_party": lambda fit, _: _drawn(fit.plot_party()),
        "plotcp": lambda fit, _: _drawn(fit.plotcp()),
        "plot_importance": lambda fit, _: _drawn(fit.plot_importance()),
        "report, HTML": lambda fit, _: fit.report(folder / "report.html"),
        "report, Word, with newdata": lambda fit, new: fit.report(folder / "report.docx", new),
        "explore": lambda fit, new: fit.explore(new).save(folder / "tree.html"),
        "save and load": lambda fit, _: (fit.save(folder / "fit.json"), pyrpart.load(folder / "fit.json")),
        "to_sql and to_dot": lambda fit, _: (fit.to_sql(), fit.to_dot()),
    }


_SURVIVAL_VERBS = {
    "survival_curves": lambda fit, _: fit.survival_curves(),
    "plot_survival": lambda fit, _: _drawn(fit.plot_survival()),
    "compare_survival": lambda fit, _: fit.compare_survival(),
    "compare_survival(newdata)": lambda fit, new: fit.compare_survival(new),
}


def _on_fresh_fits(verb, grow, new, repeats=3):
    """The median time, after one call that loads what the verb imports."""
    times = []
    for _ in range(repeats + 1):
        fit = grow()
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            verb(fit, new)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def _halves(name):
    """A function that grows a tree of several leaves on half of the table, and the other half."""
    [table] = [each for each in (*EVERYDAY_HELD_BACK, *HELD_BACK) if each.item == name]
    data = table.load()
    grow = functools.partial(pyrpart.rpart, table.formula, data[::2], method=table.method, cp=0.002, seed=1)
    return grow, data[1::2]


def verbs(_r):
    with tempfile.TemporaryDirectory() as folder:
        for names, table in ((_CLASSES, _class_verbs(Path(folder))), (_SURVIVAL, _SURVIVAL_VERBS)):
            halves = [*map(_halves, names)]
            row(
                f"**The fit, on half of {' and '.join(names)}**",
                *(duration(median_seconds(grow)) for grow, _ in halves),
            )
            for name, verb in table.items():
                row(name, *(duration(_on_fresh_fits(verb, *each)) for each in halves))


def corrections(_r):
    """What ``leaf_report`` takes beyond its plain limits, beside the default fit."""
    for title, tables in (("everyday", EVERYDAY_HELD_BACK), ("large", HELD_BACK)):
        ratios = []
        for table in tables:
            grow = functools.partial(pyrpart.rpart, table.formula, table.load(), method=table.method, seed=1)
            if len(grow().frame) > 1:
                plain = _on_fresh_fits(lambda fit, _: fit.leaf_report(correct=False), grow, None)
                corrected = _on_fresh_fits(lambda fit, _: fit.leaf_report(), grow, None)
                ratios.append((corrected - plain) / median_seconds(grow, 0.1))
        row(
            f"The leaves' corrections, on the held-back {title} tables",
            f"{statistics.geometric_mean(ratios):.1f}× the default fit, at most {max(ratios):.1f}×",
        )
