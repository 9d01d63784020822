"""A `Run` reads current numbers, also on a stream, and leads to the other runs of its file."""

import json
from datetime import UTC, datetime

import pytest

import ragjury
from ragjury._core import workspace as workspace_module
from ragjury._features.monitoring.ingest import add_records
from ragjury._features.monitoring.streams import create_stream
from ragjury._features.results import load_results
from tests.support.streams import catch_up, record, stream_of


def log_and_score(workspace, numbers, **fields):
    records = [record(number) | fields for number in numbers]
    assert not add_records(workspace, stream_of(workspace), records).rejected
    assert catch_up(workspace) == ""


def set_clock(monkeypatch, day):
    monkeypatch.setattr(workspace_module, "now", lambda: datetime(2026, 3, day, tzinfo=UTC))


@pytest.fixture
def chat(workspace):
    """A stream with three scored records from 1 March 2026."""
    create_stream(workspace, "chat")
    log_and_score(workspace, range(3))


@pytest.mark.parametrize("name", ["chat", "chat@7d", "chat@2026-03-01"])
def test_a_run_on_a_stream_sees_later_records(workspace, chat, monkeypatch, name):
    set_clock(monkeypatch, day=2)
    run = ragjury.load_run(name)
    log_and_score(workspace, range(3, 7), reference="On a river.")

    assert len(run) == 7
    error_rate = run.metrics["error_rate"]
    assert (error_rate.scored, error_rate.skipped, error_rate.pending) == (7, 0, 0)
    assert run.summary()["pending"].eq(0).all()
    assert len(run.cases()) == 7
    assert run.to_dict(by="language") == ragjury.load_run(name).to_dict(by="language")
    assert repr(run) == repr(ragjury.load_run(name))
    # The column `reference` came with the later records.
    assert run.score("overlap").metrics["rouge_l"].scored == 4


def test_a_relative_window_moves_with_the_clock_until_it_is_empty(chat, monkeypatch):
    set_clock(monkeypatch, day=2)
    run = ragjury.load_run("chat@7d")
    assert len(run) == 3

    set_clock(monkeypatch, day=20)
    assert len(run) == 0
    error_rate = run.metrics["error_rate"]
    assert (error_rate.value, error_rate.scored, error_rate.pending) == (None, 0, 0)
    assert run.cases().empty
    assert run.scores().empty
    assert run.to_dict()["cases"] == 0
    assert "0 cases" in repr(run)


def test_records_that_are_scored_during_a_read_make_no_count_negative(workspace, chat):
    as_read_before = workspace.run("chat")
    log_and_score(workspace, range(3, 7))
    error_rate = load_results(workspace, as_read_before)["error_rate"].aggregate
    assert (error_rate.scored, error_rate.skipped, error_rate.pending) == (7, 0, 0)


def test_evaluate_leads_to_the_other_runs_of_a_file(write):
    promptfoo_results = [
        {
            "provider": {"id": provider},
            "prompt": {"raw": "One?", "label": "{{q}}"},
            "vars": {"q": "One?"},
            "response": {"output": answer},
            "success": True,
            "score": 1,
        }
        for provider, answer in (("a", "Yes"), ("b", "No"))
    ]
    file = write("p.json", json.dumps({"results": {"results": promptfoo_results}}))

    run = ragjury.evaluate(file)

    (other,) = run.other_runs
    assert [each.cases()["answer"].tolist() for each in (run, other)] == [["Yes"], ["No"]]
    assert run.to_dict()["other_runs"] == [other.to_dict()]
    assert ragjury.load_run(other.name).other_runs == []
