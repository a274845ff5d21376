"""Prints the tables of docs/performance.md. Name some groups to run only those."""

import argparse
import warnings

import pyrpart
from benchmarks import against_caret, against_python, against_r, costs, opening, waits
from benchmarks.data import make
from benchmarks.timing import header
from tests.oracle.session import RSCRIPT, Session

TABLES = {
    ("Work", "Peer", "Peer's time", "pyrpart", "Faster by", "On one thread"): [
        against_r.tuning_tables,
        against_r.held_back_tables,
        against_r.options,
        against_r.fits,
        against_r.million,
        against_r.uses,
        against_caret.tuning,
        against_python.peers,
        against_python.boosters,
    ],
    ("Cost", "Measured"): [
        costs.scaling,
        costs.memory,
        costs.factors,
        costs.latency,
        waits.new_install,
        waits.small_fits,
        opening.opening_a_page,
    ],
}


def main():
    names = [group.__name__ for groups in TABLES.values() for group in groups]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of: {', '.join(names)}")
    chosen = parser.parse_args().groups or names
    if unknown := set(chosen) - set(names):
        parser.error(f"there is no group {unknown.pop()!r}")
    without_r = [
        "peers",
        "boosters",
        "scaling",
        "memory",
        "factors",
        "latency",
        "new_install",
        "opening_a_page",
    ]
    if RSCRIPT is None and set(chosen) - set(without_r):
        parser.error(f"Rscript is not on PATH; without R, run: {' '.join(without_r)}")

    warnings.simplefilter("ignore", pyrpart.RpartWarning)
    pyrpart.rpart("y ~ .", make(20_000))
    r = Session()
    for columns, groups in TABLES.items():
        if groups := [group for group in groups if group.__name__ in chosen]:
            header(*columns)
        for group in groups:
            group(r)
    r.close()


if __name__ == "__main__":
    main()
