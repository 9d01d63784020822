"""Rows that are attempts at one case: how they are joined, counted, stored and refused."""

import json

import pytest

import ragjury
from ragjury import InputError
from tests.support.agents import BOOK, CANCEL, agent_rows
from tests.support.reading import read

GOLDEN = [
    {"id": "a", "question": "When?", "reference": "Six"},
    {"id": "b", "question": "Where?", "reference": "Here"},
]


def addresses(cases):
    return [(case["id"], case.get("repeat")) for case in cases]


def test_repeats_join_a_golden_set_in_any_order_and_number():
    outputs = [
        {"id": key, "repeat": n, "answer": "Six"} for key, n in [("a", 7), ("b", 1), ("a", 2)]
    ]
    cases, notes = read(outputs, GOLDEN)

    assert addresses(cases) == [("a", 2), ("a", 7), ("b", 1)]
    assert "3 rows: 2 cases, 1 to 2 repeats each" in notes


def test_answers_to_one_golden_question_are_numbered():
    outputs = [{"question": text, "answer": "A"} for text in ("When?", "Where?", "when? ")]
    assert addresses(read(outputs, GOLDEN)[0]) == [("a", 0), ("a", 1), ("b", 0)]


def test_a_file_without_ids_keeps_them_and_joins_its_own_dataset(write):
    rows = [{"question": "When?", "answer": text, "reference": "Six"} for text in ("Six", "Ten")]
    first = ragjury.evaluate(write("first.jsonl", rows))
    second = ragjury.evaluate(rows, "first")

    assert list(first.cases().index) == list(second.cases().index)
    assert first.cases().index.is_unique
    assert "2 rows: 1 case, 2 repeats each" in read(rows)[1]
    assert "its own case" not in read(rows)[1]


@pytest.mark.parametrize(
    ("repeats", "message"),
    [
        ([0, None], r"row 2, column 'repeat': it is empty, but 'a' is also in row 1"),
        ([None, 1], r"row 1, column 'repeat': it is empty, but 'a' is also in row 2"),
        ([1, 1.0], r"row 2, column 'repeat': repeat 1 of 'a' is also in row 1"),
        ([None, None], r"'a' is also in row 1.*number them in a column named repeat"),
        ([0, "again"], r"'repeat' cannot tell them apart.*row 2.*'again'"),
    ],
)
@pytest.mark.parametrize("golden", [None, GOLDEN])
def test_repeats_that_cannot_be_told_apart_are_refused(repeats, message, golden):
    with pytest.raises(InputError, match=message):
        read([{"id": "a", "repeat": repeat, "answer": "A"} for repeat in repeats], golden)


def test_repeats_share_what_is_expected_and_must_not_contradict():
    rows = agent_rows()
    del rows[0]["expected_tools"]
    assert read(rows)[0][0]["reference_tool_calls"] == [BOOK]

    rows[0]["expected_tools"] = [BOOK | {"arguments": {}}]
    with pytest.raises(InputError, match="row 3, column 'expected_tools': row 1 is a repeat"):
        read(rows)


def test_every_wording_of_the_same_tasks_is_one_dataset(write):
    seeded = [row | {"seed": number} for number, row in enumerate(agent_rows())]
    seen = []

    @ragjury.metric
    def tags(case):
        seen.append(dict(case.tags))
        return 1.0

    ragjury.evaluate(write("v1.jsonl", seeded), metrics=[tags])
    second = ragjury.evaluate(agent_rows("Hello!"), name="v2")
    ragjury.evaluate(agent_rows("Hey."), "v1", name="v3")

    assert {"repeat": "1", "seed": "2"} in seen
    assert ragjury.datasets.list().to_frame()["cases"].tolist() == [2]
    assert list(ragjury.datasets.load("v1").columns) == ["question", "expected_tools"]
    assert second.cases()["question"].str.startswith("Hello!").all()


def test_other_tasks_under_the_same_ids_are_another_dataset(write):
    ragjury.evaluate(write("v1.jsonl", agent_rows()))
    other = [row | {"expected_tools": [row["id"]]} for row in agent_rows("Hello!")]
    ragjury.evaluate(write("v2.jsonl", other))
    assert len(ragjury.datasets.list().to_frame()) == 2


