"""Scripts in the styles of coursework, ported line by line. vignettes/tuning.py is a third."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import pyrpart as rp
from pyrpart import caret
from tests.caret.cases import ask


def test_partition_tree_and_confusion_matrix(recorded, capsys):
    theirs = recorded.text("""
        library(caret)
        set.seed(123)
        rows <- createDataPartition(cu.summary$Type, p = 0.7, list = FALSE)
        training <- cu.summary[rows, ]
        testing <- cu.summary[-rows, ]
        fit <- rpart(Type ~ ., data = training, method = "class", minsplit = 10)
        printcp(fit)
        pruned <- prune(fit, cp = fit$cptable[which.min(fit$cptable[, "xerror"]), "CP"])
        print(pruned)
        predicted <- predict(pruned, testing, type = "class")
        confusionMatrix(predicted, testing$Type)""")

    cars = rp.datasets.load("cu.summary")
    rp.set_seed(123)
    rows = caret.create_data_partition(cars["Type"], p=0.7, list=False)
    training = cars.iloc[rows]
    testing = cars.drop(training.index)
    fit = rp.rpart("Type ~ .", data=training, method="class", minsplit=10)
    fit.printcp()
    pruned = fit.prune(cp=fit.cptable.loc[fit.cptable["xerror"].idxmin(), "CP"])
    print(pruned)
    predicted = pruned.predict(testing, type="class")
    print(caret.confusion_matrix(predicted, testing["Type"]))

    assert capsys.readouterr().out == theirs


def test_sample_split_and_roc(recorded, capsys):
    theirs = recorded.text("""
        library(caTools); library(caret); library(ROCR); data(ptitanic)
        set.seed(3000)
        chosen <- sample.split(ptitanic$survived, SplitRatio = 0.7)
        training <- subset(ptitanic, chosen == TRUE)
        testing <- subset(ptitanic, chosen == FALSE)
        fit <- rpart(survived ~ pclass + sex + age, data = training, method = "class", minbucket = 25)
        printcp(fit)
        predicted <- predict(fit, newdata = testing, type = "class")
        confusionMatrix(table(predicted, survived = testing$survived))
        scored <- prediction(predict(fit, newdata = testing)[, 2], testing$survived)
        cat(sprintf("AUC %.10f\\n", performance(scored, "auc")@y.values[[1]]))
        curve <- performance(scored, "tpr", "fpr")""")

    ptitanic = rp.datasets.load("ptitanic")
    rp.set_seed(3000)
    chosen = rp.sample_split(ptitanic["survived"], split_ratio=0.7)
    training = ptitanic[chosen]
    testing = ptitanic[~chosen]
    fit = rp.rpart("survived ~ pclass + sex + age", data=training, method="class", minbucket=25)
    fit.printcp()
    predicted = fit.predict(newdata=testing, type="class")
    print(caret.confusion_matrix(pd.crosstab(predicted.rename("predicted"), testing["survived"])))
    scored = fit.evaluate(testing)
    print(f"AUC {scored.auc:.10f}")
    curve = scored.roc.loc["survived"]

    assert capsys.readouterr().out == theirs
    points = recorded.value("cbind(curve@x.values[[1]], curve@y.values[[1]])")
    assert_allclose(curve[["false positive rate", "true positive rate"]], points)


def test_the_manuals_glm_is_rs(recorded):
    page = (Path(__file__).parents[2] / "docs/topics/from-r/porting.md").read_text("utf-8")
    (block,) = [each for each in re.findall(r"(?s)```python\n(.*?)```", page) if "LogisticRegression" in each]
    variables = {"np": np, "pd": pd, "train": rp.datasets.load("ptitanic")}
    exec(block.replace("500", "2"), variables)  # A small forest is as good for this test.
    glm = variables["glm"]
    theirs = recorded.value("data(ptitanic); as.list(coef(glm(survived ~ ., binomial, ptitanic)))")
    expected = [theirs[name.replace("_", "")].item() for name in glm.feature_names_in_]
    assert_allclose(glm.coef_[0], expected, rtol=1e-3)


def test_the_manual_s_summary_function(recorded):
    page = (Path(__file__).parents[2] / "docs/topics/from-r/caret.md").read_text("utf-8")
    variables = {"rp": rp, "caret": caret, "passengers": rp.datasets.load("ptitanic").dropna()}
    code = """data(ptitanic, package = "rpart.plot")
        own <- function(data, lev, model) with(data, c(
            Cost = mean(5 * (obs == "survived" & pred == "died") + (obs == "died" & pred == "survived")),
            Brier = mean(((obs == "survived") - survived)^2)))
        plan <- trainControl("cv", 5, classProbs = TRUE, summaryFunction = own)
        capture.output(train(survived ~ ., na.omit(ptitanic), method = "rpart", trControl = plan,
            metric = "Cost", maximize = FALSE))"""
    theirs, after = ask(recorded, 2, code)
    exec(re.search(r"(?s)```python\n(def cost_summary.*?)```", page)[1], variables)
    assert str(variables["cheapest"]).split("\n") == theirs
    assert rp.runif(1).item() == after
