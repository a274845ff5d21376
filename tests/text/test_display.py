import sys
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pyrpart import datasets, rpart, summary
from pyrpart.model.model import ForcedSplit
from pyrpart.text.printouts import fit_html

DISPLAYS = [fit_html, lambda fit: summary(fit)._repr_html_()]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("display", DISPLAYS)
def test_users_text_stays_text(display):
    d = pd.DataFrame({"<img src=x>$a$": ["<b>", "<i>"] * 20, "y": ["<script>", "&amp;"] * 20})
    page = Page(display(rpart("y ~ `<img src=x>$a$`", d)))
    assert not {"img", "b", "i", "script"} & set(page.tags)
    assert all(text in page.text for text in ["<img src=x>$a$", "<script>", "&amp;"])


def test_a_row_for_each_node():
    page = Page(fit_html(rpart("Kyphosis ~ .", datasets.load("kyphosis"))))
    assert page.tags.count("tr") == 1 + 9
    assert "Start>=8.5" in page.text


@pytest.mark.parametrize("display", DISPLAYS)
def test_a_huge_tree_is_cut_short_and_says_so(display):
    d = pd.DataFrame({"x": np.arange(512), "y": np.arange(512)})
    fit = rpart("y ~ x", d, cp=0, minsplit=2, xval=0)
    assert "523 more nodes are not shown" in Page(display(fit)).text


def test_a_summary_sets_its_own_fixed_width_font():
    html = summary(rpart("Kyphosis ~ .", datasets.load("kyphosis")))._repr_html_()
    assert html.count("<pre") == html.count("monospace") == 1 + 9


def test_a_summary_says_which_splits_were_set_by_hand():
    fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    complexity = np.where(np.isin(fit.tree.number, [1, 2]), np.inf, fit.tree.complexity)
    tree = replace(fit.tree, complexity=complexity)
    text = str(summary(replace(fit, tree=tree, forced=(ForcedSplit(2, "Start >= 14.5", True),))))
    assert "Node number 1: 81 observations,    kept for a split set by hand\n" in text
    assert "Node number 2: 62 observations,    split set by hand: Start >= 14.5\n" in text
    assert "Node number 5: 33 observations,    complexity param=" in text


def test_a_notebook_shows_a_path_once(monkeypatch):
    shell = SimpleNamespace(execution_count=1)
    shown = []
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=shown.append))
    paths = rpart("Kyphosis ~ .", datasets.load("kyphosis")).path(3)
    paths._ipython_display_()
    assert shown == []
    shell.execution_count = 2
    paths._ipython_display_()
    assert shown == [paths] == [{3: ["root", "Start< 8.5"]}]


@pytest.mark.parametrize(("method", "title"), [("gamma", "Gamma"), ("tweedie", "Tweedie")])
def test_a_method_gives_its_own_words(method, title, capsys):
    cars = datasets.load("cu.summary")
    fit = rpart("Price ~ Type", cars, method=method, xval=0)
    fit.printcp()
    assert capsys.readouterr().out.startswith(f"\n{title}")
    assert f"  mean={cars['Price'].mean():.7g}, mean deviance=" in str(summary(fit))
