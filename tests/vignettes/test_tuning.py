import re

from tests.vignettes.running import VIGNETTES


def test_the_output_is_that_of_the_r_in_its_comments(vignette, recorded):
    code = "\n".join(re.findall(r"(?m)^# R> (.*)$", (VIGNETTES / "tuning.py").read_text("utf-8")))
    assert vignette.printed == recorded.text(code)


def test_pictures(vignette):
    assert vignette.pictures() == {"tuning", "tree"}
