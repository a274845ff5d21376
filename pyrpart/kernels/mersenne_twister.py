"""Kernels that draw from a Mersenne Twister (Matsumoto and Nishimura, 1998) in the order that R does.

``rounding`` selects R's sampler from before 3.6. Unsigned indices spare numba its test for negative ones.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.kernels.compiling import entry, inner_kernel, kernel
from pyrpart.kernels.intrinsics import bit_length

#: A state holds the twister's words, then the outputs made from them, then the place of the next output,
#: then space for a batch of positions.
State = NDArray[np.uint32]
_WORDS = 624
_NEXT = 2 * _WORDS
_BATCH = 1024
STATE_SIZE = _NEXT + 1 + _BATCH

#: Each new word is mixed with the one that lies this far ahead.
_AHEAD = 397
#: R fills the state from the generator s -> 69069 s + 1, after this many of its steps.
_SKIPPED_SEEDS = 51
#: R's constants, to the digit: about 2^-32, and what it gives in place of 0.
_WORD_TO_UNIT = 2.3283064365386963e-10
_SMALLEST_UNIFORM = 0.5 * 2.328306437080797e-10


@entry
def set_state(state: State, seed: int) -> None:
    """R's ``set.seed``."""
    for step in range(-_SKIPPED_SEEDS, _WORDS):
        seed = (69069 * seed + 1) & 0xFFFFFFFF
        if step >= 0:
            state[step] = seed
    state[_NEXT] = _NEXT


@inner_kernel
def _twist(word: int, following: int, ahead: int) -> int:
    joined = (word & 0x80000000) | (following & 0x7FFFFFFF)
    return ahead ^ (joined >> 1) ^ (0x9908B0DF if joined & 1 else 0)


@kernel
def _refill(state: State) -> None:
    """Make the next 624 outputs. No loop wraps round the end, so that each can take four words at a time."""
    for i in range(_WORDS - _AHEAD):
        state[i] = _twist(state[i], state[i + 1], state[i + _AHEAD])
    for i in range(_WORDS - _AHEAD, _WORDS - 1):
        state[i] = _twist(state[i], state[i + 1], state[i + _AHEAD - _WORDS])
    state[_WORDS - 1] = _twist(state[_WORDS - 1], state[0], state[_AHEAD - 1])
    for i in range(_WORDS):
        word = state[i]
        word ^= word >> 11
        word ^= (word << 7) & 0x9D2C5680
        word ^= (word << 15) & 0xEFC60000
        state[_WORDS + i] = word ^ (word >> 18)


@inner_kernel
def _word(state: State) -> int:
    place = state[_NEXT]
    if place == _NEXT:
        _refill(state)
        place = np.uint32(_WORDS)
    state[_NEXT] = place + 1
    return np.int64(state[place])  # type: ignore[return-value]


@inner_kernel
def _uniform(state: State) -> float:
    word = _word(state)
    return word * _WORD_TO_UNIT if word else _SMALLEST_UNIFORM


@inner_kernel
def _random_bits(state: State, bits: int) -> int:
    """R takes 16 bits from each word, and one word more than it needs if ``bits`` is a multiple of 16."""
    value = _word(state) >> 16
    for _ in range(bits >> 4):
        value = (value << 16) | (_word(state) >> 16)
    return value & ((1 << bits) - 1)


@kernel
def _index(state: State, n: int, bits: int, rounding: bool) -> int:
    """A position below ``n``."""
    if rounding:
        u = _uniform(state)
        if n >= 1 << 31:
            u = (math.floor(u * (1 << 25)) + _uniform(state)) / (1 << 25)
        return int(n * u)
    value = n
    while value >= n:
        value = _random_bits(state, bits)
    return value


