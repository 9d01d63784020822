"""What a judge or its server can do wrong, each through the real client."""

import asyncio
import os
import subprocess
import sys
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

import ragjury
from ragjury._judge.reply_parsing import parse
from ragjury._judge.requests import Response
from tests.support.judge_server import KEY, JudgeServer, completion, embeddings, failure
from tests.support.judged import CASE, judged, set_judge, towns
from tests.support.postgres import free_port

pytestmark = pytest.mark.slow

NLI = "NLIStatementOutput"


def changed(key, **values):
    """Return a corruption that overwrites these values in each entry of a reply's list."""
    return lambda right: {key: [entry | values for entry in right[key]]}


# The metric, the kind of reply to corrupt, how to corrupt it, and the cause that is reported.
FAULTS = [
    ("faithfulness", NLI, lambda reply: {"statements": reply["statements"][:1]}, "2 verdicts"),
    (
        "faithfulness",
        NLI,
        lambda reply: {"statements": reply["statements"][:1] * 2},
        "each given statement",
    ),
    ("faithfulness", NLI, changed("statements", statement="John is a student."), "each given"),
    ("faithfulness", NLI, changed("statements", verdict=5), "0 or 1, not 5"),
    ("faithfulness", NLI, changed("statements", verdict=0.5), "valid integer"),
    ("faithfulness", NLI, lambda reply: "Bananas.", "not JSON: 'Bananas.'"),
    ("faithfulness", NLI, lambda reply: '{"statements": [', "not valid JSON"),
    ("faithfulness", NLI, lambda reply: {}, "statements: Field required"),
    ("faithfulness", NLI, lambda reply: "I'm sorry, I can't help with that.", "a refusal"),
    ("faithfulness", NLI, lambda reply: completion(reply, "length"), "Raise judge.max_tokens"),
    ("faithfulness", NLI, lambda reply: completion(None), "empty"),
    ("faithfulness", "StatementGeneratorOutput", lambda reply: {"statements": [""]}, "blank"),
    ("context_precision", "ContextPrecisionOutput", lambda reply: reply | {"verdict": 5}, "not 5"),
    (
        "context_recall",
        "ContextRecallOutput",
        lambda reply: {"classifications": []},
        "each statement",
    ),
    ("context_recall", "ContextRecallOutput", changed("classifications", attributed=-1), "not -1"),
    (
        "context_recall",
        "ContextRecallOutput",
        lambda reply: {"classifications": [reply["classifications"][0] | {"statement": "string"}]},
        "those of the answer",
    ),
    (
        "faithfulness",
        "StatementGeneratorOutput",
        lambda reply: {"statements": ["Einstein was German."]},
        "those of the answer",
    ),
    (
        "answer_correctness",
        "ClassificationWithReason",
        lambda reply: reply | {"TP": reply["TP"] * 2, "FP": []},
        "each given",
    ),
    ("answer_relevancy", "AnswerRelevanceOutput", lambda reply: reply | {"question": ""}, "blank"),
    (
        "answer_correctness",
        "ClassificationWithReason",
        lambda reply: reply | {"FP": []},
        "but hold 1",
    ),
    ("topic_coverage", "Verdicts", changed("verdicts", number=1), "from 1 to 2, not [1, 1]"),
    ("qa_consistency", "Answers", lambda reply: {"answers": []}, "from 1 to 2"),
    ("judge.correctness", "Judgment", lambda reply: reply | {"verdict": 6}, "4 or 5, not '6'"),
    ("judge.correctness", "Judgment", lambda reply: reply | {"verdict": True}, "not 'True'"),
]


@pytest.mark.parametrize(("metric", "kind", "corrupt", "cause"), FAULTS)
def test_a_bad_reply_is_repaired_once_or_is_an_error(judge, metric, kind, corrupt, cause):
    judge.script = lambda call: corrupt(call.right) if call.kind == kind else None
    score = judged(metric)
    assert (score.status, score.value) == ("error", None)
    assert cause in score.reason
    assert sum(call.kind == kind for call in judge.calls) == 2

    # Bad replies are not kept, so the next run asks again. This time the repair works.
    faults = [corrupt]
    judge.script = lambda call: faults.pop()(call.right) if faults and call.kind == kind else None
    assert judged(metric).status == "ok"
    assert not faults


