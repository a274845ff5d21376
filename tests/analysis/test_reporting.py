import re
from collections import Counter
from html.parser import HTMLParser

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import pyrpart as rp
from pyrpart import datasets, report, rpart
from tests.analysis.samples import sample_data, sample_fit


class Page(HTMLParser):
    """A page's tags, attributes and text, and the cells of its tables' rows."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes, self.pieces, self.rows = html, Counter(), [], [], []
        self.feed(html)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes += attributes
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.cell_start = len(self.pieces)

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.rows[-1].append(" ".join("".join(self.pieces[self.cell_start :]).split()))

    def handle_data(self, data):
        self.pieces.append(data)


@pytest.fixture
def page(tmp_path):
    def write(fit, *arguments, **options):
        return Page(report(fit, tmp_path / "report.html", *arguments, **options).read_text("utf-8"))

    return write


def test_the_figures_of_a_report_on_new_data(page):
    titanic = datasets.load("ptitanic")
    train, test = titanic[::2], titanic[1::2]
    fit = rpart("survived ~ sex + age", train, seed=1).prune(nsplit=1)
    made = page(fit, test, title="Who lived", notes="First.\n\nSecond.")
    right = [((part["sex"] == "female") == (part["survived"] == "survived")).mean() for part in (train, test)]
    assert [
        "Accuracy",
        *(f"{each:.1%}" for each in (*right, (test["survived"] == "died").mean())),
    ] in made.rows
    men = test[test["sex"] == "male"]
    [row] = [row for row in made.rows if row[:2] == ["2", "sex is male"]]
    assert (row[2], row[4], row[6]) == (
        str(len(men)),
        "died",
        f"{(men['survived'] == 'survived').mean():.1%}",
    )
    [row] = [row for row in made.rows if row[0] == "age"]
    assert row[3] == f"{train['age'].isna().sum()} ({train['age'].isna().mean():.1%})"
    [row] = [row for row in made.rows if "this tree" in row[-1]]
    assert row[:2] == ["2", "1"] and row[4] == f"{fit.cptable['xerror'].iloc[-1]:.3f}"
    assert (
        "Measured on new data (654 rows)" in made.text and "Who lived" in made.text and "Second." in made.text
    )
    assert " ".join(str(rp.summary(fit)).split()) in made.text


@pytest.mark.parametrize("name", ["offset", "priors and losses", "poisson", "start and stop"])
def test_the_page_stands_alone_and_holds_no_rows(name, page):
    data = sample_data(1).assign(secret="Ada Lovelace").rename(index="patient-{}".format)
    made = page(sample_fit(name, data, weights="uneven", xval=5, maxdepth=2))
    assert "Measured on the training data" in made.text and "sampling weights" in made.text
    assert not re.search(r"patient-|Lovelace|https?:|@import|\bnan\b", made.html)
    assert not {"script", "link", "img", "image", "iframe"} & made.tags.keys()
    ids = Counter(value for key, value in made.attributes if key == "id")
    assert max(ids.values()) == 1 and {"tree", "size", "importance", "quality"} <= ids.keys()
    links = [value for key, value in made.attributes if key in ("href", "src")]
    assert {*links, *re.findall(r"url\((.*?)\)", made.html)} <= {f"#{each}" for each in ids}
    assert sum(key == "role" for key, _ in made.attributes) == 4 + (name == "start and stop")


def test_names_like_tags_stay_text(page):
    column, response = "<script>alert(1)</script>", '"><img src=x>'
    levels, classes = ["<u>&amp;", "--><video>{{ 7 * 7 }}$x$"], ["</table><audio>", "_<em>"]
    data = pd.DataFrame({column: levels * 20, response: classes * 20})
    fit = rpart(f"`{response}` ~ .", data, parms={"prior": [0.4, 0.6], "loss": [[0, 2], [1, 0]]})
    made = page(fit, data, title="<iframe>", notes="<object>")
    assert all(each in made.text for each in (column, response, *levels, *classes, "<iframe>", "<object>"))
    shown = [Page(result._repr_html_()) for result in (rp.evaluate(fit), rp.stability(fit, 2))]
    assert classes[0] in shown[0].text and column in shown[1].text
    for each in (made, *shown):
        assert not {"script", "img", "u", "video", "audio", "em", "iframe", "object"} & each.tags.keys()


def test_a_saved_model(page, reloaded):
    stagec = datasets.load("stagec")
    fit = reloaded(rpart("Surv(pgtime, pgstat) ~ .", stagec, maxdepth=2))
    assert "nothing more can be measured" in page(fit).text
    made = page(fit, stagec)
    assert ["Measure", "New data", "With no split"] in made.rows and "Kaplan-Meier curves" in made.text


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("y", [[0.1] * 30, ["a"] * 30, range(30)])
def test_a_tree_with_no_split(page, y):
    made = page(rpart("y ~ x", {"y": y, "x": range(30)}, cp=1))
    assert "The tree has no split" in made.text and ["1", "all rows", "30"] in [row[:3] for row in made.rows]
    assert not re.search(r"\b(nan|inf)\b", made.text.partition("Appendix")[0])


def test_a_huge_tree_is_cut_short_and_says_so(page):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(1200, 3)), columns=list("yab"))
    made = page(rpart("y ~ .", data, cp=0, minsplit=2, xval=2, seed=1, maxdepth=62))
    for note in (
        r"The top \d levels",
        "the 200 largest of 1,200",
        r"of the table's \d+ rows",
        "or less are left out",
    ):
        assert re.search(note, made.text)
    assert len(made.html) < 1_500_000


def test_a_snipped_tree_and_one_without_cross_validation(page):
    fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"), xval=0).snip(5)
    made = page(fit)
    assert "cut back by hand" in made.text and "no cross-validated errors" in made.text


def test_a_user_written_method(page):
    means = {
        "eval": lambda y, wt, parms: (y.mean(), y.var() * len(y)),
        "split": lambda y, wt, x, parms, continuous: (
            abs((y - y.mean()).cumsum()[:-1]),
            -np.ones(len(y) - 1),
        ),
    }
    fit = rpart("y ~ x", {"y": [0] * 20 + [8] * 20, "x": range(40)}, method=means)
    assert ["3", "x ≥ 20", "20", "50.0%", "8"] in page(fit).rows
    assert rp.stability(fit, 2).variables.loc["x", "root"] == 1
    for verb in (rp.evaluate, rp.leaf_report, rp.cross_validate, rp.candidate_splits, rp.depth_curve):
        with pytest.raises(ValueError, match="needs a built-in method"):
            verb(fit)


def test_the_state_of_matplotlib_is_neither_used_nor_changed(page):
    fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"), cp=0.05)
    plain = page(fit).html
    with plt.style.context("dark_background"):
        before = dict(matplotlib.rcParams)
        assert page(fit).html == plain and dict(matplotlib.rcParams) == before
    assert not plt.get_fignums()


def test_a_failure_leaves_the_old_file(tmp_path):
    fit, path = rpart("Kyphosis ~ .", datasets.load("kyphosis")), tmp_path / "old.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="no column 'Kyphosis'"):
        report(fit, path, {"Age": [1, 2]})
    assert path.read_text() == "old"
    with pytest.raises(FileNotFoundError, match="does not exist"):
        report(fit, tmp_path / "nowhere" / "new.html")
    with pytest.raises(TypeError, match="Data goes in newdata="):
        report(fit, datasets.load("kyphosis"))
