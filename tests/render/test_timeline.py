"""A case's steps as HTML: what is said, what is marked, and how large it gets."""

import json
import random

import pytest

from ragjury import Case
from ragjury._features.results import Matching, Piece, timeline_of
from ragjury._render.html import standalone
from ragjury._render.html.outline import result_outline
from tests.support.samples import HOSTILE
from tests.support.visitor import plain


def call(name, **fields):
    return {"type": "tool_call", "name": name, **fields}


def html_of(steps, expected=None):
    case = Case(id="a", steps=steps, tool_calls=[], reference_tool_calls=expected)
    return standalone("steps/card", timeline=timeline_of(case, Matching()), side=None)


def test_each_fault_is_named_in_words_in_the_summary_and_at_its_step():
    steps = [
        call("find", arguments={"city": "Oslo"}, start_ms=1500, duration_ms=20, input_tokens=1200),
        call("find", arguments={"city": "Oslo"}, error="Timed out"),
        call("pay", arguments={"sum": "5", "tip": 1, "to": {"bank": "X", "id": 7}}),
    ]
    expected = [
        {"name": "find"},
        {"name": "pay", "arguments": {"sum": 5, "to": {"bank": "X", "id": 8}, "note": None}},
        {"name": "mail", "arguments": {"to": "me"}},
    ]
    summary, timeline = map(plain, html_of(steps, expected).split('<ol class="steps"'))
    assert summary == (
        "Steps 3 steps · 3 tool calls · 1 of 3 expected calls right · 1 not expected "
        "Step 2 find ✕ failed "
        "Step 3 pay ≠ wrong arguments sum was “5”, expected 5 to.id was 7, expected 8 "
        "note is missing, expected null and 1 more difference "
        "Not called mail ✕ missing"
    )
    assert timeline.endswith(
        "1 Tool find ✓ as expected at 1.5 s · took 20 ms · 1,200 tokens in city: Oslo "
        "2 Tool find + not expected ↻ same call as step 1 city: Oslo ✕ failed Timed out "
        "3 Tool pay ≠ wrong arguments Actual Expected ≠ sum “5” 5 ≠ tip 1 absent "
        "≠ to bank: X id: 7 bank: X id: 8 ≠ note absent null "
        "– Expected mail ✕ missing to: me"
    )


def test_arguments_that_are_no_object_stand_beside_the_expected_ones():
    html = html_of([call("pay", arguments='{"sum": 5')], [{"name": "pay", "arguments": {"sum": 5}}])
    assert '≠ arguments {"sum": 5 sum: 5' in plain(html)


def test_every_text_of_a_step_stays_text():
    hostile = {HOSTILE: [HOSTILE, {HOSTILE: 1}]}
    steps = [
        {"type": "message", "role": HOSTILE, "content": HOSTILE * 40, "model": HOSTILE},
        call(HOSTILE, arguments=hostile, result=json.dumps(hostile), error=HOSTILE),
        {"type": "retrieval", "query": HOSTILE, "contexts": [HOSTILE], "context_ids": [HOSTILE]},
    ]
    html = html_of(steps, [{"name": HOSTILE, "arguments": {HOSTILE: 2}}, {"name": HOSTILE}])
    assert "<img" not in html
    assert html.count("&lt;img") > 12


@pytest.mark.parametrize(
    "result",
    ["x" * 10**6, json.dumps(list(range(200_000))), "[" * 10**6, json.dumps([[[]]] * 200_000)],
    ids=["text", "numbers", "deep", "empty lists"],
)
@pytest.mark.slow
def test_a_huge_result_is_cut_and_the_other_steps_are_not(result):
    html = html_of([call("read", result=result), call("read", result="y" * 20_000 + "END")])
    assert len(html) < 4_000_000
    assert html.count("The rest is too long") == 1
    assert "END" in html


@pytest.mark.slow
def test_a_thousand_steps_are_all_there():
    html = html_of([call("read", arguments={"page": n}, result="z" * 5000) for n in range(1000)])
    assert 'data-step="1000"' in html
    assert len(html) < 2_000_000


def test_a_span_in_a_json_result_marks_the_value_that_it_lies_in():
    rng = random.Random(0)
    for _ in range(50):
        rows = [{'a"{,': f"v{n}é:]", "more": [f"w{n}", {"x": f"z{n}"}]} for n in range(4)]
        text = json.dumps({"rows": rows}, indent=rng.choice([None, 1]))
        value = f"{rng.choice('vwz')}{rng.randrange(4)}"
        before, after = text.split(value)
        pieces = [Piece(before, []), Piece(value, ["used"]), Piece(after, [])]
        lines = result_outline(text, 10_000, pieces).lines
        marked = [field.text[:2] for line in lines for field in line.fields if field.kinds]
        assert marked == [value]


def test_a_result_keeps_its_numbers_as_they_were_written():
    assert result_outline('{"fare": 1.10, "id": 1e3}', 100).preview == "fare: 1.10 · id: 1e3"


def test_unexpected_calls_are_listed_if_nothing_else_went_wrong():
    html = html_of([call("find"), call("pay"), call("find")], [{"name": "pay"}])
    summary = plain(html.split('<ol class="steps"')[0])
    assert "Step 1 find + not expected and in 1 later step" in summary
