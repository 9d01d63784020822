"""Deleting what is large in two stages, so that nobody waits for it.

The first stage only hides a run or a corpus, in the transaction that decides to delete it. Once
that has committed, its rows are swept away in short transactions. What a kill leaves of them stays
hidden, and goes with the next sweep.
"""

import secrets
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Delete, Table, delete, insert, select, tuple_, update

from ragjury._store import schema
from ragjury._store.database import Database, Transaction
from ragjury._store.schema import corpora, run_metrics, runs, slices

# What is deleted has this as its `staged_at`. So it is hidden, as an import under way is.
DISCARDED = datetime(1970, 1, 1, tzinfo=UTC)

_NEEDS_SWEEP = "ragjury needs a sweep"
_SECONDS_PER_TRANSACTION = 0.1
_FEW_CASES = 2_000


def hidden_name() -> str:
    """A name for what is hidden. No user can give it, since it is not printable."""
    return f"\t{secrets.token_hex(8)}"


def discard_runs(tx: Transaction, condition: ColumnElement[bool]) -> None:
    """Hide runs for good, and free their names."""
    for run_id in tx.scalars(select(runs.c.id).where(condition)).all():
        is_kept = runs.c.staged_at.is_distinct_from(DISCARDED)
        hiding = update(runs).where(runs.c.id == run_id, condition, is_kept)
        if tx.execute(hiding.values(name=hidden_name(), staged_at=DISCARDED)).rowcount:
            # These would still lead to it.
            for table in (schema.baselines, schema.former_run_names, schema.jobs, schema.streams):
                tx.execute(delete(table).filter_by(run_id=run_id))
        tx.info[_NEEDS_SWEEP] = True


def delete_metric(tx: Transaction, run_id: int, name: str) -> None:
    """Delete a run's metric. One with many scores is handed to a run that is discarded."""
    metric = (run_metrics.c.run_id == run_id) & (run_metrics.c.name == name)
    of_large_run = select(runs.c.version_id).join(run_metrics).where(runs.c.cases > _FEW_CASES)
    version_id = tx.scalar(of_large_run.where(metric))
    if version_id is None:
        tx.execute(delete(run_metrics).where(metric))
        return
    empty_run = insert(runs).values(
        name=hidden_name(),
        version_id=version_id,
        source="",
        cases=0,
        columns=[],
        notes=[],
        staged_at=DISCARDED,
    )
    holder_id = tx.scalar(empty_run.returning(runs.c.id))
    tx.execute(update(run_metrics).where(metric).values(run_id=holder_id))
    tx.info[_NEEDS_SWEEP] = True


def discard_corpora(tx: Transaction, condition: ColumnElement[bool]) -> None:
    """Hide corpora for good, and free their names."""
    for corpus_id in tx.scalars(select(corpora.c.id).where(condition)).all():
        hiding = update(corpora).where(
            corpora.c.id == corpus_id, corpora.c.staged_at.is_distinct_from(DISCARDED)
        )
        tx.execute(hiding.values(name=hidden_name(), staged_at=DISCARDED))
        tx.info[_NEEDS_SWEEP] = True


def take_need(tx: Transaction) -> bool:
    """Return whether this transaction has discarded anything, and forget that."""
    return bool(tx.info.pop(_NEEDS_SWEEP, False))


def sweep(database: Database) -> None:
    """Delete the rows of everything that is discarded."""
    while True:
        with database.write() as tx:
            deadline = time.monotonic() + _SECONDS_PER_TRANSACTION
            if not any(time.monotonic() > deadline for _ in _steps(tx)):
                return


def _steps(tx: Transaction) -> Iterator[None]:
    """Delete what is discarded, and yield wherever the transaction may end."""
    for table, parts_of in ((runs, _parts_of_run), (corpora, _parts_of_corpus)):
        # Another process may be sweeping too.
        query = select(table.c.id).filter_by(staged_at=DISCARDED).with_for_update(skip_locked=True)
        for row_id in tx.scalars(query).all():
            # On PostgreSQL, no other writer waits for hidden rows, however long they take.
            for statement in parts_of(row_id) if tx.dialect.name == "sqlite" else ():
                while tx.execute(statement).rowcount:
                    yield
            tx.execute(delete(table).filter_by(id=row_id))


def _parts_of_run(run_id: int) -> Iterator[Delete]:
    metric_ids = select(run_metrics.c.id).filter_by(run_id=run_id)
    for table in (schema.scores, schema.score_notes):
        yield _some(table, table.c.run_metric_id.in_(metric_ids), 5_000)
    yield _some(run_metrics, run_metrics.c.run_id == run_id, 1)
    slice_ids = select(slices.c.id).filter_by(run_id=run_id)
    yield _some(schema.slice_members, schema.slice_members.c.slice_id.in_(slice_ids), 20_000)
    for table in (slices, schema.repeats, schema.feedback, schema.pending_spans, schema.outputs):
        yield _some(table, table.c.run_id == run_id, 1_000)


def _parts_of_corpus(corpus_id: int) -> Iterator[Delete]:
    for table in (schema.corpus_terms, schema.corpus_passages):
        yield _some(table, table.c.corpus_id == corpus_id, 500)


def _some(table: Table, condition: ColumnElement[bool], limit: int) -> Delete:
    """A statement that deletes at most so many of the rows that meet the condition."""
    chosen = select(*table.primary_key).where(condition).limit(limit).correlate(None)
    return delete(table).where(tuple_(*table.primary_key).in_(chosen))
