import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pyrpart.kernels.compiling import interpreted
from pyrpart.rbase.random import Stream, rnorm, runif, sample, set_seed, stream_for

KINDS = ["Rejection", "Rounding"]


@pytest.fixture(autouse=True)
def fresh_stream():
    yield
    set_seed(None, "Rejection")


def in_r(oracle, seed, kind, code, **values):
    """The draws, then one more number, which shows that both streams are in the same place."""
    return oracle.value(
        f"set.seed({seed}, sample.kind='{kind}'); out <- c({code}, runif(1));"
        "RNGkind(sample.kind='Rejection'); out",
        **values,
    )


@pytest.fixture(params=[interpreted, contextlib.nullcontext], ids=["interpreted", "compiled"])
def either_way(request):
    with request.param():
        yield


@pytest.mark.parametrize("kind", KINDS)
def test_one_of_each_draw(recorded, kind, either_way):
    set_seed(-7, kind)
    ours = [sample(9), sample(99, 4, True), sample(4, 3, prob=[1, 2, 2, 1]), rnorm(400)[-3:], runif(2, 1, 3)]
    ours += [sample(300, 3, True, np.arange(300)), stream_for(None).folds(11, 3), runif(1)]
    code = "sample(9), sample(99, 4, TRUE), sample(4, 3, prob=c(1, 2, 2, 1)), rnorm(400)[398:400]"
    code += ", runif(2, 1, 3), sample(300, 3, TRUE, 0:299), sample(rep(1:3, length=11))"
    assert_array_equal(np.concatenate(ours), in_r(recorded, -7, kind, code))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("n", [1, 2, 64, 65, 32768, 32769, 70000, 10**7 + 1, 2**31 + 5, 10**15])
def test_uniform_samples(r, kind, replace, n):
    for size in {0, 1, min(n, 70000)}:
        set_seed(size, kind)
        expected = in_r(r, size, kind, f"sample({n}, {size}, {str(replace).upper()})")
        assert_array_equal([*sample(n, size, replace), *runif(1)], expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("n", [2, 3, 10, 200, 201, 1500])
def test_weighted_samples(r, kind, replace, n):
    rng = np.random.default_rng(n)
    for prob in np.ones(n), rng.random(n), np.append(rng.integers(0, 4, n - 2), [1, 1]) / 7:
        for size in 1, 3000 if replace else n // 2 + 1:
            set_seed(n, kind)
            expected = in_r(r, n, kind, f"sample({n}, {size}, {str(replace).upper()}, p)", p=prob)
            assert_array_equal([*sample(n, size, replace, prob), *runif(1)], expected)


def test_parameters_are_recycled_and_constants_draw_nothing(r):
    set_seed(2**31 - 1)
    ours = [*rnorm(20000), *rnorm(7, [1, 2], [3, 0, 1]), *runif(5, [0, 2], 2), *runif(1)]
    code = "rnorm(20000), rnorm(7, 1:2, c(3, 0, 1)), runif(5, c(0, 2), 2)"
    assert_array_equal(ours, in_r(r, 2**31 - 1, "Rejection", code))


@pytest.mark.parametrize(
    ("n", "k"), [(1, 10), (5, 10), (81, 10), (81, 1), (600, 255), (600, 256), (100000, 7)]
)
def test_folds(r, n, k):
    stream = Stream(3)
    expected = in_r(r, 3, "Rejection", f"sample(rep(1:{k}, length={n}))")
    assert_array_equal([*stream.folds(n, k), *stream.uniform(1)], expected)


def test_items_keep_their_kind():
    def drawn(x):
        set_seed(5)
        return sample(x, 0.7 * 5)

    positions = drawn(5) - 1
    assert_array_equal(drawn(range(5)), positions)
    assert list(drawn(list("abcde"))) == ["abcde"[i] for i in positions]
    column = pd.Series(list("abcde"), index=range(10, 15), dtype="category")
    pd.testing.assert_series_equal(drawn(column), column.iloc[positions])
    assert list(sample([7])) == [7]


def test_a_private_stream_leaves_the_shared_one_alone():
    set_seed(1, "Rounding")
    assert stream_for(2).sample_kind == "Rounding"
    stream_for(2).folds(10, 3)
    assert runif(1) == Stream(1).uniform(1)


def test_threads_share_out_the_stream():
    stream = Stream(1)
    with ThreadPoolExecutor(4) as pool:
        drawn = np.concatenate(list(pool.map(stream.uniform, [5000] * 20)))
    assert_array_equal(np.sort(drawn), np.sort(Stream(1).uniform(100000)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample(3, 4), "replace=True"),
        (lambda: sample([], 1, True), "no items"),
        (lambda: sample(3, -1), "size must be"),
        (lambda: sample(-3), "x must be"),
        (lambda: sample(pd.DataFrame({"a": [1]})), "iloc"),
        (lambda: sample(3, prob=[1, 2]), "one entry for each"),
        (lambda: sample(2, prob=[1, np.nan]), "finite"),
        (lambda: sample(3, 2, prob=[1, 0, 0]), "too few positive"),
        (lambda: set_seed(2**31), "seed must be"),
        (lambda: set_seed("1"), "seed must be"),
        (lambda: set_seed(1, "Rouding"), "Did you mean 'Rounding'"),
        (lambda: runif(1, 2, 1), "below min"),
        (lambda: rnorm(1, sd=-1), "sd must be"),
        (lambda: rnorm(1, mean=np.nan), "mean must be"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
