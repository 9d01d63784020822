"""Stored diagnoses. Each has a small summary, so that a history need not read every report."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import insert, select

from ragjury._records.diagnosis import Check, Diagnosis, Reading, TableSize
from ragjury._store.database import Transaction
from ragjury._store.schema import diagnoses


def add(tx: Transaction, diagnosis: Diagnosis, summary: dict[str, Any]) -> None:
    """Store a diagnosis, with the summary that `history` returns."""
    report = asdict(diagnosis)
    # These two have columns of their own.
    database = report.pop("database")
    created_at = report.pop("created_at")
    tx.execute(
        insert(diagnoses).values(
            database=database, created_at=created_at, summary=summary, report=report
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
    return Diagnosis(
        row.database,
        row.created_at,
        [Check(**check) for check in row.report["checks"]],
        [TableSize(**table) for table in row.report["tables"]],
        tuple(row.report["drills"]),
    )


def databases(tx: Transaction) -> list[str]:
    """List the locations of the databases that have a diagnosis."""
    return list(tx.scalars(select(diagnoses.c.database).distinct().order_by(diagnoses.c.database)))
