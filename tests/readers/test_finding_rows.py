"""Finding the rows of a file: the header, the sheet, and the list in a JSON document."""

import json
import re

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ragjury
from ragjury import InputError
from ragjury._readers.columns.names import is_column_name
from ragjury._readers.containers.header import find_header

ROWS = [
    {"question": "When?", "answer": "At six.", "reference": "At six."},
    {"question": "Where?", "answer": "Here.", "reference": "There."},
]
FRAME = pd.DataFrame(ROWS)
OWN_HEADER = ["Nr", "Kunde", "Maschine", "Zustand"]
OWN_ROWS = [[f"0{n}", f"Frage {n}?", f"Antwort {n}", "error" if n == 2 else "ok"] for n in range(5)]
OWN_COLUMNS = {"Nr": "id", "Maschine": "answer"}


def cases(source, **options):
    preview = ragjury.preview(source, **options)
    assert preview["error"] is None
    return [{name: case.get(name) for name in ROWS[0]} for case in preview["first_cases"]]


def workbook(name, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


DOCUMENTS = {
    "a wrapper key": {"id": "run-1", "model": "m", "results": ROWS, "totals": {"n": 2}},
    "two wrapper keys": {"report": {"meta": {"by": "me"}, "questions": ROWS}},
    "beside another list": {"models": [{"name": "a"}, {"name": "b"}, {"name": "c"}], "rows": ROWS},
    "a list of lists": [list(FRAME.columns), *FRAME.to_numpy().tolist()],
    "lists by column": FRAME.to_dict("list"),
    "lists beside a constant": FRAME.to_dict("list") | {"model": "m"},
    "rows by their ids": {"first": ROWS[0], "second": ROWS[1]},
    "rows inside rows": [{"id": "doc", "title": "Pool", "qa_pairs": ROWS}],
    "a wrapper in each row": {"rows": [{"row_idx": 0, "row": row} for row in ROWS]},
} | {
    f"pandas' {orient}": json.loads(FRAME.to_json(orient=orient))
    for orient in ("split", "table", "columns", "index")
}


@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_the_rows_of_a_json_document_are_found(write, document):
    assert cases(write("a.json", json.dumps(document, indent=1))) == ROWS


def test_objects_that_follow_each_other_are_rows(write):
    assert cases(write("a.json", "\n".join(json.dumps(row, indent=2) for row in ROWS))) == ROWS


def test_python_takes_a_dict_of_lists():
    assert cases(FRAME.to_dict("list")) == ROWS
    with pytest.raises(InputError, match="different lengths: 'question' has 2, 'answer' has 1"):
        ragjury.evaluate({"question": ["A?", "B?"], "answer": ["a"]})


def test_one_row_is_not_taken_for_a_wrapper(write):
    row = {"query": "When?", "response": "At six.", "steps": [{"id": 1, "input": "x"}]}
    assert cases(write("a.json", json.dumps(row)))[0]["answer"] == "At six."


def test_one_row_with_a_number_for_its_answer_is_still_one_row(write):
    row = {"id": 1, "answer": 6, "steps": [{"id": 7, "model": "m", "cost": 1}]}
    assert cases(write("a.json", json.dumps(row)))[0]["answer"] == "6"


def test_answers_by_their_ids(write):
    golden = [row | {"id": f"q{n}"} for n, row in enumerate(ROWS)]
    write("a.json", json.dumps({"q0": "At six.", "q1": "Here."}))
    assert cases("a.json", golden=golden) == ROWS


def test_of_two_lists_of_rows_either_can_be_read(write):
    write("a.json", json.dumps({"before": ROWS[:1], "after": ROWS}))
    assert "not the rows in 'after'" in ragjury.preview("a.json")["warnings"][0]["text"]
    assert cases("a.json", sheet="after") == ROWS


@pytest.mark.parametrize(
    "above",
    [
        [],
        [["Bot evaluation, March"], []],
        [["Model", "small"], ["Date", "2026-03-01"]],
        [["Input", None, "Output", None]],
    ],
    ids=["nothing", "a title", "settings", "merged headings"],
)
@pytest.mark.parametrize("extension", [".xlsx", ".csv"])
def test_a_header_of_unknown_names_is_found(above, extension):
    grid = [*above, OWN_HEADER, *OWN_ROWS]
    if extension == ".csv":
        pd.DataFrame(grid).to_csv("a.csv", header=False, index=False, sep=";")
    else:
        workbook("a.xlsx", Results=grid)
    (file,) = ragjury.preview(f"a{extension}")["files"]
    assert [column["column"] for column in file["columns"]] == OWN_HEADER
    assert (file["header_row"], file["rows"]) == (len(above) + 1, 5)


CELLS = st.sampled_from(["error", "model", "id", "question", "answer", "cost", "ok", "7", "Why?"])


@given(st.lists(st.tuples(st.integers(0, 99), CELLS, CELLS, CELLS), min_size=1, max_size=8))
def test_no_row_of_data_is_taken_for_the_header(rows):
    assert find_header([OWN_HEADER, *rows], is_column_name) == 0


def test_the_sheet_with_the_rows_is_read_and_not_the_cover():
    legend = [["Column", "Meaning"], ["Nr", "The ticket"], ["Kunde", "What was asked"]]
    old = [OWN_HEADER, *OWN_ROWS[:2]]
    workbook(
        "a.xlsx", ["Old"], Cover=[["About"], ["By us"]], Old=old, Key=legend, New=old + OWN_ROWS[2:]
    )
    (file,) = ragjury.preview("a.xlsx")["files"]
    assert (file["sheet"], file["rows"]) == ("New", 5)


def test_each_sheet_can_become_a_run(cli):
    workbook("bot.xlsx", v1=[OWN_HEADER, *OWN_ROWS[:2]], v2=[OWN_HEADER, *OWN_ROWS])
    first = ragjury.evaluate("bot.xlsx", columns=OWN_COLUMNS)
    assert (first.name, len(first)) == ("bot", 2)
    assert "--sheet v2" in " ".join(first.notes)
    for sheet in ("V2", 2):
        assert len(ragjury.evaluate("bot.xlsx", columns=OWN_COLUMNS, sheet=sheet)) == 5
    assert len(ragjury.load_run("bot v2")) == 5
    assert "It has 'v1', 'v2'." in cli("evaluate", "bot.xlsx", "--sheet", "v3", status=2).stderr


def test_the_golden_set_may_be_another_sheet_of_the_same_workbook(cli):
    gold = [["note"], ["Frage", "Soll"], ["When?", "At six."]]
    workbook("a.xlsx", out=[["question", "answer"], ["When?", "At six."]], gold=gold)
    options = [
        "--golden-sheet=gold",
        "--golden-header-row=2",
        "--map=Frage=question,Soll=reference",
    ]
    run = cli("evaluate", "a.xlsx", "--sheet=out", "--golden=a.xlsx", *options, "--json")
    assert run["metrics"]["exact_match"]["value"] == 1
    assert cli("dataset", "import", "a.xlsx", "--sheet=gold", options[2], "--json")["cases"] == 1


def test_the_header_row_decides(write):
    write("a.csv", "question,answer\nFrage,Antwort\nWann?,Um sechs.\n")
    columns = {"Frage": "question", "Antwort": "answer"}
    assert cases("a.csv", header_row=2, columns=columns)[0]["answer"] == "Um sechs."


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.csv", {"header_row": 9}, "row 9: it is empty, so it cannot be the header"),
        ("a.csv", {"header_row": 3}, "has no rows below its header, row 3"),
        ("a.csv", {"header_row": 0}, "a whole number from 1"),
        ("a.csv", {"sheet": "x"}, "is one table, so there is no sheet to choose"),
        ("a.jsonl", {"header_row": 1}, "is not a spreadsheet"),
        (ROWS, {"sheet": "x"}, "can only be chosen in a file"),
    ],
)
def test_a_layout_that_cannot_be_is_refused(write, name, options, message):
    FRAME.to_csv("a.csv", index=False)
    write("a.jsonl", ROWS)
    with pytest.raises(InputError, match=message):
        ragjury.evaluate(name, **options)


