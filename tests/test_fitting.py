"""The arguments of ``rpart``: their forms, their echo, and what goes wrong with them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pyrpart import RpartWarning, datasets, printcp, rpart, rpart_control, runif, set_seed

FORMULA = "Kyphosis ~ Age + Number + Start"


@pytest.fixture
def kyphosis():
    return datasets.load("kyphosis")


@pytest.mark.parametrize(
    ("given", "expected"),
    [({}, (20, 7)), ({"minsplit": 7.5}, (7, 2)), ({"minsplit": 4.5}, (4, 2)), ({"minbucket": 2.7}, (8, 2))],
)
def test_minsplit_and_minbucket_follow_each_other(given, expected):
    control = rpart_control(**given)
    assert (control.minsplit, control["minbucket"]) == expected


def test_forms_of_control_agree(kyphosis):
    forms = [{"minsplit": 5}, {"control": {"minsplit": 5}}, {"control": rpart_control(5)}]
    tables = [rpart(FORMULA, kyphosis, method="c", seed=1, **form).cptable.to_dict() for form in forms]
    assert tables[0] == tables[1] == tables[2] != rpart(FORMULA, kyphosis, seed=1).cptable.to_dict()


@pytest.mark.parametrize(
    ("by_position", "by_label"),
    [
        ({"parms": {"prior": [0.65, 0.35]}}, {"parms": {"prior": {"present": 0.35, "absent": 0.65}}}),
        (
            {"parms": {"prior": [0.65, 0.35]}},
            {"parms": {"pr": pd.Series([0.35, 0.65], ["present", "absent"])}},
        ),
        ({"parms": {"loss": [[0, 1], [4, 0]]}}, {"parms": {"loss": {"present": {"absent": 4}}}}),
        ({"parms": {"loss": [[0, 1], [4, 0]]}}, {"parms": {"loss": {("present", "absent"): 4}}}),
        (
            {"parms": {"loss": np.array([[0, 4], [1, 0]]).T}},
            {"parms": {"loss": pd.DataFrame([[4, 0], [0, 1]], ["present", "absent"], ["absent", "present"])}},
        ),
        ({"cost": [1, 1, 5]}, {"cost": {"Start": 5}}),
    ],
)
def test_by_position_or_by_label(kyphosis, by_position, by_label):
    one, other, plain = (rpart(FORMULA, kyphosis, **each).splits for each in (by_position, by_label, {}))
    assert one.equals(other)
    assert not one.equals(plain)


def test_seed_is_set_seed_and_leaves_the_stream_alone(kyphosis):
    set_seed(5)
    shared = rpart(FORMULA, kyphosis).cptable
    set_seed(1)
    assert rpart(FORMULA, kyphosis, seed=5).cptable.equals(shared)
    assert runif(1)[0] == pytest.approx(0.2655087)


def test_the_call_is_echoed_in_r_syntax(kyphosis):
    w = np.ones(81)
    fit = rpart("Kyphosis~.", kyphosis, cp=-np.inf, method="class", weights=w, na_action="omit", maxdepth=2)
    assert fit.call_text == (
        "rpart(formula = Kyphosis ~ ., data = kyphosis, weights = w, na.action = na.omit, "
        'method = "class", cp = -Inf, maxdepth = 2)'
    )
    assert rpart("Age ~ .", kyphosis.copy(), subset="Start>3", seed=4).call == (
        "set.seed(4)\nrpart(formula = Age ~ ., data = data, subset = Start > 3)"
    )
    assert "weights = kyphosis$Number" in rpart("Age ~ Start", kyphosis, weights=kyphosis["Number"]).call


@pytest.mark.parametrize(
    "arguments",
    [
        {"parms": {"loss": {"present": {"absent": 4}}}},
        {"parms": {"l": {("present", "absent"): 4}, "split": "information"}},
        {"parms": {"loss": pd.DataFrame([[4, 0], [0, 1]], ["present", "absent"], ["absent", "present"])}},
        {"parms": {"prior": {"present": 1 / 3, "absent": 2 / 3}}},
        {"cost": {"Start": 5}},
        {"subset": range(10, 70)},
        {"control": {"minsplit": 8}},
        {"control": rpart_control(xval=5, minbucket=3)},
    ],
)
def test_r_grows_the_same_tree_from_the_call(kyphosis, recorded, arguments):
    fit = rpart(FORMULA, kyphosis, seed=3, **arguments)
    # R's xerror applies a loss matrix the wrong way round.
    columns = 3 if "matrix" in fit.call else 5
    theirs = recorded.value(
        f"fit <- {{{fit.call}}}; c(fit$cptable[, 1:{columns}], fit$frame$n, fit$splits[, 'improve'])"
    )
    ours = [*fit.cptable.iloc[:, :columns].to_numpy().T.ravel(), *fit.frame["n"], *fit.splits["improve"]]
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def test_counts_are_declared_and_whole(kyphosis):
    assert not rpart(FORMULA, kyphosis, "Number").weights_are_counts
    assert rpart(FORMULA, kyphosis, "Number", weights_are_counts=True).weights_are_counts
    with pytest.raises(ValueError, match="needs whole numbers, and the weights of rows 1, 2, 4"):
        rpart(FORMULA, kyphosis, "Number / 2", weights_are_counts=True)
    with pytest.raises(ValueError, match="no weights were given"):
        rpart(FORMULA, kyphosis, weights_are_counts=True)


def test_an_error_inside_a_field_is_not_hidden(kyphosis):
    with pytest.raises(AttributeError, match="'NoneType' object has no attribute 'response'"):
        _ = replace(rpart(FORMULA, kyphosis), splitter=None).y


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"control": rpart_control(), "cp": 0}, "cp was given beside control="),
        ({"minspit": 3}, "Did you mean 'minsplit'"),
        ({"weight": "Age"}, "Did you mean 'weights'"),
        ({"control": {"max_depth": 3}}, "Did you mean 'maxdepth'"),
        ({"method": "clas "}, "Did you mean 'class'"),
        ({"weights_are_counts": "no"}, "must be True or False"),
        ({"method": 3}, "method must be"),
        ({"method": "exp"}, "needs Surv"),
        ({"minbucket": -1}, "minbucket must be a number that is 0 or more"),
        ({"cp": np.nan}, "cp must be a number"),
        ({"cp": "0.1"}, "cp must be a number"),
        ({"usesurrogate": 3}, "usesurrogate must be a number from 0 to 2"),
        ({"xval": [1, 2]}, "xval has 2 fold labels, and there are 81 rows"),
        ({"xval": [None] + [1, 2] * 40}, "no fold label for rows 1"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"parms": {"priors": [0.5, 0.5]}}, "Did you mean 'prior'"),
        ({"parms": {"split": "ginni"}}, "Did you mean 'gini'"),
        ({"parms": {"prior": [0.5, 0.4]}}, "sum to 0.9"),
        ({"parms": {"prior": [0.5, 0.25, 0.25]}}, "prior is for 3 classes"),
        ({"parms": {"prior": {"absent": 1}}}, "no entry for the class present"),
        ({"parms": {"prior": {"absent": 0.5, "presnt": 0.5}}}, "Did you mean 'present'"),
        ({"parms": {"loss": [0, 1, 5, 0]}}, "R fills a matrix by column"),
        ({"parms": {"loss": [[1, 1], [1, 0]]}}, "zeros on its diagonal"),
        ({"parms": {"loss": [[0, -1], [1, 0]]}}, "0 or more"),
        ({"method": "poisson", "parms": {"shrink": -1}}, "shrink must be"),
        ({"cost": [1, 2]}, "2 entries for 3 predictors"),
        ({"cost": [1, 0, 1]}, "must be positive"),
        ({"cost": {"start": 2}}, "Did you mean 'Start'"),
    ],
)
def test_bad_arguments(kyphosis, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rpart(FORMULA, kyphosis, **arguments)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("log(Age - 1) ~ Start", "must be finite, which fails in rows 5, 6"),
        ("Surv(Age - 1, Number > 3) ~ Start", "time must be > 0, which fails in rows 5, 6"),
        ("cbind(Age - 1, Number) ~ Start", "time must be > 0, which fails in rows 5, 6"),
        ("cbind(Age, Number - 3) ~ Start", "events must be >= 0, which fails in rows 6, 7"),
        ("Surv(Age, Number > 99) ~ Start", "no events"),
        ("Kyphosis ~ Start + offset(Age)", "No offset"),
    ],
)
def test_bad_responses(kyphosis, formula, message):
    with pytest.raises(ValueError, match=message):
        rpart(formula, kyphosis)


def test_thousands_of_classes_are_refused():
    values = np.random.default_rng(0).random(50_000)
    with pytest.raises(ValueError, match="50,000 classes, and the limit is 1,000"):
        rpart("y ~ x", {"y": values, "x": values}, method="class")


@pytest.mark.parametrize(
    ("formula", "settings", "reason"),
    [
        (FORMULA, {"minsplit": 90, "minbucket": 2}, "81 rows, fewer than minsplit=90"),
        (FORMULA, {"minbucket": 41}, "too few for two leaves of minbucket=41"),
        (FORMULA, {"cp": 0.5}, "by more than cp=0.5"),
        ("I(Age * 0) ~ Start", {}, "the response does not vary"),
        ("Age ~ I(Start * 0)", {}, "no predictor gives an improvement"),
    ],
)
def test_a_tree_without_splits_says_why(kyphosis, formula, settings, reason):
    with pytest.warns(RpartWarning, match=reason) as caught:
        rpart(formula, kyphosis, **settings)
    assert [each.filename for each in caught] == [__file__]


def test_the_model_frame_is_kept():
    cars = datasets.load("cu.summary")
    frame = rpart("Price ~ Type + Reliability + log(Mileage)", cars, model=True).model
    assert frame["Reliability"].tolist() == cars["Reliability"].tolist()
    np.testing.assert_allclose(
        frame[["Price", "log(Mileage)"]], np.column_stack([cars["Price"], np.log(cars["Mileage"])])
    )


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda fit: fit.cptabel, "Did you mean 'cptable'"),
        (lambda fit: fit.predict(new_data=None), "Did you mean 'newdata'"),
        (lambda fit: fit.predict(type="response"), 'Use "prob"'),
        (lambda fit: fit.predict({"first": 4, "Age": 70}), "no variable 'first'. It uses Number, Start"),
        (lambda fit: printcp(fit.frame), "needs a fit from rpart"),
        (lambda fit: fit.prune(), "needs either cp"),
    ],
)
def test_misuse_of_a_fit(kyphosis, misuse, message):
    with pytest.raises((AttributeError, TypeError, ValueError), match=message):
        misuse(rpart(FORMULA, kyphosis))


def test_pruning_at_a_selected_cell(kyphosis):
    fit = rpart(FORMULA, kyphosis)
    assert fit.prune(fit.cptable.query("nsplit == 1")["CP"]).frame.index.tolist() == [1, 2, 3]


def test_a_prior_that_leaves_nothing_to_gain_gives_the_root(kyphosis):
    with pytest.warns(RpartWarning, match="at no loss"):
        assert rpart(FORMULA, kyphosis, parms={"prior": [1, 0]}).predict().iloc[0].tolist() == [1, 0]
