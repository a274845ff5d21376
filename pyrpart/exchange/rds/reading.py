"""A fit that R saved with ``saveRDS``, as a model."""

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from pyrpart.arrays import Floats
from pyrpart.checks import require
from pyrpart.control import NAMES, Control, make_control
from pyrpart.errors import import_extra
from pyrpart.exchange.rds.calls import code_text
from pyrpart.exchange.rds.objects import RValue, whole_numbers
from pyrpart.exchange.rds.recipe import read_recipe, with_times
from pyrpart.exchange.storage.checks import checked
from pyrpart.exchange.storage.files import read_file
from pyrpart.exchange.storage.format import RATE_METHODS
from pyrpart.methods.anova import Anova
from pyrpart.methods.base import Method
from pyrpart.methods.classification import Classification
from pyrpart.methods.user import UserWritten
from pyrpart.model.model import Model
from pyrpart.model.tables import csplit_table, splits_table
from pyrpart.model.tree import Splits, Tree
from pyrpart.rbase.numbers import as_character


def _splits(table: Floats, var: list[int], csplit: Floats) -> Splits:
    count, ncat, improve, index, adj = table.T.copy()
    widths, on_factor = whole_numbers(ncat), ncat > 1
    rows = whole_numbers(index[on_factor])
    require(((rows >= 1) & (rows <= len(csplit))).all(), "A factor split has no row in csplit.")
    # R's codes are 1 for left, 2 for neither and 3 for right.
    runs = [csplit[row - 1, :width] - 2 for row, width in zip(rows, widths[on_factor], strict=True)]
    sides = whole_numbers(np.concatenate([[], *runs])).clip(-2, 2).astype(np.int8)
    cut = np.where(on_factor, np.nan, index)
    return Splits(np.array(var, np.int64), whole_numbers(count), widths, improve, cut, adj, sides)


def _tree(frame: RValue, splits: Splits) -> Tree:
    value = (frame["yval2"] or frame["yval"]).floats()
    numbers = np.array(frame.attribute("row.names").texts(), np.str_)
    # R stores the row names 1 to n, which trees of up to three nodes have, as NA and n.
    number = np.arange(1, len(value) + 1) if numbers[0] == "NA" else whole_numbers(numbers.astype(np.float64))
    return Tree(
        number=number,
        n=frame["n"].ints(),
        wt=frame["wt"].floats(),
        dev=frame["dev"].floats(),
        complexity=frame["complexity"].floats(),
        ncompete=frame["ncompete"].ints(),
        nsurrogate=frame["nsurrogate"].ints(),
        value=value.reshape(len(value), -1),
        splits=splits,
    )


def _class_labels(levels: list[str], r_class: str) -> pd.Index:
    """The classes in the type that the response had."""
    if r_class == "logical":
        return pd.Index([level == "TRUE" for level in levels])
    with suppress(ValueError):
        numbers = pd.Index(pd.to_numeric(levels))
        if r_class == "numeric" and [as_character(number) for number in numbers] == levels:
            return numbers
    return pd.Index(levels)


def _parm(parms: RValue, name: str) -> float:
    """R keeps ``parms`` as a list for some methods, and as named numbers for others."""
    return (
        parms[name].floats()[0] if parms.kind == "VEC" else parms.floats()[parms.names.index(name)]
    ).item()


def _prior_is_default(call: RValue, prior: Floats, counts: Floats) -> bool:
    """R does not record where a prior came from. The default is the root's shares, and not in the call."""
    given = dict(call.pairs()).get("parms", RValue(None))
    if any(name and "prior".startswith(name) for name in [*dict(given.pairs()), *given.names]):
        return False
    with np.errstate(all="ignore"):
        return prior.shape == counts.shape and np.allclose(prior, counts / counts.sum(), rtol=1e-9, atol=0)


