"""A fit as HTML, and the pieces that notebook displays share. All text is escaped."""

from collections.abc import Iterable, Sequence
from html import escape

from pyrpart.model.model import Model
from pyrpart.text.print_rpart import headings, listing_rows, size_text

#: Nodes past this many are left out, so that a huge tree does not stall the notebook.
MAX_NODES = 500
_CELL_STYLE = "white-space:pre-wrap;padding:0.2em 0.6em"
#: JupyterLab gives <pre> the page's own font, in which columns made of spaces do not line up.
_PRE_STYLE = "font-family:Menlo,Consolas,monospace;white-space:pre;overflow-x:auto"


def _text(text: str) -> str:
    # MathJax reads text between dollars as a formula, unless each is in an element of its own.
    return escape(text).replace("$", "<span>$</span>")


def paragraph(text: str) -> str:
    return f"<p>{_text(text)}</p>"


def preformatted(text: str) -> str:
    return f'<pre style="{_PRE_STYLE}">{escape(text)}</pre>'


def folded(title: str, text: str, is_open: bool) -> str:
    """Preformatted text that a click on its title shows or hides."""
    return f"<details{' open' * is_open}><summary>{_text(title)}</summary>{preformatted(text)}</details>"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = ()) -> str:
    """A table whose columns are set right, but for those in ``left``."""
    aligns = ["left" if at in left else "right" for at in range(len(headings))]

    def line(tag: str, cells: Sequence[str]) -> str:
        styled = (
            f'<{tag} style="text-align:{align};{_CELL_STYLE}">{_text(cell)}</{tag}>'
            for align, cell in zip(aligns, cells, strict=True)
        )
        return f"<tr>{''.join(styled)}</tr>"

    body = "".join(line("td", row) for row in rows)
    head = line("th", headings)
    return f'<table style="margin:1em 0"><thead>{head}</thead><tbody>{body}</tbody></table>'


def left_out(total: int, remedy: str) -> str:
    """A note on the nodes past ``MAX_NODES``, if there are any."""
    return paragraph(f"{total - MAX_NODES:,} more nodes are not shown. {remedy}") if total > MAX_NODES else ""


def fit_html(fit: Model) -> str:
    """The call, and the listing that ``print`` gives as a table."""
    rows = listing_rows(fit, times=True)
    cells = [
        (
            f"{row.number})",
            "\u2003" * row.depth + row.split,
            str(row.n),
            row.risk,
            row.value,
            "*" * row.is_leaf,
        )
        for row in rows[:MAX_NODES]
    ]
    parts = [
        preformatted(fit.call),
        paragraph(size_text(fit)),
        table([*headings(fit), "leaf"], cells, left=[1, 4] if fit.splitter.has_classes else [1]),
        left_out(len(rows), "print(fit) lists them all."),
    ]
    return f"<div>{''.join(parts)}</div>"
