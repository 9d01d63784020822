"""Ten runs of 100,000 cases: what evaluating takes, how soon pages show, and annotation under load.

python -m benchmarks.scale [FOLDER]

It takes about 25 minutes and 6 GB of disk. A FOLDER keeps the SQLite database for another time.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, expect, sync_playwright

from benchmarks.annotation import WATCH
from benchmarks.cloning import clone
from benchmarks.measuring import print_table
from ragjury._core.workspace import Workspace, open_workspace
from tests.support.dashboard import CHROMIUM_FLAGS, Dashboard, find_chromium, open_queue, status
from tests.support.postgres import Postgres, find_programs
from tests.support.reviewing import Reviewer, labels, make_queue

CASES = 100_000
RUNS = 10
METRICS = (
    "recall@1,recall@3,recall@5,precision@1,precision@3,precision@5,hit@1,hit@3,hit@5,ndcg@3,"
    "ndcg@5,mrr,map,exact_match,token_f1,answer_match,rouge_1,rouge_2,rouge_l,refusals,"
    "labels,latency_p50_ms,latency_p95_ms,latency_mean_ms,error_rate"
)
WORDS = [f"w{n}x" for n in range(5_000)]
# Each page, and a text that shows once its content is there.
PAGES = {
    "": "Across runs",
    "runs": "Each metric in each subgroup",
    "compare": "Those that moved most come first",
    "failures": "What was expected",
    "metrics": "is measured on",
    "metrics?view=labels": "commonest intent mistake",
    "metrics?view=operations": "Half of the answers",
    "cases": "Page 1 of",
    "cases?page=4000": "Page 4,000 of",
    "cases?search=w4999x": "Page 1 of",
    "cases?case=77777": "of 100,000",
    "scoring": "is scored on",
    "safety": "out-of-scope",
    "datasets": "Page 1 of",
    "datasets?page=4000": "Page 4,000 of",
    "queues": "labelled sample",
    "agreement": "Benchmark two",
    "alignment": "rating",
    "review": "labelled sample",
    "import": "Add a run",
    "database": "has not been checked",
}


def reference_words(n: int) -> list[str]:
    """The words of question number `n`. The first two are its reference."""
    return [WORDS[(n * step + n // 5_000) % 5_000] for step in (1, 7, 13, 31, 57, 91)]


def write_golden(size: int) -> str:
    """Write the golden set, and return the file's name."""
    with Path("golden.jsonl").open("w") as file:
        for n in range(size):
            words = reference_words(n)
            row = {
                "id": n,
                "answerable": n % 20 > 0,
                "question": f"What is {' '.join(words)} in part {n}?",
                "reference": " ".join(words[:2]),
                "relevant_ids": [f"d{n % 20_000}"],
                "expected_intent": f"i{n % 12}",
                "level": "abc"[n % 3],
            }
            file.write(json.dumps(row) + "\n")
    return file.name


def write_outputs(size: int, run: float) -> str:
    """Write a run's outputs, and return the file's name. Later runs are a little better."""
    rng = random.Random(run)
    with Path("out.jsonl").open("w") as file:
        for n in range(size):
            ids = [rng.randrange(20_000) for _ in range(5)]
            answer_words = []
            if rng.random() < 0.7 + run / 100:
                ids[min(int(rng.expovariate(1)), 4)] = n % 20_000
                answer_words = reference_words(n)[:2]
            answer_words += rng.sample(WORDS, 20)
            row = {
                "id": n,
                "answer": " ".join(answer_words) + ".",
                "context_ids": [f"d{i}" for i in ids],
                "contexts": [f"Passage {i}: {' '.join(WORDS[i % 4_900 :][:60])}" for i in ids],
                "predicted_intent": f"i{n % 12 if rng.random() < 0.9 else 0}",
                "latency_ms": round(rng.lognormvariate(6, 0.5), 1),
            }
            file.write(json.dumps(row) + "\n")
    return file.name


def start(*arguments: str) -> "subprocess.Popen[bytes]":
    """Start a `ragjury` command in the background."""
    command = [sys.executable, "-m", "ragjury", *arguments]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def evaluate(size: int, run: int, name: str) -> tuple[float, float, float]:
    """Evaluate a new run. Returns the command's CPU seconds, elapsed seconds and peak megabytes."""
    outputs = write_outputs(size, run)
    golden = write_golden(size)
    began = time.perf_counter()
    process = start("evaluate", outputs, "--golden", golden, "--name", name, "--metrics", METRICS)
    _, code, usage = os.wait4(process.pid, 0)
    assert code == 0
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss / 1024


