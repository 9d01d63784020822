"""The jobs table: queueing jobs, leasing them to a process, and recording how they end.

A process holds a lease by a random token, for as long as it keeps sending heartbeats. The functions
that take a token change nothing once the lease has passed to another process.
"""

from collections.abc import Mapping
from dataclasses import asdict, fields
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    RowMapping,
    Update,
    and_,
    bindparam,
    delete,
    insert,
    or_,
    select,
    update,
)

from ragjury._records.job import (
    OPEN_STATES,
    REQUEST_TYPES,
    GenerateResult,
    Job,
    JobEnding,
    JobKind,
    JobProgress,
    JobRequest,
    JobResult,
    LiveRunResult,
    UploadResult,
)
from ragjury._records.llm import Usage
from ragjury._store import pending
from ragjury._store.database import Transaction
from ragjury._store.schema import jobs, now, runs

# How long a lease lasts after the latest heartbeat.
LEASE = timedelta(seconds=8)

# The table has no column for results, so they are kept under this key of the `request` column.
_RESULT_KEY = "result"
_USAGE_COLUMNS = [field.name for field in fields(Usage)]
# An unknown cost is NULL, which makes the sum unknown too.
_ADD_USAGE = (
    update(jobs)
    .where(jobs.c.id == bindparam("job"))
    .values({name: jobs.c[name] + bindparam(f"more_{name}") for name in _USAGE_COLUMNS})
)


def _lease_has_expired() -> ColumnElement[bool]:
    return and_(jobs.c.state == "running", jobs.c.beat_at < now() - LEASE)


def _waits_for_worker() -> ColumnElement[bool]:
    return and_(jobs.c.by_worker, or_(jobs.c.state == "queued", _lease_has_expired()))


def list_jobs(
    tx: Transaction,
    *,
    run_id: int | None = None,
    job_id: int | None = None,
    kind: JobKind | None = None,
    limit: int | None = None,
) -> list[Job]:
    """List the jobs that match every filter that is given, newest first."""
    query = select(jobs, runs.c.name.label("run"), _lease_has_expired().label("lease_has_expired"))
    if run_id is not None:
        query = query.where(jobs.c.run_id == run_id)
    if job_id is not None:
        query = query.where(jobs.c.id == job_id)
    if kind is not None:
        query = query.where(jobs.c.kind == kind.value)
    query = query.outerjoin(runs).order_by(jobs.c.id.desc()).limit(limit)
    return [_job(row) for row in tx.execute(query).mappings()]


def latest(
    tx: Transaction, *, run_id: int | None = None, kind: JobKind | None = None
) -> Job | None:
    """Return the newest job of a run or of a kind."""
    return next(iter(list_jobs(tx, run_id=run_id, kind=kind, limit=1)), None)


def find(tx: Transaction, job_id: int) -> Job | None:
    """Return a job, unless it was deleted with its run."""
    return next(iter(list_jobs(tx, job_id=job_id)), None)


def _job(row: RowMapping) -> Job:
    state = row["state"]
    if row["lease_has_expired"]:
        # Whoever stopped a command may have meant to, so no worker takes over a command's job.
        state = "queued" if row["by_worker"] else "interrupted"
    return Job(
        id=row["id"],
        run=row["run"],
        state=state,
        request=_request(row),
        result=_result(row),
        by_worker=row["by_worker"],
        author=row["author"],
        holder=row["holder"],
        cancelling=row["cancelling"],
        restarts=row["restarts"],
        done=row["done"],
        total=row["total"],
        seconds_left=row["seconds_left"],
        estimate=Usage(**row["estimate"]) if row["estimate"] else None,
        usage=Usage(**{name: row[name] for name in _USAGE_COLUMNS}),
        message=row["message"],
        created_at=row["created_at"],
        heartbeat_at=row["beat_at"],
    )


def _request(row: RowMapping) -> JobRequest:
    request_type = REQUEST_TYPES[JobKind(row["kind"])]
    names = {field.name for field in fields(request_type)}
    return request_type(**{key: value for key, value in row["request"].items() if key in names})


def _result(row: RowMapping) -> JobResult | None:
    stored = row["request"].get(_RESULT_KEY)
    if row["kind"] == JobKind.GENERATE and stored:
        return GenerateResult(stored)
    if row["kind"] == JobKind.UPLOAD and stored:
        return UploadResult(**stored)
    if row["kind"] == JobKind.RUN and row["state"] == "done":
        # Earlier releases kept the run's name as the job's message.
        return LiveRunResult(**stored) if stored else LiveRunResult(row["message"])
    return None


def _result_as_json(result: JobResult) -> Mapping[str, Any]:
    return result.document if isinstance(result, GenerateResult) else asdict(result)


