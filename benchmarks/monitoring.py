"""A stream of a million records: how soon Monitoring's views show, beside the earlier release.

python -m benchmarks.monitoring [RECORDS]

It takes about 15 minutes and 5 GB of disk, most of it for the earlier release.
"""

import json
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from benchmarks.cloning import repeat_stream, settle, writing
from benchmarks.measuring import print_table, scratch_folder
from benchmarks.page_times import (
    DATABASES,
    command,
    first_looks,
    in_seconds,
    new_database,
    run_json,
    summary_row,
)
from benchmarks.releases import CHECKOUT, earlier_source
from benchmarks.synthetic import WORDS, reference_words

RECORDS = 1_000_000
_LOGGED = 5_000
_PERIOD = timedelta(days=28)
_METRICS = "groundedness,chunk_relevance,latency_p95_ms,latency_mean_ms,error_rate"
_TRACKED = ("groundedness>=0.5", "chunk_relevance>=0.2", "latency_p95_ms<=1000")
TRENDS = "monitoring?period=30d"
VIEWS = (
    TRENDS,
    "monitoring?period=..",
    "monitoring?period=7d",
    "monitoring?period=24h",
    "monitoring?period=30d&view=data",
    "monitoring?period=30d&view=reports",
    "monitoring?period=30d&view=drift",
)
_LOG = """
import json, ragjury
stream = ragjury.Stream("chat")
for record, feedback in json.load(open("events.json")):
    stream.log(**record)
    if feedback:
        stream.feedback(record["id"], **feedback)
assert stream.flush(600) and not stream.dropped
"""


def _write_events(start: datetime, length: timedelta) -> None:
    """Of the answers, 5% get a thumb, 10% a click and 0.5% a report, and 1% are failures."""
    rng = random.Random(0)
    events = []
    for n in range(_LOGGED):
        words = reference_words(n)
        passages = [" ".join(words[: rng.randrange(7)] + rng.sample(WORDS, 20)) for _ in range(2)]
        record = {
            "id": f"r{n}",
            "time": (start + length * (n + rng.random()) / _LOGGED).isoformat(),
            "user": rng.randrange(_LOGGED),
            "question": f"What is {' '.join(words)}?",
            "latency_ms": round(rng.lognormvariate(6, 0.5), 1),
            "channel": rng.choice(["web", "app"]),
        }
        if rng.random() < 0.01:
            record["error"] = "Timed out."
        else:
            answer = passages[0].split()[:8] + rng.sample(WORDS, rng.randrange(5))
            record |= {"answer": " ".join(answer) + ".", "contexts": passages}
        chances = {"thumbs_up": (0.05, rng.random() < 0.8), "clicked": (0.1, "d1")}
        chances["report"] = (0.005, "This does not answer my question.")
        feedback = {name: value for name, (p, value) in chances.items() if rng.random() < p}
        events.append((record, feedback))
    Path("events.json").write_text(json.dumps(events))


def fill(url: str, records: int) -> None:
    """Have the earlier release log and score some records, and copy those over four weeks."""
    parts = max(records // _LOGGED, 1)
    seconds = int(_PERIOD.total_seconds()) // parts
    _write_events(datetime.now(UTC) - _PERIOD, timedelta(seconds=seconds))
    release = command(earlier_source(), url)
    python = release[: release.index("-m")]
    tracked = [f"--track={tracked}" for tracked in _TRACKED]
    for line in (
        [*release, "stream", "create", "chat", f"--metrics={_METRICS}", *tracked],
        [*python, "-c", _LOG],
        [*release, "score", "chat", f"--metrics={_METRICS}"],
    ):
        subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
    # In the last two weeks, one question in ten is on a new topic.
    question = f"""CASE WHEN :copy > {parts // 2} AND id % 10 = 0
        THEN 'How do I get a refund for my order ' ELSE question || ' ' END || (id + :copy)"""
    with writing(url) as tx:
        repeat_stream(tx, parts - 1, seconds, question)
    settle(url)


def _values(source: Path, url: str) -> list[object]:
    """Each period's counts, and its values with their intervals to six digits."""
    values: list[object] = []
    for period in run_json(source, url, "stream", "show", "chat")["periods"]:
        values += [period["records"], period["users"], period["reports"]]
        for each in (period["click_through"], period["thumbs_up"], *period["metrics"].values()):
            values += [each[key] and f"{each[key]:.5e}" for key in ("value", "low", "high")]
    return values


@cache
def measure(kind: str, records: int = RECORDS) -> tuple[dict[str, float], dict[str, float]]:
    """By view, the seconds that the earlier release takes, and those that this checkout takes."""
    with scratch_folder(), new_database(kind) as url:
        fill(url, records)
        expected = _values(earlier_source(), url)
        earlier = first_looks(earlier_source(), url, [TRENDS, *VIEWS[-2:]], looks=1)
        subprocess.run(command(CHECKOUT, url, "worker", "--until-idle"), check=True)
        assert _values(CHECKOUT, url) == expected, "The values differ."
        return earlier, first_looks(CHECKOUT, url, VIEWS, looks=3)


def summary_rows() -> list[list[str]]:
    """The Trends tab and the slowest view, on the slower database."""
    measured = [measure(kind, RECORDS) for kind in DATABASES]
    return [
        summary_row(
            f"Monitoring with {RECORDS:,} records: {title}",
            max(earlier[view] for earlier, _ in measured),
            max(ours[view] for _, ours in measured),
        )
        for title, view in zip(("trends", "reports", "drift"), (TRENDS, *VIEWS[-2:]), strict=True)
    ]


def main(records: int = RECORDS) -> None:
    """Print the time of each view on each database."""
    for kind in DATABASES:
        earlier, ours = measure(kind, records)
        print_table(
            [f"{kind}, {records:,} records", "Earlier release", "This checkout"],
            ([f"/{view}", in_seconds(earlier.get(view)), in_seconds(ours[view])] for view in VIEWS),
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
