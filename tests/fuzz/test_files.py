"""Any file of cases, ratings or documents is read, or refused in words.

`documents.jsonl` has a small file on each line, in each of the shapes that the readers know.
"""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import strategies as st

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.runs.drafts import read_drafts
from ragjury._readers.cells import Cells
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.corpus.formats import read_paragraphs
from ragjury._readers.corpus.passages import cut_into_passages
from ragjury._readers.literals import structure_in
from ragjury._readers.table import Table
from ragjury._writers import write_rows
from tests.support.documents import docx, pdf, word_paragraph
from tests.support.fuzzing import (
    ODD_VALUES,
    assert_storable,
    damaged,
    damaged_bytes,
    fuzzed,
    read_or_refused,
    texts,
)

pytestmark = pytest.mark.slow
DOCUMENTS = list(
    map(json.loads, Path(__file__).with_name("documents.jsonl").read_text("utf-8").splitlines())
)
ROW = {
    "id": "1",
    "question": "Why?",
    "history": [{"role": "user", "content": "Hi"}],
    "reference": ["So."],
    "relevant_ids": {"a": 2},
    "answerable": True,
    "answer": "So.",
    "contexts": ["So it is."],
    "context_ids": ["a"],
    "latency_ms": "1.5 s",
    "cost": 0.5,
    "logprobs": [-0.5],
    "repeat": 1,
    "scores": {"tone": 1},
    "expected_intent": "ask",
    "expected_tools": [{"name": "find", "arguments": {"q": 1}}],
    "tool_calls": [{"name": "find", "arguments": '{"q": 1}', "result": "ok"}],
    "conversation_id": "c",
    "meta": {"topic": "x"},
}
CELLS = texts(
    """[ ] { } ( ) , ; | : ' " 0 1 000 . - e % $ ms s a True None nan np.str_( Document( = <"""
)


def read_cases(*arguments, **options):
    """Read a file as `evaluate` does, and check that what is read could be stored."""
    for draft in read_or_refused(read_drafts, open_workspace(), *arguments, **options) or ():
        assert_storable([[golden, dict(output)] for golden, output in draft.answered])


@fuzzed(CELLS | ODD_VALUES)
def test_a_cell(cell):
    kinds = "text id number amount milliseconds boolean texts references ids grades history label"
    for typed in (False, True):
        table = Table("cells", typed=typed)
        for kind in kinds.split():
            read = getattr(Cells(table), kind)
            assert_storable(read_or_refused(read, table.clean(cell), refusal=ValueError))


@fuzzed(
    st.lists(
        st.recursive(
            st.none() | st.booleans() | st.integers() | st.text(max_size=4),
            lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner),
            max_leaves=4,
        ),
        max_size=3,
    )
)
def test_a_literal_reads_back_as_python_and_as_json_wrote_it(value):
    assert structure_in(repr(value)) == structure_in(json.dumps(value)) == value


@fuzzed(damaged(DOCUMENTS))
def test_another_tools_export(document):
    Path("export.json").write_text(json.dumps(document))
    read_cases("export.json", None)


@fuzzed(damaged([[ROW, ROW | {"id": "2"}]]), st.booleans())
def test_rows_of_every_field(rows, is_golden_too):
    read_cases(rows, [ROW, ROW | {"id": "2"}] if is_golden_too else None)


@fuzzed(st.dictionaries(st.sampled_from([*ROW, "messages", "steps"]), CELLS, max_size=3))
def test_cells_of_a_spreadsheet(cells):
    with suppress(UnicodeEncodeError):
        write_rows([{"question": "Why?", "answer": "So."} | cells], Path("cases.csv"))
        read_cases("cases.csv", None)


@pytest.fixture(scope="module")
def containers(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("files") / f"a.{kind}" for kind in ("xlsx", "parquet", "csv")]
    for path in paths:
        write_rows([ROW], path)
    return {path.name: path.read_bytes() for path in paths}


@fuzzed(st.data())
def test_a_damaged_container(containers, data):
    name = data.draw(st.sampled_from(sorted(containers)))
    Path(name).write_bytes(data.draw(damaged_bytes([containers[name]])))
    read_cases(name, None)


@fuzzed(
    texts("answer meta topic history contexts golden. outputs. . [0] [-1] [*] 0 content :", 4),
    texts("question answer contexts latency_ms scores. expected_ tag ignore id : s lower lines", 3),
)
def test_a_column_map(column, field):
    read_cases([ROW], None, column_map=ColumnMap([(column, field)]))


RATING = {"run": "r", "id": "1", "reviewer": "ann", "criterion": "good", "value": 4}
RATINGS = [
    [RATING | {"comment": "Fine."}, RATING | {"reviewer": "bo", "value": 2, "probability": 0.5}],
    [{"id": "1", "ann": 4, "bo": "yes"}, {"id": "2", "ann": 3, "bo": "no"}],
    [{"question": "Why?", "answer": "So.", "rater": "ann", "tone": "4 - good", "true": "yes"}],
    [
        {
            "id": 1,
            "data": {"id": "1", "question": "Why?", "answer": "So."},
            "annotations": [
                {
                    "completed_by": {"email": "ann@example.com"},
                    "result": [
                        {"from_name": "good", "type": "rating", "value": {"rating": 4}},
                        {"from_name": "tone", "type": "choices", "value": {"choices": ["kind"]}},
                    ],
                }
            ],
        }
    ],
]


@pytest.fixture
def rated_run():
    rows = [{"id": key, "question": "Why?" * int(key), "answer": "So."} for key in "12"]
    return ragjury.evaluate(rows, name="r", metrics=["error_rate"])


@fuzzed(damaged(RATINGS))
def test_ratings(rated_run, ratings):
    Path("ratings.json").write_text(json.dumps(ratings))
    read_or_refused(ragjury.import_ratings, "ratings.json", "q", run=rated_run, dry_run=True)


PAGES = {
    "a.md": b"---\ntitle: T\n---\n# One\n\nText *here*.\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n- item\n",
    "a.html": b"<html><h1>One</h1><p>Text&amp;<br>here.<table><tr><td colspan=2>1</table></html>",
    "a.txt": "Wrapped text\nin lines.\n\n다음 문단.".encode(),
    "a.docx": docx(word_paragraph("Text")),
    "a.pdf": pdf(["Text here."]),
}


@fuzzed(st.data())
def test_a_document(data):
    name = data.draw(st.sampled_from(sorted(PAGES)))
    Path(name).write_bytes(data.draw(damaged_bytes([PAGES[name]])))
    paragraphs = read_or_refused(read_paragraphs, Path(name), name, []) or []
    assert_storable([passage.text for passage in cut_into_passages(name, paragraphs)])
