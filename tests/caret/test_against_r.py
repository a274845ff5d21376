"""caret and caTools, seed by seed. ``PYRPART_SWEEP=10`` runs 400 live cases, of which 80 are of ``train``."""

import os

import pytest

from tests.caret.cases import check_confusion, check_sample_split, check_split, check_train

SWEEP = int(os.environ.get("PYRPART_SWEEP", "1"))
#: Each check, with its number of live cases and the seeds whose answers are on file.
CHECKS = {
    check_split: (12, range(1000, 1012)),
    check_sample_split: (8, range(1000, 1010)),
    check_confusion: (12, range(1000, 1008)),
    check_train: (8, range(1000, 1008)),
}
LIVE = [(check, seed) for check, (count, _) in CHECKS.items() for seed in range(count * SWEEP)]
RECORDED = [(check, seed) for check, (_, seeds) in CHECKS.items() for seed in seeds]

# Tiny classes leave some folds with one class, and so with no kappa or ROC curve.
pytestmark = pytest.mark.filterwarnings("ignore:.* cannot be computed in some resamples")


@pytest.mark.parametrize(("check", "seed"), LIVE)
def test_live(r, check, seed):
    check(r, seed)


@pytest.mark.parametrize(("check", "seed"), RECORDED)
def test_recorded(recorded, check, seed):
    check(recorded, seed)
