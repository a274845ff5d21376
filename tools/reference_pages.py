"""Writes the site's reference: a page for each name in docs/reference/names.md, from its docstring."""

import inspect
import pkgutil
import re
from pathlib import Path

import pyrpart
from pyrpart.api.fit import Rpart, Verbs
from pyrpart.caret.confusion_matrices import ConfusionMatrix, ResampledConfusion
from pyrpart.caret.variable_importance import VarImp
from pyrpart.text.display import ResultTable

DOCS = Path(__file__).resolve().parents[1] / "docs"
REFERENCE = DOCS / "generated" / "reference"

#: The members of results that only the package uses.
INNER = "as_typed, held_out_counts"
#: What users import, by its path under ``pyrpart``.
PUBLIC = [
    *(name for name in pyrpart.__all__ if not inspect.ismodule(getattr(pyrpart, name))),
    *(f"caret.{name}" for name in pyrpart.caret.__all__),
    *(f"datasets.{name}" for name in pyrpart.datasets.__all__),
    "sklearn.RpartClassifier",
    "sklearn.RpartRegressor",
]


def result_classes():
    """What the public functions return. Users never import these classes."""
    functions = filter(inspect.isfunction, (pkgutil.resolve_name(f"pyrpart.{name}") for name in PUBLIC))
    returned = {inspect.signature(function).return_annotation for function in functions} - {Rpart}
    ours = [each for each in returned if inspect.isclass(each) and each.__module__.startswith("pyrpart.")]
    return [
        *ours,
        ConfusionMatrix,
        ResampledConfusion,
        ResultTable,
        VarImp,
    ]  # No annotation names these four.


#: The full path of everything in the reference, by the name under which the manual lists it.
PATHS = {name: f"pyrpart.{name}" for name in PUBLIC} | {
    each.__name__: f"{each.__module__}.{each.__name__}" for each in result_classes()
}
#: The function behind each method of a fit.
METHODS = {name: getattr(Rpart, name).__name__ for name in vars(Verbs) if not name.startswith("_")}
FIELDS = sorted(set(dir(object.__new__(Rpart))) - set(METHODS))


def sections():
    """The names that are listed under each heading of names.md."""
    text = (DOCS / "reference" / "names.md").read_text("utf-8")
    found = re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", text)
    return {heading: re.findall(r"`(.*?)`", body) for heading, body in found}


def fit_entry():
    """A fit has its fields one by one, because it inherits others that are not public."""
    lines = [".. autoclass:: pyrpart.Rpart()", ""]
    for field in FIELDS:
        if isinstance(getattr(Rpart, field, None), property):
            lines.append(f"   .. autoproperty:: {field}")
        else:
            lines.append(f"   .. autoattribute:: {field}\n      :no-value:")
    lines += ["", ".. rubric:: Methods of a fit", "", ".. rst-class:: methods", ""]
    return "\n".join(lines + [f"* ``fit.{method}``" for method in sorted(METHODS)])


def search_terms(name):
    """Index entries by which a search finds this page first: R's name for it, or a setting of a tree."""
    rows = re.findall(
        r"(?m)^\| (`.*?`) \| [\w.]+ \| (.*)$", (DOCS / "reference" / "r-names.md").read_text("utf-8")
    )
    theirs = [each for cell, ours in rows if f"`{name}`" in ours for each in re.findall("`(.*?)`", cell)]
    if name == "rpart_control":
        theirs += pyrpart.rpart_control().keys()
    return "".join(f".. index:: ! {each}\n" for each in theirs if each != name) + "\n"


def entry(name):
    """The reStructuredText that shows one name's docstring."""
    path = PATHS[name]
    thing = pkgutil.resolve_name(path)
    if not inspect.isclass(thing):
        arguments = inspect.signature(thing).parameters.values()
        # The pictures have up to a hundred options, which their docstrings list.
        leading = [each.replace(annotation=each.empty) for each in arguments if each.kind < each.KEYWORD_ONLY]
        shorter = f"({', '.join(map(str, leading))}, **options)" if len(arguments) > 30 else ""
        return f".. autofunction:: {path}{shorter}"
    if thing is Rpart:
        return fit_entry()
    if name.startswith("sklearn."):
        own = [
            each
            for each in ("fit", "predict", "predict_proba", "predict_log_proba", "apply")
            if hasattr(thing, each)
        ]
        return f".. autoclass:: {path}\n   :members: {', '.join(own)}"
    marked = "" if name in PUBLIC else ".. rst-class:: result\n\n"
    return f"{marked}.. autoclass:: {path}()\n   :members:\n   :exclude-members: {INNER}"


def page(name):
    """Classes have a prefix, because ``rpart`` and ``Rpart`` are one file name on Windows and macOS."""
    return f"{name}.rst" if name.islower() else f"class-{name}.rst"


def write_pages():
    """Write the pages that have changed, and remove those whose name is gone."""
    REFERENCE.mkdir(parents=True, exist_ok=True)
    pages = {
        REFERENCE / page(name): f"{search_terms(name)}{name}\n{'=' * len(name)}\n\n{entry(name)}"
        for name in PATHS
    }
    for path in set(REFERENCE.iterdir()) - set(pages):
        path.unlink()
    for path, text in pages.items():
        if not path.exists() or path.read_text("utf-8") != text:
            path.write_text(text, "utf-8")


def with_summaries():
    """The sections of names.md for the site, with the first paragraph of each docstring."""
    lines = []
    for heading, names in sections().items():
        lines += [f"## {heading}", "", "| | |", "|---|---|"]
        for name in names:
            opening = inspect.getdoc(pkgutil.resolve_name(PATHS[name])).split("\n\n")[0]
            lines.append(f"| [`{name}`](/generated/reference/{page(name)}) | {' '.join(opening.split())} |")
        lines.append("")
    return "\n".join(lines)


def target(code):
    """The full path of what a piece of code such as ``fit.prune("1se")`` names, or None."""
    name = re.sub(r"^(rp|pyrpart)\.|\(.*\)$", "", code)
    if name.startswith("fit."):
        name = name.removeprefix("fit.")
        return f"pyrpart.Rpart.{name}" if name in FIELDS else PATHS.get(METHODS.get(name))
    return PATHS.get(name) or PATHS.get(f"caret.{name}") or PATHS.get(f"sklearn.{name}")
