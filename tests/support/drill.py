"""Kill everything at random and fill the disk, while reviewers label. Then count what is there.

python -m tests.support.drill [SECONDS] [SEED]

The faults of `drill_of_files` come first, one at a time.

Filling the disk needs the right to mount a small one; without that, it is left out.
"""

import argparse
import errno
import json
import os
import random
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, chdir, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from playwright.sync_api import expect, sync_playwright
from sqlalchemy import select

import ragjury
from ragjury._core import jobs
from ragjury._core.workspace import open_workspace
from ragjury._errors import RagJuryError, ServiceError
from ragjury._features.review.annotation import sync_annotations
from ragjury._features.runs import staging
from ragjury._features.scoring.jobs import submit_scoring
from ragjury._store import runs, schema
from tests.support.dashboard import (
    Dashboard,
    launch_chromium,
    open_queue,
    status,
)
from tests.support.drill_of_files import drill_of_files, small_disk
from tests.support.judged import towns
from tests.support.postgres import Postgres, find_programs
from tests.support.processes import ForkedProcess, new_log, ragjury_command, read_log
from tests.support.reviewing import labels, make_queue

# More cases than an import stores at once, so that it can be killed halfway.
CASES = staging.BATCH_SIZE + 100
# The importer scores the first metric, and leaves the second to the worker.
IMPORTER_METRIC = "token_f1"
WORKER_METRIC = "rouge_l"
BOTH_METRICS = f"{IMPORTER_METRIC},{WORKER_METRIC}"
# Every message about a fault must say what to do, in one of these ways.
ADVICE = ("Free some space", "try again", "resumes")
BROWSER_REVIEWER = "In a browser"

# Presses a key, and gives the number of the town that it labelled. This runs in the page itself,
# so that no other item can come on screen between the look and the key.
PRESS_KEY = """(key) => {
  const shown = () => document.querySelector(".annotation .question")?.textContent.match(/\\d+/)[0];
  const before = shown();
  const pressed = { key, code: `Digit${key}`, bubbles: true };
  document.body.dispatchEvent(new KeyboardEvent("keydown", pressed));
  return new Promise((resolve) => setTimeout(() => resolve(shown() !== before && before), 30));
}"""


@dataclass
class DrillReport:
    """How often each fault was injected, and how much was then found intact."""

    faults: Counter
    acknowledged_labels: int
    acknowledged_runs: int
    whole_runs: int

    def __str__(self):
        return (
            f"{dict(self.faults)}: all {self.acknowledged_labels} acknowledged labels and "
            f"{self.acknowledged_runs} runs are there; {self.whole_runs} runs are whole"
        )


