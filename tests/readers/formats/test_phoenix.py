"""Phoenix's table of spans."""

import numpy as np
import pandas as pd
import pytest

from tests.support.reading import has, read


def span(trace, name, kind, parent, second, **attributes):
    start = pd.Timestamp("2026-03-01", tz="UTC") + pd.Timedelta(seconds=second)
    return {
        "name": name,
        "span_kind": kind,
        "parent_id": parent,
        "start_time": start,
        "end_time": start + pd.Timedelta(seconds=2.5),
        "status_code": "ERROR" if trace == "failed" else "OK",
        "status_message": "Down" if trace == "failed" else "",
        "context.span_id": name,
        "context.trace_id": trace,
    } | {f"attributes.{key.replace('__', '.')}": value for key, value in attributes.items()}


@pytest.mark.parametrize("saved_as", ["frame", "csv", "parquet", "jsonl"])
def test_the_spans_of_a_trace_are_one_case(saved_as):
    documents = np.array([{"document.id": f"d{n}", "document.content": f"P{n}"} for n in (1, 2)])
    spans = [
        span("t", "write", "LLM", "ask", 2, input__value="Prompt", llm__token_count__prompt=10),
        span("t", "find", "RETRIEVER", "ask", 1, retrieval__documents=documents),
        span(
            "t", "ask", "CHAIN", None, 0, input__value='{"input": "When?"}', output__value="Noon."
        ),
        span("indexing", "embed", "EMBEDDING", None, 5, input__value="A passage."),
        span("failed", "ask again", "CHAIN", None, 6, input__value="Where?"),
    ]
    # Phoenix has the span's id both as the index and as a column.
    frame = pd.DataFrame(spans).set_index("context.span_id", drop=False)
    frame.to_csv("csv")
    frame.to_parquet("parquet")
    frame.to_json("jsonl", orient="records", lines=True, date_format="iso")
    (case, failed), notes = read(frame if saved_as == "frame" else saved_as)
    assert has(case, id="t", question="When?", answer="Noon.", latency_ms=2500, input_tokens=10)
    assert has(case, contexts=["P1", "P2"], context_ids=["d1", "d2"])
    assert failed["error"] == "Down"
    assert "Left out 1 trace" in notes


def test_spans_with_nested_attributes(write):
    attributes = {"input": {"value": "When?"}, "output": {"value": "Noon."}}
    attributes["retrieval"] = {"documents": [{"document": {"content": "P1"}}]}
    row = {"context": {"trace_id": "t", "span_id": "s"}, "attributes": attributes}
    (case,), _ = read(write("spans.jsonl", [row]))
    assert has(case, question="When?", answer="Noon.", contexts=["P1"])


def test_what_phoenix_calls_the_reference_is_the_retrieved_text(write):
    (case,), _ = read(write("qa.csv", "context.span_id,input,output,reference\ns,When?,Noon.,P1"))
    assert has(case, contexts=["P1"], reference=None)
