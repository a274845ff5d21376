"""Nodes and splits as a user-written method judges them, and how compiled code asks it.

An exception cannot pass through compiled code, and Ctrl-C can raise one between any two steps of Python. So
the grower trusts no call. Python closes a question only once the whole answer is written. A question that
comes back open stops the fit, and a stopped fit gives no tree.
"""

import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import LEFT, RIGHT, Floats, Ints, Rows, Sides
from pyrpart.engine.cart.numeric_splits import midpoint
from pyrpart.engine.nodes.running_sums import SortedRows
from pyrpart.engine.records import STOP, ZERO, Matrix, Record
from pyrpart.engine.routing import side_of
from pyrpart.kernels.compiling import kernel
from pyrpart.kernels.intrinsics import CFunction, call_address, copy

#: ``adviser(var, rows, answer)`` runs a user-written method, and writes to ``answer`` as ``Questions`` says.
Adviser = Callable[[int, Rows, Floats], None]
#: In place of a predictor: asks for a node's risk and weight in ``answer[0]``, and label in ``answer[1]``.
EVALUATE = -1

# Places in ``Questions.asked``.
_VAR = 0
_N_ROWS = 1
_IS_OPEN = 2


class Questions(NamedTuple):
    """A Python function's address, with the arrays through which it is asked and answers.

    For a predictor, ``answer[0]`` arrives with its values in ``rows``, and gets the goodness of each cut.
    ``answer[1]`` gets the side of each cut's low values or, for a factor, the codes of the levels present in
    the order to cut them, then a 0.
    """

    address: int
    asked: Ints
    rows: Rows
    answer: Matrix
    progress_flags: Ints


NO_QUESTIONS = Questions(
    0, np.empty(0, np.int64), np.empty(0, np.uint32), np.empty((0, 0)), np.empty(0, np.int64)
)


class Answering:
    """Answers a grower's ``questions``, for as long as this object lives."""

    def __init__(self, adviser: Adviser, n: int, width: int, progress_flags: Ints) -> None:
        asked = np.zeros(3, np.int64)
        rows = np.empty(n, np.uint32)
        answer = np.zeros((2, max(n, width) + 2))
        #: What kept a question from being answered.
        self.failures: list[BaseException] = []
        answers = _answer_each(adviser, asked, rows, answer, self.failures)
        next(answers)
        self._function = CFunction(functools.partial(next, answers, None))
        address = ctypes.c_void_p.from_buffer(self._function).value or 0
        self.questions = Questions(address, asked, rows, answer, progress_flags)


def _answer_each(
    adviser: Adviser, asked: Ints, rows: Rows, answer: Floats, failures: list[BaseException]
) -> Iterator[None]:
    """A generator resumes inside its ``try``. A function would meet a waiting Ctrl-C before it got there."""
    try:
        while True:
            yield
            adviser(int(asked[_VAR]), rows[: asked[_N_ROWS]], answer)
            asked[_IS_OPEN] = False
    except GeneratorExit:
        raise
    except BaseException as error:
        failures.append(error)


@kernel
def _ask(questions: Questions, var: int, rows: Rows) -> None:
    copy(rows, questions.rows)
    questions.asked[_VAR] = var
    questions.asked[_N_ROWS] = len(rows)
    questions.asked[_IS_OPEN] = True
    if not questions.progress_flags[STOP]:
        call_address(questions.address)
    if questions.asked[_IS_OPEN]:
        questions.progress_flags[STOP] = 1
        # This leaves no level to read.
        questions.answer[1, 0] = ZERO


@kernel
def user_evaluate(questions: Questions, rows: Rows, value: Floats) -> tuple[float, float]:
    """A node's risk and weight. ``value`` gets its label."""
    _ask(questions, EVALUATE, rows)
    copy(questions.answer[1, : len(value)], value)
    return questions.answer[0, 0], questions.answer[0, 1]


@kernel
def _ask_goodness(questions: Questions, var: int, column: Floats, rows: Rows) -> None:
    for i in range(len(rows)):
        questions.answer[0, i] = column[rows[i]]
    _ask(questions, var, rows)


@kernel
def user_cut(questions: Questions, search: SortedRows, minbucket: int, split: Record) -> float:
    """Write the best allowed cut to ``split``, and give its goodness."""
    column, rows = search.column, search.rows
    _ask_goodness(questions, split["var"], column, rows)
    goodness = questions.answer[0]
    direction = questions.answer[1]
    best = 0.0
    for n_low in range(minbucket, len(rows) - minbucket + 1):
        lower = column[rows[n_low - 1]]
        upper = column[rows[n_low]]
        if lower < upper and goodness[n_low - 1] > best:
            best = goodness[n_low - 1]
            split["cut"] = midpoint(lower, upper)
            split["low"] = LEFT if direction[n_low - 1] < 0 else RIGHT
    return best


@kernel
def user_levels(
    questions: Questions, var: int, search: SortedRows, minbucket: int, sides: Sides, sizes: Rows
) -> float:
    """Write the best allowed division to ``sides``, and give its goodness. ``sizes`` is scratch."""
    column, rows = search.column, search.rows
    _ask_goodness(questions, var, column, rows)
    goodness = questions.answer[0]
    codes = questions.answer[1]
    sizes[: len(sides) + 1] = 0
    for row in rows:
        sizes[np.uint32(column[row])] += 1
    best = 0.0
    last_left = 0
    n_left = 0
    present = 0
    while codes[present]:
        n_left += int(sizes[int(codes[present])])
        # As in R, only the right side is held to minbucket here.
        if len(rows) - n_left >= minbucket and goodness[present] > best:
            best = goodness[present]
            last_left = present
        present += 1
    for place in range(present):
        sides[int(codes[place]) - 1] = LEFT if place <= last_left else RIGHT
    return best


@kernel
def user_goodness(questions: Questions, column: Floats, rows: Rows, split: Record, sides: Sides) -> float:
    """The goodness of a given split. A factor is shown to the method with its two sides as its levels."""
    if split["low"]:
        n_low = 0
        for row in rows:
            n_low += column[row] < split["cut"]
        if not 0 < n_low < len(rows):
            return 0.0
        _ask_goodness(questions, split["var"], column, rows)
        return questions.answer[0, n_low - 1]
    for i in range(len(rows)):
        questions.answer[0, i] = 1 if side_of(split, sides, column[rows[i]]) == LEFT else 2
    _ask(questions, split["var"], rows)
    return questions.answer[0, 0]
