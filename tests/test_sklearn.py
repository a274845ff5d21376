"""The scikit-learn estimators."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from pyrpart import datasets, load, rpart, runif, set_seed
from pyrpart.sklearn import RpartClassifier, RpartRegressor


def expected_failures(estimator):
    reason = "As in R, minsplit and minbucket count rows whatever their weights, zero included."
    return {} if estimator.minsplit == 2 else {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [RpartClassifier(), RpartRegressor(), RpartClassifier(prune="1se"), RpartRegressor(minsplit=2)],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [RpartClassifier, RpartRegressor])
def test_column_names_are_checked(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


def split_off(name, response):
    X = datasets.load(name)
    return X, X.pop(response)


@pytest.fixture
def titanic():
    return split_off("ptitanic", "survived")


@pytest.fixture
def cars():
    return split_off("cu.summary", "Price")


@pytest.mark.parametrize("rule", ["min", "1se"])
def test_the_pruned_classifier_is_r_s(r, titanic, rule):
    X, y = titanic
    model = RpartClassifier(cp=0.001, prune=rule, parms={"split": "information"}, random_state=3).fit(X, y)
    expected = r.value(
        "data(ptitanic); set.seed(3);"
        "fit <- rpart(survived ~ ., ptitanic, cp = 0.001, parms = list(split = 'information'));"
        "t <- fit$cptable; best <- which.min(t[, 4]);"
        "row <- if (rule == 'min') best else which(t[, 4] <= t[best, 4] + t[best, 5])[1];"
        "predict(prune(fit, t[row, 1]), ptitanic)",
        rule=rule,
    )
    assert_allclose(model.predict_proba(X), expected, rtol=1e-14)


@pytest.mark.parametrize("method", ["anova", "poisson", "gamma", "tweedie"])
def test_the_regressor_is_rpart_s_fit(cars, method):
    X, y = cars
    weights, settings = np.arange(len(y)) % 3 + 1, {"minbucket": 4, "cost": {"Type": 2}, "method": method}
    model = RpartRegressor(**settings).fit(X, y, sample_weight=weights)
    fit = rpart("Price ~ .", X.assign(Price=y), weights=weights, xval=0, **settings)
    assert str(model.fit_) == str(fit)
    assert_array_equal(model.predict(X), fit.predict(X))
    assert_array_equal(model.apply(X), fit.where)
    importance = fit.variable_importance.reindex(X.columns, fill_value=0)
    assert_allclose(model.feature_importances_, importance / importance.sum())
    assert "weights = sample_weight" in model.fit_.call and "minbucket = 4" in model.fit_.call


def test_no_folds_are_drawn_unless_it_prunes(cars):
    set_seed(1)
    assert "xerror" not in RpartRegressor().fit(*cars).fit_.cptable
    assert runif(1) == pytest.approx(0.2655087)  # R's first number after set.seed(1)


@pytest.mark.parametrize(
    "state", [lambda: 2**32 - 1, lambda: np.random.RandomState(0), lambda: np.random.default_rng(0)]
)
def test_random_state_repeats_the_folds(cars, state):
    first, second, other = (
        RpartRegressor(prune="min", random_state=each).fit(*cars).fit_.cptable
        for each in (state(), state(), 5)
    )
    assert first.equals(second) and not first.equals(other)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(["a", "B"]),
        pd.Series(pd.Categorical(["z", "a"], ["z", "unused", "a", "last"])),
        pd.Series([10, 9]),
        pd.Series([True, False]),
    ],
)
def test_classes_are_in_numpy_s_order(titanic, labels):
    X, y = titanic
    y = labels.take(y.cat.codes)
    model = RpartClassifier().fit(X, y)
    assert repr(model.classes_.tolist()) == repr(np.unique(y).tolist())
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.8


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.to_numpy(),
        lambda X: X.to_numpy().tolist(),
        lambda X: X.set_axis(range(X.shape[1]), axis=1),
        pl.from_pandas,
    ],
)
def test_every_form_of_data_gives_the_same_tree(titanic, convert):
    X, y = titanic[0].astype({"pclass": object, "sex": object}), titanic[1]
    expected = RpartClassifier().fit(X, y).predict_proba(X)
    assert_array_equal(RpartClassifier().fit(convert(X), list(y)).predict_proba(convert(X)), expected)


def test_without_names_columns_count_by_position(cars):
    X, y = cars
    model = RpartRegressor().fit(X.to_numpy(), y)
    with pytest.warns(UserWarning, match="feature names"):
        assert_array_equal(model.predict(X), model.predict(X.to_numpy()))


def test_an_unseen_level_counts_as_missing(cars):
    X, y = cars[0].astype({"Country": object, "Type": object}), cars[1]
    model = RpartRegressor().fit(X, y)
    is_small = X["Type"] == "Small"
    renamed, blanked = (X.assign(Type=X["Type"].mask(is_small, new)) for new in ("Hovercraft", None))
    assert_array_equal(model.predict(renamed), model.predict(blanked))
    with pytest.raises(ValueError, match="new level"):
        clone(model).set_params(unseen="error").fit(X, y).predict(renamed)
    assert np.isfinite(cross_val_score(model, X, y, cv=KFold(5), error_score="raise")).all()


def test_a_column_of_nothing_but_unseen_levels_is_refused(titanic):
    X, y = titanic
    model = RpartClassifier().fit(X, y)
    shouted = X.assign(sex=X["sex"].str.upper().mask(X["age"].isna()))
    with pytest.raises(ValueError, match=r"No value of 'sex' in X was seen in training.*female, male"):
        model.predict(shouted)
    expected = model.predict(X.assign(sex=None))
    assert_array_equal(model.set_params(unseen="missing").predict(shouted), expected)


@pytest.mark.parametrize(
    ("class_weight", "by_class"), [({"survived": 3}, (1, 3)), ("balanced", (1309 / 2 / 809, 1309 / 2 / 500))]
)
def test_class_weights_multiply_the_rows_own(titanic, class_weight, by_class):
    X, y = titanic
    own = X["sibsp"] + 1
    model = RpartClassifier(class_weight=class_weight).fit(X, y, own)
    fit = rpart("y ~ .", X.assign(y=y), own * np.take(by_class, y.cat.codes), xval=0)
    assert_allclose(model.predict_proba(X), fit.predict(X))
    assert_allclose(np.exp(model.predict_log_proba(X)), fit.predict(X))


def test_integer_codes_held_as_text_stay_categories_in_an_ensemble():
    X = pd.DataFrame({"region": pd.Categorical(np.arange(400) % 10), "noise": np.arange(400) // 10})
    y = np.arange(400) % 2
    bag = BaggingClassifier(RpartClassifier(maxdepth=1), n_estimators=3, random_state=0)
    text = X.assign(region=X["region"].cat.rename_categories("region {}".format))
    assert bag.fit(text, y).score(text, y) == 1


def test_search_over_a_pipeline(titanic):
    pipeline = make_pipeline(FunctionTransformer(lambda X: X.drop(columns="parch")), RpartClassifier())
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(pipeline, {"rpartclassifier__cp": [1, 0.01]}, cv=folds).fit(*titanic)
    assert search.best_params_ == {"rpartclassifier__cp": 0.01} and search.best_score_ > 0.75
    assert cross_val_predict(pipeline, *titanic, cv=folds, method="predict_proba").shape == (1309, 2)


def test_bagging_on_text_and_gaps(titanic):
    tree = RpartClassifier(cp=0, minsplit=2, keep_rows=False)
    bag = BaggingClassifier(tree, n_estimators=25, oob_score=True, random_state=0).fit(*titanic)
    assert bag.oob_score_ > 0.75
    assert_allclose(bag.predict_proba(titanic[0]).sum(axis=1), 1)
    assert all(each.fit_.training is None for each in bag.estimators_)


def test_pickle_clone_and_save(titanic, tmp_path):
    X, y = titanic
    model = RpartClassifier(parms={"loss": [[0, 1], [4, 0]]}).fit(X, y)
    model.fit_.save(tmp_path / "fit.json")
    for copy in pickle.loads(pickle.dumps(model)), clone(model).fit(X, y):
        assert_array_equal(copy.predict(X), model.predict(X))
    assert_array_equal(load(tmp_path / "fit.json").predict(X, "class"), model.predict(X))


@pytest.mark.parametrize(
    ("model", "response", "message"),
    [
        (RpartRegressor(unseen="drop"), "Price", "unseen must be one of"),
        (RpartRegressor(prune="best"), "Price", "'min', '1se'"),
        (RpartRegressor(prune="min", xval=0), "Price", "Set xval"),
        (RpartRegressor(method="class"), "Price", "'anova', 'poisson'"),
        (RpartRegressor(), "Type", "RpartClassifier"),
        (RpartClassifier(), "Share", "RpartRegressor"),
    ],
)
def test_mistakes(model, response, message):
    X = datasets.load("cu.summary").eval("Share = Price / 1000")
    y = X.pop(response)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_importing_without_scikit_learn_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import pyrpart.sklearn"
    assert (
        '"sklearn" extra'
        in subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8").stderr
    )


@pytest.mark.parametrize("dtype", [float, int, "U5", "M8[ns]"])
def test_a_mask_marks_missing_values(dtype):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 4, (120, 2))
    y = np.ma.array(values.sum(axis=1) // 3, mask=rng.random(120) < 0.1)
    X = np.ma.array(values.astype(dtype) if dtype != "U5" else np.array(list("abcd"))[values])
    X[rng.random(X.shape) < 0.2] = np.ma.masked
    gappy = pd.DataFrame(X.data).mask(X.mask)
    for kind in (RpartClassifier, RpartRegressor):
        expected = kind(cp=0).fit(gappy, y.astype(float).filled(np.nan))
        model = kind(cp=0).fit(X, y)
        assert_array_equal(model.fit_.frame["n"], expected.fit_.frame["n"])
        assert_array_equal(model.predict(X), expected.predict(gappy))
    with pytest.warns(UserWarning, match="column-vector"):
        assert kind().fit(X, y[:, None]).fit_.n_omitted == model.fit_.n_omitted > 0


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8", "U1"])
def test_byte_order_does_not_matter(dtype):
    X = np.random.default_rng(0).integers(1, 9, (60, 3)).astype(float)
    y = (X[:, 0] // 3).astype(int)
    expected = RpartClassifier().fit(X, y.astype(dtype), X[:, 1])
    swapped = X.astype(">f8")
    for held in (swapped, pd.DataFrame(swapped)):
        model = RpartClassifier().fit(held, y.astype(f">{dtype}"), swapped[:, 1])
        assert_array_equal(model.predict(held), expected.predict(X))
        assert_array_equal(model.predict_proba(held), expected.predict_proba(X))


def test_a_probability_tree_finds_a_rare_event():
    x = np.arange(400)
    y = np.where((x >= 300) & (x % 4 == 0), "yes", "no")
    X = x[:, None] // 100
    assert len(RpartClassifier().fit(X, y).fit_.frame) == 1
    for settings in ({}, {"prune": "1se", "random_state": 1}, {"keep_rows": False}):
        model = RpartClassifier(method="probability", **settings).fit(X, y)
        assert_allclose(model.predict_proba([[0], [3]]), [[1, 0], [0.75, 0.25]])
        assert model.predict([[0], [3]]).tolist() == ["no", "no"]
    costly = RpartClassifier(method="probability", parms={"loss": {"yes": {"no": 5}}}).fit(X, y)
    assert costly.predict([[0], [3]]).tolist() == ["no", "yes"]
    assert 'method = "probability"' in costly.fit_.call_text
