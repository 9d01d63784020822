import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragjury import InputError
from ragjury._readers import joining
from ragjury._readers.sheet import read_sheet
from ragjury._readers.source_format import SourceFormat


def read(source):
    pairing = joining.split(read_sheet(source, "the outputs"))
    return [golden | output for golden, output in pairing.rows]


def outputs_of(pairing):
    return {golden["id"]: output for golden, output in pairing.rows}


def joined(outputs, golden, only_answered=False):
    cases = joining.golden_rows(read_sheet(golden, "gold"))
    return joining.join(read_sheet(outputs, "out"), cases, "gold", only_answered=only_answered)


CSV = 'id,question,answer,relevant_ids,latency_ms,answerable\n007,수도는?,None,"d1,d2",1.5,true\n'
CASE = {
    "id": "007",
    "question": "수도는?",
    "answer": "None",
    "relevant_ids": {"d1": 1, "d2": 1},
    "latency_ms": 1.5,
    "answerable": True,
}
SAVED = {
    "plain": CSV,
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 without a mark": CSV.encode("utf-16-le"),
    "cp949": CSV.encode("cp949"),
    "crlf": CSV.replace("\n", "\r\n"),
    "decomposed": unicodedata.normalize("NFD", CSV),
    "title and empty rows": "My results\n\n" + CSV + ",,,,,\n\n",
    "other headers": CSV.replace("latency_ms", " Latency MS").replace("question", "QUESTION"),
    "yes": CSV.replace("true", "Yes"),
    "nul": CSV.replace("None", "No\0ne"),
    "pandas index": "," + CSV.replace("\n007", "\n0,007"),
    "semicolons": CSV.partition("\n")[0].replace(",", ";") + "\n007;수도는?;None;d1,d2;1,5;1\n",
    "tabs": CSV.partition("\n")[0].replace(",", "\t") + "\n007\t수도는?\tNone\td1;d2\t1.5\tTRUE\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_csv_reads_the_same_however_it_was_saved(write, content):
    assert read(write("a.csv", content)) == [CASE]


def test_windows_1252(write):
    path = write("a.csv", "id,answer\n1,“Café” à Zürich\n".encode("cp1252"))
    assert read(path)[0]["answer"] == "“Café” à Zürich"


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([CASE]),
        json.dumps([CASE], indent=2),
        json.dumps(CASE, indent=2),
        f"[\n{json.dumps(CASE)}\n]",
        json.dumps({"version": 1, "rows": [CASE]}, indent=1),
        "\n" + json.dumps(CASE) + "\r\n\r\n",
    ],
)
def test_json_shapes(write, content):
    assert read(write("a.json", content)) == [CASE]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('["a b", "c d"]', ["a b", "c d"]),
        ("['a b', \"c's d\"]", ["a b", "c's d"]),
        ("['a b' 'c d']", ["a b", "c d"]),
        ("['a b'\n 'c d']", ["a b", "c d"]),
        ("[1] A passage, with a comma", ["[1] A passage, with a comma"]),
        ("", []),
        ("x" * 140_000, ["x" * 140_000]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_lists_in_a_cell(cell, expected):
    pd.DataFrame({"id": [1], "contexts": [cell]}).to_csv("a.csv")
    assert read("a.csv")[0]["contexts"] == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("[2005.11400, 7]", ["2005.11400", "7"]),
        ("[007 008]", ["007", "008"]),
        ("[np.str_('a'), np.int64(7)]", ["a", "7"]),
        ("('a', 'b')", ["a", "b"]),
        ("(1, 2)", ["1", "2"]),
        ("[a, b]", ["a", "b"]),
    ],
)
def test_ids_in_a_cell(cell, expected):
    case = read(pd.DataFrame({"id": [1], "context_ids": [cell], "relevant_ids": [cell]}))[0]
    assert case["context_ids"] == list(case["relevant_ids"]) == expected