def test_a_runs_file_is_a_golden_set_with_each_case_once():
    ragjury.datasets.publish(agent_rows(), name="tasks")
    assert ragjury.datasets.load("tasks").to_dict("list") == {
        "question": ["Hi. Book Oslo.", "Hi. Cancel 007."],
        "expected_tools": [[BOOK], [CANCEL]],
    }


def test_scoring_against_a_new_version_keeps_every_repeat(write, cli):
    ragjury.evaluate(write("v1.jsonl", agent_rows()))
    ragjury.evaluate(agent_rows("Hello!"), name="v2")
    ragjury.datasets.publish([{"id": "book", "expected_tools": ["fly"]}], name="v1", add=True)
    cli("score", "v2", "--golden", "v1@2")

    cases = ragjury.load_run("v2@2").cases()
    assert cases["repeat"].tolist() == [0, 1, 0, 1]
    assert cases["expected_tools"].tolist() == [["fly"], ["fly"], [CANCEL], [CANCEL]]
    assert cases["question"].tolist() == ragjury.load_run("v2").cases()["question"].tolist()


@pytest.mark.slow
def test_the_airline_file(public_data):
    path = public_data / "agents" / "airline-gpt-4o.jsonl"
    preview = ragjury.preview(path)
    assert (preview.cases, preview.distinct_cases, preview.warnings) == (200, 50, [])

    steps = [step for case in read(path)[0] for step in case["steps"]]
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    results = [m["content"] for row in rows for m in row["messages"] if m["role"] == "tool"]
    assert sorted(step["result"] for step in steps if "name" in step) == sorted(results)


def turns_saying_yes(conversations, **fields):
    return [
        {"conversation_id": f"c{n}", "question": question, "reference": f"{question} {n % 2}"}
        | {name: value(question, n) for name, value in fields.items()}
        for n in conversations
        for question in (f"Book {n}?", "Yes")
    ]


def test_turns_with_the_same_words_are_told_apart_by_their_conversation():
    def answer(question, n):
        return f"{question} {n % 2}" if n < 3 else "No"

    ragjury.evaluate(turns_saying_yes(range(6), answer=answer), name="forwards")
    backwards = turns_saying_yes(reversed(range(6)), answer=answer)
    ragjury.evaluate(backwards, name="backwards")
    assert ragjury.compare("forwards", "backwards")["metrics"]["exact_match"]["ties"] == 12

    outputs = [{key: row[key] for key in row if key != "reference"} for row in backwards]
    assert ragjury.evaluate(outputs, turns_saying_yes(range(6))).metrics["exact_match"].value == 0.5


@pytest.mark.parametrize("name", ["N/A", "null", "-"])
def test_a_placeholder_is_no_conversation(name):
    rows = [{"id": n, "conversation_id": name, "answer": "a", "reference": "a"} for n in range(8)]
    assert ragjury.evaluate(rows).metrics["exact_match"].units == 8


def test_the_notes_count_conversations_and_tell_of_turns_out_of_order():
    rows = [{"id": n, "conversation_id": "c", "turn": 2 - n, "answer": "a"} for n in range(2)]
    (note,) = [note for note in ragjury.evaluate(rows).notes if "conversation" in note]
    assert note.startswith("2 turns in 1 conversation.")
    assert "not that of the column 'turn'" in note


@pytest.mark.parametrize(
    ("case", "number", "remedy"),
    [
        ("task_id", "trial", "--map task_id=id --map trial=repeat"),
        ("session_id", "level", "--map session_id=conversation_id"),
    ],
)
def test_other_names_for_repeats_and_conversations_get_a_warning(cli, write, case, number, remedy):
    lines = [f"{n // 2},{n % 2},Wording {n}?,Six" for n in range(6)]
    path = write("run.csv", "\n".join([f"{case},{number},question,answer", *lines]))
    result = cli("evaluate", path)
    assert remedy in result.stdout + result.stderr


def test_repeats_from_two_models_are_pointed_out():
    rows = [{"question": "When?", "answer": "Six", "model": model} for model in "AB"]
    assert any("the models 'A'" in note for note in ragjury.evaluate(rows).notes)


def test_a_case_with_no_output_fails_every_attempt():
    outputs = [{"id": "a", "repeat": n, "answer": "Six"} for n in range(3)]
    assert ragjury.evaluate(outputs, GOLDEN).show().repeats["exact_match"]["pass_all"] == [0.5] * 3
