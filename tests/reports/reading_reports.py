"""Each form of a report, read back as its text and the rows of its tables."""

import shutil
import subprocess
from collections import Counter
from html.parser import HTMLParser

import pytest


def squeezed(text):
    return " ".join(text.split())


class Page(HTMLParser):
    """A page's tags and attributes, the text of its body, and the cells of its tables' rows."""

    def __init__(self, html):
        super().__init__()
        self.html = html
        self.tags = Counter()
        self.attributes = []
        self.pieces = []
        self.rows = []
        self.feed(html)
        self.text = squeezed("".join(self.pieces))

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes += attributes
        if tag == "body":
            self.pieces = []
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.cell_start = len(self.pieces)

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.rows[-1].append(squeezed("".join(self.pieces[self.cell_start :])))
            self.pieces.append(" ")

    def handle_data(self, data):
        self.pieces.append(data)


class WordFile:
    """The text of a Word file without the figures' numbers, and the rows of its tables but for the tiles."""

    def __init__(self, path):
        self.document = pytest.importorskip("docx").Document(path)
        self.text = squeezed(" ".join(paragraph.text for paragraph in self.document.element.xpath("//w:p")))
        tables = [table for table in self.document.tables if table.style.name == "Report Table"]
        self.rows = [[squeezed(cell.text) for cell in row.cells] for table in tables for row in table.rows]


def through_pandoc(path, form):
    if shutil.which("pandoc") is None:
        pytest.skip("pandoc is not installed")
    command = ["pandoc", "--standalone", "--wrap=none", "--to", form, path.name]
    return subprocess.run(command, cwd=path.parent, capture_output=True, check=True, encoding="utf-8").stdout


def read(path):
    if path.suffix == ".docx":
        return WordFile(path)
    return Page(through_pandoc(path, "html") if path.suffix == ".md" else path.read_text("utf-8"))
