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


@pytest.fixture(scope="module")
def fit():
    return pyrpart.rpart("Kyphosis ~ .", pyrpart.datasets.load("kyphosis"), xval=0)


def test_a_fit_may_go_by_r_s_names_for_it(fit):
    assert str(pyrpart.prune(tree=fit, cp=0.1)) == str(fit.prune(0.1))
    assert str(pyrpart.rpart_rules(x=fit)) == str(fit.rules())
    assert pyrpart.predict(object=fit, type="class").equals(fit.predict(type="class"))
    with pytest.raises(TypeError, match="no argument 'tree'"):
        fit.prune(tree=fit)
    with pytest.raises(TypeError, match=r"needs a fit from rpart\(\), not a str"):
        pyrpart.prune(tree="fit")


@pytest.mark.parametrize(
    ("name", "advice"),
    [("update", r"Call rpart\(\) again"), ("as_party", "plot_party"), ("cp_table", "mean 'cptable'")],
)
def test_r_s_idioms_say_what_to_write(fit, name, advice):
    with pytest.raises(AttributeError, match=advice):
        getattr(fit, name)
