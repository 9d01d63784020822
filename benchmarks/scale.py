"""Ten runs of 100,000 cases: how soon each page and tab shows, beside the earlier release.

python -m benchmarks.scale [CASES [FOLDER]]

The earlier release fills the store and serves it, and then this checkout does. It takes about 20
minutes and 4 GB of disk. A FOLDER keeps the two runs that are evaluated, for another time.
"""

import json
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict
from functools import cache
from pathlib import Path

from sqlalchemy import text

import ragjury
from benchmarks.cloning import clone_run, settle, writing
from benchmarks.measuring import print_table, scratch_folder
from benchmarks.page_times import (
    DATABASES,
    REVIEWER,
    command,
    first_looks,
    in_seconds,
    new_database,
    run_json,
    summary_row,
)
from benchmarks.releases import CHECKOUT, earlier_source
from benchmarks.synthetic import METRICS, WORDS, write_golden, write_outputs
from ragjury._core.workspace import open_workspace
from ragjury._features.results import load_data_shape
from ragjury._store import runs
from tests.support.reviewing import Reviewer, make_queue

CASES = 100_000
RUNS = 10
_LAST = f"run-{RUNS - 1}"
_QUEUE = "labelled sample"


def _views(cases: int) -> tuple[list[str], list[str]]:
    """The views that the earlier release has too, and those that are newer."""
    last_pages = f"page={cases // 25}"
    of_run = (
        *("", "?base=run-0", "runs", "compare", "failures", "scoring", "safety"),
        *("metrics", "metrics?view=labels", "metrics?view=operations"),
        *("cases", f"cases?{last_pages}", "cases?search=w4999x", f"cases?case={cases * 7 // 9}"),
        *("cases?tag=level&value=b", "cases?only=rated"),
    )
    newer_of_run = (
        *(f"runs?view={tab}" for tab in ("parameters", "pareto", "cases", "run", "repeats")),
        *("runs?sort=verdict", "compare?view=cases", "compare?view=ask", "cases?cause=any"),
        *("queues?new=1", "comments"),
    )
    others = (
        *("datasets", f"datasets?{last_pages}", "datasets?search=w4999x", "queues"),
        *("agreement", "alignment", "review", "import", "database", "tuning", "monitoring"),
    )
    newer_others = (
        *(f"datasets?view={tab}" for tab in ("attention", "checking", "promote", "changes")),
        *(f"datasets?view={tab}" for tab in ("versions", "write", "add", "generate")),
        *("datasets?case=7", f"queues?queue={_QUEUE}", f"review?queue={_QUEUE}"),
        *("alignment?answers=all", "documents", "judges"),
    )

    def with_run(views: tuple[str, ...]) -> list[str]:
        return [f"{view}{'&' if '?' in view else '?'}run={_LAST}" for view in views]

    return [*with_run(of_run), *others], [*with_run(newer_of_run), *newer_others]


def evaluate_two(file: Path, cases: int) -> None:
    """Have the earlier release evaluate the first and the last run into a SQLite file."""
    golden = write_golden(cases)
    processes = []
    for name, quality in (("run-0", 0), (_LAST, RUNS)):
        outputs = Path(write_outputs(cases, quality)).rename(f"{name}.jsonl")
        arguments = ("evaluate", str(outputs), "--golden", golden, "--name", name)
        line = command(earlier_source(), str(file), *arguments, "--metrics", METRICS)
        processes.append(subprocess.Popen(line, stdout=subprocess.DEVNULL))
    assert [process.wait() for process in processes] == [0, 0]


def fill(url: str, evaluated: Path) -> None:
    """Store the two evaluated runs, and four copies of each, by turns."""
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(evaluated)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        shutil.copy(evaluated, url.removeprefix("sqlite:///"))
    else:
        subprocess.run(command(earlier_source(), url, "restore", str(evaluated)), check=True)
    with writing(url) as tx:
        tx.execute(text("UPDATE runs SET name = 'run-1' WHERE name = :last"), {"last": _LAST})
        for number in range(2, RUNS):
            clone_run(tx, f"run-{number % 2}", f"run-{number}")
    settle(url)


