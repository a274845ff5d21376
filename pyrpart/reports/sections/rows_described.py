"""The section that describes the rows, training beside new. It shows no single row's value.

So it has means and standard deviations. A minimum, a maximum or a median would be some row's own value.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pyrpart.analysis.cases import is_weighted
from pyrpart.common.arrays import Floats
from pyrpart.formula import Variable
from pyrpart.formula.columns.vector import TIMES
from pyrpart.methods.base import Cases
from pyrpart.reports.document import Block, Column, DocumentTable, Heading, Paragraph, Strong, Text, note
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import counted, listed, numbers, percent
from pyrpart.text.display import MISSING

#: A mean of fewer rows than this is not shown, and a level with fewer is not named.
FEWEST_ROWS = 5
_MOST_LEVELS = 12
_MOST_PREDICTORS = 20
#: No form strips these spaces, and unlike a wide space they are known to LaTeX.
_INDENT = "\N{NO-BREAK SPACE}" * 4
_GAPS = f"{_INDENT}Missing"

#: One variable's values in each set of rows.
_Samples = list[tuple[Cases, Floats]]
_Line = tuple[Text, ...]


def _count(cases: Cases, is_counted: np.ndarray, among: np.ndarray | bool = True) -> str:
    """The rows, and their weighted share."""
    total = (cases.weights * among).sum()
    rows = cases.weights @ is_counted if cases.weights_are_counts else is_counted.sum()
    return f"{rows:,.0f} ({percent(cases.weights @ is_counted / total)})" if rows and total else "0"


def _mean_and_deviation(cases: Cases, values: Floats) -> tuple[float, float]:
    known = np.isfinite(values) & (cases.weights > 0)
    if known.sum() < FEWEST_ROWS:
        return np.nan, np.nan
    weights = cases.weights[known]
    frequencies = weights if cases.weights_are_counts else weights / weights.mean()
    mean = np.average(values[known], weights=weights)
    return mean, np.sqrt(frequencies @ (values[known] - mean) ** 2 / (frequencies.sum() - 1))


def _means(name: str, samples: _Samples) -> _Line:
    pairs = [_mean_and_deviation(*each) for each in samples]
    # Both take the decimals of the deviation, so that a year reads 1,988.2 (3.1).
    texts = np.reshape(numbers(pairs, like=[deviation for _, deviation in pairs]), (-1, 2))
    cells = [MISSING if mean == MISSING else f"{mean} ({deviation})" for mean, deviation in texts]
    return [Strong(name), ", mean (SD)"], *cells


def _levels(levels: Sequence[str], samples: _Samples) -> Iterator[_Line]:
    """``samples`` hold codes from 1. Rare levels are pooled, as the name of one may be a person's."""
    tallies = [np.bincount(codes[codes > 0].astype(int) - 1, minlength=len(levels)) for _, codes in samples]
    most = np.max([tally[: len(levels)] for tally in tallies], axis=0)
    commonest = np.argsort(-most, kind="stable")[:_MOST_LEVELS]
    named = np.sort(commonest[most[commonest] >= FEWEST_ROWS])
    lines = {levels[at]: [at] for at in named}
    if len(others := np.setdiff1d(np.flatnonzero(most), named)):
        lines[counted(len(others), "other level")] = others.tolist()
    for name, members in lines.items():
        cells = (_count(cases, np.isin(codes - 1, members), ~np.isnan(codes)) for cases, codes in samples)
        yield _INDENT + name, *cells


def _variable(name: str, variable: Variable, samples: _Samples) -> Iterator[_Line]:
    if variable.is_factor:
        yield [Strong(name), ", ordered" * (variable.kind == "ordered")], *[""] * len(samples)
        yield from _levels(variable.levels, samples)
    elif variable.kind == "logical" or variable.binary:
        cells = (_count(cases, values == 1, ~np.isnan(values)) for cases, values in samples)
        yield [Strong(name), " is True" if variable.kind == "logical" else " is 1"], *cells
    elif variable.kind in TIMES and variable.kind != "duration":
        means = (_mean_and_deviation(*each)[0] for each in samples)
        days = (MISSING if np.isnan(mean) else variable.cut_text(np.floor(mean))[:10] for mean in means)
        yield [Strong(name), ", mean"], *days
    else:
        yield _means(f"{name} in {variable.unit}" if variable.unit else name, samples)
    if any(np.isnan(values).any() for _, values in samples):
        yield _GAPS, *(_count(cases, np.isnan(values)) for cases, values in samples)


