"""What erasing costs, how long it keeps writers waiting, and what it leaves in a SQLite file.

python -m benchmarks.erasure [RECORDS]

Each row is measured on a stream of RECORDS (default 100,000), and on one of a tenth of that.
"""

import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import ragjury
from benchmarks.measuring import print_table, scratch_folder
from ragjury._core.workspace import Workspace, open_workspace
from ragjury._features.monitoring import add_records, create_stream, list_streams, score_new_records
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction, close_database

DAYS = 100
RECORDS_PER_USER = 50
METRICS = ["chunk_attribution", "chunk_relevance", "latency_p95_ms"]


def traffic(size: int) -> Iterator[dict[str, Any]]:
    """Records from the oldest on. Each one's texts have the word `markN`, where N is its number."""
    generator = random.Random(0)
    start = datetime.now(UTC) - timedelta(days=DAYS)
    for n in range(size):
        shared = [f"Town{town} lies on river{town}." for town in generator.sample(range(500), 4)]
        yield {
            "id": f"{generator.getrandbits(64):x} mark{n}x",
            "time": (start + timedelta(days=DAYS * n / size)).isoformat(),
            "user": generator.randrange(size // RECORDS_PER_USER),
            "question": f"Where is the house of mark{n}x?",
            "answer": f"The house of mark{n}x is blue. " * generator.randint(1, 8) + shared[0],
            "contexts": [f"The house of mark{n}x is red.", *shared],
            "latency_ms": generator.randrange(900),
            "conversation_id": f"with mark{n - n % 2 + 1}x",
        }


def fill(workspace: Workspace, size: int) -> None:
    """Log and score the stream "chat"."""
    create_stream(workspace, "chat", metrics=METRICS)
    for records in batches(traffic(size), 1_000):
        add_records(workspace, list_streams(workspace)[0], records)
    assert not score_new_records(workspace, list_streams(workspace)[0])


def measured(workspace: Workspace, erase: Callable[[], Any]) -> list[str]:
    """The records that a call erases, its CPU time, and its longest transaction that writes."""
    write = workspace.db.write
    longest = 0.0

    @contextmanager
    def timed_write(**options: bool) -> Iterator[Transaction]:
        nonlocal longest
        began = time.perf_counter()
        with write(**options) as tx:
            yield tx
        longest = max(longest, time.perf_counter() - began)

    vars(workspace.db)["write"] = timed_write
    began = time.process_time()
    records = erase().records
    cpu_s = time.process_time() - began
    del vars(workspace.db)["write"]
    return [f"{records:,}", f"{cpu_s:.2f} s", f"{longest:.2f} s"]


def fragments(workspace: Workspace) -> int:
    """The number of erased records whose word is still somewhere in the SQLite files."""
    with workspace.read() as tx:
        # The last turn of a conversation is named in the tag of the one before.
        texts = tx.exec_driver_sql(
            "SELECT answer FROM outputs UNION ALL SELECT fields FROM outputs"
        )
        stored = {n for text in texts.scalars() for n in re.findall(r"mark(\d+)x", text or "")}
    content = b"".join(path.read_bytes() for path in Path(".ragjury").iterdir())
    return len({n.decode() for n in re.findall(rb"mark(\d+)x", content)} - stored)


def rows_for(size: int) -> Iterator[list[str]]:
    """Erase a user, then the older half, and then compact the file."""
    with scratch_folder():
        workspace = open_workspace()
        fill(workspace, size)
        works = {
            "One user": lambda: ragjury.streams.erase(user=0),
            "The older half": lambda: ragjury.streams.retain("chat", DAYS // 2),
        }
        for name, erase in works.items():
            yield [f"{size:,}", name, *measured(workspace, erase), f"{fragments(workspace):,}"]
        megabytes = Path(workspace.db.display_name).stat().st_size / 1e6
        began = time.perf_counter()
        ragjury.streams.erase(user=0, compact=True)
        elapsed = f"{time.perf_counter() - began:.2f} s"
        assert not fragments(workspace)
        yield [f"{size:,}", f"Compacting {megabytes:.0f} MB", "", "", elapsed, "0"]
        close_database(workspace.db)


def main() -> None:
    """Print the table."""
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    header = ["Stream", "Erased", "Records", "CPU time", "Longest write", "Left in the file"]
    print_table(header, (row for each in (size // 10, size) for row in rows_for(each)))


if __name__ == "__main__":
    main()
