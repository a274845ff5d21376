"""What the page shows, how it is worked, and what it must not hold."""

import re

import numpy as np
import pandas as pd
import pytest

from pyrpart import datasets, explore, load, rpart
from pyrpart.plots.box_colours import node_colours
from tests.analysis.samples import sample_data, sample_fit

DATA = sample_data(1)
NEW = sample_data(2)
#: Picks each node in turn, and reads its panel.
READ = """() => {
  const texts = (selector, root = document) => [...root.querySelectorAll(selector)].map(e => e.textContent);
  const table = id => [...document.querySelectorAll(`#${id} tr`)].map(row => texts("th, td", row));
  document.querySelector("#open-all").click();
  return Object.fromEntries([...document.querySelectorAll("#tree li")].map(item => {
    item.firstChild.click();
    const facts = Object.fromEntries(table("outcome").map(([label, ...cells]) => [label, cells]));
    const splits = {competitors: table("competitors"), surrogates: table("surrogates")};
    return [item.dataset.node, {rule: texts("#rule li"), facts, ...splits}];
  }));
}"""


@pytest.fixture(scope="module")
def titanic():
    labels = {"sibsp": "Siblings aboard"}
    return rpart("survived ~ .", datasets.load("ptitanic"), seed=1, variable_labels=labels)


def says(text, value):
    """Whether a figure is the value, to the digits that it has."""
    if text in ("–", "NR"):
        return np.isnan(value)
    digits = text.removeprefix("<").removesuffix("%").replace(",", "")
    scaled = value * 100 if text.endswith("%") else value
    return abs(float(digits) - scaled) <= 0.501 * 10.0 ** -len(digits.partition(".")[2]) * (1 + ("<" in text))


def selected(page):
    return page.get_attribute("#tree [aria-selected=true]", "data-node")


def in_sight(page):
    return page.locator("#tree li:visible").evaluate_all("items => items.map(each => +each.dataset.node)")


@pytest.mark.parametrize(
    "kind", ["anova", "two classes", "priors and losses", "poisson", "tweedie", "survival"]
)
def test_a_leaf_shows_the_figures_of_leaf_report(visit, kind):
    fit = sample_fit(kind, DATA, maxdepth=2)
    nodes = visit(explore(fit, NEW)).evaluate(READ)
    for column, newdata in enumerate([None, NEW]):
        for number, leaf in fit.leaf_report(newdata).iterrows():
            facts = {label: cells[column] for label, cells in nodes[str(number)]["facts"].items()}
            observed = next(text for label, text in facts.items() if label.startswith("Observed"))
            assert says(facts["Rows"], leaf["n"])
            assert says(observed, leaf.get("unadjusted", leaf["observed"]))
            assert says(facts["Corrected estimate"], leaf.get("corrected", np.nan))
            lower, upper = facts["95% interval"].split(" to ")
            assert says(lower, leaf["lower"]) and says(upper, leaf["upper"])
            assert "median" not in leaf or says(facts["Median time"], leaf["median"])


def test_an_inner_node_shows_the_rows_that_pass_through_it(visit):
    fit = sample_fit("anova", DATA, maxdepth=3, usesurrogate=0)
    nodes = visit(fit.explore(NEW)).evaluate(READ)
    for column, data in enumerate([DATA, NEW]):
        ends = fit.predict(data, "node")
        for number in fit.frame.index:
            passes = ends.map(lambda end, number=number: bin(end).startswith(bin(number)))
            facts = nodes[str(number)]["facts"]
            assert says(facts["Rows"][column], passes.sum())
            assert says(facts["Observed mean"][column], data["y"][passes].mean())


