"""Reading runs, with their outputs, retrievals and slices.

A function that takes a `RunInfo` keeps to its window, if it is a window of a stream.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Result, Text, bindparam, func, select, update

from ragjury._errors import InputError
from ragjury._records.case import Case, GoldenRow, OutputRow, join_rows, rare_names
from ragjury._records.run import RunInfo
from ragjury._store import datasets as golden_data
from ragjury._store.blocks import parts, storage
from ragjury._store.bulk import (
    Ids,
    batches,
    integer_columns,
    join_integers,
    plain_rows,
    split_integers,
)
from ragjury._store.database import Transaction
from ragjury._store.repeats import is_first, later_and_first
from ragjury._store.schema import (
    baselines,
    cases,
    chunks,
    dataset_versions,
    datasets,
    former_run_names,
    outputs,
    retrievals,
    runs,
    slice_members,
    slices,
    streams,
)
from ragjury._store.upkeep import sweeping
from ragjury._store.windows import outputs_of, within

# The fields of an output that are stored in `retrievals`.
RETRIEVED = ("context_ids", "contexts")
_IS_KEPT = runs.c.staged_at.is_distinct_from(sweeping.DISCARDED)
_UNLISTED_COLUMNS = ("staged_at", "archived_at", "input_paths")

# Almost every operation runs this query, and building it takes longer than running it.
_PUBLISHED_RUNS = (
    select(
        *(column for column in runs.c if column.name not in _UNLISTED_COLUMNS),
        runs.c.archived_at.is_not(None).label("is_archived"),
        baselines.c.run_id.is_not(None).label("is_baseline"),
        datasets.c.name.label("dataset"),
        dataset_versions.c.number.label("dataset_version"),
        dataset_versions.c.withdrawn_at.is_not(None).label("is_version_withdrawn"),
        streams.c.run_id.is_not(None).label("is_stream"),
    )
    .select_from(runs.join(dataset_versions).join(datasets).outerjoin(streams))
    .outerjoin(baselines, baselines.c.run_id == runs.c.id)
    .where(runs.c.staged_at.is_(None))
    .order_by(runs.c.id)
)
_RUN_WITH_ID = _PUBLISHED_RUNS.where(runs.c.id == bindparam("id"))
_RUN_NAMED = _PUBLISHED_RUNS.where(
    (runs.c.name == bindparam("name"))
    | runs.c.id.in_(select(former_run_names.c.run_id).filter_by(name=bindparam("name")))
)


def list_runs(tx: Transaction) -> list[RunInfo]:
    """List the published runs and the streams, oldest first. Archived runs are among them."""
    return _runs_from(tx.execute(_PUBLISHED_RUNS))


def with_id(tx: Transaction, run_id: int) -> RunInfo | None:
    """Find a run by its id. It is `None` if the run was deleted."""
    return next(iter(_runs_from(tx.execute(_RUN_WITH_ID, {"id": run_id}))), None)


def named(tx: Transaction, name: str) -> RunInfo | None:
    """Find the run that has this name, or that had it before it was renamed."""
    return next(iter(_runs_from(tx.execute(_RUN_NAMED, {"name": name}))), None)


def baseline_of(tx: Transaction, dataset: str) -> RunInfo | None:
    """Find the run that is pinned as a dataset's baseline."""
    query = _PUBLISHED_RUNS.where(datasets.c.name == dataset, baselines.c.run_id.is_not(None))
    return next(iter(_runs_from(tx.execute(query))), None)


def variants_of(tx: Transaction, clean: RunInfo) -> list[RunInfo]:
    """List the runs that repeat a live run with perturbed input."""
    if "target" not in clean.provenance:
        return []
    return [run for run in list_runs(tx) if run.provenance.get("clean_run") == clean.id]


def _runs_from(rows: Result[Any]) -> list[RunInfo]:
    return [
        RunInfo(
            **{
                **row,
                "columns": tuple(row["columns"]),
                "notes": tuple(row["notes"]),
                "provenance": row["provenance"] or {},
                "note": row["note"] or "",
            }
        )
        for row in rows.mappings()
    ]


def input_paths(tx: Transaction, run_id: int) -> list[str]:
    """Return the paths of the files that a run was read from, as far as they are known."""
    return tx.scalar(select(runs.c.input_paths).filter_by(id=run_id)) or []


