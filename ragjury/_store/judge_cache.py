"""The judge's cached replies. A reply's key is the hash of its whole request."""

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
_INSERT_IF_NEW = {
    "sqlite": sqlite.insert(replies).on_conflict_do_nothing(),
    "postgresql": postgresql.insert(replies).on_conflict_do_nothing(),
}


def find(tx: Transaction, keys: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return the text and the finish reason of each reply that is cached, by its key."""
    return {key: (text, finish) for key, text, finish in tx.execute(_FIND, {"keys": keys})}


def keep(tx: Transaction, rows: Sequence[Mapping[str, Any]]) -> None:
    """Store replies, except those whose keys are there already."""
    # They are sorted because two jobs with the same requests could otherwise deadlock.
    tx.execute(_INSERT_IF_NEW[tx.dialect.name], sorted(rows, key=lambda row: row["key"]))


def forget(tx: Transaction, keys: Collection[str]) -> None:
    """Delete replies, so that their requests are sent again."""
    for batch in batches(sorted(keys)):
        tx.execute(delete(replies).where(replies.c.key.in_(batch)))
