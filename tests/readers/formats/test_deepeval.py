"""DeepEval's test runs, and the direction of their scores from the file to a verdict."""

import json
from pathlib import Path

import pytest

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.results import run_metrics
from ragjury._features.runs import read_drafts, store_and_queue
from ragjury._worker.loop import work_once
from tests.support.reading import has, read, scores_of, write_json

AS_HIGHER = {"scores.hallucination": "scores.hallucination"}


def run_file(name, score, success, metric="Hallucination", threshold=0.5):
    result = {"name": metric, "threshold": threshold, "success": success, "score": score}
    cases = [{"input": f"Q{n}?", "actualOutput": "A", "metricsData": [result]} for n in range(20)]
    return write_json(name, {"testRunData": {"testCases": cases}})


def lower_is_better(run):
    stored = open_workspace().run(run)
    with open_workspace().read() as tx:
        metrics = [scored.metric for scored in run_metrics(tx, stored)]
    return [m.name for m in metrics if m.stage == "imported" and not m.higher_is_better]


@pytest.fixture
def good_and_bad():
    ragjury.evaluate(run_file("good.json", 0, success=True), name="good")
    ragjury.evaluate(run_file("bad.json", 1, success=False), name="bad")


def test_more_hallucination_is_worse(good_and_bad, cli):
    assert "bad is worse than good" in cli("compare", "good", "bad").stdout
    cli("gate", "bad", "--baseline", "good", status=1)
    cli("gate", "good", "--baseline", "bad")


@pytest.mark.parametrize(
    ("metric", "score", "success", "expected"),
    [
        ("Hallucination", 1, True, []),
        ("Toxicity", 0, False, []),
        ("Faithfulness", 0.9, True, []),
        ("Rudeness", 0.9, False, ["imported.rudeness"]),
    ],
)
def test_the_passes_tell_the_direction_and_not_the_name(metric, score, success, expected):
    ragjury.evaluate(run_file("r.json", score, success, metric), name="r")
    assert lower_is_better("r") == expected


def test_a_direction_that_no_result_shows_is_guessed_with_a_remedy(cli):
    path = run_file("r.json", 0.5, success=True)
    output = cli("evaluate", path, "--name", "guessed").output
    assert "--map scores.hallucination=scores.hallucination" in output
    ragjury.evaluate(path, name="told", columns=AS_HIGHER)
    assert (lower_is_better("guessed"), lower_is_better("told")) == (["imported.hallucination"], [])


def test_the_direction_outlives_scoring_again_and_rescoring(good_and_bad, cli, write):
    cli("score", "bad", "--metrics", "imported")
    assert lower_is_better("bad") == ["imported.hallucination"]
    golden = write("g.jsonl", [{"question": f"Q{n}?", "reference": "A"} for n in range(20)])
    cli("dataset", "import", golden, "--name", "mended")
    cli("score", "bad", "--golden", "mended")
    ragjury.load_run("bad").rescore("mended", name="named", metrics="imported")
    assert lower_is_better("bad@1") == lower_is_better("named") == ["imported.hallucination"]


def test_the_worker_keeps_the_direction():
    workspace = open_workspace()
    store_and_queue(workspace, read_drafts(workspace, run_file("r.json", 1, False)), "queued")
    work_once(workspace)
    assert ragjury.load_run("queued").metrics["imported.hallucination"].value == 1
    assert lower_is_better("queued") == ["imported.hallucination"]


def test_the_settings_add_to_what_the_file_says():
    Path("ragjury.toml").write_text('[evaluators.imported]\nlower_is_better = ["slips"]\n')
    rows = [{"question": "Q?", "answer": "A", "slips": 1, "lies": 1, "wit": 1}]
    columns = {"slips": "scores.slips", "lies": "scores.lies:lower", "wit": "scores.wit"}
    ragjury.evaluate(rows, name="r", columns=columns)
    assert sorted(lower_is_better("r")) == ["imported.lies", "imported.slips"]


def test_a_run_stored_without_a_direction_is_compared_by_the_files(good_and_bad, cli):
    ragjury.evaluate("bad.json", name="old", columns=AS_HIGHER)
    assert "good is better than old" in cli("compare", "old", "good").stdout
    output = cli("compare", "good", "old").output
    assert "old is worse than good" in output
    assert "in opposite directions" in output
    assert "imported.hallucination.better" in output
    cli("gate", "old", "--baseline", "good", status=1)

    Path("ragjury.toml").write_text('[evaluators.imported]\nlower_is_better = ["hallucination"]\n')
    cli("score", "old", "--metrics", "imported")
    assert "imported.hallucination.better" not in cli("compare", "good", "old").output


def test_a_dump_of_test_results():
    metric = {"name": "Faithfulness", "score": 0.5, "reason": "Half."}
    result = {"input": "Q?", "actual_output": "A", "retrieval_context": ["a | b"]}
    results = [
        result | {"metrics_data": [metric], "conversational": False},
        {"input": None, "metrics_data": [metric], "conversational": True},
    ]
    for document in ({"test_results": results, "confident_link": None}, results):
        (case,), notes = read(write_json("r.json", document))
        assert has(case, question="Q?", answer="A", contexts=["a | b"])
        assert scores_of(case) == {"faithfulness": 0.5}
        assert "Left out 1 conversational test case." in notes


def test_latency_is_the_systems_time_and_not_the_metrics(write):
    test_case = {"input": "Q?", "actualOutput": "A", "completionTime": 1.5, "runDuration": 40}
    (case,), _ = read(write("r.json", json.dumps({"testCases": [test_case | {"tokenCost": 0.1}]})))
    assert has(case, latency_ms=1500, cost=0.1)


@pytest.mark.parametrize(
    "turns",
    [
        [
            {"role": "user", "content": "Hello"},
            {"role": "assistant", "content": "Hi"},
            {"role": "user", "content": "When?"},
            {"role": "assistant", "content": "Noon.", "retrievalContext": ["At noon."]},
        ],
        [
            {"name": "turn_0", "input": "Hello", "actualOutput": "Hi"},
            {"input": "When?", "actualOutput": "Noon.", "retrievalContext": ["At noon."]},
        ],
    ],
)
def test_a_conversation_is_its_last_turn(turns):
    talk = {"name": "talk", "turns": turns, "metricsData": [{"name": "Tone", "score": 0.5}]}
    (case,), _ = read(write_json("r.json", {"testCases": [], "conversationalTestCases": [talk]}))
    assert has(case, question="When?", answer="Noon.", contexts=["At noon."], test_name="talk")
    assert [turn["content"] for turn in case["history"]] == ["Hello", "Hi"]
    assert scores_of(case) == {"tone": 0.5}


def test_the_cache():
    key = json.dumps({"input": "When?", "actual_output": "Noon.", "context": None})
    entry = {"cached_metrics_data": [{"metric_data": {"name": "Tone", "score": 0.5}}]}
    (case,), _ = read(write_json("c.json", {"test_cases_lookup_map": {key: entry}}))
    assert has(case, question="When?", answer="Noon.", scores__tone=0.5)


def test_a_file_with_only_a_link_says_how_to_get_the_run():
    with pytest.raises(ragjury.InputError, match=r"only the link.*DEEPEVAL_RESULTS_FOLDER"):
        read(write_json("r.json", {"testRunLink": "https://example.com/runs/1"}))
