from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyrpart import datasets

DATA = Path(__file__).parents[2] / "data"
SAME = """
same <- function(a, b) if (is.factor(a)) identical(a, b) else identical(as.double(a), as.double(b))
c(mapply(same, d, ours), identical(names(d), names(ours)))
"""


@pytest.mark.parametrize("name", datasets.names())
def test_every_value_level_and_row_name_is_rs(r, name):
    ours = datasets.load(name)
    assert r.value(f"data(ptitanic); d <- {name}; {SAME}", ours=ours).all()
    assert [str(row) for row in ours.index] == r.value("row.names(d)")


def test_spam_is_kernlabs(r):
    ours = pd.read_csv(DATA / "spam.csv", dtype=object)
    ours = ours.astype(dict.fromkeys(ours, float) | {"type": "category"})
    assert r.value(f"data(spam, package='kernlab'); d <- spam; {SAME}", ours=ours).all()


def test_factors_and_gaps(recorded):
    cars = datasets.load("cu_summary")
    assert cars.shape == (117, 5)
    assert cars["Reliability"].cat.ordered
    assert list(cars["Reliability"].cat.categories) == recorded.value("levels(cu.summary$Reliability)")
    np.testing.assert_array_equal(cars.isna().sum(), recorded.value("colSums(is.na(cu.summary))"))


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'kyphosis'"):
        datasets.load("kyphoses")
