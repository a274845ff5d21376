"""caret's ``confusionMatrix``."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.caret.scores import as_classes, read_pair
from pyrpart.caret.training import Train
from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, keywords, match_choice, require, suggestion
from pyrpart.formula.columns.levels import value_text
from pyrpart.inference.confusion_and_roc import Confusion
from pyrpart.methods.classification import MAX_CLASSES
from pyrpart.rbase.numbers import as_character, format_number, format_vector, r_round
from pyrpart.rbase.printing import display_width, escape, matrix_lines, pad, with_nan
from pyrpart.rbase.sums import r_sum

_SENS_SPEC = ("Sensitivity", "Specificity", "Pos Pred Value", "Neg Pred Value")
_PREC_RECALL = ("Precision", "Recall", "F1")
_ALWAYS = ("Prevalence", "Detection Rate", "Detection Prevalence", "Balanced Accuracy")
_MODES = {"sens_spec": _SENS_SPEC, "prec_recall": _PREC_RECALL, "everything": _SENS_SPEC + _PREC_RECALL}
#: R prints these as NaN if what they are made of is known, and any other gap as NA.
_MADE_OF = {"Pos Pred Value": _SENS_SPEC[:2], "Neg Pred Value": _SENS_SPEC[:2], "F1": _PREC_RECALL[:2]}
#: R's words for each ``norm``.
_NORMS = {
    "overall": "percentual average cell counts across resamples",
    "average": "average cell counts across resamples",
    "none": "un-normalized aggregated counts",
}
_DIGITS = 4
_BLANK = ("", "")


@dataclass(frozen=True, eq=False, repr=False)
class ConfusionMatrix:
    """What ``confusion_matrix`` returns. It prints as R's does."""

    #: Cases by predicted class (rows) and observed class (columns).
    table: pd.DataFrame
    #: Accuracy, Kappa, AccuracyLower, AccuracyUpper, AccuracyNull, AccuracyPValue and McnemarPValue.
    overall: pd.Series
    #: Sensitivity and the rest: for the positive class of two, or with a row for each of more.
    by_class: pd.Series | pd.DataFrame
    #: Of two classes, the one that sensitivity is about.
    positive: str | None
    #: Which measures are printed.
    mode: str

    def _overall_pairs(self) -> list[tuple[str, str]]:
        shown = {name: as_character(r_round(value, _DIGITS)) for name, value in self.overall.items()}
        p_values = _p_value_texts(self.overall[["AccuracyPValue", "McnemarPValue"]].tolist())
        return [
            ("Accuracy", shown["Accuracy"]),
            ("95% CI", f"({shown['AccuracyLower']}, {shown['AccuracyUpper']})"),
            ("No Information Rate", shown["AccuracyNull"]),
            ("P-Value [Acc > NIR]", p_values[0]),
            _BLANK,
            ("Kappa", shown["Kappa"].replace("NA", "NaN")),
            _BLANK,
            ("Mcnemar's Test P-Value", p_values[1]),
        ]

    def __repr__(self) -> str:
        names = [*_MODES[self.mode], *_ALWAYS]
        lines = ["Confusion Matrix and Statistics", "", *_table_lines(self.table)]
        if isinstance(self.by_class, pd.Series):
            measures = zip(names, _measure_texts(self.by_class, names), strict=True)
            positive = ("'Positive' Class", str(self.positive))
            lines += _labelled_lines([*self._overall_pairs(), _BLANK, *measures, _BLANK, positive, _BLANK])
        else:
            columns = [_measure_texts(measures, names) for _, measures in self.by_class.iterrows()]
            lines += ["", "Overall Statistics", *_labelled_lines(self._overall_pairs())]
            lines += ["", "Statistics by Class:", ""]
            lines += matrix_lines(columns, names, list(self.by_class.index))
        return "\n".join(lines)


@dataclass(frozen=True, eq=False, repr=False)
class ResampledConfusion:
    """The held-out predictions of ``train`` at its chosen cp."""

    #: Percentages, mean counts or counts, by predicted class (rows) and observed class (columns).
    table: pd.DataFrame
    norm: str
    resampling: str

    def __repr__(self) -> str:
        accuracy = format(np.trace(self.table) / self.table.to_numpy().sum(), f".{_DIGITS}g")
        rounded = self.table.map(lambda entry: r_round(entry, 1))
        lines = [f"{self.resampling} Confusion Matrix ", "", f"(entries are {_NORMS[self.norm]})", " "]
        lines += [*_table_lines(rounded), *_labelled_lines([("Accuracy (average)", accuracy)]), ""]
        return "\n".join(lines)


