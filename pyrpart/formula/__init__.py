"""A formula and a data frame to encoded columns, and the frozen recipe that encodes new data."""

from pyrpart.formula.expressions.syntax import FormulaError
from pyrpart.formula.frame.model_frame import ModelFrame, array_frame, model_frame
from pyrpart.formula.frame.recipe import Recipe, Response, Variable

__all__ = ["FormulaError", "ModelFrame", "Recipe", "Response", "Variable", "array_frame", "model_frame"]
