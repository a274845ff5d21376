"""The questions end where ``predict`` does, and the slider shows the trees of ``prune``."""

import warnings

import numpy as np
import pandas as pd
import pytest

from pyrpart import RpartWarning, datasets, load, read_rds, rpart
from tests.analysis.samples import SWEEP, sample_data, sample_fit
from tests.examples.methods import Means
from tests.exchange.saved_fits import FITS, FIXTURES, elaborate_fit

DATA = sample_data(1, 200, gaps=0.15)

#: A reader, who knows nothing of the tree: they hold each case beside the words on the buttons.
ANSWER = """cases => cases.map(values => {
  const one = selector => document.querySelector(selector);
  const holds = (words, value) => {
    const [, relation, limit] = words.match(/^(under|at most|over|at least|before|on or after) (.*)/) ?? [];
    if (!relation) return words.split(/, | or /).includes(String(value));
    const cut = typeof value === "number" ? parseFloat(limit.replace("inf", "Infinity")) : limit;
    return {under: value < cut, "at most": value <= cut, over: value > cut, "at least": value >= cut,
      before: value < cut, "on or after": value >= cut}[relation];
  };
  one("#restart").click();
  while (!one("#asking").hidden) {
    const value = values[one("#asked").textContent];
    const fitting = [...one("#answers").children].filter(each => holds(each.textContent, value));
    const choice = value === null ? one("#unknown") : fitting[0] ?? one("#other");
    if (fitting.length > 1 || choice.hidden) return `no one answer for ${value}: ${one("#asking").innerText}`;
    choice.click();
  }
  const marked = one("#tree [aria-selected=true]").dataset.node;
  return marked === one("#end-number").textContent ? marked : "the tree marks another node";
})"""
SLIDE = """() => {
  const slider = document.querySelector("#slider");
  document.querySelector("#open-all").click();
  return Array.from({length: +slider.max + 1}, (_, step) => {
    slider.value = step;
    slider.dispatchEvent(new Event("input"));
    const shown = [...document.querySelectorAll("#tree li")].filter(each => each.checkVisibility());
    const leaves = shown.filter(each => !each.hasAttribute("aria-expanded"));
    const numbers = items => items.map(each => each.dataset.node);
    return [numbers(shown), numbers(leaves), document.querySelector("#sizes").innerText];
  });
}"""


def ends(page, cases):
    page.click("#questions-tab")
    plain = cases.astype(object).where(cases.notna(), None)
    return page.evaluate(ANSWER, plain.to_dict("records"))


def predicted(fit, cases):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*not seen in training", RpartWarning)
        return [*map(str, fit.predict(cases, "node"))]


def shuffled(data, n=40, seed=0):
    """Cases that mix the values of several rows, and so meet levels that a node never saw. Many are gaps."""
    rng = np.random.default_rng(seed)
    columns = {
        name: column.sample(n * SWEEP, replace=True, random_state=rng) for name, column in data.items()
    }
    cases = pd.DataFrame({name: column.reset_index(drop=True) for name, column in columns.items()})
    return cases.mask(rng.random(cases.shape) < 0.3)


def new_cases():
    """With fractions where the training rows had whole numbers, some of them on the very cuts."""
    cases = shuffled(sample_data(2)[["x", "tied", "group", "rank"]])
    return cases.assign(tied=cases["tied"] + np.resize([0, 0.5, 0.7, 0.2], len(cases)))


KINDS = {
    "regression": lambda: sample_fit("anova", DATA, cp=0.003, minsplit=8, xval=3, seed=1),
    "no surrogates": lambda: sample_fit("two classes", DATA, cp=0, minsplit=8, usesurrogate=0),
    "no majority": lambda: sample_fit("poisson", DATA, cp=0.003, minsplit=8, usesurrogate=1),
    "probability": lambda: sample_fit(
        "three classes", DATA, method="probability", parms=None, maxsurrogate=0
    ),
    "pruned": lambda: sample_fit("survival", DATA, cp=0.003, xval=3, seed=1).prune(nsplit=5),
    "forced": lambda: sample_fit("gamma", DATA, xval=3, seed=1).force_split(2, "group %in% c('a', 'e')"),
    "snipped": lambda: sample_fit("anova", DATA, cp=0.003, xval=3, seed=1).snip(6),
    "released": lambda: sample_fit("anova", DATA).force_split(7, "tied < 2").snip(7),
    "user-written": lambda: sample_fit("anova", DATA, method=Means(), maxdepth=3),
    "root": lambda: sample_fit("anova", DATA, xval=3, seed=1).prune(nsplit=0),
}


@pytest.mark.parametrize("kind", KINDS)
def test_answers_end_where_predict_does_and_sizes_are_those_of_prune(visit, kind):
    fit = KINDS[kind]()
    cases = new_cases()
    page = visit(fit.explore())
    assert ends(page, cases) == predicted(fit, cases)
    if fit.control.usesurrogate < 2:
        assert not set(predicted(fit, cases)) <= set(map(str, fit.frame.query("var == '<leaf>'").index))

    trees = {}
    for row in fit.cptable.itertuples():
        pruned = fit.prune(row.CP)
        trees.setdefault(len(pruned.frame), (pruned, row))
    trees.setdefault(len(fit.frame), (fit, row))
    steps = page.evaluate(SLIDE)
    assert len(steps) == len(trees)
    for (shown, leaves, words), (pruned, row) in zip(steps, trees.values(), strict=True):
        assert shown == [*map(str, pruned.frame.index)]
        assert leaves == [*map(str, pruned.frame.query("var == '<leaf>'").index)]
        assert f"Size: {len(leaves)} lea" in words
        if "xerror" in fit.cptable and len(leaves) == row.nsplit + 1:
            assert f"error {row.xerror:.3f} ± {row.xstd:.3f}" in words
        else:
            assert "not cross-validated" in words.lower()


