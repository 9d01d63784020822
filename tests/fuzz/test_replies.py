"""Whatever another program sends is read or refused: a target, a judge or a tracer."""

import json

import httpx
import pytest
from hypothesis import example
from hypothesis import strategies as st

from evaluators._matching.stated import best_match
from ragjury import text as text_helpers
from ragjury._features.runs.replies import output_row
from ragjury._judge.reply_parsing import pack_vectors, unpack_vectors
from ragjury._judge.requests import CaseError
from ragjury._readers import otlp
from ragjury._readers.events import read_record
from ragjury._targets.http import HttpSystem
from ragjury._targets.settings import TargetSettings
from ragjury._targets.streams import StreamedReply
from ragjury._targets.system import Call, Failed, Question
from ragjury.tool_calls import match_calls
from tests.support.fuzzing import assert_storable, damaged, fuzzed, read_or_refused, texts

pytestmark = pytest.mark.slow
QUESTION = Question(Call("1", 1), "Why?", [], {}, "thread", False, False)
CALL = {"index": 0, "id": "c1", "function": {"name": "find", "arguments": '{"q": 1}'}}
USAGE = {"prompt_tokens": 5, "completion_tokens": 2}
MESSAGES = [
    {"role": "user", "content": [{"type": "text", "text": "Why?"}]},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "Found."},
    {"role": "assistant", "content": "So."},
]
# Each is the list of a reply's parts.
REPLIES = [
    [{"choices": [{"message": {"content": "So.", "tool_calls": [CALL]}}], "usage": USAGE}],
    [
        {"choices": [{"index": 0, "delta": {"content": "So", "tool_calls": [CALL]}}]},
        {"choices": [{"delta": {"content": [{"text": "."}]}, "finish_reason": "stop"}]},
    ],
    [{"answer": "So.", "sources": [{"id": "a", "text": "It is."}], "cost": 1, "extra": {"a": 1}}],
    [{"messages": MESSAGES, "steps": [{"type": "tool_call", "name": "find"}]}, {"answer": "So."}],
]


@pytest.fixture(scope="module")
def endpoint():
    """A target that is never asked: its replies are made here."""
    system = HttpSystem(TargetSettings(url="http://localhost/ask"), None)
    yield system
    system.close()


def read_reply(endpoint, content_type, chunks):
    response = httpx.Response(200, headers={"content-type": content_type}, content=iter(chunks))
    return endpoint._read_response(response, QUESTION, StreamedReply())


@fuzzed(damaged(REPLIES), st.booleans())
@example([{"choices": [{"message": {"content": [["So."]]}}]}], False)
@example([{"choices": [{"delta": {"tool_calls": ["find"]}}]}], True)
def test_a_targets_reply(endpoint, parts, is_streamed):
    parts = parts if parts and isinstance(parts, list) else [parts]
    if is_streamed:
        reply = "text/event-stream", [f"data: {json.dumps(part)}\n\n".encode() for part in parts]
    else:
        reply = "application/json", [json.dumps(parts[0]).encode()]
    if row := read_or_refused(read_reply, endpoint, *reply, refusal=Failed):
        assert_storable(output_row(row, []))


@fuzzed(st.lists(st.text(min_size=1, max_size=4), min_size=1, max_size=4), st.integers(1, 9))
def test_a_stream_gives_its_text_wherever_the_network_cuts_it(endpoint, pieces, size):
    events = [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]
    body = "".join(f"data: {json.dumps(event, ensure_ascii=False)}\r\n\r\n" for event in events)
    chunks = [body.encode()[start : start + size] for start in range(0, len(body.encode()), size)]
    assert read_reply(endpoint, "text/event-stream", chunks)["answer"] == "".join(pieces)


@fuzzed(damaged([[[0.5, 1], [2, -3]]]))
def test_embeddings(vectors):
    if packed := read_or_refused(pack_vectors, vectors, 2, refusal=CaseError):
        assert unpack_vectors(packed) == vectors


