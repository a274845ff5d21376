"""A cut gets the digits that keep it true, and no more."""

import re

import numpy as np
import pandas as pd
import pytest

from pyrpart import datasets, labels, load, rnorm, rpart, rpart_predict, rpart_rules, set_seed
from pyrpart.text.exact_words import leaf_clauses
from pyrpart.text.labels import captions
from pyrpart.text.rounding import cut_ranges
from tests.text.label_cases import EXAMPLES


def lines(rules):
    return [" ".join(line.split()) for line in str(rules).splitlines()[1:]]


def questions(fit, **options):
    return [text for text in captions(fit, **options).left if text]


@pytest.fixture(scope="module")
def latitudes():
    lat = 37.7 + (np.arange(100) + 0.5) / 1000
    return rpart("y ~ lat", {"lat": lat, "y": np.digitize(lat, [37.73, 37.76])}, xval=0)


def test_close_cuts_get_more_digits(latitudes):
    assert lines(rpart_rules(latitudes)) == [
        "0 when lat < 37.73",
        "1 when lat is 37.73 to 37.76",
        "2 when lat >= 37.76",
    ]
    assert questions(latitudes) == ["lat < 37.76", "lat < 37.73"]
    assert "lat < 37.73" in latitudes.to_dot()
    assert rpart_predict(latitudes, {"lat": 37.79}, rules=True)["rule"][0] == "because lat >= 37.76"


def test_explicit_digits_round_as_r_does(latitudes):
    assert lines(rpart_rules(latitudes, digits=2))[1] == "1 when lat is 38 to 38"
    assert questions(latitudes, digits=2) == ["lat < 38", "lat < 38"]


@pytest.mark.parametrize(("misplaced", "text"), [(10, "x < 12"), (11, "x < 12.4")])
def test_a_tenth_of_the_rows_may_be_misplaced(misplaced, text):
    x = [11.1] * (50 - misplaced) + [12.3] * misplaced + [12.5] * 50
    assert questions(rpart("y ~ x", {"x": x, "y": [0] * 50 + [1] * 50}, xval=0)) == [text]


def test_two_cuts_on_a_path_are_told_apart_though_few_rows_lie_between():
    x = [1.5] * 200 + [50.1] * 7 + [50.3] * 7 + [50.5] * 7 + [99.5] * 200
    y = [0] * 207 + [90] * 7 + [10] * 207
    fit = rpart("y ~ x", {"x": x, "y": y}, xval=0)
    assert questions(fit, digits=2) == ["x < 50", "x >= 50"]
    assert questions(fit) == ["x < 50.2", "x >= 50.4"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_ordinary_cuts_keep_their_text(name):
    data, formula, cp = EXAMPLES[name]
    fit = rpart(formula, datasets.load(data), cp=cp, xval=0)
    assert captions(fit) == captions(fit, digits=2)
    assert str(rpart_rules(fit)) == str(rpart_rules(fit, digits=2))


def shown_cut(text):
    return float(re.split(r"<|>=", text)[1])


@pytest.mark.parametrize("seed", range(24))
def test_no_cut_misplaces_over_a_tenth_of_its_node(seed):
    rng = np.random.default_rng(seed)
    centre = rng.choice([0, 0.004, 37.7, -122.4, 2020, 1.7e9, 1e13])
    x = centre + rng.normal(size=150) * rng.choice([0.01, 1, 300])
    x = x.round() if seed % 3 == 0 and x.std() > 2 else x
    fit = rpart("y ~ x", {"x": x, "y": rng.normal(size=150)}, cp=0, minsplit=12, xval=0)
    tree = fit.tree
    where = fit.where.to_numpy()
    in_pictures = captions(fit, roundint=bool(seed % 2)).left
    in_labels = labels(fit, digits=None, collapse=False)
    for at in np.flatnonzero(~tree.is_leaf):
        node = x[[format(end, "b").startswith(format(tree.number[at], "b")) for end in where]]
        below = node < tree.splits.cut[tree.primary[at]]
        for text in (in_pictures[at], in_labels[at][0]):
            assert ((node < shown_cut(text)) != below).sum() <= len(node) / 10, text
    for low, high in re.findall(r"is +(\S+) to +(\S+)", str(rpart_rules(fit))):
        assert float(low) < float(high)


def test_a_loaded_model_words_its_cuts_as_the_fresh_one(tmp_path):
    rng = np.random.default_rng(2)
    lat = rng.uniform(37.7, 37.8, 300)
    fit = rpart("y ~ lat", {"lat": lat, "y": np.sin(200 * lat)}, xval=0)
    fit.save(tmp_path / "fit.json")
    loaded = load(tmp_path / "fit.json")
    for fresh, again in ((fit, loaded), (fit.prune(0.1), loaded.prune(0.1))):
        assert captions(again) == captions(fresh) != captions(fresh, digits=2)
        assert str(rpart_rules(again)) == str(rpart_rules(fresh))
        assert leaf_clauses(again).equals(leaf_clauses(fresh))


def test_the_ranges_hold_no_training_value():
    x = np.random.default_rng(1).normal(size=200)
    fit = rpart("y ~ x", {"x": x, "y": np.sin(4 * x)}, xval=0)
    assert len(cut_ranges(fit)) > 3
    assert not np.isin(list(cut_ranges(fit).values()), x).any()


def test_a_level_with_an_ampersand_is_one_clause():
    data = pd.DataFrame({"unit": ["Research & Development", "Sales"] * 20, "y": [0, 1] * 20})
    assert leaf_clauses(rpart("y ~ unit", data), inner=True).to_dict() == {
        1: (),
        2: ("unit is “Research & Development”",),
        3: ("unit is Sales",),
    }


def test_the_case_study_s_labels_are_r_s():
    set_seed(0)
    a = pd.DataFrame({"X_1": rnorm(800), "X_2": rnorm(800), "Y": "A"})
    b = pd.DataFrame({"X_1": rnorm(200, 2), "X_2": rnorm(200, 2), "Y": "B"})
    fits = [
        rpart("Y ~ .", pd.concat([a, b]), maxdepth=3, cp=-np.inf, xval=0),
        rpart("Price ~ .", datasets.load("cu.summary"), minbucket=1, cp=0, xval=0),
    ]
    for fit in fits:
        assert captions(fit) == captions(fit, digits=2)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("age < 18.5", "age < 18.5"),
        ("age < 12.125", "age < 12.125"),
        ("age <= 18", "age < 18.25"),  # the next age is 18.5
        ("sibsp < 1.5", "sibsp < 2"),
    ],
)
def test_a_forced_cut_is_not_rounded(typed, shown, tmp_path):
    fit = rpart("survived ~ .", datasets.load("ptitanic"), xval=0).force_split(1, typed).prune(nsplit=1)
    fit.save(tmp_path / "fit.json")
    for each in (fit, load(tmp_path / "fit.json")):
        assert questions(each) == [shown]
        assert any(line.endswith(f"when {shown}") for line in lines(rpart_rules(each)))
        assert leaf_clauses(each)[2] == (shown,)
