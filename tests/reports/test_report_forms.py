"""The three forms of a report say the same, and keep users' text as text."""

import re
import sys
from urllib.parse import unquote

import pandas as pd
import pytest
from matplotlib.figure import Figure

from pyrpart import datasets, report, rpart
from pyrpart.reports.document import CodeBlock, Column, Document, DocumentTable, Paragraph, Picture, Strong
from pyrpart.reports.html_word_markdown import as_html, as_markdown, as_word
from tests.analysis.samples import sample_data, sample_fit
from tests.reports.reading_reports import Page, WordFile, read, squeezed, through_pandoc

NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?%?")
AWKWARD = [
    "<script>alert(1)</script> &amp; </td>",
    r"\end{verbatim} \end{Highlighting} \input{secret} $x_1^2$ 50% ~ #1",
    "*a* _b_ `c` [d](e) ![f](g) ^h^ ~~i~~ @j | k {.l} {{< include m >}}",
    "```",
    '--- it\'s "so" -- or...',
    "1. first",
    "a) second",
    "- third",
    "> fourth",
    "Table: fifth",
    "::: sixth",
    "<https://example.org> 汉字",
]


@pytest.fixture(scope="module", params=["classes", "severity", "survival"])
def reports(request, tmp_path_factory):
    """One report in each form, by suffix."""
    data = sample_data(1)
    options = {"xval": 5, "seed": 1, "maxdepth": 2}
    if request.param == "severity":
        fit = rpart("time ~ x + group", data, method="gamma", **options)
    else:
        fit = sample_fit("two classes" if request.param == "classes" else "survival", data, **options)
    pytest.importorskip("docx")
    folder = tmp_path_factory.mktemp("reports")
    return {
        suffix: report(fit, folder / f"a (1){suffix}", sample_data(2)) for suffix in (".html", ".docx", ".md")
    }


def test_the_three_forms_hold_the_same_numbers(reports):
    page = read(reports[".html"])
    word = read(reports[".docx"])
    # Markdown is read as it stands, without its escapes, its settings, its links and its tables' rules.
    markdown = reports[".md"].read_text("utf-8").replace("\\", "")
    markdown = re.sub(r"(?s)\ngeometry:.*?\n---\n|\]\(\S+\)\{width=\d+%\}", "", markdown)
    in_page = NUMBER.findall(page.text)
    assert len(in_page) > 150 and len(page.rows) > 20
    assert NUMBER.findall(word.text) == in_page and word.rows == page.rows
    assert NUMBER.findall(markdown) == in_page


def test_pandoc_reads_the_same_tables(reports):
    assert read(reports[".md"]).rows == read(reports[".html"]).rows


def test_each_form_has_real_headings_and_all_the_pictures(reports):
    page = read(reports[".html"])
    word = read(reports[".docx"]).document
    markdown = reports[".md"].read_text("utf-8")
    headings = re.findall(r"<h2.*?>(.*?)</h2>", page.html)
    assert headings[:3] == ["Summary", "The data", "The tree"]
    assert [each.text for each in word.paragraphs if each.style.name == "Heading 1"] == headings
    assert re.findall(r"(?m)^# (.*)", markdown) == headings
    linked = {reports[".md"].parent / unquote(link) for link in re.findall(r"\]\((\S+)\)\{", markdown)}
    assert linked == set((reports[".md"].parent / "a (1)-pictures").iterdir())
    assert len(linked) == len(word.inline_shapes) == page.tags["figcaption"] >= 4


@pytest.fixture(scope="module")
def awkward():
    """A document with each awkward text in every place that takes one."""
    blocks = [
        *map(Paragraph, AWKWARD),
        Paragraph("\n".join(AWKWARD), "caution"),
        DocumentTable([Column(AWKWARD[2], AWKWARD, is_text=True), Column("bold", [*map(Strong, AWKWARD)])]),
        Picture("empty", Figure((1, 1)), " ".join(AWKWARD)),
        CodeBlock("\n".join(AWKWARD)),
        Paragraph("bell\a and half a pair \ud800"),
    ]
    return Document(" ".join(AWKWARD), AWKWARD[5], blocks, 'A</style>"B')


@pytest.mark.parametrize("suffix", [".html", ".docx", ".md"])
def test_users_text_stays_text(awkward, suffix, tmp_path):
    path = tmp_path / f"awkward{suffix}"
    if suffix == ".docx":
        pytest.importorskip("docx")
        path.write_bytes(as_word(awkward))
    else:
        path.write_text(as_html(awkward) if suffix == ".html" else as_markdown(awkward, "x")[0], "utf-8")
    made = read(path)
    # In the title, the paragraphs, the caution, the caption and the code.
    assert made.text.count(" ".join(AWKWARD)) == 5 and "bell\ufffd and half a pair \ufffd" in made.text
    assert made.rows == [[AWKWARD[2], "bold"], *([each, each] for each in AWKWARD)]
    if isinstance(made, Page):
        assert not {"script", "ol", "ul", "em", "sup", "del", "caption"} & made.tags.keys()
        assert made.html.count("</style>") == made.tags["style"]


