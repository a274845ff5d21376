"""A first fit imports little, and yet editors see every name."""

import inspect
import subprocess
import sys
from pathlib import Path

import jedi
import pytest

import pyrpart
from pyrpart.api.fit import Verbs

ROOT = Path(__file__).parents[1]
METHODS = sorted(name for name in vars(Verbs) if not name.startswith("_"))
HEAVY = {"jinja2", "joblib", "matplotlib", "numba", "scipy", "sklearn", "sqlglot", "tqdm"}


def modules_imported_by(code):
    code += "\nimport sys; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


def test_importing_the_package_imports_nothing_else():
    modules = modules_imported_by("import pyrpart")
    assert {name for name in modules if name.startswith("pyrpart")} == {"pyrpart"}
    assert "numpy" not in modules


def test_the_first_fits_import_nothing_heavy():
    modules = modules_imported_by(
        "from pyrpart import datasets, rpart\n"
        "titanic = datasets.load('ptitanic')\n"
        "str(rpart('survived ~ .', titanic))\n"
        "rpart('age ~ pclass + sex + log(sibsp + 1)', titanic).predict(titanic)"
    )
    assert "llvmlite" in modules
    assert not modules & HEAVY
    assert not modules & {"pyrpart.analysis", "pyrpart.caret", "pyrpart.exchange", "pyrpart.plots"}


def test_a_formula_of_plain_columns_loads_none_of_r_s_functions():
    modules = modules_imported_by(
        "from pyrpart import datasets, rpart\n"
        "titanic = datasets.load('ptitanic')\n"
        "rpart('survived ~ . - parch', titanic).predict(titanic)"
    )
    assert "pyrpart.formula.expressions.functions" not in modules


def test_the_kernels_can_be_compiled_without_the_other_dependencies():
    modules = modules_imported_by(
        "from pyrpart.kernels.compiling.objects import modules_with_entries\n"
        "for name in modules_with_entries(): __import__(name)"
    )
    assert "pyrpart.kernels.mersenne_twister" in modules
    assert not modules & {"pandas", *HEAVY}


def test_every_public_name_is_listed_and_loads():
    for name in pyrpart.__all__:
        assert name in dir(pyrpart)
        assert getattr(pyrpart, name).__name__.removeprefix("pyrpart.") == name
    with pytest.raises(AttributeError, match="attribute rpatr"):
        pyrpart.rpatr  # noqa: B018


@pytest.mark.parametrize("name", METHODS)
def test_a_method_is_the_public_function(name):
    function = getattr(pyrpart.Rpart, name)
    assert function is getattr(pyrpart, function.__name__)


def test_editors_see_the_names_and_signatures():
    def script(line):
        code = f"import pyrpart\nfit: pyrpart.Rpart\n{line}"
        return jedi.Script(code, project=jedi.Project(ROOT), environment=jedi.InterpreterEnvironment())

    assert {each.name for each in script("pyrpart.").complete()} >= set(pyrpart.__all__)
    assert {each.name for each in script("fit.").complete()} >= set(METHODS)
    parameters = list(inspect.signature(pyrpart.prune).parameters)
    assert [each.name for each in script("pyrpart.prune(").get_signatures()[0].params] == parameters
    assert [each.name for each in script("fit.prune(").get_signatures()[0].params] == parameters[1:]


def test_a_fit_shows_only_what_the_manual_documents():
    fit = pyrpart.rpart("Kyphosis ~ .", pyrpart.datasets.load("kyphosis"))
    assert not {"router", "recipe", "splitter", "tree", "training", "grown_table_is_lost"} & set(dir(fit))
    assert all(hasattr(fit, name) for name in dir(fit))
    for guess, field in ("cp_table", "cptable"), ("importance", "variable_importance"):
        with pytest.raises(AttributeError, match=f"Did you mean '{field}'"):
            getattr(fit, guess)
