"""Chat messages and tool calls become the same steps, whichever framework wrote them."""

import json

import pytest

from ragjury._readers.messages import steps_of_calls, steps_of_messages

ASKED = {"type": "message", "role": "user", "content": "Weather?"}
SEOUL = {"type": "tool_call", "name": "weather", "arguments": {"city": "Seoul"}, "result": "Sun"}
OSLO = {"type": "tool_call", "name": "weather", "arguments": {"city": "Oslo"}, "result": "Snow"}
REPLY = {"type": "message", "role": "assistant", "content": "Sun and snow."}
USER = {"role": "user", "content": "Weather?"}
ASSISTANT = {"role": "assistant", "content": "Sun and snow."}


def openai_call(call_id, city, name="weather"):
    function = {"name": name, "arguments": json.dumps({"city": city})}
    return {"id": call_id, "type": "function", "function": function}


def calling(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}


def result(call_id, text, **more):
    return {"role": "tool", "tool_call_id": call_id, "content": text, **more}


CONVERSATIONS = {
    "parallel calls, answered out of order": [
        USER,
        calling(openai_call("1", "Seoul"), openai_call("2", "Oslo")),
        result("2", "Snow"),
        result("1", [{"type": "text", "text": "Sun"}]),
        ASSISTANT,
    ],
    "one id for every call": [
        USER,
        calling(openai_call("1", "Seoul")),
        result("1", "Sun"),
        calling(openai_call("1", "Oslo")),
        result("1", "Snow"),
        ASSISTANT,
    ],
    "legacy function_call": [
        {"role": "user", "content": [{"type": "text", "text": "Weather?"}]},
        {"role": "assistant", "function_call": openai_call("", "Seoul")["function"]},
        {"role": "function", "name": "weather", "content": "Sun"},
        {"role": "assistant", "function_call": openai_call("", "Oslo")["function"]},
        {"role": "function", "name": "weather", "content": "Snow"},
        {"role": "assistant", "content": None, "refusal": "Sun and snow."},
    ],
    "Responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "Weather?"}]},
        {"type": "reasoning", "id": "rs", "summary": []},
        {
            "type": "function_call",
            "id": "a",
            "call_id": "1",
            **openai_call("", "Seoul")["function"],
        },
        {"type": "function_call", "id": "b", "call_id": "2", **openai_call("", "Oslo")["function"]},
        {"type": "function_call_output", "call_id": "2", "output": "Snow"},
        {"type": "function_call_output", "call_id": "1", "output": "Sun"},
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Sun and snow."}],
        },
    ],
    "Anthropic": [
        USER,
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Two cities."},
                {"type": "tool_use", "id": "1", "name": "weather", "input": {"city": "Seoul"}},
                {"type": "tool_use", "id": "2", "name": "weather", "input": {"city": "Oslo"}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "2", "content": "Snow", "is_error": False},
                {"type": "tool_result", "tool_use_id": "1", "content": "Sun"},
            ],
        },
        ASSISTANT,
    ],
    "Ragas, which has no ids": [
        {"content": "Weather?", "metadata": None, "type": "human"},
        {
            "content": "",
            "type": "ai",
            "tool_calls": [
                {"name": "weather", "args": step["arguments"]} for step in (SEOUL, OSLO)
            ],
        },
        {"content": "Sun", "type": "tool"},
        {"content": "Snow", "type": "tool"},
        {"content": "Sun and snow.", "type": "ai", "tool_calls": None},
    ],
}


@pytest.mark.parametrize("form", CONVERSATIONS)
def test_each_form_gives_the_same_steps(form):
    assert steps_of_messages(CONVERSATIONS[form]) == [ASKED, SEOUL, OSLO, REPLY]


@pytest.mark.slow
def test_each_way_that_langchain_saves_messages():
    from langchain_core import messages as lc
    from langchain_core.load import dumpd

    messages = [
        lc.HumanMessage("Weather?"),
        lc.AIMessage(
            [{"type": "tool_use", "id": "1", "name": "weather", "input": {"city": "Seoul"}}],
            tool_calls=[{"id": "1", "name": "weather", "args": {"city": "Seoul"}}],
            invalid_tool_calls=[{"id": "2", "name": "weather", "args": '{"ci', "error": "Cut."}],
            usage_metadata={"input_tokens": 9, "output_tokens": 4, "total_tokens": 13},
            response_metadata={"model_name": "m"},
        ),
        lc.ToolMessage("Down", tool_call_id="1", status="error"),
        lc.AIMessageChunk("Sun and snow."),
    ]
    used = {"model": "m", "input_tokens": 9, "output_tokens": 4}
    invalid = {"name": "weather", "arguments": '{"ci', "error": "Cut.", "model": "m"}
    expected = [
        ASKED,
        SEOUL | {"result": "Down", "error": "Down"} | used,
        {"type": "tool_call"} | invalid,
        REPLY,
    ]

    assert steps_of_messages([message.model_dump() for message in messages]) == expected
    assert steps_of_messages(lc.messages_to_dict(messages)) == expected
    assert steps_of_messages(dumpd(messages)) == expected


@pytest.mark.parametrize("call_id", ["1", None])
def test_a_call_that_was_never_answered_does_not_take_a_later_result(call_id):
    messages = [
        calling(openai_call(call_id, "Seoul")),
        USER,
        calling(openai_call(call_id, "Oslo")),
        result(call_id, "Snow"),
    ]
    assert [step.get("result") for step in steps_of_messages(messages)] == [None, None, "Snow"]


def test_a_result_whose_call_was_not_logged_is_kept():
    messages = [calling(openai_call("1", "Oslo")), result("7", "Noon", name="clock")]
    assert steps_of_messages(messages)[1] == {
        "type": "tool_call",
        "name": "clock",
        "result": "Noon",
    }


@pytest.mark.parametrize(
    ("returned", "error"),
    [
        ("Error: no seats", "Error: no seats"),
        ("KeyError('city')", "KeyError('city')"),
        ('{"error": {"code": 4, "message": "No city."}}', "No city."),
        ({"error": "No city."}, "No city."),
        ('{"error": null, "city": "Oslo"}', None),
        ("Error 404 means that a page is missing.", None),
        ("No error: all is well", None),
        ("[]", None),
    ],
)
def test_a_result_is_an_error_only_where_it_plainly_says_so(returned, error):
    (step,) = steps_of_calls({"name": "weather", "result": returned})
    assert step.get("error") == error


def test_arguments_are_an_object_or_else_the_text_as_it_was():
    calls = [{"name": "a", "arguments": text} for text in ('{"x": 1', "[1]", "", '{"x": NaN}')]
    steps = steps_of_calls([*calls, "b"])
    assert [step.get("arguments") for step in steps] == ['{"x": 1', "[1]", {}, {"x": "nan"}, None]


@pytest.mark.parametrize(
    "value", [3, "hello", ["hello"], [{"content": "hi"}], [calling({"id": 1})]]
)
def test_anything_else_is_refused(value):
    with pytest.raises(ValueError, match=r"not a|has no"):
        steps_of_messages(value)
