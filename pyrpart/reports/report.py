"""The report on a fit: one content, in three forms."""

import datetime
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pyrpart.common.errors import keywords, match_choice
from pyrpart.common.writing import output_path, write_file, write_with_folder
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.options import Options
from pyrpart.reports.document import Block, Document, DocumentTable, Paragraph, Verbatim, plain
from pyrpart.reports.figures import house_style
from pyrpart.reports.findings import Findings
from pyrpart.reports.html_word_markdown import as_html, as_markdown, as_word, require_word
from pyrpart.reports.sections import (
    importance_size_recipe,
    opening_summary,
    performance,
    rows_described,
    tree_leaves_survival,
)

_SUFFIXES = (".html", ".htm", ".docx", ".md")
#: In their usual order. One that does not apply to a fit says nothing.
SECTIONS: dict[str, Callable[[Findings], Iterator[Block]]] = {
    "summary": opening_summary.summary_section,
    "data": rows_described.data_section,
    "tree": tree_leaves_survival.tree_section,
    "leaves": tree_leaves_survival.leaves_section,
    "survival": tree_leaves_survival.survival_section,
    "quality": performance.quality_section,
    "subgroups": performance.subgroups_section,
    "gains": performance.gains_section,
    "importance": importance_size_recipe.importance_section,
    "size": importance_size_recipe.size_section,
    "recipe": importance_size_recipe.recipe_section,
    "appendix": importance_size_recipe.appendix,
}


def _chosen_sections(sections: str | Sequence[str] | None) -> list[str]:
    if sections is None:
        return [name for name in SECTIONS if name != "appendix"]
    names = [sections] if isinstance(sections, str) else list(sections)
    if names == ["all"]:
        return [*SECTIONS]
    if not names:
        raise ValueError(f"sections must name at least one of {', '.join(SECTIONS)}.")
    return [*dict.fromkeys(match_choice("sections", name, tuple(SECTIONS)) for name in names)]


def _document(
    findings: Findings, sections: list[str], title: str | None, notes: str | None, family: str | None
) -> Document:
    heading = findings.method.title
    # A term such as Surv(time, status) means nothing to a client.
    if not findings.outcome_name.startswith(("“Surv(", "“cbind(")):
        heading += f" for {findings.outcome_name}"
    today = datetime.date.today()
    date = f"{today.day} {today:%B %Y}"
    own_words = re.split(r"\n\s*\n", "\n".join(str(notes or "").splitlines()).strip())
    blocks: list[Block] = [Paragraph(Verbatim(words)) for words in own_words if words]
    for block in (block for name in sections for block in SECTIONS[name](findings)):
        if isinstance(block, DocumentTable):
            blocks += block.parts()
        elif not isinstance(block, Paragraph) or plain(block.text):
            blocks.append(block)
    if title:
        return Document(Verbatim(title), f"{heading} · {date}", blocks, family)
    return Document(heading, date, blocks, family)


