"""MLflow's tables, traces and datasets."""

import json

import pandas as pd
import pytest

import ragjury
from tests.support.reading import has, read, scores_of, write_json


def table(**columns):
    names = [name.replace("__", "/") for name in columns]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return write_json("eval_results_table.json", {"columns": names, "data": rows})


def test_an_evaluation_table():
    path = table(
        inputs=["When?", "Where?"],
        ground_truth=["Noon.", "Two."],
        outputs=["Noon.", "Nine."],
        latency=[1.5, 2.5],
        answer_correctness__v1__score=[5, 1],
        answer_correctness__v1__justification=["Right.", "Wrong."],
        toxicity__v1__score=[0.1, None],
    )
    run = ragjury.evaluate(path)
    names = ("exact_match", "imported.answer_correctness", "latency_mean_ms")
    assert [run.metrics[name].value for name in names] == [0.5, 3, 2000]
    assert run.provenance["lower_is_better"] == ["toxicity"]


def test_a_latency_that_was_not_measured_is_left_out():
    path = table(inputs=["When?"], outputs=["Noon."], latency=[0.0], rouge1__v1__score=[1])
    assert has(read(path)[0][0], latency_ms=None, scores__rouge1=1)


def test_a_retrievers_outputs_are_ids():
    path = table(
        inputs=["When?"], source=[["a"]], outputs=[["b", "a"]], precision_at_3__score=[0.5]
    )
    assert has(read(path)[0][0], context_ids=["b", "a"], relevant_ids={"a": 1}, answer=None)


def span(kind, output, **more):
    values = {"spanType": kind, "spanInputs": {"question": "When?"}, "spanOutputs": output}
    return {"attributes": {f"mlflow.{k}": json.dumps(v) for k, v in values.items()}} | more


DOCUMENTS = [{"page_content": "At noon.", "metadata": {"doc_uri": "d1"}, "id": None}]
SPANS = [span("CHAIN", {"response": "Noon."}), span("RETRIEVER", DOCUMENTS, parent_span_id="r")]
ASSESSMENTS = [
    {"assessment_name": "correctness", "feedback": {"value": "yes"}, "valid": True},
    {"assessment_name": "correctness", "feedback": {"value": "no"}, "valid": False},
    {"assessment_name": "expected_response", "expectation": {"value": "At noon."}},
    {"assessment_name": "max_words", "expectation": {"value": 5}},
]
TRACE = {
    "trace_id": "tr-1",
    "state": "OK",
    "execution_duration": 1200,
    "request": {"question": "When?"},
    "response": {"response": "Noon."},
    "trace_metadata": {},
    "tags": {"mlflow.traceName": "ask"},
    "spans": SPANS,
    "assessments": ASSESSMENTS,
}


def is_the_trace(case):
    assert has(case, id="tr-1", question="When?", answer="Noon.", reference=["At noon."])
    assert has(case, contexts=["At noon."], context_ids=["d1"], latency_ms=1200)
    return scores_of(case) == {"correctness": 1}


@pytest.mark.parametrize("more", [{}, {"correctness/value": "yes", "max_words/value": 5}])
def test_a_table_of_traces_or_of_results(more):
    failed = TRACE | {"trace_id": "tr-2", "state": "ERROR", "response": None}
    frame = pd.DataFrame([TRACE | more, failed | more])
    frame.to_csv("t.csv")
    for source in (frame, "t.csv"):
        (first, second), _ = read(source)
        assert is_the_trace(first)
        assert second["error"]


def test_a_traces_own_json():
    info = {"trace_id": "tr-1", "execution_duration_ms": 1200, "assessments": ASSESSMENTS}
    (case,), _ = read(write_json("t.json", {"info": info, "data": {"spans": SPANS}}))
    assert is_the_trace(case)


def test_a_dataset(write):
    expectations = {"expected_response": "At noon.", "expected_facts": ["noon"]}
    expectations["expected_retrieved_context"] = [{"doc_uri": "d1"}]
    path = write("d.jsonl", [{"inputs": {"question": "When?"}, "expectations": expectations}])
    (case,), _ = read([{"question": "When?", "answer": "Noon."}], path)
    assert has(case, reference=["At noon."], relevant_ids={"d1": 1})
    assert has(case, expectations__expected_facts=["noon"])


def test_the_traces_of_an_agent_as_databricks_exports_them():
    asked = {"role": "user", "content": [{"type": "input_text", "text": "When?"}]}
    parts = [{"type": "output_text", "text": text} for text in ("Noon.", "Be early.")]
    output = [{"type": "function_call", "name": "look"}, {"role": "assistant", "content": parts}]
    usage = json.dumps({"input_tokens": 40, "output_tokens": 5})
    row = {
        "trace_id": "tr-1",
        "execution_duration_ms": 900,
        "request": json.dumps({"request": {"text": None, "input": [asked]}}),
        "response": json.dumps({"text": None, "output": output}),
        "request_preview": "When does the train leave?",
        "trace_metadata": json.dumps({"mlflow.trace.tokenUsage": usage}),
    }
    pd.DataFrame([row]).to_csv("t.csv", index=False)
    (case,), _ = read("t.csv")
    assert has(case, question="When?", answer="Noon.\nBe early.", latency_ms=900, input_tokens=40)
    assert not ragjury.preview("t.csv")["warnings"]
