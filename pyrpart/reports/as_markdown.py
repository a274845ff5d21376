"""A report as pandoc's Markdown, which Quarto reads too, with its pictures as files."""

import json
import re
from urllib.parse import quote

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
    plain,
    runs,
)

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


def _table(table: DocumentTable) -> str:
    # pandoc takes the columns' widths from the lengths of these rules.
    dashes = ["-" * max(2, round(120 * width)) for width in table.widths()]
    rules = [
        f":{rule}" if column.is_text else f"{rule}:"
        for rule, column in zip(dashes, table.columns, strict=True)
    ]
    lines = [
        [_inline(column.heading) for column in table.columns],
        rules,
        *([*map(_inline, row)] for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _code(text: str) -> str:
    # With a language, pandoc escapes the lines for LaTeX. In a bare block "\end{verbatim}" would be obeyed.
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{{.default shortcodes=false}}\n{text}\n{fence}"


def _block(block: Block, folder: str, files: dict[str, bytes]) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {_inline(text)}"
        case Paragraph(text, "caution"):
            return "> " + _paragraph(text).replace("\n", "\n> ")
        case Paragraph(text):
            return _paragraph(text)
        case CodeBlock(text):
            return _code(plain(text))
        case Tiles(tiles):
            return "\n".join(
                f"- {_inline([Strong(value), f' {label}, {detail}'])}" for value, label, detail in tiles
            )
        case DocumentTable():
            return _table(block)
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
    parts = [
        "\n".join(["---", *header, _LAYOUT, "---"]),
        *(_block(each, folder, files) for each in document.blocks),
    ]
    return "\n\n".join(filter(None, parts)) + "\n", files
