"""Kill everything at random and fill the disk, while reviewers label. Then count what is there.

python -m tests.support.drill [SECONDS] [SEED]

Filling the disk needs the right to mount a small one; without that, it is left out.
"""

import errno
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import chdir, contextmanager, suppress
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
from tests.support.dashboard import CHROMIUM_FLAGS, Dashboard, find_chromium, open_queue, status
from tests.support.judged import towns
from tests.support.postgres import Postgres, find_programs
from tests.support.reviewing import labels, make_queue

# More than an import stores at once.
CASES, METRICS = staging.BATCH_SIZE + 100, "token_f1"
ADVICE = ("Free some space", "try again", "resumes")


@contextmanager
def small_disk(megabytes):
    """Gives a folder, and whether it is on a disk of its own."""
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "drill", folder]
        is_own = (
            sys.platform == "linux" and not subprocess.run(mount, capture_output=True).returncode
        )
        Path(folder).chmod(0o1777)
        try:
            yield Path(folder), is_own
        finally:
            if is_own:
                subprocess.run(["umount", "--lazy", folder], check=True)


def ragjury_process(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", "ragjury", *arguments], text=True, **options)


class Drill:
    def __init__(self, browser, disk, postgres):
        self.disk, self.postgres, self.stopping = disk, postgres, threading.Event()
        self.workspace = open_workspace()
        Path("out.jsonl").write_text("".join(json.dumps(row) + "\n" for row in towns(CASES)))
        undisturbed = ragjury.evaluate("out.jsonl", name="run", metrics=f"{METRICS},rouge_l")
        self.truth = undisturbed.metrics, undisturbed.scores()
        make_queue(self.workspace, overlap=2)
        self.dashboard = Dashboard("dashboard")
        self.page = open_queue(browser.new_page(), self.dashboard.url, "q", "In a browser")
        self.importer, self.worker = None, self.new_worker()
        # What was acknowledged, what was said, and what went wrong in the drill's own threads.
        self.keyed, self.sent, self.imported, self.messages, self.faults = {}, {}, {}, [], []
        self.done = Counter()

    def new_worker(self):
        with Path("worker.log").open("a") as log:
            return ragjury_process("worker", stdout=log, stderr=log)

    def keep(self, step):
        try:
            while not self.stopping.is_set():
                try:
                    step()
                except ServiceError as error:
                    self.messages.append(str(error))
                    time.sleep(0.2)
        except Exception as error:
            self.faults.append(error)

    def label_directly(self):
        reviewer = self.workspace.acting_as("reviewer", "Direct")
        for item in sync_annotations(reviewer, "q", {})["hand"][:1]:
            verdict = {"token": uuid4().hex, "item": item, "answers": {"rating": 1 + item % 5}}
            reply = sync_annotations(reviewer, "q", {"verdicts": [verdict]})
            self.sent |= dict.fromkeys(reply["stored"], verdict["answers"])
        time.sleep(0.2)

    def import_a_run(self):
        name = f"run {uuid4().hex[:6]}"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = "--name", name, "--metrics", METRICS, "--json"
        self.importer = importer = ragjury_process("evaluate", "out.jsonl", *options, **pipes)
        said, complaint = importer.communicate()
        if importer.returncode == 0:
            self.imported[name] = json.loads(said)["metrics"]
            submit_scoring(self.workspace, self.workspace.run(name), ["rouge_l"])
        elif importer.returncode > 0:
            self.messages.append(complaint)

    def look_for_half_runs(self):
        if self.worker.poll() == ServiceError.exit_status:
            # It started while the database was down. A service manager would do this.
            self.worker = self.new_worker()
        with self.workspace.read() as tx:
            for run in runs.list_runs(tx)[-2:]:
                assert run.cases == len(runs.output_ids(tx, run)) == CASES
        time.sleep(0.1)

    def label_in_the_browser(self, seconds):
        """The key goes out in the page itself, so that it is known which item was on screen."""
        for _ in range(round(seconds * 5)):
            if shown := self.page.evaluate(PRESS, key := str(1 + len(self.keyed) % 5)):
                self.keyed[shown] = int(key)
            time.sleep(0.2)

    def wait_until(self, is_so):
        deadline = time.monotonic() + 120
        while not is_so():
            assert (self.faults, time.monotonic() < deadline) == ([], True), self.messages[-3:]
            time.sleep(0.01)

    def staged(self):
        with self.workspace.read() as tx:
            return set(
                tx.scalars(select(schema.runs.c.id).where(schema.runs.c.staged_at.is_not(None)))
            )

    def kill_the_importer(self):
        """The first time, while its run is half stored; later at any moment."""
        if not self.done["kill_the_importer"]:
            before = self.staged()
            self.wait_until(lambda: self.staged() - before)
        self.importer.kill()

    def kill_the_worker(self):
        if not self.done["kill_the_worker"]:
            self.wait_until(
                lambda: any(j.state == "running" for j in jobs.list_jobs(self.workspace))
            )
        self.worker.kill()
        self.worker.wait()
        self.worker = self.new_worker()

    def kill_the_dashboard(self):
        self.dashboard.kill()
        self.label_in_the_browser(0.6)
        self.dashboard.start()

    def kill_postgres(self):
        with suppress(RagJuryError):  # a full disk may have ended it
            self.postgres.stop("immediate")
        self.label_in_the_browser(1)
        self.postgres.start()

    def fill_the_disk(self):
        with (ballast := self.disk / "ballast").open("wb", buffering=0) as file:
            for _ in range(3):  # again, for what was freed meanwhile
                try:
                    while True:
                        file.write(bytes(2**16))
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                self.label_in_the_browser(1)
        ballast.unlink()
        if self.postgres:  # it stops for good once it cannot write its log
            self.kill_postgres()

    def run(self, seconds, seed, may_fill):
        faults = [self.kill_the_importer, self.kill_the_worker, self.kill_the_dashboard]
        faults += [self.kill_postgres] * bool(self.postgres) + [self.fill_the_disk] * may_fill
        steps = self.label_directly, self.import_a_run, self.look_for_half_runs
        threads = [threading.Thread(target=self.keep, args=[step]) for step in steps]
        for thread in threads:
            thread.start()
        chance, until = random.Random(seed), time.monotonic() + seconds
        try:
            while not self.done or time.monotonic() < until:
                for fault in chance.sample(faults, len(faults)):
                    self.label_in_the_browser(chance.uniform(0.4, 2.5))
                    fault()
                    self.done[fault.__name__] += 1
            self.wait_until(lambda: self.imported)
        finally:
            self.stopping.set()
            for thread in threads:
                thread.join()

    def check(self):
        assert self.faults == []
        expect(status(self.page)).to_contain_text("All saved", timeout=90_000)
        self.wait_until(lambda: not any(job.is_open for job in jobs.list_jobs(self.workspace)))
        self.worker.kill()
        stored = labels(self.workspace)
        by_browser = {case: v.answers["rating"] for case, who, v in stored if who == "In a browser"}
        assert by_browser == {f"t{town}": rating for town, rating in self.keyed.items()} != {}
        by_token = {verdict.token: verdict.answers for *_, verdict in stored}
        assert {token: by_token.get(token) for token in self.sent} == self.sent != {}
        ended = jobs.list_jobs(self.workspace)
        assert {job.state for job in ended} <= {"done", "failed"}
        self.messages += [job.message for job in ended if job.state == "failed"]
        acknowledged = [(name, METRICS) for name in self.imported]
        acknowledged += [(job.run, "rouge_l") for job in ended if job.state == "done"]
        metrics, truth = self.truth
        for name, metric in acknowledged:
            found, wanted = (
                s[s["metric"] == metric] for s in (ragjury.load_run(name).scores(), truth)
            )
            assert found.values.tolist() == wanted.values.tolist()
        # Whatever was cut short can be finished, and is then as if it had not been.
        for run in self.workspace.runs()[1:]:
            finished = ragjury.load_run(run.name).score(f"{METRICS},rouge_l")
            assert finished.metrics == metrics
            assert set(finished.scores().itertuples(False)) == set(truth.itertuples(False))
        said = [*self.messages, Path("worker.log").read_text(), self.dashboard.output()]
        assert [text for text in said if "Traceback" in text] == []
        assert [text for text in self.messages if not any(w in text for w in ADVICE)] == []
        return (
            f"{dict(self.done)}: all {len(self.keyed) + len(self.sent)} acknowledged labels and "
            f"{len(self.imported)} runs are there; {len(self.workspace.runs()) - 1} runs are whole"
        )


PRESS = """(key) => {
  const shown = () => document.querySelector(".judging .question")?.textContent.match(/\\d+/)[0];
  const before = shown();
  const pressed = { key, code: `Digit${key}`, bubbles: true };
  document.body.dispatchEvent(new KeyboardEvent("keydown", pressed));
  return new Promise((resolve) => setTimeout(() => resolve(shown() !== before && before), 30));
}"""


def drill(browser, database, seconds, seed=0):
    """`database` is "sqlite" or "postgres". It sets RAGJURY_DATABASE_URL."""
    with small_disk(200 + 2 * seconds) as (disk, may_fill):
        postgres = one = None
        try:
            if database == "postgres":
                postgres = Postgres(find_programs(), fsync="on", inside=disk, max_wal_size="64MB")
            address = postgres.new_database() if postgres else str(disk / "drill.db")
            os.environ["RAGJURY_DATABASE_URL"] = address
            (one := Drill(browser, disk, postgres)).run(seconds, seed, may_fill)
            return one.check()
        finally:
            if one:
                one.page.close()
                one.dashboard.kill()
                one.worker.kill()
                one.workspace.db.engine.dispose()
            if postgres:
                postgres.remove()


if __name__ == "__main__":
    seconds, seed = (int(n) for n in [*sys.argv[1:], *["300", "0"][len(sys.argv) - 1 :]])
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        for kind in ("sqlite", "postgres"):
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                print(kind, drill(chromium, kind, seconds, seed), flush=True)
