"""Entries give the same answers compiled and interpreted, and refuse what they could not read safely."""

import contextlib
import ctypes
import math

import numpy as np
import pytest

from pyrpart.kernels.compiling import entry, interpreted, packed
from tests.compiling import samples

VALUES = np.arange(12, dtype=np.uint16).reshape(4, 3)
TABLE = samples.Table(VALUES, np.array([True, True, False, True]), samples.Limits(4, 10.5), False)


@pytest.fixture(params=[contextlib.nullcontext, interpreted], ids=["compiled", "interpreted"], autouse=True)
def either_way(request):
    with request.param():
        yield


def test_nested_tuples_go_in_and_come_out():
    assert samples.add_within(TABLE, 1) == samples.Total(4, 4 + 5 + 9 + 10, True)
    assert samples.add_within(TABLE._replace(squared=np.True_), np.int32(3)).sum == 81 + 100
    assert samples.add_within(TABLE, 4) == (0, 0.0, False)


def test_a_tuple_packed_once_serves_many_calls():
    table = packed(TABLE)
    assert samples.add_within(table, 1).sum == 4 + 5 + 9 + 10
    assert samples.add_within(table, 3).sum == 9 + 10


def test_a_kernel_carves_views_out_of_bytes():
    memory = np.zeros(10, np.float64)
    assert samples.fill_workspace(memory.view(np.uint8), 2) is None
    assert memory[:6].tolist() == [1.5, 1.5, 1.5, 1.5, 7, 7]
    assert samples.last_pair(memory[6:].view(samples.PAIR)) == (4, 2.5)


def test_read_only_arrays_are_read(tmp_path):
    np.save(tmp_path / "values.npy", VALUES)
    mapped = np.load(tmp_path / "values.npy", mmap_mode="r")
    assert samples.add_within(TABLE._replace(values=mapped), 1).sum == 28


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        (VALUES.astype(np.int16), "a 2-d array of int16"),
        (VALUES.astype(">u2"), "a 2-d array of >u2"),
        (VALUES.ravel(), "a 1-d array"),
        (VALUES.T, "a strided"),
        (np.zeros(25, np.uint8)[1:].view(np.uint16).reshape(4, 3), "a misaligned"),
        (VALUES.tolist(), "a list"),
    ],
)
def test_a_wrong_array_is_refused_by_name(values, fault):
    with pytest.raises(TypeError, match=rf"add_within\.table\.values must be .* uint16, not {fault}"):
        samples.add_within(TABLE._replace(values=values), 0)


def test_wrong_scalars_and_counts_are_refused():
    with pytest.raises(TypeError, match="wrong scalar"):
        samples.add_within(TABLE, 1.5)
    with pytest.raises(TypeError, match="2 values"):
        samples.add_within(TABLE)


def test_maths_is_pythons_to_the_last_bit():
    x = np.random.default_rng(1).exponential(3, 5000)
    out = np.empty((len(x), 7))
    samples.apply_maths(x, out)
    expected = [
        [math.log(v), math.exp(v), math.expm1(v), math.pow(v, 0.5), math.sqrt(v), v * v - 0.3, math.floor(v)]
        for v in x.tolist()
    ]
    assert out.tolist() == expected


def test_division_by_zero_is_infinite_and_errors_surface():
    assert samples.divide(np.array([1, 0], np.int64)) == math.inf
    with pytest.raises((RuntimeError, ValueError), match=r"divide raised an error|Two numbers"):
        samples.divide(np.array([1], np.int64))


def test_a_native_function_calls_back_into_python():
    callback = samples.Callback(lambda number: 3 * number)
    assert samples.call_twice(ctypes.cast(callback, ctypes.c_void_p).value, 2) == 18


def test_an_annotation_that_says_too_little_is_refused():
    def vague(x: np.ndarray) -> None: ...

    with pytest.raises(TypeError, match=r"vague\.x is annotated as"):
        entry(vague)(VALUES)
