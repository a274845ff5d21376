"""The R functions that formulas may call. Importing a module adds its functions to the registry."""

from pyrpart.formula.expressions.argument_matching import FUNCTIONS
from pyrpart.formula.expressions.functions import dates, factors, maths, outcomes, summaries, text

__all__ = ["FUNCTIONS", "dates", "factors", "maths", "outcomes", "summaries", "text"]
