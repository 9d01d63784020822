"""The column mappings that users have saved."""

from collections.abc import Sequence

from sqlalchemy import delete, insert, select

from ragjury._records.column_mapping import FileMapping, SavedMapping
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.schema import column_mappings


def list_mappings(tx: Transaction) -> list[SavedMapping]:
    """The saved mappings, newest first."""
    query = select(*column_mappings.c["name", "files", "created_at"])
    return [
        SavedMapping(
            name,
            tuple(
                FileMapping(tuple(file["columns"]), tuple(map(tuple, file["pairs"])))
                for file in files
            ),
            created_at,
        )
        for name, files, created_at in tx.execute(query.order_by(column_mappings.c.id.desc()))
    ]


def save(tx: Transaction, name: str, files: Sequence[FileMapping]) -> None:
    """Save a mapping, in place of any that has its name."""
    advisory_lock(tx, LockName.IMPORTS)
    remove(tx, name)
    stored = [{"columns": file.columns, "pairs": file.pairs} for file in files]
    tx.execute(insert(column_mappings).values(name=name, files=stored))


def remove(tx: Transaction, name: str) -> None:
    """Delete a mapping, if there is one of this name."""
    tx.execute(delete(column_mappings).where(column_mappings.c.name == name))
