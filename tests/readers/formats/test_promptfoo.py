"""promptfoo's results."""

import pytest

import ragjury
from tests.support.reading import has, read, write_json


def result(test, column=0, output="Noon.", **response):
    return {
        "provider": {"id": "http", "label": ""},
        "prompt": {"raw": f"Q{test}?", "label": "{{question}}"},
        "promptIdx": column,
        "testIdx": test,
        "vars": {"question": f"Q{test}?"},
        "response": {"output": output, **response},
        "latencyMs": 3 if response else 2000,
        "cost": 0 if response else 0.002,
        "score": 1,
    }


def saved(results):
    return write_json("p.json", {"evalId": "e", "results": {"version": 3, "results": results}})


@pytest.mark.parametrize("sign", [{"cached": True}, {"tokenUsage": {"total": 9, "cached": 9}}])
def test_a_cached_answer_has_no_latency_or_cost(sign):
    run = ragjury.evaluate(saved([result(0), *(result(test, **sign) for test in (1, 2, 3))]))
    latency, cost = run.metrics["latency_mean_ms"], run.metrics["cost_mean"]
    assert (latency.value, latency.scored, cost.value) == (2000, 1, 0.002)
    assert list(run.cases()["cached"]) == ["false", "true", "true", "true"]
    assert "3 answers came from promptfoo's cache" in " ".join(run.notes)


def test_a_providers_own_prompt_cache_is_no_cached_answer():
    (case,), _ = read(saved([result(0, tokenUsage={"total": 9, "prompt": 8, "cached": 4})]))
    assert has(case, latency_ms=3, input_tokens=8, cached=None)


@pytest.mark.parametrize("is_lines", [False, True])
def test_two_columns_with_equal_labels_are_two_runs(write, is_lines):
    results = [result(0, 0, "Noon."), result(0, 1, "Nine."), result(1, 0), result(1, 1)]
    first = ragjury.evaluate(write("p.jsonl", results[::-1]) if is_lines else saved(results))
    assert {run.name: list(run.cases()["answer"]) for run in [first, *first.other_runs]} == {
        "p http prompt 1": ["Noon.", "Noon."],
        "p http prompt 2": ["Nine.", "Noon."],
    }
    assert "_run" not in " ".join(first.notes)


def test_variables_and_an_output_with_passages():
    row = result(0, output={"answer": "Noon.", "context": ["At noon."]})
    row["vars"] |= {"expected_answer": "At noon.", "line": "red"}
    (case,), _ = read(saved([row]))
    assert has(case, answer="Noon.", contexts=["At noon."], reference=["At noon."])
    assert has(case, vars__line="red", vars__expected_answer="At noon.")


def test_a_question_under_another_name_is_warned_of_and_can_be_mapped(cli):
    path = saved([result(0) | {"vars": {"asked": "When?", "line": "red"}}])
    assert ".asked=question" in cli("evaluate", path).output
    (case,), notes = read(path, **{"vars.asked": "question"})
    assert has(case, question="When?")
    assert "holds JSON" not in notes
