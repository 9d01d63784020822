"""Documents become passages: each format, the files that cannot be read, and ids that last."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ragjury
from ragjury._readers import limits
from ragjury._readers.corpus import read_passages
from ragjury._readers.corpus.passages import Paragraph, cut_into_passages
from ragjury._readers.corpus.unwrapping import Unwrapper
from tests.support.documents import docx, pdf, print_pdf, word_paragraph

TABLE = "<table><tr><th>Grade<th>Days<tr><td><p>A<td>25</table>"
WORD_CELLS = [
    "".join(f"<w:tc>{word_paragraph(cell)}</w:tc>" for cell in row)
    for row in (("Grade", "Days"), ("A", "25"))
]
WORD_TABLE = f"<w:tbl><w:tr>{'</w:tr><w:tr>'.join(WORD_CELLS)}</w:tr></w:tbl>"
SAME_DOCUMENT = {
    "a.html": "<title>No</title><nav>No</nav><script>no()</script><h1>Leave</h1>"
    f"<p>Ask\n for <b>caf&eacute;</b>s &lt;now&gt;.</p>{TABLE}<h2>휴가</h2>연 25일",
    "a.md": "# Leave\n\nAsk\nfor **café**s <now>.\n\n"
    "|Grade|Days|\n|-|-|\n|A|25|\n\n## 휴가\n연 25일",
    "a.docx": docx(
        word_paragraph("Leave", "Heading1"),
        word_paragraph("Ask for cafés <now>."),
        WORD_TABLE,
        word_paragraph(unicodedata.normalize("NFD", "휴가"), "Heading2"),
        word_paragraph("연 25일"),
    ),
}


def passages_of(source):
    reading = read_passages(source)
    assert reading.skipped == []
    return [passage for file in reading.files for passage in file.passages]


@pytest.mark.parametrize("name", SAME_DOCUMENT)
def test_each_format_gives_the_text_that_a_reader_sees(write, name):
    texts = [passage.text for passage in passages_of(write(name, SAME_DOCUMENT[name]))]
    assert texts == ["Leave\nAsk for cafés <now>.\nGrade | Days\nA | 25", "휴가\n연 25일"]


@pytest.mark.parametrize("rotation", [0, 90, 180])
def test_a_pdf_keeps_its_pages_and_loses_its_footer_and_its_line_breaks(write, rotation):
    gap = [""] * 59
    first = [
        "The committee meets on Mondays in the well-",
        "known hall, and all the members of the com-",
        "mittee vote on every claim that comes to it in",
    ]
    second = ["the week before.", "", "Claims are paid monthly."]
    pages = [[*lines, *gap, f"Handbook, page {n}"] for n, lines in ((7, first), (8, second))]
    passages = passages_of(write("a.pdf", pdf(*pages, None, ["The end."], rotation=rotation)))
    assert [(passage.page, passage.text) for passage in passages] == [
        (
            1,
            "The committee meets on Mondays in the well-known hall, and all the members of the "
            "committee vote on every claim that comes to it in the week before.",
        ),
        (2, "Claims are paid monthly."),
        (4, "The end."),
    ]
    assert read_passages("a.pdf").files[0].notes == [
        "These pages are pictures or scans, whose words are not read: 3."
    ]


def test_korean_spaces_at_a_line_break_follow_the_rest_of_the_document():
    unwrapper = Unwrapper(["대통령은 장관을 만났다. 장관은 대통령을 보았다."] * 3)
    assert unwrapper.joint("어제 대", "통령은") == ""
    assert unwrapper.joint("어제 대통령은", "장관을") == " "


def test_ids_outlast_an_edit_elsewhere_and_another_paper_size(new_page):
    paragraphs = [
        f"Rule {n} says that" + f" claim {n} is paid in full, and soon," * 12 + " as agreed."
        for n in range(14)
    ]
    page = new_page()
    before = passages_of(print_pdf(page, "a.pdf", "Rules", paragraphs))
    assert [passage.text.removeprefix("Rules\n") for passage in before] == paragraphs
    paragraphs[3] = "A new rule." + " It is longer than the old one was." * 20
    after = passages_of(print_pdf(page, "a.pdf", "Rules", paragraphs, "A4"))
    assert [old.id == new.id for old, new in zip(before, after, strict=True)].count(False) == 1
    assert before[-1].page > after[-1].page > 1


@given(st.lists(st.text("ab .\n가。", max_size=30).map(lambda text: text * 60), max_size=5))
def test_cutting_loses_nothing_and_gives_distinct_ids(texts):
    passages = cut_into_passages("d", [Paragraph(text) for text in texts if text.strip()])
    assert "".join("".join(p.text for p in passages).split()) == "".join("".join(texts).split())
    assert len({passage.id for passage in passages}) == len(passages)
    assert all(len(passage.text) < 1_800 for passage in passages)


def test_a_file_that_cannot_be_read_is_named_and_the_others_go_in(write, monkeypatch):
    monkeypatch.setattr(limits, "PDF_PAGES", 2)
    monkeypatch.setattr(limits, "MARKUP_BYTES", 500)
    reasons = {
        "scan.pdf": (pdf(None, None), "is a scan"),
        "locked.pdf": (pdf(["Secret"], encrypted=True), "is encrypted"),
        "cut.pdf": (pdf(["Text"])[:200], "is damaged"),
        "long.pdf": (pdf(["a"], ["b"], ["c"]), "over the limit of 2"),
        "blank.pdf": (pdf([]), "holds no text"),
        "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(99), "is encrypted"),
        "cut.docx": (docx(word_paragraph("Text"))[:60], "is damaged"),
        "large.docx": (docx(word_paragraph("a" * 999)), "over the limit"),
        "large.txt": ("a" * 999, "over the limit"),
        "empty.md": ("", "is empty"),
        "slides.pptx": ("x", "is not PDF, DOCX"),
        "golden.csv": ("question,answer\nWhy?,So.", "has no column 'text'"),
    }
    for name, (content, _) in reasons.items():
        write(f"docs/{name}", content)
    for name in ("sub/Good.PDF", ".git/a.txt", "~$lock.docx"):
        write(f"docs/{name}", pdf(["Text"]))
    reading = read_passages("docs")
    assert [file.name for file in reading.files] == ["sub/Good.PDF"]
    assert {file.name for file in reading.skipped} == set(reasons)
    for name, reason in reading.skipped:
        assert name in reason
        assert reasons[name][1] in reason
    assert ragjury.read_corpus("docs")["sub/Good.PDF"] == "Text"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Chunk ID;Source;Page;Text\n007;a.pdf;3;One.\n8;a.pdf;4;Two."),
        ("a.csv", "id,chunk_id,doc_id,page,text\n007,0,a.pdf,3,One.\n8,0,a.pdf,4,Two."),
        (
            "a.jsonl",
            [
                {"id": key, "page_content": text, "metadata": {"source": "a.pdf", "page": page}}
                for key, text, page in (("007", "One.", 3), (8, "Two.", 4))
            ],
        ),
    ],
)
def test_a_table_of_chunks_keeps_its_ids_documents_and_pages(write, name, content):
    assert passages_of(write(name, content)) == [
        ("007", "a.pdf", 3, "One."),
        ("8", "a.pdf", 4, "Two."),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"), [("a,One.\na,Two.", "is that of row 2 too"), ("a,One.\n,Two.", "has no id")]
)
def test_a_chunk_needs_an_id_of_its_own(write, rows, cause):
    (skipped,) = read_passages(write("a.csv", f"id,text\n{rows}")).skipped
    assert "a.csv, row 3" in skipped.reason
    assert cause in skipped.reason


def test_marks_that_change_a_meaning_are_kept(write):
    page = "<meta charset=windows-1251><p>Цена 10<sup>6</sup> <del>$50</del><ins>$40</ins>"
    page += "<p hidden>No<ol start=4><li>a<li>b"
    (passage,) = passages_of(write("a.html", page.encode("cp1251")))
    assert passage.text == "Цена 10^6 $40\n4. a\n5. b"


def test_a_line_that_pages_repeat_in_their_text_is_no_footer(write):
    pages = [[f"Price: {n} euro a month.", "", "Some terms.", "", "No refunds."] for n in (1, 2)]
    texts = [passage.text for passage in passages_of(write("a.pdf", pdf(*pages)))]
    assert texts == [f"Price: {n} euro a month.\nSome terms.\nNo refunds." for n in (1, 2)]
    stamps = [["From the library", *[""] * 60, f"Page {n}"] for n in (1, 2)]
    assert read_passages(write("b.pdf", pdf(*stamps))).skipped == [
        ("b.pdf", "b.pdf holds no text.")
    ]


def test_a_printed_power_and_a_printed_table_keep_their_shape(new_page):
    page = new_page()
    rows = "".join(f"<tr><td>Item {n}<td>{n}0 kg<td align=right>{n}" for n in (1, 2, 3))
    page.set_content(f"<p>It holds 10<sup>6</sup> items.</p><table width=100%>{rows}</table>")
    page.pdf(path="a.pdf")
    (passage,) = passages_of("a.pdf")
    assert passage.text == "It holds 10^6 items.\nItem 1 10 kg 1\nItem 2 20 kg 2\nItem 3 30 kg 3"
