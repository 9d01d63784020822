"""Scoring on Dask workers."""

import os
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import ragjury
from ragjury._features.scoring import cluster
from tests.support.judged import set_judge, towns
from tests.support.postgres import free_port
from tests.support.processes import ForkedProcess

PLUGIN = """
import os, signal, time
from functools import cache
from pathlib import Path

import ragjury
from . import _counting

@cache
def model(folder):
    with open(Path(folder, "loads"), "a") as file:
        file.write(f"{os.getpid()}\\n")

@ragjury.metric(bounds=(0, 100))
def words(case):
    "The answer's words."
    model(folder := case.tags["folder"])
    time.sleep(0.002)
    if case.id == "t150" and (fuse := Path(folder, "fuse")).exists():
        fuse.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return _counting.words(case.answer)
"""


@pytest.fixture
def rows(write, tmp_path):
    write("own/wordy.py", PLUGIN)
    write("own/_counting.py", "def words(text): return len(text.split())")
    write("ragjury.toml", 'evaluator_folders = ["own"]')
    return [row | {"folder": str(tmp_path)} for row in towns(300)]


@pytest.fixture
def scheduler(tmp_path):
    """A scheduler, and two workers that start in another folder, as on another machine."""
    address = f"tcp://127.0.0.1:{free_port()}"
    dask = [sys.executable, "-m", "dask"]
    local = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    commands = [[*dask, "scheduler", f"--host={address}", *local]]
    worker = [*dask, "worker", address, "--host=127.0.0.1", "--nthreads=1", "--no-nanny", *local]
    with chdir(elsewhere):
        processes = [ForkedProcess(command) for command in [*commands, worker, worker]]
    from distributed import Client

    with Client(address, timeout=90) as client:
        client.wait_for_workers(2, timeout=90)
    yield address, processes
    for process in processes:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_local_scores_though_a_worker_dies(rows, scheduler, judge, monkeypatch):
    address, (_, *workers) = scheduler
    metrics = "words,token_f1,groundedness,rouge_l"
    local = ragjury.evaluate(rows, metrics=metrics)
    Path("loads").unlink()
    Path("fuse").touch()
    spread = ragjury.evaluate(rows, metrics=metrics, scheduler=address)
    assert sorted(str(worker.poll()) for worker in workers) == ["-9", "None"]
    assert_frame_equal(spread.scores(), local.scores())
    assert spread.metrics == local.metrics
    assert sorted(map(int, Path("loads").read_text().split())) == sorted(w.pid for w in workers)

    @ragjury.metric(bounds=(0, None))
    def process(case):
        """Where it was scored."""
        return os.getpid()

    set_judge(concurrency=2)
    judge.delay_s = 0.01
    run = ragjury.evaluate(
        rows[:40], metrics=[process, "faithfulness"], scheduler=address, budget=0.002
    )
    assert set(run.cases()["process"]) <= {worker.pid for worker in workers}
    assert judge.max_at_once <= 2
    assert 0 < run.usage.cost <= 0.002
    assert run.metrics["faithfulness"].pending

    for worker in workers:
        worker.kill()
    monkeypatch.setattr(cluster, "_NO_WORKER_TIMEOUT_S", 0.5)
    with pytest.raises(ragjury.ServiceError, match=r"no worker.*ragjury score"):
        ragjury.evaluate(rows, name="left", metrics="token_f1", scheduler=address)
    assert ragjury.load_run("left").score().metrics["token_f1"] == local.metrics["token_f1"]
