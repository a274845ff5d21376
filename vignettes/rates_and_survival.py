# %% [markdown]
# # Rates, claims and survival
#
# Two examples from *An Introduction to Recursive Partitioning Using the RPART Routines*, by Terry
# Therneau and Elizabeth Atkinson, carried on to a report. Between them, the frequency and severity of
# insurance claims.

# %%
import os
from pathlib import Path

import numpy as np
import pandas as pd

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
# interval. The tree chose its leaves on these rows, which the interval and `corrected` allow for.

# %%
solder_leaves = solder_fit.leaf_report()
print(solder_leaves.round(2).to_string(), end="\n\n")

# %% [markdown]
# ## Frequency and severity
#
# An insurer prices a policy as how often it claims times how much a claim costs. These 20,000 motor
# policies are simulated, so the truth is known. Drivers under 25 claim 2.5 times as often, and those in a
# city 1.6 times. A claim costs 1,000 on average, and twice that for a sports car.

# %%
rng = np.random.default_rng(1)
size = 20_000
policies = pd.DataFrame(
    {
        "age": rng.integers(18, 80, size),
        "area": rng.choice(["city", "town", "country"], size),
        "car": rng.choice(["small", "family", "sports"], size, p=[0.4, 0.4, 0.2]),
        "years": rng.uniform(0.2, 1, size),
    }
)
frequency = 0.15 * np.where(policies["age"] < 25, 2.5, 1) * np.where(policies["area"] == "city", 1.6, 1)
severity = np.where(policies["car"] == "sports", 2000, 1000)
policies["claims"] = rng.poisson(frequency * policies["years"])
policies["cost"] = rng.gamma(2 * policies["claims"], severity / 2)
train = policies[:15_000]
test = policies[15_000:]

# %% [markdown]
# Frequency is a Poisson tree of claims per year. Most of its deviance is chance, which no split can
# explain, so grow it with a small `cp` and let cross-validation choose the size.

# %%
frequency_fit = rpart("cbind(years, claims) ~ age + area + car", train, cp=0.001, seed=1).prune("min")
print(frequency_fit, end="\n\n")

# %% [markdown]
# Severity is a gamma tree of the average claim, weighted by the number of claims. Least squares would
# let a few large claims choose the splits. The gamma deviance measures an error relative to the mean.

# %%
severity_fit = rpart(
    "I(cost / claims) ~ age + area + car",
    train[train["claims"] > 0],
    weights="claims",
    method="gamma",
    cp=0.001,
    seed=1,
).prune("1se")
print(severity_fit, end="\n\n")
severity_fit.plot().figure.savefig(OUTPUT / "severity.png")
severity_leaves = severity_fit.leaf_report(test[test["claims"] > 0], weights="claims")
print(severity_leaves.round(2).to_string(), end="\n\n")

# %% [markdown]
# Their product is the cost per year. A Tweedie tree estimates that in one step, from a response that is
# mostly 0 and otherwise skewed. Both prices are set beside what the held-out policies cost, which with so
# few claims strays well away from the truth.

# %%
premium_fit = rpart(
    "I(cost / years) ~ age + area + car",
    train,
    weights="years",
    method="tweedie",
    parms={"power": 1.5},
    cp=0.001,
    seed=1,
).prune("min")
print(premium_fit, end="\n\n")
costs = pd.DataFrame(
    {
        "observed": test["cost"],
        "truth": (frequency * severity * policies["years"])[test.index],
        "two trees": frequency_fit.predict(test) * severity_fit.predict(test) * test["years"],
        "Tweedie tree": premium_fit.predict(test) * test["years"],
    }
)
print(costs.groupby(test["car"]).sum().round(), end="\n\n")

# %% [markdown]
# The Lorenz curve shows how well the tree ranks the held-out policies, from the cheapest to the dearest.

# %%
premium_fit.gains(test, weights="years").plot().figure.savefig(OUTPUT / "lorenz.png")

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
outlook = stagec_fit.survival_curves(cases={"grade": 3, "age": 60}).at([2, 5, 10])
print(outlook.round(3))

# %% [markdown]
# ## The report
#
# One HTML file holds the tree, its leaves and curves, and its cross-validated quality. It holds no
# patient's row.

# %%
stagec_fit.report(OUTPUT / "report.html", title="Progression of stage C prostate cancer", time_unit="years")
print(f"\nThe pictures and report.html are in {OUTPUT}")
