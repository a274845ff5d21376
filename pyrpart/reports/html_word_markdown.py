"""The three forms in which a report is written: HTML, Markdown and Word."""

import datetime
import io
import json
import re
from html import escape
from importlib import resources
from typing import Any
from urllib.parse import quote

from matplotlib.figure import Figure

from pyrpart.common.errors import import_extra
from pyrpart.reports.document import (
    PAGE_WIDTH,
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

# HTML: one page, with no scripts and nothing to fetch.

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


def _html(text: Text) -> str:
    tagged = ((_TAGS.get(type(run)), escape(run)) for run in runs(text))
    return "".join(f"<{tag}>{run}</{tag}>" if tag else run for tag, run in tagged)


def _direction(text: Text) -> str:
    return ' dir="rtl"' if runs_from_right(text) else ""


def _anchor(heading: Heading) -> str:
    return re.sub(r"\W+", "-", heading.text.lower())


def _svg(figure: Figure, name: str, description: Text) -> str:
    """Text is drawn as outlines, so this holds none of the user's text and needs no font."""
    svg = drawn(figure, "svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))).decode()
    svg = re.sub(r"<!--.*?-->|<style.*?</style>", "", svg, flags=re.DOTALL)
    # The name goes before every id, to keep it apart from those of other pictures.
    svg = re.sub(r'(?<= id=")|(?<=href="#)|(?<=url\(#)', f"{name}-", svg[svg.index("<svg") :])
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"|xlink:', "", " ".join(svg.split()))
    return f'<div role="img" aria-label="{escape(plain(description))}">{svg}</div>'


def _html_table(table: DocumentTable) -> str:
    looks = [' class="text"' if column.is_text else "" for column in table.columns]

    def line(tag: str, cells: tuple[Text, ...]) -> str:
        tagged = (f"<{tag}{look}>{_html(cell)}</{tag}>" for look, cell in zip(looks, cells, strict=True))
        return f"<tr>{''.join(tagged)}</tr>"

    headings, *rows = table.lines
    body = "".join(f"{line('td', row)}\n" for row in rows)
    whole = f"<table>\n<thead>{line('th', headings)}</thead>\n<tbody>\n{body}</tbody></table>"
    return f'<div class="scroll{" short" * table.is_short}">{whole}</div>'


def _html_block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f'<h{level + 1} id="{_anchor(block)}">{_html(text)}</h{level + 1}>'
        case Paragraph(text, style):
            return f'<p class="{style}"{_direction(text)}>{_html(text)}</p>'
        case CodeBlock(text):
            # A printed page may end between these parts, but not within one.
            parts = "\n".join(f"<pre>{_html(part)}</pre>" for part in text.split("\n\n"))
            return f'<div class="panel code">{parts}</div>'
        case Tiles(tiles):
            each = '<div class="panel"><b>{}</b> {} <small>{}</small></div>\n'
            return f'<div class="tiles">{"".join(each.format(*map(_html, tile)) for tile in tiles)}</div>'
        case DocumentTable():
            return _html_table(block)
        case Picture(name, figure, caption):
            return f"<figure>{_svg(figure, name, caption)}<figcaption>{_html(caption)}</figcaption></figure>"
        case Foldout(title, draw):
            picture = f'<figure class="scroll">{_svg(draw(), "foldout", title)}</figure>'
            return f"<details><summary>{_html(title)}</summary>{picture}</details>"


def as_html(document: Document) -> str:
    style = (resources.files("pyrpart.reports") / "report.css").read_text("utf-8")
    if document.family:
        name = re.sub(r"[^\w ]", lambda match: f"\\{ord(match[0]):06x} ", document.family)
        style += f'html {{ font-family: "{name}", sans-serif; }}\n'
    sections = [block for block in document.blocks if isinstance(block, Heading) and block.level == 1]
    return _PAGE.format(
        title=_html(document.title),
        direction=_direction(document.title),
        subtitle=_html(document.subtitle),
        style=style,
        links=" ".join(f'<a href="#{_anchor(each)}">{_html(each.text)}</a>' for each in sections),
        body="\n".join(map(_html_block, document.blocks)),
    )


# Markdown: pandoc's, which Quarto reads too, with its pictures as files.

#: What pandoc could read as markup, TeX, a citation, or quotes and dashes to prettify.
_MARKUP = re.compile(r"""[\\`*_{}\[\]#|$~^@&"']|<(?! )|(?<=-)-|(?<=\.)\.""")
#: The punctuation that would make a line a list item, a quotation, a heading's rule or a table's caption.
_LINE_START = re.compile(r"^(\w+(?=[.):](?: |$))|(?=[-+:=(%>]))")
#: In the header, Quarto obeys ``{{< … >}}`` even if it is escaped, but not if its brackets are in spans.
_SHORTCODE_BRACKET = re.compile(r"(?<=\\\{\\\{)\\?<|>(?=\\\}\\\})")
_MARKS: dict[type, str] = {Strong: "**", Joint: "*"}
#: For PDF: pictures stay where they are, and wide tables and R's printout fit the page.
_LAYOUT = r"""geometry: margin=20mm
papersize: a4
header-includes: |
  ```{=latex}
  \usepackage{etoolbox,fancyvrb,float}
  \floatplacement{figure}{H}
  \fvset{fontsize=\scriptsize}
  \AtBeginEnvironment{longtable}{\footnotesize\setlength{\tabcolsep}{4pt}}
  ```"""


def _run(run: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", run)
    mark = _MARKS.get(type(run), "")
    # The marks must touch the words.
    return re.sub(r"\S(.*\S)?", lambda words: mark + words[0] + mark, escaped)


def _inline(text: Text) -> str:
    # No-break spaces make an indent, and stay.
    return re.sub(r"[^\S\xa0]+", " ", "".join(map(_run, runs(text)))).strip(" ")


def _paragraph(text: Text) -> str:
    lines = (" ".join(line.split()) for line in "".join(map(_run, runs(text))).split("\n"))
    return "\\\n".join(_LINE_START.sub(r"\1\\", line, count=1) for line in lines if line)


def _markdown_table(table: DocumentTable) -> str:
    rules = []
    for column, width in zip(table.columns, table.widths(), strict=True):
        # pandoc takes the columns' widths from the lengths of these rules.
        dashes = "-" * max(2, round(120 * width))
        rules.append(f":{dashes}" if column.is_text else f"{dashes}:")
    headings, *rows = ([*map(_inline, line)] for line in table.lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, rules, *rows])


def _markdown_block(block: Block, folder: str, files: dict[str, bytes]) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {_inline(text)}"
        case Paragraph(text, "caution"):
            return "> " + _paragraph(text).replace("\n", "\n> ")
        case Paragraph(text):
            return _paragraph(text)
        case CodeBlock(text):
            # With a language, pandoc escapes the lines for LaTeX. Without, "\end{verbatim}" would be obeyed.
            fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
            return f"{fence}{{.default shortcodes=false}}\n{plain(text)}\n{fence}"
        case Tiles(tiles):
            items = ([Strong(value), f" {label}, {detail}"] for value, label, detail in tiles)
            return "\n".join(f"- {_inline(item)}" for item in items)
        case DocumentTable():
            return _markdown_table(block)
        case Picture(name, _, caption):
            files[f"{name}.png"], width = block.png()
            return f"![{_inline(caption)}]({quote(folder)}/{name}.png){{width={width / PAGE_WIDTH:.0%}}}"
        case Foldout():
            return ""


def _field(text: str) -> str:
    """A JSON string is a YAML string, and pandoc reads Markdown inside it."""
    markdown = _SHORTCODE_BRACKET.sub(r"[\g<0>]{}", _paragraph(plain(text).replace("\n", " ")))
    return json.dumps(markdown, ensure_ascii=False)


def as_markdown(document: Document, folder: str) -> tuple[str, dict[str, bytes]]:
    """The text, and by name the pictures that it looks for in ``folder``."""
    fields = {"title": document.title, "subtitle": document.subtitle, "mainfont": document.family}
    if any(isinstance(block, CodeBlock) and not block.text.isascii() for block in document.blocks):
        # TeX drops the characters that its own fixed-width font lacks, which is worse than ragged columns.
        fields["monofont"] = document.family
    header = [f"{name}: {_field(text)}" for name, text in fields.items() if text]
    files: dict[str, bytes] = {}
    parts = ["\n".join(["---", *header, _LAYOUT, "---"])]
    parts += [_markdown_block(block, folder, files) for block in document.blocks]
    return "\n\n".join(filter(None, parts)) + "\n", files


# Word: its look lies in named styles, so that the user can change it there. The text is written as XML, which
# is ten times as fast as python-docx's way of cell by cell.

_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_RUN_STYLES: dict[type, str] = {Strong: "Strong", Joint: "Emphasis"}
_PARAGRAPH_STYLES = {"body": "Normal", "note": "Note", "caution": "Caution"}
#: Word's lengths are in English metric units.
_INCH = 914_400
_TEXT = '<w:t xml:space="preserve">'
_BREAKS = str.maketrans({"\n": f"</w:t><w:br/>{_TEXT}", "\t": f"</w:t><w:tab/>{_TEXT}"})
_KEEP_WITH_NEXT = "<w:keepNext/>"
#: A tenth of an inch, for below a table, which has no space of its own.
_SPACE_BEFORE = '<w:spacing w:before="144"/>'


def require_word() -> Any:
    return import_extra("docx", "word", "A Word report")


def _element(xml: str) -> Any:
    return require_word().oxml.parse_xml(f'<w:root xmlns:w="{_NAMESPACE}">{xml}</w:root>')[0]


def _runs_xml(text: Text) -> str:
    xml = ""
    for run in runs(text):
        look = f'<w:rStyle w:val="{_RUN_STYLES[type(run)]}"/>' if type(run) in _RUN_STYLES else ""
        look += "<w:rtl/>" * runs_from_right(text)
        xml += f"<w:r><w:rPr>{look}</w:rPr>{_TEXT}{escape(run).translate(_BREAKS)}</w:t></w:r>"
    return xml


def _paragraph_xml(text: Text, style: str, layout: str = "", opening: str = "") -> str:
    """``layout`` and ``opening`` are XML: further properties, and what comes before the text."""
    layout += "<w:bidi/>" * runs_from_right(text)
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{layout}</w:pPr>{opening}{_runs_xml(text)}</w:p>'


def _field_xml(code: str, value: int) -> str:
    """A number that Word keeps up to date."""
    return f'<w:fldSimple w:instr="{code}"><w:r><w:t>{value}</w:t></w:r></w:fldSimple>'


def _add_paragraph(word: Any, text: Text, style: str, layout: str = "", opening: str = "") -> None:
    word.element.body.sectPr.addprevious(_element(_paragraph_xml(text, style, layout, opening)))


def _add_grid(word: Any, style: str, widths: list[float], rows: list[list[str]]) -> None:
    """Each cell is XML. The first of several rows is a header, which every page repeats."""
    grid = word.add_table(0, len(widths), style)
    grid.autofit = False
    starts = []
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = round(width * PAGE_WIDTH * _INCH)
        starts.append(f'<w:tc><w:tcPr><w:tcW w:type="dxa" w:w="{column.width.twips}"/></w:tcPr>')
    for at, row in enumerate(rows):
        header = "<w:tblHeader/>" * (at == 0 and len(rows) > 1)
        cells = "".join(f"{start}{cell}</w:tc>" for start, cell in zip(starts, row, strict=True))
        grid._tbl.append(_element(f"<w:tr><w:trPr><w:cantSplit/>{header}</w:trPr>{cells}</w:tr>"))


def _add_table(word: Any, table: DocumentTable, has_note: bool) -> None:
    styles = ["TableText" if column.is_text else "TableNumber" for column in table.columns]
    rows = []
    for at, line in enumerate(table.lines):
        stays_with_next = has_note if at == len(table.lines) - 1 else at == 0 or table.is_short
        layout = _KEEP_WITH_NEXT * stays_with_next
        rows.append([_paragraph_xml(text, style, layout) for text, style in zip(line, styles, strict=True)])
    _add_grid(word, "Report Table", table.widths(), rows)


def _add_block(word: Any, block: Block, previous: Block | None, following: Block | None) -> None:
    match block:
        case Heading(text, level):
            _add_paragraph(word, text, f"Heading{level}")
        case Paragraph(text, style):
            layout = _KEEP_WITH_NEXT * (style != "note" and isinstance(following, DocumentTable | CodeBlock))
            layout += _SPACE_BEFORE * isinstance(previous, DocumentTable)
            _add_paragraph(word, text, _PARAGRAPH_STYLES[style], layout)
        case CodeBlock(text):
            for part in text.split("\n\n"):
                _add_paragraph(word, part, "Code")
        case Tiles(tiles):
            styles = ("TileValue", "TableText", "TileDetail")
            cells = ["".join(map(_paragraph_xml, tile, styles)) for tile in tiles]
            _add_grid(word, "Report Tiles", [1 / len(tiles)] * len(tiles), [cells])
        case DocumentTable():
            if isinstance(previous, DocumentTable):  # Word joins tables that touch.
                _add_paragraph(word, "", "TableText")
            _add_table(word, block, isinstance(following, Paragraph) and following.style == "note")
        case Picture(_, _, caption):
            image, inches = block.png()
            run = word.add_paragraph(style="Picture").add_run()
            shape = run.add_picture(io.BytesIO(image), round(inches * _INCH))
            shape._inline.docPr.set("descr", plain(caption))
            number = _field_xml(r"SEQ Figure \* ARABIC", len(word.inline_shapes))
            _add_paragraph(word, caption, "Caption", opening=_runs_xml("Figure ") + number + _runs_xml(". "))


def _new_document(family: str | None) -> Any:
    docx = require_word()
    word = docx.Document()
    page = word.sections[0]
    page.page_width = docx.shared.Mm(210)
    page.page_height = docx.shared.Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = docx.shared.Mm(20)
    page.footer_distance = docx.shared.Mm(10)
    page.footer.paragraphs[0]._p.append(_element(_field_xml("PAGE", 1)))

    # python-docx starts from a file of Word 2007, which later versions would open in compatibility mode.
    for setting in word.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        setting.set(f"{{{_NAMESPACE}}}val", "15")

    own = docx.oxml.parse_xml((resources.files("pyrpart.reports") / "word_styles.xml").read_bytes())
    styles = word.styles.element
    for style in own.findall(f"{{{_NAMESPACE}}}style"):
        if (old := styles.get_by_id(style.styleId)) is not None:
            styles.remove(old)
        styles.append(style)
    if family:
        fonts = word.styles["Normal"].element.rPr.rFonts
        for script in ("ascii", "hAnsi", "eastAsia", "cs"):
            fonts.set(f"{{{_NAMESPACE}}}{script}", plain(family))
    return word


def as_word(document: Document) -> bytes:
    word = _new_document(document.family)
    properties = word.core_properties
    # Word allows a property 255 characters.
    properties.title = plain(document.title)[:255]
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.datetime.now(datetime.UTC)

    _add_paragraph(word, document.title, "Title")
    _add_paragraph(word, document.subtitle, "Subtitle")
    blocks = document.blocks
    for block, previous, following in zip(blocks, [None, *blocks[:-1]], [*blocks[1:], None], strict=True):
        _add_block(word, block, previous, following)
    file = io.BytesIO()
    word.save(file)
    return file.getvalue()
