"""Copying a whole store into an empty one, on either database, and verifying the copy."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Table,
    Text,
    exists,
    func,
    literal,
    select,
    text,
    true,
    type_coerce,
    union_all,
)

from ragjury._disks import full_temporary_folder
from ragjury._errors import InputError, ServiceError
from ragjury._store import datasets
from ragjury._store.bulk import insert_rows, time_text
from ragjury._store.database import Transaction
from ragjury._store.schema import (
    Json,
    cases,
    chunks,
    dataset_members,
    dataset_versions,
    diagnoses,
    metadata,
    runs,
)
from ragjury._store.upkeep import failures

Row = tuple[Any, ...]

_WRITE_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")


def is_empty(tx: Transaction) -> bool:
    """Return whether a store is empty.

    Diagnoses do not count, since looking at a new database does not make it a used one.
    """
    for table in metadata.sorted_tables:
        any_row = select(literal(1)).select_from(table).limit(1)
        if table is not diagnoses and tx.execute(any_row).first():
            return False
    return True


def copy(source: Transaction, destination: Transaction) -> dict[str, int]:
    """Copy every table, with its ids, and return each table's number of rows.

    What is hidden, because it is still being imported or deleted, is left out.
    """
    conditions = _visible_rows(source)
    # The destination's own diagnoses are taken out, and go back in afterwards under new ids.
    columns_but_id = [column for column in diagnoses.c if column.name != "id"]
    removed = destination.execute(diagnoses.delete().returning(*columns_but_id))
    set_aside = [dict(row) for row in removed.mappings()]
    row_counts = {
        table.name: _copy_table(source, destination, table, conditions.get(table, true()))
        for table in metadata.sorted_tables
    }
    if set_aside:
        destination.execute(diagnoses.insert(), set_aside)
    return row_counts


def _visible_rows(tx: Transaction) -> dict[Table, ColumnElement[bool]]:
    """For each table that may have hidden rows, the condition that a row is not one of them."""
    conditions: dict[Table, ColumnElement[bool]] = {}
    with _reading(tx):
        if tx.scalar(select(exists().where(datasets.is_staged()))):
            conditions[dataset_versions] = ~datasets.is_staged()
            versions = select(dataset_versions.c.id).where(conditions[dataset_versions])
            conditions[dataset_members] = dataset_members.c.version_id.in_(versions)
        for table in metadata.sorted_tables:
            staged_at = table.c.get("staged_at")
            if staged_at is not None and tx.scalar(select(exists().where(staged_at.is_not(None)))):
                conditions[table] = staged_at.is_(None)
            # A row that would be deleted with a hidden one is hidden too.
            for key in table.foreign_keys:
                if key.ondelete == "CASCADE" and key.column.table in conditions:
                    parents = select(key.column).where(conditions[key.column.table])
                    is_visible: ColumnElement[bool] = key.parent.in_(parents.correlate(None))
                    if key.parent.nullable:
                        is_visible |= key.parent.is_(None)
                    conditions[table] = conditions.get(table, true()) & is_visible
    if runs in conditions or dataset_versions in conditions:
        # Cases and passages are shared, so those stay that anything visible refers to.
        for shared in (cases, chunks):
            referring = [
                select(key.parent).where(conditions.get(table, true()))
                for table in metadata.sorted_tables
                for key in table.foreign_keys
                if key.column.table is shared and key.ondelete != "CASCADE"
            ]
            conditions[shared] = shared.c.id.in_(union_all(*referring))
    return conditions


def _reading(tx: Transaction) -> AbstractContextManager[None]:
    """Name the right one of the two databases in a failure."""
    return failures.explained(tx.engine.url)


@dataclass
class _Checksum:
    """A checksum of rows that does not depend on their order."""

    rows: int = 0
    total: int = 0

    def add(self, row: Row) -> None:
        # Adding zero turns -0.0, which SQLite does not have, into 0.0.
        values = [value + 0.0 if isinstance(value, float) else value for value in row]
        self.total += int.from_bytes(hashlib.sha256(ascii(values).encode()).digest()[:16])
        self.rows += 1


def _copy_table(
    source: Transaction, destination: Transaction, table: Table, condition: ColumnElement[bool]
) -> int:
    sent = _Checksum()

    def rows_to_insert() -> Iterator[Row]:
        for row in _read_rows(source, table, condition):
            sent.add(row)
            yield _with_times_as_text(row, destination)

    insert_rows(destination, table, table.c.keys(), rows_to_insert())
    arrived = _Checksum()
    for row in _read_rows(destination, table, true()):
        arrived.add(row)
    if sent != arrived:
        raise ServiceError(f"The copy of the table {table.name} differs. Nothing was kept.")
    if table.autoincrement_column is not None:
        with _reading(source):
            last_id = _last_id(source, table)
        _continue_ids_after(destination, table, last_id)
    return sent.rows


def _read_rows(tx: Transaction, table: Table, condition: ColumnElement[bool]) -> Iterator[Row]:
    # JSON is copied as the text that it is stored as.
    columns = [
        type_coerce(column, Text) if isinstance(column.type, Json) else column for column in table.c
    ]
    query = select(*columns).where(condition).execution_options(yield_per=5_000)
    try:
        with _reading(tx):
            yield from map(tuple, tx.execute(query))
    except (TypeError, ValueError):
        # SQLite keeps any value in any column, so a damaged time shows only as it is read.
        sign = f"a time in the table {table.name} cannot be read"
        raise failures.damaged(str(tx.engine.url.database), sign) from None


def _with_times_as_text(row: Row, tx: Transaction) -> Row:
    return tuple(time_text(tx, value) if isinstance(value, datetime) else value for value in row)


def _last_id(tx: Transaction, table: Table) -> int:
    """Return the highest id that was ever given out, since a deleted row's must not be reused."""
    if tx.dialect.name == "postgresql":
        sequence_sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
    else:
        sequence_sql = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    highest_stored = tx.scalar(select(func.max(table.c.id))) or 0
    sequence_value = tx.scalar(text(sequence_sql), {"name": table.name}) or 0
    return int(max(sequence_value, highest_stored))


def _continue_ids_after(tx: Transaction, table: Table, last_id: int) -> None:
    if not last_id:
        return
    values = {"name": table.name, "last": last_id}
    if tx.dialect.name == "postgresql":
        tx.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), values)
    elif table.dialect_options["sqlite"]["autoincrement"]:
        tx.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        tx.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)


def checked_copy(backup: Path, copy: Path) -> None:
    """Copy a backup's file into the temporary folder, and check that it is an intact store.

    Migrating the copy then leaves the backup as it is.
    """
    try:
        with (
            closing(sqlite3.connect(f"{backup.resolve().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(copy)) as destination,
        ):
            source.backup(destination)
            (integrity,) = destination.execute("PRAGMA integrity_check(1)").fetchone()
            if integrity != "ok":
                raise sqlite3.DatabaseError(integrity)
            if broken := destination.execute("PRAGMA foreign_key_check").fetchone():
                raise sqlite3.DatabaseError(f"a row of {broken[0]} refers to one that is missing")
            # This fails for another application's database.
            destination.execute("SELECT 1 FROM alembic_version, run_metrics LIMIT 0")
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorname", "") in _WRITE_ERRORS:
            raise full_temporary_folder() from None
        raise InputError(f"{backup} is not a complete RagJury backup: {error}.") from None


def seal(path: Path) -> None:
    """Take a SQLite database out of WAL mode, which leaves one file that opens even read-only."""
    url = URL.create("sqlite", database=str(path))
    with failures.explained(url), closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = DELETE")
