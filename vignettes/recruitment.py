# %% [markdown]
# # A recruitment agency
#
# Camille Mondon's *Case Study in R: Recruitment agency* (Toulouse School of Economics) introduces
# decision trees with `rpart`. This script redoes it in the same order, and gets the same numbers and
# printout, random ones included. Run it, or open it as a notebook. Pictures go to `output/` beside it.

# %%
import os
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from pyrpart import (
    RpartWarning,
    datasets,
    plot_partition,
    plotcp,
    predict,
    printcp,
    prune,
    rnorm,
    rpart,
    rpart_control,
    rpart_plot,
    rpart_rules,
    sample,
    set_seed,
    summary,
)

# The project's data folder. In a copy of this script, it is the folder that the copy is in.
HERE = Path(__file__).resolve().parent if "__file__" in globals() else Path.cwd()
DATA = next(
    (folder for folder in (HERE / "data", HERE.parent / "data") if (folder / "recruitment.csv").exists()),
    HERE,
)
OUTPUT = Path(os.environ.get("PYRPART_OUTPUT", HERE / "output"), "recruitment")
OUTPUT.mkdir(parents=True, exist_ok=True)
pd.set_option("display.precision", 7)

# %% [markdown]
# ## Ten candidates
#
# Each has three scores, `Dip`, `Test` and `Exp`, and a result, `Res`. The result is a class and not a
# quantity, so it becomes a category, which is pandas' factor.

# %%
candidates = pd.read_csv(DATA / "recruitment.csv", index_col="Id")
candidates["Res"] = candidates["Res"].astype("category")
print(candidates, end="\n\n")

# %% [markdown]
# A node needs 20 rows to be split, unless `minsplit` says otherwise. With 2, three questions sort out
# all ten candidates.

# %%
candidates_fit = rpart(
    "Res ~ Dip + Test + Exp",
    data=candidates,
    method="class",
    parms={"split": "gini"},
    control=rpart_control(minsplit=2),
)
rpart_plot(candidates_fit, extra=101).figure.savefig(OUTPUT / "candidates.png")

# %% [markdown]
# ## Recursive partitioning
#
# Two overlapping clouds of points show what a tree does. `set_seed` and `rnorm` give R's own random
# numbers. Every fit draws its cross-validation folds from that stream too, so from here to the cars
# the cells must run once each, in order, to give the case study's figures.

# %%
set_seed(0)
a = pd.DataFrame({"X_1": rnorm(800), "X_2": rnorm(800), "Y": "A"})
b = pd.DataFrame({"X_1": rnorm(200, 2), "X_2": rnorm(200, 2), "Y": "B"})
ab = pd.concat([a, b], ignore_index=True)

COLOURS = {"A": "#D6604D", "B": "#2171B5"}
figure, ax = plt.subplots(layout="tight")
for label, points in ab.groupby("Y"):
    ax.scatter(points["X_1"], points["X_2"], s=10, color=COLOURS[label], label=label)
ax.set(xlabel="X_1", ylabel="X_2")
ax.legend(title="Y")
figure.savefig(OUTPUT / "two-classes.png")

# %% [markdown]
# At depth 0 there is only the root, which calls everything A. pyrpart warns that the tree has no
# split, as that is seldom what one wants.


# %%
def draw_tree_and_partition(fit, depth):
    figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5), layout="tight")
    rpart_plot(fit, box_palette="RdBu", main=f"Depth {depth}", ax=left)
    plot_partition(fit, col=list(COLOURS.values()), ax=right)
    figure.savefig(OUTPUT / f"depth-{depth}.png")


# A tree without a split draws a warning, but here it is the intention.
with warnings.catch_warnings(action="ignore", category=RpartWarning):
    ab_fit = rpart("Y ~ .", data=ab, minbucket=len(ab), cp=0)
draw_tree_and_partition(ab_fit, 0)

# %% [markdown]
# Each further level cuts the rectangles again. `cp=-inf` keeps even the splits that change no prediction.

# %%
for depth in (1, 2, 3):
    ab_fit = rpart("Y ~ .", data=ab, maxdepth=depth, cp=-np.inf)
    draw_tree_and_partition(ab_fit, depth)

