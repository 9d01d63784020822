"""Jobs. A process holds one by a token, for as long as it keeps beating."""

from dataclasses import asdict, fields
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, and_, bindparam, insert, or_, select, update

from ragjury._records.job import OPEN_STATES, Job
from ragjury._records.llm import Usage
from ragjury._store.database import Transaction
from ragjury._store.schema import jobs, now, runs

LEASE = timedelta(seconds=8)

_USAGE = [field.name for field in fields(Usage)]
# An unknown cost is NULL, and makes the sum unknown.
_ADD_USAGE = (
    update(jobs)
    .where(jobs.c.id == bindparam("job"))
    .values({name: jobs.c[name] + bindparam(f"more_{name}") for name in _USAGE})
)


def _has_lapsed() -> ColumnElement[bool]:
    return and_(jobs.c.state == "running", jobs.c.beat_at < now() - LEASE)


def _is_waiting() -> ColumnElement[bool]:
    return and_(jobs.c.by_worker, or_(jobs.c.state == "queued", _has_lapsed()))


def list_jobs(
    tx: Transaction,
    *,
    run_id: int | None = None,
    job_id: int | None = None,
    kind: str | None = None,
    most: int | None = None,
) -> list[Job]:
    """Newest first."""
    query = select(jobs, runs.c.name.label("run"), _has_lapsed().label("lapsed")).outerjoin(runs)
    for column, wanted in ((jobs.c.run_id, run_id), (jobs.c.id, job_id), (jobs.c.kind, kind)):
        query = query if wanted is None else query.where(column == wanted)
    found = []
    for row in tx.execute(query.order_by(jobs.c.id.desc()).limit(most)).mappings():
        values = {field.name: row.get(field.name) for field in fields(Job)} | {
            "usage": Usage(*(row[name] for name in _USAGE)),
            "estimate": row["estimate"] and Usage(**row["estimate"]),
        }
        if row["lapsed"]:
            # Whoever stopped a command may have meant it, so no worker takes that over.
            values["state"] = "queued" if row["by_worker"] else "interrupted"
        found.append(Job(**values))  # type: ignore[arg-type]
    return found


def add(tx: Transaction, run_id: int, **values: Any) -> int:
    """Whatever was open on the run ends. Take the run's lock, and see that none is alive, first."""
    others = update(jobs).where(jobs.c.run_id == run_id).values(holder=None)
    tx.execute(others.where(jobs.c.state == "running").values(state="interrupted"))
    tx.execute(others.where(jobs.c.state.in_(OPEN_STATES)).values(state="cancelled"))
    return insert_job(tx, run_id=run_id, kind="score", **values)


def insert_job(tx: Transaction, **values: Any) -> int:
    statement = insert(jobs).values(beat_at=now(), **values)
    job_id: int = tx.execute(statement.returning(jobs.c.id)).scalar_one()
    return job_id


def next_waiting(tx: Transaction) -> int | None:
    return tx.scalars(select(jobs.c.id).where(_is_waiting()).order_by(jobs.c.id).limit(1)).first()


def claim(tx: Transaction, job_id: int, holder: str) -> bool:
    statement = update(jobs).where(jobs.c.id == job_id, _is_waiting())
    values = {"holder": holder, "beat_at": now(), "restarts": jobs.c.restarts + 1}
    return bool(tx.execute(statement.values(state="running", **values)).rowcount)


def change_held(tx: Transaction, job_id: int, token: str, **values: Any) -> bool:
    """Returns whether to go on: the token still holds the job, and nobody has cancelled it."""
    statement = update(jobs).where(jobs.c.id == job_id, jobs.c.holder == token)
    changed = tx.execute(statement.values(beat_at=now(), **values).returning(jobs.c.cancelling))
    return changed.scalar() is False


def take_away(tx: Transaction, job_id: int) -> None:
    """From a process that has fallen silent. If it wakes, it finds that it holds nothing."""
    running = update(jobs).where(jobs.c.id == job_id, jobs.c.state == "running")
    tx.execute(running.values(state="interrupted", holder=None))


def accept(tx: Transaction, job_id: int, request: dict[str, Any]) -> bool:
    statement = update(jobs).where(jobs.c.id == job_id, jobs.c.state == "ready")
    return bool(tx.execute(statement.values(state="queued", request=request)).rowcount)


def replace_ended_request(tx: Transaction, job_id: int, request: dict[str, Any]) -> None:
    ended = update(jobs).where(jobs.c.id == job_id, jobs.c.state.not_in(OPEN_STATES))
    tx.execute(ended.values(request=request))


def cancel(tx: Transaction, job_id: int) -> None:
    """A job that is being worked on ends when its holder notices."""
    open_job = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(OPEN_STATES))
    tx.execute(open_job.values(cancelling=True))
    idle = open_job.where(or_(jobs.c.state != "running", _has_lapsed()))
    tx.execute(idle.values(state="cancelled", holder=None))


def add_usage(tx: Transaction, job_id: int, usage: Usage) -> None:
    more = {f"more_{name}": value for name, value in asdict(usage).items()}
    tx.execute(_ADD_USAGE, {"job": job_id, **more})
