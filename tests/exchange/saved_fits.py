"""The fits in ``fixtures``. ``python -m tests.exchange.saved_fits`` writes any file that is absent.

Files that exist are kept, since their purpose is to show that old files still load.
"""

from pathlib import Path

from pyrpart import datasets, rpart
from pyrpart.exchange.storage.files import VERSION, save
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


def main():
    r = Session()
    for method, (name, formula) in FITS.items():
        ours, theirs = FIXTURES / f"{method}-v{VERSION}.json", FIXTURES / f"{method}.rds"
        if not ours.exists():
            d = datasets.load(name)
            save(rpart(formula, d, maxdepth=2, seed=1), ours)
        if not theirs.exists():
            # The functions are rpart's own code, which does not belong in this repository.
            r.value(f"{r_code(method)}; fit$functions <- NULL; saveRDS(fit, '{theirs.as_posix()}')")
    r.close()


if __name__ == "__main__":
    main()
