"""promptfoo's results."""

import csv
from pathlib import Path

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


def test_a_tests_description_and_metadata_are_tags():
    test = {"description": "Timetable", "metadata": {"line": "red"}}
    (case,), _ = read(saved([result(0) | {"testCase": test}]))
    assert has(case, test_name="Timetable", metadata__line="red")


def test_a_variable_of_the_question_is_not_suggested_as_the_reference():
    variables = [{"body": f"When does train {n} leave?", "tone": "calm"} for n in range(3)]
    path = saved([result(n) | {"vars": given} for n, given in enumerate(variables)])
    assert "=reference" not in str(ragjury.preview(path)["warnings"])


def test_an_early_version_has_its_prompts_told_apart_and_its_errors_counted():
    def early(prompt, **outcome):
        names = {"raw": "When?", "display": prompt}
        return {"provider": {"id": "http"}, "prompt": names, "vars": {"q": "When?"}} | outcome

    results = [early("Short", response={"output": "Noon."}), early("Long", error="Timed out")]
    first = ragjury.evaluate(write_json("p.json", {"version": 2, "results": results}))
    assert [run.metrics["error_rate"].value for run in [first, *first.other_runs]] == [0, 1]


def table(header, *rows):
    with Path("p.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return "p.csv"


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (
            "[PASS] (0.90, tone: 0.80, fit, overall: 1.00)\n\nNoon.\n\nPass Reason: All passed",
            {"answer": "Noon.", "scores__tone": 0.8, "scores__score": 0.9, "error": None},
        ),
        (
            "[FAIL] (0.00)\n\nNot noon\n---\nNine.\n\nFail Reason: Not noon",
            {"answer": "Nine.", "failed_assertion": "Not noon", "error": None},
        ),
        (
            "[FAIL] (0.00)\n\nNine.\n---\nOr ten.\n\nFail Reason: Not noon",
            {"answer": "Nine.\n---\nOr ten.", "failed_assertion": "Not noon"},
        ),
        ("[FAIL] Not noon\n---\nNine.", {"answer": "Nine.", "scores__score": 0}),
        ("[ERROR] (0.00)\n\nTimed out", {"error": "Timed out", "failed_assertion": None}),
        ("[FAIL] (0.00)\n\nTimed out\n---\n", {"error": "Timed out"}),
    ],
)
def test_a_table_with_the_grading_in_the_outputs_cell(cell, expected):
    (case,), _ = read(table(["question", "[http] Answer {{question}}"], ["When?", cell]))
    assert has(case, question="When?", model="http", **expected)


def test_a_table_with_columns_for_the_grading_has_a_run_for_each_prompt():
    details = ["Status", "Score", "Named Scores", "Grader Reason", "Comment"]
    passed = ["Noon.", "PASS", "1.00", '{"tone":0.5}', "All passed", ""]
    path = table(
        ["Description", "query", "[a] {{query}}", *details, "[b] {{query}}", *details],
        ["First", "When?", *passed, "Nine.", "FAIL", "0.00", "", "Not noon", ""],
        ["Second", "Where?", *passed, "Timed out", "ERROR", "0.00", "", "", ""],
        ["Third", "Why?", *passed, *[""] * 6],
    )
    first = ragjury.evaluate(path)
    (second,) = first.other_runs
    assert (first.name, second.name) == ("p a prompt 1", "p b prompt 1")
    assert first.metrics["imported.tone"].value == 0.5
    assert second.metrics["error_rate"].value == 0.5
    assert has(second.cases().iloc[0], answer="Nine.", test_name="First")


def test_a_cell_that_lost_its_verdict_is_refused_with_its_row():
    path = table(["question", "[a] Ask"], ["When?", "[PASS] Noon."], ["Where?", "Two."])
    with pytest.raises(ragjury.InputError, match=r"row 3.*does not begin with \[PASS\]"):
        read(path)


def test_a_header_in_brackets_alone_is_not_promptfoo():
    _, notes = read(table(["question", "answer", "[draft] Note"], ["When?", "Noon.", "Fine"]))
    assert "promptfoo" not in notes