def test_the_one_standard_error_choice_is_marked_and_the_questions_follow_the_size(visit):
    fit = KINDS["regression"]()
    chosen = fit.prune("1se")
    assert 1 < len(chosen.frame) < len(fit.frame)
    page = visit(fit.explore())
    page.click("#choice")
    n_leaves = (len(chosen.frame) + 1) // 2
    assert page.inner_text("#size-leaves") == f"Size: {n_leaves} leaves"
    ring, slider = (page.locator(name).bounding_box() for name in ("#chart .ring", "#chart"))
    place = int(page.input_value("#slider")) / int(page.get_attribute("#slider", "max"))
    assert ring["x"] + ring["width"] / 2 == pytest.approx(slider["x"] + place * slider["width"], abs=1)
    cases = new_cases()
    assert ends(page, cases) == predicted(chosen, cases)

    page = visit(fit.prune(nsplit=1).explore())
    assert page.is_hidden("#choice")
    assert f"choice, with {n_leaves} leaves, is not among these trees" in page.inner_text("#size-note")


def test_a_constant_response_has_no_error_to_choose_by(visit):
    with pytest.warns(RpartWarning):
        fit = rpart("y ~ x", {"x": range(30), "y": [1.5] * 30})
    page = visit(fit.explore())
    assert page.inner_text("#sizes").split() == ["Size:", "1", "leaf", "Not", "cross-validated"]


@pytest.mark.parametrize("usesurrogate", [0, 1, 2])
def test_a_level_that_goes_neither_way(visit, usesurrogate):
    # Only the south has shops of kind c, so the north's split on the kind does not place it.
    shops = pd.DataFrame(
        [
            ("north", "a", 1, 0),
            ("north", "b", 2, 4),
            ("north", "b", 2, 4),
            *(("south", k, 1, 50) for k in "abc"),
        ]
        * 10,
        columns=["region", "kind", "size", "y"],
    )
    fit = rpart("y ~ .", shops, cp=0, xval=0, usesurrogate=usesurrogate)
    cases = pd.DataFrame({"region": "north", "kind": "c", "size": [1, 2, None]})
    page = visit(fit.explore())
    expected = [["2", "2", "2"], ["4", "5", "2"], ["4", "5", "5"]][usesurrogate]
    assert ends(page, cases) == predicted(fit, cases) == expected
    assert "kind – none of these" in page.inner_text("#trail")


def test_values_on_either_side_of_awkward_cuts(visit):
    third = 1 / 3
    for low, high, between in [
        (0.2, 0.4, [0.3, 0.29999999, 0.30000001]),  # The midpoint is a hair over 0.3,
        (0.1, 0.7, [0.4, 0.39999999, 0.40000001]),  # and here a hair under 0.4.
        (third, 2 * third + 0.1, [0.55, 0.5500001, 0.5499999]),
        (1e9 + 0.001, 1e9 + 0.004, [1e9 + 0.002, 1e9 + 0.003]),
    ]:
        fit = rpart("y ~ x", {"x": [low, high] * 10, "y": [0, 1] * 10}, xval=0)
        cases = pd.DataFrame({"x": [low, *between, high, np.nan]})
        page = visit(fit.explore())
        assert ends(page, cases) == predicted(fit, cases)
    assert "neither branch has the majority" in page.inner_text("#trail")


def test_dates_logicals_and_computed_terms(visit):
    fit, cars = elaborate_fit()
    cases = shuffled(cars[["sold", "Mileage", "Reliability", "Type"]])
    typed = cases.assign(
        sold=cases["sold"].dt.strftime("%Y-%m-%d"), **{"log(Mileage)": np.log(cases["Mileage"])}
    )
    assert ends(visit(fit.explore()), typed) == predicted(fit, cases)

    data = DATA.assign(tall=DATA["x"].gt(0), wait=pd.to_timedelta(DATA["tied"], "D"))
    fit = rpart("y ~ tall + wait", data, xval=0)
    cases = shuffled(data[["wait"]]).assign(tall=lambda d: np.resize([True, False], len(d)))
    page = visit(fit.explore())
    page.click("#questions-tab")
    page.click("#answers button")
    unit = page.inner_text("#answers button").split()[-1]
    seconds = cases["wait"].dt.total_seconds() / {"secs": 1, "days": 86400}[unit]
    assert ends(page, cases.assign(tall=cases["tall"].map(str), wait=seconds)) == predicted(fit, cases)


@pytest.mark.parametrize("file", ["anova-v1.json", "class-v2.json", "exp.rds", "poisson.rds", "exp-v1.json"])
def test_files_of_older_formats_and_from_r(visit, file):
    fit = (read_rds if file.endswith("rds") else load)(FIXTURES / file)
    cases = shuffled(datasets.load(FITS[file.replace(".", "-").split("-")[0]][0]), 20)
    page = visit(fit.explore())
    assert "interval" not in page.inner_text("#outcome")
    assert "too little for an honest interval" in page.inner_text("#outcome-note")
    assert ends(page, cases) == predicted(fit, cases)
    assert [len(leaves) - 1 for _, leaves, _ in page.evaluate(SLIDE)] == fit.cptable["nsplit"].tolist()


def test_node_numbers_beyond_what_javascript_can_count(visit):
    data = pd.DataFrame({"x": np.arange(62.0), "y": -(4.0 ** np.arange(62))})
    fit = rpart("y ~ x", data, minsplit=2, minbucket=1, cp=0, maxdepth=62, xval=0)
    cases = data.iloc[:4]
    expected = predicted(fit, cases)
    assert any(int(float(number)) != int(number) for number in expected)
    assert ends(visit(fit.explore()), cases) == expected
