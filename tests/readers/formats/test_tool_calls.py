"""The calls in other tools' files, with their arguments and their results."""

import json

import pytest

from tests.support.agents import CANCEL
from tests.support.reading import has, read, write_json

ARGUMENTS = CANCEL["arguments"]
DONE = {"type": "tool_call", "result": "Done"} | CANCEL
DEEPEVAL_CALL = {"name": "cancel", "inputParameters": ARGUMENTS, "output": "Done"}
OPENAI_CALL = {
    "type": "function",
    "function": {"name": "cancel", "arguments": json.dumps(ARGUMENTS)},
}


def test_deepevals_run():
    case = {"input": "Cancel.", "actualOutput": "Yes.", "toolsCalled": [DEEPEVAL_CALL]}
    turns = [
        {"role": "user", "content": "Cancel it."},
        {"role": "assistant", "content": "Yes.", "toolsCalled": [DEEPEVAL_CALL]},
        {"role": "user", "content": "Thanks."},
        {"role": "assistant", "content": "Bye."},
    ]
    run = {
        "testCases": [case | {"expectedTools": [DEEPEVAL_CALL, {"name": "mail"}]}],
        "conversationalTestCases": [{"turns": turns}],
    }
    (single, multi), _ = read(write_json("run.json", run))

    assert has(single, steps=[DONE], reference_tool_calls=[CANCEL, {"name": "mail"}])
    assert has(multi, question="Thanks.", tool_calls=[CANCEL], predicted_tools=["cancel"])
    assert multi["steps"][1] == DONE


def test_deepevals_dataset(write):
    printed = "\"[ToolCall(name='cancel', input_parameters={'booking': '007'}, output='Done')]\""
    text = f"input,actual_output,tools_called,expected_tools\nCancel.,Yes.,{printed},{printed}\n"
    (first, second), _ = read(write("a.csv", text + "Hi.,Hello.,,mail\n"))

    assert has(first, steps=[DONE], reference_tool_calls=[CANCEL])
    assert has(second, tool_calls=[], expected_tools=["mail"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_ragas_multi_turn_samples(name):
    from ragas import EvaluationDataset, MultiTurnSample
    from ragas.messages import AIMessage, HumanMessage, ToolCall, ToolMessage

    call = ToolCall(name="cancel", args=ARGUMENTS)
    messages = [
        HumanMessage(content="Cancel."),
        AIMessage(content="", tool_calls=[call]),
        ToolMessage(content="Done"),
        AIMessage(content="Cancelled."),
        HumanMessage(content="Thanks."),
        AIMessage(content="Bye."),
    ]
    dataset = EvaluationDataset([MultiTurnSample(user_input=messages, reference_tool_calls=[call])])
    dataset.to_csv(name) if name.endswith("csv") else dataset.to_jsonl(name)
    (case,), _ = read(name)

    assert has(case, tool_calls=[CANCEL], reference_tool_calls=[CANCEL], expected_tools=["cancel"])
    assert case["steps"][1] == DONE


def test_promptfoos_calls_and_repeats():
    results = [
        {"provider": {"id": "m"}, "prompt": {"label": "p"}, "vars": {"query": "Cancel."}}
        | {"response": {"output": output}}
        for output in ([OPENAI_CALL], "No.")
    ]
    cases, notes = read(write_json("a.json", {"results": {"results": results}}))

    assert [case["tool_calls"] for case in cases] == [[CANCEL], []]
    assert "2 rows: 1 case, 2 repeats each" in notes


def test_langfuses_observations():
    def observation(kind, second, **fields):
        times = {"startTime": f"2025-01-01T00:00:0{second}Z", "endTime": "2025-01-01T00:00:03Z"}
        return {"id": kind, "traceId": "t", "type": kind, **times, **fields}

    tool = {"name": "cancel", "input": {"args": [], "kwargs": ARGUMENTS}, "output": "Done"}
    failure = {"parentObservationId": "AGENT", "level": "ERROR", "statusMessage": "Late"}
    rows = [
        observation("AGENT", 0, input="Cancel.", output="Yes."),
        observation("TOOL", 1, **tool, **failure),
    ]
    (case,), _ = read(write_json("a.json", rows))

    assert case["steps"] == [DONE | {"error": "Late", "start_ms": 1000, "duration_ms": 2000}]
    assert "error" not in case


def test_mlflows_spans():
    def span(kind, given, output, start):
        values = {"spanType": kind, "spanInputs": given, "spanOutputs": output}
        return {
            "name": "cancel",
            "parent_span_id": "root" if kind == "TOOL" else None,
            "start_time_unix_nano": start * 10**6,
            "end_time_unix_nano": 90 * 10**6,
            "status": {"code": "STATUS_CODE_OK", "message": ""},
            "attributes": {f"mlflow.{name}": json.dumps(value) for name, value in values.items()},
        }

    spans = [
        span("AGENT", "Cancel.", "Yes.", 10),
        span("TOOL", ARGUMENTS, {"type": "tool", "content": "Done", "status": "success"}, 30),
    ]
    (case,), _ = read(write_json("a.json", {"info": {"trace_id": "t"}, "data": {"spans": spans}}))
    assert case["steps"] == [DONE | {"start_ms": 20, "duration_ms": 60}]


def test_azures_agent_messages():
    response = [
        {"role": "assistant", "content": [{"type": "tool_call", "tool_call_id": "1"} | CANCEL]},
        {
            "role": "tool",
            "tool_call_id": "1",
            "content": [{"type": "tool_result", "tool_result": "Done"}],
        },
        {"role": "assistant", "content": [{"type": "text", "text": "Yes."}]},
    ]
    rows = [{"inputs.query": "Cancel.", "inputs.response": response, "line_number": 0}]
    (case,), _ = read(write_json("a.json", rows))
    assert has(case, answer="Yes.", steps=[DONE])
