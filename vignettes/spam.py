# %% [markdown]
# # Spam
#
# The course assignment *Decision Trees for Classification*, which names no author, has students write an
# entropy tree and try it on e-mail. Its data file is not public, so this script uses UCI Spambase
# instead: 4,601 e-mails collected at Hewlett-Packard Labs, as R's `kernlab::spam` has them
# (see `data/README.md`). The accuracies are therefore not those of the assignment's own data.

# %%
import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import entr

from pyrpart import datasets, depth_curve, impurity, rpart, sample, set_seed

# The project's data folder. In a copy of this script, it is the folder that the copy is in.
HERE = Path(__file__).resolve().parent if "__file__" in globals() else Path.cwd()
DATA = next(
    (folder for folder in (HERE / "data", HERE.parent / "data") if (folder / "spam.csv").exists()), HERE
)
OUTPUT = Path(os.environ.get("PYRPART_OUTPUT", HERE / "output"), "spam")
OUTPUT.mkdir(parents=True, exist_ok=True)

# %% [markdown]
# ## Entropy
#
# The assignment checks entropy on five lists of 100 labels. Only the number of ones in each matters.

# %%
test_labels = {ones: np.arange(100) < ones for ones in (53, 44, 55, 0, 100)}
entropies = pd.DataFrame(
    [
        (ones, impurity(y, "information"), impurity(y, "information", base=2))
        for ones, y in test_labels.items()
    ],
    columns=["ones", "nats", "bits"],
)
print(entropies.to_string(index=False, float_format="{:.13f}".format), end="\n\n")

# %% [markdown]
# ## A tree of depth 3
#
# Five times over, train on a random 80% and validate on the rest. The assignment's tree stops at its
# depth and is never pruned, which is `cp=-inf`. It asks for an accuracy of 76%.

# %%
spam = pd.read_csv(DATA / "spam.csv")
UNPRUNED = {"cp": -np.inf, "minsplit": 2, "xval": 0}


def split_rows(data, seed):
    set_seed(seed)
    train = data.iloc[sample(range(len(data)), 0.8 * len(data))]
    return train, data.drop(train.index)


def accuracies(grow, data, response):
    """A row for each of five splits. Both kinds of tree below predict a class's number, from 1."""
    truth = data[response].astype("category").cat.codes + 1
    table = pd.DataFrame(index=pd.RangeIndex(5, name="seed"), columns=["training", "validation"], dtype=float)
    for seed in table.index:
        parts = split_rows(data, seed)
        fit = grow(parts[0])
        table.loc[seed] = [fit.predict(part, type="vector").eq(truth[part.index]).mean() for part in parts]
    return table


def entropy_tree(train, depth=3):
    return rpart("type ~ .", train, parms={"split": "information"}, maxdepth=depth, **UNPRUNED)


exact = accuracies(entropy_tree, spam, "type")
print(exact.round(4), end="\n\n")

# %%
train, validation = split_rows(spam, seed=0)
spam_fit = entropy_tree(train)
print(spam_fit, end="\n\n")
spam_fit.plot().figure.savefig(OUTPUT / "tree.png")

# %% [markdown]
# ## Ten thresholds, as a user-written method
#
# `rpart` tries every cut. The assignment tries ten for each predictor, evenly spaced over its range in
# the node. Two functions say so: `eval` labels a node, and `split` scores each gap between the sorted
# values, here with 0 unless a threshold falls in it. `rpart` then cuts in the middle of the best gap.


# %%
def total_entropy(spam_weight, weight):
    share = spam_weight / weight
    return weight * (entr(share) + entr(1 - share))


class TenThresholds:
    """For numeric predictors, and two classes, which arrive as the numbers 1 and 2."""

    def eval(self, y, wt, parms):
        spam_weight = wt[y == 2].sum()
        weight = wt.sum()
        return 1 + (spam_weight > weight / 2), total_entropy(spam_weight, weight)

    def split(self, y, wt, x, parms, continuous):
        thresholds = np.linspace(x[0] + 1e-5, x[-1] - 1e-5, 10)
        gaps = np.searchsorted(x, thresholds).clip(1, len(x) - 1) - 1
        spam_weight = np.cumsum(wt * (y == 2))
        weight = np.cumsum(wt)
        below = total_entropy(spam_weight[gaps], weight[gaps])
        above = total_entropy(spam_weight[-1] - spam_weight[gaps], weight[-1] - weight[gaps])
        goodness = np.zeros(len(x) - 1)
        goodness[gaps] = total_entropy(spam_weight[-1], weight[-1]) - below - above
        return goodness, np.full(len(x) - 1, -1)


def coarse_tree(train):
    return rpart("type ~ .", train, method=TenThresholds(), maxdepth=3, **UNPRUNED)


coarse = accuracies(coarse_tree, spam, "type")
print(pd.DataFrame({"every cut": exact.mean(), "ten thresholds": coarse.mean()}).round(4), end="\n\n")

# %% [markdown]
# Word frequencies are mostly 0 with a long tail, so nine of the ten thresholds fall where few e-mails
# are. The first, just above the minimum, asks whether the word occurs at all, and does most of the work.
#
# ## Gaps and categories
#
# The assignment fills each gap with the column's mode, and gives each category a 0/1 column. Spambase
# needs neither, so this uses the Titanic's passengers, a fifth of whom have no recorded age. `rpart` takes
# them as they are: it splits on sets of levels, and sends a row with a gap by a surrogate split.

# %%
titanic = datasets.load("ptitanic")
filled = titanic.fillna(titanic.mode().iloc[0])
one_hot = pd.get_dummies(filled, columns=["pclass", "sex"], dtype=int)


def titanic_tree(train):
    return rpart("survived ~ .", train, parms={"split": "information"}, maxdepth=3, **UNPRUNED)


versions = {"as they are": titanic, "filled and one-hot": one_hot}
codings = pd.DataFrame(
    {name: accuracies(titanic_tree, data, "survived").mean() for name, data in versions.items()}
)
print(codings.round(4), end="\n\n")
titanic_tree(titanic).plot().figure.savefig(OUTPUT / "titanic.png")
titanic_tree(one_hot).plot().figure.savefig(OUTPUT / "titanic-one-hot.png")

# %% [markdown]
# The two predict about equally well, so the preparation can be skipped, and no age is made up.
#
# ## Accuracy against depth
#
# Training accuracy climbs to nearly 100%. Validation accuracy levels off much earlier, and what the tree
# learns after that is noise. R stops at depth 30; pyrpart goes on to 62.

# %%
curve = depth_curve(entropy_tree(train, depth=40), validation, depths=range(1, 41))
print(curve)
curve.plot("accuracy").figure.savefig(OUTPUT / "depth.png")
print(f"\nThe pictures are in {OUTPUT}")
