"""The shapes in which a target may give its reply."""

import json
import re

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
        (None, {"doc_id": "d1", "chunk_id": 0}, "d1"),
        (None, {"source": "a.pdf", "chunk_id": 0}, "a.pdf"),
        (None, {"doc_id": RANDOM, "source": "a.pdf"}, RANDOM),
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


def test_a_golden_set_may_know_documents_by_the_ids_of_their_store():
    document = {"id": RANDOM, "metadata": {"source": "a.pdf"}, "page_content": "T"}
    run = ragjury.run([{"question": "Q?", "relevant_ids": [RANDOM]}], lambda question: [document])
    assert run.metrics["mrr"].value == 1


def test_a_document_with_a_role_is_no_message():
    case = only_case(lambda question: [{"id": "d1", "text": "T", "role": "manager"}])
    assert case["context_ids"] == ["d1"]


def test_extra_fields_that_are_objects_or_secrets_are_left_out():
    import pandas as pd

    endless = []
    endless.append(endless)
    extras = {"table": pd.DataFrame({"a": [1, 2]}), "endless": endless, "route": "faq"}
    extras |= {"api_keys": ["k1"], "pwd": "p", "headers": [("Authorization", "Bearer abc123")]}
    (case,) = stored_cases(ragjury.run(ONE_QUESTION, lambda question: {"answer": "A"} | extras))
    assert (case.answer, case.tags) == ("A", {"route": "faq"})


def test_sent_flags_are_true_or_false_and_a_differing_reply_is_kept():
    sent = []

    def answer(question, tenant, is_admin, profile):
        sent.append((tenant, is_admin, profile))
        return {"answer": "A", "tenant": "other"}

    golden = [
        {"question": "A?", "tenant": "007", "is_admin": False, "profile": {"plan": "free"}},
        {"question": "B?", "tenant": "008", "is_admin": True},
    ]
    case, _ = stored_cases(ragjury.run(golden, answer, send_tags=["tenant", "is_admin", "profile"]))
    assert sent == [("007", False, {"plan": "free"}), ("008", True, None)]
    assert (case.tags["tenant"], case.tags["reply.tenant"]) == ("007", "other")


def test_personal_data_is_masked_behind_an_escape_and_under_a_telling_name():
    result = json.dumps({"body": "Card:\n4111 1111 1111 1111\nann@example.com"})
    reply = {"answer": result, "tool_calls": [CALL | {"result": result}]}
    reply["phone_number"] = "2025550143"
    (case,) = stored_cases(ragjury.run(ONE_QUESTION, lambda question: reply, mask_pii=True))
    assert case.answer == case.steps[0]["result"]
    assert re.fullmatch(r"Card:\n\[\w+\]\n\[EMAIL\]", json.loads(case.answer)["body"])
    assert "2025550143" not in case.tags["phone_number"]