def test_rules_competitors_surrogates_and_colours(visit, titanic):
    page = visit(titanic.explore())
    nodes = page.evaluate(READ)
    assert nodes["11"]["rule"] == ["sex is male", "age is under 9.5", "Siblings aboard is under 3"]
    # Node 1 comes first in R's table of splits.
    splits = titanic.splits.iloc[: 1 + titanic.frame.loc[1, ["ncompete", "nsurrogate"]].sum()]
    listed = nodes["1"]["competitors"] + nodes["1"]["surrogates"]
    assert (
        listed[0][0] == "sex is male" and len(nodes["1"]["surrogates"]) == titanic.frame.loc[1, "nsurrogate"]
    )
    for (words, figure), (name, improve) in zip(listed, splits["improve"].items(), strict=True):
        assert words.startswith(f"{titanic.variable_labels.get(name, name)} is ") and says(figure, improve)
    fills = page.locator(".chip").evaluate_all("chips => chips.map(each => each.style.background)")
    assert fills == [f"rgb{tuple(bytes.fromhex(fill[1:]))}" for fill in node_colours(titanic).nodes]


def test_a_saved_model_shows_the_same_nodes(visit, titanic, tmp_path):
    titanic.save(tmp_path / "fit.json")
    fresh, saved = (visit(each.explore()).evaluate(READ) for each in (titanic, load(tmp_path / "fit.json")))
    assert "95% interval" in saved["1"]["facts"]
    assert saved == fresh


def test_training_rows_are_not_called_new(titanic):
    assert "New data" not in titanic.explore(datasets.load("ptitanic")).html


def test_by_keyboard_alone(visit, titanic):
    page = visit(titanic.explore())
    press = page.keyboard.press
    for _ in range(5):  # Past the choice of size, the slider, and the two buttons above the tree.
        press("Tab")
    for key, node in [("ArrowDown", "2"), ("ArrowLeft", "2"), ("ArrowDown", "3"), ("ArrowRight", "6")]:
        press(key)
        assert selected(page) == page.inner_text("#number") == node
    assert in_sight(page)[:4] == [1, 2, 3, 6]
    press("Home")
    press("Space")
    assert in_sight(page) == [1]

    for key in ["Tab", "ArrowRight", "Tab", "Enter", "Tab", "Tab", "Tab", "Enter"]:
        press(key)
    assert page.locator("#trail li").all_inner_texts() == ["sex is male", "age – not known"]
    assert page.is_visible("#stand-in") and page.inner_text("#asked") == "Siblings aboard"
    page.press("#back", "Enter")
    assert page.inner_text("#asked") == "age"

    page.press("#slider", "Home")
    assert in_sight(page) == [1] and page.inner_text("#end-number") == "1"
    page.press("#slider", "End")
    assert page.inner_text("#asked") == "age"


def test_finding_a_variable_by_its_name_or_label(visit, titanic):
    page = visit(titanic.explore())
    page.click("#row-1 .toggle")
    page.click("#find-tab")
    for typed in ("SIBSP", "aboard"):
        page.fill("#search", typed)
        assert page.locator(".variable:visible").count() == 1
    page.click(".variable:visible")
    split = sorted(titanic.frame.query("var == 'sibsp'").index)
    assert page.locator("#as-split button").all_inner_texts() == [*map(str, split)]
    assert page.locator("#uses button").count() == (titanic.splits.index == "sibsp").sum()
    page.click("#as-split button:last-child")
    assert selected(page) == str(split[-1])
    assert page.is_visible(f".found > #row-{2 * split[-1]}")
    page.fill("#search", "nothing")
    assert page.is_visible("#no-match") and page.is_hidden("#uses")


def test_a_phone_shows_the_picked_node_and_its_panel_without_scrolling_sideways(visit, titanic):
    page = visit(titanic.explore(), 360, 640)
    page.click("#row-1")
    page.keyboard.press("End")
    row, panel = (page.locator(each).bounding_box() for each in ("[aria-selected=true] > .row", "aside"))
    assert 0 <= row["y"] < row["y"] + row["height"] <= panel["y"] < panel["y"] + panel["height"] <= 641
    for part in ("html", "#outline", "#details"):
        assert page.locator(part).evaluate("each => each.scrollWidth <= each.clientWidth")


