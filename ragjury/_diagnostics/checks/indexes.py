"""Indexes that are missing, unused, doubled or broken."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Index, Table
from ragjury._diagnostics.findings import or_passed
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, Status, amount

_MIN_FULL_SCANS = 20
# A table that nobody reads says nothing about its indexes.
_MIN_READS = 100
_WORTH_DROPPING = 2**20


def _top_level_indexes(table: Table) -> list[Index]:
    return [index for index in table.indexes if index.parent is None]


def _index_count(catalog: Catalog) -> int:
    return sum(len(table.indexes) for table in catalog.relations.values())


def _drop(index: Index) -> str:
    if index.is_partitioned:  # it cannot be dropped concurrently
        return f"DROP INDEX {index.sql};"
    return f"DROP INDEX CONCURRENTLY {index.sql};"


def _rebuild(index: Index) -> str:
    if index.is_partitioned:
        return f"{_drop(index)}\n-- Then create it again."
    caution = "-- Remove any duplicate rows first.\n" if index.is_unique else ""
    return f"{caution}REINDEX INDEX CONCURRENTLY {index.sql};"


def missing_indexes(catalog: Catalog) -> list[Check]:
    """Find large tables that are mostly read by full scans."""
    large_table_rows = catalog.thresholds.rows_examined
    findings = [
        Check(
            "missing_indexes",
            table.sql,
            "warn",
            table.full_scans,
            f"Its {table.rows:,} rows were read whole {table.full_scans:,} times, and through an "
            f"index {pluralize(table.index_scans, 'time')}.",
            f"{table.create_index} ({_filtered_column(catalog, table)});",
            "full scan",
            "fewer than index scans",
        )
        for table in catalog.tables
        if table.oid not in catalog.scanned_by_us  # its query's plan is judged instead
        # Reading a small table whole is the quickest way.
        if table.full_scans >= max(_MIN_FULL_SCANS, table.index_scans + 1)
        if min(table.rows, table.scanned_rows / table.full_scans) >= large_table_rows
    ]
    detail = f"No large table is mostly read by full scans, of {len(catalog.tables):,} in all."
    return or_passed(findings, "missing_indexes", detail, "table")


def _filtered_column(catalog: Catalog, table: Table) -> str:
    """The column without an index that the recorded statements compare most often."""
    uses: Counter[str] = Counter()
    leading = {index.keys[0] for index in table.indexes}
    if schema := catalog.extension_schema("pg_stat_statements"):
        with suppress(*catalog.session.errors):
            for statement in catalog.session.catalog("statements", schema):
                source, _, conditions = statement.query.lower().partition("where")
                for column in table.columns:
                    compared = rf'(?<!\w){re.escape(column.name.lower())}"?\s*([=<>]|in\b|between)'
                    is_candidate = table.name.lower() in source and column.number not in leading
                    if is_candidate and re.search(compared, conditions):
                        uses[column.sql] += statement.calls
    return uses.most_common(1)[0][0] if uses else "/* the columns that your queries filter by */"


def _serves(index: Index, foreign_key: Any) -> bool:
    # An index of only the rows that are not NULL finds every row that refers to something.
    is_whole = not index.condition or re.fullmatch(
        rf"\{{NULLTEST :arg \{{VAR [^{{}}]*:varattno {index.keys[0]} [^{{}}]*}} "
        rf":nulltesttype 1 [^{{}}]*}}",
        index.condition,
    )
    leads = set(index.keys[: len(foreign_key.keys)]) == set(foreign_key.keys)
    # A unique index on a part of the key narrows the search to one row.
    narrows = index.is_unique and set(index.keys) <= set(foreign_key.keys)
    return bool(index.is_valid and is_whole and (leads or narrows))


def unindexed_foreign_keys(catalog: Catalog) -> list[Check]:
    """Find foreign keys that no index serves."""
    findings = []
    foreign_keys = [constraint for constraint in catalog.constraints if constraint.kind == "f"]
    for key in foreign_keys:
        table = catalog.relations[key.table_oid]
        parent = catalog.relations[key.parent_oid]
        if not any(_serves(index, key) for index in table.indexes):
            columns = ", ".join(column.sql for column in table.named(key.keys))
            findings.append(
                Check(
                    "unindexed_foreign_keys",
                    f"{table.sql} ({columns})",
                    "warn",
                    table.rows,
                    f"Deleting a row of {parent.sql}, or finding what refers to one, reads this "
                    "whole table.",
                    f"{table.create_index} ({columns});",
                    "row",
                    "an index on the key",
                )
            )
    detail = f"No foreign key lacks an index, of {len(foreign_keys):,} in all."
    return or_passed(findings, "unindexed_foreign_keys", detail, "key")


def unused_indexes(catalog: Catalog) -> list[Check]:
    """Find large indexes that no query has used, once the statistics are old enough to tell."""
    age_s = catalog.server.statistics_age_s
    age = f"{amount(age_s, 's')} that the statistics are known to cover"
    foreign_keys = [constraint for constraint in catalog.constraints if constraint.kind == "f"]
    unused = [
        (table, index)
        for table in catalog.tables
        for index in _top_level_indexes(table)
        if index.is_valid and not (index.scans or index.is_unique or index.is_needed)
        if not any(key.table_oid == table.oid and _serves(index, key) for key in foreign_keys)
    ]
    # After a restore or a reset, every index looks unused.
    is_telling = age_s >= catalog.thresholds.unused_after_days * 86_400
    findings = [
        Check(
            "unused_indexes",
            index.sql,
            "warn",
            index.bytes,
            f"No query on this server has used it in the {age}, and it slows every write.",
            f"-- Replicas keep counts of their own: look there first.\n{_drop(index)}",
            "bytes",
            "used",
        )
        for table, index in unused
        if is_telling and index.bytes >= _WORTH_DROPPING
        if table.full_scans + table.index_scans >= _MIN_READS
    ]
    if findings or not unused:
        detail = f"No index that could be dropped went unused in the {age}."
        return or_passed(findings, "unused_indexes", detail)
    # A small index would pass at any age.
    is_too_early = not is_telling and any(index.bytes >= _WORTH_DROPPING for _, index in unused)
    status: Status = "unavailable" if is_too_early else "pass"
    reason = "that is too short to tell" if is_too_early else "they are small, or on quiet tables"
    detail = f"{len(unused):,} went unused in the {age}; {reason}."
    examples = [{"index": index.sql, "size": amount(index.bytes, "bytes")} for _, index in unused]
    return [
        Check("unused_indexes", "database", status, len(unused), detail, examples=examples[:10])
    ]


def _covers(kept: Index, other: Index) -> bool:
    """Whether `kept` does all that `other` does."""
    is_alike = all(
        getattr(kept, part) == getattr(other, part)
        for part in ("method", "expressions", "condition")
    )
    if not (is_alike and kept.is_valid and set(other.included) <= {*kept.keys, *kept.included}):
        return False
    if kept.orderings == other.orderings:
        return (kept.is_unique and kept.is_immediate) or not other.is_unique
    is_prefix = kept.orderings[: len(other.orderings)] == other.orderings
    return is_prefix and kept.method == "btree" and not other.is_unique


def duplicate_indexes(catalog: Catalog) -> list[Check]:
    """Find indexes whose every query another index serves too."""
    findings = []
    for table in catalog.relations.values():
        # Of two equal ones, the one that a constraint needs stays; or else the older.
        left = list(table.indexes)
        for index in reversed(_top_level_indexes(table)):
            kept = next(
                (other for other in left if other is not index and _covers(other, index)), None
            )
            if kept and index.is_valid and not index.is_needed:
                left.remove(index)
                findings.append(
                    Check(
                        "duplicate_indexes",
                        index.sql,
                        "warn",
                        index.bytes,
                        f"{kept.sql} serves every query that it does.",
                        _drop(index),
                        "bytes",
                        "no duplicate",
                    )
                )
    detail = f"No index repeats another, of {_index_count(catalog):,} in all."
    return or_passed(findings, "duplicate_indexes", detail)


def invalid_indexes(catalog: Catalog) -> list[Check]:
    """Find indexes whose build did not finish."""
    findings = [
        Check(
            "invalid_indexes",
            index.sql,
            "fail",
            index.bytes,
            "Its build did not finish, so no query uses it"
            + (", and it may not keep rows unique." if index.is_unique else "."),
            _rebuild(index),
            "bytes",
            "valid",
        )
        for table in catalog.relations.values()
        for index in table.indexes
        if not (index.is_valid or index.is_being_built)
    ]
    detail = f"No index is invalid, of {_index_count(catalog):,} in all."
    return or_passed(findings, "invalid_indexes", detail)
