"""What a report says."""

import re
from collections import Counter
from dataclasses import replace

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import pyrpart as rp
from pyrpart import datasets, report, rpart
from pyrpart.analysis.survival.compare_survival import compare_survival
from pyrpart.reports import figures
from pyrpart.reports.forms import as_html
from tests.analysis.samples import sample_data, sample_fit
from tests.reports.reading_reports import Page, read, squeezed


@pytest.fixture
def whole_page(tmp_path):
    def write(fit, *arguments, **options):
        return read(report(fit, tmp_path / "report.html", *arguments, **options))

    return write


@pytest.fixture
def page(whole_page, monkeypatch):
    """A page whose pictures are only their texts, since drawing them takes most of the time."""

    def texts(figure, *_):
        drawn = [text.get_text() for text in figure.findobj(matplotlib.text.Text)]
        return as_html.escape(f"[{' | '.join(drawn)}]")

    monkeypatch.setattr(as_html, "_svg", texts)
    return whole_page


@pytest.fixture(scope="module")
def titanic():
    return datasets.load("ptitanic")


def summary_of(made):
    return re.search("full summary.*? Summary (.*?) The tree \\[", made.text)[1]


def test_the_figures_of_a_report_on_new_data(page, titanic):
    train = titanic[::2]
    test = titanic[1::2]
    fit = rpart("survived ~ sex + age", train, seed=7).prune(nsplit=1)
    made = page(fit, test, title="Who lived", notes="First.\r\n\r\nSecond.")
    right = [((part["sex"] == "female") == (part["survived"] == "survived")).mean() for part in (train, test)]
    died = (test["survived"] == "died").mean()
    assert ["Accuracy", *(f"{each:.1%}" for each in (*right, died))] in made.rows
    assert f"(654 rows), the accuracy is {right[1]:.1%}, against {died:.1%} with no split" in summary_of(made)
    men = test[test["sex"] == "male"]
    [row] = [row for row in made.rows if row[:2] == ["2", "sex is male"]]
    assert row[2:7:2] == [str(len(men)), "died", f"{(men['survived'] == 'survived').mean():.1%}"]
    [row] = [row for row in made.rows if row[0] == "age"]
    assert row[4] == f"{train['age'].isna().sum()} ({train['age'].isna().mean():.1%})"
    [row] = [row for row in made.rows if "this tree" in row[-1]]
    assert row[:2] == ["2", "1"] and row[4] == f"{fit.cptable['xerror'].iloc[-1]:.3f}"
    assert "Who lived" in made.text and '<p class="body">Second.</p>' in made.html
    assert "set.seed(7)" in made.text and "seed 7;" in made.text
    assert squeezed(str(rp.summary(fit))) in made.text


def test_the_event_is_the_subject_throughout(page, titanic):
    made = page(rpart("survived ~ sex", titanic, xval=0), event="died")
    died = titanic["survived"] == "died"
    men = titanic["sex"] == "male"
    assert (
        f"chance of “died” is highest at {died[men].mean():.1%} in node 2 (843 training rows), "
        "where sex is male" in made.text
    )
    assert (
        f"{men.mean():.1%} of rows with the highest predictions account for {men[died].mean():.1%}"
        in made.text
    )
    assert ["Sensitivity", f"{men[died].mean():.1%}", "100.0%"] in made.rows
    assert f"died {died[men].mean():.3f}" in made.text and "died (AUC" in made.text
    assert "“survived”" not in made.text.partition("Model and data The tree was")[0]


def test_with_a_loss_matrix_the_loss_is_the_headline(page, titanic):
    made = page(rpart("survived ~ sex", titanic, parms={"loss": [[0, 1], [2, 0]]}, xval=0))
    wrong = (titanic["sex"] == "female") != (titanic["survived"] == "survived")
    loss = (wrong * np.where(titanic["survived"] == "survived", 2, 1)).mean()
    assert f"the mean loss is {loss:.3f}" in summary_of(made) and "ccuracy" not in summary_of(made)
    assert ["Observed survived", "2", "0"] in made.rows


def test_a_pruned_fit_shows_the_sizes_that_it_was_chosen_from(page, titanic):
    made = page(rpart("survived ~ .", titanic, cp=0.001, seed=1).prune("1se"))
    assert "least with 19 leaves, and the smallest tree within one standard error of that has 6" in made.text


