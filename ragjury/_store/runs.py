"""Reading runs, with their outputs, retrievals and slices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Text, delete, func, select, update

from ragjury._records.case import Case, CaseRow, join_rows
from ragjury._records.run import RunInfo
from ragjury._store import datasets as golden_data
from ragjury._store.bulk import Ids, batches, integers, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.schema import (
    cases,
    chunks,
    dataset_versions,
    datasets,
    outputs,
    retrievals,
    runs,
    slice_members,
    slices,
    streams,
)
from ragjury._store.windows import outputs_of, within

RETRIEVED = ("context_ids", "contexts")


def list_runs(tx: Transaction) -> list[RunInfo]:
    """Oldest first."""
    rows = tx.execute(
        select(
            *(column for column in runs.c if column.name != "staged_at"),
            datasets.c.name.label("dataset"),
            dataset_versions.c.number.label("dataset_version"),
            streams.c.run_id.is_not(None).label("is_stream"),
        )
        .select_from(runs.join(dataset_versions).join(datasets).outerjoin(streams))
        .where(runs.c.staged_at.is_(None))
        .order_by(runs.c.id)
    )
    return [
        RunInfo(
            **{
                **row,
                "columns": tuple(row["columns"]),
                "notes": tuple(row["notes"]),
                "provenance": row["provenance"] or {},
            }
        )
        for row in rows.mappings()
    ]


def revision(tx: Transaction, run_id: int) -> int | None:
    return tx.scalars(select(runs.c.revision).filter_by(id=run_id)).first()


def touch(tx: Transaction, run_id: int) -> None:
    """Mark the run's scores as changed. Until commit, this also holds off other writers of them."""
    tx.execute(update(runs).where(runs.c.id == run_id).values(revision=runs.c.revision + 1))


def delete_run(tx: Transaction, run_id: int) -> None:
    tx.execute(delete(runs).where(runs.c.id == run_id))


def output_array(tx: Transaction, run: RunInfo, *, only_failed: bool = False) -> Ids:
    query = select(outputs.c.id).where(outputs_of(run))
    query = query.where(outputs.c.error.is_not(None)) if only_failed else query
    return np.sort(integers(tx, query)[0])


def output_ids(tx: Transaction, run: RunInfo) -> list[int]:
    ids: list[int] = output_array(tx, run).tolist()
    return ids


def find_output(tx: Transaction, run: RunInfo, case_key: str) -> int | None:
    query = select(outputs.c.id).join(cases)
    return tx.scalars(query.where(outputs_of(run), cases.c.key == case_key)).first()


def load_cases(tx: Transaction, ids: Sequence[int]) -> dict[int, Case]:
    return {output_id: join_rows(*halves) for output_id, halves in load_halves(tx, ids).items()}


def load_halves(tx: Transaction, ids: Sequence[int]) -> dict[int, tuple[CaseRow, CaseRow]]:
    """The golden and the output half by output id, in the order of those ids."""
    return {
        output_id: (golden, output)
        for batch in batches(sorted(ids))
        for output_id, golden, output in _halves(tx, outputs.c.id.in_(batch))
    }


def _halves(tx: Transaction, which: ColumnElement[bool]) -> Iterator[tuple[int, CaseRow, CaseRow]]:
    retrieved = defaultdict(list)
    for output_id, passage_id, text in tx.execute(
        select(retrievals.c.output_id, retrievals.c.passage_id, chunks.c.text)
        .select_from(outputs.join(retrievals).outerjoin(chunks))
        .where(which)
        .order_by(retrievals.c.output_id, retrievals.c.rank)
    ).all():
        retrieved[output_id].append((passage_id, text))
    for output_id, answer, error, fields, *golden in tx.execute(
        select(*outputs.c["id", "answer", "error", "fields"], *cases.c["key", "question", "fields"])
        .join(cases)
        .where(which)
        .order_by(outputs.c.id)
    ).all():
        output = {"answer": answer, "error": error, **fields}
        for index, name in enumerate(RETRIEVED):
            if name in output:
                output[name] = [
                    row[index] for row in retrieved[output_id] if row[index] is not None
                ]
        present = {name: value for name, value in output.items() if value is not None}
        yield output_id, golden_data.golden_of(*golden), present


