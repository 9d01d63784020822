"""Scoring in worker processes on this machine."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import ModuleType

import pytest
from pandas.testing import assert_frame_equal

import ragjury
from ragjury import Score
from ragjury._features.scoring import all_cores
from ragjury._features.scoring.workers import user_modules
from ragjury._features.scoring.workers.pool import WorkerPool
from ragjury._store import scores
from tests.support.judged import towns
from tests.support.waiting import wait_for

PLUGIN = """
import os, signal
from pathlib import Path

import ragjury

@ragjury.metric(bounds=(0, 100))
def words(case):
    "The answer's words."
    print("What an evaluator prints must not reach the pipe.")
    Path(f"words-{os.getpid()}").touch()
    if case.id == "t290" and Path("fuse").exists():
        Path("fuse").unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return len(case.answer.split()) + int(Path(__file__).with_name("bonus.txt").read_text())
"""
RULES = """
class Rules:
    STRICT = True
rules = Rules()
rules.limits, rules.owner, rules.lock = {"a": [1]}, rules, object()
def check(text): return text > 'a'
"""
# It has no `__main__` guard.
SCRIPT = """
import os, signal, subprocess
from pathlib import Path
import ragjury

# Where the tests were started in the background, Ctrl+C is ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

with open("starts", "a") as file:
    file.write("started\\n")