def revision(tx: Transaction, run_id: int) -> int | None:
    """Return the counter that `touch` raises, or `None` if the run was deleted."""
    return tx.scalars(select(runs.c.revision).where(runs.c.id == run_id, _IS_KEPT)).first()


def touch(tx: Transaction, run_id: int) -> None:
    """Mark a run's scores as changed. This also locks out their other writers, until commit.

    Raises an `InputError` if the run was deleted.
    """
    statement = update(runs).where(runs.c.id == run_id, _IS_KEPT)
    if not tx.execute(statement.values(revision=runs.c.revision + 1)).rowcount:
        raise InputError("The run has just been deleted or replaced.")


def delete_run(tx: Transaction, run_id: int) -> None:
    """Delete a run, with its outputs, scores and jobs. Most rows go only after the commit."""
    sweeping.discard_runs(tx, runs.c.id == run_id)


def output_array(tx: Transaction, run: RunInfo, *, only_failed: bool = False) -> Ids:
    """Return the ids of a run's outputs as a sorted array, or only of those that are errors."""
    if run.cases >= storage.BLOCK_SIZE and not only_failed:
        if run.is_stream:
            return parts.load_timeline(tx, run).output_ids
        return parts.load_cases(tx, run)[0]
    query = select(outputs.c.id).where(outputs_of(run))
    if only_failed:
        query = query.where(outputs.c.error.is_not(None))
    (ids,) = integer_columns(tx, query)
    return np.sort(ids)


def output_ids(tx: Transaction, run: RunInfo) -> list[int]:
    """Return the ids of a run's outputs as a sorted list."""
    ids: list[int] = output_array(tx, run).tolist()
    return ids


def find_output(
    tx: Transaction, run: RunInfo, case_key: str, repeat: int | None = None
) -> int | None:
    """Return the id of a run's output for the case that users know by `case_key`.

    Without a `repeat`, it is the first of the outputs that have that id.
    """
    query = select(*outputs.c["id", "fields"]).join(cases)
    # Asked to sort, SQLite would go through all of the run's outputs in order.
    rows = tx.execute(query.where(outputs_of(run), cases.c.key == case_key)).all()
    rows = sorted(rows, key=lambda row: row.id)
    return next((row.id for row in rows if repeat in (None, row.fields.get("repeat"))), None)


def outputs_of_case(tx: Transaction, case_key: str) -> dict[int, int]:
    """By a run's id, the id of its first output for the case that users know by `case_key`."""
    query = select(outputs.c.run_id, func.min(outputs.c.id)).join(cases)
    return dict(tx.execute(query.where(cases.c.key == case_key).group_by(outputs.c.run_id)).all())


def load_cases(tx: Transaction, ids: Sequence[int]) -> dict[int, Case]:
    """Load outputs as the cases that evaluators get, by output id in ascending order."""
    return {
        output_id: join_rows(golden_row, output_row)
        for output_id, (golden_row, output_row) in load_case_rows(tx, ids).items()
    }


def load_case_rows(tx: Transaction, ids: Sequence[int]) -> dict[int, tuple[GoldenRow, OutputRow]]:
    """Load each output's golden row and output row, by output id in ascending order."""
    return {
        output_id: (golden_row, output_row)
        for batch in batches(sorted(ids))
        for output_id, golden_row, output_row in _load_batch(tx, batch)
    }


def _load_batch(tx: Transaction, ids: list[int]) -> Iterator[tuple[int, GoldenRow, OutputRow]]:
    passage_ids, passage_texts = _load_retrievals(tx, ids)
    rows = tx.execute(
        select(*outputs.c["id", "answer", "error", "fields"], *cases.c["key", "question", "fields"])
        .join(cases)
        .where(outputs.c.id.in_(ids))
        .order_by(outputs.c.id)
    )
    for output_id, answer, error, output_fields, key, question, golden_fields in rows.all():
        output = {"answer": answer, "error": error, **output_fields}
        if "context_ids" in output:
            output["context_ids"] = passage_ids[output_id]
        if "contexts" in output:
            output["contexts"] = passage_texts[output_id]
        output_row = {name: value for name, value in output.items() if value is not None}
        yield output_id, golden_data.golden_of(key, question, golden_fields), output_row