def test_in_json_and_dicts_a_text_is_one_text(write):
    rows = [{"id": 1, "context_ids": "Washington, D.C.", "reference": '["a", "b"]', "error": "[]"}]
    expected = {"id": "1", "context_ids": ["Washington, D.C."], "reference": ['["a", "b"]']}
    assert read(rows) == read(write("a.jsonl", rows)) == [expected]


def test_every_source_format_has_its_own_display_name():
    assert len({source_format.display_name for source_format in SourceFormat}) == len(SourceFormat)


def test_a_row_of_field_names_is_not_taken_for_the_header(write):
    path = write("a.csv", "id,answer,x,y\n1,a,b,c\n2,error,question,model\n")
    assert [case["answer"] for case in read(path)] == ["a", "error"]


def test_a_set_is_not_a_ranking():
    with pytest.raises(InputError, match="no order"):
        read([{"id": 1, "context_ids": {"a", "b"}}])


def test_a_dataframe_with_numpy_types_and_gaps():
    frame = pd.DataFrame(
        {
            "id": [7.0, 8.0],
            "answer": ["NA", None],
            "context_ids": [np.array([1, 2]), np.nan],
            "latency_ms": pd.array([3, pd.NA], dtype="Int64"),
            "who": [{"age": 30}, None],
        }
    ).set_index("id")
    assert read(frame) == [
        {
            "id": "7",
            "answer": "NA",
            "context_ids": ["1", "2"],
            "latency_ms": 3,
            "tags": {"who.age": "30"},
        },
        {"id": "8", "answer": "", "context_ids": []},
    ]


