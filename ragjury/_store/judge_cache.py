"""The judge's replies, by the hash of their whole request."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import bindparam, delete, select
from sqlalchemy.dialects import postgresql, sqlite

from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.schema import replies

_FIND = select(*replies.c["key", "text", "finish"]).where(
    replies.c.key.in_(bindparam("keys", expanding=True))
)
_KEEP = {
    "sqlite": sqlite.insert(replies).on_conflict_do_nothing(),
    "postgresql": postgresql.insert(replies).on_conflict_do_nothing(),
}


def find(tx: Transaction, keys: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Each known key's text, and how that finished."""
    return {key: (text, finish) for key, text, finish in tx.execute(_FIND, {"keys": keys})}


def keep(tx: Transaction, rows: Sequence[Mapping[str, Any]]) -> None:
    # In one order, or two jobs with the same requests could deadlock.
    tx.execute(_KEEP[tx.dialect.name], sorted(rows, key=lambda row: row["key"]))


def forget(tx: Transaction, keys: Collection[str]) -> None:
    for batch in batches(sorted(keys)):
        tx.execute(delete(replies).where(replies.c.key.in_(batch)))
