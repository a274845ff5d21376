"""caret, caTools and rsample, seed by seed. ``PYRPART_SWEEP=10`` runs ten times the live cases."""

import os

import pytest

from tests.caret import cases

SWEEP = int(os.environ.get("PYRPART_SWEEP", "1"))
#: Each check, with its number of live cases and the seeds whose answers are on file.
CHECKS = {
    cases.check_split: (12, range(1000, 1012)),
    cases.check_sample_split: (8, range(1000, 1010)),
    cases.check_initial_split: (16, range(1000, 1010)),
    cases.check_balancing: (4, range(1000, 1004)),
    cases.check_confusion: (12, range(1000, 1008)),
    cases.check_train: (8, range(1000, 1008)),
    cases.check_sampled_train: (2, (1004, 1007)),
}
LIVE = [(check, seed) for check, (count, _) in CHECKS.items() for seed in range(count * SWEEP)]
RECORDED = [(check, seed) for check, (_, seeds) in CHECKS.items() for seed in seeds]

# Tiny classes leave some folds with one class, and so with no kappa or ROC curve.
pytestmark = pytest.mark.filterwarnings(
    "ignore:.* cannot be computed in some", "ignore:.* too few rows for strata"
)


@pytest.mark.parametrize(("check", "seed"), LIVE)
def test_live(r, check, seed):
    check(r, seed)


@pytest.mark.parametrize(("check", "seed"), RECORDED)
def test_recorded(recorded, check, seed):
    check(recorded, seed)
