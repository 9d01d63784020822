"""Copying a whole store into an empty one, of either kind, and proving that all of it arrived."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Table, Text, func, literal, select, text, type_coerce

from ragjury._errors import InputError, ServiceError
from ragjury._store.bulk import insert_rows
from ragjury._store.database import Transaction
from ragjury._store.schema import Json, diagnoses, metadata

Row = tuple[Any, ...]


def is_empty(tx: Transaction) -> bool:
    """Of anything but diagnoses: looking at a new database does not make it a used one."""
    tables = (table for table in metadata.sorted_tables if table.name != "diagnoses")
    return not any(tx.execute(select(literal(1)).select_from(t).limit(1)).first() for t in tables)


def copy(source: Transaction, target: Transaction) -> dict[str, int]:
    """Returns each table's number of rows."""
    counts = {}
    # The target's own go back in afterwards, under new ids.
    own = target.execute(diagnoses.delete().returning(*(c for c in diagnoses.c if c.name != "id")))
    kept = [dict(row) for row in own.mappings()]
    for table in metadata.sorted_tables:
        sent, arrived = _Checksum(), _Checksum()
        rows = (_spelled(row, target) for row in sent.of(_rows(source, table)))
        insert_rows(target, table, table.c.keys(), rows)
        for _ in arrived.of(_rows(target, table)):
            pass
        if (sent.rows, sent.total) != (arrived.rows, arrived.total):
            raise ServiceError(f"The copy of the table {table.name} differs. Nothing was kept.")
        counts[table.name] = sent.rows
        if table.autoincrement_column is not None:
            _continue_ids(target, table, _last_id(source, table))
    if kept:
        target.execute(diagnoses.insert(), kept)
    return counts


def _rows(tx: Transaction, table: Table) -> Iterator[Row]:
    # JSON stays the text that it is.
    columns = (type_coerce(c, Text) if isinstance(c.type, Json) else c for c in table.c)
    return map(tuple, tx.execute(select(*columns).execution_options(yield_per=5_000)))


def _spelled(row: Row, tx: Transaction) -> Row:
    """Times as each database keeps them. They are all in UTC."""
    form = "%Y-%m-%d %H:%M:%S.%f" + "+00" * (tx.dialect.name == "postgresql")
    return tuple(value.strftime(form) if isinstance(value, datetime) else value for value in row)


class _Checksum:
    def __init__(self) -> None:
        self.rows = self.total = 0

    def of(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            # SQLite has no -0.0.
            plain = [value + 0.0 if isinstance(value, float) else value for value in row]
            self.total += int.from_bytes(hashlib.sha256(ascii(plain).encode()).digest()[:16])
            self.rows += 1
            yield row


def _last_id(tx: Transaction, table: Table) -> int:
    """The highest that was ever given out: the id of a deleted row must not be used again."""
    ever = (
        "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
        if tx.dialect.name == "postgresql"
        else "SELECT seq FROM sqlite_sequence WHERE name = :name"
    )
    highest = tx.scalar(select(func.max(table.c.id)))
    return int(max(tx.scalar(text(ever), {"name": table.name}) or 0, highest or 0))


def _continue_ids(tx: Transaction, table: Table, last: int) -> None:
    values = {"name": table.name, "last": last}
    if last and tx.dialect.name == "postgresql":
        tx.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), values)
    elif last and table.dialect_options["sqlite"]["autoincrement"]:
        tx.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        tx.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)


def checked_copy(backup: Path, copy: Path) -> None:
    """Copy a SQLite file, so that bringing it up to date leaves the backup as it is."""
    try:
        with (
            closing(sqlite3.connect(f"{backup.resolve().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
            if (fault := target.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(fault)
            target.execute("SELECT 1 FROM alembic_version, run_metrics LIMIT 0")
    except sqlite3.Error as error:
        raise InputError(f"{backup} is not a whole backup of RagJury's: {error}.") from None


def seal(path: Path) -> None:
    """Leave one file that opens anywhere, even read-only."""
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = DELETE")
