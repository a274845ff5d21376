"""No verb may care what a method is called, and every verb must take a method that it never heard of."""

import ast
import functools
import io
import re
import sqlite3
from contextlib import closing, redirect_stdout
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyrpart as rp
from pyrpart.api.fit import Verbs
from pyrpart.methods.anova import Anova
from pyrpart.methods.base import REGISTERED
from pyrpart.methods.registry import BUILT_IN
from pyrpart.sklearn import RpartRegressor
from tests.analysis.samples import sample_data

PACKAGE = Path(rp.__file__).parent
DATA = sample_data(1)
NEW = sample_data(2)


class Renamed(Anova):
    name = "renamed"


@functools.cache
def grow(method):
    return rp.rpart("time ~ x + tied + group", DATA, method=method, maxdepth=2, xval=3, seed=1)


def saved_and_loaded(fit, folder):
    fit.save(folder / "fit.json")
    loaded = rp.load(folder / "fit.json")
    assert loaded.method == fit.method and loaded.parms == fit.parms
    assert_allclose(loaded.leaf_report()[["lower", "upper"]], fit.leaf_report()[["lower", "upper"]])
    return loaded, loaded.predict(NEW), loaded.evaluate(NEW), loaded.variable_importance


def scored_in_sql(fit, folder):
    with closing(sqlite3.connect(":memory:")) as database:
        NEW.to_sql("new", database)
        scores = [score for (score,) in database.execute(f"SELECT {fit.to_sql('sqlite')} FROM new")]
    assert_allclose(scores, fit.predict(NEW))
    return fit.to_sql("sqlite")


def estimated(fit, folder):
    columns = ["x", "tied", "group"]
    estimator = RpartRegressor(method=fit.method, maxdepth=2).fit(DATA[columns], DATA["time"])
    assert_allclose(estimator.predict(NEW[columns]), fit.predict(NEW))
    return estimator.feature_importances_


def reported(fit, folder):
    fit.report(folder / "report.html", newdata=NEW)
    # The pictures have identifiers that differ from one run to the next.
    page = (folder / "report.html").read_text("utf-8")
    return re.sub(r'(?s)<svg.*?</svg>|data:image[^"]*', "", page)


def with_plot(result):
    return result, result.plot()


#: What to do with a fit, by the name of each verb.
USES = {
    "predict": lambda fit, _: [fit.predict(NEW, kind) for kind in ("vector", "matrix", "node")],
    "rpart_predict": lambda fit, _: fit.rpart_predict(NEW, nn=True, rules=True),
    "residuals": lambda fit, _: [fit.residuals(kind) for kind in ("usual", "pearson", "deviance")],
    "prune": lambda fit, _: (fit.prune("1se"), fit.prune(nsplit=1).variable_importance),
    "snip_rpart": lambda fit, _: (fit.snip(2), fit.snip(2).variable_importance),
    "force_split": lambda fit, _: fit.force_split(1, "tied").summary(),
    "xpred_rpart": lambda fit, _: fit.xpred(3, seed=1),
    "print_rpart": lambda fit, _: (fit.print(), fit._repr_html_(), fit.frame, fit.splits, fit.y),
    "summary": lambda fit, _: (fit.summary(), fit.variable_importance),
    "printcp": lambda fit, _: (fit.printcp(), fit.cptable["xerror"]),
    "rpart_rules": lambda fit, _: fit.rules(cover=True),
    "path_rpart": lambda fit, _: fit.path(4),
    "labels": lambda fit, _: fit.labels(),
    "rpart_plot": lambda fit, _: fit.plot(extra=101, under=True),
    "prp": lambda fit, _: fit.prp(extra=1),
    "fancy_rpart_plot": lambda fit, _: fit.fancy_rpart_plot(),
    "plot_rpart": lambda fit, _: fit.plot_rpart(),
    "text_rpart": lambda fit, _: (fit.plot_rpart(), fit.text_rpart(use_n=True)),
    "post": lambda fit, folder: fit.post(filename=folder / "tree.png"),
    "plotcp": lambda fit, _: fit.plotcp(),
    "rsq_rpart": lambda fit, _: fit.rsq(),
    "meanvar": lambda fit, _: fit.meanvar(),
    "plot_partition": lambda fit, _: rp.prune(fit, nsplit=1).plot_partition(),
    "plot_importance": lambda fit, _: fit.plot_importance(),
    "plot_party": lambda fit, _: fit.plot_party(),
    "candidate_splits": lambda fit, _: fit.candidate_splits(),
    "cross_validate": lambda fit, _: with_plot(fit.cross_validate(2, seed=1)),
    "depth_curve": lambda fit, _: with_plot(fit.depth_curve(seed=1)),
    "evaluate": lambda fit, _: with_plot(fit.evaluate(NEW)),
    "explore": lambda fit, _: fit.explore(NEW).html,
    "gains": lambda fit, _: with_plot(fit.gains(NEW)),
    "leaf_report": lambda fit, _: fit.leaf_report(NEW),
    "stability": lambda fit, _: fit.stability(3, seed=1),
    "report": reported,
    "save": saved_and_loaded,
    "to_dot": lambda fit, _: fit.to_dot(),
    "to_sql": scored_in_sql,
    "RpartRegressor": estimated,
}
FOR_SURVIVAL = {"compare_survival", "plot_survival", "survival_curves"}


