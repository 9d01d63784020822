"""Large tables that are mostly read whole, and the index that their statements lack."""

import re
from collections import Counter

from ragjury._diagnostics.catalog import Catalog, Column, Table, mentions, whole_word
from ragjury._diagnostics.findings import or_passed
from ragjury._diagnostics.fixes.indexing import add_index, fits_in_btree, is_ordered
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check

_MIN_FULL_SCANS = 20
# Each process of a parallel scan counts one, and by default there are three.
_MAX_SCANS_PER_CALL = 3
_MAX_NEW_INDEXES = 3


def missing_indexes(catalog: Catalog) -> list[Check]:
    """Find large tables that are mostly read by full scans."""
    findings = []
    for table in catalog.tables:
        if table.oid in catalog.judged_by_plan or not _is_mostly_scanned(table, indexed_calls=0):
            continue
        # Reading a small table whole is the quickest way.
        rows_per_scan = min(table.rows, table.scanned_rows / table.full_scans)
        if rows_per_scan < catalog.thresholds.rows_examined:
            continue
        calls = _calls_by_filter(catalog, table)
        leading = {index.keys[0] for index in table.indexes if index.is_valid}
        indexed = [column for column in table.columns if column.number in leading]
        if _is_mostly_scanned(table, _calls_served(calls, indexed)):
            check = Check(
                "missing_indexes",
                table.sql,
                "warn",
                table.full_scans,
                f"Its {table.rows:,} rows were read whole {table.full_scans:,} times, and through "
                f"an index {pluralize(table.index_scans, 'time')}.",
                unit="full scan",
                target="fewer than index scans",
            )
            findings.append(with_fix(check, _index_filters(catalog, table, calls, indexed)))
    detail = f"No large table is mostly read by full scans, of {len(catalog.tables):,} in all."
    return or_passed(findings, "missing_indexes", detail, "table")


def _is_mostly_scanned(table: Table, indexed_calls: int) -> bool:
    """Whether most reads of the table are full scans that no index of today would spare.

    The counters never forget. Calls that an index serves now, but that are not among the index
    scans, were full scans from before it was built.
    """
    spared = _MAX_SCANS_PER_CALL * max(indexed_calls - table.index_scans, 0)
    return table.full_scans - spared >= max(_MIN_FULL_SCANS, table.index_scans + 1)


def _calls_by_filter(catalog: Catalog, table: Table) -> Counter[frozenset[Column]]:
    """The calls of the recorded statements on a table, by the columns that they compare."""
    calls: Counter[frozenset[Column]] = Counter()
    for statement in catalog.recorded_statements:
        source, _, conditions = statement.query.lower().partition("where")
        if mentions(source, table.name):
            compared = (column for column in table.columns if _compares(conditions, column))
            calls[frozenset(compared)] += statement.calls
    return calls


def _compares(conditions: str, column: Column) -> bool:
    comparison = rf'{whole_word(column.name.lower())}"?\s*([=<>]|in\b|between)'
    return re.search(comparison, conditions) is not None


def _calls_served(calls: Counter[frozenset[Column]], indexed: list[Column]) -> int:
    return sum(number for columns, number in calls.items() if columns.intersection(indexed))


def _index_filters(
    catalog: Catalog, table: Table, calls: Counter[frozenset[Column]], indexed: list[Column]
) -> Fix:
    """Index the columns that are compared most often, if that accounts for the full scans."""
    candidates = [
        column
        for column in table.columns
        if is_ordered(column)
        if column not in indexed and _calls_served(calls, [column])
        if column.category != "S" or fits_in_btree(catalog, table, column.sql)
    ]
    fix = Fix()
    for _ in range(min(_MAX_NEW_INDEXES, len(candidates))):
        best = max(candidates, key=lambda column: _calls_served(calls, [*indexed, column]))
        candidates.remove(best)
        indexed = [*indexed, best]
        fix += add_index(catalog, table, [best.sql]) or Fix()
        one = f"SELECT {best.sql} FROM {table.sql} WHERE {best.sql} IS NOT NULL LIMIT 1"
        fix += Fix(query=f"SELECT count(*) FROM {table.sql} WHERE {best.sql} = ({one})")
        if not _is_mostly_scanned(table, _calls_served(calls, indexed)):
            return fix
    return Fix(("Add the query that reads it to the queries to time, to see the index it lacks.",))
