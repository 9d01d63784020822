"""What a release stored opens, whole, with today's code."""

import _thread
import json
import signal
import threading
import time
from pathlib import Path

import pytest

import ragjury
from tests.compatibility import databases, using
from tests.compatibility.comparing import row_losses, value_losses

KINDS = ["sqlite", "postgres"]
FEW_READINGS = (
    "show judged",
    "dataset list",
    "review export random",
    "review estimate 'random half done'",
    "review estimate 'worst then all half done'",
    "stream reports",
    "tune",
)


def forget_revised_statistics(document):
    """Drop what is worked out on reading, by a method that has improved since. None is stored."""
    for drop in document.get("robustness") or []:
        del drop["low"], drop["high"]
    gate_checks = document["checks"] if "passed" in document else []
    for check in gate_checks:
        if check["metric"] == "the weighted mean":
            del check["low"], check["high"]
    forget_corrections(document)


def forget_corrections(value):
    """Drop what depends on the number of tests that a comparison is corrected for."""
    if isinstance(value, dict):
        if "detectable" in value:
            del value["detectable"], value["adjusted_p"]
        for member in value.values():
            forget_corrections(member)


def reading_losses(readings):
    losses = []
    for line, recorded in readings.items():
        forget_revised_statistics(recorded.get("document", {}))
        losses += [f"{line}: {loss}" for loss in value_losses(recorded, using.json_result(line))]
    return losses


@pytest.mark.parametrize("kind", KINDS)
def test_a_store_opens_whole(release, old_store, cli, kind):
    url = old_store(kind)
    stored = databases.all_rows(url)
    cli("runs")
    assert row_losses(stored, databases.all_rows(url)) == []
    assert reading_losses(release.readings(kind)) == []


@pytest.mark.parametrize("into", KINDS)
@pytest.mark.parametrize("made_on", KINDS)
def test_a_backup_restores_whole(release, old_backup, new_database, cli, made_on, into):
    backup = old_backup(made_on)
    saved, content = databases.all_rows(f"sqlite:///{backup}"), backup.read_bytes()
    url = new_database(into)
    cli("restore", backup)
    assert backup.read_bytes() == content
    assert row_losses(saved, databases.all_rows(url)) == []
    # With every row there, a few readings are enough to show that the store is in working order.
    readings = release.readings(made_on)
    few = {line: result for line, result in readings.items() if line.startswith(FEW_READINGS)}
    assert reading_losses(few) == []
    # New rows must not take the ids of restored ones.
    cli("evaluate", "risky.jsonl", "--name=later", "--metrics=pii")


def work_until(is_finished, seconds=180):
    """Run `ragjury worker` here, and stop it as SIGTERM does; `--until-idle` would wait 20 s."""
    has_ended = threading.Event()

    def watch():
        deadline = time.monotonic() + seconds
        try:
            while not has_ended.wait(0.2) and time.monotonic() < deadline and not is_finished():
                pass
        finally:
            if not has_ended.is_set():
                _thread.interrupt_main(signal.SIGTERM)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = using.run_command("worker")
    finally:
        has_ended.set()
        watcher.join()
    assert is_finished(), result.output


def point_drill_at(url, towns_url):
    """A drill names its database's port, which is another one in every test."""
    (job,) = databases.query(url, "SELECT request FROM jobs WHERE kind = 'drill'")
    location = json.loads(job["request"])["location"]
    moved = towns_url.rpartition("@")[2]
    databases.query(url, f"UPDATE jobs SET request = replace(request, '{location}', '{moved}')")


