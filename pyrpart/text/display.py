"""A fit as HTML, for notebooks."""

from pyrpart.model.model import Model
from pyrpart.text import markup
from pyrpart.text.listing import headings, listing_rows, size_text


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
        for row in rows[: markup.MAX_NODES]
    ]
    parts = [
        markup.preformatted(fit.call),
        markup.paragraph(size_text(fit)),
        markup.table([*headings(fit), "leaf"], cells, left=[1, 4] if fit.splitter.has_classes else [1]),
        markup.left_out(len(rows), "print(fit) lists them all."),
    ]
    return f"<div>{''.join(parts)}</div>"
