"""The error of the estimate of bloat, against the size after VACUUM FULL, on tables of many shapes.

Run: python -m benchmarks.bloat
"""

import statistics

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.checks_file import Thresholds
from ragjury._diagnostics.compact_sizes import Estimate, estimate
from ragjury._diagnostics.session import Session
from tests.support.database_under_test import DatabaseUnderTest
from tests.support.postgres import Postgres, find_programs

WORDS = "(SELECT string_agg(md5((n * 1000 + i)::text), ' ') FROM generate_series(1, {}) i)"
FLOATS = "ARRAY(SELECT random()::real + 0 * n FROM generate_series(1, {}))"
# Each shape's rows, its columns beside `n` as `id`, the table's options, and its further indexes.
SHAPES = {
    "Two integers": (400_000, "n % 100 AS tenant", "", ["(tenant)"]),
    "Padding between columns": (
        200_000,
        "n % 2 = 0 AS a, now() AS b, 1::smallint AS c, n::bigint AS d, true AS e, random() AS f",
        "",
        ["(a, d)", "(f) WHERE a"],
    ),
    "Short texts and UUIDs": (
        200_000,
        "gen_random_uuid() AS key, left(md5(n::text), 5 + n % 27) AS title",
        "",
        ["(key)", "(upper(title))", "(title) INCLUDE (key)"],
    ),
    "Mostly NULL": (
        200_000,
        ", ".join(f"CASE WHEN random() < 0.2 THEN n::bigint END AS c{i}" for i in range(20)),
        "",
        ["(c0)"],
    ),
    "Chunks of text, 0.1 to 1.6 kB": (30_000, WORDS.format("3 + n % 46") + " AS body", "", []),
    "Documents, 1 to 20 kB": (4_000, WORDS.format("30 + n % 570") + " AS body", "", []),
    "384 floats, in the row": (15_000, FLOATS.format(384) + " AS embedding", "", []),
    "768 floats, in TOAST": (8_000, FLOATS.format(768) + " AS embedding", "", []),
    "1,536 floats, in TOAST": (4_000, FLOATS.format(1536) + " AS embedding", "", []),
    "JSON, with fillfactor 70": (
        100_000,
        "n / 8 AS document, jsonb_build_object('page', n, 'source', md5(n::text)) AS metadata",
        "WITH (fillfactor = 70)",
        ["(document)"],
    ),
}
CHANGES = (
    "SELECT",
    "DELETE FROM t WHERE random() < 0.3",
    "DELETE FROM t WHERE random() < 0.8",
    "DELETE FROM t WHERE id < (SELECT max(id) * 0.6 FROM t)",
    "UPDATE t SET id = -id; UPDATE t SET id = -id",
)
# The check's first look. Most of these tables have more, so the error of sampling is included.
SAMPLED_PAGES = 500


def estimates(database: DatabaseUnderTest) -> list[Estimate]:
    """The estimates of the table and of each of its indexes, as they are now."""
    with Session(Address.parse(database.url, "")) as session:
        catalog = Catalog(session, Thresholds())
        table = catalog.table("t")
        found = estimate(catalog, table, table.indexes, SAMPLED_PAGES)
    return sorted(found, key=lambda one: one.index.oid if one.index else 0)


def errors(database: DatabaseUnderTest, change: str, indexes: list[str]) -> list[float]:
    """The estimated wasted share less the true one, in points: of the table, then of each index."""
    database.sql(
        "ALTER TABLE t ADD PRIMARY KEY (id);"
        + "".join(f"CREATE INDEX ON t {index};" for index in indexes)
        + f"ANALYZE t; SELECT setseed(0); {change}; VACUUM t"
    )
    before = estimates(database)
    database.sql("VACUUM FULL t")
    return [
        100 * (old.wasted_share - max(1 - new.bytes / old.bytes, 0))
        for old, new in zip(before, estimates(database), strict=True)
    ]


def cells(points: list[float]) -> str:
    """The mean size of these errors and their range, as two cells of a Markdown table."""
    mean = statistics.mean(map(abs, points))
    return f"{mean:.1f} | {round(min(points)):+} to {round(max(points)):+}"


def main() -> None:
    """Bloat each shape of table in each way, and print the errors."""
    server = Postgres(find_programs(), autovacuum="off")
    try:
        print("| Shape | Table: mean error | Range | Indexes: mean error | Range |")
        print("|---|---|---|---|---|")
        for name, (rows, columns, options, indexes) in SHAPES.items():
            with DatabaseUnderTest(server) as database:
                database.sql(
                    "SELECT setseed(0); CREATE TABLE source AS "
                    f"SELECT n AS id, {columns} FROM generate_series(1, {rows}) n"
                )
                measured = []
                for change in CHANGES:
                    database.sql(
                        f"DROP TABLE IF EXISTS t; CREATE TABLE t {options} AS TABLE source"
                    )
                    measured.append(errors(database, change, indexes))
            of_tables = [points[0] for points in measured]
            of_indexes = [point for points in measured for point in points[1:]]
            print(f"| {name} | {cells(of_tables)} | {cells(of_indexes)} |", flush=True)
    finally:
        server.remove()


if __name__ == "__main__":
    main()
