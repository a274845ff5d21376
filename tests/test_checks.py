import numpy as np
import pytest

from pyrpart.common.errors import positive_count, whole_number


@pytest.mark.parametrize(
    "value", [3, 3.0, np.int8(3), np.float32(3), 2**62 + 1, 10**400], ids=lambda x: repr(x)[:20]
)
def test_a_whole_number_is_kept_exactly(value):
    number = whole_number("n", value)
    assert type(number) is int and number == value


@pytest.mark.parametrize(
    "value", [0, 6, 2.5, np.nan, np.inf, "3", None, True, 10**400], ids=lambda x: repr(x)[:20]
)
def test_anything_outside_the_span_is_refused(value):
    with pytest.raises(ValueError, match="n must be a whole number from 1 to 5"):
        whole_number("n", value, (1, 5))


def test_a_count_is_positive():
    assert positive_count("top", 2.0) == 2
    with pytest.raises(ValueError, match="top must be a whole number that is 1 or more"):
        positive_count("top", 0)
