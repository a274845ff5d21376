"""Calls every public name of an installation that lacks the test extras, from outside the checkout.

    python installed.py [all]

Each name is called by the examples in its docstring. Without ``all``, no extra is installed, and a feature
that needs one must say so.
"""

import contextlib
import doctest
import importlib
import importlib.util
import inspect
import sys
from pathlib import Path

import matplotlib.pyplot as plt

import pyrpart

HAS_EXTRAS = sys.argv[1:] == ["all"]
EXTRAS = ("sklearn", "rds", "sql", "word")
R_FILE = Path(__file__).parents[1] / "tests/exchange/fixtures/workspace.RData"

assert "site-packages" in pyrpart.__file__
assert not any(importlib.util.find_spec(name) for name in ("numba", "pytest", "pyarrow"))


def extra_named_by(error):
    """The extra that an error asks for, if it is right to ask."""
    if HAS_EXTRAS or not isinstance(error, ImportError):
        return None
    return next((each for each in EXTRAS if f'"{each}"' in str(error) and "extra" in str(error)), None)


def public_names():
    modules = [pyrpart, pyrpart.caret, pyrpart.datasets]
    names = {f"{each.__name__}.{name}": getattr(each, name) for each in modules for name in each.__all__}
    if HAS_EXTRAS:
        estimators = importlib.import_module("pyrpart.sklearn")
        names |= {name: getattr(estimators, name) for name in ("RpartClassifier", "RpartRegressor")}
    return {name: each for name, each in names.items() if not inspect.ismodule(each)}


def run_examples(name, public):
    tests = [each for each in doctest.DocTestFinder().find(public, name) if each.examples]
    assert tests, f"{name} has no example"
    for test in tests:
        try:
            doctest.DebugRunner(verbose=False).run(test)
        except doctest.UnexpectedException as failure:
            if not extra_named_by(failure.exc_info[1]):
                raise failure.exc_info[1] from None
        except doctest.DocTestFailure as failure:
            sys.exit(f"{test.name}: {failure.example.source}gave\n{failure.got}")
        plt.close("all")


def use_results(fit):
    """Results print, show in a notebook, plot and give LaTeX."""
    analyses = [fit.evaluate(), fit.gains(), fit.cross_validate(2), fit.depth_curve(), fit.stability(3)]
    tables = [fit.rules(), fit.leaf_report(), fit.candidate_splits()]
    for result in (fit, fit.summary(), fit.explore(), *analyses, *tables):
        assert str(result) and result._repr_html_()
    for result in analyses:
        result.plot()
    for table in (*tables, *(result.table for result in analyses)):
        assert r"\begin{tabular}" in table.to_latex()
    assert "<svg" in fit.report("report.html").read_text("utf-8")
    assert "<script>" in fit.explore().save("tree.html").read_text("utf-8")
    assert fit.report("report.md").stat().st_size


def use_extras(fit):
    features = {
        "sklearn": lambda: importlib.import_module("pyrpart.sklearn"),
        "rds": lambda: pyrpart.read_rds(R_FILE),
        "sql": fit.to_sql,
        "word": lambda: fit.report("report.docx"),
    }
    for extra in EXTRAS:
        try:
            features[extra]()
        except ImportError as error:
            assert extra_named_by(error) == extra, error
        else:
            assert HAS_EXTRAS, f"{extra} worked without its extra"


@contextlib.contextmanager
def recording_calls():
    """Gives the set that collects the code of each function that is called."""
    called = set()
    sys.settrace(lambda frame, *_: called.add(frame.f_code))
    yield called
    sys.settrace(None)


names = public_names()
with recording_calls() as called:
    for name, public in names.items():
        run_examples(name, public)
    fit = pyrpart.rpart("Kyphosis ~ .", pyrpart.datasets.load("kyphosis"), seed=1)
    use_extras(fit)
use_results(fit)
assert "Start  < 8.5  to the right, improve=6.762330" in str(fit.summary())

functions = {name: inspect.unwrap(each) for name, each in names.items() if inspect.isfunction(each)}
missed = [name for name, each in functions.items() if each.__code__ not in called]
assert not missed, f"No example calls {missed}."
print(f"The installed package works: {len(names)} public names.")
