import pytest

import pyrpart


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [
        ("printcp", "digit", "digits"),
        ("summary", "digit", "digits"),
        ("rpart_rules", "clip.facs", "clip_facs"),
        ("rpart_predict", "new_data", "newdata"),
        ("to_sql", "dialekt", "dialect"),
        ("read_rds", "time", "times"),
        ("sample", "probs", "prob"),
        ("set_seed", "sample.kind", "sample_kind"),
    ],
)
def test_a_misspelt_keyword_gets_the_nearest_name(name, wrong, right):
    with pytest.raises(TypeError, match=rf"{name}\(\) has no argument '{wrong}'. Did you mean '{right}'"):
        getattr(pyrpart, name)(None, **{wrong: 1})