def test_a_table_that_was_cut_short_names_no_best_size(page):
    made = page(
        replace(
            rpart("Kyphosis ~ .", datasets.load("kyphosis"), seed=1).prune(nsplit=1), unpruned_cp_table=None
        )
    )
    assert "cut short when the tree was pruned" in made.text and "1-SE" not in made.text


@pytest.mark.parametrize(
    ("trend", "new_trend", "verdict"),
    [(0, None, "predicts no better"), (0, 0, "predicts no better"), (3, -3, "is not clearly"), (3, 3, None)],
)
def test_a_tree_that_is_no_better_than_no_split_says_so_first(page, trend, new_trend, verdict):
    rng = np.random.default_rng(1)
    x = rng.uniform(size=200)
    fit = rpart("y ~ x", {"x": x, "y": trend * x + rng.normal(size=200)}, cp=0, maxdepth=2, seed=1)
    newdata = None if new_trend is None else {"x": x, "y": new_trend * x + rng.normal(size=200)}
    assert summary_of(page(fit, newdata)).startswith(
        f"This tree {verdict}" if verdict else "The tree divides"
    )


def test_the_survival_table_has_the_hazard_ratios(page):
    fit = rpart("Surv(pgtime, pgstat) ~ grade", datasets.load("stagec"), maxdepth=1, xval=0)
    made = page(fit)
    ratio, lower, upper = compare_survival(fit).table.loc[2, ["hazard_ratio", "lower", "upper"]]
    assert [f"{ratio:.2f}", f"{lower:.2f} to {upper:.2f}", "<0.001"] in [row[-3:] for row in made.rows]
    assert (
        "p-values are too small" in made.text
        and "At risk" in made.text
        and "log-rank test gives" in made.text
    )


def test_the_options_of_the_picture(page, titanic):
    made = page(rpart("survived ~ sex", titanic, xval=0), picture={"extra": 1, "type": 4})
    assert "died 682 161" in made.text and "Each box gives" not in made.text


def test_splits_that_were_set_by_hand_are_named(page, titanic):
    fit = rpart("survived ~ sex", titanic, seed=1).force_split(1, "sex == 'male'")
    made = page(fit)
    assert "1 split was set by hand: sex == 'male' at node 1." in summary_of(made)
    assert "cross-validated errors are too low" in made.text


@pytest.mark.parametrize("name", ["offset", "priors and losses", "poisson", "start and stop"])
def test_the_page_stands_alone_and_holds_no_rows(name, whole_page):
    data = sample_data(1).assign(secret="Ada Lovelace").rename(index="patient-{}".format)
    made = whole_page(sample_fit(name, data, weights="uneven", xval=5, maxdepth=2))
    assert "Measured on the training data" in made.text and "their unit does not matter" in made.text
    assert not re.search(r"patient-|Lovelace|https?:|@import|\bnan\b", made.html)
    assert not {"script", "link", "img", "image", "iframe"} & made.tags.keys()
    ids = Counter(value for key, value in made.attributes if key == "id")
    assert max(ids.values()) == 1
    links = [value for key, value in made.attributes if key in ("href", "src")]
    assert {*links, *re.findall(r"url\((.*?)\)", made.html)} <= {f"#{each}" for each in ids}


def test_names_like_tags_stay_text(whole_page):
    column = "<script>alert(1)</script>"
    response = '"><img src=x>'
    levels = ["<u>&amp;", "--><video>{{ 7 * 7 }}$x$"]
    classes = ["</table><audio>", "_<em>$_$"]
    data = pd.DataFrame({column: levels * 20, response: classes * 20})
    fit = rpart(f"`{response}` ~ .", data, parms={"prior": [0.4, 0.6], "loss": [[0, 2], [1, 0]]})
    made = whole_page(fit, data, title="<iframe>", notes="<object>")
    assert all(each in made.text for each in (column, response, *levels, *classes, "<iframe>", "<object>"))
    shown = [Page(result._repr_html_()) for result in (rp.evaluate(fit), rp.stability(fit, 2))]
    assert classes[0] in shown[0].text and column in shown[1].text
    for each in (made, *shown):
        assert not {"script", "img", "u", "video", "audio", "em", "iframe", "object"} & each.tags.keys()