class Drill:
    """A dashboard, a worker, an importer and two reviewers on one store, and their faults."""

    def __init__(self, browser, disk, postgres):
        self.disk = disk
        self.postgres = postgres
        self.stopping = threading.Event()
        self.injected = Counter()
        # What RagJury acknowledged: ratings by town, answers by token, and metrics by run.
        self.browser_ratings = {}
        self.direct_labels = {}
        self.imported = {}
        # What RagJury said about the faults, and what went wrong in the drill's own threads.
        self.messages = []
        self.thread_errors = []

        self.workspace = open_workspace()
        Path("out.jsonl").write_text("".join(json.dumps(row) + "\n" for row in towns(CASES)))
        undisturbed = ragjury.evaluate("out.jsonl", name="run", metrics=BOTH_METRICS)
        self.true_metrics = undisturbed.metrics
        self.true_scores = undisturbed.scores()
        make_queue(self.workspace, overlap=2)

        self.dashboard = Dashboard("dashboard", popen=ForkedProcess)
        self.page = open_queue(browser.new_page(), self.dashboard.url, "q", BROWSER_REVIEWER)
        self.importer = None
        self.start_worker()

    def close(self):
        self.page.close()
        self.dashboard.kill()
        self.worker.kill()
        self.workspace.db.engine.dispose()

    def start_worker(self):
        with Path("worker.log").open("a") as log:
            self.worker = ForkedProcess(ragjury_command("worker"), stdout=log, stderr=log)

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert self.thread_errors == []
            assert time.monotonic() < deadline, self.messages[-3:]
            time.sleep(0.01)

    # The work that goes on during the faults.

    def repeat(self, step):
        try:
            while not self.stopping.is_set():
                try:
                    step()
                except ServiceError as error:
                    self.messages.append(str(error))
                    time.sleep(0.2)
        except Exception as error:
            self.thread_errors.append(error)

    def label_directly(self):
        reviewer = self.workspace.acting_as("reviewer", "Direct")
        if leased := sync_annotations(reviewer, "q", {})["leased"]:
            item = leased[0]
            label = {"token": uuid4().hex, "item": item, "answers": {"rating": 1 + item % 5}}
            reply = sync_annotations(reviewer, "q", {"labels": [label]})
            self.direct_labels |= dict.fromkeys(reply["stored"], label["answers"])
        time.sleep(0.2)

    def label_in_the_browser(self, seconds):
        for _ in range(round(seconds * 5)):
            rating = 1 + len(self.browser_ratings) % 5
            if town := self.page.evaluate(PRESS_KEY, str(rating)):
                self.browser_ratings[town] = rating
            time.sleep(0.2)

    def import_a_run(self):
        name = f"run {uuid4().hex[:6]}"
        options = ["--name", name, "--metrics", IMPORTER_METRIC, "--json"]
        command = ragjury_command("evaluate", "out.jsonl", *options)
        with new_log() as stdout, new_log() as stderr:
            self.importer = ForkedProcess(command, stdout=stdout, stderr=stderr)
            exit_status = self.importer.wait()
            if exit_status == 0:
                self.imported[name] = json.loads(read_log(stdout))["metrics"]
                submit_scoring(self.workspace, self.workspace.run(name), [WORKER_METRIC])
            elif exit_status > 0:
                self.messages.append(read_log(stderr))

    def look_for_partial_runs(self):
        if self.worker.poll() == ServiceError.exit_status:
            # It started while the database was down. A service manager would restart it too.
            self.start_worker()
        with self.workspace.read() as tx:
            for run in runs.list_runs(tx)[-2:]:
                assert run.cases == len(runs.output_ids(tx, run)) == CASES
        time.sleep(0.1)

    # The faults.

    def staged_runs(self):
        query = select(schema.runs.c.id).where(schema.runs.c.staged_at.is_not(None))
        with self.workspace.read() as tx:
            return set(tx.scalars(query))

    def kill_the_importer(self):
        """The first time, while its run is half stored; later at any moment."""
        if not self.injected["kill_the_importer"]:
            before = self.staged_runs()
            self.wait_until(lambda: self.staged_runs() - before)
        self.importer.kill()

    def kill_the_worker(self):
        """The first time, while it runs a job; later at any moment."""
        if not self.injected["kill_the_worker"]:
            self.wait_until(
                lambda: any(job.state == "running" for job in jobs.list_jobs(self.workspace))
            )
        self.worker.kill()
        self.worker.wait()
        self.start_worker()

    def kill_the_dashboard(self):
        self.dashboard.kill()
        self.label_in_the_browser(0.6)
        self.dashboard.start()

    def kill_postgres(self):
        with suppress(RagJuryError):  # A full disk may have ended it already.
            self.postgres.stop("immediate")
        self.label_in_the_browser(1)
        self.postgres.start()

    def fill_the_disk(self):
        ballast = self.disk / "ballast"
        with ballast.open("wb", buffering=0) as file:
            for _ in range(3):  # Again, to take what was freed meanwhile.
                try:
                    while True:
                        file.write(bytes(2**16))
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                self.label_in_the_browser(1)
        ballast.unlink()
        if self.postgres:  # It stops for good once it cannot write its log.
            self.kill_postgres()

    def run(self, seconds, seed, may_fill):
        """Inject each fault once, in a random order, and go on so until the time is up."""
        faults = [self.kill_the_importer, self.kill_the_worker, self.kill_the_dashboard]
        if self.postgres:
            faults.append(self.kill_postgres)
        if may_fill:
            faults.append(self.fill_the_disk)
        steps = [self.label_directly, self.import_a_run, self.look_for_partial_runs]
        threads = [threading.Thread(target=self.repeat, args=[step]) for step in steps]
        for thread in threads:
            thread.start()
        rng = random.Random(seed)
        end = time.monotonic() + seconds
        try:
            while not self.injected or time.monotonic() < end:
                for fault in rng.sample(faults, len(faults)):
                    self.label_in_the_browser(rng.uniform(0.4, 2.5))
                    fault()
                    self.injected[fault.__name__] += 1
            self.wait_until(lambda: self.imported)
        finally:
            self.stopping.set()
            for thread in threads:
                thread.join()

    # The checks afterwards.

    def check(self):
        assert self.thread_errors == []
        expect(status(self.page)).to_contain_text("All saved", timeout=90_000)
        self.wait_until(lambda: not any(job.is_open for job in jobs.list_jobs(self.workspace)))
        self.worker.kill()
        ended_jobs = jobs.list_jobs(self.workspace)
        assert {job.state for job in ended_jobs} <= {"done", "failed"}
        self.check_labels()
        self.check_acknowledged_scores(ended_jobs)
        self.check_runs_can_be_finished()
        self.check_messages(ended_jobs)
        return DrillReport(
            faults=self.injected,
            acknowledged_labels=len(self.browser_ratings) + len(self.direct_labels),
            acknowledged_runs=len(self.imported),
            whole_runs=len(self.workspace.runs()) - 1,
        )

    def check_labels(self):
        stored = labels(self.workspace)
        from_browser = {
            case_id: label.answers["rating"]
            for case_id, reviewer, label in stored
            if reviewer == BROWSER_REVIEWER
        }
        assert self.browser_ratings
        assert from_browser == {f"t{town}": rating for town, rating in self.browser_ratings.items()}
        by_token = {label.token: label.answers for _, _, label in stored}
        assert self.direct_labels
        assert {token: by_token.get(token) for token in self.direct_labels} == self.direct_labels

    def check_acknowledged_scores(self, ended_jobs):
        acknowledged = defaultdict(list)
        for name in self.imported:
            acknowledged[name].append(IMPORTER_METRIC)
        for job in ended_jobs:
            if job.state == "done":
                acknowledged[job.run].append(WORKER_METRIC)
        for name, metrics in acknowledged.items():
            scores = ragjury.load_run(name).scores()
            for metric in metrics:
                assert _rows_of(scores, metric) == _rows_of(self.true_scores, metric)

    def check_runs_can_be_finished(self):
        """Whatever was cut short can be finished, and is then as if it had not been."""
        true_rows = set(self.true_scores.itertuples(index=False))
        for run in self.workspace.runs()[1:]:
            finished = ragjury.load_run(run.name).score(BOTH_METRICS)
            assert finished.metrics == self.true_metrics
            assert set(finished.scores().itertuples(index=False)) == true_rows

    def check_messages(self, ended_jobs):
        messages = self.messages + [job.message for job in ended_jobs if job.state == "failed"]
        logs = [Path("worker.log").read_text(), self.dashboard.output()]
        assert [text for text in messages + logs if "Traceback" in text] == []
        assert [text for text in messages if not any(words in text for words in ADVICE)] == []


