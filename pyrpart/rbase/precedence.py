"""How tightly R's operators bind, as in ``?Syntax``: the higher the number, the more tightly."""

#: ``%%`` stands for any ``%op%``.
BINARY_PRECEDENCE = {
    "~": 1,
    **dict.fromkeys(("|", "||"), 2),
    **dict.fromkeys(("&", "&&"), 3),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), 5),
    **dict.fromkeys(("+", "-"), 6),
    **dict.fromkeys(("*", "/"), 7),
    "%%": 8,
    ":": 9,
    "^": 11,
}
UNARY_PRECEDENCE = {"~": 1, "!": 4, "+": 10, "-": 10}


def binary_precedence(sign: str) -> int:
    """How tightly a binary operator binds, or 0 if ``sign`` is not one."""
    is_special = len(sign) > 1 and sign[0] == sign[-1] == "%"
    return BINARY_PRECEDENCE.get("%%" if is_special else sign, 0)
