"""Prints the tables of docs/topics/deploying/performance.md, in about eight minutes.

Name some sections to run only those.
"""

import argparse
import warnings

import pyrpart
from benchmarks import against_caret, against_python, against_r, costs, shortcuts, verbs, waits
from benchmarks.data import make
from benchmarks.timing import header
from tests.oracle.session import RSCRIPT, Session

TABLES = {
    ("Work", "Peer", "Peer's time", "pyrpart", "Faster by", "On one thread"): [
        against_r.everyday_tables,
        against_r.large_tables,
        against_r.options,
        against_r.fits,
        against_r.million,
        against_r.uses,
        against_r.small_fits,
        against_caret.tuning,
        against_python.peers,
        against_python.boosters,
    ],
    ("Cost", "Measured"): [
        verbs.corrections,
        costs.scaling,
        costs.memory,
        costs.factors,
        costs.latency,
        waits.script,
        waits.new_install,
    ],
    ("Verb", "Small table", "Large table"): [verbs.verbs],
    ("Short cut", "Everyday (most)", "Large", "Continuous", "16 levels, 3 classes"): [shortcuts.shortcuts],
}
#: Each of these takes minutes, and runs only if it is named.
SLOW = ["million", "new_install"]


def main():
    sections = {each.__name__: each for table in TABLES.values() for each in table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(sections)}; only if named: {SLOW}")
    chosen = parser.parse_args().sections or [name for name in sections if name not in SLOW]
    if unknown := set(chosen) - set(sections):
        parser.error(f"there is no section {unknown.pop()!r}")
    with_r = (against_r.__name__, against_caret.__name__)
    without_r = [name for name, each in sections.items() if each.__module__ not in with_r]
    if RSCRIPT is None and set(chosen) - set(without_r):
        parser.error(f"Rscript is not on PATH; without R, run: {' '.join(without_r)}")

    warnings.simplefilter("ignore", pyrpart.RpartWarning)
    pyrpart.rpart("y ~ .", make(20_000))
    r = Session()
    for columns, table in TABLES.items():
        if table := [each for each in table if each.__name__ in chosen]:
            header(*columns)
        for section in table:
            section(r)
    r.close()


if __name__ == "__main__":
    main()