@ragjury.metric(bounds=(0, None))
def number(case):
    "The case's number."
    Path(f"number-{os.getpid()}").touch()
    if int(case.id) >= 300:
        program = subprocess.Popen(["sleep", "100"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        Path(f"program-{program.pid}").touch()
        program.wait()
    return int(case.id)

rows = [{"id": n, "answer": "A"} for n in range(400)]
ragjury.evaluate(rows, name="r", metrics=[number], workers=2)
"""


def processes_of(metric):
    return {int(path.name.partition("-")[2]) for path in Path().glob(f"{metric}-*")}


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.fixture
def any_run_is_large(monkeypatch):
    """Workers start for any run, and it waits for their trial."""
    monkeypatch.setattr(all_cores, "MIN_CPU_SECONDS_PER_WORKER", 1e-9)
    monkeypatch.setattr(all_cores, "SAMPLE_SIZE", 10)
    submit = WorkerPool.submit

    def submit_and_wait(pool, *call):
        future = submit(pool, *call)
        future.exception()
        return future

    monkeypatch.setattr(WorkerPool, "submit", submit_and_wait)


@pytest.mark.slow
def test_workers_change_no_score_whatever_the_evaluators_do(any_run_is_large, write, monkeypatch):
    write("own/wordy.py", PLUGIN)
    write("own/bonus.txt", "1")
    write("ragjury.toml", 'evaluator_folders = ["own"]\nmax_workers = 2')
    write("site-packages/tunable.py", "LIMIT = 0\ndef is_long(text): return len(text) > LIMIT")
    write("site-packages/torch.py", "")
    write("site-packages/sitecustomize.py", "print('Started.', flush=True)")
    monkeypatch.syspath_prepend("site-packages")
    import tunable

    tunable.LIMIT = 1_000
    lock = threading.Lock()
    noted = []

    @ragjury.metric
    def tuned(answer):
        return tunable.is_long(answer)

    @ragjury.metric
    def locked(answer):
        with lock:
            return 1

    @ragjury.metric
    def noting(case):
        if case.id in ("t200", "t250"):
            noted.append(case.id)
        return bool(noted)

    @ragjury.metric
    def with_model(case):
        if case.id == "t150":
            try:
                __import__("torch")
            except ImportError:
                return 0
        return 1

    metrics = ["words", "token_f1", "groundedness", tuned, locked, noting, with_model]
    Path("fuse").touch()
    try:
        spread = ragjury.evaluate(towns(300), metrics=metrics)
        assert noted == ["t200", "t250"]
        noted.clear()
        alone = ragjury.evaluate(towns(300), metrics=metrics, workers=1)
    finally:
        for module in ("torch", "tunable"):
            sys.modules.pop(module, None)
    assert_frame_equal(spread.scores(), alone.scores())
    assert spread.metrics == alone.metrics
    assert spread.metrics["with_model"].scored == 300
    workers = processes_of("words") - {os.getpid()}
    assert len(workers) == 2, "one was killed, and another took its batch"
    assert not any(map(is_running, workers))


@pytest.mark.slow
def test_a_variable_set_in_a_users_module_counts_on_rare_cases(
    any_run_is_large, write, monkeypatch
):
    write("ragjury.toml", "max_workers = 2")
    write("lib/rules.py", "BANNED = set()")
    monkeypatch.syspath_prepend("lib")
    import rules

    rules.BANNED.add("t70")

    @ragjury.metric
    def banned(case):
        return case.id in rules.BANNED

    try:
        assert ragjury.evaluate(towns(80), metrics=[banned]).metrics["banned"].value == 1 / 80
    finally:
        del sys.modules["rules"]


@pytest.mark.parametrize(
    "change",
    ["rules.limits['a'].append(2)", "Rules.STRICT = False", "def check(text): return text > 'b'"],
)
def test_a_modules_fingerprint_shows_its_variables_and_its_code(change, monkeypatch):
    def fingerprint(after=""):
        module = ModuleType("rules")
        module.__file__ = "rules.py"
        monkeypatch.setitem(sys.modules, "rules", module)
        exec(RULES + after, vars(module))
        return user_modules.fingerprint(["rules"])

    assert fingerprint() == fingerprint() != fingerprint(change)


def test_a_small_run_starts_no_worker(monkeypatch):
    monkeypatch.delattr(all_cores, "WorkerPool")
    assert ragjury.evaluate(towns(600), metrics="exact_match").metrics["exact_match"].scored == 600


def test_without_an_interpreter_to_start_the_run_is_scored_here(
    any_run_is_large, monkeypatch, write
):
    write("ragjury.toml", "max_workers = 2")
    monkeypatch.setattr(sys, "executable", "missing")
    assert ragjury.evaluate(towns(60), metrics="token_f1").metrics["token_f1"].scored == 60
    with pytest.raises(ragjury.ServiceError, match=r"every worker.*ragjury score"):
        ragjury.evaluate(towns(60), metrics="token_f1", workers=2)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl+C", "killed"])
def test_a_stopped_script_keeps_its_scores_and_leaves_no_worker(stop, write):
    script = subprocess.Popen(
        [sys.executable, write("script.py", SCRIPT)], stderr=subprocess.PIPE, text=True
    )

    def scored():
        return ragjury.load_run("r").metrics["number"].scored

    wait_for(lambda: len(processes_of("program")) == 2 and scored() > 200)
    kept = scored()
    script.send_signal(stop)
    script.wait(60)
    assert script.communicate()[1].count("Traceback") == (1 if stop == signal.SIGINT else 0)
    wait_for(lambda: not any(map(is_running, processes_of("number") | processes_of("program"))))
    assert kept <= scored() <= 300
    assert Path("starts").read_text() == "started\n"


def test_an_evaluator_that_waits_for_a_service_stays_here(any_run_is_large, monkeypatch, write):
    write("ragjury.toml", "max_workers = 2")
    monkeypatch.setattr(all_cores, "SAMPLE_SIZE", 1)
    monkeypatch.delattr(WorkerPool, "submit")

    @ragjury.metric
    def asking(answer):
        time.sleep(0.02)
        return 1

    assert ragjury.evaluate(towns(6), metrics=[asking]).metrics["asking"].scored == 6


def test_a_shared_note_moves_on_when_another_process_scored_its_first_case():
    rows = scores.rows_of(7, {1: Score(1.0, "Same."), 2: Score(0.0), 3: Score(1.0, "Same.")})
    assert scores._without(rows, {1}) == scores.rows_of(7, {2: Score(0.0), 3: Score(1.0, "Same.")})


def test_workers_and_a_scheduler_exclude_each_other(cli, write):
    write("out.jsonl", towns(2))
    refused = cli("evaluate", "out.jsonl", "--workers=2", "--scheduler=x:1", status=2)
    assert "not both" in refused.stderr