def _table_lines(table: pd.DataFrame) -> list[str]:
    """A table of classes by classes, under the names of its axes if it has them."""
    classes = list(table.index)
    columns = np.reshape(format_vector(table.to_numpy(float).ravel("F")), table.shape).tolist()
    if table.index.name is None and table.columns.name is None:
        return matrix_lines(columns, classes, classes)

    row_title = str(table.index.name or "")
    widest = max(display_width(escape(name)) for name in classes)
    # Row names are indented by 2, or by as much as brings the longest level with the title's end.
    indent = max(2, display_width(row_title) - widest)
    margin = widest + indent
    indented = [" " * indent + name for name in classes]
    lines = []
    for at, line in enumerate(matrix_lines(columns, indented, classes)):
        if at % (len(classes) + 1) == 0:
            lines.append(" " * margin + str(table.columns.name or ""))
            line = pad(row_title, margin) + line[margin:]
        lines.append(line)
    return lines


def _labelled_lines(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """Values after their labels, with the colons in line. An empty pair leaves a line of spaces."""
    label_width = max(len(label) for label, _ in pairs) + len(" :")
    value_width = max(display_width(escape(value)) for _, value in pairs)
    return [
        f" {label and label + ' :':>{label_width}} {pad(escape(value), value_width)}"
        for label, value in [_BLANK, *pairs]
    ]


def _p_value_texts(p_values: Sequence[float]) -> list[str]:
    """R's ``format.pval``. Those from 0.0001 up share one format, and the smaller ones another."""
    epsilon = sys.float_info.epsilon
    texts: dict[float, str] = {}
    for group in ([p for p in p_values if p >= 1e-4], [p for p in p_values if epsilon <= p < 1e-4]):
        texts.update(zip(group, format_vector(group, _DIGITS) if group else (), strict=True))
    # The bound gets two digits, or one and perhaps no space if the values beside it are short.
    room = max(map(len, texts.values()), default=math.inf)
    bound = "<" + (" " if room > 6 else "") + format_number(epsilon, 2 if room > 7 else 1)
    return ["NA" if math.isnan(p) else texts.get(p, bound) for p in p_values]


def _measure_texts(measures: pd.Series, names: Sequence[str]) -> list[str]:
    unknown = measures.isna()
    is_nan = [
        unknown[name] and name in _MADE_OF and not unknown[list(_MADE_OF[name])].any() for name in names
    ]
    return with_nan(format_vector(measures[names].tolist(), _DIGITS), is_nan)


def _labelled(counts: np.ndarray, classes: Sequence[str], titles: Sequence[Any]) -> pd.DataFrame:
    require(len(titles) == 2, "dnn must be two names: one for the predictions, and one for the outcomes.")
    return pd.DataFrame(counts, pd.Index(classes, name=titles[0]), pd.Index(classes, name=titles[1]))


def _read_table(data: Any) -> pd.DataFrame:
    require(np.ndim(data) == 2, "Give reference, the observed classes, or else make data a table of counts.")
    if isinstance(data, pd.DataFrame):
        titles = data.index.name, data.columns.name
        table = data.set_axis([value_text(name) for name in data.index], axis=0)
        table = table.set_axis([value_text(name) for name in data.columns], axis=1)
        # pandas.crosstab leaves out a class that never occurs on one side.
        fewer, classes = sorted([list(table.index), list(table.columns)], key=len)
        require(
            set(fewer) <= set(classes),
            f"The table's rows ({first_few(table.index)}) and columns ({first_few(table.columns)}) must be "
            "the same classes.",
        )
        counts = table.reindex(index=classes, columns=classes, fill_value=0).to_numpy()
    else:
        titles = None, None
        counts = np.array(data)
        require(len(counts) == counts.shape[1], f"The table must be square, and its shape is {counts.shape}.")
        classes = [chr(ord("A") + at % 26) + str(at // 26 or "") for at in range(len(counts))]
    counts = pd.to_numeric(counts.ravel(), errors="coerce").reshape(counts.shape)
    require((np.isfinite(counts) & (counts >= 0)).all(), "The table must hold counts that are 0 or more.")
    has_totals = len(counts) > 2 and (counts[-1] == counts[:-1].sum(axis=0)).all()
    require(not (has_totals and classes[-1] == "All"), "The table has margins, which would count as a class.")
    return _labelled(counts, classes, titles)


def _read_prevalence(given: Any, classes: Sequence[str], positive: int) -> Floats:
    if isinstance(given, Mapping | pd.Series):
        by_name = {value_text(name): share for name, share in given.items()}
        shares = np.array([by_name.get(name, np.nan) for name in classes], np.float64)
    elif len(classes) == 2 and np.ndim(given) == 0:
        shares = np.where(np.arange(2) == positive, float(given), 1 - float(given))
    else:
        raise ValueError("prevalence must be a dict by class or, with two classes, the positive one's share.")
    require(((shares >= 0) & (shares <= 1)).all(), "prevalence must give each class a share from 0 to 1.")
    return shares


def _overall(confusion: Confusion) -> pd.Series:
    binomial = (*confusion.accuracy_limits(), confusion.no_information_rate, confusion.accuracy_p_value)
    if (confusion.table % 1).any():  # Fractions are not a number of trials.
        binomial = (np.nan,) * 4
    names = ["Accuracy", "Kappa", "AccuracyLower", "AccuracyUpper", "AccuracyNull", "AccuracyPValue"]
    values = [confusion.accuracy, confusion.kappa, *binomial, confusion.mcnemar_p_value]
    return pd.Series(values, [*names, "McnemarPValue"])


def _by_class(confusion: Confusion, prevalence: Floats, classes: Sequence[str]) -> pd.DataFrame:
    positive_value, negative_value = confusion.predictive_values(prevalence)
    measures = {
        "Sensitivity": confusion.sensitivity,
        "Specificity": confusion.specificity,
        "Pos Pred Value": positive_value,
        "Neg Pred Value": negative_value,
        "Precision": confusion.precision,
        "Recall": confusion.sensitivity,
        "F1": confusion.f1,
        "Prevalence": prevalence,
        "Detection Rate": confusion.detection_rate,
        "Detection Prevalence": confusion.detection_prevalence,
        "Balanced Accuracy": (confusion.sensitivity + confusion.specificity) / 2,
    }
    return pd.DataFrame(measures, [f"Class: {name}" for name in classes])


def _resampled(tuned: Train, norm: str, dnn: Sequence[str]) -> ResampledConfusion:
    counts, n_resamples = tuned.held_out_counts()
    entries = counts if norm == "none" else counts / n_resamples
    if norm == "overall":
        # In R's order, which decides how a percentage such as 13.75 rounds.
        entries = entries / r_sum(entries.ravel()) * 100
    table = _labelled(entries.T, tuned.final_model.recipe.response.levels, dnn)
    return ResampledConfusion(table, norm, tuned.resampling)


@keywords()
def confusion_matrix(
    data: Any,
    reference: Any = None,
    positive: Any = None,
    dnn: Sequence[str] = ("Prediction", "Reference"),
    prevalence: Any = None,
    mode: str = "sens_spec",
    *,
    norm: str | None = None,
) -> Any:
    """Cross predicted with observed classes, as caret's ``confusionMatrix`` does.

    Parameters
    ----------
    data : array-like, table, or a result of ``train``
        The predicted classes; or counts, with predictions in the rows, as from
        ``pd.crosstab(predicted, observed)``. For a result of ``train``, its held-out predictions are used.
    reference : array-like, optional
        The observed classes. Rows that lack either class are left out.
    positive : label, optional
        Of two classes, the one that sensitivity is about. As in R, it is by default the **first**.
    dnn : pair of str
        The titles of the rows and the columns.
    prevalence : float or dict, optional
        For the predictive values: the positive class's share of the population, or each class's.
    mode : {"sens_spec", "prec_recall", "everything"}, default "sens_spec"
        Which measures are printed.
    norm : {"overall", "average", "none"}, default "overall"
        For a result of ``train``: percentages of all the held-out predictions, a resample's mean counts, or
        the counts of them all. As in R, it may be the second argument.

    Returns
    -------
    ConfusionMatrix
        With the fields ``table``, ``overall``, ``by_class`` and ``positive``. For a result of ``train``, with
        ``table`` and ``norm``.

    Raises
    ------
    ValueError
        If the two columns differ in their length, their labels or their classes.

    See Also
    --------
    post_resample, pyrpart.evaluate

    References
    ----------
    Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational and Psychological Measurement
    20, 37-46.

    Examples
    --------
    >>> result = confusion_matrix(["no", "no", "yes", "yes"], ["no", "yes", "yes", "yes"], positive="yes")
    >>> float(result.overall["Accuracy"]), float(result.by_class["Specificity"])
    (0.75, 1.0)
    """
    mode = match_choice("mode", mode, _MODES)
    if isinstance(data, Train):
        require(
            reference is None or isinstance(reference, str),
            "To score new rows, give tuned.predict(newdata) in place of the result of train().",
        )
        return _resampled(data, match_choice("norm", norm or reference or "overall", _NORMS), dnn)
    require(norm is None, "norm goes with a result of train(), not with predictions.")
    if reference is None:
        table = _read_table(data)
    else:
        predictions = as_classes(*read_pair(data, reference, ("data", "reference")))
        assert predictions.classes is not None
        count = len(predictions.classes)
        require(count <= MAX_CLASSES, f"There are {count:,} classes, and the limit is {MAX_CLASSES:,}.")
        table = _labelled(predictions.confusion.table.T, list(predictions.classes), dnn)
    classes = list(table.index)
    confusion = Confusion(table.to_numpy().T)
    require(len(classes) > 1, "There is only one class. Make reference a Categorical that lists them all.")
    require(confusion.total > 0, "No row has both a predicted and an observed class.")

    chosen = classes[0] if positive is None else value_text(positive)
    if chosen not in classes:
        near = suggestion(chosen, classes)
        raise ValueError(f"positive must be one of {first_few(classes)}, not {positive!r}.{near}")
    at = classes.index(chosen)
    shares = confusion.prevalence if prevalence is None else _read_prevalence(prevalence, classes, at)
    by_class = _by_class(confusion, shares, classes)
    if len(classes) == 2:
        return ConfusionMatrix(table, _overall(confusion), by_class.iloc[at].rename(None), chosen, mode)
    return ConfusionMatrix(table, _overall(confusion), by_class, None if positive is None else chosen, mode)
