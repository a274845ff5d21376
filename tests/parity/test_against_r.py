"""Whole fits against R. ``PYRPART_SWEEP=25`` makes the 200 random cases 5,000."""

import os

import pytest

import pyrpart
from tests.parity.cases import PUBLIC, Case, public_data, random_case, tied_case
from tests.parity.compare import compare, printed

SWEEP = int(os.environ.get("PYRPART_SWEEP", "1"))

pytestmark = pytest.mark.filterwarnings("ignore:The tree has no split")


@pytest.mark.parametrize("seed", range(200 * SWEEP))
def test_random_data(r, seed):
    compare(r, random_case(seed))


@pytest.mark.parametrize("seed", range(4 * SWEEP))
def test_large_random_data(r, seed):
    case = random_case(seed, sizes=(8000, 20000))
    case.arguments["cp"] = max(case.arguments.get("cp", 0.01), 1e-4)
    compare(r, case)


@pytest.mark.parametrize("seed", range(24 * SWEEP))
def test_data_built_to_sit_near_ties(r, seed):
    compare(r, tied_case(seed))


@pytest.mark.parametrize(("expression", "formula"), PUBLIC)
def test_public_data(r, expression, formula):
    data = public_data(r, expression)
    compare(r, Case(formula, data))
    if SWEEP > 1 or len(data) < 400:
        compare(r, Case(formula, data, {"cp": 0, "minbucket": 1}))


@pytest.mark.parametrize("seed", [1, 2, 4, 7, 16, 21, 46, 190])
def test_recorded_printouts(recorded, seed):
    """The same comparison in brief, for machines without R."""
    case = random_case(seed, sizes=(60,))
    arguments = {**case.arguments, "xval": 0, "maxdepth": 2}
    d = case.data
    fit = pyrpart.rpart(case.formula, d, **arguments)
    assert printed(fit) == recorded.text(f"fit <- {fit.call_text}; fit; printcp(fit); summary(fit)", d=d)