def test_the_repair_says_what_was_wrong_or_raises_the_token_limit(judge):
    def script(call):
        if call.kind == NLI:
            return None if call.is_repair else {"statements": []}
        return completion("{", "length") if call.body["max_completion_tokens"] < 5000 else None

    judge.script = script
    assert judged("faithfulness").value == 0.5
    assert "must have 2 verdicts" in judge.calls[-1].body["messages"][-1]["content"]


def test_no_statements_skip_a_greeting_but_not_a_long_answer(judge):
    judge.script = lambda call: None if call.kind == "Embedding" else {"statements": []}
    assert judged("faithfulness", answer="Hello!").status == "skipped"
    assert judged("answer_correctness").status == "skipped"
    assert judged("faithfulness", answer="Paris is big. " * 30).status == "error"


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (lambda: completion(None, refusal="Not this."), "The judge refused: 'Not this.'"),
        (lambda: completion(None, "content_filter"), "content filter"),
        (lambda: failure(400, "Filtered.", code="content_filter"), "content filter"),
        (lambda: failure(400, "Too long.", code="context_length_exceeded"), "400 'Too long.'"),
        (lambda: failure(500), "after 6 tries: 500"),
        (lambda: failure(429), "429"),
        (lambda: failure(403, "Blocked."), "403 'Blocked.'"),
        (lambda: failure(400, "Bad text: the model was not found"), "400"),
        (lambda: web.Response(text="<html>"), "another format"),
        (lambda: web.json_response({"choices": []}), "another format"),
    ],
)
def test_a_fault_on_one_case_stays_on_that_case(judge, response, cause):
    judge.script = lambda call: response() if call.mentions("town1") else None
    run = ragjury.evaluate(towns(3), metrics="faithfulness")
    scores = run.scores().set_index("id")
    assert list(scores["status"]) == ["ok", "error", "ok"]
    assert cause in scores.loc["t1", "reason"]
    judge.script = lambda call: None
    assert cause in run.notes[-1]
    judge.calls.clear()
    assert {name: result.scored for name, result in run.score().metrics.items()} == {
        "faithfulness": 3
    }
    assert len(judge.calls) == 2


@pytest.mark.parametrize("vectors", [[[1.0], [1.0]], [[0.0, 0.0]], [[]], [["x"]], [[float("nan")]]])
def test_bad_embeddings_are_an_error(judge, vectors):
    judge.script = lambda call: embeddings(vectors) if call.kind == "Embedding" else None
    score = judged("answer_correctness")
    assert score.status == "error"
    assert "embedding" in score.reason


def test_fences_thoughts_and_broken_characters_are_no_fault(judge):
    wrapped = '<think>{hm}</think>```json\n{"reasoning": "a\\u0000b\ud800", "verdict": 3}\n```'
    judge.script = lambda call: wrapped
    score = judged("judge.correctness")
    assert (score.value, score.claims[0].reason, len(judge.calls)) == (3, "ab\ufffd", 1)


class Verdict(BaseModel):
    holds: bool


@given(st.text() | st.text('{}[]":,holdstrue1 \\'))
def test_any_text_is_a_reply_or_a_stated_fault(text):
    try:
        outcome = parse(Response(text), Verdict, None).holds
    except ValueError as error:
        outcome = str(error)
    assert isinstance(outcome, bool) or outcome.startswith(("it", "holds"))


@pytest.mark.parametrize(
    ("status", "message", "details", "expected"),
    [
        (401, f"Incorrect API key provided: {KEY}, or sk-tes***cdef", {}, "Check OPENAI_API_KEY"),
        (403, "Not you.", {}, "Check OPENAI_API_KEY"),
        (404, "No such thing.", {}, "Check RAGJURY_JUDGE_MODEL"),
        (400, "Invalid model name passed in.", {}, "unknown model"),
        (429, "Pay up.", {"code": "insufficient_quota"}, "no credit"),
        (429, "Later.", {"headers": {"Retry-After": "3600"}}, "60 minutes"),
        (307, "Moved.", {"headers": {"Location": "/v2/chat/completions"}}, "wrong address"),
    ],
)
def test_a_rejected_key_or_model_stops_at_once(
    judge, cli, write, status, message, details, expected
):
    judge.script = lambda call: failure(status, message, **details)
    output = cli("evaluate", write("r.jsonl", towns(50)), "--metrics=ragas", status=3).output
    assert expected in output
    assert "cdef" not in output
    # A 400 or a 403 may be about one case, so a health check follows it.
    assert len(judge.calls) == (2 if status in (400, 403) else 1)
    assert cli("runs", "--json") == {"runs": []}


