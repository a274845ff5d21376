"""Seeded cases, each of which runs one call in R and here, and compares everything that they return."""

import math
import re

import numpy as np
import pandas as pd
import pytest

import pyrpart as rp
from pyrpart import caret
from pyrpart.api.data_splits import sample_split

ATTACH = "suppressMessages({library(caret); library(caTools)}); "
#: Their order differs between code points, R's collation, and the order given.
WORDS = ["yes", "No", "maybe", "b.2", "B10", "a_long_name_for_a_class", "Z"]


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def classes(rng, n, kind, count):
    """Classes that all occur, of which the last may be tiny."""
    words = rng.permutation(WORDS)[:count]
    shares = np.append(np.ones(count - 1), pick(rng, 1, 0.3, 0.02))
    codes = rng.permutation(
        np.append(np.arange(count), rng.choice(count, n - count, p=shares / shares.sum()))
    )
    if kind == "text":
        return pd.Series(words[codes])
    return pd.Series(pd.Categorical.from_codes(codes, words, ordered=kind == "ordered"))


def outcome(rng, n):
    kind = pick(rng, "text", "factor", "ordered", "numbers", "ties", "binary", "logical")
    if kind == "numbers":
        return pd.Series(rng.normal(size=n) * pick(rng, 1, 30, 1e4))
    if kind == "ties":
        return pd.Series(np.append([0, 11], rng.poisson(pick(rng, 0.7, 9), n - 2)))
    if kind in ("binary", "logical"):
        truth = np.append([True, False], rng.random(n - 2) < 0.3)
        return pd.Series(truth if kind == "logical" else truth.astype(int))
    return classes(rng, n, kind, rng.integers(2, 6))


def ask(oracle, seed, code, **values):
    """R's value after ``set.seed``, and its next random number. Our stream is seeded alike."""
    rp.set_seed(seed)
    answer = oracle.value(f"{ATTACH}set.seed({seed}); out <- {{{code}}}; list(out, runif(1))", **values)
    return answer[0], answer[1].item()


def same_numbers(ours, theirs):
    np.testing.assert_allclose(np.asarray(ours, float), theirs, rtol=1e-9, atol=1e-12)


def check_split(oracle, seed):
    rng = np.random.default_rng(seed)
    n = pick(rng, 6, 13, 40, 101)
    y = outcome(rng, n)
    k = pick(rng, 2, 3, 5, 10, 12)
    p = pick(rng, 0.5, 0.7, 0.75, 0.8, 0.1)
    groups = pick(rng, 2, 3, 5, 8)
    calls = [
        (f"createDataPartition(y, p = {p})", lambda: {"Resample1": caret.create_data_partition(y, p=p)}),
        (f"createFolds(y, {k})", lambda: caret.create_folds(y, k)),
        (f"createMultiFolds(y, {k}, 2)", lambda: caret.create_multi_folds(y, k, 2)),
        (
            f"createDataPartition(y, {k}, {p}, groups = {groups})",
            lambda: caret.create_data_partition(y, k, p, groups=groups),
        ),
        (f"createFolds(y, {k}, returnTrain = TRUE)", lambda: caret.create_folds(y, k, return_train=True)),
        (f"createResample(y, {k})", lambda: caret.create_resample(y, k)),
    ]
    code, call = calls[seed % len(calls)]
    theirs, after = ask(oracle, seed, code, y=y)
    ours = call()
    assert [(name, (rows + 1).tolist()) for name, rows in ours.items()] == [
        (name, rows.tolist()) for name, rows in theirs.items()
    ]
    assert rp.runif(1).item() == after


