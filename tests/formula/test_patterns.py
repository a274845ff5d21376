"""``grepl`` agrees with other matchers, and no pattern makes it backtrack."""

import os
import random
import re
from itertools import product

import pytest

from pyrpart import FormulaError, load, rpart
from pyrpart.formula.expressions.functions.text import matches

SWEEP = int(os.environ.get("PYRPART_SWEEP", "1"))
SUBJECTS = ["".join(chars) for size in range(1, 5) for chars in product("aB -", repeat=size)]


def random_pattern(rng, depth=2):
    def piece():
        if rng.random() < 0.15:
            return rng.choice(["^", "$", r"\b", r"\B"])
        singles = ["a", "b", "B", " ", ".", r"\w", r"\W", "[a-]", "[^a]", "[]a]", r"\x61"]
        grouped = depth and rng.random() < 0.3
        atom = f"({random_pattern(rng, depth - 1)})" if grouped else rng.choice(singles)
        return atom + rng.choice(["", "", "", "*", "+", "?", "*?", "{2}", "{0}", "{2,}", "{1,2}", "{,2}"])

    return "|".join("".join(piece() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 2])))


def test_random_patterns_match_as_in_re():
    rng = random.Random(1)
    for _ in range(200 * SWEEP):
        pattern, folded = f"^({random_pattern(rng, 1)}){rng.choice(['', '$'])}", rng.random() < 0.3
        pattern = pattern[rng.random() < 0.3 :]
        search = re.compile(pattern, re.IGNORECASE * folded).search
        assert matches(pattern, SUBJECTS, folded, False) == [bool(search(s)) for s in SUBJECTS], pattern


@pytest.mark.parametrize(
    "pattern",
    [
        *("", "a|", "(?i)^mr", r"Mrs?\.", "^(Mr|Dr)(s|)", r"\<Ann\>", "a.b", "b$", "[[:upper:]]{2,}", "[(|]"),
        *(r"^\d+(\.\d+)?$", "^([[:alpha:]]+ ?)+$", r"é\b", "^$", "(?:an)+a", "^[^[:space:][:digit:]]*$"),
        *(
            "[[:punct:]]",
            "[a&&|]",
            "[[a]",
            "[]|]",
            "[+--]",
            "^.{0,3}$",
            r"^\w{1,100}$",
            "^[[:alnum:]]{4}$",
            "b}",
        ),
    ],
)
def test_everyday_patterns_match_as_in_r(r, pattern):
    texts = [
        "Mr. Lee",
        "Mrs. Ann",
        "Anna",
        "a\nb",
        "b\n",
        "USA",
        "3.14",
        "3.",
        "",
        "café",
        "a|b",
        "banana",
    ]
    assert matches(pattern, texts, False, False) == r.value("grepl(p, x)", p=pattern, x=texts).tolist()


@pytest.mark.parametrize("pattern", ["(a+)+$", "(a|a)*$", "(a*)*b", "a*" * 30 + "$", "(a?){200}a{200}$"])
def test_patterns_that_would_backtrack_for_ever(pattern, tmp_path):
    data = {"y": [0, 1] * 10, "s": ["!", "a" * 200, "!", "a" * 200 + "b"] * 5}
    fit = rpart(f"y ~ grepl('(^|x)a{pattern}', paste0('a', s, s))", data, minsplit=2, cp=-1)
    fit.save(tmp_path / "fit.json")
    found = load(tmp_path / "fit.json").predict({"s": ["a" * 5000 + "!", "!"]})
    assert len(fit.frame) > 1
    assert found[0] == found[1] < 1


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (r"(a)\\1", "backreferences are not supported"),
        ("(?!a)", "look-around"),
        ("a++", "possessive"),
        ("(a{9999}){9999}", "size limit"),
        pytest.param("()" * 1001, "2,000 characters", id="long"),
        ("a{3,2}", "invalid repetition count range"),
        ("a)", "unopened group"),
        ("[a", "unclosed character class"),
        ("[[:alfa:]]", "Did you mean 'alpha'"),
    ],
)
def test_patterns_that_are_refused(pattern, message):
    with pytest.raises(FormulaError, match=message):
        rpart(f"y ~ grepl('{pattern}', s)", {"y": [0, 1], "s": ["a", "b"]})
