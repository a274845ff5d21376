"""The R functions that formulas may call. Importing a module adds its functions to the registry."""

from pyrpart.formula.functions import outcomes
from pyrpart.formula.functions.registry import FUNCTIONS

__all__ = ["FUNCTIONS", "outcomes"]
