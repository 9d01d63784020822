"""An agent's messages and calls, in files of every kind, and columns that only have their names."""

import json

import pandas as pd
import pytest

import ragjury
from ragjury import InputError
from ragjury._readers.events import read_record
from tests.support.agents import BOOK, CANCEL, agent_rows, conversation
from tests.support.reading import has, read

USER, ASSISTANT = ({"role": role} for role in ("user", "assistant"))
CHAT = [
    USER | {"content": "Capital of Norway?"},
    ASSISTANT | {"content": "Oslo."},
    USER | {"content": "How large is it?"},
    ASSISTANT | {"content": "700,000 people."},
]


def test_a_conversation_gives_the_other_fields():
    cases, notes = read(agent_rows())

    assert has(
        cases[1],
        id="book",
        repeat=1,
        question="Hi. Oslo, please.",
        answer="book 1 is done.",
        history=None,
        tool_calls=[{"name": "book", "arguments": BOOK["arguments"] | {"city": "Bergen"}}],
        predicted_tools=["book"],
        expected_tools=["book"],
        reference_tool_calls=[BOOK],
    )
    assert len(cases[1]["steps"]) == 7
    assert "4 rows: 2 cases, 2 repeats each" in notes
    assert ragjury.preview(agent_rows())["warnings"] == []


@pytest.mark.parametrize("spell", [json.dumps, repr])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet"])
def test_cells_of_json_or_python_give_the_same(name, spell):
    frame = pd.DataFrame(agent_rows())
    for column in ("messages", "expected_tools", "scores"):
        frame[column] = frame[column].map(spell)
    frame = frame.rename(columns={"messages": "Messages", "expected_tools": "Expected Tools"})
    writers = {"a.csv": frame.to_csv, "a.xlsx": frame.to_excel, "a.parquet": frame.to_parquet}
    writers[name](name, index=False)

    assert read(name)[0] == read(agent_rows())[0]


def test_the_nulls_that_parquet_fills_in_are_no_arguments():
    calls = [{"name": "book", "arguments": {"trip": {"city": "Oslo"}}}, CANCEL]
    rows = [
        {"id": number, "messages": CHAT, "tool_calls": [call], "expected_tools": [call]}
        for number, call in enumerate(calls)
    ]
    pd.DataFrame(rows).to_parquet("a.parquet")

    assert read("a.parquet")[0] == read(pd.read_parquet("a.parquet"))[0] == read(rows)[0]


@pytest.mark.parametrize(
    "call",
    [
        CANCEL,
        {"name": "cancel", "arguments": '{"booking": "007"}'},
        {"type": "function", "function": {"name": "cancel", "arguments": '{"booking": "007"}'}},
        {"type": "tool_use", "id": "1", "name": "cancel", "input": {"booking": "007"}},
        {"type": "tool_call", "id": "1", "name": "cancel", "args": {"booking": "007"}},
    ],
)
def test_each_form_of_a_call(call):
    rows = [
        {"id": 1, "tool_calls": [call], "expected_tools": ["find", call]},
        {"id": 2, "tool_calls": None, "expected_tools": []},
    ]
    (first, second), _ = read(rows)

    assert has(
        first,
        tool_calls=[CANCEL],
        steps=[{"type": "tool_call"} | CANCEL],
        predicted_tools=["cancel"],
        expected_tools=["find", "cancel"],
        reference_tool_calls=[{"name": "find"}, CANCEL],
    )
    assert has(second, tool_calls=[], predicted_tools=[], expected_tools=[])


def test_names_alone_are_read_as_before():
    (case,), _ = read([{"id": 1, "expected_tools": ["a"], "predicted_tools": ["b"]}])
    assert case == {"id": "1", "expected_tools": ["a"], "predicted_tools": ["b"]}


def test_a_rows_own_fields_win():
    row = {"question": "Q?", "answer": "A", "predicted_tools": ["x"]} | agent_rows()[0]
    (case,), _ = read([row])
    assert has(case, question="Q?", answer="A", predicted_tools=["x"], tool_calls=[BOOK])


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("messages", "12"),
        ("messages", ["hello", "bye"]),
        ("steps", "3"),
        ("tool_calls", "2"),
        ("tool_calls", "many"),
        ("repeat", "yes"),
        ("reference_tool_calls", "none yet"),
    ],
)
def test_a_column_that_holds_something_else_stays_a_tag(column, value):
    rows = [{"id": 1, "question": "Q?", "answer": "A", "reference": "A", column: value}]
    run = ragjury.evaluate(rows)

    assert run.cases()[column].tolist() == [value] == [run.case("1").get(column)]
    assert not any(name.startswith(("tool", "step", "agent")) for name in run.metrics)
    assert set(run.summary(by=column).index.get_level_values("slice")) == (
        set(value) if isinstance(value, list) else {value}
    )
    assert read_record(rows[0]).output["tags"] == {column: value}
    assert ragjury.preview(rows)["warnings"] == []