def tags(tx: Transaction, run_id: int) -> dict[str, int]:
    """The run's tags, in the file's order, and how many values each takes."""
    rows = tx.execute(
        select(slices.c.tag, func.count())
        .where(slices.c.run_id == run_id)
        .group_by(slices.c.tag)
        .order_by(func.min(slices.c.id))
    )
    return dict(rows.all())


def slice_outputs(tx: Transaction, run: RunInfo, tag: str) -> dict[str, Ids]:
    """The outputs under each value of a tag, the largest slice first."""
    joined = func.aggregate_strings(slice_members.c.output_id.cast(Text), " ")
    own = select(joined).where(slice_members.c.slice_id == slices.c.id)
    own = own.where(within(run, slice_members.c.output_id))
    query = select(slices.c.value, own.scalar_subquery()).filter_by(run_id=run.id, tag=tag)
    members = {
        v: np.sort(np.fromstring(ids, np.int64, sep=" ")) for v, ids in tx.execute(query) if ids
    }
    return dict(sorted(members.items(), key=lambda pair: (-len(pair[1]), pair[0])))


def slice_sizes(tx: Transaction, run: RunInfo, tag: str) -> dict[str, int]:
    if run.window:
        return {value: len(ids) for value, ids in slice_outputs(tx, run, tag).items()}
    rows = tx.execute(
        select(*slices.c["value", "cases"])
        .where(slices.c.run_id == run.id, slices.c.tag == tag)
        .order_by(slices.c.cases.desc(), slices.c.id)
    )
    return dict(rows.all())


def run_names(tx: Transaction, ids: Sequence[int]) -> dict[int, str]:
    """By output id."""
    query = select(outputs.c.id, runs.c.name).join(runs)
    return {
        row.id: row.name
        for batch in batches(ids)
        for row in tx.execute(query.where(outputs.c.id.in_(batch)))
    }


def outputs_by_question(tx: Transaction, run: RunInfo) -> dict[tuple[str, str | None], int]:
    """By the case's id and question."""
    query = select(*cases.c["key", "question"], outputs.c.id).join(cases)
    rows = tx.execute(query.where(outputs_of(run)).order_by(outputs.c.id))
    return {(row.key, row.question): row.id for row in rows}


def same_cases(tx: Transaction, first: RunInfo, second: RunInfo) -> tuple[Ids, Ids]:
    """Each run's outputs on the very same golden cases, in the first one's order."""
    (ids, own), (other_ids, others) = (
        integers(tx, select(*outputs.c["id", "case_id"]).where(outputs_of(run)))
        for run in (first, second)
    )
    _, here, there = np.intersect1d(own, others, assume_unique=True, return_indices=True)
    order = np.argsort(ids[here])
    return ids[here][order], other_ids[there][order]


def shared_outputs(tx: Transaction, first: RunInfo, second: RunInfo) -> Sequence[Sequence[Any]]:
    """For each case id of both runs: it, its output in each, and whether its questions differ."""
    theirs, their_cases = outputs.alias(), cases.alias()
    tables = (
        outputs.join(cases)
        .join(their_cases, their_cases.c.key == cases.c.key)
        .join(theirs, (theirs.c.case_id == their_cases.c.id) & (theirs.c.run_id == second.id))
    )
    reworded = cases.c.question != their_cases.c.question
    query = select(cases.c.key, outputs.c.id, theirs.c.id, reworded).select_from(tables)
    query = query.where(outputs_of(first), within(second, theirs.c.id))
    return plain_rows(tx, query.order_by(outputs.c.id))


def equal_answers(tx: Transaction, groups: Sequence[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
    """Those groups of outputs that all have one answer."""
    for batch in batches(groups, 1_000):
        own = outputs.c.id.in_([output_id for group in batch for output_id in group])
        answers: dict[int, str | None] = dict(
            tx.execute(select(*outputs.c["id", "answer"]).where(own)).all()
        )
        yield from (group for group in batch if len({answers[o] for o in group}) == 1)
