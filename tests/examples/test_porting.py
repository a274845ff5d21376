"""The page on porting: both sides of every row of its tables are run, and must agree."""

import re
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrpart import Rpart, datasets, rpart, set_seed

PAGE = (Path(__file__).parents[2] / "docs/topics/from-r/porting.md").read_text("utf-8")
ROWS = [
    row.removeprefix("| `").removesuffix("` |").split("` | `")
    for table in re.findall(r"(?s)\| R \| Python \|\n\|---\|---\|\n(.*?)\n\n", PAGE)
    for row in table.splitlines()
]


def examples(language, page):
    return "".join(re.findall(rf"(?s)```{language}\n(.*?)```", page))


@pytest.fixture
def variables(r, ours):
    """The examples above the row, run on both sides."""
    above = PAGE[: PAGE.index(f" | `{ours}` |")]
    variables = {}
    exec(examples("python", above), variables)
    r.value(f"data(ptitanic)\n{examples('r', above)}NULL")
    yield variables
    r.value('RNGkind(sample.kind = "Rejection")')
    set_seed(1, "Rejection")


@pytest.mark.parametrize(("theirs", "ours"), ROWS, ids=[ours for _, ours in ROWS])
def test_row(r, variables, printed, theirs, ours):
    *statements, last = ours.split("; ")
    exec("\n".join(statements), variables)
    result = eval(last, variables)
    if text := f"{result}\n" if isinstance(result, Rpart) else printed():
        assert text == r.text(theirs)
    elif isinstance(expected := r.value(theirs), list):
        assert np.ravel(result).tolist() == expected
    else:
        assert_allclose(result, expected, rtol=1e-9)


def test_a_loss_by_label_is_the_loss_by_position():
    by_label = {"died": {"survived": 1}, "survived": {"died": 5}}
    one, other = (
        rpart("survived ~ .", datasets.load("ptitanic"), parms={"loss": x})
        for x in (by_label, [[0, 1], [5, 0]])
    )
    assert str(one) == str(other)


def test_the_two_csv_readers(recorded):
    file = "Years Experience,Employed?,2nd\n1,T,NA\n,F,None\n3,T,N/A\n4,T,null\nNA,F,\n"
    theirs, ours = recorded.value("read.csv(text = file)", file=file), pd.read_csv(StringIO(file))
    assert list(theirs) == ["Years.Experience", "Employed.", "X2nd"]
    assert list(ours) == ["Years Experience", "Employed?", "2nd"]
    assert_allclose(ours["Years Experience"], theirs["Years.Experience"])
    assert theirs["X2nd"] == [None, "None", "N/A", "null", ""]
    assert ours["2nd"].isna().all()
    assert theirs["Employed."].tolist() == [1, 0, 1, 1, 0]
    assert ours["Employed?"].tolist() == list("TFTTF")
