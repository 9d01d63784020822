"""How long the catalog checks take on 500 tables, beside `pg_dump --schema-only` of the same.

Run: python -m benchmarks.diagnostics
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir

import ragjury
from tests.support.database_under_test import DatabaseUnderTest
from tests.support.postgres import Postgres, find_programs

TABLES = 500
ROWS = 1_000
LARGE_ROWS = 5_000_000


def table(n: int, rows: int) -> str:
    """The SQL that creates and fills table number `n`, which refers to the one before it."""
    return f"""
        CREATE TABLE t{n} (id serial PRIMARY KEY, parent int, size int CHECK (size > 0), name text,
                           created_at timestamptz DEFAULT now());
        INSERT INTO t{n} (parent, size, name)
        SELECT 1 + n % {ROWS}, n, md5(n::text) FROM generate_series(1, {rows}) n;
        CREATE INDEX ON t{n} (parent);
        ALTER TABLE t{n} ADD FOREIGN KEY (parent) REFERENCES t{max(n - 1, 0)};"""


def seconds(work: Callable[[], object]) -> str:
    """The median and the slowest of five timings, as two cells of a Markdown table."""
    times = []
    for _ in range(5):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return f"{statistics.median(times):.2f} s | {max(times):.2f} s"


def main() -> None:
    """Fill a throwaway database, and print the timings."""
    server = Postgres(find_programs())
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            chdir(folder),
            DatabaseUnderTest(server) as user_db,
        ):
            for n in range(TABLES):
                user_db.sql(table(n, LARGE_ROWS if n == TABLES - 1 else ROWS))
            user_db.sql("VACUUM ANALYZE")
            diagnosis = ragjury.diagnose(user_db.url)
            assert (len(diagnosis.tables), diagnosis.status) == (TABLES, "pass")

            def run(*command: object) -> Callable[[], object]:
                arguments = [*map(str, command), user_db.url]
                return lambda: subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)

            print("| What | Median of 5 | Slowest |\n|---|---|---|")
            for name, work in {
                "`ragjury.diagnose`": lambda: ragjury.diagnose(user_db.url),
                "The command, with its start-up": run(sys.executable, "-m", "ragjury", "diagnose"),
                "`pg_dump --schema-only`": run(server.programs / "pg_dump", "--schema-only"),
            }.items():
                print(f"| {name} | {seconds(work)} |")
    finally:
        server.remove()


if __name__ == "__main__":
    main()
