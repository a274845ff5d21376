"""Outside the copies of R's text, a printed condition selects exactly the rows that it means."""

import re

import numpy as np
import pandas as pd
import pytest

from pyrpart import load, rpart, rpart_predict
from pyrpart.common.arrays import LEFT, RIGHT
from pyrpart.text.conditions import branch_conditions, condition
from pyrpart.text.exact_words import ExactWords, leaf_rules, quoted


def awkward(seed):
    """Training rows, and new rows on and around every cut, where a rounded one would misplace them."""
    rng = np.random.default_rng(seed)
    centre = rng.choice([0, 0.004, 14.4, -122.4, 1.7e9, 1e13])
    data = pd.DataFrame(
        {
            "fine": centre + rng.normal(size=120) * rng.choice([0.01, 1, 300]),
            "tenths": np.round(14 + rng.normal(size=120), 1),
            "whole": rng.integers(-5, 5, 120) * rng.choice([1, 1000]),
            "flag": rng.integers(2, size=120),
            "y": rng.normal(size=120),
        }
    )
    fit = rpart("y ~ .", data, cp=0, minsplit=10, xval=0)
    new = {"y": rng.normal(size=400)}
    for name in ("fine", "tenths", "whole", "flag"):
        cuts = fit.splits.loc[fit.splits.index == name, "index"].to_numpy()
        offsets = rng.choice([0, 1e-9, 1e-4, 0.03, 0.3], 400) * rng.normal(size=400)
        new[name] = rng.choice([*cuts, data[name][0]], 400) + offsets
    return fit, data, pd.DataFrame(new)


def meets(rows, clause):
    name, sign, text = clause.split(" ")
    return {">=": np.greater_equal, "<": np.less, "is": np.equal}[sign](rows[name], float(text))


def check_rules(rules, rows, ends):
    for node, rule in rules.items():
        selected = np.all([meets(rows, clause) for clause in rule.split(" & ")], axis=0)
        assert selected.tolist() == (ends == node).tolist(), rule


@pytest.mark.parametrize("seed", range(8))
def test_rules_select_the_training_rows_and_the_new_rows_of_their_leaves(seed, tmp_path):
    fit, data, new = awkward(seed)
    fit.save(tmp_path / "fit.json")
    for model in (fit, load(tmp_path / "fit.json")):
        check_rules(leaf_rules(model, digits=1), data, fit.where)
        both = pd.concat([data, new], ignore_index=True)
        check_rules(leaf_rules(model, digits=1, newdata=new), both, fit.predict(both, type="node"))


@pytest.mark.parametrize("seed", range(4))
def test_the_label_of_any_split_divides_the_rows_as_the_split_does(seed, tmp_path):
    fit, data, _ = awkward(seed)
    fit.save(tmp_path / "fit.json")
    for words in (ExactWords(fit, digits=1), ExactWords(load(tmp_path / "fit.json"), digits=1)):
        for split, (name, cut) in enumerate(fit.splits["index"].items()):
            for each in (condition(fit, split, LEFT), condition(fit, split, RIGHT)):
                label = words.branch(each)
                clause = f"{name} {label.replace('≥', '>=') if ' ' in label else 'is ' + label}"
                assert meets(data, clause).equals((data[name] < cut) == (each.low is None)), clause


def test_a_cut_has_four_digits_and_more_only_where_a_row_needs_them():
    fit = rpart("y ~ x", {"x": [14.1, 14.4, 14.5003, 15], "y": [0, 0, 1, 1]}, minsplit=2)
    above = branch_conditions(fit)[1]
    assert ExactWords(fit).branch(above) == "≥ 14.45"
    assert ExactWords(fit, {"x": [14.4501]}).branch(above) == "≥ 14.4502"


def test_a_whole_second_is_not_rounded_past_a_new_row():
    times = pd.to_datetime(["2020-01-01 00:00:00", "2020-01-01 00:00:01"])
    fit = rpart("y ~ t", {"t": times, "y": [0, 1]}, minsplit=2)
    new = {"t": pd.to_datetime(["2020-01-01 00:00:00.7"])}
    assert leaf_rules(fit)[2] == "t < 2020-01-01 00:00:01"
    assert leaf_rules(fit, newdata=new)[2] == "t < 2020-01-01 00:00:00.500000"