def add(
    tx: Transaction,
    request: JobRequest,
    *,
    author: str | None,
    holder: str | None = None,
    run_id: int | None = None,
    estimate: Usage | None = None,
    message: str = "",
) -> int:
    """Add a job, and return its id.

    With a `holder`, the job is running under that token's lease. Without one, it is queued for a
    worker. Any open job on the same run ends, so lock the run first and check that none is alive.
    """
    if run_id is not None:
        others = update(jobs).where(jobs.c.run_id == run_id).values(holder=None)
        tx.execute(others.where(jobs.c.state == "running").values(state="interrupted"))
        tx.execute(others.where(jobs.c.state.in_(OPEN_STATES)).values(state="cancelled"))
    statement = insert(jobs).values(
        kind=request.kind.value,
        request=asdict(request),
        run_id=run_id,
        state="queued" if holder is None else "running",
        by_worker=holder is None,
        holder=holder,
        author=author,
        message=message,
        beat_at=now(),
    )
    if estimate is not None:
        statement = statement.values(estimate=asdict(estimate))
    job_id: int = tx.execute(statement.returning(jobs.c.id)).scalar_one()
    return job_id


def next_waiting(tx: Transaction) -> int | None:
    """Return the id of the oldest job that a worker may claim."""
    query = select(jobs.c.id).where(_waits_for_worker()).order_by(jobs.c.id).limit(1)
    return tx.scalars(query).first()


def claim(tx: Transaction, job_id: int, token: str) -> bool:
    """Take the lease on a waiting job. Returns false if another worker was faster."""
    statement = (
        update(jobs)
        .where(jobs.c.id == job_id, _waits_for_worker())
        .values(state="running", holder=token, beat_at=now(), restarts=jobs.c.restarts + 1)
    )
    return tx.execute(statement).rowcount > 0


def renew_lease(
    tx: Transaction,
    job_id: int,
    token: str,
    *,
    progress: JobProgress | None = None,
    request: JobRequest | None = None,
) -> bool:
    """Record a heartbeat, with the job's progress or its changed request if there is one.

    Returns whether to continue: the token still has the lease, and nobody has cancelled the job.
    """
    statement = _update_leased(job_id, token)
    if progress is not None:
        statement = statement.values(asdict(progress))
        if progress.seconds_left is not None:  # The job is advancing.
            statement = statement.values(restarts=0)
    if request is not None:
        statement = statement.values(request=asdict(request))
    is_cancelling = tx.execute(statement.returning(jobs.c.cancelling)).scalar()
    return is_cancelling is False


def release_lease(
    tx: Transaction, job_id: int, token: str, ending: JobEnding, progress: JobProgress | None = None
) -> None:
    """Give up the lease, and record how the job was left."""
    statement = _update_leased(job_id, token).values(state=ending.state, holder=None, restarts=0)
    if progress is not None:
        statement = statement.values(done=progress.done, total=progress.total)
    if ending.message is not None:
        statement = statement.values(message=ending.message)
    if ending.estimate is not None:
        statement = statement.values(estimate=asdict(ending.estimate))
    if ending.result is not None:
        request = tx.scalar(select(jobs.c.request).where(jobs.c.id == job_id)) or {}
        statement = statement.values(
            request=request | {_RESULT_KEY: _result_as_json(ending.result)}
        )
    tx.execute(statement)


def _update_leased(job_id: int, token: str) -> Update:
    return update(jobs).where(jobs.c.id == job_id, jobs.c.holder == token).values(beat_at=now())


def revoke_lease(tx: Transaction, job_id: int) -> None:
    """Interrupt the job of a silent process. If it wakes, it finds that it has lost the lease."""
    running = update(jobs).where(jobs.c.id == job_id, jobs.c.state == "running")
    tx.execute(running.values(state="interrupted", holder=None))


def requeue(tx: Transaction, job_id: int, request: JobRequest) -> bool:
    """Queue a "ready" job again, with a changed request. Returns whether it was still ready."""
    ready = update(jobs).where(jobs.c.id == job_id, jobs.c.state == "ready")
    return tx.execute(ready.values(state="queued", request=asdict(request))).rowcount > 0


def replace_ended_request(tx: Transaction, job_id: int, request: JobRequest) -> None:
    """Replace a job's request, but only if the job has ended."""
    ended = update(jobs).where(jobs.c.id == job_id, jobs.c.state.not_in(OPEN_STATES))
    tx.execute(ended.values(request=asdict(request)))


def cancel(tx: Transaction, job_id: int) -> None:
    """Cancel a job. One that is running ends when the process that has its lease notices."""
    open_job = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(OPEN_STATES))
    tx.execute(open_job.values(cancelling=True))
    idle_job = open_job.where(or_(jobs.c.state != "running", _lease_has_expired()))
    tx.execute(idle_job.values(state="cancelled", holder=None))


def remove(tx: Transaction, job_id: int) -> None:
    """Delete the record of a job."""
    tx.execute(delete(jobs).filter_by(id=job_id))


def discard_input(tx: Transaction, request: JobRequest) -> None:
    """Delete the input that waits beside a request, if it has any."""
    if request.input_key is not None:
        pending.forget(tx, request.input_key)


def add_usage(tx: Transaction, job_id: int, usage: Usage) -> None:
    """Add calls, tokens and cost to what a job has used."""
    increments = {f"more_{name}": value for name, value in asdict(usage).items()}
    tx.execute(_ADD_USAGE, {"job": job_id, **increments})