def _load_retrievals(
    tx: Transaction, ids: list[int]
) -> tuple[defaultdict[int, list[str]], defaultdict[int, list[str]]]:
    """Return the ids and the texts of the retrieved passages, by output id and in rank order."""
    passage_ids = defaultdict(list)
    passage_texts = defaultdict(list)
    rows = tx.execute(
        select(retrievals.c.output_id, retrievals.c.passage_id, chunks.c.text)
        .select_from(outputs.join(retrievals).outerjoin(chunks))
        .where(outputs.c.id.in_(ids))
        .order_by(retrievals.c.output_id, retrievals.c.rank)
    )
    for output_id, passage_id, text in rows.all():
        if passage_id is not None:
            passage_ids[output_id].append(passage_id)
        if text is not None:
            passage_texts[output_id].append(text)
    return passage_ids, passage_texts


def tags(tx: Transaction, run_id: int) -> dict[str, int]:
    """Return a run's tags in the order of its file, each with its number of distinct values."""
    rows = tx.execute(
        select(slices.c.tag, func.count())
        .where(slices.c.run_id == run_id)
        .group_by(slices.c.tag)
        .order_by(func.min(slices.c.id))
    )
    return dict(rows.all())


def common_tags(tx: Transaction, run: RunInfo) -> dict[str, int]:
    """Return `tags` without the rare ones, if there are too many to go through."""
    query = (
        select(slices.c.tag, func.count(), func.sum(slices.c.cases))
        .where(slices.c.run_id == run.id)
        .group_by(slices.c.tag)
        .order_by(func.min(slices.c.id))
    )
    rows = plain_rows(tx, query)
    stored_cases = tx.scalar(select(runs.c.cases).filter_by(id=run.id)) or 0
    rare = rare_names({tag: tagged for tag, _, tagged in rows}, stored_cases)
    return {tag: value_count for tag, value_count, _ in rows if tag not in rare}


def slice_outputs(tx: Transaction, run: RunInfo, tag: str) -> dict[str, Ids]:
    """Return the sorted output ids for each value of a tag, the largest slice first."""
    output_id = slice_members.c.output_id
    member_ids = select(join_integers(output_id)).where(slice_members.c.slice_id == slices.c.id)
    # As a condition in SQL, the window would be gone through once for each value.
    in_window = output_array(tx, run) if run.window else None
    if in_window is not None:
        if not len(in_window):
            return {}
        member_ids = member_ids.where(output_id.between(int(in_window[0]), int(in_window[-1])))
    query = select(slices.c.value, member_ids.scalar_subquery()).filter_by(run_id=run.id, tag=tag)
    members = {}
    for value, joined_ids in plain_rows(tx, query):
        ids = np.sort(split_integers(joined_ids))
        if in_window is not None:
            ids = ids[in_window[np.searchsorted(in_window, ids)] == ids]
        if len(ids):
            members[value] = ids
    largest_first = sorted(members, key=lambda value: (-len(members[value]), value))
    return {value: members[value] for value in largest_first}


def slice_sizes(tx: Transaction, run: RunInfo, tag: str) -> dict[str, int]:
    """Return the number of cases for each value of a tag, the largest slice first."""
    if run.window:  # The stored sizes are those of the whole stream.
        return {value: len(ids) for value, ids in slice_outputs(tx, run, tag).items()}
    rows = tx.execute(
        select(*slices.c["value", "cases"])
        .where(slices.c.run_id == run.id, slices.c.tag == tag)
        .order_by(slices.c.cases.desc(), slices.c.id)
    )
    return dict(rows.all())


def run_names(tx: Transaction, ids: Sequence[int]) -> dict[int, str]:
    """Return the name of each output's run, by output id."""
    query = select(outputs.c.id, runs.c.name).join(runs).where(_IS_KEPT)
    return {
        row.id: row.name
        for batch in batches(ids)
        for row in tx.execute(query.where(outputs.c.id.in_(batch)))
    }


def questions(tx: Transaction, ids: Sequence[int]) -> dict[int, tuple[str, str]]:
    """Return each output's case id and question, by its id. A missing question is empty."""
    query = select(outputs.c.id, cases.c.key, cases.c.question).join(cases)
    return {
        output_id: (key, question or "")
        for batch in batches(ids)
        for output_id, key, question in tx.execute(query.where(outputs.c.id.in_(batch)))
    }


