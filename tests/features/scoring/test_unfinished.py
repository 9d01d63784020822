"""A run whose scoring stopped early says so, and why, until it is finished."""

import pytest

import ragjury
from ragjury._core import jobs
from ragjury._core.workspace import open_workspace
from ragjury._features.runs import read_drafts, store_and_queue
from tests.support.judged import towns
from tests.support.page_text import page_text


def test_a_budget_stop_is_told_everywhere_until_the_run_is_finished(judge, workspace, cli, write):
    write("r.jsonl", towns(3))
    first = cli("evaluate", "r.jsonl", "--metrics=faithfulness", "--budget=0", "--json")
    unfinished = {"cause": "over_budget", "budget": 0, "pending": {"faithfulness": 3}}
    sentence = "Stopped at the budget of $0.00, with 3 of the 3 cases of r unscored on"
    # Scoring another metric in between must not hide the cause.
    run = ragjury.load_run("r").score("self_check")
    for document in (first, cli("show", "r", "--json"), run.to_dict()):
        assert document["unfinished"] == unfinished
        assert document["notes"][0].startswith(sentence)
    assert sentence in cli("show", "r").stderr
    assert cli("runs", "--json")["runs"][0]["unfinished"] == unfinished
    assert "Stopped at the budget" in cli("runs").stdout
    assert sentence in page_text("scoring", run="r")

    assert not any("budget" in note for note in run.score().notes)
    assert cli("show", "r", "--json")["unfinished"] is None
    assert "Stopped at the budget" not in cli("runs").stdout


def test_a_budget_stop_in_a_variation_is_told_with_the_clean_run(judge):
    def target(question):
        return {"answer": "It lies on a river.", "contexts": ["It lies on a river."]}

    golden = [{"id": 1, "question": "Where is the town?"}]
    ragjury.run(golden, target, name="r", metrics="faithfulness", robustness=True, budget=0)
    assert any("of r~typos unscored" in note for note in ragjury.load_run("r").notes)


def test_a_queued_and_then_cancelled_scoring(cli):
    workspace = open_workspace()
    drafts = read_drafts(workspace, towns(2))
    run = store_and_queue(workspace, drafts, "r")
    assert cli("show", "r", "--json")["unfinished"]["cause"] == "under_way"
    jobs.cancel(workspace, jobs.list_jobs(workspace, run)[0])
    assert cli("show", "r", "--json")["unfinished"]["cause"] == "cancelled"
    assert ragjury.load_run("r").notes[0].startswith("Scoring was cancelled, with 2 of the 2 cases")


def test_an_interrupted_scoring_that_needs_no_judge():
    @ragjury.metric
    def stopped(answer):
        """It is interrupted."""
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ragjury.evaluate(towns(2), name="r", metrics=[stopped])
    assert ragjury.load_run("r").to_dict()["unfinished"]["cause"] == "interrupted"