def check_sample_split(oracle, seed):
    rng = np.random.default_rng(seed)
    n = pick(rng, 8, 13, 49, 100)
    y = outcome(rng, n)
    if seed % 5 == 4 and y.dtype != bool:
        y = y.mask(rng.random(n) < 0.1)
    ratio = pick(rng, 0.5, 0.7, 0.75, 2 / 3, 0.05, 1, 5, n - 2)
    group = rng.integers(n // 2, size=n) if seed % 4 == 3 else None
    code = f"sample.split(y, {ratio!r}{'' if group is None else ', group'})"
    theirs, after = ask(oracle, seed, code, y=y, group=0 if group is None else group)
    assert sample_split(y, ratio, group).tolist() == theirs.astype(bool).tolist()
    assert rp.runif(1).item() == after


def check_initial_split(oracle, seed):
    rng = np.random.default_rng(seed)
    n = pick(rng, 13, 39, 40, 59, 70, 80, 101, 200)
    y = outcome(rng, n) if seed % 3 else pd.Series(rng.integers(pick(rng, 4, 5, 6, 12), size=n) * 4.0)
    if rng.random() < 0.5:
        y = y.astype("boolean" if y.dtype == bool else y.dtype).mask(rng.random(n) < pick(rng, 0.05, 0.3))
    options = {"prop": pick(rng, 0.5, 0.7, 0.75, 0.8, 0.9)}
    if seed % 8:
        options |= {"strata": "y", "breaks": pick(rng, 4, 4, 2, 7), "pool": pick(rng, 0.1, 0.1, 0.02, 0.3)}
    data = pd.DataFrame({"row": np.arange(n), "y": y})
    code = f"""s <- suppressWarnings(rsample::initial_split(d{r_arguments(options)}))
        list(rsample::training(s)$row, rsample::testing(s)$row)"""
    theirs, after = ask(oracle, seed, code, d=data)
    assert [part.row.tolist() for part in rp.initial_split(data, **options)] == [x.tolist() for x in theirs]
    assert rp.runif(1).item() == after


def check_balancing(oracle, seed):
    rng = np.random.default_rng(seed)
    n = pick(rng, 6, 13, 40)
    y = classes(rng, n, pick(rng, "text", "factor", "ordered"), rng.integers(2, 5))
    x = pd.DataFrame({"row": np.arange(n)})
    name, function = [("upSample", caret.up_sample), ("downSample", caret.down_sample)][seed % 2]
    theirs, after = ask(oracle, seed, f"{name}(x, as.factor(y))", x=x, y=y)
    assert function(x, y).to_dict("list") == {name: list(column) for name, column in theirs.items()}
    assert rp.runif(1).item() == after


def check_confusion(oracle, seed):
    rng = np.random.default_rng(seed)
    n = pick(rng, 7, 12, 40, 150, 600)
    observed = classes(rng, n, pick(rng, "factor", "ordered"), pick(rng, 2, 2, 2, 3, 4, 7))
    levels = list(observed.cat.categories)
    guesses = rng.choice(levels[: rng.integers(1, len(levels) + 2)], n)
    predicted = observed.mask(rng.random(n) < pick(rng, 0, 0.1, 0.5, 1), guesses)
    if seed % 7 == 6:
        observed = observed.mask(observed == levels[-1], levels[0])
    mode = pick(rng, "sens_spec", "prec_recall", "everything")
    positive = pick(rng, *levels)
    options = f'mode = "{mode}", positive = "{positive}"'
    prevalence = 0.15 if len(levels) == 2 and seed % 5 == 0 else None
    options += ", prevalence = 0.15" if prevalence else ""
    if seed % 3:
        given = "pred, obs"
        ours = caret.confusion_matrix(predicted, observed, positive, prevalence=prevalence, mode=mode)
    else:
        title = pick(rng, "p", "predicted", "the_predictions_that_the_tree_made")
        given = f"table({title} = pred, truth = obs)"
        table = pd.crosstab(predicted.rename(title), observed.rename("truth"), dropna=False)
        ours = caret.confusion_matrix(table, positive=positive, prevalence=prevalence, mode=mode)
    code = f"""m <- confusionMatrix({given}, {options})
        list(capture.output(m), m$overall, m$byClass, m$table, postResample(pred, obs))"""
    (text, overall, by_class, counts, scores), _ = ask(oracle, seed, code, pred=predicted, obs=observed)
    assert str(ours).split("\n") == text
    same_numbers(ours.overall, overall)
    same_numbers(ours.by_class, by_class)
    same_numbers(ours.table, counts)
    same_numbers(caret.post_resample(predicted, observed), scores)


def training_data(rng, n, kind, count):
    data = pd.DataFrame(
        {
            "wide": rng.normal(size=n).round(pick(rng, 1, 8)),
            "ties": rng.integers(6, size=n),
            "word": rng.choice(["red", "Green", "blue"], n),
            "shelf": pd.Categorical(
                rng.choice(["Bad", "Good", "Medium"], n), ["Medium", "Bad", "None", "Good"]
            ),
            "size": pd.Categorical.from_codes(rng.integers(4, size=n), ["S", "M", "L", "XL"], ordered=True),
            "flag": rng.random(n) < 0.4,
        }
    )
    signal = (
        data.wide + (data.shelf == "Good") + 0.5 * data["size"].cat.codes + data.flag + rng.normal(size=n)
    )
    if kind == "numbers":
        return data.assign(y=signal.round(pick(rng, 0, 6)) * pick(rng, 1, 1000))
    labels = classes(rng, n, kind, count).sort_values(kind="stable", ignore_index=True)
    return data.assign(y=labels[signal.rank(method="first").astype(int) - 1].array)


def r_arguments(arguments):
    def spelt(name):
        return re.sub("_(.)", lambda match: match[1].upper(), name)

    def value(each):
        return f'"{each}"' if isinstance(each, str) else str(each).upper()

    return "".join(f", {spelt(name)} = {value(each)}" for name, each in arguments.items())


def train_case(seed, sampled=False):
    """The data, and the call as R code and as a function."""
    rng = np.random.default_rng(seed)
    method = ["cv", "boot", "repeatedcv", "LGOCV", "cv", "LOOCV", "boot", "none"][seed % 8]
    n = 36 if method == "LOOCV" else pick(rng, 60, 99, 200)
    kind = pick(rng, "text", "factor", "ordered", *["numbers"] * 2 * (not sampled))
    count = pick(rng, 2, 2, 3, 4)
    data = training_data(rng, n, kind, count)
    smallest_class = data.y.value_counts().min()
    if kind != "numbers" and count == 2 and smallest_class < 8:
        # R cannot grow a tree on a resample that has one class.
        data.loc[:7, "y"] = data.y.value_counts().idxmin()

    if sampled:
        # R cannot sample down a resample that lacks a class.
        data.loc[: 8 * count - 1, "y"] = np.repeat(data.y.unique(), 8)

    plan = {"method": method, "number": pick(rng, 3, 5, 6, 10)}
    plan |= {"repeatedcv": {"number": 3, "repeats": 2}, "LGOCV": {"p": 0.6}}.get(method, {})
    if method not in ("LOOCV", "none"):
        plan["selection_function"] = pick(rng, "best", "best", "oneSE", "oneSE", "tolerance")
    options = {"metric": pick(rng, "RMSE", "MAE") if kind == "numbers" else pick(rng, "Accuracy", "Kappa")}
    uses_roc = kind != "numbers" and count == 2 and rng.random() < 0.7
    if uses_roc:
        plan["class_probs"] = True
        options["metric"] = "ROC"
    if method != "none":
        options["tune_length"] = pick(rng, 1, 3, 3, 5, 12)
    if sampled:
        plan |= {"sampling": pick(rng, "up", "down"), "search": pick(rng, "grid", "grid", "random")}
    in_r = r_arguments(options) + f", trControl = trainControl({r_arguments(plan)[2:]}"
    in_r += ", summaryFunction = twoClassSummary)" if uses_roc else ")"
    summary = caret.two_class_summary if uses_roc else caret.default_summary
    options["tr_control"] = caret.train_control(**plan, summary_function=summary)

    grid = [0.02] if method == "none" else [0.1, 0, 0.01, 0.05, 0.25]
    extras = [
        (f"tuneGrid = data.frame(cp = c({str(grid)[1:-1]}))", {"tune_grid": {"cp": grid}}),
        ("control = rpart.control(minsplit = 8)", {"control": rp.rpart_control(minsplit=8)}),
        ("weights = 1 + d$ties", {"weights": 1 + data.ties}),
        ('parms = list(split = "information")', {"parms": {"split": "information"}}),
    ]
    for code, keywords in extras[: 3 if kind == "numbers" else 4]:
        # R fails with both weights and sampling.
        if rng.random() < 0.25 and not (sampled and "weights" in keywords):
            in_r += ", " + code
            options |= keywords

    has_gaps = rng.random() < 0.3
    if has_gaps:
        for name in ("wide", "size"):
            data[name] = data[name].mask(rng.random(n) < 0.08)
    formula = pick(rng, "y ~ .", "y ~ . - 1", "y ~ . - word", "y ~ wide * shelf + sqrt(ties)", None, None)
    if seed % 3 == 2:
        options["pre_process"] = pick(rng, ["center", "scale"], ["scale", "center"], ["center"], ["scale"])
        in_r += f", preProcess = c({str(options['pre_process'])[1:-1]})"
    if formula is None:
        x = data.drop(columns=["y", "word"])
        code = f'train(d[c("wide", "ties", "shelf", "size", "flag")], d$y, method = "rpart"{in_r})'
        return data, code, lambda: caret.train(x=x, y=data.y, **options)
    if has_gaps:
        options["na_action"] = pick(rng, "omit", "pass")
        in_r += f", na.action = na.{options['na_action']}"
    return data, f'train({formula}, d, method = "rpart"{in_r})', lambda: caret.train(formula, data, **options)


TRAIN_ANSWERS = """
    classes <- m$modelType == "Classification"
    resampled <- !m$control$method %in% c("none", "LOOCV")
    list(
        text = capture.output(m), tree = capture.output(m$finalModel), cp = m$bestTune$cp,
        cptable = m$finalModel$cptable, results = if (nrow(m$results)) m$results,
        resample = if (resampled) m$resample[match(names(m$control$index), m$resample$Resample), ],
        predicted = predict(m, d[1:25, ]),
        prob = if (classes) as.matrix(predict(m, d[1:25, ], type = "prob")),
        confusion = if (classes && resampled) capture.output(confusionMatrix(m)),
        importance = if (nrow(m$finalModel$frame) > 1)
            as.list(data.frame(t(varImp(m)$importance), check.names = FALSE)),
        ranked = if (nrow(m$finalModel$frame) > 1 && !any(grepl("`", rownames(varImp(m)$importance))))
            capture.output(varImp(m)))"""


def check_train(oracle, seed, sampled=False):
    data, code, call = train_case(seed, sampled)
    theirs, after = ask(oracle, seed, f"m <- {code}; {TRAIN_ANSWERS}", d=data)
    ours = call()
    if "weights" in code and "~" not in code:
        # R counts the weights as one more predictor.
        theirs["text"][3] = theirs["text"][3].replace("6", "5")
    assert str(ours).split("\n") == theirs["text"]
    assert str(ours.final_model).rstrip("\n").split("\n") == theirs["tree"]
    same_numbers(ours.best_tune["cp"], theirs["cp"])
    same_numbers(ours.final_model.cptable, theirs["cptable"])
    if theirs["results"]:
        assert list(ours.results) == list(theirs["results"])
        same_numbers(ours.results.T, list(theirs["results"].values()))
    if theirs["resample"]:
        assert ours.resample["Resample"].tolist() == theirs["resample"].pop("Resample")
        same_numbers(ours.resample[list(theirs["resample"])].T, list(theirs["resample"].values()))

    predicted = ours.predict(data[:25])
    if theirs["prob"] is None:
        same_numbers(predicted, theirs["predicted"])
    else:
        assert predicted.tolist() == theirs["predicted"]
        same_numbers(ours.predict(data[:25], type="prob"), theirs["prob"])
    if theirs["confusion"]:
        assert str(caret.confusion_matrix(ours)).split("\n") == theirs["confusion"]
    if theirs["importance"]:
        # R lists a name that needs backticks with them, and also without if the tree uses it.
        expected = {}
        for name, value in theirs["importance"].items():
            expected.setdefault(name.strip("`"), value.item())
        overall = caret.var_imp(ours).importance["Overall"]
        if len(expected) == len(theirs["importance"]):
            assert overall.to_dict() == pytest.approx(expected)
        assert list(overall.index) == list(expected)
        assert math.isclose(overall.max(), 100)
    if theirs["ranked"]:
        assert str(caret.var_imp(ours)).split("\n") == theirs["ranked"]
    assert rp.runif(1).item() == after
    return ours


def check_sampled_train(oracle, seed):
    tuned = check_train(oracle, seed, sampled=True)
    if tuned.resample is not None:
        for norm in "none", "average":
            assert f"{caret.confusion_matrix(tuned, norm)}\n" == oracle.text(f'confusionMatrix(m, "{norm}")')
    fitted = tuned.predict()
    assert fitted.tolist() == oracle.value("predict(m, d, na.action = na.pass)[rows + 1]", rows=fitted.index)
