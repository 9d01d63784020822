"""How big things are, how many rows they hold, and how much of that is dead or used up."""

import math
from collections.abc import Sequence
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Table
from ragjury._diagnostics.findings import or_passed, page_limit, read_each, unavailable
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, TableSize, amount

# Names of columns that may tell when a row arrived, best first.
_ARRIVAL_COLUMNS = (
    "createdat",
    "insertedat",
    "addedat",
    "ingestedat",
    "created",
    "createdon",
    "createddate",
    "createtime",
    "timestamp",
    "updatedat",
)
_MIN_DEAD = 1_000
_DEAD_SHARE = 0.2
# Shares of a sequence's range.
_NEARLY_USED = 0.75
_USED = 0.9


def database_size(catalog: Catalog) -> list[Check]:
    """Report the database's size, and how much of it is in tables and in indexes."""
    size = catalog.session.read("SELECT pg_catalog.pg_database_size(current_database()) AS n")[0].n
    data, indexes = (
        amount(sum(getattr(table, part) for table in catalog.tables), "bytes")
        for part in ("bytes", "index_bytes")
    )
    detail = (
        f"{data} is in {pluralize(len(catalog.tables), 'table')}, and {indexes} in their indexes."
    )
    return [Check("database_size", "database", "pass", size, detail, unit="bytes")]


def table_sizes(catalog: Catalog) -> tuple[list[TableSize], list[Check]]:
    """Count each table's rows. Returns the sizes, largest first, and a check that reports them.

    This also sets each table's `rows` to what was counted.
    """
    catalog.require_tables()
    causes = {table.sql: cause for table in catalog.tables if (cause := catalog.obstacle(table))}
    readable = [table for table in catalog.tables if table.sql not in causes]
    limit = page_limit([table.pages for table in readable])
    shares = {table.sql: min(1, limit / max(table.pages, 1)) for table in readable}
    counted = read_each(catalog.session, [_counting(t, shares[t.sql]) for t in readable])
    recent = {}
    for table, row in zip(readable, counted, strict=True):
        if isinstance(row, Unavailable):
            causes[table.sql] = row
            continue
        if shares[table.sql] == 1 or not table.rows:
            table.rows = round(row.seen / shares[table.sql])
        if row.recent is not None:
            recent[table.sql] = round(table.rows * row.recent / max(row.seen, 1))
    sizes = [
        TableSize(
            table.sql,
            table.rows,
            table.sql in causes or shares[table.sql] < 1,
            table.bytes,
            table.index_bytes,
            len(table.indexes),
            recent.get(table.sql),
        )
        for table in sorted(catalog.tables, key=lambda table: -table.bytes - table.index_bytes)
    ]
    estimated = sum(size.is_estimate for size in sizes)
    detail = (
        f"{sum(recent.values()):,} came in the last 7 days" if recent else "No table dates its rows"
    )
    detail += (
        f"; the counts of {pluralize(estimated, 'table')} are estimated." if estimated else "."
    )
    total = sum(table.rows for table in catalog.tables)
    checks = unavailable("row_counts", "table", causes.items())
    if len(causes) < len(catalog.tables):
        checks.insert(0, Check("row_counts", "database", "pass", total, detail, unit="row"))
    return sizes, checks


def _counting(table: Table, share: float) -> str:
    times = {
        c.name.lower().replace("_", ""): c
        for c in table.columns
        if c.type.startswith(("date", "timestamp")) and c.category == "D"
    }
    recent = "NULL::bigint"
    if column := next((times[name] for name in _ARRIVAL_COLUMNS if name in times), None):
        # As subqueries, the two ends are worked out once instead of for every row.
        week = "BETWEEN (SELECT now() - interval '7 days') AND (SELECT now() + interval '1 day')"
        recent = f"count(*) FILTER (WHERE {column.sql} {week})"
    return f"SELECT count(*) AS seen, {recent} AS recent FROM {table.source(share, only=True)}"


