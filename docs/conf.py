"""The manual as a site: ``sphinx-build -W docs build/site``.

The pages are plain Markdown. What only a site needs is added here: the menu, the gallery, the docstrings,
and a link from each public name to its docstring.
"""

import re
import sys
from pathlib import Path

import matplotlib
from docutils import nodes
from numpydoc.xref import DEFAULT_LINKS
from sphinx import addnodes

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
matplotlib.use("Agg")

from pyrpart import __version__
from tools import gallery_pages, reference_pages

project = "pyrpart"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc", "sphinx_copybutton"]
default_role = "code"
smartquotes = False
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
numpydoc_show_class_members = False
numpydoc_xref_param_type = True
# Of the types in a docstring, only our own classes become links. The usual ones would lead to the web.
numpydoc_xref_ignore = "all"
numpydoc_xref_aliases = {word: word for word in DEFAULT_LINKS} | reference_pages.PATHS
toc_object_entries_show_parents = "hide"
copybutton_exclude = ".gp, .go"  # The prompts and the output of a docstring's example.

html_theme = "furo"
html_title = f"pyrpart {release}"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_show_copyright = False
html_copy_source = False
html_show_search_summary = False  # A browser does not let a page on disk read the others.


def menu(text, caption=""):
    """An entry in the site's menu for each page that the text links to."""
    pages = "\n".join(dict.fromkeys(re.findall(r"\]\(([^()#]+\.(?:md|rst))\)", text)))
    return f"\n```{{toctree}}\n:hidden:\n{caption and f':caption: {caption}'}\n\n{pages}\n```\n"


def adapt_page(app, name, source):
    text = source[0]
    if name == "examples":
        text = gallery_pages.with_pictures(text)
    elif name == "reference/names":
        text = text[: text.index("## ")] + reference_pages.with_summaries()
    text = re.sub(r"\]\((?:\.\./)+vignettes/(\w+)\.py\)", r"](/generated/examples/\1/page.md)", text)
    if name == "index":
        for heading, section in re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", text):
            text += menu(section, heading)
    elif name in ("examples", "reference/names"):
        text += menu("".join(re.findall(r"\]\(/generated/.*?\)", text)))
    source[0] = text


def is_in_a_column_of_r(node):
    cell = node.parent.parent
    if not isinstance(cell, nodes.entry):
        return False
    headings = cell.parent.parent.parent.next_node(nodes.row)
    return headings[cell.parent.index(cell)].astext() in ("R", "In R")


def link_names(app, doctree):
    for code in list(doctree.findall(nodes.literal)):
        path = reference_pages.target(code.astext())
        if path and isinstance(code.parent, nodes.paragraph) and not is_in_a_column_of_r(code):
            link = addnodes.pending_xref("", refdomain="py", reftype="obj", reftarget=path, refwarn=True)
            code.replace_self(link)
            link += code


def setup(app):
    gallery_pages.write_stale_pages()
    reference_pages.write_pages()
    app.connect("source-read", adapt_page)
    app.connect("doctree-read", link_names)
