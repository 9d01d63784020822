"""The peak memory of `ragjury evaluate`, in all its processes, beside the earlier release's.

python -m benchmarks.memory [CASES] [--formats] [--metrics A,B] [--without-release]

A million cases, the default, take about 45 minutes and 20 GB of disk. It runs on Linux.
"""

import argparse
import csv
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow
import pyarrow.parquet

from benchmarks.measuring import print_table, scratch_folder
from benchmarks.releases import CHECKOUT, EARLIER_RELEASE, earlier_source, ragjury_of
from benchmarks.synthetic import METRICS, write_golden, write_outputs

CASES = 1_000_000
_SECONDS_BETWEEN_SAMPLES = 0.1


class Measured(NamedTuple):
    """A command's peak megabytes, in its main process and in all, and its metrics' values."""

    main: float
    total: float
    values: dict[str, Any]


def status_megabytes(pid: int, field: str) -> float:
    """A field of a process's status, or 0 if the process has ended."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith(f"{field}:"):
                return int(line.split()[1]) / 1024
    return 0


def descendants(pid: int) -> Iterator[int]:
    """The processes that a process has started, and theirs."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    found = [pid]
    for parent in found:
        found += [child for child, its_parent in parents.items() if its_parent == parent]
    yield from found[1:]


def measure(source: Path, *arguments: str) -> Measured:
    """Run a command in a new store, unless there is one, and watch its resident memory."""
    main = total = 0.0
    with Path("result.json").open("w") as result:
        command = ragjury_of(source, *arguments, "--json")
        process = subprocess.Popen(command, stdout=result, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            main = max(main, status_megabytes(process.pid, "VmHWM"))
            pids = [process.pid, *descendants(process.pid)]
            total = max(total, main, sum(status_megabytes(pid, "VmRSS") for pid in pids))
            time.sleep(_SECONDS_BETWEEN_SAMPLES)
    assert process.returncode == 0, command
    metrics = json.loads(Path("result.json").read_text()).get("metrics", {})
    return Measured(main, total, {name: metric["value"] for name, metric in metrics.items()})


def evaluate(source: Path, metrics: str, *inputs: str) -> Measured:
    """Measure one run, and remove the store."""
    measured = measure(source, "evaluate", *inputs, "--metrics", metrics)
    for file in Path(".ragjury").glob("ragjury.db*"):
        file.unlink()
    assert measured.values
    return measured


def rows_of(file: str) -> Iterator[dict[str, Any]]:
    with Path(file).open() as lines:
        yield from map(json.loads, lines)


def write_single_files(outputs: str, golden: str) -> list[str]:
    """Write the golden columns beside the outputs in each format, and return the files' names."""

    def rows() -> Iterator[dict[str, Any]]:
        return (
            case | output for case, output in zip(rows_of(golden), rows_of(outputs), strict=True)
        )

    with Path("all.jsonl").open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows())
    with Path("all.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(next(rows()))
        for row in rows():
            writer.writerow(json.dumps(c) if isinstance(c, list) else c for c in row.values())
    remaining = rows()
    schema = pyarrow.Table.from_pylist([next(rows())]).schema
    with pyarrow.parquet.ParquetWriter("all.parquet", schema) as parquet:
        while group := list(islice(remaining, 100_000)):
            parquet.write_table(pyarrow.Table.from_pylist(group, schema))
    return ["all.jsonl", "all.csv", "all.parquet"]


def measurements(
    cases: int, metrics: str, *, with_formats: bool, with_release: bool
) -> Iterator[tuple[str, Measured]]:
    """Measure each way to give the cases, and check that all give the same values."""
    with scratch_folder():
        outputs, golden = write_outputs(cases, 0), write_golden(cases)
        ours = evaluate(CHECKOUT, metrics, outputs, "--golden", golden)

        def checked(measured: Measured) -> Measured:
            assert measured.values == ours.values
            return measured

        yield "Outputs and a golden file", ours
        if with_release:
            earlier = evaluate(earlier_source(), metrics, outputs, "--golden", golden)
            yield f"The same in {EARLIER_RELEASE}", checked(earlier)
        if with_formats:
            yield "Importing the golden file", measure(CHECKOUT, "dataset", "import", golden)
            stored = evaluate(CHECKOUT, metrics, outputs, "--golden", Path(golden).stem)
            yield "Outputs and that dataset", checked(stored)
            for file in write_single_files(outputs, golden):
                yield f"One file, `{Path(file).suffix}`", checked(evaluate(CHECKOUT, metrics, file))


def summary_rows(cases: int = CASES) -> list[list[str]]:
    """The row of the summary table."""
    (_, ours), (_, earlier) = measurements(cases, METRICS, with_formats=False, with_release=True)
    figures = [f"{earlier.total:,.0f} MB", f"{ours.total:,.0f} MB"]
    return [[f"Peak memory at {cases:,} cases", *figures, f"{ours.total / earlier.total:.2f}"]]


def main() -> None:
    """Print the table of docs/performance.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="?", type=int, default=CASES)
    parser.add_argument("--metrics", default=METRICS)
    parser.add_argument("--formats", action="store_true", help="also measure other inputs")
    parser.add_argument("--without-release", action="store_true")
    given = parser.parse_args()
    measured = measurements(
        given.cases,
        given.metrics,
        with_formats=given.formats,
        with_release=not given.without_release,
    )
    print_table(
        [f"{given.cases:,} cases", "Main process", "All processes"],
        ([name, f"{peak.main:,.0f} MB", f"{peak.total:,.0f} MB"] for name, peak in measured),
    )


if __name__ == "__main__":
    main()
