"""The grounding detector's weights, as a team refitted them. The newest row is in use."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import insert, select

from ragjury._records.metric import Calibration
from ragjury._store.database import Transaction
from ragjury._store.schema import calibrations


def current(tx: Transaction) -> Calibration | None:
    """The shipped weights are version 1."""
    query = select(*calibrations.c["id", "parameters"]).order_by(calibrations.c.id.desc())
    row = tx.execute(query.limit(1)).first()
    return Calibration(row.id + 1, row.parameters) if row and row.parameters else None


def add(
    tx: Transaction, parameters: Mapping[str, Any], summary: Mapping[str, Any], author: str | None
) -> None:
    tx.execute(insert(calibrations).values(parameters=parameters, summary=summary, author=author))
