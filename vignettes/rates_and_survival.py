# %% [markdown]
# # Rates and survival
#
# Two examples from *An Introduction to Recursive Partitioning Using the RPART Routines*, by Terry
# Therneau and Elizabeth Atkinson, carried on to a report.

# %%
import os
from pathlib import Path

from pyrpart import datasets, rpart

HERE = Path(__file__).resolve().parent if "__file__" in globals() else Path.cwd()
OUTPUT = Path(os.environ.get("PYRPART_OUTPUT", HERE / "output"), "rates_and_survival")
OUTPUT.mkdir(parents=True, exist_ok=True)

# %% [markdown]
# ## A Poisson tree
#
# `skips` counts the faulty solder joints on a circuit board, in an experiment on five factors. Each node
# estimates a rate. Had the boards differed in exposure, the response would be `cbind(exposure, skips)`.

# %%
solder_balance = datasets.load("solder.balance")
solder_fit = rpart(
    "skips ~ Opening + Solder + Mask + PadType + Panel", solder_balance, method="poisson", cp=0.05, seed=1
)
print(solder_fit, end="\n\n")
solder_fit.plot().figure.savefig(OUTPUT / "solder.png")

# %% [markdown]
# The tree shrinks each rate a little toward the overall one. The leaf report adds the raw rate, with an
# exact Poisson interval.

# %%
solder_leaves = solder_fit.leaf_report()
print(solder_leaves.round(2).to_string(), end="\n\n")

# %% [markdown]
# ## A survival tree
#
# `stagec` follows 146 men after surgery for prostate cancer: `pgtime` is the years to progression or to
# the last visit, and `pgstat` says which. A node's value is its hazard relative to the whole group's.

# %%
stagec = datasets.load("stagec")
grown = rpart("Surv(pgtime, pgstat) ~ age + eet + g2 + grade + gleason + ploidy", stagec, seed=1)
grown.printcp()
grown.plotcp().figure.savefig(OUTPUT / "stagec-cp.png")

# %% [markdown]
# With 54 events, the best size depends on the luck of the folds. Drawing them 20 times shows how much.

# %%
print()
print(grown.cross_validate(repeats=20, seed=1), end="\n\n")

# %% [markdown]
# Cross-validation is sure only of the first split, on grade. Three splits give the four groups that
# Therneau and Atkinson draw, and their Kaplan-Meier curves.

# %%
stagec_fit = grown.prune(nsplit=3)
print(stagec_fit, end="\n\n")
stagec_fit.plot().figure.savefig(OUTPUT / "stagec.png")
stagec_fit.plot_survival(xlab="Years", ylab="Free of progression").figure.savefig(
    OUTPUT / "stagec-curves.png"
)

# %% [markdown]
# A new patient gets the curve of his leaf.

# %%
outlook = stagec_fit.survival_curves({"grade": 3, "age": 60}).at([2, 5, 10])
print(outlook.round(3))

# %% [markdown]
# ## The report
#
# One HTML file holds the tree, its leaves and curves, the cp table and the summary, and no patient's row.

# %%
stagec_fit.report(OUTPUT / "report.html", title="Progression of stage C prostate cancer")
print(f"\nThe pictures and report.html are in {OUTPUT}")
