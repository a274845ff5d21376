"""Kernels that draw from a Mersenne Twister in the order that R does.

A state is 624 words and the position of the next one. ``rounding`` selects R's sampler from before 3.6.
"""

import math

from pyrpart.arrays import Floats, Ints
from pyrpart.rbase.jit import entry, kernel

WORDS = 624
_WORD_TO_UNIT = 2.3283064365386963e-10


@kernel
def _refill(state: Ints) -> None:
    for i in range(WORDS):
        joined = (state[i] & 0x80000000) | (state[i + 1 if i < WORDS - 1 else 0] & 0x7FFFFFFF)
        ahead = state[i + 397 if i < WORDS - 397 else i + 397 - WORDS]
        state[i] = ahead ^ (joined >> 1) ^ ((joined & 1) * 0x9908B0DF)
    state[WORDS] = 0


@kernel
def _word(state: Ints) -> int:
    if state[WORDS] == WORDS:
        _refill(state)
    word = int(state[state[WORDS]])
    state[WORDS] += 1
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@kernel
def _uniform(state: Ints) -> float:
    word = _word(state)
    return word * _WORD_TO_UNIT if word else 0.5 * 2.328306437080797e-10


@kernel
def _bits_for(n: int) -> int:
    bits = 0
    while 1 << bits < n:
        bits += 1
    return bits


@kernel
def _random_bits(state: Ints, bits: int) -> int:
    value = _word(state) >> 16
    for _ in range(bits >> 4):
        value = (value << 16) | (_word(state) >> 16)
    return value & ((1 << bits) - 1)


@kernel
def _index(state: Ints, n: int, bits: int, rounding: bool) -> int:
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
def fill_uniform(state: Ints, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = _uniform(state)


@entry
def fill_positions(state: Ints, n: int, rounding: bool, out: Ints) -> None:
    """Positions below ``n``, with replacement."""
    bits = _bits_for(n)
    for i in range(len(out)):
        out[i] = _index(state, n, bits, rounding)


@entry
def take(state: Ints, pool: Ints, rounding: bool, out: Ints) -> None:
    """Items without replacement. The last item of ``pool`` fills each gap."""
    n, bits, drawn = len(pool), _bits_for(len(pool)), 0
    # All positions come first, in a loop with no branch on rejection and no waiting for memory.
    while drawn < len(out):
        left = n - drawn
        if 2 * left <= 1 << bits:
            bits -= 1
        position = int(left * _uniform(state)) if rounding else _random_bits(state, bits)
        out[drawn] = position
        drawn += int(position < left)
    for i in range(len(out)):
        position = out[i]
        out[i] = pool[position]
        pool[position] = pool[n - 1 - i]


@entry
def take_weighted(state: Ints, weights: Floats, pool: Ints, out: Ints) -> None:
    """Items without replacement, each in proportion to its weight among those left."""
    total = 1.0
    for i in range(len(out)):
        last = len(pool) - 1 - i
        target, chosen, mass = total * _uniform(state), 0, weights[0]
        while chosen < last and mass < target:
            chosen += 1
            mass += weights[chosen]
        out[i] = pool[chosen]
        total -= weights[chosen]
        for k in range(chosen, last):
            weights[k], pool[k] = weights[k + 1], pool[k + 1]


@entry
def fill_from_aliases(state: Ints, keep: Floats, alias: Ints, rounding: bool, out: Ints) -> None:
    """Walker's method: a position stands with chance ``keep``, and otherwise gives way to its alias."""
    n = len(keep)
    bits = _bits_for(n)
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
    size, unheaped = len(weights), len(weights) // 2
    while size > 1:
        if unheaped:
            unheaped -= 1
        else:
            size -= 1
            weights[0], weights[size] = weights[size], weights[0]
            items[0], items[size] = items[size], items[0]
        parent, child = unheaped, 2 * unheaped + 1
        while child < size:
            if child + 1 < size and weights[child] > weights[child + 1]:
                child += 1
            if weights[parent] <= weights[child]:
                break
            weights[parent], weights[child] = weights[child], weights[parent]
            items[parent], items[child] = items[child], items[parent]
            parent, child = child, 2 * child + 1
