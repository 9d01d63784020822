"""Stored diagnoses, and the set-ups that they are made with.

Each diagnosis has a small summary, so that a history need not read every report.
"""

from typing import Any

from sqlalchemy import delete, insert, select

from ragjury._records.diagnosis import Diagnosis, Reading, as_plain, from_plain
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.schema import database_setups, diagnoses


def add(tx: Transaction, diagnosis: Diagnosis, summary: dict[str, Any], name: str) -> None:
    """Store a diagnosis of the database of this name, with the summary that `history` returns."""
    report = as_plain(diagnosis)
    # These two have columns of their own.
    del report["database"], report["created_at"]
    tx.execute(
        insert(diagnoses).values(
            database=diagnosis.database,
            name=name,
            created_at=diagnosis.created_at,
            summary=summary,
            report=report,
        )
    )


def history(tx: Transaction, database: str) -> list[Reading]:
    """Return the summaries of a database's diagnoses, oldest first."""
    rows = tx.execute(
        select(*diagnoses.c["id", "created_at", "summary"])
        .where(diagnoses.c.database == database)
        .order_by(*diagnoses.c["created_at", "id"])
    )
    return [Reading(row.id, row.created_at, **row.summary) for row in rows]


def load(tx: Transaction, diagnosis_id: int) -> Diagnosis:
    """Load one diagnosis in full."""
    row = tx.execute(select(diagnoses).where(diagnoses.c.id == diagnosis_id)).one()
    columns = {"database": row.database, "created_at": row.created_at.isoformat()}
    return from_plain(row.report | columns)


def latest(tx: Transaction, database: str) -> Diagnosis | None:
    """Load a database's newest diagnosis."""
    newest = tx.scalar(
        select(diagnoses.c.id)
        .where(diagnoses.c.database == database)
        .order_by(diagnoses.c.created_at.desc(), diagnoses.c.id.desc())
        .limit(1)
    )
    return None if newest is None else load(tx, newest)


def databases(tx: Transaction) -> list[str]:
    """List the locations of the databases that have a diagnosis."""
    return list(tx.scalars(select(diagnoses.c.database).distinct().order_by(diagnoses.c.database)))


def last_location(tx: Transaction, name: str) -> str | None:
    """Where the database of this name was when it was last diagnosed."""
    named = select(diagnoses.c.database).where(diagnoses.c.name == name)
    location: str | None = tx.scalar(named.order_by(diagnoses.c.id.desc()).limit(1))
    return location


def lock_setups(tx: Transaction) -> None:
    """Keep others from changing a set-up until the transaction ends."""
    advisory_lock(tx, LockName.DATABASE_SETUPS)


def setup(tx: Transaction, database: str) -> dict[str, Any]:
    """Return the content of a database's set-up, which is empty if none is saved."""
    saved = select(database_setups.c.content).where(database_setups.c.database == database)
    return tx.scalar(saved) or {}


def save_setup(tx: Transaction, database: str, content: dict[str, Any]) -> None:
    """Store a database's set-up, in place of any that it has."""
    tx.execute(delete(database_setups).where(database_setups.c.database == database))
    if content:
        tx.execute(insert(database_setups).values(database=database, content=content))
