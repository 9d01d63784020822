"""The Python API, from a file to stored scores and back to a file, on both databases."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ragjury
from ragjury import InputError
from ragjury._features.scoring import batches
from tests.support.samples import GOLDEN, HOSTILE, OUTPUTS, numbered
from tests.support.scoring import Length


@pytest.fixture
def run(database):
    return ragjury.evaluate(OUTPUTS, GOLDEN, name="first")


def test_a_run_has_values_intervals_and_counts(run):
    metrics = ragjury.load_run("first").metrics
    expected = {"recall@5": 0.5, "mrr": 0.5, "exact_match": 1 / 3, "token_f1": 0.5}
    assert {name: metrics[name].value for name in expected} == pytest.approx(expected)
    assert metrics["imported.judge"].value == pytest.approx(0.6)
    assert (metrics["mrr"].scored, metrics["mrr"].skipped, metrics["mrr"].errors) == (3, 1, 0)
    assert all(a.low <= a.value <= a.high for a in metrics.values())
    assert "tool.accuracy" not in metrics


def test_a_run_prints_and_gives_dataframes(run):
    assert "95% interval" in repr(run)
    assert run.summary().loc["latency_p50_ms", "value"] == 250
    assert run.summary(by="LEVEL").loc[("easy", "token_f1"), "value"] == 0.75
    assert run.cases().loc["b", "answer"] == "서울입니다"
    skipped = run.scores().query("id == 'd' and metric == 'mrr'").iloc[0]
    assert (skipped.status, skipped.reason) == ("skipped", "The case has no relevant_ids.")


def test_slices_keep_every_case(database):
    rows = [
        {"id": n, "answer": "x", "kind": kind} for n, kind in enumerate([["a", "b"], "a", None])
    ]
    slices = ragjury.evaluate(rows).to_dict(by="kind")["slices"]["kind"]
    assert {value: part["cases"] for value, part in slices.items()} == {"a": 2, "b": 1, "(none)": 1}


def test_crashing_cannot_improve_a_run(database):
    outputs = [OUTPUTS[3], {"id": "b", "error": "timeout", "answer": "서울"}]
    metrics = ragjury.evaluate(outputs, GOLDEN).metrics
    assert (metrics["token_f1"].value, metrics["token_f1"].skipped) == (pytest.approx(0.5 / 3), 1)
    assert metrics["hit@5"].value == pytest.approx(1 / 3)
    assert metrics["error_rate"].value == 0.75
    assert (metrics["latency_mean_ms"].value, metrics["latency_mean_ms"].skipped) == (100, 3)
    assert len(ragjury.evaluate(outputs, GOLDEN, only_answered=True)) == 2


def test_a_metric_that_the_run_cannot_have_is_undefined_even_with_failures():
    run = ragjury.evaluate([{"id": "a", "answer": "x"}], GOLDEN, metrics="retrieval")
    mrr = run.metrics["mrr"]
    assert (mrr.value, mrr.low, mrr.skipped) == (None, None, 4)


def test_score_adds_metrics(database):
    run = ragjury.evaluate(OUTPUTS, GOLDEN, metrics="exact_match")
    run.score("recall@2, rouge_1, rouge_2, rouge_l")
    assert list(run.metrics) == ["recall@2", "exact_match", "rouge_1", "rouge_2", "rouge_l"]


def test_an_interrupted_scoring_resumes_to_the_same_result(database, monkeypatch):
    def interrupt(done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr(batches, "BATCH_SIZE", 7)
    with pytest.raises(KeyboardInterrupt):
        ragjury.evaluate(numbered(20), name="cut", metrics="answer", progress=interrupt)
    cut = ragjury.load_run("cut")
    assert (cut.metrics["token_f1"].scored, cut.metrics["token_f1"].pending) == (7, 13)
    assert cut.score().metrics == ragjury.evaluate(numbered(20), metrics="answer").metrics


def test_two_scorers_at_once_store_each_score_once(database, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_SIZE", 5)
    run = ragjury.evaluate(numbered(40), metrics="exact_match")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: ragjury.load_run(run.name).score("overlap"), range(3)))
    assert (run.metrics["rouge_l"].scored, run.metrics["rouge_l"].pending) == (40, 0)


def test_names_and_dataset_versions(workspace, write):
    outputs, golden = write("sys.jsonl", OUTPUTS), write("gold.jsonl", GOLDEN)
    ragjury.evaluate(outputs, golden)
    ragjury.evaluate(outputs, write("shuffled.jsonl", GOLDEN[::-1]))
    ragjury.evaluate(outputs, write("gold.jsonl", [GOLDEN[0] | {"reference": "Lyon"}, *GOLDEN[1:]]))
    ragjury.evaluate(outputs, "gold@1")
    ragjury.evaluate(outputs, "gold")
    assert [(run.name, run.dataset, run.dataset_version) for run in workspace.runs()] == [
        ("sys", "gold", 1),
        ("sys-2", "gold", 1),
        ("sys-3", "gold", 2),
        ("sys-4", "gold", 1),
        ("sys-5", "gold", 2),
    ]
    with pytest.raises(InputError, match="'sys' exists already"):
        ragjury.evaluate(outputs, golden, name="sys")


def test_unrelated_cases_do_not_share_a_dataset(workspace):
    for question in ("Rivers?", "Drugs?", "Drugs?"):
        ragjury.evaluate([{"id": 1, "question": question, "answer": "x"}])
    assert [run.dataset for run in workspace.runs()] == ["run", "run-2", "run-2"]


def test_resuming_finishes_what_it_can_and_names_the_rest(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_SIZE", 2)
    with pytest.raises(ZeroDivisionError):
        ragjury.evaluate(numbered(4), metrics=["token_f1", Length()], progress=lambda *_: 1 / 0)
    run = ragjury.load_run("run").score()
    assert (run.metrics["token_f1"].pending, run.metrics["short"].pending) == (0, 2)
    assert "'short'" in run.notes[-1]


def test_an_evaluators_faults_become_errors_on_their_cases_only(database):
    rows = [{"id": text, "answer": text} for text in ("ok", "raise", "nan", "big", "none", "text")]
    run = ragjury.evaluate(rows, metrics=[Length()])
    short = run.metrics["short"]
    assert (short.value, short.scored, short.errors) == (1, 1, 5)
    assert run.scores().set_index("id").loc["raise", "reason"] == "RuntimeError: no luck"
    assert run.score(Length()).metrics["short"] == short


def test_changed_settings_score_again_and_evidence_is_exported(database):
    run = ragjury.evaluate([{"id": 1, "answer": "hello"}], metrics=[Length()])
    assert run.score([Length(limit=3)]).metrics["short"].value == 0
    assert "changed version or settings" in run.notes[-1]
    run.export("out.jsonl")
    row = json.loads(Path("out.jsonl").read_text())
    assert row["scores"] == {"short": 0}
    assert row["evidence"] == {"short": [{"field": "answer", "start": 0, "end": 2}]}


@settings(max_examples=15)
@given(
    st.text("a \t\n\\N'\"%서😀\x01", min_size=1).map(lambda text: f"x{text}x") | st.just(HOSTILE)
)
def test_any_text_is_stored_as_it_is(database, text):
    fields = {"question": text, "answer": text, "contexts": [text, text], "tag": text}
    stored = ragjury.evaluate([{"id": text, **fields}], metrics="error_rate").cases()
    assert stored.loc[text, list(fields)].to_dict() == fields


def test_evaluate_loads_no_library_that_only_some_runs_need():
    code = "import sys, ragjury; ragjury.evaluate; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"httpx", "phonenumbers", "pandas", "langchain_core", "distributed"}


@pytest.mark.slow
def test_mtrag(database, public_data):
    folder = public_data / "mtrag"
    report = ragjury.evaluate(folder / "reference.jsonl", folder / "golden.jsonl").to_dict(
        "answerability"
    )
    assert report["metrics"]["exact_match"]["value"] == 1
    sizes = {value: part["cases"] for value, part in report["slices"]["answerability"].items()}
    assert sizes == {"answerable": 135, "partial": 15, "unanswerable": 7, "conversational": 2}
