"""The HTTP server acknowledges only what it has stored, from any client."""

import gzip
import json
from datetime import timedelta
from pathlib import Path

import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.monitoring import trace_intake
from ragjury._features.monitoring.streams import configure_stream
from ragjury._features.monitoring.trace_intake import finish_silent_traces
from tests.support.streams import record

KIND = "openinference.span.kind"


def stored_bytes():
    return b"".join(path.read_bytes() for path in Path(".ragjury").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("endpoint", [("--max-size=0.05", "--max-trace-size=0.5")], indirect=True)
def test_only_what_is_stored_is_acknowledged(endpoint, cli):
    assert endpoint.post("records", json=record(1)).json()["stored"] == ["r1"]
    mixed = endpoint.post("records", json=[record(1), {"answer": "No question"}, record(2), 7])
    receipt = mixed.json()
    assert (mixed.status_code, receipt["stored"], receipt["ignored"]) == (422, ["r2"], ["r1"])
    assert [rejection["index"] for rejection in receipt["rejected"]] == [1, 3]

    packed = {"Content-Encoding": "gzip"}
    for status, route, options in [
        (401, "records", {"json": record(3), "headers": {"Authorization": "Bearer wrong"}}),
        (400, "records", {"content": b"{not json"}),
        (400, "records", {"content": b"[" * 40_000}),
        (400, "traces", {"content": b"\xff\xff"}),
        (413, "records", {"json": record(3) | {"answer": "long " * 20_000}}),
        (413, "records", {"content": gzip.compress(b" " * 10**7), "headers": packed}),
        (400, "traces", {"content": b"\xff" * 100_000}),
        (413, "traces", {"content": gzip.compress(b" " * 10**7), "headers": packed}),
        (413, "feedback", {"json": [{}] * 1_001}),
        (404, "metrics", {}),
    ]:
        response = endpoint.post(route, **options)
        assert (response.status_code, list(response.json())) == (status, ["error"])
    old = endpoint.token
    new = cli("stream", "token", "chat", "--json")["token"]
    assert endpoint.post("records", json=record(3)).status_code == 401
    endpoint.kill()
    assert list(ragjury.load_run("chat").cases().index) == ["r1", "r2"]
    assert not any(secret.encode() in stored_bytes() for secret in (old, new, "user1"))


@pytest.mark.slow
@pytest.mark.parametrize("endpoint", [("--rate", "1")], indirect=True)
def test_the_logger_outlasts_a_rate_limit_and_an_outage(endpoint):
    stream = ragjury.Stream(url=endpoint.url, token=endpoint.token)
    replies = [endpoint.post("records", json=[]) for _ in range(5)]
    assert {(r.status_code, r.headers.get("Retry-After")) for r in replies} == {
        (200, None),
        (429, "1"),
    }
    endpoint.kill()
    for n in range(5):
        stream.feedback(stream.log(f"Question {n}?", "So."), thumbs_up=True)
    assert not stream.flush(0.2)
    endpoint.start()
    assert stream.flush(40)
    assert ragjury.load_run("chat").metrics["human.thumbs_up"].scored == 5


@pytest.mark.slow
def test_the_real_exporter_makes_one_record_of_a_trace(endpoint):
    configure_stream(open_workspace(), "chat", mask_pii=True)
    exporter = OTLPSpanExporter(
        f"{endpoint.url}/v1/traces",
        headers={"Authorization": f"Bearer {endpoint.token}"},
        compression=Compression.Gzip,
    )
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))  # a request a span
    step = provider.get_tracer("app").start_as_current_span
    asked = {
        KIND: "CHAIN",
        "input.value": json.dumps({"question": "나는\nkim@example.com. Which river?"}),
        "user.id": "kim",
    }
    retrieved = {
        "retrieval.documents.0.document.id": 7,
        "retrieval.documents.0.document.content": "센강",
    }
    with step("GET /ask", attributes={"http.request.header.cookie": "top-secret"}) as root:
        key = trace.format_trace_id(root.get_span_context().trace_id)
        with step("rag", attributes=asked | {"output.value": "The Seine."}):
            with step(
                "search", attributes={KIND: "RETRIEVER", "input.value": "river", **retrieved}
            ):
                pass
            with step("llm", attributes={KIND: "LLM", "llm.token_count.prompt": 40}):
                pass
        assert open_workspace().runs() == []
        assert endpoint.post("feedback", json={"id": key, "thumbs_up": False}).status_code == 200
    with step("GET /health"):
        pass
    assert exporter.export([root]).name == "SUCCESS"

    ((_, case),) = ragjury.load_run("chat").cases().iterrows()
    assert (case.name, case["question"]) == (key, "나는\n[EMAIL]. Which river?")
    assert (case["answer"], case["contexts"], case["context_ids"]) == (
        "The Seine.",
        ["센강"],
        ["7"],
    )
    assert (case["input_tokens"], case["human.thumbs_up"]) == (40, 0)
    assert not any(text in stored_bytes() for text in (b"top-secret", b"kim@example.com"))


@pytest.mark.slow
def test_a_trace_in_json_whose_root_never_comes_is_stored_in_the_end(endpoint, monkeypatch):
    def export(**span):
        body = {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}
        return endpoint.post("traces", json=body).json()

    asked = [{"key": "input.value", "value": {"stringValue": "Which river?"}}]
    ids = {"traceId": "5B8EFFF798038103D269B633813FC60C", "spanId": "eee19b7ec3c1b174"}
    assert export(**ids, parentSpanId="eee19b7ec3c1b173", attributes=asked) == {}
    assert export(traceId="a" * 32, spanId="b" * 16)["partialSuccess"]["rejectedSpans"] == "1"
    finish_silent_traces(workspace := open_workspace())
    assert workspace.runs() == []
    monkeypatch.setattr(trace_intake, "_TRACE_TIMEOUT", timedelta(0))
    finish_silent_traces(workspace)
    assert list(ragjury.load_run("chat").cases().index) == [ids["traceId"].lower()]
