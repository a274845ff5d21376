"""What the seeded comparisons with R leave out: options, other forms of data, pictures and errors."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyrpart as rp
from pyrpart import caret
from tests.caret.cases import ask, r_arguments, training_data

DATA = training_data(np.random.default_rng(1), 120, "numbers", 0)
DATA["y"] = pd.qcut(DATA["y"], [0, 0.6, 1], ["no", "yes"]).cat.as_unordered()
GRID = {"cp": [0.0, 0.03, 0.2]}
FOLDS = caret.train_control("cv", 3)


def tune(data=DATA, formula="y ~ .", **options):
    rp.set_seed(1)
    return caret.train(formula, data, **{"tr_control": FOLDS, "tune_grid": GRID, **options})


def test_own_resamples_summary_and_saved_predictions(recorded):
    code = """
        errors <- function(data, lev, model)
            c(Wrong = sum(data$obs != data$pred), Mean = mean(data[[lev[1]]]))
        plan <- trainControl(index = list(a = 1:80, b = 31:120), indexOut = list(81:100, 1:20),
            classProbs = TRUE, summaryFunction = errors, savePredictions = "all", returnResamp = "all")
        m <- train(y ~ ., d, method = "rpart", metric = "Wrong", maximize = FALSE, trControl = plan,
            tuneGrid = data.frame(cp = c(0, 0.03, 0.2)))
        list(capture.output(m), m$resample, m$pred[order(m$pred$cp, m$pred$Resample, m$pred$rowIndex), ])"""
    (text, resample, pred), after = ask(recorded, 1, code, d=DATA)

    def errors(data, lev, model):
        return {"Wrong": (data["obs"] != data["pred"]).sum(), "Mean": data[lev[0]].mean()}

    plan = caret.train_control(
        index={"a": range(80), "b": range(30, 120)},
        index_out=[range(80, 100), range(20)],
        class_probs=True,
        summary_function=errors,
        save_predictions=True,
        return_resamp="all",
    )
    ours = tune(tr_control=plan, metric="Wrong", maximize=False)
    assert str(ours).split("\n") == text
    assert rp.runif(1).item() == after
    for table, expected in [(ours.resample, resample), (ours.pred.eval("rowIndex = rowIndex + 1"), pred)]:
        assert set(table) == set(expected)
        for name, column in expected.items():
            assert table[name].tolist() == pytest.approx(list(column))


@pytest.mark.parametrize("seed", range(4))
def test_each_cp_scores_as_the_pruned_tree_predicts(seed):
    """With gaps and whole factors, so that surrogates are needed."""
    rng = np.random.default_rng(seed)
    data = training_data(rng, 150, "numbers", 0).astype({"word": "category"})
    data["wide"] = data["wide"].mask(rng.random(150) < 0.15 * (seed % 2))
    plan = caret.train_control(index=[range(100)], save_predictions=True)
    grid = [0, 0.01, 0.04, 0.1, 1]
    pred = caret.train(data.drop(columns="y"), data["y"], tr_control=plan, tune_grid=grid).pred
    fit = rp.rpart("y ~ .", data[:100], cp=0, xval=0)
    for cp in grid:
        assert_allclose(pred.loc[pred["cp"] == cp, "pred"], fit.prune(cp).predict(data[100:]))


def test_threads_change_nothing():
    data = training_data(np.random.default_rng(2), 3000, "text", 3)
    pd.testing.assert_frame_equal(
        tune(data, n_jobs=1).results, tune(data, n_jobs=3).results, check_exact=True
    )


def test_the_final_model_is_an_ordinary_fit_of_raw_columns(tmp_path):
    tuned = tune(tune_grid=[0])
    fit = tuned.final_model
    expected = tuned.predict()
    assert {"size.L", "shelfGood", "flagTRUE"} <= set(fit.splits.index)
    fit.save(tmp_path / "fit.json")
    assert rp.load(tmp_path / "fit.json").predict(DATA, type="class").tolist() == expected.tolist()
    assert pickle.loads(pickle.dumps(tuned)).predict(DATA).tolist() == expected.tolist()
    assert fit.evaluate(DATA).accuracy == pytest.approx((expected == DATA["y"]).mean())
    with pytest.raises(ValueError, match="purple"):
        tuned.predict(DATA.assign(word="purple"))


def test_the_final_models_call_grows_it_in_r(r):
    d = DATA
    options = {"weights": "1 + ties", "control": {"minsplit": 9}, "parms": {"split": "information"}}
    options["pre_process"] = "center"
    fit = caret.train("y ~ . - word", d, subset="ties > 0", tr_control=FOLDS, **options).final_model
    assert ask(r, 1, f"capture.output({fit.call})", d=d)[0] == str(fit).split("\n")


def test_rows_with_gaps_are_left_out_of_predictions_unless_passed():
    tuned = tune()
    data = DATA[:3].assign(wide=[0, None, 1])
    assert tuned.predict(data).index.tolist() == [0, 2]
    assert tuned.predict(data, na_action="pass").index.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="no complete row"):
        tuned.predict(data[1:2])


def test_other_forms_of_the_data_give_the_same_result():
    expected = tune().results
    renamed = DATA.rename(columns={"wide": "wide (cm)", "word": "a word"}).set_axis(["row"] * len(DATA))
    nullable = DATA.astype({"flag": "boolean", "ties": "Int16", "word": "string"})
    booleans = DATA.assign(y=DATA["y"] == "yes")
    for data in (renamed, nullable, booleans, dict(DATA.items())):
        assert_allclose(tune(data).results, expected)


def test_a_formula_may_use_the_callers_variables():
    limit = 3  # noqa: F841
    rp.set_seed(1)
    tuned = caret.train(
        "y ~ wide + I(ties > limit)", DATA, subset="wide < 1", tr_control=FOLDS, tune_grid=GRID
    )
    expected = tune(DATA.assign(many=DATA["ties"] > 3)[DATA["wide"] < 1], "y ~ wide + many")
    assert_allclose(tuned.results, expected.results)
    assert tuned.predict(DATA).tolist() == expected.predict(DATA.assign(many=DATA["ties"] > 3)).tolist()


def test_rows_with_no_predictor_are_resampled_but_not_grown_on(recorded):
    data = DATA.assign(wide=DATA["wide"].mask(DATA["ties"] == 0))
    code = """m <- train(y ~ wide, d, method = "rpart", na.action = na.pass,
            trControl = trainControl("cv", 3))
        c(capture.output(m), capture.output(m$finalModel))"""
    text, after = ask(recorded, 1, code, d=data)
    ours = tune(data, "y ~ wide", na_action="pass", tune_grid=None)
    assert f"{ours}\n{ours.final_model}".split("\n") == text
    assert rp.runif(1).item() == after


def test_importance_of_a_fit(recorded):
    fit = rp.rpart("y ~ .", DATA, xval=0)
    for options in [{}, {"competes": False}, {"surrogates": True}]:
        code = f"v <- varImp(rpart(y ~ ., d, xval = 0){r_arguments(options)}); list(rownames(v), v$Overall)"
        (names, overall), _ = ask(recorded, 1, code, d=DATA)
        ours = caret.var_imp(fit, **options)["Overall"]
        assert list(ours.index) == names
        assert_allclose(ours, overall)


def test_importance_where_r_fails():
    assert caret.var_imp(tune(tune_grid=[1])).importance["Overall"].eq(0).all()
    assert caret.var_imp(tune(formula="y ~ wide", tune_grid=[0])).importance["Overall"].tolist() == [100]


def test_pictures():
    tuned = tune()
    line, ring = tuned.plot("Kappa").lines[-2:]
    assert_allclose(line.get_xydata(), tuned.results[["cp", "Kappa"]])
    assert ring.get_xdata().item() == tuned.best_tune["cp"].item()
    assert tuned.plot().get_xscale() == "linear"
    assert tune(tune_grid=[0, 0.001, 0.01, 0.5]).plot().get_xscale() == "symlog"
    importance = caret.var_imp(tune(tune_grid=[0]))
    names = [label.get_text() for label in importance.plot(top=2).get_yticklabels()]
    assert names == list(importance.importance["Overall"].nlargest(2).index)
    plt.close("all")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "rf"}, "scikit-learn"),
        ({"minsplit": 5}, "ignores minsplit"),
        ({"pre_process": ["center", "pca"]}, "anything else"),
        ({"trControl": FOLDS}, "tr_control"),
        ({"tune_grid": {"maxdepth": [1]}}, "one column cp"),
        ({"tune_grid": [np.nan]}, "finite"),
        ({"metric": "RMSE"}, "metric for numbers"),
        ({"metric": "ROC"}, "class_probs"),
        ({"tr_control": caret.train_control("none")}, "one value of cp"),
        ({"tr_control": caret.train_control(index=[range(1, 121)])}, "from 0 to 119"),
        ({"tr_control": caret.train_control(index=[None])}, "from 0 to 119"),
        ({"tr_control": caret.train_control(index=[range(120)])}, "No resample has a value"),
        ({"data": DATA.assign(ties=DATA["ties"].mask(DATA["flag"]))}, "missing values in ties"),
        ({"data": DATA.assign(y=DATA["y"].cat.add_categories("x"))}, "no rows of the class x"),
        ({"data": DATA.assign(y=1)}, "only one value"),
        ({"data": DATA.assign(wordred=1)}, "wordred"),
        ({"formula": "cbind(ties, ties) ~ wide"}, "one column"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tune(**options)


def test_a_response_of_0_and_1_is_a_number_with_a_warning():
    with pytest.warns(rp.RpartWarning, match="only two values"):
        assert tune(DATA.assign(y=DATA["y"].cat.codes)).metric == "RMSE"
