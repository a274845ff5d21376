"""A formula and a data frame to encoded columns, and the frozen recipe that encodes new data."""

from pyrpart.formula.build import array_frame, model_frame, product_frame
from pyrpart.formula.frame import ModelFrame
from pyrpart.formula.parser import deparse
from pyrpart.formula.recipe import Recipe
from pyrpart.formula.response import Response
from pyrpart.formula.syntax import FormulaError
from pyrpart.formula.variable import Variable
from pyrpart.rbase.calls import quote_name

__all__ = [
    "FormulaError",
    "ModelFrame",
    "Recipe",
    "Response",
    "Variable",
    "array_frame",
    "deparse",
    "model_frame",
    "product_frame",
    "quote_name",
]