def output_cases(tx: Transaction, run: RunInfo) -> Sequence[Sequence[Any]]:
    """The id of each output of a run, with its case's id and question, in the run's order."""
    query = select(outputs.c.id, *cases.c["key", "question"]).join(cases)
    return plain_rows(tx, query.where(outputs_of(run)).order_by(outputs.c.id))


def _first_outputs_of(run: RunInfo) -> ColumnElement[bool]:
    return outputs_of(run) & is_first(run, outputs.c.id)


def same_cases(tx: Transaction, first: RunInfo, second: RunInfo) -> tuple[Ids, Ids]:
    """Pair two runs' first outputs for each case, where their golden cases are identical.

    Returns the output ids of each run, as parallel arrays in the order of the first run.
    """
    first_ids, first_cases = _first_outputs_and_cases(tx, first)
    second_ids, second_cases = _first_outputs_and_cases(tx, second)
    if np.array_equal(first_cases, second_cases):
        return first_ids, second_ids
    _, in_first, in_second = np.intersect1d(
        first_cases, second_cases, assume_unique=True, return_indices=True
    )
    order = np.argsort(first_ids[in_first])
    return first_ids[in_first][order], second_ids[in_second][order]


def _first_outputs_and_cases(tx: Transaction, run: RunInfo) -> tuple[Ids, Ids]:
    """The sorted ids of the first output for each case, and the ids of those stored cases."""
    if run.cases >= storage.BLOCK_SIZE and not run.is_stream:
        ids, case_ids = parts.load_cases(tx, run)
        if not run.later_repeats:
            return ids, case_ids
        is_later = np.isin(ids, later_and_first(tx, run)[0])
        return ids[~is_later], case_ids[~is_later]
    query = select(outputs.c.id, outputs.c.case_id).where(_first_outputs_of(run))
    ids, case_ids = integer_columns(tx, query)
    order = np.argsort(ids)
    return ids[order], case_ids[order]


def shared_outputs(tx: Transaction, first: RunInfo, second: RunInfo) -> Sequence[Sequence[Any]]:
    """Pair two runs' first outputs by the ids of their cases, in the order of the first run.

    A row holds the case's id, its output id in each run, and whether the two questions differ.
    """
    second_outputs = outputs.alias()
    second_cases = cases.alias()
    tables = (
        outputs.join(cases)
        .join(second_cases, second_cases.c.key == cases.c.key)
        .join(
            second_outputs,
            (second_outputs.c.case_id == second_cases.c.id)
            & (second_outputs.c.run_id == second.id),
        )
    )
    is_reworded = cases.c.question != second_cases.c.question
    if "steps" in first.columns and "steps" in second.columns:
        # A simulated user words one task anew each time, so the wording alone tells nothing.
        is_reworded &= cases.c.fields.cast(Text) != second_cases.c.fields.cast(Text)
    query = (
        select(cases.c.key, outputs.c.id, second_outputs.c.id, is_reworded)
        .select_from(tables)
        .where(outputs.c.run_id == first.id, is_first(first, outputs.c.id))
        # Adding 0 keeps SQLite from trying each id of one window with each output of the other run.
        .where(within(first, outputs.c.id + 0), within(second, second_outputs.c.id + 0))
        .where(is_first(second, second_outputs.c.id))
        .order_by(outputs.c.id)
    )
    return plain_rows(tx, query)


def output_questions(tx: Transaction, run: RunInfo) -> Sequence[Sequence[Any]]:
    """The id and the question of each case's first output, if it has one, in the run's order."""
    query = (
        select(outputs.c.id, cases.c.question)
        .join(cases)
        .where(_first_outputs_of(run), cases.c.question.is_not(None))
        .order_by(outputs.c.id)
    )
    return plain_rows(tx, query)


def equal_answers(tx: Transaction, groups: Sequence[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
    """Yield those groups of output ids in which all the answers are the same."""
    for batch in batches(groups, 1_000):
        ids = [output_id for group in batch for output_id in group]
        query = select(outputs.c.id, outputs.c.answer).where(outputs.c.id.in_(ids))
        answers: dict[int, str | None] = dict(tx.execute(query).all())
        for group in batch:
            if len({answers[output_id] for output_id in group}) == 1:
                yield group
