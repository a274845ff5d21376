# %% [markdown]
# # Tuning a tree with caret
#
# A script in the style of a course on predictive modelling: set rows aside, choose `cp` by repeated
# cross-validation, and judge the tree on the rows that it has not seen. Each cell starts with the R that it
# ports, and prints what that R prints.

# %%
import os
from pathlib import Path

from pyrpart import caret, datasets, set_seed

HERE = Path(__file__).resolve().parent if "__file__" in globals() else Path.cwd()
OUTPUT = Path(os.environ.get("PYRPART_OUTPUT", HERE / "output"), "tuning")
OUTPUT.mkdir(parents=True, exist_ok=True)

# %% [markdown]
# ## Set a test set aside
#
# `train` refuses gaps, so the passengers of unknown age go first. The partition keeps the share of survivors.

# %%
# R> library(caret); library(rpart.plot); data(ptitanic)
# R> passengers <- na.omit(ptitanic)
# R> set.seed(2024)
# R> in_train <- createDataPartition(passengers$survived, p = 0.75, list = FALSE)
# R> training <- passengers[in_train, ]
# R> testing <- passengers[-in_train, ]
passengers = datasets.load("ptitanic").dropna()
set_seed(2024)
in_train = caret.create_data_partition(passengers["survived"], p=0.75, list=False)
training = passengers.iloc[in_train]
testing = passengers.drop(training.index)

# %% [markdown]
# ## Choose cp
#
# Eight values are scored by the area under the ROC curve, in ten folds drawn three times over. The
# one-standard-error rule then takes the smallest tree that is about as good as the best.

# %%
# R> plan <- trainControl(method = "repeatedcv", number = 10, repeats = 3, classProbs = TRUE,
# R>                      summaryFunction = twoClassSummary, selectionFunction = "oneSE")
# R> tuned <- train(survived ~ ., data = training, method = "rpart", metric = "ROC",
# R>                trControl = plan, tuneLength = 8)
# R> print(tuned)
plan = caret.train_control(
    method="repeatedcv",
    number=10,
    repeats=3,
    class_probs=True,
    summary_function=caret.two_class_summary,
    selection_function="oneSE",
)
tuned = caret.train(
    "survived ~ .", data=training, method="rpart", metric="ROC", tr_control=plan, tune_length=8
)
print(tuned)
tuned.plot().figure.savefig(OUTPUT / "tuning.png")

# %% [markdown]
# ## Read the tree
#
# With a formula, caret turns each factor into columns of 0 and 1, so `sexmale>=0.5` means male. Pass `x=` and
# `y=` instead to keep factors whole.

# %%
# R> print(tuned$finalModel)
# R> print(varImp(tuned))
print(tuned.final_model)
print(caret.var_imp(tuned))
tuned.final_model.plot().figure.savefig(OUTPUT / "tree.png")

# %% [markdown]
# ## Judge it on the test set
#
# `predict` takes the raw columns. Without `positive`, sensitivity would be that of the first class, `died`.

# %%
# R> predicted <- predict(tuned, testing)
# R> print(confusionMatrix(predicted, testing$survived, positive = "survived"))
predicted = tuned.predict(testing)
print(caret.confusion_matrix(predicted, testing["survived"], positive="survived"))