@pytest.mark.parametrize("kind", KINDS)
def test_a_worker_carries_out_unfinished_work(old_store, postgres, judge, cli, monkeypatch, kind):
    url, towns_url = old_store(kind), databases.new_towns_database(postgres)
    monkeypatch.setenv("TOWNS_DATABASE_URL", towns_url)
    point_drill_at(url, towns_url)
    queued = databases.query(url, "SELECT id, kind FROM jobs WHERE by_worker AND state = 'queued'")
    assert {job["kind"] for job in queued} >= {"score", "run", "generate", "drill"}
    spent_before = cli("show", "spent", "--json")

    def is_chat_scored():
        """A worker turns to the streams after the jobs, and to "chat" after "spent"."""
        return databases.query(
            url,
            "SELECT 1 FROM streams JOIN runs ON runs.id = run_id WHERE name = 'chat' "
            "AND scored_to = (SELECT max(id) FROM outputs WHERE outputs.run_id = runs.id)",
        )

    work_until(is_chat_scored)

    jobs = {job["id"]: job for job in databases.query(url, "SELECT id, state, message FROM jobs")}
    assert [jobs[job["id"]] for job in queued if jobs[job["id"]]["state"] != "done"] == []
    assert ragjury.load_run("candidate").metrics["rouge_l"].scored == 24
    assert len(ragjury.load_run("queued run")) == 24
    assert ragjury.load_run("chat").metrics["context_adherence"].scored == 24
    cli("dataset", "export", "generated", "generated.jsonl")

    # The stream that had spent its budget stays stopped, and says so.
    assert value_losses(spent_before, cli("show", "spent", "--json")) == []
    assert spent_before["metrics"]["faithfulness"]["pending"] > 0
    assert cli("stream", "show", "spent", "--json")["problem"]


def test_an_interrupted_run_keeps_the_answers_that_it_had(old_store):
    kept = databases.query(
        old_store(), "SELECT 1 FROM pending_outputs WHERE output LIKE '%before%'"
    )
    assert using.run_command(using.INTERRUPTED_RUN).exit_code == 0
    answers = list(ragjury.load_run("resumed").cases()["answer"])
    assert 0 < answers.count("Given before the interruption") == len(kept) < len(answers)


def test_an_interrupted_study_is_resumed(old_store, cli):
    """A study whose plan seemed to have changed would be refused, with the status 2."""
    old_store()
    # Interrupted again, since at its end it would write to the folder that it was recorded in.
    with using.interrupting("study"):
        cli("tune", "interrupted_study.toml", "--resume", status=130)
    assert not Path(using.RECORDING_FOLDER, "interrupted.json").exists()


ROW = {"id": 1, "comment": "Mine", "settings": '{"seed": 1, "draws": ["All of it."]}'}


@pytest.mark.parametrize(
    ("rows", "is_loss"),
    [
        pytest.param([], True, id="row removed"),
        pytest.param([{"id": 1, "settings": ROW["settings"]}], True, id="column removed"),
        pytest.param([ROW | {"comment": "mine"}], True, id="text changed"),
        pytest.param([ROW | {"settings": '{"draws": ["All of it."]}'}], True, id="key removed"),
        pytest.param([ROW | {"settings": '{"seed": 1, "draws": []}'}], True, id="sentence removed"),
        pytest.param(
            [ROW | {"settings": '{"seed": 1, "draws": ["All"], "a": 2}'}], False, id="key"
        ),
        pytest.param([ROW | {"new": 0}, ROW | {"id": 2, "new": 0}], False, id="column and row"),
    ],
)
def test_rows_may_only_gain(rows, is_loss):
    assert bool(row_losses({"queues": [ROW]}, {"queues": rows, "new": []})) == is_loss


@pytest.mark.parametrize(
    ("change", "is_loss"),
    [
        ({"value": 0.51}, True),
        ({"value": None}, True),
        ({"passed": 1}, True),
        ({"cases": ["a"]}, True),
        ({"summary": None}, True),
        ({"summary": "In other words.", "new": 1}, False),
    ],
)
def test_only_the_wording_of_a_reading_may_change(change, is_loss):
    recorded = {"value": 0.5, "passed": True, "cases": ["a", "b"], "summary": "It passes."}
    assert bool(value_losses(recorded, recorded | change)) == is_loss
