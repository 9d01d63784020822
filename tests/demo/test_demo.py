import json

import pytest

import ragjury
from ragjury import Run
from ragjury._core.workspace import open_workspace
from ragjury._demo import RUNS, add_study, demo_workspace, library, open_demo, running_study
from ragjury._features.results import default_run
from ragjury._features.review import rate_answer
from ragjury._features.tuning import study_names, study_status
from ragjury._paths import bundled
from tests.support.waiting import wait_for

DEMO = ".ragjury/demo.db"


def rows(name):
    lines = bundled("data", "demo", f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def test_the_golden_set_is_varied_and_consistent():
    golden = rows("golden")
    assert len(golden) >= 60
    assert {case["written_by"] for case in golden} == {"model"}
    assert {case["language"] for case in golden} == {"en", "ko"}
    assert {case["answerable"] for case in golden} == {True, False}
    assert len({case["expected_tool"] for case in golden}) == 5
    gold_ids = {doc for case in golden for doc in case.get("relevant_ids", [])}
    assert gold_ids <= {passage["id"] for passage in rows("corpus")}


@pytest.mark.slow
def test_the_demo_has_its_own_database_and_keeps_visitors_ratings():
    demo = open_demo()
    rate_answer(demo, demo.run("bm25"), "q01", 4)
    assert open_demo().runs()[1:6] == [demo.run(name) for name in RUNS]
    assert Run("bm25", database=DEMO).metrics["human.rating"].value == 4
    assert open_workspace().runs() == []
    plain, reranked = (
        Run(name, database=DEMO).cases() for name in ("bm25-tools", "bm25-tools-rerank")
    )
    assert (plain["context_ids"] != reranked["context_ids"]).any()


@pytest.mark.slow
def test_the_demos_ratings_are_marked_and_are_of_the_answers_it_gives(filled_demo):
    run = Run("bm25-tools-rerank", database=DEMO)
    answers = run.cases()["answer"]
    assert all(answers[row["id"]] == row["answer"] for row in rows("ratings"))
    assert run.metrics["model_labelled.correctness"].scored == 20
    assert run.metrics["topic_coverage"].scored == len(rows("topics"))
    assert not any(name.startswith("human.") for name in run.metrics)
    assert "model_labelled.thumbs_up" in Run("simulated traffic", database=DEMO).metrics


@pytest.mark.slow
def test_the_demos_study_runs_in_the_background_and_stops_with_the_demo(filled_demo, capfd):
    demo = demo_workspace()
    with running_study():
        wait_for(lambda: study_names(demo) and study_status(demo, "assistant").study.start.decision)
        add_study()  # A visit to the page neither waits for it nor fails.
        assert study_status(demo, "assistant").state == "running"
    assert study_status(demo, "assistant").state == "interrupted"
    assert not capfd.readouterr().err
    with running_study():
        wait_for(lambda: study_status(demo, "assistant").state == "done")
    assert study_status(demo, "assistant").study.outcome.verdict == "gain"


@pytest.mark.slow
def test_the_demos_agent_has_two_versions_that_differ(filled_demo):
    old, new = (Run(name, database=DEMO) for name in library.RUNS)
    assert ragjury.compare(old, new, database=DEMO).verdict == "better"
    causes = {name for name, cause in old.failures().causes.items() if cause.cases}
    assert causes >= {"loop", "wrong_argument", "wrong_tool", "tool_error", "missing_call"}
    assert set(new.cases().groupby("id")["imported.success"].mean()) > {1, 0.75}


@pytest.mark.slow
def test_an_older_demo_gains_the_agent_and_keeps_its_first_page(filled_demo):
    demo = open_demo()
    rate_answer(demo, demo.run("bm25"), "q01", 4)
    for name in library.RUNS:
        Run(name, database=DEMO).delete()
    runs = open_demo().runs()
    assert [run.name for run in runs[-2:]] == list(library.RUNS)
    assert default_run(runs).name == list(RUNS)[-1]
    assert Run("bm25", database=DEMO).metrics["human.rating"].value == 4