def test_rules_survive_a_question_and_levels_with_commas():
    answers = ["No, never", "Now and then", "Often", "Yes, always"]
    data = {"Q7": answers * 10, "y": [0, 0, 1, 1] * 10}
    fit = rpart("y ~ Q7", data, variable_labels={"Q7": "Do you vote?"})
    assert leaf_rules(fit).tolist() == [
        "“Do you vote?” is “No, never” or “Now and then”",
        "“Do you vote?” is Often or “Yes, always”",
    ]
    assert ExactWords(fit).branch(branch_conditions(fit)[1]) == "Often, “Yes, always”"
    assert "Q7 is" in str(fit.rules())


@pytest.mark.parametrize("text", ["Age", "(0,10]", "1,000 to 2,000", "<5", "R&D", "Don't know", "Oregon"])
def test_plain_words_are_not_quoted(text):
    assert quoted(text) == text


def test_a_notebook_shows_the_whole_rule_behind_a_prediction():
    levels = [f"a rather long level number {each}" for each in range(6)]
    fit = rpart("y ~ x", {"x": levels * 10, "y": [0, 0, 0, 1, 1, 1] * 10})
    explained = rpart_predict(fit, {"x": levels[0]}, rules=True)
    for shown in (repr(explained), explained._repr_html_()):
        assert re.search(r"because x is .* or a rather long level number 2", shown)


@pytest.mark.parametrize(
    ("new", "text"),
    [([6.8], "6.9"), ([6.8, 6.85], "6.81"), ([6.8, 6.800000000000001], "6.800000000000001"), ([6.7], "6.8")],
)
def test_a_row_at_the_midpoint_gets_the_shortest_cut_that_is_true(new, text, tmp_path):
    data = pd.DataFrame({"x": [6.1, 6.7, 6.9, 7.5], "y": [0, 0, 1, 1]})
    fit = rpart("y ~ x", data, minsplit=2)
    assert fit.splits["index"].item() == (6.7 + 6.9) / 2 > 6.8
    fit.save(tmp_path / "fit.json")
    rows = pd.concat([data, pd.DataFrame({"x": new, "y": 0})], ignore_index=True)
    for model in (fit, load(tmp_path / "fit.json")):
        rules = model.leaf_report(rows)["rule"]
        assert sorted(rules) == [f"x < {text}", f"x >= {text}"]
        check_rules(rules, rows, fit.predict(rows, type="node"))


@pytest.mark.parametrize(
    ("millis", "in_rules", "at_midpoint", "exact"),
    [
        ((100, 200), "0.15", 150, "0.2"),
        ((6700, 6900), "6.8", 6800, "6.9"),
        ((-1100, 1200), "0.05", 50, "0.05"),
        ((-20, 20), "0", 5, "0"),
    ],
)
def test_a_cut_on_durations_has_no_rounding_noise(millis, in_rules, at_midpoint, exact, tmp_path):
    data = pd.DataFrame({"wait": pd.to_timedelta(millis * 2, "ms"), "y": [0, 1] * 2})
    fit = rpart("y ~ wait", data, minsplit=2)
    assert fit.splits["index"].item() != float(in_rules)
    fit.save(tmp_path / "fit.json")
    new = pd.DataFrame({"wait": pd.to_timedelta([*millis, at_midpoint], "ms"), "y": 0})
    for model in (fit, load(tmp_path / "fit.json")):
        assert f"wait >= {in_rules} secs" in str(model.rules())
        assert model.labels()[2] == f"wait>={in_rules} secs"
        assert model.leaf_report().loc[3, "rule"] == f"wait >= {in_rules} secs"
        beside_new = model.leaf_report(new).loc[3]
        assert beside_new["rule"] == f"wait >= {exact} secs"
        assert beside_new["n"] == (new["wait"] >= pd.Timedelta(f"{exact}s")).sum()


def test_a_duration_is_not_cut_at_a_row_that_it_would_misplace(tmp_path):
    # The last bit of each of these rows' seconds is below its decimal.
    for millis in ([-40, -30, -20, -10], [1550, 1560, 1570, 1580]):
        data = pd.DataFrame({"wait": pd.to_timedelta(millis, "ms"), "y": [0, 0, 0, 1]})
        fit = rpart("y ~ wait", data, minsplit=2)
        fit.save(tmp_path / "fit.json")
        for model in (fit, load(tmp_path / "fit.json")):
            text = leaf_rules(model, digits=1).loc[3].removeprefix("wait >= ").removesuffix("ecs")
            assert (data["wait"] >= pd.Timedelta(text)).tolist() == [False, False, False, True]