def test_a_saved_model(page, tmp_path):
    stagec = datasets.load("stagec")
    rpart("Surv(pgtime, pgstat) ~ .", stagec, maxdepth=2).save(tmp_path / "fit.json")
    fit = rp.load(tmp_path / "fit.json")
    assert "nothing more can be measured" in page(fit).text
    made = page(fit, stagec)
    assert ["Measure", "New data", "With no split"] in made.rows and "Kaplan-Meier curves" in made.text
    assert "p-values are too small" not in made.text


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:The tree has no split")
@pytest.mark.parametrize("y", [[0.1] * 30, ["a"] * 30, range(30)])
def test_a_tree_with_no_split(page, y):
    made = page(rpart("y ~ x", {"y": y, "x": range(30)}, cp=1))
    assert "The tree has no split" in made.text and ["1", "all rows", "30"] in [row[:3] for row in made.rows]
    assert not re.search(r"\b(nan|inf)\b", made.text.rpartition("Appendix")[0])


def test_a_huge_tree_is_cut_short_and_says_so(whole_page):
    data = pd.DataFrame(np.random.default_rng(1).uniform(size=(1200, 3)), columns=list("yab"))
    made = whole_page(rpart("y ~ .", data, cp=0, minsplit=2, xval=2, seed=1, maxdepth=62))
    for note in (
        r"The top \d levels",
        "the 200 largest of 1,200",
        r"of the table's [\d,]+ rows",
        r"These are 2\d of 1,200 lines",
        "or less are left out",
    ):
        assert re.search(note, made.text)
    assert len(made.html) < 1_500_000


def test_a_snipped_tree_and_one_without_cross_validation(page):
    made = page(rpart("Kyphosis ~ .", datasets.load("kyphosis"), xval=0).snip(5))
    assert "cut back by hand" in made.text and "no cross-validated errors" in made.text
    assert "has not been tested on rows that it did not see" in summary_of(made)


@pytest.mark.parametrize("method", ["gamma", "tweedie"])
def test_amounts_get_the_lorenz_curve(page, method):
    data = {"y": [1, 3] * 10 + [5, 11] * 10, "x": range(40)}
    made = page(rpart("y ~ x", data, method=method, maxdepth=1, xval=0))
    assert ["3", "8", "8", "20", "160", "50.0%", "80.0%", "1.60"] in made.rows
    assert "The Gini index is 0.300" in made.text and "The Lorenz curve" in made.text


def test_a_user_written_method(page):
    means = {
        "eval": lambda y, wt, parms: (y.mean(), y.var() * len(y)),
        "split": lambda y, wt, x, parms, continuous: (
            abs((y - y.mean()).cumsum()[:-1]),
            -np.ones(len(y) - 1),
        ),
    }
    data = {"y": [0] * 20 + [8] * 20, "x": range(40)}
    fit = rpart("y ~ x", data, method=means)
    assert ["3", "x >= 20", "20", "50.0%", "8"] in page(fit).rows
    with pytest.raises(ValueError, match="error"):
        page(fit, data)
    scored = rpart("y ~ x", data, method=means | {"error": lambda y, prediction, parms: abs(y - prediction)})
    assert ["Mean error", "0", "1", "3"] in page(scored, {"y": [1, 7, 0, 6], "x": [0, 39, 0, 39]}).rows


def test_cuts_in_the_picture_are_those_of_the_rules():
    fit = rpart("y ~ lat", {"y": [0] * 20 + [1] * 20, "lat": 37.72999 + np.arange(40) / 4000}, xval=0)
    figure = figures.tree_figure(fit, figures.tree_options(fit, None, {}), None)
    assert "lat < 37.7349" in [text.get_text() for text in figure.findobj(matplotlib.text.Text)]


def test_the_state_of_matplotlib_is_neither_used_nor_changed(whole_page):
    fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"), maxdepth=1, xval=0)
    plain = whole_page(fit).html
    with plt.style.context("dark_background"):
        before = dict(matplotlib.rcParams)
        assert whole_page(fit).html == plain and dict(matplotlib.rcParams) == before
    assert not plt.get_fignums()


def test_an_error_that_cannot_be_measured_is_no_evidence(page):
    stagec = datasets.load("stagec")
    fit = rpart("Surv(pgtime, pgstat) ~ grade", stagec, maxdepth=1, xval=0)
    without_baseline = replace(fit, splitter=replace(fit.splitter, baseline=None), training=None)
    with pytest.warns(rp.RpartWarning, match="baseline"):
        words = summary_of(page(without_baseline, stagec))
    assert words.startswith("The tree divides") and "the concordance is" in words and "–" not in words
