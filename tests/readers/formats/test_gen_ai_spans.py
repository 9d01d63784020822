"""The older forms of OpenTelemetry's `gen_ai` spans, and traces that are out of the ordinary."""

import json

import pytest

from ragjury import InputError
from tests.support.reading import read

ARGUMENTS = '{"city": "Rome"}'
CALL = {"id": "1", "type": "function", "function": {"name": "find", "arguments": ARGUMENTS}}
ASKED = {"role": "user", "content": "Q?"}
CALLING = {"role": "assistant", "tool_calls": [CALL]}
FOUND = {"role": "tool", "content": "Italy", "tool_call_id": "1"}
ANSWERED = {"role": "assistant", "content": "A"}


def wrapped(attributes):
    return [{"key": key, "value": {"stringValue": str(v)}} for key, v in attributes.items()]


def span(number, attributes, events=(), parent="root"):
    return {
        "traceId": "t",
        "spanId": str(number),
        "parentSpanId": parent,
        "startTimeUnixNano": number * 10**6,
        "endTimeUnixNano": (number + 1) * 10**6,
        "attributes": wrapped(attributes),
        "events": [{"name": name, "attributes": wrapped(fields)} for name, fields in events],
    }


def read_spans(write, spans):
    return read(write("spans.jsonl", [{"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}]))[0]


def numbered_attributes(prompt, reply):
    attributes = {}
    for side, messages in (("prompt", prompt), ("completion", [reply])):
        for n, message in enumerate(messages):
            fields = {key: value for key, value in message.items() if key != "tool_calls"}
            if "tool_calls" in message:
                call = {"id": "1", **CALL["function"]}
                fields |= {f"tool_calls.0.{key}": value for key, value in call.items()}
            attributes |= {f"gen_ai.{side}.{n}.{key}": value for key, value in fields.items()}
    return attributes, []


def content_events(prompt, reply):
    return {}, [
        ("gen_ai.content.prompt", {"gen_ai.prompt": json.dumps(prompt)}),
        ("gen_ai.content.completion", {"gen_ai.completion": json.dumps([reply])}),
    ]


def an_event_for_each_message(prompt, reply):
    events = [
        (f"gen_ai.{message['role']}.message", {"gen_ai.event.content": json.dumps(message)})
        for message in prompt
    ]
    return {}, [*events, ("gen_ai.choice", {"index": 0, "message": json.dumps(reply)})]


@pytest.mark.parametrize("form", [numbered_attributes, content_events, an_event_for_each_message])
def test_the_older_forms_of_messages(write, form):
    usage = {"gen_ai.request.model": "m", "gen_ai.usage.prompt_tokens": 10}
    spans = []
    for number, call in enumerate([([ASKED], CALLING), ([ASKED, CALLING, FOUND], ANSWERED)], 1):
        attributes, events = form(*call)
        spans.append(span(number, attributes | usage, events))
    (case,) = read_spans(write, spans)
    assert (case["question"], case["answer"], case["latency_ms"]) == ("Q?", "A", 2)
    assert (case["model"], case["input_tokens"]) == ("m", 20)
    assert case["tool_calls"] == [{"name": "find", "arguments": {"city": "Rome"}}]
    assert case["steps"][1]["result"] == "Italy"


def test_spans_without_their_messages_make_no_case(write):
    with pytest.raises(InputError, match="no recorded messages"):
        read_spans(write, [span(1, {"gen_ai.operation.name": "chat"})])


def test_spans_that_are_each_others_parents(write):
    model = {"openinference.span.kind": "LLM", "llm.token_count.prompt": 1, "input.value": "Q?"}
    search = {"openinference.span.kind": "RETRIEVER", "output.value": '["P"]'}
    spans = [span(1, model, parent="2"), span(2, model, parent="1"), span(3, search, parent="3")]
    (case,) = read_spans(write, spans)
    assert (case["question"], case["contexts"]) == ("Q?", ["P"])
