"""Ctrl-C, forks and late threads give the right fit or none, and Python exits. Each runs in a new process."""

import os
import subprocess
import sys
import textwrap

import pytest

from pyrpart import rpart
from pyrpart.engine.criteria import user_written

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and fork")

_START = """
import os, signal, sys, threading, time
import numpy as np, pandas as pd
from pyrpart import rpart
from pyrpart.engine import scheduling
from pyrpart.kernels import threads

# Even this small table's tree is shared among threads, if it has no folds.
scheduling._SECONDS_A_SHARE = 1e-6

rng = np.random.default_rng(0)
data = pd.DataFrame(rng.normal(size=(6000, 6)).round(1)).add_prefix("x")
data["y"] = (data["x0"] + data["x1"] * data["x2"] + rng.normal(size=6000)).round(1)

def split(y, wt, x, parms, continuous):
    below, count = np.cumsum(y - y.mean())[:-1], np.arange(1, len(y))
    return below**2 * len(y) / (count * count[::-1]), np.sign(below)

USER = {"eval": lambda y, wt, parms: (y.mean(), y.var() * len(y)), "split": split}

def results(**arguments):
    fit = rpart("y ~ .", data, seed=1, n_jobs=2, **arguments)
    arrays = [*vars(fit.tree.splits).values(), fit.tree.dev, fit.training.position, fit.subtrees.to_matrix()]
    return [each.tobytes() for each in arrays[:7] + arrays[-3:]]
"""


def run(script):
    command = [sys.executable, "-c", _START + textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout.split()


@posix_only
def test_an_interrupted_fit_raises_or_is_right():
    counts = run("""
        # The timer's signal goes to Ctrl-C's own handler, and comes at any moment, even without the GIL.
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        # Python itself drops an exception that lands in a finaliser. The fit must then be right.
        sys.unraisablehook = lambda _: None
        ways = [({}, 0.2), ({}, 0.0), ({"cp": 0, "xval": 0}, 0.0), ({"method": USER, "maxdepth": 3}, 0.2)]
        for arguments, threads.LONG_SECONDS in ways:
            right = results(**arguments)
            times = []
            for _ in range(3):
                start = time.perf_counter()
                results(**arguments)
                times.append(time.perf_counter() - start)
            raised = 0
            for delay in rng.uniform(1e-5, min(times), 100):
                try:
                    signal.setitimer(signal.ITIMER_REAL, delay)
                    found = results(**arguments)
                    signal.setitimer(signal.ITIMER_REAL, 0)
                except KeyboardInterrupt:
                    raised += 1
                else:
                    assert found == right
            assert results(**arguments) == right
            print(raised)
    """)
    assert len(counts) == 4
    assert min(map(int, counts)) > 20


def test_a_question_that_python_never_answers_gives_no_tree(monkeypatch):
    def answer_some(adviser, asked, *rest):
        answers = answer_each(adviser, asked, *rest)
        for _ in range(4):
            yield next(answers)

    answer_each = user_written._answer_each
    monkeypatch.setattr(user_written, "_answer_each", answer_some)
    method = {
        "eval": lambda y, wt, parms: (y.mean(), y.var() * len(y)),
        "split": lambda y, wt, x, parms, continuous: (y[1:], -y[1:]),
    }
    with pytest.raises(KeyboardInterrupt):
        rpart("y ~ x", {"x": range(99), "y": range(99)}, method=method, cp=0)


def test_a_thread_that_outlives_the_main_thread_fits_and_predicts():
    assert run("""
        def late():
            threading.main_thread().join()
            alone = results()
            threads.LONG_SECONDS = threads.THREAD_SECONDS = 0
            print(results() == alone, len(rpart("y ~ .", data).predict(data)))

        threading.Thread(target=late).start()
    """) == ["True", "6000"]


@posix_only
def test_a_child_that_is_forked_during_a_fit_can_fit():
    assert set(
        run("""
        right = results()
        threading.Thread(target=lambda: [results() for _ in range(20)], daemon=True).start()
        for _ in range(8):
            time.sleep(rng.uniform(0, 0.005))
            if (child := os.fork()) == 0:
                signal.alarm(120)
                os._exit(results() != right)
            print(os.waitpid(child, 0)[1])
    """)
    ) == {"0"}
