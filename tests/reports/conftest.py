from html import escape

import pytest
from matplotlib.text import Text

from pyrpart import report
from pyrpart.reports import figures, html_word_markdown
from tests.reports.reading_reports import read


@pytest.fixture
def whole_page(tmp_path):
    def write(fit, *arguments, **options):
        return read(report(fit, tmp_path / "report.html", *arguments, **options))

    return write


@pytest.fixture
def page(whole_page, monkeypatch):
    """A page whose pictures are only their texts, since drawing them takes most of the time."""

    def texts(figure, *_):
        return escape(f"[{' | '.join(text.get_text() for text in figure.findobj(Text))}]")

    monkeypatch.setattr(html_word_markdown, "_svg", texts)
    monkeypatch.setattr(figures, "framed", lambda ax: ax.figure)
    return whole_page


@pytest.fixture
def summary(page):
    def write(fit, *arguments, **options):
        return page(fit, *arguments, sections="summary", **options).text.partition("Summary Summary ")[2]

    return write
