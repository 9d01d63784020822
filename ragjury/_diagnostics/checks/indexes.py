"""Indexes that a foreign key lacks, or that are unused, doubled or broken."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Index, Table
from ragjury._diagnostics.findings import or_passed
from ragjury._diagnostics.fixes.indexing import (
    add_index,
    drop_index,
    fits_in_btree,
    rebuild_index,
    serves_key,
)
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.session import Unavailable, is_a_timeout
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, Status, amount

# A table that nobody reads says nothing about its indexes.
_MIN_READS = 100
_WORTH_DROPPING = 2**20


def _top_level_indexes(table: Table) -> list[Index]:
    return [index for index in table.indexes if index.parent is None]


def _index_count(catalog: Catalog) -> int:
    return sum(len(table.indexes) for table in catalog.relations.values())


def _index_key(
    catalog: Catalog, table: Table, parent: Table, foreign_key: Any, others: Sequence[Any]
) -> Fix | None:
    """The index for a foreign key. One that `others` of the table need too is the same for all."""
    ours = [column.sql for column in table.named(foreign_key.keys)]
    theirs = ", ".join(column.sql for column in parent.named(foreign_key.parent_keys))
    # The search that the server makes before it deletes a row of the parent.
    one = f"SELECT {theirs} FROM {parent.sql} LIMIT 1"
    search = f"SELECT count(*) FROM {table.sql} WHERE ({', '.join(ours)}) = ({one})"
    needed = set(foreign_key.keys)
    widest = max((key.keys for key in others if set(key.keys[: len(needed)]) == needed), key=len)
    index = add_index(catalog, table, [column.sql for column in table.named(widest)])
    return index and index + Fix(query=search)


def unindexed_foreign_keys(catalog: Catalog) -> list[Check]:
    """Find foreign keys that no index serves."""
    findings = []
    foreign_keys = [constraint for constraint in catalog.constraints if constraint.kind == "f"]
    unindexed: dict[int, list[Any]] = {}
    for key in foreign_keys:
        if not any(serves_key(index, key) for index in catalog.relations[key.table_oid].indexes):
            unindexed.setdefault(key.table_oid, []).append(key)
    for oid, keys in unindexed.items():
        table = catalog.relations[oid]
        for key in keys:
            parent = catalog.relations[key.parent_oid]
            columns = [column.sql for column in table.named(key.keys)]
            findings.append(
                with_fix(
                    Check(
                        "unindexed_foreign_keys",
                        f"{table.sql} ({', '.join(columns)})",
                        "warn",
                        table.rows,
                        f"Deleting a row of {parent.sql}, or finding what refers to one, reads "
                        "this whole table.",
                        unit="row",
                        target="an index on the key",
                    ),
                    _index_key(catalog, table, parent, key, keys),
                )
            )
    detail = f"No foreign key lacks an index, of {len(foreign_keys):,} in all."
    return or_passed(findings, "unindexed_foreign_keys", detail, "key")


def unused_indexes(catalog: Catalog) -> list[Check]:
    """Find large indexes that no query has used, once the statistics are old enough to tell."""
    if catalog.server.is_standby:
        raise Unavailable("A standby does not know what its primary uses. Diagnose the primary.")
    age_s = catalog.server.statistics_age_s
    age = f"{amount(age_s, 's')} that the statistics are known to cover"
    foreign_keys = [constraint for constraint in catalog.constraints if constraint.kind == "f"]
    unused = [
        (table, index)
        for table in catalog.tables
        for index in _top_level_indexes(table)
        if index.is_valid and not (index.scans or index.is_unique or index.is_needed)
        if not any(key.table_oid == table.oid and serves_key(index, key) for key in foreign_keys)
        # The fix of `duplicate_indexes` leaves this one to serve the other's queries.
        if not any(o.scans and not o.is_needed and _covers(index, o) for o in table.indexes)
    ]
    # After a restore or a reset, every index looks unused.
    is_telling = age_s >= catalog.thresholds.unused_after_days * 86_400
    findings = [
        with_fix(
            Check(
                "unused_indexes",
                index.sql,
                "warn",
                index.bytes,
                f"No query on this server has used it in the {age}, and it slows every write.",
                unit="bytes",
                target="used",
            ),
            drop_index(table, index, "Replicas keep counts of their own, so look there first."),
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
        is_as_strict = kept.is_immediate and kept.nulls_are_equal >= other.nulls_are_equal
        return (kept.is_unique and is_as_strict) or not other.is_unique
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
                    with_fix(
                        Check(
                            "duplicate_indexes",
                            index.sql,
                            "warn",
                            index.bytes,
                            f"{kept.sql} serves every query that it does.",
                            unit="bytes",
                            target="no duplicate",
                        ),
                        drop_index(table, index),
                    )
                )
    detail = f"No index repeats another, of {_index_count(catalog):,} in all."
    return or_passed(findings, "duplicate_indexes", detail)


def invalid_indexes(catalog: Catalog) -> list[Check]:
    """Find indexes whose build did not finish."""
    findings = [
        with_fix(
            Check(
                "invalid_indexes",
                index.sql,
                "fail",
                index.bytes,
                "Its build did not finish, so no query uses it"
                + (", and it may not keep rows unique." if index.is_unique else "."),
                unit="bytes",
                target="valid",
            ),
            _mend_invalid(catalog, table, index),
        )
        for table in catalog.relations.values()
        for index in table.indexes
        if not (index.is_valid or index.is_being_built)
    ]
    detail = f"No index is invalid, of {_index_count(catalog):,} in all."
    return or_passed(findings, "invalid_indexes", detail)


def _mend_invalid(catalog: Catalog, table: Table, index: Index) -> Fix:
    """Build the index again where that will work and is of use, and otherwise drop it."""
    if index.parent:  # a partition's cannot be dropped
        above = catalog.relations[table.parent or 0]
        if whole := next(
            (i for i in above.indexes if i.oid == index.parent and not i.is_valid), None
        ):
            return Fix((f"It is a part of {whole.sql}, and is mended with that.",))
        return rebuild_index(catalog, table, index)
    if index.is_partitioned and index.is_needed:
        return Fix(("Add its constraint to each partition, and attach those indexes to it.",))
    if kept := next((other for other in table.indexes if _covers(other, index)), None):
        return drop_index(table, index, f"{kept.sql} serves every query that it would.")
    if twin := _rebuilt_instead(catalog, table, index):
        return drop_index(table, index, f"Once built, {twin.sql} serves every query that it would.")
    if cause := _why_unbuildable(catalog, table, index):
        again = f"Once that is mended, this builds it: {index.definition}."
        return drop_index(table, index, cause, *([again] if index.definition else []))
    built = replace(index, is_valid=True)
    redundant = [
        other
        for other in _top_level_indexes(table)
        if other.is_valid and not other.is_needed and _covers(built, other)
    ]
    if not index.is_partitioned:
        return rebuild_index(catalog, table, index, replaces=redundant)
    drops = [f"DROP INDEX IF EXISTS {each.sql}" for each in (index, *redundant)]
    create = (index.definition or "").replace(f" ON ONLY {table.sql}", f" ON {table.sql}")
    note = "Queries on the table wait while the index is built on each partition."
    return Fix((note,), (*drops, create), tables=(table.sql,))


def _rebuilt_instead(catalog: Catalog, table: Table, index: Index) -> Index | None:
    """Another invalid index that makes this one needless, as each retry of a build leaves one."""
    for other in _top_level_indexes(table):
        if other is index or other.is_valid or not _covers(replace(other, is_valid=True), index):
            continue
        # Of two equal ones, the older is built.
        is_preferred = other.oid < index.oid or not _covers(replace(index, is_valid=True), other)
        if is_preferred and not _why_unbuildable(catalog, table, other):
            return other
    return None


def _why_unbuildable(catalog: Catalog, table: Table, index: Index) -> str | None:
    """Why building the index would fail again, or why that is not known."""
    session = catalog.session
    if cause := catalog.obstacle(table):
        return f"It is not known whether a build would succeed. {cause}"
    keys = [f"({key})" for key in index.keys_sql]
    filled = [] if index.nulls_are_equal else [f"{key} IS NOT NULL" for key in keys]
    where = " AND ".join([index.predicate or "true", *filled])
    repeats = f"count(*) - count(DISTINCT ROW({', '.join(keys)}))"
    sql = f"SELECT {repeats if index.is_unique else '0 * count(*)'} AS n"
    sql += f" FROM {table.source(only=True)} WHERE {where}"
    try:
        surplus = session.read(sql, catalog.thresholds.timeout_s)[0].n
    except session.errors as error:
        if is_a_timeout(error):
            return None  # a build that fails leaves nothing behind
        return f"A build would fail again. {session.explain(error)}"
    if surplus:
        return f"A build would fail again, as its key repeats in {pluralize(surplus, 'row')}."
    if index.method == "btree" and not all(fits_in_btree(catalog, table, key) for key in keys):
        return "A build may fail again, since some values are too long for a B-tree."
    return None
