"""R's functions of factors and text in SQL. Each takes the arguments of its R namesake."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from pyrpart.exchange.sql.sql_values import Value, Writer, case
from pyrpart.formula.columns.levels import first_hidden, placeholder, text_list
from pyrpart.formula.columns.vector import CODED, Vector, numbers
from pyrpart.formula.expressions.functions import factors
from pyrpart.formula.expressions.functions.argument_matching import option


def as_factor(writer: Writer, x: Value, **_: Vector) -> Value:
    """Tests of its levels go to the values themselves, with no detour through the database's text."""
    if x.kind in CODED:
        return replace(x, levels=())
    return Value("factor", writer.text(x), test=partial(writer.among, x))


def with_levels(
    writer: Writer, x: Value, labels: dict[str, str | None], kind: str, levels: Sequence[str]
) -> Value:
    """A factor with these ``levels``, and the label of each text that ``x`` may have."""
    known = tuple(text for at, text in enumerate(labels) if text != placeholder(at))
    sources = dict[str | None, list[str]]()
    for text, label in labels.items():
        sources.setdefault(label, []).append(text)

    def test(wanted: Sequence[str], _: Sequence[str]) -> str:
        return writer.among(x, [text for level in wanted for text in sources.get(level, ())], known)

    branches = [(test([level], ()), writer.dialect.text(level)) for level in levels]
    if (hidden := first_hidden(levels)) is not None:
        # Any other value may be a level whose name is hidden, and so is not missing.
        present = writer.nullable(replace(x, untyped=x.kind == "column"))
        branches = [each for at, each in enumerate(branches) if levels[at] != placeholder(at)]
        branches.append((f"{present} IS NOT NULL", writer.dialect.text(levels[hidden])))
    sql = case(*branches) if branches else writer.dialect("text", "NULL")
    return Value(kind, sql, levels=tuple(levels), test=test)


def _add_na(writer: Writer, x: Value) -> Value:
    def test(wanted: Sequence[str], known: Sequence[str]) -> str:
        own = [[name for name in each if name != "NA" or x.is_text] for each in (wanted, known)]
        among = writer.among(x, *own)
        return f"({among} OR {writer.nullable(x)} IS NULL)" if "NA" in wanted else among

    return Value("factor", f"COALESCE({as_factor(writer, x).sql}, 'NA')", test=test)


def _factor(writer: Writer, x: Value, **options: Vector) -> Value:
    if "levels" in options:
        given = options["levels"]
        result = factors.factor_(given, **options)
        pairs = zip(text_list(given), text_list(result), strict=True)
        labels = {text: label for text, label in pairs if text is not None}
        return with_levels(writer, x, labels, result.kind, result.levels)
    left_out = text_list(options["exclude"]) if "exclude" in options else [None]
    factor = as_factor(writer, x) if None in left_out else _add_na(writer, x)
    if not (names := [name for name in left_out if name is not None]):
        return factor

    def test(wanted: Sequence[str], known: Sequence[str]) -> str:
        return writer.among(factor, [level for level in wanted if level not in names], known)

    return Value("factor", case((writer.among(factor, names), "NULL"), otherwise=factor.sql), test=test)


def _cut(writer: Writer, x: Value, **options: Vector) -> Value:
    ends = factors.sorted_breaks(options["breaks"])
    value = writer.number(x)
    right = option(options.get("right"), True)
    closed = option(options.get("include_lowest"), False)
    inside = factors.cut(numbers(ends[1:] if right else ends[:-1]), **options)
    if inside.kind == "number":
        results = [writer.literal(code) for code in inside.floats.tolist()]
    else:
        results = ["NULL" if text is None else writer.dialect.text(text) for text in text_list(inside)]
    signs = ["<=" if right else "<"] * len(ends)
    if closed:
        signs[0] = "<"
        signs[-1] = "<="
    tests = [f"{value} {sign} {writer.literal(end)}" for sign, end in zip(signs, ends.tolist(), strict=True)]
    sql = case(*zip(tests, ["NULL", *results], strict=True))
    return Value(
        inside.kind, writer.dialect("double", sql) if inside.kind == "number" else sql, levels=inside.levels
    )


def _find_interval(writer: Writer, x: Value, vec: Vector, left_open: Vector | None = None) -> Value:
    value = writer.number(x)
    sign = "<=" if option(left_open, False) else "<"
    branches = [
        (f"{value} {sign} {writer.literal(end)}", str(at)) for at, end in enumerate(vec.floats.tolist())
    ]
    return Value("number", writer.dialect("double", case(*branches, (f"{value} IS NOT NULL", str(len(vec))))))


def _joined(writer: Writer, parts: Sequence[str], separator: str) -> str:
    return "(" + (f" || {writer.dialect.text(separator)} || " if separator else " || ").join(parts) + ")"


def _paste(writer: Writer, *values: Value, sep: Vector | None = None, default: str = " ") -> Value:
    return Value(
        "text",
        _joined(writer, [f"COALESCE({writer.text(each)}, 'NA')" for each in values], option(sep, default)),
    )


def _interaction(
    writer: Writer, *values: Value, sep: Vector | None = None, drop: Vector | None = None
) -> Value:
    return Value("factor", _joined(writer, [writer.text(each) for each in values], option(sep, ".")))


def _substr(writer: Writer, x: Value, start: Vector, stop: Vector | None) -> Value:
    first = max(option(start, 0), 1)
    return Value("text", f"SUBSTR({writer.text(x)}, {first}, {max(option(stop, 10**6) - first + 1, 0)})")


def _has_end(writer: Writer, x: Value, end: Vector, at_start: bool) -> Value:
    text = writer.text(x)
    wanted = option(end, "")
    first = "1" if at_start else f"LENGTH({text}) - {len(wanted) - 1}"
    part = f"SUBSTR({text}, {first}, {len(wanted)})"
    return Value("logical", f"(LENGTH({text}) >= {len(wanted)} AND {part} = {writer.dialect.text(wanted)})")


CATEGORIES: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("as.factor", "as.ordered", "droplevels", "relevel"), as_factor),
    "as.character": lambda writer, x: replace(as_factor(writer, x), kind="text"),
    "factor": _factor,
    "ordered": lambda writer, x, **options: replace(_factor(writer, x, **options), kind="ordered"),
    "addNA": _add_na,
    "cut": _cut,
    "findInterval": _find_interval,
    "interaction": _interaction,
    "paste": _paste,
    "paste0": partial(_paste, default=""),
    "toupper": lambda writer, x: Value("text", f"UPPER({writer.text(x)})"),
    "tolower": lambda writer, x: Value("text", f"LOWER({writer.text(x)})"),
    "trimws": lambda writer, x: Value(
        "text", writer.dialect("trim", writer.text(x), writer.dialect.text(" \t\r\n"))
    ),
    "nchar": lambda writer, x: Value("number", writer.dialect("double", f"LENGTH({writer.text(x)})")),
    "substr": _substr,
    "substring": lambda writer, text, first, last=None: _substr(writer, text, first, last),
    "startsWith": lambda writer, x, prefix: _has_end(writer, x, prefix, True),
    "endsWith": lambda writer, x, suffix: _has_end(writer, x, suffix, False),
}
