"""The R functions that formulas may call. Importing a module adds its functions to the registry."""

from pyrpart.formula.expressions.functions import choices, dates, factors, maths, outcomes, summaries, text
from pyrpart.formula.expressions.functions.argument_matching import FUNCTIONS

__all__ = ["FUNCTIONS", "choices", "dates", "factors", "maths", "outcomes", "summaries", "text"]
