"""Erasing what judges and jobs have kept of a record: replies, reasonings, examples and errors."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, exists, select, update

from ragjury._records.job import JobKind
from ragjury._records.judge import Definition
from ragjury._records.llm import Quoted
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.erasure.log import Leftovers
from ragjury._store.schema import (
    blends,
    jobs,
    judge_verdicts,
    judge_versions,
    replies,
    reply_subjects,
    run_metrics,
    streams,
)

_ERASED_CAUSE = "Its message may have quoted an erased record, and was erased with it."
# The jobs that read labelled or golden cases, although they belong to no run.
_STUDYING = (JobKind.RUN, JobKind.TUNE, JobKind.JUDGE, JobKind.THEMES)


def replies_about(tx: Transaction, subjects: Iterable[str]) -> set[str]:
    """The keys of the cached replies and embeddings that are filed under any of these subjects."""
    query = select(reply_subjects.c.key)
    return {
        key
        for batch in batches(subjects)
        for key in tx.scalars(query.where(reply_subjects.c.subject.in_(batch)))
    }


def with_replies(tx: Transaction, subjects: Iterable[str]) -> set[str]:
    """Those of the subjects under which any reply is filed."""
    column = reply_subjects.c.subject
    return {
        subject
        for batch in batches(subjects)
        for subject in tx.scalars(select(column).where(column.in_(batch)))
    }


def untraced_replies(tx: Transaction, since: datetime, quoted: Collection[Quoted]) -> list[str]:
    """The keys of the replies, cached since this time, that may quote anything or these kinds."""
    has_subject = exists().where(reply_subjects.c.key == replies.c.key)
    may_quote = has_subject.where(reply_subjects.c.subject.in_([kind.value for kind in quoted]))
    query = select(replies.c.key).where(replies.c.created_at >= since, ~has_subject | may_quote)
    return list(tx.scalars(query))


def erase_reasonings(tx: Transaction, output_ids: Collection[int]) -> None:
    """Take the reasoning from the judges' verdicts on these outputs, and leave their answers."""
    columns = judge_verdicts.c
    key_names = ("version_id", "asking", "key")
    rows = [
        {f"its_{name}": row._mapping[name] for name in key_names}
        | {"kept": row.verdict | {"reasoning": "", "question": ""}}
        for side in (columns.output_id, columns.rival_id)
        for batch in batches(output_ids)
        for row in tx.execute(select(*columns[*key_names, "verdict"]).where(side.in_(batch)))
    ]
    if rows:
        one = update(judge_verdicts).filter_by(**{n: bindparam(f"its_{n}") for n in key_names})
        tx.execute(one.values(verdict=bindparam("kept")), rows)


def replace_definition(tx: Transaction, version_id: int, definition: Definition) -> None:
    """Overwrite a judge's version, which nothing but an erasure does."""
    version = update(judge_versions).filter_by(id=version_id)
    tx.execute(version.values(definition=asdict(definition)))


def replace_blend(tx: Transaction, name: str, version: int, definition: Mapping[str, Any]) -> None:
    """Overwrite a blend's version, which nothing but an erasure does."""
    tx.execute(update(blends).filter_by(name=name, version=version).values(definition=definition))


def runs_scored_by(tx: Transaction, judge: str, number: int) -> set[int]:
    """The ids of the runs that a judge's version has scored."""
    query = select(*run_metrics.c["run_id", "settings"])
    return {
        run_id
        for run_id, settings in tx.execute(query.where(run_metrics.c.name.startswith("judge.")))
        if (settings.get("judge_name"), settings.get("judge_version")) == (judge, number)
    }


def replace_settings(
    tx: Transaction, metric_id: int, settings: Mapping[str, Any], fingerprint: str
) -> None:
    """Overwrite the settings of a run's metric, and keep its scores."""
    metric = update(run_metrics).filter_by(id=metric_id)
    tx.execute(metric.values(settings=settings, fingerprint=fingerprint))


def erase_errors(tx: Transaction, leftovers: Leftovers) -> None:
    """Erase the messages of failures, since a server's error may quote what it was sent."""
    run_ids, since = leftovers.run_ids, leftovers.since
    # An upload may have been an export of the records.
    kinds = [JobKind.UPLOAD, *(_STUDYING if leftovers.quoted else ())]
    is_involved = jobs.c.run_id.in_(run_ids) | jobs.c.kind.in_([kind.value for kind in kinds])
    failed = update(jobs).where(jobs.c.state == "failed", jobs.c.beat_at >= since, is_involved)
    tx.execute(failed.where(jobs.c.message != _ERASED_CAUSE).values(message=_ERASED_CAUSE))
    # The worker writes a problem anew on its next visit, if it is still there.
    of_judge = streams.c.run_id.in_(run_ids) & streams.c.spent_budget.is_(None)
    tx.execute(update(streams).where(of_judge).values(problem=""))