# %% [markdown]
# ## The Gini gain of the first split
#
# The root's cut is in the first row of `splits`. Here are ten points at random, with their side of it.

# %%
cut = ab_fit.splits["index"].iloc[0]
print(f"The split: X_1 < {cut:.2f}")
ab["split"] = np.where(ab["X_1"] < cut, "Left", "Right")
ab_sample = ab.iloc[sample(range(len(ab)), 10)]
print(ab_sample.to_string(index=False), end="\n\n")

# %% [markdown]
# Count the classes on each side, and turn the counts into shares.

# %%
ab_ct = pd.crosstab(ab["split"], ab["Y"], margins=True, margins_name="Sum")
print(ab_ct, end="\n\n")

ab_probs = ab_ct.div(ab_ct["Sum"], axis=0)
print(ab_probs, end="\n\n")

# %% [markdown]
# The gain is the root's Gini index less those of the two sides, each weighted by its share of the rows.

# %%
ab_probs["Freq"] = ab_ct["Sum"] / len(ab)
ab_probs["Gini"] = 1 - ab_probs["A"] ** 2 - ab_probs["B"] ** 2
print(ab_probs, end="\n\n")

weighted = ab_probs["Freq"] * ab_probs["Gini"]
gain = weighted["Sum"] - weighted["Right"] - weighted["Left"]
print(f"Gini gain: {gain:.7f}")

# %% [markdown]
# ## Pruning
#
# With nothing to stop it, a tree of 117 car prices grows 59 leaves. The figure grows to hold them, so
# it needs no `tweak`. The echoed call names the data after its variable, so R's `cu.summary` reads
# `cu_summary`.

# %%
cu_summary = datasets.load("cu.summary")
cars_fit = rpart("Price ~ .", data=cu_summary, minbucket=1, cp=0)
rpart_plot(cars_fit).figure.savefig(OUTPUT / "cars.png")

# %% [markdown]
# The training error (`rel error`) falls with every split. The cross-validated one (`xerror`) is least
# at three splits, and then rises.

# %%
printcp(cars_fit)
plotcp(cars_fit).figure.savefig(OUTPUT / "cars-cp.png")

# %% [markdown]
# The usual choice is the smallest tree under the dotted line, one standard error above the minimum.
# Any `cp` in its range selects it, and so does `prune(cars_fit, "1se")`.

# %%
cars_pruned = prune(cars_fit, cp=0.074)
rpart_plot(cars_pruned).figure.savefig(OUTPUT / "cars-pruned.png")

# %% [markdown]
# ## The candidates' tree in detail

# %%
print()
print(summary(candidates_fit))

# %%
print(rpart_rules(candidates_fit), end="\n\n")

# %% [markdown]
# A prediction can be the class, each class's probability, or all that is known of the leaf.

# %%
for kind in ("class", "prob", "matrix"):
    print(predict(candidates_fit, candidates, type=kind).to_string(), end="\n\n")

# %% [markdown]
# `type="vector"` numbers the classes from 1, as R does, so 1 stands for a `Res` of 0.

# %%
candidates_predict = predict(candidates_fit, candidates, type="vector")
confusion = pd.crosstab(candidates_predict, candidates["Res"], rownames=["candidates_predict"])
print(confusion, end="\n\n")

newcomers = pd.DataFrame({"Dip": [1, 2, 2], "Exp": [5, 5, 3], "Test": [3, 1, 5]})
newcomers_predict = predict(candidates_fit, newdata=newcomers, type="vector")
print(newcomers.assign(prediction=newcomers_predict))

# %% [markdown]
# The last two splits serve a single candidate, and cross-validation does better without them.

# %%
printcp(candidates_fit)
plotcp(candidates_fit).figure.savefig(OUTPUT / "candidates-cp.png")

# %%
candidates_fit_prune = prune(candidates_fit, cp=0.28)
rpart_plot(candidates_fit_prune).figure.savefig(OUTPUT / "candidates-pruned.png")
print()
print(predict(candidates_fit_prune, candidates, type="matrix").to_string())
print(f"\nThe pictures are in {OUTPUT}")
