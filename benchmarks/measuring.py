"""Helpers that the benchmarks share: timers, a scratch folder and Markdown tables."""

import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager
from itertools import chain


@contextmanager
def scratch_folder() -> Iterator[None]:
    """Work in a new temporary folder, and so with a new database."""
    os.environ.pop("RAGJURY_DATABASE_URL", None)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time that a call takes in this process."""
    began = time.process_time()
    work()
    return time.process_time() - began


def process_seconds(*command: str) -> tuple[float, float]:
    """Run a command, and return its CPU time and its elapsed time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return used, time.perf_counter() - began


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