def test_a_mistyped_model_replaces_no_score(judge, monkeypatch):
    run = ragjury.evaluate([CASE], metrics="faithfulness")
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-typo")
    judge.script = lambda call: failure(404)
    with pytest.raises(ragjury.ServiceError):
        run.score("faithfulness")
    assert run.metrics["faithfulness"].value == 0.5


def test_a_server_that_takes_no_real_prompt_fails_the_trial(judge):
    judge.script = lambda call: None if call.kind == "Ping" else failure(400, "Too long.")
    with pytest.raises(ragjury.ServiceError, match=r"Three trial calls failed.*Too long"):
        ragjury.evaluate(towns(8), metrics="faithfulness")


def test_a_placeholder_key_is_left_in_replies(judge, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "Dragons")
    assert judged("faithfulness").claims[1].text == "Dragons built its walls."


@pytest.mark.parametrize("status", [400, 401, 503])
def test_an_outage_leaves_cases_pending_not_in_error(judge, cli, write, status):
    judge.script = lambda call: failure(status) if len(judge.calls) > 80 else None
    failed = cli("evaluate", write("r.jsonl", towns(60)), "--metrics=faithfulness", status=3)
    assert "ragjury score 'r'" in failed.stderr
    partial = cli("show", "r", "--json")["metrics"]["faithfulness"]
    assert partial["errors"] == 0
    assert partial["pending"] > 0
    assert partial["scored"] > 0
    judge.script = lambda call: None
    assert cli("score", "r", "--json")["metrics"]["faithfulness"]["scored"] == 60


def test_a_server_that_is_not_there(judge, cli, write, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port()}/v1")
    failed = cli("evaluate", write("r.jsonl", [CASE]), "--metrics=faithfulness", status=3)
    assert "no connection" in failed.stderr


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (429, lambda: {"Retry-After": "1"}),
        (503, lambda: {"retry-after-ms": "1000"}),
        (429, lambda: {"Retry-After": formatdate(time.time() + 2, usegmt=True)}),
    ],
)
def test_retry_after_holds_back_every_call(judge, status, headers):
    set_judge(concurrency=1)
    judge.script = lambda call: (
        failure(status, headers=headers()) if len(judge.calls) == 3 else None
    )
    assert ragjury.evaluate(towns(4), metrics="faithfulness").metrics["faithfulness"].scored == 4
    assert judge.calls[3].began - judge.calls[2].ended >= 0.95


def test_a_server_with_a_lower_limit_still_gets_everything_scored(judge):
    async def script(call):
        if judge.at_once > 2:
            return failure(429)
        await asyncio.sleep(0.02)
        return None

    judge.script = script
    assert ragjury.evaluate(towns(30), metrics="faithfulness").metrics["faithfulness"].scored == 30


def test_every_call_has_a_time_out(judge):
    set_judge(timeout_s=2)
    judge.script = lambda call: None if call.kind == "Ping" else asyncio.sleep(60)
    assert "after 2 tries: no reply within 2 s" in judged("judge.correctness").reason
    assert ragjury.load_run("run").usage.unmetered >= 2


@pytest.mark.parametrize(
    ("rejects", "last_has"),
    [
        ({"temperature", "max_tokens"}, {"max_completion_tokens", "response_format", "seed"}),
        ({"max_completion_tokens", "seed"}, {"max_tokens", "response_format", "temperature"}),
        ({"response_format", "n"}, {"max_completion_tokens", "temperature", "seed"}),
    ],
)
def test_parameters_that_a_server_rejects_are_left_out(judge, rejects, last_has):
    def script(call):
        if rejected := rejects & set(call.body):
            return failure(400, "Unsupported parameter.", param=min(rejected))
        return None

    set_judge(concurrency=1)
    judge.script = script
    run = ragjury.evaluate(towns(5), metrics="answer_relevancy")
    assert run.metrics["answer_relevancy"].scored == 5
    chats = [call.body for call in judge.calls if call.kind != "Embedding"]
    assert set(chats[-1]) - {"messages", "model", "stream"} == last_has
    assert len(chats) <= 15 + 3