def label(url: str) -> None:
    """Have two scripted reviewers rate 500 answers, so that the review pages have content."""
    rng = random.Random(0)
    with writing(url) as tx:
        keys = rng.sample(list(tx.scalars(text("SELECT key FROM cases ORDER BY id"))), 500)
    rows = (
        {"run": _LAST, "id": key, "reviewer": name, "criterion": "rating", "value": value}
        for key in keys
        for name, value in ((REVIEWER, rng.randint(1, 5)), ("Benchmark two", rng.randint(1, 5)))
    )
    Path("ratings.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run_json(earlier_source(), url, "review", "import", "ratings.jsonl", "--queue", "imported")


def add_newer_things(url: str) -> None:
    """Add what the earlier release lacks: parameters, shapes, comments, a corpus and a judge."""
    with writing(url) as tx:
        for number in range(RUNS):
            parameters = {"top_k": 3 + number // 2, "model": ("small", "large")[number % 2]}
            values = {"name": f"run-{number}", "json": json.dumps({"parameters": parameters})}
            tx.execute(text("UPDATE runs SET provenance = :json WHERE name = :name"), values)
    workspace = open_workspace(url)
    with workspace.write() as tx:
        for run in runs.list_runs(tx):
            # This checkout stores it with every run that it evaluates.
            shape = json.dumps(asdict(load_data_shape(tx, run)))
            values = {"name": run.name, "json": shape}
            tx.execute(text("UPDATE runs SET shape = :json WHERE name = :name"), values)
    make_queue(workspace, _QUEUE, [_LAST], selection={"size": 500, "seed": 0}, overlap=2)
    reviewer = Reviewer(workspace, "Benchmark two", _QUEUE)
    while reviewer.leased:
        labels = (
            {"item": item, "answers": {"rating": random.randint(1, 5)}, "comment": "It is vague."}
            for item in reviewer.leased
        )
        reviewer.send(*labels)
    passages = ({"id": f"d{n}", "text": " ".join(WORDS[n % 4_900 :][:60])} for n in range(20_000))
    Path("corpus.jsonl").write_text("\n".join(map(json.dumps, passages)))
    project = ragjury.Project(url)
    project.corpus.add("corpus.jsonl", "passages")
    project.judges.create("rating", queue="imported")


def _differences(source: Path, url: str) -> dict[str, list[float]]:
    compared = run_json(source, url, "compare", "run-0", _LAST)["metrics"]
    return {name: [values["base"], values["candidate"]] for name, values in compared.items()}


@cache
def measure(
    cases: int = CASES, folder: str = ""
) -> dict[str, tuple[dict[str, float], dict[str, float]]]:
    """By database and view, the seconds of the earlier release, and those of this checkout."""
    shared, newer = _views(cases)
    kept = Path(folder).resolve() if folder else None
    measured = {}
    with scratch_folder():
        evaluated = (kept or Path.cwd()) / f"two-runs-of-{cases}.db"
        if not evaluated.exists():
            evaluate_two(evaluated, cases)
        for kind in DATABASES:
            with new_database(kind) as url:
                fill(url, evaluated)
                label(url)
                expected = _differences(earlier_source(), url)
                earlier = first_looks(earlier_source(), url, shared, looks=1)
                assert _differences(CHECKOUT, url) == expected, "The values differ."
                add_newer_things(url)
                measured[kind] = earlier, first_looks(CHECKOUT, url, shared + newer, looks=3)
    return measured


def summary_rows() -> list[list[str]]:
    """The slowest view on each database."""
    work = f"The slowest page, with ten runs of {CASES:,} cases"
    return [
        summary_row(f"{work}, on {kind}", max(earlier.values()), max(ours.values()))
        for kind, (earlier, ours) in measure(CASES, "").items()
    ]


def main(cases: int = CASES, folder: str = "") -> None:
    """Print the time of each view on each database."""
    for kind, (earlier, ours) in measure(cases, folder).items():
        print_table(
            [f"{kind}, {cases:,} cases", "Earlier release", "This checkout"],
            ([f"/{view}", in_seconds(earlier.get(view)), in_seconds(ours[view])] for view in ours),
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else CASES, *sys.argv[2:])
