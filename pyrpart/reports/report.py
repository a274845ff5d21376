"""The report on a fit: one content, in three forms."""

import datetime
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyrpart.analysis.leaf_report import cases_if_any
from pyrpart.common.errors import keywords
from pyrpart.common.writing import output_path, write_file, write_with_folder
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.options import Options
from pyrpart.reports.document import Document, Paragraph, plain
from pyrpart.reports.figures import house_style
from pyrpart.reports.findings import Findings
from pyrpart.reports.forms.as_html import as_html
from pyrpart.reports.forms.as_markdown import as_markdown
from pyrpart.reports.forms.as_word import as_word, require_word
from pyrpart.reports.sections.leaves import leaves_section, survival_section, tree_section
from pyrpart.reports.sections.making import appendix, model_section, predictors_section, size_section
from pyrpart.reports.sections.opening import opening
from pyrpart.reports.sections.quality import gains_section, quality_section

_SUFFIXES = (".html", ".htm", ".docx", ".md")


def _document(
    findings: Findings, title: str | None, notes: str | None, picture: Mapping[str, Any], family: str | None
) -> Document:
    fit = findings.fit
    heading = f"{fit.splitter.title} for {fit.recipe.response_label}"
    today = datetime.date.today()
    date = f"{today.day} {today:%B %Y}"
    own_words = re.split(r"\n\s*\n", "\n".join(str(notes or "").splitlines()).strip())
    blocks = [
        *map(Paragraph, own_words),
        *opening(findings),
        *tree_section(findings, picture),
        *leaves_section(findings),
        *survival_section(findings),
        *quality_section(findings),
        *gains_section(findings),
        *predictors_section(findings),
        *size_section(findings),
        *model_section(findings),
        *appendix(findings),
    ]
    said = [block for block in blocks if not isinstance(block, Paragraph) or plain(block.text)]
    return Document(str(title or heading), f"{heading} · {date}" if title else date, said, family)


def _write(document: Document, file: Path) -> Path:
    match file.suffix.lower():
        case ".docx":
            return write_file(file, as_word(document))
        case ".md":
            # Not "_files", which Quarto makes for itself and may delete.
            folder = f"{file.stem}-pictures"
            text, pictures = as_markdown(document, folder)
            return write_with_folder(file, text, folder, pictures)
        case _:
            return write_file(file, as_html(document))


@keywords()
def report(
    fit: Model,
    path: str | os.PathLike[str],
    newdata: Any = None,
    *,
    title: str | None = None,
    notes: str | None = None,
    event: Any = None,
    picture: Options | None = None,
    family: str | None = None,
    weights: Any = None,
    unseen: Unseen = "error",
) -> Path:
    """Write a report on a fit, for someone who will not run any code, as HTML, Word or Markdown.

    It opens with what the tree found and how well it predicts. Then come the tree, its leaves and rules, any
    survival curves, the quality of the fit, gains, the predictors, the choice of size, the call and R's
    summary. It holds no rows.

    Parameters
    ----------
    fit : Rpart
    path : str or path
        The file to write or replace. Its suffix chooses the form: ``.html``; ``.docx``, which needs the extra
        ``word``; or ``.md``, whose pictures go in a folder beside it.
    newdata : DataFrame, optional
        Rows with their response, on which to judge the fit and its leaves. By default the training rows
        are used, and the report says so.
    title : str, optional
    notes : str, optional
        Your own words, shown under the title as plain text. A blank line starts a paragraph.
    event : class label, optional
        The class of interest. By default the second of two.
    picture : dict, optional
        Options of ``rpart_plot`` for the picture of the tree.
    family : str, optional
        The name of an installed font for the text and the pictures, such as ``"Microsoft YaHei"``.
    weights, unseen
        For ``newdata``, as in ``evaluate``.

    Returns
    -------
    pathlib.Path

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
    if file.suffix.lower() == ".docx":
        require_word()
    if not isinstance(picture, Mapping | None) or "ax" in (picture or {}):
        raise TypeError("picture must be a dict of rpart_plot's options, without ax, such as {'type': 4}.")
    if not isinstance(family, str | None):
        raise TypeError(f"family must be the name of a font, not {family!r}.")
    method = fit.splitter
    if newdata is not None:
        method.require_error("report with newdata")
    position = method.event_position(event)
    if method.classes and position is not None:
        event = method.classes.labels.tolist()[position]
        if position >= len(method.classes.levels):
            raise ValueError(f"No training row is of class {event!r}, so it cannot be the event.")

    findings = Findings(fit, cases_if_any(fit, newdata, weights, unseen), event, newdata, unseen)
    with house_style(family):
        return _write(_document(findings, title, notes, picture or {}, family), file)