def fill(database: str) -> None:
    """Store the ten runs, unless they are there already, and print what evaluating took."""
    workspace = open_workspace()
    if workspace.runs():
        return
    small = evaluate(CASES // 10, 0, "small")
    start("delete", "small").wait()
    large = [evaluate(CASES, 0, "run-0")]
    for run in range(1, RUNS - 1):
        clone(workspace, "run-0", f"run-{run}")
    large.append(evaluate(CASES, RUNS, f"run-{RUNS - 1}"))
    print_table(
        [database, "CPU", "Elapsed", "Peak memory"],
        (
            [what, f"{cpu:.1f} s", f"{elapsed:.1f} s", f"{peak:,.0f} MB"]
            for what, (cpu, elapsed, peak) in (
                (f"{CASES // 10:,} cases", small),
                (f"{CASES:,} cases, the first run", large[0]),
                (f"{CASES:,} cases, the last run", large[-1]),
            )
        ),
    )
    print(f"Ten times the cases took {large[0][0] / small[0]:.1f} times the CPU.")
    label(workspace)


def label(workspace: Workspace) -> None:
    """Have two scripted reviewers label a sample, so that the review pages have content."""
    sample = {"size": 500, "seed": 0}
    make_queue(workspace, "labelled sample", [f"run-{RUNS - 1}"], selection=sample, overlap=2)
    for name in ("Benchmark one", "Benchmark two"):
        Reviewer(workspace, name, "labelled sample").finish(
            lambda _: {"rating": random.randint(1, 5)}
        )


def pages(browser: Browser, server: Dashboard, database: str) -> None:
    """Time each page, on a server that has shown it for another run and a warm browser cache."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.add_cookies([{"name": "ragjury_reviewer", "value": "Benchmark one", "url": server.url}])
    page = context.new_page()

    def seconds(path: str, run: str) -> float:
        href = f"./{path}{'&' if '?' in path else '?'}run={run}"
        page.goto(f"{server.url}/rubrics")
        page.wait_for_selector("[data-test-script-state=notRunning] .stHtml h1")
        page.wait_for_function("window.ragjuryFollowsLinks")
        return float(page.evaluate(FOLLOW, [href, PAGES[path]])) / 1000

    def row(path: str) -> list[str]:
        seconds(path, "run-4")
        first, again = (seconds(path, f"run-{RUNS - 1}") for _ in range(2))
        return [f"/{path}", f"{first:.2f} s", f"{again:.2f} s"]

    print_table([database, "First look", "Again"], map(row, PAGES))
    peak = Path(f"/proc/{server.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
    print(f"The dashboard's peak memory: {int(peak) / 1024:,.0f} MB")
    context.close()


# Follows a link as a user does, and waits for the first frame that has the text.
FOLLOW = """([href, text]) => new Promise((resolve, reject) => {
  const main = document.querySelector("[data-testid=stMain]"), link = document.createElement("a");
  link.setAttribute("href", href);
  main.querySelector(".stHtml h1").append(link);
  const began = performance.now();
  link.click();
  const check = () => {
    if (document.querySelector("[data-testid=stMain]").textContent.includes(text)) {
      requestAnimationFrame(() => resolve(performance.now() - began));
    } else if (performance.now() - began > 60000) reject(new Error(`No "${text}" in ${href}`));
    else setTimeout(check, 10);
  };
  check();
})"""


def annotation_under_load(browser: Browser, server: Dashboard, database: str) -> None:
    """A key every 400 ms, for as long as one run is imported while another is being scored."""
    workspace, queue = open_workspace(), f"under load {time.time():.0f}"
    make_queue(workspace, queue, ["run-1"], selection={"size": 2_000})
    page = open_queue(browser.new_page(), server.url, queue)
    page.evaluate(WATCH.replace(r"match(/\d+/)[0]", "trim()"))
    outputs = write_outputs(CASES, 1)
    golden = write_golden(CASES)
    loads = [
        start("evaluate", outputs, "--golden", golden, "--name", queue, "--metrics", "mrr"),
        start("score", "run-2", "--metrics", "bleu,chrf,meteor,grounding"),
    ]
    keys = 0
    unsaved = []
    while loads[0].poll() is None:
        page.keyboard.press(str(1 + keys % 5))
        keys += 1
        time.sleep(0.4)
        unsaved.append(keys - len(labels(workspace, queue)))
    assert (loads[0].returncode, loads[1].poll()) == (0, None), "The load did not last."
    loads[1].kill()
    expect(status(page)).to_contain_text("All saved", timeout=60_000)
    assert len(labels(workspace, queue)) == keys
    times = [press["ms"] for press in page.evaluate("presses") if "ms" in press]
    spread = ", ".join(f"{ms:.0f} ms" for ms in np.percentile(times, [50, 95, 100]))
    print(
        f"{database}: {keys} keys, {len(labels(workspace, queue))} labels; the next item after "
        f"{spread} (median, p95, slowest); at most {max(unsaved)} waited to be saved"
    )
    page.close()
    start("delete", queue).wait()


@contextmanager
def address(database: str) -> Iterator[str]:
    """The address of a database of this kind, for as long as the context lasts."""
    if database == "SQLite":
        yield str(Path("scale.db").resolve())
        return
    server = Postgres(find_programs(), fsync="on", max_wal_size="4GB")
    try:
        yield server.new_database()
    finally:
        server.remove()


def main(folder: str, databases: tuple[str, ...] = ("SQLite", "PostgreSQL")) -> None:
    """Print the figures for each database."""
    with chdir(folder), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        for database in databases:
            with address(database) as os.environ["RAGJURY_DATABASE_URL"]:
                fill(database)
                server = Dashboard("dashboard")
                try:
                    pages(browser, server, database)
                    annotation_under_load(browser, server, database)
                finally:
                    server.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else scratch)
