"""Stored diagnoses, and the set-ups that they are made with.

Each diagnosis has a small summary, so that a history need not read every report.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import delete, func, insert, select

from ragjury._records.diagnosis import Diagnosis, Reading, as_plain, from_plain
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.schema import database_setups, diagnoses, fix_trials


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


def forget(tx: Transaction, database: str) -> None:
    """Delete a database's history, with the trials of its fixes."""
    tx.execute(delete(fix_trials).where(fix_trials.c.database == database))
    tx.execute(delete(diagnoses).where(diagnoses.c.database == database))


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


def add_trial(
    tx: Transaction, database: str, fix_key: str, created_at: datetime, report: dict[str, Any]
) -> None:
    """Store the trial of a fix."""
    tx.execute(
        insert(fix_trials).values(
            database=database, fix_key=fix_key, created_at=created_at, report=report
        )
    )


def latest_trials(
    tx: Transaction, database: str, fix_keys: Collection[str]
) -> list[tuple[str, datetime, dict[str, Any]]]:
    """Return the key, time and report of the latest trial of each of these fixes."""
    newest = tx.execute(
        select(fix_trials.c.fix_key, func.max(fix_trials.c.id))
        .where(fix_trials.c.database == database)
        .group_by(fix_trials.c.fix_key)
    )
    ids = [trial_id for key, trial_id in newest if key in fix_keys]
    rows = tx.execute(select(fix_trials).where(fix_trials.c.id.in_(ids)))
    return [(row.fix_key, row.created_at, row.report) for row in rows]


def move_setup(tx: Transaction, database: str) -> None:
    """Make the store's only set-up that of this location, to which its database has moved."""
    content = tx.scalar(select(database_setups.c.content).limit(1))
    tx.execute(delete(database_setups))
    save_setup(tx, database, content or {})
