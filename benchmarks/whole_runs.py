"""The whole `evaluate` command, beside Ragas and beside an earlier release.

python -m benchmarks.whole_runs [SHARE]

It takes about 20 minutes. A SHARE such as 0.1 shrinks every run. The rows on real answers need
the folder in RAGJURY_PUBLIC_DATA.
"""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.measuring import print_table, process_seconds, scratch_folder
from benchmarks.releases import CHECKOUT, EARLIER_RELEASE, earlier_source, ragjury_of
from benchmarks.speed import make_cases, write

Rows = list[dict[str, Any]]

FIVE_METRICS = "recall@5,precision@5,exact_match,rouge_l,bleu"
# These have had a new version since the earlier release, so their values may differ.
REVISED = ("exact_match", "answer_match", "token_f1", "false_refusal_rate")
# This program times itself, so that loading Ragas and reading the file are not counted against it.
RAGAS = """
import json, os, time, warnings
os.environ["RAGAS_DO_NOT_TRACK"] = "true"
warnings.simplefilter("ignore")
from ragas import EvaluationDataset, evaluate, metrics as m
rows = [
    {"response": r["answer"], "reference": r["reference"],
     "retrieved_context_ids": r["context_ids"], "reference_context_ids": r["relevant_ids"]}
    for r in map(json.loads, open("ragas.jsonl"))
]
metrics = [m.IDBasedContextRecall(), m.IDBasedContextPrecision(), m.ExactMatch()]
metrics += [m.RougeScore(), m.BleuScore()]
began = time.process_time()
result = evaluate(EvaluationDataset.from_list(rows), metrics, show_progress=False)
open("ragas.seconds", "w").write(str(time.process_time() - began))
assert result.to_pandas().notna().all().all()
"""


class Measured(NamedTuple):
    """What a command took, with all its processes, and each metric's value."""

    cpu_seconds: float
    elapsed_seconds: float
    values: dict[str, float | None]


def real_cases(size: int, *, with_passages: bool) -> Rows:
    """MTRAG's answers and references, again and again. A number at their end sets each apart."""
    folder = Path(os.environ["RAGJURY_PUBLIC_DATA"], "mtrag")

    def read(name: str) -> Rows:
        return [json.loads(line) for line in (folder / name).read_text().splitlines()]

    golden = {row["id"]: row for row in read("golden.jsonl")}
    outputs = read("gpt-4o.jsonl") + read("llama-3.1-405b.jsonl")
    rows = []
    for number, output in enumerate(islice(cycle(outputs), size)):
        case = golden[output["id"]]
        row = {
            "id": number,
            "question": f"{case['question']} ({number})",
            "reference": f"{case['reference']} See part {number}.",
            "answer": f"{output['answer']} See part {number}.",
            # MTRAG has no gold passages, but the metrics need some.
            "context_ids": output["context_ids"] or ["none"],
            "relevant_ids": output["context_ids"][1:3] or ["none"],
        }
        if with_passages:
            row["contexts"] = output["contexts"] or ["Nothing was found."]
        rows.append(row)
    return rows


def evaluate(source: Path, rows: Rows, *arguments: str) -> Measured:
    """Evaluate the rows from a file into a new database."""
    with scratch_folder():
        command = ragjury_of(source, "evaluate", write("cases.jsonl", rows), "--json", *arguments)
        before, began = os.times(), time.perf_counter()
        printed = subprocess.run(command, check=True, capture_output=True).stdout
        after, elapsed = os.times(), time.perf_counter() - began
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    values = {name: metric["value"] for name, metric in json.loads(printed)["metrics"].items()}
    return Measured(cpu, elapsed, values)


def both_releases(rows: Rows, *arguments: str) -> tuple[Measured, Measured]:
    """Measure the earlier release and this checkout, and check that they give the same values."""
    earlier, now = (evaluate(source, rows, *arguments) for source in (earlier_source(), CHECKOUT))
    for name, value in earlier.values.items():
        if name not in REVISED:
            assert math.isclose(now.values[name] or 0, value or 0, abs_tol=1e-4), name
    return earlier, now


def beside_ragas(texts: str, rows: Rows) -> list[str]:
    """Five metrics through the whole command, beside Ragas on a tenth of the rows in memory."""
    earlier, now = both_releases(rows, "--metrics", FIVE_METRICS)
    sample = rows[: len(rows) // 10]
    with scratch_folder():
        write("ragas.jsonl", sample)
        process_seconds(sys.executable, "-c", RAGAS)
        ragas_rate = len(sample) / float(Path("ragas.seconds").read_text())
    earlier_rate, rate = (len(rows) / measured.cpu_seconds for measured in (earlier, now))
    return [
        f"Five metrics on {texts}, in cases per CPU second",
        f"Ragas: {ragas_rate:,.0f}; {EARLIER_RELEASE}: {earlier_rate:,.0f}",
        f"{rate:,.0f}",
        f"{rate / ragas_rate:.0f} times Ragas",
    ]


def default_run(texts: str, rows: Rows) -> list[str]:
    """The elapsed time of a run with the default metrics."""
    earlier, now = both_releases(rows)
    return [
        f"A default run of {len(rows):,} cases of {texts}",
        f"{EARLIER_RELEASE}: {earlier.elapsed_seconds:.0f} s",
        f"{now.elapsed_seconds:.0f} s, with {now.cpu_seconds:.0f} s of CPU",
        f"{now.elapsed_seconds / earlier.elapsed_seconds:.2f}",
    ]


def summary_rows(share: float = 1) -> Iterator[list[str]]:
    """Measure each row in turn."""
    few, many, most = (round(size * share) for size in (20_000, 30_000, 100_000))
    has_real_answers = "RAGJURY_PUBLIC_DATA" in os.environ
    yield beside_ragas("700 characters", make_cases(few))
    yield beside_ragas("2,000 characters", make_cases(few, characters=2_000))
    if has_real_answers:
        yield beside_ragas("real answers", real_cases(few, with_passages=False))
    for size in (many, most):
        yield default_run("700 characters", make_cases(size))
    if has_real_answers:
        yield default_run("real answers and passages", real_cases(many, with_passages=True))


if __name__ == "__main__":
    print_table(["Work", "Beside", "Now", "Ratio"], summary_rows(*map(float, sys.argv[1:])))