def test_a_tree_of_2000_leaves_opens_with_a_few_elements(visit):
    rng = np.random.default_rng(1)
    data = {"x": rng.permutation(2048), "z": rng.integers(0, 9, 2048)}
    fit = rpart("y ~ .", data | {"y": data["x"] + 0.5}, minsplit=2, minbucket=1, cp=0, xval=0)
    assert len(fit.frame) > 4000
    explorer = fit.explore()
    assert len(explorer.html) < 800 * len(fit.frame)
    page = visit(explorer)
    assert sorted(in_sight(page)) == list(range(1, 32))
    assert page.locator("*").count() < 1000
    page.click("#row-16 .toggle")
    assert {32, 33} <= set(in_sight(page))


def test_text_stays_text_and_two_trees_share_a_notebook(tab, visit, titanic, tmp_path):
    odd = """</script><!--<img src=x onerror="alert(1)"> &amp; $title $$ '{x}' \\ שלום"""
    data = pd.DataFrame({"y": [odd, "b"] * 20, "x": [odd + "1", "__proto__"] * 20})
    explorer = rpart("y ~ x", data, xval=0, variable_labels={"x": odd}).explore(title=odd, event=odd)
    visit(explorer)
    notebook = tmp_path / "notebook.html"
    cells = explorer._repr_html_() + titanic.explore()._repr_html_()
    notebook.write_text(f'<meta charset="utf-8"><body data-jp-theme-light="false">{cells}', "utf-8")
    tab.goto(notebook.as_uri())
    first, second = tab.main_frame.child_frames
    assert first.inner_text("h1") == first.title() == odd
    first.click("#row-2")
    assert f"“{odd}” is " in first.inner_text("#rule") and odd in first.inner_text("#prediction")
    assert [each.locator("img").count() for each in (tab, first)] == [0, 0]
    assert (selected(first), selected(second)) == ("2", "1")
    second.wait_for_function("() => matchMedia('(prefers-color-scheme: dark)').matches")


def test_the_page_holds_no_rows_and_no_unused_levels(visit, tmp_path):
    rows = np.arange(60)
    scale = ["low", "secret-between", "middle", "high", "secret-top"]
    data = pd.DataFrame(
        {
            "y": pd.Categorical(
                np.where(rows % 3 == 0, "a", np.where(rows % 2, "b", "c")), [*"a", "secret", *"bc"]
            ),
            "grade": pd.Categorical(np.resize(["low", "middle", "high"], 60), scale, ordered=True),
            "region": pd.Categorical(np.where(rows % 2, "north", "south"), ["secret", "north", "south"]),
            "person": [f"secret-{row // 2}" for row in rows],
        },
        [f"secret-row-{row}" for row in rows],
    )
    fit = rpart("y ~ .", data, groups="person", seed=1)
    new = data.assign(region="north", y="a", person=data["person"] + "-new")
    explorer = fit.explore(new.iloc[:0:-2].reset_index(drop=True))
    assert "secret" not in explorer.html
    assert not re.search(r"https?:|src=|href=|url\(", explorer.html)
    page = visit(explorer)
    page.click("#questions-tab")
    assert page.locator("#answers button").all_inner_texts() == ["low", "middle or high"]
    assert "5 levels, the lowest 2 take the first answer" in page.inner_text("#question-note")
    assert fit.snip(3).predict({"grade": scale, "region": ["north"] * 5}, "node").tolist() == [2, 2, 3, 3, 3]


def test_mistakes_are_named(titanic, tmp_path):
    with pytest.raises(TypeError, match=r"explore\(fit\).save\('tree.html'\)"):
        titanic.explore("tree.html")
    with pytest.raises(ValueError, match="event must be one of"):
        titanic.explore(event="lived")
    with pytest.raises(ValueError, match=r"must end in one of \.html"):
        titanic.explore().save(tmp_path / "tree.pdf")
