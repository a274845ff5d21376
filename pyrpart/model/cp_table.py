"""The cp table, and the rules that choose one of its rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import require

#: R's names for the columns.
CP_COLUMNS = ("CP", "nsplit", "rel error", "xerror", "xstd")
RULES = ("min", "1se")


def least_error_row(xerror: Floats) -> int:
    """The first row, from 0, with the least ``xerror``. NaN is never the least, unless all are NaN."""
    return int(np.argmin(np.where(np.isnan(xerror), np.inf, xerror)))


def one_se_threshold(xerror: Floats, xstd: Floats) -> float:
    """The least ``xerror`` plus its standard error, which counts as 0 if it is unknown."""
    best = least_error_row(xerror)
    return float(xerror[best] if np.isnan(xstd[best]) else xerror[best] + xstd[best])


def choose_row(xerror: Floats, xstd: Floats, rule: str) -> int:
    """The row, from 0, that has the least ``xerror`` (``"min"``) or is the first within one SE of it."""
    if rule == "min":
        return least_error_row(xerror)
    return int(np.argmax(xerror <= one_se_threshold(xerror, xstd)))


@dataclass(frozen=True, eq=False)
class CpTable:
    """The nested subtrees of cost-complexity pruning, smallest first. Errors are relative to the root's."""

    #: The least complexity parameter that gives each subtree.
    cp: Floats
    nsplit: Ints
    rel_error: Floats
    #: The cross-validated error and its standard error. Both are None without cross-validation.
    xerror: Floats | None = None
    xstd: Floats | None = None
    #: Where ``xstd`` is R's and takes sampling weights as counts, one that is free of their unit. Else None.
    unit_free_xstd: Floats | None = None

    @classmethod
    def from_matrix(cls, matrix: Floats) -> "CpTable":
        """The table in R's layout, as a file holds it."""
        require(len(matrix) and matrix.shape[1:] in ((3,), (5,)), "The cp table must have 3 or 5 columns.")
        cp, nsplit, *errors = matrix.T.copy()
        # Floats hold whole numbers exactly up to 2**53.
        whole = (nsplit >= 0) & (nsplit < 2**53) & (nsplit == np.floor(nsplit))
        require(whole.all(), "The cp table's nsplit is not a count.")
        return cls(cp, nsplit.astype(np.int64), *errors)

    def __len__(self) -> int:
        return len(self.cp)

    @property
    def cross_validated(self) -> bool:
        return self.xerror is not None

    @property
    def has_errors(self) -> bool:
        """Whether some ``xerror`` is known. A root without risk has only NaN for its relative error."""
        return self.xerror is not None and bool(np.isfinite(self.xerror).any())

    def errors(self) -> tuple[Floats, Floats]:
        """``xerror``, and the standard error by which to choose a size."""
        if self.xerror is None or self.xstd is None:
            raise ValueError("This cp table was not cross-validated.")
        return self.xerror, self.xstd if self.unit_free_xstd is None else self.unit_free_xstd

    def one_se_threshold(self) -> float:
        return one_se_threshold(*self.errors())

    def choose_row(self, rule: str) -> int:
        return choose_row(*self.errors(), rule)

    def columns(self) -> dict[str, np.ndarray]:
        """The three or five columns under R's names."""
        columns = self.cp, self.nsplit, self.rel_error, self.xerror, self.xstd
        return {name: each for name, each in zip(CP_COLUMNS, columns, strict=True) if each is not None}

    def to_matrix(self) -> Floats:
        return np.column_stack(list(self.columns().values()))

    def to_frame(self) -> pd.DataFrame:
        """R's ``cptable``, with rows from 1."""
        return pd.DataFrame(self.columns(), pd.RangeIndex(1, len(self) + 1))

    def pruned(self, cp: float) -> "CpTable":
        """The table of the subtree at ``cp``. As in R, its last row shows that ``cp``."""
        rows = np.arange(len(self))[: np.count_nonzero(self.cp > cp) + 1]
        rows = rows[np.append(True, self.cp[rows[1:]] != self.cp[rows[:-1]])]
        kept = {name: column[rows] for name, column in vars(self).items() if column is not None}
        return CpTable(**kept | {"cp": np.append(self.cp[rows[:-1]], cp)})
