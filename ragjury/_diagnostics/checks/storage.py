"""How big things are, and how many rows they hold."""

from ragjury._diagnostics.catalog import Catalog, Table
from ragjury._diagnostics.findings import page_limit, read_each, unavailable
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
