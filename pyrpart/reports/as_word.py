"""A report as a Word document. Its look lies in named styles, so that the user can change it there."""

import datetime
import io
from html import escape
from importlib import resources
from typing import Any

from pyrpart.reports.document import (
    PAGE_WIDTH,
    Block,
    CodeBlock,
    Document,
    DocumentTable,
    Heading,
    Joint,
    Paragraph,
    Picture,
    Strong,
    Text,
    Tile,
    Tiles,
    plain,
    runs,
    runs_from_right,
)

_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def require_word() -> Any:
    try:
        import docx
    except ImportError as error:
        raise ImportError(
            'A Word report needs python-docx, which is in the extra "word": pip install python-docx'
        ) from error
    return docx


def element(xml: str) -> Any:
    """An element for which python-docx has no interface."""
    return require_word().oxml.parse_xml(f'<w:root xmlns:w="{_NAMESPACE}">{xml}</w:root>')[0]


def new_document(family: str | None) -> Any:
    docx = require_word()
    word = docx.Document()
    page = word.sections[0]
    page.page_width = docx.shared.Mm(210)
    page.page_height = docx.shared.Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = docx.shared.Mm(20)
    page.footer_distance = docx.shared.Mm(10)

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


_RUN_STYLES: dict[type, str] = {Strong: "Strong", Joint: "Emphasis"}
_PARAGRAPH_STYLES = {"body": "Normal", "note": "Note", "caution": "Caution"}
#: Word's lengths are in English metric units.
_INCH = 914_400


def _write(paragraph: Any, text: Text) -> Any:
    from_right = runs_from_right(text)
    for run in runs(text):
        added = paragraph.add_run(run)
        if style := _RUN_STYLES.get(type(run)):
            added._r.style = style
        if from_right:
            added.font.rtl = True
    if from_right:
        paragraph._p.get_or_add_pPr().insert_element_before(element("<w:bidi/>"), "w:spacing")
    return paragraph


def _add_field(paragraph: Any, code: str, value: int) -> None:
    """A number that Word keeps up to date."""
    field = element(f'<w:fldSimple w:instr="{code}"><w:r><w:t>{value}</w:t></w:r></w:fldSimple>')
    paragraph._p.append(field)


def _grid(word: Any, widths: list[float], style: str) -> Any:
    grid = word.add_table(0, len(widths), style)
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = round(width * PAGE_WIDTH * _INCH)
    return grid


def _run_xml(run: str) -> str:
    style = _RUN_STYLES.get(type(run))
    look = f'<w:rPr><w:rStyle w:val="{style}"/></w:rPr>' if style else ""
    lines = (f'<w:t xml:space="preserve">{escape(line)}</w:t>' for line in run.split("\n"))
    return f"<w:r>{look}{'<w:br/>'.join(lines)}</w:r>"


def _add_table(word: Any, table: DocumentTable, has_note: bool) -> None:
    """The rows are written as XML, which is ten times as fast as python-docx's way of cell by cell."""
    grid = _grid(word, table.widths(), "Report Table")
    widths = [column.width.twips for column in grid.columns]
    styles = ["TableText" if column.is_text else "TableNumber" for column in table.columns]
    lines = [tuple(column.heading for column in table.columns), *table.rows]
    for at, line in enumerate(lines):
        stays_with_next = has_note if at == len(lines) - 1 else at == 0 or table.is_short
        cells = "".join(
            f'<w:tc><w:tcPr><w:tcW w:type="dxa" w:w="{width}"/></w:tcPr><w:p>'
            f'<w:pPr><w:pStyle w:val="{style}"/>{"<w:keepNext/>" * stays_with_next}</w:pPr>'
            f"{''.join(map(_run_xml, runs(text)))}</w:p></w:tc>"
            for text, width, style in zip(line, widths, styles, strict=True)
        )
        header = "<w:tblHeader/>" * (at == 0)
        grid._tbl.append(element(f"<w:tr><w:trPr><w:cantSplit/>{header}</w:trPr>{cells}</w:tr>"))


def _add_tiles(word: Any, tiles: list[Tile]) -> None:
    cells = _grid(word, [1 / len(tiles)] * len(tiles), "Report Tiles").add_row().cells
    for cell, (value, label, detail) in zip(cells, tiles, strict=True):
        _write(cell.paragraphs[0], value).style = "Tile Value"
        _write(cell.add_paragraph(style="Table Text"), label)
        _write(cell.add_paragraph(style="Tile Detail"), detail)


def _add_picture(word: Any, picture: Picture) -> None:
    image, inches = picture.png()
    shape = (
        word.add_paragraph(style="Picture").add_run().add_picture(io.BytesIO(image), round(inches * _INCH))
    )
    shape._inline.docPr.set("descr", plain(picture.caption))
    caption = word.add_paragraph("Figure ", "Caption")
    _add_field(caption, r"SEQ Figure \* ARABIC", len(word.inline_shapes))
    _write(caption, [". ", *runs(picture.caption)])


def _add(word: Any, block: Block, previous: Block | None, following: Block | None) -> None:
    match block:
        case Heading(text, level):
            word.add_heading(plain(text), level)
        case Paragraph(text, style):
            paragraph = word.add_paragraph(style=_PARAGRAPH_STYLES[style])
            if style != "note" and isinstance(following, DocumentTable | CodeBlock):
                paragraph.paragraph_format.keep_with_next = True
            if isinstance(previous, DocumentTable):  # A table has no space of its own below it.
                paragraph.paragraph_format.space_before = _INCH // 10
            _write(paragraph, text)
        case CodeBlock(text):
            for part in text.split("\n\n"):
                _write(word.add_paragraph(style="Code"), part)
        case Tiles(tiles):
            _add_tiles(word, list(tiles))
        case DocumentTable():
            if isinstance(previous, DocumentTable):  # Word joins tables that touch.
                word.add_paragraph(style="Table Text")
            _add_table(word, block, isinstance(following, Paragraph) and following.style == "note")
        case Picture():
            _add_picture(word, block)


def as_word(document: Document) -> bytes:
    word = new_document(document.family)
    properties = word.core_properties
    # Word allows a property 255 characters.
    properties.title = plain(document.title)[:255]
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.datetime.now(datetime.UTC)
    _add_field(word.sections[0].footer.paragraphs[0], "PAGE", 1)

    _write(word.add_paragraph(style="Title"), document.title)
    _write(word.add_paragraph(style="Subtitle"), document.subtitle)
    blocks = document.blocks
    for block, previous, following in zip(blocks, [None, *blocks[:-1]], [*blocks[1:], None], strict=True):
        _add(word, block, previous, following)
    file = io.BytesIO()
    word.save(file)
    return file.getvalue()
