"""Checks an installation that has no extras, from outside the checkout."""

import importlib
import importlib.util

import pyrpart

assert "site-packages" in pyrpart.__file__
assert importlib.util.find_spec("numba") is None
fit = pyrpart.rpart("Kyphosis ~ .", pyrpart.datasets.load("kyphosis"))
assert "Start  < 8.5  to the right, improve=6.762330" in str(fit.summary())
assert "<script>" in fit.explore().save("tree.html").read_text("utf-8")
assert "<svg" in fit.report("report.html").read_text("utf-8")

for extra, feature in {
    "sklearn": lambda: importlib.import_module("pyrpart.sklearn"),
    "rds": lambda: pyrpart.read_rds("report.html"),
    "sql": fit.to_sql,
    "word": lambda: fit.report("report.docx"),
}.items():
    try:
        feature()
    except ImportError as error:
        assert f'"{extra}" extra' in str(error) or f'extra "{extra}"' in str(error)
    else:
        raise AssertionError(f"{extra} worked without its extra")
print("The installed package works.")
