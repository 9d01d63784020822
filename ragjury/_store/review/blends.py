"""The versions of blends, and the questions by which their folds are known."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import delete, insert, select

from ragjury._store.bulk import plain_rows
from ragjury._store.database import Transaction
from ragjury._store.schema import blends, cases, outputs, run_metrics, runs


class StoredBlend(NamedTuple):
    """One version of a blend."""

    name: str
    version: int
    definition: dict[str, Any]
    author: str | None
    created_at: datetime


def names(tx: Transaction) -> list[str]:
    """The blends' names, in order."""
    return sorted(tx.scalars(select(blends.c.name).distinct()))


def versions(
    tx: Transaction, name: str | None = None, version: int | None = None, limit: int | None = None
) -> list[StoredBlend]:
    """The versions of all blends, or those with this name and number, by name and newest first."""
    query = select(*blends.c[StoredBlend._fields]).order_by(blends.c.name, blends.c.version.desc())
    if name is not None:
        query = query.filter_by(name=name)
    if version is not None:
        query = query.filter_by(version=version)
    return [StoredBlend(*row) for row in tx.execute(query.limit(limit))]


def add(
    tx: Transaction, name: str, version: int, definition: Mapping[str, Any], author: str | None
) -> None:
    """Add a version."""
    tx.execute(
        insert(blends).values(name=name, version=version, definition=definition, author=author)
    )


def remove(tx: Transaction, name: str) -> None:
    """Delete every version of a blend."""
    tx.execute(delete(blends).filter_by(name=name))


def runs_with(tx: Transaction, metric: str) -> list[int]:
    """The ids of the runs that have a metric, in order."""
    query = select(run_metrics.c.run_id).filter_by(name=metric)
    return sorted(tx.scalars(query.join(runs).where(runs.c.staged_at.is_(None))))


def questions_of(tx: Transaction, run_id: int) -> dict[int, tuple[str, str | None]]:
    """The case id and the question of each of a run's outputs, by the output's id."""
    query = select(outputs.c.id, cases.c.key, cases.c.question).select_from(outputs.join(cases))
    rows = plain_rows(tx, query.where(outputs.c.run_id == run_id))
    return {output_id: (key, question) for output_id, key, question in rows}
