"""The worker scores a stream's new records, within its budget."""

import pytest

import ragjury
from ragjury._core import jobs
from ragjury._core.workspace import open_workspace
from ragjury._errors import InputError
from ragjury._features.monitoring.ingest import add_records
from ragjury._features.monitoring.online_scoring import score_new_records
from ragjury._features.monitoring.streams import configure_stream, create_stream
from ragjury._features.scoring.jobs import submit_scoring
from ragjury._store import streams
from ragjury._worker import loop
from tests.support.judged import towns
from tests.support.streams import catch_up, fill, stream_of


def test_the_worker_judges_only_what_is_new_and_keeps_to_the_budget(judge, cli, monkeypatch):
    cli("stream", "create", "chat", "--metrics", "quick,faithfulness")
    workspace = open_workspace()
    rows = towns(12)
    add_records(workspace, stream_of(workspace), rows[:4])
    loop.work(open_workspace, print, idle_s=0.1)
    add_records(workspace, stream_of(workspace), rows[4:8])
    assert catch_up(workspace) == ""
    assert (len(judge.calls), ragjury.load_run("chat").metrics["faithfulness"].scored) == (16, 8)

    cli("stream", "set", "chat", "--budget", ragjury.load_run("chat").usage.cost)
    add_records(workspace, stream_of(workspace), rows[8:])
    assert "budget" in catch_up(workspace)
    metrics = ragjury.load_run("chat").metrics
    jobs_before = len(jobs.list_jobs(workspace))
    assert "budget" in catch_up(workspace)
    assert len(jobs.list_jobs(workspace)) == jobs_before
    assert (metrics["faithfulness"].pending, metrics["token_f1"].pending) == (4, 0)
    cli("stream", "set", "chat", "--budget", 5)
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o")
    assert "not those that the stream was judged with" in catch_up(workspace)
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o-mini")
    assert score_new_records(workspace, stream_of(workspace)) == ""
    assert (len(judge.calls), stream_of(workspace).is_behind) == (24, False)


def test_judging_a_window_leaves_the_rest_alone(judge, monkeypatch):
    fill(workspace := open_workspace())
    submit_scoring(workspace, workspace.run("chat@2026-03-04"), ["faithfulness"])
    ready = loop.work_once(workspace)
    configure_stream(workspace, "chat", metrics=["faithfulness"])
    assert "waits until another scoring job" in catch_up(workspace)
    jobs.accept(workspace, ready)
    loop.work_once(workspace)
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o")
    with pytest.raises(InputError, match="outside this window"):
        ragjury.load_run("chat@2026-03-01").score("faithfulness")
    faithfulness = ragjury.load_run("chat").metrics["faithfulness"]
    assert (faithfulness.scored, faithfulness.pending) == (30, 90)


def test_a_spent_budget_is_known_by_its_amount_and_not_by_its_message(judge, write):
    write("ragjury.toml", "[judge]\nbudget = 0.000001\n")
    workspace = open_workspace()
    create_stream(workspace, "chat", metrics=["faithfulness"])
    add_records(workspace, stream_of(workspace), towns(2))
    assert "budget" in catch_up(workspace)
    assert stream_of(workspace).spent_budget == 0.000001

    with workspace.write() as tx:
        streams.save_problem(tx, stream_of(workspace), "In other words.", 0.000001)
    jobs_before = len(jobs.list_jobs(workspace))
    assert "budget" in catch_up(workspace)
    assert len(jobs.list_jobs(workspace)) == jobs_before

    write("ragjury.toml", "[judge]\nbudget = 1\n")
    assert catch_up(open_workspace()) == ""
    assert stream_of(workspace).spent_budget is None


def test_the_choice_of_a_rubric_is_no_problem_of_the_stream(judge):
    workspace = open_workspace()
    create_stream(workspace, "chat", metrics=["judge"])
    add_records(workspace, stream_of(workspace), towns(2))
    assert catch_up(workspace) == ""
    assert not stream_of(workspace).is_behind
