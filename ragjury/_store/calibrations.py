"""The grounding detector's weights, as a team has refitted them. The newest row is in use."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import insert, select

from ragjury._records.metric import Calibration
from ragjury._store.database import Transaction
from ragjury._store.schema import calibrations


def current(tx: Transaction) -> Calibration | None:
    """Return the calibration that is in use, or `None` if the shipped weights are."""
    query = select(calibrations.c.id, calibrations.c.parameters).order_by(calibrations.c.id.desc())
    newest = tx.execute(query.limit(1)).first()
    if newest is None or not newest.parameters:
        return None
    # The shipped weights are version 1.
    return Calibration(newest.id + 1, newest.parameters)


def add(
    tx: Transaction, parameters: Mapping[str, Any], summary: Mapping[str, Any], author: str | None
) -> None:
    """Put new weights into use. Empty `parameters` go back to the shipped weights."""
    tx.execute(insert(calibrations).values(parameters=parameters, summary=summary, author=author))