def as_text(result):
    if isinstance(result, tuple | list):
        return "\n".join(map(as_text, result))
    if isinstance(result, pd.DataFrame | pd.Series):
        return result.to_csv()
    return "" if isinstance(result, plt.Artist) else str(result)


def outcome(verb, method, folder):
    """What a verb returns and prints, as text, and the pixels that it draws."""
    with redirect_stdout(io.StringIO()) as printed:
        text = as_text(USES[verb](grow(method), folder))
    pictures = []
    for number in plt.get_fignums():
        picture = io.BytesIO()
        plt.figure(number).savefig(picture, format="raw", dpi=40)
        pictures.append(np.frombuffer(picture.getvalue(), np.uint8))
    plt.close("all")
    return text + printed.getvalue(), pictures


def test_every_verb_is_tried():
    verbs = {getattr(Verbs, name).__name__ for name in vars(Verbs) if not name.startswith("_")}
    assert verbs - FOR_SURVIVAL <= set(USES)


@pytest.mark.parametrize("verb", USES)
def test_a_renamed_anova_is_anova(verb, tmp_path):
    text, pictures = outcome(verb, "renamed", tmp_path)
    expected_text, expected_pictures = outcome(verb, "anova", tmp_path)
    assert text.strip() or pictures or any(tmp_path.iterdir())
    assert text.replace("renamed", "anova") == expected_text
    assert all(np.array_equal(*pair) for pair in zip(pictures, expected_pictures, strict=True))


@pytest.mark.parametrize("method", ["gamma", "tweedie"])
@pytest.mark.parametrize("verb", USES)
def test_gamma_and_tweedie_pass_through(verb, method, tmp_path):
    if verb == "meanvar":
        with pytest.raises(ValueError, match="meanvar needs"):
            outcome(verb, method, tmp_path)
    elif verb == "rsq_rpart":
        with pytest.warns(rp.RpartWarning, match="R-square may not be applicable"):
            outcome(verb, method, tmp_path)
    else:
        text, pictures = outcome(verb, method, tmp_path)
        assert text.strip() or any(map(np.ptp, pictures)) or any(tmp_path.iterdir())
        assert not re.search("MSE|Poisson|squared error", text)


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(ValueError, match="already a method named 'anova'"):
        type("Impostor", (Anova,), {"name": "anova", "__module__": __name__})


def test_a_file_of_an_unknown_method_says_what_to_do(tmp_path, monkeypatch):
    grow("renamed").save(tmp_path / "fit.json")
    monkeypatch.delitem(REGISTERED, "renamed")
    with pytest.raises(ValueError, match=r"'renamed' is unknown.*import that first"):
        rp.load(tmp_path / "fit.json")


def asks_which_method(node):
    """Whether code compares or looks up a method's name, or tests a method's class."""
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
        classes = {each.__name__ for each in REGISTERED.values()}
        return bool(classes & set(re.findall(r"\w+", ast.unparse(node.args[1]))))
    if isinstance(node, ast.Compare):
        asked = [node.left, *node.comparators]
    elif isinstance(node, ast.Subscript):
        asked = [node.slice]
    elif isinstance(node, ast.Match):
        asked = [node.subject]
    elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".get"):
        asked = node.args[:1]
    else:
        return False
    return any(
        re.search(r"(fit_?|model)\.method$|(splitter|method)\.name$", ast.unparse(each)) for each in asked
    )


@pytest.mark.parametrize("code", ['fit.method == "a"', "T[fit.splitter.name]", "isinstance(m, Anova | int)"])
def test_the_search_finds_such_questions(code):
    assert asks_which_method(ast.parse(code, mode="eval").body)


def test_no_code_outside_the_methods_asks_which_is_in_use():
    found = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for path in PACKAGE.rglob("*.py")
        if path.parent.name != "methods"
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if asks_which_method(node)
    ]
    found += [path.name for path in PACKAGE.rglob("*.html") if "fit.method" in path.read_text("utf-8")]
    assert found == []


def test_gamma_lives_in_a_few_files():
    assert "gamma" in [each.name for each in BUILT_IN]
    naming = [path for path in PACKAGE.rglob("*.py") if re.search(r"(?i)\bgamma\b", path.read_text("utf-8"))]
    assert len(naming) <= 5, naming
