"""The slowest save of a reviewer during each kind of large write, beside the earlier release.

python -m benchmarks.waiting [SIZE] [--databases sqlite,postgres] [--only-ours] [--only WORD]

The reviewer is a process of its own, and labels in a queue of SIZE items.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import print_table, scratch_folder
from benchmarks.releases import CHECKOUT, EARLIER_RELEASE, earlier_source, ragjury_of
from tests.support.postgres import Postgres, find_programs

SIZE = 30_000
WORDS = [f"w{n}x" for n in range(20_000)]
METRICS = "--metrics token_f1,rouge_l,recall@3,mrr"
COMMENTS = ["too long", "cites no source", "wrong date", "rude tone", "misses the question"]
LOGGING = """
import ragjury, sys
stream = ragjury.Stream("traffic")
for n in range(int(sys.argv[1])):
    stream.log(f"question {n}", f"answer {n}", contexts=[f"passage {n}"])
    if n % 5000 == 4999:
        assert stream.flush(600)
assert stream.flush(600)
"""


class Work(NamedTuple):
    """A command to run while the reviewer saves. One with no title only prepares the next."""

    title: str
    command: str
    is_in_earlier_release: bool = True


WORKS = [
    Work("Importing and scoring a run", f"evaluate second.jsonl --name second {METRICS}"),
    Work(
        "Importing ratings into a new queue", "review import ratings.csv --queue rated --scale 1-5"
    ),
    Work("Importing ratings into the reviewer's queue", "review import ratings.csv --queue live"),
    Work("Importing ratings in the reviewer's own process", "UPLOAD", False),
    Work("Making a queue", "review create more --run second --overlap 2"),
    Work("Reusing a queue's labels", "review reuse rated --run second", False),
    Work("Undoing that", "review reuse rated --run second --undo", False),
    Work("Asking people about a change", "review ask asked --run second --baseline first", False),
    Work("Grouping comments into themes", "theme group rated", False),
    Work("Fitting a blend", "review blend rated --name mix --run first", False),
    Work("Calibrating the detector", "calibrate --queue rated --criterion rating", False),
    Work("Importing a dataset", "dataset import golden.jsonl --name golden"),
    Work("Queueing a dataset's cases for their check", "dataset check golden", False),
    Work("Publishing a dataset's draft", "PUBLISH", False),
    Work("Importing a corpus", "corpus import chunks.jsonl --name documents", False),
    Work("Adding to a corpus", "corpus import more-chunks.jsonl --name documents", False),
    Work("Deleting a corpus", "corpus delete documents", False),
    Work("", "stream create traffic"),
    Work("Logging to a stream", "LOG"),
    Work("Deleting a stream", "delete traffic"),
    Work("", f"evaluate second.jsonl --name third {METRICS}"),
    Work("Replacing a run", f"evaluate first.jsonl --name third --replace {METRICS}", False),
    Work("", "review create doomed --run third"),
    Work("Deleting a queued run", "delete third"),
    Work("A backup", "backup backup.db"),
]
PUBLISHING = """
import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.datasets import DatasetDraft
draft = DatasetDraft(open_workspace(), "golden")
draft.add({"question": "One more?"})
draft.publish()
"""


def write_files(size: int) -> None:
    """Write two runs of which a fifth of the answers differ, ratings, a golden set and chunks."""
    rng = random.Random(0)
    weights = [1 / rank for rank in range(1, len(WORDS) + 1)]
    words = rng.choices(WORDS, weights, k=200_000)

    def text(length: int) -> str:
        start = rng.randrange(len(words) - length)
        return " ".join(words[start : start + length])

    def write(name: str, rows: list[dict[str, object]]) -> None:
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    cases: list[dict[str, object]] = [
        {"id": f"q{n}", "question": f"{text(8)} {n}?", "reference": text(10), "answer": text(20)}
        | {"relevant_ids": [f"p{n}"], "context_ids": [f"p{n + n % 3 - 1}", f"p{n + 7}"]}
        | {"contexts": [text(30), text(30)]}
        for n in range(size)
    ]
    # The answers that get the high ratings are grounded, or else calibrating fails by chance.
    for case in cases[1::3]:
        case["contexts"] = [f"{case['answer']} {text(10)}", text(30)]
    write("first.jsonl", cases)
    write("second.jsonl", [c | {"answer": text(20)} if rng.random() < 0.2 else c for c in cases])
    write(
        "golden.jsonl", [{"id": n, "question": text(9), "reference": text(9)} for n in range(size)]
    )
    for name in ("chunks", "more-chunks"):
        write(f"{name}.jsonl", [{"id": f"{name} {n}", "text": text(100)} for n in range(size)])
    with Path("ratings.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["run", "id", "reviewer", "criterion", "value", "comment"])
        for n in range(size):
            comment = rng.choice(COMMENTS) if n % 5 == 0 else ""
            # The rating follows the retrieval, so that a blend has something to find.
            rating = rng.randint(1, 3) + 2 * (n % 3 == 1)
            writer.writerow(["first", f"q{n}", f"Rater {n % 3}", "rating", rating, comment])


def python_of(source: Path, *arguments: str) -> list[str]:
    """The command line that runs Python with a folder of source."""
    return [*ragjury_of(source)[:-2], *arguments]


def carry_out(source: Path, command: str, size: int) -> None:
    """Run a work's command."""
    scripts = {"LOG": LOGGING, "PUBLISH": PUBLISHING}
    line = ragjury_of(source, *command.split())
    if command in scripts:
        line = python_of(source, "-c", scripts[command], str(size))
    result = subprocess.run(line, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, f"{command}: {result.stderr}"


@contextmanager
def reviewer(source: Path, log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """Have a reviewer save labels in the queue "live" meanwhile."""
    script = str(Path(__file__).with_name("saving_reviewer.py"))
    with (
        log.open("w") as file,
        subprocess.Popen(python_of(source, script, "live"), stdout=file) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def saves_until(log: Path, process: "subprocess.Popen[bytes]", end: float) -> list[list[float]]:
    """The start, the end and the labels of each save, once one has ended after `end`."""
    while True:
        saves = [list(map(float, line.split())) for line in log.read_text().split("\n")[:-1]]
        if saves and saves[-1][1] > end:
            return saves
        assert process.poll() is None, "A save failed."
        time.sleep(0.05)


def slowest_saves(source: Path, size: int, only: str) -> dict[str, float]:
    """By the title of each work, the longest that a save took during it."""
    carry_out(source, f"evaluate first.jsonl --name first {METRICS}", size)
    carry_out(source, "review create live --run first --overlap 2 --rubric quick_rating", size)
    slowest = {}
    log = Path("saves.log")
    with reviewer(source, log) as process:
        saves_until(log, process, time.time())
        for title, command, is_in_earlier_release in [Work("Nothing else", ""), *WORKS]:
            if (source != CHECKOUT and not is_in_earlier_release) or only not in command:
                continue
            began = time.time()
            if command == "UPLOAD":
                os.link("ratings.csv", "upload.csv")
                while Path("upload.csv").exists():
                    saves_until(log, process, time.time())
            elif command:
                carry_out(source, command, size)
            else:
                time.sleep(3)
            saves = saves_until(log, process, time.time())
            slowest[title] = max(end - start for start, end, _ in saves if end > began)
            print(f"{title or command}: {slowest[title]:.2f} s", file=sys.stderr)
    slowest.pop("", None)
    carry_out(source, "review export live live.jsonl", size)
    exported = [json.loads(line) for line in Path("live.jsonl").read_text().splitlines()]
    saved = sum(row["reviewer"] == "Live reviewer" for row in exported)
    assert saved >= sum(labels for _, _, labels in saves), "An acknowledged label is missing."
    assert only not in "review import" or len(exported) - saved == size, "Ratings are missing."
    return slowest


def measure(source: Path, database: str, size: int, only: str = "") -> dict[str, float]:
    """Do every work on a new database of this kind."""
    with scratch_folder(), ExitStack() as cleanup:
        if database == "postgres":
            postgres = Postgres(find_programs(), fsync="on")
            cleanup.callback(postgres.remove)
            os.environ["RAGJURY_DATABASE_URL"] = postgres.new_database()
            cleanup.callback(os.environ.pop, "RAGJURY_DATABASE_URL")
        write_files(size)
        return slowest_saves(source, size, only)


def summary_rows() -> list[list[str]]:
    """The slowest save while ratings are imported, on SQLite."""
    before, now = (
        max(measure(source, "sqlite", SIZE, "review import").values())
        for source in (earlier_source(), CHECKOUT)
    )
    work = f"The slowest save while {SIZE:,} ratings are imported"
    return [[work, f"{before:.1f} s", f"{now:.2f} s", ""]]


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=int, nargs="?", default=SIZE)
    parser.add_argument("--databases", default="sqlite,postgres")
    parser.add_argument("--only-ours", action="store_true", help="Leave out the earlier release.")
    parser.add_argument("--only", default="", help="Only the commands that contain this text.")
    arguments = parser.parse_args()
    columns = {
        database: measure(CHECKOUT, database, arguments.size, arguments.only)
        for database in arguments.databases.split(",")
    }
    if not arguments.only_ours:
        earlier = measure(earlier_source(), "sqlite", arguments.size, arguments.only)
        columns[f"{EARLIER_RELEASE}, sqlite"] = earlier
    print_table(
        ["The slowest save during", *columns],
        (
            [title, *(f"{each[title]:.2f} s" if title in each else "" for each in columns.values())]
            for title in next(iter(columns.values()))
        ),
    )


if __name__ == "__main__":
    main()
