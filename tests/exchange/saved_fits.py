"""The fits in ``fixtures``. ``python -m tests.exchange.saved_fits`` writes any file that is absent.

Files that exist are kept, since their purpose is to show that old files still load.
"""

from pathlib import Path

import numpy as np

from pyrpart import datasets, rpart
from pyrpart.exchange.model_files import VERSION, save
from tests.oracle.session import Session

FIXTURES = Path(__file__).with_name("fixtures")
#: The data set and formula for each method.
FITS = {
    "anova": ("cu.summary", "log(Price) ~ ."),
    "class": ("cu.summary", "Type ~ Price + Reliability + Mileage"),
    "poisson": ("solder", "cbind(as.numeric(Panel), skips) ~ Opening + Mask + Solder"),
    "exp": ("stagec", "Surv(pgtime, pgstat) ~ age + g2 + grade + ploidy"),
}


def r_code(method):
    name, formula = FITS[method]
    return f"d <- {name}; set.seed(1); fit <- rpart({formula}, d, maxdepth = 2)"


def elaborate_fit():
    """A pruned fit with weights, a loss matrix, a date, a computed term and a dropped row, and its data."""
    cars = datasets.load("cu.summary")
    cars["sold"] = np.datetime64("2020-01-01") + (cars["Price"] // 400).to_numpy("m8[D]")
    cars["Japanese"] = (
        cars["Country"].str.contains("Japan").mask(cars.index == cars.index[0]).astype("boolean")
    )
    formula = "Japanese ~ sold + log(Mileage) + Reliability + Type"
    weights = np.arange(len(cars)) % 3 + 1
    parms = {"loss": [[0, 1], [2, 0]]}
    fit = rpart(formula, cars, weights, method="class", parms=parms, cp=0, minsplit=8, seed=1)
    return fit.prune(nsplit=4), cars


def forced_fit():
    """A pruned Tweedie fit with counts, a forced split and a level that no row has, and its data."""
    cars = datasets.load("cu.summary").query("Type != 'Van'")
    counts = np.arange(len(cars)) % 3 + 1
    fit = rpart("Price ~ .", cars, counts, method="tweedie", seed=1, weights_are_counts=True)
    return fit.force_split(2, "Mileage < 30").prune(nsplit=4), cars


def grouped_fit():
    """A pruned and snipped probability fit with groups, weights and labels, and its data."""
    titanic = datasets.load("ptitanic")
    titanic["family"] = np.arange(len(titanic)) // 3
    weights = np.arange(len(titanic)) % 4 + 0.5
    labels = {"sibsp": "Siblings or spouses aboard"}
    fit = rpart(
        "survived ~ .",
        titanic,
        weights,
        method="probability",
        groups="family",
        variable_labels=labels,
        seed=1,
    )
    return fit.prune("min").snip(3), titanic


def main():
    for name, make in {"pruned": elaborate_fit, "forced": forced_fit, "grouped": grouped_fit}.items():
        if not (file := FIXTURES / f"{name}-v{VERSION}.json").exists():
            save(make()[0], file)
    r = Session()
    for method, (name, formula) in FITS.items():
        ours = FIXTURES / f"{method}-v{VERSION}.json"
        theirs = FIXTURES / f"{method}.rds"
        if not ours.exists():
            d = datasets.load(name)
            save(rpart(formula, d, maxdepth=2, seed=1), ours)
        if not theirs.exists():
            # The functions are rpart's own code, which does not belong in this repository.
            r.value(f"{r_code(method)}; fit$functions <- NULL; saveRDS(fit, '{theirs.as_posix()}')")
    r.close()


if __name__ == "__main__":
    main()