def _outcome(findings: Findings, sets: list[Cases]) -> Iterator[_Line]:
    name = findings.fit.response_words
    samples = [(cases, cases.frame.response.values) for cases in sets]
    response = sets[0].frame.response
    if response.kind == "factor":
        yield Strong(name), *[""] * len(sets)
        levels = [*map(str, findings.classes.labels)] if findings.classes else response.levels
        yield from _levels(levels, samples)
    elif response.kind == "surv":
        yield Strong("Events"), *(_count(cases, y[:, -1] > 0) for cases, y in samples)
        followed = [(cases, y[:, -2] - (y[:, 0] if y.shape[1] == 3 else 0)) for cases, y in samples]
        yield _means(findings.with_unit("Follow-up"), followed)
    elif response.values.ndim == 1:
        yield _means(name, samples)
    elif findings.method.has_events:
        yield _means("Events", [(cases, y[:, -1]) for cases, y in samples])
        yield _means(findings.with_unit("Exposure"), [(cases, y[:, 0]) for cases, y in samples])


def _predictors(findings: Findings, shown: list[int]) -> Iterator[_Line]:
    fit = findings.fit
    tables = [(findings.training, findings.training.frame.x[shown])] if findings.training else []
    if cases := findings.new:
        new = fit.recipe.encode(findings.newdata, shown, findings.unseen)[0]
        tables.append((cases, np.delete(new, cases.frame.omitted, axis=1)))
    for at, var in enumerate(shown):
        variable = fit.variables[var]
        yield from _variable(fit.words_for(variable.label), variable, [(rows, x[at]) for rows, x in tables])


def _design(findings: Findings) -> Iterator[str]:
    """What the figures assume of the rows."""
    fit = findings.fit
    yield f"The tree was grown on {counted(fit.tree.n[0], 'row')}."
    yield f"It splits on {len(findings.splitters):,} of {counted(len(fit.variables), 'predictor')}."
    if fit.n_omitted:
        yield f"Missing values ruled out {counted(fit.n_omitted, 'more row')}."
    if findings.is_weighted and fit.weights_are_counts:
        yield f"Each weight counts identical cases, and the rows hold {fit.tree.wt[0]:,.0f} in all."
    elif is_weighted(fit.tree) and fit.splitter.shrink:
        yield (
            f"The weights have a mean of {fit.tree.wt[0] / fit.tree.n[0]:.3g}. As in R, the smaller that "
            "is, the more the rates are shrunk, so the tree depends on their unit."
        )
    elif findings.is_weighted:
        yield "The weights are relative: their unit does not matter."
    ordered = [findings.name(var) for var, each in enumerate(fit.variables) if each.kind == "ordered"]
    if ordered:
        names = listed(ordered, _MOST_PREDICTORS)
        yield f"The levels of {names} were taken as ordered, so a split keeps neighbouring levels together."


def data_section(findings: Findings) -> Iterator[Block]:
    sets = {"Training data": findings.training, "New data": findings.new}
    known = {heading: cases for heading, cases in sets.items() if cases}
    yield Heading("The data")
    yield Paragraph(" ".join(_design(findings)))
    if not known:
        return
    shown = findings.splitters[:_MOST_PREDICTORS]
    lines: list[_Line] = [(Strong("Rows"), *(f"{len(cases.position):,}" for cases in known.values()))]
    codes = [cases.frame.groups for cases in known.values()]
    if any(each is not None for each in codes):
        n_groups = [MISSING if each is None else f"{len(set(each)):,}" for each in codes]
        lines.append((Strong("Groups"), *n_groups))
    lines += [*_outcome(findings, [*known.values()]), *_predictors(findings, shown)]
    names, *cells = zip(*lines, strict=True)
    yield DocumentTable([Column("Variable", names, is_text=True), *map(Column, known, cells)])
    notes = ["The table has the outcome and the predictors in the splits."]
    if len(shown) < len(findings.splitters):
        notes.append(f"Of those, it has the {len(shown)} nearest the root.")
    if findings.is_weighted and not findings.fit.weights_are_counts:
        notes.append("Counts are of rows. Percentages and means use any weights.")
    if _GAPS in names:
        notes.append("A level's percentage is among the rows that have a value.")
    yield note(notes)
