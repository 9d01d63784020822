"""A live system's answers, kept as they come so that a crash loses none."""

from collections.abc import Mapping

from sqlalchemy import delete, insert, select

from ragjury._records.case import CaseRow
from ragjury._store.database import Transaction
from ragjury._store.schema import pending_outputs


def load(tx: Transaction, asking: str) -> dict[str, CaseRow]:
    query = select(*pending_outputs.c["case_key", "output"])
    return dict(tx.execute(query.where(pending_outputs.c.asking == asking)).all())


def keep(tx: Transaction, asking: str, outputs: Mapping[str, CaseRow]) -> None:
    # The same command may be running twice.
    own = pending_outputs.c.asking == asking, pending_outputs.c.case_key.in_(outputs)
    tx.execute(delete(pending_outputs).where(*own))
    rows = [{"asking": asking, "case_key": key, "output": half} for key, half in outputs.items()]
    tx.execute(insert(pending_outputs), rows)


def forget(tx: Transaction, asking: str) -> None:
    tx.execute(delete(pending_outputs).where(pending_outputs.c.asking == asking))
