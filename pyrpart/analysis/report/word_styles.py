"""An empty Word document with the report's page and styles."""

from importlib import resources
from typing import Any

from pyrpart.analysis.report.document import plain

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

    own = docx.oxml.parse_xml((resources.files("pyrpart.analysis.report") / "word_styles.xml").read_bytes())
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
