"""Moving many rows at once."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Table, select

from ragjury._store.database import Transaction

T = TypeVar("T")

_COPY_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


def batches(items: Iterable[T], size: int = 5_000) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def insert_rows(
    tx: Transaction, table: Table, columns: Sequence[str], rows: Iterable[tuple[Any, ...]]
) -> None:
    """Rows hold only text, numbers and `None`: this goes past SQLAlchemy's types, for speed."""
    names = ", ".join(map(tx.dialect.identifier_preparer.quote, columns))
    target = f"{table.name} ({names})"
    for batch in batches(rows, 20_000):
        if tx.dialect.name == "postgresql":
            lines = "".join("\t".join(map(_copy_text, row)) + "\n" for row in batch)
            cursor = tx.connection.cursor()
            cursor.copy_expert(f"COPY {target} FROM STDIN", io.StringIO(lines))
            cursor.close()
        else:
            marks = ", ".join("?" * len(columns))
            tx.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks})", batch)


def _copy_text(value: Any) -> str:
    if value is None:
        return r"\N"
    return value.translate(_COPY_ESCAPES) if isinstance(value, str) else str(value)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def store_once(
    tx: Transaction, table: Table, columns: Sequence[str], rows: Mapping[str, tuple[Any, ...]]
) -> dict[str, int]:
    """Add the rows whose hash is new, and give every hash's id. Take turns before calling this."""

    def find(hashes: Iterable[str]) -> dict[str, int]:
        query = select(table.c.hash, table.c.id)
        return {
            row.hash: row.id
            for batch in batches(hashes)
            for row in tx.execute(query.where(table.c.hash.in_(batch)))
        }

    ids = find(rows)
    new = [key for key in rows if key not in ids]
    insert_rows(tx, table, ("hash", *columns), ((key, *rows[key]) for key in new))
    return ids | find(new)
