"""Everything that a fit knows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from pyrpart.arrays import Floats, Ints
from pyrpart.control import Control
from pyrpart.formula import ModelFrame, Recipe, Variable
from pyrpart.methods.base import Method
from pyrpart.model.router import Router
from pyrpart.model.tree import Tree


@dataclass(frozen=True, eq=False)
class Training:
    """The rows that a model was grown on. Saved and imported models have none."""

    frame: ModelFrame
    #: Position in the tree of the node where each row ended.
    position: Ints


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A tree with what is needed to read it and to apply it to new data."""

    tree: Tree
    #: Columns CP, nsplit and rel error, then xerror and xstd if it was cross-validated.
    cp_values: Floats
    #: Importance by position in ``variables``, largest first.
    importance: Mapping[int, float]
    recipe: Recipe
    splitter: Method
    control: Control
    #: What each predictor's improvements were divided by.
    cost: Floats
    #: The call in R's syntax, on one line.
    call_text: str
    #: Rows dropped for missing values.
    n_omitted: int
    training: Training | None

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.recipe.variables

    @property
    def method(self) -> str:
        """``"anova"``, ``"class"``, ``"poisson"``, ``"exp"`` or ``"user"``."""
        return self.splitter.name

    @cached_property
    def router(self) -> Router:
        return Router(self.tree, self.control.usesurrogate)

    def require_training(self, feature: str) -> Training:
        """The training rows, or an error saying that ``feature`` needs them."""
        if self.training is None:
            raise ValueError(
                f"{feature} needs the training rows, which a saved or imported model does not hold. "
                "Use the fit that rpart() returned."
            )
        return self.training