def test_a_tag_named_steps_is_still_a_label():
    (case,), _ = read([{"id": 1, "answer": "A", "steps": "few", "expected_steps": "many"}])
    assert case["predicted_steps"] == "few"


def test_a_bad_cell_is_named():
    rows = agent_rows()
    rows[2]["messages"][1] = {"role": "narrator", "content": "Once"}
    with pytest.raises(InputError, match=r"row 3, column 'messages'.*narrator"):
        read([{key: row[key] for key in ("id", "repeat", "messages")} for row in rows])
    # With an answer of its own, the file is of use without that column.
    cases, notes = read([row | {"answer": "A"} for row in rows])
    assert "'messages' is not read as messages because of row 3" in notes
    assert "steps" not in cases[0]

    with pytest.raises(InputError, match=r"row 1, column 'expected_tools'.*has no name"):
        read([{"id": 1, "answer": "A", "expected_tools": [{"arguments": {}}]}])


def test_a_list_that_a_spreadsheet_cut_short_is_named(write):
    cell = json.dumps(CHAT)[:60].replace('"', '""')
    with pytest.raises(InputError, match=r"row 2, column 'messages'.*starts as a list"):
        read(write("a.csv", f'id,messages\n1,"{cell}"\n'))


def test_columns_under_other_names_are_mapped():
    row = {"task": "t", "try": 2, "log": CHAT, "gold": [CANCEL], "session": 7.0}
    names = {"log": "messages", "gold": "expected_tools", "session": "conversation_id"}
    (case,), _ = read([row], task="id", **names, **{"try": "repeat"})
    assert has(case, repeat=2, conversation_id="7", reference_tool_calls=[CANCEL])


def test_a_chat_without_tools_is_its_last_turn_unless_mapped_whole():
    (turn,), notes = read([{"turns": CHAT}])
    assert has(turn, question="How large is it?", answer="700,000 people.", history=CHAT[:2])
    assert "turns=messages:whole" in notes

    (whole,), _ = read([{"turns": CHAT}], turns="messages:whole")
    assert has(whole, question="Capital of Norway?", history=None)


def test_a_turn_has_only_its_own_calls():
    first = conversation("Book Oslo.", "book", {})[:-1]
    rows = [
        {"id": 1, "conversation_id": "c", "messages": first},
        {"id": 2, "conversation_id": "c", "messages": [*first, *CHAT[2:]]},
    ]
    cases, _ = read(rows)
    assert [case["predicted_tools"] for case in cases] == [["book"], []]


def test_a_request_beside_its_answer_is_no_record_of_calls():
    (case,), _ = read([{"messages": CHAT[:3], "answer": "Large."}])
    assert has(
        case, question="How large is it?", answer="Large.", history=CHAT[:2], tool_calls=None
    )


@pytest.mark.parametrize("ids", [{}, {"id": "a"}])
def test_golden_messages_that_end_in_a_question_join_the_whole_conversation(ids):
    called = conversation("", "look_up", {})[4:6]
    golden = [ids | {"messages": CHAT[:3], "reference": "700,000"}]
    (case,), _ = read([ids | {"messages": [*CHAT[:3], *called, CHAT[3]]}], golden)
    assert has(
        case,
        question="How large is it?",
        history=CHAT[:2],
        reference=["700,000"],
        answer="700,000 people.",
        predicted_tools=["look_up"],
    )


def test_a_golden_conversation_expects_its_reply_and_its_calls():
    golden = [{"id": "a", "messages": conversation("Cancel.", "cancel", CANCEL["arguments"])}]
    (case,), _ = read([{"id": "a", "answer": "No."}], golden)
    assert has(case, question="Cancel.", reference=["It is booked."], reference_tool_calls=[CANCEL])


@pytest.mark.slow
def test_the_libraries_own_objects_are_messages():
    from langchain_core.messages import HumanMessage, ToolMessage
    from openai.types.chat import ChatCompletionMessage

    call = {"id": "1", "type": "function", "function": {"name": "a", "arguments": "{}"}}
    messages = [
        HumanMessage("Go."),
        ChatCompletionMessage(role="assistant", tool_calls=[call]),
        ToolMessage("Gone", tool_call_id="1"),
    ]
    (case,), _ = read([{"messages": messages}])
    ragjury.streams.create("chat")
    stream = ragjury.Stream("chat")
    stream.log(messages=messages)
    stream.flush()

    assert case["steps"][1] == {"type": "tool_call", "name": "a", "arguments": {}, "result": "Gone"}
    assert ragjury.load_run("chat").cases()["steps"].tolist() == [case["steps"]]


def test_a_file_of_one_conversation_is_one_row(write):
    (case,), _ = read(write("a.jsonl", agent_rows()[:1]))
    assert case["id"] == "book"


def test_a_logged_record_has_the_same_fields():
    record = read_record(agent_rows()[1] | {"topic": "trips"})

    assert record.golden["question"] == "Hi. Cancel 007."
    assert record.golden["reference_tool_calls"] == record.output["tool_calls"] == [CANCEL]
    assert record.output["tags"] == {"topic": "trips", "repeat": "0"}


