"""``explore``, and the page that it puts together."""

import base64
import hashlib
import json
import os
from dataclasses import dataclass
from html import escape
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from pyrpart.common.errors import keywords
from pyrpart.common.writing import write_file
from pyrpart.explorer.node_figures import node_figures
from pyrpart.explorer.questions import Phrasebook, node_splits, variable_uses
from pyrpart.explorer.sizes import Sizes
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import counted

#: The most nodes in sight when the page opens: those of the 20 leaves that a picture can show.
_MOST_AT_FIRST = 39

#: In a frame, the page's styles, names and keys cannot meet the notebook's, or those of another tree.
#: A frame takes its light or dark scheme from the element that holds it, which these notebooks leave unset.
_FRAME = """<style>
[data-jp-theme-light="true"] .pyrpart-explorer, .vscode-light .pyrpart-explorer {{ color-scheme: light; }}
[data-jp-theme-light="false"] .pyrpart-explorer, .vscode-dark .pyrpart-explorer {{ color-scheme: dark; }}
</style>
<iframe class="pyrpart-explorer" title="{title}" sandbox="allow-scripts" srcdoc='{page}'
style="width:100%;height:640px;box-sizing:border-box;border:1px solid #8884;border-radius:6px;resize:vertical"
>Run this cell again, or trust the notebook, to explore the tree.</iframe>"""


@dataclass(frozen=True, repr=False)
class Explorer:
    """A tree as a web page. A notebook shows it, and ``save`` writes it to a file."""

    title: str
    #: The whole page.
    html: str

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page as one file, whose name ends in ``.html``, and return its path."""
        return write_file(path, self.html, suffixes=(".html", ".htm"))

    def __repr__(self) -> str:
        return f'{self.title}, to explore. Show it in a notebook, or write it with .save("tree.html").'

    def _repr_html_(self) -> str:
        # Between single quotes, the many double quotes of the page's JSON need no escape.
        page = escape(self.html, quote=False).replace("'", "&#39;")
        return _FRAME.format(title=escape(self.title), page=page)


def _content(findings: Findings, sizes: Sizes) -> dict[str, Any]:
    """All that the script shows."""
    fit = findings.fit
    tree = fit.tree
    content = node_figures(findings)
    book = Phrasebook(fit, findings.newdata)
    for at, (node, splits) in enumerate(zip(content["nodes"], node_splits(fit, book), strict=True)):
        # A node's number is text, as it can pass 2**53, beyond which JavaScript rounds whole numbers.
        node["number"] = str(tree.number[at])
        node |= splits | {"parent": tree.parent.item(at), "splitFrom": sizes.split_from.item(at)}
    n_levels_in_sight = np.count_nonzero(np.bincount(tree.depth).cumsum() <= _MOST_AT_FIRST)
    return content | {
        "root": "All rows",
        "conditions": list(book.phrases),
        "open": np.flatnonzero(~tree.is_leaf & (tree.depth < n_levels_in_sight - 1)).tolist(),
        "sizes": sizes.words(),
        "variables": variable_uses(fit),
    }


def _page(findings: Findings, title: str) -> str:
    def read(name: str) -> str:
        return (resources.files("pyrpart.explorer") / name).read_text("utf-8")

    sizes = Sizes(findings.fit)
    data = json.dumps(_content(findings, sizes), ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    subtitle = f"Grown on {counted(findings.tree.n.item(0), 'row')}."
    if findings.new:
        subtitle += f" Checked on {findings.new.description}."
    script = read("page.js")
    return Template(read("page.html")).substitute(
        title=escape(title),
        subtitle=escape(subtitle),
        chart=sizes.chart(),
        style=read("page.css"),
        script=script,
        # The page's policy lets the browser run this script and no other, and fetch nothing.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without a "<", no label can end the element that holds the JSON.
        content=data.replace("<", "\\u003c"),
    )


@keywords()
def explore(
    fit: Model,
    newdata: Any = None,
    *,
    event: Any = None,
    title: str | None = None,
    weights: Any = None,
    unseen: Unseen = "error",
) -> Explorer:
    """A web page on which a reader can explore the tree. It needs no network or server, and holds no rows.

    The reader can open and close nodes, and pick one to see its rule, outcome, competitors and surrogates.
    They can slide through the sizes of the cp table, answer the tree's questions for one case, and find where
    a variable is used.

    Parameters
    ----------
    fit : Rpart
        A fresh fit, or one from ``load`` or ``read_rds``. The page uses its ``variable_labels``.
    newdata : DataFrame, optional
        Rows with their response. Each node shows their outcome beside that of the training rows.
    event : class label, optional
        The class whose probability is shown. By default the second of two, or else each node's own class.
    title : str, optional
    weights, unseen
        For ``newdata``, as in ``evaluate``.

    Returns
    -------
    Explorer
        It shows by itself in a notebook. ``.save("tree.html")`` writes it to a file, and ``.html`` is its
        text.

    Raises
    ------
    ValueError
        If ``newdata`` lacks the response or a predictor that the tree needs, or no training row is of the
        class ``event``.

    See Also
    --------
    report : A document to read and print, without scripts.
    leaf_report : The leaves' outcomes and intervals as a table.

    Notes
    -----
    A tree of more than 20 leaves starts at its top levels. In a notebook, the page follows the light or dark
    theme.

    The slider ends at the fit that you pass, so a pruned fit no longer has its larger trees. A forced split
    stays at every size. A size that lost splits to ``snip_rpart`` was never cross-validated, and shows no
    error.

    The answer "None of these" is for a level that the node's training rows did not have. It acts as "Not
    known" does. As in ``predict``, a case can stop at an inner node. With ``usesurrogate=0`` it stops at
    once. With ``usesurrogate=1``, or two branches of the same size, it stops when no surrogate is left.

    A question gives its cut in full, because the reader's case can have any value. So a branch may read
    "under 3" where its question reads "under 2.5". A term such as ``log(Price)`` is asked as it stands, and
    so is a dummy column that caret made.

    A model from R, or from a file of format 1 or 2, shows intervals only on ``newdata``. A user-written
    method shows its predictions and its own summary, without intervals.

    Examples
    --------
    >>> import tempfile
    >>> from pyrpart import datasets, explore, rpart
    >>> page = explore(rpart("Kyphosis ~ .", datasets.load("kyphosis")))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     page.save(f"{folder}/tree.html").name
    'tree.html'
    """
    if isinstance(newdata, str | os.PathLike):
        raise TypeError(f"newdata must hold rows. To write the page, use explore(fit).save({newdata!r}).")
    title = str(title or f"{fit.splitter.title} for {fit.response_words}")
    return Explorer(title, _page(Findings(fit, newdata, event, weights, unseen), title))
