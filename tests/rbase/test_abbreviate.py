import os
import random

import pytest

from pyrpart.rbase.printing import abbreviate


def test_state_names(recorded):
    states = recorded.value("state.name")
    assert abbreviate(states, 2) == recorded.value("abbreviate(state.name, 2)")


@pytest.mark.parametrize(
    "alphabet", ["abeiXY  1/", "aeb ", "éøñßaÅk年 ", "abcdefghijklmnopqrstuvwxyzABC ._-"]
)
def test_random_names(r, alphabet):
    rng = random.Random(1)
    for _ in range(25 * int(os.environ.get("PYRPART_SWEEP", 1))):
        names = ["".join(rng.choices(alphabet, k=rng.randrange(14))) for _ in range(rng.randrange(1, 30))]
        length = rng.randrange(9)
        assert abbreviate(names, length) == r.value("abbreviate(x, k)", x=names, k=length), (names, length)