def dead_rows(catalog: Catalog) -> list[Check]:
    """Find tables with many dead rows."""
    findings = [
        Check(
            "dead_rows",
            table.sql,
            "warn",
            share,
            f"About {table.dead:,} rows are dead; a vacuum would free about "
            f"{amount(share * table.bytes, 'bytes')} for reuse.",
            # Never FULL: while it waits for its lock, it blocks every reader.
            f"VACUUM (ANALYZE) {table.sql};",
            "share",
            f"under {_DEAD_SHARE:.0%}",
            limit=_DEAD_SHARE,
        )
        for table in catalog.tables
        if table.dead >= _MIN_DEAD
        if (share := table.dead / (table.dead + table.rows)) >= _DEAD_SHARE
    ]
    detail = f"No table has many dead rows, of {len(catalog.tables):,} in all."
    return or_passed(findings, "dead_rows", detail, "table")


def sequences(catalog: Catalog) -> list[Check]:
    """Find sequences that are near their limit, or behind their column."""
    findings = []
    causes = []
    highest_share = 0.0
    rows = catalog.session.catalog("sequences")
    for row in rows:
        if not row.is_granted:
            schema = row.schema_sql
            role = catalog.server.role
            detail = f"The role {role} needs SELECT on the sequences of the schema {schema}."
            fix = f"GRANT SELECT ON ALL SEQUENCES IN SCHEMA {schema} TO {role};"
            causes.append((row.sql, Unavailable(detail, fix)))
        if row.last is None:
            continue
        widest = 2 ** (8 * (row.column_bytes or 8) - 1)
        minimum = max(row.least, -widest)
        maximum = min(row.greatest, widest - 1)
        start, end = (minimum, maximum) if row.ascends else (maximum, minimum)
        share = min((row.last - start) / ((end - start) or 1), 1)
        highest_share = max(highest_share, share)
        if share < _NEARLY_USED:
            continue
        fixes = [f"ALTER SEQUENCE {row.sql} AS bigint NO {'MAX' if row.ascends else 'MIN'}VALUE;"]
        if (row.column_bytes or 8) < 8:
            change = f"ALTER TABLE {row.table_sql} ALTER COLUMN {row.column_sql} TYPE bigint;"
            caution = "Widen the keys that refer to it too, and drop any view on it first."
            fixes.append(f"-- This rewrites the table under a lock. {caution}\n{change}")
        findings.append(
            Check(
                "sequences",
                row.sql,
                "fail" if share >= _USED else "warn",
                share,
                f"It is at {row.last:,}, and inserts will fail at {end:,}.",
                "\n".join(fixes),
                "share",
                f"under {_NEARLY_USED:.0%} used",
                limit=_NEARLY_USED,
            )
        )
    detail = f"No sequence is near its limit, of {len(rows):,} in all."
    threshold = f"under {_NEARLY_USED:.0%} used"
    passed = Check(
        "sequences",
        "database",
        "pass",
        highest_share,
        detail,
        unit="share",
        target=threshold,
        limit=_NEARLY_USED,
    )
    findings += _behind(catalog, rows)
    return findings + unavailable("sequences", "sequence", causes) or [passed]


def _behind(catalog: Catalog, sequences: Sequence[Any]) -> list[Check]:
    """Find sequences that will hand out ids which an import has used already."""
    keys = [
        (row, table)
        for row in sequences
        if row.is_granted and row.ascends and (table := catalog.relations.get(row.table_oid))
        if [column.number for column in table.key] == [row.column_number]
        if not catalog.obstacle(table)
    ]
    # The sequence is read after the rows' snapshot, so that inserts meanwhile raise no alarm.
    selects = [
        f"SELECT (SELECT max({row.column_sql})::bigint FROM {table.sql}) AS highest, "
        f"pg_sequence_last_value({catalog.session.literal(row.sql)}) AS last"
        for row, table in keys
    ]
    return [
        Check(
            "sequences",
            row.sql,
            "warn",
            now.highest - last,
            f"It is at {last:,}, but {table.sql} has ids up to {now.highest:,}, "
            "so inserts will clash.",
            f"SELECT setval({catalog.session.literal(row.sql)}, max({row.column_sql})) "
            f"FROM {table.sql};",
            "id",
            "not behind its column",
        )
        for (row, table), now in zip(keys, read_each(catalog.session, selects), strict=True)
        if not isinstance(now, Unavailable) and now.highest is not None
        if now.highest > (last := _before_next(catalog, row.sql) if now.last is None else now.last)
    ]


def _before_next(catalog: Catalog, sequence: str) -> float:
    """The last value of a sequence that has given out nothing since it was made or restarted."""
    try:
        return int(catalog.session.read(f"SELECT last_value FROM {sequence}")[0].last_value) - 1
    except catalog.session.errors:
        return math.inf
