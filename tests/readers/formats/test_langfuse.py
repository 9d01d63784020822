"""Langfuse's exports."""

import json

import pandas as pd
import pytest

import ragjury
from tests.support.reading import has, read, scores_of, write_json


def trace(number, given, output, **more):
    row = {"id": f"t{number}", "timestamp": "2026-03-01T00:00:00Z", "name": "ask", "tags": []}
    return row | {"input": given, "output": output, "metadata": {}} | more


@pytest.fixture(params=["json", "csv"])
def export(request):
    """Write rows as Langfuse does. In CSV, each cell is JSON."""

    def write_rows(rows):
        if request.param == "json":
            return write_json("export.json", rows)
        cells = [
            {name: json.dumps("" if cell is None else cell) for name, cell in row.items()}
            for row in rows
        ]
        pd.DataFrame(cells).to_csv("export.csv", index=False)
        return "export.csv"

    return write_rows


def test_strings_of_json_and_their_escapes_are_read(export):
    rows = [
        trace(1, json.dumps({"query": "When?"}), json.dumps({"response": "At noon."})),
        trace(2, json.dumps("언제?"), json.dumps("정오")),
        trace(3, json.dumps({"args": ["어디?"], "kwargs": {}}), json.dumps({"answer": "2번"})),
        trace(4, {"args": [], "kwargs": {"question": "Fare?"}}, "1.50"),
    ]
    cases, _ = read(export(rows))
    assert [(case["question"], case["answer"]) for case in cases] == [
        ("When?", "At noon."),
        ("언제?", "정오"),
        ("어디?", "2번"),
        ("Fare?", "1.50"),
    ]


def test_a_payload_with_its_own_keys_is_warned_of_and_can_be_mapped(export, cli):
    path = export([trace(1, json.dumps({"lang": "en", "asked": "When is it?"}), "Noon.")])
    assert ".asked=question" in cli("evaluate", path).output
    (case,), _ = read(path, **{"input.asked": "question"})
    assert has(case, question="When is it?", answer="Noon.")


def test_latency_is_in_seconds_and_keeps_its_tag(export):
    rows = [trace(1, "When?", "Noon.", latency=1.5), trace(2, "Where?", "Two.", latency=2.5)]
    run = ragjury.evaluate(export(rows))
    assert run.metrics["latency_mean_ms"].value == 2000
    assert list(run.cases()["langfuse.latency"]) == ["1.5", "2.5"]


def test_traces_with_no_output_are_accounted_for(export):
    rows = [
        trace(1, "When?", "Noon.", level="DEFAULT"),
        trace(2, None, None, level="DEFAULT"),
        trace(3, None, None, level="DEFAULT"),
        trace(4, "Where?", None, level="DEFAULT"),
        trace(5, "Why?", None, level="ERROR"),
    ]
    cases, notes = read(export(rows))
    assert [(case["id"], bool(case.get("error"))) for case in cases] == [
        ("t1", False),
        ("t4", False),
        ("t5", True),
    ]
    assert "Left out 2 traces with no input and no output." in notes
    assert "No output is recorded in 1 trace." in notes


def observation(name, kind, second, given, output, parent="root", **more):
    times = {"startTime": f"2026-03-01T00:00:0{second}.000Z", "endTime": "2026-03-01T00:00:04.500Z"}
    row = {"id": name, "traceId": "t1", "type": kind, "name": name, "parentObservationId": parent}
    unscored = {"providedModelName": None, "usageDetails": {}, "totalCost": None, "helpful": None}
    return row | times | {"input": given, "output": output, "latencyMs": 4.5} | unscored | more


STEPS = [
    observation(
        "write",
        "GENERATION",
        2,
        json.dumps([{"role": "user", "content": "Passages... When?"}]),
        "At noon, I think.",
        providedModelName="small",
        usageDetails={"input": 10, "input_cached_tokens": 5, "output": 3, "total": 18},
        totalCost=0.25,
    ),
    observation("find", "RETRIEVER", 1, "When?", json.dumps([{"page_content": "Noon."}])),
]


def test_the_observations_of_a_trace_are_one_case(export):
    root = observation("root", "SPAN", 0, '{"query": "When?"}', "At noon.", "", helpful=[1, 0])
    (case,), notes = read(export([*STEPS, root]))
    assert has(case, id="t1", question="When?", answer="At noon.", contexts=["Noon."])
    assert has(case, latency_ms=4500, model="small", input_tokens=15, output_tokens=3, cost=0.25)
    assert scores_of(case) == {"helpful": 0.5}
    assert "3 observations make 1 trace" in notes


def test_without_a_root_the_first_input_and_the_last_output_are_taken(export):
    (case,), _ = read(export(STEPS))
    assert has(case, question="When?", answer="At noon, I think.")


def test_the_apis_trace_has_its_scores_and_observations_inside():
    scores = [{"name": "helpful", "value": 1}, {"name": "mood", "value": 0, "stringValue": "calm"}]
    scores[1]["dataType"] = "CATEGORICAL"
    row = trace(1, "When?", "Noon.", scores=scores, latency=-1, totalCost=-1)
    for document in (
        {"data": [row | {"observations": STEPS}]},
        {"trace": row, "observations": STEPS},
    ):
        (case,), _ = read(write_json("t.json", document))
        assert has(case, answer="Noon.", contexts=["Noon."], latency_ms=None)
        assert scores_of(case) == {"helpful": 1}


def test_a_datasets_items_are_a_golden_set(export):
    item = {"datasetName": "trains", "input": {"question": "When?"}, "status": "ACTIVE"}
    item |= {"id": "i1", "expectedOutput": {"answer": "At noon."}}
    path = export([item, item | {"id": "i2", "status": "ARCHIVED"}])
    (case,), notes = read([{"question": "When?", "answer": "Noon."}], path)
    assert has(case, id="i1", reference=["At noon."])
    assert "Left out 1 archived item." in notes


def test_a_score_that_may_count_faults_is_warned_of_with_a_remedy(export):
    path = export([trace(1, "When?", "Noon.", toxicity=[0.1])])
    (warning,) = ragjury.preview(path)["warnings"]
    column, destination = warning["remedies"][0]["options"][1].split("=")
    assert not ragjury.preview(path, columns={column: destination})["warnings"]
    run = ragjury.evaluate(path, columns={column: destination})
    assert run.provenance["lower_is_better"] == ["toxicity"]


def test_the_python_clients_cost_and_an_answer_that_is_a_number():
    (case,), _ = read(write_json("t.json", [trace(1, "Fare?", {"answer": 2}, total_cost=0.01)]))
    assert has(case, cost=0.01, answer="2")
