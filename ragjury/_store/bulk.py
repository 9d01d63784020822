"""Moving many rows at once."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Executable, Select, Table, Text, func, select

from ragjury._store.database import Transaction

T = TypeVar("T")
Ids = NDArray[np.int64]

_SQLITE_VARIABLES = 999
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
            marks = f"({', '.join('?' * len(columns))})"
            # Many rows to a statement halve the time that SQLite takes.
            for part in batches(batch, _SQLITE_VARIABLES // len(columns)):
                statement = f"INSERT INTO {target} VALUES {', '.join([marks] * len(part))}"
                tx.exec_driver_sql(statement, tuple(chain.from_iterable(part)))


def _copy_text(value: Any) -> str:
    if value is None:
        return r"\N"
    return value.translate(_COPY_ESCAPES) if isinstance(value, str) else str(value)


def plain_rows(tx: Transaction, query: Executable) -> Sequence[Any]:
    """Tuples of text and numbers, as the driver gives them: several times quicker than `Row`s."""
    with tx.execute(query) as result:
        return result.cursor.fetchall()


def integers(tx: Transaction, query: Select[Any]) -> list[Ids]:
    """Each column as an array, in no set order. As one text they come ten times as fast as rows."""
    joined = (func.aggregate_strings(c.cast(Text), " ") for c in query.subquery().c)
    return [
        np.fromstring(text or "", np.int64, sep=" ") for text in tx.execute(select(*joined)).one()
    ]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def store_once(
    tx: Transaction, table: Table, columns: Sequence[str], rows: Mapping[str, tuple[Any, ...]]
) -> dict[str, int]:
    """Add the rows whose hash is new, and give every hash's id. Take turns before calling this."""
    query = select(table.c.hash, table.c.id)
    ids = {
        key: row_id
        for batch in batches(sorted(rows))
        for key, row_id in tx.execute(query.where(table.c.hash.in_(batch))).all()
    }
    new = [key for key in rows if key not in ids]
    last = tx.scalar(select(func.max(table.c.id))) or 0
    insert_rows(tx, table, ("hash", *columns), ((key, *rows[key]) for key in new))
    return ids | dict(tx.execute(query.where(table.c.id > last)).all())
