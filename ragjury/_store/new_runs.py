"""Writing a run: staging it, adding its outputs, and publishing it.

A large run is written in many short transactions. Until it is published it is "staged", and nothing
lists it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any

from sqlalchemy import bindparam, delete, func, insert, select, update

from ragjury._records.case import GoldenRow, slices_in
from ragjury._store.bulk import batches, digest, insert_rows, plain_rows, store_once
from ragjury._store.database import Transaction
from ragjury._store.runs import RETRIEVED
from ragjury._store.schema import (
    chunks,
    former_run_names,
    now,
    outputs,
    retrievals,
    runs,
    slice_members,
    slices,
    to_json,
)
from ragjury._store.upkeep import sweeping

# An output to add: the id of its stored case, that case's golden row, and the output row.
NewOutput = tuple[int, GoldenRow, Mapping[str, Any]]
# A tag, and one of its values.
_Slice = tuple[str, str]

_MAX_SCORE_NAMES = 200
_OUTPUTS_PER_RETRIEVAL_BATCH = 1_000


def stage(tx: Transaction, name: str, version_id: int) -> int:
    """Add an empty, staged run on a version of a dataset, and return its id."""
    statement = insert(runs).values(
        name=name, version_id=version_id, source="", cases=0, columns=[], notes=[], staged_at=now()
    )
    run_id: int = tx.execute(statement.returning(runs.c.id)).scalar_one()
    return run_id


def keep_staged(tx: Transaction, run_id: int) -> bool:
    """Record that a staged run's import is alive. Returns whether the run still exists."""
    staged = update(runs).where(runs.c.id == run_id, runs.c.staged_at != sweeping.DISCARDED)
    return tx.execute(staged.values(staged_at=now())).rowcount > 0


def publish(tx: Transaction, run_id: int, **columns: Any) -> None:
    """Make a staged run visible, and set these columns of its row."""
    name = columns.get("name", select(runs.c.name).filter_by(id=run_id).scalar_subquery())
    tx.execute(delete(former_run_names).filter_by(name=name))
    tx.execute(update(runs).filter_by(id=run_id).values(staged_at=None, **columns))


def unstage(tx: Transaction, run_id: int) -> None:
    """Delete a staged run, unless it was published after all by a commit whose reply was lost."""
    sweeping.discard_runs(tx, (runs.c.id == run_id) & runs.c.staged_at.is_not(None))


def remove_abandoned(tx: Transaction, before: datetime) -> None:
    """Delete the staged runs whose imports were last alive before this time."""
    sweeping.discard_runs(tx, runs.c.staged_at < before)


def add_outputs(tx: Transaction, run_id: int, rows: Sequence[NewOutput]) -> list[int]:
    """Add outputs to a run, with their retrievals and slices, and return their ids.

    The caller must hold the lock `IMPORTS`.
    """
    tx.execute(update(runs).where(runs.c.id == run_id).values(cases=runs.c.cases + len(rows)))
    last_id = tx.scalar(select(func.max(outputs.c.id))) or 0
    insert_rows(
        tx,
        outputs,
        ("run_id", "case_id", "answer", "error", "fields"),
        (
            (run_id, case_id, output.get("answer"), output.get("error"), _other_fields(output))
            for case_id, _, output in rows
        ),
    )
    new_ids = select(outputs.c.id).where(outputs.c.run_id == run_id, outputs.c.id > last_id)
    output_ids = [row[0] for row in plain_rows(tx, new_ids.order_by(outputs.c.id))]

    output_rows = (output for _, _, output in rows)
    for batch in batches(zip(output_ids, output_rows, strict=True), _OUTPUTS_PER_RETRIEVAL_BATCH):
        _insert_retrievals(tx, batch)

    members: dict[_Slice, list[int]] = defaultdict(list)
    for output_id, (_, golden, output) in zip(output_ids, rows, strict=True):
        for tag_and_value in slices_in(golden, output):
            members[tag_and_value].append(output_id)
    _add_to_slices(tx, run_id, members)
    return output_ids