def _rows_of(scores, metric):
    return scores[scores["metric"] == metric].values.tolist()


def drill(browser, kind, seconds, seed=0):
    """Run the drill on a new "sqlite" or "postgres" store. This sets RAGJURY_DATABASE_URL."""
    with small_disk(200 + 2 * seconds) as (disk, may_fill), ExitStack() as cleanup:
        if kind == "postgres":
            postgres = Postgres(find_programs(), fsync="on", inside=disk, max_wal_size="64MB")
            cleanup.callback(postgres.remove)
            os.environ["RAGJURY_DATABASE_URL"] = postgres.new_database()
        else:
            postgres = None
            os.environ["RAGJURY_DATABASE_URL"] = str(disk / "drill.db")
        with closing(Drill(browser, disk, postgres)) as running:
            running.run(seconds, seed, may_fill)
            return running.check()


def main():
    parser = argparse.ArgumentParser(description="Run the fault drill on each kind of database.")
    parser.add_argument("seconds", type=int, nargs="?", default=300, help="Time per database.")
    parser.add_argument("seed", type=int, nargs="?", default=0, help="Seed of the faults' order.")
    arguments = parser.parse_args()
    for kind in ("sqlite", "postgres"):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch), ExitStack() as cleanup:
            os.environ["RAGJURY_DATABASE_URL"] = str(Path(scratch, "drill.db"))
            if kind == "postgres":
                postgres = Postgres(find_programs())
                cleanup.callback(postgres.remove)
                os.environ["RAGJURY_DATABASE_URL"] = postgres.new_database()
            print(kind, "passed", ", ".join(drill_of_files()), flush=True)
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for kind in ("sqlite", "postgres"):
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                print(kind, drill(browser, kind, arguments.seconds, arguments.seed), flush=True)


if __name__ == "__main__":
    main()
