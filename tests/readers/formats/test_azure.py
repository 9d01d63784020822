"""The results and the conversations of Azure AI Evaluation."""

import pytest

import ragjury
from tests.support.reading import has, read, scores_of, write_json


def row(question, groundedness, **more):
    return {
        "inputs.query": question,
        "inputs.truth": "Platform two.",
        "outputs.response": "Platform two.",
        "outputs.context": [[{"id": "1", "content": "It leaves from platform two."}]],
        "outputs.groundedness.groundedness": groundedness,
        "outputs.groundedness.gpt_groundedness": groundedness,
        "outputs.groundedness.groundedness_score": groundedness,
        "outputs.groundedness.groundedness_reason": "It is in the text.",
        "outputs.groundedness.groundedness_passed": True,
        "outputs.groundedness.groundedness_threshold": 3,
        "outputs.groundedness.groundedness_prompt_tokens": 900,
        "outputs.groundedness.groundedness_model": "the-judge",
        "line_number": 0,
    } | more


@pytest.mark.parametrize("is_lines", [False, True])
def test_rows_give_cases_and_each_score_once(write, is_lines):
    rows = [row("Where?", 5), row("Which platform?", 3), row("And?", "not applicable")]
    document = {"rows": rows, "metrics": {"groundedness.groundedness": 4}, "studio_url": None}
    path = write("a.jsonl", rows) if is_lines else write_json("a.json", document)
    (case, *_), notes = read(path)
    assert has(case, question="Where?", answer="Platform two.", reference=["Platform two."])
    assert has(case, contexts=["It leaves from platform two."], model=None, input_tokens=None)
    assert scores_of(case) == {"groundedness": 5}
    assert "Azure AI Evaluation" in notes
    assert ragjury.evaluate(path).metrics["imported.groundedness"].value == 4


def test_the_targets_response_wins_over_the_datas(write):
    path = write("a.jsonl", [row("Where?", 5, **{"inputs.response": "An older answer."})])
    assert has(read(path)[0][0], answer="Platform two.")
    assert has(read(path, **{"inputs.response": "answer"})[0][0], answer="An older answer.")


def test_scores_of_one_name_are_told_apart_by_their_evaluators(write):
    more = {"outputs.tone.score": 1, "outputs.brevity.score": 0.5, "outputs.length.value": 13}
    (case,), _ = read(write("a.jsonl", [row("Where?", 5, **more)]))
    assert scores_of(case) == {"groundedness": 5, "tone": 1, "brevity": 0.5, "length": 13}


def test_less_harm_is_better(write):
    more = {
        "outputs.safety.violence": "Very low",
        "outputs.safety.violence_score": 1,
        "outputs.attack.xpia_label": False,
    }
    run = ragjury.evaluate(write("a.jsonl", [row("Where?", 5, **more)]))
    assert run.provenance["lower_is_better"] == ["violence_score", "xpia_label"]


@pytest.mark.parametrize("column", ["conversation", "inputs.conversation"])
def test_a_conversation_is_its_last_turn_with_a_history(write, column):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "When?"},
        {"role": "assistant", "content": "At noon.", "context": "It leaves at noon."},
        {"role": "user", "content": [{"type": "text", "text": "Where?"}]},
        {"role": "assistant", "content": "Platform two.", "context": "It leaves from two."},
    ]
    scores = {"outputs.fluency.fluency": 4} if "inputs" in column else {}
    (case,), notes = read(write("c.jsonl", [{column: {"messages": messages}, **scores}]))
    assert has(case, question="Where?", answer="Platform two.", contexts=["It leaves from two."])
    assert [turn["content"] for turn in case["history"]] == ["When?", "At noon."]
    assert "its last turn" in notes
