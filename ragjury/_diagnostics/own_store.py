"""Checks on RagJury's own store, and all that applies when that is a SQLite file."""

import sqlite3
from contextlib import suppress
from functools import partial
from pathlib import Path

from sqlalchemy.exc import OperationalError

from ragjury._diagnostics.checks_file import ChecksFile, Ignored, Query
from ragjury._diagnostics.findings import latency, or_passed, timed
from ragjury._diagnostics.session import identifier
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, Status, TableSize, amount
from ragjury._store.database import Database, Transaction
from ragjury._store.schema import metadata

_LATEST = "(SELECT max(id) FROM {})"
CHECKS = ChecksFile(
    queries=(
        Query(name="List the runs", sql="SELECT id, name, cases FROM runs ORDER BY id"),
        Query(
            name="A page of cases",
            sql="SELECT o.id, o.answer, c.question FROM outputs o JOIN cases c ON c.id = o.case_id "
            f"WHERE o.run_id = {_LATEST.format('runs')} ORDER BY o.id LIMIT 25",
        ),
        Query(
            name="The worst 50 scores",
            sql="SELECT output_id, value FROM scores "
            f"WHERE run_metric_id = {_LATEST.format('run_metrics')} ORDER BY value LIMIT 50",
            # It sorts one metric's scores: an index on the values would double the table.
            rows_examined=1e9,
        ),
    ),
    # The rows that these refer to are never deleted, and an index would slow imports.
    ignore=tuple(
        Ignored(check="unindexed_foreign_keys", subject=f"*.{subject}")
        for subject in (
            "retrievals (chunk_id)",
            "dataset_changes (case_id)",
            "dataset_changes (version_id)",
        )
    ),
)
# Free space is worth a vacuum from this size and share on.
_MIN_FREE_BYTES = 10 * 2**20
_FREE_SHARE = 0.3


def diagnose_sqlite(database: Database) -> tuple[list[Check], list[TableSize]]:
    """Check RagJury's own SQLite file. Returns the checks and the tables' sizes."""
    with database.read() as tx:
        sizes = _sizes(tx)
        file = sum(
            p.stat().st_size
            for end in ("", "-wal")
            if (p := Path(database.display_name + end)).exists()
        )
        rows = sum(size.rows or 0 for size in sizes)
        detail = f"One file of SQLite {sqlite3.sqlite_version}, with its write-ahead log."
        return [
            Check("database_size", "database", "pass", file, detail, unit="bytes"),
            Check(
                "row_counts",
                "database",
                "pass",
                rows,
                f"In {pluralize(len(sizes), 'table')}.",
                unit="row",
            ),
            _integrity(tx),
            *_foreign_keys(tx),
            *_indexes(tx),
            _free_space(tx),
            *(_latency(tx, query) for query in CHECKS.queries),
        ], sizes


def _sizes(tx: Transaction) -> list[TableSize]:
    objects = tx.exec_driver_sql("SELECT type, name, tbl_name FROM sqlite_master").all()
    sizes: dict[str, int] = {}
    with suppress(OperationalError):  # not every build of SQLite has dbstat
        sizes = dict(tx.exec_driver_sql("SELECT name, sum(pgsize) FROM dbstat GROUP BY name").all())
    tables = []
    for table in (name for kind, name, _ in objects if kind == "table" and name in metadata.tables):
        indexes = [name for kind, name, owner in objects if (kind, owner) == ("index", table)]
        rows = tx.exec_driver_sql(f"SELECT count(*) FROM {identifier(table)}").scalar()
        recent = None
        if "created_at" in metadata.tables[table].c:
            recent = tx.exec_driver_sql(
                f"SELECT count(*) FROM {table} WHERE created_at > datetime('now', '-7 days')"
            ).scalar()
        index_bytes = sum(sizes.get(name, 0) for name in indexes) if sizes else None
        tables.append(
            TableSize(table, rows, False, sizes.get(table), index_bytes, len(indexes), recent)
        )
    return sorted(tables, key=lambda size: (-(size.bytes or 0), -(size.rows or 0)))


def _integrity(tx: Transaction) -> Check:
    faults = [row[0] for row in tx.exec_driver_sql("PRAGMA integrity_check(10)") if row[0] != "ok"]
    detail = (
        "The file is damaged: restore a backup." if faults else "Every page and index is sound."
    )
    status: Status = "fail" if faults else "pass"
    examples = [{"fault": fault} for fault in faults]
    return Check(
        "integrity", "database", status, len(faults), detail, None, "fault", "none", examples
    )


def _foreign_keys(tx: Transaction) -> list[Check]:
    broken = tx.exec_driver_sql(
        'SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2'
    )
    findings = [
        Check(
            "violated_constraints",
            table,
            "fail",
            rows,
            f"{rows:,} of its rows refer to a row of {parent} that is not there; restore a backup.",
            unit="row",
            target="none",
        )
        for table, parent, rows in broken
    ]
    return or_passed(findings, "violated_constraints", "No row breaks a foreign key.", "row")


def _indexes(tx: Transaction) -> list[Check]:
    present = set(
        tx.exec_driver_sql("SELECT name FROM sqlite_master WHERE type = 'index'").scalars()
    )
    findings = [
        Check(
            "missing_indexes",
            str(index.name),
            "warn",
            None,
            "This index of RagJury's has been dropped.",
            f"CREATE INDEX {index.name} ON {table.name} ({', '.join(index.columns.keys())});",
        )
        for table in metadata.sorted_tables
        for index in table.indexes
        if index.name not in present
    ]
    return or_passed(findings, "missing_indexes", f"All {len(present)} indexes are in place.")


def _free_space(tx: Transaction) -> Check:
    free, pages, size = (
        tx.exec_driver_sql(f"PRAGMA {name}").scalar_one()
        for name in ("freelist_count", "page_count", "page_size")
    )
    is_much = free * size >= _MIN_FREE_BYTES and free / pages >= _FREE_SHARE
    return Check(
        "free_space",
        "database",
        "warn" if is_much else "pass",
        free / pages,
        f"A vacuum would make the file {amount(free * size, 'bytes')} smaller.",
        "VACUUM;" if is_much else None,
        "share",
        f"under {_FREE_SHARE:.0%}",
        limit=_FREE_SHARE,
    )


def _latency(tx: Transaction, query: Query) -> Check:
    times = timed(partial(lambda sql: tx.exec_driver_sql(sql).all(), query.sql), 40, 2)
    return latency("query_latency", query.name, times, CHECKS.thresholds.read_p95_ms)