def span(number, attributes):
    kinds = {str: "stringValue", int: "intValue"}
    return {
        "traceId": "ab" * 16,
        "spanId": f"{number:016}",
        "parentSpanId": "" if number == 1 else f"{1:016}",
        "startTimeUnixNano": str(1_770_000_000 * 10**9 + number),
        "endTimeUnixNano": str(1_770_000_001 * 10**9),
        "status": {"code": 1},
        "attributes": [
            {"key": key, "value": {kinds[type(value)]: value} if type(value) in kinds else value}
            for key, value in attributes.items()
        ],
    }


KIND = "openinference.span.kind"
TRACES = [
    [
        {KIND: "CHAIN", "input.value": {"messages": MESSAGES[:1]}, "output.value": "So."},
        {KIND: "RETRIEVER", "retrieval.documents.0.document.content": "It is.", "user.id": "u"},
        {KIND: "TOOL", "tool.name": "find", "input.value": {"q": 1}, "output.value": "Found."},
        {KIND: "LLM", "llm.token_count.prompt": 5, "llm.model_name": "m"},
    ],
    [
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": [
                {"role": "user", "parts": [{"type": "text", "content": "?"}]}
            ],
            "gen_ai.output.messages": [
                {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "find"}]}
            ],
            "gen_ai.usage.input_tokens": 5,
        },
        {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"},
    ],
]


def export_of(trace):
    """The OTLP export of a trace. An attribute that is no text or count is sent as JSON."""
    spans = [
        span(number, {key: _scalar(value) for key, value in attributes.items()})
        for number, attributes in enumerate(trace, 1)
        if isinstance(attributes, dict)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def _scalar(value):
    return value if type(value) in (str, int) else json.dumps(value)


@fuzzed(damaged(TRACES).map(export_of) | damaged(list(map(export_of, TRACES))))
@example({"resourceSpans": ["\ud800"]})
def test_a_trace(export):
    spans = read_or_refused(otlp.read_spans, json.dumps(export).encode(), is_json=True)
    if spans:
        assert_storable([spans, list(map(otlp.ends_its_trace, spans))])
        fields = read_or_refused(otlp.record_of, spans)
        if record := fields and read_or_refused(read_record, fields):
            assert_storable([record.golden, record.output])


CALLS = st.lists(
    st.fixed_dictionaries(
        {"name": st.sampled_from("aAb")},
        optional={"arguments": st.one_of(damaged([{"q": 1, "to": [{"n": 2}]}]), st.just("{"))},
    ),
    max_size=3,
)


@fuzzed(CALLS, CALLS, st.sampled_from(["free", "in_order", "exact"]))
def test_each_call_is_in_exactly_one_pair(expected, actual, order):
    pairs = read_or_refused(match_calls, expected, actual, order, refusal=())
    for side, calls in (("expected", expected), ("actual", actual)):
        indexes = [getattr(pair, side) for pair in pairs if getattr(pair, side) is not None]
        assert sorted(indexes) == list(range(len(calls)))


NUMERALS = texts(
    "0 1 12 1999 000 . , / : ^ e - % $ ½ ⁄ √ k km °C pm a half third hundred thousand million and "
    "twenty one May IV 만 억 월 분의 百 万 〇 to of per sq not 1996-97 2020-01-02"
)


@fuzzed(st.lists(NUMERALS, min_size=2, max_size=4))
def test_numerals_and_units(parts):
    reference, answer = parts[0], " ".join(parts[1:])
    match = read_or_refused(best_match, "How many?", answer, [reference], refusal=())
    assert 0 <= match.share <= 1
    assert all(0 <= start < end <= len(answer) for start, end in match.places)


@fuzzed(texts("""Dr. a B . ! ? 。 " ) 1 e.g. 」 … \n"""))
def test_sentences_lose_nothing_but_spaces(text):
    assert "".join("".join(text_helpers.sentences(text)).split()) == "".join(text.split())
