"""The order of text levels."""

import random
import string

from pyrpart.rbase.collation import sort_text


def test_documented_order():
    expected = ["_x", "<=50K", ">50K", "10", "9", "a", "A", "a b", "a-b", "ab", "b", "B", "é", "Z"]
    assert sort_text(reversed(expected)) == expected


def test_random_text(r):
    rng = random.Random(1)
    alphabets = [
        string.printable,
        "aAbB 1-_",
        "aAeEéÉèêëàâäåãæÆoOöøØœsSßcçčzžlłdđnñ",
        "aAzZ09<≤≥–—’“€£$°±×µ½²§αΩβяЖб中文",
    ]
    for alphabet in alphabets:
        words = list({"".join(rng.choices(alphabet, k=rng.randint(0, 4))) for _ in range(3000)})
        assert sort_text(words) == r.value("sort(words)", words=sorted(words))
