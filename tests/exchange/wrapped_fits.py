"""Small caret, tidymodels and ``save()`` files. ``python -m tests.exchange.wrapped_fits`` writes absent ones.

These objects carry their packages' functions, which do not belong in this repository, and are taken out.
"""

from tests.exchange.saved_fits import FIXTURES
from tests.oracle.session import Session

_CARS = "d <- na.omit(cu.summary[-5]);"
#: By file name, the R code that sets ``m``.
WRAPPED = {
    "caret.rds": _CARS
    + "m <- caret::train(Price ~ ., d, method = 'rpart', tuneGrid = data.frame(cp = 0.001),"
    "trControl = caret::trainControl('none'), control = rpart.control(minsplit = 8, maxdepth = 3))",
    "workflow.rds": _CARS + "steps <- recipes::recipe(Price ~ ., d) |> recipes::step_normalize(Mileage) |>"
    "recipes::step_other(Country) |> recipes::step_dummy(Country, Reliability);"
    "tree <- parsnip::decision_tree('regression', min_n = 8, tree_depth = 3);"
    "m <- parsnip::fit(workflows::workflow(steps, tree), d)",
    "workspace.RData": _CARS + "m <- rpart(Price ~ ., d, xval = 0)",
}

_WITHOUT_CODE = """
without_code <- function(x) {
  if (is.function(x)) return(quote(removed))
  if (is.environment(x)) return(globalenv())
  if (is.null(x) || is.symbol(x)) return(x)
  kept <- attributes(x)
  attributes(x) <- NULL
  if (is.list(x)) x <- lapply(x, without_code)
  if (is.call(x)) return(`attributes<-`(as.call(lapply(x, without_code)), lapply(kept, without_code)))
  `attributes<-`(x, lapply(kept, without_code))
}
m$modelInfo <- NULL
if (inherits(m, "workflow")) m$fit$fit$spec <- m$fit$actions <- m$pre$actions <- NULL
m <- without_code(m)
"""


def main():
    r = Session()
    for name, code in WRAPPED.items():
        path = (FIXTURES / name).as_posix()
        save = f"saveRDS(m, '{path}')" if name.endswith(".rds") else f"save(d, m, file = '{path}')"
        if not (FIXTURES / name).exists():
            r.value(f"{code}; {_WITHOUT_CODE}{save}; NULL")
    r.close()


if __name__ == "__main__":
    main()
