"""How R's console lays out the tables in caret's printouts."""

import math
import sys
from collections.abc import Sequence

import pandas as pd

from pyrpart.rbase.numbers import format_number, format_vector
from pyrpart.rbase.printing import display_width, escape, matrix_lines, pad


def table_lines(table: pd.DataFrame) -> list[str]:
    """A two-way table of numbers, under the names of its axes if it has them."""
    height, width = table.shape
    cells = format_vector(table.to_numpy(float).ravel("F"))
    columns = [cells[start : start + height] for start in range(0, height * width, height)]
    row_names = [str(name) for name in table.index]
    column_names = [str(name) for name in table.columns]
    if table.index.name is None and table.columns.name is None:
        return matrix_lines(columns, row_names, column_names)

    row_title = str(table.index.name or "")
    widest = max(display_width(escape(name)) for name in row_names)
    # Row names are indented by 2, or by as much as brings the longest level with the title's end.
    indent = max(2, display_width(row_title) - widest)
    margin = widest + indent
    lines = []
    for at, line in enumerate(
        matrix_lines(columns, [" " * indent + name for name in row_names], column_names)
    ):
        if at % (height + 1) == 0:
            lines.append(" " * margin + str(table.columns.name or ""))
            line = pad(row_title, margin) + line[margin:]
        lines.append(line)
    return lines


def labelled_lines(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """Values after their labels, with the colons in line. An empty pair leaves a line of spaces."""
    label_width = max(len(label) for label, _ in pairs) + len(" :")
    value_width = max(display_width(escape(value)) for _, value in pairs)
    return [
        f" {label and label + ' :':>{label_width}} {pad(escape(value), value_width)}"
        for label, value in [("", ""), *pairs]
    ]


def p_value_texts(p_values: Sequence[float], digits: int) -> list[str]:
    """R's ``format.pval``. Those from 0.0001 up share one format, and the smaller ones another."""
    epsilon = sys.float_info.epsilon
    texts: dict[float, str] = {}
    for group in ([p for p in p_values if p >= 1e-4], [p for p in p_values if epsilon <= p < 1e-4]):
        texts.update(zip(group, format_vector(group, digits) if group else (), strict=True))
    # The bound gets two digits, or one and perhaps no space if the values beside it are short.
    room = max(map(len, texts.values()), default=math.inf)
    bound = "<" + (" " if room > 6 else "") + format_number(epsilon, 2 if room > 7 else 1)
    return ["NA" if math.isnan(p) else texts.get(p, bound) for p in p_values]


def with_nan(texts: Sequence[str], is_nan: Sequence[bool]) -> list[str]:
    """Formatted numbers in which these gaps are R's NaN, the result of 0 / 0, rather than its NA."""
    texts = ["NaN" if flag else text for text, flag in zip(texts, is_nan, strict=True)]
    width = max(map(len, texts))
    return [text.rjust(width) for text in texts]