def test_a_server_that_rejects_schemas_without_saying_so(judge):
    judge.script = lambda call: failure(422, "No.") if "json_schema" in str(call.body) else None
    assert judged("faithfulness").value == 0.5
    assert judge.calls[-1].body["response_format"] == {"type": "json_object"}


def test_azure_keeps_the_deployment_and_the_model_separate(judge, monkeypatch):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", judge.origin)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    monkeypatch.setenv("RAGJURY_JUDGE_DEPLOYMENT", "ours")
    judge.script = lambda call: (
        completion(None, "content_filter") if call.mentions("Town1") else None
    )
    run = ragjury.evaluate(towns(2), metrics="answer_correctness")
    assert list(run.scores()["status"]) == ["ok", "error"]
    assert "content filter" in run.scores()["reason"][1]
    assert run.usage.cost > 0
    assert {call.headers["api-key"] for call in judge.calls} == {KEY}
    assert {call.path for call in judge.calls} == {
        "/openai/deployments/ours/chat/completions?api-version=2024-10-21",
        "/openai/deployments/text-embedding-3-small/embeddings?api-version=2024-10-21",
    }


def test_embeddings_at_their_own_address_do_not_get_the_judges_key(judge, monkeypatch):
    with JudgeServer() as other:
        monkeypatch.setenv("RAGJURY_EMBEDDING_BASE_URL", f"{other.origin}/v1")
        assert judged("answer_relevancy").status == "ok"
    assert {call.kind for call in other.calls} == {"Embedding"}
    assert KEY not in str([call.headers for call in other.calls])


def test_the_key_is_not_stored_even_if_the_server_repeats_it(judge):
    judge.script = lambda call: (
        failure(500, f"Bad {KEY}") if call.mentions("town0") else {"reasoning": KEY, "verdict": 1}
    )
    run = ragjury.evaluate(towns(2), metrics="judge.correctness")
    assert list(run.scores()["status"]) == ["error", "ok"]
    assert not any(KEY.encode() in file.read_bytes() for file in Path(".ragjury").iterdir())


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("OPENAI_BASE_URL", f"http://me:{KEY}@localhost/v1", "no key or password"),
        ("OPENAI_BASE_URL", "localhost:8000", "must look like"),
        ("OPENAI_API_KEY", f"“{KEY}”", "Copy the key again"),
        ("RAGJURY_JUDGE_MODEL", "", "Set RAGJURY_JUDGE_MODEL"),
        ("RAGJURY_EMBEDDING_MODEL", "", "Set RAGJURY_EMBEDDING_MODEL"),
    ],
)
def test_a_bad_connection_is_named(judge, cli, write, monkeypatch, name, value, expected):
    monkeypatch.setenv(name, value)
    output = cli(
        "evaluate", write("r.jsonl", [CASE]), "--metrics=answer_relevancy", status=2
    ).output
    assert expected in output
    assert KEY not in output


def test_with_no_key_everything_else_works(cli, write):
    write("r.jsonl", [CASE])
    for metrics in ("faithfulness", "ragas", "judge.correctness"):
        assert "OPENAI_API_KEY" in cli("evaluate", "r.jsonl", "--metrics", metrics, status=2).stderr
    document = cli("evaluate", "r.jsonl", "--metrics=all", "--json")
    assert document["run"] == "r"
    assert "token_f1" in document["metrics"]
    assert "No judge is connected" in document["notes"][0]


def test_nothing_loads_early_and_nothing_is_reported_to_anyone(judge, write):
    program = """
import sys, ragjury
run = ragjury.evaluate("r.jsonl")
assert not {"ragas", "langchain_openai", "openai"} & set(sys.modules)
assert run.score("faithfulness").metrics["faithfulness"].value == 0.5
from ragas._analytics import do_not_track
assert do_not_track()
"""
    write("r.jsonl", [CASE])
    with JudgeServer() as tracer:
        tracing = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": tracer.origin}
        environment = os.environ | tracing | {"RAGAS_DO_NOT_TRACK": "false"}
        subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert not tracer.paths
