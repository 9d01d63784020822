"""Reading and writing many rows at once, past SQLAlchemy's slower work on each row."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from importlib import import_module
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Executable,
    Insert,
    Select,
    Table,
    Text,
    func,
    literal,
    select,
)

from ragjury._store.database import Transaction
from ragjury._store.schema import to_json

T = TypeVar("T")
Ids = NDArray[np.int64]

_ROWS_PER_INSERT_BATCH = 20_000
_MAX_SQLITE_VARIABLES = 999
_COPY_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


def batches(items: Iterable[T], size: int = 5_000) -> Iterator[list[T]]:
    """Split items into lists of this size. The last list may be shorter."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def insert_rows(
    tx: Transaction, table: Table, columns: Sequence[str], rows: Iterable[tuple[Any, ...]]
) -> None:
    """Insert many rows quickly.

    This bypasses SQLAlchemy's column types, so rows may hold only text, numbers and `None`.
    """
    names = ", ".join(map(tx.dialect.identifier_preparer.quote, columns))
    destination = f"{table.name} ({names})"
    for batch in batches(rows, _ROWS_PER_INSERT_BATCH):
        if tx.dialect.name == "postgresql":
            _copy_into_postgres(tx, destination, batch)
        else:
            _insert_into_sqlite(tx, destination, len(columns), batch)


def time_text(tx: Transaction, moment: datetime) -> str:
    """Write a time, which is in UTC, as `insert_rows` takes it for this database."""
    zone = "+00" if tx.dialect.name == "postgresql" else ""
    return moment.strftime(f"%Y-%m-%d %H:%M:%S.%f{zone}")


def insert_if_new(tx: Transaction, table: Table) -> Insert:
    """An INSERT that leaves out the rows whose keys are there already."""
    # The connection has loaded its own dialect. Importing both would slow down every command.
    dialect = import_module(f"sqlalchemy.dialects.{tx.dialect.name}")
    statement: Insert = dialect.insert(table).on_conflict_do_nothing()
    return statement


def _copy_into_postgres(tx: Transaction, destination: str, rows: list[tuple[Any, ...]]) -> None:
    lines = "".join("\t".join(map(_copy_text, row)) + "\n" for row in rows)
    cursor = tx.connection.cursor()
    cursor.copy_expert(f"COPY {destination} FROM STDIN", io.StringIO(lines))
    cursor.close()


def _copy_text(value: Any) -> str:
    """Write a value in the text format of PostgreSQL's COPY."""
    if value is None:
        return r"\N"
    return value.translate(_COPY_ESCAPES) if isinstance(value, str) else str(value)


def _insert_into_sqlite(
    tx: Transaction, destination: str, row_length: int, rows: list[tuple[Any, ...]]
) -> None:
    placeholders = f"({', '.join(['?'] * row_length)})"
    # Putting many rows in one statement halves the time that SQLite takes.
    for batch in batches(rows, _MAX_SQLITE_VARIABLES // row_length):
        statement = f"INSERT INTO {destination} VALUES {', '.join([placeholders] * len(batch))}"
        tx.exec_driver_sql(statement, tuple(chain.from_iterable(batch)))


def among(tx: Transaction, column: ColumnElement[int], ids: Iterable[int]) -> ColumnElement[bool]:
    """The condition that a column has one of any number of ids, which are sent as one text."""
    listed = ",".join(map(str, ids))
    if tx.dialect.name == "postgresql":
        return column.in_(select(func.unnest(literal(f"{{{listed}}}").cast(ARRAY(BigInteger)))))
    return column.in_(select(func.json_each(f"[{listed}]").table_valued("value")))


def plain_rows(tx: Transaction, query: Executable) -> Sequence[Any]:
    """Fetch rows as the driver's tuples, which is several times faster than building `Row`s."""
    with tx.execute(query) as result:
        return result.cursor.fetchall()


def integer_columns(tx: Transaction, query: Select[Any]) -> list[Ids]:
    """Fetch each column of a query of integers as an array. The rows are in no particular order."""
    columns = [join_integers(column) for column in query.subquery().c]
    return [split_integers(text) for text in tx.execute(select(*columns)).one()]


def join_integers(column: ColumnElement[Any]) -> ColumnElement[str]:
    """Aggregate a column of integers into one text, which is read ten times as fast as rows."""
    return func.aggregate_strings(column.cast(Text), " ")


def split_integers(text: str | None) -> Ids:
    """Turn the result of `join_integers` into an array."""
    return np.fromstring(text or "", np.int64, sep=" ")


def digest(text: str) -> str:
    """Return the hash that identifies a text: the first 128 bits of its SHA-256."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def digest_of_list(items: Iterable[Any]) -> str:
    """Return the `digest` of a list's JSON, without holding all of that."""
    sha256 = hashlib.sha256(b"[")
    separator = ""
    for batch in batches(items):
        sha256.update(f"{separator}{to_json(batch)[1:-1]}".encode())
        separator = ","
    sha256.update(b"]")
    return sha256.hexdigest()[:32]


def ids_by_hash(tx: Transaction, table: Table, hashes: Iterable[str]) -> dict[str, int]:
    """The ids of the table's rows that have these hashes."""
    query = f"SELECT hash, id FROM {table.name} WHERE hash"
    is_postgres = tx.dialect.name == "postgresql"
    ids: dict[str, int] = {}
    for batch in batches(sorted(hashes), 5_000 if is_postgres else _MAX_SQLITE_VARIABLES):
        if is_postgres:
            result = tx.exec_driver_sql(f"{query} = ANY(%(hashes)s)", {"hashes": batch})
        else:
            result = tx.exec_driver_sql(f"{query} IN ({','.join('?' * len(batch))})", tuple(batch))
        with result:
            ids.update(result.cursor.fetchall())
    return ids


def store_once(
    tx: Transaction, table: Table, columns: Sequence[str], rows: Mapping[str, tuple[Any, ...]]
) -> dict[str, int]:
    """Insert the rows whose hashes are new to the table, and return the id for every hash.

    `rows` holds the values of `columns` by hash. The caller must hold the lock `IMPORTS`.
    """
    query = select(table.c.hash, table.c.id)
    ids = ids_by_hash(tx, table, rows)
    if len(ids) == len(rows):
        return ids
    last_id = tx.scalar(select(func.max(table.c.id))) or 0
    new_rows = ((row_hash, *row) for row_hash, row in rows.items() if row_hash not in ids)
    insert_rows(tx, table, ("hash", *columns), new_rows)
    return ids | dict(plain_rows(tx, query.where(table.c.id > last_id)))