def _method(fit: RValue, root: Floats) -> Method:
    """``root`` is the first row of ``tree.value``."""
    (name,), parms, levels = fit["method"].texts(), fit["parms"], fit.attribute("ylevels").texts()
    if name == "class":
        r_class, prior = fit["terms"].attribute("dataClasses").texts()[0], parms["prior"].floats().ravel()
        count = (len(root) - 2) // 2
        return Classification(
            tuple(levels[:count]),
            _class_labels(levels, r_class),
            prior,
            parms["loss"].floats().reshape(len(prior), -1, order="F"),
            "gini" if _parm(parms, "split") == 1 else "information",
            r_class == "ordered",
            _prior_is_default(fit["call"], prior, root[1 : count + 1]),
        )
    if name in RATE_METHODS:
        return RATE_METHODS[name](
            _parm(parms, "shrink"), "deviance" if _parm(parms, "method") == 1 else "sqrt"
        )
    require(name in ("anova", "user"), f"Its method {name!r:.40} is unknown.")
    return Anova() if name == "anova" else UserWritten(len(root), tuple(levels))


def _control(control: RValue) -> Control:
    given = {name: control[name].floats() for name in NAMES if control[name]}
    return make_control({name: x.item() if x.size == 1 else len(np.unique(x)) for name, x in given.items()})


def _model(fit: RValue) -> Model:
    classes = fit.attribute("class").texts()
    hint = "For a caret model, save its finalModel." if "train" in classes else "Save the result of rpart()."
    require(
        "rpart" in classes, f"It holds {'a ' + classes[0] if classes else 'another kind of'} object. {hint}"
    )
    for part in ("frame", "terms", "cptable", "method", "control"):
        require(fit[part], f"It has no fit${part}. Save the fit with that part in place.")
    table = fit["splits"].floats().reshape(-1, 5)
    split_names = fit["splits"].attribute("dimnames").items()[0].texts() if len(table) else []
    cuts = defaultdict(list)
    for name, index in zip(split_names, table[:, 3].tolist(), strict=True):
        cuts[name].append(index)
    recipe = read_recipe(fit, cuts)
    place = {variable.label: at for at, variable in enumerate(recipe.variables)}
    csplit = fit["csplit"].floats()
    tree = _tree(fit["frame"], _splits(table, [place[name] for name in split_names], csplit))
    credits = fit["variable.importance"]
    model = Model(
        tree=tree,
        cp_values=fit["cptable"].floats(),
        importance={
            place[name]: x
            for name, x in zip(credits.names, credits.floats().tolist(), strict=True)
            if name in place
        },
        recipe=recipe,
        splitter=_method(fit, tree.value[0]),
        control=_control(fit["control"]),
        cost=np.ones(len(recipe.variables)),
        call_text=code_text(fit["call"]),
        n_omitted=len(fit["na.action"]),
        training=None,
    )
    return _laid_out_as(checked(model), csplit, table[:, 3])


def _laid_out_as(model: Model, csplit: Floats, index: Floats) -> Model:
    """R does not record that a tree was cut back from one with ordered splits. Its ``csplit`` shows it."""
    ours = csplit_table(model)
    if ours is None or (ours.shape == csplit.shape and np.array_equal(splits_table(model)["index"], index)):
        return model
    return replace(model, tree=replace(model.tree, snipped=True))


def read_rds_model(path: str | os.PathLike[str], times: Mapping[str, str] | None = None) -> Model:
    """The model in an RDS file. ``times`` gives the kinds of date and duration predictors."""
    import_extra("rdata", "rds", "read_rds()")
    from pyrpart.exchange.rds.parser import parse_rds

    content = read_file(path)
    try:
        model = _model(RValue(parse_rds(content)))
    except ValueError as error:
        raise ValueError(f"{path} is not an rpart fit that can be read. {error}") from None
    except (LookupError, TypeError, AttributeError, StopIteration, OverflowError, RecursionError) as error:
        raise ValueError(
            f"{path} is not an rpart fit that can be read. Its parts do not fit together."
        ) from error
    return replace(model, recipe=with_times(model.recipe, times)) if times else model
