"""How fast a table takes inserts and upserts, measured on an empty copy of its definition."""

import time
from collections.abc import Sequence

import psycopg2

from ragjury._diagnostics.catalog import Catalog, Column, Table
from ragjury._diagnostics.drills.scratch import scratch
from ragjury._diagnostics.findings import latency
from ragjury._diagnostics.session import Session, Unavailable, first_line
from ragjury._records.diagnosis import Check

_WRITES = 200
_BUDGET_S = 10
# By type, then by its category. `{n}` makes the rows differ.
_MADE_UP = {"uuid": "md5('{n}')::uuid", "json": "'{{}}'", "jsonb": "'{{}}'", "bytea": "'{n}'"} | {
    "N": "{n}",
    "S": "'{n:x}'",
    "D": "now() - {n} * interval '1 day'",
    "B": "true",
    "A": "'{{}}'",
}


def drill(catalog: Catalog, table: Table) -> list[Check]:
    """Time inserts and upserts of the table's own rows into a scratch copy of it."""
    if cause := catalog.obstacle(table):
        raise cause
    columns = [column for column in table.columns if not column.is_generated]
    rows = _real_rows(catalog, table, columns)
    origin = ""
    if not rows:
        rows = [_made_up(columns, n) for n in range(1, _WRITES + 1)]
        origin = ", with made-up rows"
    threshold_ms = catalog.thresholds.insert_p95_ms
    with scratch(catalog.session.address, "SCHEMA") as (session, schema):
        # A subscriber would stop at rows for a table that it does not have.
        is_published = bool(session.read("SELECT 1 FROM pg_publication WHERE puballtables LIMIT 1"))
        create = "CREATE TABLE"
        if is_published:
            create = "CREATE UNLOGGED TABLE"
            origin += ", unlogged because every table here is published"
        copy = f"{schema}.copy"
        # Without the defaults, which would draw on the real table's sequences.
        parts = "INCLUDING CONSTRAINTS INCLUDING INDEXES INCLUDING STORAGE INCLUDING GENERATED"
        limits = (
            f"SET LOCAL statement_timeout = {round(catalog.thresholds.timeout_s * 1000)}; "
            "SET LOCAL lock_timeout = 500;"
        )
        session.run(f"{limits} {create} {copy} (LIKE {table.sql} {parts})")
        names = ", ".join(column.sql for column in columns)
        inserts = [f"{limits} INSERT INTO {copy} ({names}) VALUES ({row})" for row in rows]
        times, inserts = _write(session, inserts, f"TRUNCATE {copy}")
        checks = [_result("insert_latency", table, times, threshold_ms, origin)]

        def upserts() -> list[Check]:
            if not (key := _conflict_key(table)):
                raise Unavailable("The table has no unique key for ON CONFLICT to go by.")
            others = [column for column in columns if column not in key] or key
            changes = ", ".join(f"{column.sql} = EXCLUDED.{column.sql}" for column in others)
            # Not DO NOTHING, which on a known key would be timed while writing nothing.
            clause = f" ON CONFLICT ({', '.join(c.sql for c in key)}) DO UPDATE SET {changes}"
            times, _ = _write(session, [insert + clause for insert in inserts], None)
            return [_result("upsert_latency", table, times, threshold_ms, origin)]

        return checks + session.attempt("upsert_latency", table.sql, upserts)


def _real_rows(catalog: Catalog, table: Table, columns: Sequence[Column]) -> list[str]:
    """Some of the table's rows, each as the text of a VALUES list."""
    cells = ", ".join(f"{column.sql}::text" for column in columns)
    sql = f"SELECT ARRAY[{cells}] AS cells FROM {table.source()} LIMIT {_WRITES}"
    rows = catalog.session.read(sql, catalog.thresholds.timeout_s)
    return [", ".join(map(catalog.session.literal, row.cells)) for row in rows]


def _made_up(columns: Sequence[Column], n: int) -> str:
    shapes = (_MADE_UP.get(c.type) or _MADE_UP.get(c.category, "NULL") for c in columns)
    return ", ".join(shape.format(n=n) for shape in shapes)


def _conflict_key(table: Table) -> list[Column]:
    usable = [
        index
        for index in table.indexes
        if index.is_unique and index.is_immediate and not (index.expressions or index.condition)
    ]
    return table.named(max(usable, key=lambda index: index.is_primary).keys) if usable else []


def _write(
    session: Session, statements: list[str], reset: str | None
) -> tuple[list[float], list[str]]:
    """Run each statement in its own transaction. Returns the times and texts of the writes."""
    times: list[float] = []
    refusal = "no row was written"
    while statements and len(times) < _WRITES and sum(times) < _BUDGET_S * 1000:
        if times and reset:  # a small table's rows go in again
            session.run(reset)
        written = []
        for statement in statements:
            if sum(times) > _BUDGET_S * 1000:
                break
            began = time.perf_counter()
            try:
                if session.written(statement) == 1:
                    times.append((time.perf_counter() - began) * 1000)
                    written.append(statement)
            # The copy enforces what was NOT VALID in the original.
            except (psycopg2.IntegrityError, psycopg2.DataError) as error:
                refusal = first_line(error)
        statements = written
    if not times:
        raise Unavailable(f"The copy took none of the rows: {refusal}.")
    return times, statements


def _result(name: str, table: Table, times: list[float], threshold_ms: float, origin: str) -> Check:
    rate = len(times) / sum(times) * 1000
    more = f": {rate:,.0f} rows written per second, one per transaction{origin}"
    return latency(name, table.sql, times, threshold_ms, more, rows_a_second=rate)