def test_columns_with_the_same_name_or_none_are_kept_apart(write):
    write("a.csv", "id,answer,Notes,Notes,\n1,x,first,second,stray\n")
    (file,) = ragjury.preview("a.csv")["files"]
    assert {column["column"]: column["use"] for column in file["columns"][2:]} == {
        "Notes": "tag",
        "Notes (2)": "tag",
        "Unnamed: 4": "left_out",
    }


def test_settings_with_known_names_above_the_header_are_skipped(write):
    write("a.csv", "Model,small,Prompt,short\nid,question,answer,notes\n1,When?,At six.,fine")
    assert cases("a.csv") == [{"question": "When?", "answer": "At six.", "reference": None}]


def test_a_workbook_with_both_halves_leads_to_each(cli):
    gold = [["No.", "Question", "Correct answer", "Source docs"], [1, "When?", "At six.", "d1"]]
    passages = json.dumps([{"id": "d1", "text": "The pool opens at six."}])
    out = [["No.", "Asked on", "Reply", "Retrieved"], [1, "2026-03-01", "At six.", passages]]
    workbook("a.xlsx", Cover=[["Project", "Pool"], ["By", "Us"]], Golden=gold, Outputs=out)
    refused = cli("evaluate", "a.xlsx", status=2).stderr
    assert re.findall(", add (.*)", refused) == ["--sheet Outputs"]
    refused = cli("evaluate", "a.xlsx", "--sheet=Outputs", status=2).stderr
    assert re.findall(", add (.*)", refused) == ["--map No.=id --map Retrieved=contexts"]

    options = {"sheet": "Outputs", "columns": {"No.": "id", "Retrieved": "contexts"}}
    assert "If another sheet" in " ".join(ragjury.preview("a.xlsx", **options)["notes"])
    both = ragjury.preview("a.xlsx", "a.xlsx", golden_sheet="Golden", **options)
    assert [file["sheet"] for file in both["files"]] == ["Outputs", "Golden"]
    assert both["first_cases"][0]["context_ids"] == ["d1"]


def test_a_row_of_data_that_is_named_as_the_header_gets_no_mapping(write, cli):
    write("a.csv", "Nr,Bot said\n1,It is at six.\n2,It is at ten.\n")
    refused = cli("evaluate", "a.csv", "--header-row=2", status=2).stderr
    assert "That row looks like data" in refused
    assert ", add --map" not in refused
