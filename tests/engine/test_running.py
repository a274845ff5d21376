"""Threads, clusters, progress, Ctrl-C and the first use on a new install."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

from benchmarks.data import make
from pyrpart import rpart
from pyrpart.engine import scheduling
from pyrpart.kernels import progress


def results(data, **arguments):
    fit = rpart("y ~ . - w", data, weights="w", cp=0.001, seed=3, **arguments)
    return fit.cptable.to_dict(), fit.splits.to_numpy().tolist(), fit.xpred(3, seed=1, **arguments).to_dict()


@pytest.fixture(scope="module")
def data():
    return make(4000, 8, shape="mixed")


def test_results_do_not_depend_on_threads(data):
    alone = results(data, n_jobs=1)
    assert results(data, n_jobs=2) == results(data, n_jobs=7) == alone
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(results, [data] * 4)) == [alone] * 4


def test_folds_on_a_dask_cluster(data):
    from dask.distributed import Client, get_task_stream

    alone = results(data, n_jobs=1)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(**cluster), get_task_stream() as tasks, joblib.parallel_config(backend="dask"):
        assert results(data) == alone
    assert tasks.data


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")
def test_folds_in_other_processes(data, backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert results(data) == results(data, n_jobs=1)


def test_progress_shows_only_when_watched_or_asked_for(data, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    rpart("y ~ .", data)
    assert "%" not in capsys.readouterr().err
    rpart("y ~ .", data, progress=True)
    assert "rpart 100%" in capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    rpart("y ~ .", make(30_000), cp=0)
    assert "%" in capsys.readouterr().err
    rpart("y ~ .", data, progress=False)
    assert capsys.readouterr().err == ""


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_a_fit_that_would_take_hours(data, n_jobs):
    rpart("y ~ .", data)
    script = f"""
        import signal, threading, numpy as np, pandas as pd, pyrpart
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rng = np.random.default_rng(0)
        data = pd.DataFrame(rng.integers(26, size=(5000, 2000))).astype("category")
        pyrpart.rpart("`0` ~ `1`", data.astype(float), cp=0)
        threading.Timer(0.5, print, ["fitting"], {{"flush": True}}).start()
        pyrpart.rpart("`0` ~ .", data, n_jobs={n_jobs})
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "fitting\n"
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()


@pytest.mark.parametrize("xval", [0, 10])
def test_a_failure_in_any_thread_is_raised(xval, monkeypatch):
    def no_memory(*_):
        raise MemoryError

    data = make(60_000, 5, shape="integers")
    monkeypatch.setattr(scheduling, "new_store", no_memory)
    with pytest.raises(MemoryError):
        rpart("y ~ .", data, xval=xval, n_jobs=2)


def test_a_user_method_is_consulted_by_one_tree_at_a_time():
    # The outlier makes the gains of the fold without it noise, so that fold is grown a second time.
    data, folds = make(3000, 5), np.arange(3000) % 10
    data.loc[1, "y"] = 1e8
    busy, overlaps = threading.Lock(), []

    def split(y, wt, x, parms, continuous):
        overlaps.append(busy.locked())
        with busy:
            time.sleep(0.0005)
        below, count = np.cumsum(y - y.mean())[:-1], np.arange(1, len(y))
        return below**2 * len(y) / (count * count[::-1]), np.sign(below)

    method = {"eval": lambda y, wt, parms: (y.mean(), y.var() * len(y)), "split": split}
    fit = rpart("y ~ .", data, method=method, cp=0, maxdepth=2)
    assert fit.xpred(folds, [0]).equals(fit.xpred(folds, [0]))
    assert not any(overlaps)