def test_a_number_is_read_by_the_files_own_decimal_mark(write):
    path = write("a.csv", "id;latency_ms\n1;1.234\n2;0,5\n3;1,234\n")
    assert [case["latency_ms"] for case in read(path)] == [1234, 0.5, 1.234]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,latency_ms\n1,5\n2,fast\n", "a.csv, row 3, column 'latency_ms': .*'fast'"),
        ("a.csv", "id,latency_ms\n1,-5\n", "row 2, column 'latency_ms': .*0 or more"),
        ("a.csv", "id,latency_ms\n1,inf\n", "row 2, column 'latency_ms'"),
        ("a.csv", 'id,latency_ms\n1,"1,234"\n', "could be 1234 or 1.234"),
        ("a.csv", "id,answer\n7,x\n7.0,y\n", "row 3, column 'id': '7' is also in row 2"),
        ("a.csv", "id,answer\n1,x\n,y\n", "row 3, column 'id': it is empty"),
        ("a.csv", "id,answer\n1,x,y\n", "row 2: 3 cells under a header of 2"),
        ("a.csv", 'id,answer\n1,"x\n2,y\n', "row 2: a quotation mark"),
        ("a.csv", "id,answer,answer\n1,x,y\n", "row 1, column 'answer': two columns"),
        ("a.csv", "id,answer,Answer\n1,x,y\n", "column 'Answer': it means the same"),
        ("a.csv", "id,contexts\n1,['cut\n", "row 2, column 'contexts'"),
        ("a.csv", "id,contexts\n1,['a' ... 'z']\n", "row 2, column 'contexts'"),
        (
            "a.csv",
            "id,answer,answerable\n1,x,maybe\n",
            "column 'answerable': expected true or false",
        ),
        ("a.csv", "id,question\n1,x\n", "needs something to evaluate"),
        ("a.csv", "answer\nx\n", "needs an id or a question"),
        ("a.csv", "id,answer\n", "a.csv has no rows"),
        ("a.csv", "id;cost;scores.f\n1;812.345;0,5\n", "could be 812345 or 812.345"),
        ("a.csv", "id,scores.f\n1,85%\n2,90\n", "row 3, column 'scores.f': only some"),
        ("a.csv", "id,context_ids\n1,[0 1 ... 999]\n", "row 2, column 'context_ids'"),
        ("a.csv", "id,answer,cost\n1,x,2\nTotal,,2\n", "row 3: this looks like a row of totals"),
        ("a.jsonl", '{"id": 1, "answer": "x"}\n{"id": 2,\n', "a.jsonl, row 2: not valid JSON"),
        ("a.jsonl", '{"id": 1, "answer": "x"}\n[1]\n', "row 2: expected an object"),
        ("a.jsonl", '{"id": 1, "answer": "x", "answer": "y"}', "'answer' appears twice"),
        ("a.jsonl", '{"id": 1, "answer": ["x"]}', "row 1, column 'answer': expected text"),
        ("a.jsonl", '{"id": 1, "scores": {"j": "good"}}', "row 1, column 'scores'"),
        ("a.jsonl", '{"id": 1, "answer": "x", "history": "hi"}', "column 'history'"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.xlsx", "not a workbook", "a.xlsx is not a workbook"),
        ("a.parquet", "not parquet", "a.parquet is not a Parquet file"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_named(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(name, content))


PIECES = [
    b"id",
    b"answer",
    b"contexts",
    b"scores",
    b"cost",
    b"\xff",
    b"\0",
    b"\xea\xb0\x80",
    b"1e999",
]
PIECES += [bytes([mark]) for mark in b",;\n\r\"'[]{}:1\\ "]


@given(
    st.sampled_from([b"", b"id,answer,contexts,scores,cost\n1,", b'{"id": 1, "contexts": ']),
    st.binary(max_size=40) | st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join),
    st.sampled_from(["a.csv", "a.json", "a.jsonl"]),
)
def test_any_bytes_give_cases_or_a_message(write, start, rest, name):
    try:
        outcome = [case["id"] for case in read(write(name, start + rest))]
    except InputError as error:
        outcome = name in str(error)
    assert outcome


GOLD = [{"id": 7, "question": "Q one?", "reference": "one"}, {"id": "007", "question": "Q two?"}]


def test_golden_and_output_rows_join_on_id_never_on_position():
    pairing = joined([{"id": "007", "answer": "two"}, {"id": 7.0, "answer": "one"}], GOLD)
    assert outputs_of(pairing) == {"7": {"answer": "one"}, "007": {"answer": "two"}}
    assert not pairing.notes


def test_without_ids_golden_and_output_rows_join_on_the_question():
    pairing = joined([{"question": "q  TWO?", "answer": "two"}], GOLD, only_answered=True)
    assert outputs_of(pairing) == {"007": {"answer": "two"}}


def test_rows_without_a_partner_are_counted_and_named():
    pairing = joined([{"id": 7, "answer": "one"}, {"id": "zz", "answer": "?"}], GOLD)
    assert outputs_of(pairing)["007"] == {"error": joining.NO_OUTPUT}
    assert pairing.notes == [
        "Left out 1 output with no golden case: 'zz'.",
        "Counted as failed: 1 golden case with no output: '007'.",
    ]


def test_joins_that_cannot_be_right_are_refused():
    with pytest.raises(InputError, match="No id in out is in gold"):
        joined([{"id": "zz", "answer": "?"}], GOLD)
    with pytest.raises(InputError, match="row 1, column 'question': 2 golden cases ask"):
        joined([{"question": "Q one?", "answer": "?"}], [*GOLD, {"id": 9, "question": "Q one?"}])


def test_likely_mix_ups_are_noted():
    gold = [{"id": 1, "question": "Why?", "relevant_ids": ["doc_1"]}]
    notes = joined([{"id": 1, "question": "How?", "context_ids": [1]}], gold).notes
    assert "different questions" in notes[0]
    assert "two id schemes" in notes[1]


def test_a_question_gets_the_same_id_in_every_file():
    rows = [{"question": "A?", "answer": "x"}, {"question": "B?", "answer": "y"}]
    assert read(rows) == read(rows[::-1])[::-1]
