"""No output holds a row's own values. Markers are planted wherever a fit might pick them up."""

import re
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from pyrpart import RpartWarning, caret, load, rpart, rpart_control
from pyrpart.sklearn import RpartClassifier

#: A word in every text marker, and the first digits of every numeric one.
MARKERS = re.compile(r"secret|7357\d", re.IGNORECASE)
N = 30  # Few enough that a list of all rows is not too long to be written out.
EMAILS = [f"secret{row}@example.com" for row in range(N)]


@pytest.fixture
def data():
    rows = np.arange(N)
    declared = ["secret-first", "north", "secret-between", "south", "secret-last"]
    columns = {
        "amount": rows // 10 + rows % 2 * 2.5,
        "bought": np.where((rows > 20) | (rows % 2 == 1), "yes", "no"),
        "age": rows + 20,
        "region": pd.Categorical(np.where(rows % 2, "north", "south"), declared),
        "email": EMAILS,
        "account": 735700 + rows,
    }
    return pd.DataFrame(columns, [f"secret-row-{row}" for row in rows])


def by_means():
    def split(y, wt, x, parms, continuous):
        if continuous:
            return np.cumsum(y - y.mean())[:-1] ** 2, -np.ones(len(y) - 1)
        return [1.0] * (len(np.unique(x)) - 1), np.unique(x)

    return {"eval": lambda y, wt, parms: (y.mean(), y.var() * len(y)), "split": split}


def estimator(data, **settings):
    return RpartClassifier(minsplit=4, **settings).fit(data[["age", "region"]], data.bought).fit_


FITS = {
    "labels in control": lambda d: rpart(
        "bought ~ age + region", d, control=rpart_control(minsplit=4, xval=d.email.tolist())
    ),
    "labels in a dict": lambda d: rpart(
        "amount ~ . - email - account - bought", d, control={"minsplit": 4, "xval": d.account.to_numpy()}
    ),
    "vectors": lambda d: rpart(
        "amount ~ age + relevel(region, 'south')",
        d.to_dict("series"),
        weights=list(1 + d.age % 2),
        subset=d.email != EMAILS[0],
        parms={"prior": EMAILS},
        xval=EMAILS[1:],
        minsplit=4,
    ),
    "user parms": lambda d: rpart(
        "amount ~ age + region", d, method=by_means(), parms={"who": EMAILS, "first": 735700}, minsplit=4
    ),
    "estimator": lambda d: estimator(d, prune="min", xval=EMAILS),
    "estimator without rows": lambda d: estimator(d, keep_rows=False),
}


def contents(path):
    if not zipfile.is_zipfile(path):
        return path.read_text("utf-8")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml"))


def texts(fit):
    return {
        "print": str(fit),
        "call": fit.call,
        "summary": str(fit.summary()),
        "rules": str(fit.rules()),
        "notebook": fit._repr_html_() + fit.summary()._repr_html_() + fit.rules()._repr_html_(),
        "dot": fit.to_dot(),
        "sql": fit.to_sql(),
    }


def leaks(outputs):
    return {name: found for name, text in outputs.items() if (found := MARKERS.findall(text))}


@pytest.mark.filterwarnings("ignore:A regression tree has no parms")
@pytest.mark.parametrize("name", FITS)
def test_texts_and_model_files(data, tmp_path, capsys, name):
    fit = FITS[name](data)
    assert fit.splits.index.str.contains("region").any()
    fit.save(tmp_path / "fit.json")
    fit.printcp()
    # A checksum has digits of its own.
    saved = contents(tmp_path / "fit.json").partition("\n")[2]
    assert not leaks(texts(fit) | {"file": saved, "printcp": capsys.readouterr().out})
    assert texts(load(tmp_path / "fit.json")) == texts(fit)


def test_a_loaded_fit_treats_an_unused_level_as_the_fresh_one_does(data, tmp_path):
    fit = FITS["labels in a dict"](data)
    fit.save(tmp_path / "fit.json")
    loaded = load(tmp_path / "fit.json")
    new = data.assign(region=data.region.mask(data.age < 35, "secret-between"))
    with pytest.warns(RpartWarning, match="not seen in training"):
        assert loaded.predict(new).equals(fit.predict(new))
    assert loaded.csplit.equals(fit.csplit)


@pytest.mark.parametrize(
    ("name", "suffix"),
    [("labels in control", ".html"), ("user parms", ".md"), ("labels in a dict", ".docx")],
)
def test_reports(data, tmp_path, name, suffix):
    path = tmp_path / f"report{suffix}"
    fit = FITS[name](data)
    fit.report(path, newdata=data if fit.splitter.has_error else None)
    text = contents(path)
    assert "rpart(formula" in text
    # Pictures are full of digits, so only their words are searched.
    assert not leaks({suffix: re.sub(r'\b(d|x|y|id|href|transform|clip-path|src)="[^"]*"', "", text)})


def test_a_report_does_not_name_the_dummy_column_of_an_unused_level(data, tmp_path):
    tuned = caret.train("amount ~ age + region", data, tr_control=caret.train_control("none"), tune_grid=[0])
    text = contents(tuned.final_model.report(tmp_path / "report.md"))
    assert "regionsouth" in text
    assert not leaks({"report": text})


@pytest.mark.parametrize("formula", ["amount ~ age + region", "amount ~ age * region - 1"])
@pytest.mark.parametrize("steps", [None, ["center", "scale"]])
def test_a_tuned_model_does_not_name_unused_levels(data, tmp_path, formula, steps):
    plan = caret.train_control("none")
    fit = caret.train(formula, data, tr_control=plan, tune_grid=[0], pre_process=steps).final_model
    fit.save(tmp_path / "fit.json")
    saved = contents(tmp_path / "fit.json").partition("\n")[2]
    assert not re.search("secret", saved + "".join(texts(fit).values()))

    # As in R, a row of an unused level has 0 in the others' columns. It is not missing.
    new = data.assign(region=data.region.mask(data.age % 3 == 0, "secret-last").mask(data.age % 5 == 0))
    expected = fit.predict(new).tolist()
    with pytest.warns(RpartWarning, match="not seen in training"):
        assert load(tmp_path / "fit.json").predict(new).tolist() == expected
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("new", database)
        assert pd.read_sql(f"SELECT {fit.to_sql()} AS p FROM new", database).p.tolist() == expected
    with pytest.raises(ValueError, match="new level"):
        fit.predict(data.assign(region="east"))
