# %% [markdown]
# # A survey, from an SPSS file to Word
#
# Who has high cholesterol? `nhanes.sav` holds 8,591 people from the US National Health and Nutrition
# Examination Survey of 2009 and 2010. Like most surveys, it has coded names with labels, sampling weights,
# and people who were sampled together. This script needs pyreadstat and the extra `word`.

# %%
import os
from pathlib import Path

import pandas as pd

from pyrpart import rpart

# The project's data folder. In a copy of this script, it is the folder that the copy is in.
HERE = Path(__file__).resolve().parent if "__file__" in globals() else Path.cwd()
DATA = next(
    (folder for folder in (HERE / "data", HERE.parent / "data") if (folder / "nhanes.sav").exists()), HERE
)
OUTPUT = Path(os.environ.get("PYRPART_OUTPUT", HERE / "output"), "survey")
OUTPUT.mkdir(parents=True, exist_ok=True)

# %% [markdown]
# ## The file
#
# `read_spss` turns labelled codes into categories, and keeps the variables' labels in `attrs`. The file
# declares the code 9, "Not measured", to be missing, so it arrives as a gap.

# %%
survey = pd.read_spss(DATA / "nhanes.sav")
print(pd.Series(survey.attrs["column_names_to_labels"]), end="\n\n")
print(survey["HI_CHOL"].value_counts(dropna=False), end="\n\n")

# %% [markdown]
# The categories have no order. Age groups do, so we say so, and a split then keeps neighbours together.
#
# People were sampled in places, the primary sampling units, and neighbours are alike. The units are
# numbered within each stratum, so it takes both numbers to name one.

# %%
ages = ["19 or under", "20 to 39", "40 to 59", "60 or over"]
survey["agecat"] = pd.Categorical(survey["agecat"], ages, ordered=True)
survey["place"] = survey.groupby(["SDMVSTRA", "SDMVPSU"]).ngroup()

# %% [markdown]
# ## The tree
#
# About one person in nine has high cholesterol, and in no group do most. So a classification tree would
# predict "No" for everyone, and have no split. A probability tree looks for differences in the chance.
#
# With `groups`, cross-validation holds out whole places, and the intervals allow for them. The strata play
# no further part, which usually leaves the intervals a little wider than they need be.

# %%
grown = rpart(
    "HI_CHOL ~ agecat + race + RIAGENDR",
    survey,
    method="probability",
    weights="WTMEC2YR",
    groups="place",
    cp=0.001,
    seed=1,
)
fit = grown.prune("min")
leaves = fit.leaf_report()
print(leaves[["n", "observed", "corrected", "lower", "upper"]].round(3).to_string(), end="\n\n")
fit.plot_party(chart="interval").figure.savefig(OUTPUT / "leaves.png")

# %% [markdown]
# ## The report
#
# There is no test sample, so the report measures the quality by cross-validation. It takes its words from
# the file's labels. `by` adds the quality for each race, and `sections` keeps what this client will read.

# %%
path = fit.report(
    OUTPUT / "cholesterol.docx",
    title="High cholesterol in the United States",
    notes="The data are from the National Health and Nutrition Examination Survey, 2009 to 2010.",
    by="race",
    sections=["summary", "data", "tree", "leaves", "quality", "subgroups", "recipe"],
)
print(f"The report is {path}")
