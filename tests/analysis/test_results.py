import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from pyrpart import cross_validate, depth_curve, evaluate, rpart, stability, survival_curves
from pyrpart.text.display import number_texts
from tests.analysis.samples import sample_data, sample_fit


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([1, 1200, np.nan], ["1", "1,200", "–"]),
        ([0.123456, 0.5, 0, -1e-9], ["0.1235", "0.5000", "0.0000", "0.0000"]),
        ([15743.4, 8000.2], ["15,743", "8,000"]),
        ([1e-9, 2.5e-9], ["1.000e-09", "2.500e-09"]),
        ([np.inf], ["inf"]),
    ],
)
def test_numbers(values, texts):
    assert number_texts(values) == texts


@pytest.mark.parametrize(
    ("verb", "arguments", "heading"),
    [
        ("cross_validate", {"repeats": 2}, "spread"),
        ("stability", {"resamples": 2}, "97.5%"),
        ("depth_curve", {"depths": 2}, "validation error"),
        ("evaluate", {"xval": 2}, "training"),
        ("gains", {}, "lift"),
        ("survival_curves", {}, None),
        ("compare_survival", {"correct": False}, "hazard_ratio"),
        ("leaf_report", {}, "corrected"),
        ("candidate_splits", {}, "gain"),
    ],
)
def test_every_result_has_a_table_and_prints_shows_and_plots(verb, arguments, heading):
    result = getattr(sample_fit("survival", sample_data(1), maxdepth=2), verb)(**arguments)
    assert len(result.table) and "tabular" in result.table.to_latex()
    assert heading is None or heading in result.table
    assert (heading or "median") in str(result) or verb in ("leaf_report", "candidate_splits")
    assert f">{heading or 'median'}<" in result._repr_html_()
    assert any(ax.has_data() for ax in result.plot().figure.axes)
    with pytest.raises(AttributeError):
        result.table = None


def test_a_data_frame_has_its_own_chart_and_keeps_those_of_pandas():
    fit = sample_fit("two classes", sample_data(1), variable_labels={"x": "How $much$?"})
    leaves = fit.leaf_report()
    predicted, corrected = leaves.plot().lines
    assert_allclose([predicted.get_xdata(), corrected.get_xdata()], leaves[["probability", "corrected"]].T)
    assert_allclose([bar.get_height() for bar in leaves.plot.bar(y="n").patches], leaves["n"])
    assert_allclose(leaves.plot(y="n").lines[0].get_ydata(), leaves[["n"]].plot().lines[0].get_ydata())

    cuts = fit.candidate_splits(variables="x")
    ax = cuts.plot()
    assert_allclose(ax.lines[0].get_xydata(), cuts.query("allowed")[["cut", "gain"]])
    assert ax.get_xlabel() == fit.candidate_splits().plot().get_yticklabels()[0].get_text() == "How $much$?"


def test_stability_is_shown_in_the_client_s_words_and_looked_up_by_name():
    result = stability(sample_fit("anova", sample_data(1), variable_labels={"x": "How much?"}), 3, seed=1)
    assert result.table is result.variables and result.table.loc["x", "used"] == 1
    assert "How much?" in str(result) and "How much?" in result._repr_html_()
    assert "How much?" in [each.get_text() for each in result.plot().axes[0].get_yticklabels()]


def test_a_long_table_is_cut_short():
    data = sample_data(1)
    text = str(survival_curves(sample_fit("survival", data), cases=data))
    assert f"the start of {len(data)} rows" in text and len(text.splitlines()) < 80


def test_plots_draw_their_tables():
    data = sample_data(1)
    fit = sample_fit("two classes", data)

    repeated = cross_validate(fit, 3, seed=1)
    errors, choices = repeated.plot().axes
    assert_allclose([line.get_ydata() for line in errors.lines[:3]], repeated.xerror)
    assert sum(bar.get_height() for bar in choices.patches) == pytest.approx(2)

    stable = stability(fit, 3, seed=1)
    assert_allclose(
        [bar.get_width() for bar in stable.plot(2).axes[0].patches[:2]], stable.variables["used"][:2]
    )

    curve, ax = depth_curve(fit, sample_data(2)), Figure().add_subplot()
    assert curve.plot("accuracy", ax=ax) is ax
    assert_allclose(ax.lines[1].get_ydata(), curve.table["validation accuracy"])

    result = evaluate(fit)
    assert_allclose(result.plot().lines[1].get_xydata(), result.roc.loc["yes"].iloc[:, 1:])
    result = evaluate(sample_fit("anova", data), sample_data(2, 2000, gaps=0))
    points = np.sort(result.plot().collections[0].get_offsets(), axis=0)
    assert_allclose(points, np.sort(result.leaves[["prediction", "observed"]], axis=0))


def test_tables_go_into_latex_as_text():
    data = pd.DataFrame({"R&D_%": range(40), "y": ["[a_1]"] * 20 + ["50% & $"] * 20})
    fit = rpart("y ~ .", data, xval=0)
    leaves = fit.leaf_report().set_index("rule").rename_axis("the_rule")
    assert r"R\&D\_\% \textless{} 20" in leaves.to_latex() and r"the\_rule" in leaves.to_latex()
    assert "R&D_% < 20" in leaves.to_latex(escape=False)
    confusion = fit.evaluate().confusion.to_latex()
    assert r"50\% \& \$ & 0 & 20" in confusion and r"{[}a\_1] & 20 & 0" in confusion
    chosen = fit.evaluate().confusion.to_latex(columns=["[a_1]"], formatters={"[a_1]": "{:03}".format})
    assert r"{[}a\_1] & 020" in chosen
