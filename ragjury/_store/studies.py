"""Queries on studies and their rounds."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import delete, insert, select, update

from ragjury._records.study import Outcome, Round, Setup, Study
from ragjury._store.database import Transaction
from ragjury._store.schema import studies, study_rounds

# An adapter takes a while to build, so it is built when it is first used.
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)
# The fields of `Setup` that are stored under another key.
_SETUP_KEYS = {"splits": "parts", "reuses_final_split": "is_worn"}


def names(tx: Transaction) -> list[str]:
    """List the studies' names, oldest first."""
    return list(tx.scalars(select(studies.c.name).order_by(studies.c.id)))


def named(tx: Transaction, name: str) -> Study | None:
    """Return the study with exactly this name, if there is one."""
    row = tx.execute(select(studies).filter_by(name=name)).first()
    if row is None:
        return None
    records = tx.scalars(
        select(study_rounds.c.record).filter_by(study_id=row.id).order_by(study_rounds.c.number)
    )
    rounds = [_adapter(Round).validate_python(record) for record in records]
    outcome = _read_outcome(row.outcome) if row.outcome else None
    return Study(row.id, name, _read_setup(row.setup), row.job_id, rounds, outcome)


def _read_setup(stored: dict[str, Any]) -> Setup:
    fields_by_key = {key: name for name, key in _SETUP_KEYS.items()}
    return Setup(**{fields_by_key.get(key, key): value for key, value in stored.items()})


def _read_outcome(stored: dict[str, Any]) -> Outcome:
    # Release 995a227 stored no declaration with a metric's change.
    metrics = {
        name: {"metric": {"name": name, "meaning": ""}} | change
        for name, change in stored["metrics"].items()
    }
    outcome: Outcome = _adapter(Outcome).validate_python(stored | {"metrics": metrics})
    return outcome


def add(tx: Transaction, name: str, setup: Setup, job_id: int, start: Round) -> None:
    """Store a new study with its round 0."""
    stored_setup = {_SETUP_KEYS.get(field, field): value for field, value in asdict(setup).items()}
    statement = insert(studies).values(name=name, setup=stored_setup, job_id=job_id)
    study_id = tx.execute(statement.returning(studies.c.id)).scalar_one()
    save_round(tx, study_id, start)


def save_job(tx: Transaction, study: Study, job_id: int) -> None:
    """Hand a study to the job of the process that resumes it."""
    tx.execute(update(studies).where(studies.c.id == study.id).values(job_id=job_id))


def save_outcome(tx: Transaction, study: Study, outcome: Outcome) -> None:
    """Store how a study ended."""
    tx.execute(update(studies).where(studies.c.id == study.id).values(outcome=asdict(outcome)))


def save_round(tx: Transaction, study_id: int, round_: Round) -> None:
    """Store a round, in place of any earlier state of it."""
    key = {"study_id": study_id, "number": round_.number}
    tx.execute(delete(study_rounds).filter_by(**key))
    tx.execute(insert(study_rounds).values(**key, record=asdict(round_)))


def rename_run(tx: Transaction, old: str, new: str) -> None:
    """Let the rounds and the outcomes that name a run follow its new name."""
    for study_id, number, record in tx.execute(select(study_rounds)).all():
        if old in record.get("runs", {}).values():
            runs = {split: new if name == old else name for split, name in record["runs"].items()}
            round_row = update(study_rounds).filter_by(study_id=study_id, number=number)
            tx.execute(round_row.values(record=record | {"runs": runs}))
    for study_id, outcome in tx.execute(select(studies.c.id, studies.c.outcome)).all():
        if outcome and old in outcome.get("runs", ()):
            renamed = outcome | {"runs": [new if name == old else name for name in outcome["runs"]]}
            tx.execute(update(studies).filter_by(id=study_id).values(outcome=renamed))


def remove(tx: Transaction, study: Study) -> None:
    """Delete a study and its rounds. Its runs and its splits stay."""
    tx.execute(delete(study_rounds).filter_by(study_id=study.id))
    tx.execute(delete(studies).filter_by(id=study.id))
