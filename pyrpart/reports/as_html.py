"""A report as one HTML page, with no scripts and nothing to fetch."""

import re
from html import escape
from importlib import resources
from typing import TYPE_CHECKING

from pyrpart.reports.document import (
    Block,
    CodeBlock,
    Document,
    DocumentTable,
    Foldout,
    Heading,
    Joint,
    Paragraph,
    Picture,
    Strong,
    Text,
    Tiles,
    drawn,
    plain,
    runs,
    runs_from_right,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<header>
<h1{direction}>{title}</h1>
<p class="subtitle">{subtitle}</p>
<nav>{links}</nav>
</header>
<main>
{body}
</main>
</body>
</html>
"""
_TAGS: dict[type, str] = {Strong: "b", Joint: "i"}


def _text(text: Text) -> str:
    tagged = ((_TAGS.get(type(run)), escape(run)) for run in runs(text))
    return "".join(f"<{tag}>{run}</{tag}>" if tag else run for tag, run in tagged)


def _direction(text: Text) -> str:
    return ' dir="rtl"' if runs_from_right(text) else ""


def _anchor(heading: Heading) -> str:
    return re.sub(r"\W+", "-", heading.text.lower())


def _svg(figure: "Figure", name: str, description: Text) -> str:
    """Text is drawn as outlines, so this holds none of the user's text and needs no font."""
    svg = drawn(figure, "svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))).decode()
    svg = re.sub(r"<!--.*?-->|<style.*?</style>", "", svg, flags=re.DOTALL)
    # The name goes before every id, to keep it apart from those of other pictures.
    svg = re.sub(r'(?<= id=")|(?<=href="#)|(?<=url\(#)', f"{name}-", svg[svg.index("<svg") :])
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"|xlink:', "", " ".join(svg.split()))
    return f'<div role="img" aria-label="{escape(plain(description))}">{svg}</div>'


def _table(table: DocumentTable) -> str:
    classes = [' class="text"' if column.is_text else "" for column in table.columns]

    def line(tag: str, cells: tuple[Text, ...]) -> str:
        return "".join(
            f"<{tag}{look}>{_text(cell)}</{tag}>" for look, cell in zip(classes, cells, strict=True)
        )

    head = line("th", tuple(column.heading for column in table.columns))
    body = "".join(f"<tr>{line('td', row)}</tr>\n" for row in table.rows)
    look = "scroll short" if table.is_short else "scroll"
    return (
        f'<div class="{look}"><table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody></table></div>'
    )


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f'<h{level + 1} id="{_anchor(block)}">{_text(text)}</h{level + 1}>'
        case Paragraph(text, style):
            return f'<p class="{style}"{_direction(text)}>{_text(text)}</p>'
        case CodeBlock(text):
            # A printed page may end between these parts, but not within one.
            parts = "\n".join(f"<pre>{_text(part)}</pre>" for part in text.split("\n\n"))
            return f'<div class="panel code">{parts}</div>'
        case Tiles(tiles):
            each = '<div class="panel"><b>{}</b> {} <small>{}</small></div>\n'
            return f'<div class="tiles">{"".join(each.format(*map(_text, tile)) for tile in tiles)}</div>'
        case DocumentTable():
            return _table(block)
        case Picture(name, figure, caption):
            return f"<figure>{_svg(figure, name, caption)}<figcaption>{_text(caption)}</figcaption></figure>"
        case Foldout(title, draw):
            picture = f'<figure class="scroll">{_svg(draw(), "foldout", title)}</figure>'
            return f"<details><summary>{_text(title)}</summary>{picture}</details>"


def as_html(document: Document) -> str:
    style = (resources.files("pyrpart.reports") / "report.css").read_text("utf-8")
    if document.family:
        name = re.sub(r"[^\w ]", lambda match: f"\\{ord(match[0]):06x} ", document.family)
        style += f'html {{ font-family: "{name}", sans-serif; }}\n'
    sections = [block for block in document.blocks if isinstance(block, Heading) and block.level == 1]
    return _PAGE.format(
        title=_text(document.title),
        direction=_direction(document.title),
        subtitle=_text(document.subtitle),
        style=style,
        links=" ".join(f'<a href="#{_anchor(each)}">{_text(each.text)}</a>' for each in sections),
        body="\n".join(map(_block, document.blocks)),
    )
