"""What a term took from the data or the caller's variables leaves the fit only if the tree needs it."""

import re

import numpy as np
import pandas as pd
import pytest

from pyrpart import load, rpart

ROWS = np.arange(40)
DATA = pd.DataFrame(
    {
        "y": (ROWS >= 20) * 10.0 + ROWS % 2,
        "x": ROWS,
        "name": pd.Categorical([f"secret{row % 4}" for row in ROWS]),
        "pay": 73570000.0 + ROWS % 4,
    }
)
# The digits must begin a number: they can turn up by chance within a long fraction or the checksum.
MARKERS = re.compile(r"secret|(?<![\da-f.])7\.?357\d{3}")
TERMS = [
    "I(name %in% vip)",
    "I(name == boss)",
    "grepl(boss, name)",
    "factor(name, levels = vip)",
    "ordered(name, levels = vip)",
    "ifelse(pay %% 2 > 0, boss, 'other')",
    "as.numeric(name)",
    "I(pay == max(pay))",
    "cut(pay, 2, dig.lab = 10)",
    "scale(pay)",
    "poly(pay, 2)",
]


def fit_with(term, **settings):
    vip, boss = ["secret0", "secret1", "secret3", "secret-absent"], "secret1"  # noqa: F841
    return rpart(f"y ~ x + {term}", DATA, cp=0.1, maxsurrogate=0, **settings)


def saved(fit, path):
    fit.save(path)
    return path.read_text("utf-8").partition("\n")[2]  # A checksum has digits of its own.


@pytest.mark.parametrize("term", TERMS)
def test_a_term_without_a_split_leaves_no_constant(tmp_path, term):
    fit, path = fit_with(term, maxcompete=0), tmp_path / "fit.json"
    text = saved(fit, path)
    assert not MARKERS.findall(text + fit.to_sql())
    loaded = load(path)
    assert loaded.predict(DATA).equals(fit.predict(DATA))
    assert saved(loaded, path) == text
    with pytest.raises(ValueError, match="the saved model left out the values"):
        loaded.predict(DATA, na_action="omit")


@pytest.mark.parametrize("term", ["I(name %in% vip)", "factor(name, levels = vip)"])
def test_a_competitor_prints_as_before_and_leaves_no_list(tmp_path, term):
    fit = fit_with(term)
    assert term in fit.splits.index
    assert "secret-absent" not in saved(fit, tmp_path / "fit.json")
    assert str(load(tmp_path / "fit.json").summary()) == str(fit.summary())


def test_a_term_keeps_its_constants_until_it_is_pruned_away(tmp_path):
    vip = ["secret1", "secret3"]  # noqa: F841
    fit, path = rpart("y ~ x + I(name %in% vip) + log(x + 1)", DATA, cp=0.001), tmp_path / "fit.json"
    assert "secret3" in saved(fit, path)
    assert load(path).predict(DATA, na_action="omit").tolist() == DATA.y.tolist()
    assert "secret" not in saved(load(path).prune(0.1), path)


def test_a_report_names_no_constant_of_an_unused_term(tmp_path):
    text = fit_with(" + ".join(TERMS), maxcompete=0).report(tmp_path / "report.md").read_text("utf-8")
    assert "I(name %in% vip)" in text
    assert not MARKERS.findall(text)
