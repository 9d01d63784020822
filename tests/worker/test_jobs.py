"""Jobs: the worker, cancelling, and crashes."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import ragjury
from ragjury import InputError
from ragjury._core import jobs
from ragjury._features.scoring.jobs import submit_scoring
from ragjury._store import schema
from ragjury._worker.loop import work_once
from tests.support.judge_server import failure
from tests.support.judged import set_judge, towns
from tests.support.processes import ForkedProcess, ragjury_command

METRICS = ["topic_coverage", "judge.correctness"]


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def latest(workspace):
    return jobs.list_jobs(workspace)[0]


def expire_leases(workspace):
    with workspace.write() as tx:
        tx.execute(schema.jobs.update().values(beat_at=schema.now() - timedelta(minutes=1)))


def run_with_accepted_job(workspace, size, metrics=METRICS, **options):
    run = ragjury.evaluate(towns(size), metrics="exact_match")
    submit_scoring(workspace, workspace.run(run.name), metrics, **options)
    jobs.accept(workspace, work_once(workspace))
    return run


def test_a_job_waits_after_its_estimate_and_then_runs(judge, workspace):
    run = ragjury.evaluate(towns(5))
    submit_scoring(workspace, workspace.run("run"), METRICS)
    with pytest.raises(InputError, match="being scored already"):
        submit_scoring(workspace, workspace.run("run"), METRICS)
    ready = work_once(workspace)
    assert (ready.state, ready.estimate.calls, len(judge.calls)) == ("ready", 15, 1)
    assert work_once(workspace) is None
    assert "topic_coverage" not in run.metrics
    jobs.accept(workspace, ready)
    done = work_once(workspace)
    assert (done.state, done.done, done.total, done.usage.calls) == ("done", 5, 5, 15)
    assert run.metrics["topic_coverage"].value == 1
    with pytest.raises(InputError, match="in the meantime"):
        jobs.accept(workspace, ready)


def test_a_job_that_costs_nothing_does_not_ask(workspace):
    run = ragjury.evaluate(towns(5), metrics="exact_match")
    submit_scoring(workspace, workspace.run("run"), ["rouge_l"])
    assert work_once(workspace).state == "done"
    assert run.metrics["rouge_l"].scored == 5


def test_only_admins_start_accept_or_cancel(judge, workspace):
    run_with_accepted_job(workspace, 1)
    viewer, job = workspace.acting_as("viewer"), latest(workspace)
    for act in (
        lambda: submit_scoring(viewer, workspace.run("run"), METRICS),
        lambda: jobs.accept(viewer, job),
        lambda: jobs.cancel(viewer, job),
        lambda: jobs.ensure_worker(viewer),
    ):
        with pytest.raises(InputError, match="needs the role admin"):
            act()


@pytest.mark.slow
def test_cancelling_keeps_what_was_paid_for(judge, workspace):
    run = run_with_accepted_job(workspace, 150)
    judge.delay_s = 0.3
    with ThreadPoolExecutor() as pool:
        worker = pool.submit(work_once, workspace)
        wait_until(lambda: latest(workspace).seconds_left)
        with pytest.raises(InputError, match="being scored already"):
            run.score(METRICS)
        jobs.cancel(workspace, latest(workspace))
        assert worker.result().state == "cancelled"
    assert run.metrics["topic_coverage"].pending
    assert run.usage.calls == len(judge.calls)
    judge.delay_s = 0
    assert run.score().metrics["topic_coverage"].scored == 150
    assert len(judge.calls) == 450


def test_a_failure_is_kept_on_the_job_and_errors_can_be_retried(judge, workspace):
    run = run_with_accepted_job(workspace, 4)
    judge.script = lambda call: failure(401)
    assert "rejected the key" in work_once(workspace).message
    for script, errors in (
        (lambda c: "?" if c.mentions("town2") else None, 1),
        (lambda c: None, 0),
    ):
        judge.script = script
        submit_scoring(workspace, workspace.run("run"), [])
        jobs.accept(workspace, work_once(workspace))
        assert work_once(workspace).state == "done"
        assert run.metrics["judge.correctness"].errors == errors


def test_a_job_runs_only_with_the_model_that_was_agreed_to(judge, workspace, monkeypatch):
    run_with_accepted_job(workspace, 4)
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o")
    assert "Nothing was changed" in work_once(workspace).message
    assert len(judge.calls) == 1


@pytest.mark.slow
def test_a_trial_call_that_hangs_can_be_cancelled(judge, workspace):
    ragjury.evaluate(towns(1))
    submit_scoring(workspace, workspace.run("run"), METRICS)
    judge.delay_s = 100
    with ThreadPoolExecutor() as pool:
        worker = pool.submit(work_once, workspace)
        wait_until(lambda: judge.calls)
        jobs.cancel(workspace, latest(workspace))
        assert (worker.result().state, len(judge.calls)) == ("cancelled", 1)


def test_a_job_that_keeps_killing_its_worker_is_given_up(judge, workspace):
    run_with_accepted_job(workspace, 1)
    with workspace.write() as tx:
        tx.execute(schema.jobs.update().values(state="running", restarts=5))
    assert work_once(workspace) is None
    expire_leases(workspace)
    assert "died 5 times" in work_once(workspace).message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("database", "command"),
    [("postgres", ["worker"]), ("sqlite", ["score", "run"])],
    indirect=["database"],
)
def test_after_kill_9_only_the_calls_in_flight_are_lost(judge, workspace, tmp_path, command):
    async def script(call):
        await asyncio.sleep(0.02)
        # An error on some cases, and a repair on others.
        is_bad = call.mentions("town7") or (call.mentions("town3") and not call.is_repair)
        return "?" if is_bad else None

    set_judge(concurrency=4)
    judge.script = script
    unbroken = ragjury.evaluate(towns(40), metrics=METRICS, database=tmp_path / "other.db")
    needed = len(judge.calls)
    judge.calls.clear()

    if command == ["worker"]:
        run = run_with_accepted_job(workspace, 40)
    else:
        run = ragjury.evaluate(towns(40), metrics=METRICS, budget=0)
    for calls in (30, 100):
        process = ForkedProcess(ragjury_command(*command))
        try:
            wait_until(lambda calls=calls: len(judge.calls) >= calls)
        finally:
            process.kill()
            process.wait()
        expire_leases(workspace)
    assert latest(workspace).state == ("queued" if command == ["worker"] else "interrupted")
    if work_once(workspace) is None:
        run.score()

    def judged(run):
        scores = run.scores()
        judged_scores = scores[scores["metric"].isin(METRICS)]
        return judged_scores.to_json(orient="records"), run.claims().to_json()

    assert judged(run) == judged(unbroken)
    # Each of the two kills loses at most one and a half times the concurrency.
    assert needed <= run.usage.calls <= len(judge.calls) <= needed + 2 * 6
