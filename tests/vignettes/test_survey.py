import numpy as np
import pytest

from tests.reports.reading_reports import read

pytest.importorskip("pyreadstat")


def test_the_leaves_are_the_weighted_shares(vignette):
    survey = vignette["survey"].dropna(subset="HI_CHOL")
    assert len(survey) == 7846 and survey["place"].nunique() == 31
    young = survey[survey["agecat"] == "19 or under"]
    [observed] = vignette["leaves"].query("n == @young.shape[0]")["observed"]
    assert observed == pytest.approx(np.average(young["HI_CHOL"] == "Yes", weights=young["WTMEC2YR"]))


def test_the_report_is_in_the_files_words(vignette):
    made = read(vignette["path"])
    body = made.text.partition("How the tree was made")[0]
    assert "Probability tree for “Is total cholesterol over 240 mg/dl?”" in body
    assert "levels of “Age group” were taken as ordered" in body and "grouped by place" in body
    assert not any(name in body for name in ("HI_CHOL", "agecat", "RIAGENDR"))
    assert "Black, not Hispanic" in [row[0] for row in made.rows]
