"""The shapes in which a target may give its reply."""

import pytest

import ragjury
from tests.support.live import ONE_QUESTION, SECRET, only_case, stored_cases
from tests.support.live_server import serving


@pytest.mark.parametrize(
    ("reply", "ids"),
    [
        (
            {"answer": "A", "sources": [{"text": "t"}, {"id": "d1", "text": "u"}]},
            ["(no id 1)", "d1"],
        ),
        ({"answer": "A", "sources": ["d1"]}, ["d1"]),
        ({"response": "A", "context": [1, 2], "doc_ids": [7]}, ["7"]),
        (
            {
                "messages": [{"role": "assistant", "content": "A"}],
                "documents": [({"id": "d1"}, 0.5)],
            },
            ["d1"],
        ),
    ],
)
def test_the_shapes_of_replies(reply, ids):
    case = only_case(lambda question: reply)
    assert (case["answer"], case["context_ids"]) == ("A", ids)
    assert "1" not in case.get("contexts", [])


RANDOM = "3f2b8c1e-9a4d-4e6f-8b2a-1c5d7e9f0a3b"


@pytest.mark.parametrize(
    ("store_id", "metadata", "known_as"),
    [
        (RANDOM, {"id": "mine", "source": "a.pdf"}, "mine"),
        ("17", {"id": "mine"}, "mine"),
        (RANDOM, {"doc_id": 7, "source": "a.pdf"}, "7"),
        (RANDOM, {"source": "a.pdf"}, "a.pdf"),
        ("chunk-3", {"doc_id": "whole", "source": "a.pdf"}, "chunk-3"),
        (RANDOM, {"page": 1}, RANDOM),
    ],
)
def test_a_document_is_known_by_the_users_own_id(store_id, metadata, known_as):
    document = {"id": store_id, "metadata": metadata, "page_content": "T"}
    assert only_case(lambda question: [document])["context_ids"] == [known_as]


CALL = {"name": "find", "arguments": {"q": "x"}}
OPENAI_CALL = {"id": "1", "function": {"name": "find", "arguments": '{"q": "x"}'}}
EARLIER = [{"role": "user", "content": "Capital?"}, {"role": "assistant", "tool_calls": [CALL]}]
TURN = [
    {"role": "user", "content": "Capital?"},
    {"role": "assistant", "content": None, "tool_calls": [OPENAI_CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "Found"},
    {"role": "assistant", "content": "A"},
]


@pytest.mark.parametrize(
    "reply",
    [
        {"messages": TURN},
        {"messages": [*EARLIER, *TURN]},
        {"answer": "A", "tool_calls": [CALL | {"result": "Found"}]},
        {"answer": "A", "steps": [CALL | {"type": "tool_call", "result": "Found"}]},
    ],
)
def test_an_agent_reports_what_it_did(reply):
    with serving(lambda *_: reply) as url:
        for target in (lambda question: reply, url):
            (case,) = stored_cases(ragjury.run(ONE_QUESTION, target))
            assert (case.answer, case.tool_calls, case.tags) == ("A", [CALL], {})
            assert [step["result"] for step in case.steps if "name" in step] == ["Found"]
            assert case.predicted == {"tool": "find", "tools": ["find"]}


def test_the_other_fields_of_a_reply_become_tags_and_secrets_do_not():
    reply = {
        "answer": "A",
        "question": "Capital?",
        "route": "faq",
        "steps": 3,
        "flags": ["a", True],
        "debug": {"cached": False, "api_key": "sk-other-key", "sent": f"with {SECRET}"},
        "repeat": 5,
        "conversation_id": "theirs",
        "expected_label": "mine",
    }
    kept = {
        "route": "faq",
        "reply.steps": "3",
        "flags": ["a", "true"],
        "debug.cached": "false",
        "debug.sent": "with [secret]",
        "reply.repeat": "5",
        "reply.conversation_id": "theirs",
        "reply.expected_label": "mine",
    }
    with serving(lambda *_: reply) as url:
        for target in (lambda question, token: reply | {"client": object()}, url):
            run = ragjury.run(ONE_QUESTION, target, parameters={"token": SECRET})
            (case,) = stored_cases(run)
            assert (case.tags, case.repeat, case.steps) == (kept, None, None)
            assert run.provenance["dataset"] == "golden@1"


@pytest.mark.parametrize(
    ("parts", "answer"),
    [
        (["2", "0", "20"], "2020"),
        ([1, 0, 0], "100"),
        (["ha ", "ha ", "ha ha ", "!"], "ha ha ha ha !"),
        (["Par", "is", "Paris"], "Paris"),
        (["No", {"answer": "No", "model": "m"}], "No"),
    ],
)
def test_a_stream_keeps_every_piece_but_not_a_closing_copy(parts, answer):
    assert only_case(lambda question: iter(parts))["answer"] == answer