@entry
def fill_uniform(state: State, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = _uniform(state)


@entry
def fill_positions(state: State, n: int, rounding: bool, out: Ints) -> None:
    """Positions below ``n``, with replacement."""
    bits = bit_length(n - 1)
    for i in range(len(out)):
        out[i] = _index(state, n, bits, rounding)


@kernel
def _fill_shrinking(state: State, n: int, positions: Rows) -> None:
    """A position below ``n``, then one below ``n - 1``, and so on, for ``n`` under 2^32.

    This is ``_index`` again, made quick for drawing folds. Draws are tried in runs that need the same number
    of bits and no refill, with no branch on rejection, which strikes up to half of them at random.
    """
    bits = bit_length(n - 1)
    drawn = 0
    while drawn < len(positions):
        if 2 * (n - drawn) <= 1 << bits:
            bits -= 1
        width = 1 + (bits >> 4)
        outputs = state[state[_NEXT] : _NEXT]
        tries = min(len(positions) - drawn, n - drawn - ((1 << bits) >> 1), len(outputs) // width)
        if tries == 0 or width > 2:
            positions[drawn] = _index(state, n - drawn, bits, False)
            drawn += 1
            continue
        state[_NEXT] += tries * width
        for each in range(tries):
            # The last word gives the low 16 bits. If it is the first word too, the mask drops the repeat.
            first = int(outputs[np.uint64(width * each)])
            last = int(outputs[np.uint64(width * each + width - 1)])
            position = ((first & 0xFFFF0000) | (last >> 16)) & ((1 << bits) - 1)
            positions[np.uint64(drawn)] = position
            drawn += int(position < n - drawn)


@kernel
def _take(state: State, pool: np.ndarray, rounding: bool, out: np.ndarray) -> None:
    """Items without replacement. The last item of ``pool`` fills each gap."""
    # Positions are drawn a batch ahead, so that many items can be on their way from memory at once.
    for start in range(0, len(out), _BATCH):
        left = len(pool) - start
        taken = out[start : start + _BATCH]
        positions = state[_NEXT + 1 :][: len(taken)]
        if rounding:
            for i in range(len(taken)):
                positions[i] = int((left - i) * _uniform(state))
        else:
            _fill_shrinking(state, left, positions)
        for i in range(len(taken)):
            position = positions[i]
            taken[i] = pool[position]
            pool[position] = pool[np.uint64(left - 1 - i)]


@entry
def take_bytes(state: State, pool: NDArray[np.uint8], rounding: bool, out: NDArray[np.uint8]) -> None:
    _take(state, pool, rounding, out)


@entry
def take_rows(state: State, pool: Rows, rounding: bool, out: Rows) -> None:
    _take(state, pool, rounding, out)


@entry
def take_weighted(state: State, weights: Floats, pool: Ints, out: Ints) -> None:
    """Items without replacement, each in proportion to its weight among those left."""
    total = 1.0
    for i in range(len(out)):
        last = len(pool) - 1 - i
        target = total * _uniform(state)
        chosen = 0
        mass = weights[0]
        while chosen < last and mass < target:
            chosen += 1
            mass += weights[chosen]
        out[i] = pool[chosen]
        total -= weights[chosen]
        for k in range(chosen, last):
            weights[k] = weights[k + 1]
            pool[k] = pool[k + 1]


@entry
def fill_from_aliases(state: State, keep: Floats, alias: Ints, rounding: bool, out: Ints) -> None:
    """Walker's method: a position stands with chance ``keep``, and otherwise gives way to its alias."""
    n = len(keep)
    bits = bit_length(n - 1)
    for i in range(len(out)):
        if rounding:
            scaled = _uniform(state) * n
            position = int(scaled)
            stands = scaled < keep[position] + position
        else:
            position = _index(state, n, bits, False)
            stands = _uniform(state) < keep[position]
        out[i] = position if stands else alias[position]


@entry
def sort_descending(weights: Floats, items: Ints) -> None:
    """Heapsort, whose order among equal weights decides what a weighted draw gives."""
    size = len(weights)
    unheaped = size // 2
    while size > 1:
        if unheaped:
            unheaped -= 1
        else:
            size -= 1
            weights[0], weights[size] = weights[size], weights[0]
            items[0], items[size] = items[size], items[0]
        parent = unheaped
        child = 2 * parent + 1
        while child < size:
            if child + 1 < size and weights[child] > weights[child + 1]:
                child += 1
            if weights[parent] <= weights[child]:
                break
            weights[parent], weights[child] = weights[child], weights[parent]
            items[parent], items[child] = items[child], items[parent]
            parent = child
            child = 2 * parent + 1