def test_users_text_is_not_obeyed_by_latex(awkward, tmp_path):
    path = tmp_path / "awkward.md"
    path.write_text(as_markdown(awkward, "x")[0], "utf-8")
    latex = through_pandoc(path, "latex")
    assert not re.search(r"\\input|\\end\{verbatim|\\\(|50%", latex)
    assert not re.search(r"(?<!\\)\$x", latex.partition(r"\begin{Highlighting}")[0])
    assert latex.count(r"\end{Highlighting}") == 1 and r"\textbackslash input\{secret\}" in latex


def test_quarto_finds_no_shortcode_in_the_header():
    header = as_markdown(Document("{{< env HOME >}}", "", []), "x")[0].partition("geometry")[0]
    assert r"\\{\\{[<]{} env HOME [>]{}\\}\\}" in header


def test_a_wide_table_is_divided_so_that_no_word_breaks():
    names = [f"Electrician{at}" for at in range(10)]
    parts = DocumentTable([Column("Node", ["2"]), *(Column(name, ["100.0%"]) for name in names)]).parts()
    assert [[column.heading for column in part.columns] for part in parts] == [
        ["Node", *names[:5]],
        ["Node", *names[5:]],
    ]


def test_hebrew_keeps_its_size_and_direction_and_a_negative_cut_its_sign(tmp_path):
    pytest.importorskip("docx")
    fit = rpart("y ~ .", {"גיל": range(-25, 15), "y": [0] * 20 + [1] * 20}, xval=0)
    made = read(report(fit, tmp_path / "a.docx", title="דוח 2024", notes="In English.", sections="leaves"))
    assert "גיל\u200e < -5" in [row[1] for row in made.rows]
    assert [each.text for each in made.document.element.xpath("//w:p[w:pPr/w:bidi]")] == ["דוח 2024"]
    title = made.document.styles["Title"].element
    assert title.xpath(".//w:szCs/@w:val") == title.xpath(".//w:sz/@w:val") and title.xpath(".//w:bCs")


def test_each_picture_is_drawn_once(tmp_path, monkeypatch):
    drawn = []
    draw = Figure.draw
    monkeypatch.setattr(Figure, "draw", lambda *arguments: drawn.append(draw(*arguments)))
    fit = rpart("Kyphosis ~ Start", datasets.load("kyphosis"), seed=1)
    assert read(report(fit, tmp_path / "a.html")).tags["figcaption"] == len(drawn) == 4


def test_a_level_with_an_ampersand_is_one_condition(tmp_path):
    data = pd.DataFrame({"unit": ["Research & Development", "Sales"] * 20, "y": [0, 1] * 20})
    markdown = report(rpart("y ~ unit", data, xval=0), tmp_path / "a.md").read_text("utf-8")
    assert r"| unit is “Research \& Development” |" in markdown and "*and*" not in markdown


def test_a_font_reaches_the_text_and_the_pictures(tmp_path):
    pytest.importorskip("docx")
    fit = rpart("Kyphosis ~ Start", datasets.load("kyphosis"), cp=0.1, xval=0)
    page = report(fit, tmp_path / "a.html", family="DejaVu Serif").read_text("utf-8")
    assert 'font-family: "DejaVu Serif"' in page and "DejaVuSerif" in page and "DejaVuSans" not in page
    document = Document("Title", "", [Paragraph("Text")], "DejaVu Serif")
    (tmp_path / "a.docx").write_bytes(as_word(document))
    assert WordFile(tmp_path / "a.docx").document.styles["Normal"].font.name == "DejaVu Serif"
    assert 'mainfont: "DejaVu Serif"' in squeezed(as_markdown(document, "x")[0])


def test_what_cannot_be_written_is_refused_and_nothing_is_lost(tmp_path, monkeypatch):
    fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"), xval=0)
    old = tmp_path / "old.md"
    old.write_text("old", "utf-8")
    with pytest.raises(ValueError, match="no column 'Kyphosis'"):
        report(fit, old, {"Age": [1, 2]})
    with pytest.raises(TypeError, match="colour"):
        report(fit, old, picture={"colour": 1})
    with pytest.raises(ValueError, match=r"must end in one of \.html"):
        report(fit, tmp_path / "new.pptx")
    with pytest.raises(FileNotFoundError, match="does not exist"):
        report(fit, tmp_path / "nowhere" / "new.html")
    with pytest.raises(TypeError, match="Data goes in newdata="):
        report(fit, datasets.load("kyphosis"))
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(ImportError, match='"word" extra'):
        report(fit, tmp_path / "new.docx")
    assert list(tmp_path.iterdir()) == [old] and old.read_text("utf-8") == "old"