def _add_to_slices(tx: Transaction, run_id: int, members: Mapping[_Slice, list[int]]) -> None:
    """Add outputs to their slices, and create the slices that the run does not have yet."""
    existing_ids = _slice_ids(tx, run_id, members)
    increments = []
    new_slices = []
    for tag_and_value, output_ids in members.items():
        if tag_and_value in existing_ids:
            increments.append({"slice_id": existing_ids[tag_and_value], "added": len(output_ids)})
        else:
            new_slices.append((run_id, *tag_and_value, len(output_ids)))
    if increments:
        statement = update(slices).where(slices.c.id == bindparam("slice_id"))
        tx.execute(statement.values(cases=slices.c.cases + bindparam("added")), increments)
    insert_rows(tx, slices, ("run_id", "tag", "value", "cases"), new_slices)

    slice_ids = _slice_ids(tx, run_id, members)
    memberships = (
        (slice_ids[tag_and_value], output_id)
        for tag_and_value, output_ids in members.items()
        for output_id in output_ids
    )
    insert_rows(tx, slice_members, ("slice_id", "output_id"), memberships)


def _slice_ids(
    tx: Transaction, run_id: int, tags_and_values: Collection[_Slice]
) -> dict[_Slice, int]:
    """Return the ids of those of these slices that exist, and possibly of a few others."""
    query = select(*slices.c["id", "tag", "value"]).where(
        slices.c.run_id == run_id,
        slices.c.tag.in_(bindparam("tags")),
        slices.c.value.in_(bindparam("values")),
    )
    ids = {}
    # Each value is sought under each tag, so the batches are small, and have few tags.
    for batch in batches(sorted(tags_and_values), 100):
        tags, values = (list(set(column)) for column in zip(*batch, strict=True))
        for slice_id, tag, value in tx.execute(query, {"tags": tags, "values": values}).all():
            ids[tag, value] = slice_id
    return ids


def add_columns(tx: Transaction, run_id: int, columns: Iterable[str]) -> None:
    """Add names to the list of the columns that a run's cases have."""
    before = tx.execute(select(runs.c["columns"]).where(runs.c.id == run_id)).scalar_one()
    after = list(dict.fromkeys([*before, *columns]))
    # Each score's name makes a metric of every record. Ids in place of names would never end.
    score_names = [name for name in after if name.startswith("scores.")]
    excess = set(score_names[_MAX_SCORE_NAMES:]).difference(before)
    after = [name for name in after if name not in excess]
    if after != before:
        tx.execute(update(runs).where(runs.c.id == run_id).values(columns=after))


def _other_fields(output: Mapping[str, Any]) -> str:
    """Return the JSON of an output's fields that have no column of their own.

    Retrieved passages are stored apart. They leave an empty list here, so that "found nothing" can
    be told from "not recorded".
    """
    return to_json(
        {
            name: [] if name in RETRIEVED else value
            for name, value in output.items()
            if name not in ("answer", "error")
        }
    )


def _insert_retrievals(tx: Transaction, batch: list[tuple[int, Mapping[str, Any]]]) -> None:
    """Store each output's retrieved passages by rank. A passage's text is stored only once."""
    texts = dict.fromkeys(text for _, output in batch for text in output.get("contexts", ()))
    hashes = {text: digest(text) for text in texts}
    texts_by_hash = {text_hash: (text,) for text, text_hash in hashes.items()}
    chunk_ids = store_once(tx, chunks, ("text",), texts_by_hash)
    rows = []
    for output_id, output in batch:
        passages = zip_longest(output.get("context_ids", ()), output.get("contexts", ()))
        for rank, (passage_id, text) in enumerate(passages, start=1):
            chunk_id = None if text is None else chunk_ids[hashes[text]]
            rows.append((output_id, rank, passage_id, chunk_id))
    insert_rows(tx, retrievals, ("output_id", "rank", "passage_id", "chunk_id"), rows)