@pytest.mark.slow
@pytest.mark.parametrize("extension", [".jsonl", ".json", ".csv", ".xlsx", ".parquet", "frame"])
def test_an_export_gives_the_same_run(extension):
    rows = agent_rows()
    # It is too long for a workbook's cell, and has spaces wherever it may be cut.
    rows[0]["messages"][5]["content"] = "😀" + " " * 50_000 + "end"
    rows[1]["messages"][4]["tool_calls"][0]["function"]["arguments"] = '{"booking": '
    rows += [{"id": "talk", "repeat": 0, "messages": CHAT, "expected_tools": []}]
    rows += [{"id": "names", "repeat": 0, "tool_calls": ["a"], "expected_tools": ["a", "b"]}]
    run = ragjury.evaluate(rows)
    source = run.cases() if extension == "frame" else run.export(f"run{extension}").file

    def fields(case):
        return {name: value for name, value in case.items() if not name.startswith("scores.")}

    assert list(map(fields, read(source)[0])) == list(map(fields, read(rows)[0]))
    assert run.cases().loc["book", "expected_tools"].tolist() == [[BOOK], [BOOK]]
    assert set(run.scores()["repeat"]) == {0, 1}


@pytest.mark.slow
def test_masking_keeps_right_calls_right_and_wrong_ones_wrong():
    expected = {"to": "ann@example.com", "phone_number": "5550123456", "card": 4111111111111111}
    result = json.dumps({"phone_number": "5550123456", "owner": "ann@example.com"})
    rows = [
        {
            "id": number,
            "conversation_id": address,
            "messages": conversation(f"Mail {address}", "mail", expected | {"to": address}, result),
            "expected_tools": [{"name": "mail", "arguments": expected}],
        }
        for number, address in enumerate(["ann@example.com", "bob@example.com"])
    ]
    cases = ragjury.evaluate(rows, mask_pii=True).cases()

    stored = cases.to_json()
    assert not any(text in stored for text in ("example.com", "5550123456", "4111111111111111"))
    assert (cases["tool_calls"] == cases["expected_tools"]).tolist() == [True, False]
    assert cases["conversation_id"].is_unique


@pytest.mark.parametrize("ending", [[ASSISTANT | {"content": ""}], []])
def test_a_chat_that_went_unanswered_changes_no_other_and_is_wrong(ending):
    chats = [CHAT, CHAT, CHAT[:3] + ending]
    cases, _ = read([{"id": n, "messages": chat} for n, chat in enumerate(chats)])
    assert {case["question"] for case in cases} == {"How large is it?"}
    assert [case.get("answer") or "" for case in cases] == ["700,000 people."] * 2 + [""]


def test_messages_before_a_rows_own_question_do_not_answer_it():
    row = {"id": "a", "question": "And Italy?", "messages": CHAT[:2]}
    answered = {"id": "b", "question": "And Spain?", "answer": "Madrid."}
    assert read([row | {"answer": ""}, answered])[0][0]["answer"] == ""

    golden = [row | {"relevant_ids": ["it"]}]
    assert ragjury.evaluate([{"id": "a", "answer": "Rome."}], golden).case("a").reference is None


@pytest.mark.parametrize(
    ("expected", "called"), [("search, book", "search;book"), ("none", ""), ("None", "none")]
)
def test_tools_are_read_as_people_type_them(write, expected, called):
    path = write(
        "run.csv", f'id,expected_tools,predicted_tools\na,"{expected}","{called}"\nb,pay,pay\n'
    )
    assert ragjury.evaluate(path).metrics["tool_call.f1"].value == 1


def test_expected_arguments_under_another_key_are_read_or_named():
    row = {"id": "a", "tool_calls": [{"name": "weather", "arguments": {"city": "Oslo"}}]}
    known = ragjury.evaluate([row | {"expected_tools": [{"name": "weather", "inputs": {"c": 1}}]}])
    assert known.metrics["tool_call.f1"].value == 0
    _, notes = read([row | {"expected_tools": [{"name": "weather", "city": "Rome"}]}])
    assert "has 'city' but no 'arguments'" in str(notes)


def test_an_expected_null_is_matched_by_a_null():
    calls = [{"name": "a", "arguments": {"x": None}}, {"name": "b", "arguments": {"x": 1}}]
    run = ragjury.evaluate([{"id": "a", "tool_calls": calls, "expected_tools": calls[:1]}])
    assert run.metrics["tool_call.recall"].value == 1


@pytest.mark.parametrize("column", ["success", "reward"])
def test_an_agents_outcome_may_be_a_plain_column_and_survives_an_export(column):
    rows = [{"id": n, "tool_calls": [BOOK], column: n % 2 == 0} for n in range(4)]
    run = ragjury.evaluate(rows)
    assert run.to_dict()["primary"] == [f"imported.{column}"]
    run.export("run.jsonl")
    assert ragjury.evaluate("run.jsonl").to_dict()["primary"] == [f"imported.imported.{column}"]
