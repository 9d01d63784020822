"""A golden case's expected calls, whose names and arguments must stay in step."""

import pytest

import ragjury
from ragjury import InputError
from ragjury._features.datasets import DatasetDraft, expected_call_lines, read_calls
from tests.support.agents import BOOK, CANCEL

CASES = [
    {"id": "a", "question": "Book?", "expected_tools": [{"name": "find"}, BOOK], "repeat": "1"},
    {"id": "b", "question": "Chat?", "expected_tools": []},
    {"id": "c", "question": "Find?", "expected_tools": ["find"]},
]


@pytest.fixture
def draft(workspace):
    ragjury.datasets.publish(CASES, name="gold")
    return DatasetDraft(workspace, "gold")


@pytest.mark.parametrize("case_id", "abc")
def test_another_edit_keeps_them(draft, case_id):
    before = draft.case(case_id)
    draft.edit(before, {"question": "Other?"})
    assert draft.case(case_id) == before | {"question": "Other?"}


def test_typed_calls_replace_the_names_and_the_arguments(draft):
    assert read_calls(expected_call_lines(draft.case("a"))) == CASES[0]["expected_tools"]

    draft.edit(draft.case("a"), {"expected_tools": read_calls(['cancel {"booking": "007"}', ""])})
    assert draft.case("a")["reference_tool_calls"] == [CANCEL]
    assert draft.case("a")["expected"] == {"tools": ["cancel"]}

    draft.edit(draft.case("a"), {"expected_tools": read_calls(["find"])})
    assert "reference_tool_calls" not in draft.case("a")
    with pytest.raises(InputError, match="arguments of 'find' are not JSON"):
        read_calls(["find {city: Oslo}"])


def test_the_difference_names_the_argument(draft, cli):
    changed = BOOK | {"arguments": BOOK["arguments"] | {"city": "Bergen"}}
    added = [{"id": "a", "expected_tools": ["find", changed]}]
    ragjury.datasets.publish(added, name="gold", add=True)
    assert 'book.city: "Oslo" -> "Bergen"' in str(ragjury.datasets.diff("gold"))


@pytest.mark.parametrize("extension", [".jsonl", ".csv", ".xlsx", ".parquet"])
def test_an_export_is_the_same_version(draft, extension):
    ragjury.datasets.export("gold", f"gold{extension}")
    ragjury.datasets.publish(f"gold{extension}")
    assert draft.next_number() == 2