@keywords()
def report(
    fit: Model,
    path: str | os.PathLike[str],
    newdata: Any = None,
    *,
    title: str | None = None,
    notes: str | None = None,
    event: Any = None,
    sections: str | Sequence[str] | None = None,
    by: Any = None,
    times: Any = None,
    time_unit: str | None = None,
    reference: int | None = None,
    picture: Options | None = None,
    family: str | None = None,
    weights: Any = None,
    unseen: Unseen = "error",
) -> Path:
    """Write a report on a fit, for someone who will not run any code, as HTML, Word or Markdown.

    It opens with what the tree found, how well it predicts, and any way in which ``newdata`` contradicts it.
    It uses the fit's ``variable_labels``, and it holds no rows.

    Parameters
    ----------
    fit : Rpart
    path : str or path
        The file to write or replace. Its suffix chooses the form: ``.html``; ``.docx``, which needs the extra
        ``word``; or ``.md``, whose pictures go in a folder beside it.
    newdata : DataFrame, optional
        New rows with their response, on which to judge the tree. Without them, its quality is
        cross-validated, and the leaves' intervals are corrected for the choice of the leaves.
    title : str, optional
    notes : str, optional
        Your own words, shown under the title as plain text. A blank line starts a paragraph.
    event : class label, optional
        The class of interest. By default the second of two.
    sections : list of str, or "all", optional
        Which to write, in this order: any of ``"summary"``, ``"data"``, ``"tree"``, ``"leaves"``,
        ``"survival"``, ``"quality"``, ``"subgroups"``, ``"gains"``, ``"importance"``, ``"size"``,
        ``"recipe"`` and ``"appendix"``. By default all but the appendix, which is R's ``summary``.
    by : str or array-like, optional
        As in ``evaluate``: the subgroups, such as ``"sex"``, in each of which to measure the quality.
    times : list of float, optional
        For a survival tree: the times at which to give each leaf's survival.
    time_unit : str, optional
        What the times or exposures are measured in, such as ``"years"``. It is a label, and converts nothing.
    reference : int, optional
        For a survival tree: the leaf whose hazard ratio is 1. By default, of the leaves that have an event,
        the one with the lowest predicted hazard.
    picture : dict, optional
        Options of ``rpart_plot``. The report's own picture, which has the root at the left, takes
        ``max_depth``, ``box_palette`` and ``pal_thresh``. With any other, ``rpart_plot`` draws the tree.
    family : str, optional
        The name of an installed font for the text and the pictures, such as ``"Microsoft YaHei"``.
    weights, unseen
        For ``newdata``, as in ``evaluate``.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Raises
    ------
    ValueError
        If the suffix or a section is unknown, or if an argument does not apply to this kind of tree.
    ImportError
        For Word, if python-docx is not installed.

    See Also
    --------
    evaluate, leaf_report, gains, compare_survival : The same figures, as tables.

    Notes
    -----
    A classification tree's headline is its loss, given losses or priors. "Observed" always counts the rows as
    they are, and a figure under the priors says so.

    With three or more classes and no ``event``, each leaf is about its own class, and there are no gains. Nor
    are there if any amount is negative. A saved model without ``newdata`` gives only what its file records.

    On new data, the tree beats no split if the 95% interval of the paired t test is all in its favour. The
    error is the one that the method minimises: the loss, the Brier score, the squared error or the deviance.

    Each of the four tests of ``newdata`` has a level of 1%, which Bonferroni's rule divides among the leaves,
    splits or classes. Each allows for the sampling error of both sets of rows, and for groups. If the totals,
    a leaf or a split fail their test, those three tests are run again at 5%, to say what went wrong. A node's
    outcome is tested only if it has at least 20 rows or groups in each set.

    A report shows at most:

    - 20 predictors in the table of the data, and 12 levels of each.
    - About 20 leaves in the picture. HTML also opens the whole tree, up to 150 leaves.
    - The 200 largest leaves in their table, and 10 classes.
    - The curves of 10 leaves. Past the limits of ``compare_survival``, it has the curves alone.
    - About 10 cut-offs and 10 lines of gains, the 30 largest subgroups, and the importance of 15 predictors.
    - The 250 most important splits in the appendix.

    References
    ----------
    Collins, Reitsma, Altman and Moons (2015). Transparent reporting of a multivariable prediction model for
    individual prognosis or diagnosis (TRIPOD). Annals of Internal Medicine 162, 55-63.

    Newcombe (1998). Interval estimation for the difference between independent proportions. Statistics in
    Medicine 17, 873-890.

    Examples
    --------
    >>> import tempfile
    >>> from pyrpart import datasets, report, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     "Classification tree for Kyphosis" in report(fit, f"{folder}/fit.html").read_text("utf-8")
    True
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"path must name the file to write, not be a {type(path).__name__}. Data goes in newdata=."
        )
    file = output_path(path, _SUFFIXES)
    suffix = file.suffix.lower()
    if suffix == ".docx":
        require_word()
    if not isinstance(picture, Mapping | None) or "ax" in (picture or {}):
        raise TypeError("picture must be a dict of rpart_plot's options, without ax, such as {'type': 4}.")
    for name, text in (("family", family), ("time_unit", time_unit)):
        if not isinstance(text, str | None):
            raise TypeError(f"{name} must be text, not {text!r}.")
    chosen = _chosen_sections(sections)
    if newdata is not None:
        fit.splitter.require_error("report with newdata")
    findings = Findings(fit, newdata, event, weights, unseen, by, times, reference, time_unit, picture or {})
    for name, value in (("by", by), ("times", times), ("reference", reference)):
        if value is None:
            continue
        if findings.cases is None:
            raise ValueError(f"A saved or imported model has no rows for {name}. Pass new ones as newdata=.")
        if name == "by":
            fit.splitter.require_error("report with by")
        elif not findings.cases.is_survival:
            raise ValueError(f"{name} is for a tree whose response is Surv(). Leave it out.")
    with house_style(family):
        document = _document(findings, chosen, title, notes, family)
        if suffix != ".md":
            return write_file(file, as_word(document) if suffix == ".docx" else as_html(document))
        # Not "_files", which Quarto makes for itself and may delete.
        folder = f"{file.stem}-pictures"
        text, pictures = as_markdown(document, folder)
        return write_with_folder(file, text, folder, pictures)
