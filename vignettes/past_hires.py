# %% [markdown]
# # Past hires
#
# This follows an untitled, unsigned teaching notebook, which builds a Gini tree by hand for the 13 job
# candidates of `PastHires.csv`. Each of its steps is one call here.

# %%
import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd

from pyrpart import candidate_splits, impurity, rpart, rpart_control

# The project's data folder. In a copy of this script, it is the folder that the copy is in.
HERE = Path(__file__).resolve().parent if "__file__" in globals() else Path.cwd()
DATA = next(
    (folder for folder in (HERE / "data", HERE.parent / "data") if (folder / "PastHires.csv").exists()), HERE
)
OUTPUT = Path(os.environ.get("PYRPART_OUTPUT", HERE / "output"), "past_hires")
OUTPUT.mkdir(parents=True, exist_ok=True)

# %% [markdown]
# ## The data
#
# The notebook starts by replacing text with codes: N and Y become 0 and 1, and the degrees 0, 1 and 2.

# %%
hires = pd.read_csv(DATA / "PastHires.csv")
text_columns = hires.select_dtypes(exclude="number")
coded = hires.assign(**{name: column.astype("category").cat.codes for name, column in text_columns.items()})
print(coded.to_string(), end="\n\n")

# %% [markdown]
# ## The Gini index of one split
#
# All five former interns were hired, and half of the other eight.

# %%
sides = coded.groupby("Interned")["Hired"].agg(n="size", gini=impurity)
weighted_gini = (sides["n"] * sides["gini"]).sum() / len(coded)
print(sides)
print(f"Weighted Gini: {weighted_gini:.4f}\n")

# %% [markdown]
# ## The tree
#
# Several splits are equally good. The notebook takes the last such column and `rpart` the first, so the
# predictors go in reverse. A 0/1 response needs `method="class"`, and the control settings let the
# tree grow until every leaf is pure. Each cut lies midway between two values, so the notebook's `<= 0`
# is `< 0.5`.

# %%
predictors = hires.columns.drop("Hired")
formula = "Hired ~ " + " + ".join(f"`{name}`" for name in reversed(predictors))
until_pure = rpart_control(minsplit=2, cp=0, xval=0)
fit = rpart(formula, coded, method="class", control=until_pure)
print(fit, end="\n\n")
fit.plot(extra=1).figure.savefig(OUTPUT / "tree.png")

# %% [markdown]
# ## Every split that the root could have had
#
# What the notebook calls a gain is one less the weighted Gini index. It ranks the 19 cuts as the usual
# gain does. `Interned` and `Employed?` tie for first place.

# %%
cuts = candidate_splits(fit, node=1)
cuts["1 - impurity"] = 1 - cuts["impurity"]
print(cuts[["variable", "cut", "n_left", "n_right", "gain", "1 - impurity"]].round(3), end="\n\n")

# %% [markdown]
# ## The same tree in Graphviz
#
# The source is plain text. Graphviz's `dot` draws it, if it is installed.

# %%
source = OUTPUT / "graphviz.dot"
source.write_text(fit.to_dot(extra=1), encoding="utf-8")
if shutil.which("dot"):
    subprocess.run(["dot", "-Tpng", source, "-o", source.with_suffix(".png")], check=True)

# %% [markdown]
# ## Predictions
#
# One case can be a dict. Whatever it leaves out is missing, and for a former intern nothing else matters.

# %%
print("Row 2:", fit.predict(coded.loc[[2]], type="class").item())
print("A former intern:", fit.predict({"Interned": 1}, type="class").item(), end="\n\n")

# %% [markdown]
# ## Without the codes
#
# `rpart` takes text as it is, and a text response gets a classification tree unasked. The leaves are the
# same, and now read as words.

# %%
text_fit = rpart(formula, hires, control=until_pure)
print(text_fit, end="\n\n")
print(text_fit.rules(), end="\n\n")
text_fit.plot(extra=1).figure.savefig(OUTPUT / "tree-text.png")

print("Row 2:", text_fit.predict(hires.loc[[2]], type="class").item())
print("A former intern:", text_fit.predict({"Interned": "Y"}, type="class").item())
print(f"\nThe pictures are in {OUTPUT}")
