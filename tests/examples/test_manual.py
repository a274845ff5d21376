"""The manual's examples run and print what it shows, its links lead somewhere, and its lists are whole."""

import doctest
import inspect
import pkgutil
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import pyrpart
from pyrpart.model.model import Model
from tools.reference_pages import DOCS, FIELDS, PATHS, PUBLIC, sections

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(set(DOCS.rglob("*.md")) - set(DOCS.glob("generated/**/*")))]
FUNCTIONS = [name for name in PUBLIC if inspect.isfunction(pkgutil.resolve_name(PATHS[name]))]
STATISTICAL = """rpart rpart_control prune xpred_rpart residuals plotcp evaluate leaf_report
    cross_validate depth_curve stability candidate_splits impurity gains survival_curves compare_survival
    report set_seed caret.train caret.confusion_matrix"""


def trimmed(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text("utf-8"))


def links(page):
    """The file and the heading of each relative link."""
    found = re.findall(r"\]\((?!\w+:)([^()#]*)#?([^()]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, heading) for path, heading in found]


def docstring(name):
    return inspect.getdoc(pkgutil.resolve_name(PATHS[name]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_blocks_run_and_print_the_text_after_them(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, variables = page.read_text("utf-8"), {"__name__": "__main__"}
    blocks = list(re.finditer(r"(?ms)^```python\n(.*?)^```$(?:\n\n```(?:text|sql)\n(.*?)^```$)?", text))
    assert len(blocks) == len(re.findall(r"(?m)^\s*```py", text)), "a block is indented or not closed"
    try:
        for block in blocks:
            # Blank lines in front make a traceback point at the page's own line.
            source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
            exec(compile(source, str(page), "exec"), variables)
            printed = capsys.readouterr().out
            assert block[2] is None or trimmed(printed) == trimmed(block[2])
    finally:
        plt.close("all")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, heading in links(page):
        assert path.exists()
        if heading:
            headings = re.findall(r"(?m)^#+ (.*)$", prose(path))
            assert heading in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_gallery_has_every_vignette():
    assert {path for path, _ in links(DOCS / "examples.md")} == set(ROOT.glob("vignettes/*.py"))


def test_the_reference_lists_each_name_once():
    assert sorted(name for names in sections().values() for name in names) == sorted(PATHS)


def test_the_index_of_r_s_names_has_every_public_name():
    last_cells = re.findall(r"(?m)([^|]*)\|$", prose(DOCS / "reference" / "r-names.md"))
    assert set(re.findall(r"`([\w.]+)`", "".join(last_cells))) - {"fit.plot"} == set(PUBLIC)


def test_the_index_of_r_s_names_has_only_names_that_r_has(r):
    rows = re.findall(r"(?m)^\| (`.*?`) \| ([\w.]+) \| ", prose(DOCS / "reference" / "r-names.md"))
    # rattle is left out, because it is large and no other test needs it.
    pairs = [
        (name, package)
        for cell, package in rows
        for name in re.findall("`(.*?)`", cell)
        if package != "rattle"
    ]
    checks = ", ".join(
        f'exists("{name}", asNamespace("{package}"), inherits = FALSE)' for name, package in pairs
    )
    assert [pair for pair, exists in zip(pairs, r.value(f"c({checks})"), strict=True) if not exists] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_an_example(name):
    assert doctest.DocTestParser().get_examples(docstring(name))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_says_what_it_returns_and_raises_and_where_else_to_look(name):
    function = pkgutil.resolve_name(PATHS[name])
    parts = dict(re.findall(r"(?ms)^([\w ]+)\n-{4,}\n(.*?)(?=^[\w ]+\n-{4,}$|\Z)", docstring(name)))
    assert "Returns" in parts
    assert "Raises" in parts or not inspect.signature(function).parameters
    assert "References" in parts or name not in STATISTICAL.split()
    for names in re.findall(r"(?m)^(\w[\w., ]*?)(?: :.*)?$", parts["See Also"]):
        for other in names.split(", "):
            home = PATHS[name].rpartition(".")[0]
            assert pkgutil.resolve_name(other if other.startswith("pyrpart.") else f"{home}.{other}")


@pytest.mark.parametrize("name", FIELDS)
def test_a_field_of_the_fit_is_described(name):
    field = inspect.getattr_static(pyrpart.Rpart, name, None)
    if isinstance(field, property):
        assert field.__doc__
    else:
        assert re.search(rf"#: .*\n    {name}: ", inspect.getsource(Model))
