"""Studies and their rounds."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import delete, insert, select, update

from ragjury._records.study import Outcome, Round, Setup, Study
from ragjury._store.database import Transaction
from ragjury._store.schema import studies, study_rounds


def names(tx: Transaction) -> list[str]:
    """Oldest first."""
    return list(tx.scalars(select(studies.c.name).order_by(studies.c.id)))


def named(tx: Transaction, name: str) -> Study | None:
    if not (row := tx.execute(select(studies).filter_by(name=name)).first()):
        return None
    own = select(study_rounds.c.record).filter_by(study_id=row.id).order_by(study_rounds.c.number)
    rounds = [Round(**record) for record in tx.scalars(own)]
    outcome = row.outcome and Outcome(**row.outcome)
    return Study(row.id, name, Setup(**row.setup), row.job_id, rounds, outcome)


def add(tx: Transaction, name: str, setup: Setup, job_id: int, start: Round) -> None:
    statement = insert(studies).values(name=name, setup=asdict(setup), job_id=job_id)
    save_round(tx, tx.execute(statement.returning(studies.c.id)).scalar_one(), start)


def change(tx: Transaction, study: Study, **values: Any) -> None:
    tx.execute(update(studies).where(studies.c.id == study.id).values(values))


def save_round(tx: Transaction, study_id: int, one: Round) -> None:
    key = {"study_id": study_id, "number": one.number}
    tx.execute(delete(study_rounds).filter_by(**key))
    tx.execute(insert(study_rounds).values(**key, record=asdict(one)))


def remove(tx: Transaction, study: Study) -> None:
    tx.execute(delete(study_rounds).filter_by(study_id=study.id))
    tx.execute(delete(studies).filter_by(id=study.id))
