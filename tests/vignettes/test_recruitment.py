"""The expected figures, and the printouts in case_study/, are quoted from Camille Mondon's case study."""

from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from pyrpart import prune


def test_data(vignette):
    assert vignette.shows("""
        A 1 5 4 0  B 2 3 3 0  C 1 4 5 1  D 2 3 4 0  E 1 4 4 0
        F 4 3 4 1  G 3 4 4 1  H 1 1 5 0  I 3 2 5 1  J 5 4 4 1""")


@pytest.mark.parametrize("name", ["cars_printcp", "candidates_summary", "candidates_printcp"])
def test_printout_to_the_character(vignette, name):
    text = (Path(__file__).with_name("case_study") / f"{name}.txt").read_text("utf-8")
    # A Python variable's name has no dots.
    assert text.replace("cu.summary", "cu_summary") in vignette.printed


def test_sampled_points(vignette):
    assert vignette.shows("""
        -1.5017872  1.6803619 A Left
        -0.9233743 -0.8534551 A Left
         1.5462761  3.3774228 B Left
        -0.8320433  1.1174336 A Left
        -1.0854224  2.2061932 A Left
         0.9922884  0.0171323 A Left
         2.6586580  0.3255937 A Right
        -0.1726686 -0.2422814 A Left
        -0.8874201 -0.9109120 A Left
        -1.1729836 -1.6521118 A Left""")


def test_gini_gain(vignette):
    assert vignette.shows("X_1 < 1.64")
    assert vignette.shows("Left 766 63 829  Right 34 137 171  Sum 800 200 1000")
    assert vignette.shows("""
        Left  0.9240048 0.0759952 1.0
        Right 0.1988304 0.8011696 1.0
        Sum   0.8000000 0.2000000 1.0""")
    assert vignette.shows("""
        Left  0.9240048 0.0759952 1.0 0.829 0.1404398
        Right 0.1988304 0.8011696 1.0 0.171 0.3185938
        Sum   0.8000000 0.2000000 1.0 1.000 0.3200000""")
    assert vignette.shows("Gini gain: 0.1490959")
    assert vignette["ab_fit"].splits["improve"].iloc[0] / 1000 == pytest.approx(0.1490959, abs=5e-8)


def test_rules(vignette):
    assert vignette.shows("""Res
        0.00 when Dip < 3 & Exp < 5
        0.00 when Dip < 3 & Exp >= 5 & Test < 3
        1.00 when Dip < 3 & Exp >= 5 & Test >= 3
        1.00 when Dip >= 3""")


def test_predictions(vignette):
    fit, candidates = vignette["candidates_fit"], vignette["candidates"]
    four, ten, eleven, three = (
        [1, 4, 0, 1, 0, 0.4],
        [1, 1, 0, 1, 0, 0.1],
        [2, 0, 1, 0, 1, 0.1],
        [2, 0, 4, 0, 1, 0.4],
    )
    matrix = [four, four, eleven, four, four, three, three, ten, three, three]
    assert_allclose(fit.predict(candidates, "matrix"), matrix)
    assert_allclose(fit.predict(candidates, "prob"), [row[3:5] for row in matrix])
    assert fit.predict(candidates, "node").tolist() == [4, 4, 11, 4, 4, 3, 3, 10, 3, 3]
    for kind in ("prob", "matrix"):
        assert vignette.shows(fit.predict(candidates, kind).to_string())
    assert vignette.shows("A 0 B 0 C 1 D 0 E 0 F 1 G 1 H 0 I 1 J 1")
    assert vignette.shows("candidates_predict  1 5 0  2 0 5")
    assert vignette["newcomers_predict"].tolist() == [2, 1, 1]


def test_predictions_after_pruning(vignette):
    left, right = "1.0 5.0 1.0 0.8333333 0.1666667 0.6", "2.0 0.0 4.0 0.0000000 1.0000000 0.4"
    assert vignette.shows(" ".join(f"{name} {right if name in 'FGIJ' else left}" for name in "ABCDEFGHIJ"))


def test_the_chosen_cp_is_that_of_the_one_standard_error_rule(vignette):
    assert str(prune(vignette["cars_fit"], "1se")) == str(vignette["cars_pruned"])


def test_trees_and_rules_are_rs(vignette, recorded):
    code = """
        set.seed(0)
        a <- data.frame(X_1 = rnorm(800), X_2 = rnorm(800), Y = "A")
        b <- data.frame(X_1 = rnorm(200, 2), X_2 = rnorm(200, 2), Y = "B")
        rpart(Y ~ ., rbind(a, b), maxdepth = 3, cp = -Inf)"""
    assert f"{vignette['ab_fit']}\n" == recorded.text(code)
    code = "prune(rpart(Price ~ ., cu.summary, minbucket = 1, cp = 0), 0.074)"
    assert f"{vignette['cars_pruned']}\n" == recorded.text(code)
    code = "rpart.rules(rpart(Res ~ Dip + Test + Exp, d, minsplit = 2))"
    assert recorded.text(code, d=vignette["candidates"]) in vignette.printed


def test_pictures(vignette):
    trees = {"candidates", "candidates-cp", "candidates-pruned", "cars", "cars-cp", "cars-pruned"}
    assert vignette.pictures() == trees | {"two-classes", "depth-0", "depth-1", "depth-2", "depth-3"}
